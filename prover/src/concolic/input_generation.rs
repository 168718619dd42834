//! Derives new inputs from a traced path, by negating a condition or by repeating loop iterations.

use std::ops::Range;

use imp_interp::{INFINITE_REPEAT_COUNT, Sequence};
use imp_ir::Const;
use rustc_hash::FxHashSet;

use super::input::TestInput;
use super::path::{Event, EventKind, LoopSummary, Path, Predicate, Stream, has_input_event};
use super::symbolic::{
    Model, SymbolicExpr, SymbolicVar, decode_const, encode_const, evaluate_expr, make_offset_var,
};
use crate::presburger::Budget;
use crate::presburger::{Constraint, solve_constraints};

impl Event {
    /// Returns the constraint that the condition has the outcome `outcome`.
    fn to_constraint(&self, outcome: bool) -> Option<Constraint> {
        let EventKind::Condition(predicate, _) = self.kind else { return None };
        let value = &self.value;
        let sign = value.constant.signum();
        let approaches_zero = sign * self.differences.first.signum() < 0;
        Some(match (predicate, outcome) {
            (Predicate::IsZero, true) => Constraint::Zero(value.clone()),
            // The sign is preserved, so that more iterations of `while i != n` do not skip `n`.
            (Predicate::IsZero, false) if approaches_zero => {
                Constraint::NonPositive(value.checked_affine(-sign, 1)?)
            }
            (Predicate::IsZero, false) => Constraint::NonZero(value.clone()),
            (Predicate::IsNonPositive, true) => Constraint::NonPositive(value.clone()),
            (Predicate::IsNonPositive, false) => {
                Constraint::NonPositive(value.checked_affine(-1, 1)?)
            }
        })
    }
}

impl LoopSummary {
    /// Returns the symbolic number of iterations between the first and the last.
    fn omitted_iteration_count(&self) -> SymbolicExpr {
        make_offset_var(self.count_var, self.repeat_count as i128 - 1)
    }
}

impl Path {
    /// Returns an input that follows this path up to the condition at `event_index`, and then takes
    /// the opposite outcome of that condition.
    pub fn negate_condition(&self, event_index: usize, budget: &mut Budget) -> Option<TestInput> {
        let event = &self.events[event_index];
        let negation = event.to_constraint(!event.outcome()?)?;
        let is_approximate_root = self.is_approximate && matches!(negation, Constraint::Zero(_));
        let mut model = self.solve_with_prefix(event_index, vec![negation], budget);
        if model.is_none() && is_approximate_root {
            // A tangent rarely has an integer root. Crossing zero is one step of Newton's method.
            let crossing = event.value.checked_scale(event.value.constant.signum())?;
            model = self.solve_with_prefix(
                event_index,
                vec![Constraint::NonPositive(crossing)],
                budget,
            );
        }
        self.build_input(event_index, &model?, 1)
    }

    /// Returns an input that follows this path up to the array index at `event_index`, and skips the
    /// successor of that index, which a stride may make infeasible.
    pub fn skip_next_index(&self, event_index: usize, budget: &mut Budget) -> Option<TestInput> {
        let beyond_next = self.events[event_index].value.checked_affine(-1, 1)?;
        self.solve_for_input(event_index, vec![Constraint::NonPositive(beyond_next)], budget)
    }

    /// Returns an input that follows this path up to event `end`, and satisfies `constraints`.
    pub fn solve_for_input(
        &self,
        end: usize,
        constraints: Vec<Constraint>,
        budget: &mut Budget,
    ) -> Option<TestInput> {
        self.build_input(end, &self.solve_with_prefix(end, constraints, budget)?, 1)
    }

    /// Returns an input on which the second iteration of `summary` leaves the state unchanged and
    /// is repeated forever.
    pub fn repeat_state(&self, summary: &LoopSummary, budget: &mut Budget) -> Option<TestInput> {
        let mut constraints: Vec<_> =
            summary.deltas.iter().cloned().map(Constraint::Zero).collect();
        constraints.push(Constraint::Zero(summary.omitted_iteration_count()));
        let model = self.solve_with_prefix(summary.events.end, constraints, budget)?;
        self.repeat_events(summary.events.clone(), &model)
    }

    /// Returns the input for `model` in which the input values of the events in `range` repeat
    /// forever.
    pub fn repeat_events(&self, range: Range<usize>, model: &Model) -> Option<TestInput> {
        let mut input = self.build_input(range.end, model, 1)?;
        input.reads.push(
            &self.evaluate_inputs(range.clone(), Stream::Read, model)?,
            INFINITE_REPEAT_COUNT,
        );
        input
            .nondets
            .push(&self.evaluate_inputs(range, Stream::Nondet, model)?, INFINITE_REPEAT_COUNT);
        Some(input)
    }

