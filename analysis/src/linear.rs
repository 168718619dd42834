//! Sparse linear forms with integer coefficients and overflow-checked arithmetic.
//!
//! ```
//! use imp_analysis::linear::LinearForm;
//!
//! let a = LinearForm::<char>::from_terms(1, [('x', 3), ('y', 2)]);
//! let b = LinearForm::from_terms(5, [('y', 1)]);
//! let difference = a.checked_add_scaled(-2, &b).unwrap();
//! assert_eq!((difference.terms(), difference.constant), (&[('x', 3)][..], -9));
//! ```

use smallvec::SmallVec;

/// A signed integer type for the coefficients of a [`LinearForm`].
pub trait Coefficient: Copy + Eq + From<i8> + Into<i128> + TryFrom<i128> {
    /// Returns `self + a × b`, or `None` if that or its negation overflows.
    fn checked_add_product(self, a: Self, b: Self) -> Option<Self>;
}

impl Coefficient for i64 {
    #[inline]
    fn checked_add_product(self, a: i64, b: i64) -> Option<i64> {
        self.checked_add(a.checked_mul(b)?).filter(|&sum| sum != i64::MIN)
    }
}

impl Coefficient for i128 {
    #[inline]
    fn checked_add_product(self, a: i128, b: i128) -> Option<i128> {
        self.checked_add(a.checked_mul(b)?).filter(|&sum| sum != i128::MIN)
    }
}

/// `constant + Σ coefficient × variable`, with variables of type `V` and coefficients of type `C`.
/// Up to `N` terms are stored without a heap allocation.
///
/// The representation is canonical, so `==` is equality of functions. The `checked_*` methods
/// return `None` on overflow. They never produce the minimum of an integer type, so every number in
/// a result can be negated.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinearForm<V, C = i64, const N: usize = 3> {
    /// Sorted by variable, with no zero coefficient.
    terms: SmallVec<[(V, C); N]>,
    /// The constant term.
    pub constant: i128,
}

impl<V, C, const N: usize> Default for LinearForm<V, C, N> {
    fn default() -> Self {
        Self::from(0)
    }
}

impl<V, C, const N: usize> From<i128> for LinearForm<V, C, N> {
    fn from(constant: i128) -> Self {
        LinearForm { terms: SmallVec::new(), constant }
    }
}

// The derived implementation would clone term by term, and would not reuse an allocation.
impl<V: Copy, C: Copy, const N: usize> Clone for LinearForm<V, C, N> {
    fn clone(&self) -> Self {
        LinearForm { terms: SmallVec::from_slice(&self.terms), constant: self.constant }
    }

    fn clone_from(&mut self, source: &Self) {
        self.terms.clone_from(&source.terms);
        self.constant = source.constant;
    }
}

impl<V: Copy + Ord, C: Coefficient, const N: usize> LinearForm<V, C, N> {
    /// Returns `constant + Σ terms`. The variables of `terms` must be in strictly ascending order.
    pub fn from_terms(constant: i128, terms: impl IntoIterator<Item = (V, C)>) -> Self {
        let nonzero = terms.into_iter().filter(|&(_, coefficient)| coefficient != C::from(0));
        let terms: SmallVec<[(V, C); N]> = nonzero.collect();
        debug_assert!(terms.is_sorted_by(|a, b| a.0 < b.0), "terms must be sorted by variable");
        LinearForm { terms, constant }
    }

    /// Returns `1 × variable`.
    pub fn from_variable(variable: V) -> Self {
        LinearForm { terms: SmallVec::from_slice(&[(variable, C::from(1))]), constant: 0 }
    }

    /// Returns this form with its constant term replaced by `constant`.
    pub fn with_constant(self, constant: i128) -> Self {
        LinearForm { constant, ..self }
    }

    /// Returns the variables and their nonzero coefficients, sorted by variable.
    pub fn terms(&self) -> &[(V, C)] {
        &self.terms
    }

