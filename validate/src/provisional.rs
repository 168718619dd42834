//! Provisional findings: differences that rest only on a resource limit.
//!
//! A proof assumes unbounded resources, and overrides such a finding. So the finding is deferred
//! until the proof has been attempted.

use crate::finding::{Finding, PassFailure};

/// The first provisional finding of a translation.
pub(crate) struct ProvisionalFinding {
    /// Whether a proof will be attempted. If not, no finding is deferred.
    is_enabled: bool,
    pub finding: Option<Box<Finding>>,
}

impl ProvisionalFinding {
    pub fn new(is_enabled: bool) -> ProvisionalFinding {
        ProvisionalFinding { is_enabled, finding: None }
    }

    /// Defers `finding` if it is provisional, and returns it as the error otherwise.
    pub fn defer(&mut self, finding: Box<Finding>) -> Result<(), Box<Finding>> {
        if !(self.is_enabled && finding.is_provisional()) {
            return Err(finding);
        }
        self.finding.get_or_insert(finding);
        Ok(())
    }
}

impl Finding {
    /// Whether this is a difference that a proof would override.
    pub fn is_provisional(&self) -> bool {
        matches!(&self.failure, PassFailure::Miscompilation(difference) if difference.is_provisional())
    }
}
