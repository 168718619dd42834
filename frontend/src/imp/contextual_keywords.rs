//! Contextual keywords: words that are keywords in one textbook and identifiers elsewhere.
//!
//! Each is a keyword only if its uses in the whole file show that it is not a variable.

use imp_ir::{Symbol, Symbols};

use super::dialect::expects_operand;
use super::token::{ELSE_IF_WORDS, Token, TokenKind, starts_with_assignment};

/// Maximum number of tokens between `var` and `in`. It keeps the search for `var` linear.
const MAX_DECLARATION_TOKENS: usize = 1000;

/// Whether the word between the tokens `before` and `after` is used as a keyword.
type UsageTest = fn(before: &[Token], after: &[Token]) -> bool;

/// Synonyms and other optional keywords. A program's own variable or function takes precedence.
const OPTIONAL_KEYWORDS: [(&[&str], TokenKind, UsageTest); 9] = [
    (&["function", "procedure", "void"], TokenKind::Fun, precedes_signature),
    (&["let"], TokenKind::Var, precedes_name),
    (&ELSE_IF_WORDS, TokenKind::ElseIf, precedes_condition),
    (&["goto"], TokenKind::Goto, precedes_name),
    (&["mod"], TokenKind::Percent, is_between_operands),
    (&["div"], TokenKind::Slash, is_between_operands),
    (&["forall"], TokenKind::Forall, precedes_bound_variable),
    (&["exists"], TokenKind::Exists, precedes_bound_variable),
    (&["in"], TokenKind::In, follows_declaration),
];

/// Assigns the contextual keywords their token kinds, and a final `.` the kind `FullStop`.
pub(super) fn resolve_keywords(tokens: &mut [Token], symbols: &Symbols) {
    for (words, kind, is_keyword) in OPTIONAL_KEYWORDS {
        for word in words.iter().flat_map(|&word| [word.to_owned(), word.to_ascii_uppercase()]) {
            let indices = find_occurrences(tokens, symbols, &[&word]);
            resolve_optional_keyword(tokens, indices, kind, is_keyword);
        }
    }
    if let Some(is) = symbols.find("is").or_else(|| symbols.find("IS")) {
        resolve_procedure_is(tokens, is);
    }
    // Nielson and Nielson's truth values.
    for (word, value) in [("tt", TokenKind::True), ("ff", TokenKind::False)] {
        let indices = find_occurrences(tokens, symbols, &[word]);
        resolve_boolean_literal(tokens, indices, value);
    }
    // The `if` of earlier editions of Software Foundations.
    let indices = find_occurrences(tokens, symbols, &["TEST", "IFB"]);
    resolve_if_keyword(tokens, indices);
    if let [.., dot, _] = tokens
        && dot.kind == TokenKind::Dot
    {
        dot.kind = TokenKind::FullStop;
    }
}

/// Changes the kind of the word at each of `indices` that passes `is_keyword` to `kind`, unless the
/// program assigns that word or defines it as a function.
fn resolve_optional_keyword(
    tokens: &mut [Token],
    indices: Vec<usize>,
    kind: TokenKind,
    is_keyword: UsageTest,
) {
    let is_definition = |&index: &usize| {
        starts_with_assignment(&tokens[index + 1..]) || is_function_definition(tokens, index)
    };
    if indices.iter().any(is_definition) {
        return;
    }
    for index in indices {
        if is_keyword(&tokens[..index], &tokens[index + 1..]) {
            tokens[index].kind = kind;
        }
    }
}

/// Whether the word at `index` is the name in a function's signature.
pub(super) fn is_function_definition(tokens: &[Token], index: usize) -> bool {
    use TokenKind::*;
    match (&tokens[..index], &tokens[index..]) {
        ([.., keyword], _) if keyword.kind == Fun => true,
        (before, [name, next, ..]) if next.kind == OpenParen && !name.starts_line => match before {
            [.., open, close] if close.kind == CloseBracket => open.kind == OpenBracket,
            [.., result_type] => matches!(result_type.kind, Int | Bool),
            [] => false,
        },
        _ => false,
    }
}

fn precedes_name(before: &[Token], after: &[Token]) -> bool {
    let next = after[0];
    let is_name = next.kind.may_be_name() || next.kind.is_closer() || next.kind == TokenKind::Begin;
    is_name && !next.starts_line && !expects_operand(before)
}

fn precedes_signature(before: &[Token], after: &[Token]) -> bool {
    precedes_name(before, after) && after[1].kind == TokenKind::OpenParen
}

