//! The tokens of the text form, and a cursor over them.

use std::borrow::Cow;

use logos::Logos;

use crate::{Diagnostic, Span, Type, escape_token};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\f\u{a0}\u{feff}\u{3000}]+")]
#[logos(skip(r"(//|#)[^\n]*", allow_greedy = true))]
pub(super) enum Token {
    #[regex(r"([A-Za-z_]|%[A-Za-z0-9_])[A-Za-z0-9_.%']*")]
    #[regex(r"`([^`\\\n]|\\.)*`")]
    Name,
    #[regex(r"true|false|null|-?inf|NaN", priority = 20)]
    KeywordLiteral,
    #[regex(r"-?[0-9]+")]
    Int,
    #[regex(r"-?[0-9]+L")]
    I64,
    #[regex(r"-?[0-9]+(\.[0-9]+(e[-+]?[0-9]+)?|e[-+]?[0-9]+)")]
    Float,
    #[regex(r"'([^'\\\n]|\\.)*'")]
    Char,
    #[regex(r#""([^"\\\n]|\\.)*""#)]
    Text,
    #[regex(r"([-+*/<>]|<=|>=|==)\.?|!=|->|[%&|=:,@(){}\[\]]")]
    Punctuation,
    #[token("\n")]
    Newline,
    Unknown,
    End,
}

/// Whether `stem` lexes as a name without backquotes.
pub(super) fn is_bare_name(stem: &str) -> bool {
    let is_identifier_byte = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let has_valid_start = match stem.as_bytes() {
        [b'%', second, ..] => is_identifier_byte(second),
        [first, ..] => is_identifier_byte(first) && !first.is_ascii_digit(),
        [] => false,
    };
    has_valid_start
        && stem.bytes().all(|byte| is_identifier_byte(&byte) || matches!(byte, b'.' | b'%' | b'\''))
        && !matches!(stem, "true" | "false" | "null" | "inf" | "NaN")
}

pub(super) type ParseResult<T> = Result<T, Box<Diagnostic>>;

/// A token stream with one token of lookahead.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    lexer: logos::Lexer<'a, Token>,
    lookahead: [(Token, Span); 2],
    /// The span of the last consumed token.
    pub previous: Span,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let lookahead = [(Token::End, Span::NONE); 2];
        let mut cursor = Cursor { lexer: Token::lexer(text), lookahead, previous: Span::NONE };
        cursor.advance();
        cursor.advance();
        cursor
    }

    pub fn token(&self) -> Token {
        self.lookahead[0].0
    }

    pub fn span(&self) -> Span {
        self.lookahead[0].1
    }

    pub fn text(&self) -> &'a str {
        &self.lexer.source()[self.span().range()]
    }

    /// The text of the token after the current one.
    pub fn next_text(&self) -> &'a str {
        &self.lexer.source()[self.lookahead[1].1.range()]
    }

    /// Consumes the current token and returns its text.
    pub fn advance(&mut self) -> &'a str {
        let text = self.text();
        let token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Unknown));
        self.previous = self.span();
        self.lookahead = [self.lookahead[1], (token, self.lexer.span().into())];
        text
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.text() == text;
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> ParseResult<()> {
        if self.eat(text) { Ok(()) } else { self.report_expected(&format!("`{text}`")) }
    }

    pub fn report_expected<T>(&self, expected: &str) -> ParseResult<T> {
        let found = match self.token() {
            Token::Newline => "the end of the line".into(),
            Token::End => "the end of the file".into(),
            _ => format!("`{}`", escape_token(self.text())),
        };
        Err(Diagnostic::new(self.span(), format!("expected {expected}, found {found}")).into())
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.token(), Token::Newline | Token::End)
    }

    pub fn skip_blank_lines(&mut self) {
        while self.token() == Token::Newline {
            self.advance();
        }
    }

    pub fn expect_line_end(&mut self) -> ParseResult<()> {
        if !self.at_line_end() {
            return self.report_expected("the end of the line");
        }
        self.skip_blank_lines();
        Ok(())
    }

    /// Parses a name, bare or in backquotes.
    pub fn parse_name(&mut self) -> ParseResult<Cow<'a, str>> {
        match self.token() {
            Token::Name if self.text().starts_with('`') => self.parse_quoted().map(Cow::Owned),
            Token::Name => Ok(self.advance().into()),
            _ => self.report_expected("a name"),
        }
    }

    /// Parses a quoted token, and returns its unescaped content.
    pub fn parse_quoted(&mut self) -> ParseResult<String> {
        let text = self.advance();
        unescape(&text[1..text.len() - 1]).ok_or_else(|| {
            let error = Diagnostic::new(self.previous, "unknown escape");
            error
                .with_help(r"the escapes are \n, \t, \\, \u{1b} and a backslash before a quote")
                .into()
        })
    }

    /// Parses a type.
    pub fn parse_type(&mut self) -> ParseResult<Type> {
        let mut containers = Vec::new();
        while matches!(self.text(), "ptr" | "array") {
            containers.push((self.advance(), self.previous));
            self.expect("<")?;
        }
        let Some(mut ty) = Type::SCALARS.into_iter().find(|ty| ty.to_string() == self.text())
        else {
            return self
                .report_expected("a type (int, i64, f64, bool, char, any, ptr<T> or array<T>)");
        };
        self.advance();
        while let Some((container, span)) = containers.pop() {
            self.expect(">")?;
            let wrapped = if container == "ptr" { ty.pointer() } else { ty.array() };
            let message = "pointers and arrays nest at most 256 deep, and do not mix";
            ty = wrapped.ok_or_else(|| Diagnostic::new(span, message))?;
        }
        Ok(ty)
    }
}

fn unescape(mut rest: &str) -> Option<String> {
    let mut text = String::new();
    while let Some((prefix, escape)) = rest.split_once('\\') {
        text.push_str(prefix);
        let (c, length) = match escape.chars().next()? {
            'n' => ('\n', 1),
            't' => ('\t', 1),
            c @ ('\\' | '\'' | '"' | '`') => (c, 1),
            _ => {
                let (digits, _) = escape.strip_prefix("u{")?.split_once('}')?;
                (char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, digits.len() + 3)
            }
        };
        text.push(c);
        rest = &escape[length..];
    }
    Some(text + rest)
}
