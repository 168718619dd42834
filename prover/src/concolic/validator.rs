//! Tracks the remaining targets, and confirms candidate inputs by replay. No other code creates a
//! result of the search.

use std::cell::OnceCell;

use imp_interp::{Engine, Executable, ExitStatus, Limits};
use imp_ir::{Block, FuncId, Module};
use rustc_hash::FxHashMap;

use super::input::{InputStreams, TestInput};
use super::replay::{find_lasso, replay_input};
use super::slice::Slice;
use super::static_info::StaticInfo;
use super::{Counterexample, MAX_EXECUTION_STEPS, Target, Violation};

/// The total number of instructions for replaying failures.
const MAX_REPLAY_STEPS: u64 = 2 * MAX_EXECUTION_STEPS;

/// The total number of instructions for executions that are too long to trace is
/// `BASE_UNTRACED_STEPS + UNTRACED_STEPS_PER_INST × module size`, up to `MAX_UNTRACED_STEPS`.
const BASE_UNTRACED_STEPS: u64 = 12_000_000;
const UNTRACED_STEPS_PER_INST: u64 = 5_000;
const MAX_UNTRACED_STEPS: u64 = 8 * MAX_EXECUTION_STEPS;

/// The total number of instructions for unsuccessful searches for a repeated state.
const MAX_LASSO_STEPS: u64 = 400_000;

/// The number of instructions for [`find_repeated_state`].
const MAX_SHORT_LASSO_STEPS: u64 = 10_000;

pub(super) struct CounterexampleValidator<'a> {
    module: &'a Module,
    slice: &'a Slice,
    /// The result for each target.
    counterexamples: Vec<Option<Counterexample>>,
    /// The indices of the targets that have no counterexample yet.
    pending_failures: FxHashMap<Violation, usize>,
    pending_loops: FxHashMap<(FuncId, Block), usize>,
    has_recursion_target: bool,
    /// The module compiled for the bytecode VM.
    executable: OnceCell<Executable<'a>>,
    remaining_replay_steps: u64,
    remaining_untraced_steps: u64,
    max_steps_per_untraced_run: u64,
    remaining_lasso_steps: u64,
}

impl<'a> CounterexampleValidator<'a> {
    pub fn new(module: &'a Module, slice: &'a Slice, targets: &[Target]) -> Self {
        let mut pending_failures = FxHashMap::default();
        let mut pending_loops = FxHashMap::default();
        for (index, &target) in targets.iter().enumerate() {
            match target {
                Target::Failure { violation, .. } => pending_failures.insert(violation, index),
                Target::Nontermination { func, header } => {
                    pending_loops.insert((func, header), index)
                }
                Target::InfiniteRecursion(_) => None,
            };
        }
        let untraced_steps = MAX_UNTRACED_STEPS
            .min(BASE_UNTRACED_STEPS + UNTRACED_STEPS_PER_INST * module.size() as u64);
        CounterexampleValidator {
            module,
            slice,
            counterexamples: vec![None; targets.len()],
            pending_failures,
            pending_loops,
            has_recursion_target: (targets.iter())
                .any(|target| matches!(target, Target::InfiniteRecursion(_))),
            executable: OnceCell::new(),
            remaining_replay_steps: MAX_REPLAY_STEPS,
            remaining_untraced_steps: untraced_steps,
            max_steps_per_untraced_run: MAX_EXECUTION_STEPS.min(untraced_steps / 3),
            remaining_lasso_steps: MAX_LASSO_STEPS,
        }
    }

    pub fn into_counterexamples(self) -> Vec<Option<Counterexample>> {
        self.counterexamples
    }

    /// Returns whether every target has a counterexample.
    pub fn is_done(&self) -> bool {
        !self.has_recursion_target
            && self.pending_failures.is_empty()
            && self.pending_loops.is_empty()
    }

    pub fn is_failure_pending(&self, violation: Violation) -> bool {
        self.pending_failures.contains_key(&violation)
    }

    pub fn is_loop_pending(&self, header: (FuncId, Block)) -> bool {
        self.pending_loops.contains_key(&header)
    }

