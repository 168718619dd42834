//! Dynamic loop summarisation, which makes trip counts symbolic and accelerates long loops
//! (Godefroid and Luchaup, "Automatic partial loop summarization in dynamic test generation",
//! 2011).
//!
//! When two consecutive iterations take the same path, each value is assumed to be an induction
//! variable. After `k` more iterations it is `value + k × delta`, and the solver can choose `k`. A
//! linear condition that holds in the first and the last iteration holds in all between, so only
//! those two are kept. An "iteration" here may span several visits to the loop header, as when odd
//! and even visits take different paths.

use std::ops::Range;

use cranelift_entity::EntityRef;
use imp_ir::{Block, Global, Var};

use super::{HeaderVisit, Tracer};
use crate::concolic::MAX_EXECUTION_STEPS;
use crate::concolic::path::{
    Differences, Event, EventKind, LoopSummary, Predicate, Stream, has_input_event,
};
use crate::concolic::symbolic::{Model, SymbolicExpr, SymbolicVar, decode_const};

/// The maximum number of loop-header visits that one iteration may span.
const MAX_PERIOD: usize = 16;

/// A loop that accumulates its input values is traced exactly until an expression has this many
/// terms, and is summarised after that.
const MAX_ACCUMULATED_TERMS: usize = 12;

/// Two consecutive iterations that took the same path. The later one has just completed.
struct IterationPair {
    /// The index, in the frame's `header_visits`, of the start of the later iteration.
    visit_index: usize,
    /// The event indices of each iteration.
    earlier: Range<usize>,
    later: Range<usize>,
    /// The symbolic variables created in the earlier iteration, or in those that it summarises.
    earlier_vars: Range<SymbolicVar>,
    /// The number of instructions in the later iteration.
    step_count: u64,
    /// The index of the summary whose last iteration is the earlier one, if there is one.
    summary_index: Option<usize>,
}

