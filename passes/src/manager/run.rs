//! Executes a pipeline.
//!
//! A function pass never reads another function. So without an observer, each function goes through
//! a whole sequence of function passes on its own, in parallel and with good cache locality. With
//! an observer, or with verification, the module goes through one pass at a time. Both orders
//! produce the same IR.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use bumpalo::Bump;
use imp_analysis::{AnalysisContext, CallEffects, Change};
use imp_ir::{Function, Module, Symbols, VerifyError};
use rayon::prelude::*;

use super::budget::{MAX_ITERATIONS, SizeLimit};
use super::context::{Context, FunctionTransform, Remark};
use super::function_state::FunctionState;
use super::module_context::ModuleContext;
use super::pass::{Pass, Transform};
use super::pipeline::Pipeline;
use super::schedule::{Schedule, Task};
use super::statistics::{PassCounters, PipelineStatistics};

/// Below this many instructions, waking worker threads costs more than it saves.
const MIN_PARALLEL_INSTS: usize = 4_000;

/// Above this many instructions, only the analyses of the CFG are cached between sequences of
/// function passes. The others would take more memory than the IR.
const MAX_CACHED_INSTS: usize = 200_000;

/// The options of [`Pipeline::run`].
#[derive(Default)]
pub struct PipelineOptions<'a> {
    /// Verify the IR and the cached analyses after every pass.
    pub verify: bool,
    /// Collect [`PipelineStatistics::remarks`].
    pub remarks: bool,
    /// Called after each pass. Returning `Break` stops the pipeline.
    pub observer: Option<PassObserver<'a>>,
}

type PassObserver<'a> = &'a mut dyn FnMut(PassEvent) -> ControlFlow<()>;

/// One completed run of a pass, as an observer sees it.
#[derive(Clone, Copy, Debug)]
pub struct PassEvent<'a> {
    /// The pass.
    pub pass: &'a Pass,
    /// The iteration of the innermost enclosing fixpoint, counted from 1.
    pub iteration: usize,
    /// The iteration of each enclosing fixpoint, outermost first.
    pub iterations: &'a [usize],
    /// Whether the pass changed the module.
    pub changed: bool,
    /// The remarks of this run, if remarks are enabled.
    pub remarks: &'a [Remark],
    /// The module after the pass.
    pub module: &'a Module,
}

/// The reason that a pipeline did not finish.
#[derive(Clone, Debug, thiserror::Error)]
pub enum PipelineError {
    /// A pass violated an invariant of the IR.
    #[error("pass `{pass}` left an ill-formed program: {error}")]
    IllFormed {
        /// The name of the pass.
        pass: &'static str,
        /// The violated invariant.
        error: VerifyError,
    },
    /// A pass panicked.
    #[error("pass `{pass}` {message}")]
    Panicked {
        /// The name of the pass.
        pass: &'static str,
        /// The location and message of the panic.
        message: String,
    },
    /// The observer returned `Break`.
    #[error("the pipeline was stopped by its observer")]
    Stopped,
}

/// Whether the IR changed, or the error that stopped the pipeline.
type RunResult = Result<bool, PipelineError>;

impl Pipeline {
    /// Runs the passes on `module`, which must be well formed.
    pub fn run(
        &self,
        module: &mut Module,
        options: PipelineOptions,
    ) -> Result<PipelineStatistics, PipelineError> {
        if self.is_empty() {
            return Ok(PipelineStatistics::default());
        }
        let _span = tracing::info_span!("pipeline").entered();
        // The cost of optimised code is that of all its instructions, wherever they came from.
        module.make_explicit();
        let schedule = Schedule::new(self);
        let counters = schedule.passes.iter().map(|_| PassCounters::default()).collect();
        let shared = SharedState { schedule, counters, max_iteration_count: AtomicUsize::new(0) };
        let mut runner = ModuleRunner {
            shared: &shared,
            context: ModuleContext::new(module, options.remarks),
            options,
            has_reached_iteration_limit: false,
            iterations: Vec::new(),
        };
        runner.run_tasks(&shared.schedule.tasks, 1)?;
        runner.context.module.funcs.values_mut().for_each(Function::discard_use_lists);
        Ok(shared.collect_statistics(runner.context.remarks.unwrap_or_default()))
    }
}

/// The state that all threads of one run share.
struct SharedState<'a> {
    schedule: Schedule<'a>,
    counters: Vec<PassCounters>,
    max_iteration_count: AtomicUsize,
}

