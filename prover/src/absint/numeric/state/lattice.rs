//! Inclusion, join and widening of states. Each visits only the dimensions where the two differ.

use imp_analysis::{Interval, Undefinedness};

use super::AbstractState;
use crate::absint::Widening;
use crate::absint::budget::Budget;
use crate::absint::numeric::polyhedron::{MAX_DIMS, Polyhedron};
use crate::absint::numeric::{AbstractValue, Constraint, Dim, LinearExpr};

/// Syntactic information about a loop or a recursive function that guides widening.
pub trait WideningHints {
    /// Returns whether an iteration may assign `dim`.
    fn may_modify(&self, dim: Dim) -> bool;

    /// Returns whether `dim` has type `i64`.
    fn may_wrap(&self, dim: Dim) -> bool;

    /// Returns the expressions over `dim` that the program compares with zero.
    fn collect_thresholds(&self, dim: Dim) -> Vec<LinearExpr>;
}

/// The maximum number of candidate constraints that a weak join or a widening keeps.
const MAX_CANDIDATES: usize = 100;

/// The maximum number of constant dimensions whose exact hull a weak join computes.
const MAX_WEAK_JOIN_CONSTANTS: usize = 6;

/// A join of states that differ at this many dimensions skips those where one state subsumes the
/// other.
const MIN_DIMS_FOR_MERGE: usize = 64;

impl AbstractState {
    /// Returns whether `other` is provably a subset of `self`.
    pub fn includes(&self, other: &AbstractState, budget: &Budget) -> bool {
        if self.aliases != other.aliases {
            return self.aliases.iter().all(|alias| other.aliases.contains(alias))
                && (self.align_aliases(other, budget))
                    .is_ok_and(|[lhs, rhs]| lhs.includes(&rhs, budget));
        }
        let dims = self.entries.diff_keys(&other.entries);
        budget.charge(4 + 4 * dims.len());
        self.remainders.iter().all(|relation| other.remainders.contains(relation))
            && dims.iter().all(|&dim| self.value(dim).includes(other.value(dim)))
            && self.collect_packs(&dims).iter().all(|pack| {
                budget.charge(10 * pack.constraints.len());
                other.pack(pack.representative()) == Some(pack)
                    || pack.constraints.iter().all(|constraint| other.entails(constraint))
            })
    }

    /// Returns an upper bound of `self` and `other`: their convex hull if it is within the size
    /// limits, and otherwise a weak join.
    pub fn join(&self, other: &AbstractState, budget: &Budget) -> AbstractState {
        if self.aliases != other.aliases {
            return self.combine_aligned(other, budget, |lhs, rhs| lhs.join(rhs, budget));
        }
        // A dimension that is unconstrained in either state is in no relation of the hull.
        let is_relatable = |&dim: &Dim| {
            [self, other]
                .iter()
                .all(|it| it.pack(dim).is_some() || it.value(dim).range != Interval::ALL)
        };
        let mut base = self.clone();
        let mut dims = self.entries.diff_keys_up_to(&other.entries, MIN_DIMS_FOR_MERGE);
        let exceeds_hull_limit = dims.iter().filter(|dim| is_relatable(dim)).count() > MAX_DIMS;
        if dims.len() == MIN_DIMS_FOR_MERGE {
            // At the i-th of n nested joins, the states may differ at i dimensions, of which only a
            // few are new. Visiting them all would take quadratic time.
            (base.entries, dims) = self.entries.merge(&other.entries);
        }
        let (non_relational, mut dims) =
            self.combine_values_at(other, base, dims, budget, |_, a, b| a.join(b));
        dims.retain(is_relatable);
        if dims.len() < 2 || !budget.allows_relations() {
            return non_relational;
        }
        let mut joined = non_relational.clone();
        let hull =
            if exceeds_hull_limit { None } else { self.compute_convex_hull(other, &dims, budget) };
        let result = match hull {
            Some(hull) => joined.insert_polyhedron(&hull, budget),
            None => joined.assume(&self.compute_weak_join(other, &dims, budget), budget),
        };
        if result.is_ok() { joined } else { non_relational }
    }

    /// Returns `self` and `other` with the aliases that they do not share materialised. If that
    /// shows one of them to be empty, returns the other as the error.
    fn align_aliases(
        &self,
        other: &AbstractState,
        budget: &Budget,
    ) -> Result<[AbstractState; 2], AbstractState> {
        let (mut lhs, mut rhs) = (self.clone(), other.clone());
        let lhs_result = lhs.materialise_aliases(|alias| !other.aliases.contains(alias), budget);
        let rhs_result = rhs.materialise_aliases(|alias| !self.aliases.contains(alias), budget);
        if lhs_result.is_err() {
            return Err(other.clone());
        }
        if rhs_result.is_err() {
            return Err(lhs);
        }
        rhs.aliases.clone_from(&lhs.aliases);
        Ok([lhs, rhs])
    }

