//! Dead-argument elimination: removes the parameters that a function never uses, and a return value
//! that no caller uses. Requires SSA form.
//!
//! ```text
//! fun @f(x, unused) { print(x); return x }          fun @f(x) { print(x); return }
//! t = n * n; r = @f(n, t)                     =>    t = n * n; @f(n)
//! ```
//!
//! Results are removed top-down through the call graph, and parameters bottom-up. `dce` runs on
//! each changed function on the way, so a value that is only passed along a call chain dies in one
//! run. An exported function (`main`, or one whose address is taken) keeps its signature.

use cranelift_entity::SecondaryMap;
use imp_analysis::{CallGraph, CallSite};
use imp_ir::{FuncId, Op};

use crate::Change;
use crate::manager::ModuleContext;
use crate::scalar::dce;

pub(crate) fn run(module_cx: &mut ModuleContext) -> bool {
    let graph = module_cx.build_call_graph();
    let mut changed = false;
    // The edits that are not yet invalidated. They only remove uses, so the cached uses of a
    // function remain a superset.
    let mut changes = SecondaryMap::<FuncId, Change>::new();
    let mark_edited = |changes: &mut SecondaryMap<FuncId, Change>, id| {
        changes[id] = Change::Instructions;
        for site in graph.calls_to(id) {
            changes[site.caller] = Change::Instructions;
        }
    };
    let calls_others = |id| graph.calls_in(id).iter().any(|site| site.callee != id);
    for id in graph.top_down().filter(|&id| !graph.is_exported(id)) {
        if is_result_dead(module_cx, &graph, id) {
            remove_result(module_cx, &graph, id);
            mark_edited(&mut changes, id);
            if calls_others(id) {
                module_cx.clean_up_function(id, std::mem::take(&mut changes[id]), dce::run);
            }
            changed = true;
        }
    }
    for id in graph.top_down().rev().filter(|&id| !graph.is_exported(id)) {
        if changes[id] != Change::None && calls_others(id) {
            module_cx.clean_up_function(id, std::mem::take(&mut changes[id]), dce::run);
        }
        let live_params = find_live_params(module_cx, id);
        if live_params.contains(&false) {
            remove_dead_params(module_cx, &graph, id, &live_params);
            mark_edited(&mut changes, id);
            changed = true;
        }
    }
    module_cx.invalidate_functions(&changes);
    changed
}

/// Returns, for each parameter of function `id`, whether it is used.
fn find_live_params(module_cx: &ModuleContext, id: FuncId) -> Vec<bool> {
    let func = &module_cx.module.funcs[id];
    let summary = &module_cx.function_states[id].summary;
    func.params.iter().map(|&param| summary.used_vars(func, id).contains(param)).collect()
}

/// Whether no caller uses the result of function `id`. The caller and callee of a tail call must
/// have the same result type, so both keep their results.
fn is_result_dead(module_cx: &ModuleContext, graph: &CallGraph, id: FuncId) -> bool {
    let uses_result = |&CallSite { caller, inst, .. }: &CallSite| {
        let func = &module_cx.module.funcs[caller];
        let summary = &module_cx.function_states[caller].summary;
        let is_tail_call = func[inst].op.is_terminator();
        is_tail_call
            || func[inst].dest.is_some_and(|dest| summary.used_vars(func, caller).contains(dest))
    };
    module_cx.module.funcs[id].return_type.is_some()
        && !graph.makes_tail_calls(id)
        && !graph.calls_to(id).iter().any(uses_result)
}

fn remove_dead_params(
    module_cx: &mut ModuleContext,
    graph: &CallGraph,
    id: FuncId,
    live_params: &[bool],
) {
    for site in graph.calls_to(id) {
        let mut flags = live_params.iter();
        module_cx.module.funcs[site.caller][site.inst].args.retain(|_| flags.next() == Some(&true));
    }
    let params = std::mem::take(&mut module_cx.module.funcs[id].params);
    for (param, &is_live) in params.into_iter().zip(live_params) {
        if is_live {
            module_cx.module.funcs[id].params.push(param);
            continue;
        }
        module_cx.emit_remark(module_cx.module.funcs[id].span, |module| {
            let name = module.symbols.format_name(module.funcs[id][param].name);
            format!("removed the unused parameter `{name}`")
        });
    }
}

fn remove_result(module_cx: &mut ModuleContext, graph: &CallGraph, id: FuncId) {
    let funcs = &mut module_cx.module.funcs;
    for site in graph.calls_to(id) {
        funcs[site.caller][site.inst].dest = None;
    }
    funcs[id].return_type = None;
    funcs[id].edit_insts(|data| {
        if data.op == Op::Return {
            data.args.clear();
        }
    });
    module_cx.emit_remark(module_cx.module.funcs[id].span, |_| {
        "removed this function's return value: no caller uses it".into()
    });
}
