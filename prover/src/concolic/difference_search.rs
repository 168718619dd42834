//! The objective of validation: an input on which two programs behave differently.
//!
//! Each input is traced on both programs. Negating a condition of either path reaches the branch
//! outcomes and run-time errors of that program, and negating one of their [product](super::product)
//! makes them diverge. The search only proposes inputs: the caller runs and compares the programs.

use cranelift_entity::EntityRef;
use imp_interp::{Input, Sequence};
use imp_ir::{FuncId, Module};
use rustc_hash::FxHashSet;

use super::input::{TestInput, has_input};
use super::path::{ConditionKind, EventKind, Goal, InstSite};
use super::product::ProductPath;
use super::search::{ConcolicSearch, Execution, Objective};
use super::static_info::StaticInfo;
use super::tracer::{Trace, TraceLimits, trace_execution};
use crate::presburger::Budget;

/// One trace, or one call of the solver, may use this fraction (1/n) of the budget.
const ITEM_BUDGET_DIVISOR: usize = 16;

/// The bounds of that share. A small budget still traces a long path, and a large one many paths.
const MIN_WORK_PER_ITEM: usize = 2_500;
const MAX_WORK_PER_ITEM: usize = 20_000;

/// The initial inputs may use this fraction (1/n) of the budget.
const INITIAL_BUDGET_DIVISOR: usize = 4;

/// The number of instructions on the bytecode VM that are charged as one work unit.
const VM_STEPS_PER_UNIT: u64 = 64;

/// The interpreter's work limit for each work unit of a trace.
const INTERPRETER_WORK_PER_UNIT: u64 = 64;

/// The maximum number of `read` values, and of `nondet` values, in a candidate.
const MAX_STREAM_LENGTH: u64 = 4_096;

/// The number of stream values that a candidate has after the traced ones, if a trace is partial.
const STREAM_PADDING: u64 = 64;

/// A concolic search for an input that distinguishes two programs.
pub struct DifferenceSearch<'a> {
    /// The programs. Their `main` functions must have the same parameter types.
    pub modules: [&'a Module; 2],
    /// The inputs that are traced first.
    pub initial_inputs: Vec<&'a Input>,
    /// The inputs that are traced at intervals, and whenever no condition is left to negate.
    pub seed_inputs: Vec<&'a Input>,
    /// The work units of the whole search. Tracing one instruction costs about one unit.
    pub budget: usize,
    /// Whether to explore new paths even if every traced condition has had both outcomes.
    pub is_exhaustive: bool,
}

/// An input that a [`DifferenceSearch`] proposes.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The input.
    pub input: Input,
    /// The instruction count of the longer run, if both terminate and the budget allows for it.
    pub expected_steps: Option<u64>,
}

/// The result of running both programs on a [`Candidate`].
#[derive(Clone, Copy, Debug)]
pub struct TestResult {
    /// Whether the programs differ on it, which ends the search.
    pub is_different: bool,
    /// The cost of the test in instructions of the bytecode VM, which is charged to the budget.
    pub step_count: u64,
}

impl DifferenceSearch<'_> {
    /// Passes candidates to `test_candidate` until one distinguishes the programs, the budget is
    /// exhausted, or no goal remains.
    pub fn run(&self, test_candidate: &mut dyn FnMut(Candidate) -> TestResult) {
        let [first_default, second_default] = self.modules.map(TestInput::default_for);
        if first_default.is_none()
            || first_default != second_default
            || !self.modules.into_iter().any(has_input)
        {
            return;
        }
        let work = (self.budget / ITEM_BUDGET_DIVISOR).clamp(MIN_WORK_PER_ITEM, MAX_WORK_PER_ITEM);
        let mut objective = DifferenceObjective {
            search: self,
            static_infos: self.modules.map(StaticInfo::without_pruning),
            limits: TraceLimits { work, interpreter_work: INTERPRETER_WORK_PER_UNIT * work as u64 },
            test_candidate,
            covered_outcomes: FxHashSet::default(),
            uncovered_count: 0,
            has_partial_trace: false,
            is_done: false,
        };
        let convert_input = |&input: &&Input| TestInput::from(input.clone());
        let mut search = ConcolicSearch::new(&mut objective, Budget::new(self.budget), work);
        let mut initial_inputs = self.initial_inputs.iter().map(convert_input);
        while self.budget - search.remaining_budget() < self.budget / INITIAL_BUDGET_DIVISOR
            && let Some(input) = initial_inputs.next()
        {
            search.try_input(&input);
        }
        search.explore_paths(initial_inputs.chain(self.seed_inputs.iter().map(convert_input)));
    }
}

