//! The resource limits of each kind of validation run.
//!
//! The original runs under the user's limits or, on a generated input, under reduced ones. Where it
//! terminates, the other program is run in stages, each only if the one before exhausted a limit:
//!
//! | Stage | Steps | Exhausting a limit |
//! |---|---|---|
//! | probe | 4 times the original's | is a difference if provably infinite |
//! | extended | 20 times the original's, and a million more | is a difference if provably infinite |
//! | final | the user's limit, and at least 20 million | is a difference |
//!
//! The final stage replaces the extended one on a user input, and follows it on a small input.

use imp_interp::Limits;

use crate::os;

/// The default step limit of a user input.
pub(super) const DEFAULT_STEPS: u64 = 200_000_000;

/// The ratio of the work limit to the step limit, under which both take a similar time to exhaust.
pub(super) const WORK_PER_STEP: u64 = 2;

/// The minimum step limit of a generated input. Most such runs are either short or, with a huge
/// argument, far too long for any limit.
pub(super) const MIN_GENERATED_STEPS: u64 = 50_000;

/// The minimum step limit of the final stage. The fuzzer and the reducer set limits of a few
/// thousand steps, which a correct but slower program may exhaust.
const MIN_FINAL_STEPS: u64 = 20_000_000;

/// The minimum memory limit of the extended and final stages, in bytes.
const MIN_EXTENDED_MEMORY: usize = 256 << 20;

/// The factor by which the extended and final stages scale the original's step count.
pub(super) const SLOWDOWN_FACTOR: u64 = 20;

/// A run is well inside the limits if it needs at most this fraction (1/n) of each.
const MARGIN_DIVISOR: usize = 10;

/// Returns the limits of the original on a generated input, for a program of `size` instructions.
pub(super) fn reduce_for_generated_input(limits: &Limits, size: usize) -> Limits {
    reduce_for_solved_input(limits, size, 0)
}

/// Returns the limits of the original, of `size` instructions, on a solved input on which it is
/// expected to take `expected_steps`.
pub(super) fn reduce_for_solved_input(limits: &Limits, size: usize, expected_steps: u64) -> Limits {
    let steps = limits.steps.min(MIN_GENERATED_STEPS + 20 * size as u64 + expected_steps);
    Limits {
        steps,
        work: limits.work.min(10 * steps),
        memory: limits.memory.min(64 << 20),
        ..*limits
    }
}

/// Returns the limits of the probe stage, where the original executed `executed` instructions.
pub(super) fn compute_probe_limits(limits: &Limits, executed: u64) -> Limits {
    Limits { steps: 4 * executed + 10_000, ..*limits }
}

/// Returns the limits of the extended stage, for another program of `size` instructions.
pub(super) fn compute_extended_limits(limits: &Limits, executed: u64, size: usize) -> Limits {
    Limits {
        steps: SLOWDOWN_FACTOR * (executed + size as u64) + 1_000_000,
        work: limits.work.saturating_mul(4),
        depth: limits.depth.saturating_mul(2),
        memory: limits.memory.max(clamp_memory_limit(MIN_EXTENDED_MEMORY)),
        ..*limits
    }
}

/// Returns the limits of the final stage, given the user's `limits`.
pub(super) fn compute_final_limits(limits: &Limits) -> Limits {
    // Without a step limit, an infinite loop would hang the validation.
    let steps = match limits.steps {
        u64::MAX => DEFAULT_STEPS,
        steps => steps.max(MIN_FINAL_STEPS),
    };
    Limits {
        steps,
        work: steps.saturating_mul(WORK_PER_STEP),
        memory: limits.memory.max(clamp_memory_limit(MIN_EXTENDED_MEMORY)),
        ..*limits
    }
}

/// Returns the limits that a run must fit in to be well inside `limits`. The step limit is
/// unchanged, because every stage already scales it with the original's count.
pub(super) fn apply_margin(limits: &Limits) -> Limits {
    Limits {
        work: limits.work / MARGIN_DIVISOR as u64,
        depth: limits.depth.div_ceil(MARGIN_DIVISOR),
        memory: limits.memory / MARGIN_DIVISOR,
        int_bits: limits.int_bits / MARGIN_DIVISOR,
        ..*limits
    }
}

/// Returns limits under which the reference interpreter gets as far as the bytecode VM does under
/// `limits`. Its values and frames are larger, and it is charged for them.
pub(super) fn scale_for_reference(limits: &Limits) -> Limits {
    Limits {
        work: limits.work.saturating_mul(32),
        memory: clamp_memory_limit(limits.memory.saturating_mul(4).max(512 << 20)),
        ..*limits
    }
}

/// Returns `memory`, in bytes, capped at a third of the process's address-space limit
/// (`ulimit -v`). Exceeding that limit aborts the process, and the allocator uses up to twice as
/// much as an engine counts.
pub fn clamp_memory_limit(memory: usize) -> usize {
    match os::get_address_space_limit() {
        // Rounded down to whole mebibytes, the unit in which messages show it.
        Some(limit) => memory.min((limit / 3) >> 20 << 20),
        None => memory,
    }
}
