//! An approximate interestingness test that starts an external command once for a batch of
//! candidates.
//!
//! It applies only to wrong results, which can be attributed to one program of a pack. A crash or
//! an invalid output cannot. A whole-program pass may treat a packed program differently, so the
//! caller must confirm the result.

use imp_interp::{ExitStatus, Limits};
use imp_passes::Pipeline;
use imp_validate::validate::InterpreterStatus;
use imp_validate::{Optimised, Options, PassFailure};

use super::oracle::{Oracle, build_single_input_options, check_pipeline, measure_common_prefix};
use super::speculation::Proposal;
use super::{ReductionControl, TestCase, Witness, packing};

/// Packing ends after this many packs on which the command failed as a whole. Isolating one such
/// candidate takes about five.
const MAX_FAILED_PACKS: usize = 12;

pub(super) struct PackedOracle<'a> {
    oracle: &'a Oracle<'a>,
    /// The options that run the commands, up to the one that is blamed.
    options: Options,
    control: ReductionControl<'a>,
    failed_pack_count: usize,
}

impl<'a> PackedOracle<'a> {
    /// Returns `None` if the finding of `oracle` on `test_case` cannot be tested in packs.
    pub fn new(
        oracle: &'a Oracle,
        test_case: &TestCase,
        control: ReductionControl<'a>,
    ) -> Option<PackedOracle<'a>> {
        if !test_case.source.language.is_bril() || test_case.is_desugared() {
            return None;
        }
        let finding = oracle.original_finding;
        let mut passes = oracle.options.external_passes.clone();
        match &finding.failure {
            PassFailure::Miscompilation(_) => {
                let index =
                    passes.commands.iter().position(|pass| *pass == finding.culprit.pass)?;
                passes.commands.truncate(index + 1);
                passes.required_forms.clear();
            }
            PassFailure::InterpreterMismatch(mismatch)
                if mismatch.expected.outcome.status == ExitStatus::Finished
                    && mismatch.has_wrong_output()
                    && passes.commands.is_empty()
                    && oracle.options.pipeline.is_empty() => {}
            _ => return None,
        }
        let options = Options {
            external_passes: passes,
            language: test_case.source.language,
            proof: None,
            ..Options::new(Pipeline::of([]))
        };
        Some(PackedOracle { oracle, options, control, failed_pack_count: 0 })
    }

    /// Implements [`BatchTest`](super::speculation::BatchTest). If the command fails on the pack,
    /// as a pass with several bugs may, each half is tested separately.
    pub fn test_batch(&mut self, batch: &[Proposal]) -> Option<Vec<Option<Witness>>> {
        if self.failed_pack_count >= MAX_FAILED_PACKS || self.control.should_stop() {
            return None;
        }
        if batch.is_empty() {
            return Some(Vec::new());
        }
        let verdicts = match self.oracle.original_finding.failure {
            PassFailure::InterpreterMismatch(_) => self.test_interpreter(batch),
            _ => self.test_passes(batch),
        };
        if verdicts.is_some() {
            return verdicts;
        }
        self.failed_pack_count += 1;
        if batch.len() == 1 {
            return Some(vec![None]);
        }
        let (first_half, second_half) = batch.split_at(batch.len() / 2);
        let mut verdicts = self.test_batch(first_half)?;
        if verdicts.iter().all(Option::is_none) {
            verdicts.extend(self.test_batch(second_half)?);
        }
        Some(verdicts)
    }

    /// Returns the verdicts on `batch`, or `None` if the passes produce no valid program from it.
    fn test_passes(&self, batch: &[Proposal]) -> Option<Vec<Option<Witness>>> {
        if let [Proposal { test_case, limits }] = batch {
            return Some(vec![self.oracle.test_without_validation(
                test_case,
                &self.options,
                limits,
            )]);
        }
        let packed = packing::pack_for_pass(&list_test_cases(batch))?;
        let output = Optimised::without_validation(packed, &self.options, None).ok()?;
        if output.is_interrupted {
            return None;
        }
        let test_candidate = |(index, Proposal { test_case, limits }): (usize, &Proposal)| {
            let optimised = packing::extract_program(&output.module, index)?;
            self.oracle.compare_optimised(test_case, &optimised, limits)
        };
        Some(batch.iter().enumerate().map(test_candidate).collect())
    }

    /// Returns the verdicts on `batch`, or `None` if the interpreter does not run all of it.
    fn test_interpreter(&self, batch: &[Proposal]) -> Option<Vec<Option<Witness>>> {
        let (packed, input) = packing::pack_for_interpreter(&list_test_cases(batch))?;
        let limits = Limits {
            steps: batch.iter().map(|proposal| proposal.limits.steps).sum(),
            allows_leaks: batch[0].limits.allows_leaks,
            ..Limits::default()
        };
        let validation = Some(build_single_input_options(&input, limits));
        let options = Options { validation, ..self.options.clone() };
        let Err(finding) = check_pipeline(&packed, &options, false) else {
            return Some(vec![None; batch.len()]);
        };
        let PassFailure::InterpreterMismatch(mismatch) = finding.failure else { return None };
        let expected = packing::split_output(&mismatch.expected.output);
        let found = packing::split_output(&mismatch.found.output);
        if mismatch.found.status != InterpreterStatus::Success
            || [expected.len(), found.len()] != [batch.len(); 2]
        {
            return None;
        }
        let test_candidate = |(index, Proposal { test_case, limits }): (usize, &Proposal)| {
            let prefix_len = measure_common_prefix(&expected[index], &found[index]);
            (expected[index] != found[index] && self.oracle.is_admissible(test_case))
                .then(|| Witness::from_prefix(&test_case.input, *limits, prefix_len))
        };
        Some(batch.iter().enumerate().map(test_candidate).collect())
    }
}

fn list_test_cases(batch: &[Proposal]) -> Vec<&TestCase> {
    batch.iter().map(|proposal| &proposal.test_case).collect()
}
