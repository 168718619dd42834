//! Removes `set` and `get`, by making each shadow variable an ordinary one. It runs after
//! speculation is removed, since an abort does not restore shadow variables.
//!
//! ```text
//! set x y;            =>    x.shadow: any = id y;
//! x: int = get;             x: int = id x.shadow;
//! ```

use imp_ir::{Diagnostic, Name, Type, VarData};
use rustc_hash::FxHashMap;

use super::emitter::{Emitter, select_opcode};
use crate::bril::ast::{Body, Function, ItemKind};

pub(super) fn remove_shadows(
    function: &Function,
    body: &mut Body,
    emitter: &mut Emitter,
) -> Result<(), Diagnostic> {
    if !body.items.iter().any(|item| matches!(item.kind, ItemKind::Set(_) | ItemKind::Get)) {
        return Ok(());
    }
    emitter.begin_body(function, body);
    let mut shadows = FxHashMap::<Name, Name>::default();
    let mut get_shadow = |emitter: &mut Emitter, name| {
        *shadows.entry(name).or_insert_with(|| emitter.derive_name(name, "shadow"))
    };
    for item in &body.items {
        emitter.span = item.span;
        match (item.kind, item.dest) {
            (ItemKind::Set(name), _) => {
                let shadow = VarData { name: get_shadow(emitter, name), ty: Type::Any };
                emitter.emit_for(item, select_opcode("id"), Some(shadow), body.args(item));
            }
            (ItemKind::Get, Some(dest)) => {
                let shadow = get_shadow(emitter, dest.name);
                emitter.emit_for(item, select_opcode("id"), Some(dest), &[shadow]);
            }
            _ => emitter.emit_clone(body, item),
        }
    }
    *body = emitter.finish_body();
    emitter.check_budget()
}
