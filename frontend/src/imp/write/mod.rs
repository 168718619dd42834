//! Writes a module as structured IMP.
//!
//! | Phase | Result |
//! |---|---|
//! | `normalise` | IR that has only instructions that IMP can express |
//! | `results`, `zero_fill` | The same, without the code that IMP leaves implicit |
//! | `typing` | The types of signatures and arrays |
//! | `graph`, `expressions` | Basic blocks of statements with nested expressions |
//! | `control` | Structured statements |
//! | `declarations`, `names` | The declarations and names of the variables |
//! | `print`, `draft` | Text |
//! | `amendments` | What the text must state in addition, for the reader to accept it |
//!
//! The reader infers the inputs and the types of variables. Instead of repeating those analyses,
//! the writer leaves everything to them, reads its own text, and adds what turns out to be missing.

mod amendments;
mod control;
mod declarations;
mod draft;
mod expressions;
mod function;
mod graph;
mod names;
mod namespace;
mod normalise;
mod print;
mod results;
mod tree;
mod typing;
mod zero_fill;

use imp_ir::{Diagnostic, Module};

use self::amendments::write_accepted_text;
use self::results::extract_results;
use self::typing::TypeTable;

/// Returns `module`, which must not be in SSA form, as an IMP program with the same inputs and
/// behaviour. It has a `goto` only in a function whose control-flow graph is irreducible.
///
/// `source` is the IMP text that `module` derives from, if there is one. Only its type annotations
/// are used; without it, the types are inferred.
///
/// ```
/// use imp_frontend::imp;
///
/// let module = imp::lower("while (n > 0) { s += n * n; n-- }", &imp::Options::default()).unwrap();
/// let expected = "while n > 0 {\n  s := s + n * n\n  n := n - 1\n}\n";
/// assert_eq!(imp::write_module(&module, None).unwrap(), expected);
/// ```
///
/// # Errors
///
/// The first construct that IMP cannot express, such as an `i64`, a pointer or a function value, or
/// the limit that the text would exceed.
pub fn write_module(module: &Module, source: Option<&str>) -> Result<String, Diagnostic> {
    let mut module = normalise::normalise_module(module)?;
    let results = extract_results(&mut module);
    let zero_filled = zero_fill::remove_zero_fills(&mut module);
    let mut types = TypeTable::new(&mut module, source, &zero_filled)?;
    let text = write_accepted_text(&module, &types, results.as_deref());
    if text.is_ok() || !types.uses_annotations {
        return text;
    }
    types = TypeTable::new(&mut module, None, &zero_filled)?;
    write_accepted_text(&module, &types, results.as_deref())
}
