//! Code growth that is not charged to the shared budget, for the transformations that save the most per
//! cloned instruction. So they apply even if earlier passes have exhausted it.

use imp_ir::{Function, Span};

use crate::Context;

/// The budget of one run of a pass is this fraction of the function, plus [`MIN_BUDGET`].
const BUDGET_DIVISOR: usize = 3;

/// Enough for the header of a loop in even the smallest function.
const MIN_BUDGET: usize = 16;

/// The number of instructions that the running pass may still clone without consuming the shared budget.
pub(super) struct PassBudget(usize);

impl PassBudget {
    pub fn new(func: &Function, cx: &Context) -> Self {
        Self(if cx.allows_growth { func.size() / BUDGET_DIVISOR + MIN_BUDGET } else { 0 })
    }

    /// Takes `inst_count` from this budget, or else from the code-growth budget. Returns `false`
    /// if neither suffices.
    pub fn try_consume(&mut self, cx: &Context, span: Span, inst_count: usize) -> bool {
        match self.0.checked_sub(inst_count) {
            Some(remaining) => {
                self.0 = remaining;
                true
            }
            None => cx.try_consume_growth_budget(span, inst_count),
        }
    }
}
