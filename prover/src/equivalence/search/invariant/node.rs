//! Infers the invariant of one node of the product graph from the edges that arrive at it: first
//! its terms, by anti-unification, and then its facts, by guessing.

use super::{Generaliser, Snapshot};
use crate::equivalence::search::explore::Guard;
use crate::equivalence::search::strategy::Inference;
use crate::symbolic::Term;

/// A state in which a path from the node `from` reaches a node.
pub(in crate::equivalence::search) struct Edge {
    pub from: usize,
    /// The index of the jump in the script of `from`.
    pub command_index: usize,
    pub is_back_edge: bool,
    pub snapshot: Snapshot,
    pub guard: Option<Guard>,
}

/// A state that generalises those of a node's edges.
pub(in crate::equivalence::search) struct Invariant {
    pub snapshot: Snapshot,
    /// The owner of its symbols, which is higher than that of any symbol on a forward edge.
    pub owner: u32,
    pub widening_count: usize,
    /// Whether bounds have been guessed from back edges that start from the current slots.
    has_guessed_bounds: bool,
}

/// What a loop's node has shown before it was reset. Its next invariant starts as general as that.
/// Otherwise it would need several widenings for each of those of an enclosing loop, which takes
/// exponential time.
pub(in crate::equivalence::search) struct History {
    /// The term of each slot that the loop changes.
    changing_slots: Vec<Option<Term>>,
    guards: Vec<(Snapshot, Guard)>,
}

impl History {
    /// Records `invariant`, which `generaliser` has inferred from `edges`.
    pub fn new(generaliser: &Generaliser, invariant: &Invariant, edges: &[Edge]) -> History {
        let slots = invariant.snapshot.slots.iter();
        History {
            changing_slots: slots
                .map(|slot| slot.filter(|&it| !generaliser.is_outer(it)))
                .collect(),
            guards: list_guards(edges).map(|(snapshot, guard)| (snapshot.clone(), guard)).collect(),
        }
    }
}

fn list_guards(edges: &[Edge]) -> impl Iterator<Item = (&Snapshot, Guard)> {
    edges
        .iter()
        .filter(|edge| edge.is_back_edge)
        .filter_map(|edge| Some((&edge.snapshot, edge.guard?)))
}

/// Returns the invariant that generalises `edges` and `current`, or else `history`.
pub(in crate::equivalence::search) fn infer_invariant(
    generaliser: &mut Generaliser,
    current: Option<&Invariant>,
    edges: &[Edge],
    history: Option<&History>,
) -> Invariant {
    let arrivals: Vec<_> = edges.iter().map(|edge| (&edge.snapshot, edge.is_back_edge)).collect();
    let select =
        |is_back_edge| arrivals.iter().filter(move |it| it.1 == is_back_edge).map(|it| it.0);
    let history = history.filter(|_| current.is_none());
    let mut snapshot = match current {
        Some(current) => {
            generaliser.generalise(&current.snapshot, &Vec::from_iter(select(true)), true)
        }
        None => {
            let earlier = history.map(|it| arrivals[0].0.override_slots(&it.changing_slots));
            generaliser.generalise(
                arrivals[0].0,
                &Vec::from_iter(select(false).skip(1).chain(&earlier)),
                false,
            )
        }
    };
    let has_same_slots = current.is_some_and(|it| it.snapshot.slots == snapshot.slots);
    let is_widened = current.is_some() && !has_same_slots;
    if generaliser.inference > Inference::Equalities {
        let mut guesses =
            current.map(|it| generaliser.list_own_facts(&it.snapshot)).unwrap_or_default();
        if !has_same_slots || current.is_some_and(|it| !it.has_guessed_bounds) {
            let earlier_guards = history.iter().flat_map(|it| &it.guards).map(|it| (&it.0, it.1));
            for (arrival, guard) in list_guards(edges).chain(earlier_guards) {
                generaliser.guess_from_guard(&snapshot, arrival, guard, &mut guesses);
            }
            if generaliser.inference >= Inference::Bounds {
                generaliser.guess_bounds(&snapshot, &arrivals, &mut guesses);
            }
        }
        generaliser.retain_inductive(&snapshot, &arrivals, &mut guesses, has_same_slots);
        for guess in guesses {
            snapshot.state.facts.assume(&generaliser.solver.terms, guess, true);
        }
    }
    let widening_count = generaliser.widening_count + usize::from(is_widened);
    Invariant {
        snapshot,
        owner: generaliser.owner,
        widening_count,
        has_guessed_bounds: has_same_slots,
    }
}
