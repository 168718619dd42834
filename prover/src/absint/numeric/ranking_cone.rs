//! Synthesises linear ranking functions by polyhedral duality (Podelski and Rybalchenko, "A
//! complete method for the synthesis of linear ranking functions", 2004).
//!
//! A linear function is non-negative on a polyhedron if it is non-negative on each generator. So
//! the generators of a transition relation are constraints on the function's coefficients, and the
//! valid coefficient vectors form a cone.

use super::double_description::{Cone, Row};
use super::linear::{Dim, LinearExpr};
use super::state::AbstractState;
use crate::absint::budget::Budget;

/// The maximum number of transitions for which the cone of bounded functions is computed.
const MAX_BOUNDED_TRANSITIONS: usize = 8;

/// Returns the coefficient vectors of linear combinations of `measures` that increase in none of
/// `transitions` and are bounded below in one of them. The vectors for one transition generate all
/// such combinations.
///
/// Each measure is a pair of expressions: its values before and after a transition.
pub fn find_ranking_coefficients(
    measures: &[(LinearExpr, LinearExpr)],
    transitions: &[&AbstractState],
    budget: &Budget,
) -> Vec<Vec<i64>> {
    let mut non_increasing = Cone::default();
    for transition in transitions {
        let decreases = measures.iter().map(|(before, after)| before.subtract(after));
        if let Some(generators) = compute_generators(transition, decreases, budget) {
            non_increasing.extend(remove_denominators(generators));
        }
    }
    let mut coefficients = Vec::new();
    for transition in transitions.iter().take(MAX_BOUNDED_TRANSITIONS) {
        let values = measures.iter().map(|(before, _)| before.clone());
        let Some(mut generators) = compute_generators(transition, values, budget) else { continue };
        // Boundedness depends only on the rays and lines, not on the vertices.
        generators.unidirectional.retain(|generator| generator[0] == 0);
        let mut constraints = remove_denominators(generators);
        constraints.extend(non_increasing.clone());
        constraints.unidirectional.sort_unstable();
        constraints.unidirectional.dedup();
        if let Some(cone) = constraints.compute_dual(measures.len(), budget) {
            let rays = cone.unidirectional.iter();
            coefficients.extend(rays.map(|ray| ray[..measures.len()].to_vec()));
        }
    }
    coefficients
}

/// Returns the generators of the polyhedron of the values that `exprs` take in `state`.
fn compute_generators(
    state: &AbstractState,
    exprs: impl Iterator<Item = LinearExpr>,
    budget: &Budget,
) -> Option<Cone> {
    let targets: Vec<_> = (0..).map(Dim::Scratch).zip(exprs).collect();
    Some(state.compute_image_polyhedron(&targets, budget)?.into_generators())
}

/// Removes column 0 from each row of `generators`.
fn remove_denominators(generators: Cone) -> Cone {
    let shift = |row: Row| std::array::from_fn(|column| row.get(column + 1).copied().unwrap_or(0));
    Cone {
        bidirectional: generators.bidirectional.into_iter().map(shift).collect(),
        unidirectional: generators.unidirectional.into_iter().map(shift).collect(),
    }
}
