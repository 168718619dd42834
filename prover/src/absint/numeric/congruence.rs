//! The congruence domain (Granger, "Static analysis of arithmetical congruences", 1989).

use imp_analysis::linear::gcd;
use imp_ir::Op;
use num_integer::Integer;

use super::{Feasible, Infeasible};

/// The maximum modulus, so that the product of two fits in an `i128`.
const MAX_MODULUS: u128 = 1 << 62;

/// The maximum magnitude of a constant, so that the sum of two fits in an `i128`.
const MAX_CONSTANT: u128 = 1 << 100;

/// The set of integers `residue + k × modulus`. If `modulus` is 0 it is a constant; otherwise
/// `0 ≤ residue < modulus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Congruence {
    pub modulus: i128,
    pub residue: i128,
}

impl Congruence {
    pub const TOP: Congruence = Congruence { modulus: 1, residue: 0 };

    /// Returns the normalised congruence, or top if it exceeds the size limits.
    pub fn new(modulus: i128, residue: i128) -> Congruence {
        match modulus.unsigned_abs() {
            0 if residue.unsigned_abs() <= MAX_CONSTANT => Congruence { modulus, residue },
            2..=MAX_MODULUS => {
                Congruence { modulus: modulus.abs(), residue: residue.rem_euclid(modulus) }
            }
            _ => Congruence::TOP,
        }
    }

    pub fn from_constant(value: i128) -> Congruence {
        Congruence::new(0, value)
    }

    pub fn join(self, other: Congruence) -> Congruence {
        let modulus = gcd(gcd(self.modulus, other.modulus), self.residue - other.residue);
        Congruence::new(modulus, self.residue)
    }

    pub fn scale(self, factor: i64) -> Congruence {
        match self.residue.checked_mul(factor.into()) {
            Some(residue) => Congruence::new(self.modulus * i128::from(factor), residue),
            None => Congruence::TOP,
        }
    }

    /// Returns the congruence of the integers that equal a member modulo `modulus`.
    pub fn reduce_modulo(self, modulus: i128) -> Congruence {
        Congruence::new(gcd(self.modulus, modulus), self.residue)
    }

    pub fn meet(self, other: Congruence) -> Feasible<Congruence> {
        if other.modulus == 1 || self == other {
            return Ok(self);
        }
        if self.modulus == 1 {
            return Ok(other);
        }
        // Solve `residue + k × modulus ∈ other` for `k`, and substitute the solution.
        let residue = Congruence::from_constant(self.residue);
        let modulus = Congruence::from_constant(self.modulus);
        let k = Congruence::from_binary_op(Op::Sub, other, residue).divide_exact(self.modulus)?;
        let offset = Congruence::from_binary_op(Op::Mul, k, modulus);
        let intersection = Congruence::from_binary_op(Op::Add, offset, residue);
        Ok(if intersection == Congruence::TOP { self } else { intersection })
    }

    /// Returns the set of `x` for which `factor × x` is a member.
    pub fn divide_exact(self, factor: i128) -> Feasible<Congruence> {
        let divisor = gcd(self.modulus, factor);
        if divisor == 0 {
            return if self.residue == 0 { Ok(Congruence::TOP) } else { Err(Infeasible) };
        }
        if self.residue % divisor != 0 {
            return Err(Infeasible);
        }
        if self.modulus == 0 {
            return Ok(Congruence::from_constant(self.residue / factor));
        }
        let modulus = self.modulus / divisor;
        if modulus == 1 {
            return Ok(Congruence::TOP);
        }
        let inverse = (factor / divisor).rem_euclid(modulus).extended_gcd(&modulus).x;
        Ok(Congruence::new(modulus, self.residue / divisor * inverse))
    }

    /// Returns the congruence of `a op b` over unbounded integers.
    pub fn from_binary_op(op: Op, a: Congruence, b: Congruence) -> Congruence {
        match op {
            Op::Add => Congruence::new(gcd(a.modulus, b.modulus), a.residue + b.residue),
            Op::Sub => Congruence::new(gcd(a.modulus, b.modulus), a.residue - b.residue),
            Op::Mul => a.checked_mul(b).unwrap_or(Congruence::TOP),
            _ if b == Congruence::from_constant(0) => Congruence::TOP,
            Op::Div if b.modulus == 0 => a.divide_truncating(b.residue),
            Op::Rem if a.modulus == 0 && b.modulus == 0 => {
                Congruence::from_constant(a.residue % b.residue)
            }
            Op::Rem => a.reduce_modulo(gcd(b.modulus, b.residue)),
            _ => Congruence::TOP,
        }
    }

    fn checked_mul(self, other: Congruence) -> Option<Congruence> {
        let multiply = |a: i128, b: i128| a.checked_mul(b).filter(|&product| product != i128::MIN);
        let cross_terms =
            gcd(multiply(self.modulus, other.residue)?, multiply(other.modulus, self.residue)?);
        let modulus = gcd(self.modulus * other.modulus, cross_terms);
        Some(Congruence::new(modulus, self.residue.checked_mul(other.residue)?))
    }

    /// Returns the congruence of the quotient by the nonzero `divisor`. It is top unless `self` is
    /// a constant or `divisor` divides every member.
    fn divide_truncating(self, divisor: i128) -> Congruence {
        if self.modulus == 0 || self.modulus % divisor == 0 && self.residue % divisor == 0 {
            Congruence::new(self.modulus / divisor, self.residue / divisor)
        } else {
            Congruence::TOP
        }
    }
}
