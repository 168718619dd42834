//! The search for an infinite execution.
//!
//! The program is executed on many inputs. If one does not terminate within a step limit, the later
//! states of that execution are generalised to a recurrent set. They are known to be reachable, so
//! only the closure of the set needs a proof.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use imp_analysis::linear::gcd;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::paths::{Path, Purpose, enumerate_paths};
use super::predicates::{Predicates, sort_candidates};
use super::recurrent_set::{StateSet, System};
use super::region::{Goal, Region};
use super::solver::{CaseSplit, Solver};
use super::trial::{Execution, Trial, Visit};
use super::trial_generator::TrialGenerator;
use crate::absint::ProofStatus;
use crate::concolic::{Counterexample, TestInput};
use crate::presburger::{Budget, Constraint, SymbolicExpr, format_conjunction, format_expr};

/// The step limit of a trial.
const MAX_STEPS: u64 = 1_000;

/// If a trial yields no recurrent set, it may be repeated with a step limit of this fraction of the
/// remaining budget, at most `MAX_LONG_TRIALS` times in all.
const LONG_TRIAL_DIVISOR: u64 = 3;
const MAX_LONG_TRIALS: usize = 2;

/// The number of work units in the budget for each generated trial.
const UNITS_PER_TRIAL: usize = 500;

/// The maximum number of states from which a set is guessed.
const MAX_SAMPLES: usize = 120;

/// The maximum number of splits that define the cells of a set.
const MAX_SPLITS: usize = 12;

/// A sampled bound is clamped to this magnitude.
const MAX_SAMPLED_BOUND: i128 = 1 << 32;

/// The work limit for simplifying and formatting a set, which is not taken from the budget.
const REPORT_BUDGET: usize = 50_000;

/// The maximum number of cells in the text of a set.
const MAX_DISPLAYED_CELLS: usize = 6;

/// Returns an input on which the goal of `region` does not terminate. `long_executions` are tried
/// before any generated input.
pub(super) fn refute_termination(
    region: &Region,
    long_executions: &[TestInput],
    solver: &mut Solver,
) -> Option<Counterexample> {
    if matches!(region.goal, Goal::Recursion(_)) && has_unproved_loop(region) {
        return None;
    }
    let no_invariants = vec![Vec::new(); region.locations.len()];
    let mut paths = enumerate_paths(region, &no_invariants, Purpose::Nontermination, solver)?;
    // The paths that leave the region come first, so that a wrong guess fails early.
    paths.sort_by_key(|path| path.target.is_some());
    let predicates = Predicates::new(&paths, region.variables.len());
    let trials = TrialGenerator::new(region, &paths)?
        .generate_trials(long_executions, solver.budget.remaining() / UNITS_PER_TRIAL);
    let mut search =
        RefutationSearch { region, paths: &paths, predicates, seen: FxHashSet::default() };
    let mut long_trial_count = 0;
    for trial in trials {
        (!solver.is_exhausted()).then_some(())?;
        let Some(execution) = trial.execute(region, MAX_STEPS, solver.budget) else { continue };
        let mut counterexample = search.generalise_execution(&trial, &execution, solver);
        if counterexample.is_none() && long_trial_count < MAX_LONG_TRIALS {
            long_trial_count += 1;
            let max_steps = solver.budget.remaining() as u64 / LONG_TRIAL_DIVISOR;
            counterexample = (trial.execute(region, max_steps, solver.budget))
                .and_then(|execution| search.generalise_execution(&trial, &execution, solver));
        }
        if counterexample.is_some() {
            return counterexample;
        }
    }
    None
}

/// Returns whether an execution may stay in a loop of `region`, and so make only finitely many calls.
fn has_unproved_loop(region: &Region) -> bool {
    region.program.analysis.termination.iter().any(|obligation| {
        obligation.status == ProofStatus::Unknown
            && obligation.header.is_some_and(|it| region.blocks.contains(&(obligation.func, it)))
    })
}