    /// Returns an input on which the first two consecutive iterations with different `nondet`
    /// values alternate forever.
    pub fn alternate_iterations(&self) -> Option<TestInput> {
        let starts: Vec<_> = self.iteration_starts().collect();
        let nondets = |range| self.evaluate_inputs(range, Stream::Nondet, &Model::default());
        let window = starts
            .windows(3)
            .find(|window| nondets(window[0]..window[1]) != nondets(window[1]..window[2]))?;
        self.repeat_events(window[0]..window[2], &Model::default())
    }

    /// Returns an input on which each iteration occurs twice, and so becomes a loop summary.
    pub fn duplicate_iterations(&self) -> Option<TestInput> {
        self.build_input(self.events.len(), &Model::default(), 2)
    }

    /// Returns the event indices of the first complete iteration that consumes input.
    pub fn find_first_input_iteration(&self) -> Option<Range<usize>> {
        let bounds = self.iteration_starts().zip(self.iteration_starts().skip(1));
        bounds
            .map(|(start, end)| start..end)
            .find(|range| has_input_event(&self.events[range.clone()]))
    }

    fn iteration_starts(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.events.len()).filter(|&index| self.events[index].kind == EventKind::LoopHeader)
    }

    /// Solves `constraints` together with the conditions before event `end` that transitively share
    /// variables with them. The independent conditions still hold, since their variables stay zero.
    fn solve_with_prefix(
        &self,
        end: usize,
        mut constraints: Vec<Constraint>,
        budget: &mut Budget,
    ) -> Option<Model> {
        let mut related_vars: FxHashSet<_> =
            constraints.iter().flat_map(|constraint| constraint.expr().variables()).collect();
        let mut pending: Vec<_> = self.events[..end].iter().rev().collect();
        let mut previous_count = 0;
        while previous_count < related_vars.len() {
            previous_count = related_vars.len();
            if !budget.try_charge(pending.len() / 8) {
                return None;
            }
            for event in std::mem::take(&mut pending) {
                let Some(outcome) = event.outcome() else { continue };
                if event.value.variables().any(|var| related_vars.contains(&var)) {
                    related_vars.extend(event.value.variables());
                    if let Some(constraint) = event.to_constraint(outcome) {
                        constraints.push(constraint);
                    }
                } else {
                    pending.push(event);
                }
            }
        }
        for var in related_vars {
            let Some(&[min, max]) = self.bounds.get(&var) else { continue };
            constraints.push(Constraint::NonPositive(make_offset_var(var, -max)));
            constraints.push(Constraint::NonPositive(SymbolicExpr::from_terms(min, [(var, -1)])));
        }
        solve_constraints(constraints, budget).ok()
    }

    /// Returns the input for `model`, with the stream values of the events before `end`. The values
    /// of each iteration outside a summary occur `copy_count` times.
    fn build_input(&self, end: usize, model: &Model, copy_count: u64) -> Option<TestInput> {
        let apply_delta = |(var, arg): (SymbolicVar, &Const)| match model.get(&var) {
            Some(&delta) => decode_const(arg.ty(), encode_const(arg)?.checked_add(delta)?),
            None => Some(arg.clone()),
        };
        Some(TestInput {
            args: self.args.iter().enumerate().map(apply_delta).collect::<Option<_>>()?,
            reads: self.build_sequence(end, Stream::Read, model, copy_count)?,
            nondets: self.build_sequence(end, Stream::Nondet, model, copy_count)?,
        })
    }

    /// Returns the values of `stream` for [`Path::build_input`].
    fn build_sequence(
        &self,
        end: usize,
        stream: Stream,
        model: &Model,
        copy_count: u64,
    ) -> Option<Sequence> {
        let mut sequence = Sequence::default();
        let append_iterations = |mut sequence: Sequence, range: Range<usize>| {
            let mut start = range.start;
            for chunk in self.events[range].chunk_by(|_, next| next.kind != EventKind::LoopHeader) {
                let count = if chunk[0].kind == EventKind::LoopHeader { copy_count } else { 1 };
                sequence
                    .push(&self.evaluate_inputs(start..start + chunk.len(), stream, model)?, count);
                start += chunk.len();
            }
            Some(sequence)
        };
        let mut start = 0;
        for summary in self.loop_summaries.iter().filter(|summary| summary.events.start < end) {
            // Only the last iteration has symbolic inputs. The omitted ones keep the traced values.
            let traced = self.evaluate_inputs(summary.events.clone(), stream, &Model::default())?;
            if traced.is_empty() {
                continue;
            }
            sequence = append_iterations(sequence, start..summary.events.start)?;
            let omitted_count = evaluate_expr(&summary.omitted_iteration_count(), model)?;
            sequence.push(&traced, omitted_count.try_into().ok()?);
            start = summary.events.end.min(end);
            sequence.push(&self.evaluate_inputs(summary.events.start..start, stream, model)?, 1);
        }
        append_iterations(sequence, start..end)
    }
}
