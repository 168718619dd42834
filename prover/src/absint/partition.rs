//! The lattice of the analysis: a bounded disjunction of abstract states, indexed by
//! [`PartitionKey`].

use super::budget::{Budget, PartitioningStrategy};
use super::numeric::{AbstractState, LinearExpr, WideningHints};
use super::partition_key::{PartitionKey, SplitCriterion, SplitPoint};

/// The number of partitions that may remain, whatever the limit, if they differ in live booleans.
/// Two equality comparisons, with three outcomes each, need 9.
const MAX_BOOLEAN_PARTITIONS: usize = 9;

/// The number of widenings with thresholds after which a partition switches to the non-relational
/// widening, which is guaranteed to converge.
const MAX_THRESHOLD_WIDENINGS: u32 = 12;

/// The number of widenings after which a partition is assumed to be slow to converge because of a
/// long chain of copies. Following a chain of n copies would take n iterations.
const COPY_CHAIN_WIDENING_COUNT: u32 = 32;

/// One disjunct of a [`PartitionedState`].
#[derive(Clone, Debug, Default)]
pub(super) struct Partition {
    pub key: PartitionKey,
    pub state: AbstractState,
    /// The number of calls of [`Partition::widen`]. It is ignored by `==`.
    pub widening_count: u32,
}

impl PartialEq for Partition {
    fn eq(&self, other: &Partition) -> bool {
        self.key == other.key && self.state == other.state
    }
}

impl Partition {
    pub fn from_state(state: AbstractState) -> Partition {
        Partition { state, ..Partition::default() }
    }

    /// Returns the feasible partitions in which `expr` is negative, zero and positive.
    pub fn split_by_sign(
        self,
        expr: &LinearExpr,
        point: SplitPoint,
        budget: &Budget,
    ) -> impl Iterator<Item = Partition> {
        let signs = [expr.at_most(-1), expr.equals(0), expr.at_least(1)];
        (0..).zip(signs).filter_map(move |(choice, sign)| {
            let mut partition = self.clone();
            partition.key.push_decision(point, choice);
            partition.state.assume(&[sign], budget).ok()?;
            Some(partition)
        })
    }

    /// Enlarges the state to include `other`. The first `delay` calls join instead of widening.
    pub fn widen(
        &mut self,
        other: &AbstractState,
        delay: u32,
        hints: &impl WideningHints,
        budget: &Budget,
    ) {
        if self.widening_count == COPY_CHAIN_WIDENING_COUNT {
            self.state.extrapolate_copy_chains(other, hints);
        }
        self.state = match self.widening_count.checked_sub(delay) {
            None => self.state.join(other, budget),
            Some(..MAX_THRESHOLD_WIDENINGS) => self.state.widen(other, hints, budget),
            Some(_) => self.state.widen_non_relational(other, budget),
        };
        self.widening_count += 1;
    }
}

/// A disjunction of partitions with distinct keys. The empty disjunction is bottom.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct PartitionedState(Vec<Partition>);

impl PartitionedState {
    pub fn from_state(state: AbstractState) -> PartitionedState {
        PartitionedState(vec![Partition::from_state(state)])
    }

    /// Returns the disjunction of `partitions`, joining those that have equal keys.
    pub fn from_partitions(mut partitions: Vec<Partition>, budget: &Budget) -> PartitionedState {
        budget.charge(partitions.len().pow(2) / 4);
        let is_duplicate = |index: usize| {
            partitions[..index].iter().any(|other| other.key == partitions[index].key)
        };
        let Some(first_duplicate) = (1..partitions.len()).find(|&index| is_duplicate(index)) else {
            return PartitionedState(partitions);
        };
        let remaining = partitions.split_off(first_duplicate);
        let mut result = PartitionedState(partitions);
        for partition in remaining {
            result.insert(partition, budget);
        }
        result
    }

