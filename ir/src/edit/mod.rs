//! The editing API of [`Function`], and the record of the edits that it has made.
//!
//! Each method records what kind of edit it is, and which instructions it affects. Mutable
//! indexing, as in `func[inst].op = op`, can do anything, and so records every kind. The pass
//! manager reads the record after each pass. It skips the passes for which those kinds of edit
//! cannot have created work, and seeds the worklists of others with those instructions.
//!
//! New blocks are appended to the layout. A cloned instruction assigns the same variable as the
//! original, which preserves behaviour but breaks SSA form until that is repaired.

mod blocks;
mod insts;
mod uses;

use std::ops::IndexMut;

pub use insts::InstBuilder;

use crate::{Block, BlockData, Edits, Function, Inst, InstData, Var, VarData};

impl Function {
    /// Returns the kinds of edit made since the previous call.
    pub fn take_edits(&mut self) -> Edits {
        std::mem::take(&mut self.edits)
    }

    /// Returns `inst` for an edit of kind `edits`.
    #[inline]
    fn edit_inst(&mut self, inst: Inst, edits: Edits) -> &mut InstData {
        self.edits |= edits;
        self.use_lists.invalidate_inst(inst);
        &mut self.insts[inst]
    }

    /// Returns `block` for an edit of kind `edits`.
    #[inline]
    fn edit_block(&mut self, block: Block, edits: Edits) -> &mut BlockData {
        self.edits |= edits;
        self.use_lists.invalidate_blocks();
        &mut self.blocks[block]
    }
}

impl IndexMut<Inst> for Function {
    #[inline]
    fn index_mut(&mut self, inst: Inst) -> &mut InstData {
        self.edit_inst(inst, Edits::all())
    }
}

impl IndexMut<Block> for Function {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        self.edit_block(block, Edits::all())
    }
}

impl IndexMut<Var> for Function {
    #[inline]
    fn index_mut(&mut self, var: Var) -> &mut VarData {
        self.edits = Edits::all();
        &mut self.vars[var]
    }
}
