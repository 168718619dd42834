//! The work that a proof may do. It is counted, not timed, so results are reproducible.

use imp_ir::Span;

use super::outcome::{Cause, Obstacle};

/// One attempt may use at most this much work, which also bounds its memory.
const MAX_ATTEMPT_WORK: usize = 4_000_000;

/// The ratio between the work of an attempt and that of its repetition.
const DEEPENING_FACTOR: usize = 10;

/// A small budget is divided into at least this many attempts of weight 1.
const MIN_ATTEMPT_COUNT: usize = 8;

/// The remaining work, in units of about one symbolically executed instruction.
#[derive(Clone, Debug)]
pub struct Budget {
    remaining: usize,
    /// The work of an attempt of weight 1.
    attempt_work: usize,
    /// Whether an attempt has been ended that could have more work.
    has_ended_attempt: bool,
}

impl Budget {
    /// Creates a budget of `work` units.
    pub fn new(work: usize) -> Budget {
        Budget { remaining: work, attempt_work: work, has_ended_attempt: false }
    }

    /// Whether no work remains.
    pub fn is_exhausted(&self) -> bool {
        self.remaining == 0
    }

    pub(super) fn remaining_work(&self) -> usize {
        self.remaining
    }

    pub(super) fn consume(&mut self, work: usize) -> Result<(), Obstacle> {
        self.remaining = self.remaining.saturating_sub(work);
        if self.is_exhausted() {
            Err(Obstacle { cause: Cause::Budget, span: Span::NONE })
        } else {
            Ok(())
        }
    }

    /// Calls `search` with `attempt_work` for each attempt, and again with more for as long as it
    /// fails and an attempt ran out. So a strategy that diverges does not starve a later, quick one.
    pub(super) fn deepen_iteratively<T, E>(
        &mut self,
        attempt_work: usize,
        mut search: impl FnMut(&mut Budget) -> Result<T, E>,
    ) -> Result<T, E> {
        self.attempt_work = attempt_work.min(1 + self.remaining / MIN_ATTEMPT_COUNT);
        loop {
            self.has_ended_attempt = false;
            let result = search(self);
            if result.is_ok() || !self.has_ended_attempt || self.is_exhausted() {
                return result;
            }
            self.attempt_work = self.attempt_work.saturating_mul(DEEPENING_FACTOR);
        }
    }

    /// Calls `attempt` with `weight` times the work of an attempt.
    pub(super) fn run_attempt<T>(
        &mut self,
        weight: usize,
        attempt: impl FnOnce(&mut Budget) -> T,
    ) -> T {
        let share =
            self.attempt_work.saturating_mul(weight).min(MAX_ATTEMPT_WORK).min(self.remaining);
        let mut own = Budget::new(share);
        let result = attempt(&mut own);
        self.remaining -= share - own.remaining;
        self.has_ended_attempt |= own.is_exhausted() && share < MAX_ATTEMPT_WORK;
        result
    }
}
