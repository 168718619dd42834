//! The linear cases of comparisons and arithmetic.
//!
//! The cases of an operation cover every result that it can have. They are exact, except for a
//! product or quotient of two variables. A function returns `None` if a number overflows.

use imp_ir::{Op, Type};

use crate::presburger::{Constraint, SymbolicExpr};

/// The result of an operation under some conditions.
pub(super) struct Case {
    pub conditions: Vec<Constraint>,
    pub result: SymbolicExpr,
}

fn make_case(
    conditions: impl IntoIterator<Item = Option<Constraint>>,
    result: SymbolicExpr,
) -> Option<Case> {
    Some(Case { conditions: conditions.into_iter().collect::<Option<_>>()?, result })
}

/// Returns the constraints that every value of type `ty` satisfies, applied to `value`.
pub(super) fn make_type_bounds(ty: Type, value: &SymbolicExpr) -> Option<Vec<Constraint>> {
    let (min, max) = match ty {
        Type::I64 => (i64::MIN, i64::MAX),
        Type::Bool => (0, 1),
        Type::Array(_) => return Some(vec![Constraint::at_least(value, 0)?]),
        _ => return Some(Vec::new()),
    };
    Some(vec![Constraint::at_least(value, min.into())?, Constraint::at_most(value, max.into())?])
}

/// Returns the cases of the comparison `lhs op rhs`, whose result is 1 or 0.
pub(super) fn split_comparison(
    op: Op,
    lhs: &SymbolicExpr,
    rhs: &SymbolicExpr,
) -> Option<Vec<Case>> {
    let difference = lhs.checked_sub(rhs)?;
    let condition = match op {
        Op::Eq => Constraint::Zero(difference),
        Op::Ne => Constraint::NonZero(difference),
        Op::Lt => Constraint::at_most(&difference, -1)?,
        Op::Le => Constraint::at_most(&difference, 0)?,
        Op::Gt => Constraint::at_least(&difference, 1)?,
        Op::Ge => Constraint::at_least(&difference, 0)?,
        _ => unreachable!("{op:?} is not an integer comparison"),
    };
    Some(vec![make_case([condition.negate()], 0.into())?, make_case([Some(condition)], 1.into())?])
}

/// Returns the cases of `lhs op rhs` on unbounded integers, except for division by zero. `fresh` has
/// two new temporaries.
pub(super) fn split_arithmetic(
    op: Op,
    lhs: &SymbolicExpr,
    rhs: &SymbolicExpr,
    fresh: &[SymbolicExpr; 2],
) -> Option<Vec<Case>> {
    let exact = match op {
        Op::Add => lhs.checked_add_scaled(1, rhs)?,
        Op::Sub => lhs.checked_sub(rhs)?,
        Op::Mul if lhs.is_constant() => rhs.checked_scale(lhs.constant)?,
        Op::Mul if rhs.is_constant() => lhs.checked_scale(rhs.constant)?,
        Op::Mul => return split_product(lhs, rhs, &fresh[0]),
        _ if !rhs.is_constant() => return split_division(op, lhs, rhs, fresh),
        _ if rhs.constant == 0 => return Some(Vec::new()),
        Op::Div if lhs.is_constant() => (lhs.constant / rhs.constant).into(),
        _ if lhs.is_constant() => (lhs.constant % rhs.constant).into(),
        _ => return split_constant_division(op, lhs, rhs.constant, &fresh[0]),
    };
    Some(vec![make_case([], exact)?])
}

/// A factor of -1, 0 or 1 makes the product linear. Otherwise `(|a| − 2)(|b| − 2) ≥ 0` bounds it.
fn split_product(a: &SymbolicExpr, b: &SymbolicExpr, product: &SymbolicExpr) -> Option<Vec<Case>> {
    let mut cases = Vec::new();
    for value in -1..=1 {
        let result = if a == b { (value * value).into() } else { b.checked_scale(value)? };
        cases.push(make_case([Constraint::equals(a, value)], result)?);
    }
    for a_sign in [1, -1] {
        let abs_a = a.checked_scale(a_sign)?;
        let is_a_large = || Constraint::at_least(&abs_a, 2);
        for value in -1..=1 {
            let conditions = [is_a_large(), Constraint::equals(b, value)];
            cases.push(make_case(conditions, a.checked_scale(value)?)?);
        }
        for b_sign in [1, -1] {
            let abs_b = b.checked_scale(b_sign)?;
            let excess = (product.checked_scale(a_sign * b_sign)?)
                .checked_add_scaled(-2, &abs_a)?
                .checked_add_scaled(-2, &abs_b)?;
            let conditions =
                [is_a_large(), Constraint::at_least(&abs_b, 2), Constraint::at_least(&excess, -4)];
            cases.push(make_case(conditions, product.clone())?);
        }
    }
    Some(cases)
}

