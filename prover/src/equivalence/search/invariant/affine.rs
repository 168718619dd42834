//! Finds linear relations between the integers of a state (Karr, "Affine Relationships Among Variables
//! of a Program", 1976).
//!
//! The terms of a slot in several states form a vector, with one coordinate for each monomial of each
//! state. Gaussian elimination finds whether it is an integer combination of earlier vectors.

use std::collections::BTreeMap;

use imp_ir::IBig;

use crate::symbolic::{Sort, Term, Terms};

/// The index of a state, and a monomial or `None` for the constant.
type Coordinate = (usize, Option<Term>);

/// A vector, and the term of the invariant that takes those values.
struct Row {
    vector: BTreeMap<Coordinate, IBig>,
    term: Term,
}

impl Row {
    /// Returns the row of `values` and `term`, less the outer part of the first value.
    fn new(terms: &mut Terms, owner: u32, values: &[Term], term: Term) -> Row {
        let first = terms.to_polynomial(values[0]);
        let mut outer = terms.make_integer(first.constant, terms.sort(term));
        for (monomial, coefficient) in first.summands {
            if terms.max_owner(monomial) < owner {
                outer = terms.make_sum(outer, coefficient, monomial);
            }
        }
        let mut vector = BTreeMap::new();
        for (index, &value) in values.iter().enumerate() {
            let difference = terms.make_sum(value, -1, outer);
            let polynomial = terms.to_polynomial(difference);
            vector.insert((index, None), polynomial.constant);
            vector.extend(polynomial.summands.into_iter().map(|it| ((index, Some(it.0)), it.1)));
        }
        vector.retain(|_, coefficient| !coefficient.is_zero());
        Row { vector, term: terms.make_sum(term, -1, outer) }
    }

    fn subtract(&mut self, terms: &mut Terms, factor: IBig, other: &Row) {
        for (coordinate, coefficient) in &other.vector {
            *self.vector.entry(*coordinate).or_default() -= &factor * coefficient;
        }
        self.vector.retain(|_, coefficient| !coefficient.is_zero());
        self.term = terms.make_sum(self.term, -factor, other.term);
    }
}

/// The rows of the independent slots so far, each with the coordinate that it eliminates.
#[derive(Default)]
pub(super) struct AffineHull(Vec<(Sort, Coordinate, Row)>);

impl AffineHull {
    /// Returns a combination of earlier slots that takes `values`. If there is none, adds `symbol`
    /// as a slot that does.
    pub fn express(
        &mut self,
        terms: &mut Terms,
        owner: u32,
        values: &[Term],
        symbol: Term,
    ) -> Option<Term> {
        let sort = terms.sort(symbol);
        let mut row = Row::new(terms, owner, values, symbol);
        for (_, pivot, earlier) in self.0.iter().filter(|entry| entry.0 == sort) {
            if let Some(coefficient) = row.vector.get(pivot) {
                row.subtract(terms, coefficient / &earlier.vector[pivot], earlier);
            }
        }
        let magnitude = |(_, coefficient): &(_, &IBig)| *coefficient * coefficient.signum();
        let Some((&pivot, _)) = row.vector.iter().min_by_key(magnitude) else {
            return Some(terms.make_sum(symbol, -1, row.term));
        };
        self.0.push((sort, pivot, row));
        None
    }
}
