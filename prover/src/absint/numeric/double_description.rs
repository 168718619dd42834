//! Converts between the constraint and generator representations of a polyhedral cone.
//!
//! By duality, one algorithm converts in both directions: Motzkin's double description method, as
//! in Le Verge, "A note on Chernikova's algorithm", 1992. Functions here return `None` if a
//! coefficient overflows or the result has too many rows.

use imp_analysis::linear::gcd;

use crate::absint::budget::Budget;

/// The maximum number of coordinates in a row.
pub(super) const MAX_COLUMNS: usize = 14;

/// The maximum number of inequalities or rays, so that a set of them fits in a `u128`. Without a
/// limit, their number can be exponential in the number of columns.
const MAX_UNIDIRECTIONAL_ROWS: usize = u128::BITS as usize;

pub(super) type Row = [i64; MAX_COLUMNS];

/// A cone, represented either by constraints or by generators.
#[derive(Clone, Debug, Default)]
pub(super) struct Cone {
    /// The equalities `row · x = 0`, or the lines.
    pub bidirectional: Vec<Row>,
    /// The inequalities `row · x ≥ 0`, or the rays.
    pub unidirectional: Vec<Row>,
}

#[derive(Clone, Copy)]
struct Ray {
    vector: Row,
    /// The bit set of the inequalities processed so far that `vector` satisfies strictly.
    unsaturated: u128,
}

impl Cone {
    /// Appends the rows of `other`.
    pub fn extend(&mut self, other: Cone) {
        self.bidirectional.extend(other.bidirectional);
        self.unidirectional.extend(other.unidirectional);
    }

    /// Returns the minimal dual representation over the first `column_count` coordinates.
    ///
    /// Each bidirectional row of the result has a coordinate that is zero in every other row.
    pub fn compute_dual(&self, column_count: usize, budget: &Budget) -> Option<Cone> {
        if self.unidirectional.len() > MAX_UNIDIRECTIONAL_ROWS {
            return None;
        }
        let mut lines: Vec<Row> = (0..column_count).map(make_unit_row).collect();
        let mut rays: Vec<Ray> = Vec::new();
        let equalities = self.bidirectional.iter().map(|row| (row, 0));
        let inequalities = self.unidirectional.iter().enumerate().map(|(i, row)| (row, 1 << i));
        for (constraint, bit) in equalities.chain(inequalities) {
            let constraint = &constraint[..column_count];
            budget.charge(3 + lines.len() + rays.len());
            match lines.iter().position(|line| dot_product(constraint, line) != Some(0)) {
                Some(index) => {
                    let pivot = lines.remove(index);
                    let others = lines.iter_mut().chain(rays.iter_mut().map(|ray| &mut ray.vector));
                    let vector = eliminate_with_pivot(constraint, pivot, others)?;
                    if bit != 0 {
                        rays.push(Ray { vector, unsaturated: bit });
                    }
                }
                None => rays = intersect_rays(constraint, bit, &rays, budget)?,
            }
        }
        let unidirectional = rays.into_iter().map(|ray| ray.vector).collect();
        Some(Cone { bidirectional: lines, unidirectional })
    }
}

/// Returns the row that is 1 at `column` and 0 elsewhere.
pub(super) fn make_unit_row(column: usize) -> Row {
    std::array::from_fn(|index| (index == column).into())
}

/// Adds a multiple of the line `pivot` to each of `generators` so that it saturates `constraint`.
/// Returns the direction of `pivot` that satisfies `constraint`.
fn eliminate_with_pivot<'a>(
    constraint: &[i64],
    pivot: Row,
    generators: impl Iterator<Item = &'a mut Row>,
) -> Option<Row> {
    let pivot_product = dot_product(constraint, &pivot)?;
    let pivot = if pivot_product < 0 { pivot.map(|x| -x) } else { pivot };
    for generator in generators {
        let product = dot_product(constraint, generator)?;
        if product != 0 {
            let pivot = &pivot[..constraint.len()];
            *generator = combine_rows(pivot_product.abs(), generator, -product, pivot)?;
        }
    }
    Some(pivot)
}

/// Returns the `rays` that satisfy `constraint`, and a new ray for each adjacent pair on opposite
/// sides of its hyperplane. `bit` identifies an inequality, and is 0 for an equality.
fn intersect_rays(
    constraint: &[i64],
    bit: u128,
    rays: &[Ray],
    budget: &Budget,
) -> Option<Vec<Ray>> {
    let products = rays.iter().map(|ray| dot_product(constraint, &ray.vector));
    let products: Vec<i64> = products.collect::<Option<_>>()?;
    let mut result = Vec::with_capacity(rays.len() + 4);
    for (ray, &product) in rays.iter().zip(&products) {
        if product == 0 {
            result.push(*ray);
        } else if product > 0 && bit != 0 {
            result.push(Ray { unsaturated: ray.unsaturated | bit, ..*ray });
        }
        if product >= 0 {
            continue;
        }
        for (other, &other_product) in rays.iter().zip(&products).filter(|&(_, &p)| p > 0) {
            // Two rays are adjacent if no third saturates every inequality that both saturate.
            let unsaturated = ray.unsaturated | other.unsaturated;
            budget.charge(1 + rays.len() / 16);
            if rays.iter().filter(|third| third.unsaturated & !unsaturated == 0).nth(2).is_none() {
                budget.charge(4);
                let other = &other.vector[..constraint.len()];
                let vector = combine_rows(other_product, &ray.vector, -product, other)?;
                result.push(Ray { vector, unsaturated });
            }
        }
        if result.len() > MAX_UNIDIRECTIONAL_ROWS {
            return None;
        }
    }
    Some(result)
}

/// Returns `value` as an `i64`, if both it and its negation fit.
pub(super) fn to_coefficient(value: i128) -> Option<i64> {
    i64::try_from(value).ok().filter(|&value| value != i64::MIN)
}

/// Returns `a · b` over the first `a.len()` coordinates.
pub(super) fn dot_product(a: &[i64], b: &Row) -> Option<i64> {
    let mut sum = 0i128;
    for column in 0..a.len() {
        sum = sum.checked_add(i128::from(a[column]) * i128::from(b[column]))?;
    }
    to_coefficient(sum)
}

/// Returns `p × a + q × b`, divided by the GCD of its coordinates.
fn combine_rows(p: i64, a: &Row, q: i64, b: &[i64]) -> Option<Row> {
    let mut sum = [0; MAX_COLUMNS];
    let mut divisor = 0;
    for column in 0..b.len() {
        sum[column] = i128::from(p) * i128::from(a[column]) + i128::from(q) * i128::from(b[column]);
        divisor = gcd(sum[column], divisor);
    }
    let mut row = [0; MAX_COLUMNS];
    for column in 0..b.len() {
        row[column] =
            to_coefficient(if divisor > 1 { sum[column] / divisor } else { sum[column] })?;
    }
    Some(row)
}
