//! The front end for Krivine's λc: the call-by-name λ-calculus with call/cc. No other module of
//! this crate depends on it.
//!
//! | Phase | Input | Output |
//! |---|---|---|
//! | `parse` | text | declarations and terms, with each variable resolved to its binder |
//! | `link` | those of the file, its overrides and `builtins.lc` | one [`syntax::Program`] |
//! | `compile` | that program | IR functions that take the argument stack and end in tail calls |
//!
//! No phase is recursive, so terms may nest to any depth.

mod compile;
mod link;
mod parse;
mod scanner;
pub mod syntax;

use imp_ir::{Diagnostic, Module, Span};
pub use link::link_program;

/// Maximum number of parameters, constructors or fields in a `data` declaration, and of functions
/// in a fixpoint.
pub const MAX_ARITY: usize = 256;

/// Maximum number of free variables, summed over all subterms. Closures copy their free variables,
/// so this bounds the size of the generated code.
pub const MAX_TOTAL_FREE_VARS: usize = 10_000_000;

/// Maximum number of constructor fields printed for one value, which may be infinite.
pub const MAX_PRINTED_FIELDS: usize = 10_000;

/// Linking options. Each span covers a separate source text that is appended to the program's.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The entry point.
    pub entry_point: EntryPoint<Span>,
    /// Files whose declarations replace the program's. Later files take precedence.
    pub overrides: Vec<Span>,
    /// Disables the built-in overrides.
    pub no_builtins: bool,
    /// The number of integer arguments. Defaults to the statically inferred arity of `main`.
    pub argument_count: Option<usize>,
}

/// The entry point of a program. `T` identifies a term.
#[derive(Clone, Copy, Debug, Default)]
pub enum EntryPoint<T> {
    /// Runs the definition of `main`.
    #[default]
    Main,
    /// Evaluates a term and prints its value.
    Eval(T),
    /// Extracts a witness, from a proof of an existential formula and a decision procedure for its
    /// predicate.
    Witness(T, T),
}

/// Compiles the program `text` to a module whose `main` takes the integer arguments.
///
/// # Errors
///
/// The errors of [`link_program`].
pub fn lower(text: &str, options: &Options) -> Result<Module, Vec<Diagnostic>> {
    Ok(compile::compile_program(&link_program(text, options)?))
}
