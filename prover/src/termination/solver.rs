//! Queries on conjunctions of integer constraints. An undecided query counts as satisfiable, so
//! nothing is proved once the budget is exhausted.

use crate::presburger::{
    Budget, Constraint, Failure, Model, SymbolicExpr, evaluate_expr, solve_constraints,
};

/// The work limit of one query.
const MAX_QUERY_WORK: usize = 4_000;

/// Constraints of which exactly one holds in each state.
pub(super) type CaseSplit = Vec<Constraint>;

pub(super) struct Solver<'a> {
    pub budget: &'a mut Budget,
}

impl Solver<'_> {
    pub fn is_exhausted(&self) -> bool {
        self.budget.remaining() == 0
    }

    pub fn find_model(&mut self, constraints: Vec<Constraint>) -> Result<Model, Failure> {
        self.budget.run_with_limit(MAX_QUERY_WORK, |budget| solve_constraints(constraints, budget))
    }

    /// Returns whether `constraints` may have a solution.
    pub fn is_feasible(&mut self, constraints: &[Constraint]) -> bool {
        !matches!(self.find_model(constraints.to_vec()), Err(Failure::Unsatisfiable))
    }

    /// Returns whether `premises` provably imply `goal`.
    pub fn implies(&mut self, premises: &[Constraint], goal: &Constraint) -> bool {
        matches!(self.find_violation(premises, goal), Err(Failure::Unsatisfiable))
    }

    fn find_violation(
        &mut self,
        premises: &[Constraint],
        goal: &Constraint,
    ) -> Result<Model, Failure> {
        if premises.iter().any(|premise| premise.subsumes(goal)) {
            return Err(Failure::Unsatisfiable);
        }
        let negation = goal.negate().ok_or(Failure::Incomplete)?;
        self.find_model([premises, &[negation]].concat())
    }

    /// Keeps the `candidates` that provably hold for the variables `values` if `premises` do.
    pub fn retain_implied(
        &mut self,
        candidates: &mut Vec<Constraint>,
        premises: &[Constraint],
        values: &[SymbolicExpr],
    ) {
        // A state that violates one candidate usually violates many.
        let mut states: Vec<Vec<i128>> = Vec::new();
        self.budget.charge(candidates.len() / 4);
        for candidate in std::mem::take(candidates) {
            if !states.iter().all(|state| candidate.holds_at(state)) {
                continue;
            }
            if candidates.last().is_some_and(|previous| previous.subsumes(&candidate)) {
                candidates.push(candidate);
                continue;
            }
            let Some(goal) = candidate.substitute(values) else { continue };
            match self.find_violation(premises, &goal) {
                Ok(model) => {
                    let state = values.iter().map(|value| evaluate_expr(value, &model));
                    states.extend(state.collect::<Option<_>>());
                }
                Err(Failure::Unsatisfiable) => candidates.push(candidate),
                Err(Failure::Incomplete) => {}
            }
        }
    }

    /// Returns a subset of `constraints` with the same solutions. Earlier ones are preferred.
    pub fn remove_redundant(&mut self, constraints: &[Constraint]) -> Vec<Constraint> {
        let mut subset = Vec::new();
        for constraint in constraints {
            if !self.implies(&subset, constraint) {
                subset.push(constraint.clone());
            }
        }
        for index in (0..subset.len().saturating_sub(1)).rev() {
            let constraint = subset.remove(index);
            if !self.implies(&subset, &constraint) {
                subset.insert(index, constraint);
            }
        }
        subset
    }

    /// Returns the index of each case of `split` that the variables `values` may be in if `premises`
    /// hold, and `premises` restricted to that case. Returns `None` on overflow.
    pub fn enumerate_cases(
        &mut self,
        split: &[Constraint],
        premises: &[Constraint],
        values: &[SymbolicExpr],
    ) -> Option<Vec<(usize, Vec<Constraint>)>> {
        let mut cases = Vec::new();
        for (index, case) in split.iter().enumerate() {
            let case = case.substitute(values)?;
            if premises.iter().any(|premise| premise.subsumes(&case)) {
                return Some(vec![(index, premises.to_vec())]);
            }
            let restricted = [premises, &[case]].concat();
            if self.is_feasible(&restricted) {
                cases.push((index, restricted));
            }
        }
        // The only feasible case is implied.
        if let [(_, restricted)] = &mut cases[..] {
            restricted.pop();
        }
        Some(cases)
    }
}
