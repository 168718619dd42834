//! Reduces a finding in two stages: with a fast, approximate interestingness test if the finding
//! has one, and then with the exact test. The second stage only confirms the result of the first,
//! unless that stopped early or was wrong.

use imp_interp::Limits;
use imp_validate::{Finding, Options};

use super::dispatch::{make_editable, reduce_best};
use super::oracle::Oracle;
use super::packed_oracle::PackedOracle;
use super::search::Reducer;
use super::speculation::{Approximation, reduce_in_batches};
use super::{ReductionControl, TestCase, Witness};

/// The step limit of the first run, for a finding that has no limits of its own.
const INITIAL_STEP_LIMIT: u64 = 1_000_000;

/// The result of a reduction.
#[derive(Clone, Debug)]
pub struct Reduction {
    /// The smallest test case found.
    pub test_case: TestCase,
    /// The finding that the pipeline produces on `test_case`.
    pub finding: Finding,
    /// The number of candidates that the pipeline ran on.
    pub test_count: usize,
}

/// Reduces `test_case` while the same pass fails in the same way. `finding` must be the result of
/// [`check_pipeline`](super::check_pipeline) on `test_case` with `options`.
pub fn reduce(
    test_case: TestCase,
    finding: Finding,
    options: &Options,
    control: ReductionControl,
) -> Reduction {
    if test_case.module.main().is_none() {
        return Reduction { test_case, finding, test_count: 0 };
    }
    let test_case = make_editable(test_case);
    let limits =
        options.validation.as_ref().map_or(Limits::default(), |validation| validation.limits);
    let limits = Limits { steps: INITIAL_STEP_LIMIT, ..limits };
    let witness = Witness::from_finding(&finding, &test_case.input, limits);
    let oracle = Oracle::new(options, &finding, &test_case);
    let approximation = reduce_approximately(&oracle, &test_case, &witness, control);

    // The reducer may reject a candidate that passed the test, if it is not well defined on the
    // witness's input. So the final finding need not be the last one, and is looked up by IR text.
    let mut findings_by_ir = Vec::new();
    let mut test_candidate = |candidate: &TestCase, limits: &Limits| {
        let new_finding = oracle.reproduce_finding(candidate, limits)?;
        let witness = Witness::from_finding(&new_finding, &candidate.input, *limits);
        findings_by_ir.push((candidate.module.to_string(), new_finding));
        Some(witness)
    };
    let mut reducer = Reducer::new(test_case, witness, control, &mut test_candidate);
    let mut is_reduced = false;
    if let Some(Approximation { test_cases, is_complete, test_count }) = approximation {
        reducer.test_count = test_count;
        let rejected_count =
            test_cases.into_iter().rev().position(|test_case| reducer.try_accept(test_case));
        is_reduced = is_complete && rejected_count == Some(0);
    }
    if !is_reduced {
        reduce_best(&mut reducer);
    }
    let Reducer { best: test_case, test_count, .. } = reducer;
    let final_ir = test_case.module.to_string();
    let final_entry = findings_by_ir.into_iter().rfind(|(ir, _)| *ir == final_ir);
    let finding = final_entry.map_or(finding, |(_, finding)| finding);
    Reduction { test_case, finding, test_count }
}

/// Runs the first stage. Returns `None` if the finding has no approximate test.
fn reduce_approximately(
    oracle: &Oracle,
    test_case: &TestCase,
    witness: &Witness,
    control: ReductionControl,
) -> Option<Approximation> {
    let Some(mut packed_oracle) = PackedOracle::new(oracle, test_case, control) else {
        return oracle
            .loses_termination()
            .then(|| reduce_nontermination(oracle, test_case, witness, control));
    };
    // An interrupt saves the last test case that was reported, so that one must fail on its own.
    let report_if_confirmed = |test_case: &TestCase| {
        if let Some(on_progress) = control.on_progress
            && oracle.reproduce_finding(test_case, &witness.limits).is_some()
        {
            on_progress(test_case);
        }
    };
    let control = ReductionControl { on_progress: Some(&report_if_confirmed), ..control };
    Some(reduce_in_batches(test_case.clone(), witness.clone(), control, &mut |batch| {
        packed_oracle.test_batch(batch)
    }))
}

/// The first stage for a pipeline that makes a terminating program loop forever. Validation needs
/// many steps to report that, so candidates are tested with a low step limit.
fn reduce_nontermination(
    oracle: &Oracle,
    test_case: &TestCase,
    witness: &Witness,
    control: ReductionControl,
) -> Approximation {
    let mut test_candidate = |candidate: &TestCase, limits: &Limits| {
        oracle.test_without_validation(candidate, oracle.options, limits)
    };
    let mut reducer =
        Reducer::new(test_case.clone(), witness.clone(), control, &mut test_candidate);
    reduce_best(&mut reducer);
    let has_changed = reducer.best.source.text() != test_case.source.text();
    let test_cases = if has_changed { vec![reducer.best] } else { Vec::new() };
    Approximation { test_cases, is_complete: true, test_count: reducer.test_count }
}