    /// Returns the variables that have a nonzero coefficient, in ascending order.
    pub fn variables(&self) -> impl Iterator<Item = V> + '_ {
        self.terms.iter().map(|&(variable, _)| variable)
    }

    /// Returns whether every coefficient is zero.
    pub fn is_constant(&self) -> bool {
        self.terms.is_empty()
    }

    fn find_term(&self, variable: V) -> Result<usize, usize> {
        self.terms.binary_search_by_key(&variable, |&(variable, _)| variable)
    }

    /// Returns the coefficient of `variable`, which is zero if it does not occur.
    pub fn coefficient(&self, variable: V) -> C {
        self.find_term(variable).map_or(C::from(0), |index| self.terms[index].1)
    }

    /// Sets the coefficient of `variable`.
    pub fn set_coefficient(&mut self, variable: V, coefficient: C) {
        self.store_term(self.find_term(variable), variable, coefficient);
    }

    /// Sets the coefficient of `variable`, for which `find_term` returned `slot`.
    fn store_term(&mut self, slot: Result<usize, usize>, variable: V, coefficient: C) {
        match (slot, coefficient == C::from(0)) {
            (Ok(index), false) => self.terms[index].1 = coefficient,
            (Ok(index), true) => {
                self.terms.remove(index);
            }
            (Err(index), false) => self.terms.insert(index, (variable, coefficient)),
            (Err(_), true) => {}
        }
    }

    /// Removes the terms whose variable does not satisfy `predicate`.
    pub fn retain_variables(&mut self, predicate: impl Fn(V) -> bool) {
        self.terms.retain(|&mut (variable, _)| predicate(variable));
    }

    /// Removes all but the first `term_count` terms.
    pub fn truncate_terms(&mut self, term_count: usize) {
        self.terms.truncate(term_count);
    }

    /// Returns `self + factor × other`.
    pub fn checked_add_scaled(&self, factor: i128, other: &Self) -> Option<Self> {
        let constant = self.constant.checked_add_product(factor, other.constant)?;
        let mut sum = self.clone().with_constant(constant);
        for &(variable, coefficient) in &other.terms {
            let slot = sum.find_term(variable);
            let old = slot.map_or(C::from(0), |index| sum.terms[index].1);
            let new = old.checked_add_product(C::try_from(factor).ok()?, coefficient)?;
            sum.store_term(slot, variable, new);
        }
        Some(sum)
    }

    /// Returns `self − other`.
    pub fn checked_sub(&self, other: &Self) -> Option<Self> {
        self.checked_add_scaled(-1, other)
    }

    /// Returns `factor × self`.
    pub fn checked_scale(&self, factor: i128) -> Option<Self> {
        self.checked_affine(factor, 0)
    }

    /// Returns `factor × self + offset`.
    pub fn checked_affine(&self, factor: i128, offset: i128) -> Option<Self> {
        Self::from(offset).checked_add_scaled(factor, self)
    }

    /// Returns this form with `replacement` substituted for `variable`.
    pub fn checked_substitute(mut self, variable: V, replacement: &Self) -> Option<Self> {
        let Ok(index) = self.find_term(variable) else { return Some(self) };
        let (_, coefficient) = self.terms.remove(index);
        self.checked_add_scaled(coefficient.into(), replacement)
    }

    /// Returns the value of this form when each variable `v` is `value_of(v)`.
    pub fn checked_evaluate(&self, value_of: impl Fn(V) -> i128) -> Option<i128> {
        self.terms.iter().try_fold(self.constant, |sum, &(variable, coefficient)| {
            sum.checked_add_product(coefficient.into(), value_of(variable))
        })
    }

    /// Returns the greatest common divisor of the coefficients, or 0 if the form is constant.
    pub fn coefficient_gcd(&self) -> i128 {
        self.terms.iter().fold(0, |divisor, &(_, coefficient)| gcd(divisor, coefficient.into()))
    }

    /// Divides each coefficient by `divisor`, a positive divisor of [`Self::coefficient_gcd`]. The
    /// constant term is unchanged, since its rounding direction depends on the caller.
    pub fn divide_coefficients(&mut self, divisor: i128) {
        for (_, coefficient) in &mut self.terms {
            let quotient = C::try_from((*coefficient).into() / divisor).ok();
            *coefficient = quotient.expect("division by a positive integer cannot overflow");
        }
    }
}

/// Returns the greatest common divisor of `a` and `b`, which is 0 only if both are 0. Neither may
/// be `i128::MIN`.
#[inline]
pub fn gcd(a: i128, b: i128) -> i128 {
    // Most operands are small, and 64-bit arithmetic is faster.
    match (u64::try_from(a.unsigned_abs()), u64::try_from(b.unsigned_abs())) {
        (Ok(1), _) | (_, Ok(1)) => 1,
        (Ok(a), Ok(b)) => num_integer::gcd(a, b).into(),
        _ => num_integer::gcd(a, b),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Form = LinearForm<usize>;

    fn generate_form(rng: &mut fastrand::Rng) -> Form {
        Form::from_terms(rng.i128(-9..=9), (0..5).map(|variable| (variable, rng.i64(-2..=2))))
    }

    #[test]
    fn arithmetic_commutes_with_evaluation() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..500 {
            let (a, b) = (generate_form(&mut rng), generate_form(&mut rng));
            let point: [i128; 5] = std::array::from_fn(|_| rng.i128(-9..=9));
            let evaluate = |form: &Form| form.checked_evaluate(|variable| point[variable]).unwrap();

            let factor = rng.i128(-2..=2);
            let sum = a.checked_add_scaled(factor, &b).unwrap();
            assert_eq!(evaluate(&sum), evaluate(&a) + factor * evaluate(&b));
            assert_eq!(sum.checked_add_scaled(-factor, &b).as_ref(), Some(&a), "not canonical");

            let mut updated_point = point;
            updated_point[2] = evaluate(&b);
            let expected = a.checked_evaluate(|variable| updated_point[variable]).unwrap();
            assert_eq!(evaluate(&a.checked_substitute(2, &b).unwrap()), expected);
        }
    }

    #[test]
    fn overflow_returns_none() {
        let form = Form::from_terms(0, [(0, 1 << 62)]);
        assert_eq!(form.checked_scale(2), None);
        assert_eq!(form.checked_scale(-2), None, "`i64::MIN` cannot be negated");
        assert_eq!(Form::from(i128::MAX).checked_affine(1, 1), None);
        assert_eq!(Form::from(1).checked_scale(1 << 100), Some(Form::from(1 << 100)));
    }

    #[test]
    fn division_by_gcd_normalises_coefficients() {
        let mut form = Form::from_terms(7, [(0, -12), (3, 18)]);
        form.divide_coefficients(form.coefficient_gcd());
        assert_eq!(form, Form::from_terms(7, [(0, -2), (3, 3)]));
        assert_eq!([gcd(0, 0), gcd(0, -5), gcd(6 << 80, -9 << 70)], [0, 5, 3 << 70]);
    }
}
