//! A set of disjoint half-open intervals, which represents a live range.

use std::collections::BTreeMap;

use smallvec::SmallVec;

/// A start point and an end point.
type Interval = (u32, u32);

/// Maximum length of a set that is extended in a vector, where an insertion takes linear time.
const MAX_VECTOR_LENGTH: usize = 256;

#[derive(Clone)]
pub(super) enum IntervalSet {
    /// The intervals in increasing order.
    Vector(SmallVec<[Interval; 3]>),
    /// A map from start point to end point.
    Tree(BTreeMap<u32, u32>),
}

impl Default for IntervalSet {
    fn default() -> IntervalSet {
        IntervalSet::Vector(SmallVec::new())
    }
}

impl IntervalSet {
    pub fn from_sorted(intervals: &[Interval]) -> IntervalSet {
        IntervalSet::Vector(SmallVec::from_slice(intervals))
    }

    pub fn len(&self) -> usize {
        match self {
            IntervalSet::Vector(intervals) => intervals.len(),
            IntervalSet::Tree(ends) => ends.len(),
        }
    }

    /// Whether the sets have a common point. The time is linear in the length of `other`.
    #[inline]
    pub fn intersects(&self, other: &IntervalSet) -> bool {
        other
            .iter()
            .any(|(start, end)| self.find_last_end_before(end).is_some_and(|last| last > start))
    }

    /// Adds the intervals of `other`, which must not intersect the set.
    pub fn insert_all(&mut self, other: &IntervalSet) {
        match self {
            IntervalSet::Tree(ends) => ends.extend(other.iter()),
            IntervalSet::Vector(intervals) if intervals.len() > MAX_VECTOR_LENGTH => {
                *self = IntervalSet::Tree(self.iter().chain(other.iter()).collect());
            }
            IntervalSet::Vector(intervals) => {
                for interval in other.iter() {
                    intervals
                        .insert(intervals.partition_point(|&earlier| earlier < interval), interval);
                }
            }
        }
    }

    fn iter(&self) -> impl Iterator<Item = Interval> {
        let (intervals, ends) = match self {
            IntervalSet::Vector(intervals) => (&intervals[..], None),
            IntervalSet::Tree(ends) => (&[][..], Some(ends)),
        };
        intervals
            .iter()
            .copied()
            .chain(ends.into_iter().flatten().map(|(&start, &end)| (start, end)))
    }

    /// Returns the end of the last interval that starts before `point`.
    fn find_last_end_before(&self, point: u32) -> Option<u32> {
        match self {
            IntervalSet::Vector(intervals) => {
                let count = intervals.partition_point(|&(start, _)| start < point);
                intervals[..count].last().map(|&(_, end)| end)
            }
            IntervalSet::Tree(ends) => ends.range(..point).next_back().map(|(_, &end)| end),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intersection_is_exact_in_both_representations() {
        let singleton = |start| IntervalSet::from_sorted(&[(start, start + 2)]);
        let mut set = IntervalSet::default();
        for index in (0..2 * MAX_VECTOR_LENGTH as u32).rev() {
            set.insert_all(&singleton(4 * index + 2));
            let overlaps: Vec<bool> =
                (0..5).map(|offset| set.intersects(&singleton(4 * index + offset))).collect();
            assert_eq!(overlaps, [false, true, true, true, false], "interval {index}");
        }
        assert!(matches!(set, IntervalSet::Tree(_)));
    }
}
