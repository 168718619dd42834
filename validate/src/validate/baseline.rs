//! Coverage-guided input generation for the original program.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use imp_interp::{Engine, Executable, Input, InputError, Limit, Limits};
use imp_ir::Module;
use imp_prover::sampling::InputGenerator;
use rustc_hash::FxHashSet;

use super::Options;
use super::behaviour::Behaviour;
use super::limits::{self, MIN_GENERATED_STEPS, WORK_PER_STEP};
use super::magnitude::{compute_magnitude, compute_small_bound};
use super::search_settings::SearchSettings;
use super::test_case::TestCase;

/// Maximum number of inputs tried to cover unreached blocks, for each random input.
const SEARCH_ATTEMPTS_PER_INPUT: usize = 7;

/// If fewer runs than this complete, the reduced limits are too low for the program.
const MIN_COMPLETED_RUNS: usize = 4;

/// The step limit of a repeated run: the largest count that is well inside the default limit.
const REPEATED_RUN_STEPS: u64 = limits::DEFAULT_STEPS / limits::SLOWDOWN_FACTOR;

/// The steps that all repeated runs share, once [`MIN_COMPLETED_RUNS`] runs have completed.
const REPEATED_RUN_BUDGET: u64 = 2 * REPEATED_RUN_STEPS;

/// No more runs are repeated after this many have exhausted a limit again.
const MAX_FAILED_REPEATS: usize = 2;

/// The behaviour of the original program on a set of inputs. A clone repeats no run.
#[derive(Clone)]
pub struct Baseline<'m> {
    pub(super) module: &'m Module,
    /// `module`, compiled for the bytecode VM with block counters.
    executable: Arc<Executable<'m>>,
    /// Each test case, with the blocks that its run reached. User inputs come first. Blocks are
    /// numbered in layout order, across all functions.
    pub(super) cases: Vec<(TestCase, FixedBitSet)>,
    pub(super) user_input_count: usize,
    pub(super) block_count: usize,
    /// The limits of the final stage (see [`limits`]), for every input that has one.
    pub(super) final_limits: Limits,
    pub(super) cross_checks_engines: bool,
    /// `None` if no inputs are solved for.
    pub(super) search_settings: Option<SearchSettings>,
    /// The blocks that any run reached.
    reached: FixedBitSet,
    /// The blocks that a terminating run reached.
    covered: FixedBitSet,
    /// Whether the reduced limits let fewer than [`MIN_COMPLETED_RUNS`] runs complete.
    is_long_running: bool,
}

/// What a run added to the coverage of a [`Baseline`].
struct CoverageGain {
    reaches_new_block: bool,
    covers_new_block: bool,
}

