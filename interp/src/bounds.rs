//! Validation of array lengths, indices and pointer offsets, shared by both engines.

use imp_ir::{Const, Span};

use crate::Limit;
use crate::fault::Fault;

/// Maximum element count of an array or allocation, regardless of the memory limit.
///
/// An in-bounds offset must fit in an `i32`. On 32-bit targets the maximum is lower, so that the
/// size in bytes, at up to 32 bytes per element, cannot overflow an `isize`.
const MAX_LENGTH: i64 = if usize::BITS >= 64 { i32::MAX as i64 } else { isize::MAX as i64 / 32 };

/// Validates the operand of `zeros(length)` and returns it as a `usize`.
pub(crate) fn check_array_length(length: &Const) -> Result<usize, Fault> {
    match (length, length.as_i64()) {
        (_, Some(length @ 0..=MAX_LENGTH)) => Ok(length as usize),
        (Const::Int(length), _) if *length < 0.into() => Err(Fault::NegativeLength(length.clone())),
        _ => Err(Limit::Memory.into()),
    }
}

/// Checks that `index` is in `0..length` and returns it as a `usize`.
pub(crate) fn check_array_index(index: &Const, length: usize) -> Result<usize, Fault> {
    let Const::Int(index) = index else { unreachable!("a verified index is an `int`") };
    match usize::try_from(index) {
        Ok(index) if index < length => Ok(index),
        _ => Err(Fault::IndexOutOfBounds { index: index.clone(), length }),
    }
}

/// Metadata of the memory returned by an `alloc`. It is retained after `free`, for diagnostics.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allocation {
    /// The source span of the `alloc`.
    pub alloc_span: Span,
    pub length: usize,
    /// Increases in allocation order. A leak is reported at the earliest live allocation.
    pub serial: u64,
    pub is_freed: bool,
}

impl Allocation {
    pub fn new(length: i64, alloc_span: Span, serial: u64) -> Result<Allocation, Fault> {
        match length {
            ..=0 => Err(Fault::InvalidAllocLength(length)),
            1..=MAX_LENGTH => {
                Ok(Allocation { alloc_span, length: length as usize, serial, is_freed: false })
            }
            _ => Err(Limit::Memory.into()),
        }
    }

    /// Validates a load or store at `offset` and returns the element index.
    pub fn check_access(&self, offset: i64) -> Result<usize, Fault> {
        let Allocation { alloc_span, length, is_freed, .. } = *self;
        if is_freed {
            return Err(Fault::UseAfterFree { alloc_span });
        }
        match usize::try_from(offset) {
            Ok(index) if index < length => Ok(index),
            _ => Err(Fault::OffsetOutOfBounds { offset, length, alloc_span }),
        }
    }

    /// Validates a `free` of a pointer at `offset` and marks the allocation as freed.
    pub fn free(&mut self, offset: i64) -> Result<(), Fault> {
        if self.is_freed {
            return Err(Fault::DoubleFree { alloc_span: self.alloc_span });
        }
        if offset != 0 {
            return Err(Fault::InteriorFree { offset, alloc_span: self.alloc_span });
        }
        self.is_freed = true;
        Ok(())
    }
}