    /// Replays `input`, which is expected to fail after about `expected_steps` instructions.
    pub fn confirm_failure(&mut self, input: &TestInput, expected_steps: u64) {
        let limits = create_limits(self.remaining_replay_steps.min(2 * expected_steps + 1_000));
        let replay = replay_input(self.module, input, &limits);
        self.remaining_replay_steps -= replay.outcome.executed;
        if let (Some(violation), Some(error)) = (replay.violation, replay.outcome.error)
            && let Some(index) = self.pending_failures.remove(&violation)
        {
            let message = error.diagnostic.message;
            self.counterexamples[index] =
                Some(Counterexample { input: replay.consumed_input, message });
        }
    }

    /// Executes `input`, which was too long to trace, on the bytecode VM, and confirms a failure if
    /// there is one. If `is_only_input`, the execution may use the full step limit.
    pub fn run_untraced(&mut self, input: &TestInput, is_only_input: bool) {
        if self.pending_failures.is_empty() || self.remaining_untraced_steps == 0 {
            return;
        }
        let max_steps = if is_only_input {
            MAX_EXECUTION_STEPS
        } else {
            self.remaining_untraced_steps.min(self.max_steps_per_untraced_run)
        };
        let executable = self.executable.get_or_init(|| Executable::new(self.module, Engine::Fast));
        let outcome =
            executable.run(&input.args, &mut &InputStreams::new(input), &create_limits(max_steps));
        let cost = if matches!(outcome.status, ExitStatus::Limit(_)) {
            max_steps
        } else {
            outcome.executed
        };
        self.remaining_untraced_steps =
            self.remaining_untraced_steps.saturating_sub(cost.max(BASE_UNTRACED_STEPS / 64));

        // The VM reports only the span of the failing instruction.
        if let (ExitStatus::Failed(_) | ExitStatus::Undefined(_), Some(error)) =
            (outcome.status, outcome.error)
            && let (_, span) = error.stack[0]
            && self
                .pending_failures
                .keys()
                .any(|violation| self.module.funcs[violation.func][violation.inst].span == span)
        {
            self.confirm_failure(input, outcome.executed);
        }
    }

    /// Replays `input`, on which a state is expected to repeat within about `expected_steps`
    /// instructions.
    pub fn confirm_nontermination(
        &mut self,
        input: &TestInput,
        expected_steps: u64,
        static_info: &StaticInfo,
    ) {
        if self.pending_loops.is_empty() || self.remaining_lasso_steps == 0 {
            return;
        }
        // Brent's algorithm may need three times the steps, and the cycle is then traversed again.
        let max_steps = 4 * expected_steps.min(MAX_EXECUTION_STEPS / 16) + 1_000;
        let header_rank = |func, block| static_info.header_rank(func, block);
        let limits = create_limits(max_steps);
        if let Some(lasso) = find_lasso(self.module, self.slice, input, &limits, &header_rank)
            && let Some(index) = self.pending_loops.remove(&lasso.header)
        {
            self.counterexamples[index] = Some(lasso.counterexample);
        } else {
            self.remaining_lasso_steps = self.remaining_lasso_steps.saturating_sub(max_steps);
        }
    }
}

/// Returns a counterexample if `input` soon repeats a state in the loop at `header`.
pub(crate) fn find_repeated_state(
    module: &Module,
    header: (FuncId, Block),
    input: &TestInput,
) -> Option<Counterexample> {
    let static_info = StaticInfo::without_pruning(module);
    let header_rank = |func, block| static_info.header_rank(func, block);
    let limits = Limits { int_bits: 1 << 10, ..create_limits(MAX_SHORT_LASSO_STEPS) };
    let lasso = find_lasso(module, &Slice::new(module, &[]), input, &limits, &header_rank)?;
    (lasso.header == header).then_some(lasso.counterexample)
}

/// Returns limits of `steps` instructions. They are within those of `imp-opt run`, so a confirmed
/// failure also reproduces there.
fn create_limits(steps: u64) -> Limits {
    Limits { steps, work: 10 * steps + 10_000_000, ..Limits::default() }
}
