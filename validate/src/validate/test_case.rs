//! Runs another program on one input, and compares the run with the original's.

use std::cell::OnceCell;

use imp_interp::{Engine, Executable, Input, Limit, Limits};
use imp_ir::Module;

use super::behaviour::{Behaviour, MismatchKind};
use super::limits;
use super::nontermination::{
    MAX_NONTERMINATING_REFERENCE_WORK, Nontermination, prove_nontermination,
};

/// Maximum number of steps with which the reference interpreter repeats a run that does not
/// terminate.
const MAX_NONTERMINATING_REFERENCE_STEPS: u64 = 1_000_000;

/// An input, and the original's behaviour on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct TestCase {
    pub input: Input,
    /// The limits that the original ran under.
    pub limits: Limits,
    pub expected: Behaviour,
    /// The limits whose exhaustion by the other program is a difference. `None` if this input
    /// has no final stage, so that exhausting a limit shows only that the program is slow.
    pub final_limits: Option<Limits>,
}

/// The other program's run on a [`TestCase`], on the bytecode VM.
#[derive(Clone, Debug)]
pub(super) struct Comparison {
    pub found: Behaviour,
    /// The limits that the other program ran under.
    pub limits: Limits,
    pub mismatch: Option<MismatchKind>,
    /// Set if `mismatch` consists only in the run not terminating.
    pub nontermination: Option<Nontermination>,
}

/// The two programs under comparison, compiled for the bytecode VM.
pub(super) struct ProgramPair<'m> {
    pub original: &'m Module,
    pub other: &'m Module,
    pub other_size: usize,
    other_executable: Executable<'m>,
    /// Compiled on demand: most comparisons only need the recorded runs of the original.
    original_executable: OnceCell<Executable<'m>>,
}

impl<'m> ProgramPair<'m> {
    pub fn new(original: &'m Module, other: &'m Module) -> ProgramPair<'m> {
        ProgramPair {
            original,
            other,
            other_size: other.size(),
            other_executable: Executable::new(other, Engine::Fast),
            original_executable: OnceCell::new(),
        }
    }

    /// Runs the original on `input`, and returns a test case without a final stage.
    pub fn create_test_case(&self, input: Input, limits: Limits) -> TestCase {
        let expected = self.run_original(&input, &limits);
        TestCase { input, limits, expected, final_limits: None }
    }

    /// Runs the other program on `case`, in the stages that [`limits`] describes.
    pub fn compare(&self, case: &TestCase) -> Comparison {
        if !case.expected.has_terminated() {
            return self.compare_under(case, case.limits);
        }
        let probe = self.attach_nontermination_proof(case, self.run_probe_stage(case));
        if !probe.is_undecided(case) {
            return probe;
        }
        let executed = case.expected.outcome.executed;
        let extended = limits::compute_extended_limits(&case.limits, executed, self.other_size);
        match case.final_limits {
            Some(final_limits) => self.run_final_stage(case, &extended, &final_limits),
            None => self.attach_nontermination_proof(case, self.compare_under(case, extended)),
        }
    }

    /// Runs the other program on `case`, where the original terminates, under the probe limits.
    pub fn run_probe_stage(&self, case: &TestCase) -> Comparison {
        let executed = case.expected.outcome.executed;
        self.compare_under(case, limits::compute_probe_limits(&case.limits, executed))
    }

    /// Returns `comparison`, with a mismatch if it is undecided and its run is provably infinite.
    fn attach_nontermination_proof(&self, case: &TestCase, comparison: Comparison) -> Comparison {
        if !comparison.is_undecided(case) {
            return comparison;
        }
        match prove_nontermination(self.other, &case.input, &comparison.found, &comparison.limits) {
            Some(proof) => comparison.into_nontermination(case, proof),
            None => comparison,
        }
    }

    /// Runs the other program on `case` once, under `limits`.
    pub fn compare_under(&self, case: &TestCase, limits: Limits) -> Comparison {
        let found = Behaviour::from_run(&self.other_executable, &case.input, &limits);
        let mismatch = case.find_mismatch(self.original, &found);
        Comparison { found, limits, mismatch, nontermination: None }
    }

    /// Runs the other program on `case` in the final stage, where exhausting a limit is a mismatch.
    fn run_final_stage(
        &self,
        case: &TestCase,
        extended: &Limits,
        final_limits: &Limits,
    ) -> Comparison {
        let steps = final_limits.steps.max(extended.steps);
        let final_limits = Limits { steps, ..*final_limits };
        let is_well_inside =
            self.run_original(&case.input, &limits::apply_margin(&final_limits)).has_terminated();
        // If the original is itself near a limit, a correct pass may push the run over it. Only
        // the step limit, which is a multiple of the original's count, is then decisive.
        let limits = if is_well_inside { final_limits } else { Limits { steps, ..*extended } };
        let comparison = self.compare_under(case, limits);
        let is_decisive =
            is_well_inside || comparison.found.exhausted_limit() == Some(Limit::Steps);
        if is_decisive && comparison.is_undecided(case) {
            return comparison.into_nontermination(case, Nontermination::ExhaustedLimit);
        }
        comparison
    }

    fn run_original(&self, input: &Input, limits: &Limits) -> Behaviour {
        let compile = || Executable::new(self.original, Engine::Fast);
        Behaviour::from_run(self.original_executable.get_or_init(compile), input, limits)
    }
}

impl TestCase {
    /// Returns how `found` contradicts the behaviour of `original`, if it does.
    pub fn find_mismatch(&self, original: &Module, found: &Behaviour) -> Option<MismatchKind> {
        let mismatch = self.expected.find_mismatch(found);
        if mismatch.is_none() && found.has_terminated() && self.is_infinite(original) {
            return Some(MismatchKind::LostInfiniteLoop);
        }
        mismatch
    }

    /// Returns whether `original` provably does not terminate on this input.
    pub fn is_infinite(&self, original: &Module) -> bool {
        self.prove_nontermination(original).is_some()
    }

    /// Returns a proof that `original` does not terminate on this input, if one is found.
    pub fn prove_nontermination(&self, original: &Module) -> Option<Nontermination> {
        prove_nontermination(original, &self.input, &self.expected, &self.limits)
    }
}

impl Comparison {
    /// Returns whether the original terminated on `case`, and the other program exhausted a limit
    /// without a mismatch.
    pub fn is_undecided(&self, case: &TestCase) -> bool {
        self.mismatch.is_none()
            && case.expected.has_terminated()
            && self.found.exhausted_limit().is_some()
    }

    /// Returns the limits under which the reference interpreter repeats this run of a program of
    /// `size` instructions.
    pub fn compute_reference_limits(&self, case: &TestCase, size: usize) -> Limits {
        let mut limits = limits::scale_for_reference(&self.limits);
        if self.found.exhausted_limit().is_some() {
            // It need not go further than the VM, whose count may lag by a block.
            limits.steps = limits.steps.min(self.found.outcome.executed + size as u64);
        }
        if self.nontermination.is_some() {
            // Repeating the whole final stage would take many seconds, so a prefix is confirmed.
            let probe = limits::compute_probe_limits(&case.limits, case.expected.outcome.executed);
            limits.steps = limits.steps.min(probe.steps).min(MAX_NONTERMINATING_REFERENCE_STEPS);
            limits.work = limits.work.min(MAX_NONTERMINATING_REFERENCE_WORK);
        }
        limits
    }

    fn into_nontermination(self, case: &TestCase, evidence: Nontermination) -> Comparison {
        let mismatch = Some(case.expected.classify_nontermination(&self.found));
        Comparison { mismatch, nontermination: Some(evidence), ..self }
    }
}
