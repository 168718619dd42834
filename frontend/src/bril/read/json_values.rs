//! `Deserialize` implementations for the types and literals of the JSON format.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, Unexpected, Visitor};

use crate::bril::ast::Literal;
use crate::bril::types::{self, Annotation};

/// `"int"` or `{"ptr": TYPE}`. The recursion limit of `serde_json` bounds the nesting depth.
pub(in crate::bril) struct JsonType(pub Annotation);

impl<'t> Deserialize<'t> for JsonType {
    fn deserialize<D: Deserializer<'t>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TypeVisitor).map(JsonType)
    }
}

#[derive(serde::Deserialize)]
#[serde(transparent)]
struct Key<'t>(#[serde(borrow)] Cow<'t, str>);

struct TypeVisitor;

impl<'t> Visitor<'t> for TypeVisitor {
    type Value = Annotation;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(r#"a type, such as "int" or {"ptr": "int"}"#)
    }

    fn visit_str<E>(self, name: &str) -> Result<Annotation, E> {
        Ok(types::resolve_scalar(name))
    }

    fn visit_map<A: MapAccess<'t>>(self, mut map: A) -> Result<Annotation, A::Error> {
        if let Some((Key(constructor), JsonType(argument))) = map.next_entry()?
            && map.next_key::<IgnoredAny>()?.is_none()
        {
            return Ok(types::resolve_parameterised(&constructor, argument));
        }
        Err(Error::custom(r#"a type object must have exactly one field, as in {"ptr": "int"}"#))
    }
}

impl<'t> Deserialize<'t> for Literal {
    fn deserialize<D: Deserializer<'t>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LiteralVisitor)
    }
}

struct LiteralVisitor;

impl Visitor<'_> for LiteralVisitor {
    type Value = Literal;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, a boolean or a string of one character")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Literal, E> {
        Ok(Literal::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Literal, E> {
        Ok(Literal::Int(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Literal, E> {
        Ok(value.try_into().map_or(Literal::Float(value as f64), Literal::Int))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Literal, E> {
        Ok(Literal::Float(value))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Literal, E> {
        text.parse().map(Literal::Char).map_err(|_| E::invalid_value(Unexpected::Str(text), &self))
    }
}
