//! Random token-level and line-level mutations of source text.
//!
//! The mutator has no grammar, but it usually replaces a token with one of the same class, so that
//! many mutants are still valid programs.

use fastrand::Rng;

/// A replacement token is copied from at most this many tokens away, so that it is often in scope.
const MAX_TOKEN_DISTANCE: usize = 100;

/// Lines are inserted at most this many lines from the line that was selected.
const MAX_LINE_DISTANCE: usize = 12;

/// Small integers, and integers at the limits of machine words.
const BOUNDARY_INTEGERS: &[&str] =
    &["0", "1", "2", "64", "4294967296", "9223372036854775807", "9223372036854775808"];

/// Edge cases for a lexer: control characters, non-ASCII text, unbalanced delimiters and so on.
const LEXER_EDGE_CASES: &[&str] = &[
    "\u{a0}", "\u{feff}", "\0", "\r", "\n", "\t", "é", "λ", "😀", "\"", "'", "`", "\\", "(", ")",
    "{", "}", "[", "]", "(*", "/*", "//", "#", "-", ".", ",", ":", ";", "@", "%", "<", "=",
    "1e999",
];

/// Sets of tokens that are syntactically interchangeable in at least one language.
const TOKEN_CLASSES: &[&[&str]] = &[
    &["+", "-", "*", "/", "%"],
    &["<", ">", "<=", ">=", "==", "!="],
    &["add", "sub", "mul", "div"],
    &["lt", "le", "gt", "ge", "eq"],
    &["and", "or"],
    &["true", "false", "null"],
    &["int", "i64", "bool", "any", "float"],
    &["assert", "assume", "print", "free"],
    &["return", "halt()", "unreachable()", "break", "continue"],
    &["fun", "ssa fun"],
    &["if", "while"],
];

/// Returns `text` with one mutation. `donor` is a program in the same language, whose lines may be
/// spliced in.
pub fn mutate_text(rng: &mut Rng, text: &str, donor: &str) -> String {
    match rng.u8(..20) {
        _ if text.is_empty() => donor.into(),
        0 => text[..text.floor_char_boundary(rng.usize(..text.len()))].into(),
        1..12 => replace_token(rng, text),
        _ => mutate_lines(rng, text, donor),
    }
}

/// Replaces or deletes one token other than whitespace.
fn replace_token(rng: &mut Rng, text: &str) -> String {
    let mut tokens = tokenize(text);
    let indices: Vec<_> =
        (0..tokens.len()).filter(|&index| !tokens[index].trim().is_empty()).collect();
    let Some(index) = rng.choice(indices) else { return text.into() };
    let token = tokens[index];
    let window_end = tokens.len().min(index + MAX_TOKEN_DISTANCE);
    let window = &tokens[index.saturating_sub(MAX_TOKEN_DISTANCE)..window_end];
    let token_class = TOKEN_CLASSES.iter().find(|class| class.contains(&token));
    let candidates = match (rng.u8(..10), token_class) {
        (0, _) => vec![""],
        (1, _) => LEXER_EDGE_CASES.to_vec(),
        (_, Some(class)) => class.to_vec(),
        (2, _) => BOUNDARY_INTEGERS.to_vec(),
        _ if token.parse::<u64>().is_ok() => BOUNDARY_INTEGERS.to_vec(),
        _ if is_identifier(token) => {
            window.iter().copied().filter(|other| is_identifier(other)).collect()
        }
        _ => window.to_vec(),
    };
    tokens[index] = rng.choice(candidates).expect("the window contains the token itself");
    tokens.concat()
}

fn is_identifier(token: &str) -> bool {
    token.starts_with(char::is_alphabetic) || token.starts_with('%')
}

/// Deletes, moves or duplicates a range of lines, or splices in lines of `donor`.
fn mutate_lines(rng: &mut Rng, text: &str, donor: &str) -> String {
    let mut lines: Vec<&str> = text.lines().collect();
    let start = rng.usize(..lines.len());
    let length = if rng.bool() { 1 } else { rng.usize(1..8) };
    let range = start..lines.len().min(start + length);
    let inserted_lines: Vec<&str> = match rng.u8(..8) {
        0..2 => {
            lines.drain(range);
            Vec::new()
        }
        2..5 => lines.drain(range).collect(),
        5..7 => lines[range].to_vec(),
        _ => donor.lines().skip(rng.usize(..=donor.lines().count())).take(length).collect(),
    };
    let insertion_index = (start + rng.usize(..2 * MAX_LINE_DISTANCE))
        .saturating_sub(MAX_LINE_DISTANCE)
        .min(lines.len());
    lines.splice(insertion_index..insertion_index, inserted_lines);
    lines.join("\n")
}

/// Splits `text` into identifiers, numbers, comparison operators and single characters, whose
/// concatenation is `text`.
fn tokenize(mut text: &str) -> Vec<&str> {
    let is_identifier_char = |c: char| c.is_alphanumeric() || "_%.".contains(c);
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let length = match first {
            '<' | '>' | '=' | '!' if text[1..].starts_with('=') => 2,
            '.' => 1,
            _ if is_identifier_char(first) => {
                text.find(|c| !is_identifier_char(c)).unwrap_or(text.len())
            }
            _ => first.len_utf8(),
        };
        let (token, rest) = text.split_at(length);
        tokens.push(token);
        text = rest;
    }
    tokens
}
