//! Rewrites functions that rely on the dynamic semantics of brili into statically typed core Bril.
//!
//! | Step | Removes |
//! |---|---|
//! | `phi` | `phi` |
//! | `speculation` | `speculate`, `guard` and `commit` |
//! | `shadows` | `set` and `get` |
//! | `unassigned` | The need to tell `undef` from an unassigned variable that the first two steps copied |
//! | `typing` | `any`, missing and wrong annotations, variables with several types, and `and` and `or` whose second operand may be invalid |
//!
//! An execution of a source instruction executes exactly one explicit instruction of the result.
//! All others are implicit, so the dynamic instruction count is that of brili. A run-time error
//! that the IR does not have becomes `unreachable`, with its message in [`Origin`].

mod emitter;
mod phi;
mod shadows;
mod speculation;
mod typing;
mod unassigned;

use imp_ir::{Diagnostic, Origin, Symbols};

use super::ast::{Body, Function};
use emitter::Emitter;
pub(super) use typing::Signatures;

/// Desugars `functions` in place, including their signatures, and adds to `origin`. Their labels
/// and callees must be defined, and their calls and returns must have the right argument counts.
pub(super) fn desugar_functions(
    functions: &mut [(Function, Body)],
    signatures: &Signatures,
    symbols: &mut Symbols,
    origin: &mut Origin,
) -> Result<(), Diagnostic> {
    let mut emitter = Emitter::new(functions, symbols, origin);
    for (function, body) in functions.iter_mut() {
        for rewrite in [
            phi::remove_phis,
            speculation::remove_speculation,
            shadows::remove_shadows,
            unassigned::track_unassigned_variables,
        ] {
            rewrite(function, body, &mut emitter)?;
        }
    }
    typing::assign_static_types(functions, signatures, &mut emitter)
}
