//! Distinguishes a remainder from a comment that starts with `%`.

use imp_ir::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::{CommentChecker, make_prefix_span};
use crate::imp::fragment::Fragment;
use crate::imp::lexer::Comment;
use crate::imp::token::{Token, TokenKind};

impl CommentChecker<'_> {
    /// Returns an error if `comment`, whose text after the `%` is `body`, could continue the
    /// expression on the previous line.
    pub(super) fn check_percent_comment(
        &self,
        comment: &Comment,
        body: &str,
    ) -> Option<Diagnostic> {
        let operand = body.strip_prefix('=').unwrap_or(body);
        let is_ambiguous = comment.starts_line
            && ends_with_operand(&self.tokens[..comment.next_token_index])
            && Fragment::scan(operand).could_be_right_operand();
        is_ambiguous.then(|| {
            let help = "for a comment, write `//`; for a remainder, end the previous line with `%`";
            diagnose_percent(make_prefix_span(comment, 1)).with_help(help)
        })
    }

    /// Returns an error for each remainder that ends its line, as in `i := i - 1 % 3`, if the file
    /// also has a `%` comment at the end of a line of code. Any `%` comment suffices if the divisor is
    /// a word that occurs nowhere else, as in `n := 5 % input`.
    pub(super) fn find_ambiguous_remainders(&self) -> Vec<Diagnostic> {
        let comments = self.comments.iter().filter(|it| self.slice(it.span).starts_with('%'));
        let Some(comment) = comments.min_by_key(|it| it.starts_line) else { return Vec::new() };
        let mut word_counts = FxHashMap::<&str, usize>::default();
        for token in self.tokens.iter().filter(|token| token.kind == TokenKind::Name) {
            *word_counts.entry(self.slice(token.span)).or_default() += 1;
        }
        let ends_line = |token: &&Token| {
            let rest = Fragment::scan_line(&self.text[token.span.range().end..]);
            let is_unique_word =
                rest.as_single_token().is_some_and(|(_, word)| word_counts.get(word) == Some(&1));
            rest.terminator == TokenKind::EndOfFile
                && rest.is_expression()
                && (!comment.starts_line || is_unique_word)
        };
        let diagnose = |token: &Token| {
            diagnose_percent(token.span)
                .with_related(make_prefix_span(comment, 1), "this `%` starts a comment")
                .with_help("for a comment, write `//`; for a remainder, write `mod`")
        };
        let operators = self.tokens.iter().filter(|token| token.kind == TokenKind::Percent);
        operators.filter(ends_line).map(diagnose).collect()
    }
}

/// Whether `tokens` ends with an operand, which may be a keyword that is used as a variable.
fn ends_with_operand(tokens: &[Token]) -> bool {
    match tokens {
        [.., last] if last.kind.ends_operand() => true,
        [.., operator, last] if last.kind.is_keyword() => {
            operator.kind.is_infix() || operator.kind.is_assignment()
        }
        _ => false,
    }
}

fn diagnose_percent(span: Span) -> Diagnostic {
    Diagnostic::new(span, "`%` could start a comment or be a remainder")
}
