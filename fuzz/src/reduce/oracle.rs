//! The default interestingness test: the same pass must still fail with the same kind of finding.

use imp_interp::{Engine, Executable, ExitStatus, Input, Limits};
use imp_ir::{Const, Module};
use imp_validate::validate::{self, Baseline, Behaviour, ComparisonMode, Difference, Verdict};
use imp_validate::{FailingPass, Finding, Optimised, Options, PassFailure, optimise};

use super::{TestCase, Witness};

/// The number of inputs that a test generates in addition to the failing one. They can reproduce
/// the finding after an edit has changed the behaviour on the original input. None is generated
/// if the failing run exceeds a resource limit, because each input is then too expensive.
const GENERATED_INPUT_COUNT: usize = 4;

/// Calls [`optimise`] on `module`, and checks two more properties: the result can be written in the
/// output format and, if `requires_fixpoint` is set, the pipeline converges.
///
/// # Errors
/// Returns the finding if validation or one of those checks fails.
pub fn check_pipeline(
    module: &Module,
    options: &Options,
    requires_fixpoint: bool,
) -> Result<Optimised, Box<Finding>> {
    let optimised = optimise(module, options, None)?;
    if let Some(Err(error)) = &optimised.output {
        return Err(Finding::for_pass(
            FailingPass::WRITER,
            PassFailure::ill_formed(&error.message),
        ));
    }
    if requires_fixpoint && !optimised.statistics.oscillating.is_empty() {
        let passes = optimised.statistics.oscillating;
        return Err(Finding::for_pass(FailingPass::PIPELINE, PassFailure::NoFixpoint { passes }));
    }
    Ok(optimised)
}

/// The pipeline under test, and the finding to reproduce.
pub(super) struct Oracle<'a> {
    pub options: &'a Options,
    pub original_finding: &'a Finding,
    /// Whether a candidate must have no integer that brili rounds, which would be another finding.
    requires_exact_integers: bool,
}

impl<'a> Oracle<'a> {
    /// Returns the oracle for `finding`, which `options` produce on `test_case`.
    pub fn new(options: &'a Options, finding: &'a Finding, test_case: &TestCase) -> Oracle<'a> {
        let requires_exact_integers = match &finding.failure {
            PassFailure::InterpreterMismatch(mismatch) => {
                !has_inexact_integer(&test_case.module, &mismatch.input)
            }
            _ => false,
        };
        Oracle { options, original_finding: finding, requires_exact_integers }
    }

    /// The two runs of the original finding, if it is a miscompilation.
    fn original_mismatch(&self) -> Option<&Difference> {
        match &self.original_finding.failure {
            PassFailure::Miscompilation(mismatch) => Some(mismatch),
            _ => None,
        }
    }

    /// Returns whether the original finding makes a terminating run exceed a resource limit.
    pub fn loses_termination(&self) -> bool {
        loses_termination(self.original_finding)
    }

    /// Returns whether `candidate` may be tested at all.
    pub fn is_admissible(&self, candidate: &TestCase) -> bool {
        !(self.requires_exact_integers && has_inexact_integer(&candidate.module, &candidate.input))
    }

    /// Returns the finding on `candidate`, if it reproduces the original finding.
    pub fn reproduce_finding(&self, candidate: &TestCase, limits: &Limits) -> Option<Finding> {
        if !self.is_admissible(candidate) {
            return None;
        }
        let finding = self.validate_candidate(&candidate.module, &candidate.input, limits)?;
        let is_same_pass = finding.culprit.pass == self.original_finding.culprit.pass;
        let is_same_failure = finding.is_duplicate_of(self.original_finding)
            || (is_same_pass && self.loses_termination() && loses_termination(&finding));
        is_same_failure.then_some(finding)
    }

    /// Optimises `module`, validates the result on `input` and returns the finding, if any.
    fn validate_candidate(
        &self,
        module: &Module,
        input: &Input,
        limits: &Limits,
    ) -> Option<Finding> {
        let is_expensive = self.original_mismatch().is_some_and(|mismatch| {
            exceeded_limit(&mismatch.expected) || exceeded_limit(&mismatch.found)
        });
        let validation = validate::Options {
            user_inputs: vec![input.clone()],
            random_input_count: if is_expensive { 0 } else { GENERATED_INPUT_COUNT },
            cross_check_engines: self.original_finding.culprit.pass == FailingPass::ENGINES,
            limits: *limits,
            ..self.options.validation.clone().unwrap_or_default()
        };
        let options = Options { validation: Some(validation), proof: None, ..self.options.clone() };
        let requires_fixpoint =
            matches!(self.original_finding.failure, PassFailure::NoFixpoint { .. });
        check_pipeline(module, &options, requires_fixpoint).err().map(|finding| *finding)
    }

    /// Runs the passes of `options` on `candidate`, and calls [`Oracle::compare_optimised`].
    pub fn test_without_validation(
        &self,
        candidate: &TestCase,
        options: &Options,
        limits: &Limits,
    ) -> Option<Witness> {
        let optimised = Optimised::without_validation(candidate.module.clone(), options, None);
        self.compare_optimised(candidate, &optimised.ok()?.module, limits)
    }

    /// Returns a witness if `optimised`, the result of the passes on `candidate`, appears to have
    /// the original miscompilation. This is cheaper than validation: it tries only the candidate's
    /// input, and takes a run that exceeds `limits` to be infinite.
    pub fn compare_optimised(
        &self,
        candidate: &TestCase,
        optimised: &Module,
        limits: &Limits,
    ) -> Option<Witness> {
        let TestCase { module, input, .. } = candidate;
        if imp_ir::verify(optimised).is_err()
            || validate::find_signature_mismatch(module, optimised).is_some()
        {
            return None;
        }
        let [expected, found] = [module, optimised].map(|module| {
            Behaviour::from_run(&Executable::new(module, Engine::Fast), input, limits)
        });
        let is_reproduced = if expected.is_complete() && exceeded_limit(&found) {
            self.loses_termination()
        } else {
            let is_same =
                expected.output == found.output && expected.outcome.status == found.outcome.status;
            !is_same
                && !self.loses_termination()
                && self.has_original_mismatch_kind(candidate, optimised, limits)
        };
        let common_prefix_len = measure_common_prefix(&expected.output, &found.output);
        is_reproduced.then(|| Witness::from_prefix(input, *limits, common_prefix_len))
    }

    fn has_original_mismatch_kind(
        &self,
        candidate: &TestCase,
        optimised: &Module,
        limits: &Limits,
    ) -> bool {
        let options = build_single_input_options(&candidate.input, *limits);
        let Ok(baseline) = Baseline::new(&candidate.module, &options) else { return false };
        let Ok(validation) = baseline.compare(optimised, ComparisonMode::Strict) else {
            return false;
        };
        let Verdict::Differs(difference) = validation.verdict else { return false };
        self.original_mismatch().is_some_and(|original| original.kind == difference.kind)
    }
}

