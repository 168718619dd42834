//! Memoises the attempts that failed without exhausting their budget. The search is deterministic,
//! so they would fail again with a larger budget, or with an external solver that they do not query.

use imp_ir::FuncId;
use rustc_hash::FxHashMap;

use crate::equivalence::outcome::Obstacle;

/// The result of an attempt that found no valid certificate.
#[derive(Clone, Copy)]
pub(super) struct Failure {
    pub obstacle: Obstacle,
    /// Whether a query was left undecided, so that an external solver might help.
    pub has_unknown_answer: bool,
    /// Whether the attempt ran out of work.
    pub is_exhausted: bool,
}

/// Identifies an attempt under one hypothesis.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct AttemptKey {
    pub source_func: FuncId,
    pub strategy_index: usize,
    pub uses_external_solver: bool,
}

/// The failed attempts under one hypothesis.
#[derive(Default)]
pub(in crate::equivalence) struct FailureCache(FxHashMap<AttemptKey, Failure>);

impl FailureCache {
    /// Returns the failure that is recorded for `key`, or else the result of `attempt`.
    pub(super) fn run_attempt<T>(
        &mut self,
        key: AttemptKey,
        attempt: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if let Some(&failure) = self.0.get(&key) {
            return Err(failure);
        }
        attempt().inspect_err(|&failure| {
            if !failure.is_exhausted {
                self.0.insert(key, failure);
            }
        })
    }
}
