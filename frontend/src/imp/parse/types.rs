//! Type annotations and type definitions.
//!
//! `type`, `is`, `null` and `any` are contextual keywords, and are identifiers elsewhere.

use imp_ir::{Diagnostic, Symbol, Symbols};
use rustc_hash::FxHashSet;

use super::{ParseResult, Parser};
use crate::imp::MAX_NESTING_DEPTH;
use crate::imp::ast::{Ident, TypeDefinition, TypeExpr};
use crate::imp::contextual_keywords::find_occurrences;
use crate::imp::token::{Token, TokenKind, is_word};

/// Returns the defined name if `tokens` starts with a type definition.
fn find_defined_type(text: &str, tokens: &[Token]) -> Option<Symbol> {
    let [keyword, name, equals, ..] = *tokens else { return None };
    let is_definition =
        name.kind == TokenKind::Name && !name.starts_line && equals.kind.is_assignment();
    if is_definition && is_word(text, keyword, "type") { Some(name.symbol) } else { None }
}

/// Returns the names of all type definitions, since a declaration may use a type that is defined
/// later.
pub(super) fn collect_type_names(
    text: &str,
    tokens: &[Token],
    symbols: &Symbols,
) -> FxHashSet<Symbol> {
    let indices = find_occurrences(tokens, symbols, &["type", "TYPE"]);
    indices.into_iter().filter_map(|index| find_defined_type(text, &tokens[index..])).collect()
}

impl<'a> Parser<'a> {
    pub(super) fn at_type_definition(&self) -> bool {
        find_defined_type(self.text, self.remaining_tokens()).is_some()
    }

    /// Parses `type Name = T`.
    pub(super) fn parse_type_definition(&mut self) -> ParseResult<()> {
        let start = self.advance().span;
        let is_built_in = ["null", "any"].iter().any(|word| is_word(self.text, self.peek(), word));
        let name = self.expect_name("a type name")?;
        if is_built_in {
            let error = Diagnostic::new(name.span, "this type is built in");
            return Err(error.with_help("choose another name").into());
        }
        if !self.eat_assignment_operator() {
            return Err(self.diagnose_unexpected_token("`=`"));
        }
        let body = self.parse_type()?;
        self.types.push(TypeDefinition { name, body, span: self.span_from(start) });
        self.uses_types = true;
        Ok(())
    }

    pub(super) fn is_type_name(&self, token: Token) -> bool {
        matches!(token.kind, TokenKind::Int | TokenKind::Bool)
            || (token.kind == TokenKind::Name && self.type_names.contains(&token.symbol))
            || ["null", "any"].iter().any(|word| is_word(self.text, token, word))
    }

    /// Speculatively parses the type at the start of a declaration. `{ int x } y := 1` is a block
    /// followed by an assignment, so a record type is accepted only if `[]` or `|` follows it.
    pub(super) fn try_parse_declared_type(&mut self) -> Option<&'a TypeExpr<'a>> {
        let (first, second) = (self.peek(), self.peek_nth(1));
        let may_be_type = match first.kind {
            TokenKind::OpenBrace | TokenKind::OpenParen | TokenKind::Not => {
                self.is_type_name(second)
            }
            _ => !second.kind.is_assignment() && self.is_type_name(first),
        };
        if !may_be_type {
            return None;
        }
        let checkpoint = self.checkpoint();
        let ty = self.parse_type().ok().filter(|ty| !matches!(ty, TypeExpr::Record(..)));
        if ty.is_some() && self.peek_kind().may_be_name() && !self.peek().starts_line {
            return ty;
        }
        self.backtrack(checkpoint);
        None
    }

    /// Parses the optional type before a declared name. If no name follows `int`, it is the name.
    pub(super) fn parse_optional_type(&mut self) -> ParseResult<Option<&'a TypeExpr<'a>>> {
        let next = self.peek_nth(1);
        let type_continues =
            (next.kind.may_be_name() && !next.starts_line && !self.is_mode(1, "res"))
                || matches!(next.kind, TokenKind::Or | TokenKind::And)
                || (next.kind == TokenKind::OpenBracket
                    && self.peek_nth(2).kind == TokenKind::CloseBracket
                    && !matches!(self.peek_nth(3).kind, TokenKind::Comma | TokenKind::CloseParen));
        let is_type = match self.peek_kind() {
            TokenKind::Int | TokenKind::Bool | TokenKind::Name => type_continues,
            kind => matches!(kind, TokenKind::OpenBrace | TokenKind::OpenParen | TokenKind::Not),
        };
        if is_type { self.parse_type().map(Some) } else { Ok(None) }
    }

