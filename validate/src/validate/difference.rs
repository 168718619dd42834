//! A counterexample: its confirmation on the reference interpreter, and its simplification.

use std::borrow::Cow;

use imp_interp::{Engine, Executable, ExitStatus, Input, Limits};
use imp_ir::Module;
use imp_ir::arith::Failure;

use super::behaviour::{Behaviour, MismatchKind};
use super::harness::Harness;
use super::limits::scale_for_reference;
use super::minimise::list_simpler_inputs;
use super::nontermination::Nontermination;
use super::test_case::{Comparison, ProgramPair, TestCase};

/// An input is simplified only if the original executes at most this many steps on it.
const MAX_SIMPLIFIED_RUN_STEPS: u64 = 200_000;

/// The total number of steps that simplifying one input may take.
const SIMPLIFICATION_BUDGET: u64 = 1_000_000;

/// The steps charged to that budget for each candidate, in addition to its run.
const CANDIDATE_COST: u64 = 2_500;

/// An input that distinguishes two programs, and the behaviour of each on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The input.
    pub input: Input,
    /// Whether the programs differ on a user input. `input` may be a simplification of it.
    pub is_user_input: bool,
    /// How the runs differ.
    pub kind: MismatchKind,
    /// The original's run.
    pub expected: Behaviour,
    /// The other program's run.
    pub found: Behaviour,
    /// The limits that the original ran under.
    pub limits: Limits,
    /// See [`TestCase::final_limits`].
    pub(super) final_limits: Option<Limits>,
    /// The evidence that a run does not terminate: the original's for
    /// [`MismatchKind::LostInfiniteLoop`], and otherwise the other program's.
    pub(super) nontermination: Option<Nontermination>,
    /// For two libraries, the call that takes `input`.
    pub(super) harness: Option<Harness>,
}

impl Difference {
    /// Whether the runs differ only in that the other program exhausted a resource limit, without
    /// a proof that it never terminates.
    pub fn is_provisional(&self) -> bool {
        matches!(self.kind, MismatchKind::LostTermination | MismatchKind::LostError)
            && matches!(self.found.outcome.status, ExitStatus::Limit(_))
            && self.expected.output.starts_with(&self.found.output)
            && !matches!(
                self.nontermination,
                Some(Nontermination::RepeatedState | Nontermination::LoopWithoutExit)
            )
    }

    /// Repeats on the reference interpreter the runs of `case` and `comparison`. Returns `None`
    /// if they show no mismatch there.
    pub(super) fn confirm(
        pair: &ProgramPair,
        case: &TestCase,
        comparison: &Comparison,
    ) -> Option<Difference> {
        let expected =
            run_reference(pair.original, &case.input, &scale_for_reference(&case.limits));
        Difference::confirm_other_run(pair, TestCase { expected, ..case.clone() }, comparison)
    }

    /// Like [`Difference::confirm`], where `case` already comes from the reference interpreter.
    fn confirm_other_run(
        pair: &ProgramPair,
        case: TestCase,
        comparison: &Comparison,
    ) -> Option<Difference> {
        let vm_kind = comparison.mismatch?;
        let limits = comparison.compute_reference_limits(&case, pair.other_size);
        let found = run_reference(pair.other, &case.input, &limits);
        let is_unfinished = case.expected.has_terminated() && found.exhausted_limit().is_some();
        let (kind, found, nontermination) = match case.find_mismatch(pair.original, &found) {
            Some(kind @ MismatchKind::LostInfiniteLoop) => {
                (kind, found, case.prove_nontermination(pair.original))
            }
            Some(kind) => (kind, found, None),
            None if is_unfinished && comparison.nontermination.is_some() => {
                (vm_kind, comparison.found.clone(), comparison.nontermination)
            }
            None => return None,
        };
        let TestCase { input, limits, expected, final_limits } = case;
        Some(Difference {
            input,
            is_user_input: false,
            kind,
            expected,
            found,
            limits,
            final_limits,
            nontermination,
            harness: None,
        })
    }

