//! Distinguishes unassigned variables from `undef` ones, in a function that has both `undef` and
//! unchecked copies.
//!
//! An unchecked copy of an unassigned variable is later represented by `undef`, but `id` fails on
//! the former and not on the latter. So each variable of an unchecked copy gets a flag.
//!
//! ```text
//! x = undef;                  x = undef; x.unassigned = const false;
//! y = unchecked x;      =>    y = unchecked x; y.unassigned = id x.unassigned;
//! z = id y;                   if y.unassigned { error } z = id y;
//! ```

use imp_ir::{Diagnostic, Name, Op, Type, VarData};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::emitter::{Emitter, select_opcode};
use crate::bril::ast::{Body, Function, ItemKind};

pub(super) fn track_unassigned_variables(
    function: &Function,
    body: &mut Body,
    emitter: &mut Emitter,
) -> Result<(), Diagnostic> {
    let mut copies =
        body.items.iter().filter(|item| matches!(item.kind, ItemKind::UncheckedCopy)).peekable();
    if copies.peek().is_none() || !body.items.iter().any(|it| it.kind.op() == Some(Op::Undef)) {
        return Ok(());
    }
    emitter.begin_body(function, body);
    let mut flags = IndexMap::<Name, VarData, FxBuildHasher>::default();
    for item in copies {
        for name in item.dest.map(|dest| dest.name).into_iter().chain([body.args(item)[0]]) {
            flags.entry(name).or_insert_with(|| VarData {
                name: emitter.derive_name(name, "unassigned"),
                ty: Type::Bool,
            });
        }
    }
    let params: FxHashSet<Name> = function.params.iter().map(|param| param.name).collect();
    for (name, flag) in &flags {
        emitter.assign_boolean(flag.name, !params.contains(name));
    }
    for item in &body.items {
        emitter.span = item.span;
        let args = body.args(item);
        if item.kind.op() == Some(Op::Copy)
            && let Some(flag) = flags.get(&args[0])
        {
            let message = format!("`{}` is unassigned", emitter.symbols.format_name(args[0]));
            emitter.emit_error_if(flag.name, &message);
        }
        emitter.emit_clone(body, item);
        let Some(&flag) = item.dest.and_then(|dest| flags.get(&dest.name)) else { continue };
        if let ItemKind::UncheckedCopy = item.kind {
            emitter.emit_implicit(select_opcode("id"), Some(flag), &[flags[&args[0]].name]);
        } else {
            emitter.assign_boolean(flag.name, false);
        }
    }
    *body = emitter.finish_body();
    emitter.check_budget()
}
