//! Emits instructions for the loop-invariant terms of an induction-variable analysis, as LLVM's
//! `SCEVExpander` does for scalar evolutions.

use imp_analysis::{Term, TermData, Terms};
use imp_ir::{Args, Block, Const, Function, Op, Operand, Type};
use rustc_hash::FxHashMap;

/// Expands the terms of one loop, and reuses each subterm that it has already emitted.
#[derive(Clone)]
pub(crate) struct TermExpander {
    /// The arguments that the preheader passes to the header.
    initial_args: Args,
    expanded: FxHashMap<(Term, Type), Operand>,
}

impl TermExpander {
    /// Creates an expander for the loop that `preheader` jumps to.
    pub fn new(func: &Function, preheader: Block) -> Self {
        let initial_args = func[func.terminator(preheader)].args.clone();
        TermExpander { initial_args, expanded: FxHashMap::default() }
    }

    /// Emits `term` with type `ty` before the terminator of `block`, which the `block` of every
    /// earlier call must dominate.
    pub fn expand_term(
        &mut self,
        func: &mut Function,
        terms: &Terms,
        block: Block,
        term: Term,
        ty: Type,
    ) -> Operand {
        match terms.data(term) {
            TermData::Constant(value) => func.constant(Const::integer(ty, value)),
            TermData::Operand(operand) => operand,
            TermData::Initial(index) => self.initial_args[index],
            TermData::Binary(op, left, right) => {
                if let Some(&result) = self.expanded.get(&(term, ty)) {
                    return result;
                }
                let right_type = if op == Op::PtrAdd { Type::I64 } else { ty };
                let left = self.expand_term(func, terms, block, left, ty);
                let right = self.expand_term(func, terms, block, right, right_type);
                let result = func.emit_op(block, op, &[left, right]);
                self.expanded.insert((term, ty), result);
                result
            }
        }
    }
}
