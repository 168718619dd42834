//! Reduction with an interestingness test that takes a batch of candidates at once.
//!
//! Delta debugging is sequential: each candidate depends on the verdict on the one before. So a
//! batch is filled by running the search speculatively, against guessed verdicts, twice:
//!
//! - One run rejects every candidate, and so lists those that are one step from the best test case.
//! - The other accepts a candidate if it has the lines that all the interesting candidates of the
//!   previous batch had. It combines the edits that succeeded separately.
//!
//! The smallest interesting candidate of the batch becomes the best test case.

use std::sync::atomic::{AtomicBool, Ordering};

use imp_interp::Limits;
use rustc_hash::FxHashSet;

use super::line_counts::LineCounts;
use super::metrics::SizeMetric;
use super::oracle::measure_common_prefix;
use super::search::{Reducer, run_test_case};
use super::{ReductionControl, TestCase, Witness, ir};

/// The number of instructions at which a speculative run stops. A pass in Python processes about
/// this many in the time that it takes to start.
const MAX_SPECULATED_INSTS: usize = 1500;

/// The search ends after this many consecutive batches without an interesting candidate. Either the
/// batch test cannot see the finding, or the program is too large for batches to save time.
const MAX_REJECTED_BATCHES: usize = 4;

/// The number of bytes of output by which a mismatch is located in the output of a candidate.
const MAX_COMPARED_BYTES: usize = 200;

/// A candidate that awaits its verdict.
pub(super) struct Proposal {
    pub test_case: TestCase,
    pub limits: Limits,
}

/// Returns the verdicts on a batch, or `None` if it can test no more batches. It may omit those after
/// an interesting candidate.
pub(super) type BatchTest<'a> = &'a mut dyn FnMut(&[Proposal]) -> Option<Vec<Option<Witness>>>;

/// The result of a reduction whose verdicts may have been wrong.
pub(super) struct Approximation {
    /// Ever smaller test cases that appeared to reproduce the finding. The last is the result.
    pub test_cases: Vec<TestCase>,
    /// Whether the search reached a fixpoint.
    pub is_complete: bool,
    /// The number of candidates tested.
    pub test_count: usize,
}

/// Reduces `test_case`, whose failing run is `witness`, by editing its IR.
pub(super) fn reduce_in_batches(
    test_case: TestCase,
    witness: Witness,
    control: ReductionControl,
    batch_test: BatchTest,
) -> Approximation {
    let _span = tracing::info_span!("reduce in batches").entered();
    let mut search = BatchSearch {
        best: TestCase { input: witness.input.clone(), ..test_case },
        witness,
        accepted: Vec::new(),
        required_lines: LineCounts::default(),
        proposed_texts: FxHashSet::default(),
        test_count: 0,
        control,
        batch_test,
    };
    let is_complete = search.run_to_fixpoint().is_some();
    Approximation { test_cases: search.accepted, is_complete, test_count: search.test_count }
}

struct BatchSearch<'a, 't> {
    best: TestCase,
    witness: Witness,
    /// The candidates that have become `best`, in order.
    accepted: Vec<TestCase>,
    /// The lines that a candidate is predicted to need.
    required_lines: LineCounts,
    /// The candidates that have been tested, or are in the next batch.
    proposed_texts: FxHashSet<String>,
    test_count: usize,
    control: ReductionControl<'a>,
    batch_test: BatchTest<'t>,
}

impl BatchSearch<'_, '_> {
    /// Returns `None` if the search ended before a fixpoint.
    fn run_to_fixpoint(&mut self) -> Option<()> {
        self.reduce_to_batch_size()?;
        let mut rejected_batch_count = 0;
        loop {
            let mut batch = self.propose_neighbours(ir::run_transforms);
            if batch.is_empty() {
                break;
            }
            match rejected_batch_count {
                0 => batch.extend(self.propose_combinations()),
                MAX_REJECTED_BATCHES => return None,
                _ => {}
            }
            batch.sort_by_cached_key(|proposal| SizeMetric::measure(&proposal.test_case));
            let has_progressed = self.accept_first_interesting(batch)?;
            rejected_batch_count = if has_progressed { 0 } else { rejected_batch_count + 1 };
        }
        let renamings = self.propose_neighbours(ir::shorten_names);
        self.accept_first_interesting(renamings).map(drop)
    }

    /// Tests one candidate at a time while the best test case is too large to share a batch.
    /// Returns `None` if it stays so.
    fn reduce_to_batch_size(&mut self) -> Option<()> {
        let fits_batch = |test_case: &TestCase| test_case.module.size() <= MAX_SPECULATED_INSTS;
        let should_stop = AtomicBool::new(fits_batch(&self.best));
        let control =
            ReductionControl { stop_flag: Some(&should_stop), on_progress: None, ..self.control };
        let (best, witness) = (self.best.clone(), self.witness.clone());
        let mut test_candidate = |candidate: &TestCase, limits: &Limits| {
            let proposal = Proposal { test_case: candidate.clone(), limits: *limits };
            let verdict = self.accept_first_interesting(vec![proposal]);
            should_stop.store(verdict.is_none() || fits_batch(&self.best), Ordering::Relaxed);
            verdict?.then(|| self.witness.clone())
        };
        ir::run_transforms(&mut Reducer::new(best, witness, control, &mut test_candidate));
        fits_batch(&self.best).then_some(())
    }

