//! The non-relational domain for one dimension: the reduced product of an interval, a congruence
//! and a nonzero flag.

use imp_analysis::{Interval, Undefinedness};
use imp_ir::{Op, Type};

use super::congruence::Congruence;
use super::{Feasible, Infeasible};
use crate::absint::Domain;

const INFINITY: i128 = Interval::INFINITY;

/// A non-empty set of integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AbstractValue {
    pub range: Interval,
    pub congruence: Congruence,
    /// Whether 0 is excluded. This is the only sign that an interval cannot express.
    pub is_nonzero: bool,
    pub undefinedness: Undefinedness,
}

impl AbstractValue {
    /// The set of all integers, for a variable that has a defined value.
    pub const TOP: AbstractValue = AbstractValue {
        range: Interval::ALL,
        congruence: Congruence::TOP,
        is_nonzero: false,
        undefinedness: Undefinedness::empty(),
    };

    pub fn from_constant(value: i128) -> AbstractValue {
        AbstractValue {
            range: Interval::singleton(value),
            congruence: Congruence::from_constant(value),
            is_nonzero: value != 0,
            ..Self::TOP
        }
    }

    pub fn from_interval(range: Interval) -> AbstractValue {
        AbstractValue { range, ..Self::TOP }.reduce().expect("an interval is never empty")
    }

    pub fn from_congruence(congruence: Congruence) -> AbstractValue {
        AbstractValue { congruence, ..Self::TOP }
    }

    /// Returns the set of all values of `ty`.
    pub fn from_type(ty: Type) -> AbstractValue {
        AbstractValue::from_interval(match ty {
            Type::Array(_) => Interval::new(0, INFINITY),
            Type::Char => Interval::new(0, u32::from(char::MAX).into()),
            _ => Interval::from_type(ty),
        })
    }

    pub fn with_undefinedness(self, undefinedness: Undefinedness) -> AbstractValue {
        AbstractValue { undefinedness, ..self }
    }

    pub fn as_constant(self) -> Option<i128> {
        self.range.as_singleton()
    }

    pub fn contains(self, value: i128) -> bool {
        let Congruence { modulus, residue } = self.congruence;
        (self.range.low..=self.range.high).contains(&value.max(-INFINITY))
            && value.checked_rem_euclid(modulus).unwrap_or(value) == residue
            && (value != 0 || !self.is_nonzero)
    }

    /// Applies the reduction: tightens each bound to the nearest member of the set, and updates the
    /// other components from the new bounds.
    fn reduce(mut self) -> Feasible<AbstractValue> {
        let Congruence { modulus, residue } = self.congruence;
        let Interval { mut low, mut high } = self.range;
        if modulus == 0 {
            low = low.max(residue);
            high = high.min(residue);
        } else if modulus > 1 {
            low += if low == -INFINITY { 0 } else { (residue - low).rem_euclid(modulus) };
            high -= if high == INFINITY { 0 } else { (high - residue).rem_euclid(modulus) };
        }
        if self.is_nonzero {
            low = if low == 0 { modulus.max(1) } else { low };
            high = if high == 0 { -modulus.max(1) } else { high };
        }
        if low > high {
            return Err(Infeasible);
        }
        self.range = Interval::new(low, high);
        self.is_nonzero |= low > 0 || high < 0 || residue != 0;
        self.congruence = self.as_constant().map_or(self.congruence, Congruence::from_constant);
        Ok(self)
    }

    /// Returns the intersection, with the undefinedness of `self`.
    pub fn meet(self, other: AbstractValue) -> Feasible<AbstractValue> {
        let range = self.range.meet(other.range).ok_or(Infeasible)?;
        let congruence = self.congruence.meet(other.congruence)?;
        let is_nonzero = self.is_nonzero || other.is_nonzero;
        AbstractValue { range, congruence, is_nonzero, ..self }.reduce()
    }

    pub fn join(self, other: AbstractValue) -> AbstractValue {
        AbstractValue {
            range: self.range.join(other.range),
            congruence: self.congruence.join(other.congruence),
            is_nonzero: self.is_nonzero && other.is_nonzero,
            undefinedness: self.undefinedness | other.undefinedness,
        }
    }