    /// Returns an upper bound of `self` and `other`, by applying `combine` to equivalent states that
    /// have the same aliases.
    fn combine_aligned(
        &self,
        other: &AbstractState,
        budget: &Budget,
        combine: impl FnOnce(&AbstractState, &AbstractState) -> AbstractState,
    ) -> AbstractState {
        self.align_aliases(other, budget)
            .map_or_else(|state| state, |[lhs, rhs]| combine(&lhs, &rhs))
    }

    /// Applies `combine` to the values of the dimensions where the states differ, and removes the
    /// packs there. Returns the resulting state and those dimensions.
    fn combine_values(
        &self,
        other: &AbstractState,
        budget: &Budget,
        combine: impl Fn(Dim, AbstractValue, AbstractValue) -> AbstractValue,
    ) -> (AbstractState, Vec<Dim>) {
        let dims = self.entries.diff_keys(&other.entries);
        self.combine_values_at(other, self.clone(), dims, budget, combine)
    }

    /// Like [`Self::combine_values`], but only at `dims` and their related dimensions. All other
    /// dimensions keep their entries in `combined`.
    fn combine_values_at(
        &self,
        other: &AbstractState,
        mut combined: AbstractState,
        dims: Vec<Dim>,
        budget: &Budget,
        combine: impl Fn(Dim, AbstractValue, AbstractValue) -> AbstractValue,
    ) -> (AbstractState, Vec<Dim>) {
        let dims = self.collect_related_dims(dims);
        budget.charge(10 + 15 * dims.len());
        combined.remainders.retain(|relation| other.remainders.contains(relation));
        for &dim in &dims {
            let value = combine(dim, self.value(dim), other.value(dim));
            combined.set_entry(dim, value.restrict_to_domain(budget.domain), None);
        }
        (combined, dims)
    }

    /// Returns the convex hull over `dims`, or `None` if it exceeds a size limit.
    fn compute_convex_hull(
        &self,
        other: &AbstractState,
        dims: &[Dim],
        budget: &Budget,
    ) -> Option<Polyhedron> {
        if dims.len() > MAX_DIMS {
            return None;
        }
        let identity: Vec<_> = dims.iter().map(|&dim| (dim, dim.into())).collect();
        let lhs = self.compute_image_polyhedron(&identity, budget)?;
        Some(lhs.into_convex_hull(other.compute_image_polyhedron(&identity, budget)?))
    }

    /// Returns constraints over `dims` that hold in both states, without a full convex hull: the
    /// hull of the dimensions that are constant in both, and each state's constraints, relaxed
    /// until they hold in the other.
    fn compute_weak_join(
        &self,
        other: &AbstractState,
        dims: &[Dim],
        budget: &Budget,
    ) -> Vec<Constraint> {
        let mut constant_dims = dims.to_vec();
        constant_dims.retain(|&dim| self.is_constant(dim) && other.is_constant(dim));
        constant_dims.truncate(MAX_WEAK_JOIN_CONSTANTS);
        let hull = self.compute_convex_hull(other, &constant_dims, budget);
        let mut shared = hull.and_then(|hull| hull.compute_constraints(budget)).unwrap_or_default();
        for relation in [self, other].iter().flat_map(|state| state.collect_relations(dims)) {
            budget.charge(40);
            for expr in relation.to_half_spaces() {
                shared.push(expr.at_least(self.lower_bound(&expr).min(other.lower_bound(&expr))));
            }
        }
        select_least_complex(shared)
    }

    /// Returns the number of independent equalities over `dims`.
    fn count_equalities(&self, dims: &[Dim]) -> usize {
        let relations = self.collect_relations(dims).into_iter().filter(|c| c.is_equality);
        let constants =
            dims.iter().filter(|&&dim| self.pack(dim).is_none() && self.is_constant(dim));
        relations.count() + constants.count()
    }

