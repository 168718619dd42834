//! Panic-mode error recovery, so that one run reports many syntax errors, each of them once.

use imp_ir::Diagnostic;

use super::Parser;
use crate::imp::token::{TokenKind, starts_with_assignment};
use crate::imp::{MAX_ERRORS, MAX_NESTING_DEPTH};

impl Parser<'_> {
    pub(super) fn report_error(&mut self, error: Diagnostic) {
        let is_duplicate = self.errors.last().is_some_and(|last| last.span == error.span);
        if !self.is_aborted && !is_duplicate {
            self.errors.push(error);
        }
        if self.errors.len() >= MAX_ERRORS {
            self.abort_parsing();
        }
    }

    /// Reports an `error` about where a body ends, but only if it is the first: recovery from an
    /// earlier error may have skipped a delimiter.
    pub(super) fn report_delimiter_error(&mut self, error: Diagnostic) {
        if self.errors.is_empty() {
            self.report_error(error);
        }
    }

    fn abort_parsing(&mut self) {
        self.is_aborted = true;
        self.cursor = self.tokens.len() - 1;
    }

    #[cold]
    pub(super) fn report_nesting_limit(&mut self) -> Box<Diagnostic> {
        let message = format!("this is nested more than {MAX_NESTING_DEPTH} levels deep");
        let error = Diagnostic::new(self.peek().span, message)
            .with_help("move the inner part into a variable or a function");
        self.report_error(error.clone());
        self.abort_parsing();
        error.into()
    }

    /// Reports `error`, and skips the rest of the statement that began at token index `start`,
    /// including its bodies.
    pub(super) fn recover_in_statement(&mut self, error: Diagnostic, start: usize) {
        self.report_error(error);
        let mut paren_depth = self.count_open_parens(start);
        let mut body_depth = self.count_open_braces(start);
        while self.peek_kind() != TokenKind::EndOfFile {
            let closes_own_paren = self.peek_kind() == TokenKind::CloseParen && paren_depth > 0;
            let is_boundary = self.peek_kind() == TokenKind::Semicolon
                || (self.at_sequence_end() && !closes_own_paren)
                || self.at_new_statement_line();
            if is_boundary && body_depth == 0 && self.cursor > start {
                return;
            }
            let follows_opener =
                matches!(self.previous().kind, TokenKind::Do | TokenKind::Then | TokenKind::Else);
            match self.advance().kind {
                TokenKind::OpenBrace | TokenKind::Begin => body_depth += 1,
                TokenKind::Do | TokenKind::Then if self.dialect.uses_closers => body_depth += 1,
                TokenKind::OpenParen if follows_opener || body_depth > 0 => body_depth += 1,
                TokenKind::OpenParen => paren_depth += 1,
                TokenKind::CloseParen if body_depth == 0 => {
                    paren_depth = paren_depth.saturating_sub(1)
                }
                kind if kind.is_closer()
                    || matches!(kind, TokenKind::CloseBrace | TokenKind::CloseParen) =>
                {
                    body_depth = body_depth.saturating_sub(1);
                }
                _ => {}
            }
        }
    }

    /// Reports `error`, and skips to the body of the header whose condition or signature began at
    /// token index `start`.
    pub(super) fn recover_in_header(&mut self, error: Diagnostic, start: usize) {
        self.report_error(error);
        if self.is_aborted {
            return;
        }
        let mut paren_depth = self.count_open_parens(start);
        loop {
            match self.peek_kind() {
                TokenKind::Then | TokenKind::Do => {
                    // Correct a swapped `then` or `do`, which would cause a second error.
                    let is_if =
                        matches!(self.tokens[start - 1].kind, TokenKind::If | TokenKind::ElseIf);
                    self.tokens[self.cursor].kind =
                        if is_if { TokenKind::Then } else { TokenKind::Do };
                    return;
                }
                TokenKind::OpenBrace if self.at_record() => self.skip_record(),
                TokenKind::OpenBrace | TokenKind::Begin | TokenKind::Is => return,
                TokenKind::Semicolon if paren_depth == 0 => return,
                TokenKind::CloseParen if paren_depth > 0 => paren_depth -= 1,
                _ if self.at_sequence_end() || self.at_new_statement_line() => return,
                TokenKind::OpenParen => paren_depth += 1,
                _ => {}
            }
            self.advance();
        }
    }

    /// Whether the current `{` opens a record literal or record type, and not a block.
    pub(super) fn at_record(&self) -> bool {
        use TokenKind::*;
        let has_field =
            self.peek_nth(1).kind.may_be_name() && self.peek_nth(2).kind == TokenKind::Colon;
        let follows_operator = self.previous().kind.is_assignment()
            || (self.previous().kind.is_infix() && self.peek_nth(1).kind == CloseBrace)
            || matches!(
                self.previous().kind,
                OpenParen | OpenBracket | Comma | Colon | Return | Print
            );
        has_field || follows_operator
    }

    /// Skips up to the next `}`.
    fn skip_record(&mut self) {
        while !matches!(self.peek_kind(), TokenKind::CloseBrace | TokenKind::EndOfFile) {
            self.advance();
        }
    }

    /// Whether the current token starts a line that appears to be a new statement, and not the
    /// continuation of an expression.
    fn at_new_statement_line(&self) -> bool {
        self.peek().starts_line
            && match self.peek_kind() {
                TokenKind::Name => {
                    starts_with_assignment(&self.remaining_tokens()[1..])
                        || !self.follows_operator()
                }
                _ => self.at_statement() && !self.at_block(),
            }
    }

    fn follows_operator(&self) -> bool {
        let kind = self.previous().kind;
        kind.is_infix()
            || matches!(kind, TokenKind::Comma | TokenKind::OpenParen | TokenKind::OpenBracket)
    }

    /// Returns the number of unclosed braces since token index `start`.
    fn count_open_braces(&self, start: usize) -> usize {
        let count = |kind| {
            self.tokens[start..self.cursor].iter().filter(|token| token.kind == kind).count()
        };
        count(TokenKind::OpenBrace).saturating_sub(count(TokenKind::CloseBrace))
    }

    /// Returns the number of unclosed parentheses since token index `start`.
    fn count_open_parens(&self, start: usize) -> usize {
        self.tokens[start..self.cursor].iter().fold(0, |open: usize, token| match token.kind {
            TokenKind::OpenParen => open + 1,
            TokenKind::CloseParen => open.saturating_sub(1),
            _ => open,
        })
    }
}
