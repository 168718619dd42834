//! Reports the annotations that brilck, Bril's type checker, rejects and brili ignores.

use imp_ir::{Diagnostic, Name, Type};
use rustc_hash::FxHashMap;

use super::inference::InferredTypes;
use crate::bril::ast::{Body, Function, ItemKind, Literal};
use crate::bril::desugar::emitter::Emitter;
use crate::bril::messages::make_warning;
use crate::bril::types::{are_compatible, format_type};

/// Adds a warning for each annotation of `body` that is missing, that no value of its instruction
/// matches, or that conflicts with the first annotation of its variable.
pub(super) fn check_annotations(
    function: &Function,
    body: &Body,
    inferred: &InferredTypes,
    emitter: &mut Emitter,
) {
    let mut declared: FxHashMap<Name, Type> =
        function.params.iter().map(|param| (param.name, param.ty)).collect();
    for (index, item) in body.items.iter().enumerate() {
        let Some(dest) = item.dest else { continue };
        let declared_type = declared.entry(dest.name).or_insert(dest.ty);
        if *declared_type == Type::Any {
            *declared_type = dest.ty;
        }
        let actual_types = &inferred.get_result(index).types;
        let annotation = || format_type(dest.ty);
        let reason = match (item.kind, actual_types.first()) {
            (ItemKind::Const(Literal::Float(_)), Some(Type::I64)) => {
                "is not annotated `float`, so its value is rounded down to an `int`".to_owned()
            }
            _ if item.lacks_annotation => "has no type annotation".to_owned(),
            (_, Some(&actual)) if !actual_types.iter().any(|&ty| are_compatible(ty, dest.ty)) => {
                format!(
                    "is annotated `{}`, but its value is `{}`",
                    annotation(),
                    format_type(actual)
                )
            }
            _ if !are_compatible(*declared_type, dest.ty) => {
                let earlier = format_type(*declared_type);
                format!("is annotated `{}` here, but `{earlier}` earlier", annotation())
            }
            _ => continue,
        };
        let message = format!("`{}` {reason}", emitter.symbols.format_name(dest.name));
        let warning = Diagnostic::new(item.span, message);
        emitter.origin.warnings.push(make_warning(warning, function.name, emitter.symbols));
    }
}
