//! Definite assignment analysis: the set of variables assigned on every path to the current point.
//!
//! A variable that is read while not in the set is a program input or needs zero-initialisation.
//! The textbook analysis stores a set per block, in O(variables × blocks) space. Structured code
//! needs only one set, represented as a stack: a branch pushes the variables that it assigns, and
//! they are popped when it ends. Back edges can be ignored, since further iterations only add
//! variables. With `goto` the set is only an underapproximation, which `jumps` corrects.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::variable::VariableId;

/// The logical time at which a variable was pushed.
type Timestamp = u64;

const UNASSIGNED: Timestamp = 0;

/// The definitely assigned variables at the current point.
#[derive(Default)]
pub(super) struct AssignedSet {
    stack: Vec<VariableId>,
    timestamps: SecondaryMap<VariableId, Timestamp>,
    clock: Timestamp,
}

/// The intersection of the sets on a block's incoming edges.
pub(super) struct AssignedMeet {
    /// The height of the stack at a point that dominates all those edges.
    base: usize,
    /// The variables above `base` that are assigned on every edge so far, oldest first, or `None`
    /// before the first edge.
    common: Option<SmallVec<[(Timestamp, VariableId); 2]>>,
}

impl AssignedSet {
    pub fn contains(&self, variable: VariableId) -> bool {
        self.timestamps[variable] != UNASSIGNED
    }

    pub fn insert(&mut self, variable: VariableId) {
        if !self.contains(variable) {
            self.clock += 1;
            self.timestamps[variable] = self.clock;
            self.stack.push(variable);
        }
    }

    /// Returns a meet with no edges, for a block that the current point dominates.
    pub fn create_meet(&self) -> AssignedMeet {
        AssignedMeet { base: self.stack.len(), common: None }
    }

    /// Returns a meet that keeps only the current set, whatever its edges.
    pub fn create_closed_meet(&self) -> AssignedMeet {
        AssignedMeet { base: self.stack.len(), common: Some(SmallVec::new()) }
    }

    /// Intersects `meet` with the current set.
    ///
    /// Only variables popped since the previous edge can have left the set, and those are the
    /// newest. The cost is therefore amortised over the pops, however many `break`s share one long
    /// list.
    pub fn add_edge(&self, meet: &mut AssignedMeet) {
        let with_timestamp = |&variable: &VariableId| (self.timestamps[variable], variable);
        let Some(common) = &mut meet.common else {
            meet.common = Some(self.stack[meet.base..].iter().map(with_timestamp).collect());
            return;
        };
        let unchanged_count =
            common.partition_point(|&(timestamp, variable)| self.timestamps[variable] == timestamp);
        let popped = common.drain(unchanged_count..).map(|(_, variable)| variable);
        let mut reassigned: SmallVec<[_; 2]> = popped
            .filter(|&variable| self.contains(variable))
            .map(|variable| with_timestamp(&variable))
            .collect();
        reassigned.sort_unstable();
        common.extend(reassigned);
    }

    /// Replaces the current set with the set at the start of the block of `meet`.
    pub fn enter_block(&mut self, meet: AssignedMeet) {
        for variable in self.stack.drain(meet.base..) {
            self.timestamps[variable] = UNASSIGNED;
        }
        for (_, variable) in meet.common.into_iter().flatten() {
            self.insert(variable);
        }
    }
}
