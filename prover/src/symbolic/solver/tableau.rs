//! Refutes a conjunction of literals by case splits.
//!
//! The simplex method finds a rational model of the bounds asserted so far. A case split is made only
//! on something that this model violates: a disjunction, integrality, or a [lemma](super::lemmas).
//! A case whose refutation does not depend on the split refutes the other case too (backjumping).

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::encoding::{Constraint, Encoding, match_comparison};
use super::simplex::{Failure, LOWER, Reasons, UPPER, check_overflow};
use crate::symbolic::term::{Literal, Operator, Sort, Term, TermData, Terms};

/// Maximum number of coefficients that one query processes.
const MAX_WORK: usize = 120_000;

/// Maximum depth of a formula.
const MAX_FORMULA_DEPTH: usize = 64;

/// Maximum number of lemmas in one query.
const MAX_LEMMAS: usize = 64;

/// The values of a factor are enumerated if its bounds are at most this far apart.
const MAX_ENUMERATED_RANGE: i128 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Answer {
    Unsatisfiable,
    /// The literals are linear and have a model, so no other solver would refute them.
    Satisfiable,
    Unknown,
}

enum Case {
    Literal(Literal),
    /// A variable, the index of one of its bounds, and the value of that bound.
    Bound(usize, usize, i128),
}

struct Tableau<'a> {
    terms: &'a mut Terms,
    literals: &'a [Literal],
    encoding: Encoding,
    /// The asserted literals that are disjunctions: a false conjunction or a false equation.
    disjunctions: Vec<(Literal, Reasons)>,
    lemmas: IndexSet<Term, FxBuildHasher>,
    /// The number of variables whose definitions are among the lemmas.
    defined_count: usize,
}

/// Decides whether `literals` can all hold, and returns the work that this took.
pub(super) fn decide_literals(terms: &mut Terms, literals: &[Literal]) -> (Answer, usize) {
    let mut tableau = Tableau {
        terms,
        literals,
        encoding: Encoding::default(),
        disjunctions: Vec::new(),
        lemmas: IndexSet::default(),
        defined_count: 0,
    };
    let result = literals.iter().try_for_each(|&literal| tableau.assert_literal(literal, 0));
    let answer = match result.and_then(|()| tableau.find_model(0)) {
        Err(Failure::Conflict(_)) => Answer::Unsatisfiable,
        Ok(()) if tableau.list_applications(Some(Operator::Product)).is_empty() => {
            Answer::Satisfiable
        }
        _ => Answer::Unknown,
    };
    (answer, tableau.encoding.simplex.work)
}

