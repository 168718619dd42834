//! Hoare annotations, `{ P }` and `{{ P }}`, and how they are distinguished from blocks.
//!
//! `{ x = 3 }` is both a condition and an assignment. The other assignments in the file
//! disambiguate it; see `conventions`.

use imp_ir::{Diagnostic, Span, Symbol};

use super::conventions::AssignmentOperator;
use super::{ParseResult, Parser};
use crate::imp::ast::{Expr, ExprKind, IntegerAmbiguityKind, Stmt, StmtKind};
use crate::imp::token::{TokenKind, starts_with_pair};

/// How the tokens of a condition would parse as a statement.
enum StatementReading {
    Invalid,
    /// A statement that is not a plausible condition, such as `skip` or `x <- 1`.
    Certain,
    Assignment(AssignmentOperator),
    Call(Symbol),
}

impl<'a> Parser<'a> {
    /// Whether an annotation, or braces that are ambiguous, start at the current token.
    pub(super) fn at_annotation(&mut self) -> bool {
        let checkpoint = self.checkpoint();
        let is_annotation = !matches!(self.try_parse_annotation(), Ok(None));
        self.backtrack(checkpoint);
        is_annotation
    }

    /// Parses the annotation at the current token. Returns `None` and consumes nothing if there is
    /// none, and an error if the braces could be either an annotation or a block.
    #[inline(never)]
    pub(super) fn try_parse_annotation(&mut self) -> ParseResult<Option<Stmt<'a>>> {
        if self.peek_kind() != TokenKind::OpenBrace {
            return Ok(None);
        }
        let checkpoint = self.checkpoint();
        let start = self.peek().span;
        let follows_header = matches!(
            self.previous().kind,
            TokenKind::Do | TokenKind::Then | TokenKind::Else | TokenKind::Repeat
        );
        let is_double =
            starts_with_pair(self.remaining_tokens(), TokenKind::OpenBrace, TokenKind::OpenBrace);
        let brace_count = if is_double { 2 } else { 1 };
        if let Some(condition) = self.parse_braced_condition(brace_count) {
            let span = self.span_from(start);
            let next =
                self.remaining_tokens().iter().find(|token| token.kind != TokenKind::Semicolon);
            let is_whole_body = follows_header
                && next.is_some_and(|token| {
                    token.kind.is_closer()
                        || matches!(
                            token.kind,
                            TokenKind::Else | TokenKind::ElseIf | TokenKind::Until
                        )
                });
            let reading = self.classify_condition(&condition, checkpoint.cursor + brace_count);
            let is_annotation = match reading {
                StatementReading::Invalid => true,
                StatementReading::Certain => false,
                _ if is_double => true,
                _ if is_whole_body => false,
                StatementReading::Assignment(operator) => self.is_comparison(operator, span)?,
                StatementReading::Call(callee) => {
                    self.check_braced_call(callee, span)?;
                    false
                }
            };
            if is_annotation {
                self.record_integer_ambiguity(&condition, IntegerAmbiguityKind::Annotation, span);
                let kind = StmtKind::Annotation(self.arena.alloc(condition));
                return Ok(Some(Stmt { kind, span }));
            }
        }
        self.backtrack(checkpoint);
        Ok(None)
    }

    /// Speculatively parses an expression enclosed in `brace_count` pairs of braces.
    fn parse_braced_condition(&mut self, brace_count: usize) -> Option<Expr<'a>> {
        for _ in 0..brace_count {
            self.advance();
        }
        let uses_types = self.uses_types;
        let condition = self.parse_nested(Self::parse_specification).ok();
        if condition.is_some() && (0..brace_count).all(|_| self.eat(TokenKind::CloseBrace)) {
            return condition;
        }
        self.uses_types = uses_types;
        None
    }

    /// Classifies `condition`, whose first token has the index `start`.
    fn classify_condition(&self, condition: &Expr, start: usize) -> StatementReading {
        let tokens = &self.tokens[start..];
        let paren_count =
            tokens.iter().take_while(|token| token.kind == TokenKind::OpenParen).count();
        let first = tokens[paren_count];
        let is_keyword =
            first.kind.may_be_name() && !matches!(first.kind, TokenKind::Name | TokenKind::To);
        if is_keyword && !self.summary.assigned.contains(&first.symbol) {
            return StatementReading::Certain;
        }
        if let ExprKind::Call(call) = condition.kind {
            return StatementReading::Call(call.callee.symbol);
        }
        // `x = 1 and y = 2` also parses as an assignment to `x`, unless `x = 1` is parenthesised.
        let mut leftmost = condition;
        while let ExprKind::And([operand, ..]) | ExprKind::Or([operand, ..]) = leftmost.kind {
            if operand.is_parenthesised_operation() {
                return StatementReading::Invalid;
            }
            leftmost = operand;
        }
        match leftmost.kind {
            ExprKind::Variable(_) if is_keyword && leftmost.span == condition.span => {
                StatementReading::Certain
            }
            ExprKind::Binary(_, [target, _]) if target.is_assignable() => {
                let rest = self.tokens_after(target.span);
                match AssignmentOperator::from_tokens(rest) {
                    Some(AssignmentOperator::Arrow) if rest[1].span.end < rest[2].span.start => {
                        StatementReading::Certain
                    }
                    Some(operator) => StatementReading::Assignment(operator),
                    None => StatementReading::Invalid,
                }
            }
            _ => StatementReading::Invalid,
        }
    }

    /// Whether `operator` compares in the braces at `span`: it does if the file assigns only with
    /// other operators, and does not if the file assigns only with `operator`.
    fn is_comparison(&mut self, operator: AssignmentOperator, span: Span) -> ParseResult<bool> {
        let Some(conventions) = &self.conventions else {
            self.needs_conventions = true;
            return Ok(true);
        };
        let operators = &conventions.assignment_operators;
        if operators[..] == [operator] {
            return Ok(false);
        }
        if !operators.is_empty() && !operators.contains(&operator) {
            return Ok(true);
        }
        Err(diagnose_ambiguous_braces(span, "an assignment"))
    }

    /// Rejects the braces at `span` if they contain only a call of `callee` and it returns `bool`.
    fn check_braced_call(&mut self, callee: Symbol, span: Span) -> ParseResult<()> {
        match &self.conventions {
            Some(conventions) if conventions.predicates.contains(&callee) => {
                return Err(diagnose_ambiguous_braces(span, "a call"));
            }
            Some(_) => {}
            None => self.needs_conventions = true,
        }
        Ok(())
    }
}

fn diagnose_ambiguous_braces(span: Span, statement: &str) -> Box<Diagnostic> {
    Diagnostic::new(span, format!("this could be a Hoare annotation or a block with {statement}"))
        .with_help(
            "for an annotation, write `{{ ... }}` or `assert`; for a block, put `;` before the `}`",
        )
        .into()
}
