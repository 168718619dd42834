//! A recursive-descent parser for the text format, with one token of lookahead. After a syntax
//! error it resynchronises at the next `;` or `}` (panic-mode recovery).

use imp_ir::{Diagnostic, Name, Span, Type, VarData, escape_token};
use logos::{Lexer, Logos};

use super::lexer::Token;
use super::{ModuleBuilder, reject_imports, reject_structs};
use crate::bril::ast::{ESCAPES, Literal};
use crate::bril::types::{self, Annotation, AnnotationError, MAX_POINTER_DEPTH};
use crate::token_span::get_token_span;

type ParseResult<T> = Result<T, Box<Diagnostic>>;

/// Parses `text` into `builder`.
pub(in crate::bril) fn parse_text(text: &str, builder: &mut ModuleBuilder) {
    let lexer = Token::lexer(text);
    let mut parser = TextParser {
        lexer,
        token: Token::Eof,
        span: Span::NONE,
        previous_span: Span::NONE,
        builder,
    };
    parser.advance();
    while parser.token != Token::Eof && !parser.builder.is_at_limit() {
        if let Err(error) = parser.parse_function() {
            parser.builder.report_fatal_error(*error);
            parser.skip_until(&[Token::CloseBrace]);
            parser.advance();
        }
    }
    parser.builder.has_fatal_error |= parser.token != Token::Eof;
}

struct TextParser<'t, 'b> {
    lexer: Lexer<'t, Token>,
    /// The lookahead token.
    token: Token,
    /// The span of `token`.
    span: Span,
    /// The span of the last consumed token.
    previous_span: Span,
    builder: &'b mut ModuleBuilder,
}

