//! Runs a campaign's worker threads, reports their progress, and enforces the time limit even if a
//! worker hangs.

use std::sync::Arc;
use std::time::Duration;

use super::campaign::Campaign;
use super::config::FuzzConfig;
use super::{FuzzObserver, FuzzReport};
use crate::os;

/// The interval between calls to the observer.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// How long after the deadline a worker may take to finish its current test.
const GRACE_PERIOD: Duration = Duration::from_secs(1);

/// A test normally takes milliseconds. One that has run this long when the campaign ends is
/// reported as a hang. In a short campaign, the threshold is half the time limit plus
/// [`GRACE_PERIOD`].
const MAX_HANG_THRESHOLD: Duration = Duration::from_secs(10);

/// Tests the programs of `config`, reduces the findings and returns them.
///
/// Without a [`FuzzConfig::time_limit`], the findings do not depend on machine speed or on the
/// number of threads. With one, a built-in or library pass that hangs is a finding. Its thread
/// cannot be cancelled, so it keeps running until the process exits.
///
/// If an external pass cannot be started, the campaign ends early and reports no finding for it.
/// [`StartLog::check_started`](imp_validate::StartLog::check_started) returns that error.
///
/// # Panics
/// If a generated program is invalid, which is a bug in the generator.
pub fn fuzz(config: &FuzzConfig, observer: &dyn FuzzObserver) -> FuzzReport {
    let campaign = Arc::new(Campaign::new(config.clone()));
    // An external pass is killed at its own timeout. Waiting for that leaves no orphaned process.
    let external_passes = &config.options.external_passes;
    let external_timeout =
        external_passes.timeout.saturating_mul(external_passes.commands.len() as u32);
    let grace_period = GRACE_PERIOD.saturating_add(external_timeout);
    let hang_threshold = MAX_HANG_THRESHOLD
        .min(config.time_limit.unwrap_or_default() / 2 + GRACE_PERIOD)
        .saturating_add(external_timeout);
    let report_progress = || {
        let (statistics, new_groups) = campaign.poll_progress();
        for group in &new_groups {
            observer.on_finding(group);
        }
        observer.on_progress(&statistics);
    };
    let run_phase = |phase: fn(&Campaign), thread_count: usize| {
        let worker_campaign = Arc::clone(&campaign);
        let work = move || phase(&worker_campaign);
        let timeout = campaign.get_remaining_time().saturating_add(grace_period);
        if !os::run_workers(thread_count, work, timeout, PROGRESS_INTERVAL, report_progress) {
            campaign.abandon_jobs(hang_threshold);
        }
    };
    run_phase(Campaign::run_worker, config.thread_count);
    run_phase(Campaign::reduce_remaining_findings, 1);
    report_progress();
    campaign.take_report()
}
