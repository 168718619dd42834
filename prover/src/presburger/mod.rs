//! Conjunctions of linear integer constraints and congruences, and a solver that finds their models.

mod budget;
mod constraint;
mod format;
mod omega;
#[cfg(test)]
mod tests;

pub(crate) use budget::Budget;
pub(crate) use constraint::{
    Constraint, Model, SymbolicExpr, SymbolicVar, evaluate_expr, substitute_variables,
};
pub(crate) use format::{format_conjunction, format_expr, format_sum};
pub(crate) use omega::{Failure, eliminate_equalities, solve_constraints};
