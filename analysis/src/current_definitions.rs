//! Tracks which values are still available in their variables, for rewrites on non-SSA form.

use imp_ir::{Block, Dominators, Form, Function, Inst};

use crate::chains::{Chains, DefinitionStacks, Value};

/// The value of each variable at the current point of a preorder walk of the dominator tree.
///
/// This is all that non-SSA form adds to a rewrite: an earlier value may be used only while its
/// variable has not been reassigned. In SSA form that is always so, and nothing is recorded.
pub struct CurrentDefinitions {
    /// `None` in SSA form.
    stacks: Option<DefinitionStacks>,
    block: Block,
}

impl CurrentDefinitions {
    /// Creates the state at the entry of `func`.
    pub fn new(func: &Function) -> CurrentDefinitions {
        let stacks = (func.form != Form::Ssa).then(|| DefinitionStacks::new(func));
        CurrentDefinitions { stacks, block: func.entry() }
    }

    /// Moves to the start of `block`, which must be the next block in preorder.
    #[inline]
    pub fn enter_block(&mut self, block: Block, dominators: &Dominators, chains: &Chains) {
        self.block = block;
        if let Some(stacks) = &mut self.stacks {
            chains.enter_block(stacks, block, dominators);
        }
    }

    /// Moves past `inst`.
    #[inline]
    pub fn visit_inst(&mut self, func: &Function, inst: Inst) {
        if let (Some(stacks), Some(dest)) = (&mut self.stacks, func[inst].dest) {
            stacks.push(dest, Value::Inst(inst));
        }
    }

    /// Whether `value`, whose definition dominates the current point, can still be used there.
    #[inline]
    pub fn is_available(&self, func: &Function, chains: &Chains, value: Value) -> bool {
        let Some(stacks) = &self.stacks else { return true };
        chains.operand(func, value).var().is_none_or(|var| {
            stacks.top(var) == value
                && (chains.is_tracked(var) || chains.defining_block(func, value) == self.block)
        })
    }
}
