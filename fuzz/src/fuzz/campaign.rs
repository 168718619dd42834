//! The workers of a campaign, which test seeds and reduce findings, and their shared state.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use imp_validate::validate::Verdict;
use imp_validate::{FailingPass, Finding, FindingKind, Optimised, PassFailure, Proof};

use super::config::{FuzzConfig, PipelineSelection};
use super::schedule::Schedule;
use super::steering;
use super::triage::{Entry, Novelty, ReductionFilter, ReductionTask, Triage};
use super::{FindingGroup, FuzzReport, FuzzStatistics};
use crate::os::{self, Stopwatch};
use crate::reduce::{Reduction, ReductionControl, TestCase, check_pipeline, reduce};

/// A running campaign, shared by its worker threads.
pub(super) struct Campaign {
    config: FuzzConfig,
    stopwatch: Stopwatch,
    deadline: Option<Instant>,
    state: Mutex<CampaignState>,
}

/// The work in progress on one seed.
enum Job {
    Test(Stopwatch),
    /// A proof may take seconds, which is no evidence of a hang.
    Prove,
    Reduce(Box<ReductionTask>),
}

#[derive(Default)]
struct CampaignState {
    next_seed: u64,
    started_test_count: u64,
    statistics: FuzzStatistics,
    first_unproved: Option<(u64, String)>,
    triage: Triage,
    /// The running jobs, by seed. A worker discards its result if its job has been abandoned.
    jobs: BTreeMap<u64, Job>,
    /// The groups that the observer has not received yet.
    unreported_groups: Vec<FindingGroup>,
    schedule: Schedule,
}

impl CampaignState {
    /// Records the result of `task`, and queues it for the observer unless it is a duplicate.
    fn finish_task(&mut self, task: ReductionTask) {
        if let Some(new_group) = self.triage.finish_task(task) {
            self.unreported_groups.push(new_group.clone());
        }
    }

    /// Counts `proof`, which is about `test_case`, the program of `seed`.
    fn record_proof(&mut self, seed: u64, proof: &Proof, test_case: &TestCase) {
        if proof.is_proved() {
            self.statistics.proved_count += 1;
        } else if self.first_unproved.as_ref().is_none_or(|(first_seed, _)| seed < *first_seed) {
            self.first_unproved = Some((seed, proof.format_summary(&test_case.source)));
        }
    }
}

impl Campaign {
    pub fn new(config: FuzzConfig) -> Campaign {
        let state = CampaignState { next_seed: config.seeds.start, ..CampaignState::default() };
        Campaign {
            stopwatch: Stopwatch::start(),
            deadline: config.time_limit.and_then(os::compute_deadline),
            state: Mutex::new(state),
            config,
        }
    }

    /// Returns the current counters, and the groups that are new since the last call.
    pub fn poll_progress(&self) -> (FuzzStatistics, Vec<FindingGroup>) {
        let mut state = self.lock_state();
        (state.statistics, std::mem::take(&mut state.unreported_groups))
    }

    pub fn take_report(&self) -> FuzzReport {
        let mut state = self.lock_state();
        FuzzReport {
            statistics: state.statistics,
            next_seed: state.next_seed,
            elapsed: self.stopwatch.elapsed(),
            first_unproved: state.first_unproved.take(),
            groups: std::mem::take(&mut state.triage).into_sorted_groups(),
        }
    }

    /// Returns the time until the deadline, or `Duration::MAX` if there is none.
    pub fn get_remaining_time(&self) -> Duration {
        os::get_remaining_time(self.deadline)
    }

    /// Abandons the jobs of unresponsive workers. A finding under reduction is recorded unreduced.
    /// A test that has run for at least `hang_threshold` becomes a timeout finding.
    pub fn abandon_jobs(&self, hang_threshold: Duration) {
        let mut state = self.lock_state();
        for (seed, job) in std::mem::take(&mut state.jobs) {
            match job {
                Job::Reduce(task) => state.finish_task(*task),
                Job::Test(stopwatch) if stopwatch.elapsed() >= hang_threshold => {
                    let limit = Duration::from_secs(stopwatch.elapsed().as_secs());
                    let failure = PassFailure::Timeout { limit, stderr: String::new() };
                    let finding = Finding::for_pass(FailingPass::PIPELINE, failure);
                    let test_case = self.config.generate_test_case(seed);
                    state.statistics.record_program(None);
                    state.triage.enqueue_finding(self.create_entry(seed, test_case, *finding));
                }
                Job::Test(_) | Job::Prove => {}
            }
        }
    }

