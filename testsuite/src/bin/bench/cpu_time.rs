//! CPU time (user plus system, summed over threads), from `getrusage`.

use crate::Result;

/// The minimum number of runs per measurement. Noise only adds time, so the fastest is reported.
pub const MIN_RUN_COUNT: usize = 5;

/// The processes whose CPU time is read.
pub enum UsageScope {
    CurrentProcess,
    TerminatedChildren,
}

/// Returns the CPU time that `scope` has used so far, in seconds.
#[cfg(unix)]
pub fn read_cpu_seconds(scope: UsageScope) -> Result<f64> {
    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;

    let usage = getrusage(match scope {
        UsageScope::CurrentProcess => UsageWho::RUSAGE_SELF,
        UsageScope::TerminatedChildren => UsageWho::RUSAGE_CHILDREN,
    })?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

#[cfg(not(unix))]
pub fn read_cpu_seconds(_: UsageScope) -> Result<f64> {
    Err("the benchmark can measure CPU time only on Unix".into())
}

/// Returns the minimum CPU time of several calls of `workload`, in seconds. Dropping its result is
/// not timed.
pub fn measure_in_process<T>(workload: impl Fn() -> T) -> Result<f64> {
    let mut min_seconds = f64::INFINITY;
    for _ in 0..MIN_RUN_COUNT {
        let start = read_cpu_seconds(UsageScope::CurrentProcess)?;
        let _result = std::hint::black_box(workload());
        min_seconds = min_seconds.min(read_cpu_seconds(UsageScope::CurrentProcess)? - start);
    }
    Ok(min_seconds)
}
