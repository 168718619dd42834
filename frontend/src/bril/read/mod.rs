//! The text and JSON parsers. Each collects the fields of an instruction in the order of its own
//! syntax, and passes them to the shared [`ModuleBuilder`].

mod attached_labels;
mod builder;
mod cursor;
mod instruction;
pub(super) mod json;
pub(super) mod json_values;
mod lexer;
mod scan;
pub(super) mod text;

pub(super) use builder::ModuleBuilder;
use imp_ir::{Diagnostic, Span};

fn reject_imports(span: Span) -> Diagnostic {
    Diagnostic::new(span, "imports are not supported")
        .with_help("link the program into one file first, as `brild` does")
}

fn reject_structs(span: Span) -> Diagnostic {
    Diagnostic::new(span, "structs are not supported")
}
