//! Global dead-code elimination: deletes the functions that are unreachable from `main` in the call
//! graph, and then the unreferenced globals. Accepts SSA and non-SSA form.
//!
//! ```text
//! fun @unused() { @unused() }
//! fun @main() { print(1) }         =>    fun @main() { print(1) }
//! ```
//!
//! A module without `main` is a library, and is left unchanged.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use imp_ir::{Global, Module, Op};

use crate::manager::ModuleContext;

pub(crate) fn run(module_cx: &mut ModuleContext) -> bool {
    if module_cx.module.main().is_none() {
        return false;
    }
    let reachable = module_cx.build_call_graph().find_reachable(module_cx.module);
    for id in module_cx.module.funcs.keys().filter(|id| !reachable[id.index()]) {
        let span = module_cx.module.funcs[id].span;
        module_cx
            .emit_remark(span, |_| "removed this function: it is unreachable from `main`".into());
    }
    let has_dead_functions = !reachable.is_full();
    if has_dead_functions {
        module_cx.retain_funcs(|id| reachable[id.index()]);
    }
    let has_dead_globals = remove_unused_globals(module_cx.module);
    has_dead_functions || has_dead_globals
}

/// Removes the globals that no instruction references, and renumbers the others. Returns whether it
/// removed any.
fn remove_unused_globals(module: &mut Module) -> bool {
    if module.globals.is_empty() {
        return false;
    }
    let mut referenced = EntitySet::<Global>::new();
    for func in module.funcs.values() {
        for inst in func.insts() {
            if let Op::GetGlobal(global) | Op::SetGlobal(global) = func[inst].op {
                referenced.insert(global);
            }
        }
    }
    if module.globals.keys().all(|global| referenced.contains(global)) {
        return false;
    }
    let mut new_ids = SecondaryMap::<Global, Option<Global>>::new();
    for (old_id, data) in std::mem::take(&mut module.globals) {
        if referenced.contains(old_id) {
            new_ids[old_id] = Some(module.globals.push(data));
        }
    }
    for func in module.funcs.values_mut() {
        func.edit_insts(|data| {
            if let Op::GetGlobal(global) | Op::SetGlobal(global) = &mut data.op {
                *global = new_ids[*global].expect("a referenced global is not removed");
            }
        });
    }
    true
}
