//! Compares another program with a [`Baseline`], and computes the verdict.
//!
//! A program that exhausts a limit on a generated input is either non-terminating or merely slow.
//! To distinguish them, the input is minimised first. At the smallest input on which a program
//! takes 100,000 steps, a slow one usually takes few more, even if it is exponential, and so
//! finishes the final stage. A non-terminating one does not. This is a heuristic: a program that is
//! very slow even on the smallest input that reaches its loop is reported too.

use std::cell::OnceCell;

use fixedbitset::FixedBitSet;
use imp_interp::{ExitStatus, Input, Limit, Limits, UndefinedBehaviour};
use imp_ir::Module;

use super::baseline::Baseline;
use super::behaviour::{Behaviour, MismatchKind};
use super::difference::{Difference, is_removable_error};
use super::engines::{EngineMismatch, cross_check_engines};
use super::limits::SLOWDOWN_FACTOR;
use super::magnitude::{compute_magnitude, compute_small_bound};
use super::minimise::bisect_input;
use super::solved_inputs::solve_for_cases;
use super::test_case::{Comparison, ProgramPair, TestCase};
use super::{ComparisonMode, Cutoff, Validation, Verdict};

/// The number of small inputs that are minimised. After these, an input is minimised only if it is
/// smaller than all before it.
const MAX_MINIMISED_INPUTS: usize = 4;

/// During minimisation, a run is slow if it takes [`SLOWDOWN_FACTOR`] times the original's steps,
/// plus this many.
const SLOW_RUN_STEPS: u64 = 100_000;

/// A slow run on a small input is repeated under this fraction (1/n) of the final limits. All such
/// runs together take at most the steps of one final stage.
const RETRY_LIMIT_DIVISOR: u64 = 10;

impl Baseline<'_> {
    /// Compares `other`, which must have the same parameters, with the original.
    ///
    /// # Errors
    /// If the engines disagree, which is a bug in one of them.
    pub fn compare(
        &self,
        other: &Module,
        mode: ComparisonMode,
    ) -> Result<Validation, Box<EngineMismatch>> {
        let _span = tracing::info_span!("compare").entered();
        let mut comparator = Comparator::new(self, other);
        for (index, (case, blocks)) in self.cases.iter().enumerate() {
            comparator.compare_case(case, blocks, index < self.user_input_count)?;
            if comparator.has_severe_difference() {
                if index >= self.user_input_count {
                    comparator.search_for_wrong_result(&self.cases[index + 1..])?;
                }
                return Ok(comparator.finish(mode));
            }
        }
        for (case, blocks) in solve_for_cases(self, &comparator.pair, &comparator.covered) {
            comparator.validation.input_count += 1;
            comparator.compare_case(&case, &blocks, false)?;
            if comparator.has_severe_difference() {
                break;
            }
        }
        Ok(comparator.finish(mode))
    }
}

/// The state of one comparison.
struct Comparator<'a> {
    baseline: &'a Baseline<'a>,
    pair: ProgramPair<'a>,
    validation: Validation,
    /// The blocks reached by the runs that were compared to their end.
    covered: FixedBitSet,
    /// The most severe difference so far.
    reported_difference: Option<Difference>,
    /// Whether a limit stopped the reference interpreter from confirming a mismatch.
    has_unconfirmed_mismatch: bool,
    /// The magnitudes of the inputs that have been minimised.
    minimised_magnitudes: Vec<u64>,
    /// The minimised inputs that have had a final stage.
    final_stage_inputs: Vec<Input>,
    /// The steps that are left for repeating slow runs.
    retry_budget: u64,
    /// The largest magnitude of a small input. Most comparisons never need it.
    small_bound: OnceCell<u64>,
}

