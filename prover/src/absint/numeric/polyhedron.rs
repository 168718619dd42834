//! Convex polyhedra over a few dimensions (Cousot and Halbwachs, "Automatic discovery of linear
//! restraints among variables of a program", 1978).
//!
//! A polyhedron is stored as a cone in homogeneous coordinates. Column 0 is the constant term of a
//! constraint, the denominator of a vertex, and zero for a ray or line. An operation returns `None`
//! if its result exceeds a size limit.

use imp_analysis::Interval;

use super::double_description::{
    Cone, MAX_COLUMNS, Row, dot_product, make_unit_row, to_coefficient,
};
use super::linear::{Constraint, Dim, LinearExpr};
use super::{Feasible, Infeasible};
use crate::absint::budget::Budget;

/// The maximum number of dimensions of a polyhedron.
pub(super) const MAX_DIMS: usize = MAX_COLUMNS - 1;

/// The maximum magnitude of a coefficient or constant term. A constraint that exceeds it, such as
/// the bound of a type, is dropped.
pub(super) const MAX_COEFFICIENT: i128 = 1 << 40;

#[derive(Clone, Debug)]
pub(super) struct Polyhedron {
    /// Sorted. `dims[i]` is column `i + 1`.
    pub dims: Vec<Dim>,
    generators: Cone,
}

impl Polyhedron {
    /// Returns the polyhedron over `dims` defined by `constraints`, which use no other dimension.
    pub fn new(dims: Vec<Dim>, constraints: &[Constraint], budget: &Budget) -> Option<Polyhedron> {
        if dims.len() > MAX_DIMS {
            return None;
        }
        let positivity = make_unit_row(0);
        let mut cone = Cone { bidirectional: Vec::new(), unidirectional: vec![positivity] };
        for Constraint { expr, is_equality } in constraints {
            let rows =
                if *is_equality { &mut cone.bidirectional } else { &mut cone.unidirectional };
            if let Some(row) = to_row(&dims, expr)
                && !rows.contains(&row)
            {
                rows.push(row);
            }
        }
        Some(Polyhedron { generators: cone.compute_dual(dims.len() + 1, budget)?, dims })
    }

    pub fn is_empty(&self) -> bool {
        self.generators.unidirectional.iter().all(|generator| generator[0] == 0)
    }

    pub fn into_generators(self) -> Cone {
        self.generators
    }

    /// Returns a minimal constraint system. Equalities are solved for the later dimensions.
    pub fn compute_constraints(&self, budget: &Budget) -> Option<Vec<Constraint>> {
        let cone = self.generators.compute_dual(self.dims.len() + 1, budget)?;
        let equalities = cone.bidirectional.iter().map(|row| (row, true));
        let inequalities = cone.unidirectional.iter().map(|row| (row, false));
        let constraints = equalities.chain(inequalities).map(|(row, is_equality)| {
            let terms = self.dims.iter().copied().zip(row[1..].iter().copied());
            Constraint { expr: LinearExpr::from_terms(row[0], terms), is_equality }
        });
        Some(constraints.filter(|constraint| !constraint.expr.terms().is_empty()).collect())
    }

    /// Returns the image under the affine map that assigns each dimension of `targets` its
    /// expression. `targets` must be sorted by dimension.
    pub fn compute_image(&self, targets: &[(Dim, LinearExpr)]) -> Option<Polyhedron> {
        if targets.len() > MAX_DIMS {
            return None;
        }
        let matrix = targets.iter().map(|(_, expr)| to_row(&self.dims, expr));
        let matrix: Vec<Row> = matrix.collect::<Option<_>>()?;
        let generators = self.map_generators(|generator| {
            let mut image = [0; MAX_COLUMNS];
            image[0] = generator[0];
            for (index, row) in matrix.iter().enumerate() {
                image[index + 1] = dot_product(&row[..=self.dims.len()], generator)?;
            }
            Some(image)
        })?;
        Some(Polyhedron { dims: targets.iter().map(|&(dim, _)| dim).collect(), generators })
    }

    /// Returns the projection onto the dimensions that satisfy `is_kept`.
    pub fn project(&self, is_kept: impl Fn(Dim) -> bool) -> Polyhedron {
        let indices: Vec<usize> = (0..self.dims.len()).filter(|&i| is_kept(self.dims[i])).collect();
        let generators = self.map_generators(|generator| {
            let mut image = [0; MAX_COLUMNS];
            image[0] = generator[0];
            for (new_index, old_index) in indices.iter().enumerate() {
                image[new_index + 1] = generator[old_index + 1];
            }
            Some(image)
        });
        let dims = indices.iter().map(|&index| self.dims[index]).collect();
        Polyhedron { dims, generators: generators.expect("a projection cannot overflow") }
    }

    /// Applies `transform` to each generator, and removes zero and duplicate rows.
    fn map_generators(&self, transform: impl Fn(&Row) -> Option<Row>) -> Option<Cone> {
        let map_rows = |rows: &[Row]| {
            let mut rows: Vec<Row> = rows.iter().map(&transform).collect::<Option<_>>()?;
            rows.retain(|row| *row != [0; MAX_COLUMNS]);
            rows.sort_unstable();
            rows.dedup();
            Some(rows)
        };
        Some(Cone {
            bidirectional: map_rows(&self.generators.bidirectional)?,
            unidirectional: map_rows(&self.generators.unidirectional)?,
        })
    }

    /// Returns the convex hull of `self` and `other`, which must have the same dimensions.
    pub fn into_convex_hull(mut self, other: Polyhedron) -> Polyhedron {
        self.generators.extend(other.generators);
        self
    }

    /// Returns the bounds of `Σ terms` over the integer points, ignoring the terms of other
    /// dimensions. Fails if the bounds contain no integer.
    pub fn compute_bounds(&self, terms: &[(Dim, i64)]) -> Feasible<Interval> {
        let mut objective = [0; MAX_COLUMNS];
        for (dim, coefficient) in terms {
            if let Ok(index) = self.dims.binary_search(dim) {
                objective[index + 1] = *coefficient;
            }
        }
        let objective = &objective[..=self.dims.len()];
        let lines = &self.generators.bidirectional;
        if lines.iter().any(|line| dot_product(objective, line) != Some(0)) {
            return Ok(Interval::ALL);
        }
        let (mut low, mut high) = (Interval::INFINITY, -Interval::INFINITY);
        for generator in &self.generators.unidirectional {
            let Some(product) = dot_product(objective, generator) else { return Ok(Interval::ALL) };
            let denominator = generator[0];
            if denominator > 0 {
                low = low.min((-(-product).div_euclid(denominator)).into());
                high = high.max(product.div_euclid(denominator).into());
            } else if product < 0 {
                low = -Interval::INFINITY;
            } else if product > 0 {
                high = Interval::INFINITY;
            }
        }
        if low <= high { Ok(Interval::new(low, high)) } else { Err(Infeasible) }
    }
}

/// Returns `expr` as a row over `dims`. Returns `None` if it is unknown, uses another dimension, or
/// exceeds [`MAX_COEFFICIENT`].
fn to_row(dims: &[Dim], expr: &LinearExpr) -> Option<Row> {
    let to_entry = |value: i128| to_coefficient(value).filter(|_| value.abs() <= MAX_COEFFICIENT);
    let mut row = [0; MAX_COLUMNS];
    row[0] = to_entry(expr.constant()?)?;
    for &(dim, coefficient) in expr.terms() {
        row[dims.binary_search(&dim).ok()? + 1] = to_entry(coefficient.into())?;
    }
    Some(row)
}
