//! Reader and writer for Bril, the teaching IR of Cornell's advanced compilers course, in its text
//! and JSON formats.
//!
//! The core language is supported, with floats, memory, characters, bit casts, `set`/`get`/`undef`,
//! the older `phi`, speculation and dynamic types. Imports and structs are rejected.
//!
//! | Phase | Input | Output |
//! |---|---|---|
//! | `read` | text or JSON | an AST whose instructions have the fields that their opcodes require |
//! | `desugar` | the AST of a function that is not statically typed core Bril | the AST of one that is |
//! | `lower` | statically typed core Bril | typed three-address code in non-SSA form |
//! | `write` | three-address code | text or JSON |
//!
//! A function that needs no desugaring is lowered as soon as it has been read, so the AST of the
//! whole program is seldom in memory.
//!
//! Bril's cost metric is the dynamic instruction count, so each Bril instruction is lowered to
//! exactly one explicit IR instruction: `const`, `id`, `set` and `get` are copies. Falling through
//! to a label or off the end of a function is not counted, nor is what desugaring adds. Those are
//! implicit instructions.
//!
//! ```
//! use imp_frontend::bril::{self, BrilFormat, NamingMode};
//!
//! let text = "@main(n: int) {\n  twice: int = add n n;\n  print twice;\n}\n";
//! let module = bril::read_text(text).unwrap();
//! let json = bril::write_module(&module, BrilFormat::Json, NamingMode::Original).unwrap();
//! let reparsed = bril::read_json(&json).unwrap();
//! let printed = bril::write_module(&reparsed, BrilFormat::Text, NamingMode::Original).unwrap();
//! assert_eq!(printed, text);
//!
//! let errors = bril::read_text("@main(b: bool) { n: int = add b; }").unwrap_err();
//! assert_eq!(errors[0].message, "`add` takes 2 arguments, not 1");
//! ```

mod ast;
mod desugar;
mod lower;
mod mangle;
mod messages;
mod opcode;
mod read;
mod source_map;
mod types;
mod write;

use imp_ir::{Diagnostic, Module};
pub use opcode::opcode_has_result;
use read::ModuleBuilder;
pub use source_map::{SourceMap, SourcePosition};
use tracing::info_span;
pub use write::{Listing, format_json_instruction};

/// Maximum number of errors reported for one program.
const MAX_ERRORS: usize = 20;

/// The name stem of the basic blocks that have no label in the source program.
pub const UNLABELLED_BLOCK_STEM: &str = "_bb";

/// The concrete syntax of a Bril program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BrilFormat {
    /// The human-readable format: `x: int = add a b;`
    Text,
    /// The canonical format: `{"op": "add", "dest": "x", "type": "int", "args": ["a", "b"]}`
    Json,
}

/// How [`write_module`] names variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamingMode {
    /// Restores the source: copies to and from shadow variables are written as `set` and `get`, and
    /// desugaring is undone. Correct only for a module that was read from Bril and that no pass has
    /// changed.
    Original,
    /// Assigns each variable a unique identifier. Correct for any module.
    Unique,
}

/// Parses, type-checks and lowers `text`, a program in the text format.
///
/// # Errors
///
/// The syntax errors or, if there are none, the name-resolution and type errors, in source order.
pub fn read_text(text: &str) -> Result<Module, Vec<Diagnostic>> {
    read_module(read::text::parse_text, text)
}

/// Parses, type-checks and lowers `text`, a program in the JSON format. Spans are byte ranges of
/// `text`; [`SourceMap`] maps them to the source that the JSON was generated from.
///
/// # Errors
///
/// The first JSON error or, if there is none, the name-resolution and type errors.
pub fn read_json(text: &str) -> Result<Module, Vec<Diagnostic>> {
    read_module(read::json::parse_json, text)
}

/// Returns `module` as a Bril program in `format`, with its variables named according to `mode`.
///
/// Fallthroughs are omitted, so the program has the same dynamic instruction count as `module`.
/// One exception is SSA form, where each block parameter needs a `get`, and a `set` before each jump
/// to its block. The other is an implicit instruction of desugared code that is not restored.
///
/// # Errors
///
/// The first construct that Bril cannot represent: an unsupported type or operation, a
/// constant operand outside a copy or a jump, a non-finite float, or a call whose result is discarded.
pub fn write_module(
    module: &Module,
    format: BrilFormat,
    mode: NamingMode,
) -> Result<String, Diagnostic> {
    if let (NamingMode::Original, Some(origin)) = (mode, &module.origin) {
        let is_json = origin.text.trim_start_matches('\u{feff}').trim_start().starts_with('{');
        let parse = if is_json { read::json::parse_json } else { read::text::parse_text };
        // The source stands for the module only if nothing has edited that, as the reducer does.
        let is_unchanged = |original: Module| original.to_string() == module.to_string();
        if read_module(parse, &origin.text).is_ok_and(is_unchanged) {
            let (functions, symbols) = ModuleBuilder::collect_syntax_trees(parse, &origin.text);
            return Ok(write::write_syntax_trees(&functions, &symbols, format));
        }
    }
    write::write_instructions(module, format, mode)
}

fn read_module(parse: fn(&str, &mut ModuleBuilder), text: &str) -> Result<Module, Vec<Diagnostic>> {
    let mut builder = ModuleBuilder::default();
    info_span!("parse").in_scope(|| parse(text, &mut builder));
    builder.finish(text)
}