impl<'m> Baseline<'m> {
    /// Runs `module` on the user's inputs and on generated ones.
    ///
    /// # Errors
    /// If `module` has no `main` function.
    pub fn new(module: &'m Module, options: &Options) -> Result<Baseline<'m>, InputError> {
        let _span = tracing::info_span!("generate inputs").entered();
        let mut generator = InputGenerator::new(module, options.seed).ok_or(InputError::NoMain)?;
        let mut baseline = Baseline::without_cases(module, options);
        for input in &options.user_inputs {
            baseline.add_case(input.clone(), options.limits);
            generator.add_to_corpus(input.clone());
        }
        baseline.user_input_count = options.user_inputs.len();
        for (case, _) in &mut baseline.cases {
            case.final_limits = Some(baseline.final_limits);
        }
        baseline.generate_cases(&mut generator, options);
        baseline.is_long_running = baseline.count_completed_runs() < MIN_COMPLETED_RUNS;
        baseline.retry_with_full_limits(options);
        baseline.repeat_exhausted_runs(options.user_inputs.len(), module, options);
        Ok(baseline)
    }

    /// Returns each input, with its limits and the original's behaviour. User inputs come first.
    pub fn runs(&self) -> impl Iterator<Item = (&Input, Limits, &Behaviour)> {
        self.cases.iter().map(|(case, _)| (&case.input, case.limits, &case.expected))
    }

    /// Adds the inputs generated for `other`, which must have the same parameters. They reach the
    /// special cases that only `other` has.
    pub fn add_inputs_for(&mut self, other: &Module, options: &Options) {
        let Some(mut generator) = InputGenerator::new(other, options.seed) else { return };
        let mut other_baseline = Baseline::without_cases(other, options);
        other_baseline.generate_cases(&mut generator, options);

        let known_inputs: FxHashSet<&Input> = self.runs().map(|(input, ..)| input).collect();
        let mut new_cases = other_baseline.cases;
        new_cases.retain(|(case, _)| !known_inputs.contains(&case.input));
        if !new_cases.is_empty() {
            let start = self.cases.len();
            for (case, _) in new_cases {
                self.add_case(case.input, case.limits);
            }
            self.repeat_exhausted_runs(start, other, options);
        }
    }

    fn without_cases(module: &'m Module, options: &Options) -> Baseline<'m> {
        let block_count = module.funcs.values().map(|func| func.layout.len()).sum();
        Baseline {
            module,
            executable: Arc::new(Executable::with_profiling(module, Engine::Fast)),
            search_settings: SearchSettings::new(options, module.size()),
            cases: Vec::new(),
            user_input_count: 0,
            block_count,
            final_limits: limits::compute_final_limits(&options.limits),
            cross_checks_engines: options.cross_check_engines,
            reached: FixedBitSet::with_capacity(block_count),
            covered: FixedBitSet::with_capacity(block_count),
            is_long_running: false,
        }
    }

    fn count_completed_runs(&self) -> usize {
        self.runs().filter(|(.., run)| run.is_complete()).count()
    }

    /// Adds random inputs and boundary values, and then searches for inputs that cover more
    /// blocks. All runs share one step budget.
    fn generate_cases(&mut self, generator: &mut InputGenerator, options: &Options) {
        let size = self.module.size();
        let limits = limits::reduce_for_generated_input(&options.limits, size);
        let mut budget = options.random_input_count as u64 * MIN_GENERATED_STEPS + 4 * limits.steps;
        let mut seen: FxHashSet<Input> = options.user_inputs.iter().cloned().collect();
        let mut boundary_inputs =
            generator.generate_boundary_inputs(options.random_input_count).into_iter();
        let search_start = options.random_input_count + boundary_inputs.len();

        for attempt in 0..search_start + SEARCH_ATTEMPTS_PER_INPUT * options.random_input_count {
            let is_searching = attempt >= search_start;
            if budget == 0 || (is_searching && self.covered.is_full()) {
                break;
            }
            let boundary_input = if attempt % 2 == 1 { boundary_inputs.next() } else { None };
            let input = boundary_input.unwrap_or_else(|| generator.generate_input());
            if !seen.insert(input.clone()) {
                continue;
            }
            let gain = self.add_case(input, limits);
            let (case, _) = self.cases.last().expect("a case was just added");
            let steps = match case.expected.exhausted_limit() {
                Some(_) => limits.steps,
                None => case.expected.outcome.executed,
            };
            budget = budget.saturating_sub(size as u64 + steps);
            if gain.reaches_new_block {
                generator.add_to_corpus(case.input.clone());
            } else if is_searching && !gain.covers_new_block {
                self.cases.pop();
            }
        }
    }

    /// If there is no user input and no generated run completed, repeats the first run that
    /// exhausted a limit under the limits of a user input.
    fn retry_with_full_limits(&mut self, options: &Options) {
        if self.user_input_count > 0 || self.runs().any(|(.., run)| run.is_complete()) {
            return;
        }
        let first_exhausted = self.runs().position(|(.., run)| run.exhausted_limit().is_some());
        if let Some(index) = first_exhausted
            && !self.cases[index].0.is_infinite(self.module)
        {
            let (case, _) = self.cases.remove(index);
            self.add_case(case.input, options.limits);
            // Move the appended case to the front.
            self.cases.rotate_right(1);
            // This input cannot be minimised, so an extended stage would only delay the final one.
            if compute_magnitude(&self.cases[0].0.input) == 0 {
                self.cases[0].0.final_limits = Some(self.final_limits);
            }
        }
    }

    /// Repeats under higher limits, from the smallest input, the runs in `cases[start..]` that
    /// exhausted a reduced limit on an input that is small for `generated_for`. Unless the program
    /// is long-running, only runs that reached an uncovered block are repeated, so most programs
    /// repeat none.
    fn repeat_exhausted_runs(&mut self, start: usize, generated_for: &Module, options: &Options) {
        let mut indices: Vec<usize> =
            (start..self.cases.len()).filter(|&index| self.should_repeat_run(index)).collect();
        if indices.is_empty() {
            return;
        }
        let small_bound = compute_small_bound(generated_for);
        indices.retain(|&index| compute_magnitude(&self.cases[index].0.input) <= small_bound);
        indices.sort_by_key(|&index| compute_magnitude(&self.cases[index].0.input));

        let limits = self.compute_repeat_limits(&options.limits);
        let mut budget = REPEATED_RUN_BUDGET;
        let mut failure_count = 0;
        for index in indices {
            let has_enough_runs = self.count_completed_runs() >= MIN_COMPLETED_RUNS;
            if failure_count == MAX_FAILED_REPEATS || (budget == 0 && has_enough_runs) {
                break;
            }
            let (case, _) = &self.cases[index];
            if case.limits.steps >= limits.steps
                || !self.should_repeat_run(index)
                || case.is_infinite(self.module)
            {
                continue;
            }
            self.add_case(case.input.clone(), limits);
            // This replaces the old case with the one just appended.
            self.cases.swap_remove(index);
            let run = &self.cases[index].0.expected;
            tracing::debug!(executed = run.outcome.executed, "repeated a run");
            budget = budget.saturating_sub(run.outcome.executed);
            if run.exhausted_limit().is_some() {
                failure_count += 1;
            }
        }
    }

    /// Returns whether higher limits could let the run at `index` complete and test something new.
    fn should_repeat_run(&self, index: usize) -> bool {
        let (case, blocks) = &self.cases[index];
        matches!(case.expected.exhausted_limit(), Some(Limit::Steps | Limit::Work | Limit::Memory))
            && (self.is_long_running || !blocks.is_subset(&self.covered))
    }

    /// Returns the limits of a repeated run. They are within `user_limits`, and allow twice the
    /// steps of the longest generated run that completed.
    fn compute_repeat_limits(&self, user_limits: &Limits) -> Limits {
        let generated_runs = self.runs().skip(self.user_input_count).map(|(.., run)| run);
        let completed_runs = generated_runs.filter(|run| run.is_complete());
        let max_executed = completed_runs.map(|run| run.outcome.executed).max().unwrap_or(0);
        let steps = REPEATED_RUN_STEPS.max(2 * max_executed);
        Limits {
            steps: steps.min(user_limits.steps),
            work: (WORK_PER_STEP * steps).min(user_limits.work),
            ..*user_limits
        }
    }

    /// Runs the original on `input`, and returns the test case with the blocks that it reached.
    pub(super) fn run_original(&self, input: Input, limits: Limits) -> (TestCase, FixedBitSet) {
        let mut io = input.to_buffered_io();
        let (outcome, profile) = self.executable.profile(&input.args, &mut io, &limits);
        tracing::trace!(input = input.describe(self.module), status = %outcome.status);
        let expected = Behaviour { output: io.output, outcome };

        let mut blocks = FixedBitSet::with_capacity(self.block_count);
        let mut block_index = 0;
        for (id, func) in &self.module.funcs {
            for &block in &func.layout {
                blocks.set(block_index, profile.count(id, block) > 0);
                block_index += 1;
            }
        }
        (TestCase { input, limits, expected, final_limits: None }, blocks)
    }

    /// Runs the original on `input`, and appends the test case.
    fn add_case(&mut self, input: Input, limits: Limits) -> CoverageGain {
        let (case, blocks) = self.run_original(input, limits);
        let gain = CoverageGain {
            reaches_new_block: !blocks.is_subset(&self.reached),
            covers_new_block: case.expected.has_terminated() && !blocks.is_subset(&self.covered),
        };
        self.reached.union_with(&blocks);
        if case.expected.has_terminated() {
            self.covered.union_with(&blocks);
        }
        self.cases.push((case, blocks));
        gain
    }
}
