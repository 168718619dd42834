//! Syntax error messages. Each function inspects the nearby tokens to suggest a fix.

use imp_ir::{Diagnostic, Span, escape_token, find_closest_name};

use super::Parser;
use crate::imp::token::{Token, TokenKind, starts_with_pair, starts_with_update_operator};
use crate::imp::unsupported::{UnsupportedFeature, suggest_equivalent};

/// A syntax error, boxed as in `ParseResult`.
type SyntaxError = Box<Diagnostic>;

const STATEMENT_KEYWORDS: [&str; 13] = [
    "if", "else", "while", "for", "repeat", "until", "return", "print", "assert", "assume",
    "break", "skip", "global",
];

impl Parser<'_> {
    /// Returns an error stating that the current token is not `expected`.
    pub(super) fn diagnose_unexpected_token(&self, expected: &str) -> SyntaxError {
        self.diagnose_unexpected_token_with_help(expected, &format!("write {expected} here"))
    }

    /// Like `diagnose_unexpected_token`. `help` is used if no more specific diagnosis applies.
    #[cold]
    pub(super) fn diagnose_unexpected_token_with_help(
        &self,
        expected: &str,
        help: &str,
    ) -> SyntaxError {
        if let Some(error) = self
            .diagnose_lexical_error()
            .or_else(|| self.diagnose_foreign_comment())
            .or_else(|| self.diagnose_unsupported_syntax())
        {
            return error.into();
        }
        let token = self.peek();
        let (span, found) = match token.kind {
            TokenKind::EndOfFile => (self.previous().span, "the end of the file".to_owned()),
            TokenKind::String => (token.span, "a string".to_owned()),
            _ => (token.span, format!("`{:.40}`", self.lexeme(token))),
        };
        let mut error = Diagnostic::new(span, format!("expected {expected}, found {found}"));
        if token.starts_line && span != self.previous().span && expected != "a statement" {
            error = error.with_related(self.previous().span, "expected after this token");
        }
        error.with_help(suggest_equivalent(self.lexeme(token)).unwrap_or(help)).into()
    }

    /// Returns an error if the current token is a lexical error.
    fn diagnose_lexical_error(&self) -> Option<Diagnostic> {
        let token = self.peek();
        let make_prefix_span = |length| Span { end: token.span.start + length, ..token.span };
        let lexeme = self.lexeme(token);
        Some(match token.kind {
            TokenKind::UnterminatedString => {
                Diagnostic::new(make_prefix_span(1), "this string is never closed")
                    .with_help("end it with `\"` on the same line; a line break is `\\n`")
            }
            TokenKind::UnterminatedComment => {
                Diagnostic::new(make_prefix_span(2), "this comment is never closed").with_help(
                    if lexeme.starts_with('(') {
                        "end it with `*)`; pointers, as in `(*p)`, are not supported"
                    } else {
                        "end it with `*/`"
                    },
                )
            }
            TokenKind::Dot if self.previous().kind == TokenKind::Number => Diagnostic::new(
                self.previous().span.to(token.span),
                "floating-point literals are not supported",
            )
            .with_help("all numbers are integers, of any size"),
            TokenKind::Choice if lexeme == "?" => Diagnostic::new(token.span, "unexpected `?`")
                .with_help(
                    "there is no conditional operator; write `if b then x := e else x := f`",
                ),
            TokenKind::OpenLabel => {
                Diagnostic::new(token.span, "unexpected label in an expression").with_help(
                    "only a whole statement or condition has a label, as in `[x := 1]^2`; there is \
                     no power operator",
                )
            }
            TokenKind::Unknown => {
                let escaped = escape_token(lexeme);
                let help = match lexeme {
                    "'" | "“" | "”" | "‘" | "’" => {
                        "strings are written in plain double quotes"
                    }
                    "^" => "there is no power operator; multiply in a loop",
                    _ => "remove it, or put it in a comment",
                };
                Diagnostic::new(token.span, format!("unexpected character `{escaped}`"))
                    .with_help(help)
            }
            _ => return None,
        })
    }

    /// Returns an error if an unsupported feature appears at or directly before the current token.
    fn diagnose_unsupported_syntax(&self) -> Option<Diagnostic> {
        let (previous, token) = (self.previous(), self.peek());
        let before_previous = self.tokens[self.cursor.saturating_sub(2)];
        match (before_previous.kind, previous.kind, token.kind) {
            (_, TokenKind::Minus, TokenKind::Gt) => {
                Some(UnsupportedFeature::Pointers.to_error(previous.span.to(token.span)))
            }
            (_, TokenKind::Name, TokenKind::Minus)
                if starts_with_pair(self.remaining_tokens(), TokenKind::Minus, TokenKind::Gt) =>
            {
                Some(UnsupportedFeature::Pointers.to_error(token.span.to(self.peek_nth(1).span)))
            }
            (TokenKind::Or, TokenKind::Name, TokenKind::Assign) => {
                Some(UnsupportedFeature::Threads.to_error(before_previous.span))
            }
            (_, TokenKind::CloseBrace | TokenKind::CloseParen | TokenKind::Skip, TokenKind::Or) => {
                Some(UnsupportedFeature::Threads.to_error(token.span))
            }
            _ => self
                .diagnose_unsupported_keyword(previous)
                .or_else(|| self.diagnose_unsupported_keyword(token)),
        }
    }

    fn diagnose_unsupported_keyword(&self, token: Token) -> Option<Diagnostic> {
        let is_variable = self.summary.assigned.contains(&token.symbol);
        let feature = UnsupportedFeature::from_word(self.lexeme(token)).filter(|_| !is_variable);
        feature.map(|feature| feature.to_error(token.span))
    }

    pub(super) fn diagnose_missing_expression(&self) -> SyntaxError {
        let (previous, token) = (self.previous(), self.peek());
        match token.kind {
            TokenKind::Gt if previous.kind == TokenKind::Equals => self
                .diagnose_unexpected_token_with_help(
                    "an expression",
                    "write `>=`, or `==>` for an implication",
                ),
            TokenKind::Star if previous.kind == TokenKind::Star => self
                .diagnose_unexpected_token_with_help("an expression", "there is no power operator"),
            TokenKind::Star | TokenKind::And
                if !previous.kind.is_infix() || previous.kind == TokenKind::Equals =>
            {
                UnsupportedFeature::Pointers.to_error(token.span).into()
            }
            _ if starts_with_update_operator(self.remaining_tokens()) => {
                self.diagnose_increment_in_expression()
            }
            _ => self.diagnose_unexpected_token_with_help(
                "an expression",
                "write a number, a variable or a call here",
            ),
        }
    }

    fn diagnose_increment_in_expression(&self) -> SyntaxError {
        Diagnostic::new(self.peek().span.to(self.peek_nth(1).span), "`++` has no value")
            .with_help("write `x++` as a statement of its own")
            .into()
    }

    pub(super) fn diagnose_missing_statement(&self) -> SyntaxError {
        let help = match self.peek_kind() {
            TokenKind::OpenBracket
                if self.peek_nth(1).kind == TokenKind::Skip
                    || self.peek_nth(2).kind == TokenKind::Assign =>
            {
                "a statement in brackets needs a label, as in `[x := e]1`"
            }
            TokenKind::Star | TokenKind::OpenBracket => {
                return UnsupportedFeature::Pointers.to_error(self.peek().span).into();
            }
            TokenKind::True
            | TokenKind::False
            | TokenKind::Not
            | TokenKind::And
            | TokenKind::Or
            | TokenKind::Then
                if self.peek_nth(1).kind.is_assignment() =>
            {
                "this word is reserved; choose another name"
            }
            _ => "a statement is an assignment such as `x := e`, a call, `if`, `while` or `print`",
        };
        self.diagnose_unexpected_token_with_help("a statement", help)
    }

    pub(super) fn diagnose_missing_body(&self) -> SyntaxError {
        self.diagnose_unexpected_token_with_help(
            "a statement",
            "write `skip` or `{}` for a body that does nothing",
        )
    }

    /// Returns the error for a statement that starts with a name but has no assignment operator.
    pub(super) fn diagnose_missing_assignment(&self) -> SyntaxError {
        let word = self.lexeme(self.previous());
        let keyword = find_closest_name(word, STATEMENT_KEYWORDS).filter(|_| word.len() > 1);
        let help = match (suggest_equivalent(word), keyword) {
            _ if self.peek_kind() == TokenKind::Colon => {
                "a declaration is `var x: int := e`; a body with a jump label needs `{ }`"
                    .to_owned()
            }
            _ if self.peek_kind() == TokenKind::Eq => {
                "`==` compares; assign with `:=` or `=`".to_owned()
            }
            (Some(help), _) => help.to_owned(),
            (None, Some(keyword)) => format!("did you mean `{keyword}`?"),
            (None, None) => "an assignment is `x := e`, and a call is `f(a, b)`".to_owned(),
        };
        self.diagnose_unexpected_token_with_help(&format!("`:=` after `{word:.40}`"), &help)
    }

    /// Returns the error for extra tokens on the line of the statement that began at token index
    /// `start`.
    pub(super) fn diagnose_missing_separator(&self, start: usize) -> SyntaxError {
        let (first, second) = (self.tokens[start], self.tokens[start + 1]);
        let is_call = second.kind == TokenKind::OpenParen;
        if let Some(error) = self.diagnose_unsupported_keyword(first).filter(|_| is_call) {
            return error.into();
        }
        let is_declaration =
            matches!(first.kind, TokenKind::Int | TokenKind::Bool | TokenKind::Var);
        let help = match self.peek_kind() {
            TokenKind::Plus if starts_with_update_operator(self.remaining_tokens()) => {
                return self.diagnose_increment_in_expression();
            }
            TokenKind::OpenParen if is_declaration => "a function is `fun f(a, b) { ... }`",
            TokenKind::CloseParen | TokenKind::CloseBracket => {
                "this bracket is unmatched; remove it"
            }
            _ => "put `;` between two statements, or an operator between two operands",
        };
        self.diagnose_unexpected_token_with_help("`;` or a new line", help)
    }

    pub(super) fn diagnose_missing_name(&self, expected: &str) -> SyntaxError {
        let is_word = self.lexeme(self.peek()).starts_with(char::is_alphabetic);
        match self.peek_kind() {
            TokenKind::Star | TokenKind::And if !is_word => {
                UnsupportedFeature::Pointers.to_error(self.peek().span).into()
            }
            _ if is_word => self.diagnose_unexpected_token_with_help(
                expected,
                "this word is reserved; choose another",
            ),
            _ => self.diagnose_unexpected_token(expected),
        }
    }

    pub(super) fn diagnose_missing_type(&self) -> SyntaxError {
        self.diagnose_unexpected_token_with_help(
            "a type",
            "write a type such as `int`, `bool[]` or `null | { int f }`",
        )
    }

    pub(super) fn diagnose_chained_comparison(&self) -> SyntaxError {
        Diagnostic::new(self.peek().span, "comparisons do not chain")
            .with_help("write `a < b and b < c`, or put one comparison in parentheses")
            .into()
    }

    pub(super) fn diagnose_nested_function(&self) -> SyntaxError {
        Diagnostic::new(self.peek().span, "a function must be defined at top level")
            .with_help("move it out, or close the block before it")
            .into()
    }

    pub(super) fn diagnose_invalid_target(span: Span) -> SyntaxError {
        Diagnostic::new(span, "a call cannot be assigned to")
            .with_help("assign to a variable, an element such as `a[i]`, or a field such as `r.f`")
            .into()
    }

    pub(super) fn diagnose_invalid_range(span: Span) -> SyntaxError {
        Diagnostic::new(span, "expected the counter of a `for` and its initial value")
            .with_help("write `for i := a to b do`, `for (n)` or `for (i := a; i < b; i++)`")
            .into()
    }

    /// Returns the error for `opener`, whose sequence ends at a token that does not close it.
    pub(super) fn diagnose_unclosed_delimiter(&self, opener: Token) -> Diagnostic {
        let is_header = matches!(
            opener.kind,
            TokenKind::If | TokenKind::While | TokenKind::For | TokenKind::Fun
        );
        let (opener, found) =
            self.mismatched_closer.filter(|_| is_header).unwrap_or((opener, self.peek()));
        let help = match opener.kind {
            _ if matches!(found.kind, TokenKind::Else | TokenKind::ElseIf) => {
                return self.diagnose_unmatched_closer();
            }
            TokenKind::OpenBrace => "close it with `}`",
            TokenKind::OpenParen => "close it with `)`",
            TokenKind::Begin | TokenKind::In => "close it with `end`",
            TokenKind::Do => "close it with `while` and a condition",
            TokenKind::Repeat => "close it with `until` and a condition",
            _ => {
                "this file has closing keywords, so every `do` and `then` needs one: \
                 `end`, `fi`, `od` or `done`"
            }
        };
        let message = format!("this `{}` is never closed", self.lexeme(opener));
        let error = Diagnostic::new(opener.span, message).with_help(help);
        match found.kind {
            TokenKind::EndOfFile => error,
            _ => error.with_related(found.span, "it is still open here"),
        }
    }

    /// Returns the error for a closing token that matches no open construct.
    pub(super) fn diagnose_unmatched_closer(&self) -> Diagnostic {
        let token = self.peek();
        let (problem, help) = match token.kind {
            TokenKind::Else | TokenKind::ElseIf => {
                ("no `if`", "if its `then` has several statements, enclose them in `{ }`")
            }
            TokenKind::Until => ("no `repeat`", "write `repeat ... until b`"),
            TokenKind::CloseBrace => {
                ("nothing to close", "remove it, or add the `{` that it closes")
            }
            _ => ("nothing to close", "remove it; it closes a `do`, a `then` or a `begin`"),
        };
        Diagnostic::new(token.span, format!("this `{}` has {problem}", self.lexeme(token)))
            .with_help(help)
    }
}
