//! The image of a state under an affine map, which renames and projects its dimensions.

use super::AbstractState;
use crate::absint::budget::Budget;
use crate::absint::numeric::polyhedron::{MAX_DIMS, Polyhedron};
use crate::absint::numeric::{Dim, Feasible, LinearExpr};

/// Dimensions of the image, each with its expression over the dimensions of the original state.
type Targets = Vec<(Dim, LinearExpr)>;

impl AbstractState {
    /// Returns the polyhedron in which each dimension of the sorted `targets` equals its
    /// expression, or `None` if it exceeds a size limit.
    pub(in crate::absint::numeric) fn compute_image_polyhedron(
        &self,
        targets: &[(Dim, LinearExpr)],
        budget: &Budget,
    ) -> Option<Polyhedron> {
        let dims = self.collect_related_dims(targets.iter().flat_map(|(_, expr)| expr.dims()));
        if dims.len() > MAX_DIMS {
            return None;
        }
        let constraints = self.collect_constraints(&dims);
        Polyhedron::new(dims, &constraints, budget)?.compute_image(targets)
    }

    /// Returns a state over only the dimensions of `targets`, each equal to the value of its
    /// expression in `self`.
    pub fn compute_image(&self, mut targets: Targets, budget: &Budget) -> Feasible<AbstractState> {
        let mut image = AbstractState::default();
        budget.charge(10 * targets.len());
        for (dim, expr) in &targets {
            image.set_value(*dim, self.evaluate(expr)?.restrict_to_domain(budget.domain));
        }
        targets.retain(|(dim, expr)| expr.is_known() && !image.is_constant(*dim));
        // With several ghost variables for each pointer, one polyhedron would often be too large.
        let has_ghosts = targets.iter().any(|(dim, _)| dim.is_ghost());
        let groups = if has_ghosts { self.group_targets(targets, budget) } else { vec![targets] };
        for mut targets in groups {
            targets.truncate(MAX_DIMS);
            targets.sort_by_key(|&(dim, _)| dim);
            if targets.len() > 1
                && budget.allows_relations()
                && let Some(polyhedron) = self.compute_image_polyhedron(&targets, budget)
            {
                image.insert_polyhedron(&polyhedron, budget)?;
            }
        }
        Ok(image)
    }

    /// Partitions `targets` into groups whose expressions share no dimension and no pack.
    fn group_targets(&self, targets: Targets, budget: &Budget) -> Vec<Targets> {
        let mut groups: Vec<(Vec<Dim>, Targets)> = Vec::new();
        for target in targets {
            budget.charge(groups.len());
            let own: Vec<_> = target.1.dims().map(|dim| self.find_representative(dim)).collect();
            let (mut representatives, mut members) = (own.clone(), Targets::new());
            for group in groups.extract_if(.., |group| own.iter().any(|it| group.0.contains(it))) {
                representatives.extend(group.0);
                members.extend(group.1);
            }
            members.push(target);
            groups.push((representatives, members));
        }
        groups.into_iter().map(|(_, members)| members).collect()
    }
}
