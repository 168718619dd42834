//! The crate's operating-system calls: the monotonic clock and threads.
//!
//! On WebAssembly, the standard library's versions compile but may panic, so they are not called.
//! Without a clock, no time elapses and no deadline expires. Without threads, the work runs on the
//! calling thread.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));
const HAS_THREADS: bool = !cfg!(target_family = "wasm");

fn read_clock() -> Option<Instant> {
    HAS_CLOCK.then(Instant::now)
}

/// Returns the instant that is `timeout` from now, or `None` on overflow or without a clock.
pub(crate) fn compute_deadline(timeout: Duration) -> Option<Instant> {
    read_clock()?.checked_add(timeout)
}

/// Returns the time until `deadline`: zero if it has passed, and `Duration::MAX` if it is `None`.
pub(crate) fn get_remaining_time(deadline: Option<Instant>) -> Duration {
    if let Some(deadline) = deadline
        && let Some(now) = read_clock()
    {
        deadline.saturating_duration_since(now)
    } else {
        Duration::MAX
    }
}

/// Measures elapsed wall-clock time.
#[derive(Clone, Copy)]
pub(crate) struct Stopwatch(Option<Instant>);

impl Stopwatch {
    pub fn start() -> Stopwatch {
        Stopwatch(read_clock())
    }

    pub fn elapsed(self) -> Duration {
        self.0.map_or(Duration::ZERO, |start| start.elapsed())
    }
}

/// Returns the number of threads that can run in parallel, or 1 if it is unknown.
pub(crate) fn get_core_count() -> usize {
    if HAS_THREADS { thread::available_parallelism().map_or(1, usize::from) } else { 1 }
}

/// Runs `work` on each of `thread_count` threads, and calls `on_poll` every `poll_interval` while
/// it waits for them. Returns whether all threads finished within `timeout`. Any that did not are
/// detached. A panic in a finished thread is propagated.
pub(crate) fn run_workers(
    thread_count: usize,
    work: impl Fn() + Send + Sync + 'static,
    timeout: Duration,
    poll_interval: Duration,
    on_poll: impl Fn(),
) -> bool {
    if !HAS_THREADS {
        work();
        return true;
    }
    let stopwatch = Stopwatch::start();
    let work = Arc::new(work);
    // No message is sent. The channel disconnects when the last thread returns or panics.
    let (sender, receiver) = mpsc::channel::<()>();
    let mut workers = Vec::new();
    for _ in 0..thread_count {
        let work = Arc::clone(&work);
        let sender = sender.clone();
        workers.push(thread::spawn(move || {
            work();
            drop(sender);
        }));
    }
    drop(sender);

    let mut has_timed_out = false;
    while !has_timed_out && receiver.recv_timeout(poll_interval) == Err(RecvTimeoutError::Timeout) {
        on_poll();
        has_timed_out = stopwatch.elapsed() >= timeout;
    }
    for worker in workers {
        if !has_timed_out || worker.is_finished() {
            worker.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload));
        }
    }
    !has_timed_out
}
