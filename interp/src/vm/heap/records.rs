//! The mark-region space for records and closures: one vector of slots, with no object headers.
//!
//! Objects are bump-allocated into a *hole*, a run of lines in which the last collection marked
//! nothing (Blackburn and McKinley, "Immix", 2008). Objects never move, and there is no sweep.
//!
//! Each slot has its own mark bit. A false conservative root can therefore retain garbage, but
//! cannot cause an overlapping live object to be left partly unmarked.

use imp_ir::{Symbol, Type};

use crate::vm::classes::{ClassKind, ClassTable};
use crate::vm::word::{self, Class, Word};

/// The mark bits of one line.
type LineMarks = u16;

const SLOTS_PER_LINE: usize = LineMarks::BITS as usize;
const BYTES_PER_LINE: usize = SLOTS_PER_LINE * size_of::<Word>() + size_of::<LineMarks>();

/// A slot index must fit in the 32-bit payload of a tagged word.
const MAX_LINE_COUNT: usize = u32::MAX as usize / SLOTS_PER_LINE;

/// Maximum slot count of a record that `with` copies on the fast path. Copying a larger record is
/// charged as work.
const MAX_FAST_COPY_SLOTS: usize = 32;

pub(in crate::vm) struct RecordSpace {
    pub classes: ClassTable,
    slots: Vec<Word>,
    line_marks: Vec<LineMarks>,
    /// The bump pointer: `cursor..limit` is the unallocated part of the current hole.
    cursor: usize,
    limit: usize,
}

/// The fast paths, which are inlined into handlers. `None` selects the slow path.
impl RecordSpace {
    #[inline(always)]
    pub fn load_slot(&self, object: Word, index: usize) -> Option<Word> {
        self.slots.get(word::extract_payload(object) + index).copied()
    }

    #[inline(always)]
    pub fn load_field(&self, record: Word, field: Symbol) -> Option<Word> {
        let layout = self.classes.get_layout(Class::from_word(record))?;
        self.load_slot(record, layout.find_field(field)?)
    }

    /// Writes `values` from slot `index` of the object that is allocated next. Returns `false`, and
    /// writes nothing, if they do not fit in the current hole.
    #[inline(always)]
    pub fn init_slots<const N: usize>(&mut self, index: usize, values: [Word; N]) -> bool {
        let Some(free) = self.slots.get_mut(self.cursor + index..self.limit) else { return false };
        let Some(destination) = free.first_chunk_mut() else { return false };
        // Passing `&values` to `copy_from_slice` could prevent the handler's tail call.
        *destination = values;
        true
    }

    /// Allocates an object of `class` that ends in `last_slots`. Any other slots must have been
    /// written by [`Self::init_slots`].
    #[inline(always)]
    pub fn try_allocate<const N: usize>(
        &mut self,
        class: Class,
        last_slots: [Word; N],
    ) -> Option<Word> {
        let slot_count = self.classes.get_layout(class)?.slot_count;
        if !self.init_slots(slot_count.checked_sub(N)?, last_slots) {
            return None;
        }
        Some(self.bump_allocate(class, slot_count))
    }

    /// Returns a copy of `record` in which the existing `field` is set to `value`.
    #[inline(always)]
    pub fn try_update(&mut self, record: Word, field: Symbol, value: Word) -> Option<Word> {
        let layout = self.classes.get_layout(Class::from_word(record))?;
        let slot_count = layout.slot_count;
        let field_index = layout.find_field(field)?;
        if slot_count > MAX_FAST_COPY_SLOTS || self.cursor + slot_count > self.limit {
            return None;
        }
        for index in 0..slot_count {
            let slot = if index == field_index { value } else { self.load_slot(record, index)? };
            *self.slots.get_mut(self.cursor + index)? = slot;
        }
        Some(self.bump_allocate(Class::from_word(record), slot_count))
    }

    #[inline(always)]
    fn bump_allocate(&mut self, class: Class, slot_count: usize) -> Word {
        self.cursor += slot_count;
        class.to_word(self.cursor - slot_count)
    }

    /// Returns the entry pc of `closure`, if it is a closure that takes `arity` arguments.
    #[inline(always)]
    pub fn find_entry_pc(&self, closure: Word, arity: usize) -> Option<usize> {
        let entry = self.classes.get_layout(Class::from_word(closure))?.entry?;
        (entry.arity == arity).then_some(entry.pc)
    }