/// Returns the options of a validation on `input` alone.
pub(super) fn build_single_input_options(input: &Input, limits: Limits) -> validate::Options {
    let user_inputs = vec![input.clone()];
    validate::Options { user_inputs, random_input_count: 0, limits, ..Default::default() }
}

fn loses_termination(finding: &Finding) -> bool {
    matches!(&finding.failure, PassFailure::Miscompilation(mismatch)
        if mismatch.expected.is_complete() && exceeded_limit(&mismatch.found))
}

/// Returns whether `module` or `input` has a 64-bit integer that a double cannot represent.
fn has_inexact_integer(module: &Module, input: &Input) -> bool {
    let constants = module.funcs.values().flat_map(|func| {
        func.insts().flat_map(|inst| &func[inst].args).filter_map(|&arg| func.constant_value(arg))
    });
    let is_inexact = |value: i64| value as f64 as i128 != i128::from(value);
    constants
        .chain(&input.args)
        .any(|constant| matches!(*constant, Const::I64(value) if is_inexact(value)))
}

fn exceeded_limit(behaviour: &Behaviour) -> bool {
    matches!(behaviour.outcome.status, ExitStatus::Limit(_))
}

/// Returns the length in bytes of the longest common prefix of two outputs.
pub(super) fn measure_common_prefix(first: &[u8], second: &[u8]) -> usize {
    first.iter().zip(second).take_while(|(a, b)| a == b).count()
}

impl Witness {
    /// Returns the run on `input` whose output is correct for `common_prefix_len` bytes.
    pub(super) fn from_prefix(input: &Input, limits: Limits, common_prefix_len: usize) -> Witness {
        let common_prefix_len = Some(common_prefix_len);
        Witness { input: input.clone(), limits, common_prefix_len, engine: Engine::Fast }
    }

    /// Returns the failing run of `finding`. `input` and `limits` apply where the finding has none
    /// of its own, as for a crash.
    pub(super) fn from_finding(finding: &Finding, input: &Input, limits: Limits) -> Witness {
        let (input, limits, common_prefix_len) = match &finding.failure {
            PassFailure::Miscompilation(mismatch) => {
                let length =
                    measure_common_prefix(&mismatch.expected.output, &mismatch.found.output);
                (&mismatch.input, mismatch.limits, Some(length))
            }
            PassFailure::EngineMismatch(mismatch) => {
                let length =
                    measure_common_prefix(&mismatch.reference.output, &mismatch.fast.output);
                (&mismatch.input, limits, Some(length))
            }
            PassFailure::InterpreterMismatch(mismatch) => {
                let length =
                    measure_common_prefix(&mismatch.expected.output, &mismatch.found.output);
                (&mismatch.input, limits, Some(length))
            }
            _ => (input, limits, None),
        };
        let is_engine_bug = finding.culprit.pass == FailingPass::ENGINES;
        let engine = if is_engine_bug { Engine::Reference } else { Engine::Fast };
        Witness { input: input.clone(), limits, common_prefix_len, engine }
    }
}