    /// Adds `partition`, or joins it into the partition that has the same key.
    pub fn insert(&mut self, partition: Partition, budget: &Budget) {
        budget.charge(2 + self.0.len());
        match self.0.iter_mut().find(|other| other.key == partition.key) {
            Some(other) => other.state = other.state.join(&partition.state, budget),
            None => self.0.push(partition),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Partition> {
        self.0.iter()
    }

    pub fn states(&self) -> impl Iterator<Item = &AbstractState> + Clone {
        self.iter().map(|partition| &partition.state)
    }

    /// Removes and returns all the partitions.
    pub fn take_partitions(&mut self) -> Vec<Partition> {
        std::mem::take(&mut self.0)
    }

    /// Merges partitions until at most `max_count` remain, or until at most
    /// [`MAX_BOOLEAN_PARTITIONS`] remain and they differ only in live booleans.
    ///
    /// Decisions in the current iteration of the loop at `header_index` are removed before
    /// decisions outside it. Within each group, the earliest is removed first.
    pub fn limit_partitions(&mut self, max_count: usize, header_index: usize, budget: &Budget) {
        let counter = SplitPoint::new(header_index, SplitCriterion::IterationCount);
        let previous_iteration = SplitPoint::new(header_index, SplitCriterion::PreviousIteration);
        while self.0.len() > max_count {
            let points = self.iter().flat_map(|partition| partition.key.split_points());
            let evicted_point = points.min_by_key(|&point| {
                let is_outside_iteration = point <= counter;
                (is_outside_iteration, point != previous_iteration, point)
            });
            let first_boolean =
                self.iter().filter_map(|partition| partition.key.first_boolean()).min();
            if let Some(point) = evicted_point {
                for Partition { key, .. } in &mut self.0 {
                    key.remove_decisions_at(point);
                }
            } else if let Some(var) = first_boolean
                && self.0.len() > MAX_BOOLEAN_PARTITIONS
            {
                for Partition { key, .. } in &mut self.0 {
                    key.remove_boolean(var, header_index, PartitioningStrategy::BOOLEANS_ONLY);
                }
            } else {
                return;
            }
            *self = PartitionedState::from_partitions(self.take_partitions(), budget);
        }
    }

    /// Returns an upper bound of `self` and `new`, which is `self` if that includes `new`. Keys are
    /// added only up to `max_count`, and each partition is widened, so iteration converges.
    pub fn widen(
        &self,
        new: &PartitionedState,
        max_count: usize,
        hints: &impl WideningHints,
        budget: &Budget,
    ) -> PartitionedState {
        let not_included =
            new.iter().filter(|new| !self.states().any(|old| old.includes(&new.state, budget)));
        let mut widened = self.clone();
        for partition in self.align_keys(not_included, max_count, budget).0 {
            match widened.0.iter_mut().find(|old| old.key == partition.key) {
                Some(old) => {
                    old.widen(&partition.state, budget.strategy().widening_delay, hints, budget);
                }
                None => widened.0.push(Partition { widening_count: 0, ..partition }),
            }
        }
        widened
    }

    /// Returns the disjunction of `partitions`, with a bounded set of keys. Once they and `self`
    /// have `max_count` keys in total, a new key is replaced by the most similar existing key.
    pub fn align_keys<'a>(
        &self,
        partitions: impl Iterator<Item = &'a Partition>,
        max_count: usize,
        budget: &Budget,
    ) -> PartitionedState {
        let mut keys: Vec<_> = self.iter().map(|partition| partition.key.clone()).collect();
        let mut aligned: Vec<_> = partitions.cloned().collect();
        for Partition { key, .. } in &mut aligned {
            if keys.contains(key) {
                continue;
            }
            match keys.iter().max_by_key(|existing| existing.count_shared_entries(key)) {
                Some(nearest_key) if keys.len() >= max_count => *key = nearest_key.clone(),
                _ => keys.push(key.clone()),
            }
        }
        PartitionedState::from_partitions(aligned, budget)
    }
}

/// Returns the join of `states`, or `None` if there are none.
pub(super) fn join_all(
    states: impl IntoIterator<Item = AbstractState>,
    budget: &Budget,
) -> Option<AbstractState> {
    states.into_iter().reduce(|joined, state| joined.join(&state, budget))
}
