//! Guesses the inequalities of an invariant, and drops guesses until the rest hold on every arrival
//! (Flanagan and Leino, "Houdini, an Annotation Assistant for ESC/Java", 2001).

use imp_ir::{IBig, Op, Type};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Generaliser, Snapshot};
use crate::equivalence::checker::{Bindings, Instantiation};
use crate::equivalence::search::explore::Guard;
use crate::equivalence::search::injection::{Bug, is_injected};
use crate::symbolic::{Operator, Sort, Term, TermData};

/// Guesses come from at most this many comparisons of each arrival, and this many arrivals.
const MAX_GUESSING_FACTS: usize = 8;
const MAX_GUESSING_ARRIVALS: usize = 6;

/// Integers are compared pairwise if an invariant has at most this many symbols for them.
const MAX_COMPARED_SYMBOLS: usize = 4;

pub(in crate::equivalence::search) type Guesses = IndexSet<Term, FxBuildHasher>;

impl Generaliser<'_, '_> {
    /// Returns the facts of `invariant` that mention its own symbols.
    pub fn list_own_facts(&mut self, invariant: &Snapshot) -> Guesses {
        let own: Vec<_> =
            invariant.state.facts.literals().iter().filter(|it| !self.is_outer(it.0)).collect();
        let terms = &mut self.solver.terms;
        own.into_iter()
            .map(|&(formula, truth)| if truth { formula } else { terms.make_not(formula) })
            .collect()
    }

    /// Adds to `guesses` formulas about the symbols of `invariant` that `arrivals` suggest. Each
    /// arrival is paired with whether it comes along a back edge.
    pub fn guess_bounds(
        &mut self,
        invariant: &Snapshot,
        arrivals: &[(&Snapshot, bool)],
        guesses: &mut Guesses,
    ) {
        let mut integers = IndexSet::<Term, FxBuildHasher>::default();
        let slots = invariant.slots.iter().flatten().copied();
        integers.extend(
            slots.filter(|&it| !self.is_outer(it) && self.solver.terms.sort(it).is_integer()),
        );
        if integers.is_empty() {
            return;
        }
        let mut formulas = Vec::new();
        if arrivals.iter().any(|arrival| arrival.1) {
            formulas = self.list_counter_facts();
        }
        for &(arrival, is_back_edge) in arrivals.iter().take(MAX_GUESSING_ARRIVALS) {
            let bindings = self.bind_symbols(invariant, arrival, is_back_edge);
            formulas.extend(self.guess_from_conditions(arrival, &bindings, is_back_edge, guesses));
            for (&slot, &value) in
                invariant.slots.iter().zip(&arrival.slots).filter(|_| !is_back_edge)
            {
                if let Some((slot, value)) =
                    slot.zip(value).filter(|it| integers.contains(&it.0) && self.is_outer(it.1))
                {
                    formulas.extend(self.make_orderings(slot, value));
                }
            }
        }
        integers.retain(|&it| matches!(self.solver.terms.data(it), TermData::Symbol { .. }));
        for (index, &symbol) in integers.iter().enumerate() {
            let terms = &mut self.solver.terms;
            formulas.extend([Op::Ge, Op::Gt].map(|op| terms.make_sign_test(op, symbol)));
            for &other in
                integers.iter().take(if integers.len() <= MAX_COMPARED_SYMBOLS { index } else { 0 })
            {
                if self.solver.terms.sort(other) == self.solver.terms.sort(symbol) {
                    formulas.extend(self.make_orderings(symbol, other));
                }
            }
        }
        self.solver.work += 8 * formulas.len();
        guesses.extend(
            formulas.into_iter().filter(|&it| self.solver.terms.max_owner(it) == self.owner),
        );
    }

    /// Adds to `guesses` each way to state `guard`, which holds in `arrival`, in terms of `invariant`.
    pub fn guess_from_guard(
        &mut self,
        invariant: &Snapshot,
        arrival: &Snapshot,
        guard: Guard,
        guesses: &mut Guesses,
    ) {
        let [lefts, rights] = guard.args.map(|arg| {
            let slots = invariant.slots.iter().zip(&arrival.slots).filter(|it| *it.1 == Some(arg));
            let outer = Some(arg).filter(|&arg| self.is_outer(arg));
            Guesses::from_iter(slots.filter_map(|it| *it.0).chain(outer))
        });
        for &left in lefts.iter().take(MAX_COMPARED_SYMBOLS) {
            for &right in rights.iter().take(MAX_COMPARED_SYMBOLS) {
                let formula =
                    self.solver.terms.make_operation(guard.op, &[left, right], Type::Bool);
                if !self.is_outer(formula) {
                    guesses.insert(formula);
                }
            }
        }
    }

    fn make_orderings(&mut self, a: Term, b: Term) -> [Term; 2] {
        [Op::Le, Op::Ge].map(|op| self.solver.terms.make_operation(op, &[a, b], Type::Bool))
    }

