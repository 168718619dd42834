//! Rejects comments that are code in another language, where ignoring them could change the result.
//!
//! | Text | Other reading |
//! |---|---|
//! | `#define N 10`, `#include <f>`, `#if 0` | A C preprocessor directive |
//! | `#assert(x == 1)`, `#assume x > 0` | A specification |
//! | `while a # b do` | Modula-2's inequality operator |
//! | `n = n // 2` | Python's floor division |
//! | `% 2` on a line of its own | A remainder |
//!
//! Prose is always a comment, whatever its first word.

mod division;
mod remainder;

use std::cell::OnceCell;

use imp_ir::{Diagnostic, Span};
use rustc_hash::FxHashSet;

use super::fragment::Fragment;
use super::lexer::Comment;
use super::token::{Token, TokenKind};

const SPECIFICATION_KEYWORDS: [&str; 5] = ["assert", "assume", "invariant", "requires", "ensures"];

/// Returns an error for each of `comments` that could also be read as code, in source order.
pub(super) fn find_ambiguous_comments(
    text: &str,
    tokens: &[Token],
    comments: &[Comment],
) -> Vec<Diagnostic> {
    let checker = CommentChecker {
        text,
        tokens,
        comments,
        identifiers: OnceCell::new(),
        conventions: OnceCell::new(),
    };
    let mut errors: Vec<_> =
        comments.iter().filter_map(|comment| checker.check_comment(comment)).collect();
    errors.extend(checker.find_ambiguous_remainders());
    errors.sort_by_key(|error| error.span);
    errors
}

struct CommentChecker<'a> {
    text: &'a str,
    tokens: &'a [Token],
    comments: &'a [Comment],
    /// The identifiers of the program, computed on first use.
    identifiers: OnceCell<FxHashSet<&'a str>>,
    conventions: OnceCell<division::SlashConventions>,
}

impl<'a> CommentChecker<'a> {
    fn check_comment(&self, comment: &Comment) -> Option<Diagnostic> {
        let lexeme = self.slice(comment.span);
        if let Some(body) = lexeme.strip_prefix('#') {
            if self.continues_header(comment, body) {
                return Some(diagnose_inequality_comment(comment));
            }
            return self.check_directive(comment, body);
        }
        if let Some(body) = lexeme.strip_prefix("//")
            && (self.continues_header(comment, body) || self.could_be_division(comment, body))
        {
            return Some(diagnose_division_comment(comment));
        }
        if let Some(body) = lexeme.strip_prefix('%') {
            return self.check_percent_comment(comment, body);
        }
        None
    }

    fn slice(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    /// Whether `word` is an identifier of the program.
    fn is_identifier(&self, word: &str) -> bool {
        let identifiers = self.identifiers.get_or_init(|| {
            let names = self.tokens.iter().filter(|token| token.kind == TokenKind::Name);
            names.map(|token| self.slice(token.span)).collect()
        });
        identifiers.contains(word)
    }

    /// Returns the tokens that precede `comment` on its line, after the last `;`, if they end in an
    /// operand.
    fn find_left_context(&self, comment: &Comment) -> Option<&'a [Token]> {
        let preceding = &self.tokens[..comment.next_token_index];
        if comment.starts_line || !preceding.last()?.kind.ends_operand() {
            return None;
        }
        let is_boundary = |token: &Token| token.starts_line || token.kind == TokenKind::Semicolon;
        Some(&preceding[preceding.iter().rposition(is_boundary).unwrap_or(0)..])
    }

    /// Whether `body`, the text of `comment`, could be the rest of the condition of an `if` or a
    /// `while`, up to and including its `then` or `do`.
    fn continues_header(&self, comment: &Comment, body: &str) -> bool {
        use TokenKind::*;
        let Some(context) = self.find_left_context(comment) else { return false };
        let keyword = context.iter().rfind(|token| matches!(token.kind, If | While | Then | Do));
        if !keyword.is_some_and(|token| matches!(token.kind, If | While)) {
            return false;
        }
        let fragment = Fragment::scan(body);
        matches!(fragment.terminator, Do | Then)
            && fragment.is_expression()
            && fragment.names().all(|name| self.is_identifier(name))
    }

