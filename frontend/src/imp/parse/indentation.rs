//! Rejects programs whose indentation contradicts the grammar.
//!
//! ```text
//! while x > 0 do
//!   y := y * x;
//!   x := x - 1      indented as part of the loop, but parsed as the statement after it
//! ```
//!
//! Either reading could silently produce a wrong result, so neither is chosen.

use imp_ir::Diagnostic;

use super::body::BodyStyle;
use super::{ParseResult, Parser};
use crate::imp::ast::{Stmt, StmtKind};
use crate::imp::token::{Token, TokenKind, starts_with_assignment};

/// The common tab widths. One line is indented more than another only if it is at both.
const TAB_WIDTHS: [usize; 2] = [4, 8];

/// The start of a statement that has a body.
#[derive(Clone, Copy)]
pub(super) struct StatementHeader {
    pub keyword: Token,
    /// The token whose column is the header's indentation.
    indent_token: Token,
}

impl<'a> Parser<'a> {
    /// Returns the header that starts at the current token.
    pub(super) fn peek_header(&self) -> StatementHeader {
        StatementHeader { keyword: self.peek(), indent_token: self.tokens[self.indent_index] }
    }

    /// Parses the body of `header`, and records whether the indentation of the next statement must
    /// be checked.
    pub(super) fn parse_header_body(
        &mut self,
        header: StatementHeader,
        style: BodyStyle,
    ) -> ParseResult<Stmt<'a>> {
        self.single_statement_header = None;
        let is_single_statement =
            style != BodyStyle::Sequence && !self.at_block() && self.peek_kind() != TokenKind::Goto;
        let has_c_header = style == BodyStyle::Bare
            && matches!(self.previous().kind, TokenKind::CloseParen | TokenKind::Else);
        self.body_depth += 1;
        let body = self.parse_body(style);
        self.body_depth -= 1;
        let body = body?;
        self.check_annotation_body(&body, style);
        // C's syntax, `while (b) statement;`, has only one reading however it is indented.
        let is_terminated = self.peek_kind() == TokenKind::Semicolon
            || self.previous().kind == TokenKind::CloseBrace;
        if is_single_statement && !(has_c_header && is_terminated) {
            self.single_statement_header = Some(header);
        }
        Ok(body)
    }

    /// Reports a `body` that is only `{{ P }}`, if the statement that it annotates seems to follow.
    fn check_annotation_body(&mut self, body: &Stmt, style: BodyStyle) {
        let is_ambiguous =
            matches!(body.kind, StmtKind::Block([Stmt { kind: StmtKind::Annotation(_), .. }]))
                && style != BodyStyle::Sequence
                && self.at_statement();
        if is_ambiguous {
            let message = "this annotation could be the whole body, or annotate the next statement";
            let help = "enclose the annotation and the statements of the body in `{ }`";
            self.report_delimiter_error(Diagnostic::new(body.span, message).with_help(help));
        }
    }

    /// Reports a `while` in `body`, which is that of a `do` loop, that is indented like its end.
    pub(super) fn check_do_body(&mut self, body: &[Stmt]) {
        let find_first_token = |statement: &Stmt| {
            self.tokens[self.tokens.partition_point(|it| it.span.start < statement.span.start)]
        };
        let Some(first) = body.first().map(find_first_token) else { return };
        let dedented = body.iter().map(find_first_token).find(|&token| {
            token.kind == TokenKind::While
                && token.starts_line
                && self.is_indented_more(first, token)
        });
        if let Some(keyword) = dedented {
            self.report_ambiguous_while(keyword);
        }
    }

    /// Reports the `while` that ends the `do` loop at `header`, if it and the current statement are
    /// indented like an inner loop.
    pub(super) fn check_trailing_while(&mut self, header: StatementHeader, keyword: Token) {
        let next = self.peek();
        let is_inner_loop = keyword.starts_line
            && self.is_indented_more(keyword, header.indent_token)
            && self.at_statement()
            && (!next.starts_line || self.is_indented_more(next, keyword));
        if is_inner_loop {
            self.report_ambiguous_while(keyword);
        }
    }

    pub(super) fn report_ambiguous_while(&mut self, keyword: Token) {
        let message = "this `while` could end a `do` loop or start another loop";
        let help = "write `do { ... } while b;`, and enclose the body of each other loop in `{ }`";
        self.report_delimiter_error(Diagnostic::new(keyword.span, message).with_help(help));
    }

    /// Reports the statement at the current token if it is indented more than `header`, whose
    /// single-statement body it follows.
    pub(super) fn check_indentation(&mut self, header: StatementHeader) {
        let token = self.peek();
        if !token.starts_line || !self.is_indented_more(token, header.indent_token) {
            return;
        }
        let keyword = self.lexeme(header.keyword);
        let message = format!("this statement is indented as if it were part of the `{keyword}`");
        let error = Diagnostic::new(token.span, message)
            .with_related(header.keyword.span, "the body of this header is a single statement")
            .with_help(
                "to include it, enclose the body in `{ }`, `( )` or `begin ... end`; \
                 to exclude it, indent it less",
            );
        self.report_delimiter_error(error);
    }

    /// Whether `token` starts a line that is indented less than `header`.
    pub(super) fn is_dedented(&self, token: Token, header: StatementHeader) -> bool {
        token.starts_line && self.is_indented_more(header.indent_token, token)
    }

    /// Checks the `if` at `header`, which has no `else`, for an `else` that is aligned with it but
    /// belongs to an `if` nested in its body.
    pub(super) fn check_dangling_else(&mut self, header: StatementHeader) {
        let Some(token) = self.dedented_else else { return };
        if self.is_indented_more(token, header.indent_token)
            || self.is_indented_more(header.indent_token, token)
        {
            return;
        }
        let message =
            "this `else` could belong to the nearest `if` or to the one it is aligned with";
        let error = Diagnostic::new(token.span, message)
            .with_related(header.keyword.span, "it is aligned with this `if`")
            .with_help("enclose the inner `if` in `{ }`, or align the `else` with it");
        self.report_delimiter_error(error);
    }

    /// Rejects a `return` at the end of a line if the next line is indented like its value.
    pub(super) fn check_return_line_break(&self) -> ParseResult<()> {
        let (keyword, next) = (self.previous(), self.peek());
        if next.starts_line && next.kind == TokenKind::Name && self.is_indented_more(next, keyword)
        {
            return Err(diagnose_ambiguous_line_break(next, "the value of the `return`"));
        }
        Ok(())
    }

    /// Rejects a `print` at the end of a line if the next line could be a separate statement.
    pub(super) fn check_print_line_break(&self) -> ParseResult<()> {
        let (keyword, next) = (self.previous(), self.peek());
        if !next.starts_line || next.kind != TokenKind::Name || self.is_indented_more(next, keyword)
        {
            return Ok(());
        }
        if starts_with_assignment(&self.remaining_tokens()[1..])
            || self.peek_nth(1).kind == TokenKind::OpenParen
        {
            return Err(diagnose_ambiguous_line_break(next, "the argument of the `print`"));
        }
        Ok(())
    }

    /// Whether `token` is in a later column than `reference` at all of `TAB_WIDTHS`.
    pub(super) fn is_indented_more(&self, token: Token, reference: Token) -> bool {
        TAB_WIDTHS.iter().all(|&tab_width| {
            self.compute_column(token, tab_width) > self.compute_column(reference, tab_width)
        })
    }

    fn compute_column(&self, token: Token, tab_width: usize) -> usize {
        let before = &self.text[..token.span.range().start];
        let line = before.rsplit(['\n', '\r', '\u{feff}']).next().unwrap_or(before);
        // A comment before the first token of a line is not indentation.
        let prefix = line.chars().take_while(|c| !token.starts_line || c.is_whitespace());
        prefix.fold(
            0,
            |column, c| if c == '\t' { (column / tab_width + 1) * tab_width } else { column + 1 },
        )
    }
}

/// Returns the error for the line that starts at `token`, which could be `operand` or a statement.
fn diagnose_ambiguous_line_break(token: Token, operand: &str) -> Box<Diagnostic> {
    Diagnostic::new(token.span, format!("this could be {operand} or the next statement"))
        .with_help("join the two lines, or end the first one as in `return;` or `print()`")
        .into()
}
