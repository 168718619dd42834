//! Cancellation of terms. An instruction and the definitions of its operands are expanded into one
//! linear expression, and rewritten if a single instruction can compute that expression.
//!
//! ```text
//! (x + 1) - (y + 1)  =>  x - y          (x * 3) + x  =>  x * 4
//! (x + 2) + 3        =>  x + 5          x - y == 0   =>  x == y
//! ```
//!
//! Both `int` and wrapping `i64` are commutative rings, so sums and equalities can be rearranged in
//! either. Ordered comparisons can be rearranged only in `int`, which does not overflow.

use imp_analysis::Value;
use imp_analysis::linear::LinearForm;
use imp_ir::{Const, Op, Type, arith};
use smallvec::SmallVec;

use super::{Rewrite, Simplifier};

/// Values with their coefficients. Expanding both operands of an instruction yields four.
type Terms = SmallVec<[(Value, i64); 4]>;

/// Combines the like terms of a sum. Returns the remaining terms, in order of first occurrence, and
/// the constant term. Returns `None` if a number overflows `i64`.
fn combine_like_terms(cx: &Simplifier, terms: &[(Value, i64)]) -> Option<(Terms, i64)> {
    // A variable of the form is the index in `terms` of a value's first occurrence.
    let mut sum = LinearForm::<usize, i64, 4>::default();
    for &(value, coefficient) in terms {
        let term = match value {
            Value::Const(_) => LinearForm::from(i128::from(cx.get_integer(value)?)),
            _ => LinearForm::from_variable(terms.iter().position(|&(other, _)| other == value)?),
        };
        sum = sum.checked_add_scaled(coefficient.into(), &term)?;
    }
    let combined = sum.terms().iter().map(|&(index, coefficient)| (terms[index].0, coefficient));
    Some((combined.collect(), i64::try_from(sum.constant).ok()?))
}

/// Returns `lhs op rhs` as two values with their coefficients, if it is linear.
fn decompose_op(cx: &Simplifier, op: Op, lhs: Value, rhs: Value) -> Option<[(Value, i64); 2]> {
    match op {
        Op::Add => Some([(lhs, 1), (rhs, 1)]),
        Op::Sub => Some([(lhs, 1), (rhs, -1)]),
        Op::Mul => Some([(lhs, cx.get_integer(rhs)?), (rhs, 0)]),
        _ => None,
    }
}

/// Applies [`decompose_op`] to the instruction that defines `value`.
fn decompose_definition(cx: &Simplifier, value: Value) -> Option<[(Value, i64); 2]> {
    let (op, inst) =
        cx.get_definition(value).filter(|(op, _)| matches!(op, Op::Add | Op::Sub | Op::Mul))?;
    decompose_op(cx, op, cx.resolve_arg(inst, 0), cx.resolve_arg(inst, 1))
}

/// Simplifies `lhs op rhs` by expanding both operands, or else just one of them.
pub(super) fn cancel_terms(cx: &mut Simplifier, op: Op, lhs: Value, rhs: Value) -> Option<Rewrite> {
    let is_comparison = op.negated().is_some();
    let outer_terms = decompose_op(cx, if is_comparison { Op::Sub } else { op }, lhs, rhs)?;
    let inner_terms = [decompose_definition(cx, lhs), decompose_definition(cx, rhs)];
    if inner_terms == [None, None] {
        return None;
    }
    let ty = cx.type_of(lhs);
    if is_comparison && ty != Type::Int && !matches!(op, Op::Eq | Op::Ne) {
        return None;
    }
    [[true, true], [true, false], [false, true]].into_iter().find_map(|is_expanded| {
        let mut expanded = Terms::new();
        for side in 0..2 {
            let (value, coefficient) = outer_terms[side];
            if !is_expanded[side] {
                expanded.push((value, coefficient));
                continue;
            }
            for (inner_value, inner_coefficient) in inner_terms[side]? {
                expanded.push((inner_value, coefficient.checked_mul(inner_coefficient)?));
            }
        }
        let (terms, offset) = combine_like_terms(cx, &expanded)?;
        let is_copy = matches!((&terms[..], offset), ([(_, 1)], 0)) && !is_comparison;
        let is_available = terms.iter().all(|&(term, _)| cx.is_available(term));
        let is_profitable = || {
            let mut operands = [lhs, rhs].into_iter().zip(is_expanded);
            operands.all(|(value, is_expanded)| !is_expanded || cx.is_profitable_to_bypass(value))
        };
        let has_unit_coefficients =
            terms.iter().all(|&(_, coefficient)| matches!(coefficient, 1 | -1));
        let fits_one_inst =
            terms.len() + usize::from(offset != 0) + usize::from(!has_unit_coefficients) <= 2;
        if !(fits_one_inst && is_available && (is_copy || terms.is_empty() || is_profitable())) {
            return None;
        }
        if is_comparison {
            build_comparison(cx, op, ty, &terms, offset)
        } else {
            build_arithmetic(cx, ty, &terms, offset)
        }
    })
}

/// Returns a single instruction that computes `terms + offset`, if there is one.
fn build_arithmetic(
    cx: &mut Simplifier,
    ty: Type,
    terms: &[(Value, i64)],
    offset: i64,
) -> Option<Rewrite> {
    let mut constant = |value| cx.intern_constant(Const::integer(ty, value));
    Some(match (terms, offset) {
        (&[], c) => Rewrite::copy(constant(c)),
        (&[(x, 1)], 0) => Rewrite::copy(x),
        (&[(x, 1)], c) if c < 0 => Rewrite::binary(Op::Sub, x, constant(c.checked_neg()?)),
        (&[(x, 1)], c) => Rewrite::binary(Op::Add, x, constant(c)),
        (&[(x, -1)], c) => Rewrite::binary(Op::Sub, constant(c), x),
        (&[(x, coefficient)], 0) => Rewrite::binary(Op::Mul, x, constant(coefficient)),
        (&[(x, 1), (y, 1)], 0) => Rewrite::binary(Op::Add, x, y),
        (&[(x, 1), (y, -1)] | &[(y, -1), (x, 1)], 0) => Rewrite::binary(Op::Sub, x, y),
        _ => return None,
    })
}

/// Returns a single instruction that computes `(terms + offset) op 0`, if there is one.
fn build_comparison(
    cx: &mut Simplifier,
    op: Op,
    ty: Type,
    terms: &[(Value, i64)],
    offset: i64,
) -> Option<Rewrite> {
    let mut constant = |value| cx.intern_constant(Const::integer(ty, value));
    Some(match (terms, offset) {
        (&[], c) => Rewrite::copy(cx.intern_constant(Const::Bool(arith::compare(op, c, 0)))),
        (&[(x, 1)], c) => Rewrite::binary(op, x, constant(c.checked_neg()?)),
        (&[(x, -1)], c) => Rewrite::binary(op.swapped()?, x, constant(c)),
        (&[(x, 1), (y, -1)] | &[(y, -1), (x, 1)], 0) => Rewrite::binary(op, x, y),
        _ => return None,
    })
}
