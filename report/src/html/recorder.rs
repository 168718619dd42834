//! Observes a pipeline run, and records the page's data for each pass.

#[cfg(test)]
mod tests;

use std::hash::BuildHasher;

use imp_ir::{Module, SizeEstimate, Span, format_count};
use imp_validate::{Finding, Optimised, Options, Proof, Snapshot, Source};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::Serialize;

use super::block_counts::{BlockCounts, Profiler};
use super::dataflow::{self, TraceTable};
use super::listing::{Edit, INDEX_BYTES, RowTable, split_lines};
use super::span_map::SpanMap;
use super::template::RUN_PAGE;
use super::verdict::{FindingData, VerdictData};
use crate::sort::sort_by;

/// Maximum number of instructions in the input program.
const MAX_INPUT_SIZE: usize = 100_000;

const MAX_REMARKS_PER_STEP: usize = 500;

/// Limits on the snapshots after the first. Passes can grow a program quadratically, and each of a
/// hundred passes can rewrite every line, so [`MAX_INPUT_SIZE`] does not bound the page.
#[derive(Clone, Copy)]
struct SnapshotLimits {
    /// The maximum size estimate of a snapshot that is copied, run or listed.
    max_size: usize,
    /// The approximate size of the listings after which intermediate snapshots are omitted.
    budget_bytes: usize,
}

const SNAPSHOT_LIMITS: SnapshotLimits =
    SnapshotLimits { max_size: 400_000, budget_bytes: 20_000_000 };

/// The program has too many instructions for an HTML report.
#[derive(Debug, thiserror::Error)]
#[error(
    "the program has {}, and the limit for an HTML report is {}",
    format_count(*.0, "instruction"),
    format_count(MAX_INPUT_SIZE, "")
)]
pub struct ProgramTooLarge(usize);

/// Builds the HTML report of one call of [`optimise`](imp_validate::optimise).
pub struct Recorder<'a> {
    source: &'a Source,
    options: &'a Options,
    limits: SnapshotLimits,
    original: Module,
    /// The latest snapshot, unless it exceeds [`SnapshotLimits::max_size`].
    latest: Option<Module>,
    span_map: SpanMap,
    rows: RowTable,
    profiler: Profiler,
    traces: TraceTable,
    /// The approximate size in JSON of the block counts and trace indices of all snapshots.
    table_bytes: usize,
    /// The hashes of all remarks so far.
    remark_hashes: FxHashSet<u64>,
    /// The program as lowered, followed by every run of a pass.
    steps: Vec<PipelineStep>,
}

/// A remark's start and end in the displayed source, and its message.
type LocatedRemark = (u32, u32, String);

#[derive(Default, Serialize)]
struct PipelineStep {
    pass: String,
    enclosing_iterations: Vec<usize>,
    /// `None` for an external pass.
    #[serde(skip)]
    iteration: Option<usize>,
    remarks: Vec<LocatedRemark>,
    omitted_remark_count: usize,
    /// `None` if the pass did not change the program.
    change: Option<ChangeData>,
}

/// The program after a pass that changed it.
#[derive(Default, Serialize)]
struct ChangeData {
    /// Whether a limit was exceeded, so that there are no edits, block counts or traces.
    is_omitted: bool,
    /// The diff from the last snapshot that was not omitted.
    edits: Vec<Edit>,
    size: usize,
    counts: Option<BlockCounts>,
    /// For each function, the index of its traces in the [`TraceTable`].
    trace_indices: Vec<Option<usize>>,
    /// The hash of the text, which identifies the snapshot of a finding.
    #[serde(skip)]
    text_hash: u64,
}

/// `RunData` in `page/data.d.ts`.
#[derive(Serialize)]
struct RunData<'a> {
    name: &'a str,
    source: &'a str,
    verdict: VerdictData,
    finding: Option<FindingData>,
    counted_inputs: Option<&'a str>,
    oscillating_passes: &'a [&'a str],
    pass_descriptions: FxHashMap<&'a str, &'a str>,
    steps: &'a [PipelineStep],
    #[serde(flatten)]
    rows: &'a RowTable,
    analyses: serde_json::Value,
    #[serde(flatten)]
    traces: &'a TraceTable,
}

