//! The numeric abstract domain: the reduced product of signs, intervals, congruences and convex
//! polyhedra.
//!
//! Every operation over-approximates the exact set of integer vectors, and loses precision when a
//! number or a polyhedron exceeds a size limit. Bottom has no representation: an operation whose
//! result is empty returns [`Infeasible`].

mod congruence;
mod double_description;
mod ghost;
mod linear;
mod polyhedron;
mod ranking_cone;
mod state;
#[cfg(test)]
mod tests;
mod trie;
mod value;

pub(super) use congruence::Congruence;
pub(super) use ghost::{Field, Ghost, Object};
pub(super) use linear::{Constraint, Dim, LinearExpr};
pub(super) use ranking_cone::find_ranking_coefficients;
pub(super) use state::{AbstractState, WideningHints};
pub(super) use value::AbstractValue;

/// The result of an operation is the empty set (bottom).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Infeasible;

/// The result of an operation that may produce the empty set.
pub(super) type Feasible<T = ()> = Result<T, Infeasible>;
