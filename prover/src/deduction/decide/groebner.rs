//! Reduction modulo polynomial equations, by a bounded run of Buchberger's algorithm (Cox, Little
//! and O'Shea, "Ideals, Varieties, and Algorithms", chapter 2).
//!
//! Each element of a basis is zero wherever its generators are, so an incomplete basis loses only
//! proofs.

use imp_ir::IBig;

use crate::deduction::polynomial::{Monomial, Polynomial, compute_gcd};

/// Maximum number of summands that the operations on one basis process.
const MAX_WORK: usize = 12_000;

/// Maximum degree of the common multiple of two leading monomials whose S-polynomial is formed.
const MAX_PAIR_DEGREE: usize = 7;

#[derive(Default)]
pub(super) struct Basis {
    /// Non-zero polynomials with positive leading coefficients.
    elements: Vec<Polynomial>,
    /// The degree and the indices of each pair whose S-polynomial has not been formed.
    pairs: Vec<(usize, usize, usize)>,
    pub work: usize,
}

impl Basis {
    /// Adds the equation `polynomial = 0`.
    pub fn add_equation(&mut self, polynomial: Polynomial) {
        let mut polynomial = self.reduce(polynomial);
        let Some((leading, coefficient)) = polynomial.leading_summand() else { return };
        for (index, other) in self.elements.iter().enumerate() {
            let other_leading = get_leading_summand(other).0;
            let cofactor = other_leading.cancel(leading);
            let degree = leading.degree() + cofactor.degree();
            // The S-polynomial of coprime leading monomials reduces to zero.
            if cofactor != *other_leading && degree <= MAX_PAIR_DEGREE {
                self.pairs.push((degree, index, self.elements.len()));
            }
        }
        if *coefficient < IBig::ZERO {
            polynomial = polynomial.scale(-1);
        }
        self.elements.push(polynomial);
    }

    /// Adds the S-polynomial of the pair of least degree. Returns `false` if no pair or no work is
    /// left.
    pub fn add_next_consequence(&mut self) -> bool {
        self.pairs.sort_unstable_by(|a, b| b.cmp(a));
        let Some((_, first, second)) = self.pairs.pop().filter(|_| self.work < MAX_WORK) else {
            return false;
        };
        let (first, second) = (&self.elements[first], &self.elements[second]);
        let [(a, a_coefficient), (b, b_coefficient)] = [first, second].map(get_leading_summand);
        let mut difference = Polynomial::default();
        difference.add_multiple(b_coefficient, &b.cancel(a), first);
        difference.add_multiple(&-a_coefficient, &a.cancel(b), second);
        self.add_equation(difference);
        true
    }

    /// Returns a polynomial that has the sign of `polynomial` wherever the equations hold.
    pub fn reduce(&mut self, mut polynomial: Polynomial) -> Polynomial {
        while self.work < 2 * MAX_WORK {
            self.work += 1 + polynomial.summands().len();
            let step = polynomial.summands().rev().find_map(|(monomial, coefficient)| {
                let divisor =
                    self.elements.iter().find(|it| get_leading_summand(it).0.divides(monomial))?;
                Some((monomial.clone(), coefficient.clone(), divisor))
            });
            let Some((monomial, coefficient, divisor)) = step else { break };
            let (leading, leading_coefficient) = get_leading_summand(divisor);
            let gcd = compute_gcd(coefficient.clone(), leading_coefficient.clone());
            if gcd != *leading_coefficient {
                polynomial = polynomial.scale(leading_coefficient / &gcd);
            }
            polynomial.add_multiple(&-(coefficient / gcd), &monomial.cancel(leading), divisor);
        }
        polynomial.remove_content();
        polynomial
    }
}

fn get_leading_summand(element: &Polynomial) -> (&Monomial, &IBig) {
    element.leading_summand().expect("an element of a basis is not zero")
}
