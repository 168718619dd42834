//! Interprocedural constant hoisting: turns the constants of a frequently called function into
//! parameters. In Bril, materialising a constant costs an instruction, and passing an argument
//! costs none. Accepts SSA and non-SSA form.
//!
//! ```text
//! fun @f(n) { ...; m = n - 1; @f(m) }          fun @f(n, %1) { ...; m = n - %1; @f(m, %1) }
//! @f(x)                                  =>    @f(x, 1)
//! ```
//!
//! The constant is then materialised once for a whole recursion, or before the loop that contains
//! the call. The call graph is processed bottom-up, so a caller may in turn receive the constant
//! from its own callers. This is the inverse of `constant-args`.

use bumpalo::Bump;
use cranelift_entity::SecondaryMap;
use imp_analysis::{CallGraph, CallSite};
use imp_ir::{Const, FuncId, Operand};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::materialize_constants::needs_materialization;
use crate::Change;
use crate::manager::ModuleContext;

/// Maximum number of parameters added to one function.
const MAX_ADDED_PARAMS: usize = 16;

/// Minimum estimated number of uses per call for a constant to become a parameter.
const MIN_USE_FREQUENCY: f64 = 0.1;

pub(crate) fn run(module_cx: &mut ModuleContext) -> bool {
    let graph = module_cx.build_call_graph();
    let is_hot = find_hot_functions(module_cx, &graph);
    let mut changes = SecondaryMap::<FuncId, Change>::new();
    for scc in graph.components().filter(|scc| is_hot[scc[0]]) {
        let constants = select_constants(module_cx, scc);
        if constants.is_empty() {
            continue;
        }
        for site in scc.iter().flat_map(|&id| graph.calls_to(id)) {
            let caller = &mut module_cx.module.funcs[site.caller];
            for constant in &constants {
                let arg = caller.constant(constant.clone());
                caller[site.inst].args.push(arg);
            }
            changes[site.caller] = Change::Instructions;
        }
        for &id in scc {
            replace_constants_with_params(module_cx, id, &constants);
            changes[id] = Change::Instructions;
        }
    }
    module_cx.invalidate_functions(&changes)
}

/// Returns, for each function, whether it is hot: not exported, and either recursive or called only
/// from loops and from hot functions.
fn find_hot_functions(module_cx: &ModuleContext, graph: &CallGraph) -> SecondaryMap<FuncId, bool> {
    let mut is_hot = SecondaryMap::new();
    for scc in graph.components().rev() {
        let is_hot_site =
            |site: &CallSite| is_hot[site.caller] || module_cx.call_frequency(site) > 1.0;
        let is_hot_scc = !scc.iter().any(|&id| graph.is_exported(id))
            && (graph.is_recursive(scc[0]) || graph.calls_to(scc[0]).iter().all(is_hot_site));
        for &id in scc {
            is_hot[id] = is_hot_scc;
        }
    }
    is_hot
}

/// Returns the most frequently used constants of the functions in `scc`, in decreasing order.
fn select_constants(module_cx: &ModuleContext, scc: &[FuncId]) -> Vec<Const> {
    let mut use_frequencies = IndexMap::<&Const, f64, FxBuildHasher>::default();
    for &id in scc {
        let func = &module_cx.module.funcs[id];
        let scratch = Bump::new();
        let frequencies = module_cx.function_context(id, &scratch).frequencies(func);
        for &block in &func.layout {
            for data in func[block].insts.iter().map(|&inst| &func[inst]) {
                let constants = data.args.iter().filter_map(|&arg| func.constant_value(arg));
                for constant in
                    constants.filter(|constant| needs_materialization(data.op, constant))
                {
                    *use_frequencies.entry(constant).or_default() += frequencies[block];
                }
            }
        }
    }
    use_frequencies.retain(|_, frequency| *frequency >= MIN_USE_FREQUENCY);
    use_frequencies
        .sorted_by(|_, a, _, b| b.total_cmp(a))
        .take(MAX_ADDED_PARAMS)
        .map(|(constant, _)| constant.clone())
        .collect()
}

/// Adds a parameter to function `id` for each of `constants`, and replaces their uses with it.
fn replace_constants_with_params(module_cx: &mut ModuleContext, id: FuncId, constants: &[Const]) {
    let func = &mut module_cx.module.funcs[id];
    let mut params = SecondaryMap::new();
    for constant in constants {
        let param = func.add_temporary(constant.ty());
        func.params.push(param);
        params[func.intern_constant(constant.clone())] = Some(param);
    }
    func.edit_insts(|data| {
        for arg in &mut data.args {
            if let Operand::Const(constant) = *arg
                && let Some(param) = params[constant]
            {
                *arg = Operand::Var(param);
            }
        }
    });
    module_cx.emit_remark(module_cx.module.funcs[id].span, |_| {
        "turned this function's constants into parameters".into()
    });
}