    /// Returns an upper bound of `self` and `other` without the constraints that are unstable.
    ///
    /// With [`Widening::Thresholds`], an unstable bound is first relaxed to a comparison that
    /// occurs in the program. While the number of equalities is still decreasing, it is a join.
    pub fn widen(
        &self,
        other: &AbstractState,
        hints: &impl WideningHints,
        budget: &Budget,
    ) -> AbstractState {
        if self.aliases != other.aliases {
            return self.combine_aligned(other, budget, |lhs, rhs| lhs.widen(rhs, hints, budget));
        }
        let joined = self.join(other, budget);
        let (non_relational, dims) =
            self.combine_values(&joined, budget, |dim, old, new| match budget.widening {
                _ if !hints.may_modify(dim) => new,
                Widening::Thresholds => old.widen(new, hints.may_wrap(dim)),
                Widening::Standard => old.widen_to_infinity(new),
            });
        if budget.allows_relations()
            && joined.count_equalities(&dims) < self.count_equalities(&dims)
        {
            return joined;
        }
        let mut stable = joined.collect_relations(&dims);
        stable.retain(|c| c.is_equality || !c.expr.dims().any(|dim| hints.may_modify(dim)));
        for relation in self.collect_relations(&dims) {
            let inequalities = relation.to_half_spaces().map(|expr| expr.at_least(0));
            stable.extend(inequalities.filter(|inequality| joined.entails(inequality)));
        }
        let templates = match budget.widening {
            Widening::Thresholds => joined.collect_templates(&dims, hints),
            Widening::Standard => Vec::new(),
        };
        for template in templates {
            budget.charge(40);
            let bound = joined.lower_bound(&template);
            if bound == self.lower_bound(&template) {
                stable.push(template.at_least(bound));
            } else if bound >= -1 {
                stable.push(template.at_least(bound.min(1)));
            }
        }
        stable.retain(|constraint| !non_relational.entails(constraint));
        let mut widened = non_relational.clone();
        let result = widened.assume(&select_least_complex(stable), budget);
        if result.is_ok() { widened } else { non_relational }
    }

    /// Returns the expressions whose lower bounds widening tries to keep: the thresholds and the
    /// differences between related dimensions, each with both signs.
    fn collect_templates(&self, dims: &[Dim], hints: &impl WideningHints) -> Vec<LinearExpr> {
        let mut templates = Vec::new();
        for &dim in dims.iter().filter(|&&dim| hints.may_modify(dim)) {
            let related = self.pack(dim).map_or(&[][..], |pack| &pack.polyhedron.dims);
            let related = related.iter().filter(|&&other| other < dim || !hints.may_modify(other));
            let differences = related.map(|&other| LinearExpr::from(dim).subtract(&other.into()));
            for template in hints.collect_thresholds(dim).into_iter().chain(differences) {
                templates.extend([template.scale(-1), template]);
            }
        }
        templates
    }

    /// Widens only the non-relational values, which guarantees convergence.
    pub fn widen_non_relational(&self, other: &AbstractState, budget: &Budget) -> AbstractState {
        if self.aliases != other.aliases {
            let widen = |lhs: &Self, rhs: &Self| lhs.widen_non_relational(rhs, budget);
            return self.combine_aligned(other, budget, widen);
        }
        let (widened, _) =
            self.combine_values(other, budget, |_, old, new| match budget.widening {
                Widening::Thresholds => old.widen(new, false),
                Widening::Standard => old.widen_to_infinity(new),
            });
        widened
    }

    /// Joins each constant that an iteration may modify with the values that are not stable in
    /// `next`, the state after one more iteration. In a chain such as `a := b; b := c; c := x`, a
    /// value moves one step per iteration, and this predicts where it will arrive.
    pub fn extrapolate_copy_chains(&mut self, next: &AbstractState, hints: &impl WideningHints) {
        let changed_dims = self.entries.diff_keys(&next.entries).into_iter();
        let unstable_values = changed_dims
            .filter(|&dim| !self.value(dim).includes(next.value(dim)))
            .map(|dim| next.value(dim).with_undefinedness(Undefinedness::empty()));
        let Some(moving_value) = unstable_values.reduce(AbstractValue::join) else { return };
        for dim in self.constrained_dims() {
            if self.is_constant(dim) && hints.may_modify(dim) {
                self.set_value(dim, self.value(dim).join(moving_value));
            }
        }
    }
}

/// Returns up to [`MAX_CANDIDATES`] of `constraints`, in order of complexity.
fn select_least_complex(mut constraints: Vec<Constraint>) -> Vec<Constraint> {
    constraints.retain(|constraint| constraint.expr.is_known());
    constraints.sort_by_key(Constraint::complexity);
    constraints.truncate(MAX_CANDIDATES);
    constraints
}
