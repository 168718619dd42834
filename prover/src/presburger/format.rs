//! Formats expressions and constraints in source syntax.

use super::constraint::{Constraint, SymbolicExpr};

/// Formats `constant + Σ terms`, where each term is a name and its coefficient.
pub(crate) fn format_sum(terms: impl Iterator<Item = (String, i128)>, constant: i128) -> String {
    let format_term = |(name, coefficient): (String, i128)| match coefficient.unsigned_abs() {
        1 => (coefficient < 0, name),
        magnitude => (coefficient < 0, format!("{magnitude} * {name}")),
    };
    let mut summands: Vec<_> = terms.map(format_term).collect();
    if constant != 0 || summands.is_empty() {
        // Prefer `9 - x` to `-x + 9`.
        let starts_negative = summands.first().is_some_and(|&(is_negative, _)| is_negative);
        let index = if constant > 0 && starts_negative { 0 } else { summands.len() };
        summands.insert(index, (constant < 0, constant.abs().to_string()));
    }
    let mut text = String::new();
    for (is_negative, summand) in summands {
        text += match (text.is_empty(), is_negative) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        text += &summand;
    }
    text
}

/// Formats `expr` with its positive terms first. `names` has the name of each variable.
pub(crate) fn format_expr(expr: &SymbolicExpr, names: &[String]) -> String {
    let mut terms = expr.terms().to_vec();
    terms.sort_by_key(|&(_, coefficient)| coefficient < 0);
    format_sum(terms.into_iter().map(|(var, factor)| (names[var].clone(), factor)), expr.constant)
}

/// Formats the conjunction of `constraints`. Two opposite bounds become an equation.
pub(crate) fn format_conjunction(constraints: &[Constraint], names: &[String]) -> String {
    let mut conjuncts = Vec::new();
    for (index, constraint) in constraints.iter().enumerate() {
        let opposite = Constraint::at_least(constraint.expr(), 0)
            .filter(|_| matches!(constraint, Constraint::NonPositive(_)));
        match constraints.iter().position(|other| Some(other) == opposite.as_ref()) {
            Some(opposite_index) if opposite_index < index => {}
            Some(_) => conjuncts.push(format_comparison(constraint.expr(), ["=", "="], names)),
            None => conjuncts.push(format_constraint(constraint, names)),
        }
    }
    if conjuncts.is_empty() { "true".into() } else { conjuncts.join(" and ") }
}

fn format_constraint(constraint: &Constraint, names: &[String]) -> String {
    let format_congruence = |expr: &SymbolicExpr, symbol, modulus| {
        let residue = (-expr.constant).rem_euclid(modulus);
        let dividend = format_expr(&expr.clone().with_constant(0), names);
        format!("{dividend} {symbol} {residue} (mod {modulus})")
    };
    match constraint {
        Constraint::Zero(expr) => format_comparison(expr, ["=", "="], names),
        Constraint::NonZero(expr) => format_comparison(expr, ["!=", "!="], names),
        Constraint::NonPositive(expr) if expr.constant == 1 => {
            format_comparison(&expr.clone().with_constant(0), ["<", ">"], names)
        }
        Constraint::NonPositive(expr) => format_comparison(expr, ["<=", ">="], names),
        Constraint::Multiple(expr, modulus) => format_congruence(expr, "≡", *modulus),
        Constraint::NonMultiple(expr, modulus) => format_congruence(expr, "≢", *modulus),
    }
}

/// Formats `expr symbol 0` without negative coefficients. `swapped_symbol` is used if the sides are
/// exchanged, so that the left one has a variable.
fn format_comparison(
    expr: &SymbolicExpr,
    [symbol, swapped_symbol]: [&str; 2],
    names: &[String],
) -> String {
    let format_side = |sign: i128, constant| {
        let terms = expr.terms().iter().filter(|(_, factor)| factor.signum() == sign);
        format_sum(terms.map(|&(var, factor)| (names[var].clone(), factor.abs())), constant)
    };
    if expr.terms().iter().any(|&(_, factor)| factor > 0) {
        format!("{} {symbol} {}", format_side(1, 0), format_side(-1, -expr.constant))
    } else {
        format!("{} {swapped_symbol} {}", format_side(-1, 0), expr.constant)
    }
}
