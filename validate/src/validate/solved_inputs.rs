//! Solved inputs: runs the candidates of a concolic search on both programs, and keeps those that
//! show something that the sampled inputs did not.

use fixedbitset::FixedBitSet;
use imp_interp::{Input, Limits};
use imp_prover::concolic::{Candidate, DifferenceSearch, TestResult};

use super::baseline::Baseline;
use super::difference::is_removable_error;
use super::limits;
use super::test_case::{ProgramPair, TestCase};

/// The maximum number of kept inputs on which only the original terminated. Each of them may need a
/// final stage.
const MAX_UNDECIDED_CASES: usize = 2;

/// A run that exhausts a limit is charged this multiple of its step limit, since the reference
/// interpreter may repeat it to prove that it does not terminate.
const EXHAUSTED_RUN_COST_FACTOR: u64 = 8;

/// Returns test cases that may distinguish the programs of `pair`, or that cover a block of the
/// original outside `covered`. Each comes with the blocks that it reaches.
pub(super) fn solve_for_cases(
    baseline: &Baseline,
    pair: &ProgramPair,
    covered: &FixedBitSet,
) -> Vec<(TestCase, FixedBitSet)> {
    let Some(settings) = baseline.search_settings else { return Vec::new() };
    let _span = tracing::info_span!("solve inputs").entered();
    let (initial_inputs, seed_inputs) = partition_sampled_inputs(baseline);
    let search = DifferenceSearch {
        modules: [pair.original, pair.other],
        initial_inputs,
        seed_inputs,
        budget: settings.budget,
        is_exhaustive: settings.is_exhaustive,
    };
    let mut tester = CandidateTester {
        baseline,
        pair,
        user_limits: settings.user_limits,
        original_size: pair.original.size(),
        covered: covered.clone(),
        cases: Vec::new(),
        undecided_count: 0,
        has_removable_error: false,
    };
    search.run(&mut |candidate| tester.test_candidate(candidate));
    tester.cases
}

/// Returns the inputs of `baseline` that reach a block that no earlier one does, and the others.
/// Generated inputs that exhausted a limit are omitted, since they are too long to trace.
fn partition_sampled_inputs<'a>(baseline: &'a Baseline) -> (Vec<&'a Input>, Vec<&'a Input>) {
    let mut reached = FixedBitSet::with_capacity(baseline.block_count);
    let (mut covering_inputs, mut other_inputs) = (Vec::new(), Vec::new());
    for (index, (case, blocks)) in baseline.cases.iter().enumerate() {
        if index > 0
            && index >= baseline.user_input_count
            && case.expected.exhausted_limit().is_some()
        {
            continue;
        }
        if blocks.is_subset(&reached) {
            other_inputs.push(&case.input);
        } else {
            covering_inputs.push(&case.input);
            reached.union_with(blocks);
        }
    }
    (covering_inputs, other_inputs)
}

struct CandidateTester<'a, 'm> {
    baseline: &'a Baseline<'a>,
    pair: &'a ProgramPair<'m>,
    user_limits: Limits,
    original_size: usize,
    /// The blocks reached by the runs that were compared to their end.
    covered: FixedBitSet,
    /// The cases that are kept.
    cases: Vec<(TestCase, FixedBitSet)>,
    /// The number of kept cases on which only the original terminated.
    undecided_count: usize,
    /// Whether a kept case shows a removable error.
    has_removable_error: bool,
}

impl CandidateTester<'_, '_> {
    /// Runs both programs on `candidate` on the bytecode VM, and keeps it if it is informative.
    fn test_candidate(&mut self, candidate: Candidate) -> TestResult {
        let limits = limits::reduce_for_solved_input(
            &self.user_limits,
            self.original_size,
            candidate.expected_steps.unwrap_or(0),
        );
        let (case, blocks) = self.baseline.run_original(candidate.input, limits);
        let comparison = if case.expected.has_terminated() {
            self.pair.run_probe_stage(&case)
        } else {
            self.pair.compare_under(&case, limits)
        };
        let mut step_count = (self.original_size + self.pair.other_size) as u64;
        for (run, limits) in [(&case.expected, limits), (&comparison.found, comparison.limits)] {
            step_count += match run.exhausted_limit() {
                Some(_) => EXHAUSTED_RUN_COST_FACTOR * limits.steps,
                None => run.outcome.executed,
            };
        }

        let mut is_different = false;
        let is_informative = match comparison.mismatch {
            Some(kind) if is_removable_error(kind, &case.expected) => {
                !std::mem::replace(&mut self.has_removable_error, true)
            }
            Some(_) => {
                is_different = true;
                true
            }
            None if comparison.is_undecided(&case) => {
                let is_sampled = self.baseline.runs().any(|(input, ..)| *input == case.input);
                self.undecided_count += usize::from(!is_sampled);
                !is_sampled && self.undecided_count <= MAX_UNDECIDED_CASES
            }
            None if case.expected.has_terminated() && !blocks.is_subset(&self.covered) => {
                self.covered.union_with(&blocks);
                true
            }
            None => false,
        };
        if is_informative {
            self.cases.push((case, blocks));
        }
        TestResult { is_different, step_count }
    }
}
