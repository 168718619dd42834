//! Divides the time limit of a campaign between testing and reduction.

use std::time::Duration;

use imp_validate::FindingKind;

use super::triage::{Novelty, ReductionFilter};

/// Maximum time at the start of a campaign during which nothing is reduced.
const MAX_REDUCTION_DELAY: Duration = Duration::from_secs(5);

/// Maximum time at the start of a campaign during which only miscompilations are reduced.
const MAX_CRASH_REDUCTION_DELAY: Duration = Duration::from_secs(30);

/// Minimum timeout of an external pass that is suspected of hanging.
const MIN_HANG_TIMEOUT: Duration = Duration::from_millis(250);

/// The time that the workers of a campaign have spent, and the decisions that depend on it.
#[derive(Default)]
pub(super) struct Schedule {
    testing_time: Duration,
    /// The total time spent on reducing probable duplicates.
    duplicate_time: Duration,
    /// The duration of the slowest test that did not time out.
    pub max_test_duration: Option<Duration>,
    max_reduction_duration: Duration,
}

impl Schedule {
    pub fn record_test(&mut self, duration: Duration, has_timed_out: bool) {
        self.testing_time += duration;
        if !has_timed_out {
            self.max_test_duration = self.max_test_duration.max(Some(duration));
        }
    }

    pub fn record_reduction(&mut self, duration: Duration, novelty: Novelty) {
        self.max_reduction_duration = self.max_reduction_duration.max(duration);
        if novelty == Novelty::ProbableDuplicate {
            self.duplicate_time += duration;
        }
    }

    /// Returns whether there is time to test another program and to reduce its finding. The time
    /// reserved for that is at most a fifth of `time_limit`.
    pub fn has_time_to_test(&self, elapsed: Duration, time_limit: Duration) -> bool {
        elapsed + self.max_reduction_duration.min(time_limit / 5) < time_limit
    }

    /// Returns the findings to reduce before testing more programs, if any.
    pub fn select_filter(
        &self,
        elapsed: Duration,
        time_limit: Duration,
    ) -> Option<ReductionFilter> {
        // A short period of testing is likely to find a smaller program with the same bug.
        if elapsed < (time_limit / 16).min(MAX_REDUCTION_DELAY) {
            return None;
        }
        // Crashes must not consume the time needed to find a miscompilation.
        let includes_crashes = elapsed > (time_limit / 4).min(MAX_CRASH_REDUCTION_DELAY);
        let includes_duplicates = 2 * self.duplicate_time <= self.testing_time
            || !self.has_time_to_test(elapsed, time_limit);
        Some(ReductionFilter {
            least_severe_kind: if includes_crashes {
                FindingKind::IllFormed
            } else {
                FindingKind::Differs
            },
            least_novelty: if includes_duplicates {
                Novelty::ProbableDuplicate
            } else {
                Novelty::Unexplained
            },
        })
    }

    /// Returns the timeout for an external pass that is suspected of hanging: a multiple of the
    /// slowest completed test, but at most `configured_timeout`.
    pub fn compute_hang_timeout(&self, configured_timeout: Duration) -> Duration {
        self.max_test_duration.map_or(configured_timeout, |duration| {
            (4 * duration).max(MIN_HANG_TIMEOUT).min(configured_timeout)
        })
    }
}
