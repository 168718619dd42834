//! The lexer of the text format. There are no reserved words: the parser recognises an opcode by
//! its context.

use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f\u{a0}\u{feff}\u{3000}]+")]
#[logos(skip(r"#[^\n]*", allow_greedy = true))]
#[logos(subpattern identifier = r"[A-Za-z_%][A-Za-z0-9_%.]*")]
pub(super) enum Token {
    #[regex(r"(?&identifier)")]
    Identifier,
    #[regex(r"@(?&identifier)")]
    FunctionName,
    #[regex(r"\.(?&identifier)")]
    Label,
    #[regex(r"[-+]?[0-9]+")]
    Int,
    #[regex(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")]
    #[regex(r"[-+]?[0-9]+[eE][-+]?[0-9]+")]
    Float,
    #[regex(r"'[^\n]'|'\\[0abtnvfr]'")]
    Char,
    #[token(":")]
    Colon,
    #[token(";")]
    Semicolon,
    #[token(",")]
    Comma,
    #[token("=")]
    Equals,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("<")]
    OpenAngle,
    #[token(">")]
    CloseAngle,
    Unknown,
    Eof,
}
