//! Parses the syntax of tagged values: records, closures, tail calls and patterns.

use smallvec::smallvec;

use super::lexer::{ParseResult, Token};
use super::parse::{FunctionScope, Parser};
use crate::{Args, CompoundPattern, Diagnostic, Op, Pattern, Shape, Symbol, Type};

impl Parser<'_> {
    /// Parses an operation with special syntax, or returns `None` if none is next.
    pub(super) fn parse_tagged_operation(
        &mut self,
        scope: &mut FunctionScope,
    ) -> ParseResult<Option<(Op, Args)>> {
        Ok(Some(match (self.cursor.text(), self.cursor.next_text()) {
            ("closure", "@") => {
                self.cursor.advance();
                self.cursor.advance();
                (Op::Closure(self.parse_callee()?), self.parse_operands(scope)?)
            }
            ("record", "(") => {
                self.cursor.advance();
                let (shape, fields) = self.parse_fields(|parser| parser.parse_operand(scope))?;
                (Op::Record(shape), fields.into())
            }
            (name @ ("tag" | "untag" | "field" | "with"), "(") => {
                self.cursor.advance();
                self.cursor.advance();
                let mut args: Args = smallvec![self.parse_operand(scope)?];
                let op = self.parse_remaining_operands(name, &mut args, scope)?;
                self.cursor.expect(")")?;
                (op, args)
            }
            _ => return Ok(None),
        }))
    }

    fn parse_remaining_operands(
        &mut self,
        name: &str,
        args: &mut Args,
        scope: &mut FunctionScope,
    ) -> ParseResult<Op> {
        match name {
            "tag" if self.cursor.eat(",") => return Ok(Op::TagArray(self.parse_brand()?)),
            "tag" => return Ok(Op::Tag),
            // The destination's type replaces this one.
            "untag" => return Ok(Op::Untag(Type::Int)),
            _ => self.cursor.expect(",")?,
        }
        let field = self.parse_field()?;
        if name == "field" {
            return Ok(Op::Field(field));
        }
        self.cursor.expect(":")?;
        args.push(self.parse_operand(scope)?);
        Ok(Op::With(field))
    }

    /// Parses a tail call after its `tail` keyword.
    pub(super) fn parse_tail_call(&mut self, scope: &mut FunctionScope) -> ParseResult<(Op, Args)> {
        let op = if self.cursor.eat("@") {
            Op::TailCall(self.parse_callee()?)
        } else if self.cursor.eat("apply") {
            Op::TailApply
        } else {
            return self.cursor.report_expected("`@function(...)` or `apply(...)`");
        };
        Ok((op, self.parse_operands(scope)?))
    }

    pub(super) fn parse_pattern(&mut self) -> ParseResult<Pattern> {
        if self.cursor.eat("@") {
            let (name, span) = self.parse_name()?;
            return match self.patterns.get(&name) {
                Some(&id) => Ok(Pattern::Named(id)),
                None => self.report_error(span, "undefined pattern `@", name, "`"),
            };
        }
        if self.cursor.eat("array") {
            self.cursor.expect("(")?;
            let brand = self.parse_brand()?;
            self.cursor.expect(")")?;
            return Ok(Pattern::Array(brand));
        }
        match Pattern::KEYWORDS.into_iter().find(|(_, keyword)| self.cursor.eat(keyword)) {
            Some((pattern, _)) => Ok(pattern),
            None => self.cursor.report_expected(
                "a pattern (any, null, int, bool, function, array(\"brand\") or @name)",
            ),
        }
    }

    /// Parses the right-hand side of `pattern @name =`.
    pub(super) fn parse_compound_pattern(&mut self) -> ParseResult<CompoundPattern> {
        if self.cursor.eat("record") {
            let (shape, fields) = self.parse_fields(Self::parse_pattern)?;
            Ok(CompoundPattern::Record(shape, fields))
        } else if self.cursor.eat("or") {
            self.parse_list(Self::parse_pattern).map(CompoundPattern::Union)
        } else if self.cursor.eat("and") {
            self.parse_list(Self::parse_pattern).map(CompoundPattern::Intersection)
        } else if self.cursor.eat("not") {
            self.cursor.expect("(")?;
            let pattern = self.parse_pattern()?;
            self.cursor.expect(")")?;
            Ok(CompoundPattern::Not(pattern))
        } else {
            self.cursor.report_expected("`record(...)`, `or(...)`, `and(...)` or `not(...)`")
        }
    }

    /// Parses `(field: item, ...)`, with the fields in any order.
    fn parse_fields<T>(
        &mut self,
        mut parse_item: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<(Shape, Vec<T>)> {
        let start = self.cursor.span();
        let fields = self.parse_list(|parser| {
            let field = parser.parse_field()?;
            parser.cursor.expect(":")?;
            Ok((field, parse_item(parser)?))
        })?;
        self.module.symbols.intern_shape(fields).map_err(|duplicate| {
            let message = format!("duplicate field `{}`", self.module.symbols.text(duplicate));
            Diagnostic::new(start.to(self.cursor.previous), message).into()
        })
    }

    fn parse_field(&mut self) -> ParseResult<Symbol> {
        Ok(self.module.symbols.intern(&self.cursor.parse_name()?))
    }

    fn parse_brand(&mut self) -> ParseResult<Symbol> {
        if self.cursor.token() != Token::Text {
            return self.cursor.report_expected("a brand, in double quotes");
        }
        Ok(self.module.symbols.intern(&self.cursor.parse_quoted()?))
    }
}
