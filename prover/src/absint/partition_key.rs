//! Partition keys for trace partitioning: a bounded abstraction of the control-flow history
//! (Mauborgne and Rival, "Trace partitioning in abstract interpretation based static analyzers",
//! 2005).
//!
//! A key only determines which states are joined. No fact is deduced from it, so it affects
//! precision but not soundness.

use std::hash::BuildHasher;

use imp_ir::{Inst, Var};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::budget::PartitioningStrategy;

/// The maximum number of booleans, and of decisions, in a key. The first is evicted when it is
/// full.
const MAX_KEY_LENGTH: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct PartitionKey {
    /// The outcome of each live boolean, sorted by variable.
    booleans: SmallVec<[(Var, u8); 2]>,
    /// The choice made at each split point, oldest first.
    decisions: Vec<(SplitPoint, u32)>,
}

/// A program point at which a state is split into partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct SplitPoint {
    /// The index of the block in the weak topological order.
    pub block_index: usize,
    pub criterion: SplitCriterion,
}

/// What distinguishes the partitions of a split point. The criteria of a loop header sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum SplitCriterion {
    /// The path that the previous iteration of the loop took.
    PreviousIteration,
    /// The sign, at the start of the iteration, of the loop predicate with this index.
    Predicate(u8),
    /// The number of iterations that the loop has completed.
    IterationCount,
    /// The outcome of a boolean that is no longer live.
    Condition(Var),
    /// The partition of the callee's summary that applied to this call.
    Call(Inst),
    /// The function returned from this block.
    Return,
}

impl SplitPoint {
    pub fn new(block_index: usize, criterion: SplitCriterion) -> SplitPoint {
        SplitPoint { block_index, criterion }
    }
}

impl PartitionKey {
    pub fn push_decision(&mut self, point: SplitPoint, choice: u32) {
        if self.decisions.len() == MAX_KEY_LENGTH {
            self.decisions.remove(0);
        }
        self.decisions.push((point, choice));
    }

    pub fn set_boolean(&mut self, var: Var, outcome: u8) {
        self.booleans.retain(|(other, _)| *other != var);
        if self.booleans.len() == MAX_KEY_LENGTH {
            self.booleans.remove(0);
        }
        let index = self.booleans.partition_point(|&(other, _)| other < var);
        self.booleans.insert(index, (var, outcome));
    }

    pub fn has_boolean(&self, var: Var) -> bool {
        self.booleans.iter().any(|&(other, _)| other == var)
    }

    /// Removes `var`, which dies or is reassigned in the block at `block_index`. If `strategy`
    /// partitions by branch, its outcome is kept as a decision.
    pub fn remove_boolean(&mut self, var: Var, block_index: usize, strategy: PartitioningStrategy) {
        if let Some(index) = self.booleans.iter().position(|&(other, _)| other == var) {
            let (_, outcome) = self.booleans.remove(index);
            if strategy.by_branch {
                let point = SplitPoint::new(block_index, SplitCriterion::Condition(var));
                self.push_decision(point, outcome.into());
            }
        }
    }

    /// Updates the key for an edge into the loop header at `header_index`. The decisions made
    /// inside the loop are replaced by the iteration count and a hash of the path.
    pub fn begin_iteration(
        &mut self,
        header_index: usize,
        is_back_edge: bool,
        strategy: PartitioningStrategy,
    ) {
        let in_loop = self.decisions.extract_if(.., |(point, _)| point.block_index >= header_index);
        let mut in_loop: Vec<_> = in_loop.collect();
        let max_count = u32::from(strategy.unroll_count);
        if max_count > 0 {
            let counter = SplitPoint::new(header_index, SplitCriterion::IterationCount);
            let count = match in_loop.iter().find(|(point, _)| *point == counter) {
                _ if !is_back_edge => 0,
                Some((_, previous)) => max_count.min(previous + 1),
                None => max_count,
            };
            self.push_decision(counter, count);
        }
        if is_back_edge && strategy.by_previous_iteration {
            in_loop.retain(|(point, _)| point.criterion > SplitCriterion::IterationCount);
            let point = SplitPoint::new(header_index, SplitCriterion::PreviousIteration);
            self.push_decision(point, FxBuildHasher.hash_one(&in_loop) as u32);
        }
    }

    pub fn split_points(&self) -> impl Iterator<Item = SplitPoint> + '_ {
        self.decisions.iter().map(|&(point, _)| point)
    }

    pub fn remove_decisions_at(&mut self, point: SplitPoint) {
        self.decisions.retain(|&(other, _)| other != point);
    }

    pub fn first_boolean(&self) -> Option<Var> {
        self.booleans.first().map(|&(var, _)| var)
    }

    /// Returns the number of booleans and decisions that also occur in `other`.
    pub fn count_shared_entries(&self, other: &PartitionKey) -> usize {
        let booleans = self.booleans.iter().filter(|entry| other.booleans.contains(entry));
        let decisions = self.decisions.iter().filter(|entry| other.decisions.contains(entry));
        booleans.count() + decisions.count()
    }
}
