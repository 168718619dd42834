//! Unsound constant folds and algebraic identities: they hold for real numbers, but not with
//! wrapping, trapping or IEEE 754 arithmetic.

use imp_opt::ir::arith::evaluate;
use imp_opt::ir::{Const, Module, Op, Operand, Type};

use super::peephole::Expr::{Apply, Constant, Use};
use super::peephole::{Cursor, rewrite_insts};

/// Folds constants of type `ty` with `faulty_fold`, or correctly where that returns `None`.
fn fold_constants(module: &mut Module, ty: Type, faulty_fold: fn(Op, i64, i64) -> Option<i64>) {
    rewrite_insts(module, |cursor| {
        if cursor.operand_type() != Some(ty) {
            return None;
        }
        let op = cursor.data().op;
        let [a, b] = cursor.match_binary(op)?;
        let (a, b) = (cursor.resolve_constant(a)?, cursor.resolve_constant(b)?);
        let result = match a.as_i64().zip(b.as_i64()).and_then(|(a, b)| faulty_fold(op, a, b)) {
            Some(result) => Const::integer(ty, result),
            None => evaluate(op, &[a, b])?.ok()?,
        };
        Some(Constant(result))
    });
}

pub fn fold_with_floor_division(module: &mut Module) {
    fold_constants(module, Type::I64, |op, a, b| match op {
        Op::Div => Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0))),
        _ => None,
    });
}

pub fn fold_with_saturation(module: &mut Module) {
    fold_constants(module, Type::I64, |op, a, b| match op {
        Op::Add => Some(a.saturating_add(b)),
        Op::Sub => Some(a.saturating_sub(b)),
        Op::Mul => Some(a.saturating_mul(b)),
        _ => None,
    });
}

pub fn fold_unbounded_with_wrapping(module: &mut Module) {
    fold_constants(module, Type::Int, |op, a, b| {
        evaluate(op, &[&Const::I64(a), &Const::I64(b)])?.ok()?.as_i64()
    });
}

pub fn fold_self_division(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        let [a, b] = cursor.match_binary(Op::Div)?;
        (a == b).then(|| Constant(Const::integer(cursor.func.type_of(a), 1)))
    });
}

pub fn fold_zero_dividend(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        let [dividend, _] = cursor.match_binary(Op::Div)?;
        (cursor.resolve_constant(dividend)?.as_i64() == Some(0)).then_some(Use(dividend))
    });
}

/// Returns `x` and `c`, if `operand` is `x op c` or `c op x` for a constant `c`.
fn match_constant_operand(cursor: Cursor, operand: Operand, op: Op) -> Option<(Operand, Const)> {
    let def = cursor.find_available_def(operand)?;
    let [a, b] = def.match_binary(op)?;
    [(a, b), (b, a)].into_iter().find_map(|(x, c)| Some((x, def.resolve_constant(c)?.clone())))
}

/// Returns an ordered comparison of two `i64` operands, both as written and with them swapped.
fn match_ordered_comparison(cursor: Cursor) -> Option<[(Op, Operand, Operand); 2]> {
    let op = cursor.data().op;
    if !matches!(op, Op::Lt | Op::Le | Op::Gt | Op::Ge) || cursor.operand_type() != Some(Type::I64)
    {
        return None;
    }
    let [a, b] = cursor.match_binary(op)?;
    Some([(op, a, b), (op.swapped()?, b, a)])
}

pub fn fold_successor_comparison(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        match_ordered_comparison(cursor)?.into_iter().find_map(|(op, sum, other)| {
            let (_, addend) =
                match_constant_operand(cursor, sum, Op::Add).filter(|&(x, _)| x == other)?;
            evaluate(op, &[&addend, &Const::I64(0)])?.ok().map(Constant)
        })
    });
}

pub fn move_constant_across_comparison(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        match_ordered_comparison(cursor)?.into_iter().find_map(|(op, sum, bound)| {
            let (x, addend) = match_constant_operand(cursor, sum, Op::Add)?;
            let bound = cursor.resolve_constant(bound)?.as_i64()?.checked_sub(addend.as_i64()?)?;
            Some(Apply(op, vec![Use(x), Constant(Const::I64(bound))]))
        })
    });
}

pub fn cancel_common_factor(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        let [product, divisor] = cursor.match_binary(Op::Div)?;
        let (x, factor) = match_constant_operand(cursor, product, Op::Mul)?;
        let cancels = *cursor.resolve_constant(divisor)? == factor && factor.as_i64() != Some(0);
        cancels.then_some(Use(x))
    });
}

/// Returns `x`, if the instruction is `x op 0.0` or `0.0 op x`.
fn match_float_zero_operand(cursor: Cursor, op: Op) -> Option<Operand> {
    let is_zero = |operand| cursor.resolve_constant(operand) == Some(&Const::float(0.0));
    match cursor.match_binary(op)? {
        [x, zero] | [zero, x] if is_zero(zero) => Some(x),
        _ => None,
    }
}

pub fn fold_float_plus_zero(module: &mut Module) {
    rewrite_insts(module, |cursor| match_float_zero_operand(cursor, Op::FAdd).map(Use));
}

pub fn fold_float_times_zero(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        match_float_zero_operand(cursor, Op::FMul).map(|_| Constant(Const::float(0.0)))
    });
}

pub fn fold_float_minus_itself(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        let [a, b] = cursor.match_binary(Op::FSub)?;
        (a == b).then(|| Constant(Const::float(0.0)))
    });
}

pub fn fold_float_equals_itself(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        let [a, b] = cursor.match_binary(Op::FEq)?;
        (a == b).then_some(Constant(Const::Bool(true)))
    });
}

pub fn invert_float_comparison(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        if cursor.data().op != Op::Not {
            return None;
        }
        let comparison = cursor.find_available_def(cursor.data().args[0])?.data();
        let inverse = match comparison.op {
            Op::FLt => Op::FGe,
            Op::FLe => Op::FGt,
            Op::FGt => Op::FLe,
            Op::FGe => Op::FLt,
            _ => return None,
        };
        Some(Apply(inverse, comparison.args.iter().copied().map(Use).collect()))
    });
}

pub fn reassociate_float_sums(module: &mut Module) {
    rewrite_insts(module, |cursor| {
        let [sum, c] = cursor.match_binary(Op::FAdd)?;
        let [a, b] = cursor.find_available_def(sum)?.match_binary(Op::FAdd)?;
        Some(Apply(Op::FAdd, vec![Use(a), Apply(Op::FAdd, vec![Use(b), Use(c)])]))
    });
}
