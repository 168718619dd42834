//! Definitions of functions and procedures.

use std::mem;

use imp_ir::Diagnostic;

use super::body::BodyStyle;
use super::indentation::StatementHeader;
use super::{ParseResult, Parser};
use crate::imp::ast::{
    BodySummary, Declarator, Function, FunctionBody, Notation, Stmt, StmtKind, TypeExpr,
};
use crate::imp::token::{Token, TokenKind, is_word};

impl<'a> Parser<'a> {
    /// Whether a function definition starts at the current token: `fun` or a synonym, or a type
    /// that a name and `(` follow.
    pub(super) fn at_function(&self) -> bool {
        if self.peek_kind() == TokenKind::Fun {
            return !self.at_target();
        }
        if !self.peek_nth(1).kind.may_be_name() && self.peek_nth(1).kind != TokenKind::OpenBracket {
            return false;
        }
        let is_bracket = |kind| matches!(kind, TokenKind::OpenBracket | TokenKind::CloseBracket);
        let mut rest = self.remaining_tokens()[1..].iter().skip_while(|t| is_bracket(t.kind));
        self.is_type_name(self.peek())
            && rest.next().is_some_and(|name| name.kind.may_be_name() && !name.starts_line)
            && rest
                .next()
                .is_some_and(|next| next.kind == TokenKind::OpenParen && !next.starts_line)
    }

    /// Parses a function definition, and adds it to `functions`.
    pub(super) fn parse_function(&mut self) -> ParseResult<()> {
        if self.body_depth > 0 {
            self.report_error(*self.diagnose_nested_function());
        }
        let outer = mem::take(&mut self.summary);
        let parsed = self.parse_signature_and_body();
        let summary = mem::replace(&mut self.summary, outer);
        if let Some(mut function) = parsed? {
            function.body.summary = summary;
            self.needs_conventions |= !function.result_params.is_empty();
            self.functions.push(function);
        }
        Ok(())
    }

