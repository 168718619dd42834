//! The mark-and-sweep garbage collector and its triggering policy.
//!
//! Registers carry no type information, so roots are scanned conservatively: a word whose high half
//! is a valid handle retains that object, and a word with a record class retains those slots. Heap
//! objects record their element type and are traced precisely. No write barrier is needed.

use imp_ir::Type;

use super::records::may_be_reference;
use super::{Heap, Object};
use crate::Limit;
use crate::meter::Meter;
use crate::vm::word::{self, Class, Word};

/// Minimum number of bytes allocated between collections. It keeps a small heap in the CPU cache.
pub(super) const MIN_GC_INTERVAL_BYTES: usize = 256 << 10;

/// The work charged for each word or handle that a collection scans.
const COST_PER_SCANNED_WORD: usize = 2;

impl Heap {
    /// Ensures that `size` more bytes fit within `heap_limit`, collecting garbage if necessary.
    /// Returns the number of bytes that are available.
    #[inline]
    pub fn reserve_bytes(
        &mut self,
        size: usize,
        heap_limit: usize,
        roots: [&[Word]; 2],
        meter: &mut Meter,
    ) -> Result<usize, Limit> {
        if self.allocated_bytes + size > self.gc_threshold.min(heap_limit) {
            let scanned = self.collect_garbage(roots);
            meter.charge(COST_PER_SCANNED_WORD * scanned)?;
            // Fail early if the live data nearly fills the heap, to avoid GC thrashing.
            if self.allocated_bytes + size.max(heap_limit / 32) > heap_limit {
                return Err(Limit::Memory);
            }
            // An interval proportional to the collection's cost makes the amortised cost constant.
            let interval =
                self.allocated_bytes.max(scanned * size_of::<Word>()).max(MIN_GC_INTERVAL_BYTES);
            self.gc_threshold = (self.allocated_bytes + size).saturating_add(interval);
        }
        meter.charge_allocation(size)?;
        let available = heap_limit - self.allocated_bytes;
        // Leave half of the remaining memory for stack growth.
        self.fast_alloc_limit =
            self.gc_threshold.min(self.allocated_bytes + (available - size) / 2);
        Ok(available)
    }

    /// Allocates a record or closure of `class` that contains `slots`. Collects garbage first if no
    /// hole is large enough.
    pub fn allocate_record(
        &mut self,
        class: Class,
        slots: &[Word],
        heap_limit: usize,
        roots: [&[Word]; 2],
        meter: &mut Meter,
    ) -> Result<Word, Limit> {
        if let Some(record) = self.records.allocate(class, slots) {
            return Ok(record);
        }
        let scanned = self.collect_garbage(roots);
        meter.charge(COST_PER_SCANNED_WORD * scanned)?;
        let old_size = self.records.size_in_bytes();
        // The space starts small, for short runs, and grows geometrically to the minimum interval.
        let min_free = old_size.saturating_mul(4).saturating_add(4096).min(MIN_GC_INTERVAL_BYTES);
        let target_free = scanned.saturating_mul(2 * size_of::<Word>()).max(min_free);
        // Leave half of the remaining memory for arrays.
        let max_size = old_size + heap_limit.saturating_sub(self.allocated_bytes) / 2;
        self.records.resize(target_free, slots.len(), max_size);
        let new_size = self.records.size_in_bytes();
        meter.charge_allocation(new_size.saturating_sub(old_size))?;
        self.allocated_bytes = self.allocated_bytes - old_size + new_size;
        self.gc_threshold = self.gc_threshold.max(self.allocated_bytes + MIN_GC_INTERVAL_BYTES);
        if self.records.count_free_bytes() < new_size / 32 {
            return Err(Limit::Memory);
        }
        self.records.allocate(class, slots).ok_or(Limit::Memory)
    }

    /// Runs a full collection and returns the number of words and handles scanned.
    fn collect_garbage(&mut self, roots: [&[Word]; 2]) -> usize {
        let mut marker = Marker {
            is_marked: vec![false; self.objects.len()],
            handle_worklist: Vec::new(),
            tagged_worklist: Vec::new(),
        };
        self.records.clear_marks();
        for (handle, object) in self.objects.iter().enumerate() {
            // An allocation that was not freed is retained, to be reported as a leak.
            if handle < self.pinned_count || object.as_live_allocation().is_some() {
                marker.mark_handle(handle);
            }
        }
        for words in roots {
            for &root in words {
                marker.mark_handle(word::extract_payload(root));
            }
            if self.records.size_in_bytes() > 0 {
                marker.push_tagged_words(words);
            }
        }
        let mut scanned = self.objects.len() + roots[0].len() + roots[1].len();
        while !(marker.handle_worklist.is_empty() && marker.tagged_worklist.is_empty()) {
            while let Some(handle) = marker.handle_worklist.pop() {
                scanned += self.trace_object(handle, &mut marker);
            }
            let mut worklist = std::mem::take(&mut marker.tagged_worklist);
            scanned +=
                self.records.mark_reachable(&mut worklist, |handle| marker.mark_handle(handle));
        }
        self.sweep_objects(&marker.is_marked);
        scanned
    }

    /// Marks the referents of object `handle` and returns the number of elements scanned.
    fn trace_object(&self, handle: usize, marker: &mut Marker) -> usize {
        let element_type = match self.objects[handle] {
            Object::Array { element_type } | Object::Allocation { element_type, .. } => {
                element_type
            }
            Object::FarPointer { base_handle, .. } => {
                marker.mark_handle(base_handle);
                return 0;
            }
            Object::Vacant | Object::BigInt(_) => return 0,
        };
        let elements = &self.elements[handle];
        match element_type {
            Type::Any => marker.push_tagged_words(elements),
            Type::Int | Type::Ptr(_) | Type::Array(_) => {
                for &element in elements {
                    if element_type != Type::Int || word::is_big_int(element) {
                        marker.mark_handle(word::extract_payload(element));
                    }
                }
            }
            _ => return 0,
        }
        elements.len()
    }

    fn sweep_objects(&mut self, is_marked: &[bool]) {
        for (handle, object) in self.objects.iter_mut().enumerate().rev() {
            if !is_marked[handle] && !matches!(object, Object::Vacant) {
                self.allocated_bytes -= object.size_in_bytes(self.elements[handle].len());
                if !self.elements[handle].is_empty() {
                    self.free_lists.recycle_buffer(std::mem::take(&mut self.elements[handle]));
                }
                *object = Object::Vacant;
                self.free_handles.push(handle);
            }
        }
    }
}

/// The state of the mark phase.
struct Marker {
    /// The mark bit of each handle.
    is_marked: Vec<bool>,
    /// The handles that are marked but not yet traced.
    handle_worklist: Vec<usize>,
    /// The tagged words that are not yet traced.
    tagged_worklist: Vec<Word>,
}

impl Marker {
    /// Marks `handle` and queues it for tracing. A conservative root may be out of range, and is
    /// then ignored.
    fn mark_handle(&mut self, handle: usize) {
        if self.is_marked.get(handle) == Some(&false) {
            self.is_marked[handle] = true;
            self.handle_worklist.push(handle);
        }
    }

    fn push_tagged_words(&mut self, words: &[Word]) {
        self.tagged_worklist.extend(words.iter().filter(|&&word| may_be_reference(word)));
    }
}