struct RefutationSearch<'a> {
    region: &'a Region<'a>,
    paths: &'a [Path],
    predicates: Predicates,
    /// The hashes of the guesses that have failed.
    seen: FxHashSet<u64>,
}

impl RefutationSearch<'_> {
    /// Searches for a closed set that contains the last states of `execution`.
    fn generalise_execution(
        &mut self,
        trial: &Trial,
        execution: &Execution,
        solver: &mut Solver,
    ) -> Option<Counterexample> {
        let visits = &execution.visits;
        let samples: Vec<_> = visits[visits.len() / 2..].iter().rev().take(MAX_SAMPLES).collect();
        samples.iter().find(|visit| self.is_goal_visit(visit))?;
        let mut guard_splits = self.predicates.list_guard_splits();
        guard_splits.truncate(MAX_SPLITS);
        let mut sign_splits = self.predicates.list_sign_splits();
        sign_splits.extend(
            guard_splits.iter().take(MAX_SPLITS.saturating_sub(sign_splits.len())).cloned(),
        );
        // A set without sampled bounds is more general, and easier to read.
        let guesses: [(&[CaseSplit], bool); 5] = [
            (&[], false),
            (&guard_splits, false),
            (&[], true),
            (&guard_splits, true),
            (&sign_splits, true),
        ];
        guesses.into_iter().find_map(|(splits, uses_sampled_bounds)| {
            let system = System { paths: self.paths, cycle: &trial.cycle, splits };
            let set = self.find_closed_set(&system, &samples, uses_sampled_bounds, solver)?;
            self.build_counterexample(&system, set, trial, execution)
        })
    }

    fn is_goal_visit(&self, visit: &Visit) -> bool {
        let location = &self.region.locations[visit.location];
        let (Goal::Loop(func, _) | Goal::Recursion(func)) = self.region.goal;
        location.is_goal && location.site.0 == func
    }

    fn find_closed_set(
        &mut self,
        system: &System,
        samples: &[&Visit],
        uses_sampled_bounds: bool,
        solver: &mut Solver,
    ) -> Option<StateSet> {
        let mut samples_by_cell = BTreeMap::<_, Vec<&Visit>>::new();
        for &visit in samples {
            samples_by_cell.entry(system.find_cell(visit)?).or_default().push(visit);
        }
        let signs = self.predicates.list_sign_constraints();
        solver.budget.charge(signs.len() * (samples.len() / 16 + samples_by_cell.len()));
        let mut set = StateSet::new();
        for (cell, visits) in &samples_by_cell {
            let holds =
                |constraint: &&Constraint| visits.iter().all(|it| constraint.holds_at(&it.state));
            set.insert(cell.clone(), signs.iter().filter(holds).cloned().collect());
        }
        // Executions with the same signs rarely differ in the result.
        let key = (&set, system.cycle, system.splits, uses_sampled_bounds);
        self.seen.insert(FxBuildHasher.hash_one(key)).then_some(())?;
        let complete_candidates = |candidates: &mut Vec<Constraint>, visits: &[&Visit]| {
            if uses_sampled_bounds {
                candidates.extend(self.compute_sampled_constraints(visits));
            }
            sort_candidates(candidates);
        };
        for (cell, candidates) in &mut set {
            complete_candidates(candidates, &samples_by_cell[cell]);
            candidates.retain(|it| self.region.locations[cell.location].can_evaluate(it.expr()));
        }
        let mut candidates = signs;
        complete_candidates(&mut candidates, samples);
        system.close_set(set, &candidates, solver)
    }

    /// Returns the tightest bounds and congruences that all `visits` satisfy.
    fn compute_sampled_constraints(&self, visits: &[&Visit]) -> Vec<Constraint> {
        let evaluate = |expr: &SymbolicExpr| -> Option<Vec<i128>> {
            let values = visits.iter().map(|visit| expr.checked_evaluate(|var| visit.state[var]));
            values.map(|value| value.filter(|it| it.unsigned_abs() < 1 << 100)).collect()
        };
        let mut constraints = Vec::new();
        let mut dividends = self.predicates.remainders.clone();
        for direction in self.predicates.list_directions() {
            let Some(values) = evaluate(&direction) else { continue };
            let min = values.iter().fold(MAX_SAMPLED_BOUND, |min, &value| min.min(value));
            let max = values.iter().fold(-MAX_SAMPLED_BOUND, |max, &value| max.max(value));
            constraints.extend(
                Constraint::at_least(&direction, min).filter(|_| min >= -MAX_SAMPLED_BOUND),
            );
            constraints
                .extend(Constraint::at_most(&direction, max).filter(|_| max <= MAX_SAMPLED_BOUND));
            if direction.terms().len() == 1 {
                dividends
                    .extend(self.predicates.remainders.iter().map(|it| (direction.clone(), it.1)));
                dividends.push((direction, 0));
            }
        }
        // A modulus of 0 stands for the largest one.
        for (dividend, max_modulus) in dividends {
            let Some(values) = evaluate(&dividend) else { continue };
            let modulus = values.iter().fold(max_modulus, |it, value| gcd(it, value - values[0]));
            if (2..1 << 10).contains(&modulus) {
                constraints.extend(Constraint::congruent(&dividend, values[0], modulus));
            }
        }
        constraints
    }

    /// Verifies that `set` is closed and that `execution` reaches it, and describes both.
    fn build_counterexample(
        &self,
        system: &System,
        mut set: StateSet,
        trial: &Trial,
        execution: &Execution,
    ) -> Option<Counterexample> {
        let verifier = &mut Solver { budget: &mut Budget::new(20 * REPORT_BUDGET) };
        system.is_closed(&set, verifier).then_some(())?;
        let solver = &mut Solver { budget: &mut Budget::new(REPORT_BUDGET) };
        system.generalise_set(&mut set, solver);
        let visit = execution
            .visits
            .iter()
            .find(|it| self.is_goal_visit(it) && system.contains(&set, it))?;

        let names = self.region.format_names();
        let cells =
            set.iter().filter(|it| (it.0.location, it.0.phase) == (visit.location, visit.phase));
        let mut disjuncts: Vec<_> = cells
            .map(|(cell, facts)| {
                format_conjunction(&system.describe_cell(cell, facts, verifier), &names)
            })
            .collect();
        if disjuncts.len() > 1 {
            disjuncts
                .iter_mut()
                .filter(|it| it.contains(" and "))
                .for_each(|it| *it = format!("({it})"));
        }
        if disjuncts.len() > MAX_DISPLAYED_CELLS {
            disjuncts.splice(MAX_DISPLAYED_CELLS.., ["...".to_owned()]);
        }
        let is_live = &self.region.locations[visit.location].is_live;
        let live_vars = (0..names.len()).filter(|&var| is_live[var]);
        let state: Vec<_> =
            live_vars.map(|var| format!("{} = {}", names[var], visit.state[var])).collect();
        let mut message = format!("never leaves the recurrent set `{}`", disjuncts.join(" or "));
        if !state.is_empty() {
            message += &format!(", which it enters with {}", state.join(", "));
        }
        let is_cycle_used = self.paths.iter().any(|path| !path.choices.is_empty());
        if is_cycle_used && trial.is_state_dependent() {
            let rotated = trial.cycle.iter().cycle().skip(visit.phase).take(trial.cycle.len());
            let values: Vec<_> =
                rotated.map(|it| format!("`{}`", format_expr(it, &names))).collect();
            message += &format!(
                ", if `nondet()` keeps returning {}, evaluated at the start of each iteration; \
                 the replay lists only the first values",
                values.join(" and then ")
            );
        }
        Some(Counterexample { input: trial.to_input(execution, visit, is_cycle_used), message })
    }
}
