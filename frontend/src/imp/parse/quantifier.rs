//! Bounded quantifiers. Their bounds are derived from the comparisons that guard the body.
//!
//! ```text
//! forall i, j :: 0 <= i && i < j && j < n ==> P        0 <= i < n, and then i < j < n
//! ```

use imp_ir::Diagnostic;

use super::{ParseResult, Parser};
use crate::imp::ast::{Bound, Expr, ExprKind, Ident, Operator, Quantifier};
use crate::imp::token::TokenKind;

/// Maximum number of variables of one quantifier. Each is a nested loop.
const MAX_BOUND_VARIABLES: usize = 8;

/// `sides[0] < sides[1]` or `sides[0] <= sides[1]`.
struct Inequality<'a> {
    sides: [Expr<'a>; 2],
    is_strict: bool,
}

/// The indices in `Inequality::sides`.
const LOWER: usize = 0;
const UPPER: usize = 1;

impl<'a> Parser<'a> {
    /// Parses `forall i, j :: body` or `exists i, j :: body`, as one quantifier for each variable.
    #[inline(never)]
    pub(super) fn parse_quantifier(&mut self) -> ParseResult<ExprKind<'a>> {
        let keyword = self.advance();
        let is_universal = keyword.kind == TokenKind::Forall;
        let variables = self.parse_separated(|parser| parser.expect_name("a variable name"))?;
        if let Some(extra) = variables.get(MAX_BOUND_VARIABLES) {
            let message = format!("a quantifier has at most {MAX_BOUND_VARIABLES} variables");
            return Err(Diagnostic::new(extra.span, message).with_help("nest two of them").into());
        }
        if !self.eat_pair(TokenKind::Colon, TokenKind::Colon) {
            return Err(self.diagnose_unexpected_token("`::`"));
        }
        let outer_count = self.bound_variables.len();
        self.bound_variables.extend(variables.iter().map(|variable| variable.symbol));
        self.depth += variables.len();
        let body = self.parse_nested(Self::parse_specification);
        self.depth -= variables.len();
        self.bound_variables.truncate(outer_count);

        let mut body = body?;
        let mut guard = Vec::new();
        collect_guard(&body, is_universal, &mut guard);
        for (index, &variable) in variables.iter().enumerate().rev() {
            let [lower, upper] = [LOWER, UPPER].map(|side| {
                find_bound(&guard, &variables[index..], side)
                    .ok_or_else(|| self.diagnose_missing_bound(variable, side, is_universal))
            });
            let quantifier =
                Quantifier { is_universal, variable, lower: lower?, upper: upper?, body };
            let kind = ExprKind::Quantifier(self.arena.alloc(quantifier));
            body = Expr { kind, span: self.span_from(keyword.span) };
        }
        Ok(body.kind)
    }

    fn diagnose_missing_bound(
        &self,
        variable: Ident,
        side: usize,
        is_universal: bool,
    ) -> Diagnostic {
        let name = &self.text[variable.span.range()];
        let message = format!("`{name}` has no {} bound", ["lower", "upper"][side]);
        let (keyword, connective) = if is_universal { ("forall", "==>") } else { ("exists", "&&") };
        Diagnostic::new(variable.span, message).with_help(format!(
            "a quantifier is executed, so it needs a range: \
             `{keyword} {name} :: lo <= {name} && {name} < hi {connective} P`"
        ))
    }
}

/// Appends to `guard` the inequalities that hold whenever `expr` is true or, if `is_negated`,
/// whenever it is false. `P ==> Q` is represented as `not P or Q`.
fn collect_guard<'a>(expr: &Expr<'a>, is_negated: bool, guard: &mut Vec<Inequality<'a>>) {
    match (expr.kind, is_negated) {
        (ExprKind::Not(operand), _) => collect_guard(operand, !is_negated, guard),
        (ExprKind::And(operands), false) | (ExprKind::Or(operands), true) => {
            for operand in *operands {
                collect_guard(operand, is_negated, guard);
            }
        }
        (ExprKind::Binary(operator, &[left, right]), false) => {
            let sides = match operator {
                Operator::Lt | Operator::Le => [left, right],
                Operator::Gt | Operator::Ge => [right, left],
                _ => return,
            };
            let is_strict = matches!(operator, Operator::Lt | Operator::Gt);
            guard.push(Inequality { sides, is_strict });
        }
        _ => {}
    }
}

/// Returns a bound on the given `side` of `variables[0]` that contains none of `variables`. It may
/// follow by transitivity from the bound of another variable.
fn find_bound<'a>(guard: &[Inequality<'a>], variables: &[Ident], side: usize) -> Option<Bound<'a>> {
    let as_variable = |expr: &Expr| match expr.kind {
        ExprKind::Variable(name) => variables.iter().position(|it| it.symbol == name.symbol),
        _ => None,
    };
    // The variables that are known to lie on `side` of the first, in breadth-first order.
    let mut reached = vec![0];
    let mut next = 0;
    while let Some(&index) = reached.get(next) {
        next += 1;
        for inequality in guard.iter().filter(|it| as_variable(&it.sides[1 - side]) == Some(index))
        {
            let value = inequality.sides[side];
            if !value.contains(&|expr| as_variable(expr).is_some()) {
                return Some(Bound { value, is_strict: inequality.is_strict });
            }
            reached.extend(as_variable(&value).filter(|other| !reached.contains(other)));
        }
    }
    None
}
