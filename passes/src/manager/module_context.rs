//! The interface between the pass manager and an interprocedural pass.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use bumpalo::Bump;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use imp_analysis::{AnalysisContext, CallEffects, CallGraph, CallSite, Change};
use imp_ir::{Form, FuncId, Function, Module, Span};

use super::budget::{EvaluationBudget, SizeLimit, compute_growth_budget};
use super::context::{Context, FunctionTransform, Remark};
use super::function_state::FunctionState;
use super::statistics::PassCounters;

/// A module, with the cached analyses and budgets of its functions.
pub(crate) struct ModuleContext<'a> {
    pub module: &'a mut Module,
    pub function_states: PrimaryMap<FuncId, FunctionState>,
    pub call_effects: CallEffects,
    pub evaluation_budget: EvaluationBudget,
    /// See [`Context::observes_float_bits`]. No built-in pass introduces `float2bits`.
    pub(super) observes_float_bits: bool,
    /// See [`Context::allows_growth`].
    pub(super) allows_growth: bool,
    /// The name of the running pass.
    pub(super) pass_name: &'static str,
    /// `None` if remarks are disabled.
    pub(super) remarks: Option<Vec<Remark>>,
    /// The size of the module at the start of the pipeline.
    initial_size: usize,
    /// The part of the code-growth budget that inlining may still consume.
    inlining_budget: usize,
    /// Whether the running pass has omitted a transformation because of the code-growth budget.
    pub has_exhausted_budget: bool,
    /// Whether the running pass has omitted a transformation because of the limit on phis.
    pub has_reached_phi_limit: bool,
}

impl<'a> ModuleContext<'a> {
    pub(super) fn new(module: &'a mut Module, remarks_enabled: bool) -> Self {
        let inst_count = module.funcs.values().map(Function::inst_count).sum();
        let growth_budget = compute_growth_budget(inst_count);
        let mut context = ModuleContext {
            initial_size: module.size(),
            module,
            function_states: PrimaryMap::new(),
            call_effects: CallEffects::new(),
            evaluation_budget: EvaluationBudget::default(),
            observes_float_bits: false,
            allows_growth: true,
            pass_name: "",
            remarks: remarks_enabled.then(Vec::new),
            inlining_budget: growth_budget / 2,
            has_exhausted_budget: false,
            has_reached_phi_limit: false,
        };
        context.reset(growth_budget);
        context
    }

    /// Discards all cached state, and divides `growth_budget` among the functions in
    /// proportion to their sizes. The module must be well formed.
    pub(super) fn reset(&mut self, growth_budget: usize) {
        let inst_count: usize = self.module.funcs.values().map(Function::inst_count).sum();
        self.function_states.clear();
        for func in self.module.funcs.values_mut() {
            let state = FunctionState::default();
            state.growth_budget.set(growth_budget * func.inst_count() / inst_count);
            if func.form == Form::Ssa && func.remove_unreachable_blocks(state.analyses.cfg(func)) {
                func.update_fallthroughs();
            }
            self.function_states.push(state);
        }
        self.call_effects.clear();
        self.observes_float_bits = self.module.observes_float_bits();
    }

    /// Prepares every function for a pass with `required_form`, and returns whether any changed.
    pub(super) fn prepare_for_pass(&mut self, required_form: Option<Form>) -> bool {
        let mut changed = false;
        for (func, state) in self.module.funcs.values_mut().zip(self.function_states.values_mut()) {
            changed |= state.prepare_for_pass(func, required_form);
        }
        changed
    }

    /// Compacts the functions that an interprocedural pass has edited, and updates its `counters`.
    pub(super) fn finish_pass(&mut self, counters: &PassCounters) {
        for (func, state) in self.module.funcs.values_mut().zip(self.function_states.values_mut()) {
            state.compact_if_sparse(func);
        }
        let has_exhausted_budget = std::mem::take(&mut self.has_exhausted_budget);
        counters.has_exhausted_budget.fetch_or(has_exhausted_budget && self.allows_growth, Relaxed);
        counters
            .has_reached_phi_limit
            .fetch_or(std::mem::take(&mut self.has_reached_phi_limit), Relaxed);
    }

    /// Builds the call graph. The ids in its call sites are valid until the running pass ends.
    pub fn build_call_graph(&self) -> CallGraph {
        CallGraph::new(self.module, |id| {
            self.function_states[id].summary.calls(&self.module.funcs[id])
        })
    }

