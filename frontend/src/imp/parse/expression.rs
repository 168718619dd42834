//! Expressions, parsed by precedence climbing. Consecutive operators of the same precedence form
//! one flat node.

use bumpalo::collections::String as ArenaString;
use imp_ir::{Diagnostic, Span};
use smallvec::{SmallVec, smallvec};

use super::{ParseResult, Parser};
use crate::imp::MAX_NESTING_DEPTH;
use crate::imp::ast::{
    Expr, ExprKind, FieldExpr, Ident, IndexExpr, IsExpr, Operator, OperatorChain, RecordLiteral,
};
use crate::imp::token::{TokenKind, is_word, starts_with_assignment, starts_with_pair};

/// Maximum number of digits in an integer literal. Conversion takes superlinear time.
const MAX_LITERAL_DIGITS: usize = 1_000_000;

/// Operator precedence, lowest first. `not` lies between `And` and `Comparison`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Iff,
    Implies,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Unary,
}

impl Precedence {
    fn next_higher(self) -> Precedence {
        match self {
            Precedence::Iff => Precedence::Implies,
            Precedence::Implies => Precedence::Or,
            Precedence::Or => Precedence::And,
            Precedence::And => Precedence::Comparison,
            Precedence::Comparison => Precedence::Sum,
            Precedence::Sum => Precedence::Product,
            Precedence::Product | Precedence::Unary => Precedence::Unary,
        }
    }
}

