//! Interprocedural side-effect analysis (compare LLVM's function-attribute inference). Its
//! summaries let other passes delete, merge and move calls. It does not edit the IR. Requires SSA
//! form.
//!
//! ```text
//! fun @square(x) { y = x * x; return y }
//! a = @square(n); b = @square(n)          `gvn` now merges these, and `dce` deletes an unused one
//! ```
//!
//! The call graph is processed bottom-up, one strongly connected component (SCC) at a time. A
//! function has the effects of its instructions and of its callees. It may also diverge, unless its
//! loops and its recursion are proved to terminate. Accesses to memory that it allocated itself are
//! excluded, because no caller can observe them.
//!
//! Every call keeps the `MAY_BE_UNDEFINED` effect, so that it is never executed speculatively: a
//! call that terminates may still be arbitrarily expensive.

use bumpalo::Bump;
use cranelift_entity::EntitySet;
use imp_analysis::{CallGraph, loops_terminate, recursion_terminates};
use imp_ir::{Effects, FuncId, Function, Op, Type, Var};

use crate::manager::ModuleContext;

const HEAP_EFFECTS: Effects = Effects::READS_HEAP.union(Effects::WRITES_HEAP);

pub(crate) fn run(module_cx: &mut ModuleContext) -> bool {
    let graph = module_cx.build_call_graph();
    let mut changed = false;
    for scc in graph.components() {
        if graph.calls_to(scc[0]).is_empty() {
            continue;
        }
        let scc_effects = scc.iter().map(|&id| collect_effects(module_cx, &graph, id)).collect();
        for &id in scc {
            // An earlier summary remains valid, even if it can no longer be derived from the code.
            let previous = get_call_effects(module_cx, id);
            let mut effects =
                previous & filter_visible_effects(&module_cx.module.funcs[id], scc_effects);
            // A termination proof enables nothing if the call has another side effect.
            let is_proof_useful = (effects - Effects::MAY_DIVERGE).is_removable_if_unused();
            if previous.contains(Effects::MAY_DIVERGE)
                && !(is_proof_useful && prove_termination(module_cx, &graph, id))
            {
                effects |= Effects::MAY_DIVERGE;
            }
            if effects != previous {
                module_cx.call_effects[id] = Some(effects);
                // Passes that had converged on a caller may now make progress.
                for site in graph.calls_to(id) {
                    module_cx.function_states[site.caller].reschedule_passes();
                }
                changed = true;
            }
        }
    }
    changed
}

/// Returns the current summary of function `id`, or the worst case for a call if it has none.
fn get_call_effects(module_cx: &ModuleContext, id: FuncId) -> Effects {
    module_cx.call_effects[id].unwrap_or(Op::Call(id).effects())
}

/// Returns the effects of the instructions of function `id`, and of its callees in other SCCs.
fn collect_effects(module_cx: &ModuleContext, graph: &CallGraph, id: FuncId) -> Effects {
    let summary = &module_cx.function_states[id].summary;
    let mut effects =
        *summary.effects.get_or_init(|| compute_local_effects(&module_cx.module.funcs[id]));
    for site in graph.calls_in(id).iter().filter(|site| !graph.is_recursive_call(site)) {
        effects |= get_call_effects(module_cx, site.callee);
    }
    effects
}

/// Returns the effects of the instructions of `func`, excluding direct calls and accesses to memory
/// that `func` allocated.
fn compute_local_effects(func: &Function) -> Effects {
    let mut total = Effects::MAY_BE_UNDEFINED;
    // The variables that point into memory allocated by this call.
    let mut local_pointers = EntitySet::<Var>::new();
    for inst in func.insts() {
        let data = &func[inst];
        let effects = func.effects(inst);
        if effects.contains(Effects::MAY_DIVERGE) {
            // Direct calls are handled through the call graph. An indirect call may have any
            // effect.
            if data.op.callee().is_none() {
                total |= effects;
            }
            continue;
        }
        let uses_only_local_memory =
            || data.uses().all(|var| local_pointers.contains(var) || !is_reference(func[var].ty));
        let has_nested_references =
            || data.uses().any(|var| func[var].ty.element().is_some_and(is_reference));
        // Printing an array follows the references in it, which may point to the caller's memory.
        let is_local_access = effects.intersects(HEAP_EFFECTS)
            && uses_only_local_memory()
            && !(effects.intersects(Effects::IO | Effects::TERMINATOR) && has_nested_references());
        total |= if is_local_access { effects - HEAP_EFFECTS } else { effects };
        if let Some(dest) = data.dest
            && (effects.contains(Effects::ALLOCATES)
                || (data.op == Op::PtrAdd && uses_only_local_memory()))
        {
            local_pointers.insert(dest);
        }
    }
    total - Effects::TERMINATOR
}

/// Removes from `effects` the heap accesses if `func` cannot reach a caller's memory, and the
/// allocations if they cannot escape from `func`.
fn filter_visible_effects(func: &Function, mut effects: Effects) -> Effects {
    let has_reference_param = func.params.iter().any(|&param| is_reference(func[param].ty));
    if !has_reference_param && !effects.contains(Effects::READS_GLOBAL) {
        effects -= HEAP_EFFECTS;
    }
    let may_store_reference = effects.intersects(Effects::WRITES_HEAP | Effects::WRITES_GLOBAL);
    if !may_store_reference && !func.return_type.is_some_and(is_reference) {
        effects -= Effects::ALLOCATES;
    }
    effects
}

/// Whether a value of type `ty` may refer to heap memory.
fn is_reference(ty: Type) -> bool {
    ty == Type::Any || ty.element().is_some()
}

/// Returns whether function `id` provably terminates, assuming that its callees in other SCCs do.
/// Mutual recursion is never proved to terminate.
fn prove_termination(module_cx: &ModuleContext, graph: &CallGraph, id: FuncId) -> bool {
    if graph.calls_in(id).iter().any(|site| site.callee != id && graph.is_recursive_call(site)) {
        return false;
    }
    *module_cx.function_states[id].summary.terminates.get_or_init(|| {
        let func = &module_cx.module.funcs[id];
        let scratch = Bump::new();
        let cx = module_cx.function_context(id, &scratch);
        let recursive_calls = graph.self_calls(id).map(|site| site.inst);
        loops_terminate(func, &cx)
            && (!graph.is_recursive(id) || recursion_terminates(func, &cx, recursive_calls))
    })
}