impl<'a> Recorder<'a> {
    /// Records `original`, which was lowered from `source`. Snapshots are profiled only if `options`
    /// enables validation, and have remarks only if it enables remarks.
    ///
    /// # Errors
    /// If `original` has more than 100,000 instructions.
    pub fn new(
        source: &'a Source,
        original: &Module,
        options: &'a Options,
    ) -> Result<Self, ProgramTooLarge> {
        if original.size() > MAX_INPUT_SIZE {
            return Err(ProgramTooLarge(original.size()));
        }
        let validation = options.validation.as_ref();
        let mut recorder = Recorder {
            source,
            options,
            limits: SNAPSHOT_LIMITS,
            original: original.clone(),
            latest: Some(original.clone()),
            span_map: SpanMap::new(source, original),
            rows: RowTable::default(),
            profiler: validation
                .map(|validation| Profiler::new(original, validation))
                .unwrap_or_default(),
            traces: TraceTable::default(),
            table_bytes: 0,
            remark_hashes: FxHashSet::default(),
            steps: Vec::new(),
        };
        let change = recorder.record_snapshot(original, false);
        recorder.traces.record_interprocedural(original, &change.trace_indices);
        recorder.steps.push(PipelineStep { change: Some(change), ..PipelineStep::default() });
        recorder.traces.reset_budget();
        Ok(recorder)
    }

    /// Records the program after a pass. Call it from the observer of
    /// [`optimise`](imp_validate::optimise).
    pub fn record_pass(&mut self, snapshot: Snapshot) {
        let is_external = snapshot.iteration.is_none();
        if snapshot.changed || is_external {
            self.update_latest(snapshot.module, is_external);
        }
        let mut remarks = self.collect_remarks(&snapshot);
        let omitted_remark_count = remarks.len().saturating_sub(MAX_REMARKS_PER_STEP);
        remarks.truncate(MAX_REMARKS_PER_STEP);
        remarks.shrink_to_fit();
        let change =
            if snapshot.changed { Some(self.record_change(snapshot.module)) } else { None };
        self.steps.push(PipelineStep {
            pass: snapshot.pass.to_owned(),
            enclosing_iterations: snapshot.enclosing_iterations.to_vec(),
            iteration: snapshot.iteration,
            remarks,
            omitted_remark_count,
            change,
        });
    }

    /// Adds each loop invariant of `proof` to the remarks of its step.
    fn record_invariants(&mut self, proof: &Proof) {
        // After an external pass, the span map no longer describes the original program.
        let has_source_spans = self.options.external_passes.commands.is_empty();
        for invariant in &proof.invariants {
            let step = self.steps.get_mut(1 + invariant.run_index);
            let Some(step) = step.filter(|step| step.pass == invariant.pass) else { continue };
            let span = if has_source_spans { invariant.span } else { Span::NONE };
            let Span { start, end } = self.span_map.to_page_span(span);
            if step.remarks.len() < MAX_REMARKS_PER_STEP {
                step.remarks.push((start, end, invariant.message.clone()));
            } else {
                step.omitted_remark_count += 1;
            }
        }
    }

    /// Returns the distinct remarks of `snapshot`, sorted by span. A pass repeats its
    /// missed-optimisation remarks in every iteration, so if it changed nothing, only new remarks
    /// are returned.
    fn collect_remarks(&mut self, snapshot: &Snapshot) -> Vec<LocatedRemark> {
        let mut remarks = Vec::new();
        for remark in snapshot.remarks {
            let hash = FxBuildHasher.hash_one((snapshot.pass, remark.span, &remark.message));
            let is_new = self.remark_hashes.insert(hash);
            if is_new || snapshot.changed {
                let Span { start, end } = self.span_map.to_page_span(remark.span);
                remarks.push((start, end, remark.message.clone()));
            }
        }
        sort_by(&mut remarks, Ord::cmp);
        remarks.dedup();
        remarks
    }

    /// Replaces `self.latest` with `module`. If an external pass printed `module`, also maps its
    /// spans to the source.
    fn update_latest(&mut self, module: &Module, is_external: bool) {
        let is_within_limit =
            SizeEstimate::from_module(module).check_against(self.limits.max_size).is_ok();
        match self.latest.take() {
            Some(previous) if is_external && is_within_limit => {
                self.span_map.transfer_spans(&previous, module)
            }
            _ if is_external => self.span_map.clear_mapping(),
            _ => {}
        }
        if is_within_limit {
            self.latest = Some(module.clone());
        }
    }

    /// Records `module`, the latest snapshot, in as much detail as the limits allow.
    fn record_change(&mut self, module: &Module) -> ChangeData {
        if self.latest.is_none() {
            return ChangeData { is_omitted: true, size: module.size(), ..ChangeData::default() };
        }
        let is_omitted = self.rows.byte_count() + self.table_bytes > self.limits.budget_bytes;
        self.record_snapshot(module, is_omitted)
    }

