//! An on-demand scanner. The parser requests the kind of token that it expects, because a `.` may
//! either terminate a binder list or start a constant.

use imp_ir::{Diagnostic, Span, escape_token};

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    /// The unconsumed input. It never starts with whitespace or a comment.
    rest: &'a str,
    /// The offset of the end of the input.
    end_offset: usize,
    /// The span of the last consumed token.
    pub last_span: Span,
}

impl<'a> Scanner<'a> {
    /// Returns a scanner over the range `span` of `text`.
    pub fn new(text: &'a str, span: Span) -> Scanner<'a> {
        let mut scanner =
            Scanner { rest: &text[span.range()], end_offset: span.end as usize, last_span: span };
        scanner.advance(0);
        scanner
    }

    /// Consumes and returns a token of `length` bytes, then skips whitespace and comments.
    fn advance(&mut self, length: usize) -> &'a str {
        let (token, rest) = self.rest.split_at(length);
        self.last_span =
            Span::from(self.end_offset - self.rest.len()..self.end_offset - rest.len());
        self.rest = rest.trim_start();
        while self.rest.starts_with("//") {
            self.rest = self.rest.trim_start_matches(|c| c != '\n').trim_start();
        }
        token
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn is_at(&self, punctuation: &str) -> bool {
        self.rest.starts_with(punctuation)
    }

    /// Consumes `punctuation` if it is next, and returns whether it was.
    pub fn accept(&mut self, punctuation: &str) -> bool {
        let found = self.is_at(punctuation);
        if found {
            self.advance(punctuation.len());
        }
        found
    }

    pub fn expect(&mut self, punctuation: &str) -> Result<(), Diagnostic> {
        if self.accept(punctuation) {
            Ok(())
        } else {
            Err(self.diagnose_unexpected(&format!("`{punctuation}`")))
        }
    }

    /// Consumes and returns `prefix` followed by a run of identifier characters, if the first of
    /// them satisfies `is_start`.
    pub fn scan_token(&mut self, prefix: &str, is_start: fn(char) -> bool) -> Option<&'a str> {
        let is_identifier_char = |c: char| c != 'λ' && (c.is_alphanumeric() || "_'%".contains(c));
        let rest = self.rest.strip_prefix(prefix)?;
        let length = rest.find(|c| !is_identifier_char(c)).unwrap_or(rest.len());
        if !rest[..length].starts_with(is_start) {
            return None;
        }
        Some(self.advance(prefix.len() + length))
    }

    pub fn scan_identifier(&mut self) -> Option<&'a str> {
        self.scan_token("", |c| c.is_alphabetic() || c == '_')
    }

    /// Consumes an identifier, or returns an error that describes it as `expected`.
    pub fn expect_identifier(&mut self, expected: &str) -> Result<&'a str, Diagnostic> {
        self.scan_identifier().ok_or_else(|| self.diagnose_unexpected(expected))
    }

    pub fn scan_number(&mut self) -> Option<&'a str> {
        let is_digit = |c: char| c.is_ascii_digit();
        self.scan_token("", is_digit).or_else(|| self.scan_token("-", is_digit))
    }

    /// Returns the error "expected `expected`, found ..." for the next token.
    pub fn diagnose_unexpected(mut self, expected: &str) -> Diagnostic {
        let found = match self.rest.chars().next() {
            None => "the end of the input".to_owned(),
            Some(next) => {
                let token =
                    self.scan_token("", |_| true).unwrap_or_else(|| self.advance(next.len_utf8()));
                format!("`{}`", escape_token(token))
            }
        };
        Diagnostic::new(self.last_span, format!("expected {expected}, found {found}"))
    }
}
