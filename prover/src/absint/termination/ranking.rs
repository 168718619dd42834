//! Synthesises a lexicographic ranking function for a set of transitions (Alias, Darte, Feautrier
//! and Gonnord, "Multi-dimensional rankings", 2010).
//!
//! The greedy algorithm picks a linear function that no transition increases. A transition that
//! decreases it while it is bounded below can occur only finitely often, and is removed. This is
//! repeated on the remaining transitions. Every candidate is verified against every transition, so
//! soundness does not depend on how candidates are generated.

use imp_analysis::Interval;
use rustc_hash::FxHashSet;

use crate::absint::budget::Budget;
use crate::absint::numeric::{AbstractState, Dim, LinearExpr, find_ranking_coefficients};

/// The maximum number of components in a lexicographic ranking function.
const MAX_COMPONENTS: usize = 6;

/// A lower bound below this is assumed to come from the range of `i64`, not from the program.
const MIN_PROGRAM_BOUND: i128 = -1 << 60;

/// One path through a loop body, or from a function's entry to a recursive call.
pub(super) struct Transition {
    /// The index of the calling function, or 0 for a loop.
    pub source: usize,
    /// The index of the called function, or 0 for a loop.
    pub target: usize,
    /// The relation between the values of the measures before and after the transition.
    pub state: AbstractState,
}

/// A quantity that a ranking function may use, with its dimensions before and after a transition.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Measure {
    pub before: Dim,
    pub after: Dim,
}

impl Measure {
    pub fn is_modified(self) -> bool {
        self.before != self.after
    }
}

/// A linear function of the measures before a transition, or its absolute value.
#[derive(Clone)]
pub(super) struct RankingComponent {
    pub expr: LinearExpr,
    pub is_absolute: bool,
}

impl RankingComponent {
    /// Returns the component shifted so that `lower_bound` becomes 0, as in `99 - x` for `-x`.
    fn shift_to_zero(&self, lower_bound: i128) -> RankingComponent {
        let should_shift = !self.is_absolute && (MIN_PROGRAM_BOUND..-1).contains(&lower_bound);
        let offset = if should_shift { -lower_bound } else { 0 };
        RankingComponent { expr: self.expr.add_constant(offset), ..*self }
    }

    /// Returns a lower bound on how much `transition` decreases this component.
    fn compute_min_decrease(&self, measures: &[Measure], transition: &Transition) -> i128 {
        let before = &self.expr;
        let after = before.substitute(|dim| {
            let measure = measures.iter().find(|measure| measure.before == dim);
            measure.map_or(LinearExpr::UNKNOWN, |measure| measure.after.into())
        });
        let decrease = |before_sign: i128, after_sign: i128| {
            transition.state.lower_bound(&before.scale(before_sign).add_scaled(-after_sign, &after))
        };
        if !self.is_absolute {
            return decrease(1, 1);
        }
        if transition.state.entails(&after.equals(before)) {
            return 0;
        }
        // |x| = max(x, −x)
        let decrease_from = |sign| decrease(sign, 1).min(decrease(sign, -1));
        decrease_from(1).max(decrease_from(-1))
    }

    /// Returns whether this component strictly decreases and is bounded below in `transition`.
    fn ranks(&self, measures: &[Measure], transition: &Transition) -> bool {
        self.compute_min_decrease(measures, transition) > 0
            && (self.is_absolute || transition.state.lower_bound(&self.expr) > -Interval::INFINITY)
    }
}

/// Returns a lexicographic ranking function over `measures`, which proves that there is no infinite
/// sequence of `transitions`.
pub(super) fn find_ranking_function(
    measures: &[Measure],
    mut transitions: Vec<Transition>,
    budget: &Budget,
) -> Option<Vec<RankingComponent>> {
    let mut ranking = Vec::new();
    loop {
        remove_acyclic_transitions(&mut transitions);
        if transitions.is_empty() {
            return Some(ranking);
        }
        if ranking.len() == MAX_COMPONENTS || !budget.allows_ranking_search() {
            return None;
        }
        let mut candidates = generate_candidates(measures, &transitions, budget);
        candidates.retain(|candidate| {
            transitions
                .iter()
                .all(|transition| candidate.compute_min_decrease(measures, transition) >= 0)
        });
        let count_ranked = |candidate: &&RankingComponent| {
            transitions.iter().filter(|transition| candidate.ranks(measures, transition)).count()
        };
        // `max_by_key` returns the last maximum, and earlier candidates are simpler.
        let best = candidates.iter().rev().max_by_key(count_ranked);
        ranking.push(match best.filter(|best| count_ranked(best) > 0) {
            Some(best) => {
                let ranked =
                    transitions.extract_if(.., |transition| best.ranks(measures, transition));
                let bounds = ranked.map(|transition| transition.state.lower_bound(&best.expr));
                best.shift_to_zero(bounds.min()?)
            }
            None => split_phase(measures, &candidates, &mut transitions, budget)?,
        });
    }
}

