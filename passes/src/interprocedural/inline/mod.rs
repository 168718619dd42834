//! Function inlining, with a priority-ordered cost-benefit heuristic. Requires SSA form.
//!
//! ```text
//! fun @twice(x) { y = x + x; return y }
//! a = @twice(n); print(a)          =>      y = n + n; goto after(y)
//!                                          after(a): print(a)
//! ```
//!
//! Inlining always preserves behaviour, so only profitability is checked. Call sites are
//! ranked by the executed instructions saved per instruction cloned, and inlined until the
//! code-growth budget is exhausted. Inlining the last call of a function is free, because the
//! function is then deleted.
//!
//! In one run of the pass, a function is either an inlined callee or a caller that is inlined into,
//! never both. So every callee has been simplified and measured before it is cloned, and each run
//! halves the length of a call chain. A bottom-up order would spend the budget on callees however
//! cold they are, and scores slightly worse on the benchmarks.

mod call_counts;
mod clone;
pub(crate) mod recursion;

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_analysis::{CallGraph, CallSite};
use imp_ir::{FuncId, Function, Inst, Operand};
use rustc_hash::FxHashMap;

use self::call_counts::estimate_call_counts;
use self::clone::{CONTINUATION_LABEL, inline_calls};
use crate::Change;
use crate::manager::ModuleContext;

/// The instructions that a call costs: the call and the return.
const CALL_OVERHEAD: usize = 2;

/// Only small callees may grow a caller beyond this many instructions. A large function is
/// optimised again after each change, and on a single thread.
const MAX_CALLER_SIZE: usize = 1_500;

/// Maximum instruction count of a small callee, which is exempt from [`MAX_CALLER_SIZE`] at a hot
/// call site.
const MAX_SMALL_CALLEE_SIZE: usize = 40;

/// Minimum estimated number of executed instructions saved per instruction cloned.
const MIN_BENEFIT_RATIO: f64 = 0.05;

pub(crate) fn run(module_cx: &mut ModuleContext) -> bool {
    let graph = module_cx.build_call_graph();
    let mut plan = InlinePlan { budget: module_cx.inlining_budget(), ..InlinePlan::default() };
    for id in graph.top_down() {
        plan.remaining_calls[id] = graph.calls_to(id).len() + usize::from(graph.is_exported(id));
    }
    for candidate in rank_call_sites(module_cx, &graph) {
        let CallSite { caller, callee, inst, .. } = candidate.site;
        let rejection = match plan.try_add(module_cx, &candidate) {
            InlineDecision::Inline => None,
            InlineDecision::Defer => continue,
            InlineDecision::Reject(reason) => Some(reason),
            InlineDecision::OverBudget => {
                module_cx.has_exhausted_budget = true;
                Some("would exceed the code-growth budget")
            }
        };
        let span = module_cx.module.funcs[caller][inst].span;
        module_cx.emit_remark(span, |module| {
            let name = module.symbols.format_name(module.funcs[callee].name);
            match rejection {
                None => format!("inlined `{name}`"),
                Some(reason) => format!("not inlined: `{name}` {reason}"),
            }
        });
    }
    plan.apply(module_cx, &graph)
}

struct InlineCandidate {
    site: CallSite,
    /// The estimated number of times that the call executes.
    execution_count: f64,
    /// The estimated number of executed instructions saved per instruction cloned.
    benefit_ratio: f64,
    /// Whether the callee is recursive, and inlining this call would not shorten its cycle.
    is_recursive: bool,
}

/// Returns every call site except self-recursive calls, in decreasing order of benefit ratio.
fn rank_call_sites(module_cx: &ModuleContext, graph: &CallGraph) -> Vec<InlineCandidate> {
    let call_counts = estimate_call_counts(module_cx, graph);
    let mut candidates = Vec::new();
    for callee in graph.top_down().filter(|&callee| !graph.calls_to(callee).is_empty()) {
        let sites = graph.calls_to(callee);
        let size = module_cx.function_size(callee);
        let is_self_recursive = graph.self_calls(callee).next().is_some();
        // If every site is inlined, deleting the original offsets one of the clones.
        let amortized_size = size as f64 * (1.0 - 1.0 / sites.len() as f64) + 1.0;
        for &site in sites.iter().filter(|site| site.caller != callee) {
            let execution_count = call_counts[site.caller] * module_cx.call_frequency(&site);
            let args = &module_cx.module.funcs[site.caller][site.inst].args;
            let constant_arg_count =
                args.iter().filter(|arg| matches!(arg, Operand::Const(_))).count();
            // Part of the callee's body usually folds, or is redundant with code in the caller.
            let simplification_bonus = size.min(MAX_SMALL_CALLEE_SIZE) as f64 / 8.0;
            let savings = (CALL_OVERHEAD + 2 * constant_arg_count) as f64 + simplification_bonus;
            // Inlining within a call-graph cycle shortens it, until one self-recursive function
            // remains.
            let is_recursive = is_self_recursive
                || (graph.is_recursive(callee) && !graph.is_recursive_call(&site));
            let benefit_ratio = execution_count * savings / amortized_size;
            candidates.push(InlineCandidate { site, execution_count, benefit_ratio, is_recursive });
        }
    }
    candidates.sort_by(|a, b| b.benefit_ratio.total_cmp(&a.benefit_ratio));
    candidates
}