    /// Returns an error if `body`, the text after the `#` of `comment`, parses as a specification
    /// or a preprocessor directive.
    fn check_directive(&self, comment: &Comment, body: &str) -> Option<Diagnostic> {
        let (word, arguments) = split_first_word(body);
        let is_adjacent = body.starts_with(word);
        let is_upper_case = word.bytes().all(|byte| byte.is_ascii_uppercase());
        let keyword = if is_upper_case { &word.to_ascii_lowercase() } else { word };

        let (reading, fix) = if is_adjacent
            && SPECIFICATION_KEYWORDS.contains(&keyword)
            && self.is_code(arguments)
        {
            ("a specification", "to check or assume a condition, write `assert b` or `assume b`")
        } else if comment.starts_line && self.is_directive(keyword, arguments, is_adjacent) {
            ("a preprocessor directive", "there is no preprocessor: a constant is `global N = 10`")
        } else {
            return None;
        };
        let span = make_prefix_span(comment, 1 + body.len() - arguments.len());
        let message = format!("`#{word}` could be {reading} or a comment");
        Some(Diagnostic::new(span, message).with_help(format!("{fix}; for a comment, write `//`")))
    }

    /// Whether `keyword` and `arguments` form a C directive that defines, includes or excludes
    /// code. `is_adjacent` is whether `keyword` follows the `#` with no space.
    fn is_directive(&self, keyword: &str, arguments: &str, is_adjacent: bool) -> bool {
        let is_empty = |text| Fragment::scan(text).is_empty();
        let (name, rest) = split_first_word(arguments);
        match keyword {
            "define" if name.is_empty() => false,
            "define" if is_empty(rest) => is_adjacent && is_macro_name(name),
            "define" if self.is_identifier(name) || is_macro_name(name) => {
                rest.starts_with('(') || self.is_code(rest)
            }
            "define" => self.is_code(rest) && Fragment::scan(rest).names().next().is_none(),
            "include" | "import" => arguments.trim_start().starts_with(['<', '"']),
            "ifdef" | "ifndef" | "undef" => !name.is_empty() && is_empty(rest),
            "if" | "elif" if is_adjacent => name == "defined" || self.is_code(arguments),
            // `# if x > 0` is a common way to describe a branch.
            "if" => matches!(name, "0" | "1") && is_empty(rest),
            "endif" => is_adjacent && is_empty(arguments),
            _ => false,
        }
    }

    /// Whether `text` is an expression and not prose. A phrase such as `not empty` is also well
    /// formed, so the expression must contain a comparison, or only identifiers and macro names.
    fn is_code(&self, text: &str) -> bool {
        let fragment = Fragment::scan(text);
        let is_known = |name| self.is_identifier(name) || is_macro_name(name);
        fragment.is_whole_expression()
            && (fragment.has_comparison() || fragment.names().all(is_known))
    }
}

/// Splits `text` into its first word, which may be empty, and the text after that word.
fn split_first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
}

/// Whether `word` is in upper case, as C macro names conventionally are.
fn is_macro_name(word: &str) -> bool {
    word.contains(char::is_uppercase) && !word.contains(char::is_lowercase)
}

/// Returns the span of the first `length` bytes of `comment`.
fn make_prefix_span(comment: &Comment, length: usize) -> Span {
    Span { start: comment.span.start, end: comment.span.start + length as u32 }
}

fn diagnose_inequality_comment(comment: &Comment) -> Diagnostic {
    Diagnostic::new(make_prefix_span(comment, 1), "`#` could mean \"not equal\" or start a comment")
        .with_help("to compare, write `!=`; for a comment, write `//`")
}

fn diagnose_division_comment(comment: &Comment) -> Diagnostic {
    Diagnostic::new(
        make_prefix_span(comment, 2),
        "`//` could be an integer division or start a comment",
    )
    .with_help("to divide, write `/`; for a comment, write `#`, or `;` before the `//`")
}
