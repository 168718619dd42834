//! Distinguishes Python's floor division, `h = n // 2`, from a comment that states a value,
//! `y := x + 1 // 7`. Both are well formed, so the statement and the rest of the file decide.

use super::CommentChecker;
use crate::imp::fragment::Fragment;
use crate::imp::lexer::Comment;
use crate::imp::token::{Token, TokenKind};

/// The properties of the whole file that determine whether `//` is a division.
pub(super) struct SlashConventions {
    /// Whether the file divides with `/` or `/=`.
    has_division: bool,
    /// Whether the file is written like Python: no `//` is certainly a comment, and it has `#`
    /// comments or never assigns with `:=`.
    resembles_python: bool,
}

impl<'a> CommentChecker<'a> {
    /// Whether the `//` of `comment` could plausibly divide the value of an assignment, `return` or
    /// `print` by `body`.
    pub(super) fn could_be_division(&self, comment: &Comment, body: &str) -> bool {
        use TokenKind::*;
        let Some((context, divisor)) = self.find_operands(comment, body) else { return false };
        let precedes_value =
            |token: &Token| token.kind.is_assignment() || matches!(token.kind, Return | Print);
        let Some(index) = context.iter().rposition(precedes_value) else { return false };
        let (operator, value) = (context[index].kind, &context[index + 1..]);
        let target = match context[..index].last() {
            Some(token) if matches!(operator, Assign | Equals) => Some(self.slice(token.span)),
            _ => None,
        };
        // As a comment, `n := n // 2` would leave a statement that has no effect.
        if matches!(value, [source] if Some(self.slice(source.span)) == target) {
            return true;
        }
        let is_print_call = operator == Print && is_parenthesised(value);
        if is_print_call || self.is_description(target, value, &divisor) {
            return false;
        }
        // As a comment, `mid := (lo + hi) // 2` would leave redundant parentheses.
        let conventions = self.conventions.get_or_init(|| self.collect_conventions());
        !conventions.has_division && (conventions.resembles_python || is_parenthesised(value))
    }

    /// Returns the left context of `comment` and the fragment of its `body`, if the former ends in
    /// an operand and the latter is an arithmetic expression over the program's identifiers.
    fn find_operands<'b>(
        &self,
        comment: &Comment,
        body: &'b str,
    ) -> Option<(&'a [Token], Fragment<'b>)> {
        let context = self.find_left_context(comment)?;
        let divisor = Fragment::scan(body);
        let is_arithmetic = divisor.is_whole_expression()
            && divisor.is_arithmetic()
            && divisor.names().all(|name| self.is_identifier(name));
        if is_arithmetic { Some((context, divisor)) } else { None }
    }

    /// Whether `comment` names the `target`, as in `x = y // x`, or describes a `value` that has no
    /// variable, as in `x = 2 + 3 // 5` and `x = 1 // n`.
    fn is_description(&self, target: Option<&str>, value: &[Token], comment: &Fragment) -> bool {
        use TokenKind::*;
        match (value, comment.as_single_token()) {
            (_, Some((Name, name))) if Some(name) == target => true,
            ([literal], Some((Number, digits))) if literal.kind == Number => {
                self.slice(literal.span) == digits
            }
            _ => !(0..value.len()).any(|index| {
                let is_callee = value.get(index + 1).is_some_and(|next| next.kind == OpenParen);
                value[index].kind == Name && !is_callee
            }),
        }
    }

    fn collect_conventions(&self) -> SlashConventions {
        let has_token = |kind| self.tokens.iter().any(|token| token.kind == kind);
        let has_hash_comment =
            self.comments.iter().any(|comment| self.slice(comment.span).starts_with('#'));
        let has_slash_comment = self.comments.iter().any(|comment| {
            let body = self.slice(comment.span).strip_prefix("//");
            body.is_some_and(|body| self.find_operands(comment, body).is_none())
        });
        SlashConventions {
            has_division: has_token(TokenKind::Slash) || has_token(TokenKind::SlashAssign),
            resembles_python: !has_slash_comment
                && (has_hash_comment || !has_token(TokenKind::Assign)),
        }
    }
}

/// Whether one pair of parentheses encloses all of `tokens`.
fn is_parenthesised(tokens: &[Token]) -> bool {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate() {
        match token.kind {
            TokenKind::OpenParen => depth += 1,
            TokenKind::CloseParen => depth -= 1,
            _ => {}
        }
        if depth <= 0 {
            return index > 0 && index + 1 == tokens.len();
        }
    }
    false
}
