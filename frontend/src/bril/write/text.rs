//! The printer for the text format. Its layout matches that of `bril2txt`.

use super::{BrilInst, Printer, TypedName};
use crate::bril::types::BrilType;

/// Slightly more than the typical length of an instruction.
const BYTES_PER_INST: usize = 35;

pub(super) struct TextPrinter {
    out: String,
}

impl TextPrinter {
    #[inline(always)]
    fn write_annotation(&mut self, ty: BrilType) {
        self.out.push_str(": ");
        ty.write_to(&mut self.out, ["ptr<", "", ">"]);
    }

    #[inline(always)]
    fn write_name(&mut self, prefix: &str, name: &str) {
        self.out.push_str(prefix);
        self.out.push_str(name);
    }
}

impl Printer for TextPrinter {
    fn with_capacity(inst_count: usize) -> TextPrinter {
        TextPrinter { out: String::with_capacity(inst_count * BYTES_PER_INST) }
    }

    fn begin_function(&mut self, name: &str, params: &[TypedName], result: Option<BrilType>) {
        self.write_name("@", name);
        for (index, &(name, ty)) in params.iter().enumerate() {
            self.write_name(if index == 0 { "(" } else { ", " }, name);
            self.write_annotation(ty);
        }
        if !params.is_empty() {
            self.out.push(')');
        }
        if let Some(ty) = result {
            self.write_annotation(ty);
        }
        self.out.push_str(" {\n");
    }

    fn print_label(&mut self, name: &str) {
        self.write_name(".", name);
        self.out.push_str(":\n");
    }

    fn print_instruction(&mut self, inst: &BrilInst) {
        self.out.push_str("  ");
        if let Some((name, ty)) = inst.dest {
            self.out.push_str(name);
            if !inst.lacks_annotation {
                self.write_annotation(ty);
            }
            self.out.push_str(" = ");
        }
        self.out.push_str(inst.opcode);
        if let Some(callee) = inst.callee {
            self.write_name(" @", callee);
        }
        for arg in &inst.args {
            self.write_name(" ", arg);
        }
        for label in &inst.labels {
            self.write_name(" .", label);
        }
        if let Some(value) = inst.value {
            self.out.push(' ');
            value.write_to(&mut self.out);
        }
        self.out.push_str(";\n");
    }

    fn end_function(&mut self) {
        self.out.push_str("}\n");
    }

    fn finish(self) -> String {
        self.out
    }
}
