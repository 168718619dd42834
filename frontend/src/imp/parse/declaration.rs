//! Declarations of variables.

use imp_ir::Diagnostic;

use super::body::BodyStyle;
use super::{ParseResult, Parser};
use crate::imp::ast::{Declarator, Expr, ExprKind, Stmt, StmtKind, TypeExpr};
use crate::imp::token::TokenKind;

impl<'a> Parser<'a> {
    pub(super) fn at_declaration(&self) -> bool {
        matches!(self.peek_kind(), TokenKind::Var | TokenKind::Int | TokenKind::Bool)
            && !self.at_target()
    }

    /// Parses `int x, y = 1` or `var x`.
    pub(super) fn parse_declaration(&mut self) -> ParseResult<StmtKind<'a>> {
        let ty = if self.eat(TokenKind::Var) { None } else { Some(self.parse_type()?) };
        let declarators = self.parse_declarators(ty)?;
        if ty.is_none() {
            check_parallel_declaration(declarators)?;
        }
        Ok(StmtKind::Declare(declarators))
    }

    /// Parses a `var` declaration. `var x := e in S end` is the block `{ var x := e; S }`.
    #[inline(never)]
    pub(super) fn parse_scoped_declaration(&mut self) -> ParseResult<Stmt<'a>> {
        let declaration = self.parse_simple_statement()?;
        if self.peek_kind() != TokenKind::In {
            return Ok(declaration);
        }
        let keyword = self.peek();
        let style = self.parse_scope_opener();
        let body = self.parse_body(style)?;
        if style == BodyStyle::Sequence {
            self.expect_scope_closer(keyword);
        }
        let kind = StmtKind::Block(self.arena.alloc_slice_copy(&[declaration, body]));
        Ok(Stmt { kind, span: self.span_from(declaration.span) })
    }

    /// Parses the declaration after `global`.
    pub(super) fn parse_global(&mut self) -> ParseResult<StmtKind<'a>> {
        let ty = self.parse_optional_type()?;
        let declarators = self.parse_declarators(ty)?;
        self.globals.extend(declarators);
        Ok(StmtKind::Global(declarators))
    }

    pub(super) fn parse_declarators(
        &mut self,
        ty: Option<&'a TypeExpr<'a>>,
    ) -> ParseResult<&'a [Declarator<'a>]> {
        self.parse_separated(|parser| {
            let mut declarator = parser.parse_declarator(ty, "a variable name")?;
            if parser.at_on_same_line(TokenKind::OpenBracket) {
                return parser.parse_array_length(declarator);
            }
            let operator = parser.peek();
            if parser.eat_assignment() {
                let value = parser.parse_boxed_expression()?;
                // With a declared type, at most one of the two readings type-checks.
                if declarator.ty.is_none() {
                    parser.check_chained_assignment(operator, value)?;
                }
                declarator.value = Some(value);
            }
            Ok(declarator)
        })
    }

    /// Parses a name, and then an optional `[]`, or `: type` if `ty` is `None`. `expected`
    /// describes the name for errors.
    pub(super) fn parse_declarator(
        &mut self,
        mut ty: Option<&'a TypeExpr<'a>>,
        expected: &str,
    ) -> ParseResult<Declarator<'a>> {
        let name = self.expect_name(expected)?;
        self.summary.assigned.insert(name.symbol);
        if ty.is_none() && self.eat(TokenKind::Colon) {
            ty = Some(self.parse_type()?);
        } else if self.eat_pair(TokenKind::OpenBracket, TokenKind::CloseBracket) {
            ty = Some(self.make_array_type(ty));
        }
        Ok(Declarator { name, ty, value: None })
    }

    /// Parses the `[n]` of `int a[n]`, which means `int[] a = array(n)`.
    fn parse_array_length(&mut self, element: Declarator<'a>) -> ParseResult<Declarator<'a>> {
        let start = self.advance().span;
        let length = self.parse_nested(Self::parse_boxed_expression)?;
        self.expect(TokenKind::CloseBracket, "`]`")?;
        if self.at_on_same_line(TokenKind::OpenBracket) || self.peek_kind().is_assignment() {
            let message = "an array with a length has one dimension and no initialiser";
            let help = "write `int[] a = [1, 2, 3]`; for rows, `int[] m[n]` and `m[i] := array(k)`";
            return Err(Diagnostic::new(self.peek().span, message).with_help(help).into());
        }
        let value = Expr { kind: ExprKind::NewArray(length), span: self.span_from(start) };
        let ty = Some(self.make_array_type(element.ty));
        Ok(Declarator { name: element.name, ty, value: Some(self.arena.alloc(value)) })
    }

    fn make_array_type(&self, element: Option<&'a TypeExpr<'a>>) -> &'a TypeExpr<'a> {
        self.arena.alloc(TypeExpr::Array(element.unwrap_or(&TypeExpr::Int)))
    }
}

/// Rejects `var a, b := x, y`, which could also declare `a` and `y` without an initialiser.
fn check_parallel_declaration(declarators: &[Declarator]) -> ParseResult<()> {
    let [first, _, .., last] = declarators else { return Ok(()) };
    let is_parallel = declarators.len() % 2 == 1
        && declarators.iter().enumerate().all(|(index, declarator)| {
            declarator.ty.is_none()
                && declarator.value.is_some() == (index == declarators.len() / 2)
        });
    if !is_parallel {
        return Ok(());
    }
    let message = "this could be a parallel assignment or a list with one initialiser";
    let help = "give each variable its own initialiser, as in `var a := 1, b := 2`";
    Err(Diagnostic::new(first.name.span.to(last.name.span), message).with_help(help).into())
}