    /// Returns the difference between `original` and `other` on this input, if there is one.
    pub fn recheck(&self, original: &Module, other: &Module) -> Option<Difference> {
        let case = TestCase {
            input: self.input.clone(),
            limits: self.limits,
            expected: self.expected.clone(),
            final_limits: self.final_limits,
        };
        let [original, other] = [original, other].map(|module| self.link(module));
        let pair = ProgramPair::new(&original, &other);
        let comparison = pair.compare(&case);
        let difference = Difference::confirm_other_run(&pair, case, &comparison)?;
        let harness = self.harness.clone();
        Some(Difference { is_user_input: self.is_user_input, harness, ..difference })
    }

    /// Returns the program that takes the input: `module` or, for a library, its harness.
    pub(super) fn link<'m>(&self, module: &'m Module) -> Cow<'m, Module> {
        match &self.harness {
            Some(harness) => Cow::Owned(harness.link(module)),
            None => Cow::Borrowed(module),
        }
    }

    /// Returns whether the other program only removes an error, of a kind that
    /// [`MayRemoveErrors`](super::ComparisonMode::MayRemoveErrors) allows it to remove.
    pub fn is_removable_error(&self) -> bool {
        is_removable_error(self.kind, &self.expected)
    }

    /// Returns a difference of the same kind, on the simplest input that a greedy search finds.
    pub(super) fn simplify(self, pair: &ProgramPair) -> Difference {
        if self.nontermination == Some(Nontermination::ExhaustedLimit)
            || self.expected.outcome.executed > MAX_SIMPLIFIED_RUN_STEPS
            || self.found.outcome.executed > SIMPLIFICATION_BUDGET
        {
            return self;
        }
        let mut budget = SIMPLIFICATION_BUDGET;
        let mut simplest: Option<(TestCase, Comparison)> = None;
        loop {
            let input = simplest.as_ref().map_or(&self.input, |(case, _)| &case.input);
            match self.find_simpler_case(pair, input, &mut budget) {
                Some(simpler) => simplest = Some(simpler),
                None => break,
            }
        }
        simplest
            .and_then(|(case, comparison)| Difference::confirm(pair, &case, &comparison))
            .map(|simpler| Difference { is_user_input: self.is_user_input, ..simpler })
            .unwrap_or(self)
    }

    /// Returns the first input that is one edit simpler than `input` and shows the same kind of
    /// difference. Subtracts the steps that it takes from `budget`.
    fn find_simpler_case(
        &self,
        pair: &ProgramPair,
        input: &Input,
        budget: &mut u64,
    ) -> Option<(TestCase, Comparison)> {
        let steps = self.limits.steps.min(MAX_SIMPLIFIED_RUN_STEPS);
        for candidate in list_simpler_inputs(input) {
            let case = pair.create_test_case(candidate, Limits { steps, ..self.limits });
            let comparison = pair.compare(&case);
            // The minimum keeps a single long run from exhausting the budget.
            let executed = comparison.found.outcome.executed.min(self.found.outcome.executed);
            *budget = budget.checked_sub(executed + CANDIDATE_COST)?;
            if comparison.mismatch == Some(self.kind)
                && is_removable_error(self.kind, &case.expected) == self.is_removable_error()
            {
                return Some((case, comparison));
            }
        }
        None
    }
}

/// Returns whether a mismatch of `kind` with the original's run `expected` only removes an
/// implicit trap, such as a division by zero. A failed `assert` and a `fail` are explicit traps.
pub(super) fn is_removable_error(kind: MismatchKind, expected: &Behaviour) -> bool {
    let is_explicit_trap =
        matches!(expected.outcome.status, ExitStatus::Failed(Failure::Assertion | Failure::Raised));
    kind == MismatchKind::LostError && !is_explicit_trap
}

pub(super) fn run_reference(module: &Module, input: &Input, limits: &Limits) -> Behaviour {
    Behaviour::from_run(&Executable::new(module, Engine::Reference), input, limits)
}
