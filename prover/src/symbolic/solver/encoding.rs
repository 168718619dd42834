//! Translates terms into the variables and bounds of the simplex method.
//!
//! An `int` is a linear form over its monomials. An `i64` is a variable in the signed range, and an
//! `i64` sum equals its polynomial plus some multiple of 2^64. A formula that is not a comparison of
//! integers is a variable that is 0 or 1.

use indexmap::IndexMap;
use num_integer::Integer;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::simplex::{Form, Simplex, add_form};
use crate::symbolic::term::{Operator, Sort, Term, TermData, Terms};

/// An `i64` sum with a larger coefficient is not related to its summands. It could wrap in too many
/// ways to enumerate.
const MAX_WRAPPING_COEFFICIENT: u128 = 1 << 24;

/// The meaning of an atomic formula.
#[derive(Clone, Copy)]
pub(super) enum Constraint {
    Constant(bool),
    /// The variable is at most this.
    AtMost(usize, i128),
    /// The variable is more than this.
    Above(usize, i128),
    /// The variable is this.
    Equal(usize, i128),
}

#[derive(Default)]
pub(super) struct Encoding {
    pub simplex: Simplex,
    /// The variable of each term that has one, in order of creation.
    pub variables: IndexMap<Term, usize, FxBuildHasher>,
    slack_variables: FxHashMap<Form, usize>,
    constraints: FxHashMap<Term, Constraint>,
}

/// Returns the operands of `formula`, if it compares two integers.
pub(super) fn match_comparison(terms: &Terms, formula: Term) -> Option<[Term; 2]> {
    match terms.data(formula) {
        TermData::Apply(Operator::Less | Operator::Equal, args)
            if terms.sort(args[0]).is_integer() =>
        {
            Some([args[0], args[1]])
        }
        _ => None,
    }
}

impl Encoding {
    /// Returns the constraint for `atom`, which is neither a negation nor a conjunction.
    pub fn encode_atom(&mut self, terms: &Terms, atom: Term) -> Constraint {
        if let Term::TRUE | Term::FALSE = atom {
            return Constraint::Constant(atom == Term::TRUE);
        }
        if let Some(&constraint) = self.constraints.get(&atom) {
            return constraint;
        }
        let constraint = self.encode_comparison(terms, atom);
        let constraint =
            constraint.unwrap_or_else(|| Constraint::Above(self.encode_variable(terms, atom), 0));
        self.constraints.insert(atom, constraint);
        constraint
    }

    fn encode_comparison(&mut self, terms: &Terms, atom: Term) -> Option<Constraint> {
        let [left, right] = match_comparison(terms, atom)?;
        let is_equation = terms.match_apply(atom, Operator::Equal).is_some();
        let (mut form, left_constant) = self.encode_value(terms, left)?;
        let (right_form, right_constant) = self.encode_value(terms, right)?;
        add_form(&mut form, &right_form, -1)?;
        // The atom is `form = limit`, or `form <= limit`. An `i64` leaves room to add 1 to it.
        let limit =
            right_constant.checked_sub(left_constant)?.checked_sub((!is_equation).into())?;
        let limit = Some(limit).filter(|limit| limit.unsigned_abs() < 1 << 126)?;
        let Some(&(first, first_coefficient)) = form.first() else {
            return Some(Constraint::Constant(if is_equation { limit == 0 } else { limit >= 0 }));
        };
        let divisor = form.iter().fold(0, |gcd, entry| entry.1.gcd(&gcd));
        let sign = first_coefficient.signum();
        form.iter_mut().for_each(|entry| entry.1 /= sign * divisor);
        let variable = match self.slack_variables.get(&form) {
            _ if form.len() == 1 => first,
            Some(&slack) => slack,
            None => {
                let slack = self.simplex.define_variable(&form, None)?;
                *self.slack_variables.entry(form).or_insert(slack)
            }
        };
        let quotient = limit.div_euclid(divisor);
        Some(match (is_equation, sign) {
            (true, _) if limit % divisor != 0 => Constraint::Constant(false),
            (true, _) => Constraint::Equal(variable, sign * quotient),
            (false, 1) => Constraint::AtMost(variable, quotient),
            (false, _) => Constraint::Above(variable, -quotient - 1),
        })
    }

    /// Returns a form and a constant whose sum is the integer `term`.
    fn encode_value(&mut self, terms: &Terms, term: Term) -> Option<(Form, i128)> {
        match (terms.data(term), terms.sort(term)) {
            (TermData::Const(_), _) | (TermData::Sum { .. }, Sort::INT) => {
                self.encode_polynomial(terms, term)
            }
            _ => Some((vec![(self.encode_variable(terms, term), 1)], 0)),
        }
    }

    /// Like `encode_value`, but an `i64` sum does not wrap.
    fn encode_polynomial(&mut self, terms: &Terms, term: Term) -> Option<(Form, i128)> {
        let polynomial = terms.to_polynomial(term);
        let mut form = Form::new();
        for (monomial, coefficient) in polynomial.summands {
            let variable = self.encode_variable(terms, monomial);
            add_form(&mut form, &[(variable, 1)], coefficient.try_into().ok()?)?;
        }
        Some((form, polynomial.constant.try_into().ok()?))
    }

    fn encode_variable(&mut self, terms: &Terms, term: Term) -> usize {
        if let Some(&variable) = self.variables.get(&term) {
            return variable;
        }
        let range = match terms.sort(term) {
            Sort::BOOL => Some([0, 1]),
            Sort::I64 => Some([i64::MIN.into(), i64::MAX.into()]),
            _ => None,
        };
        let defined = self.encode_wrapping_sum(terms, term, range);
        let variable = defined.unwrap_or_else(|| self.simplex.add_variable(1, range));
        self.variables.insert(term, variable);
        variable
    }

    fn encode_wrapping_sum(
        &mut self,
        terms: &Terms,
        term: Term,
        range: Option<[i128; 2]>,
    ) -> Option<usize> {
        let (TermData::Sum { .. }, Sort::I64) = (terms.data(term), terms.sort(term)) else {
            return None;
        };
        let (mut form, constant) = self.encode_polynomial(terms, term)?;
        if form.iter().any(|entry| entry.1.unsigned_abs() > MAX_WRAPPING_COEFFICIENT) {
            return None;
        }
        if constant != 0 {
            form.push((self.simplex.add_variable(1, Some([constant; 2])), 1));
        }
        form.push((self.simplex.add_variable(1 << 64, None), 1));
        self.simplex.define_variable(&form, range)
    }

    /// Returns the value of the integer `term` in the current model, rounded down.
    pub fn evaluate(&mut self, terms: &Terms, term: Term) -> Option<i128> {
        let (form, constant) = self.encode_value(terms, term)?;
        form.iter().try_fold(constant, |sum, &(variable, coefficient)| {
            sum.checked_add(coefficient.checked_mul(self.simplex.evaluate(variable)?[0])?)
        })
    }
}