    /// Parses a function's signature and body. Returns `None` for a C prototype, and for a
    /// malformed signature, which is reported; the body is then still parsed.
    fn parse_signature_and_body(&mut self) -> ParseResult<Option<Function<'a>>> {
        let header = self.peek_header();
        let start = self.cursor + 1;
        let function = match self.parse_signature() {
            Ok(function) => Some(function),
            Err(error) => {
                self.recover_in_header(*error, start);
                None
            }
        };
        let is_c = function.as_ref().is_some_and(|function| function.notation == Notation::C);
        if is_c && self.peek_kind() == TokenKind::Semicolon {
            return Ok(None);
        }
        if self.peek_nth(1).kind == TokenKind::Begin {
            self.eat(TokenKind::Semicolon);
        }
        let body = self.parse_function_body(header)?;
        let statements = match body.kind {
            StmtKind::Block(statements) => statements,
            _ => self.arena.alloc_slice_copy(&[body]),
        };
        Ok(function.map(|mut function| {
            (function.body.statements, function.body.end) = (statements, self.previous().span);
            function
        }))
    }

    fn parse_function_body(&mut self, header: StatementHeader) -> ParseResult<Stmt<'a>> {
        let style = match self.peek_kind() {
            TokenKind::Equals => return self.parse_equation_body(header),
            TokenKind::Is => return self.parse_procedure_body(header),
            _ => match self.parse_body_opener(TokenKind::Do) {
                BodyStyle::Bare if self.dialect.uses_closers && !self.at_block() => {
                    BodyStyle::Sequence
                }
                BodyStyle::Bare => BodyStyle::AfterKeyword,
                style => style,
            },
        };
        let body = self.parse_header_body(header, style)?;
        if style == BodyStyle::Sequence {
            self.expect_closer(header.keyword);
        }
        Ok(body)
    }

    /// Parses `is S end`, or `is S`. A file that is one procedure needs no `end`.
    fn parse_procedure_body(&mut self, header: StatementHeader) -> ParseResult<Stmt<'a>> {
        let style = self.parse_scope_opener();
        let (checkpoint, is_block) = (self.checkpoint(), self.at_block());
        let body = self.parse_header_body(header, style)?;
        if style == BodyStyle::Sequence {
            self.expect_scope_closer(header.keyword);
            return Ok(body);
        }
        let is_first = header.keyword.span == self.tokens[0].span;
        let is_call_or_function =
            |token: &Token| token.symbol == self.tokens[1].symbol || token.kind == TokenKind::Fun;
        if is_block || !is_first || self.remaining_tokens().iter().any(is_call_or_function) {
            return Ok(body);
        }
        self.backtrack(checkpoint);
        self.parse_header_body(header, BodyStyle::Sequence)
    }

    /// Parses `= { S }`, or `= S.`, which extends to the first `.` that white space follows.
    fn parse_equation_body(&mut self, header: StatementHeader) -> ParseResult<Stmt<'a>> {
        let equals = self.advance();
        if self.peek_kind() == TokenKind::OpenBrace {
            let body = self.parse_header_body(header, BodyStyle::AfterKeyword)?;
            _ = self.eat(TokenKind::Dot) || self.eat(TokenKind::FullStop);
            return Ok(body);
        }
        let full_stop = self.remaining_tokens().windows(2).position(|pair| match pair[0].kind {
            TokenKind::Dot => pair[0].span.end < pair[1].span.start,
            kind => kind == TokenKind::FullStop,
        });
        let Some(offset) = full_stop else {
            let error = Diagnostic::new(equals.span, "the body after this `=` has no end");
            return Err(error.with_help("end it with `.`, or enclose it in `{ }`").into());
        };
        self.tokens[self.cursor + offset].kind = TokenKind::FullStop;
        let body = self.parse_header_body(header, BodyStyle::Sequence)?;
        self.expect(TokenKind::FullStop, "`.`")?;
        Ok(body)
    }

    /// Parses everything before a function's body, and returns the function with an empty body.
    fn parse_signature(&mut self) -> ParseResult<Function<'a>> {
        let first = self.peek();
        let mut result = None;
        if !self.eat(TokenKind::Fun) {
            result = Some(self.parse_type()?);
        }
        let is_c = result.is_some() || self.lexeme(first).eq_ignore_ascii_case("void");
        let name = self.expect_name("a function name")?;
        let body =
            FunctionBody { statements: &[], end: name.span, summary: BodySummary::default() };
        let mut function = Function {
            start: first.span,
            notation: if is_c { Notation::C } else { Notation::Function },
            name,
            params: &[],
            result_params: &[],
            result,
            preconditions: &[],
            postconditions: &[],
            body,
        };
        self.parse_parameters(&mut function)?;
        if function.result.is_none() && function.result_params.is_empty() {
            function.result = self.parse_result_type()?;
        }
        self.parse_contract(&mut function)?;
        if self.peek_kind() == TokenKind::Is && function.notation == Notation::Function {
            function.notation = Notation::ValueResult;
        }
        Ok(function)
    }

    /// Parses `(a, b)`, `(val a, b res r)` or `(a, b; r)` into `function`.
    fn parse_parameters(&mut self, function: &mut Function<'a>) -> ParseResult<()> {
        self.expect(TokenKind::OpenParen, "`(`")?;
        if function.notation == Notation::C && is_word(self.text, self.peek(), "void") {
            self.advance();
        }
        let mut params = Vec::new();
        let mut result_params = None::<Vec<Declarator>>;
        let mut expects_param = false;
        while expects_param || self.peek_kind() != TokenKind::CloseParen {
            if result_params.is_none() && self.eat(TokenKind::Semicolon) {
                function.notation = Notation::Semicolon;
                result_params = Some(Vec::new());
                continue;
            }
            if self.is_mode(0, "res") || (self.is_mode(0, "val") && result_params.is_none()) {
                if self.is_mode(0, "res") {
                    result_params.get_or_insert_default();
                }
                function.notation = Notation::ValueResult;
                self.advance();
            } else if self.is_mode(0, "val") {
                let help = "put the `val` parameters before the `res` parameters";
                return Err(self.diagnose_unexpected_token_with_help("`res`", help));
            }
            let ty = self.parse_optional_type()?;
            let param = self.parse_declarator(ty, "a parameter name")?;
            result_params.as_mut().unwrap_or(&mut params).push(param);
            expects_param = self.eat(TokenKind::Comma);
            let starts_results = self.peek_kind() == TokenKind::Semicolon || self.is_mode(0, "res");
            if !expects_param && !starts_results {
                break;
            }
        }
        function.params = self.arena.alloc_slice_copy(&params);
        function.result_params = self.arena.alloc_slice_copy(&result_params.unwrap_or_default());
        self.expect(TokenKind::CloseParen, "`,` or `)`")
    }

    /// Whether the token at `offset` is the parameter mode `word`, and not a name or a type.
    pub(super) fn is_mode(&self, offset: usize, word: &str) -> bool {
        let (token, next) = (self.peek_nth(offset), self.peek_nth(offset + 1));
        is_word(self.text, token, word)
            && next.kind.may_be_name()
            && !next.starts_line
            && !self.type_names.contains(&token.symbol)
    }

    fn parse_result_type(&mut self) -> ParseResult<Option<&'a TypeExpr<'a>>> {
        let is_typed = self.eat_pair(TokenKind::Minus, TokenKind::Gt) || self.eat(TokenKind::Colon);
        if is_typed { self.parse_type().map(Some) } else { Ok(None) }
    }
}