impl Tracer<'_> {
    /// Records a visit to `header`, and summarises or accelerates its loop if possible. Returns
    /// `false` if the loop appears not to exit within [`MAX_EXECUTION_STEPS`].
    pub(super) fn visit_loop_header(&mut self, header: Block) -> bool {
        let visit_count = self.frame().header_visits.len();
        let mut recent_visits = (visit_count.saturating_sub(MAX_PERIOD)..visit_count).rev();
        if let Some(pair) = recent_visits.find_map(|index| self.match_iterations(header, index)) {
            let is_predictable = self.extend_summary(header, &pair);
            if is_predictable && !self.accelerate_loop(pair.step_count) {
                return false;
            }
        }
        let visit = HeaderVisit {
            header,
            event_count: self.path.events.len(),
            symbolic_var_count: self.symbolic_var_count,
            step_count: self.step_count,
        };
        self.frame_mut().header_visits.push(visit);
        self.record_event(EventKind::LoopHeader, SymbolicExpr::default());
        true
    }

    /// Returns the iteration since the header visit at `visit_index` and the iteration before it,
    /// if they can be summarised together.
    fn match_iterations(&mut self, header: Block, visit_index: usize) -> Option<IterationPair> {
        let visits = &self.frame().header_visits;
        let middle = visits[visit_index];
        if middle.header != header {
            return None;
        }
        let later = middle.event_count..self.path.events.len();
        let earlier = middle.event_count.checked_sub(later.len())?..middle.event_count;
        let first =
            visits[visits.binary_search_by_key(&earlier.start, |visit| visit.event_count).ok()?];
        let later_events = &self.path.events[later.clone()];
        let event_pairs = self.path.events[earlier.clone()].iter().zip(later_events);
        let match_count =
            event_pairs.take_while(|(a, b)| events_match(a, b, first.symbolic_var_count)).count();
        self.work += match_count / 4;
        if match_count < later.len() {
            return None;
        }

        let mut summary_index = None;
        for (index, LoopSummary { events, .. }) in self.path.loop_summaries.iter().enumerate().rev()
        {
            if events.end <= earlier.start {
                break;
            } else if *events == earlier {
                summary_index = Some(index);
            } else if has_input_event(&self.path.events[events.clone()]) {
                return None;
            }
        }
        let earlier_vars = first.symbolic_var_count..middle.symbolic_var_count;
        if summary_index.is_none() && needs_distinct_inputs(later_events, &earlier_vars) {
            return None;
        }
        let step_count = self.step_count - middle.step_count;
        Some(IterationPair { visit_index, earlier, later, earlier_vars, step_count, summary_index })
    }

    /// Makes the later iteration of `pair` the last iteration of a summary. Returns whether every
    /// value has a constant second difference, so that it can be extrapolated.
    fn extend_summary(&mut self, header: Block, pair: &IterationPair) -> bool {
        let mut summary = match pair.summary_index {
            Some(index) => self.path.loop_summaries.remove(index),
            None => self.create_summary(header, pair),
        };
        summary.repeat_count += 1;
        let is_nested = |inner: &mut LoopSummary| inner.events.end > pair.earlier.start;
        while self.path.loop_summaries.pop_if(is_nested).is_some() {}

        let (prefix, later) = self.path.events.split_at_mut(pair.later.start);
        let mut is_predictable = summary.repeat_count >= 3;
        for (old, new) in prefix[pair.earlier.clone()].iter().zip(later) {
            let first = new.value.constant.saturating_sub(old.value.constant).max(-i128::MAX);
            let second = match summary.repeat_count {
                1 => 0,
                _ => first.saturating_sub(old.differences.first),
            };
            is_predictable &= second == old.differences.second && new.kind != EventKind::Opaque;
            self.path.is_approximate |= second != 0;
            new.differences = Differences { first, second };
            new.value.retain_variables(|var| !pair.earlier_vars.contains(&var));
            new.value.set_coefficient(summary.count_var, first);
        }
        self.previous_iteration.clear();
        if pair.summary_index.is_some() {
            self.previous_iteration.extend(self.path.events.drain(pair.earlier.clone()));
        }
        let visit_count = pair.visit_index + usize::from(pair.summary_index.is_none());
        self.frame_mut().header_visits.truncate(visit_count);
        self.work += pair.later.len() / 2;
        self.path.loop_summaries.push(summary);
        self.update_symbolic_values(pair.step_count);
        is_predictable
    }

    fn create_summary(&mut self, header: Block, pair: &IterationPair) -> LoopSummary {
        let [earlier, later] =
            [&pair.earlier, &pair.later].map(|range| &self.path.events[range.clone()]);
        let assignments = earlier.iter().zip(later).filter(|(old, _)| old.is_assignment());
        LoopSummary {
            header: (self.site.0, header),
            events: pair.later.clone(),
            repeat_count: 0,
            deltas: assignments
                .filter_map(|(old, new)| new.value.checked_sub(&old.value))
                .collect(),
            count_var: self.create_symbolic_var(),
        }
    }

    /// Bounds the trip count of the newest summary, whose iterations each have `iteration_steps`
    /// instructions, and sets the assigned slots to their expressions in its last iteration.
    fn update_symbolic_values(&mut self, iteration_steps: u64) {
        let summary = self.path.loop_summaries.last().expect("a loop was just summarised");
        let max_increase = MAX_EXECUTION_STEPS.saturating_sub(self.step_count) / iteration_steps;
        let max_decrease = summary.repeat_count as i128 - 1;
        self.path.bounds.insert(summary.count_var, [-max_decrease, max_increase.into()]);
        for Event { kind, value, .. } in &self.path.events[summary.events.clone()] {
            // The slots of the calls that the iteration made no longer exist.
            if let &EventKind::Assignment(slot) = kind
                && let Some(expr) = self.slots.get_mut(slot)
            {
                expr.clone_from(value);
            }
        }
    }

    /// Sets the interpreter's variables to their values in the last iteration of the newest
    /// summary.
    fn update_concrete_values(&mut self) {
        let summary = self.path.loop_summaries.last().expect("a loop was just summarised");
        let first_slot = self.frame().first_slot;
        for Event { kind, value, .. } in &self.path.events[summary.events.clone()] {
            let &EventKind::Assignment(slot) = kind else { continue };
            if (first_slot..self.slots.len()).contains(&slot) {
                let var = Var::new(slot - first_slot);
                let ty = self.module.funcs[self.site.0][var].ty;
                self.stepper.set_var(var, decode_const(ty, value.constant).map(Into::into));
            } else if slot < first_slot {
                let global = Global::new(slot);
                if let Some(value) = decode_const(self.module.globals[global].ty, value.constant) {
                    self.stepper.set_global(global, value.into());
                }
            }
        }
    }

    /// Skips the iterations that would take the same path as the one just summarised, which had
    /// `iteration_steps` instructions. Returns `false` if they exceed [`MAX_EXECUTION_STEPS`].
    fn accelerate_loop(&mut self, iteration_steps: u64) -> bool {
        let summary_index = self.path.loop_summaries.len() - 1;
        let LoopSummary { ref events, count_var, .. } = self.path.loop_summaries[summary_index];
        let iteration = &self.path.events[events.clone()];
        let [reads, nondets] = [Stream::Read, Stream::Nondet].map(|stream| {
            self.path.evaluate_inputs(events.clone(), stream, &Model::default()).unwrap_or_default()
        });
        let limit = MAX_EXECUTION_STEPS.saturating_sub(self.step_count) / iteration_steps + 1;
        let mut skip_count = self.streams.count_repeats(&reads, &nondets).min(limit);
        for event in iteration {
            skip_count = count_stable_iterations(event, skip_count);
        }
        if skip_count == limit {
            return false;
        }
        let extrapolated: Option<Vec<_>> = (self.previous_iteration.iter().zip(iteration))
            .map(|(old, new)| extrapolate_event(old, new, count_var, skip_count.into()))
            .collect();
        if let Some(extrapolated) = extrapolated
            && skip_count > 0
        {
            self.path.events.splice(events.clone(), extrapolated);
            self.path.loop_summaries[summary_index].repeat_count += skip_count;
            self.streams.skip_repeats(&reads, &nondets, skip_count);
            self.step_count += skip_count * iteration_steps;
            self.update_symbolic_values(iteration_steps);
            self.update_concrete_values();
        }
        true
    }
}