fn precedes_condition(before: &[Token], after: &[Token]) -> bool {
    let next = after[0].kind;
    (next.starts_operand() || matches!(next, TokenKind::Star | TokenKind::OpenLabel))
        && !expects_operand(before)
}

fn is_between_operands(before: &[Token], after: &[Token]) -> bool {
    before.last().is_some_and(|previous| previous.kind.ends_operand())
        && after[0].kind.starts_operand()
        && !after[0].starts_line
}

fn precedes_bound_variable(_: &[Token], after: &[Token]) -> bool {
    after[0].kind == TokenKind::Name
        && !after[0].starts_line
        && matches!(after[1].kind, TokenKind::Comma | TokenKind::Colon)
}

/// Whether `before` ends with a `var` declaration that has an initialiser.
fn follows_declaration(before: &[Token], _: &[Token]) -> bool {
    use TokenKind::*;
    let Some(last) = before.last() else { return false };
    let is_boundary = |token: &Token| {
        token.kind == Semicolon
            || (token.kind.is_keyword() && !matches!(token.kind, True | False | Int | Bool))
    };
    let mut declaration = before.iter().rev().take(MAX_DECLARATION_TOKENS);
    (last.kind.ends_operand() || matches!(last.kind, True | False | CloseBrace | Choice | Star))
        && !last.starts_line
        && declaration
            .clone()
            .take_while(|token| !is_boundary(token))
            .any(|t| t.kind.is_assignment())
        && declaration.find(|token| is_boundary(token)).is_some_and(|token| token.kind == Var)
}

/// Changes the kind of each word `is` that follows a parameter list to `Is`.
fn resolve_procedure_is(tokens: &mut [Token], is: Symbol) {
    let mut signature_depth = None;
    for index in 0..tokens.len() - 1 {
        signature_depth = match (tokens[index].kind, signature_depth) {
            (TokenKind::Fun, _) => Some(0_usize),
            (TokenKind::OpenParen, Some(depth)) => Some(depth + 1),
            (TokenKind::CloseParen, Some(1)) => {
                let next = tokens[index + 1];
                let is_word = next.kind == TokenKind::Name && next.symbol == is;
                if is_word && !starts_with_assignment(&tokens[index + 2..]) {
                    tokens[index + 1].kind = TokenKind::Is;
                }
                None
            }
            (TokenKind::CloseParen, Some(depth)) => depth.checked_sub(1),
            // A variable named `proc` has no signature.
            (kind, Some(0)) if !kind.may_be_name() => None,
            (_, depth) => depth,
        };
    }
}

/// Returns the indices of the identifiers in `words`. `EndOfFile` follows, so `index + 1` is valid.
pub(super) fn find_occurrences(tokens: &[Token], symbols: &Symbols, words: &[&str]) -> Vec<usize> {
    let words: Vec<Symbol> = words.iter().filter_map(|word| symbols.find(word)).collect();
    // The lexer has interned every identifier, so most files need no scan.
    if words.is_empty() {
        return Vec::new();
    }
    let is_word = |token: &Token| token.kind == TokenKind::Name && words.contains(&token.symbol);
    (0..tokens.len()).filter(|&index| is_word(&tokens[index])).collect()
}

/// Changes the kind of the word at `indices` to `value` if the file uses it only as a condition.
fn resolve_boolean_literal(tokens: &mut [Token], indices: Vec<usize>, value: TokenKind) {
    use TokenKind::*;
    let is_condition = |&index: &usize| {
        let before = tokens[..index].iter().rfind(|token| token.kind != OpenParen);
        let after = tokens[index + 1..].iter().find(|token| token.kind != CloseParen);
        let takes_integer_operands = |kind: TokenKind| kind.is_infix() && !matches!(kind, And | Or);
        before
            .is_some_and(|token| matches!(token.kind, If | ElseIf | While | Until | Not | And | Or))
            && !after.is_some_and(|token| takes_integer_operands(token.kind))
            && !matches!(tokens[index + 1].kind, OpenParen | OpenBracket)
    };
    if indices.iter().all(is_condition) {
        for index in indices {
            tokens[index].kind = value;
        }
    }
}

/// Changes the kind of the words at `indices` to `If` if none is assigned and the file has more
/// `then` than `if` tokens.
fn resolve_if_keyword(tokens: &mut [Token], indices: Vec<usize>) {
    let is_target = |&index: &usize| starts_with_assignment(&tokens[index + 1..]);
    if indices.is_empty() || indices.iter().any(is_target) {
        return;
    }
    let count = |kind| tokens.iter().filter(|token| token.kind == kind).count();
    if count(TokenKind::Then) > count(TokenKind::If) {
        for index in indices {
            tokens[index].kind = TokenKind::If;
        }
    }
}
