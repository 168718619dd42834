//! Labels: those of elementary blocks, as in `[x := 5]1`, and the jump labels of three-address code.

use imp_ir::{Diagnostic, Span};

use super::{ParseResult, Parser};
use crate::imp::ast::{BlockLabel, Expr, IfArm, Stmt, StmtKind};
use crate::imp::token::TokenKind;

const SUPERSCRIPT_DIGITS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹";

impl<'a> Parser<'a> {
    /// Parses a condition, which may have a label.
    pub(super) fn parse_labelled_condition(&mut self) -> ParseResult<Expr<'a>> {
        if self.peek_kind() != TokenKind::OpenLabel {
            return self.parse_expression();
        }
        self.parse_labelled(Self::parse_expression, |condition| condition.span)
    }

    pub(super) fn parse_boxed_condition(&mut self) -> ParseResult<&'a Expr<'a>> {
        Ok(self.arena.alloc(self.parse_labelled_condition()?))
    }

    /// Parses `[item]label`, and records the label for the span of the item.
    #[inline(never)]
    pub(super) fn parse_labelled<T>(
        &mut self,
        parse_item: fn(&mut Self) -> ParseResult<T>,
        get_span: fn(&T) -> Span,
    ) -> ParseResult<T> {
        self.advance();
        let item = self.parse_nested(parse_item)?;
        self.expect(TokenKind::CloseLabel, "`]` and a label")?;
        let label = self.lexeme(self.previous()).trim_start_matches([']', '^', ' ', '\t']);
        let to_digit = |c| match SUPERSCRIPT_DIGITS.chars().position(|digit| digit == c) {
            Some(value) => char::from(b'0' + value as u8),
            None => c,
        };
        let text = self.arena.alloc_str(&label.chars().map(to_digit).collect::<String>());
        self.labels.push(BlockLabel { span: get_span(&item), text });
        Ok(item)
    }

    pub(super) fn at_jump_label(&self) -> bool {
        self.peek_nth(1).kind == TokenKind::Colon
            && self.peek_kind().may_be_name()
            && self.peek_nth(2).kind != TokenKind::Equals
            // `x: int = 3` is a declaration in other languages.
            && !(self.is_type_name(self.peek_nth(2)) && self.peek_nth(3).kind.is_assignment())
    }

    /// Parses `name:`.
    #[inline(never)]
    pub(super) fn parse_jump_label(&mut self) -> ParseResult<Stmt<'a>> {
        let name = self.expect_name("a label")?;
        self.advance();
        // A label in the margin does not define the indentation of its statement.
        self.indent_index = self.cursor;
        if let Some(first) = self.summary.jump_labels.insert(name.symbol, name.span) {
            let message = format!("the label `{}` is defined twice", &self.text[name.span.range()]);
            let error =
                Diagnostic::new(name.span, message).with_related(first, "it is first defined here");
            return Err(error.with_help("rename one of them").into());
        }
        Ok(Stmt { kind: StmtKind::Label(name), span: self.span_from(name.span) })
    }

    /// Parses the label after `goto`.
    pub(super) fn parse_goto(&mut self) -> ParseResult<StmtKind<'a>> {
        let name = self.expect_name("a label")?;
        self.summary.last_gotos.insert(name.symbol, name.span);
        Ok(StmtKind::Goto(name))
    }

    /// Parses `ifFalse b goto L` as `if not b then goto L`.
    pub(super) fn parse_if_false(&mut self) -> ParseResult<StmtKind<'a>> {
        self.advance();
        let condition = self.parse_expression()?;
        if self.peek_kind() != TokenKind::Goto {
            return Err(self.diagnose_unexpected_token("`goto` and a label"));
        }
        let body = self.parse_statement()?;
        let arm = IfArm { condition: self.negate(condition), body };
        Ok(StmtKind::If { arms: self.arena.alloc_slice_copy(&[arm]), else_branch: None })
    }
}
