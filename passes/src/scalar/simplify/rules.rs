//! Algebraic identities, for instructions with at least one non-constant operand.
//!
//! Some familiar identities are unsound and deliberately absent. `x / x` and `0 / x` trap when `x`
//! is zero, and `x * 2 / 2` overflows in `i64`. For floats, `x + 0.0`, `x * 0.0`, `x - x` and
//! `x == x` cannot be simplified because of `-0.0`, infinity or NaN.

use imp_analysis::Value;
use imp_ir::{Const, Op, Type, arith};

use super::{Rewrite, Simplifier};
use crate::scalar::constant_folding::fold_constants;

/// Simplifies `op(arg)` by matching the instruction that defines `arg`.
pub(super) fn simplify_unary(cx: &mut Simplifier, op: Op, arg: Value) -> Option<Rewrite> {
    let (inner_op, inner) = cx.get_definition(arg)?;
    Some(match (op, inner_op) {
        (Op::Not, Op::Not) => Rewrite::copy(cx.resolve_arg(inner, 0)),
        // `!=` is introduced only for `int`, because Bril has no such operation.
        (Op::Not, Op::Eq) if cx.type_of(cx.resolve_arg(inner, 0)) != Type::Int => return None,
        (Op::Not, _) if cx.is_profitable_to_bypass(arg) => {
            Rewrite::binary(inner_op.negated()?, cx.resolve_arg(inner, 0), cx.resolve_arg(inner, 1))
        }
        (Op::Branch([then_block, else_block]), Op::Not) => {
            Rewrite::unary(Op::Branch([else_block, then_block]), cx.resolve_arg(inner, 0))
        }
        (Op::CharToInt, Op::IntToChar)
        | (Op::IntToChar, Op::CharToInt)
        | (Op::BitsToFloat, Op::FloatToBits)
        | (Op::Length, Op::NewArray) => Rewrite::copy(cx.resolve_arg(inner, 0)),
        (Op::Length, Op::ArrayOf) => {
            Rewrite::copy(cx.intern_constant(Const::Int(cx.func[inner].args.len().into())))
        }
        _ => return None,
    })
}

/// Simplifies `lhs op rhs`. In canonical form, a constant is the right operand where possible.
pub(super) fn simplify_binary(
    cx: &mut Simplifier,
    op: Op,
    lhs: Value,
    rhs: Value,
) -> Option<Rewrite> {
    if let (Value::Const(_), Some(swapped)) = (lhs, op.swapped()) {
        return Some(Rewrite::binary(swapped, rhs, lhs));
    }
    match cx.get_constant(rhs) {
        Some(Const::Int(_) | Const::I64(_)) => simplify_integer_rhs(cx, op, lhs, rhs),
        Some(&Const::Bool(rhs_value)) => simplify_boolean_rhs(op, lhs, rhs, rhs_value),
        // `x * 1.0` canonicalises a NaN `x`, which `float2bits` can observe.
        Some(Const::F64(_)) if cx.context.observes_float_bits => None,
        Some(&Const::F64(bits)) => simplify_float_rhs(op, lhs, f64::from_bits(bits)),
        _ if lhs == rhs => simplify_equal_operands(cx, op, lhs),
        _ => simplify_complementary_operands(cx, op, lhs, rhs),
    }
}

fn simplify_integer_rhs(cx: &mut Simplifier, op: Op, lhs: Value, rhs: Value) -> Option<Rewrite> {
    let ty = cx.type_of(rhs);
    Some(match (op, cx.get_integer(rhs)?) {
        (Op::Add | Op::Sub | Op::PtrAdd, 0) | (Op::Mul | Op::Div, 1) => Rewrite::copy(lhs),
        (Op::Mul, 0) | (Op::Rem, 1 | -1) => Rewrite::copy(cx.intern_constant(Const::zero(ty))),
        (Op::Div, -1) => Rewrite::binary(Op::Mul, lhs, rhs),
        (Op::Div | Op::Rem, divisor) if divisor != 0 => simplify_division(cx, op, lhs, divisor)?,
        // `(x - y) * -1 => y - x`
        (Op::Mul, -1) => {
            let (x, y) = cx.match_binary(Op::Sub, lhs)?;
            Rewrite::binary(Op::Sub, y, x)
        }
        // `ptradd(ptradd(base, c1), c2) => ptradd(base, c1 + c2)`
        (Op::PtrAdd, _) => {
            let (base, offset) = cx.match_binary(Op::PtrAdd, lhs)?;
            let (Value::Const(c1), Value::Const(c2)) = (offset, rhs) else { return None };
            if !cx.is_profitable_to_bypass(lhs) {
                return None;
            }
            Rewrite::binary(op, base, Value::Const(fold_constants(cx.func, Op::Add, &[c1, c2])?))
        }
        _ => return None,
    })
}