    /// Returns whether `other` is a subset of `self`.
    pub fn includes(self, other: AbstractValue) -> bool {
        self.join(other) == self
    }

    /// Widens with the thresholds 1, 0 and −1. If `may_wrap`, `i64::MIN + 1` and `i64::MAX − 1` are
    /// thresholds too: within them, incrementing or decrementing a counter does not overflow.
    pub fn widen(self, other: AbstractValue, may_wrap: bool) -> AbstractValue {
        let widen_lower_bound = |bound: i128, wrap_threshold: i128| match bound {
            -1.. => bound.min(1),
            _ if may_wrap && bound >= wrap_threshold => wrap_threshold,
            _ => -INFINITY,
        };
        let mut joined = self.join(other);
        if joined.range.low < self.range.low {
            joined.range.low = widen_lower_bound(joined.range.low, i128::from(i64::MIN) + 1);
        }
        if joined.range.high > self.range.high {
            joined.range.high = -widen_lower_bound(-joined.range.high, 1 - i128::from(i64::MAX));
        }
        joined
    }

    /// Widens without thresholds: a bound that is not stable becomes infinite.
    pub fn widen_to_infinity(self, other: AbstractValue) -> AbstractValue {
        let mut joined = self.join(other);
        if joined.range.low < self.range.low {
            joined.range.low = -INFINITY;
        }
        if joined.range.high > self.range.high {
            joined.range.high = INFINITY;
        }
        joined
    }

    /// Returns the values of `a op b` over unbounded integers.
    pub fn from_binary_op(op: Op, a: AbstractValue, b: AbstractValue) -> AbstractValue {
        let range = Interval::apply(op, a.range, b.range, Type::Int);
        let congruence = Congruence::from_binary_op(op, a.congruence, b.congruence);
        let is_nonzero = match op {
            Op::Mul => a.is_nonzero && b.is_nonzero,
            Op::Add => a.as_constant() == Some(0) && b.is_nonzero,
            _ => false,
        };
        AbstractValue { range, congruence, is_nonzero, ..Self::TOP }.reduce().unwrap_or(Self::TOP)
    }

    /// Returns the values of `constant + Σ coefficient × value` over `terms`.
    pub fn from_linear_combination(
        constant: i128,
        terms: impl ExactSizeIterator<Item = (i64, AbstractValue)>,
    ) -> AbstractValue {
        let is_monomial = constant == 0 && terms.len() == 1;
        let mut sum = AbstractValue { is_nonzero: false, ..Self::from_constant(constant) };
        for (coefficient, value) in terms {
            sum.range = sum.range.add_scaled(coefficient, value.range);
            sum.is_nonzero = is_monomial && value.is_nonzero;
            if sum.congruence != Congruence::TOP {
                let term = value.congruence.scale(coefficient);
                sum.congruence = Congruence::from_binary_op(Op::Add, sum.congruence, term);
            }
        }
        sum.reduce().unwrap_or(Self::TOP)
    }

    /// Returns the values after wrapping to 64 bits, which preserves only the low bits.
    pub fn wrap_to_i64(self) -> AbstractValue {
        let Congruence { modulus, residue } = self.congruence;
        if modulus == 0 {
            return AbstractValue::from_constant((residue as i64).into());
        }
        let congruence = self.congruence.reduce_modulo(1 << 62);
        AbstractValue { congruence, ..Self::from_type(Type::I64) }
    }

    /// Returns the best over-approximation that `domain` can express.
    pub fn restrict_to_domain(self, domain: Domain) -> AbstractValue {
        let Interval { low, high } = self.range;
        let top = Self::TOP.with_undefinedness(self.undefinedness);
        let restricted = match domain {
            Domain::Signs => {
                let low = if low < 0 { -INFINITY } else { low.min(1) };
                let high = if high > 0 { INFINITY } else { high.max(-1) };
                AbstractValue { range: Interval { low, high }, is_nonzero: self.is_nonzero, ..top }
            }
            Domain::Intervals => AbstractValue { range: self.range, ..top },
            Domain::Congruences => AbstractValue { congruence: self.congruence, ..top },
            Domain::Relations => return self,
        };
        restricted.reduce().unwrap_or(top)
    }
}