impl Tableau<'_> {
    fn charge_work(&mut self, work: usize) -> Result<(), Failure> {
        self.encoding.simplex.work += work;
        if self.encoding.simplex.work < MAX_WORK { Ok(()) } else { Err(Failure::Incomplete) }
    }

    fn assert_literal(&mut self, literal: Literal, reasons: Reasons) -> Result<(), Failure> {
        let mut worklist = vec![literal];
        while let Some(literal) = worklist.pop() {
            self.charge_work(16)?;
            let (formula, truth) = self.terms.strip_negation(literal);
            if let Some(conjuncts) = self.terms.match_apply(formula, Operator::And) {
                match truth {
                    true => worklist.extend(conjuncts.iter().map(|&conjunct| (conjunct, true))),
                    false => self.disjunctions.push(((formula, false), reasons)),
                }
                continue;
            }
            let constraint = self.encoding.encode_atom(self.terms, formula);
            let simplex = &mut self.encoding.simplex;
            match (constraint, truth) {
                (Constraint::Constant(value), _) if value == truth => {}
                (Constraint::Constant(_), _) => return Err(Failure::Conflict(reasons)),
                (Constraint::AtMost(variable, limit), true)
                | (Constraint::Above(variable, limit), false) => {
                    simplex.restrict(variable, UPPER, limit, reasons)?;
                }
                (Constraint::AtMost(variable, limit) | Constraint::Above(variable, limit), _) => {
                    simplex.restrict(variable, LOWER, limit + 1, reasons)?;
                }
                (Constraint::Equal(variable, value), true) => {
                    simplex.restrict(variable, LOWER, value, reasons)?;
                    simplex.restrict(variable, UPPER, value, reasons)?;
                }
                (Constraint::Equal(..), false) => {
                    self.disjunctions.push(((formula, false), reasons))
                }
            }
        }
        Ok(())
    }

    /// Whether the current model satisfies `literal`.
    fn is_satisfied(&mut self, literal: Literal, depth: usize) -> Result<bool, Failure> {
        self.charge_work(if depth < MAX_FORMULA_DEPTH { 4 } else { MAX_WORK })?;
        let (formula, truth) = self.terms.strip_negation(literal);
        if let Some(&[a, b]) = self.terms.match_apply(formula, Operator::And) {
            let first = self.is_satisfied((a, truth), depth + 1)?;
            return if first == truth {
                self.is_satisfied((b, truth), depth + 1)
            } else {
                Ok(first)
            };
        }
        let constraint = self.encoding.encode_atom(self.terms, formula);
        let evaluate = |variable| check_overflow(self.encoding.simplex.evaluate(variable));
        Ok(match (constraint, truth) {
            (Constraint::Constant(value), _) => value == truth,
            (Constraint::AtMost(variable, limit), true)
            | (Constraint::Above(variable, limit), false) => evaluate(variable)?[UPPER] <= limit,
            (Constraint::AtMost(variable, limit) | Constraint::Above(variable, limit), _) => {
                evaluate(variable)?[LOWER] > limit
            }
            (Constraint::Equal(variable, value), true) => evaluate(variable)? == [value; 2],
            (Constraint::Equal(variable, value), false) => !evaluate(variable)?.contains(&value),
        })
    }

    /// Searches for a model below a split at `level`. It need not respect products.
    fn find_model(&mut self, level: u32) -> Result<(), Failure> {
        let Some((cases, mut conflict)) = self.select_split()? else { return Ok(()) };
        let own_reason = check_overflow(Reasons::checked_shl(1, level))?;
        for case in cases {
            let trail_length = self.encoding.simplex.trail_length();
            let disjunction_count = self.disjunctions.len();
            let asserted = match case {
                Case::Literal(literal) => self.assert_literal(literal, own_reason),
                Case::Bound(variable, side, value) => {
                    self.encoding.simplex.restrict(variable, side, value, own_reason)
                }
            };
            let result = asserted.and_then(|()| self.find_model(level + 1));
            self.encoding.simplex.backtrack(trail_length);
            self.disjunctions.truncate(disjunction_count);
            match result {
                Err(Failure::Conflict(reasons)) if reasons & own_reason != 0 => {
                    conflict |= reasons & !own_reason;
                }
                _ => return result,
            }
        }
        Err(Failure::Conflict(conflict))
    }

    /// Returns two cases that exclude the current model, and the reasons that one of them holds.
    fn select_split(&mut self) -> Result<Option<([Case; 2], Reasons)>, Failure> {
        loop {
            self.encoding.simplex.find_model(MAX_WORK)?;
            let variable_count = self.encoding.simplex.variable_count();
            // The latest comes first, because it may be a case of an earlier one.
            for index in (0..self.disjunctions.len()).rev() {
                let (literal, reasons) = self.disjunctions[index];
                if !self.is_satisfied(literal, 0)? {
                    return Ok(Some((self.list_disjuncts(literal.0), reasons)));
                }
            }
            if self.assert_violated_lemma()?
                || self.encoding.simplex.variable_count() > variable_count
            {
                continue;
            }
            if let Some((variable, [below, above])) = self.encoding.simplex.select_branch()? {
                let mut cases =
                    [Case::Bound(variable, UPPER, below), Case::Bound(variable, LOWER, above)];
                // The case nearer to zero comes first: sums seldom wrap.
                cases.rotate_left(usize::from(below < 0));
                return Ok(Some((cases, 0)));
            }
            let lemma_count = self.lemmas.len();
            self.add_lemmas()?;
            if self.lemmas.len() == lemma_count {
                return Ok(None);
            }
        }
    }

    /// Returns the cases in which the conjunction or equation `formula` is false.
    fn list_disjuncts(&mut self, formula: Term) -> [Case; 2] {
        if let Some(&[a, b]) = self.terms.match_apply(formula, Operator::And) {
            return [a, b].map(|conjunct| Case::Literal((conjunct, false)));
        }
        let Constraint::Equal(variable, value) = self.encoding.encode_atom(self.terms, formula)
        else {
            unreachable!("a disjunction is a false conjunction or a false equation")
        };
        [Case::Bound(variable, LOWER, value + 1), Case::Bound(variable, UPPER, value - 1)]
    }

    fn assert_violated_lemma(&mut self) -> Result<bool, Failure> {
        for index in 0..self.lemmas.len() {
            let literal = (self.lemmas[index], true);
            if !self.is_satisfied(literal, 0)? {
                self.assert_literal(literal, 0)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn add_lemma(&mut self, lemma: Term) -> Result<(), Failure> {
        if lemma != Term::TRUE && self.lemmas.len() < MAX_LEMMAS {
            self.lemmas.insert(lemma);
        }
        self.charge_work(64)
    }

    /// Returns the terms with a variable that apply `operator`, or any operator.
    fn list_applications(&self, operator: Option<Operator>) -> Vec<Term> {
        let is_selected = |&term: &Term| match self.terms.data(term) {
            TermData::Apply(own, _) => operator.is_none_or(|operator| operator == *own),
            _ => false,
        };
        self.encoding.variables.keys().copied().filter(is_selected).collect()
    }

    /// Adds lemmas that may exclude the current model, from the first kind that has any.
    fn add_lemmas(&mut self) -> Result<(), Failure> {
        let lemma_count = self.lemmas.len();
        let products = self.list_applications(Some(Operator::Product));
        if !products.iter().all(|&product| self.has_right_value(product) == Some(true)) {
            products.into_iter().try_for_each(|product| self.add_product_lemmas(product))?;
        }
        while self.lemmas.len() == lemma_count
            && let Some((&term, _)) = self.encoding.variables.get_index(self.defined_count)
        {
            self.defined_count += 1;
            let lemma = self.terms.make_definition_lemma(term);
            self.add_lemma(lemma)?;
        }
        if self.lemmas.len() > lemma_count {
            return Ok(());
        }
        let applications = self.list_applications(None);
        for (index, &a) in applications.iter().enumerate() {
            for &b in &applications[..index] {
                let [a_value, b_value] = [a, b]
                    .map(|term| self.encoding.simplex.evaluate(self.encoding.variables[&term]));
                if a_value != b_value && self.terms.list_differing_args(a, b).is_some() {
                    let lemma = self.terms.make_congruence_lemma(a, b);
                    self.add_lemma(lemma)?;
                }
            }
            self.charge_work(index)?;
        }
        Ok(())
    }

    /// Whether the model's value for `product` is the product of its values for the factors.
    fn has_right_value(&mut self, product: Term) -> Option<bool> {
        let mut expected = 1i128;
        for factor in self.terms.list_factors(product) {
            expected = expected.wrapping_mul(self.encoding.evaluate(self.terms, factor)?);
        }
        let is_wrapping = self.terms.sort(product) == Sort::I64;
        let expected = if is_wrapping { (expected as i64).into() } else { expected };
        Some(self.encoding.evaluate(self.terms, product)? == expected)
    }

    /// Multiplies each equation that the model has for a factor of `product` by the other factors.
    fn add_product_lemmas(&mut self, product: Term) -> Result<(), Failure> {
        let factors = self.terms.list_factors(product);
        let sort = self.terms.sort(product);
        for (index, &factor) in factors.iter().enumerate() {
            let value = check_overflow(self.encoding.evaluate(self.terms, factor))?;
            let mut zeros = self.list_zeros_with_leading_variable(factor)?;
            let variable = self.encoding.variables.get(&factor);
            let range = variable.and_then(|&it| self.encoding.simplex.measure_range(it));
            if range.is_some_and(|range| range <= MAX_ENUMERATED_RANGE) {
                let value = self.terms.make_integer(value, sort);
                zeros.push(self.terms.make_sum(factor, -1, value));
            }
            let mut others = factors.clone();
            others.remove(index);
            let cofactor = self.terms.make_apply(Operator::Product, &others, sort);
            for zero in zeros {
                let lemma = self.terms.make_product_lemma(zero, cofactor);
                self.add_lemma(lemma)?;
            }
        }
        Ok(())
    }

    /// Returns a polynomial that is zero in the model for each comparison at its boundary whose
    /// latest variable is `variable`. Multiplying these rewrites products towards earlier variables.
    fn list_zeros_with_leading_variable(&mut self, variable: Term) -> Result<Vec<Term>, Failure> {
        let mut zeros = Vec::new();
        for &(formula, truth) in self.literals {
            let Some([a, b]) = match_comparison(self.terms, formula) else { continue };
            self.charge_work(16)?;
            let difference = self.terms.make_sum(a, -1, b);
            let monomials =
                self.terms.to_polynomial(difference).summands.into_iter().map(|it| it.0);
            let leading = monomials.filter(|&it| self.terms.list_factors(it).len() == 1).max();
            let is_less = self.terms.match_apply(formula, Operator::Less).is_some();
            if leading != Some(variable) || !is_less && !truth {
                continue;
            }
            let gap = self.terms.make_integer(u8::from(is_less && truth), self.terms.sort(a));
            let zero = self.terms.make_sum(difference, 1, gap);
            if self.encoding.evaluate(self.terms, zero).is_some_and(|value| value % (1 << 64) == 0)
            {
                zeros.push(zero);
            }
        }
        Ok(zeros)
    }
}
