//! The arithmetic of the operations, written once.
//!
//! Constant folding and the reference interpreter call [`evaluate`]. The bytecode VM calls the
//! per-type functions with a constant `op`, so that each inlines to one or two machine
//! instructions.

use dashu_int::ops::BitTest;

pub use crate::constant::canonicalize_nan;
use crate::{Const, IBig, Op};

/// The kind of a run-time error (a trap). It is part of a program's observable behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum Failure {
    #[error("division by zero")]
    DivisionByZero,
    #[error("bad index or array size")]
    Index,
    #[error("assertion failed")]
    Assertion,
    #[error("missing or malformed input")]
    Input,
    #[error("bad character code")]
    CharCode,
    #[error("the program executed `fail`")]
    Raised,
}

/// Applies `op` to constant `operands`, or returns `None` if `op` is not arithmetic.
pub fn evaluate(op: Op, operands: &[&Const]) -> Option<Result<Const, Failure>> {
    use Const::{Bool, Char, F64, I64, Int};
    use Op::*;
    let to_float = |bits: &u64| f64::from_bits(*bits);
    Some(match (op, operands) {
        (Copy, &[a]) => Ok(a.clone()),
        (Add | Sub | Mul | Div | Rem, [Int(a), Int(b)]) => evaluate_unbounded(op, a, b).map(Int),
        (Add | Sub | Mul | Div | Rem, [I64(a), I64(b)]) => evaluate_wrapping(op, *a, *b).map(I64),
        (FAdd | FSub | FMul | FDiv, [F64(a), F64(b)]) => {
            Ok(Const::float(evaluate_float(op, to_float(a), to_float(b))))
        }
        (Eq | Ne | Lt | Le | Gt | Ge, [Int(a), Int(b)]) => Ok(Bool(compare(op, a, b))),
        (Eq | Ne | Lt | Le | Gt | Ge, [I64(a), I64(b)]) => Ok(Bool(compare(op, a, b))),
        (Eq | Ne | Lt | Le | Gt | Ge, [Char(a), Char(b)]) => Ok(Bool(compare(op, a, b))),
        (Eq | Ne, [Bool(a), Bool(b)]) => Ok(Bool(compare(op, a, b))),
        (FEq | FLt | FLe | FGt | FGe, [F64(a), F64(b)]) => {
            Ok(Bool(compare(op, to_float(a), to_float(b))))
        }
        (Not, [Bool(a)]) => Ok(Bool(!a)),
        (And, [Bool(a), Bool(b)]) => Ok(Bool(a & b)),
        (Or, [Bool(a), Bool(b)]) => Ok(Bool(a | b)),
        (CharToInt, [Char(a)]) => Ok(I64(u32::from(*a).into())),
        (IntToChar, [I64(a)]) => int_to_char(*a).map(Char),
        (FloatToBits, [F64(bits)]) => Ok(I64(*bits as i64)),
        (BitsToFloat, [I64(bits)]) => Ok(F64(*bits as u64)),
        _ => return None,
    })
}

/// `+ - * / %` on `int`.
#[inline]
pub fn evaluate_unbounded(op: Op, a: &IBig, b: &IBig) -> Result<IBig, Failure> {
    Ok(match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::Div | Op::Rem if b.is_zero() => return Err(Failure::DivisionByZero),
        Op::Div => a / b,
        Op::Rem => a % b,
        _ => unreachable!("not integer arithmetic"),
    })
}

/// Returns an upper bound on the bit length of [`evaluate_unbounded`]'s result, so that a caller
/// can reject a huge number before computing it.
pub fn estimate_result_bits(op: Op, a: &IBig, b: &IBig) -> usize {
    let (a, b) = (a.bit_len(), b.bit_len());
    match op {
        Op::Mul => a + b,
        Op::Div | Op::Rem => a,
        _ => a.max(b) + 1,
    }
}

/// `+ - * / %` on `i64`.
#[inline(always)]
pub fn evaluate_wrapping(op: Op, a: i64, b: i64) -> Result<i64, Failure> {
    Ok(match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::Div | Op::Rem if b == 0 => return Err(Failure::DivisionByZero),
        Op::Div => a.wrapping_div(b),
        Op::Rem => a.wrapping_rem(b),
        _ => unreachable!("not integer arithmetic"),
    })
}

/// `+. -. *. /.`. The bits of a NaN result are unspecified: see [`canonicalize_nan`].
#[inline(always)]
pub fn evaluate_float(op: Op, a: f64, b: f64) -> f64 {
    match op {
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::FDiv => a / b,
        _ => unreachable!("not float arithmetic"),
    }
}

/// Evaluates the comparison `op`.
#[inline(always)]
pub fn compare<T: PartialOrd>(op: Op, a: T, b: T) -> bool {
    match op {
        Op::Eq | Op::FEq => a == b,
        Op::Ne => a != b,
        Op::Lt | Op::FLt => a < b,
        Op::Le | Op::FLe => a <= b,
        Op::Gt | Op::FGt => a > b,
        Op::Ge | Op::FGe => a >= b,
        _ => unreachable!("not a comparison"),
    }
}

/// `int2char`.
#[inline]
pub fn int_to_char(code: i64) -> Result<char, Failure> {
    u32::try_from(code).ok().and_then(char::from_u32).ok_or(Failure::CharCode)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Type;

    #[test]
    fn division_truncates_in_both_integer_types() {
        for ty in [Type::Int, Type::I64] {
            let n = |value| Const::integer(ty, value);
            assert_eq!(evaluate(Op::Div, &[&n(-7), &n(2)]), Some(Ok(n(-3))));
            assert_eq!(evaluate(Op::Rem, &[&n(-7), &n(2)]), Some(Ok(n(-1))));
            assert_eq!(evaluate(Op::Rem, &[&n(7), &n(-2)]), Some(Ok(n(1))));
            assert_eq!(evaluate(Op::Rem, &[&n(7), &n(0)]), Some(Err(Failure::DivisionByZero)));
        }
    }

    #[test]
    fn only_i64_wraps() {
        assert_eq!(evaluate_wrapping(Op::Div, i64::MIN, -1), Ok(i64::MIN));
        let quotient = evaluate_unbounded(Op::Div, &i64::MIN.into(), &(-1).into());
        assert_eq!(quotient, Ok(IBig::ONE << 63));
    }

    #[test]
    fn float_constants_distinguish_zeros_and_canonicalize_nans() {
        assert_ne!(Const::float(0.0), Const::float(-0.0));
        assert_eq!(Const::float(f64::NAN), Const::float(-f64::NAN));
    }
}
