//! Context-sensitive interprocedural analysis with bounded call strings (Sharir and Pnueli, "Two
//! approaches to interprocedural data flow analysis", 1981).
//!
//! A callee is solved on demand, so its caller continues with a finished summary. Recursive calls
//! extend the call string until it reaches its maximum length. After that, the functions of a
//! strongly connected component (SCC) share one *context*, whose input states and summaries are
//! iterated to a fixpoint.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use imp_analysis::dataflow::{Phase, Solution};
use imp_ir::{Block, Const, FuncId, Inst};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::budget::{Budget, PrecisionLevel};
use super::memory_summary::bind_ghost_inputs;
use super::numeric::{AbstractState, Dim, Field, LinearExpr, Object};
use super::partition::{Partition, PartitionedState, join_all};
use super::preanalysis::ModuleInfo;
use super::summary::{
    MAX_SUMMARY_PARTITIONS, SummaryHints, bind_actuals, compute_entry_state, compute_summary,
};
use super::transfer::{CallResolver, TransferFunction};

/// The maximum number of nested on-demand solves, which bounds the native stack. A deeper callee is
/// analysed later, with top as its input state.
const MAX_SOLVER_NESTING: usize = 48;

/// The number of joins before an input state is first widened.
const INPUT_WIDENING_DELAY: u32 = 2;

/// A call instruction and the function that contains it.
type CallSite = (FuncId, Inst);

/// The index of a context in [`InterproceduralSolver::contexts`].
type ContextId = usize;

/// The solutions of each function: one for each context in which it may be called.
pub(super) type ModuleSolution = SecondaryMap<FuncId, Vec<Rc<FunctionSolution>>>;

/// The fixpoint of one function in one context.
pub(super) struct FunctionSolution {
    pub block_states: Solution<PartitionedState>,
    /// The state before each call and each instruction with a proof goal.
    pub inst_states: FxHashMap<Inst, PartitionedState>,
    /// The summary that each call used.
    call_summaries: FxHashMap<Inst, Option<Rc<PartitionedState>>>,
    /// The solver's block visits, if tracing is enabled.
    pub trace: Vec<TracedVisit>,
}

/// One visit of the dataflow solver to a block.
pub(super) struct TracedVisit {
    pub iteration: usize,
    pub block: Block,
    /// The states at the entry and at the exit of the block.
    pub states: [PartitionedState; 2],
    pub changed: bool,
    pub phase: Phase,
    /// The previous and the incoming state, if they were widened or narrowed to the entry state.
    pub operands: Option<[PartitionedState; 2]>,
}

/// The functions of one SCC, analysed under one call string.
#[derive(Default)]
struct CallingContext {
    call_string: Vec<CallSite>,
    members: IndexMap<FuncId, MemberState, FxBuildHasher>,
    /// While only one call site in one context has called this context: that caller and its latest
    /// input state. Only the solver's last visit to a call matters, so a new input state from the
    /// same caller replaces the old one instead of being joined with it.
    sole_caller: Option<((ContextId, CallSite), AbstractState)>,
    /// Whether a member has used the summary of a member since the context last converged.
    has_recursive_call: bool,
}

struct MemberState {
    input: Partition,
    summary: Rc<PartitionedState>,
    solution: Option<FunctionSolution>,
    /// Whether the input state, or a summary that the member may use, grew since it was solved.
    is_stale: bool,
}

struct InterproceduralSolver<'a> {
    module_info: &'a ModuleInfo<'a>,
    budget: &'a Budget,
    max_call_string_length: usize,
    max_traced_visits: usize,
    /// Keyed by the representative of the SCC and the call string.
    contexts: RefCell<IndexMap<(FuncId, Vec<CallSite>), CallingContext, FxBuildHasher>>,
    nesting_depth: Cell<usize>,
    /// The number of blocks of each function that have been visited in any context.
    visited_block_counts: RefCell<SecondaryMap<FuncId, usize>>,
    /// The functions that may be called with arbitrary arguments.
    escaped: RefCell<IndexSet<FuncId, FxBuildHasher>>,
}

/// Solves every function that is reachable from `main`, or every function if there is no `main`.
/// Each solution records up to `max_traced_visits` block visits.
pub(super) fn solve_module(
    module_info: &ModuleInfo,
    budget: &Budget,
    max_call_string_length: usize,
    max_traced_visits: usize,
) -> ModuleSolution {
    let solver = InterproceduralSolver {
        module_info,
        budget,
        max_call_string_length,
        max_traced_visits,
        contexts: RefCell::default(),
        nesting_depth: Cell::new(0),
        visited_block_counts: RefCell::default(),
        escaped: RefCell::default(),
    };
    let module = module_info.module;
    match module.main() {
        Some(main) => {
            let mut input = AbstractState::default();
            for global in module_info.function(main).mod_ref.accessed() {
                let zero = LinearExpr::from_const(&Const::zero(module.globals[global].ty));
                let result = input.assign(Dim::OldGlobal(global), &zero, budget);
                result.expect("assigning a constant to a new dimension is feasible");
            }
            if module_info.function(main).tracks_memory() {
                input.set_flags([Object::ESCAPED.field(Field::IsLive)], budget);
            }
            solver.analyse_call(main, Vec::new(), None, input);
        }
        None => solver.escaped.borrow_mut().extend(module.funcs.keys()),
    }
    // Analysing an escaped function may append to the set.
    for index in 0.. {
        let Some(&func) = solver.escaped.borrow().get_index(index) else { break };
        solver.analyse_call(func, Vec::new(), None, AbstractState::default());
    }

    let mut solutions = ModuleSolution::new();
    for (func, member) in solver.contexts.take().into_values().flat_map(|context| context.members) {
        if let Some(solution) = member.solution {
            solutions[func].push(Rc::new(solution));
        }
    }
    solutions
}