struct DifferenceObjective<'a> {
    search: &'a DifferenceSearch<'a>,
    static_infos: [StaticInfo; 2],
    limits: TraceLimits,
    test_candidate: &'a mut dyn FnMut(Candidate) -> TestResult,
    /// The union of [`Trace::outcomes`], each with the index of its program.
    covered_outcomes: FxHashSet<(usize, InstSite, bool)>,
    /// The number of instructions that have had only one outcome.
    uncovered_count: usize,
    /// Whether some trace ended before its execution did, so that conditions may be unknown.
    has_partial_trace: bool,
    is_done: bool,
}

impl DifferenceObjective<'_> {
    /// Records the outcomes of `traces`, and returns whether any is new.
    fn record_coverage(&mut self, traces: &[Trace; 2]) -> bool {
        let previous_count = self.covered_outcomes.len();
        for (program_index, trace) in traces.iter().enumerate() {
            self.has_partial_trace |= !trace.has_terminated();
            for &(site, outcome) in &trace.outcomes {
                if !self.covered_outcomes.insert((program_index, site, outcome)) {
                    continue;
                }
                if self.covered_outcomes.contains(&(program_index, site, !outcome)) {
                    self.uncovered_count -= 1;
                } else {
                    self.uncovered_count += 1;
                }
            }
        }
        self.covered_outcomes.len() > previous_count
    }

    /// Tests `input`, whose traces are `traces`, if it covers a new outcome or its runs are short.
    fn test_input(&mut self, input: &TestInput, traces: &[Trace; 2], budget: &mut Budget) {
        let has_terminated = traces.iter().all(Trace::has_terminated);
        let step_count = traces[0].step_count.max(traces[1].step_count);
        let is_short = has_terminated && step_count <= self.limits.work as u64;
        if !self.record_coverage(traces) && !is_short {
            return;
        }
        let padding = if has_terminated { 0 } else { STREAM_PADDING };
        let expand_stream = |sequence: &Sequence, index: usize| {
            let length = traces[0].consumed_counts[index].max(traces[1].consumed_counts[index]);
            let length = if length == 0 { 0 } else { MAX_STREAM_LENGTH.min(length + padding) };
            sequence.resized(length).into_iter().collect()
        };
        let input = Input {
            args: input.args.clone(),
            reads: expand_stream(&input.reads, 0),
            nondets: expand_stream(&input.nondets, 1),
        };
        let is_affordable = 2 * step_count / VM_STEPS_PER_UNIT <= budget.remaining() as u64;
        let expected_steps = (has_terminated && is_affordable).then_some(step_count);
        let result = (self.test_candidate)(Candidate { input, expected_steps });
        budget.charge(usize::try_from(result.step_count / VM_STEPS_PER_UNIT).unwrap_or(usize::MAX));
        self.is_done = result.is_different;
    }
}

impl Objective for DifferenceObjective<'_> {
    fn execute_input(&mut self, input: &TestInput, budget: &mut Budget) -> Execution {
        let modules = self.search.modules;
        let mut traces = [0, 1].map(|index| {
            trace_execution(modules[index], &self.static_infos[index], input, self.limits)
        });
        budget.charge(traces.iter().map(Trace::total_work).sum());
        self.test_input(input, &traces, budget);
        offset_function_ids(&mut traces[1], modules[0].funcs.len());
        let product = ProductPath::new(&traces[0], &traces[1]);
        budget.charge(product.path.events.len());
        Execution { traces: traces.into(), product: Some(product) }
    }

    fn is_done(&self) -> bool {
        self.is_done
    }

    fn is_useful(&self, goal: Goal) -> bool {
        !matches!(goal, Goal::Outcome(_, EventKind::Condition(_, ConditionKind::Definition), _))
    }

    fn needs_new_paths(&self) -> bool {
        self.search.is_exhaustive || self.uncovered_count > 0 || self.has_partial_trace
    }
}

/// Adds `offset` to the function id of each site in the path of `trace`, so that its goals are
/// distinct from those of the other program.
fn offset_function_ids(trace: &mut Trace, offset: usize) {
    let offset_site = |(func, inst): InstSite| (FuncId::new(func.index() + offset), inst);
    for event in &mut trace.path.events {
        event.site = offset_site(event.site);
    }
    for (goal, distance) in std::mem::take(&mut trace.path.branch_distances) {
        if let Goal::Outcome(site, kind, outcome) = goal {
            let goal = Goal::Outcome(offset_site(site), kind, outcome);
            trace.path.branch_distances.insert(goal, distance);
        }
    }
}
