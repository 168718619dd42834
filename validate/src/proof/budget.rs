//! Divides the budget of a proof among its steps.
//!
//! A step that fails uses most of the work that it is given. So the budget is issued in shares.
//! Successive steps draw on one share, and a step that fails on a partly used share is tried once
//! more on a new one.

use imp_prover::equivalence::{Budget, Outcome};

use super::ProofEffort;

/// The work of one share under [`ProofEffort::Quick`]. A unit takes about half a microsecond, and a
/// step on 50 instructions takes 1,000 to 3,000.
const QUICK_SHARE_WORK: usize = 16_000;

/// The number of shares under [`ProofEffort::Quick`], which take about 30 ms in all.
const QUICK_SHARE_COUNT: usize = 4;

/// The maximum number of instructions under [`ProofEffort::Quick`]. The shares would cover only
/// the first steps on a larger program, and finding the steps would cost more than testing does.
const MAX_QUICK_PROGRAM_SIZE: usize = 1_000;

/// The work of one share under [`ProofEffort::Full`], for an empty program.
const FULL_SHARE_WORK: usize = 4_000_000;

/// The work that each instruction adds to a share under [`ProofEffort::Full`].
const FULL_SHARE_WORK_PER_INST: usize = 200;

/// The number of shares under [`ProofEffort::Full`].
const FULL_SHARE_COUNT: usize = 16;

/// The maximum number of shares for a single step. More work seldom finds a proof.
const MAX_MERGED_SHARE_COUNT: usize = 5;

/// The remaining work of a proof.
pub(super) struct SharedBudget {
    share_work: usize,
    unused_share_count: usize,
    /// The remainder of the share that the previous step drew on.
    current_share: Option<Budget>,
}

impl SharedBudget {
    /// Returns the budget for a program of `program_size` instructions.
    pub fn new(effort: ProofEffort, program_size: usize) -> SharedBudget {
        let (share_work, unused_share_count) = match effort {
            ProofEffort::Quick if program_size > MAX_QUICK_PROGRAM_SIZE => (0, 0),
            ProofEffort::Quick => (QUICK_SHARE_WORK, QUICK_SHARE_COUNT),
            ProofEffort::Full => {
                (FULL_SHARE_WORK + FULL_SHARE_WORK_PER_INST * program_size, FULL_SHARE_COUNT)
            }
        };
        SharedBudget { share_work, unused_share_count, current_share: None }
    }

    /// Combines the unused shares into one, for a proof that has a single step.
    pub fn merge_shares(&mut self) {
        self.share_work *= self.unused_share_count.min(MAX_MERGED_SHARE_COUNT);
        self.unused_share_count = self.unused_share_count.min(1);
    }

    /// Whether no further step can be attempted.
    pub fn is_exhausted(&self) -> bool {
        self.unused_share_count == 0 && self.current_share.is_none()
    }

    /// Calls `prove` at most twice. Returns `None` if it needs a new share and none is left.
    pub fn run_step(&mut self, mut prove: impl FnMut(&mut Budget) -> Outcome) -> Option<Outcome> {
        if let Some(share) = &mut self.current_share
            && let outcome @ Outcome::Proved { .. } = prove(share)
        {
            return Some(outcome);
        }
        self.current_share = None;
        self.unused_share_count = self.unused_share_count.checked_sub(1)?;
        Some(prove(self.current_share.insert(Budget::new(self.share_work))))
    }
}