impl<'a> Comparator<'a> {
    fn new(baseline: &'a Baseline<'a>, other: &'a Module) -> Comparator<'a> {
        Comparator {
            baseline,
            pair: ProgramPair::new(baseline.module, other),
            validation: Validation::new(baseline.cases.len(), baseline.block_count),
            covered: FixedBitSet::with_capacity(baseline.block_count),
            reported_difference: None,
            has_unconfirmed_mismatch: false,
            minimised_magnitudes: Vec::new(),
            final_stage_inputs: Vec::new(),
            retry_budget: baseline.final_limits.steps,
            small_bound: OnceCell::new(),
        }
    }

    /// Returns whether a difference was found that ends the comparison. A removable error is the
    /// least severe difference, so the comparison continues after one.
    fn has_severe_difference(&self) -> bool {
        self.reported_difference.as_ref().is_some_and(|difference| !difference.is_removable_error())
    }

    fn is_small(&self, input: &Input) -> bool {
        let compute_bound =
            || compute_small_bound(self.pair.original).max(compute_small_bound(self.pair.other));
        compute_magnitude(input) <= *self.small_bound.get_or_init(compute_bound)
    }

    /// If the difference so far is lost termination, looks among `cases` for a short run with a
    /// wrong output or exit status. That is stronger evidence, and reduces to a smaller program.
    fn search_for_wrong_result(
        &mut self,
        cases: &[(TestCase, FixedBitSet)],
    ) -> Result<(), Box<EngineMismatch>> {
        for (case, _) in cases.iter().filter(|(case, _)| case.expected.has_terminated()) {
            if self
                .reported_difference
                .as_ref()
                .is_none_or(|difference| difference.kind != MismatchKind::LostTermination)
            {
                break;
            }
            let probe = self.pair.run_probe_stage(case);
            if matches!(probe.mismatch, Some(MismatchKind::Output | MismatchKind::ExitStatus)) {
                self.record_mismatch(case, &probe, false)?;
            }
        }
        Ok(())
    }

    /// Compares the programs on `case`, where the original reaches `blocks`.
    fn compare_case(
        &mut self,
        case: &TestCase,
        blocks: &FixedBitSet,
        is_user_input: bool,
    ) -> Result<(), Box<EngineMismatch>> {
        let mut comparison = self.pair.compare(case);
        if self.baseline.cross_checks_engines {
            cross_check_engines(&self.pair, case, &comparison)?;
        }
        if !is_user_input && self.needs_higher_limits(case, &comparison) {
            if let Some(minimal) = self.minimise_slow_case(case) {
                let final_stage = self.pair.compare(&minimal);
                if final_stage.mismatch.is_some() {
                    return self.record_mismatch(&minimal, &final_stage, false);
                }
                if minimal.input == case.input {
                    comparison = final_stage;
                }
            }
            if comparison.is_undecided(case) {
                comparison = self.retry_slow_case(case).unwrap_or(comparison);
            }
        }
        if comparison.mismatch.is_some() {
            return self.record_mismatch(case, &comparison, is_user_input);
        }
        if case.expected.has_terminated() && comparison.found.has_terminated() {
            self.covered.union_with(blocks);
        }
        self.validation.record_match(&case.expected, &comparison.found, is_user_input);
        Ok(())
    }

    /// Returns whether the other program exhausted a limit on a small input, and a longer run
    /// could change the verdict.
    fn needs_higher_limits(&self, case: &TestCase, comparison: &Comparison) -> bool {
        if !comparison.is_undecided(case) || !self.is_small(&case.input) {
            return false;
        }
        let kind = case.expected.classify_nontermination(&comparison.found);
        self.reported_difference.is_none() || !is_removable_error(kind, &case.expected)
    }

    /// Returns a minimal variant of `case` on which the other program is slow, with a final stage.
    /// Returns `None` if that is unlikely to show anything new.
    fn minimise_slow_case(&mut self, case: &TestCase) -> Option<TestCase> {
        let magnitude = compute_magnitude(&case.input);
        let is_smallest = self.minimised_magnitudes.iter().all(|&other| magnitude < other);
        if self.minimised_magnitudes.len() >= MAX_MINIMISED_INPUTS && !is_smallest {
            return None;
        }
        self.minimised_magnitudes.push(magnitude);

        let input = bisect_input(case.input.clone(), |input| self.is_slow(input, case));
        if self.final_stage_inputs.contains(&input) {
            return None;
        }
        self.final_stage_inputs.push(input.clone());
        let minimal = self.pair.create_test_case(input, case.limits);
        Some(TestCase { final_limits: Some(self.baseline.final_limits), ..minimal })
    }

    /// Returns whether, on `input`, the original terminates as it does in `template` and the other
    /// program is slow.
    fn is_slow(&self, input: &Input, template: &TestCase) -> bool {
        let case = self.pair.create_test_case(input.clone(), template.limits);
        if case.expected.outcome.status != template.expected.outcome.status {
            return false;
        }
        let steps = SLOWDOWN_FACTOR * case.expected.outcome.executed + SLOW_RUN_STEPS;
        self.pair.compare_under(&case, Limits { steps, ..case.limits }).is_undecided(&case)
    }

    /// Runs the other program on `case` under a tenth of the final limits, so that a slow program
    /// is still compared to its end. Returns `None` once the budget is exhausted.
    fn retry_slow_case(&mut self, case: &TestCase) -> Option<Comparison> {
        let final_limits = self.baseline.final_limits;
        let steps = final_limits.steps / RETRY_LIMIT_DIVISOR;
        if self.retry_budget < steps {
            return None;
        }
        let work = final_limits.work / RETRY_LIMIT_DIVISOR;
        let comparison = self.pair.compare_under(case, Limits { steps, work, ..final_limits });
        let cost = match comparison.found.exhausted_limit() {
            Some(_) => steps,
            // The minimum bounds the number of runs whose cost is work rather than steps.
            None => comparison.found.outcome.executed.max(steps / RETRY_LIMIT_DIVISOR),
        };
        self.retry_budget = self.retry_budget.saturating_sub(cost);
        Some(comparison)
    }

    /// Confirms the mismatch in `comparison`, and keeps it if it is the most severe so far.
    fn record_mismatch(
        &mut self,
        case: &TestCase,
        comparison: &Comparison,
        is_user_input: bool,
    ) -> Result<(), Box<EngineMismatch>> {
        let is_removable =
            comparison.mismatch.is_some_and(|kind| is_removable_error(kind, &case.expected));
        if is_removable && self.reported_difference.is_some() {
            return Ok(());
        }
        match Difference::confirm(&self.pair, case, comparison) {
            Some(difference) => {
                self.reported_difference = Some(Difference { is_user_input, ..difference })
            }
            None => {
                cross_check_engines(&self.pair, case, comparison)?;
                self.has_unconfirmed_mismatch = true;
            }
        }
        Ok(())
    }

    fn finish(mut self, mode: ComparisonMode) -> Validation {
        let mut validation = self.validation.clone();
        validation.covered_block_count = self.covered.count_ones(..);
        validation.covered = self.covered.clone();
        if self.has_unconfirmed_mismatch {
            validation.verdict = Verdict::Inconclusive;
            validation.inconclusive_reason =
                Some("a limit kept the reference interpreter from confirming a difference".into());
        }
        let Some(reported_difference) = self.reported_difference.take() else { return validation };
        let mut difference = Box::new(reported_difference.simplify(&self.pair));
        // Blame rechecks this input on intermediate programs. One of them may be as slow as this
        // one, or may loop without repeating a state.
        if difference.nontermination.is_some() || self.is_small(&difference.input) {
            difference.final_limits = Some(self.baseline.final_limits);
        }
        if mode == ComparisonMode::MayRemoveErrors && difference.is_removable_error() {
            let reason = "the original stopped at an error that was removed";
            validation.record_cutoff(Cutoff::RemovedError, reason);
            validation.removed_error = Some(difference);
        } else {
            validation.verdict = Verdict::Differs(difference);
        }
        validation
    }
}

impl Validation {
    /// Records two runs that have no mismatch.
    fn record_match(&mut self, expected: &Behaviour, found: &Behaviour, is_user_input: bool) {
        self.has_no_output &= expected.output.is_empty() || found.output.is_empty();
        if !(expected.is_complete() && found.is_complete()) {
            let (cutoff, reason) = explain_cutoff(expected.outcome.status, found.outcome.status);
            self.record_cutoff(cutoff, &reason);
            return;
        }
        self.verdict = Verdict::Same;
        self.completed_input_count += 1;
        let counts = self.executed.get_or_insert_default();
        if !counts.is_user_input {
            counts.before += expected.outcome.executed;
            counts.after += found.outcome.executed;
            counts.is_user_input = is_user_input;
        }
    }