impl SharedState<'_> {
    /// Calls `transform` as one run of pass `index`: traced, timed, and with panics caught.
    fn run_instrumented(
        &self,
        index: usize,
        iteration: usize,
        transform: impl FnOnce() -> bool,
    ) -> RunResult {
        let pass = self.schedule.passes[index];
        let _span = tracing::debug_span!("pass", name = pass.name, iteration).entered();
        let start = Instant::now();
        let changed = catch_pass_panic(pass, transform)?;
        self.counters[index].record_run(iteration, changed, start.elapsed());
        Ok(changed)
    }

    fn collect_statistics(&self, mut remarks: Vec<Remark>) -> PipelineStatistics {
        remarks.sort();
        remarks.dedup();
        let mut statistics = PipelineStatistics {
            iteration_count: self.max_iteration_count.load(Relaxed),
            remarks,
            ..PipelineStatistics::default()
        };
        let has_reached_limit =
            self.counters.iter().any(|pass| pass.last_changing_iteration() == MAX_ITERATIONS);
        for (pass, counters) in self.schedule.passes.iter().zip(&self.counters) {
            statistics.timings.push(counters.to_timing(pass.name));
            // The last iteration ends at its first change, so the one before it counts too.
            if has_reached_limit && counters.last_changing_iteration() >= MAX_ITERATIONS - 1 {
                statistics.oscillating.push(pass.name);
            }
            if counters.has_reached_phi_limit.load(Relaxed) {
                statistics.phi_limited.push(pass.name);
            }
            if counters.has_exhausted_budget.load(Relaxed) {
                statistics.budget_limited.push(pass.name);
            }
        }
        statistics
    }
}

/// Calls `action`, and returns a panic in it as an error attributed to `pass`.
fn catch_pass_panic<T>(pass: &Pass, action: impl FnOnce() -> T) -> Result<T, PipelineError> {
    Pass::catch_panic(action)
        .map_err(|message| PipelineError::Panicked { pass: pass.name, message })
}

/// Applies tasks to a module, or to one function.
trait Runner {
    fn shared(&self) -> &SharedState<'_>;

    fn run_pass(&mut self, index: usize, iteration: usize) -> RunResult;

    fn apply_size_limit(&mut self, limit: SizeLimit);

    fn reset_iteration_limit(&mut self);

    fn run_tasks(&mut self, tasks: &[Task], iteration: usize) -> RunResult {
        self.run_in_order(tasks, iteration)
    }

    fn run_in_order(&mut self, tasks: &[Task], iteration: usize) -> RunResult {
        let mut changed = false;
        for task in tasks {
            match task {
                Task::RunPass(index) => changed |= self.run_pass(*index, iteration)?,
                Task::ApplySizeLimit(limit) => self.apply_size_limit(*limit),
                Task::ResetIterationLimit => self.reset_iteration_limit(),
                Task::Fixpoint(tasks) => changed |= self.run_to_fixpoint(tasks)?,
            }
        }
        Ok(changed)
    }

    fn run_to_fixpoint(&mut self, tasks: &[Task]) -> RunResult {
        let mut iteration = 1;
        while self.run_tasks(tasks, iteration)? && iteration < MAX_ITERATIONS {
            iteration += 1;
        }
        self.shared().max_iteration_count.fetch_max(iteration, Relaxed);
        Ok(iteration > 1)
    }
}

struct FunctionRunner<'a> {
    shared: &'a SharedState<'a>,
    func: &'a mut Function,
    state: &'a mut FunctionState,
    symbols: &'a Symbols,
    call_effects: &'a CallEffects,
    remarks_enabled: bool,
    observes_float_bits: bool,
    allows_growth: bool,
}

thread_local! {
    static SCRATCH: RefCell<Bump> = RefCell::default();
}

impl FunctionRunner<'_> {
    fn apply_transform(&mut self, pass_index: usize, transform: FunctionTransform) -> Change {
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.reset();
            let state = &*self.state;
            let context = Context {
                scratch,
                symbols: self.symbols,
                observes_float_bits: self.observes_float_bits,
                allows_growth: self.allows_growth,
                analysis_context: AnalysisContext {
                    analyses: &state.analyses,
                    call_effects: self.call_effects,
                },
                edit_log: Some((&state.edit_log, pass_index)),
                growth_budget: &state.growth_budget,
                has_exhausted_budget: Cell::new(false),
                has_reached_phi_limit: Cell::new(false),
                pass_name: self.shared.schedule.passes[pass_index].name,
                remarks: self.remarks_enabled.then_some(&state.remarks),
            };
            // Discard what earlier passes recorded without changing anything.
            self.func.take_edits();
            let change = transform(self.func, &context);
            if context.has_reached_phi_limit.get() {
                self.shared.counters[pass_index].has_reached_phi_limit.store(true, Relaxed);
            }
            if context.has_exhausted_budget.get() && self.allows_growth {
                self.shared.counters[pass_index].has_exhausted_budget.store(true, Relaxed);
            }
            change
        })
    }
}

