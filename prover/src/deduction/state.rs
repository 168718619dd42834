//! The symbolic state of one path, and the merging of paths.

use std::collections::BTreeMap;

use imp_ir::{Global, Var};

use super::arrays::{Heap, make_length};
use super::logic::Logic;
use crate::symbolic::{Sort, Term, Terms};

#[derive(Clone)]
pub(super) struct State {
    /// The live variables of the current function. Any other has an arbitrary value.
    pub vars: BTreeMap<Var, Term>,
    /// The last values of named variables that have become dead. They are only displayed, and `vars`
    /// overrides them.
    pub dead_vars: BTreeMap<Var, Term>,
    pub globals: BTreeMap<Global, Term>,
    pub heap: Heap,
    /// The path condition: formulas that hold, oldest first.
    pub facts: Vec<Term>,
    /// Whether the path has passed a loop that starts with assertions, and so relies on them.
    pub relies_on_invariant: bool,
}

impl State {
    /// Adds `formula` to the path condition. Returns `false` if the path is evidently infeasible.
    pub fn assume(&mut self, terms: &mut Terms, formula: Term) -> bool {
        if formula == Term::FALSE || self.facts.contains(&terms.make_not(formula)) {
            return false;
        }
        if formula != Term::TRUE && !self.facts.contains(&formula) {
            self.facts.push(formula);
        }
        true
    }

    fn has_same_values(&self, other: &State) -> bool {
        self.vars == other.vars && self.globals == other.globals && self.heap == other.heap
    }

    /// Makes this state the union of itself and `other`, without loss of information about
    /// integers and booleans.
    fn merge(&mut self, logic: &mut Logic, other: State) {
        let shared_count = self.facts.iter().zip(&other.facts).take_while(|(a, b)| a == b).count();
        let mut cases = [self.facts.split_off(shared_count), other.facts[shared_count..].to_vec()];
        self.relies_on_invariant |= other.relies_on_invariant;
        self.dead_vars.retain(|var, value| {
            let is_overridden = self.vars.contains_key(var) || other.vars.contains_key(var);
            !is_overridden && other.dead_vars.get(var) == Some(value)
        });
        let union = if self.has_same_values(&other) {
            let cases = cases.map(|facts| logic.make_all(&facts));
            logic.make_any(&cases)
        } else {
            let is_first = logic.make_unknown(None, Sort::BOOL);
            merge_values(logic, &mut self.vars, &other.vars, &mut cases);
            merge_values(logic, &mut self.globals, &other.globals, &mut cases);
            self.heap.merge(logic, is_first, &other.heap);
            let cases = cases.map(|facts| logic.make_all(&facts));
            logic.make_cases(is_first, cases)
        };
        self.assume(logic.terms(), union);
    }
}

/// Replaces each of `values` that differs in `others` by a symbol, and adds its two definitions to
/// `cases`.
fn merge_values<K: Ord>(
    logic: &mut Logic,
    values: &mut BTreeMap<K, Term>,
    others: &BTreeMap<K, Term>,
    cases: &mut [Vec<Term>; 2],
) {
    values.retain(|key, _| others.contains_key(key));
    for (key, value) in values.iter_mut().filter(|(key, value)| others[key] != **value) {
        let sort = logic.terms().sort(*value);
        let merged = logic.make_unknown(None, sort);
        for (facts, case) in cases.iter_mut().zip([*value, others[key]]) {
            let sides = match sort {
                Sort::INT | Sort::I64 | Sort::BOOL => [merged, case],
                Sort::Value(imp_ir::Type::Array(_)) => {
                    [merged, case].map(|it| make_length(logic.terms(), it))
                }
                _ => continue,
            };
            facts.push(logic.terms().make_equal(sides[0], sides[1]));
        }
        *value = merged;
    }
}

/// Merges the `states` that differ only in their path conditions. If more than `max_count` remain,
/// merges those too.
pub(super) fn merge_states(logic: &mut Logic, states: Vec<State>, max_count: usize) -> Vec<State> {
    let mut merged: Vec<State> = Vec::new();
    for state in states {
        match merged.iter_mut().find(|other| other.has_same_values(&state)) {
            Some(other) => other.merge(logic, state),
            None => merged.push(state),
        }
    }
    if merged.len() > max_count {
        let mut union = merged.remove(0);
        merged.drain(..).for_each(|state| union.merge(logic, state));
        merged.push(union);
    }
    merged
}
