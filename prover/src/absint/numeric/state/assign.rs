//! The transfer functions that change a dimension: aliasing, projection (`forget`) and assignment.

use imp_analysis::Interval;

use super::AbstractState;
use crate::absint::budget::Budget;
use crate::absint::numeric::polyhedron::{MAX_COEFFICIENT, MAX_DIMS, Polyhedron};
use crate::absint::numeric::{AbstractValue, Dim, Feasible, LinearExpr};

/// The maximum number of aliases in a state. They are found by linear search.
const MAX_ALIASES: usize = 24;

/// The maximum number of those aliases that are ghost variables. They outlive their block.
const MAX_GHOST_ALIASES: usize = 16;

/// The maximum number of terms in the definition of an alias.
const MAX_ALIAS_TERMS: usize = 6;

impl AbstractState {
    /// Defines `dim`, which must be unconstrained, as an alias of `definition`.
    pub fn add_alias(&mut self, dim: Dim, definition: LinearExpr) {
        self.aliases.push((dim, definition));
    }

    /// Returns whether `dim` may become an alias of `definition`.
    pub fn can_add_alias(&self, dim: Dim, definition: &LinearExpr) -> bool {
        self.aliases.len() < MAX_ALIASES
            && definition.terms().len() <= MAX_ALIAS_TERMS
            && !definition.has_dim(dim)
    }

    /// Returns whether the ghost variable `dim` may become an alias of `definition`.
    pub fn can_add_ghost_alias(&self, dim: Dim, definition: &LinearExpr, budget: &Budget) -> bool {
        self.aliases.iter().filter(|(alias, _)| alias.is_ghost()).count() < MAX_GHOST_ALIASES
            && self.can_add_alias(dim, definition)
            && budget.allows_relations()
    }

    /// Converts to an alias each ghost variable that differs by a constant from another dimension,
    /// which satisfies `is_eligible`. This keeps equalities such as `len(a) = n` out of the packs.
    pub fn convert_ghosts_to_aliases(
        &mut self,
        is_eligible: impl Fn(Dim) -> bool,
        budget: &Budget,
    ) -> Feasible {
        for dim in self.collect_ghost_dims().into_iter().rev() {
            budget.charge(1);
            let Some(pack) = self.pack(dim) else { continue };
            budget.charge(10 * pack.polyhedron.dims.len());
            let others = pack.polyhedron.dims.iter().filter(|&&it| it != dim && is_eligible(it));
            let definition = others.map(|&other| LinearExpr::from(other)).find_map(|other| {
                let difference = self.evaluate(&LinearExpr::from(dim).subtract(&other)).ok()?;
                Some(other.add_constant(difference.as_constant()?))
            });
            let Some(definition) = definition else { continue };
            if !self.can_add_ghost_alias(dim, &definition, budget) {
                continue;
            }
            self.meet_expr(&definition, self.value(dim))?;
            for (_, expr) in &mut self.aliases {
                *expr =
                    expr.substitute(|it| if it == dim { definition.clone() } else { it.into() });
            }
            self.forget(&[dim], budget)?;
            self.add_alias(dim, definition);
        }
        Ok(())
    }

    pub fn is_alias(&self, dim: Dim) -> bool {
        self.aliases.iter().any(|(alias, _)| *alias == dim)
    }

    /// Removes the definition of `dim`, if it is an alias.
    pub fn remove_alias(&mut self, dim: Dim) {
        self.aliases.retain(|(alias, _)| *alias != dim);
    }

    /// Converts the aliases that satisfy `predicate` to ordinary dimensions.
    pub(super) fn materialise_aliases(
        &mut self,
        predicate: impl Fn(&(Dim, LinearExpr)) -> bool,
        budget: &Budget,
    ) -> Feasible {
        let selected: Vec<_> = self.aliases.extract_if(.., |alias| predicate(alias)).collect();
        for (dim, definition) in selected {
            self.assign(dim, &definition, budget)?;
        }
        Ok(())
    }

    /// Removes or materialises the symbolic information that a change to `dim` would invalidate.
    fn invalidate_symbolic_uses(&mut self, dim: Dim, budget: &Budget) -> Feasible {
        self.remove_alias(dim);
        self.remainders
            .retain(|relation| relation.remainder != dim && !relation.dividend.has_dim(dim));
        self.materialise_aliases(|(_, definition)| definition.has_dim(dim), budget)
    }

    /// Returns whether `dim` occurs in the definition of an alias or in a recorded dividend.
    pub fn has_symbolic_use(&self, dim: Dim) -> bool {
        self.aliases.iter().any(|(_, definition)| definition.has_dim(dim))
            || self.remainders.iter().any(|relation| relation.dividend.has_dim(dim))
    }

