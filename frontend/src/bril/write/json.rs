//! The printer for the JSON format. It prints one instruction per line, for readable diffs.

use super::{BrilInst, Printer, TypedName};
use crate::bril::ast::Literal;
use crate::bril::types::BrilType;

/// Slightly more than the typical length of an instruction.
const BYTES_PER_INST: usize = 90;

/// Returns `text` escaped for a JSON string literal, without the quotes.
pub(super) fn escape_string(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

pub(super) struct JsonPrinter {
    out: String,
}

impl JsonPrinter {
    /// Appends a comma unless this is the array's first element, and then `indent`.
    #[inline(always)]
    fn begin_element(&mut self, indent: &str) {
        if !self.out.as_bytes().ends_with(b"[") {
            self.out.push(',');
        }
        self.out.push_str(indent);
    }

    /// Appends `prefix`, and then `escaped` in quotes.
    #[inline(always)]
    fn write_string(&mut self, prefix: &str, escaped: &str) {
        self.out.push_str(prefix);
        self.out.push('"');
        self.out.push_str(escaped);
        self.out.push('"');
    }

    /// Appends an array field, unless `names` is empty. `prefix` includes the key and the `[`.
    #[inline(always)]
    fn write_names(&mut self, prefix: &str, names: &[&str]) {
        let Some((first, rest)) = names.split_first() else { return };
        self.write_string(prefix, first);
        for name in rest {
            self.write_string(", ", name);
        }
        self.out.push(']');
    }

    #[inline(always)]
    fn write_type_field(&mut self, ty: BrilType) {
        self.out.push_str(r#", "type": "#);
        ty.write_to(&mut self.out, [r#"{"ptr": "#, "\"", "}"]);
    }
}

impl Printer for JsonPrinter {
    fn with_capacity(inst_count: usize) -> JsonPrinter {
        JsonPrinter {
            out: String::with_capacity(inst_count * BYTES_PER_INST) + r#"{"functions": ["#,
        }
    }

    fn begin_function(&mut self, name: &str, params: &[TypedName], result: Option<BrilType>) {
        self.begin_element("\n  ");
        self.write_string(r#"{"name": "#, name);
        for (index, &(name, ty)) in params.iter().enumerate() {
            self.out.push_str(if index == 0 { r#", "args": ["# } else { ", " });
            self.write_string(r#"{"name": "#, name);
            self.write_type_field(ty);
            self.out.push('}');
        }
        if !params.is_empty() {
            self.out.push(']');
        }
        if let Some(ty) = result {
            self.write_type_field(ty);
        }
        self.out.push_str(r#", "instrs": ["#);
    }

    fn print_label(&mut self, name: &str) {
        self.begin_element("\n    ");
        self.write_string(r#"{"label": "#, name);
        self.out.push('}');
    }

    fn print_instruction(&mut self, inst: &BrilInst) {
        self.begin_element("\n    ");
        self.write_string(r#"{"op": "#, inst.opcode);
        if let Some((name, ty)) = inst.dest {
            self.write_string(r#", "dest": "#, name);
            if !inst.lacks_annotation {
                self.write_type_field(ty);
            }
        }
        self.write_names(r#", "funcs": ["#, inst.callee.as_slice());
        self.write_names(r#", "args": ["#, &inst.args);
        self.write_names(r#", "labels": ["#, &inst.labels);
        if let Some(value) = inst.value {
            self.out.push_str(r#", "value": "#);
            match value {
                Literal::Char(value) => self.write_string("", &escape_string(&value.to_string())),
                _ => value.write_to(&mut self.out),
            }
        }
        self.out.push('}');
    }

    fn end_function(&mut self) {
        self.out.push_str("\n  ]}");
    }

    fn finish(self) -> String {
        self.out + "\n]}\n"
    }
}