    /// Profiles and hashes `module`. Unless `is_omitted`, also records its listing and traces.
    fn record_snapshot(&mut self, module: &Module, is_omitted: bool) -> ChangeData {
        let _span = tracing::debug_span!("record").entered();
        let mut change = ChangeData { is_omitted, size: module.size(), ..ChangeData::default() };
        let record_text = || {
            let text = module.to_string();
            change.text_hash = FxBuildHasher.hash_one(&text);
            if !is_omitted {
                let lines = split_lines(module, &text);
                change.edits =
                    self.rows.add_snapshot(module, &lines, |span| self.span_map.to_page_span(span));
                change.trace_indices =
                    self.traces.record_module(module, &lines, self.rows.latest_row_ids());
            }
        };
        let (mut counts, ()) = rayon::join(|| self.profiler.profile_module(module), record_text);
        if let Some(counts) = &mut counts {
            if is_omitted {
                counts.blocks = Vec::new();
            }
            self.table_bytes += INDEX_BYTES * counts.blocks.len();
        }
        self.table_bytes += INDEX_BYTES * change.trace_indices.len();
        ChangeData { counts, ..change }
    }

    /// Returns the HTML of the report. `result` is that of [`optimise`](imp_validate::optimise).
    pub fn render_page(mut self, result: Result<&Optimised, &Finding>) -> String {
        let _span = tracing::info_span!("render page").entered();
        self.complete_final_snapshot();
        let finding = match result {
            Ok(optimised) => optimised.note.as_ref(),
            Err(finding) => Some(finding),
        };
        let finding = finding.map(|finding| {
            let step =
                self.find_failing_step(finding).unwrap_or_else(|| self.add_failing_step(finding));
            FindingData::new(finding, step, &self.original)
        });
        if let Ok(Optimised { proof: Some(proof), .. }) = result {
            self.record_invariants(proof);
        }
        let passes = self.options.pipeline.passes();
        RUN_PAGE.render(&RunData {
            name: &self.source.name,
            source: &self.span_map.text,
            verdict: VerdictData::new(result, self.options, self.source),
            finding,
            counted_inputs: self.profiler.description.as_deref(),
            oscillating_passes: result.map_or(&[], |optimised| &optimised.statistics.oscillating),
            pass_descriptions: passes.iter().map(|pass| (pass.name, pass.summary)).collect(),
            steps: &self.steps,
            rows: &self.rows,
            analyses: dataflow::describe_analyses(),
            traces: &self.traces,
        })
    }

    /// Records the final snapshot in full, even if earlier ones exhausted the budgets.
    fn complete_final_snapshot(&mut self) {
        let Some(module) = self.latest.take() else { return };
        let index = self.steps.iter().rposition(|step| step.change.is_some());
        let index = index.expect("the first step has a change");
        let mut change = self.steps[index].change.take().expect("the step has a change");
        let lacks_coverage = self.profiler.is_budget_exhausted();
        self.profiler.reset_budget();
        self.traces.reset_budget();
        if change.is_omitted {
            change = self.record_snapshot(&module, false);
        } else {
            let text = module.to_string();
            let lines = split_lines(&module, &text);
            change.trace_indices =
                self.traces.record_module(&module, &lines, self.rows.latest_row_ids());
            if lacks_coverage {
                change.counts = self.profiler.profile_module(&module);
            }
        }
        self.steps[index].change = Some(change);
    }

    /// Returns the index of the step of the failing pass of `finding`, if it produced a snapshot.
    fn find_failing_step(&self, finding: &Finding) -> Option<usize> {
        let failing_pass = &finding.culprit;
        let (_, text_after) = failing_pass.change.as_ref()?;
        let text_hash = FxBuildHasher.hash_one(text_after);
        let is_candidate = |step: &PipelineStep| {
            step.pass == failing_pass.pass && step.iteration == failing_pass.iteration
        };
        let is_exact_match = |step: &PipelineStep| {
            is_candidate(step)
                && step.change.as_ref().is_some_and(|change| change.text_hash == text_hash)
        };
        // For an external pass, the finding may contain Bril text, whose hash does not match.
        self.steps
            .iter()
            .position(is_exact_match)
            .or_else(|| self.steps.iter().rposition(is_candidate))
    }

    /// Appends a step for the failing pass of `finding`, and returns its index.
    fn add_failing_step(&mut self, finding: &Finding) -> usize {
        self.steps
            .push(PipelineStep { pass: finding.culprit.pass.clone(), ..PipelineStep::default() });
        self.steps.len() - 1
    }
}
