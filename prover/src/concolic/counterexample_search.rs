//! The objective of `check`: an input for each failure or non-terminating loop among the targets.

use imp_interp::Sequence;
use imp_ir::{Block, FuncId, IBig, Module};

use super::distance::{Proximity, TargetDistances};
use super::input::{TestInput, has_input};
use super::path::{ConditionKind, EventKind, Goal};
use super::search::{ConcolicSearch, Execution, Objective};
use super::slice::Slice;
use super::static_info::StaticInfo;
use super::tracer::{Trace, TraceExit, TraceLimits, trace_execution};
use super::validator::CounterexampleValidator;
use super::{SearchResult, Target, Violation};
use crate::presburger::Budget;
use crate::sampling::InputGenerator;

/// The budget of a search is `BASE_BUDGET + BUDGET_PER_INST × module size`, up to `MAX_BUDGET`.
const BASE_BUDGET: usize = 120_000;
const BUDGET_PER_INST: usize = 600;
const MAX_BUDGET: usize = 8_000_000;

/// The maximum number of seed inputs, which are not derived from a traced path.
const MAX_SEED_INPUTS: usize = 200;

/// The stream lengths of the seed inputs that consist only of ones. Random values soon exit a loop
/// such as `while nondet()`, whereas ones stay in it.
const ALL_ONES_LENGTHS: [u64; 3] = [120, 3_000, 200_000];

/// The maximum length of [`SearchResult::long_executions`].
const MAX_LONG_EXECUTIONS: usize = 32;

/// The interpreter's work limit during one trace.
const MAX_INTERPRETER_WORK: u64 = 10_000_000;

/// Implements [`find_counterexamples`](super::find_counterexamples), starting from `first_input`.
pub(super) fn search_for_targets(
    module: &Module,
    targets: &[Target],
    is_reachable: &dyn Fn(FuncId, Block) -> bool,
    first_input: &TestInput,
) -> SearchResult {
    let size = module.size();
    let slice = Slice::new(module, targets);
    let max_work_per_item = BASE_BUDGET / 16 + 16 * size;
    let mut objective = TargetObjective {
        sliced_module: &slice.module,
        static_info: StaticInfo::new(module, targets, is_reachable),
        distances: TargetDistances::new(module, targets),
        validator: CounterexampleValidator::new(module, &slice, targets),
        limits: TraceLimits { work: max_work_per_item, interpreter_work: MAX_INTERPRETER_WORK },
        has_input: has_input(module),
        long_executions: Vec::new(),
    };
    let budget = Budget::new(MAX_BUDGET.min(BASE_BUDGET + BUDGET_PER_INST * size));
    let mut search = ConcolicSearch::new(&mut objective, budget, max_work_per_item);
    search.try_input(first_input);
    if has_input(module)
        && let Some(mut generator) = InputGenerator::new(&slice.module, 0)
    {
        let all_ones = ALL_ONES_LENGTHS.map(|length| {
            let mut ones = Sequence::default();
            ones.push(&[IBig::ONE], length);
            TestInput { args: first_input.args.clone(), reads: ones.clone(), nondets: ones }
        });
        // The generator's first input is all zeros, like `first_input`.
        let random = std::iter::repeat_with(|| TestInput::from(generator.generate_input())).skip(1);
        search.explore_paths(all_ones.into_iter().chain(random).take(MAX_SEED_INPUTS));
    }
    SearchResult {
        counterexamples: objective.validator.into_counterexamples(),
        long_executions: objective.long_executions,
    }
}

struct TargetObjective<'a> {
    sliced_module: &'a Module,
    static_info: StaticInfo,
    distances: TargetDistances,
    validator: CounterexampleValidator<'a>,
    limits: TraceLimits,
    has_input: bool,
    long_executions: Vec<TestInput>,
}

impl TargetObjective<'_> {
    fn trace_input(&self, input: &TestInput) -> Trace {
        trace_execution(self.sliced_module, &self.static_info, input, self.limits)
    }

    /// Returns `input` with every nonzero `nondet` value replaced by 1, if that still causes
    /// `violation`, and otherwise `input` itself.
    fn simplify_input(
        &self,
        input: &TestInput,
        violation: Violation,
        budget: &mut Budget,
    ) -> TestInput {
        let simplified = TestInput { nondets: input.nondets.to_booleans(), ..input.clone() };
        if simplified == *input {
            return simplified;
        }
        let trace = self.trace_input(&simplified);
        budget.charge(trace.work);
        match trace.exit {
            TraceExit::Failed(actual) if actual == violation => simplified,
            _ => input.clone(),
        }
    }
}

impl Objective for TargetObjective<'_> {
    /// Traces `input`, and passes it to the validator if it may be a counterexample.
    fn execute_input(&mut self, input: &TestInput, budget: &mut Budget) -> Execution {
        let trace = self.trace_input(input);
        budget.charge(trace.total_work());
        if !trace.has_terminated() && self.long_executions.len() < MAX_LONG_EXECUTIONS {
            self.long_executions.push(input.clone());
        }
        match trace.exit {
            TraceExit::Failed(violation) if self.validator.is_failure_pending(violation) => {
                let input = self.simplify_input(input, violation, budget);
                self.validator.confirm_failure(&input, trace.step_count);
            }
            TraceExit::LimitReached => {
                self.validator.run_untraced(input, !self.has_input);
                self.validator.confirm_nontermination(input, trace.step_count, &self.static_info);
            }
            TraceExit::StateRepeats => {
                self.validator.confirm_nontermination(input, trace.step_count, &self.static_info);
            }
            _ => {}
        }
        Execution { traces: vec![trace], product: None }
    }

    fn is_done(&self) -> bool {
        self.validator.is_done()
    }

    fn is_loop_pending(&self, header: (FuncId, Block)) -> bool {
        self.validator.is_loop_pending(header)
    }

    fn get_proximity(&self, goal: Goal) -> Proximity {
        self.distances.get_proximity(goal)
    }

    fn is_useful(&self, goal: Goal) -> bool {
        let Goal::Outcome(site @ (func, inst), EventKind::Condition(_, kind), outcome) = goal
        else {
            return true;
        };
        match kind {
            ConditionKind::Comparison { negated } => {
                !self.static_info.is_pruned(site, outcome != negated)
            }
            ConditionKind::Failure => {
                !outcome
                    || self.validator.is_failure_pending(Violation {
                        func,
                        inst,
                        unassigned_var: None,
                    })
            }
            ConditionKind::EdgeCase | ConditionKind::NextIndex(_) => true,
            ConditionKind::Definition | ConditionKind::EqualOutput => false,
        }
    }
}
