//! Linear expressions and constraints over integer variables. An operation returns `None` if a
//! number overflows.

use imp_analysis::linear::LinearForm;
use rustc_hash::FxHashMap;

/// A symbolic integer variable. Variables are numbered in order of creation.
pub(crate) type SymbolicVar = usize;

/// A linear expression over symbolic variables. A concolic trace stores one for each event, so only
/// one term is stored inline.
pub(crate) type SymbolicExpr = LinearForm<SymbolicVar, i128, 1>;

/// An assignment of values to symbolic variables. An absent variable is zero.
pub(crate) type Model = FxHashMap<SymbolicVar, i128>;

/// Returns the value of `expr` under `model`.
pub(crate) fn evaluate_expr(expr: &SymbolicExpr, model: &Model) -> Option<i128> {
    expr.checked_evaluate(|var| model.get(&var).copied().unwrap_or(0))
}

/// Simultaneously substitutes `values[var]` for each variable `var` of `expr`.
pub(crate) fn substitute_variables(
    expr: &SymbolicExpr,
    values: &[SymbolicExpr],
) -> Option<SymbolicExpr> {
    let constant = SymbolicExpr::from(expr.constant);
    let mut terms = expr.terms().iter();
    terms.try_fold(constant, |sum, &(var, factor)| sum.checked_add_scaled(factor, &values[var]))
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Constraint {
    Zero(SymbolicExpr),
    NonZero(SymbolicExpr),
    NonPositive(SymbolicExpr),
    /// The expression is a multiple of the modulus, which is at least 2.
    Multiple(SymbolicExpr, i128),
    NonMultiple(SymbolicExpr, i128),
}

impl Constraint {
    /// Returns the constraint `expr ≥ bound`.
    pub fn at_least(expr: &SymbolicExpr, bound: i128) -> Option<Constraint> {
        expr.checked_affine(-1, bound).map(Constraint::NonPositive)
    }

    /// Returns the constraint `expr ≤ bound`.
    pub fn at_most(expr: &SymbolicExpr, bound: i128) -> Option<Constraint> {
        expr.checked_affine(1, -bound).map(Constraint::NonPositive)
    }

    /// Returns the constraint `expr = value`.
    pub fn equals(expr: &SymbolicExpr, value: i128) -> Option<Constraint> {
        expr.checked_affine(1, -value).map(Constraint::Zero)
    }

    /// Returns the constraint `expr ≡ residue (mod modulus)`.
    pub fn congruent(expr: &SymbolicExpr, residue: i128, modulus: i128) -> Option<Constraint> {
        let residue = residue.checked_sub(expr.constant)?.rem_euclid(modulus);
        Some(Constraint::Multiple(expr.clone().with_constant(-residue), modulus))
    }

    pub fn expr(&self) -> &SymbolicExpr {
        use Constraint::*;
        let (Zero(expr)
        | NonZero(expr)
        | NonPositive(expr)
        | Multiple(expr, _)
        | NonMultiple(expr, _)) = self;
        expr
    }

    pub fn negate(&self) -> Option<Constraint> {
        Some(match self.clone() {
            Constraint::Zero(expr) => Constraint::NonZero(expr),
            Constraint::NonZero(expr) => Constraint::Zero(expr),
            Constraint::NonPositive(expr) => Constraint::at_least(&expr, 1)?,
            Constraint::Multiple(expr, modulus) => Constraint::NonMultiple(expr, modulus),
            Constraint::NonMultiple(expr, modulus) => Constraint::Multiple(expr, modulus),
        })
    }

    /// Simultaneously substitutes `values[var]` for each variable `var`.
    pub fn substitute(&self, values: &[SymbolicExpr]) -> Option<Constraint> {
        let expr = substitute_variables(self.expr(), values)?;
        Some(match *self {
            Constraint::Zero(_) => Constraint::Zero(expr),
            Constraint::NonZero(_) => Constraint::NonZero(expr),
            Constraint::NonPositive(_) => Constraint::NonPositive(expr),
            Constraint::Multiple(_, modulus) => Constraint::Multiple(expr, modulus),
            Constraint::NonMultiple(_, modulus) => Constraint::NonMultiple(expr, modulus),
        })
    }

    /// Returns whether the constraint holds when each variable `var` is `value_of(var)`.
    pub fn evaluate(&self, value_of: impl Fn(SymbolicVar) -> i128) -> Option<bool> {
        let value = self.expr().checked_evaluate(value_of)?;
        Some(match self {
            Constraint::Zero(_) => value == 0,
            Constraint::NonZero(_) => value != 0,
            Constraint::NonPositive(_) => value <= 0,
            Constraint::Multiple(_, modulus) => value % modulus == 0,
            Constraint::NonMultiple(_, modulus) => value % modulus != 0,
        })
    }

    /// Returns whether the constraint is known to hold when each variable `var` is `values[var]`.
    pub fn holds_at(&self, values: &[i128]) -> bool {
        self.evaluate(|var| values[var]) == Some(true)
    }

    /// Returns whether `self` syntactically implies `other`.
    pub fn subsumes(&self, other: &Constraint) -> bool {
        match (self, other) {
            (
                Constraint::NonPositive(own) | Constraint::Zero(own),
                Constraint::NonPositive(other),
            ) => own.terms() == other.terms() && own.constant >= other.constant,
            _ => self == other,
        }
    }
}
