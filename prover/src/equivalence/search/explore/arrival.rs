//! Ends a path at a node, and reduces its state to what the rest of the run depends on.

use super::{Arrival, Explorer, Path, Status, measure_state};
use crate::equivalence::checker::{Command, SIDES, SOURCE};
use crate::equivalence::outcome::{Cause, Obstacle};
use crate::equivalence::search::injection::{Bug, is_injected};
use crate::symbolic::Machine;

/// Maximum depth of the call stack at a node. Recursion that does not run as a loop would create
/// nodes at every depth.
const MAX_NODE_DEPTH: usize = 8;

/// A longer private object is published before a node, since each element adds to the invariant.
const MAX_PRIVATE_LENGTH: usize = 256;

impl Explorer<'_, '_, '_> {
    pub(super) fn arrive_at_node(
        &mut self,
        path: &mut Path,
        is_one_sided: bool,
    ) -> Result<Status, Obstacle> {
        self.cx.charge_work(4 * measure_state(&path.state))?;
        for side in SIDES {
            if path.state.machines[side].frames.len() > MAX_NODE_DEPTH {
                return Err(self.locate_obstacle(path, Cause::UnmatchedCall));
            }
            self.cx.structures[side].remove_dead_vars(&mut path.state.machines[side]);
            let is_reachable = mark_reachable_objects(&path.state.machines[side]);
            for (id, &is_reachable) in (0..).zip(&is_reachable) {
                let Some(object) = path.state.machines[side].object(id) else { continue };
                let is_escaping = object.elements.as_ref().is_some_and(|elements| {
                    elements.len() > MAX_PRIVATE_LENGTH
                        || self.cx.escaping_sites.contains(&(side, object.site))
                });
                if !is_reachable
                    && (side == SOURCE || !object.needs_free() || is_injected(Bug::DropsLeak))
                {
                    path.state.machines[side].objects[id as usize] = None;
                } else if is_escaping {
                    self.publish_object(path, side, id)?;
                }
            }
        }
        let (command_index, state) = (self.result.script.len(), path.state.clone());
        self.result.arrivals.push(Arrival {
            command_index,
            state,
            phase: path.phase,
            is_one_sided,
            guard: path.guard,
        });
        self.result.script.push(Command::Finish);
        Ok(Status::Closed)
    }
}

/// Returns, for each private object of `machine`, whether a variable leads to it.
fn mark_reachable_objects(machine: &Machine) -> Vec<bool> {
    let mut is_reachable = vec![false; machine.objects.len()];
    let vars = machine.frames.iter().flat_map(|frame| frame.vars.values());
    let mut worklist: Vec<u32> = vars.filter_map(|value| value.object).collect();
    while let Some(id) = worklist.pop() {
        if !std::mem::replace(&mut is_reachable[id as usize], true) {
            let elements =
                machine.object(id).into_iter().flat_map(|it| it.elements.iter().flatten());
            worklist.extend(elements.filter_map(|element| element.object));
        }
    }
    is_reachable
}
