//! Closed forms: the values of a loop as polynomials in its iteration count `k`.
//!
//! The basis is the binomial coefficients `k`, `k(k-1)/2` and `k(k-1)(k-2)/6`. Each is a symbol, and an
//! iteration adds the previous one to it, so closed forms have integer coefficients.

use rustc_hash::FxHashMap;

use super::Generaliser;
use super::affine::AffineHull;
use crate::equivalence::checker::Bindings;
use crate::equivalence::search::strategy::Inference;
use crate::symbolic::{Sort, Term};

/// The symbol index of the binomial coefficient of degree 1. Those of slots are lower.
pub(in crate::equivalence) const COUNTER_INDEX: u32 = u32::MAX - 3;

const MAX_DEGREE: u32 = 3;

impl Generaliser<'_, '_> {
    /// Returns `k` choose `degree`.
    fn make_binomial(&mut self, degree: u32, sort: Sort) -> Term {
        match degree {
            0 => self.solver.terms.make_integer(1, sort),
            _ => self.solver.terms.make_symbol(self.owner, COUNTER_INDEX + degree - 1, sort),
        }
    }

    /// Returns each binomial coefficient with its value when `k` is `count`, for up to 2.
    fn bind_counters_to(&mut self, count: u32) -> Bindings {
        let mut bindings = Bindings::new();
        for sort in [Sort::INT, Sort::I64] {
            for (degree, value) in (1..=MAX_DEGREE).zip([count, count / 2, 0]) {
                let symbol = self.make_binomial(degree, sort);
                bindings.push((symbol, self.solver.terms.make_integer(value, sort)));
            }
        }
        bindings
    }

    /// Returns each binomial coefficient with its value after an edge. Until the first widening, the
    /// invariant is the state in which `k` is 0.
    pub(super) fn bind_counters(&mut self, is_back_edge: bool) -> Bindings {
        if !is_back_edge || self.widening_count == 0 {
            return self.bind_counters_to(is_back_edge.into());
        }
        let mut bindings = Bindings::new();
        for sort in [Sort::INT, Sort::I64] {
            for degree in 1..=MAX_DEGREE {
                let [symbol, step] = [degree, degree - 1].map(|it| self.make_binomial(it, sort));
                bindings.push((symbol, self.solver.terms.make_sum(symbol, 1, step)));
            }
        }
        bindings
    }

    /// Lets linear relations involve `k`.
    pub(super) fn add_counters(&mut self, hull: &mut AffineHull, back_edge_count: usize) {
        for sort in [Sort::INT, Sort::I64] {
            let counter = self.make_binomial(1, sort);
            let terms = &mut self.solver.terms;
            let [zero, one] = [0, 1].map(|value| terms.make_integer(value, sort));
            let current = if self.widening_count == 0 { zero } else { counter };
            let mut values = vec![terms.make_sum(current, 1, one); 1 + back_edge_count];
            values[0] = current;
            hull.express(terms, self.owner, &values, counter);
        }
    }

    fn substitute_counters(&mut self, term: Term, bindings: Bindings) -> Option<Term> {
        self.solver.terms.substitute(term, self.owner, &mut FxHashMap::from_iter(bindings))
    }

    /// Returns the value of `term` when `k` is `count`, if that is outer.
    fn evaluate_at(&mut self, term: Term, count: u32) -> Option<Term> {
        let bindings = self.bind_counters_to(count);
        self.substitute_counters(term, bindings).filter(|&value| self.is_outer(value))
    }

    /// Returns a closed form for a slot whose invariant is `values[0]`, and whose values on the back
    /// edges are the rest. Each widening may raise its degree, by Newton's forward differences.
    pub(super) fn find_closed_form(&mut self, values: &[Term]) -> Option<Term> {
        let (current, next) = (values[0], *values.get(1)?);
        if values[1..].iter().any(|&other| other != next) {
            return None;
        }
        self.evaluate_at(current, 1)?;
        let successors = self.bind_counters(true);
        let predicted = self.substitute_counters(current, successors)?;
        let error = self.solver.terms.make_sum(next, -1, predicted);
        let sort = self.solver.terms.sort(current);
        let max_degree = match self.widening_count {
            _ if next == predicted => return Some(current),
            0 if !self.has_lost_monomial(current, next) => 1,
            1 | 2 if self.inference == Inference::Polynomial && sort == Sort::INT => MAX_DEGREE,
            _ => return None,
        };
        let errors = (0..max_degree).map(|count| self.evaluate_at(error, count));
        let mut differences: Vec<Term> = errors.collect::<Option<_>>()?;
        let mut closed_form = current;
        for degree in 1..=max_degree {
            let binomial = self.make_binomial(degree, sort);
            let terms = &mut self.solver.terms;
            let summand = terms.make_product(differences[0], binomial);
            closed_form = terms.make_sum(closed_form, 1, summand);
            differences =
                differences.windows(2).map(|it| terms.make_sum(it[1], -1, it[0])).collect();
        }
        Some(closed_form).filter(|&closed_form| closed_form != current)
    }

    /// Whether `next` lacks a monomial of `current`, so that it does not result from an addition.
    fn has_lost_monomial(&self, current: Term, next: Term) -> bool {
        let [current, next] =
            [current, next].map(|it| self.solver.terms.to_polynomial(it).summands);
        current.iter().any(|summand| next.iter().all(|other| other.0 != summand.0))
    }

    /// Returns the equations that define the binomial coefficients in terms of `k`, and `k >= 0`.
    pub(super) fn list_counter_facts(&mut self) -> Vec<Term> {
        let counter = self.make_binomial(1, Sort::INT);
        let mut facts = vec![self.solver.terms.make_sign_test(imp_ir::Op::Ge, counter)];
        let (mut falling_factorial, mut factorial) = (counter, 1);
        for degree in (2..=MAX_DEGREE).filter(|_| self.inference == Inference::Polynomial) {
            let binomial =
                self.solver.terms.make_symbol(self.owner, COUNTER_INDEX + degree - 1, Sort::INT);
            let terms = &mut self.solver.terms;
            let offset = terms.make_integer(degree - 1, Sort::INT);
            let factor = terms.make_sum(counter, -1, offset);
            falling_factorial = terms.make_product(falling_factorial, factor);
            factorial *= i64::from(degree);
            let difference = terms.make_sum(falling_factorial, -factorial, binomial);
            facts.push(terms.make_sign_test(imp_ir::Op::Eq, difference));
        }
        facts
    }
}
