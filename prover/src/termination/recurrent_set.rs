//! Closed recurrent sets (Gupta et al., "Proving non-termination", 2008; Chen et al., "Proving
//! nontermination via safety", 2014).
//!
//! A set of states is *closed* if every path from it leads into it, with the results of `nondet`
//! fixed by a cycle. No path from it stops or leaves the region, so an execution that reaches it is
//! infinite.
//!
//! The set is a union of *cells*, each a conjunction of candidate constraints. It starts as the
//! smallest such set that contains some sampled states, and is weakened until it is closed.

use std::collections::{BTreeMap, BTreeSet};

use super::paths::Path;
use super::solver::{CaseSplit, Solver};
use super::trial::Visit;
use crate::presburger::{Constraint, SymbolicExpr};

/// The maximum number of cells in a set.
const MAX_CELLS: usize = 64;

/// A set with more cells is not generalised.
const MAX_GENERALISED_CELLS: usize = 4;

/// The states that share a location, a phase of the cycle, and a case of each split.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Cell {
    pub location: usize,
    pub phase: usize,
    cases: Vec<usize>,
}

/// The constraints of each non-empty cell.
pub(super) type StateSet = BTreeMap<Cell, Vec<Constraint>>;

/// A region's paths under a cycle of `nondet` values, and the splits that define its cells.
pub(super) struct System<'a> {
    pub paths: &'a [Path],
    pub cycle: &'a [SymbolicExpr],
    pub splits: &'a [CaseSplit],
}

/// The states that one path leads to within one cell: the values of `update` where `guard` holds.
struct Successor<'a> {
    cell: Cell,
    guard: Vec<Constraint>,
    update: &'a [SymbolicExpr],
}

impl<'a> System<'a> {
    pub fn find_cell(&self, visit: &Visit) -> Option<Cell> {
        let find_case =
            |split: &CaseSplit| split.iter().position(|case| case.holds_at(&visit.state));
        let cases = self.splits.iter().map(find_case).collect::<Option<_>>()?;
        Some(Cell { location: visit.location, phase: visit.phase, cases })
    }

    pub fn contains(&self, set: &StateSet, visit: &Visit) -> bool {
        let constraints = self.find_cell(visit).and_then(|cell| set.get(&cell));
        constraints
            .is_some_and(|all| all.iter().all(|constraint| constraint.holds_at(&visit.state)))
    }

    /// Returns the conjunction that describes the states of `cell` that satisfy `constraints`.
    pub fn describe_cell(
        &self,
        cell: &Cell,
        constraints: &[Constraint],
        solver: &mut Solver,
    ) -> Vec<Constraint> {
        let cases = self.splits.iter().zip(&cell.cases).map(|(split, &case)| split[case].clone());
        solver.remove_redundant(&cases.chain(constraints.iter().cloned()).collect::<Vec<_>>())
    }

    /// Returns the successors of the states of `cell` that satisfy `description`, or `None` if an
    /// execution from one of them may be finite.
    fn compute_successors(
        &self,
        cell: &Cell,
        description: &[Constraint],
        solver: &mut Solver,
    ) -> Option<Vec<Successor<'a>>> {
        let mut feasible = Vec::new();
        for path in self.paths.iter().filter(|path| path.source == cell.location) {
            let mut guard = [description, &path.transition.guard].concat();
            for (&choice, value) in
                path.choices.iter().zip(self.cycle.iter().cycle().skip(cell.phase))
            {
                guard.push(Constraint::Zero(
                    SymbolicExpr::from_variable(choice).checked_sub(value)?,
                ));
            }
            if solver.is_feasible(&guard) {
                let phase = (cell.phase + path.choices.len()) % self.cycle.len();
                let cell = Cell { location: path.target?, phase, cases: Vec::new() };
                feasible.push(Successor { cell, guard, update: &path.transition.update });
            }
        }
        for split in self.splits {
            (feasible.len() <= 4 * MAX_CELLS).then_some(())?;
            for Successor { cell, guard, update } in std::mem::take(&mut feasible) {
                for (case, guard) in solver.enumerate_cases(split, &guard, update)? {
                    let mut cell = cell.clone();
                    cell.cases.push(case);
                    feasible.push(Successor { cell, guard, update });
                }
            }
        }
        Some(feasible)
    }

    /// Returns a closed superset of `set`. A new cell starts with the constraints `candidates`.
    pub fn close_set(
        &self,
        mut set: StateSet,
        candidates: &[Constraint],
        solver: &mut Solver,
    ) -> Option<StateSet> {
        let mut descriptions = StateSet::new();
        let mut worklist: BTreeSet<Cell> = set.keys().cloned().collect();
        while let Some(cell) = worklist.pop_first() {
            (set.len() <= MAX_CELLS && !solver.is_exhausted()).then_some(())?;
            let description = self.describe_cell(&cell, &set[&cell], solver);
            for Successor { cell, guard, update } in
                self.compute_successors(&cell, &description, solver)?
            {
                let old_count = set.get(&cell).map(Vec::len);
                let constraints = set.entry(cell.clone()).or_insert_with(|| candidates.to_vec());
                solver.retain_implied(constraints, &guard, update);
                if old_count != Some(constraints.len()) {
                    worklist.insert(cell);
                }
            }
            descriptions.insert(cell, description);
        }
        Some(descriptions)
    }

    /// Returns whether `set` is closed. A refutation depends only on this, and on the paths.
    pub fn is_closed(&self, set: &StateSet, solver: &mut Solver) -> bool {
        set.iter().all(|(cell, constraints)| {
            let description = self.describe_cell(cell, constraints, solver);
            let Some(successors) = self.compute_successors(cell, &description, solver) else {
                return false;
            };
            successors.iter().all(|Successor { cell, guard, update }| {
                let is_implied = |constraint: &Constraint| {
                    constraint.substitute(update).is_some_and(|goal| solver.implies(guard, &goal))
                };
                set.get(cell).is_some_and(|constraints| constraints.iter().all(is_implied))
            })
        })
    }

    /// Removes or relaxes constraints of the closed `set` while it stays closed.
    pub fn generalise_set(&self, set: &mut StateSet, solver: &mut Solver) {
        let cells: Vec<_> =
            set.keys().filter(|_| set.len() <= MAX_GENERALISED_CELLS).cloned().collect();
        for cell in cells {
            for index in (0..set[&cell].len()).rev() {
                let mut replacements = vec![None];
                if let Constraint::NonPositive(expr) = &set[&cell][index] {
                    let constants =
                        BTreeSet::from([0, 1, expr.constant.saturating_sub(2), expr.constant - 1]);
                    let relaxed =
                        constants.range(..expr.constant).map(|&it| expr.clone().with_constant(it));
                    replacements.extend(relaxed.map(|expr| Some(Constraint::NonPositive(expr))));
                }
                for replacement in replacements {
                    let mut weaker = set.clone();
                    weaker.entry(cell.clone()).or_default().splice(index..=index, replacement);
                    if self.is_closed(&weaker, solver) {
                        *set = weaker;
                        break;
                    }
                }
            }
        }
    }
}
