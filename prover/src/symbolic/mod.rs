//! The symbolic encoding of the IR, and the built-in solver for its terms.
//!
//! This module is part of the trusted base of [translation validation](crate::equivalence). It
//! depends only on `imp_ir`, and shares no rewrite rule with the optimiser.

mod facts;
mod machine;
mod memory;
mod operations;
mod polynomial;
mod rewrite;
mod solver;
mod state;
mod term;
#[cfg(test)]
mod tests;

pub(crate) use facts::Facts;
pub(crate) use machine::{
    CallMode, CallModel, CallModels, Choices, Environment, Parameter, Progress, RETURNS,
    ResultRelation, Unsupported,
};
pub(crate) use memory::World;
pub(crate) use solver::{Answer, EXTERNAL_QUERY_WORK, ExternalSolver, Solver};
pub(crate) use state::{Exit, Frame, Machine, ProgramPoint, Value};
pub(crate) use term::{Literal, Operator, Sort, Term, TermData, Terms};