    /// Returns the context of function `id`, with remarks disabled.
    pub fn function_context<'s>(&'s self, id: FuncId, scratch: &'s Bump) -> Context<'s> {
        let state = &self.function_states[id];
        Context {
            scratch,
            symbols: &self.module.symbols,
            observes_float_bits: self.observes_float_bits,
            allows_growth: self.allows_growth,
            analysis_context: AnalysisContext {
                analyses: &state.analyses,
                call_effects: &self.call_effects,
            },
            edit_log: None,
            growth_budget: &state.growth_budget,
            has_exhausted_budget: Cell::new(false),
            has_reached_phi_limit: Cell::new(false),
            pass_name: self.pass_name,
            remarks: None,
        }
    }

    /// Returns the estimated execution count of `site` per call of its function.
    pub fn call_frequency(&self, site: &CallSite) -> f64 {
        let func = &self.module.funcs[site.caller];
        self.function_context(site.caller, &Bump::new()).frequencies(func)[site.block]
    }

    /// Returns the number of instructions that inlining function `id` adds.
    pub fn function_size(&self, id: FuncId) -> usize {
        self.function_states[id].summary.size(&self.module.funcs[id])
    }

    /// Returns how many more instructions inlining may add.
    pub fn inlining_budget(&self) -> usize {
        self.inlining_budget.min(self.total_growth_budget())
    }

    pub(super) fn total_growth_budget(&self) -> usize {
        self.function_states.values().map(|state| state.growth_budget.get()).sum()
    }

    /// Subtracts `inst_count` inlined instructions from the inlining and code-growth budgets.
    pub fn consume_inlining_budget(&mut self, inst_count: usize) {
        self.cap_growth_budget(self.total_growth_budget().saturating_sub(inst_count));
        self.inlining_budget -= inst_count;
    }

    /// Caps the code-growth budget so that the module stays within `limit`. `-O`
    /// does this before unrolling, once simplification and inlining have determined the size.
    pub(super) fn apply_size_limit(&mut self, limit: SizeLimit) {
        self.allows_growth &= limit != SizeLimit::NoGrowth;
        let size: usize = self.module.funcs.keys().map(|id| self.function_size(id)).sum();
        self.cap_growth_budget(limit.compute_max_size(self.initial_size).saturating_sub(size));
    }

    /// Scales the functions' budgets by one factor, so that they sum to at most `limit`.
    fn cap_growth_budget(&mut self, limit: usize) {
        let total = self.total_growth_budget().max(limit).max(1);
        for state in self.function_states.values() {
            state.growth_budget.update(|budget| budget * limit / total);
        }
    }

    /// Invalidates the cached state of function `id`. A pass calls this for each function that it
    /// edits.
    pub fn invalidate_function(&mut self, id: FuncId, change: Change) {
        if change != Change::None {
            // The signature may have changed, which is not recorded as an edit.
            self.function_states[id].reschedule_passes();
        }
        self.function_states[id].invalidate(&mut self.module.funcs[id], change);
    }

    /// Invalidates function `id` after `change`, and then runs the function pass `transform` on it.
    /// An interprocedural pass does this to carry a fact through a function to its next call.
    pub fn clean_up_function(&mut self, id: FuncId, change: Change, transform: FunctionTransform) {
        self.invalidate_function(id, change);
        let placeholder = Function::new(self.module.funcs[id].name, Span::NONE);
        let mut func = std::mem::replace(&mut self.module.funcs[id], placeholder);
        let change = transform(&mut func, &self.function_context(id, &Bump::new()));
        self.module.funcs[id] = func;
        self.invalidate_function(id, change);
    }

    /// Invalidates each function according to `changes`, and returns whether any changed.
    pub fn invalidate_functions(&mut self, changes: &SecondaryMap<FuncId, Change>) -> bool {
        for (id, &change) in changes.iter() {
            self.invalidate_function(id, change);
        }
        changes.values().any(|&change| change != Change::None)
    }

    /// Deletes the functions for which `keep` returns `false`, and renumbers the others.
    pub fn retain_funcs(&mut self, keep: impl Fn(FuncId) -> bool) {
        self.module.retain_funcs(&keep);
        let old_effects = std::mem::take(&mut self.call_effects);
        for (old_id, state) in std::mem::take(&mut self.function_states) {
            if keep(old_id) {
                let new_id = self.function_states.push(state);
                self.call_effects[new_id] = old_effects[old_id];
            }
        }
    }

    /// Records a remark at `span`. `message` is called only if remarks are enabled.
    pub fn emit_remark(&mut self, span: Span, message: impl FnOnce(&Module) -> String) {
        if let Some(remarks) = &mut self.remarks {
            remarks.push(Remark { span, pass: self.pass_name, message: message(self.module) });
        }
    }
}