/// The remainder has the sign of the dividend, and a smaller magnitude than `divisor`.
fn split_constant_division(
    op: Op,
    dividend: &SymbolicExpr,
    divisor: i128,
    quotient: &SymbolicExpr,
) -> Option<Vec<Case>> {
    let remainder = dividend.checked_add_scaled(-divisor, quotient)?;
    let make_signed_case = |(sign, min_magnitude)| {
        let abs_remainder = remainder.checked_scale(sign)?;
        let conditions = [
            Constraint::at_least(&dividend.checked_scale(sign)?, min_magnitude),
            Constraint::at_least(&abs_remainder, 0),
            Constraint::at_most(&abs_remainder, divisor.abs() - 1),
        ];
        make_case(conditions, if op == Op::Div { quotient } else { &remainder }.clone())
    };
    [(1, 0), (-1, 1)].into_iter().map(make_signed_case).collect()
}

/// Division is linear if `|b| = 1` or `|a| < 2|b|`. Otherwise `(|q| − 2)(|b| − 2) ≥ 0` bounds it.
fn split_division(
    op: Op,
    a: &SymbolicExpr,
    b: &SymbolicExpr,
    [abs_q, abs_r]: &[SymbolicExpr; 2],
) -> Option<Vec<Case>> {
    let mut cases = Vec::new();
    for (a_sign, b_sign) in [(1, 1), (1, -1), (-1, 1), (-1, -1)] {
        let (abs_a, abs_b) = (a.checked_scale(a_sign)?, b.checked_scale(b_sign)?);
        let mut add_case = |conditions: &[Option<Constraint>],
                            q: &SymbolicExpr,
                            r: &SymbolicExpr| {
            let has_sign = Constraint::at_least(&abs_a, (a_sign < 0).into());
            let (magnitude, sign) = if op == Op::Div { (q, a_sign * b_sign) } else { (r, a_sign) };
            let bounds =
                [Constraint::at_least(r, 0), Constraint::at_most(&r.checked_sub(&abs_b)?, -1)];
            let conditions = conditions.iter().cloned().chain([has_sign]).chain(bounds);
            cases.push(make_case(conditions, magnitude.checked_scale(sign)?)?);
            Some(())
        };
        let is_b_large = || Constraint::at_least(&abs_b, 2);
        add_case(&[Constraint::equals(&abs_b, 1)], &abs_a, &0.into())?;
        add_case(&[is_b_large()], &0.into(), &abs_a)?;
        add_case(&[is_b_large()], &1.into(), &abs_a.checked_sub(&abs_b)?)?;
        let excess = abs_a
            .checked_sub(abs_r)?
            .checked_add_scaled(-2, abs_q)?
            .checked_add_scaled(-2, &abs_b)?;
        let conditions =
            [is_b_large(), Constraint::at_least(abs_q, 2), Constraint::at_least(&excess, -4)];
        add_case(&conditions, abs_q, abs_r)?;
    }
    Some(cases)
}

/// Splits `case`, a case of `op` on unbounded integers, by whether the result wraps in `i64`. A sum
/// wraps exactly once, and any other result becomes the new temporary `fresh`.
pub(super) fn split_wrapping(op: Op, case: &Case, fresh: &SymbolicExpr) -> Option<Vec<Case>> {
    let in_range = make_type_bounds(Type::I64, &case.result)?;
    let mut cases = Vec::new();
    for (bound, offset) in in_range.iter().zip([1 << 64, -1 << 64]) {
        let is_sum = matches!(op, Op::Add | Op::Sub);
        let result = if is_sum { case.result.checked_affine(1, offset)? } else { fresh.clone() };
        let mut conditions = make_type_bounds(Type::I64, &result)?;
        conditions.push(bound.negate()?);
        cases.push(Case { conditions, result });
    }
    cases.push(Case { conditions: in_range, result: case.result.clone() });
    for wrapped in &mut cases {
        wrapped.conditions.extend_from_slice(&case.conditions);
    }
    Some(cases)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::presburger::{Budget, solve_constraints};

    #[test]
    fn cases_cover_every_result() {
        let [a, b, fresh @ ..] = [0, 1, 2, 3].map(SymbolicExpr::from_variable);
        for (x, y) in (-9..=9).flat_map(|x| (-5..=5).map(move |y: i128| (x, y))) {
            let results = [
                (Op::Mul, Some(x * y)),
                (Op::Div, i128::checked_div(x, y)),
                (Op::Rem, x.checked_rem(y)),
            ];
            for ((op, expected), rhs) in
                results.iter().flat_map(|it| [(it, b.clone()), (it, y.into())])
            {
                let is_possible = |case: &Case| {
                    let mut constraints = case.conditions.clone();
                    constraints.extend(
                        [(&a, x), (&b, y)].map(|it| Constraint::equals(it.0, it.1).unwrap()),
                    );
                    constraints
                        .extend(expected.and_then(|it| Constraint::equals(&case.result, it)));
                    solve_constraints(constraints, &mut Budget::new(100_000)).is_ok()
                };
                let cases = split_arithmetic(*op, &a, &rhs, &fresh).unwrap();
                assert_eq!(cases.iter().any(is_possible), expected.is_some(), "{x} {op:?} {y}");
            }
        }
    }
}