    /// Tests seeds and reduces findings until the seeds are exhausted or the deadline passes.
    pub fn run_worker(&self) {
        while !self.get_remaining_time().is_zero() && !self.has_start_failure() {
            let mut state = self.lock_state();
            if let Some(task) = self.take_due_finding(&mut state) {
                drop(state);
                self.reduce_finding(task);
            } else if state.next_seed < self.config.seeds.end && self.has_time_to_test(&state) {
                self.test_seed(self.claim_seed(state));
            } else {
                return;
            }
        }
    }

    /// Reduces the findings that are still queued. After the deadline they are recorded unreduced,
    /// so that every new kind of finding is reported.
    pub fn reduce_remaining_findings(&self) {
        loop {
            let least_novelty = if self.get_remaining_time().is_zero() {
                Novelty::NewFailure
            } else {
                Novelty::ProbableDuplicate
            };
            let filter =
                ReductionFilter { least_severe_kind: FindingKind::IllFormed, least_novelty };
            let Some(task) = self.lock_state().triage.take_next_finding(filter) else { return };
            self.reduce_finding(task);
        }
    }

    /// Returns whether an external pass cannot be started, which ends the campaign.
    fn has_start_failure(&self) -> bool {
        self.config.options.external_passes.start_log.check_started().is_err()
    }

