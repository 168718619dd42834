//! Slow-path allocation and stack growth, both subject to the memory limit.

use imp_ir::{IBig, Span, Type};

use super::Runtime;
use crate::Limit;
use crate::bounds::Allocation;
use crate::fault::Fault;
use crate::limits::count_limbs;
use crate::vm::heap::Object;
use crate::vm::word::{self, UNINIT_SENTINEL, Word};

/// Minimum number of words by which the stack grows, if the memory limit allows.
const MIN_STACK_GROWTH: usize = 64;

impl Runtime<'_> {
    /// Encodes `value`, allocating a big integer if necessary.
    #[inline(always)]
    pub(super) fn encode_int(&mut self, value: IBig) -> Result<Word, Fault> {
        if let Some(word) = word::try_encode_int(&value) {
            return Ok(word);
        }
        self.reserve_bytes(Object::compute_size(count_limbs(&value)))?;
        Ok(self.executor.storage_mut().heap.insert_big_int(value))
    }

    /// Executes `alloc(length)` at `span` and returns the pointer.
    pub(super) fn execute_alloc(
        &mut self,
        length: i64,
        element_type: Type,
        span: Span,
    ) -> Result<Word, Fault> {
        let allocation = Allocation::new(length, span, self.heap().next_serial)?;
        let object = Object::Allocation { element_type, allocation, stored_sentinels: None };
        self.allocate_object(object, allocation.length, UNINIT_SENTINEL)
    }

    /// Returns a reference to a new `object` with `length` elements set to `fill`. The memory limit
    /// is checked before the elements are allocated.
    #[inline(always)]
    pub(super) fn allocate_object(
        &mut self,
        object: Object,
        length: usize,
        fill: Word,
    ) -> Result<Word, Fault> {
        self.reserve_bytes(object.size_in_bytes(length))?;
        let handle = self.executor.storage_mut().heap.insert(object, length, fill);
        Ok(word::encode_reference(handle, 0))
    }

    /// Ensures that `size` more bytes fit within the memory limit. Returns the available bytes.
    #[inline]
    fn reserve_bytes(&mut self, size: usize) -> Result<usize, Limit> {
        let heap_limit = self.heap_limit();
        let (heap, roots) = self.executor.heap_and_roots(self.current_metadata().frame_size);
        heap.reserve_bytes(size, heap_limit, roots, &mut self.meter)
    }

    /// Returns the memory limit minus the size of the stack, in bytes.
    pub(super) fn heap_limit(&self) -> usize {
        let stack_bytes = self.executor.stack_size() * size_of::<Word>();
        self.meter.limits.memory.saturating_sub(stack_bytes)
    }

    /// Grows the stack for the current call instruction, or fails at the call depth limit. The
    /// stack doubles, but takes at most half of the available memory unless the call requires more.
    pub(super) fn grow_stack(&mut self) -> Result<(), Limit> {
        if self.executor.remaining_depth() == 0 {
            return Err(Limit::Depth);
        }
        let required = self.executor.required_stack_growth();
        let available = self.reserve_bytes(required * size_of::<Word>())? / size_of::<Word>();
        let preferred = self.executor.stack_size().max(MIN_STACK_GROWTH);
        let growth = preferred.min(available / 2).max(required);
        self.meter.charge_allocation(growth * size_of::<Word>())?;
        self.executor.grow_stack(growth);
        Ok(())
    }
}
