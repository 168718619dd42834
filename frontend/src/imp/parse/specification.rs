//! Loop annotations, contracts, and the expression forms that they need.

use super::{ParseResult, Parser};
use crate::imp::ast::{Clause, Expr, ExprKind, Function, LoopSpecification, OldExpr, Operator};
use crate::imp::token::TokenKind;

impl<'a> Parser<'a> {
    /// Parses any `invariant` and `decreases` clauses after a loop header.
    pub(super) fn parse_loop_specification(
        &mut self,
    ) -> ParseResult<Option<&'a LoopSpecification<'a>>> {
        let mut invariants = Vec::new();
        let mut ranking: &[Expr] = &[];
        loop {
            if self.at_word("invariant") {
                invariants.push(self.parse_clause()?);
            } else if ranking.is_empty() && self.at_word("decreases") {
                self.advance();
                ranking = self.parse_expression_list()?;
                self.eat_clause_terminator();
            } else if invariants.is_empty() && ranking.is_empty() {
                return Ok(None);
            } else {
                let invariants = self.arena.alloc_slice_copy(&invariants);
                return Ok(Some(self.arena.alloc(LoopSpecification { invariants, ranking })));
            }
        }
    }

    /// Parses any `requires` and `ensures` clauses into `function`.
    pub(super) fn parse_contract(&mut self, function: &mut Function<'a>) -> ParseResult<()> {
        let (mut preconditions, mut postconditions) = (Vec::new(), Vec::new());
        loop {
            if self.at_word("requires") {
                preconditions.push(self.parse_clause()?);
            } else if self.at_word("ensures") {
                postconditions.push(self.parse_clause()?);
            } else {
                function.preconditions = self.arena.alloc_slice_copy(&preconditions);
                function.postconditions = self.arena.alloc_slice_copy(&postconditions);
                return Ok(());
            }
        }
    }

    fn parse_clause(&mut self) -> ParseResult<Clause<'a>> {
        let keyword = self.advance().span;
        let condition = self.parse_specification()?;
        let span = self.span_from(keyword);
        self.eat_clause_terminator();
        Ok(Clause { condition, span })
    }

    /// Consumes the `;` after a clause, if another clause or a body follows.
    fn eat_clause_terminator(&mut self) {
        let checkpoint = self.checkpoint();
        let is_terminator = self.eat(TokenKind::Semicolon)
            && (matches!(self.peek_kind(), TokenKind::OpenBrace | TokenKind::Begin)
                || ["invariant", "decreases", "requires", "ensures"]
                    .iter()
                    .any(|word| self.at_word(word)));
        if !is_terminator {
            self.backtrack(checkpoint);
        }
    }

    /// Parses an expression in which comparisons may chain.
    pub(super) fn parse_specification(&mut self) -> ParseResult<Expr<'a>> {
        let was_in_specification = std::mem::replace(&mut self.is_in_specification, true);
        let condition = self.parse_expression();
        self.is_in_specification = was_in_specification;
        condition
    }

    /// Returns `a <= b && b < c` for the chain `a <= b < c` of `first` and `rest`, or `None` if it
    /// changes direction or if evaluating an inner operand twice could matter.
    pub(super) fn expand_comparison_chain(
        &self,
        first: Expr<'a>,
        rest: &[(Operator, Expr<'a>)],
    ) -> Option<ExprKind<'a>> {
        let has_only = |operators: [Operator; 2]| rest.iter().all(|(op, _)| operators.contains(op));
        let may_have_side_effect = |expr: &Expr| match expr.kind {
            ExprKind::Call(call) => &self.text[call.callee.span.range()] != "len",
            kind => matches!(kind, ExprKind::Choice | ExprKind::Quantifier(_)),
        };
        let inner = &rest[..rest.len() - 1];
        if !(has_only([Operator::Lt, Operator::Le]) || has_only([Operator::Gt, Operator::Ge]))
            || inner.iter().any(|(_, operand)| operand.contains(&may_have_side_effect))
        {
            return None;
        }
        let mut left = first;
        let comparisons =
            self.arena.alloc_slice_fill_iter(rest.iter().map(|&(operator, right)| {
                let operands = self.arena.alloc([std::mem::replace(&mut left, right), right]);
                Expr {
                    span: operands[0].span.to(right.span),
                    kind: ExprKind::Binary(operator, operands),
                }
            }));
        Some(ExprKind::And(self.arena.alloc(&*comparisons)))
    }

    /// Parses the `(e)` after `old`.
    #[inline(never)]
    pub(super) fn parse_old(&mut self) -> ParseResult<ExprKind<'a>> {
        self.advance();
        let operand = self.parse_nested(Self::parse_expression)?;
        self.expect(TokenKind::CloseParen, "`)`")?;
        let mut variables = Vec::new();
        operand.collect_free_variables(&mut self.bound_variables, &mut variables);
        self.summary.old_variables.extend(&variables);
        let variables = self.arena.alloc_slice_copy(&variables);
        Ok(ExprKind::Old(self.arena.alloc(OldExpr { operand, variables })))
    }
}
