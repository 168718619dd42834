//! The front end for IMP, the small imperative language of semantics courses, in its common
//! dialects.
//!
//! | Phase | Input | Output |
//! |---|---|---|
//! | `lexer` | text | tokens, with identifiers interned, and comments |
//! | `comments` | comments | errors for those that could be read as code |
//! | `contextual_keywords` | tokens | tokens, with dialect-specific keywords resolved |
//! | `dialect` | tokens | how the file delimits the bodies of loops and branches |
//! | `parse` | tokens | an abstract syntax tree (AST) that is independent of the dialect |
//! | `lower` | the AST | typed three-address code in non-SSA form |
//!
//! `types` has the type algebra and the constraint solver that `lower` uses.

mod ast;
mod comments;
mod contextual_keywords;
mod dialect;
mod fragment;
mod lexer;
mod lower;
mod parse;
mod syntax_tree;
mod token;
mod types;
mod unsupported;
mod write;

use bumpalo::Bump;
use imp_ir::{Diagnostic, Module, Symbols};
pub use lower::{ElementaryBlock, FunctionTypes, ProgramPoint};
pub use syntax_tree::{SyntaxKind, SyntaxNode};
use tracing::info_span;
pub use write::write_module;

/// Maximum nesting depth of statements and expressions. Only nesting causes recursion: sequences,
/// operator chains and `else if` chains may have any length.
pub const MAX_NESTING_DEPTH: usize = 1000;

/// The part of the type checker's step budget that is independent of program size. A step
/// constructs or compares one type node. See also [`TYPING_STEPS_PER_BYTE`].
pub const BASE_TYPING_STEPS: usize = 10_000_000;

/// The number of steps added to the type checker's budget for each byte of source text.
pub const TYPING_STEPS_PER_BYTE: usize = 50;

/// The name of the function that initialises the globals of a library, if any needs it.
pub const LIBRARY_INITIALISER: &str = "init_globals";

/// Maximum number of errors reported for one file.
const MAX_ERRORS: usize = 20;

/// Options that affect lowering.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The variables to print when the program terminates. If this is empty, a program without a
    /// `print` prints all of its top-level and global variables.
    pub observe: Vec<String>,
}

/// Lowers `text` to a module whose `main` takes the program's inputs: those that it declares, and
/// then the others sorted by name. A library has no `main`.
///
/// # Errors
///
/// Returns the syntax errors or, if there are none, the name-resolution and type errors, in source
/// order.
pub fn lower(text: &str, options: &Options) -> Result<Module, Vec<Diagnostic>> {
    parse_and_run(text, |program, symbols| lower::lower_program(program, text, symbols, options))
}

/// Returns the type of each variable before each statement of `text`, for the top level and for
/// each function.
///
/// # Errors
///
/// Returns the errors of [`lower()`], or an error if the listing exceeds its size limit.
pub fn infer_types(text: &str) -> Result<Vec<FunctionTypes>, Vec<Diagnostic>> {
    parse_and_run(text, |program, symbols| lower::list_types(program, text, symbols))
}

/// Returns the elementary blocks of `text`, and a module in which each has its own basic blocks.
/// The module does not print the result variables.
///
/// # Errors
///
/// Returns the errors of [`lower()`], or an error if two elementary blocks have the same label.
pub fn lower_elementary_blocks(
    text: &str,
) -> Result<(Module, Vec<ElementaryBlock>), Vec<Diagnostic>> {
    parse_and_run(text, |program, symbols| lower::list_elementary_blocks(program, text, symbols))
}

/// The textbook notations that a program uses.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextbookNotations {
    /// Whether it has a labelled statement or condition, such as `[x := 5]1`.
    pub has_labels: bool,
    /// Whether it has a `goto`, as three-address code does.
    pub has_goto: bool,
}

/// Returns the textbook notations that `text` uses: none if it has a syntax error.
pub fn detect_notations(text: &str) -> TextbookNotations {
    let notations = parse_and_run(text, |program, _| {
        let has_goto = program.bodies().any(|body| !body.summary.last_gotos.is_empty());
        Ok(TextbookNotations { has_labels: !program.labels.is_empty(), has_goto })
    });
    notations.unwrap_or_default()
}

fn parse_and_run<T>(
    text: &str,
    run_lowering: impl FnOnce(&ast::Program, Symbols) -> Result<T, Vec<Diagnostic>>,
) -> Result<T, Vec<Diagnostic>> {
    let arena = Bump::new();
    let mut symbols = Symbols::default();
    let tokens = info_span!("lex").in_scope(|| scan_tokens(text, &mut symbols))?;
    let program =
        info_span!("parse").in_scope(|| parse::parse_program(text, tokens, &symbols, &arena))?;
    info_span!("lower").in_scope(|| run_lowering(&program, symbols))
}

/// Returns the tokens of `text`, with contextual keywords resolved.
fn scan_tokens(text: &str, symbols: &mut Symbols) -> Result<Vec<token::Token>, Vec<Diagnostic>> {
    let (mut tokens, comments) = lexer::tokenize(text, symbols)?;
    let mut errors = comments::find_ambiguous_comments(text, &tokens, &comments);
    if !errors.is_empty() {
        errors.truncate(MAX_ERRORS);
        return Err(errors);
    }
    contextual_keywords::resolve_keywords(&mut tokens, symbols);
    Ok(tokens)
}

/// Parses `text` into an untyped tree of source spans.
///
/// # Errors
///
/// Returns the syntax errors.
pub fn parse_syntax_tree(text: &str) -> Result<SyntaxNode, Vec<Diagnostic>> {
    let arena = Bump::new();
    let mut symbols = Symbols::default();
    let tokens = scan_tokens(text, &mut symbols)?;
    let program = parse::parse_program(text, tokens.clone(), &symbols, &arena)?;
    Ok(syntax_tree::build_file(text, &tokens, &program))
}