enum InlineDecision {
    Inline,
    /// Profitable, but left for the next run of the pass.
    Defer,
    /// Not inlined, for a reason that completes a sentence about the callee.
    Reject(&'static str),
    /// Profitable, but too large for the code-growth budget.
    OverBudget,
}

/// The call sites to inline in this run of the pass.
#[derive(Default)]
struct InlinePlan {
    /// For each caller, the selected call instructions with their callees.
    selected_calls: SecondaryMap<FuncId, FxHashMap<Inst, FuncId>>,
    inlined_callees: EntitySet<FuncId>,
    /// The number of instructions that each caller gains.
    growth: SecondaryMap<FuncId, usize>,
    /// The number of calls of each function that remain, plus one if it is exported.
    remaining_calls: SecondaryMap<FuncId, usize>,
    /// The code-growth budget that is neither consumed nor reserved for a deferred call.
    budget: usize,
    consumed_budget: usize,
}

impl InlinePlan {
    /// Decides whether to inline `candidate`, and if so adds it to the plan.
    fn try_add(
        &mut self,
        module_cx: &ModuleContext,
        candidate: &InlineCandidate,
    ) -> InlineDecision {
        let CallSite { caller, callee, inst, .. } = candidate.site;
        let size = module_cx.function_size(callee);
        let is_last_call = self.remaining_calls[callee] == 1;
        let cost = if is_last_call { 0 } else { size.saturating_sub(CALL_OVERHEAD) };
        let is_size_exempt = size <= CALL_OVERHEAD
            || (size <= MAX_SMALL_CALLEE_SIZE && candidate.execution_count > 1.0);
        if candidate.is_recursive {
            return InlineDecision::Reject("is recursive");
        }
        if !is_size_exempt
            && module_cx.function_size(caller) + self.growth[caller] + size > MAX_CALLER_SIZE
        {
            return InlineDecision::Reject("would make its caller too large");
        }
        if cost > 0 && candidate.benefit_ratio < MIN_BENEFIT_RATIO {
            return InlineDecision::Reject("is too large for this cold call site");
        }
        if cost > self.budget {
            return InlineDecision::OverBudget;
        }
        self.budget -= cost;
        if self.inlined_callees.contains(caller) || !self.selected_calls[callee].is_empty() {
            return InlineDecision::Defer;
        }
        self.selected_calls[caller].insert(inst, callee);
        self.inlined_callees.insert(callee);
        self.growth[caller] += size;
        self.remaining_calls[callee] -= 1;
        self.consumed_budget += cost;
        InlineDecision::Inline
    }

    /// Inlines the selected calls and deletes the callees with no remaining call. Returns whether
    /// the module changed.
    fn apply(self, module_cx: &mut ModuleContext, graph: &CallGraph) -> bool {
        if self.inlined_callees.is_empty() {
            return false;
        }
        module_cx.consume_inlining_budget(self.consumed_budget);
        let label = module_cx.module.symbols.intern_name(CONTINUATION_LABEL);
        for (caller, calls) in self.selected_calls.iter().filter(|(_, calls)| !calls.is_empty()) {
            // Move the caller out of the module, so that the callees can be borrowed while it is
            // edited.
            let funcs = &mut module_cx.module.funcs;
            let placeholder = Function::new(funcs[caller].name, funcs[caller].span);
            let mut func = std::mem::replace(&mut funcs[caller], placeholder);
            inline_calls(&mut func, label, |inst| calls.get(&inst).map(|&callee| &funcs[callee]));
            funcs[caller] = func;
            module_cx.invalidate_function(caller, Change::Cfg);
        }
        for callee in self.inlined_callees.iter() {
            self.distribute_growth_budget(module_cx, graph, callee);
        }
        module_cx
            .retain_funcs(|id| self.remaining_calls[id] > 0 || !self.inlined_callees.contains(id));
        true
    }

    /// Divides the code-growth budget of `callee` equally among the copies of its body. That budget
    /// is for unrolling its loops, so it must follow them into the callers.
    fn distribute_growth_budget(
        &self,
        module_cx: &ModuleContext,
        graph: &CallGraph,
        callee: FuncId,
    ) {
        let is_selected =
            |site: &&CallSite| self.selected_calls[site.caller].contains_key(&site.inst);
        let inlined_sites = graph.calls_to(callee).iter().filter(is_selected);
        let copy_count =
            inlined_sites.clone().count() + usize::from(self.remaining_calls[callee] > 0);
        let share = module_cx.function_states[callee].growth_budget.get() / copy_count;
        module_cx.function_states[callee].growth_budget.set(share);
        for site in inlined_sites {
            module_cx.function_states[site.caller].growth_budget.update(|budget| budget + share);
        }
    }
}