/// Finds a component of a multiphase ranking function among the non-increasing `candidates`.
///
/// A function that decreases without a lower bound, like `y` in `while x > 0 { x += y; y-- }`, is
/// eventually negative. The `transitions` that decrease it are restricted to that phase.
fn split_phase(
    measures: &[Measure],
    candidates: &[RankingComponent],
    transitions: &mut Vec<Transition>,
    budget: &Budget,
) -> Option<RankingComponent> {
    let can_restrict = |component: &RankingComponent, transition: &Transition| {
        component.compute_min_decrease(measures, transition) > 0
            && !transition.state.entails(&component.expr.at_most(-1))
    };
    let mut linear = candidates.iter().filter(|candidate| !candidate.is_absolute);
    let component = linear
        .find(|linear| transitions.iter().any(|transition| can_restrict(linear, transition)))?;
    let is_negative = [component.expr.at_most(-1)];
    transitions.retain_mut(|transition| {
        !can_restrict(component, transition)
            || transition.state.assume(&is_negative, budget).is_ok()
    });
    Some(component.clone())
}

/// Returns candidate components, simplest first: single measures, differences of two, solutions of
/// the ranking cone, and then the absolute values of all those.
fn generate_candidates(
    measures: &[Measure],
    transitions: &[Transition],
    budget: &Budget,
) -> Vec<RankingComponent> {
    let variables = || measures.iter().map(|measure| LinearExpr::from(measure.before));
    let mut exprs: Vec<_> = variables().flat_map(|expr| [expr.scale(-1), expr]).collect();
    for modified in measures.iter().filter(|measure| measure.is_modified()) {
        for other in variables().filter(|other| !other.has_dim(modified.before)) {
            let difference = other.subtract(&modified.before.into());
            exprs.extend([difference.scale(-1), difference]);
        }
    }
    let pairs: Vec<_> =
        measures.iter().map(|measure| (measure.before.into(), measure.after.into())).collect();
    let states: Vec<_> = transitions.iter().map(|transition| &transition.state).collect();
    for coefficients in find_ranking_coefficients(&pairs, &states, budget) {
        let mut sum = LinearExpr::from_integer(0);
        for (coefficient, variable) in coefficients.into_iter().zip(variables()) {
            sum = sum.add_scaled(coefficient.into(), &variable);
        }
        exprs.push(sum);
    }
    budget.charge(30 * exprs.len() * transitions.len());
    // Every `i64` is bounded below, but a bound from the program is more informative.
    exprs.sort_by_cached_key(|expr| {
        states.iter().all(|state| state.lower_bound(expr) < MIN_PROGRAM_BOUND)
    });

    // |e| = |−e|, so only one of each pair is needed.
    let starts_positive = |expr: &&LinearExpr| matches!(expr.terms(), [(_, 1..), ..]);
    let linear = exprs.iter().map(|expr| (expr, false));
    let absolute = exprs.iter().filter(starts_positive).map(|expr| (expr, true));
    (linear.chain(absolute))
        .map(|(expr, is_absolute)| RankingComponent { expr: expr.clone(), is_absolute })
        .collect()
}

/// Repeatedly removes the transitions that have no predecessor or no successor.
fn remove_acyclic_transitions(transitions: &mut Vec<Transition>) {
    loop {
        let (sources, targets): (FxHashSet<_>, FxHashSet<_>) =
            transitions.iter().map(|transition| (transition.source, transition.target)).unzip();
        let count = transitions.len();
        transitions.retain(|transition| {
            targets.contains(&transition.source) && sources.contains(&transition.target)
        });
        if transitions.len() == count {
            return;
        }
    }
}
