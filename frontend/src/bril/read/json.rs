//! A single-pass recursive-descent parser for the JSON format. It builds no intermediate JSON tree.
//!
//! Fields may appear in any order, and unknown fields are ignored, as Bril's tools expect. A `null`
//! field is treated as absent or as an empty array, since some languages serialise those as `null`.

use bumpalo::Bump;
use imp_ir::{Diagnostic, Name, Span, VarData};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::cursor::{Cursor, JsonError, JsonResult};
use super::instruction::InstFields;
use super::json_values::JsonType;
use super::{ModuleBuilder, reject_imports, reject_structs};
use crate::bril::ast::Literal;
use crate::bril::types::{self, Annotation};

/// Parses `text` into `builder`, stopping at the first JSON error.
pub(in crate::bril) fn parse_json(text: &str, builder: &mut ModuleBuilder) {
    let arena = Bump::new();
    let mut start = Cursor::new(text, &arena);
    let mut parser = JsonParser { cursor: start, builder };
    let Err(error) = parser.parse_program() else { return };
    if builder.is_at_limit() {
        builder.has_fatal_error = true;
        return;
    }
    let message = match error.path.strip_prefix('.') {
        Some(path) => format!("invalid JSON in `{path}`: {}", error.message),
        None => format!("invalid JSON: {}", error.message),
    };
    let mut diagnostic = Diagnostic::new(error.span, message);
    if matches!(start.peek(), Some(b'@' | b'#')) {
        diagnostic =
            diagnostic.with_help("this looks like Bril's text format; `bril2json` converts it");
    }
    builder.report_fatal_error(diagnostic);
}

struct JsonParser<'t, 'b> {
    cursor: Cursor<'t>,
    builder: &'b mut ModuleBuilder,
}

/// Unwraps `value`, or returns the error that the object at `span` has no field `key`.
fn require_field<T>(value: Option<T>, key: &str, span: Span) -> JsonResult<T> {
    value.ok_or_else(|| JsonError::new(span, format!("missing field `{key}`")))
}

impl JsonParser<'_, '_> {
    fn parse_program(&mut self) -> JsonResult<()> {
        let mut has_functions = false;
        let span = self.parse_object("an object with `functions`", |parser, key| match key {
            "functions" => {
                has_functions = true;
                parser.parse_array(Self::parse_function)
            }
            "imports" => parser.reject_elements(reject_imports),
            "structs" => parser.reject_elements(reject_structs),
            _ => parser.skip_value(),
        })?;
        if self.cursor.peek().is_some() {
            return Err(self.cursor.diagnose_unexpected("the end of the input"));
        }
        if !has_functions {
            return Err(JsonError::new(span, "missing field `functions`"));
        }
        Ok(())
    }

    /// Parses an array and reports `make_error` for each element. An empty array is accepted,
    /// since some tools always emit the field.
    fn reject_elements(&mut self, make_error: fn(Span) -> Diagnostic) -> JsonResult<()> {
        self.parse_array(|parser| {
            let start = parser.cursor.start_span();
            parser.skip_value()?;
            parser.builder.report_fatal_error(make_error(parser.cursor.end_span(start)));
            Ok(())
        })
    }

    fn parse_function(&mut self) -> JsonResult<()> {
        let mut name = None;
        let mut params = Vec::new();
        let mut result = None;
        let mut has_instrs = false;
        let object_span =
            self.parse_object("an object with `name` and `instrs`", |parser, key| {
                match key {
                    "name" => {
                        let start = parser.cursor.start_span();
                        name = Some((parser.parse_name()?, parser.cursor.end_span(start)));
                    }
                    "args" => parser.parse_array(|parser| {
                        params.push(parser.parse_param()?);
                        Ok(())
                    })?,
                    "type" => result = parser.parse_nullable(Self::parse_type)?,
                    "instrs" => {
                        has_instrs = true;
                        parser.parse_array(Self::parse_item)?;
                    }
                    _ => parser.skip_value()?,
                }
                Ok(())
            })?;
        let (name, span) = require_field(name, "name", object_span)?;
        let result = result.map(|annotation| self.builder.check_signature_type(annotation, span));
        self.builder.finish_function(name, span, params, result);
        if !has_instrs {
            return Err(JsonError::new(span, "missing field `instrs`"));
        }
        Ok(())
    }

    fn parse_param(&mut self) -> JsonResult<VarData> {
        let mut name = None;
        let mut annotation = None;
        let span = self.parse_object("an object with `name` and `type`", |parser, key| {
            match key {
                "name" => name = Some(parser.parse_name()?),
                "type" => annotation = Some(parser.parse_type()?),
                _ => parser.skip_value()?,
            }
            Ok(())
        })?;
        let name = require_field(name, "name", span)?;
        let annotation = require_field(annotation, "type", span)?;
        Ok(VarData { name, ty: self.builder.check_signature_type(annotation, span) })
    }

