//! Partial evaluation: executes input-independent code at compile time, and replaces it with its
//! results. Requires SSA form.
//!
//! ```text
//! x = @fib(10)                             x = 55
//! for i in 0..4 { s = s + i * i }    =>    s = 14
//! print(x, s)                              print(55, 14)
//! ```
//!
//! A [trace] starts at a call, an allocation or a loop entry with constant operands, or at the
//! entry of a `main` without parameters. It runs on the reference interpreter, and only the values
//! that it computed itself are static, so every execution of the program would compute the same
//! values. Its [residual code](residual) then replaces the instructions between its start and its
//! end.
//!
//! All traces share one step budget. A trace that fails after many steps is not retried.

mod residual;
mod trace;

use cranelift_entity::EntitySet;
use imp_analysis::memory::{as_allocation, contains_tagged_values};
use imp_analysis::{AnalysisCache, Value};
use imp_ir::{Block, FuncId, Function, Inst, InstData, Op};
use rustc_hash::FxHashMap;

use self::residual::ResidualCode;
use self::trace::{TraceOutcome, TraceStart};
use super::find_non_reentrant_main;
use crate::manager::ModuleContext;
use crate::{Change, ssa};

/// Maximum number of interpreter steps over all traces in one run of a pipeline.
const MAX_TOTAL_STEPS: usize = 400_000;

/// A trace that fails within this many steps is retried in later runs, when more operands may be
/// constant.
const MAX_RETRYABLE_STEPS: usize = 1_000;

/// Residual code that is equivalent to the instructions from `start` up to, but excluding, `end`.
struct Replacement {
    start: Inst,
    end: Inst,
    residual: ResidualCode,
}

pub(crate) fn run(module_cx: &mut ModuleContext) -> bool {
    let main = find_non_reentrant_main(module_cx);
    // `main` comes first, because evaluating it may make the other functions dead.
    let other_funcs = module_cx.module.funcs.keys().filter(|&id| Some(id) != main);
    let mut changed = false;
    for id in main.into_iter().chain(other_funcs) {
        let replacements = find_replacements(module_cx, id, Some(id) == main);
        if !replacements.is_empty() {
            apply_replacements(&mut module_cx.module.funcs[id], replacements);
            module_cx.invalidate_function(id, Change::Cfg);
            changed = true;
        }
    }
    changed
}

/// Runs a trace from each start in function `id`, and returns the profitable results.
fn find_replacements(module_cx: &mut ModuleContext, id: FuncId, is_main: bool) -> Vec<Replacement> {
    let mut replacements = Vec::new();
    let mut already_replaced = EntitySet::new();
    for (block, inst_index) in find_trace_starts(module_cx, id, is_main) {
        let module = &*module_cx.module;
        let func = &module.funcs[id];
        let state = &module_cx.function_states[id];
        let budget = &mut module_cx.evaluation_budget;
        let start = func[block].insts[inst_index];
        let span = func[start].span;
        if already_replaced.contains(start) || budget.failed_starts.contains(&span) {
            continue;
        }
        let trace_start = TraceStart {
            module,
            func_id: id,
            dominators: state.analyses.dominators(func),
            loops: state.analyses.loops(func),
            block,
            inst_index,
            has_static_globals: is_main
                && (block, inst_index) == (func.entry(), 0)
                && !module.globals.values().any(|global| contains_tagged_values(global.ty)),
            growth_budget: state.growth_budget.get(),
        };
        // One trace may use half of the remaining budget.
        let step_limit = MAX_TOTAL_STEPS.saturating_sub(budget.consumed_steps) / 2;
        let (outcome, step_count) = trace_start.evaluate(step_limit);
        budget.consumed_steps += step_count;
        match outcome {
            TraceOutcome::Evaluated { end, residual, growth, replaced_insts } => {
                state.growth_budget.set(state.growth_budget.get().saturating_sub(growth));
                already_replaced.extend(replaced_insts);
                replacements.push(Replacement { start, end, residual });
                module_cx.emit_remark(span, |_| {
                    format!("evaluated at compile time, in {step_count} steps")
                });
            }
            TraceOutcome::StepLimitExceeded => {
                budget.failed_starts.insert(span);
                module_cx.emit_remark(span, |_| {
                    format!("not evaluated: reached the step limit after {step_count} steps")
                });
            }
            TraceOutcome::Unprofitable | TraceOutcome::OverBudget => {
                if step_count > MAX_RETRYABLE_STEPS {
                    budget.failed_starts.insert(span);
                }
                if let TraceOutcome::OverBudget = outcome {
                    module_cx.has_exhausted_budget = true;
                    module_cx.emit_remark(span, |_| {
                        "not evaluated: the result would exceed the code-growth budget".into()
                    });
                }
            }
        }
    }
    replacements
}

