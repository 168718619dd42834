//! Linear expressions and constraints over the dimensions of an abstract state.

use cranelift_entity::EntityRef;
use imp_analysis::linear::LinearForm;
use imp_ir::{Const, Global, Op, Type, Var};

use super::ghost::Ghost;
use super::{Feasible, Infeasible};

/// A dimension of the abstract state: an integer-valued quantity of the program.
///
/// A boolean is modelled as 0 or 1, a character as its code point, an array as its length, a
/// pointer as its offset, and a tagged value as its payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Dim {
    Var(Var),
    Global(Global),
    /// The value on function entry of the parameter with this index.
    Argument(u32),
    /// The value of a global on function entry, or at the start of a loop iteration.
    OldGlobal(Global),
    /// The value of a variable at the start of a loop iteration.
    OldVar(Var),
    /// The function's return value.
    Result,
    /// A temporary that is live only within the transfer function of one instruction.
    Scratch(u32),
    Ghost(Ghost),
    /// The value of a ghost variable on function entry.
    OldGhost(Ghost),
}

/// The lowest three bits of the key of every ghost variable.
pub(super) const GHOST_KEY_TAG: u64 = 7;

impl Dim {
    pub fn as_var(&self) -> Option<Var> {
        if let Dim::Var(var) = *self { Some(var) } else { None }
    }

    pub fn is_ghost(self) -> bool {
        matches!(self, Dim::Ghost(_) | Dim::OldGhost(_))
    }

    /// Returns an integer that uniquely identifies this dimension.
    pub(super) fn to_key(self) -> u64 {
        let (tag, index) = match self {
            Dim::Var(var) => (0, var.index()),
            Dim::Global(global) => (1, global.index()),
            Dim::Argument(index) => (2, index as usize),
            Dim::OldGlobal(global) => (3, global.index()),
            Dim::OldVar(var) => (4, var.index()),
            Dim::Result => (5, 0),
            Dim::Scratch(index) => (6, index as usize),
            Dim::Ghost(ghost) => return ghost.to_key() << 4 | GHOST_KEY_TAG,
            Dim::OldGhost(ghost) => return ghost.to_key() << 4 | 1 << 3 | GHOST_KEY_TAG,
        };
        (index as u64) << 3 | tag
    }
}

/// A linear form over dimensions, or the *unknown* expression, which may have any value.
/// Arithmetic that overflows returns the unknown expression, which propagates like a NaN.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinearExpr(Option<LinearForm<Dim>>);

/// The exclusive limit on the magnitude of a constant term. It is low enough that a sum of a few
/// constant terms needs no overflow check.
const CONSTANT_LIMIT: u128 = 1 << 100;

impl LinearExpr {
    pub const UNKNOWN: LinearExpr = LinearExpr(None);

    fn from_form(form: Option<LinearForm<Dim>>) -> LinearExpr {
        LinearExpr(form.filter(|form| form.constant.unsigned_abs() < CONSTANT_LIMIT))
    }

    pub fn from_integer(value: i128) -> LinearExpr {
        LinearExpr::from_form(Some(value.into()))
    }

    /// Returns the integer that models the IR constant `constant`, as described at [`Dim`].
    pub fn from_const(constant: &Const) -> LinearExpr {
        match constant {
            Const::Int(value) => {
                i128::try_from(value).map_or(LinearExpr::UNKNOWN, LinearExpr::from_integer)
            }
            &Const::I64(value) => LinearExpr::from_integer(value.into()),
            &Const::Bool(value) => LinearExpr::from_integer(value.into()),
            &Const::Char(value) => LinearExpr::from_integer(u32::from(value).into()),
            Const::Null(Type::Array(_)) => LinearExpr::from_integer(0),
            _ => LinearExpr::UNKNOWN,
        }
    }

    /// Returns `lhs op rhs` over unbounded integers, or the unknown expression if it is not linear.
    pub fn from_binary_op(op: Op, lhs: &LinearExpr, rhs: &LinearExpr) -> LinearExpr {
        let as_constant = |expr: &LinearExpr| expr.constant().filter(|_| expr.terms().is_empty());
        match (op, as_constant(lhs), as_constant(rhs)) {
            (Op::Add, ..) => lhs.add_scaled(1, rhs),
            (Op::Sub, ..) => lhs.subtract(rhs),
            (Op::Mul, Some(factor), _) => rhs.scale(factor),
            (Op::Mul, _, Some(factor)) => lhs.scale(factor),
            _ => LinearExpr::UNKNOWN,
        }
    }

    /// Returns `constant + Σ terms`. `terms` must be sorted by dimension.
    pub(super) fn from_terms(constant: i64, terms: impl Iterator<Item = (Dim, i64)>) -> LinearExpr {
        LinearExpr(Some(LinearForm::from_terms(constant.into(), terms)))
    }

    pub fn is_known(&self) -> bool {
        self.0.is_some()
    }

