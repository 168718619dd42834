//! Division by a constant, using multiplication or shifts instead of a hardware divide.

use imp_ir::{Op, arith};

/// Returns the fixed-point reciprocal of `divisor`, which must be at least 2.
pub(super) fn compute_reciprocal(divisor: u32) -> u64 {
    u64::MAX / u64::from(divisor)
}

/// Evaluates `dividend op divisor`, where `op` is `/` or `%`, by Barrett reduction. The quotient
/// estimated from `reciprocal` is at most one too small.
#[inline(always)]
pub(super) fn divide_by_reciprocal(
    op: Op,
    dividend: i64,
    divisor: u32,
    reciprocal: u64,
) -> Option<i64> {
    let Ok(dividend) = u64::try_from(dividend) else {
        std::hint::cold_path();
        return arith::evaluate_wrapping(op, dividend, divisor.into()).ok();
    };
    let quotient = ((u128::from(dividend) * u128::from(reciprocal)) >> 64) as u64;
    let remainder = dividend - quotient * u64::from(divisor);
    Some(match op {
        Op::Div => quotient + u64::from(remainder >= divisor.into()),
        _ => remainder.min(remainder.wrapping_sub(divisor.into())),
    } as i64)
}

/// Evaluates `dividend op (1 << shift)`, where `op` is `/` or `%` and `mask` is `(1 << shift) - 1`.
#[inline(always)]
pub(super) fn divide_by_power_of_two(op: Op, dividend: i64, shift: u32, mask: u64) -> i64 {
    // An arithmetic shift rounds towards negative infinity. The bias makes it round towards zero.
    let bias = (dividend >> 63) & mask as i64;
    match op {
        Op::Div => (dividend + bias).wrapping_shr(shift),
        _ => ((dividend + bias) & mask as i64) - bias,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares `divide` with hardware division on dividends near multiples of `divisor`.
    fn assert_exact_division(divisor: i64, divide: impl Fn(Op, i64) -> Option<i64>) {
        let rng = &mut fastrand::Rng::with_seed(1);
        let random = (0..200).map(|_| rng.i64(..) >> rng.u32(..64));
        for number in [0, divisor, i64::MAX, i64::MIN].into_iter().chain(random) {
            let multiple = number / divisor * divisor;
            for dividend in [number, multiple, multiple.wrapping_sub(1), multiple.wrapping_add(1)] {
                for op in [Op::Div, Op::Rem] {
                    let expected = arith::evaluate_wrapping(op, dividend, divisor).ok();
                    assert_eq!(divide(op, dividend), expected, "{dividend} {op:?} {divisor}");
                }
            }
        }
    }

    #[test]
    fn reciprocal_division_is_exact() {
        for divisor in (2..300).chain([1_000_000_007, i32::MAX as u32, u32::MAX]) {
            let reciprocal = compute_reciprocal(divisor);
            assert_exact_division(divisor.into(), |op, dividend| {
                divide_by_reciprocal(op, dividend, divisor, reciprocal)
            });
        }
    }

    #[test]
    fn power_of_two_division_is_exact() {
        for shift in 0..63 {
            assert_exact_division(1 << shift, |op, dividend| {
                Some(divide_by_power_of_two(op, dividend, shift, (1 << shift) - 1))
            });
        }
    }
}