/// Returns the block and index of each instruction from which a trace is likely to make progress,
/// in reverse postorder.
fn find_trace_starts(module_cx: &ModuleContext, id: FuncId, is_main: bool) -> Vec<(Block, usize)> {
    let func = &module_cx.module.funcs[id];
    let analyses = &module_cx.function_states[id].analyses;
    let mut starts = Vec::new();
    for &block in analyses.cfg(func).reverse_postorder() {
        for (inst_index, &inst) in func[block].insts.iter().enumerate() {
            let data = &func[inst];
            let is_program_entry =
                is_main && func.params.is_empty() && (block, inst_index) == (func.entry(), 0);
            let is_start = match data.op {
                _ if is_program_entry => true,
                Op::Jump(target) => {
                    let has_constant_arg = data.uses().count() < data.args.len();
                    has_constant_arg && enters_static_loop(func, analyses, block, target)
                }
                Op::Call(_) => data.uses().next().is_none(),
                _ => as_allocation(func, inst).is_some() && data.uses().next().is_none(),
            };
            if is_start {
                starts.push((block, inst_index));
            }
        }
    }
    starts
}

/// Whether the edge from `source` to `target` enters a loop whose header condition may be static.
/// For a trace that starts at this edge, every variable defined before the loop is dynamic.
fn enters_static_loop(
    func: &Function,
    analyses: &AnalysisCache,
    source: Block,
    target: Block,
) -> bool {
    let loops = analyses.loops(func);
    let Some(loop_id) =
        loops.loop_with_header(target).filter(|&loop_id| !loops.contains(loop_id, source))
    else {
        return false;
    };
    let chains = analyses.chains(func);
    let terminator = func.terminator(target);
    let is_dynamic = |value| {
        !matches!(value, Value::Const(_))
            && !loops.contains(loop_id, chains.defining_block(func, value))
    };
    match (func[terminator].op, chains.args(func, terminator).next()) {
        (Op::Branch(_), Some(Value::Inst(condition))) => {
            !chains.args(func, condition).any(is_dynamic)
        }
        _ => true,
    }
}

/// Splits the blocks before the end of each replacement, and inserts its residual code and a jump
/// to that end before its start. The replaced instructions become unreachable.
fn apply_replacements(func: &mut Function, replacements: Vec<Replacement>) {
    let original_blocks = func.layout.clone();
    let mut end_blocks = FxHashMap::default();
    for replacement in &replacements {
        end_blocks.entry(replacement.end).or_insert_with(|| func.add_block(func.entry()));
    }
    let mut by_start: FxHashMap<_, _> =
        replacements.into_iter().map(|replacement| (replacement.start, replacement)).collect();
    for mut block in original_blocks {
        for inst in std::mem::take(&mut func[block].insts) {
            let span = func[inst].span;
            if let Some(&end_block) = end_blocks.get(&inst) {
                func.append_inst(block, InstData::new(Op::Jump(end_block), None, &[], span));
                block = end_block;
            }
            if let Some(Replacement { end, residual, .. }) = by_start.remove(&inst) {
                residual.append_to(func, block);
                func.append_inst(block, InstData::new(Op::Jump(end_blocks[&end]), None, &[], span));
                block = func.add_block(block);
            }
            func[block].insts.push(inst);
        }
    }
    ssa::repair_ssa(func);
}