    fn record_cutoff(&mut self, cutoff: Cutoff, reason: &str) {
        self.cutoffs.insert(cutoff);
        self.inconclusive_reason
            .get_or_insert_with(|| format!("{reason}; the output matched up to that point"));
    }
}

/// Returns why two runs with the statuses `expected` and `found` were compared only in part.
fn explain_cutoff(expected: ExitStatus, found: ExitStatus) -> (Cutoff, String) {
    match expected {
        ExitStatus::Limit(Limit::Steps) => {
            (Cutoff::ResourceLimit, "the original was still running at the step limit".into())
        }
        ExitStatus::Limit(limit) => {
            (Cutoff::ResourceLimit, format!("the original reached the {limit}"))
        }
        ExitStatus::AssumeFailed => {
            (Cutoff::FailedAssume, "the original failed an `assume`".into())
        }
        ExitStatus::Undefined(UndefinedBehaviour::Leak) => {
            let reason = format!("the original has {expected}, which --allow-leaks accepts");
            (Cutoff::UndefinedBehaviour, reason)
        }
        ExitStatus::Undefined(_) => {
            (Cutoff::UndefinedBehaviour, format!("the original has {expected}"))
        }
        ExitStatus::Finished | ExitStatus::Failed(_) => {
            (Cutoff::ResourceLimit, format!("the other program {found}"))
        }
    }
}
