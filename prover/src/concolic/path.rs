//! The record of one concolic execution: its path condition, inputs and loop summaries.
//!
//! A symbolic variable is a *delta* from the traced execution: in an argument, in the result of a
//! `read` or `nondet`, or in the trip count of a loop. So the all-zero model is the traced
//! execution, the constant term of an expression is its concrete value, and a model near zero is an
//! input near the traced one.

use std::ops::Range;

use imp_ir::{Block, Const, FuncId, IBig, Inst};
use rustc_hash::FxHashMap;

use super::symbolic::{Model, SymbolicExpr, SymbolicVar, evaluate_expr};

/// An instruction and the function that contains it.
pub(super) type InstSite = (FuncId, Inst);

/// A source of input integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Stream {
    Read,
    Nondet,
}

/// The predicate that a condition applies to its expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Predicate {
    IsZero,
    IsNonPositive,
}

/// What the outcome of a condition determines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum ConditionKind {
    /// The result of a comparison instruction, which is the outcome unless `negated`.
    Comparison { negated: bool },
    /// The instruction fails if the outcome is true.
    Failure,
    /// An edge case, such as `i64` overflow or the sign of a dividend.
    EdgeCase,
    /// Whether an array index equals this value, the successor of the concrete index.
    NextIndex(u8),
    /// Whether two programs print the same value.
    EqualOutput,
    /// Nothing: it defines a quotient or a boolean, and is never negated.
    Definition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum EventKind {
    /// The execution reached a loop header.
    LoopHeader,
    /// It evaluated a predicate of the value.
    Condition(Predicate, ConditionKind),
    /// It consumed the value from a stream.
    Input(Stream),
    /// It assigned the integer value to the tracer's slot with this index.
    Assignment(usize),
    /// It executed an operation that loop summarisation cannot model, such as a memory access.
    Opaque,
}

/// The finite differences of a value across the iterations of a summarised loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Differences {
    /// The change in the value since the previous iteration.
    pub first: i128,
    /// The change in `first` since the previous iteration.
    pub second: i128,
}

impl Differences {
    pub fn is_zero(self) -> bool {
        self == Differences::default()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Event {
    pub site: InstSite,
    pub kind: EventKind,
    pub value: SymbolicExpr,
    /// Zero outside a [`LoopSummary`].
    pub differences: Differences,
}

impl Event {
    /// Returns the concrete outcome, if this event is a condition.
    pub fn outcome(&self) -> Option<bool> {
        match self.kind {
            EventKind::Condition(Predicate::IsZero, _) => Some(self.value.constant == 0),
            EventKind::Condition(Predicate::IsNonPositive, _) => Some(self.value.constant <= 0),
            _ => None,
        }
    }

    pub fn is_input(&self) -> bool {
        matches!(self.kind, EventKind::Input(_))
    }

    pub fn is_assignment(&self) -> bool {
        matches!(self.kind, EventKind::Assignment(_))
    }

    /// Returns the goal that this condition evaluates to `outcome`.
    pub fn to_goal(&self, outcome: bool) -> Goal {
        Goal::Outcome(self.site, self.kind, outcome)
    }
}

/// Returns whether any of `events` consumes a value from a stream.
pub(super) fn has_input_event(events: &[Event]) -> bool {
    events.iter().any(Event::is_input)
}

/// What a new input derived from a path is intended to achieve.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Goal {
    /// The condition of this kind at this instruction has this outcome.
    Outcome(InstSite, EventKind, bool),
    /// The first of two programs keeps its path, and the second differs at this instruction.
    Divergence(InstSite),
    /// The product of two inputs at this instruction has its factorisation of this rank.
    Factorisation(InstSite, u8),
    /// The array index at this instruction increases by more than one.
    SkipIndex(InstSite),
    /// An iteration of the loop that starts at this instruction leaves the state unchanged.
    RepeatState(InstSite),
    /// Every iteration occurs twice, which creates loop summaries for the solver to extend.
    DuplicateIterations,
    /// Every iteration of a loop consumes the same input values.
    RepeatIteration,
    /// Two iterations with different input values alternate.
    AlternateIterations,
}

/// Consecutive iterations of a loop that took the same path. [`Path::events`] contains only the
/// first and the last of them.
#[derive(Clone, Debug)]
pub(super) struct LoopSummary {
    pub header: (FuncId, Block),
    /// The indices of the events of the last iteration.
    pub events: Range<usize>,
    /// The number of iterations after the first.
    pub repeat_count: u64,
    /// The symbolic delta of `repeat_count`.
    pub count_var: SymbolicVar,
    /// The change in each assigned value in the second iteration. If all are zero, the state
    /// repeats.
    pub deltas: Vec<SymbolicExpr>,
}

/// The events of one execution.
#[derive(Clone, Default)]
pub(super) struct Path {
    /// The arguments of `main`. Symbolic variable `i` is the delta of `args[i]`.
    pub args: Vec<Const>,
    pub events: Vec<Event>,
    pub loop_summaries: Vec<LoopSummary>,
    /// The minimum and maximum of each bounded symbolic variable.
    pub bounds: FxHashMap<SymbolicVar, [i128; 2]>,
    /// Whether some expression is a linear approximation of a non-linear value.
    pub is_approximate: bool,
    /// For each condition with no symbolic variable, the minimum distance to its other outcome.
    pub branch_distances: FxHashMap<Goal, i128>,
}

impl Path {
    /// Removes the events that do not depend on the input, and records their branch distances.
    pub fn remove_concrete_events(&mut self) {
        let is_retained = |event: &Event| match event.kind {
            EventKind::Condition(..) => !event.value.is_constant(),
            kind => matches!(kind, EventKind::LoopHeader | EventKind::Input(_)),
        };
        let mut new_indices = Vec::with_capacity(self.events.len() + 1);
        let mut retained_count = 0;
        for event in &self.events {
            new_indices.push(retained_count);
            if is_retained(event) {
                retained_count += 1;
            } else if let EventKind::Condition(_, kind) = event.kind
                && matches!(kind, ConditionKind::Comparison { .. } | ConditionKind::Failure)
            {
                let goal = event.to_goal(event.outcome() != Some(true));
                let distance = self.branch_distances.entry(goal).or_insert(i128::MAX);
                *distance = event.value.constant.saturating_abs().min(*distance);
            }
        }
        new_indices.push(retained_count);
        self.events.retain(is_retained);
        self.events.shrink_to_fit();
        for LoopSummary { events, .. } in &mut self.loop_summaries {
            *events = new_indices[events.start]..new_indices[events.end];
        }
    }

    /// Returns the values that the events in `range` consume from `stream`, evaluated under
    /// `model`.
    pub fn evaluate_inputs(
        &self,
        range: Range<usize>,
        stream: Stream,
        model: &Model,
    ) -> Option<Vec<IBig>> {
        let inputs =
            self.events[range].iter().filter(|event| event.kind == EventKind::Input(stream));
        inputs.map(|input| evaluate_expr(&input.value, model).map(IBig::from)).collect()
    }
}
