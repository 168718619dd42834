//! Computes a loop invariant without iteration, by havocking the dimensions that the loop may modify.

use imp_analysis::Undefinedness;

use super::TransferFunction;
use crate::absint::numeric::{
    AbstractState, AbstractValue, Dim, Feasible, Field, Ghost, WideningHints,
};
use crate::absint::partition::{PartitionedState, join_all};
use crate::absint::preanalysis::LoopInfo;

/// A loop, and a state in which every dimension that it may modify is havocked.
pub(in crate::absint) struct HavockedLoop {
    header_index: usize,
    last_index: usize,
    state: AbstractState,
}

impl TransferFunction<'_> {
    /// Returns `entry`, the fact at the header of a reducible loop, with each dimension that the
    /// loop may modify either unchanged or assigned an arbitrary value.
    pub(super) fn havoc_modified_dims(
        &self,
        loop_info: &LoopInfo,
        entry: &PartitionedState,
    ) -> PartitionedState {
        let LoopInfo { header_index, last_index, .. } = *loop_info;
        let mut havocked_loops = self.havocked_loops.borrow_mut();
        let is_enclosing = |outer: &HavockedLoop| {
            outer.header_index < header_index && last_index <= outer.last_index
        };
        while havocked_loops.pop_if(|outer| !is_enclosing(outer)).is_some() {}

        let states = entry.states().filter_map(|state| {
            let mut dims = select_dims_to_havoc(loop_info, state, havocked_loops.last());
            if self.info.tracks_memory() {
                dims.retain(|dim| !dim.is_ghost());
                dims.extend(state.find_ghosts(|it| may_invalidate(loop_info, it), self.budget));
            }
            self.havoc_dims(state, &dims).ok()
        });
        let Some(state) = join_all(states, self.budget) else { return PartitionedState::default() };
        havocked_loops.push(HavockedLoop { header_index, last_index, state: state.clone() });
        PartitionedState::from_state(state)
    }

    /// Returns `before` with each of `dims` either unchanged or assigned an arbitrary value.
    fn havoc_dims(&self, before: &AbstractState, dims: &[Dim]) -> Feasible<AbstractState> {
        let mut after = before.clone();
        after.forget(dims, self.budget)?;
        for &dim in dims {
            let mut flags = before.value(dim).undefinedness;
            if let Some(var) = dim.as_var()
                && let Some(&possible) = self.info.maybe_unassigned.variables.get(&var)
            {
                flags |= possible & Undefinedness::UNDEF;
            }
            after.set_value(dim, AbstractValue::TOP.with_undefinedness(flags));
        }
        Ok(after)
    }
}

/// Returns whether the value of `ghost` on entry to the loop may be invalid in a later iteration.
fn may_invalidate(loop_info: &LoopInfo, ghost: Ghost) -> bool {
    match ghost {
        Ghost::Field(_, field) if Field::INITIALISATION.contains(&field) => {
            loop_info.may_redefine(ghost)
        }
        _ => loop_info.may_modify(Dim::Ghost(ghost)),
    }
}

/// Returns the dimensions that the loop may modify, except for some that are already havocked in
/// `state`. Those that have not changed since the header of `enclosing_loop` are, and omitting them
/// makes the cost of a deep loop nest linear.
fn select_dims_to_havoc(
    loop_info: &LoopInfo,
    state: &AbstractState,
    enclosing_loop: Option<&HavockedLoop>,
) -> Vec<Dim> {
    let max_count = loop_info.blocks().len();
    match enclosing_loop.and_then(|outer| state.try_diff_dims(&outer.state, max_count)) {
        Some(dims) => dims.into_iter().filter(|&dim| loop_info.may_modify(dim)).collect(),
        None => loop_info.collect_modified_dims(),
    }
}
