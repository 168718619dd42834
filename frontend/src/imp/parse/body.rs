//! Statement sequences, blocks, and the bodies of loops, branches and functions.

use super::{ParseResult, Parser};
use crate::imp::ast::{Stmt, StmtKind};
use crate::imp::token::{Token, TokenKind, starts_with_assignment};

impl<'a> Parser<'a> {
    /// Parses the whole file. An unmatched closing token is reported and skipped.
    pub(super) fn parse_top_level(&mut self) -> &'a [Stmt<'a>] {
        loop {
            let statements = self.parse_sequence();
            // Only a `.` that is the last token can be a `FullStop` here.
            self.eat(TokenKind::FullStop);
            if self.peek_kind() == TokenKind::EndOfFile {
                return statements;
            }
            self.report_delimiter_error(self.diagnose_unmatched_closer());
            self.advance();
        }
    }

    /// Whether the current token terminates a statement sequence.
    pub(super) fn at_sequence_end(&self) -> bool {
        match self.peek_kind() {
            TokenKind::CloseBrace
            | TokenKind::Else
            | TokenKind::ElseIf
            | TokenKind::FullStop
            | TokenKind::EndOfFile => true,
            TokenKind::While => self.is_in_do_body && self.at_trailing_while(),
            TokenKind::CloseParen => self.paren_block_depth > 0,
            TokenKind::Until => !starts_with_assignment(&self.remaining_tokens()[1..]),
            kind => kind.is_closer(),
        }
    }

    /// Parses statements up to any sequence terminator. The caller checks which terminator it is.
    pub(super) fn parse_sequence(&mut self) -> &'a [Stmt<'a>] {
        self.parse_items(false)
    }

    /// Parses a sequence, which a `while` may terminate if `is_do_body`.
    pub(super) fn parse_items(&mut self, is_do_body: bool) -> &'a [Stmt<'a>] {
        let was_in_do_body = std::mem::replace(&mut self.is_in_do_body, is_do_body);
        let base = self.statement_stack.len();
        let outer_indent_index = self.indent_index;
        let first_index = self.cursor;
        self.indent_index = first_index;
        loop {
            while self.eat(TokenKind::Semicolon) {}
            let single_statement_header = self.single_statement_header.take();
            self.dedented_else = None;
            if self.at_sequence_end() {
                break;
            }
            if let Some(header) = single_statement_header {
                self.check_indentation(header);
            }
            let start = self.cursor;
            if let Err(error) = self.parse_item() {
                self.recover_in_statement(*error, start);
            }
        }
        if self.indent_index == first_index {
            self.indent_index = outer_indent_index;
        }
        let statements = self.arena.alloc_slice_copy(&self.statement_stack[base..]);
        self.statement_stack.truncate(base);
        self.is_in_do_body = was_in_do_body;
        statements
    }

    /// Parses a jump label, or a definition or statement and checks its separator.
    fn parse_item(&mut self) -> ParseResult<()> {
        let start = self.cursor;
        if self.at_jump_label() {
            let label = self.parse_jump_label()?;
            self.statement_stack.push(label);
            return Ok(());
        }
        if self.at_function() {
            self.parse_function()?;
        } else if self.at_type_definition() {
            self.parse_type_definition()?;
        } else {
            let statement = match self.try_parse_annotation()? {
                Some(annotation) => annotation,
                None => self.parse_statement()?,
            };
            self.statement_stack.push(statement);
        }
        self.expect_separator(start)
    }

    /// Checks that the statement that began at token index `start` may end at the current token.
    fn expect_separator(&mut self, start: usize) -> ParseResult<()> {
        let is_separated = self.peek_kind() == TokenKind::Semicolon
            || self.peek().starts_line
            || self.at_sequence_end()
            || self.follows_block()
            || self.at_annotation();
        if is_separated { Ok(()) } else { Err(self.diagnose_missing_separator(start)) }
    }

    fn follows_block(&self) -> bool {
        match self.previous().kind {
            TokenKind::CloseBrace | TokenKind::FullStop => true,
            TokenKind::CloseParen => self.paren_block_end == self.cursor,
            kind => kind.is_closer(),
        }
    }

    /// Whether the current token is `{`, `(` or `begin`.
    pub(super) fn at_block(&self) -> bool {
        self.peek_kind().opens_block()
    }

    /// Parses `{ ... }`, `( ... )` or `begin ... end`.
    pub(super) fn parse_block(&mut self) -> ParseResult<Stmt<'a>> {
        let opener = self.peek();
        let paren_count = usize::from(opener.kind == TokenKind::OpenParen);
        let statements = self.parse_nested(|parser| {
            parser.advance();
            parser.paren_block_depth += paren_count;
            let statements = parser.parse_sequence();
            parser.paren_block_depth -= paren_count;
            Ok(statements)
        })?;
        match opener.kind {
            TokenKind::OpenBrace if self.eat(TokenKind::CloseBrace) => {}
            TokenKind::OpenParen if self.eat(TokenKind::CloseParen) => {
                self.paren_block_end = self.cursor
            }
            TokenKind::Begin => self.expect_closer(opener),
            _ => self.report_delimiter_error(self.diagnose_unclosed_delimiter(opener)),
        }
        Ok(Stmt { kind: StmtKind::Block(statements), span: self.span_from(opener.span) })
    }

    /// Consumes `keyword` (`do` or `then`) if it is present, and returns how the body is delimited.
    pub(super) fn parse_body_opener(&mut self, keyword: TokenKind) -> BodyStyle {
        if self.eat(keyword) {
            if self.dialect.uses_closers { BodyStyle::Sequence } else { BodyStyle::AfterKeyword }
        } else if self.dialect.bare_headers_use_closers
            && !self.at_block()
            && !self.at_on_same_line(TokenKind::Goto)
        {
            BodyStyle::Sequence
        } else {
            BodyStyle::Bare
        }
    }

    /// Consumes the `in` or `is` before a body, and returns how the body is delimited.
    pub(super) fn parse_scope_opener(&mut self) -> BodyStyle {
        let keyword = self.advance().kind;
        let has_closer = self.dialect.scope_delimiting.has_closer(keyword, self.peek_kind());
        if has_closer { BodyStyle::Sequence } else { BodyStyle::AfterKeyword }
    }

    /// Consumes the `end` that closes the body after `in` or `is`. Any other closing keyword belongs
    /// to a branch or loop.
    pub(super) fn expect_scope_closer(&mut self, header: Token) {
        if self.peek_kind() != TokenKind::End {
            self.report_delimiter_error(self.diagnose_unclosed_delimiter(header));
        }
        if self.peek_kind().is_closer() {
            self.advance();
        }
    }

    /// Parses the body of a loop, branch or function, excluding its closing keyword.
    pub(super) fn parse_body(&mut self, style: BodyStyle) -> ParseResult<Stmt<'a>> {
        let start = self.peek().span;
        if style == BodyStyle::Sequence {
            let statements = self.parse_nested(|parser| Ok(parser.parse_sequence()))?;
            let span = statements.last().map_or(self.previous().span, |last| start.to(last.span));
            return Ok(Stmt { kind: StmtKind::Block(statements), span });
        }
        if self.at_block() {
            return self.parse_block();
        }
        if style == BodyStyle::Bare && self.peek_kind() == TokenKind::Semicolon {
            return Ok(Stmt { kind: StmtKind::Skip, span: start });
        }
        if self.at_sequence_end() {
            return Err(self.diagnose_missing_body());
        }
        // Recovering here lets the enclosing `if` parse its `else`.
        let start_index = self.cursor;
        self.parse_nested(Self::parse_statement).or_else(|error| {
            self.recover_in_statement(*error, start_index);
            Ok(Stmt { kind: StmtKind::Skip, span: start })
        })
    }

    /// Consumes the keyword that closes the body of `header`. Any closing keyword is accepted,
    /// since dialects pair them differently. An unconventional pair is recorded, because it is the
    /// likeliest location of the error if a closing keyword is missing later.
    pub(super) fn expect_closer(&mut self, header: Token) {
        if !self.peek_kind().is_closer() {
            self.report_delimiter_error(self.diagnose_unclosed_delimiter(header));
            return;
        }
        let closer = self.advance();
        let conventional =
            if header.kind == TokenKind::If { TokenKind::EndIf } else { TokenKind::EndLoop };
        if closer.kind != TokenKind::End && closer.kind != conventional {
            self.mismatched_closer.get_or_insert((header, closer));
        }
        // Accept `end if` and `end while` if no condition follows.
        let next = self.peek_nth(1);
        if self.at_on_same_line(header.kind)
            && (next.starts_line || next.kind == TokenKind::Semicolon)
        {
            self.advance();
        }
    }
}

/// How a body is delimited, which depends on the dialect and on the token after the header.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BodyStyle {
    /// A sequence that extends to a closing keyword.
    Sequence,
    /// A single statement after `do` or `then`.
    AfterKeyword,
    /// A single statement directly after the header, as in C.
    Bare,
}
