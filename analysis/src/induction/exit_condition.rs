//! The exit condition of a counted loop, and its trip count.

use imp_ir::{Block, Function, Op, Operand, Type, Var, arith};

use super::{InductionVariables, Term};
use crate::cache::AnalysisContext;
use crate::chains::Value;

/// A branch that executes once in every iteration, and stays in the loop while `induction_var op
/// bound` holds.
#[derive(Clone, Copy)]
pub struct ExitCondition {
    /// The block that ends in the branch.
    pub block: Block,
    /// The successor that is in the loop.
    pub continue_block: Block,

    /// The compared variable, whose value is `start + iteration * step`.
    pub induction_var: Var,
    /// The value in iteration 0.
    pub start: Term,
    /// The increment per iteration.
    pub step: i64,
    /// `!=`, or a comparison that the steps eventually falsify: `<` or `<=` for a positive step.
    pub op: Op,
    /// The loop-invariant bound.
    pub bound: Operand,
    /// The type of the compared values.
    pub ty: Type,
}

impl ExitCondition {
    /// The comparison as an inequality. Before the bound is reached, `!=` is equivalent to one.
    pub fn inequality(&self) -> Op {
        match self.op {
            Op::Ne if self.step > 0 => Op::Lt,
            Op::Ne => Op::Gt,
            op => op,
        }
    }
}

impl InductionVariables<'_> {
    /// Returns the first exit condition on an affine induction variable that dominates all latches.
    pub fn find_exit_condition(
        &self,
        func: &Function,
        cx: &AnalysisContext,
    ) -> Option<ExitCondition> {
        let (cfg, dominators, loops) = (cx.cfg(func), cx.dominators(func), self.loops);
        let dominates_latches = |block| {
            loops.latches(self.loop_id, cfg).all(|latch| dominators.dominates(block, latch))
        };
        let mut candidates = loops
            .own_blocks(self.loop_id)
            .iter()
            .filter_map(|&block| self.match_exit_condition(func, block));
        candidates.find(|exit| dominates_latches(exit.block))
    }

    fn match_exit_condition(&self, func: &Function, block: Block) -> Option<ExitCondition> {
        let branch = func.terminator(block);
        let Op::Branch([then_block, else_block]) = func[branch].op else { return None };
        let Value::Inst(comparison) = self.chains.arg(func, branch, 0) else { return None };
        let negated = func[comparison].op.negated()?;
        let (op, continue_block) =
            match [then_block, else_block].map(|next| self.loops.contains(self.loop_id, next)) {
                [true, false] => (func[comparison].op, then_block),
                [false, true] => (negated, else_block),
                _ => return None,
            };
        let (a, b) = (func[comparison].args[0], func[comparison].args[1]);
        let (op, induction_var, bound) =
            if self.is_invariant(func, b) { (op, a, b) } else { (op.swapped()?, b, a) };
        let induction_var = induction_var.var()?;
        let ty = func.type_of(bound);
        let &[start, step] = &self.recurrence(induction_var)?[..] else { return None };
        let step = self
            .terms
            .as_constant(step)
            .filter(|step| (1..1 << 32).contains(&step.unsigned_abs()))?;
        let approaches_bound = match op {
            Op::Lt | Op::Le => step > 0,
            Op::Gt | Op::Ge => step < 0,
            _ => op == Op::Ne,
        };
        if !approaches_bound || !self.is_invariant(func, bound) {
            return None;
        }
        Some(ExitCondition { block, continue_block, induction_var, start, step, op, bound, ty })
    }

    /// Returns how many times `exit` stays in the loop, if that is a constant.
    pub fn compute_trip_count(&self, func: &Function, exit: &ExitCondition) -> Option<usize> {
        let (start, bound) =
            (self.terms.as_constant(exit.start)?, func.constant_value(exit.bound)?.as_i64()?);
        // The condition is first false at the start, at the last value not past the bound, or at
        // the next.
        let last_in_bounds = (bound.checked_sub(start)?.checked_div(exit.step)?).max(0);
        for iteration in [0, last_in_bounds, last_in_bounds.checked_add(1)?] {
            let value = start.checked_add(iteration.checked_mul(exit.step)?)?;
            if !arith::compare(exit.op, value, bound) {
                return iteration.try_into().ok();
            }
        }
        None
    }
}
