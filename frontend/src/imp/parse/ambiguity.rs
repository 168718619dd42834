//! Rejects operators, literals and names that have two plausible readings with different results.
//! Each error states both readings, and how to write each of them unambiguously.

use imp_ir::{Diagnostic, Span, Symbol, Symbols};
use rustc_hash::FxHashMap;

use super::{ParseResult, Parser};
use crate::imp::ast::{Expr, ExprKind, IntegerAmbiguity, IntegerAmbiguityKind, Operator};
use crate::imp::contextual_keywords::find_occurrences;
use crate::imp::token::{Token, TokenKind, starts_with_pair};

impl Parser<'_> {
    pub(super) fn at_double_minus(&self) -> bool {
        starts_with_pair(self.remaining_tokens(), TokenKind::Minus, TokenKind::Minus)
    }

    /// Whether the `--` at the current token is followed directly by another token.
    pub(super) fn is_double_minus_attached(&self) -> bool {
        self.peek_nth(1).span.end == self.peek_nth(2).span.start
    }

    /// Whether the `--` at the current token, which follows an operand, subtracts a negation. It
    /// does only if it is adjacent to both operands, as in `5--1`. In `if (c)--x` it decrements.
    pub(super) fn is_double_minus_subtraction(&self) -> bool {
        let previous = self.previous();
        let has_right_operand = match self.peek_nth(2).kind {
            TokenKind::Number | TokenKind::OpenParen => true,
            TokenKind::Name => previous.kind != TokenKind::CloseParen,
            _ => false,
        };
        has_right_operand
            && previous.span.end == self.peek().span.start
            && self.is_double_minus_attached()
    }

    /// Whether `--target`, which has just been parsed, is a decrement and not a comment.
    /// `is_attached` is whether `target` follows the `--` with no space.
    pub(super) fn is_decrement(&self, target: &Expr, is_attached: bool) -> bool {
        let next = self.peek();
        if !next.starts_line {
            // A comment would include the closing bracket.
            let closes_bracket = matches!(next.kind, TokenKind::CloseParen | TokenKind::CloseBrace);
            let ends_statement = self.at_sequence_end()
                || matches!(
                    next.kind,
                    TokenKind::Semicolon | TokenKind::Comma | TokenKind::OpenBrace
                );
            return closes_bracket || (is_attached && ends_statement);
        }
        // A word that occurs nowhere else, as in `--TODO`, is probably not a variable.
        let is_unique_word = matches!(target.kind, ExprKind::Variable(name)
            if name.span.range().len() > 1 && self.count_occurrences(name.symbol) == 1);
        is_attached && !is_unique_word
    }

    fn count_occurrences(&self, word: Symbol) -> usize {
        let counts = self.word_counts.get_or_init(|| {
            let mut counts = FxHashMap::default();
            for token in &self.tokens {
                *counts.entry(token.symbol).or_default() += 1;
            }
            counts
        });
        counts[&word]
    }

    pub(super) fn diagnose_double_minus(span: Span) -> Diagnostic {
        Diagnostic::new(span, "`--` could start a comment, be a decrement, or be two minus signs")
            .with_help(
                "for a comment, write `//`; to decrement, write `--x` or `x--` as a statement of \
                 its own; to subtract or negate a negation, write `- -x`",
            )
    }

    /// Returns an error if the current token, which is unexpected, starts a comment in another
    /// language.
    pub(super) fn diagnose_foreign_comment(&self) -> Option<Diagnostic> {
        let token = self.peek();
        let span = token.span.to(self.peek_nth(1).span);
        self.at_double_minus().then(|| Self::diagnose_double_minus(span))
    }

    /// Records that the syntax at `span` is ambiguous if `operand` is an integer.
    pub(super) fn record_integer_ambiguity(
        &mut self,
        operand: &Expr,
        kind: IntegerAmbiguityKind,
        span: Span,
    ) {
        self.integer_ambiguities.insert(operand.span, IntegerAmbiguity { kind, span });
    }

    /// Checks `left operator right`, where `operator` is a conjunction or a disjunction.
    pub(super) fn check_logical_operator(
        &mut self,
        operator: Token,
        operands: [&Expr; 2],
    ) -> ParseResult<()> {
        if !matches!(self.lexeme(operator), "&" | "|") {
            return Ok(());
        }
        for operand in operands {
            if let ExprKind::And([first, ..]) = operand.kind
                && !operand.is_parenthesised_operation()
                && self.lexeme(self.tokens_after(first.span)[0]) == "&&"
            {
                let message = "`|` could bind more tightly than `&&`, as in C, or less tightly";
                let error = Diagnostic::new(operator.span, message);
                return Err(error.with_help("write `||`, or add parentheses").into());
            }
            let kind = IntegerAmbiguityKind::BitwiseOperator;
            self.record_integer_ambiguity(operand, kind, operator.span);
        }
        Ok(())
    }

    /// Records the ambiguities of the logical negation `operator operand`.
    pub(super) fn check_logical_not(&mut self, operator: Token, operand: &Expr) {
        let is_arithmetic = |expr: &Expr| {
            use Operator::*;
            let is_operation = matches!(
                expr.kind,
                ExprKind::Chain(_) | ExprKind::Binary(Add | Sub | Mul | Div | Rem, _)
            );
            is_operation && !expr.is_parenthesised_operation()
        };
        let (kind, operand) = match (self.lexeme(operator), operand.kind) {
            ("~", _) => (IntegerAmbiguityKind::BitwiseOperator, operand),
            ("!", _) if is_arithmetic(operand) => (IntegerAmbiguityKind::NotPrecedence, operand),
            ("!", ExprKind::Binary(_, [left, right])) if !operand.is_parenthesised_operation() => {
                let comparison = self.lexeme(self.tokens_after(left.span)[0]);
                // Both readings of `!x == 0` have the same value.
                let is_zero_test = matches!(right.kind, ExprKind::Int(0)) && !is_arithmetic(left);
                if !matches!(comparison, "==" | "!=") || is_zero_test {
                    return;
                }
                (IntegerAmbiguityKind::NotPrecedence, left)
            }
            _ => return,
        };
        self.record_integer_ambiguity(operand, kind, operator.span);
    }

    /// Rejects `x = y = 0` and `x <- y <- 0`. `operator` is the first token of the assignment
    /// operator, and `value` is the expression after it.
    pub(super) fn check_chained_assignment(
        &self,
        operator: Token,
        value: &Expr,
    ) -> ParseResult<()> {
        let ExprKind::Binary(Operator::Eq | Operator::Lt, [left, _]) = value.kind else {
            return Ok(());
        };
        if !left.is_assignable() || value.is_parenthesised_operation() {
            return Ok(());
        }
        let rest = self.tokens_after(left.span);
        let repeats_operator = match operator.kind {
            TokenKind::Equals => rest[0].kind == TokenKind::Equals,
            TokenKind::Lt => starts_with_pair(rest, TokenKind::Lt, TokenKind::Minus),
            _ => false,
        };
        if !repeats_operator {
            return Ok(());
        }
        Err(Diagnostic::new(rest[0].span, "this could be a chained assignment or a comparison")
            .with_help("write two assignments, or put the comparison in parentheses")
            .into())
    }

    /// Rejects the integer literal `token` if C would read it as an octal number of another value.
    pub(super) fn check_leading_zero(&self, token: Token) -> ParseResult<()> {
        let digits = self.lexeme(token);
        if !digits.starts_with('0')
            || digits.trim_start_matches('0').len() < 2
            || digits.contains(['8', '9'])
        {
            return Ok(());
        }
        Err(Diagnostic::new(token.span, "a number with a leading zero could be octal or decimal")
            .with_help("write it in decimal, without the leading zero")
            .into())
    }

    /// Rejects `tt` and `ff` where they could be truth values or inputs: the file never assigns
    /// them, and uses them neither only as conditions nor as numbers, functions or fields.
    pub(super) fn check_truth_value_names(&mut self, symbols: &Symbols) {
        for (word, literal) in [("tt", "true"), ("ff", "false")] {
            let indices = find_occurrences(&self.tokens, symbols, &[word]);
            let Some(first) = indices.first().map(|&index| self.tokens[index]) else { continue };
            let summaries = self.functions.iter().map(|function| &function.body.summary);
            let is_defined = self.type_names.contains(&first.symbol)
                || summaries.chain([&self.summary]).any(|s| s.assigned.contains(&first.symbol));
            if !is_defined && !indices.iter().any(|&index| self.excludes_boolean(index)) {
                let message = format!("`{word}` could be the truth value or an input variable");
                let help = format!("write `{literal}`, or rename the variable");
                self.report_error(Diagnostic::new(first.span, message).with_help(help));
            }
        }
    }

    /// Whether the tokens around the word at `index` show that it is not a boolean literal.
    fn excludes_boolean(&self, index: usize) -> bool {
        use TokenKind::*;
        let previous = self.tokens[..index].iter().rfind(|token| token.kind != OpenParen);
        let next = self.tokens[index + 1..].iter().find(|token| token.kind != CloseParen);
        let is_operator = |token: &Token| {
            matches!(token.kind, Plus | Minus | Star | Slash | Percent | Lt | Le | Gt | Ge | Dot)
        };
        previous.is_some_and(is_operator)
            || next.is_some_and(is_operator)
            || matches!(self.tokens[index + 1].kind, OpenParen | OpenBracket | Colon)
    }
}