/// Returns whether `a` and `b` are corresponding events of two iterations that took the same path.
/// The variables below `first_new_var` were created before both iterations.
fn events_match(a: &Event, b: &Event, first_new_var: SymbolicVar) -> bool {
    (a.site, a.kind, a.outcome()) == (b.site, b.kind, b.outcome())
        && match a.kind {
            EventKind::Input(_) => a.value.constant == b.value.constant,
            // Conditions on different inputs, such as successive elements, are negated separately.
            EventKind::Condition(..) => {
                b.value.variables().all(|var| var >= first_new_var || a.value.coefficient(var) != 0)
            }
            _ => true,
        }
}

/// Returns whether each iteration needs its own symbolic inputs: `iteration` may store an input to
/// memory, or it accumulates one of `previous_vars`, the variables of the iteration before it.
fn needs_distinct_inputs(iteration: &[Event], previous_vars: &Range<SymbolicVar>) -> bool {
    let assignments = iteration.iter().filter(|event| event.is_assignment());
    let mut assigned_vars = assignments.flat_map(|event| event.value.variables());
    let accumulates = assigned_vars.any(|var| previous_vars.contains(&var))
        && iteration.iter().all(|event| event.value.terms().len() < MAX_ACCUMULATED_TERMS);
    let may_store =
        has_input_event(iteration) && iteration.iter().any(|event| event.kind == EventKind::Opaque);
    accumulates || may_store
}

/// Returns `value` after `count` more iterations with the given `differences`.
fn extrapolate_value(value: i128, differences: Differences, count: i128) -> Option<i128> {
    let linear = differences.first.checked_mul(count)?;
    let quadratic = differences.second.checked_mul(count * (count + 1) / 2)?;
    value.checked_add(linear)?.checked_add(quadratic).filter(|&sum| sum != i128::MIN)
}

/// Returns a number of further iterations, at most `max_count`, for which the outcome of `event`
/// does not change.
fn count_stable_iterations(event: &Event, max_count: u64) -> u64 {
    let EventKind::Condition(predicate, _) = event.kind else { return max_count };
    let value = event.value.constant;
    // The outcome is unchanged while `sign × value + offset ≤ 0`.
    let (sign, offset) = match predicate {
        Predicate::IsZero if value != 0 => (-value.signum(), 1),
        Predicate::IsZero => return if event.differences.is_zero() { max_count } else { 0 },
        Predicate::IsNonPositive if value <= 0 => (1, 0),
        Predicate::IsNonPositive => (-1, 1),
    };
    // Clamping the second difference gives a convex upper bound, so binary search applies.
    let differences = Differences {
        first: sign * event.differences.first,
        second: event.differences.second.saturating_mul(sign).max(0),
    };
    let is_stable = |count: u64| {
        extrapolate_value(sign * value + offset, differences, count.into()).is_some_and(|n| n <= 0)
    };
    if is_stable(max_count) {
        return max_count;
    }
    let (mut low, mut high) = (0, max_count);
    while low < high {
        let middle = (low + high).div_ceil(2);
        if is_stable(middle) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    low
}

/// Returns the event `new` as it will be after `count` more iterations. `old` is the same event in
/// the previous iteration, and `count_var` is the trip-count variable of their summary.
fn extrapolate_event(
    old: &Event,
    new: &Event,
    count_var: SymbolicVar,
    count: i128,
) -> Option<Event> {
    let mut delta = new.value.checked_sub(&old.value)?;
    delta.retain_variables(|var| var < count_var && new.value.coefficient(var) != 0);
    let mut value = new.value.checked_add_scaled(count, &delta)?;
    value.constant = extrapolate_value(new.value.constant, new.differences, count)?;
    let Differences { first, second } = new.differences;
    let first = extrapolate_value(first, Differences { first: second, second: 0 }, count)?;
    value.set_coefficient(count_var, first);
    Some(Event { value, differences: Differences { first, second }, ..*new })
}
