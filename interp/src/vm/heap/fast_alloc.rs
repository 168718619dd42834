//! The fast paths for allocating and freeing small objects, which handlers call directly.
//!
//! Each takes constant time, so fuel covers its cost. Each fails without side effects if the object
//! is large, a collection is due, or there is an error to report.

use imp_ir::{Span, Type};

use super::free_list::MAX_POOLED_LENGTH;
use super::{Heap, Object};
use crate::bounds::Allocation;
use crate::vm::word::{self, UNINIT_SENTINEL, Word};

/// An instruction that creates an array or an allocation. Bytecode refers to it by index.
#[derive(Clone, Copy)]
pub(in crate::vm) struct AllocationSite {
    pub element_type: Type,
    pub span: Span,
}

impl Heap {
    /// Executes `zeros(length)` at allocation site `site_index`.
    #[inline(never)]
    pub fn try_new_array(&mut self, site_index: usize, length: usize) -> Option<Word> {
        let element_type = self.allocation_sites.get(site_index)?.element_type;
        self.try_insert(Object::Array { element_type }, length, word::encode_zero(element_type))
    }

    /// Executes `alloc(length)` at allocation site `site_index`.
    #[inline(never)]
    pub fn try_alloc(&mut self, site_index: usize, length: i64) -> Option<Word> {
        let AllocationSite { element_type, span } = *self.allocation_sites.get(site_index)?;
        let allocation = Allocation::new(length, span, self.next_serial).ok()?;
        let object = Object::Allocation { element_type, allocation, stored_sentinels: None };
        self.try_insert(object, allocation.length, UNINIT_SENTINEL)
    }

    /// Executes `free(pointer)` and returns whether it succeeded.
    #[inline(never)]
    pub fn try_free(&mut self, pointer: Word) -> bool {
        self.elements(pointer).is_some() && self.free(pointer).is_ok()
    }

    #[inline(always)]
    fn try_insert(&mut self, object: Object, length: usize, fill: Word) -> Option<Word> {
        if length > MAX_POOLED_LENGTH
            || self.allocated_bytes + object.size_in_bytes(length) > self.fast_alloc_limit
        {
            return None;
        }
        Some(word::encode_reference(self.insert(object, length, fill), 0))
    }
}
