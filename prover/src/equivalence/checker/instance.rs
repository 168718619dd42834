//! Decides whether a state is an instance of an invariant.

use rustc_hash::FxHashMap;

use super::certificate::ProductState;
use super::problem::{SIDES, SOURCE};
use crate::symbolic::{Exit, Facts, Machine, Solver, Term, TermData, Value};

/// Compares terms of an invariant, under a substitution for its symbols, with those of a state.
pub(crate) struct Instantiation<'a, 's> {
    solver: &'a mut Solver<'s>,
    facts: &'a Facts,
    owner: u32,
    substitution: FxHashMap<Term, Term>,
}

impl<'a, 's> Instantiation<'a, 's> {
    /// Returns `None` unless `bindings` map symbols of `owner` to terms of the same sorts.
    pub fn new(
        solver: &'a mut Solver<'s>,
        facts: &'a Facts,
        owner: u32,
        bindings: &[(Term, Term)],
    ) -> Option<Self> {
        let terms = &solver.terms;
        let is_valid = |&(symbol, value): &(Term, Term)| {
            matches!(terms.data(symbol), TermData::Symbol { owner: own, .. } if *own == owner)
                && terms.sort(symbol) == terms.sort(value)
        };
        let substitution = bindings.iter().copied().collect();
        bindings.iter().all(is_valid).then_some(Instantiation {
            solver,
            facts,
            owner,
            substitution,
        })
    }

    pub fn substitute(&mut self, term: Term) -> Option<Term> {
        self.solver.terms.substitute(term, self.owner, &mut self.substitution)
    }

    /// Whether the facts imply that `formula` of the invariant has the value `truth`.
    pub fn implies(&mut self, formula: Term, truth: bool) -> bool {
        self.substitute(formula).is_some_and(|it| self.solver.implies(self.facts, it, truth))
    }

    /// Whether `measure` is smaller after the substitution, and cannot decrease for ever.
    pub fn decreases(&mut self, measure: Term) -> bool {
        let sort = self.solver.terms.sort(measure);
        let Some(next) = self.substitute(measure).filter(|_| sort.is_integer()) else {
            return false;
        };
        let is_smaller = self.solver.terms.make_less(next, measure);
        let is_negative = self.solver.terms.make_sign_test(imp_ir::Op::Lt, measure);
        self.solver.implies(self.facts, is_smaller, true)
            && (sort == crate::symbolic::Sort::I64
                || self.solver.implies(self.facts, is_negative, false))
    }

    /// Whether `machines`, under the facts, are an instance of `invariant`.
    pub(super) fn matches_state(
        &mut self,
        invariant: &ProductState,
        machines: &[Machine; 2],
    ) -> bool {
        SIDES
            .iter()
            .all(|&side| self.matches_machine(side, &invariant.machines[side], &machines[side]))
            && invariant.facts.literals().iter().enumerate().all(|(index, &(formula, truth))| {
                self.substitute(formula) == Some(formula)
                    && self.facts.literals().get(index) == Some(&(formula, truth))
                    || self.implies(formula, truth)
            })
    }

    pub fn matches_term(&mut self, expected: Term, actual: Term) -> bool {
        self.substitute(expected)
            .is_some_and(|it| self.solver.implies_equal(self.facts, it, actual))
    }

    fn matches_value(&mut self, expected: &Value, actual: &Value) -> bool {
        self.matches_term(expected.is_assigned, actual.is_assigned)
            && self.matches_term(expected.is_defined, actual.is_defined)
            && (actual.is_defined == Term::FALSE
                || expected.object == actual.object
                    && self.matches_term(expected.term, actual.term))
    }

    fn matches_machine(&mut self, side: usize, expected: &Machine, actual: &Machine) -> bool {
        let has_same_exit = match (expected.exit, actual.exit) {
            (Some(Exit::Return(Some(a))), Some(Exit::Return(Some(b))))
            | (Some(Exit::InCall(a)), Some(Exit::InCall(b))) => self.matches_term(a, b),
            (a, b) => a == b,
        };
        has_same_exit
            && self.matches_term(expected.world.io, actual.world.io)
            && self.matches_term(expected.world.heap, actual.world.heap)
            && self.matches_term(expected.world.globals, actual.world.globals)
            && self.matches_frames(expected, actual)
            && self.matches_objects(side, expected, actual)
    }

    /// The invariant may omit variables.
    fn matches_frames(&mut self, expected: &Machine, actual: &Machine) -> bool {
        expected.frames.len() == actual.frames.len()
            && expected.frames.iter().zip(&actual.frames).all(|(expected, actual)| {
                let has_same_continuation = match (expected.continuation, actual.continuation) {
                    (Some(a), Some(b)) => {
                        self.matches_term(a[0], b[0]) && self.matches_term(a[1], b[1])
                    }
                    (a, b) => a == b,
                };
                expected.point == actual.point
                    && has_same_continuation
                    && expected.vars.iter().all(|(var, expected)| {
                        actual.vars.get(var).is_some_and(|it| self.matches_value(expected, it))
                    })
            })
    }

    /// The invariant may omit an object that it does not refer to, unless that hides a leak of the
    /// target.
    fn matches_objects(&mut self, side: usize, expected: &Machine, actual: &Machine) -> bool {
        let object_count = expected.objects.len().max(actual.objects.len()) as u32;
        expected.values().filter_map(|value| value.object).all(|id| expected.object(id).is_some())
            && (0..object_count).all(|id| match (expected.object(id), actual.object(id)) {
                (None, actual) => side == SOURCE || actual.is_none_or(|it| !it.needs_free()),
                (Some(_), None) => false,
                (Some(expected), Some(actual)) => {
                    let [a, b] = [expected, actual].map(|object| object.elements.as_ref());
                    expected.ty == actual.ty
                        && a.map(Vec::len) == b.map(Vec::len)
                        && a.into_iter()
                            .flatten()
                            .zip(b.into_iter().flatten())
                            .all(|(expected, actual)| self.matches_value(expected, actual))
                }
            })
    }
}
