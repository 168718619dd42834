//! The cost model for operations that do not take constant time.

use imp_ir::{Const, IBig, Op, arith};

use crate::fault::Fault;
use crate::limits::count_limbs;
use crate::{Limit, Limits};

/// Lower bound on the effective `int_bits` limit. Arithmetic on machine words is never checked
/// against the limit, and its results fit in this many bits.
const MIN_INT_BITS_LIMIT: usize = 128;

/// Fixed cost of one call to the allocator.
const ALLOCATION_COST: usize = 32;

/// Tracks the work of one run and enforces the work and integer-size limits.
pub(crate) struct Meter {
    pub limits: Limits,
    remaining_work: u64,
}

impl Meter {
    pub fn new(limits: &Limits) -> Meter {
        Meter { limits: *limits, remaining_work: limits.work }
    }

    /// Subtracts `cost` from the remaining work, or fails if it exceeds the remaining work.
    #[inline]
    pub fn charge(&mut self, cost: usize) -> Result<(), Limit> {
        self.remaining_work = self.remaining_work.checked_sub(cost as u64).ok_or(Limit::Work)?;
        Ok(())
    }

    #[inline]
    pub fn charge_allocation(&mut self, bytes: usize) -> Result<(), Limit> {
        self.charge(ALLOCATION_COST + bytes / 4)
    }

    pub fn charge_decimal_conversion(&mut self, value: &IBig) -> Result<(), Limit> {
        let limbs = count_limbs(value);
        self.charge(estimate_multiply_cost(limbs, limbs).saturating_mul(4))
    }

    /// Calls [`arith::evaluate`], after checking the integer-size and work limits.
    pub fn evaluate(&mut self, op: Op, operands: &[&Const]) -> Result<Const, Fault> {
        if let [Const::Int(a), Const::Int(b)] = operands {
            self.charge_arithmetic(op, a, b)?;
        }
        let result = arith::evaluate(op, operands).expect("`op` is an arithmetic operation");
        result.map_err(|failure| match (op, operands) {
            (Op::IntToChar, [Const::I64(code)]) => Fault::InvalidCodePoint(*code),
            _ => Fault::Trap(failure),
        })
    }

    /// Charges the cost of `a op b`. Fails if the result would exceed the integer-size limit or
    /// the cost exceeds the remaining work.
    #[inline]
    pub fn charge_arithmetic(&mut self, op: Op, a: &IBig, b: &IBig) -> Result<(), Limit> {
        let can_grow = matches!(op, Op::Add | Op::Sub | Op::Mul);
        let max_bits = self.limits.int_bits.max(MIN_INT_BITS_LIMIT);
        // The limb count is a cheap upper bound that nearly always avoids counting bits.
        let may_exceed = (count_limbs(a) + count_limbs(b) + 1) * u64::BITS as usize > max_bits;
        if can_grow && may_exceed && arith::estimate_result_bits(op, a, b) > max_bits {
            return Err(Limit::IntegerSize);
        }
        match (op, count_limbs(a), count_limbs(b)) {
            (_, 0..=1, 0..=1) => Ok(()),
            (Op::Mul, a, b) => self.charge(estimate_multiply_cost(a, b)),
            (Op::Div | Op::Rem, a, b) => {
                self.charge(estimate_multiply_cost(a, b).saturating_mul(2))
            }
            (_, a, b) => self.charge(a.max(b)),
        }
    }
}

/// Returns the cost of multiplying integers of `a_limbs` and `b_limbs` limbs: quadratic for short
/// operands, and about `n^1.5` for long ones.
#[inline]
fn estimate_multiply_cost(a_limbs: usize, b_limbs: usize) -> usize {
    let (shorter, longer) = (a_limbs.min(b_limbs), a_limbs.max(b_limbs));
    longer.saturating_mul(if shorter <= 64 { shorter.max(1) } else { 8 * shorter.isqrt() })
}
