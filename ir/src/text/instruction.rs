//! Parses one instruction of the text form.

use smallvec::smallvec;

use super::default_result_type;
use super::lexer::{ParseResult, Token};
use super::parse::{FunctionScope, Parser};
use crate::{
    Args, Const, Diagnostic, FuncId, Global, InstData, Op, Operand, Type, escape_token,
    find_closest_name,
};

/// Maximum number of digits of a literal. It exceeds the default limit on integers at run time.
const MAX_LITERAL_DIGITS: usize = 10_000_000;

impl Parser<'_> {
    pub(super) fn parse_instruction(&mut self, scope: &mut FunctionScope) -> ParseResult<InstData> {
        let start = self.cursor.span();
        let implicit = self.eat_keyword("implicit");
        let mut dest = None;
        let (op, args) = if matches!(self.cursor.next_text(), "=" | ":") {
            let var = self.parse_variable(scope)?;
            let annotation =
                if self.cursor.eat(":") { Some(self.cursor.parse_type()?) } else { None };
            self.cursor.expect("=")?;
            let (mut op, args) = self.parse_expression(scope)?;
            if let (Op::Untag(ty), Some(annotation)) = (&mut op, annotation) {
                *ty = annotation;
            }
            self.assign_type(scope, var, annotation.unwrap_or(default_result_type(op)), start)?;
            dest = Some(var);
            (op, args)
        } else {
            self.parse_statement(scope)?
        };
        Ok(InstData { op, dest, args, span: start.to(self.cursor.previous), implicit })
    }

    fn parse_statement(&mut self, scope: &mut FunctionScope) -> ParseResult<(Op, Args)> {
        if self.eat_keyword("goto") {
            let target = self.parse_target(scope)?;
            let args =
                if self.cursor.at_line_end() { Args::new() } else { self.parse_operands(scope)? };
            return Ok((Op::Jump(target), args));
        }
        if self.eat_keyword("if") {
            let condition = self.parse_operand(scope)?;
            self.cursor.expect("goto")?;
            let then_block = self.parse_target(scope)?;
            self.cursor.expect("else")?;
            return Ok((Op::Branch([then_block, self.parse_target(scope)?]), smallvec![condition]));
        }
        if self.eat_keyword("return") {
            let value =
                if self.cursor.at_line_end() { None } else { Some(self.parse_operand(scope)?) };
            return Ok((Op::Return, value.into_iter().collect()));
        }
        if self.eat_keyword("tail") {
            return self.parse_tail_call(scope);
        }
        // An index or a global followed by `=` is a store.
        let (op, mut args) = self.parse_expression(scope)?;
        let store = match op {
            Op::Index if self.cursor.eat("=") => Op::SetIndex,
            Op::GetGlobal(global) if self.cursor.eat("=") => Op::SetGlobal(global),
            _ => return Ok((op, args)),
        };
        args.push(self.parse_operand(scope)?);
        Ok((store, args))
    }

    fn parse_expression(&mut self, scope: &mut FunctionScope) -> ParseResult<(Op, Args)> {
        if self.cursor.eat("@") {
            if self.cursor.next_text() != "(" {
                return Ok((Op::GetGlobal(self.parse_global()?), Args::new()));
            }
            return Ok((Op::Call(self.parse_callee()?), self.parse_operands(scope)?));
        }
        if let Some(operation) = self.parse_tagged_operation(scope)? {
            return Ok(operation);
        }
        if self.cursor.next_text() == "(" {
            return Ok((self.parse_opcode()?, self.parse_operands(scope)?));
        }
        let first = self.parse_operand(scope)?;
        if self.cursor.at_line_end() {
            return Ok((Op::Copy, smallvec![first]));
        }
        if self.cursor.eat("[") {
            let index = self.parse_operand(scope)?;
            self.cursor.expect("]")?;
            return Ok((Op::Index, smallvec![first, index]));
        }
        if self.cursor.eat("is") {
            return Ok((Op::Is(self.parse_pattern()?), smallvec![first]));
        }
        let symbol = self.cursor.text();
        let Some(&op) = Op::WITHOUT_IMMEDIATES.iter().find(|op| op.describe().symbol == symbol)
        else {
            return self.cursor.report_expected("an operator with a space on each side");
        };
        self.cursor.advance();
        Ok((op, smallvec![first, self.parse_operand(scope)?]))
    }

    pub(super) fn parse_callee(&mut self) -> ParseResult<FuncId> {
        let (name, span) = self.parse_name()?;
        match self.funcs.get(&name) {
            Some(&callee) => Ok(callee),
            None => self.report_error(span, "undefined function `@", name, "`"),
        }
    }

    fn parse_global(&mut self) -> ParseResult<Global> {
        let (name, span) = self.parse_name()?;
        match self.globals.get(&name) {
            Some(&global) => Ok(global),
            None => self.report_error(span, "undefined global `@", name, "`"),
        }
    }

    fn parse_opcode(&mut self) -> ParseResult<Op> {
        let name = self.cursor.advance();
        Op::WITHOUT_IMMEDIATES.into_iter().find(|op| op.name() == name).ok_or_else(|| {
            let help = match find_closest_name(name, Op::WITHOUT_IMMEDIATES.map(Op::name)) {
                Some(suggestion) => format!("did you mean `{suggestion}`?"),
                None => format!("to call a function, write `@{name}(...)`"),
            };
            let message = format!("unknown operation `{name}`");
            Diagnostic::new(self.cursor.previous, message).with_help(help).into()
        })
    }

    pub(super) fn parse_operands(&mut self, scope: &mut FunctionScope) -> ParseResult<Args> {
        self.parse_list(|parser| parser.parse_operand(scope)).map(Args::from_iter)
    }

    pub(super) fn parse_operand(&mut self, scope: &mut FunctionScope) -> ParseResult<Operand> {
        if self.cursor.token() == Token::Name {
            return self.parse_variable(scope).map(Operand::Var);
        }
        let (span, text) = (self.cursor.span(), self.cursor.text());
        let value = match self.cursor.token() {
            Token::KeywordLiteral if text == "null" => self.parse_null()?,
            Token::KeywordLiteral if matches!(text, "true" | "false") => {
                self.cursor.advance().parse().ok().map(Const::Bool)
            }
            Token::KeywordLiteral | Token::Float => {
                self.cursor.advance().parse().ok().map(Const::float)
            }
            Token::Int if text.len() > MAX_LITERAL_DIGITS => {
                return self
                    .cursor
                    .report_expected(&format!("at most {MAX_LITERAL_DIGITS} digits"));
            }
            Token::Int => self.cursor.advance().parse().ok().map(Const::Int),
            Token::I64 => self.cursor.advance().trim_end_matches('L').parse().ok().map(Const::I64),
            Token::Char => self.cursor.parse_quoted()?.parse().ok().map(Const::Char),
            Token::Text => {
                Some(Const::Text(self.module.symbols.intern(&self.cursor.parse_quoted()?)))
            }
            _ => return self.cursor.report_expected("a variable or a constant"),
        };
        let span = span.to(self.cursor.previous);
        let invalid_literal = || match text {
            "null" => Diagnostic::new(span, "only a pointer or an array can be `null`"),
            _ => {
                Diagnostic::new(span, format!("{} is not a value of its type", escape_token(text)))
            }
        };
        Ok(scope.func.constant(value.ok_or_else(invalid_literal)?))
    }

    /// Parses `null` or `null<type>`.
    fn parse_null(&mut self) -> ParseResult<Option<Const>> {
        self.cursor.advance();
        if !self.cursor.eat("<") {
            return Ok(Some(Const::NULL));
        }
        let ty = self.cursor.parse_type()?;
        self.cursor.expect(">")?;
        Ok(matches!(ty, Type::Ptr(_) | Type::Array(_)).then_some(Const::Null(ty)))
    }
}
