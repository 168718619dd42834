//! Exports the invariant of a block as linear constraints, for other provers.

use imp_ir::{Block, FuncId, Module, Type};

use super::Domain;
use super::budget::{Budget, PartitioningStrategy};
use super::numeric::{AbstractState, Congruence, Dim, LinearExpr};
use super::partition::join_all;
use super::result::{AnalysisResult, Variable};

/// The work that the join of one block's states may take.
const JOIN_BUDGET: u64 = 100_000;

/// Maximum sum of the coefficients of an inequality. Larger ones are artefacts of convex hulls.
const MAX_INEQUALITY_NORM: u64 = 4;

/// The relation of an integer to zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Zero,
    NonNegative,
    MultipleOf(i128),
}

/// The statement that `constant + coefficient * variable + ...` has a relation to zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LinearInvariant {
    pub summands: Vec<(Variable, i64)>,
    pub constant: i128,
    pub relation: Relation,
}

impl AnalysisResult {
    /// Returns constraints on `int` variables and array lengths that hold at each entry of `block`.
    pub(crate) fn list_invariants(
        &self,
        module: &Module,
        func: FuncId,
        block: Block,
    ) -> Vec<LinearInvariant> {
        let mut invariants = Vec::new();
        for attempt in &self.attempts {
            let budget =
                Budget::new(Domain::Relations, PartitioningStrategy::BOOLEANS_ONLY, JOIN_BUDGET, 0);
            let Some(state) = join_all(attempt.states_at_block(func, block).cloned(), &budget)
            else {
                continue;
            };
            for (expr, relation) in list_constraints(&state) {
                let export_summand = |&(dim, coefficient): &(Dim, i64)| {
                    let (variable, ty) = match dim {
                        Dim::Var(var) => (Variable::Local(var), module.funcs[func][var].ty),
                        Dim::Global(global) => {
                            (Variable::Global(global), module.globals[global].ty)
                        }
                        _ => return None,
                    };
                    let is_defined = state.value(dim).undefinedness.is_empty();
                    (is_defined && matches!(ty, Type::Int | Type::Array(_)))
                        .then_some((variable, coefficient))
                };
                let summands = expr.terms().iter().map(export_summand).collect();
                if let (Some(summands), Some(constant)) = (summands, expr.constant()) {
                    let invariant = LinearInvariant { summands, constant, relation };
                    if !invariants.contains(&invariant) {
                        invariants.push(invariant);
                    }
                }
            }
        }
        invariants
    }
}

fn list_constraints(state: &AbstractState) -> Vec<(LinearExpr, Relation)> {
    let dims = state.collect_related_dims(state.constrained_dims());
    let mut constraints = Vec::new();
    for constraint in state.collect_constraints(&dims) {
        if !constraint.is_equality && constraint.l1_norm() > MAX_INEQUALITY_NORM {
            continue;
        }
        let relation = if constraint.is_equality { Relation::Zero } else { Relation::NonNegative };
        constraints.push((constraint.expr, relation));
    }
    for dim in dims {
        let Congruence { modulus, residue } = state.value(dim).congruence;
        if modulus > 1 {
            constraints.push((
                LinearExpr::from(dim).add_constant(-residue),
                Relation::MultipleOf(modulus),
            ));
        }
    }
    constraints
}
