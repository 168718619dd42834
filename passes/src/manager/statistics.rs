//! Run counts and timings of a pipeline.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use super::context::Remark;

/// The statistics and remarks of one run of a pipeline.
#[derive(Clone, Debug, Default)]
pub struct PipelineStatistics {
    /// The largest iteration count of any fixpoint, including the iteration that changed nothing.
    pub iteration_count: usize,
    /// One entry for each pass, in order of first occurrence.
    pub timings: Vec<PassTiming>,
    /// The passes that still changed the IR when a fixpoint reached the iteration limit.
    pub oscillating: Vec<&'static str>,
    /// The passes that omitted a transformation because of the code-growth budget. Omissions under
    /// `<no-growth>` are intended, and not listed.
    pub budget_limited: Vec<&'static str>,
    /// The passes that omitted a transformation because it needs too many phis.
    pub phi_limited: Vec<&'static str>,
    /// The remarks, in source order.
    pub remarks: Vec<Remark>,
}

/// The cost of one pass, summed over functions and iterations.
#[derive(Clone, Debug)]
pub struct PassTiming {
    /// The name of the pass.
    pub pass: &'static str,
    /// The number of runs.
    pub run_count: u64,
    /// The number of runs that changed the IR.
    pub change_count: u64,
    /// The elapsed time, including the analyses that the pass was the first to query.
    pub time: Duration,
}

/// The counters of one pass, shared by all threads.
#[derive(Default)]
pub(super) struct PassCounters {
    run_count: AtomicU64,
    change_count: AtomicU64,
    nanoseconds: AtomicU64,
    last_changing_iteration: AtomicUsize,
    pub has_exhausted_budget: AtomicBool,
    pub has_reached_phi_limit: AtomicBool,
}

impl PassCounters {
    pub fn record_run(&self, iteration: usize, changed: bool, elapsed: Duration) {
        self.nanoseconds.fetch_add(elapsed.as_nanos() as u64, Relaxed);
        self.run_count.fetch_add(1, Relaxed);
        if changed {
            self.change_count.fetch_add(1, Relaxed);
            self.last_changing_iteration.fetch_max(iteration, Relaxed);
        }
    }

    /// The highest iteration of any fixpoint in which the pass changed the IR.
    pub fn last_changing_iteration(&self) -> usize {
        self.last_changing_iteration.load(Relaxed)
    }

    pub fn to_timing(&self, pass: &'static str) -> PassTiming {
        PassTiming {
            pass,
            run_count: self.run_count.load(Relaxed),
            change_count: self.change_count.load(Relaxed),
            time: Duration::from_nanos(self.nanoseconds.load(Relaxed)),
        }
    }
}
