//! Multivariate polynomials with integer coefficients, in a graded monomial order.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use imp_ir::IBig;
use smallvec::SmallVec;

/// A product of variables, in descending order. The meaning of a variable is the caller's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Monomial(SmallVec<[u32; 6]>);

impl Ord for Monomial {
    fn cmp(&self, other: &Monomial) -> Ordering {
        (self.degree(), &self.0).cmp(&(other.degree(), &other.0))
    }
}

impl PartialOrd for Monomial {
    fn partial_cmp(&self, other: &Monomial) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Monomial {
    pub fn from_variables(variables: impl IntoIterator<Item = u32>) -> Monomial {
        let mut variables: SmallVec<[u32; 6]> = variables.into_iter().collect();
        variables.sort_unstable_by(|a, b| b.cmp(a));
        Monomial(variables)
    }

    pub fn variables(&self) -> &[u32] {
        &self.0
    }

    pub fn degree(&self) -> usize {
        self.0.len()
    }

    pub fn multiply(&self, other: &Monomial) -> Monomial {
        Monomial::from_variables(self.0.iter().chain(&other.0).copied())
    }

    /// Returns `self` divided by its greatest common divisor with `other`.
    pub fn cancel(&self, other: &Monomial) -> Monomial {
        let mut others = other.0.iter().peekable();
        let is_kept = |variable: &u32| {
            while others.next_if(|&it| it > variable).is_some() {}
            others.next_if_eq(&variable).is_none()
        };
        Monomial(self.0.iter().copied().filter(is_kept).collect())
    }

    pub fn divides(&self, multiple: &Monomial) -> bool {
        self.degree() <= multiple.degree() && self.cancel(multiple).0.is_empty()
    }
}

/// A sum of monomials with non-zero coefficients.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Polynomial(BTreeMap<Monomial, IBig>);

impl FromIterator<(Monomial, IBig)> for Polynomial {
    fn from_iter<T: IntoIterator<Item = (Monomial, IBig)>>(summands: T) -> Polynomial {
        let mut sum = Polynomial::default();
        for (monomial, coefficient) in summands {
            sum.add_summand(monomial, coefficient);
        }
        sum
    }
}

impl Polynomial {
    pub fn from_constant(value: impl Into<IBig>) -> Polynomial {
        Polynomial::from_iter([(Monomial::default(), value.into())])
    }

    pub fn from_variable(variable: u32) -> Polynomial {
        Polynomial::from_iter([(Monomial::from_variables([variable]), IBig::ONE)])
    }

    /// The summands, in ascending order of their monomials.
    pub fn summands(
        &self,
    ) -> impl DoubleEndedIterator<Item = (&Monomial, &IBig)> + ExactSizeIterator {
        self.0.iter()
    }

    /// The summand with the greatest monomial, or `None` for the zero polynomial.
    pub fn leading_summand(&self) -> Option<(&Monomial, &IBig)> {
        self.0.last_key_value()
    }

    pub fn degree(&self) -> usize {
        self.leading_summand().map_or(0, |(monomial, _)| monomial.degree())
    }

    pub fn add_summand(&mut self, monomial: Monomial, coefficient: IBig) {
        let sum = self.0.remove(&monomial).unwrap_or_default() + coefficient;
        if !sum.is_zero() {
            self.0.insert(monomial, sum);
        }
    }

    /// Adds `coefficient * monomial * other`.
    pub fn add_multiple(&mut self, coefficient: &IBig, monomial: &Monomial, other: &Polynomial) {
        for (other_monomial, other_coefficient) in other.summands() {
            self.add_summand(monomial.multiply(other_monomial), coefficient * other_coefficient);
        }
    }

    /// Returns `self + factor * other`.
    pub fn add_scaled(mut self, factor: impl Into<IBig>, other: &Polynomial) -> Polynomial {
        self.add_multiple(&factor.into(), &Monomial::default(), other);
        self
    }

    pub fn multiply(&self, other: &Polynomial) -> Polynomial {
        let mut product = Polynomial::default();
        for (monomial, coefficient) in self.summands() {
            product.add_multiple(coefficient, monomial, other);
        }
        product
    }

    pub fn scale(&self, factor: impl Into<IBig>) -> Polynomial {
        Polynomial::default().add_scaled(factor, self)
    }

    /// Divides the coefficients by their greatest common divisor, which preserves the sign.
    pub fn remove_content(&mut self) {
        let content =
            self.0.values().fold(IBig::ZERO, |content, it| compute_gcd(content, it.clone()));
        if !content.is_one() {
            self.0.values_mut().for_each(|coefficient| *coefficient /= &content);
        }
    }

    /// Returns the polynomial with each variable replaced by its image under `rename`.
    pub fn rename_variables(&self, rename: impl Fn(u32) -> u32) -> Polynomial {
        let rename_summand = |(monomial, coefficient): (&Monomial, &IBig)| {
            (Monomial::from_variables(monomial.0.iter().map(|&it| rename(it))), coefficient.clone())
        };
        self.summands().map(rename_summand).collect()
    }

    /// Returns the value at `point`, which has the value of each variable.
    pub fn evaluate(&self, point: &[IBig]) -> IBig {
        let evaluate_summand = |(monomial, coefficient): (&Monomial, &IBig)| {
            monomial
                .0
                .iter()
                .fold(coefficient.clone(), |product, &it| product * &point[it as usize])
        };
        self.summands().map(evaluate_summand).sum()
    }
}

/// Returns the non-negative greatest common divisor.
pub(super) fn compute_gcd(mut a: IBig, mut b: IBig) -> IBig {
    while !b.is_zero() {
        (b, a) = (a % &b, b);
    }
    if a < IBig::ZERO { -a } else { a }
}