    fn parse_item(&mut self) -> JsonResult<()> {
        let mut opcode = None;
        let mut label = None;
        let span = self.parse_object("an object with `op` or `label`", |parser, key| {
            if parser.cursor.accept_null() {
                return Ok(());
            }
            match key {
                "op" => opcode = Some(parser.cursor.parse_string()?),
                "dest" => parser.builder.fields.dest = Some(parser.parse_name()?),
                "type" => parser.builder.fields.ty = Some(parser.parse_type()?),
                "value" => parser.builder.fields.value = Some(parser.parse_literal()?),
                "args" => parser.parse_names(|fields| &mut fields.args)?,
                "labels" => parser.parse_names(|fields| &mut fields.labels)?,
                "funcs" => parser.parse_names(|fields| &mut fields.funcs)?,
                "label" => label = Some(parser.parse_name()?),
                _ => parser.skip_value()?,
            }
            Ok(())
        })?;
        match (opcode, label) {
            (Some(opcode), None) => self.builder.finish_instruction(opcode, span),
            (None, Some(label)) => self.builder.add_label(label, span),
            (None, None) => return Err(JsonError::new(span, "missing field `op` or `label`")),
            (Some(opcode), Some(label)) => {
                self.builder.attach_label(label);
                self.builder.finish_instruction(opcode, span);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn parse_literal(&mut self) -> JsonResult<Literal> {
        match self.cursor.accept_small_integer() {
            Some(value) => Ok(Literal::Int(value)),
            None => self.cursor.parse_value().or_else(|error| self.parse_infinity().ok_or(error)),
        }
    }

    /// Parses a number that overflows a double. JavaScript accepts it, and `serde_json` does not.
    #[cold]
    fn parse_infinity(&mut self) -> Option<Literal> {
        let raw: &RawValue = self.cursor.parse_value().ok()?;
        raw.get().parse().ok().map(Literal::Float)
    }

    #[inline(always)]
    fn parse_name(&mut self) -> JsonResult<Name> {
        Ok(self.builder.intern_name(self.cursor.parse_string()?))
    }

    /// Parses an array of names into the field that `select_field` returns.
    #[inline(always)]
    fn parse_names(
        &mut self,
        select_field: impl Fn(&mut InstFields) -> &mut Vec<Name>,
    ) -> JsonResult<()> {
        select_field(&mut self.builder.fields).clear();
        self.parse_array(|parser| {
            let name = parser.parse_name()?;
            select_field(&mut parser.builder.fields).push(name);
            Ok(())
        })
    }

    #[inline(always)]
    fn parse_type(&mut self) -> JsonResult<Annotation> {
        if self.cursor.peek() == Some(b'"') {
            return Ok(types::resolve_scalar(self.cursor.parse_string()?));
        }
        self.cursor.parse_value().map(|JsonType(annotation)| annotation)
    }

    #[inline(always)]
    fn skip_value(&mut self) -> JsonResult<()> {
        self.cursor.parse_value().map(|IgnoredAny| ())
    }

    fn parse_nullable<T>(
        &mut self,
        parse: fn(&mut Self) -> JsonResult<T>,
    ) -> JsonResult<Option<T>> {
        if self.cursor.accept_null() { Ok(None) } else { parse(self).map(Some) }
    }

    /// Parses an object and returns its span. `parse_field` is called with each key, and must
    /// consume the value. `expected` describes the object in the error for a missing `{`.
    #[inline(always)]
    fn parse_object(
        &mut self,
        expected: &str,
        mut parse_field: impl FnMut(&mut Self, &str) -> JsonResult<()>,
    ) -> JsonResult<Span> {
        let start = self.cursor.start_span();
        self.cursor.expect(b'{', expected)?;
        self.parse_comma_separated(b'}', "`,` or `}`", |parser, _| {
            let key = parser.cursor.parse_string()?;
            parser.cursor.expect(b':', "`:`")?;
            parse_field(parser, key).map_err(|error| error.prepend_key(key))
        })?;
        Ok(self.cursor.end_span(start))
    }

    /// Parses an array or `null`, calling `parse_element` for each element.
    #[inline(always)]
    fn parse_array(
        &mut self,
        mut parse_element: impl FnMut(&mut Self) -> JsonResult<()>,
    ) -> JsonResult<()> {
        if !self.cursor.accept(b'[') {
            let is_null = self.cursor.accept_null();
            return if is_null { Ok(()) } else { Err(self.cursor.diagnose_unexpected("an array")) };
        }
        self.parse_comma_separated(b']', "`,` or `]`", |parser, index| {
            if parser.builder.is_at_limit() {
                // This error only aborts the parse. `parse_json` does not report it.
                return Err(JsonError::new(Span::NONE, "error limit or size limit reached"));
            }
            parse_element(parser).map_err(|error| error.prepend_index(index))
        })
    }

    /// Parses comma-separated members up to and including the delimiter `close`.
    #[inline(always)]
    fn parse_comma_separated(
        &mut self,
        close: u8,
        expected: &str,
        mut parse_member: impl FnMut(&mut Self, usize) -> JsonResult<()>,
    ) -> JsonResult<()> {
        if self.cursor.accept(close) {
            return Ok(());
        }
        let mut index = 0;
        loop {
            parse_member(self, index)?;
            if !self.cursor.accept(b',') {
                return self.cursor.expect(close, expected);
            }
            index += 1;
        }
    }
}
