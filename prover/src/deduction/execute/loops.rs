//! Loops, by k-induction (Sheeran, Singh and Stålmarck, 2000).
//!
//! The *head* of an iteration is the code up to the loop's cut point, which has its invariants, and
//! the *tail* is the rest. With k = 0 this is Hoare's rule:
//!
//! ```text
//! check head                                        the invariants hold on entry
//! forget what the loop modifies; assume head
//! check tail                                        its exits continue the program
//! check head                                        the invariants are preserved
//! ```
//!
//! With k > 0, the first k iterations are checked from the entry, and k more are assumed after the
//! state is forgotten. Any assertion in the loop is then part of the induction hypothesis.

use imp_ir::Block;

use super::{ExecutionResult, Executor, MAX_STATES, Mode, Outflow, Region, Role, Values};
use crate::deduction::state::{State, merge_states};
use crate::deduction::structure::{FunctionStructure, LoopRef, LoopStructure};

/// Maximum number of states for which a loop is executed separately.
const MAX_ENTRY_STATES: usize = 4;

impl Executor<'_> {
    /// Executes the loop `structure` from `states`, and returns the states on its exit edges.
    pub(super) fn execute_loop(
        &mut self,
        function: &FunctionStructure,
        structure: &LoopStructure,
        states: Vec<State>,
    ) -> ExecutionResult<Vec<(Block, State)>> {
        let this_loop = LoopRef { function, structure };
        // Only assertions gain from induction over a loop that has a summary.
        let depth = if structure.counter.is_some() && !structure.has_assertion {
            0
        } else {
            self.settings.induction_depth
        };
        let mut exits = Vec::new();
        for mut entry in merge_states(&mut self.logic, states, MAX_ENTRY_STATES) {
            for (header, components) in
                function.rankings.values().filter(|it| it.0 == structure.header)
            {
                (0..components.len()).for_each(|index| {
                    _ = entry.vars.remove(&function.get_ranking_ghost(*header, index))
                });
            }
            entry.dead_vars.retain(|var, _| !structure.assigned_vars.contains(var));
            self.check_first_iterations(this_loop, depth, entry.clone(), &mut exits)?;
            let summary = if depth == 0 { self.begin_summary(this_loop, &mut entry) } else { None };
            let outflow =
                self.check_arbitrary_iteration(this_loop, depth, entry, summary.is_some())?;
            match summary {
                Some(summary) => exits.extend(self.finish_summary(this_loop, summary, outflow)),
                None => exits.extend(outflow.exits),
            }
        }
        Ok(exits)
    }

    /// The base case: checks `count` iterations from `entry`, and the head of the next.
    fn check_first_iterations(
        &mut self,
        this_loop: LoopRef,
        count: usize,
        entry: State,
        exits: &mut Vec<(Block, State)>,
    ) -> ExecutionResult<()> {
        let mut states = vec![entry];
        let mut role = Role::Entry;
        for _ in 0..count {
            states = self.check_head(this_loop, role, Values::new(), states)?;
            let outflow = self.execute_tail(this_loop, states)?;
            exits.extend(outflow.exits);
            (states, role) = (outflow.arrivals, Role::Preservation);
        }
        if !matches!(self.mode, Mode::Assume { .. }) {
            self.check_head(this_loop, role, Values::new(), states)?;
        }
        Ok(())
    }

    /// The inductive step: assumes `depth` iterations from an arbitrary state, and checks the next.
    /// Returns the outflow of its tail.
    fn check_arbitrary_iteration(
        &mut self,
        this_loop: LoopRef,
        depth: usize,
        mut state: State,
        is_summarised: bool,
    ) -> ExecutionResult<Outflow> {
        let LoopRef { function, structure } = this_loop;
        if !is_summarised {
            self.forget_loop_state(this_loop, &mut state);
        }
        state.relies_on_invariant |= structure.cut_point.is_some();
        let is_quantifier = structure.counter.is_some_and(|counter| counter.is_bound_variable);
        if !is_quantifier && !self.assume_known_invariants(function, structure.header, &mut state) {
            return Ok(Outflow::default());
        }
        let values = self.list_values(function, &state);
        let mode = match self.mode {
            Mode::Assume { .. } => self.mode,
            Mode::Check { .. } | Mode::Context => Mode::Assume { may_unfold: true },
        };
        let states = self.with_mode(mode, |this| {
            let mut states = this.execute_head(this_loop, vec![state])?;
            for _ in 0..depth {
                let mut arrivals = this.execute_tail(this_loop, states)?.arrivals;
                arrivals
                    .retain_mut(|it| this.assume_known_invariants(function, structure.header, it));
                states = this.execute_head(this_loop, arrivals)?;
            }
            Ok(states)
        })?;
        let outflow = self.execute_tail(this_loop, states)?;
        if !matches!(self.mode, Mode::Assume { .. }) {
            self.check_head(this_loop, Role::Preservation, values, outflow.arrivals.clone())?;
        }
        Ok(outflow)
    }

    fn forget_loop_state(&mut self, LoopRef { function, structure }: LoopRef, state: &mut State) {
        self.forget_side_effects(&structure.side_effects, state);
        for &var in &structure.assigned_vars {
            state.vars.remove(&var);
            if function.live_in[structure.header].contains(var) {
                self.read_operand(function, var.into(), state);
            }
        }
    }

    /// Checks the candidates and the head in `states`, which are at the header.
    fn check_head(
        &mut self,
        this_loop: LoopRef,
        role: Role,
        values: Values,
        states: Vec<State>,
    ) -> ExecutionResult<Vec<State>> {
        for state in &states {
            self.check_candidates(this_loop.function, this_loop.structure.header, state)?;
        }
        let outer_role = self.role.replace((role, values));
        let states = self.execute_head(this_loop, states);
        self.role = outer_role;
        states
    }

    fn execute_head(
        &mut self,
        LoopRef { function, structure }: LoopRef,
        mut states: Vec<State>,
    ) -> ExecutionResult<Vec<State>> {
        states.retain_mut(|state| self.assume_candidates(function, structure.header, state));
        if structure.cut_point.is_none() {
            return Ok(states);
        }
        let head = Region {
            loop_id: Some(structure.id),
            start: (structure.header, 0),
            stop: structure.cut_point,
        };
        let arrivals = self.execute_region(function, head, states)?.arrivals;
        Ok(merge_states(&mut self.logic, arrivals, MAX_STATES))
    }

    fn execute_tail(
        &mut self,
        LoopRef { function, structure }: LoopRef,
        states: Vec<State>,
    ) -> ExecutionResult<Outflow> {
        let start =
            structure.cut_point.map_or((structure.header, 0), |(block, index)| (block, index + 1));
        self.execute_region(
            function,
            Region { loop_id: Some(structure.id), start, stop: None },
            states,
        )
    }
}