    /// Returns the terms, sorted by dimension. The unknown expression has none.
    pub fn terms(&self) -> &[(Dim, i64)] {
        self.0.as_ref().map_or(&[], LinearForm::terms)
    }

    /// Returns the constant term, or `None` for the unknown expression.
    pub fn constant(&self) -> Option<i128> {
        self.0.as_ref().map(|form| form.constant)
    }

    pub fn dims(&self) -> impl Iterator<Item = Dim> + '_ {
        self.terms().iter().map(|&(dim, _)| dim)
    }

    pub fn has_dim(&self, dim: Dim) -> bool {
        self.dims().any(|other| other == dim)
    }

    /// Returns `self + factor × other`.
    pub fn add_scaled(&self, factor: i128, other: &LinearExpr) -> LinearExpr {
        let (Some(lhs), Some(rhs)) = (&self.0, &other.0) else { return LinearExpr::UNKNOWN };
        LinearExpr::from_form(lhs.checked_add_scaled(factor, rhs))
    }

    pub fn subtract(&self, other: &LinearExpr) -> LinearExpr {
        self.add_scaled(-1, other)
    }

    pub fn scale(&self, factor: i128) -> LinearExpr {
        LinearExpr::from_integer(0).add_scaled(factor, self)
    }

    pub fn add_constant(&self, constant: i128) -> LinearExpr {
        self.add_scaled(constant, &LinearExpr::from_integer(1))
    }

    /// Simultaneously substitutes `replacement(dim)` for each dimension.
    pub fn substitute(&self, replacement: impl Fn(Dim) -> LinearExpr) -> LinearExpr {
        let mut sum = self.constant().map_or(LinearExpr::UNKNOWN, LinearExpr::from_integer);
        for &(dim, coefficient) in self.terms() {
            sum = sum.add_scaled(coefficient.into(), &replacement(dim));
        }
        sum
    }

    /// Returns the constraint `self ≥ other`.
    pub fn at_least(&self, other: impl Into<LinearExpr>) -> Constraint {
        Constraint { expr: self.subtract(&other.into()), is_equality: false }
    }

    /// Returns the constraint `self ≤ other`.
    pub fn at_most(&self, other: impl Into<LinearExpr>) -> Constraint {
        Constraint { expr: other.into().subtract(self), is_equality: false }
    }

    /// Returns the constraint `self = other`.
    pub fn equals(&self, other: impl Into<LinearExpr>) -> Constraint {
        Constraint { expr: self.subtract(&other.into()), is_equality: true }
    }
}

impl From<Dim> for LinearExpr {
    fn from(dim: Dim) -> LinearExpr {
        LinearExpr(Some(LinearForm::from_variable(dim)))
    }
}

impl From<i128> for LinearExpr {
    fn from(value: i128) -> LinearExpr {
        LinearExpr::from_integer(value)
    }
}

impl From<&LinearExpr> for LinearExpr {
    fn from(expr: &LinearExpr) -> LinearExpr {
        expr.clone()
    }
}

/// `expr = 0` or `expr ≥ 0`. A constraint on the unknown expression is trivially true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constraint {
    pub expr: LinearExpr,
    pub is_equality: bool,
}

impl Constraint {
    /// Divides by the GCD of the coefficients and rounds the constant term, which preserves the
    /// integer solutions: `2x ≥ 1` becomes `x ≥ 1`. Fails if there is no integer solution.
    pub(super) fn normalise(mut self) -> Feasible<Constraint> {
        let Some(form) = &mut self.expr.0 else { return Ok(self) };
        let divisor = form.coefficient_gcd();
        if divisor == 0 {
            let is_true = form.constant == 0 || form.constant > 0 && !self.is_equality;
            return if is_true { Ok(self) } else { Err(Infeasible) };
        }
        if divisor > 1 {
            if self.is_equality && form.constant % divisor != 0 {
                return Err(Infeasible);
            }
            form.constant = form.constant.div_euclid(divisor);
            form.divide_coefficients(divisor);
        }
        Ok(self)
    }

    /// Returns the expressions `e` such that this constraint is the conjunction of each `e ≥ 0`.
    pub fn to_half_spaces(&self) -> impl Iterator<Item = LinearExpr> + use<> {
        let negated = self.is_equality.then(|| self.expr.scale(-1));
        std::iter::once(self.expr.clone()).chain(negated)
    }

    pub fn substitute(&self, replacement: impl Fn(Dim) -> LinearExpr) -> Constraint {
        Constraint { expr: self.expr.substitute(replacement), ..*self }
    }

    /// Returns the sum of the absolute values of the coefficients.
    pub fn l1_norm(&self) -> u64 {
        let magnitudes =
            self.expr.terms().iter().map(|(_, coefficient)| coefficient.unsigned_abs());
        magnitudes.fold(0, u64::saturating_add)
    }

    /// Returns a sort key that puts equalities first, and then small coefficients, which are
    /// cheaper to compute with and easier to read.
    pub fn complexity(&self) -> (bool, u64) {
        (!self.is_equality, self.l1_norm())
    }
}