impl Runner for FunctionRunner<'_> {
    fn shared(&self) -> &SharedState<'_> {
        self.shared
    }

    fn run_pass(&mut self, index: usize, iteration: usize) -> RunResult {
        let pass = self.shared.schedule.passes[index];
        let Transform::Function(transform) = pass.transform else {
            unreachable!("a function-local task contains only function passes");
        };
        if !self.state.get_unseen_edits(index).intersects(pass.enabling_edits)
            || pass.required_form.is_some_and(|form| form != self.func.form)
            || self.state.has_reached_iteration_limit
        {
            return Ok(false);
        }
        self.shared.run_instrumented(index, iteration, || {
            let had_undefs = self.state.prepare_for_pass(self.func, pass.required_form);
            let change = self.apply_transform(index, transform);
            self.state.is_undef_free &= !pass.may_add_undef;
            self.state.mark_edits_seen(index);
            self.state.invalidate(self.func, change);
            self.state.compact_if_sparse(self.func);
            if pass.is_idempotent {
                self.state.mark_edits_seen(index);
            }
            let changed = had_undefs || change != Change::None;
            self.state.has_reached_iteration_limit = changed && iteration == MAX_ITERATIONS;
            changed
        })
    }

    fn apply_size_limit(&mut self, _: SizeLimit) {
        unreachable!("applying the size limit is not a function-local task");
    }

    fn reset_iteration_limit(&mut self) {
        self.state.has_reached_iteration_limit = false;
    }
}

struct ModuleRunner<'a, 'o> {
    shared: &'a SharedState<'a>,
    context: ModuleContext<'a>,
    options: PipelineOptions<'o>,
    /// Whether a module pass changed the IR in the last iteration of a fixpoint of the current
    /// step.
    has_reached_iteration_limit: bool,
    /// For the observer: 1 for the pipeline itself, then the iteration of each enclosing fixpoint.
    iterations: Vec<usize>,
}

impl ModuleRunner<'_, '_> {
    /// Runs `tasks`, which are function-local, on each function.
    fn run_on_each_function(&mut self, tasks: &[Task], iteration: usize) -> RunResult {
        let shared = self.shared;
        let ModuleContext { observes_float_bits, allows_growth, .. } = self.context;
        let remarks_enabled = self.context.remarks.is_some();
        let call_effects = &self.context.call_effects;
        let Module { funcs, symbols, .. } = &mut *self.context.module;
        let symbols = &*symbols;
        let inst_count: usize = funcs.values().map(Function::inst_count).sum();
        let run_on_function = |(func, state): (&mut Function, &mut FunctionState)| {
            let mut runner = FunctionRunner {
                shared,
                func,
                state,
                symbols,
                call_effects,
                remarks_enabled,
                observes_float_bits,
                allows_growth,
            };
            let changed = runner.run_tasks(tasks, iteration);
            if inst_count > MAX_CACHED_INSTS && !matches!(tasks, [Task::RunPass(_)]) {
                state.analyses.invalidate(Change::Instructions);
                func.discard_use_lists();
                state.edit_log.take();
            }
            changed
        };
        let functions: Vec<_> =
            funcs.values_mut().zip(self.context.function_states.values_mut()).collect();
        let changed = if inst_count >= MIN_PARALLEL_INSTS && functions.len() > 1 {
            functions.into_par_iter().map(run_on_function).try_reduce(|| false, |a, b| Ok(a | b))
        } else {
            functions.into_iter().map(run_on_function).try_fold(false, |a, b| Ok(a | b?))
        };
        if let Some(remarks) = &mut self.context.remarks {
            for state in self.context.function_states.values_mut() {
                remarks.append(state.remarks.get_mut());
            }
        }
        changed
    }

