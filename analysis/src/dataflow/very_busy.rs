//! Very busy (or anticipated) expressions: those that every path to an exit computes before it
//! changes an operand. Computing one early wastes no work.
//!
//! ```text
//! out[b] = ∩ in[s] over the successors s      in[b] = gen[b] ∪ (out[b] − kill[b])
//! ```

use imp_ir::Inst;

use super::{Direction, Expressions, Paths, Problem, Transfer};

/// The very-busy-expressions problem. Its sets contain the indices of [`Expr`](super::Expr)s.
#[derive(Debug)]
pub struct VeryBusyExpressions<'a>(pub &'a Expressions<'a>);

impl Problem for VeryBusyExpressions<'_> {
    const DIRECTION: Direction = Direction::Backward;
    const PATHS: Paths = Paths::All;

    fn size(&self) -> usize {
        self.0.all().len()
    }

    fn effect(&self, inst: Inst, transfer: &mut Transfer) {
        // Going backward the assignment comes first, so `i + 1` is very busy before `i = i + 1`.
        for index in self.0.killed_by(inst) {
            transfer.kill(index);
        }
        if let Some(index) = self.0.computed_by(inst) {
            transfer.generate(index);
        }
    }
}