    /// Returns untested candidates that `run_transforms` derives from the best test case in one step.
    fn propose_neighbours(&mut self, run_transforms: fn(&mut Reducer)) -> Vec<Proposal> {
        let run_enumeration = |reducer: &mut Reducer| {
            reducer.enumerates_subsets = true;
            run_transforms(reducer);
        };
        self.speculate(run_enumeration, |_| true, |_, _| None)
    }

    /// Returns a sequence of ever smaller candidates that all have `required_lines`.
    fn propose_combinations(&mut self) -> Vec<Proposal> {
        let required_lines = std::mem::take(&mut self.required_lines);
        let has_required_lines =
            |candidate: &TestCase| LineCounts::count(candidate).contains(&required_lines);
        let Witness { engine, limits, common_prefix_len, .. } = self.witness;
        let output = run_test_case(&self.best, engine, &limits).output;
        let correct_output = &output[..common_prefix_len.unwrap_or(0).min(output.len())];
        let line_start =
            correct_output.iter().rposition(|&byte| byte == b'\n').map_or(0, |n| n + 1);
        self.speculate(ir::run_transforms, has_required_lines, |candidate, limits| {
            let new_output = run_test_case(candidate, engine, limits).output;
            let offset = find_most_similar_line(&new_output, &output[line_start..]);
            Some(Witness::from_prefix(&candidate.input, *limits, offset))
        })
    }

    /// Runs `run_transforms` on the best test case, and returns the new candidates that satisfy
    /// `should_propose`. The search receives the verdicts of `predict` on those, and rejects the rest.
    fn speculate(
        &mut self,
        run_transforms: impl Fn(&mut Reducer),
        should_propose: impl Fn(&TestCase) -> bool,
        predict: impl Fn(&TestCase, &Limits) -> Option<Witness>,
    ) -> Vec<Proposal> {
        let mut batch = Vec::new();
        let mut inst_count = 0;
        let is_full = AtomicBool::new(false);
        let mut record_candidate = |candidate: &TestCase, limits: &Limits| {
            if !should_propose(candidate)
                || !self.proposed_texts.insert(candidate.format_with_args())
            {
                return None;
            }
            batch.push(Proposal { test_case: candidate.clone(), limits: *limits });
            inst_count += candidate.module.size();
            is_full.store(inst_count >= MAX_SPECULATED_INSTS, Ordering::Relaxed);
            predict(candidate, limits)
        };
        let control =
            ReductionControl { stop_flag: Some(&is_full), on_progress: None, ..self.control };
        let (best, witness) = (self.best.clone(), self.witness.clone());
        run_transforms(&mut Reducer::new(best, witness, control, &mut record_candidate));
        batch
    }

    /// Tests `batch`, and makes its first interesting candidate the best test case. Returns whether
    /// there is one, or `None` if the search must end.
    fn accept_first_interesting(&mut self, mut batch: Vec<Proposal>) -> Option<bool> {
        if self.control.should_stop() {
            return None;
        }
        let verdicts = (self.batch_test)(&batch)?;
        self.test_count += verdicts.len();
        for untested in batch.split_off(verdicts.len()) {
            self.proposed_texts.remove(&untested.test_case.format_with_args());
        }
        let mut interesting = batch
            .into_iter()
            .zip(verdicts)
            .filter_map(|(proposal, verdict)| Some((proposal.test_case, verdict?)));
        let Some((test_case, witness)) = interesting.next() else { return Some(false) };
        let best_lines = LineCounts::count(&test_case);
        let mut common_lines = best_lines.clone();
        interesting.for_each(|(other, _)| common_lines.intersect(&LineCounts::count(&other)));
        // If no other candidate lacks a line of the best one, there is nothing to combine. Accepting
        // every candidate then explores further than rejecting every one.
        self.required_lines =
            if common_lines.contains(&best_lines) { LineCounts::default() } else { common_lines };
        self.best = TestCase { input: witness.input.clone(), ..test_case };
        self.witness = witness;
        self.accepted.push(self.best.clone());
        if let Some(on_progress) = self.control.on_progress {
            on_progress(&self.best);
        }
        Some(true)
    }
}

/// Returns the offset of the first line of `output` from which it agrees longest with `text`.
fn find_most_similar_line(output: &[u8], text: &[u8]) -> usize {
    let text = &text[..text.len().min(MAX_COMPARED_BYTES)];
    let line_starts = (0..output.len()).filter(|&index| index == 0 || output[index - 1] == b'\n');
    let measure_agreement = |&start: &usize| measure_common_prefix(&output[start..], text);
    line_starts.rev().max_by_key(measure_agreement).unwrap_or(0)
}