    /// Applies pass `index` to the whole module, and verifies the result where required.
    fn apply_pass(&mut self, index: usize, iteration: usize) -> RunResult {
        let shared = self.shared;
        let pass = shared.schedule.passes[index];
        self.context.pass_name = pass.name;
        let has_form = |form| self.context.module.funcs.values().all(|func| func.form == form);
        let changed = match &pass.transform {
            Transform::Function(_) => {
                self.run_on_each_function(&[Task::RunPass(index)], iteration)?
            }
            _ if !pass.required_form.is_none_or(has_form) => false,
            _ if self.has_reached_iteration_limit => false,
            Transform::Interprocedural(transform) => {
                shared.run_instrumented(index, iteration, || {
                    let had_undefs = self.context.prepare_for_pass(pass.required_form);
                    let changed = transform(&mut self.context) || had_undefs;
                    self.context.finish_pass(&shared.counters[index]);
                    changed
                })?
            }
            Transform::Module(transform) => shared.run_instrumented(index, iteration, || {
                let had_undefs = self.context.prepare_for_pass(pass.required_form);
                transform(self.context.module) || had_undefs
            })?,
        };
        if !changed {
            return Ok(false);
        }
        if !matches!(pass.transform, Transform::Function(_)) {
            self.has_reached_iteration_limit = iteration == MAX_ITERATIONS;
        }
        if let Transform::Module(_) = pass.transform {
            catch_pass_panic(pass, || self.restore_invariants(pass))??;
        } else if self.options.verify {
            catch_pass_panic(pass, || self.verify_module(pass))??;
        }
        Ok(true)
    }

    /// Verifies the module after a [`Transform::Module`], and discards all cached state.
    fn restore_invariants(&mut self, pass: &Pass) -> Result<(), PipelineError> {
        for func in self.context.module.funcs.values_mut() {
            func.update_fallthroughs();
        }
        let growth_budget = self.context.total_growth_budget();
        self.context.function_states.clear();
        self.verify_module(pass)?;
        self.context.reset(growth_budget);
        Ok(())
    }

    fn verify_module(&self, pass: &Pass) -> Result<(), PipelineError> {
        let module = &*self.context.module;
        imp_ir::verify(module)
            .map_err(|error| PipelineError::IllFormed { pass: pass.name, error })?;
        for (func, state) in module.funcs.values().zip(self.context.function_states.values()) {
            let is_current = state.analyses.is_cfg_current(func);
            assert!(is_current, "pass `{}` changed the CFG without reporting it", pass.name);
        }
        Ok(())
    }
}

impl Runner for ModuleRunner<'_, '_> {
    fn shared(&self) -> &SharedState<'_> {
        self.shared
    }

    fn run_tasks(&mut self, tasks: &[Task], iteration: usize) -> RunResult {
        if self.options.verify || self.options.observer.is_some() {
            self.iterations.push(iteration);
            let changed = self.run_in_order(tasks, iteration);
            self.iterations.pop();
            return changed;
        }
        let schedule = &self.shared.schedule;
        let has_same_scope =
            |a: &Task, b: &Task| schedule.is_function_local(a) == schedule.is_function_local(b);
        let mut changed = false;
        for chunk in tasks.chunk_by(has_same_scope) {
            // This task is function-local, but it also ends the step before the chunk.
            if let Task::ResetIterationLimit = chunk[0] {
                self.has_reached_iteration_limit = false;
            }
            changed |= if schedule.is_function_local(&chunk[0]) {
                self.run_on_each_function(chunk, iteration)?
            } else {
                self.run_in_order(chunk, iteration)?
            };
        }
        Ok(changed)
    }

    fn run_pass(&mut self, index: usize, iteration: usize) -> RunResult {
        let first_remark = self.context.remarks.as_ref().map_or(0, Vec::len);
        let changed = self.apply_pass(index, iteration)?;
        let Some(observer) = &mut self.options.observer else { return Ok(changed) };
        let event = PassEvent {
            pass: self.shared.schedule.passes[index],
            iteration,
            iterations: &self.iterations[1..],
            changed,
            remarks: &self.context.remarks.as_deref().unwrap_or_default()[first_remark..],
            module: self.context.module,
        };
        if observer(event).is_break() { Err(PipelineError::Stopped) } else { Ok(changed) }
    }

    fn apply_size_limit(&mut self, limit: SizeLimit) {
        self.context.apply_size_limit(limit);
    }

    fn reset_iteration_limit(&mut self) {
        self.has_reached_iteration_limit = false;
        for state in self.context.function_states.values_mut() {
            state.has_reached_iteration_limit = false;
        }
    }
}
