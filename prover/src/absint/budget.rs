//! Deterministic work accounting, which reduces precision when the budget is exceeded.
//!
//! Most of the budget becomes available gradually, as the analysis reaches new instructions. So an
//! expensive loop loses precision itself, and does not exhaust the budget of the code after it.

use std::cell::Cell;

use super::{Domain, Widening};

/// The work units that are available from the start: this many, or a quarter of the total if that
/// is more.
const MIN_INITIAL_LIMIT: u64 = 1_000_000;

/// The precision that the remaining budget allows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PrecisionLevel {
    /// No fixpoint iteration: the variables that a loop assigns are havocked at its header.
    Minimal,
    /// No relations between variables, and few partitions.
    Reduced,
    Full,
}

/// The criteria by which trace partitioning keeps states separate.
#[derive(Clone, Copy)]
pub(super) struct PartitioningStrategy {
    /// The maximum number of partitions at a program point.
    pub max_partitions: usize,
    /// Whether to partition by the branches taken, in addition to the values of live booleans.
    pub by_branch: bool,
    /// Whether to partition at a loop header by the path of the previous iteration.
    pub by_previous_iteration: bool,
    /// Whether to partition at a loop header by the sign of each of the loop's predicates.
    pub by_predicate: bool,
    /// The number of initial iterations of a loop that have their own partitions.
    pub unroll_count: u8,
    /// The number of joins before a partition is first widened.
    pub widening_delay: u32,
}

impl PartitioningStrategy {
    /// Partitions only by the values of live booleans.
    pub const BOOLEANS_ONLY: PartitioningStrategy = PartitioningStrategy {
        max_partitions: 4,
        by_branch: false,
        by_previous_iteration: false,
        by_predicate: false,
        unroll_count: 0,
        widening_delay: 0,
    };
}

pub(super) struct Budget {
    pub domain: Domain,
    pub widening: Widening,
    strategy: PartitioningStrategy,
    /// The amount by which each newly visited instruction or obligation increases `limit`.
    units_per_item: u64,
    limit: Cell<u64>,
    consumed: Cell<u64>,
    has_lost_precision: Cell<bool>,
}

impl Budget {
    /// Returns a budget of `total` units, to be shared by `item_count` instructions or obligations.
    pub fn new(
        domain: Domain,
        strategy: PartitioningStrategy,
        total: u64,
        item_count: usize,
    ) -> Budget {
        let initial_limit = total.min(MIN_INITIAL_LIMIT).max(total / 4);
        Budget {
            domain,
            widening: Widening::default(),
            strategy,
            units_per_item: (total - initial_limit) / (item_count as u64).max(1),
            limit: Cell::new(initial_limit),
            consumed: Cell::new(0),
            has_lost_precision: Cell::new(false),
        }
    }

    pub fn with_widening(self, widening: Widening) -> Budget {
        Budget { widening, ..self }
    }

    /// Makes the units of `item_count` more items available.
    pub fn increase_limit(&self, item_count: usize) {
        self.limit.update(|limit| limit.saturating_add(self.units_per_item * item_count as u64));
    }

    pub fn charge(&self, units: usize) {
        self.consumed.update(|consumed| consumed + units as u64);
    }

    /// Returns the current precision level, and records a loss of precision unless it is full.
    pub fn select_precision(&self) -> PrecisionLevel {
        let (consumed, limit) = (self.consumed.get(), self.limit.get());
        if consumed <= limit {
            return PrecisionLevel::Full;
        }
        self.record_precision_loss();
        if consumed - limit <= limit / 4 {
            PrecisionLevel::Reduced
        } else {
            PrecisionLevel::Minimal
        }
    }

    pub fn record_precision_loss(&self) {
        self.has_lost_precision.set(true);
    }

    pub fn consumed(&self) -> u64 {
        self.consumed.get()
    }

    pub fn has_lost_precision(&self) -> bool {
        self.has_lost_precision.get()
    }

    /// Returns whether enough budget remains to search for a ranking function.
    pub fn allows_ranking_search(&self) -> bool {
        self.select_precision() > PrecisionLevel::Minimal
    }

    /// Returns whether to track relations between variables.
    pub fn allows_relations(&self) -> bool {
        self.domain == Domain::Relations && self.select_precision() == PrecisionLevel::Full
    }

    /// Returns the partitioning strategy for the current precision level.
    pub fn strategy(&self) -> PartitioningStrategy {
        match self.select_precision() {
            PrecisionLevel::Full => self.strategy,
            _ => PartitioningStrategy::BOOLEANS_ONLY,
        }
    }
}
