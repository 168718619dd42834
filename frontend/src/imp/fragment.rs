//! Scans the text of a line comment as code, to distinguish expressions from prose.

use logos::Logos;

use super::token::TokenKind;

/// Maximum length of the text that [`Fragment::scan_line`] examines, in bytes. It keeps the lexer
/// linear on a line with many operators.
const MAX_LINE_PREFIX_LENGTH: usize = 200;

/// The tokens of a comment's text before its first `;`, `do`, `then` or nested line comment.
pub(super) struct Fragment<'a> {
    tokens: Vec<(TokenKind, &'a str)>,
    /// The token that ends the fragment: `Semicolon`, `Do`, `Then` or `EndOfFile`.
    pub terminator: TokenKind,
}

impl<'a> Fragment<'a> {
    pub fn scan(text: &'a str) -> Self {
        use TokenKind::*;
        let mut tokens = Vec::new();
        for (kind, range) in TokenKind::lexer(text).spanned() {
            let lexeme = &text[range];
            let kind = match kind.unwrap_or(Unknown) {
                Name => TokenKind::from_word(lexeme),
                kind => kind,
            };
            match kind {
                Comment => {}
                Semicolon | Do | Then => return Fragment { tokens, terminator: kind },
                _ => tokens.push((kind, lexeme)),
            }
        }
        Fragment { tokens, terminator: EndOfFile }
    }

    /// Scans the start of the first line of `text`.
    pub fn scan_line(text: &'a str) -> Self {
        let prefix = &text[..text.floor_char_boundary(MAX_LINE_PREFIX_LENGTH)];
        Fragment::scan(prefix.split(['\n', '\r']).next().unwrap_or(prefix))
    }

    pub fn is_empty(&self) -> bool {
        self.tokens.is_empty() && self.terminator == TokenKind::EndOfFile
    }

    /// Returns the kind and lexeme of the only token, if there is exactly one.
    pub fn as_single_token(&self) -> Option<(TokenKind, &'a str)> {
        match self.tokens[..] {
            [token] => Some(token),
            _ => None,
        }
    }

    /// Returns the identifiers in the fragment. The word `is` counts as an operator.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        let names = self.tokens.iter().filter(|(kind, _)| *kind == TokenKind::Name);
        names.map(|&(_, name)| name).filter(|&name| name != "is")
    }

    pub fn has_comparison(&self) -> bool {
        use TokenKind::*;
        self.tokens.iter().any(|(kind, _)| matches!(kind, Equals | Eq | Ne | Lt | Le | Gt | Ge))
    }

    /// Whether the fragment has no comparison, logical operator or non-integer literal.
    pub fn is_arithmetic(&self) -> bool {
        use TokenKind::*;
        let is_non_integer =
            |kind| matches!(kind, And | Or | Not | True | False | String | Int | Bool);
        !self.has_comparison() && !self.tokens.iter().any(|&(kind, _)| is_non_integer(kind))
    }

    /// Whether the fragment is an expression that no `do` or `then` follows.
    pub fn is_whole_expression(&self) -> bool {
        !matches!(self.terminator, TokenKind::Do | TokenKind::Then) && self.is_expression()
    }

    /// Whether the fragment is exactly one expression.
    pub fn is_expression(&self) -> bool {
        self.find_expression_prefix() == (self.tokens.len(), true)
    }

    /// Whether the fragment could follow a binary operator in a well-formed program: it starts with
    /// an expression, which ends at a token that may follow one or continues on the next line.
    pub fn could_be_right_operand(&self) -> bool {
        use TokenKind::*;
        let (length, is_complete) = self.find_expression_prefix();
        match self.tokens.get(length) {
            Some(&(next, _)) => {
                let is_bracket =
                    matches!(next, CloseParen | CloseBracket | CloseLabel | OpenBrace | CloseBrace);
                is_complete
                    && (is_bracket || next.is_closer() || matches!(next, Begin | Else | To | Until))
            }
            None => {
                let has_operand =
                    self.tokens.iter().any(|&(kind, _)| matches!(kind, Name | Number));
                is_complete || (has_operand && self.terminator == EndOfFile)
            }
        }
    }

    /// Returns the number of leading tokens in which operands and operators alternate, and whether
    /// they form a whole expression. This accepts more than the parser does, because other
    /// languages have expressions such as `0 <= i < n`.
    fn find_expression_prefix(&self) -> (usize, bool) {
        use TokenKind::*;
        let mut expects_operand = true;
        let mut depth = 0_usize;
        let mut previous = EndOfFile;
        let mut length = 0;
        for &(kind, lexeme) in &self.tokens {
            let may_close = !expects_operand || matches!(previous, OpenParen | OpenBracket);
            expects_operand = match kind {
                OpenParen | OpenBracket => {
                    depth += 1;
                    true
                }
                CloseParen | CloseBracket if depth > 0 && may_close => {
                    depth -= 1;
                    false
                }
                Minus | Not if expects_operand => true,
                Name | Number | String | True | False | Int | Bool if expects_operand => false,
                _ if expects_operand => break,
                _ if kind.is_infix() || matches!(kind, Comma | Dot) || lexeme == "is" => true,
                _ => break,
            };
            previous = kind;
            length += 1;
        }
        (length, !expects_operand && depth == 0)
    }
}