/// Simplifies the quotient or remainder `op` of `dividend` by `divisor`, which is not -1, 0 or 1.
fn simplify_division(
    cx: &mut Simplifier,
    op: Op,
    dividend: Value,
    divisor: i64,
) -> Option<Rewrite> {
    let ty = cx.type_of(dividend);
    let (inner_op, _) =
        cx.get_definition(dividend).filter(|(op, _)| matches!(op, Op::Mul | Op::Div))?;
    let (x, inner_constant) = cx.match_binary(inner_op, dividend)?;
    let c = cx.get_integer(inner_constant)?;
    let is_exact_product = inner_op == Op::Mul && ty == Type::Int;
    let (new_op, constant) = match op {
        // `(x * 6) % 3 => 0`
        Op::Rem if is_exact_product && c % divisor == 0 => (Op::Mul, 0),
        // `(x * 6) / 3 => x * 2`
        Op::Div if is_exact_product && c % divisor == 0 => (Op::Mul, c / divisor),
        // `(x * 2) / 6 => x / 3`
        Op::Div if is_exact_product && c > 0 && divisor % c == 0 => (Op::Div, divisor / c),
        // `(x / 2) / 3 => x / 6`
        Op::Div
            if inner_op == Op::Div
                && c > 0
                && divisor > 0
                && cx.is_profitable_to_bypass(dividend) =>
        {
            (Op::Div, c.checked_mul(divisor)?)
        }
        _ => return None,
    };
    Some(match constant {
        0 => Rewrite::copy(cx.intern_constant(Const::zero(ty))),
        _ => Rewrite::binary(new_op, x, cx.intern_constant(Const::integer(ty, constant))),
    })
}

fn simplify_boolean_rhs(op: Op, lhs: Value, rhs: Value, rhs_value: bool) -> Option<Rewrite> {
    Some(match (op, rhs_value) {
        (Op::And | Op::Eq, true) | (Op::Or | Op::Ne, false) => Rewrite::copy(lhs),
        (Op::And, false) | (Op::Or, true) => Rewrite::copy(rhs),
        (Op::Eq, false) | (Op::Ne, true) => Rewrite::unary(Op::Not, lhs),
        _ => return None,
    })
}

fn simplify_float_rhs(op: Op, lhs: Value, rhs_value: f64) -> Option<Rewrite> {
    let identity: f64 = match op {
        Op::FMul | Op::FDiv => 1.0,
        Op::FAdd => -0.0,
        Op::FSub => 0.0,
        _ => return None,
    };
    (rhs_value.to_bits() == identity.to_bits()).then(|| Rewrite::copy(lhs))
}

/// Simplifies `arg op arg`.
fn simplify_equal_operands(cx: &mut Simplifier, op: Op, arg: Value) -> Option<Rewrite> {
    Some(Rewrite::copy(match op {
        Op::And | Op::Or => arg,
        Op::Sub => cx.intern_constant(Const::zero(cx.type_of(arg))),
        _ if op.negated().is_some() => cx.intern_constant(Const::Bool(arith::compare(op, 0, 0))),
        _ => return None,
    }))
}

/// Simplifies `x & not(x)` to `false`, and `x | not(x)` to `true`.
fn simplify_complementary_operands(
    cx: &mut Simplifier,
    op: Op,
    lhs: Value,
    rhs: Value,
) -> Option<Rewrite> {
    let is_negation_of = |x, y| {
        cx.get_definition(x).is_some_and(|(op, inst)| op == Op::Not && cx.resolve_arg(inst, 0) == y)
    };
    match op {
        Op::And | Op::Or if is_negation_of(lhs, rhs) || is_negation_of(rhs, lhs) => {
            Some(Rewrite::copy(cx.intern_constant(Const::Bool(op == Op::Or))))
        }
        _ => None,
    }
}
