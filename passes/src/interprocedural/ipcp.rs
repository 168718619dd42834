//! Interprocedural constant propagation, IPCP (Callahan et al., "Interprocedural Constant
//! Propagation", 1986). Requires SSA form.
//!
//! ```text
//! fun @f(x, k) { print(x * k); return 0 }          fun @f(x, k) { print(x * 3); return 0 }
//! a = @f(m, 3); b = @f(n, 3)                 =>    @f(m, 3); a = 0; @f(n, 3); b = 0
//! ```
//!
//! A parameter that receives the same constant at every call site is replaced with that constant.
//! If a function always returns the same constant, or the same parameter, that value replaces the
//! result at each call site. The calls remain for their side effects, and `dead-args` then removes
//! the unused parameters and return values.
//!
//! Arguments are propagated top-down through the call graph, and results bottom-up. `const-prop`
//! runs on each changed function on the way, so a constant crosses a whole call chain in one run.

use cranelift_entity::SecondaryMap;
use imp_analysis::{CallGraph, CallSite};
use imp_ir::{Const, FuncId, Function, Inst, InstData, Op, Operand, Var};
use rustc_hash::FxHashMap;

use crate::Change;
use crate::manager::ModuleContext;
use crate::scalar::const_prop;

pub(crate) fn run(module_cx: &mut ModuleContext) -> bool {
    let graph = module_cx.build_call_graph();
    let has_constant_params = propagate_arguments(module_cx, &graph);
    let has_known_results = propagate_results(module_cx, &graph);
    has_constant_params || has_known_results
}

/// Replaces the constant parameters, top-down. Returns whether there were any.
fn propagate_arguments(module_cx: &mut ModuleContext, graph: &CallGraph) -> bool {
    let mut changed = false;
    for id in graph.top_down().filter(|&id| !graph.is_exported(id)) {
        if !substitute_constant_params(module_cx, graph, id) {
            continue;
        }
        changed = true;
        if graph.calls_in(id).iter().any(|site| site.callee != id) {
            module_cx.clean_up_function(id, Change::Instructions, const_prop::run);
        } else {
            module_cx.invalidate_function(id, Change::Instructions);
        }
    }
    changed
}

/// Replaces the known results of calls, bottom-up. Returns whether there were any.
fn propagate_results(module_cx: &mut ModuleContext, graph: &CallGraph) -> bool {
    let mut changed = false;
    let mut results_by_caller = SecondaryMap::<FuncId, FxHashMap<Inst, Operand>>::new();
    for id in graph.top_down().rev() {
        let has_result = |module_cx: &ModuleContext, site: &CallSite| {
            module_cx.module.funcs[site.caller][site.inst].dest.is_some()
        };
        if !graph.calls_to(id).iter().any(|site| has_result(module_cx, site)) {
            continue;
        }
        let results = std::mem::take(&mut results_by_caller[id]);
        if !results.is_empty() {
            replace_call_results(&mut module_cx.module.funcs[id], &results);
            module_cx.clean_up_function(id, Change::Instructions, const_prop::run);
        }
        let Some(return_value) = find_unique_return_value(module_cx, graph, id) else { continue };
        for site in graph.calls_to(id) {
            if !has_result(module_cx, site) {
                continue;
            }
            let result = translate_to_caller(module_cx, site, return_value);
            results_by_caller[site.caller].insert(site.inst, result);
            let span = module_cx.module.funcs[site.caller][site.inst].span;
            module_cx
                .emit_remark(span, |_| "propagated the known return value of this call".into());
            changed = true;
        }
    }
    for (id, results) in results_by_caller.iter().filter(|(_, results)| !results.is_empty()) {
        replace_call_results(&mut module_cx.module.funcs[id], results);
        module_cx.invalidate_function(id, Change::Instructions);
    }
    changed
}

/// Whether `site` is a self-recursive call of `callee` that passes parameter `index` through
/// unchanged.
fn is_pass_through(callee: &Function, site: &CallSite, index: usize) -> bool {
    site.caller == site.callee && callee[site.inst].args[index] == callee.params[index].into()
}