impl<'a> Parser<'a> {
    /// Parses the longest expression that starts at the current token.
    pub(super) fn parse_expression(&mut self) -> ParseResult<Expr<'a>> {
        self.parse_binary(Precedence::Iff)
    }

    pub(super) fn parse_boxed_expression(&mut self) -> ParseResult<&'a Expr<'a>> {
        Ok(self.arena.alloc(self.parse_expression()?))
    }

    /// Returns the precedence of the current token, or `None` if it is not a binary operator here.
    #[inline(always)]
    fn peek_precedence(&self) -> Option<Precedence> {
        use TokenKind::*;
        Some(match self.peek_kind() {
            Iff => Precedence::Iff,
            Implies => Precedence::Implies,
            Or => Precedence::Or,
            And => Precedence::And,
            Equals | Eq | Ne | Lt | Le | Gt | Ge => Precedence::Comparison,
            Name if !self.peek().starts_line && self.at_is_operator() => Precedence::Comparison,
            // There is no unary plus, so `++` can only start the next statement.
            Plus if starts_with_pair(self.remaining_tokens(), Plus, Plus) => return None,
            Minus if self.at_double_minus() && !self.is_double_minus_subtraction() => return None,
            Plus | Minus => Precedence::Sum,
            Star | Slash | Percent => Precedence::Product,
            _ => return None,
        })
    }

    /// Whether the current token is the operator `is`, and not a variable named `is` that starts a
    /// statement.
    #[inline(never)]
    fn at_is_operator(&self) -> bool {
        is_word(self.text, self.peek(), "is")
            && !starts_with_assignment(&self.remaining_tokens()[1..])
            && !matches!(self.peek_nth(1).kind, TokenKind::OpenBracket | TokenKind::Dot)
    }

    /// Parses the rest of `subject is T`.
    #[inline(never)]
    fn parse_type_test(&mut self, subject: Expr<'a>) -> ParseResult<ExprKind<'a>> {
        self.advance();
        self.uses_types = true;
        let ty = self.parse_unary_type()?;
        if self.peek_precedence() == Some(Precedence::Comparison) {
            return Err(self.diagnose_chained_comparison());
        }
        Ok(ExprKind::Is(self.arena.alloc(IsExpr { subject, ty })))
    }

    /// Consumes the current token, which must be an arithmetic or comparison operator.
    fn parse_operator(&mut self) -> Operator {
        match self.advance().kind {
            TokenKind::Equals | TokenKind::Eq => Operator::Eq,
            TokenKind::Ne => Operator::Ne,
            TokenKind::Lt => Operator::Lt,
            TokenKind::Le => Operator::Le,
            TokenKind::Gt => Operator::Gt,
            TokenKind::Ge => Operator::Ge,
            TokenKind::Plus => Operator::Add,
            TokenKind::Minus => Operator::Sub,
            TokenKind::Star => Operator::Mul,
            TokenKind::Slash => Operator::Div,
            TokenKind::Percent => Operator::Rem,
            kind => unreachable!("{kind:?} is not an arithmetic or comparison operator"),
        }
    }

    /// Parses an expression whose operators have at least `min_precedence`.
    fn parse_binary(&mut self, min_precedence: Precedence) -> ParseResult<Expr<'a>> {
        let mut left = self.parse_unary()?;
        while let Some(precedence) = self.peek_precedence().filter(|&found| found >= min_precedence)
        {
            let kind = match precedence {
                Precedence::Iff => self.parse_equivalence(left)?,
                Precedence::Implies => self.parse_implication(left)?,
                Precedence::Or => ExprKind::Or(self.parse_logical_operands(left, precedence)?),
                Precedence::And => ExprKind::And(self.parse_logical_operands(left, precedence)?),
                _ if self.peek_kind() == TokenKind::Name => self.parse_type_test(left)?,
                _ => {
                    let operator = self.parse_operator();
                    let right = self.parse_binary(precedence.next_higher())?;
                    if self.peek_precedence() == Some(precedence) {
                        self.parse_operator_chain(left, (operator, right), precedence)?
                    } else {
                        ExprKind::Binary(operator, self.arena.alloc([left, right]))
                    }
                }
            };
            left = Expr { kind, span: self.span_from(left.span) };
        }
        Ok(left)
    }

    /// Parses the rest of `left <==> right`, as `(not left) = (not right)`.
    #[inline(never)]
    fn parse_equivalence(&mut self, left: Expr<'a>) -> ParseResult<ExprKind<'a>> {
        self.advance();
        let right = self.parse_binary(Precedence::Implies)?;
        if self.peek_kind() == TokenKind::Iff {
            return Err(self.diagnose_chained_comparison());
        }
        Ok(ExprKind::Binary(Operator::Eq, self.arena.alloc([left, right].map(|e| self.negate(e)))))
    }

    /// Parses the rest of `first ==> second ==> last`, as `not first or not second or last`.
    #[inline(never)]
    fn parse_implication(&mut self, first: Expr<'a>) -> ParseResult<ExprKind<'a>> {
        let mut operands = Vec::new();
        let mut last = first;
        while self.eat(TokenKind::Implies) {
            operands.push(self.negate(last));
            last = self.parse_binary(Precedence::Or)?;
        }
        operands.push(last);
        Ok(ExprKind::Or(self.arena.alloc(&*self.arena.alloc_slice_copy(&operands))))
    }

    /// Returns `not condition`, with the span of `condition`.
    pub(super) fn negate(&self, condition: Expr<'a>) -> Expr<'a> {
        let kind = match condition.kind {
            ExprKind::Bool(value) => ExprKind::Bool(!value),
            ExprKind::Int(value) => ExprKind::Bool(value == 0),
            _ => ExprKind::Not(self.arena.alloc(condition)),
        };
        Expr { kind, span: condition.span }
    }

    /// Parses the operands after `first` of consecutive `and` or consecutive `or` operators.
    fn parse_logical_operands(
        &mut self,
        first: Expr<'a>,
        precedence: Precedence,
    ) -> ParseResult<&'a &'a [Expr<'a>]> {
        let mut operands: SmallVec<[Expr; 4]> = smallvec![first];
        while self.peek_precedence() == Some(precedence) {
            let operator = self.advance();
            let right = self.parse_binary(precedence.next_higher())?;
            self.check_logical_operator(operator, [&operands[operands.len() - 1], &right])?;
            operands.push(right);
        }
        Ok(self.arena.alloc(&*self.arena.alloc_slice_copy(&operands)))
    }

    /// Parses the rest of an operator chain, given its `first` operand and its `second` operation.
    fn parse_operator_chain(
        &mut self,
        first: Expr<'a>,
        second: (Operator, Expr<'a>),
        precedence: Precedence,
    ) -> ParseResult<ExprKind<'a>> {
        let chain_error =
            (precedence == Precedence::Comparison).then(|| self.diagnose_chained_comparison());
        let mut rest: SmallVec<[_; 4]> = smallvec![second];
        while self.peek_precedence() == Some(precedence) && self.peek_kind() != TokenKind::Name {
            rest.push((self.parse_operator(), self.parse_binary(precedence.next_higher())?));
        }
        if let Some(error) = chain_error {
            let may_chain = self.is_in_specification && self.peek_precedence() != Some(precedence);
            return self.expand_comparison_chain(first, &rest).filter(|_| may_chain).ok_or(error);
        }
        let rest = self.arena.alloc_slice_copy(&rest);
        Ok(ExprKind::Chain(self.arena.alloc(OperatorChain { first, rest })))
    }

    #[inline(always)]
    fn parse_unary(&mut self) -> ParseResult<Expr<'a>> {
        let start = self.peek().span;
        let kind = match self.peek_kind() {
            TokenKind::Minus if self.peek_nth(1).kind == TokenKind::Number => {
                self.advance();
                self.parse_integer(true)?
            }
            TokenKind::Minus if self.at_double_minus() => self.parse_double_negation()?,
            TokenKind::Minus => ExprKind::Negate(self.parse_prefix_operand(Precedence::Unary)?),
            TokenKind::Not => self.parse_logical_not()?,
            _ => {
                let operand = self.parse_primary()?;
                let has_suffix =
                    matches!(self.peek_kind(), TokenKind::OpenBracket | TokenKind::Dot);
                return if has_suffix { self.parse_suffixes(operand) } else { Ok(operand) };
            }
        };
        Ok(Expr { kind, span: self.span_from(start) })
    }

    /// Parses `--operand`, which is an error if it could be a decrement or a comment.
    #[inline(never)]
    fn parse_double_negation(&mut self) -> ParseResult<ExprKind<'a>> {
        let span = self.peek().span.to(self.peek_nth(1).span);
        if self.is_double_minus_attached() {
            let negation = self.parse_prefix_operand(Precedence::Unary)?;
            if !matches!(negation.kind, ExprKind::Negate(operand) if operand.is_assignable()) {
                return Ok(ExprKind::Negate(negation));
            }
        }
        Err(Self::diagnose_double_minus(span).into())
    }

    #[inline(never)]
    fn parse_logical_not(&mut self) -> ParseResult<ExprKind<'a>> {
        let operator = self.peek();
        let operand = self.parse_prefix_operand(Precedence::Comparison)?;
        self.check_logical_not(operator, operand);
        Ok(ExprKind::Not(operand))
    }

    /// Consumes a prefix operator, and parses its operand.
    fn parse_prefix_operand(&mut self, min_precedence: Precedence) -> ParseResult<&'a Expr<'a>> {
        self.advance();
        Ok(self.arena.alloc(self.parse_nested(|parser| parser.parse_binary(min_precedence))?))
    }

    /// Parses any `[index]` and `.field` suffixes of `base`. Each counts as one nesting level.
    pub(super) fn parse_suffixes(&mut self, mut base: Expr<'a>) -> ParseResult<Expr<'a>> {
        let mut depth = self.depth;
        while self.at_on_same_line(TokenKind::OpenBracket)
            || (self.peek_kind() == TokenKind::Dot && self.previous().kind != TokenKind::Number)
        {
            depth += 1;
            if depth > MAX_NESTING_DEPTH {
                return Err(self.report_nesting_limit());
            }
            let kind = if self.advance().kind == TokenKind::Dot {
                let name = self.expect_name("a field name")?;
                let span = self.span_from(base.span);
                ExprKind::Field(self.arena.alloc(FieldExpr { record: base, name, span }))
            } else {
                let index = self.parse_nested(Self::parse_expression)?;
                self.expect(TokenKind::CloseBracket, "`]`")?;
                let span = self.span_from(base.span);
                ExprKind::Element(self.arena.alloc(IndexExpr { array: base, index, span }))
            };
            base = Expr { kind, span: self.span_from(base.span) };
        }
        Ok(base)
    }

    /// Parses `{ f: e, g: e }`.
    #[inline(never)]
    fn parse_record_literal(&mut self) -> ParseResult<ExprKind<'a>> {
        self.uses_types = true;
        let (names, values) = self.parse_fields(Self::parse_field_value)?;
        Ok(ExprKind::Record(self.arena.alloc(RecordLiteral { names, values })))
    }

    fn parse_field_value(&mut self) -> ParseResult<(Ident, Expr<'a>)> {
        let name = self.expect_name("a field name")?;
        self.expect(TokenKind::Colon, "`:`")?;
        Ok((name, self.parse_expression()?))
    }

    #[inline(always)]
    fn parse_primary(&mut self) -> ParseResult<Expr<'a>> {
        let first = self.peek();
        let kind = match first.kind {
            TokenKind::Number => self.parse_integer(false)?,
            TokenKind::String => self.parse_string()?,
            TokenKind::True | TokenKind::False => {
                ExprKind::Bool(self.advance().kind == TokenKind::True)
            }
            TokenKind::OpenBracket => ExprKind::Array(
                self.arena.alloc(self.parse_bracketed_list(TokenKind::CloseBracket)?),
            ),
            TokenKind::OpenBrace if self.at_record() => self.parse_record_literal()?,
            TokenKind::OpenParen => {
                self.advance();
                let inner = self.parse_nested(Self::parse_expression)?;
                self.expect(TokenKind::CloseParen, "`)`")?;
                inner.kind
            }
            TokenKind::Forall | TokenKind::Exists => self.parse_quantifier()?,
            TokenKind::Choice | TokenKind::Star if self.at_choice() => {
                self.advance();
                ExprKind::Choice
            }
            _ if self.at_variable() => return self.parse_variable_or_call(),
            _ => return Err(self.diagnose_missing_expression()),
        };
        Ok(Expr { kind, span: self.span_from(first.span) })
    }

    /// Whether the current `?`, `(*)` or `*` is a nondeterministic choice. `*p` is a pointer, and
    /// `2 ** 3` a power.
    fn at_choice(&self) -> bool {
        let (previous, next) = (self.previous().kind, self.peek_nth(1));
        let is_dereference =
            !next.starts_line && next.kind.starts_operand() && next.kind != TokenKind::Until;
        let follows_arithmetic = matches!(
            previous,
            TokenKind::Plus
                | TokenKind::Minus
                | TokenKind::Star
                | TokenKind::Slash
                | TokenKind::Percent
        );
        self.peek_kind() == TokenKind::Choice || !(is_dereference || follows_arithmetic)
    }

    /// Whether the current token is a variable. A keyword may be one, but at the start of a line it
    /// more probably follows an incomplete statement, unless the body has assigned it.
    fn at_variable(&self) -> bool {
        let token = self.peek();
        match token.kind {
            TokenKind::Name | TokenKind::To => true,
            kind if !kind.may_be_name() => false,
            _ => !token.starts_line || self.summary.assigned.contains(&token.symbol),
        }
    }

    #[inline(always)]
    pub(super) fn parse_variable_or_call(&mut self) -> ParseResult<Expr<'a>> {
        let name = self.expect_name("a name")?;
        if !self.at_on_same_line(TokenKind::OpenParen) {
            return Ok(Expr { kind: ExprKind::Variable(name), span: name.span });
        }
        let is_old =
            is_word(self.text, self.previous(), "old") && !self.is_function_name(name.symbol);
        let kind = if is_old { self.parse_old()? } else { ExprKind::Call(self.parse_call(name)?) };
        Ok(Expr { kind, span: self.span_from(name.span) })
    }

    /// Parses one or more comma-separated expressions.
    pub(super) fn parse_expression_list(&mut self) -> ParseResult<&'a [Expr<'a>]> {
        self.parse_separated(Self::parse_expression)
    }

    /// Parses an opening bracket, zero or more comma-separated expressions, and `closer`.
    pub(super) fn parse_bracketed_list(
        &mut self,
        closer: TokenKind,
    ) -> ParseResult<&'a [Expr<'a>]> {
        self.advance();
        let items = if self.peek_kind() == closer {
            &[]
        } else {
            self.parse_nested(Self::parse_expression_list)?
        };
        self.expect(
            closer,
            if closer == TokenKind::CloseParen { "`,` or `)`" } else { "`,` or `]`" },
        )?;
        Ok(items)
    }

    fn parse_integer(&mut self, negative: bool) -> ParseResult<ExprKind<'a>> {
        let token = self.advance();
        let digits = self.lexeme(token);
        if digits.len() > MAX_LITERAL_DIGITS {
            let message = format!("this integer literal has {} digits", digits.len());
            let start = Span { end: token.span.start + 1, ..token.span };
            let help = format!(
                "the limit is {MAX_LITERAL_DIGITS} digits; compute larger values at run time"
            );
            return Err(Diagnostic::new(start, message).with_help(help).into());
        }
        self.check_leading_zero(token)?;
        Ok(match digits.parse::<i64>() {
            Ok(value) => ExprKind::Int(if negative { -value } else { value }),
            Err(_) => ExprKind::BigInt { negative, digits: self.arena.alloc(digits) },
        })
    }

    fn parse_string(&mut self) -> ParseResult<ExprKind<'a>> {
        let token = self.advance();
        let (start, end) = (token.span.range().start + 1, token.span.range().end - 1);
        let mut value = ArenaString::new_in(self.arena);
        let mut chars = self.text[start..end].char_indices();
        while let Some((offset, c)) = chars.next() {
            let escape = if c == '\\' { chars.next() } else { None };
            value.push(match escape {
                None => c,
                Some((_, 'n')) => '\n',
                Some((_, 't')) => '\t',
                Some((_, escaped @ ('"' | '\\'))) => escaped,
                Some((_, other)) => {
                    let span = Span::from(start + offset..start + chars.offset());
                    let error = Diagnostic::new(span, format!("unknown escape `\\{other}`"));
                    return Err(error
                        .with_help(r#"the escapes are `\n`, `\t`, `\"` and `\\`"#)
                        .into());
                }
            });
        }
        Ok(ExprKind::String(self.arena.alloc(value.into_bump_str())))
    }
}