    pub(super) fn parse_type(&mut self) -> ParseResult<&'a TypeExpr<'a>> {
        let union = self.parse_type_operands(TokenKind::Or, TypeExpr::Union, |parser| {
            parser.parse_type_operands(
                TokenKind::And,
                TypeExpr::Intersection,
                Self::parse_unary_type,
            )
        })?;
        Ok(self.arena.alloc(union))
    }

    fn parse_type_operands(
        &mut self,
        operator: TokenKind,
        combine: fn(&'a [TypeExpr<'a>]) -> TypeExpr<'a>,
        parse_operand: fn(&mut Self) -> ParseResult<TypeExpr<'a>>,
    ) -> ParseResult<TypeExpr<'a>> {
        let first = parse_operand(self)?;
        if self.peek_kind() != operator {
            return Ok(first);
        }
        let mut operands = vec![first];
        while self.eat(operator) {
            operands.push(parse_operand(self)?);
        }
        Ok(combine(self.arena.alloc_slice_copy(&operands)))
    }

    /// Parses a type that has no `|` or `&` outside brackets.
    pub(super) fn parse_unary_type(&mut self) -> ParseResult<TypeExpr<'a>> {
        if self.eat(TokenKind::Not) {
            return Ok(TypeExpr::Not(self.arena.alloc(self.parse_nested(Self::parse_unary_type)?)));
        }
        let mut ty = self.parse_primary_type()?;
        let mut depth = self.depth;
        while self.at_on_same_line(TokenKind::OpenBracket) {
            depth += 1;
            if depth > MAX_NESTING_DEPTH {
                return Err(self.report_nesting_limit());
            }
            self.advance();
            self.expect(TokenKind::CloseBracket, "`]`")?;
            ty = TypeExpr::Array(self.arena.alloc(ty));
        }
        Ok(ty)
    }

    fn parse_primary_type(&mut self) -> ParseResult<TypeExpr<'a>> {
        let token = self.peek();
        let ty = match token.kind {
            TokenKind::Int => TypeExpr::Int,
            TokenKind::Bool => TypeExpr::Bool,
            TokenKind::Name if is_word(self.text, token, "null") => TypeExpr::Null,
            TokenKind::Name if is_word(self.text, token, "any") => TypeExpr::Any,
            TokenKind::Name => TypeExpr::Name(Ident { symbol: token.symbol, span: token.span }),
            TokenKind::OpenParen => {
                self.advance();
                let inner = self.parse_nested(Self::parse_type)?;
                self.expect(TokenKind::CloseParen, "`)`")?;
                return Ok(*inner);
            }
            TokenKind::OpenBrace => {
                let (names, types) = self.parse_fields(Self::parse_field_type)?;
                return Ok(TypeExpr::Record(names, types));
            }
            _ => return Err(self.diagnose_missing_type()),
        };
        self.advance();
        Ok(ty)
    }

    /// Parses `T f` or `f: T`.
    fn parse_field_type(&mut self) -> ParseResult<(Ident, TypeExpr<'a>)> {
        if self.peek_nth(1).kind == TokenKind::Colon {
            let name = self.expect_name("a field name")?;
            self.advance();
            return Ok((name, *self.parse_type()?));
        }
        let ty = self.parse_type()?;
        Ok((self.expect_name("a field name")?, *ty))
    }

    /// Parses the braces of a record literal or record type, calling `parse_field` for each field.
    pub(super) fn parse_fields<T: Copy>(
        &mut self,
        parse_field: fn(&mut Self) -> ParseResult<(Ident, T)>,
    ) -> ParseResult<(&'a [Ident], &'a [T])> {
        self.advance();
        let mut names = Vec::new();
        let mut items = Vec::new();
        let mut seen_names = FxHashSet::default();
        while self.peek_kind() != TokenKind::CloseBrace {
            let (name, item) = self.parse_nested(parse_field)?;
            if !seen_names.insert(name.symbol) {
                let error = Diagnostic::new(name.span, "duplicate field name");
                return Err(error.with_help("remove or rename one of them").into());
            }
            names.push(name);
            items.push(item);
            if !self.eat(TokenKind::Comma) {
                break;
            }
        }
        self.expect(TokenKind::CloseBrace, "`,` or `}`")?;
        Ok((self.arena.alloc_slice_copy(&names), self.arena.alloc_slice_copy(&items)))
    }
}
