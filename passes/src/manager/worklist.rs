//! The worklist of an incremental pass, which is seeded with the edits since the pass last ran.
//!
//! It is a set. The pass traverses the function in an order in which definitions precede their
//! uses, and skips the blocks and instructions that are not in the set. So the users that it
//! inserts are reached in the same run, and the result is that of visiting every instruction.

use bumpalo::Bump;
use cranelift_entity::EntityRef;
use imp_analysis::{Chains, Value};
use imp_ir::{Block, Function, Inst, Op, Var};

/// The edited instructions of one function, and how many of them each pass has seen.
#[derive(Default)]
pub(super) struct EditLog {
    insts: Vec<Inst>,
    /// By pass index. A pass with no entry has to visit every instruction.
    seen_counts: Vec<Option<usize>>,
}

impl EditLog {
    /// Returns the instructions of `func` that were edited since the previous call for
    /// `pass_index`, or `None` if this is the first.
    pub fn take_unseen(&mut self, func: &mut Function, pass_index: usize) -> Option<&[Inst]> {
        func.take_edited_insts(&mut self.insts);
        if self.seen_counts.len() <= pass_index {
            self.seen_counts.resize(pass_index + 1, None);
        }
        let seen_count = self.seen_counts[pass_index].replace(self.insts.len())?;
        Some(&self.insts[seen_count..])
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Membership {
    Absent,
    Inserted,
    Seed,
}

/// The instructions that a pass has to visit. See [`Context::take_worklist`](super::Context::take_worklist).
pub struct Worklist<'a> {
    /// An instruction or block with no entry is a seed. So the complete set has empty tables.
    insts: &'a mut [Membership],
    has_block: &'a mut [bool],
}

impl<'a> Worklist<'a> {
    /// Creates the set of all instructions.
    pub(super) fn new_complete() -> Self {
        Worklist { insts: &mut [], has_block: &mut [] }
    }

    /// Creates the set of `edited_insts` and of the copies that they read. The use lists of `func`,
    /// which is in SSA form, must be up to date.
    pub(super) fn from_edits(
        func: &Function,
        chains: &Chains,
        edited_insts: &[Inst],
        scratch: &'a Bump,
    ) -> Self {
        let mut worklist = Worklist {
            insts: scratch.alloc_slice_fill_copy(func.inst_count(), Membership::Absent),
            has_block: scratch.alloc_slice_fill_copy(func.block_count(), false),
        };
        for &inst in edited_insts {
            if !worklist.insert(func, inst, Membership::Seed) {
                continue;
            }
            for var in func[inst].uses() {
                if let Value::Inst(definition) = chains.value(var.into())
                    && func[definition].op == Op::Copy
                {
                    worklist.insert(func, definition, Membership::Inserted);
                }
            }
        }
        worklist
    }

    /// Whether the set contains `inst`. It does if `inst` was created after the set.
    #[inline]
    pub fn contains(&self, inst: Inst) -> bool {
        self.insts.get(inst.index()) != Some(&Membership::Absent)
    }

    /// Whether `inst` was edited since the pass last ran.
    #[inline]
    pub fn is_seed(&self, inst: Inst) -> bool {
        self.insts.get(inst.index()).is_none_or(|&membership| membership == Membership::Seed)
    }

    /// Whether the set contains any instruction of `block`.
    #[inline]
    pub fn intersects_block(&self, block: Block) -> bool {
        self.has_block.get(block.index()) != Some(&false)
    }

    /// Inserts the instructions that read `var`.
    #[inline]
    pub fn insert_users(&mut self, func: &Function, var: Var) {
        if !self.insts.is_empty() {
            for user in func.users(var) {
                self.insert(func, user, Membership::Inserted);
            }
        }
    }

    /// Raises the membership of `inst`, unless it has been deleted. Returns whether it rose.
    #[inline]
    fn insert(&mut self, func: &Function, inst: Inst, membership: Membership) -> bool {
        let Some(block) = func.get_parent_block(inst) else { return false };
        if let Some(has_block) = self.has_block.get_mut(block.index()) {
            *has_block = true;
        }
        let entry = self.insts.get_mut(inst.index()).filter(|entry| **entry < membership);
        entry.map(|entry| *entry = membership).is_some()
    }
}
