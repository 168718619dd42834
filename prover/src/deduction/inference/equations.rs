//! Guesses the polynomial equations that hold on a set of points, by the algorithm of Möller and
//! Buchberger ("The Construction of Multivariate Polynomials with Preassigned Zeros", 1982).
//!
//! Monomials are tried in ascending order. The values of each at the points form a vector. If it is a
//! linear combination of the earlier vectors, that is an equation, and multiples of the monomial are
//! skipped. Arithmetic is modulo a prime, and small rational coefficients are reconstructed.

use std::collections::BTreeSet;

use imp_ir::IBig;
use num_integer::Integer;

use crate::deduction::polynomial::{Monomial, Polynomial};

const PRIME: u64 = (1 << 61) - 1;

/// Maximum magnitude of the numerator and the denominator of a coefficient.
const MAX_COEFFICIENT: i128 = 1 << 20;

/// Maximum number of linearly independent monomials. The time is cubic in it.
const MAX_MONOMIALS: usize = 220;

/// The number of points beyond the number of monomials, without which an equation is a coincidence.
const MIN_SURPLUS_POINTS: usize = 6;

const MAX_EQUATIONS: usize = 12;

fn multiply(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    reduce_once((product as u64 & PRIME) + (product >> 61) as u64)
}

fn reduce_once(value: u64) -> u64 {
    if value >= PRIME { value - PRIME } else { value }
}

/// Returns the inverse of `value`, by Fermat's little theorem.
fn invert(value: u64) -> u64 {
    let square_and_multiply = |power, bit: u32| {
        let square = multiply(power, power);
        if (PRIME - 2) >> bit & 1 == 1 { multiply(square, value) } else { square }
    };
    (0..61).rev().fold(1, square_and_multiply)
}

/// Returns the small fraction that is congruent to `residue`, by the extended Euclidean algorithm.
fn reconstruct_fraction(residue: u64) -> Option<(i128, i128)> {
    let (mut previous, mut current) = ((i128::from(PRIME), 0), (i128::from(residue), 1_i128));
    while current.0 > MAX_COEFFICIENT {
        let quotient = previous.0 / current.0;
        (previous, current) =
            (current, (previous.0 - quotient * current.0, previous.1 - quotient * current.1));
    }
    (current.1.abs() <= MAX_COEFFICIENT).then_some(current)
}

/// A linear combination of monomials: its value at each point, and then its coefficients. The value
/// at `pivot` is 1, and at the pivot of each earlier row 0.
struct Row {
    entries: Vec<u64>,
    pivot: usize,
}

/// Returns polynomials of at most `max_degree` that are zero at all `points`.
pub(super) fn guess_equations(points: &[&[IBig]], max_degree: usize) -> Vec<Polynomial> {
    let to_residue = |value: &IBig| {
        u64::try_from((value % IBig::from(PRIME) + PRIME) % IBig::from(PRIME))
            .expect("it is below the prime")
    };
    let residues: Vec<Vec<u64>> =
        points.iter().map(|point| point.iter().map(to_residue).collect()).collect();
    let variable_count = points.first().map_or(0, |point| point.len() as u32);
    let (mut monomials, mut rows) = (Vec::<Monomial>::new(), Vec::<Row>::new());
    let (mut dependent_monomials, mut equations) = (Vec::<Monomial>::new(), Vec::new());
    let mut queue = BTreeSet::from([Monomial::default()]);
    while let Some(monomial) = queue.pop_first()
        && rows.len() < MAX_MONOMIALS.min(points.len().saturating_sub(MIN_SURPLUS_POINTS))
        && equations.len() < MAX_EQUATIONS
    {
        if monomial.degree() > max_degree
            || dependent_monomials.iter().any(|it| it.divides(&monomial))
        {
            continue;
        }
        let evaluate = |point: &Vec<u64>| {
            monomial
                .variables()
                .iter()
                .fold(1, |product, &it| multiply(product, point[it as usize]))
        };
        let mut entries: Vec<u64> =
            residues.iter().map(evaluate).chain(rows.iter().map(|_| 0)).chain([1]).collect();
        for row in &rows {
            let factor = reduce_once(PRIME - entries[row.pivot]);
            for (entry, &other) in entries.iter_mut().zip(&row.entries) {
                *entry = reduce_once(*entry + multiply(factor, other));
            }
        }
        match entries[..points.len()].iter().position(|&value| value != 0) {
            Some(pivot) => {
                let inverse = invert(entries[pivot]);
                entries.iter_mut().for_each(|entry| *entry = multiply(*entry, inverse));
                rows.push(Row { entries, pivot });
                queue.extend(
                    (0..variable_count)
                        .map(|it| monomial.multiply(&Monomial::from_variables([it]))),
                );
                monomials.push(monomial);
            }
            None => {
                equations.extend(reconstruct_polynomial(
                    monomials.iter().chain([&monomial]),
                    &entries[points.len()..],
                ));
                dependent_monomials.push(monomial);
            }
        }
    }
    equations
}

/// Returns the sum of `monomials` with the given `residues` as coefficients, scaled to integers.
fn reconstruct_polynomial<'a>(
    monomials: impl Iterator<Item = &'a Monomial>,
    residues: &[u64],
) -> Option<Polynomial> {
    let fractions: Vec<_> =
        residues.iter().map(|&it| reconstruct_fraction(it)).collect::<Option<_>>()?;
    let denominator = fractions.iter().try_fold(1_i128, |common, fraction| {
        Some(common.lcm(&fraction.1)).filter(|&common| common <= MAX_COEFFICIENT)
    })?;
    let coefficients =
        fractions.iter().map(|(numerator, own)| IBig::from(numerator * (denominator / own)));
    Some(monomials.cloned().zip(coefficients).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equation_with_fractional_coefficients_is_recovered() {
        let points: Vec<Vec<IBig>> =
            (0..30).map(|n| vec![n.into(), (n * (n + 1) / 2).into()]).collect();
        let points: Vec<_> = points.iter().map(Vec::as_slice).collect();
        let [n, sum] = [0, 1].map(Polynomial::from_variable);
        assert_eq!(
            guess_equations(&points, 4),
            [n.multiply(&n).add_scaled(1, &n).add_scaled(-2, &sum)]
        );
        assert_eq!(guess_equations(&points, 1), []);
        assert_eq!(guess_equations(&points[..8], 4), []);
    }
}