impl InterproceduralSolver<'_> {
    fn context_mut(&self, id: ContextId) -> RefMut<'_, CallingContext> {
        RefMut::map(self.contexts.borrow_mut(), |contexts| &mut contexts[id])
    }

    /// Returns a summary of `func` under `call_string` that is valid for `input`. `caller` is
    /// `None` for `main` and for escaped functions.
    fn analyse_call(
        &self,
        func: FuncId,
        call_string: Vec<CallSite>,
        caller: Option<(ContextId, CallSite)>,
        input: AbstractState,
    ) -> Rc<PartitionedState> {
        let mut contexts = self.contexts.borrow_mut();
        let entry = contexts
            .entry((self.module_info.call_graph.component_leader(func), call_string.clone()));
        let id = entry.index();
        let context = entry.or_insert_with(|| CallingContext { call_string, ..Default::default() });
        let previous = context.sole_caller.take().filter(|(previous, _)| Some(*previous) == caller);
        let is_same_input = previous.as_ref().is_some_and(|(_, previous)| *previous == input);
        if previous.is_some() && !is_same_input {
            context.members.clear();
        }
        if context.members.is_empty() || is_same_input {
            context.sole_caller = caller.map(|caller| (caller, input.clone()));
        }
        let is_stale = !is_same_input && self.widen_input(context, func, input);
        drop(contexts);
        if is_stale {
            self.nesting_depth.update(|depth| depth + 1);
            while !self.run_iteration(id) {}
            self.nesting_depth.update(|depth| depth - 1);
        }
        self.contexts.borrow()[id].members[&func].summary.clone()
    }

    /// Widens the input state of `func` in `context` to include `input`. Returns whether `func`
    /// must be solved again.
    fn widen_input(
        &self,
        context: &mut CallingContext,
        func: FuncId,
        input: AbstractState,
    ) -> bool {
        let member = context.members.entry(func).or_insert_with(|| MemberState {
            input: Partition::from_state(input.clone()),
            summary: Rc::default(),
            solution: None,
            is_stale: true,
        });
        if !member.input.state.includes(&input, self.budget) {
            let before = member.input.state.clone();
            let hints = SummaryHints(self.module_info.function(func));
            member.input.widen(&input, INPUT_WIDENING_DELAY, &hints, self.budget);
            member.is_stale |= member.input.state != before;
        }
        member.is_stale
    }

    /// Solves each stale member of the context `id` once. Returns whether the context has
    /// converged.
    fn run_iteration(&self, id: ContextId) -> bool {
        let new_summaries = self.solve_stale_members(id);
        let CallingContext { members, has_recursive_call, .. } = &mut *self.context_mut(id);
        if *has_recursive_call {
            let mut has_grown = false;
            for (func, new) in &new_summaries {
                let hints = SummaryHints(self.module_info.function(*func));
                let old = &mut members[func].summary;
                let widened = old.widen(new, MAX_SUMMARY_PARTITIONS, &hints, self.budget);
                has_grown |= widened != **old;
                *old = Rc::new(widened);
            }
            for member in members.values_mut() {
                member.is_stale |= has_grown;
            }
        }
        if members.values().any(|member| member.is_stale) {
            return false;
        }
        // A summary computed from converged summaries is also sound, and may be more precise.
        for (func, new) in new_summaries {
            members[&func].summary = Rc::new(new);
        }
        *has_recursive_call = false;
        true
    }

    /// Solves the stale members of the context `id` in order, and returns their new summaries.
    fn solve_stale_members(&self, id: ContextId) -> Vec<(FuncId, PartitionedState)> {
        let mut summaries = Vec::new();
        // Solving a member may append members.
        for index in 0.. {
            let mut context = self.context_mut(id);
            let Some((&func, member)) = context.members.get_index_mut(index) else { break };
            if !std::mem::take(&mut member.is_stale) {
                continue;
            }
            let input = member.input.state.clone();
            drop(context);

            let solution = self.solve_function(id, func, &input);
            let summary = solution.as_ref().map(|solution| {
                compute_summary(
                    self.module_info.function(func),
                    &solution.block_states,
                    self.budget,
                )
            });
            summaries.push((func, summary.unwrap_or_default()));
            self.context_mut(id).members[index].solution = solution;
        }
        summaries
    }

    /// Runs the dataflow solver on `func`. Returns `None` if `input` is found to be infeasible.
    fn solve_function(
        &self,
        context: ContextId,
        func: FuncId,
        input: &AbstractState,
    ) -> Option<FunctionSolution> {
        let InterproceduralSolver { module_info, budget, .. } = *self;
        let info = module_info.function(func);
        let resolver =
            OnDemandResolver { solver: self, context, func, call_summaries: RefCell::default() };
        let transfer = TransferFunction {
            module_info,
            info,
            budget,
            call_resolver: &resolver,
            entry_state: compute_entry_state(info, input, budget).ok()?,
            inst_states: RefCell::default(),
            havocked_loops: RefCell::default(),
        };
        let increase_limit = |block| {
            let visited_count = &mut self.visited_block_counts.borrow_mut()[func];
            if info.wto.block_index(block) == *visited_count {
                *visited_count += 1;
                budget.increase_limit(info.func[block].insts.len());
            }
        };
        let mut trace = Vec::new();
        let block_states = if self.max_traced_visits == 0 {
            info.wto.solve_recording_blocks(info.func, &transfer, increase_limit)
        } else {
            info.wto.solve(info.func, &transfer, |visit| {
                increase_limit(visit.block);
                if trace.len() < self.max_traced_visits {
                    trace.push(TracedVisit {
                        iteration: visit.iteration,
                        block: visit.block,
                        states: [visit.before.clone(), visit.after.clone()],
                        changed: visit.changed,
                        phase: visit.phase,
                        operands: visit.operands.cloned(),
                    });
                }
            })
        };
        Some(FunctionSolution {
            block_states,
            inst_states: transfer.inst_states.take(),
            call_summaries: resolver.call_summaries.take(),
            trace,
        })
    }
}