    /// Untags `value`, if it is an array of the same type as the arrays of `expected_class`.
    #[inline(always)]
    pub fn untag_array(&self, value: Word, expected_class: Class) -> Option<Word> {
        let get_kind = |class| Some(&self.classes.get_layout(class)?.kind);
        let (ClassKind::Array(actual, _), ClassKind::Array(expected, _)) =
            (get_kind(Class::from_word(value))?, get_kind(expected_class)?)
        else {
            return None;
        };
        (actual == expected).then_some(word::encode_reference(word::extract_payload(value), 0))
    }
}

impl RecordSpace {
    pub fn new(classes: ClassTable) -> RecordSpace {
        RecordSpace { classes, slots: Vec::new(), line_marks: Vec::new(), cursor: 0, limit: 0 }
    }

    /// Allocates an object of `class` that contains `slots`, in the current hole or a later one.
    /// Returns `None` if no hole is large enough.
    pub fn allocate(&mut self, class: Class, slots: &[Word]) -> Option<Word> {
        while self.cursor + slots.len() > self.limit {
            let lines = &self.line_marks[self.limit / SLOTS_PER_LINE..];
            let hole_start = lines.iter().position(|&marks| marks == 0)?;
            let hole_length = lines[hole_start..].iter().take_while(|&&marks| marks == 0).count();
            self.cursor = self.limit + hole_start * SLOTS_PER_LINE;
            self.limit = self.cursor + hole_length * SLOTS_PER_LINE;
        }
        self.slots[self.cursor..][..slots.len()].copy_from_slice(slots);
        Some(self.bump_allocate(class, slots.len()))
    }

    /// Clears all mark bits and restarts allocation at the first hole.
    pub(super) fn clear_marks(&mut self) {
        self.line_marks.fill(0);
        self.cursor = 0;
        self.limit = 0;
    }

    /// Marks the slots reachable from the tagged words in `worklist`, and calls `mark_handle` for
    /// each big integer or array that is reached. Returns the number of newly marked slots.
    pub(super) fn mark_reachable(
        &mut self,
        worklist: &mut Vec<Word>,
        mut mark_handle: impl FnMut(usize),
    ) -> usize {
        let mut marked_count = 0;
        while let Some(value) = worklist.pop() {
            let Some(layout) = self.classes.get_layout(Class::from_word(value)) else { continue };
            let payload = word::extract_payload(value);
            if let ClassKind::Scalar(Type::Int) | ClassKind::Array(..) = layout.kind {
                mark_handle(payload);
            }
            // The payload of a false root is arbitrary, so the end may be out of range.
            let end = payload.saturating_add(layout.slot_count).min(self.slots.len());
            for index in payload..end {
                let marks = &mut self.line_marks[index / SLOTS_PER_LINE];
                let bit = 1 << (index % SLOTS_PER_LINE);
                if *marks & bit == 0 {
                    *marks |= bit;
                    marked_count += 1;
                    if may_be_reference(self.slots[index]) {
                        worklist.push(self.slots[index]);
                    }
                }
            }
        }
        marked_count
    }

    pub(super) fn size_in_bytes(&self) -> usize {
        self.line_marks.len() * BYTES_PER_LINE
    }

    /// Returns the total size of the unmarked lines.
    pub(super) fn count_free_bytes(&self) -> usize {
        self.line_marks.iter().filter(|&&marks| marks == 0).count() * BYTES_PER_LINE
    }

    /// Resizes the space, directly after a collection, to have about `target_free_bytes` in holes
    /// and one hole of at least `min_hole_slots`. It does not grow beyond `max_bytes`.
    pub(super) fn resize(
        &mut self,
        target_free_bytes: usize,
        min_hole_slots: usize,
        max_bytes: usize,
    ) {
        let live_end = self.line_marks.iter().rposition(|&marks| marks != 0).map_or(0, |i| i + 1);
        let used_bytes = self.size_in_bytes() - self.count_free_bytes();
        let line_count = (used_bytes.saturating_add(target_free_bytes) / BYTES_PER_LINE)
            .max(live_end + min_hole_slots.div_ceil(SLOTS_PER_LINE))
            .min(max_bytes / BYTES_PER_LINE)
            .min(MAX_LINE_COUNT)
            .max(live_end);
        // Reallocation is slow, so the space contracts only by a factor of more than four.
        if line_count > self.line_marks.len() || line_count < self.line_marks.len() / 4 {
            let slot_count = line_count * SLOTS_PER_LINE;
            self.line_marks.resize(line_count, 0);
            self.slots.reserve_exact(slot_count.saturating_sub(self.slots.len()));
            self.slots.resize(slot_count, 0);
            self.slots.shrink_to_fit();
        }
    }
}

/// Returns whether the tagged word `value` is neither a small integer nor `null`.
pub(super) fn may_be_reference(value: Word) -> bool {
    value & 1 == 1 && value != word::NULL
}
