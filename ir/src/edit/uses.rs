//! The queries of the use lists.
//!
//! The lists are built by the first [`Function::update_use_lists`], so a front end never pays for
//! them. From then on, [`Function::replace_arg`], [`Function::replace_inst`] and
//! [`Function::replace_uses`] maintain them, and the next update accounts for every other edit.

use crate::use_lists::UseLists;
use crate::{Block, Function, Inst, Var};

impl Function {
    /// Builds the use lists, or brings them up to date. Call this before querying them, and again
    /// after any edit that does not maintain them. It relinks only the instructions that changed,
    /// after one scan of the blocks' instruction ids.
    pub fn update_use_lists(&mut self) {
        self.use_lists.update(&self.layout, &self.blocks, &self.insts, self.vars.len());
    }

    /// Frees the use lists. The next update rebuilds them.
    pub fn discard_use_lists(&mut self) {
        self.use_lists = UseLists::default();
    }

    /// Returns the instructions that read `var`, once for each operand and in no particular order.
    /// This is as of the last [`Function::update_use_lists`], and the edits that maintain the lists.
    #[inline]
    pub fn users(&self, var: Var) -> impl Iterator<Item = Inst> + '_ {
        self.use_lists.users(var)
    }

    /// Returns the number of operands that read `var`. The use lists must be
    /// [up to date](Function::update_use_lists).
    #[inline]
    pub fn count_uses(&self, var: Var) -> usize {
        self.use_lists.count_uses(var)
    }

    /// Returns the block that contained `inst` at the last [`Function::update_use_lists`].
    #[inline]
    pub fn get_parent_block(&self, inst: Inst) -> Option<Block> {
        self.use_lists.get_parent_block(inst)
    }

    /// Updates the use lists, and appends to `log` each instruction that has been added, edited,
    /// moved or removed since the previous call, or has become the only user of a variable. If the
    /// lists had to be built, that is every instruction.
    pub fn take_edited_insts(&mut self, log: &mut Vec<Inst>) {
        self.update_use_lists();
        self.use_lists.take_edited_insts(log);
    }
}
