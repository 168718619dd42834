//! The observable behaviour of one run, and the ways in which two runs can differ.

use imp_interp::{Executable, ExitStatus, Input, Limit, Limits, Outcome};

/// The bytes that a run printed, and how it terminated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Behaviour {
    /// The output.
    pub output: Vec<u8>,
    /// The exit status and the dynamic instruction count.
    pub outcome: Outcome,
}

/// How another program's run differs from the original's, ordered from most to least severe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
pub enum MismatchKind {
    /// The outputs differ.
    #[serde(rename = "output")]
    Output,
    /// The exit statuses differ.
    #[serde(rename = "ending")]
    ExitStatus,
    /// The original terminates, and the other program provably does not or exhausts a limit.
    #[serde(rename = "still-running")]
    LostTermination,
    /// The original provably does not terminate, and the other program does.
    #[serde(rename = "lost-endless-loop")]
    LostInfiniteLoop,
    /// The original stops at a run-time error or a failed `assume`, and the other continues.
    #[serde(rename = "lost-error")]
    LostError,
}

impl Behaviour {
    /// Runs `executable` on `input` under `limits`, and returns its behaviour.
    pub fn from_run(executable: &Executable, input: &Input, limits: &Limits) -> Behaviour {
        let mut io = input.to_buffered_io();
        let outcome = executable.run(&input.args, &mut io, limits);
        Behaviour { output: io.output, outcome }
    }

    /// Returns whether the run terminated normally or with a run-time error.
    pub fn is_complete(&self) -> bool {
        matches!(self.outcome.status, ExitStatus::Finished | ExitStatus::Failed(_))
    }

    /// Returns the number of whole lines in the common prefix of the two outputs.
    pub fn count_common_lines(&self, other: &Behaviour) -> usize {
        count_common_lines(&self.output, &other.output)
    }

    /// Returns whether the run is complete or stopped at a failed `assume`.
    pub(super) fn has_terminated(&self) -> bool {
        self.is_complete() || self.outcome.status == ExitStatus::AssumeFailed
    }

    /// Returns the limit that stopped the run, if one did.
    pub(super) fn exhausted_limit(&self) -> Option<Limit> {
        match self.outcome.status {
            ExitStatus::Limit(limit) => Some(limit),
            _ => None,
        }
    }

    /// Returns how `other` contradicts this run of the original, if it does. Exhausting a limit
    /// is not a mismatch in itself: the run might have terminated under higher limits.
    pub(super) fn find_mismatch(&self, other: &Behaviour) -> Option<MismatchKind> {
        let (expected, found) = (&self.output, &other.output);
        if !expected.starts_with(found) && !found.starts_with(expected) {
            return Some(MismatchKind::Output);
        }
        let printed_less = found.len() < expected.len();
        let printed_more = found.len() > expected.len();
        if !self.has_terminated() {
            // The rest of the original's behaviour is unknown, but its output so far is required.
            if printed_less && other.has_terminated() {
                return Some(MismatchKind::Output);
            }
            return None;
        }
        if other.exhausted_limit().is_some() && !printed_more {
            return None;
        }
        let is_same_status = self.outcome.status == other.outcome.status;
        let has_continued = printed_more || (!printed_less && !is_same_status);
        if has_continued && self.outcome.status != ExitStatus::Finished {
            Some(MismatchKind::LostError)
        } else if !is_same_status && !printed_more {
            Some(MismatchKind::ExitStatus)
        } else if printed_more || printed_less {
            Some(MismatchKind::Output)
        } else {
            None
        }
    }

    /// Returns how `other`, which does not terminate, differs from this run, which does.
    pub(super) fn classify_nontermination(&self, other: &Behaviour) -> MismatchKind {
        if self.outcome.status != ExitStatus::Finished && other.output.len() == self.output.len() {
            MismatchKind::LostError
        } else {
            MismatchKind::LostTermination
        }
    }
}

/// Returns the number of whole lines in the common prefix of `first` and `second`.
pub(super) fn count_common_lines(first: &[u8], second: &[u8]) -> usize {
    let prefix = first.iter().zip(second).take_while(|(a, b)| a == b);
    prefix.filter(|&(&byte, _)| byte == b'\n').count()
}