    /// Projects out `dims`, leaving them unconstrained.
    pub fn forget(&mut self, dims: &[Dim], budget: &Budget) -> Feasible {
        // Remove these first, so that none is materialised only to be forgotten.
        for &dim in dims {
            self.remove_alias(dim);
        }
        for &dim in dims {
            self.invalidate_symbolic_uses(dim, budget)?;
        }
        self.remove_from_packs(dims, budget)?;
        for &dim in dims {
            self.set_entry(dim, AbstractValue::TOP, None);
        }
        Ok(())
    }

    /// Projects `dims` out of their packs, and keeps their non-relational values.
    fn remove_from_packs(&mut self, dims: &[Dim], budget: &Budget) -> Feasible {
        for pack in self.collect_packs(dims) {
            let refined = self.refine_with_bounds(&pack.polyhedron, dims, budget);
            self.remove_packs(&pack.polyhedron.dims);
            let projection =
                refined.as_ref().unwrap_or(&pack.polyhedron).project(|dim| !dims.contains(&dim));
            if budget.allows_relations() && (projection.dims.len() > 1 || refined.is_some()) {
                self.insert_polyhedron(&projection, budget)?;
            }
        }
        Ok(())
    }

    /// Returns the `polyhedron` of a pack intersected with the intervals of its dimensions, if the
    /// interval of one of `removed_dims` is tighter than the polyhedron implies. Projection would
    /// otherwise lose the consequences of that interval.
    fn refine_with_bounds(
        &self,
        polyhedron: &Polyhedron,
        removed_dims: &[Dim],
        budget: &Budget,
    ) -> Option<Polyhedron> {
        let representable = Interval::new(-MAX_COEFFICIENT, MAX_COEFFICIENT);
        let has_tighter_interval = |&dim: &Dim| {
            let implied = polyhedron.compute_bounds(&[(dim, 1)]).ok();
            let implied = implied.and_then(|implied| implied.meet(representable));
            implied.is_some_and(|implied| !self.value(dim).range.contains(implied))
        };
        let mut removed = polyhedron.dims.iter().filter(|dim| removed_dims.contains(dim));
        if !budget.allows_relations() || !removed.any(has_tighter_interval) {
            return None;
        }
        let constraints = self.collect_constraints(&polyhedron.dims);
        Polyhedron::new(polyhedron.dims.clone(), &constraints, budget)
    }

    /// Applies the assignment `dim := expr`.
    pub fn assign(&mut self, dim: Dim, expr: &LinearExpr, budget: &Budget) -> Feasible {
        self.invalidate_symbolic_uses(dim, budget)?;
        let mut value = self.evaluate(expr)?;
        if expr.terms().len() > 1 {
            value = value.meet(AbstractValue::from_congruence(self.compute_congruence(expr)))?;
        }
        let is_relational = self.pack(dim).is_some() || expr.dims().any(|other| other != dim);
        let is_variable = value.as_constant().is_none() && !expr.terms().is_empty();
        let mut image = None;
        if is_relational && is_variable && budget.allows_relations() {
            if !expr.has_dim(dim) {
                self.remove_from_packs(&[dim], budget)?;
            }
            let mut dims = self.make_packs_mergeable(&expr.dims().collect::<Vec<_>>(), budget)?;
            dims.retain(|&other| other != dim);
            let mut targets: Vec<_> = dims.into_iter().map(|other| (other, other.into())).collect();
            targets.insert(targets.partition_point(|&(other, _)| other < dim), (dim, expr.clone()));
            image = self.compute_image_polyhedron(&targets, budget);
        }
        match image {
            Some(polyhedron) => {
                self.remove_packs(&polyhedron.dims);
                self.set_entry(dim, value, None);
                self.insert_polyhedron(&polyhedron, budget)
            }
            None => {
                self.remove_from_packs(&[dim], budget)?;
                self.set_entry(dim, value, None);
                Ok(())
            }
        }
    }

    /// Evicts dimensions other than `dims` from the packs of `dims` until, if possible, their union
    /// has fewer than [`MAX_DIMS`] dimensions. Returns the dimensions of that union.
    pub(super) fn make_packs_mergeable(
        &mut self,
        dims: &[Dim],
        budget: &Budget,
    ) -> Feasible<Vec<Dim>> {
        let related = self.collect_related_dims(dims.iter().copied());
        let Some(excess) = related.len().checked_sub(MAX_DIMS) else { return Ok(related) };
        let evictable = related.into_iter().filter(|dim| !dims.contains(dim));
        self.remove_from_packs(&evictable.take(excess + 1).collect::<Vec<_>>(), budget)?;
        Ok(self.collect_related_dims(dims.iter().copied()))
    }
}
