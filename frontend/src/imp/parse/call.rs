//! Call statements, whose last arguments may receive the results of a procedure.

use imp_ir::Diagnostic;

use super::assignment::check_independent_targets;
use super::{ParseResult, Parser};
use crate::imp::ast::{CallExpr, Expr, ExprKind, Ident, StmtKind};
use crate::imp::token::TokenKind;

impl<'a> Parser<'a> {
    /// Parses the parenthesised arguments of a call of `callee`: `(e, f)` or `(e, f; x, y)`.
    pub(super) fn parse_call(&mut self, callee: Ident) -> ParseResult<&'a CallExpr<'a>> {
        self.summary.callees.insert(callee.symbol);
        self.advance();
        let args = self.parse_arguments()?;
        let results = if self.peek_kind() == TokenKind::Semicolon && self.at_result_list() {
            self.advance();
            let targets = self.parse_arguments()?;
            self.convert_to_results(targets)?
        } else {
            &[]
        };
        self.expect(TokenKind::CloseParen, "`,` or `)`")?;
        Ok(self.arena.alloc(CallExpr { callee, args, results }))
    }

    fn parse_arguments(&mut self) -> ParseResult<&'a [Expr<'a>]> {
        match self.peek_kind() {
            TokenKind::CloseParen | TokenKind::Semicolon => Ok(&[]),
            _ => self.parse_nested(Self::parse_expression_list),
        }
    }

    /// Whether the current `;` is followed by a list of names and a `)`.
    fn at_result_list(&self) -> bool {
        let mut kinds = self.remaining_tokens()[1..].iter().map(|token| token.kind);
        kinds.find(|&kind| !kind.may_be_name() && kind != TokenKind::Comma)
            == Some(TokenKind::CloseParen)
    }

    /// Parses `call p(e, x)`.
    pub(super) fn parse_call_keyword(&mut self) -> ParseResult<StmtKind<'a>> {
        self.advance();
        match self.parse_statement_head()?.kind {
            ExprKind::Call(call) => self.finish_call_statement(call),
            _ => Err(self.diagnose_unexpected_token_with_help("`(`", "write `call p(a, b)`")),
        }
    }

    /// Returns the statement for `call`, in which the arguments of `res` parameters are results.
    pub(super) fn finish_call_statement(
        &mut self,
        call: &'a CallExpr<'a>,
    ) -> ParseResult<StmtKind<'a>> {
        let counts = self.conventions.as_ref().map(|conventions| &conventions.value_param_counts);
        let split = (counts.and_then(|counts| counts.get(&call.callee.symbol)))
            .and_then(|&count| call.args.split_at_checked(count));
        let Some((args, targets)) = split.filter(|_| call.results.is_empty()) else {
            return Ok(StmtKind::Call(call));
        };
        let results = self.convert_to_results(targets)?;
        Ok(StmtKind::Call(self.arena.alloc(CallExpr { args, results, ..*call })))
    }

    fn convert_to_results(&mut self, targets: &[Expr<'a>]) -> ParseResult<&'a [Ident]> {
        let mut results = Vec::new();
        for target in targets {
            let ExprKind::Variable(name) = target.kind else {
                let error =
                    Diagnostic::new(target.span, "the argument for a result is not a variable");
                return Err(error.with_help("pass the variable that receives the result").into());
            };
            self.summary.assigned.insert(name.symbol);
            results.push(name);
        }
        check_independent_targets(targets)?;
        Ok(self.arena.alloc_slice_copy(&results))
    }
}
