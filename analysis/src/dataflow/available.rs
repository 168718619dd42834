//! Available expressions: those that every path has computed, with no operand redefined since.
//! Recomputing one is redundant.
//!
//! ```text
//! in[b] = ∩ out[p] over the predecessors p      out[b] = gen[b] ∪ (in[b] − kill[b])
//! ```

use imp_ir::Inst;

use super::{Direction, Expressions, Paths, Problem, Transfer};

/// The available-expressions problem. Its sets contain the indices of [`Expr`](super::Expr)s.
#[derive(Debug)]
pub struct AvailableExpressions<'a>(pub &'a Expressions<'a>);

impl Problem for AvailableExpressions<'_> {
    const DIRECTION: Direction = Direction::Forward;
    const PATHS: Paths = Paths::All;

    fn size(&self) -> usize {
        self.0.all().len()
    }

    fn effect(&self, inst: Inst, transfer: &mut Transfer) {
        // The assignment comes second, so `i = i + 1` leaves `i + 1` unavailable.
        if let Some(index) = self.0.computed_by(inst) {
            transfer.generate(index);
        }
        for index in self.0.killed_by(inst) {
            transfer.kill(index);
        }
    }
}
