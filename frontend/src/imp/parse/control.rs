//! Branches and loops.

use smallvec::SmallVec;

use super::body::BodyStyle;
use super::{ParseResult, Parser};
use crate::imp::ast::{
    Expr, ExprKind, IfArm, LoopHeader, LoopSpecification, Stmt, StmtKind, Target,
};
use crate::imp::token::{Token, TokenKind, is_word, starts_with_assignment};

impl<'a> Parser<'a> {
    /// Parses an `if` statement with all of its `else if` arms.
    pub(super) fn parse_if(&mut self) -> ParseResult<StmtKind<'a>> {
        let header = self.peek_header();
        let mut arms = SmallVec::<[IfArm; 1]>::new();
        let (mut condition, mut style) = self.parse_arm_header();
        let mut dedented_else = None;
        let else_branch = loop {
            self.dedented_else = None;
            let body = self.parse_header_body(header, style)?;
            arms.push(IfArm { condition, body });
            let Some(else_token) = self.find_else() else {
                self.check_dangling_else(header);
                break None;
            };
            if style != BodyStyle::Sequence && self.is_dedented(else_token, header) {
                dedented_else = Some(else_token);
            }
            match self.parse_else(style) {
                Some(next) => (condition, style) = next,
                None => break Some(&*self.arena.alloc(self.parse_header_body(header, style)?)),
            }
        };
        self.dedented_else = self.dedented_else.or(dedented_else);
        if style == BodyStyle::Sequence {
            self.expect_closer(header.keyword);
        }
        Ok(StmtKind::If { arms: self.arena.alloc_slice_copy(&arms), else_branch })
    }

    /// Parses `if b then`, and returns the condition and the style of the body.
    fn parse_arm_header(&mut self) -> (Expr<'a>, BodyStyle) {
        self.advance();
        let start = self.cursor;
        let parsed = self.parse_labelled_condition().and_then(|condition| {
            self.expect_body_start(TokenKind::Then)?;
            Ok(condition)
        });
        let condition = parsed.unwrap_or_else(|error| {
            self.recover_in_header(*error, start);
            self.make_true_literal()
        });
        (condition, self.parse_body_opener(TokenKind::Then))
    }

    /// Checks that `opener` or a body starts at the current token, so that an error in the header
    /// is reported as such.
    fn expect_body_start(&self, opener: TokenKind) -> ParseResult<()> {
        let is_bare_body = match self.peek_kind() {
            // On the header's line, a name that cannot start a statement is an unknown operator.
            TokenKind::Name if !self.peek().starts_line => {
                starts_with_assignment(&self.remaining_tokens()[1..])
                    || self.find_word_statement().is_some()
                    || matches!(
                        self.peek_nth(1).kind,
                        TokenKind::OpenParen
                            | TokenKind::OpenBracket
                            | TokenKind::Dot
                            | TokenKind::Comma
                    )
            }
            _ => self.at_statement() || self.peek_kind() == TokenKind::Semicolon,
        };
        if self.peek_kind() == opener || is_bare_body {
            return Ok(());
        }
        Err(self.diagnose_unexpected_token(if opener == TokenKind::Then {
            "`then` or `{`"
        } else {
            "`do` or `{`"
        }))
    }

    /// Returns the `else` or `elif` that follows, if any, and consumes any `;` before it, as in C.
    fn find_else(&mut self) -> Option<Token> {
        let next = *self.remaining_tokens().iter().find(|t| t.kind != TokenKind::Semicolon)?;
        if !matches!(next.kind, TokenKind::Else | TokenKind::ElseIf) {
            return None;
        }
        while self.eat(TokenKind::Semicolon) {}
        Some(next)
    }

    /// Parses `else` or `elif`, and the header of the next arm of the chain if there is one.
    fn parse_else(&mut self, previous_style: BodyStyle) -> Option<(Expr<'a>, BodyStyle)> {
        if !self.eat(TokenKind::Else) {
            return Some(self.parse_arm_header());
        }
        if previous_style != BodyStyle::Sequence {
            return if self.peek_kind() == TokenKind::If {
                Some(self.parse_arm_header())
            } else {
                None
            };
        }
        if !self.at_on_same_line(TokenKind::If) || !self.dialect.else_if_shares_closer {
            return None;
        }
        let checkpoint = self.checkpoint();
        let (condition, style) = self.parse_arm_header();
        if style == BodyStyle::Sequence || self.is_aborted {
            return Some((condition, style));
        }
        // An `if` without a closing keyword is the first statement of the `else` sequence.
        self.backtrack(checkpoint);
        None
    }

    /// Parses a `while` or `for` loop.
    pub(super) fn parse_pretest_loop(&mut self) -> ParseResult<StmtKind<'a>> {
        let header = self.peek_header();
        let start = self.cursor + 1;
        let (loop_header, specification) = self.parse_loop_header().unwrap_or_else(|error| {
            self.recover_in_header(*error, start);
            (self.arena.alloc(LoopHeader::While(self.make_true_literal())), None)
        });
        let has_c_header = self.previous().kind == TokenKind::CloseParen;
        let style = self.parse_body_opener(TokenKind::Do);
        let body = self.parse_header_body(header, style)?;
        // In C, the body of `while (a) do { ... } while (b);` is a `do` loop.
        if has_c_header
            && style == BodyStyle::AfterKeyword
            && self.at_on_same_line(TokenKind::While)
            && !self.is_in_do_body
            && self.at_trailing_while()
        {
            self.report_ambiguous_while(self.peek());
        }
        if style == BodyStyle::Sequence {
            self.expect_closer(header.keyword);
        }
        Ok(StmtKind::Loop(loop_header, self.arena.alloc(body), specification))
    }

    #[inline(never)]
    fn parse_loop_header(
        &mut self,
    ) -> ParseResult<(&'a LoopHeader<'a>, Option<&'a LoopSpecification<'a>>)> {
        let header = match self.advance().kind {
            TokenKind::While => LoopHeader::While(self.parse_labelled_condition()?),
            _ => self.parse_for_header()?,
        };
        let specification = self.parse_loop_specification()?;
        self.expect_body_start(TokenKind::Do)?;
        Ok((self.arena.alloc(header), specification))
    }

    fn parse_for_header(&mut self) -> ParseResult<LoopHeader<'a>> {
        if !self.eat(TokenKind::OpenParen) {
            let init = self.parse_simple_statement()?;
            return self.parse_range(init);
        }
        let is_declaration =
            self.at_declaration() && self.peek_nth(1).kind != TokenKind::CloseParen;
        let is_assignment =
            self.peek_kind().may_be_name() && starts_with_assignment(&self.remaining_tokens()[1..]);
        if !is_declaration && !is_assignment && self.peek_kind() != TokenKind::Semicolon {
            // The parenthesis is part of the count expression, as in `for (n) + 1`.
            self.cursor -= 1;
            return self.parse_expression().map(LoopHeader::Count);
        }
        let init = self.parse_for_clause(TokenKind::Semicolon)?;
        let header = match init {
            [assignment] if self.peek_kind() == TokenKind::To => self.parse_range(*assignment)?,
            _ => {
                self.expect(TokenKind::Semicolon, "`;`")?;
                let is_omitted = self.peek_kind() == TokenKind::Semicolon;
                let condition =
                    if is_omitted { self.make_true_literal() } else { self.parse_expression()? };
                self.expect(TokenKind::Semicolon, "`;`")?;
                LoopHeader::CStyle {
                    init,
                    condition,
                    step: self.parse_for_clause(TokenKind::CloseParen)?,
                }
            }
        };
        self.expect(TokenKind::CloseParen, "`)`")?;
        Ok(header)
    }

    /// Parses the rest of `for i := a to b`, where `init` is `i := a`.
    fn parse_range(&mut self, init: Stmt<'a>) -> ParseResult<LoopHeader<'a>> {
        let StmtKind::Assign { target: Target::Variable(counter), op: None, value } = init.kind
        else {
            return Err(Self::diagnose_invalid_range(init.span));
        };
        self.expect(TokenKind::To, "`to`")?;
        Ok(LoopHeader::Range { counter, from: *value, to: self.parse_expression()? })
    }

    /// Parses the initialiser or step clause of a C-style `for`, up to `terminator`.
    fn parse_for_clause(&mut self, terminator: TokenKind) -> ParseResult<&'a [Stmt<'a>]> {
        let mut clauses = SmallVec::<[Stmt; 1]>::new();
        while self.peek_kind() != terminator && (clauses.is_empty() || self.eat(TokenKind::Comma)) {
            clauses.push(self.parse_simple_statement()?);
        }
        Ok(self.arena.alloc_slice_copy(&clauses))
    }

    /// Parses `repeat ... until b`.
    pub(super) fn parse_repeat(&mut self) -> ParseResult<StmtKind<'a>> {
        let keyword = self.advance();
        let body = self.parse_posttest_body(|parser| Ok(parser.parse_sequence()))?;
        if !self.eat(TokenKind::Until) {
            self.report_delimiter_error(self.diagnose_unclosed_delimiter(keyword));
            return Ok(StmtKind::Skip);
        }
        Ok(StmtKind::Repeat { body, until: self.parse_boxed_condition()? })
    }

    /// Parses `do S while b`, as `repeat S until not b`.
    #[inline(never)]
    pub(super) fn parse_do_while(&mut self) -> ParseResult<StmtKind<'a>> {
        let header = self.peek_header();
        let keyword = self.advance();
        let body = self.parse_posttest_body(|parser| {
            if !parser.at_block() {
                return Ok(parser.parse_items(true));
            }
            let block = parser.parse_block()?;
            while parser.eat(TokenKind::Semicolon) {}
            Ok(parser.arena.alloc_slice_copy(&[block]))
        })?;
        self.check_do_body(body);
        let trailing_while = self.peek();
        if !self.eat(TokenKind::While) {
            self.report_delimiter_error(self.diagnose_unclosed_delimiter(keyword));
            return Ok(StmtKind::Skip);
        }
        let condition = self.parse_labelled_condition()?;
        self.check_trailing_while(header, trailing_while);
        Ok(StmtKind::Repeat { body, until: self.arena.alloc(self.negate(condition)) })
    }

    fn parse_posttest_body(
        &mut self,
        parse: fn(&mut Self) -> ParseResult<&'a [Stmt<'a>]>,
    ) -> ParseResult<&'a [Stmt<'a>]> {
        self.body_depth += 1;
        let body = self.parse_nested(parse);
        self.body_depth -= 1;
        body
    }

    /// Whether the current `while` ends a `do` loop: no `do`, block or clause follows its condition.
    #[inline(never)]
    pub(super) fn at_trailing_while(&self) -> bool {
        use TokenKind::*;
        let ends_condition = |pair: &&[Token]| {
            let (previous, next) = (pair[0].kind, pair[1]);
            (next.kind.is_keyword() && !matches!(next.kind, True | False))
                || matches!(next.kind, Semicolon | OpenBrace | CloseBrace)
                || (next.starts_line && !previous.is_infix() && !next.kind.is_infix())
        };
        let end = self.remaining_tokens().windows(2).find(ends_condition);
        !end.is_some_and(|pair| {
            matches!(pair[1].kind, Do | OpenBrace | Begin)
                || ["invariant", "decreases"].iter().any(|word| is_word(self.text, pair[1], word))
        })
    }

    /// Returns the literal `true`, to replace an omitted or malformed condition.
    fn make_true_literal(&self) -> Expr<'a> {
        Expr { kind: ExprKind::Bool(true), span: self.previous().span }
    }
}
