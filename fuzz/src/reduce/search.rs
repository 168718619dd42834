//! Delta debugging over lists of edits (Zeller and Hildebrandt, "Simplifying and Isolating
//! Failure-Inducing Input", 2002).
//!
//! The interestingness test may start a process, so cheaper checks precede it. A candidate must be
//! untested, parse, be smaller than the best test case, and be at least as well defined.

use std::hash::BuildHasher;

use imp_interp::{Engine, Executable, ExitStatus, Input, Limits, list_main_parameters};
use imp_ir::Const;
use imp_validate::Source;
use imp_validate::validate::Behaviour;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::metrics::{LintCounts, SizeMetric};
use super::subsets::enumerate_subsets;
use super::trace::{MAX_TRACED_STEPS, TraceSummary};
use super::{ReductionControl, TestCase, Witness};

/// A candidate may execute twice as many steps as the best test case, plus this many.
const STEP_LIMIT_MARGIN: u64 = 10_000;

/// Maximum number of steps that are traced of a run that exceeds a resource limit.
const MAX_TRACED_STEPS_NONTERMINATING: u64 = 2_000;

/// A program with edits applied to it.
pub(super) trait Candidate: Clone {
    /// Returns the source text, or `None` if the edits produced a program that cannot be printed.
    fn to_text(&self) -> Option<String>;

    /// The arguments, by name, for the parameters that edits added to `main`.
    fn new_args(&self) -> &[(String, Const)];
}

/// One change to a candidate. It must tolerate a candidate that other edits have already changed.
pub(super) type Edit<'e, C> = Box<dyn Fn(&mut C) + 'e>;

/// An [`InterestingnessTest`](super::InterestingnessTest) that also receives the source text.
pub(super) type CandidateTest<'a> = &'a mut dyn FnMut(&TestCase, &Limits) -> Option<Witness>;

/// How a list of edits is searched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SearchStrategy {
    /// Tests all edits at once, and recurses on both halves of a rejected list.
    Bisect,
    /// Like `Bisect`, but only over the edits that preserve the output and exit status of the
    /// failing run. Selecting those needs no interestingness test, and most then pass in one test.
    BisectPreserving,
    /// Tests one edit at a time. For edits that conflict or rarely succeed.
    Linear,
}

/// The state of one reduction: the best test case so far, and the candidates already tried.
pub(super) struct Reducer<'a> {
    pub best: TestCase,
    /// The number of calls to `interestingness_test`.
    pub test_count: usize,
    /// Whether many subsets of a list of edits are tested independently, instead of by bisection.
    /// This is for an `interestingness_test` that only collects the candidates.
    pub enumerates_subsets: bool,
    /// The number of candidates that have replaced `best`.
    accepted_count: usize,
    /// The behaviour of `best` before optimisation.
    best_behaviour: Behaviour,
    best_size: SizeMetric,
    best_lint_counts: LintCounts,
    /// The [`Witness::common_prefix_len`] of `best`.
    common_prefix_len: Option<usize>,
    engine: Engine,
    allows_leaks: bool,
    tried_hashes: FxHashSet<u64>,
    control: ReductionControl<'a>,
    interestingness_test: CandidateTest<'a>,
}

