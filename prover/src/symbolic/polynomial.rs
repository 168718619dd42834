//! Polynomial normal form, over the integers for `int` and modulo 2^64 for `i64`. Only the ring
//! axioms are used, which hold in both.

use imp_ir::{Const, IBig};
use smallvec::SmallVec;

use super::term::{Operator, Sort, Term, TermData, Terms, count_words};

/// A product is not expanded beyond this many monomials, nor beyond `MAX_DEGREE`, and constants
/// are not multiplied beyond `MAX_CONSTANT_WORDS`. It then stays an opaque product, which is
/// correct but not canonical.
const MAX_MONOMIALS: usize = 64;
const MAX_DEGREE: usize = 12;
const MAX_CONSTANT_WORDS: usize = 256;

/// A longer sum becomes opaque. Otherwise `n` additions of distinct terms would take `n^2` space.
const MAX_SUMMANDS: usize = 128;

/// Once the integers in all terms take this many words, new sums and products are not
/// normalised. A term then has constant size, so the work budget also bounds memory.
const MAX_TOTAL_WORDS: usize = 1 << 22;

/// `constant + coefficient * monomial + ...`, before normalisation.
#[derive(Clone, Default)]
pub(crate) struct Polynomial {
    pub constant: IBig,
    pub summands: Vec<(Term, IBig)>,
}

impl Polynomial {
    pub fn add_scaled(&mut self, other: &Polynomial, factor: &IBig) {
        self.constant += &other.constant * factor;
        for (term, coefficient) in &other.summands {
            self.summands.push((*term, coefficient * factor));
        }
    }

    fn coefficients(&self) -> impl Iterator<Item = &IBig> {
        self.summands.iter().map(|(_, coefficient)| coefficient).chain([&self.constant])
    }
}

/// Reduces `value` to the signed 64-bit range.
fn wrap_to_i64(value: &IBig) -> i64 {
    let low_bits = u64::try_from(value & IBig::from(u64::MAX));
    low_bits.expect("the mask leaves 64 bits") as i64
}

impl Terms {
    pub fn as_integer(&self, term: Term) -> Option<IBig> {
        match self.as_constant(term)? {
            Const::Int(value) => Some(value.clone()),
            Const::I64(value) => Some(IBig::from(*value)),
            _ => None,
        }
    }

    pub fn make_integer(&mut self, value: impl Into<IBig>, sort: Sort) -> Term {
        let value = value.into();
        self.make_constant(match sort {
            Sort::I64 => Const::I64(wrap_to_i64(&value)),
            _ => Const::Int(value),
        })
    }

    /// Returns `left + factor * right`.
    pub fn make_sum(&mut self, left: Term, factor: impl Into<IBig>, right: Term) -> Term {
        if self.integer_word_count() > MAX_TOTAL_WORDS {
            let sort = self.sort(left);
            let factor = self.make_integer(factor, sort);
            return self.make_uninterpreted("sum", &[left, factor, right], sort);
        }
        let mut sum = self.to_polynomial(left);
        sum.add_scaled(&self.to_polynomial(right), &factor.into());
        self.intern_polynomial(sum, self.sort(left))
    }

    pub fn make_product(&mut self, left: Term, right: Term) -> Term {
        let sort = self.sort(left);
        let (a, b) = (self.to_polynomial(left), self.to_polynomial(right));
        if !self.is_expandable(&a, &b) {
            return self.intern_apply(Operator::Product, &[left.min(right), left.max(right)], sort);
        }
        let mut product = Polynomial::default();
        product.add_scaled(&a, &b.constant);
        for (b_term, b_coefficient) in &b.summands {
            product.summands.push((*b_term, b_coefficient * &a.constant));
            for (a_term, a_coefficient) in &a.summands {
                let mut factors = self.list_factors(*a_term);
                factors.extend(self.list_factors(*b_term));
                factors.sort_unstable();
                let monomial = self.intern_apply(Operator::Product, &factors, sort);
                product.summands.push((monomial, a_coefficient * b_coefficient));
            }
        }
        self.intern_polynomial(product, sort)
    }

    fn is_expandable(&self, a: &Polynomial, b: &Polynomial) -> bool {
        let degree = |polynomial: &Polynomial| {
            polynomial.summands.iter().map(|(term, _)| self.list_factors(*term).len()).max()
        };
        let is_small = |value: &IBig| count_words(value) <= MAX_CONSTANT_WORDS;
        let is_scaling = a.summands.is_empty() || b.summands.is_empty();
        self.integer_word_count() <= MAX_TOTAL_WORDS
            && a.coefficients().chain(b.coefficients()).all(is_small)
            && (is_scaling
                || a.summands.len() * b.summands.len() <= MAX_MONOMIALS
                    && degree(a).unwrap_or(0) + degree(b).unwrap_or(0) <= MAX_DEGREE)
    }

    pub fn list_factors(&self, monomial: Term) -> SmallVec<[Term; 4]> {
        self.match_apply(monomial, Operator::Product).unwrap_or(&[monomial]).into()
    }

    pub fn to_polynomial(&self, term: Term) -> Polynomial {
        if let TermData::Sum { constant, summands } = self.data(term) {
            return Polynomial { constant: constant.clone(), summands: summands.to_vec() };
        }
        match self.as_integer(term) {
            Some(constant) => Polynomial { constant, summands: Vec::new() },
            None => Polynomial { constant: IBig::ZERO, summands: vec![(term, IBig::ONE)] },
        }
    }

    /// Combines like monomials, and returns the simplest term for the result.
    pub(super) fn intern_polynomial(&mut self, polynomial: Polynomial, sort: Sort) -> Term {
        let Polynomial { mut constant, mut summands } = polynomial;
        summands.sort_by_key(|(term, _)| *term);
        summands.dedup_by(|(term, coefficient), (kept_term, kept_coefficient)| {
            let is_like = term == kept_term;
            if is_like {
                *kept_coefficient += &*coefficient;
            }
            is_like
        });
        if sort == Sort::I64 {
            for value in summands.iter_mut().map(|(_, value)| value).chain([&mut constant]) {
                *value = wrap_to_i64(value).into();
            }
        }
        summands.retain(|(_, coefficient)| !coefficient.is_zero());
        match &summands[..] {
            [] => self.make_integer(constant, sort),
            [(term, coefficient)] if coefficient.is_one() && constant.is_zero() => *term,
            _ => {
                let is_long = summands.len() > MAX_SUMMANDS;
                let sum = self.intern(TermData::Sum { constant, summands: summands.into() }, sort);
                if is_long { self.intern_apply(Operator::Opaque, &[sum], sort) } else { sum }
            }
        }
    }
}
