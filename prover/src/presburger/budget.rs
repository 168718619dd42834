//! Deterministic work accounting for the solver and the searches that use it.

/// The remaining work units. Tracing one instruction costs about one unit.
pub(crate) struct Budget(usize);

impl Budget {
    pub fn new(units: usize) -> Budget {
        Budget(units)
    }

    pub fn remaining(&self) -> usize {
        self.0
    }

    pub fn charge(&mut self, units: usize) {
        self.0 = self.0.saturating_sub(units);
    }

    /// Charges `units`, and returns whether any budget remains.
    #[must_use]
    pub fn try_charge(&mut self, units: usize) -> bool {
        self.charge(units);
        self.0 > 0
    }

    /// Calls `task` with a budget of at most `limit` units, and charges those that it consumes.
    pub fn run_with_limit<T>(&mut self, limit: usize, task: impl FnOnce(&mut Budget) -> T) -> T {
        let limit = limit.min(self.0);
        let mut budget = Budget(limit);
        let result = task(&mut budget);
        self.charge(limit - budget.0);
        result
    }
}