/// Resolves the calls of `func`, which is being solved in `context`, by analysing their callees.
struct OnDemandResolver<'a> {
    solver: &'a InterproceduralSolver<'a>,
    context: ContextId,
    func: FuncId,
    call_summaries: RefCell<FxHashMap<Inst, Option<Rc<PartitionedState>>>>,
}

impl OnDemandResolver<'_> {
    fn analyse_callee(
        &self,
        call: Inst,
        callee: FuncId,
        before: &PartitionedState,
    ) -> Option<Rc<PartitionedState>> {
        let solver = self.solver;
        let InterproceduralSolver { module_info, budget, .. } = *solver;
        if budget.select_precision() == PrecisionLevel::Minimal
            || solver.nesting_depth.get() > MAX_SOLVER_NESTING
        {
            budget.record_precision_loss();
            self.mark_escaped(callee);
            return None;
        }
        let [caller_info, callee_info] = [self.func, callee].map(|id| module_info.function(id));
        let inputs = before.states().filter_map(|state| {
            let mut actuals = bind_actuals(caller_info, call, callee_info, state);
            actuals.extend(bind_ghost_inputs(caller_info, call, callee_info, state));
            state.compute_image(actuals, budget).ok()
        });
        let Some(input) = join_all(inputs, budget) else { return Some(Rc::default()) };

        let max_length = match budget.select_precision() {
            PrecisionLevel::Full => solver.max_call_string_length,
            _ => 0,
        };
        let mut call_string = solver.contexts.borrow()[self.context].call_string.clone();
        if module_info.is_same_scc(callee, self.func) && call_string.len() >= max_length {
            let mut context = solver.context_mut(self.context);
            solver.widen_input(&mut context, callee, input);
            context.has_recursive_call = true;
            return Some(context.members[&callee].summary.clone());
        }
        let call_site = (self.func, call);
        call_string.push(call_site);
        call_string.drain(..call_string.len().saturating_sub(max_length));
        Some(solver.analyse_call(callee, call_string, Some((self.context, call_site)), input))
    }
}

impl CallResolver for OnDemandResolver<'_> {
    fn resolve_call(
        &self,
        call: Inst,
        callee: FuncId,
        before: &PartitionedState,
    ) -> Option<Rc<PartitionedState>> {
        let summary = self.analyse_callee(call, callee, before);
        self.call_summaries.borrow_mut().insert(call, summary.clone());
        summary
    }

    fn mark_escaped(&self, func: FuncId) {
        self.solver.escaped.borrow_mut().insert(func);
    }

    fn covers_witnesses(&self) -> bool {
        true
    }
}

/// When a solved function is interpreted again, each call reuses its recorded summary.
impl CallResolver for FunctionSolution {
    fn resolve_call(
        &self,
        call: Inst,
        _: FuncId,
        _: &PartitionedState,
    ) -> Option<Rc<PartitionedState>> {
        self.call_summaries.get(&call)?.clone()
    }

    fn mark_escaped(&self, _: FuncId) {}
}
