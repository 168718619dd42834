//! Fuzzing campaigns: tests a pipeline on generated programs, and reduces those on which it fails.
//!
//! A [`FuzzConfig`] maps each seed to a program and a pipeline. [`fuzz`] tests the seeds on worker
//! threads (`campaign`) and enforces the time limit (`supervisor`). `triage` selects the findings
//! to reduce, and deduplicates them. `steering` avoids the programs that would only repeat them.
//! `docs/fuzzing.md` is the manual.
//!
//! ```
//! use imp_fuzz::fuzz::{FuzzConfig, fuzz};
//! use imp_ir::{Module, Op};
//! use imp_passes::{Pass, Pipeline};
//! use imp_validate::{Language, Options};
//!
//! let delete_stores = |module: &mut Module| {
//!     module.funcs.values_mut().any(|func| func.retain_insts(|_, data| data.op != Op::Store))
//! };
//! let options = Options::new(Pipeline::of([Pass::module("delete-stores", delete_stores, "")]));
//! let language = Some(Language::Bril);
//! let config = FuzzConfig { seeds: 0..10, language, ..FuzzConfig::new(options) };
//!
//! let report = fuzz(&config, &());
//! assert_eq!(report.groups[0].finding.culprit.pass, "delete-stores");
//! assert!(report.groups[0].test_case.module.size() <= 10);
//! ```

mod campaign;
mod config;
mod constructs;
mod schedule;
mod steering;
mod supervisor;
mod triage;

use std::time::Duration;

use imp_validate::Finding;

use crate::reduce::TestCase;
pub use config::{FuzzConfig, PipelineSelection};
pub use supervisor::fuzz;

/// A group of findings that are probably duplicates, with one representative test case.
#[derive(Clone, Debug)]
pub struct FindingGroup {
    /// The seed of the representative.
    pub seed: u64,
    /// The representative program and its input, as far as they were reduced.
    pub test_case: TestCase,
    /// The finding on `test_case`.
    pub finding: Finding,
    /// The pipeline that produced the finding.
    pub pipeline: PipelineSelection,
    /// Whether reduction reached a fixpoint before the time limit.
    pub is_reduced: bool,
    /// The seeds of the other programs that reduced to a similar test case.
    pub duplicate_seeds: Vec<u64>,
}

/// The counters of a campaign.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct FuzzStatistics {
    /// The number of programs tested.
    #[serde(rename = "programs")]
    pub program_count: u64,
    /// The number of programs with a finding.
    #[serde(rename = "failing")]
    pub failing_count: u64,
    /// The number of programs that terminated on no input.
    #[serde(rename = "inconclusive")]
    pub inconclusive_count: u64,
    /// The number of programs for which an external pass's output exceeded an implementation limit.
    #[serde(rename = "unrunnable")]
    pub unrunnable_count: u64,
    /// The number of programs in which an external pass only removed a run-time error.
    #[serde(rename = "errors_removed")]
    pub removed_error_count: u64,
    /// The number of programs on which every step was proved.
    #[serde(rename = "proved")]
    pub proved_count: u64,
    /// The total number of inputs compared, over all programs without a finding.
    #[serde(rename = "inputs")]
    pub input_count: u64,
}

/// The result of a campaign.
#[derive(Clone, Debug)]
pub struct FuzzReport {
    /// The final counters.
    pub statistics: FuzzStatistics,
    /// The first seed that was not started, from which another campaign can resume.
    pub next_seed: u64,
    /// The wall-clock duration of the campaign.
    pub elapsed: Duration,
    /// The lowest seed whose proof was attempted and is not complete, with that proof's summary.
    pub first_unproved: Option<(u64, String)>,
    /// The deduplicated findings, the most severe first.
    pub groups: Vec<FindingGroup>,
}

/// Receives the events of a running campaign. `()` is an observer that ignores them.
pub trait FuzzObserver {
    /// Called about ten times a second with the current counters.
    fn on_progress(&self, _statistics: &FuzzStatistics) {}
    /// Called for each finding that is not a duplicate of an earlier one.
    fn on_finding(&self, _group: &FindingGroup) {}
}

impl FuzzObserver for () {}
