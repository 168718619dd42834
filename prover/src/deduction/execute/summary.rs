//! Summarises a counted loop by a quantifier over its completed iterations.
//!
//! ```text
//! for (i := s; ...; i++) { ...; a[i] := e }       s <= i, and for each k with s <= k < i:
//!                                                 iteration k reached its back edge, and a[k] = e
//! ```
//!
//! This gives `forall` and `exists`, which are lowered to such loops, their meaning. It also covers
//! loops that search, fill or copy an array, with no annotation.

use imp_ir::{Block, Op, Type};

use super::instructions::is_modelled_element;
use super::{Executor, Outflow};
use crate::deduction::arrays::{SPLICE, make_select};
use crate::deduction::logic::isolate_variable;
use crate::deduction::state::State;
use crate::deduction::structure::{Counter, LoopRef};
use crate::symbolic::{Operator, Sort, Term};

/// A loop whose arbitrary iteration is being executed.
pub(super) struct Summary {
    counter: Counter,
    /// The initial value of the counter.
    start: Term,
    /// Its value at the start of the arbitrary iteration.
    current: Term,
    /// The number of facts that held before the loop.
    outer_fact_count: usize,
    /// The number of facts at the start of the iteration.
    fact_count: usize,
    store: Option<SummarisedStore>,
}

struct SummarisedStore {
    array: Term,
    element: Type,
    /// The index that the arbitrary iteration stores to.
    index: Term,
    /// The contents that have the value that each iteration leaves at its index.
    results: Term,
}

impl Executor<'_> {
    /// If the loop has a counter, advances `state` to the start of an arbitrary iteration, and makes
    /// the counter a binder until `finish_summary`.
    pub(super) fn begin_summary(
        &mut self,
        LoopRef { function, structure }: LoopRef,
        state: &mut State,
    ) -> Option<Summary> {
        let counter = structure.counter?;
        let start = *state.vars.get(&counter.var)?;
        let stored = match counter.stored_array {
            Some((var, offset)) => Some((var, *state.vars.get(&var)?, offset)),
            None => None,
        };
        let name = function.func[counter.var].name;
        let results = stored
            .map(|(var, ..)| self.logic.make_unknown(Some(function.func[var].name), Sort::State));
        let current = self.logic.make_unknown(Some(name), Sort::INT);
        self.logic.counters.insert(current);
        self.logic.binders.push(current);
        state.vars.retain(|var, _| !structure.assigned_vars.contains(var));
        state.vars.insert(counter.var, current);

        let store = stored.zip(results).map(|((var, array, offset), results)| {
            let ends = if counter.step > 0 { [start, current] } else { [current, start] };
            let [low, high] =
                ends.map(|end| self.add_constant(end, offset + i8::from(counter.step < 0)));
            let initial = state.heap.get_contents(self.logic.terms(), array);
            let contents =
                self.logic.terms().make_apply(SPLICE, &[low, high, results, initial], Sort::State);
            state.heap.set_contents(&mut self.logic, array, contents);
            let element = function.func[var].ty.element().expect("a store is to an array");
            SummarisedStore { array, element, index: self.add_constant(current, offset), results }
        });
        let outer_fact_count = state.facts.len();
        let has_started =
            self.logic.compare(start, if counter.step > 0 { Op::Le } else { Op::Ge }, current);
        state.facts.push(has_started);
        Some(Summary {
            counter,
            start,
            current,
            outer_fact_count,
            fact_count: state.facts.len(),
            store,
        })
    }

    fn add_constant(&mut self, term: Term, constant: i8) -> Term {
        let constant = self.logic.make_integer(constant);
        self.logic.terms().make_sum(term, 1, constant)
    }

    /// Returns the exits of `outflow`, with what they know of the earlier iterations.
    pub(super) fn finish_summary(
        &mut self,
        this_loop: LoopRef,
        summary: Summary,
        outflow: Outflow,
    ) -> Vec<(Block, State)> {
        self.logic.binders.pop();
        let Summary { counter, start, current, .. } = summary;
        let paths: Vec<_> =
            outflow.arrivals.iter().map(|state| self.describe_iteration(&summary, state)).collect();
        let iteration = self.logic.make_any(&paths);
        let variable =
            self.logic.make_symbol(Some(this_loop.function.func[counter.var].name), Sort::INT);
        let previous = self.add_constant(current, -counter.step);
        let [Some(body), Some(previous_iteration)] =
            [variable, previous].map(|it| self.logic.replace(iteration, current, it))
        else {
            return outflow.exits;
        };
        let (at_least, before) = if counter.step > 0 { (Op::Le, Op::Lt) } else { (Op::Ge, Op::Gt) };
        let lower_bound = self.logic.compare(start, at_least, variable);

        let mut exits = outflow.exits;
        for (_, state) in &mut exits {
            let end = match self.find_exit_bound(&summary, state) {
                Some(bound) => {
                    state.facts.truncate(summary.outer_fact_count);
                    bound
                }
                // A counterexample to a quantifier needs nothing of the other values.
                None if counter.is_bound_variable => continue,
                None => {
                    let has_previous = self.logic.compare(start, before, current);
                    let instance = self.logic.make_implication(has_previous, previous_iteration);
                    state.facts.push(instance);
                    current
                }
            };
            let upper_bound = self.logic.compare(variable, before, end);
            let range = self.logic.terms().make_and(lower_bound, upper_bound);
            let quantifier = self.logic.make_quantifier(variable, range, body);
            // The reason for the exit stays last, where a verification condition shows its goal.
            state.facts.insert(state.facts.len().min(summary.fact_count), quantifier);
        }
        exits
    }

    /// Returns what holds of the arbitrary iteration if it reaches the back edge in `state`.
    fn describe_iteration(&mut self, summary: &Summary, state: &State) -> Term {
        let mut facts = state.facts[summary.fact_count..].to_vec();
        if let Some(SummarisedStore { array, element, index, results }) = summary.store
            && is_modelled_element(element)
        {
            let terms = self.logic.terms();
            let contents = state.heap.get_contents(terms, array);
            let [result, stored] =
                [results, contents].map(|it| make_select(terms, it, index, element));
            facts.push(terms.make_equal(result, stored));
        }
        self.logic.make_all(&facts)
    }

    /// If `state` left the loop of a bound variable only because the variable was not below some
    /// loop-invariant bound, returns that bound.
    fn find_exit_bound(&mut self, summary: &Summary, state: &State) -> Option<Term> {
        let &[reason] = &state.facts[summary.fact_count..] else { return None };
        let terms = self.logic.terms();
        let (comparison, truth) = terms.strip_negation((reason, true));
        let difference = terms.match_apply(comparison, Operator::Less)?[0];
        let (sign, rest) = isolate_variable(terms, difference, summary.current)?;
        let is_invariant = terms.max_owner(rest) < terms.max_owner(summary.current);
        if !is_invariant
            || !summary.counter.is_bound_variable
            || summary.counter.step < 0
            || truth != (sign < 0)
        {
            return None;
        }
        // The reason is `rest - current < 0`, or `not (current + rest < 0)`.
        let offset = terms.make_integer(u8::from(truth), Sort::INT);
        Some(terms.make_sum(offset, -sign, rest))
    }
}
