//! Defined variables: those that some path from the entry has assigned.
//!
//! ```text
//! in[b] = ∪ out[p] over the predecessors p      out[b] = gen[b] ∪ in[b]
//! ```
//!
//! As in the Bril course's `df.py`, a parameter is not defined until an instruction assigns it.

use cranelift_entity::EntityRef;
use imp_ir::{Function, Inst};

use super::{Direction, Paths, Problem, Transfer, defined_vars};

/// The defined-variables problem of a function. Its sets contain the indices of variables.
#[derive(Debug)]
pub struct DefinedVariables<'a>(pub &'a Function);

impl Problem for DefinedVariables<'_> {
    const DIRECTION: Direction = Direction::Forward;
    const PATHS: Paths = Paths::Any;

    fn size(&self) -> usize {
        self.0.var_count()
    }

    fn effect(&self, inst: Inst, transfer: &mut Transfer) {
        for var in defined_vars(self.0, inst) {
            transfer.generate(var.index());
        }
    }
}