/// Returns the constant that every call of function `id` passes as argument `index`, if there is
/// one.
fn find_constant_arg(
    module_cx: &ModuleContext,
    graph: &CallGraph,
    id: FuncId,
    index: usize,
) -> Option<Const> {
    let funcs = &module_cx.module.funcs;
    let sites = graph.calls_to(id).iter().filter(|site| !is_pass_through(&funcs[id], site, index));
    let mut args = sites
        .map(|site| funcs[site.caller].constant_value(funcs[site.caller][site.inst].args[index]));
    let first = args.next()??;
    args.all(|arg| arg == Some(first)).then(|| first.clone())
}

/// Replaces the uses of each constant parameter of function `id`. Returns whether there were any.
fn substitute_constant_params(
    module_cx: &mut ModuleContext,
    graph: &CallGraph,
    id: FuncId,
) -> bool {
    let mut constants = FxHashMap::<Var, Operand>::default();
    for index in 0..module_cx.module.funcs[id].params.len() {
        let Some(constant) = find_constant_arg(module_cx, graph, id, index) else { continue };
        let func = &mut module_cx.module.funcs[id];
        let param = func.params[index];
        let span = func.span;
        if module_cx.function_states[id].summary.used_vars(func, id).contains(param) {
            constants.insert(param, func.constant(constant));
            module_cx.emit_remark(span, |module| {
                let name = module.symbols.format_name(module.funcs[id][param].name);
                format!("the parameter `{name}` is the same constant at every call site")
            });
        }
    }
    !constants.is_empty()
        && module_cx.module.funcs[id].replace_all_uses(|var| constants.get(&var).copied())
}

/// Returns the constant or parameter that function `id` returns on every path, if there is one.
fn find_unique_return_value(
    module_cx: &ModuleContext,
    graph: &CallGraph,
    id: FuncId,
) -> Option<Operand> {
    let func = &module_cx.module.funcs[id];
    if graph.makes_tail_calls(id) {
        return None;
    }
    let terminators = func.layout.iter().map(|&block| &func[func.terminator(block)]);
    let mut return_values =
        terminators.filter(|data| data.op == Op::Return).map(|data| data.args[0]);
    // By induction, a recursive call returns the same constant, or the same parameter if it is
    // passed through.
    let recursive_results: FxHashMap<Operand, &CallSite> = graph
        .self_calls(id)
        .filter_map(|site| Some((func[site.inst].dest?.into(), site)))
        .collect();
    let candidate = return_values.clone().find(|value| !recursive_results.contains_key(value))?;
    let param_index = match candidate {
        Operand::Var(var) => Some(func.params.iter().position(|&param| param == var)?),
        Operand::Const(_) => None,
    };
    let returns_candidate =
        |site: &&CallSite| param_index.is_none_or(|index| is_pass_through(func, site, index));
    let is_unique = return_values.all(|value| {
        value == candidate || recursive_results.get(&value).is_some_and(returns_candidate)
    });
    is_unique.then_some(candidate)
}

/// Returns the caller's operand for `operand`, which is a constant or a parameter of the callee of
/// `site`.
fn translate_to_caller(
    module_cx: &mut ModuleContext,
    site: &CallSite,
    operand: Operand,
) -> Operand {
    let funcs = &mut module_cx.module.funcs;
    match funcs[site.callee].constant_value(operand).cloned() {
        Some(constant) => funcs[site.caller].constant(constant),
        None => {
            let index = funcs[site.callee].params.iter().position(|&param| operand == param.into());
            funcs[site.caller][site.inst].args
                [index.expect("`operand` is a parameter of the callee")]
        }
    }
}

/// Moves the destination of each call in `results` to a copy of the known result, after the call.
fn replace_call_results(func: &mut Function, results: &FxHashMap<Inst, Operand>) {
    for block in func.layout.clone() {
        for inst in std::mem::take(&mut func[block].insts) {
            func[block].insts.push(inst);
            if let Some(&result) = results.get(&inst) {
                let dest = func[inst].dest.take();
                func.append_inst(block, InstData::new(Op::Copy, dest, &[result], func[inst].span));
            }
        }
    }
}