    /// Restates the latest comparisons on the path of `arrival` in terms of the node's symbols, except
    /// those that are `guesses` already.
    fn guess_from_conditions(
        &mut self,
        arrival: &Snapshot,
        bindings: &Bindings,
        is_back_edge: bool,
        guesses: &Guesses,
    ) -> Vec<Term> {
        let mut formulas = Vec::new();
        let mut inverse = self.invert_bindings(bindings);
        let min_owner =
            inverse.keys().map(|&it| self.solver.terms.max_owner(it)).min().unwrap_or(self.owner);
        let mut remaining = MAX_GUESSING_FACTS;
        for &(formula, truth) in arrival.state.facts.literals().iter().rev() {
            let terms = &mut self.solver.terms;
            let TermData::Apply(operator @ (Operator::Less | Operator::Equal), args) =
                terms.data(formula)
            else {
                continue;
            };
            let (operator, a, b) = (*operator, args[0], args[1]);
            if remaining == 0 || !terms.sort(a).is_integer() {
                continue;
            }
            let mut variants = vec![if truth { formula } else { terms.make_not(formula) }];
            if guesses.contains(&variants[0]) {
                continue;
            }
            if operator == Operator::Equal {
                variants.extend(self.make_orderings(a, b));
            }
            let terms = &mut self.solver.terms;
            let restated: Vec<Term> = variants
                .iter()
                .filter_map(|&it| terms.substitute(it, min_owner, &mut inverse))
                .collect();
            if restated.iter().any(|&it| terms.max_owner(it) == self.owner) {
                remaining -= 1;
                formulas.extend(restated);
                formulas.extend(variants.into_iter().filter(|_| is_back_edge));
            }
        }
        formulas
    }

    /// Solves each binding `symbol = variable + rest` for its latest variable.
    fn invert_bindings(&mut self, bindings: &Bindings) -> FxHashMap<Term, Term> {
        let terms = &mut self.solver.terms;
        let mut inverse = FxHashMap::default();
        for &(symbol, value) in bindings {
            if !terms.sort(symbol).is_integer() {
                continue;
            }
            let summands = terms.to_polynomial(value).summands;
            let own = summands.iter().find(|summand| summand.0 == symbol);
            let latest = own.or(summands.iter().max_by_key(|it| terms.max_owner(it.0)));
            if let Some((variable, sign)) = latest.filter(|it| it.1.clone() * &it.1 == IBig::ONE) {
                let difference = terms.make_sum(symbol, -1, value);
                let solution = terms.make_sum(*variable, sign.clone(), difference);
                inverse.entry(*variable).or_insert(solution);
            }
        }
        inverse
    }

    /// Drops the guesses that do not provably hold on every arrival. With `assumes_guesses`, the
    /// back edges start from `invariant`, so the guesses themselves may be assumed on them.
    pub fn retain_inductive(
        &mut self,
        invariant: &Snapshot,
        arrivals: &[(&Snapshot, bool)],
        guesses: &mut Guesses,
        assumes_guesses: bool,
    ) {
        while !guesses.is_empty() && !is_injected(Bug::KeepsGuesses) {
            let guess_count = guesses.len();
            for &(arrival, is_back_edge) in arrivals {
                if self.solver.work > self.max_work {
                    return guesses.clear();
                }
                let bindings = self.bind_symbols(invariant, arrival, is_back_edge);
                let mut facts = arrival.state.facts.clone();
                for &guess in guesses.iter().filter(|_| is_back_edge && assumes_guesses) {
                    if facts.look_up(&self.solver.terms, guess).is_none() {
                        facts.assume(&self.solver.terms, guess, true);
                    }
                }
                let instantiation = Instantiation::new(self.solver, &facts, self.owner, &bindings);
                let mut instantiation =
                    instantiation.expect("the states at a node have the same sorts");
                guesses.retain(|&guess| instantiation.implies(guess, true));
            }
            if !assumes_guesses || guesses.len() == guess_count {
                return;
            }
        }
    }

    /// Returns a ranking function that decreases on each of `back_edges`, guessed from the
    /// comparisons on the first.
    pub fn find_measure(&mut self, invariant: &Snapshot, back_edges: &[&Snapshot]) -> Option<Term> {
        let mut candidates = Vec::new();
        for &(formula, _) in back_edges.first()?.state.facts.literals().iter().rev() {
            let terms = &mut self.solver.terms;
            let TermData::Apply(Operator::Less | Operator::Equal, args) = terms.data(formula)
            else {
                continue;
            };
            for operand in args.clone() {
                let sort = terms.sort(operand);
                if terms.max_owner(operand) != self.owner || !sort.is_integer() {
                    continue;
                }
                // Adding the minimum turns the signed order of `i64` into the unsigned one.
                for (offset, sign) in [(0, 1), (-1, -1), (i64::MIN, 1), (i64::MIN, -1)] {
                    let offset =
                        terms.make_integer(if sort == Sort::I64 { offset } else { 0 }, sort);
                    candidates.push(terms.make_sum(offset, sign, operand));
                }
            }
        }
        candidates.into_iter().take(8 * MAX_GUESSING_FACTS).find(|&measure| {
            back_edges.iter().all(|arrival| {
                let bindings = self.bind_symbols(invariant, arrival, true);
                self.instantiate(arrival, &bindings).decreases(measure)
            })
        })
    }
}
