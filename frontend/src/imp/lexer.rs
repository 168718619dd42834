//! The lexer: converts source text to tokens, and interns identifiers.

use cranelift_entity::SecondaryMap;
use imp_ir::{Diagnostic, Name, Span, Symbol, Symbols};
use logos::{Lexer, Logos};

use super::dialect::expects_operand;
use super::fragment::Fragment;
use super::token::{
    ELSE_IF_WORDS, Token, TokenKind, is_word, scan_line_comment, scan_nested_comment,
};
use crate::token_span::get_token_span;

/// Maximum number of tokens in a program. This bounds the memory used by parsing and lowering.
const MAX_TOKENS: usize = 14_000_000;

/// A comment, including its delimiters.
pub(super) struct Comment {
    pub span: Span,
    /// Whether no token precedes the comment on its line.
    pub starts_line: bool,
    /// The index of the first token after the comment.
    pub next_token_index: usize,
}

/// Returns the tokens of `text`, ending with `EndOfFile`, and its comments.
pub(super) fn tokenize(
    text: &str,
    symbols: &mut Symbols,
) -> Result<(Vec<Token>, Vec<Comment>), Vec<Diagnostic>> {
    const NO_SYMBOL: Symbol = Name::TEMPORARY.stem;
    let mut tokens = Vec::with_capacity(MAX_TOKENS.min(text.len() / 3));
    let mut word_kinds = SecondaryMap::<Symbol, Option<TokenKind>>::new();
    let mut comments = Vec::new();
    let mut starts_line = true;
    let mut has_labels = false;
    let mut lexer = TokenKind::lexer(text);
    while let Some(kind) = lexer.next() {
        // A token costs one branch on its kind: a second `match` slows the lexer by a sixth.
        let (kind, symbol) = match kind.unwrap_or(TokenKind::Unknown) {
            TokenKind::Newline => {
                starts_line = true;
                continue;
            }
            TokenKind::Name => {
                let word = lexer.slice();
                let symbol = symbols.intern(word);
                (*word_kinds[symbol].get_or_insert_with(|| TokenKind::from_word(word)), symbol)
            }
            kind @ (TokenKind::Comment
            | TokenKind::Percent
            | TokenKind::PercentAssign
            | TokenKind::Choice) => {
                let kind = scan_contextual_comment(kind, &mut lexer, &tokens, starts_line);
                if kind == TokenKind::Comment {
                    let span = Span::from(lexer.span());
                    comments.push(Comment { span, starts_line, next_token_index: tokens.len() });
                    starts_line = starts_line || lexer.slice().contains(['\n', '\r']);
                    continue;
                }
                (kind, NO_SYMBOL)
            }
            TokenKind::CloseLabel => {
                has_labels = true;
                (TokenKind::CloseLabel, NO_SYMBOL)
            }
            kind => (kind, NO_SYMBOL),
        };
        let span = get_token_span(&lexer);
        if tokens.len() == MAX_TOKENS {
            let message = format!("the program is longer than the limit of {MAX_TOKENS} tokens");
            return Err(vec![Diagnostic::new(span, message)]);
        }
        tokens.push(Token { kind, starts_line, symbol, span });
        starts_line = false;
    }
    // Errors at the end of the file are reported directly after the last token.
    let end = tokens.last().map_or(0, |last| last.span.end);
    let span = Span { start: end, end };
    tokens.push(Token { kind: TokenKind::EndOfFile, starts_line: true, symbol: NO_SYMBOL, span });
    if has_labels {
        mark_label_brackets(&mut tokens);
    }
    Ok((tokens, comments))
}

/// Scans the rest of the comment that the token of `kind` starts after `tokens`, if it starts one.
/// Returns the kind of all that was scanned.
#[inline(never)]
fn scan_contextual_comment(
    kind: TokenKind,
    lexer: &mut Lexer<TokenKind>,
    tokens: &[Token],
    starts_line: bool,
) -> TokenKind {
    match kind {
        TokenKind::Percent | TokenKind::PercentAssign
            if starts_line || starts_trailing_comment(lexer, tokens) =>
        {
            scan_line_comment(lexer);
            lexer.extras.has_percent_comment = true;
            TokenKind::Comment
        }
        TokenKind::Choice
            if lexer.slice() == "(*)" && !ends_with_header(lexer.source(), tokens) =>
        {
            scan_nested_comment(lexer)
        }
        _ => kind,
    }
}

/// Whether the `%` that `lexer` has just scanned, after `tokens` on the same line, starts a comment.
/// It does where it cannot be a remainder: it has no left operand or, in a file that already has a
/// `%` comment, no right operand.
fn starts_trailing_comment(lexer: &Lexer<TokenKind>, tokens: &[Token]) -> bool {
    use TokenKind::*;
    let previous = tokens.last().map_or(Semicolon, |token| token.kind);
    matches!(previous, Semicolon | OpenBrace | CloseBrace | CloseLabel | Do | Then | Else)
        || (lexer.slice() == "%" && ends_with_delimiter_word(lexer.source(), tokens))
        || (lexer.extras.has_percent_comment && {
            let operand = Fragment::scan_line(lexer.remainder());
            !operand.is_empty() && !operand.could_be_right_operand()
        })
}

/// Whether `tokens` ends with the `is` of a procedure, or with a `begin`, `skip` or closing keyword
/// that starts a line and is not a variable.
fn ends_with_delimiter_word(text: &str, tokens: &[Token]) -> bool {
    let Some((&last, before)) = tokens.split_last() else { return false };
    if !last.starts_line {
        return is_word(text, last, "is")
            && before.last().is_some_and(|token| token.kind == TokenKind::CloseParen);
    }
    (last.kind.is_closer() || matches!(last.kind, TokenKind::Begin | TokenKind::Skip))
        && !expects_operand(before)
}

/// Whether the last of `tokens` is a keyword that a condition follows.
fn ends_with_header(text: &str, tokens: &[Token]) -> bool {
    tokens.last().is_some_and(|&token| {
        matches!(token.kind, TokenKind::If | TokenKind::While)
            || ELSE_IF_WORDS.iter().any(|word| is_word(text, token, word))
    })
}

/// Changes each `[` that a `CloseLabel` matches to `OpenLabel`.
fn mark_label_brackets(tokens: &mut [Token]) {
    let mut open_indices = Vec::new();
    for index in 0..tokens.len() {
        match tokens[index].kind {
            TokenKind::OpenBracket => open_indices.push(index),
            TokenKind::CloseBracket => _ = open_indices.pop(),
            TokenKind::CloseLabel => {
                if let Some(open_index) = open_indices.pop() {
                    tokens[open_index].kind = TokenKind::OpenLabel;
                }
            }
            _ => {}
        }
    }
}
