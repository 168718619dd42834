//! Linear transition relations. An operation returns `None` if a number overflows.

use crate::presburger::{Constraint, SymbolicExpr, SymbolicVar, substitute_variables};

/// A relation between the values of `n` variables before and after a step. The symbolic variables
/// below `n` are the values before, and the others are existentially quantified temporaries.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Transition {
    pub guard: Vec<Constraint>,
    /// The `n` values after the step.
    pub update: Vec<SymbolicExpr>,
    /// The number of symbolic variables, including the temporaries.
    pub symbol_count: usize,
}

/// Returns the update that leaves `variable_count` variables unchanged.
pub(super) fn make_identity(variable_count: usize) -> Vec<SymbolicExpr> {
    (0..variable_count).map(SymbolicExpr::from_variable).collect()
}

impl Transition {
    /// Returns the transition that performs `self` and then `next`.
    pub fn compose(&self, next: &Transition) -> Option<Transition> {
        let symbol_count = self.symbol_count + next.symbol_count - self.update.len();
        let mut values = self.update.clone();
        values.extend((self.symbol_count..symbol_count).map(SymbolicExpr::from_variable));
        let mut guard = self.guard.clone();
        for constraint in &next.guard {
            guard.push(constraint.substitute(&values)?);
        }
        let update = next.update.iter().map(|expr| substitute_variables(expr, &values));
        Some(Transition { guard, update: update.collect::<Option<_>>()?, symbol_count })
    }

    /// Returns whether `expr` has no temporary.
    pub fn is_state_expr(&self, expr: &SymbolicExpr) -> bool {
        expr.variables().all(|var| var < self.update.len())
    }

    /// Removes the constraints that are subsumed or always true, and those that a temporary can
    /// always satisfy. The transition must be feasible.
    pub fn simplify_guard(&mut self) {
        for constraint in std::mem::take(&mut self.guard) {
            let is_subsumed = self.guard.iter().any(|other| other.subsumes(&constraint));
            if !is_subsumed && !constraint.expr().is_constant() {
                self.guard.retain(|other| !constraint.subsumes(other));
                self.guard.push(constraint);
            }
        }
        for temporary in (self.update.len()..self.symbol_count).rev() {
            if self.is_unconstrained(temporary) {
                self.guard.retain(|constraint| constraint.expr().coefficient(temporary) == 0);
            }
        }
    }

    /// Returns whether the update does not use `temporary`, and some value of it satisfies all the
    /// constraints on it.
    fn is_unconstrained(&self, temporary: SymbolicVar) -> bool {
        let get_factor = |constraint: &Constraint| constraint.expr().coefficient(temporary);
        let uses: Vec<_> = self.guard.iter().filter(|it| get_factor(it) != 0).collect();
        let is_unbounded = |sign: i128| {
            uses.iter().all(|constraint| match constraint {
                Constraint::NonPositive(_) => get_factor(constraint).signum() == sign,
                _ => matches!(constraint, Constraint::NonZero(_)),
            })
        };
        let is_defined =
            matches!(uses[..], [it @ Constraint::Zero(_)] if get_factor(it).abs() == 1);
        self.update.iter().all(|expr| expr.coefficient(temporary) == 0)
            && (is_defined || is_unbounded(1) || is_unbounded(-1))
    }
}
