//! Gives every variable one static type.
//!
//! brili ignores most annotations, and checks the type of a value only when an instruction uses it.
//! So `inference` computes the types that each argument may have at run time, `annotations` reports
//! where the source disagrees with them, and `specialize` rewrites each instruction for them.
//! `short_circuit` then initialises the operands that `and` and `or` may skip.

mod annotations;
mod boxes;
mod inference;
mod short_circuit;
mod specialize;
mod type_set;
mod variables;

use imp_ir::Diagnostic;

use super::emitter::Emitter;
use crate::bril::ast::{Body, Function};
use inference::InferredTypes;
pub(in crate::bril) use inference::Signatures;
use type_set::TypeSet;

/// Rewrites the bodies and signatures of `functions`, which include all those that mention `any`.
pub(super) fn assign_static_types(
    functions: &mut [(Function, Body)],
    signatures: &Signatures,
    emitter: &mut Emitter,
) -> Result<(), Diagnostic> {
    // A value that one function boxes may be unboxed by any other, so this is a fixpoint.
    let mut boxed_types = TypeSet::default();
    let inferred = loop {
        let mut inferred = Vec::new();
        let mut has_changed = false;
        for (function, body) in functions.iter() {
            let types = InferredTypes::compute(function, body, signatures, &boxed_types);
            has_changed |= boxed_types.union_with(&types.collect_boxed(function, body, signatures));
            inferred.push(types);
        }
        if !has_changed {
            break inferred;
        }
    };
    for ((function, body), types) in functions.iter_mut().zip(inferred) {
        annotations::check_annotations(function, body, &types, emitter);
        (*function, *body) =
            specialize::specialize_function(function, body, &types, signatures, emitter)?;
    }
    Ok(())
}
