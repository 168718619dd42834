//! Converts one JSON instruction to the text format, for source snippets in diagnostics.

use imp_ir::Type;
use serde::Deserialize;

use super::text::TextPrinter;
use super::{BrilInst, Printer};
use crate::bril::ast::Literal;
use crate::bril::read::json_values::JsonType;
use crate::bril::types::BrilType;

#[derive(Deserialize)]
struct JsonInst {
    op: String,
    dest: Option<String>,
    r#type: Option<JsonType>,
    #[serde(default)]
    funcs: Vec<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    labels: Vec<String>,
    value: Option<Literal>,
}

/// Returns the instruction `json`, which need not be well typed, in the text format. Returns `None`
/// if `json` is not an instruction, or if the conversion would drop one of its fields.
pub fn format_json_instruction(json: &str) -> Option<String> {
    let JsonInst { op, dest, r#type, funcs, args, labels, value } =
        serde_json::from_str(json).ok()?;
    let lacks_annotation = r#type.is_none();
    let dest = match (&dest, r#type) {
        (Some(name), Some(JsonType(ty))) => Some((name.as_str(), BrilType::from_source(ty.ok()?))),
        (Some(name), None) => Some((name.as_str(), BrilType::from_source(Type::Any))),
        (None, None) => None,
        (None, Some(_)) => return None,
    };
    if funcs.len() > 1 {
        return None;
    }
    let mut printer = TextPrinter::with_capacity(1);
    printer.print_instruction(&BrilInst {
        opcode: &op,
        dest,
        lacks_annotation,
        callee: funcs.first().map(String::as_str),
        args: args.iter().map(String::as_str).collect(),
        labels: labels.iter().map(String::as_str).collect(),
        value,
    });
    Some(printer.finish().trim().replace(char::is_control, "\u{fffd}"))
}
