//! Prints a module as Bril, one Bril instruction per IR instruction.
//!
//! `function` translates IR instructions to [`BrilInst`]s, and a [`Printer`] serialises them. There
//! is one printer per format.

mod function;
mod json;
mod listing;
mod names;
mod snippet;
mod source;
mod text;

use bumpalo::Bump;
use imp_ir::{Diagnostic, Module, Symbols};
pub use listing::Listing;
pub use snippet::format_json_instruction;

use super::ast::{Body, Function, Literal};
use super::types::BrilType;
use super::{BrilFormat, NamingMode};
use names::{NameTable, NamingContext};

/// A variable's name and type.
type TypedName<'s> = (&'s str, BrilType);

/// A Bril instruction whose names are ready to print.
#[derive(Default)]
struct BrilInst<'s> {
    opcode: &'s str,
    dest: Option<TypedName<'s>>,
    /// Whether the type of `dest` is omitted.
    lacks_annotation: bool,
    callee: Option<&'s str>,
    args: Vec<&'s str>,
    labels: Vec<&'s str>,
    value: Option<Literal>,
}

/// The serialiser for one format.
trait Printer {
    /// Creates a printer for about `inst_count` instructions, so that its buffer seldom grows.
    fn with_capacity(inst_count: usize) -> Self;
    fn begin_function(&mut self, name: &str, params: &[TypedName], result: Option<BrilType>);
    fn print_label(&mut self, name: &str);
    fn print_instruction(&mut self, inst: &BrilInst);
    fn end_function(&mut self);
    fn finish(self) -> String;
}

/// Returns the syntax trees `functions`, whose names are in `symbols`, in `format`.
pub(super) fn write_syntax_trees(
    functions: &[(Function, Body)],
    symbols: &Symbols,
    format: BrilFormat,
) -> String {
    let naming = NamingContext { symbols, format, mode: NamingMode::Original };
    match format {
        BrilFormat::Text => source::print_functions::<text::TextPrinter>(functions, naming),
        BrilFormat::Json => source::print_functions::<json::JsonPrinter>(functions, naming),
    }
}

/// Returns the instructions of `module` in `format`, or the first that Bril cannot represent.
pub(super) fn write_instructions(
    module: &Module,
    format: BrilFormat,
    mode: NamingMode,
) -> Result<String, Diagnostic> {
    let naming = NamingContext { symbols: &module.symbols, format, mode };
    match format {
        BrilFormat::Text => print_module::<text::TextPrinter>(module, naming),
        BrilFormat::Json => print_module::<json::JsonPrinter>(module, naming),
    }
}

fn print_module<P: Printer>(module: &Module, naming: NamingContext) -> Result<String, Diagnostic> {
    let arena = Bump::new();
    let func_names =
        NameTable::new(module.funcs.values().map(|func| func.name), naming, false, &arena);
    let mut printer = P::with_capacity(module.size());
    for id in module.funcs.keys() {
        function::print_function(module, id, &func_names, naming, &mut printer)
            .map_err(|error| *error)?;
    }
    Ok(printer.finish())
}