    fn lock_state(&self) -> MutexGuard<'_, CampaignState> {
        self.state.lock().expect("no thread panics while it holds the state lock")
    }

    /// Returns a finding to reduce before testing more seeds. Without a time limit there is none,
    /// because all findings can be reduced at the end.
    fn take_due_finding(&self, state: &mut CampaignState) -> Option<ReductionTask> {
        let filter =
            state.schedule.select_filter(self.stopwatch.elapsed(), self.config.time_limit?)?;
        state.triage.take_next_finding(filter)
    }

    fn has_time_to_test(&self, state: &CampaignState) -> bool {
        let elapsed = self.stopwatch.elapsed();
        self.config.time_limit.is_none_or(|limit| state.schedule.has_time_to_test(elapsed, limit))
    }

    /// Returns the seed to test next, and starts its job. `state` is unlocked while it is selected.
    fn claim_seed(&self, mut state: MutexGuard<CampaignState>) -> u64 {
        let triggers = state.triage.list_frequent_triggers(state.statistics.program_count);
        let seed_count = if triggers.is_empty() {
            1
        } else {
            steering::count_selectable_seeds(&self.config, state.started_test_count)
        };
        let seeds = state.next_seed..state.next_seed.saturating_add(seed_count);
        state.next_seed = seeds.end;
        state.started_test_count += 1;
        drop(state);
        let seed = steering::select_seed(&self.config, seeds, &triggers);
        self.lock_state().jobs.insert(seed, Job::Test(Stopwatch::start()));
        seed
    }

    fn compute_hang_timeout(&self) -> Duration {
        self.lock_state().schedule.compute_hang_timeout(self.config.options.external_passes.timeout)
    }

    /// Returns the triage entry of an unreduced finding.
    fn create_entry(&self, seed: u64, test_case: TestCase, finding: Finding) -> Entry {
        Entry::new(FindingGroup {
            seed,
            test_case,
            finding,
            pipeline: self.config.select_pipeline(seed),
            is_reduced: false,
            duplicate_seeds: Vec::new(),
        })
    }

    /// Optimises and validates the program of `seed`, and queues its finding, if any.
    fn test_seed(&self, seed: u64) {
        let stopwatch = Stopwatch::start();
        let test_case = self.config.generate_test_case(seed);
        let mut options = self.config.build_options(seed, &test_case.source);
        // After one hang, waiting for the full timeout again only takes time from other seeds.
        let has_hung =
            self.deadline.is_some() && self.lock_state().triage.has_kind(FindingKind::Timeout);
        let timeout =
            if has_hung { self.compute_hang_timeout() } else { options.external_passes.timeout };
        options.external_passes.timeout = timeout.min(self.get_remaining_time());
        let is_random_order =
            matches!(self.config.select_pipeline(seed), PipelineSelection::RandomOrder(_));
        let requires_fixpoint = self.config.requires_fixpoint && !is_random_order;

        // The first run has no proof, so that its duration is that of the passes and their tests.
        let proof_options = options.proof.take();
        let mut result = check_pipeline(&test_case.module, &options, requires_fixpoint);
        let duration = stopwatch.elapsed();
        if proof_options.is_some()
            && result.as_ref().err().is_none_or(|finding| finding.is_provisional())
        {
            self.lock_state().jobs.entry(seed).and_modify(|job| *job = Job::Prove);
            options.proof = proof_options;
            result = check_pipeline(&test_case.module, &options, requires_fixpoint);
        }
        let has_timed_out = result.as_ref().is_err_and(|finding| finding.failure.has_timed_out());
        // A timeout that the campaign's deadline shortened is not evidence of a hang.
        let was_interrupted = has_timed_out && options.external_passes.timeout < timeout;
        let mut state = self.lock_state();
        let was_abandoned = state.jobs.remove(&seed).is_none();
        if was_abandoned || was_interrupted || self.has_start_failure() {
            return;
        }
        state.schedule.record_test(duration, has_timed_out);
        state.statistics.record_program(result.as_ref().ok());
        if let Ok(Optimised { proof: Some(proof), .. }) = &result {
            state.record_proof(seed, proof, &test_case);
        }
        if let Err(finding) = result {
            drop(state);
            let entry = self.create_entry(seed, test_case, *finding);
            self.lock_state().triage.enqueue_finding(entry);
        }
    }

    /// Reduces the test case of `task` and records the result.
    fn reduce_finding(&self, mut task: ReductionTask) {
        self.lock_state().jobs.insert(task.group.seed, Job::Reduce(Box::new(task.clone())));
        let group = task.group;
        let mut options = self.config.build_options(group.seed, &group.test_case.source);
        options.proof = None;
        let stopwatch = Stopwatch::start();
        let mut control = ReductionControl::default();
        if self.deadline.is_some() {
            options.external_passes.timeout = self.compute_hang_timeout();
            // The last interestingness test must start early enough to finish by the deadline.
            let test_duration = match group.finding.failure.kind() {
                FindingKind::Timeout => options.external_passes.timeout,
                _ => self.lock_state().schedule.max_test_duration.unwrap_or_default(),
            };
            control.deadline =
                os::compute_deadline(self.get_remaining_time().saturating_sub(test_duration));
        }
        let Reduction { test_case, finding, .. } =
            reduce(group.test_case, group.finding, &options, control);
        let is_reduced = !control.should_stop();
        task.group = FindingGroup { test_case, finding, is_reduced, ..group };
        let mut state = self.lock_state();
        state.schedule.record_reduction(stopwatch.elapsed(), task.novelty);
        if state.jobs.remove(&task.group.seed).is_some() {
            state.finish_task(task);
        }
    }
}

impl FuzzStatistics {
    /// Counts one tested program. `result` is `None` if the program produced a finding.
    fn record_program(&mut self, result: Option<&Optimised>) {
        self.program_count += 1;
        if result.is_some_and(|optimised| optimised.is_interrupted) {
            self.unrunnable_count += 1;
        } else if let Some(Optimised { validation: Some(validation), note, .. }) = result {
            self.input_count += validation.input_count as u64;
            self.inconclusive_count += u64::from(validation.verdict == Verdict::Inconclusive);
            self.removed_error_count += u64::from(note.is_some());
        } else {
            self.failing_count += 1;
        }
    }
}