impl<'t> TextParser<'t, '_> {
    /// Consumes the lookahead token, and returns its lexeme.
    fn advance(&mut self) -> &'t str {
        let lexeme = self.lexer.slice();
        self.token = self.lexer.next().map_or(Token::Eof, |token| token.unwrap_or(Token::Unknown));
        self.previous_span = std::mem::replace(&mut self.span, get_token_span(&self.lexer));
        lexeme
    }

    fn accept(&mut self, token: Token) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, token: Token, expected: &str) -> ParseResult<&'t str> {
        if self.token == token {
            Ok(self.advance())
        } else {
            Err(self.diagnose_unexpected(expected).into())
        }
    }

    #[cold]
    fn diagnose_unexpected(&self, expected: &str) -> Diagnostic {
        let (span, found) = match self.token {
            Token::Eof => (self.previous_span, "the end of the file".to_owned()),
            _ => (self.span, format!("`{}`", escape_token(self.lexer.slice()))),
        };
        Diagnostic::new(span, format!("expected {expected}, found {found}"))
    }

    fn skip_until(&mut self, tokens: &[Token]) {
        while self.token != Token::Eof && !tokens.contains(&self.token) {
            self.advance();
        }
    }

    /// Consumes an identifier, label or function name, and interns it without its `.` or `@`.
    fn parse_name(&mut self) -> Name {
        let sigil_length = usize::from(self.token != Token::Identifier);
        let lexeme = self.advance();
        self.builder.intern_name(&lexeme[sigil_length..])
    }

    fn parse_function(&mut self) -> ParseResult<()> {
        let span = self.span;
        let name = match (self.token, self.lexer.slice()) {
            (Token::FunctionName, _) => self.parse_name(),
            (Token::Identifier, "from") => return Err(reject_imports(span).into()),
            (Token::Identifier, "struct") => return Err(reject_structs(span).into()),
            _ => {
                return Err(self.diagnose_unexpected("a function, such as `@main { ... }`").into());
            }
        };
        let params = if self.accept(Token::OpenParen) { self.parse_params()? } else { Vec::new() };
        let result =
            if self.accept(Token::Colon) { Some(self.parse_signature_type()?) } else { None };
        self.expect(Token::OpenBrace, "`{`")?;
        while !matches!(self.token, Token::CloseBrace | Token::FunctionName | Token::Eof) {
            if self.builder.is_at_limit() {
                self.builder.has_fatal_error = true;
                return Ok(());
            }
            if let Err(error) = self.parse_item() {
                self.builder.report_fatal_error(*error);
                self.builder.fields.clear();
                self.skip_until(&[Token::Semicolon, Token::CloseBrace]);
                self.accept(Token::Semicolon);
            }
        }
        if !self.accept(Token::CloseBrace) {
            let error =
                self.diagnose_unexpected("`}`").with_related(span, "this function is not closed");
            self.builder.report_fatal_error(error);
        }
        self.builder.finish_function(name, span, params, result);
        Ok(())
    }

    fn parse_params(&mut self) -> ParseResult<Vec<VarData>> {
        let mut params = Vec::new();
        while !self.accept(Token::CloseParen) {
            if !params.is_empty() {
                self.expect(Token::Comma, "`,` or `)`")?;
            }
            let lexeme = self.expect(Token::Identifier, "a parameter name")?;
            self.expect(Token::Colon, "`:` and the parameter's type")?;
            params.push(VarData {
                name: self.builder.intern_name(lexeme),
                ty: self.parse_signature_type()?,
            });
        }
        Ok(params)
    }

    fn parse_signature_type(&mut self) -> ParseResult<Type> {
        let start = self.span;
        let annotation = self.parse_type(0)?;
        Ok(self.builder.check_signature_type(annotation, start.to(self.previous_span)))
    }

    #[inline(always)]
    fn parse_type(&mut self, depth: usize) -> ParseResult<Annotation> {
        let type_name = self.expect(Token::Identifier, "a type")?;
        if !self.accept(Token::OpenAngle) {
            return Ok(types::resolve_scalar(type_name));
        }
        self.parse_type_argument(type_name, depth)
    }

    /// Parses the rest of `type_name<argument>`.
    fn parse_type_argument(&mut self, type_name: &str, depth: usize) -> ParseResult<Annotation> {
        if depth == MAX_POINTER_DEPTH {
            return Err(AnnotationError::NestingTooDeep.into_diagnostic(self.previous_span).into());
        }
        let argument = self.parse_type(depth + 1)?;
        self.expect(Token::CloseAngle, "`>`")?;
        Ok(types::resolve_parameterised(type_name, argument))
    }

    fn parse_item(&mut self) -> ParseResult<()> {
        let start = self.span;
        if self.token == Token::Label {
            let name = self.parse_name();
            self.expect(Token::Colon, "`:` after a label")?;
            self.builder.add_label(name, start);
            return Ok(());
        }
        let mut opcode = self.expect(Token::Identifier, "an instruction or a label")?;
        if matches!(self.token, Token::Colon | Token::Equals) {
            self.builder.fields.dest = Some(self.builder.intern_name(opcode));
            if self.accept(Token::Colon) {
                self.builder.fields.ty = Some(self.parse_type(0)?);
            }
            self.expect(Token::Equals, "`=`")?;
            opcode = self.expect(Token::Identifier, "an opcode, such as `const` or `id`")?;
        }
        if opcode == "const" {
            self.builder.fields.value = Some(self.parse_literal()?);
        } else {
            self.parse_operands()?;
        }
        let end = self.previous_span;
        if !self.accept(Token::Semicolon) {
            let error = self.diagnose_unexpected("`;` after this token");
            return Err(Diagnostic { span: end, ..error }.into());
        }
        self.builder.finish_instruction(opcode, start.to(end));
        Ok(())
    }

    fn parse_operands(&mut self) -> ParseResult<()> {
        while let token @ (Token::Identifier | Token::Label | Token::FunctionName) = self.token {
            let previous_span = self.previous_span;
            let name = self.parse_name();
            if matches!(self.token, Token::Colon | Token::Equals) {
                // `name` starts the next item, so the `;` before it is missing.
                return Err(Diagnostic::new(previous_span, "expected `;` after this token").into());
            }
            match token {
                Token::Identifier => self.builder.fields.args.push(name),
                Token::Label => self.builder.fields.labels.push(name),
                _ => self.builder.fields.funcs.push(name),
            }
        }
        Ok(())
    }

    fn parse_literal(&mut self) -> ParseResult<Literal> {
        let lexeme = self.lexer.slice();
        let parse_float = || lexeme.parse().ok().map(Literal::Float);
        let literal = match (self.token, lexeme) {
            (Token::Int, _) => lexeme.parse().ok().map(Literal::Int).or_else(parse_float),
            (Token::Float, _) => parse_float(),
            (Token::Char, _) => parse_char_literal(lexeme).map(Literal::Char),
            (Token::Identifier, "true" | "false") => Some(Literal::Bool(lexeme == "true")),
            (Token::Identifier, "nullptr") => Some(Literal::Int(0)),
            _ => {
                let expected = "a number, `true`, `false` or one character in single quotes";
                return Err(self.diagnose_unexpected(expected).into());
            }
        };
        self.advance();
        Ok(literal.expect("the lexer accepts only valid numbers and characters"))
    }
}

/// Returns the value of the [`Token::Char`] lexeme `quoted`.
fn parse_char_literal(quoted: &str) -> Option<char> {
    let mut chars = quoted[1..quoted.len() - 1].chars();
    let first = chars.next();
    let Some(second) = chars.next() else { return first };
    ESCAPES.iter().find(|&&(_, letter)| letter == second).map(|&(escaped, _)| escaped)
}
