//! Converts the computed invariants to the constraints of [`crate::termination`].
//!
//! Symbolic variable `i` is `variables[i]`, and is unconstrained if that is `None`.

use imp_ir::{Block, FuncId};

use crate::absint::Domain;
use crate::absint::budget::{Budget, PartitioningStrategy};
use crate::absint::numeric::{AbstractState, Congruence, Dim};
use crate::absint::partition::join_all;
use crate::absint::result::{AnalysisResult, Variable};
use crate::presburger::{Constraint, SymbolicExpr};

/// The work units for converting the states at one program point.
const CONVERSION_BUDGET: u64 = 200_000;

/// The attempt whose partitions describe the entry of a loop. It partitions by branch.
const ENTRY_ATTEMPT_INDEX: usize = 1;

impl AnalysisResult {
    /// Returns constraints on `variables` that hold at the entry of `block`.
    pub(crate) fn collect_invariant(
        &self,
        func: FuncId,
        block: Block,
        variables: &[Option<Variable>],
    ) -> Vec<Constraint> {
        let budget = create_budget();
        let mut constraints = Vec::new();
        for attempt in &self.attempts {
            let states = attempt.states_at_block(func, block);
            match join_all(states.filter_map(|state| project(state, variables, &budget)), &budget) {
                Some(state) => constraints.extend(to_constraints(&state)),
                None => return vec![Constraint::Zero(1.into())],
            }
        }
        constraints
    }

    /// Returns conjunctions of constraints on `variables`, one of which holds at the entry of
    /// `block`, or at its exit if `at_exit`.
    pub(crate) fn collect_disjuncts(
        &self,
        (func, block): (FuncId, Block),
        at_exit: bool,
        variables: &[Option<Variable>],
    ) -> Vec<Vec<Constraint>> {
        let budget = create_budget();
        let attempt = &self.attempts[ENTRY_ATTEMPT_INDEX.min(self.attempts.len() - 1)];
        let states = attempt.solutions[func].iter().flat_map(|solution| {
            let states = &solution.block_states;
            if at_exit { states.after(block) } else { states.before(block) }.states()
        });
        let projections = states.filter_map(|state| project(state, variables, &budget));
        projections.map(|state| to_constraints(&state)).collect()
    }
}

fn create_budget() -> Budget {
    Budget::new(Domain::Relations, PartitioningStrategy::BOOLEANS_ONLY, CONVERSION_BUDGET, 1)
}

/// Returns the state in which `Dim::Scratch(i)` has the value of `variables[i]` in `state`.
fn project(
    state: &AbstractState,
    variables: &[Option<Variable>],
    budget: &Budget,
) -> Option<AbstractState> {
    let targets = (0..).zip(variables).filter_map(|(index, variable)| {
        let dim = match (*variable)? {
            Variable::Local(var) => Dim::Var(var),
            Variable::Global(global) => Dim::Global(global),
        };
        Some((Dim::Scratch(index), state.resolve_alias(dim)))
    });
    state.compute_image(targets.collect(), budget).ok()
}

/// Converts `state`, a result of [`project`] or a join of them.
fn to_constraints(state: &AbstractState) -> Vec<Constraint> {
    let to_var = |dim| match dim {
        Dim::Scratch(index) => index as usize,
        _ => unreachable!("a projection has only scratch dimensions"),
    };
    let dims = state.constrained_dims();
    let mut constraints = Vec::new();
    for constraint in state.collect_constraints(&dims) {
        let Some(constant) = constraint.expr.constant() else { continue };
        let terms = constraint.expr.terms().iter();
        let terms = terms.map(|&(dim, factor)| (to_var(dim), i128::from(factor)));
        let expr = SymbolicExpr::from_terms(constant, terms);
        constraints.extend(Constraint::at_least(&expr, 0));
        if constraint.is_equality {
            constraints.extend(Constraint::at_most(&expr, 0));
        }
    }
    for dim in dims {
        let (value, expr) = (state.value(dim), SymbolicExpr::from_variable(to_var(dim)));
        let Congruence { modulus, residue } = value.congruence;
        if modulus > 1 {
            constraints.extend(Constraint::congruent(&expr, residue, modulus));
        }
        if value.is_nonzero && residue == 0 && value.range.low < 0 && value.range.high > 0 {
            constraints.push(Constraint::NonZero(expr));
        }
    }
    constraints
}