impl<'a> Reducer<'a> {
    pub fn new(
        test_case: TestCase,
        witness: Witness,
        control: ReductionControl<'a>,
        interestingness_test: CandidateTest<'a>,
    ) -> Reducer<'a> {
        let best = TestCase { input: witness.input, ..test_case };
        Reducer {
            test_count: 0,
            enumerates_subsets: false,
            accepted_count: 0,
            best_behaviour: run_test_case(&best, witness.engine, &witness.limits),
            best_size: SizeMetric::measure(&best),
            best_lint_counts: LintCounts::measure(&best.module),
            best,
            common_prefix_len: witness.common_prefix_len,
            engine: witness.engine,
            allows_leaks: witness.limits.allows_leaks,
            tried_hashes: FxHashSet::default(),
            control,
            interestingness_test,
        }
    }

    /// Calls `run_transform` on the transformations in `tiers` until none makes progress. A tier
    /// runs only when all earlier tiers are at a fixpoint; any progress restarts from the first.
    pub fn run_to_fixpoint<T>(&mut self, tiers: &[&[T]], run_transform: impl Fn(&mut Self, &T)) {
        let mut tier_index = 0;
        while tier_index < tiers.len() {
            let accepted_before = self.accepted_count;
            for transform in tiers[tier_index] {
                if self.control.should_stop() {
                    return;
                }
                run_transform(self, transform);
            }
            tier_index = if self.accepted_count > accepted_before { 0 } else { tier_index + 1 };
        }
    }

    /// Traces the failing run of the best test case.
    pub fn trace_best(&self) -> TraceSummary {
        let steps = match self.best_behaviour.outcome.status {
            ExitStatus::Limit(_) => MAX_TRACED_STEPS_NONTERMINATING,
            _ => MAX_TRACED_STEPS,
        };
        let limits = Limits { steps, ..self.compute_candidate_limits() };
        TraceSummary::record(&self.best, &limits, self.common_prefix_len)
    }

    /// Applies as many of `edits` as possible to `base`, which must represent the best test case.
    pub fn try_edits<C: Candidate>(
        &mut self,
        mut base: C,
        edits: &[Edit<C>],
        strategy: SearchStrategy,
    ) {
        let mut edits: Vec<&Edit<C>> = edits.iter().collect();
        if strategy == SearchStrategy::BisectPreserving {
            edits = self.bisect_edits(&mut base.clone(), &edits, Reducer::preserves_behaviour);
        }
        let batch_size = if strategy == SearchStrategy::Linear { 1 } else { edits.len().max(1) };
        for batch in edits.chunks(batch_size) {
            if self.enumerates_subsets {
                self.try_subsets(&base, batch);
            } else {
                self.bisect_edits(&mut base, batch, Reducer::try_accept_smaller);
            }
        }
    }

    fn try_subsets<C: Candidate>(&mut self, base: &C, edits: &[&Edit<C>]) {
        for subset in enumerate_subsets(edits) {
            if self.control.should_stop() {
                return;
            }
            let mut candidate = base.clone();
            subset.iter().for_each(|edit| edit(&mut candidate));
            self.try_accept_smaller(&candidate);
        }
    }

    /// Replaces the best test case with `candidate` if it reproduces the finding, even if it is no
    /// smaller. This is for normalisations such as renaming. Returns whether `candidate` equals the
    /// best test case afterwards.
    pub fn try_replace_best(&mut self, candidate: &impl Candidate) -> bool {
        self.parse_candidate(candidate).is_some_and(|test_case| {
            test_case.source.text() == self.best.source.text()
                || (!self.control.should_stop() && self.try_accept(test_case))
        })
    }

    /// Applies to `base` the subset of `edits` that `is_accepted` allows, and returns that subset.
    fn bisect_edits<'r, 'e, C: Candidate>(
        &mut self,
        base: &mut C,
        edits: &[&'r Edit<'e, C>],
        is_accepted: fn(&mut Self, &C) -> bool,
    ) -> Vec<&'r Edit<'e, C>> {
        if edits.is_empty() || self.control.should_stop() {
            return Vec::new();
        }
        let mut candidate = base.clone();
        for edit in edits {
            edit(&mut candidate);
        }
        if is_accepted(self, &candidate) {
            *base = candidate;
            return edits.to_vec();
        }
        if edits.len() == 1 {
            return Vec::new();
        }
        let (first_half, second_half) = edits.split_at(edits.len() / 2);
        let mut accepted = self.bisect_edits(base, first_half, is_accepted);
        accepted.extend(self.bisect_edits(base, second_half, is_accepted));
        accepted
    }

    /// Returns whether `candidate` has the same output and exit status as the best test case.
    fn preserves_behaviour<C: Candidate>(&mut self, candidate: &C) -> bool {
        let Some(test_case) = self.parse_candidate(candidate) else { return false };
        let Some(behaviour) = self.run_if_well_defined(&test_case) else { return false };
        behaviour.output == self.best_behaviour.output
            && behaviour.outcome.status == self.best_behaviour.outcome.status
    }

    /// Accepts `candidate` if it is smaller and reproduces the finding. Returns whether it equals
    /// the best test case afterwards, so edits to code that is already deleted need no test.
    fn try_accept_smaller<C: Candidate>(&mut self, candidate: &C) -> bool {
        let Some(text) = candidate.to_text() else { return false };
        if text == self.best.source.text() {
            return true;
        }
        if !self.tried_hashes.insert(FxBuildHasher.hash_one((&text, candidate.new_args()))) {
            return false;
        }
        let Some(test_case) = self.parse_text(text, candidate.new_args()) else { return false };
        SizeMetric::measure(&test_case) < self.best_size && self.try_accept(test_case)
    }

    fn parse_candidate(&self, candidate: &impl Candidate) -> Option<TestCase> {
        self.parse_text(candidate.to_text()?, candidate.new_args())
    }

    /// Parses and lowers `text` with the ordinary front end. Each parameter of `main` takes the
    /// argument of the same name and type from `new_args`, else from the best test case, else zero.
    fn parse_text(&self, text: String, new_args: &[(String, Const)]) -> Option<TestCase> {
        let best = &self.best;
        let old_names = list_main_parameters(&best.module)?.into_iter().map(|(name, _)| name);
        let mut named_args = new_args.to_vec();
        named_args.extend(old_names.zip(best.input.args.iter().cloned()));
        let source = Source::new(&best.source.name, text, best.source.language);
        let module = source.lower(&best.observed_vars).ok()?;
        let mut args = Vec::new();
        for (param, ty) in list_main_parameters(&module)? {
            let arg = named_args.iter().find(|(name, value)| *name == param && value.ty() == ty);
            args.push(arg.map_or(Const::zero(ty), |(_, value)| value.clone()));
        }
        let input = Input { args, ..best.input.clone() };
        Some(TestCase { source, module, input, observed_vars: best.observed_vars.clone() })
    }

    /// Runs the interestingness test on `test_case`, and makes it the best test case if it passes.
    /// Returns whether it did.
    pub fn try_accept(&mut self, mut test_case: TestCase) -> bool {
        if self.run_if_well_defined(&test_case).is_none() {
            return false;
        }
        self.test_count += 1;
        let limits = self.compute_candidate_limits();
        let result = (self.interestingness_test)(&test_case, &limits);
        let Some(witness) = result else { return false };
        // The witness may have another input, on which the program must also be well defined.
        test_case.input = witness.input;
        let Some(behaviour) = self.run_if_well_defined(&test_case) else { return false };
        self.best_size = SizeMetric::measure(&test_case);
        self.best_lint_counts = LintCounts::measure(&test_case.module);
        self.best_behaviour = behaviour;
        self.best = test_case;
        self.common_prefix_len = witness.common_prefix_len;
        self.accepted_count += 1;
        if let Some(on_progress) = self.control.on_progress {
            on_progress(&self.best);
        }
        true
    }

    /// Runs `test_case` and returns its behaviour. Returns `None` if it has more lint violations
    /// or a worse exit status than the best test case.
    fn run_if_well_defined(&self, test_case: &TestCase) -> Option<Behaviour> {
        if LintCounts::measure(&test_case.module).exceeds(self.best_lint_counts) {
            return None;
        }
        let behaviour = run_test_case(test_case, self.engine, &self.compute_candidate_limits());
        if rank_exit_status(&behaviour) > rank_exit_status(&self.best_behaviour) {
            return None;
        }
        Some(behaviour)
    }

    /// Returns limits that quickly stop a candidate that no longer terminates.
    fn compute_candidate_limits(&self) -> Limits {
        let outcome = &self.best_behaviour.outcome;
        let steps = match outcome.status {
            ExitStatus::Limit(_) => outcome.executed,
            _ => outcome.executed.saturating_mul(2).saturating_add(STEP_LIMIT_MARGIN),
        };
        Limits {
            steps,
            work: steps.saturating_mul(1000),
            allows_leaks: self.allows_leaks,
            ..Limits::default()
        }
    }
}

/// Orders exit statuses from normal termination (lowest) to undefined behaviour (highest).
fn rank_exit_status(behaviour: &Behaviour) -> u8 {
    match behaviour.outcome.status {
        ExitStatus::Finished => 0,
        ExitStatus::Failed(_) => 1,
        ExitStatus::AssumeFailed => 2,
        ExitStatus::Limit(_) => 3,
        ExitStatus::Undefined(_) => 4,
    }
}

pub(super) fn run_test_case(test_case: &TestCase, engine: Engine, limits: &Limits) -> Behaviour {
    Behaviour::from_run(&Executable::new(&test_case.module, engine), &test_case.input, limits)
}
