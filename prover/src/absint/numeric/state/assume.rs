//! The meet of a state with constraints, and the reduction between the components of the product.
//!
//! Polyhedra tighten intervals, intervals and congruences tighten each other, and equalities
//! propagate congruences between dimensions.

use std::rc::Rc;

use imp_analysis::Interval;
use imp_ir::Op;

use super::{AbstractState, Pack, RemainderRelation};
use crate::absint::budget::Budget;
use crate::absint::numeric::polyhedron::{MAX_COEFFICIENT, MAX_DIMS, Polyhedron};
use crate::absint::numeric::{
    AbstractValue, Congruence, Constraint, Dim, Feasible, Infeasible, LinearExpr,
};

/// The maximum number of constraints in a pack. The least complex are kept.
const MAX_PACK_CONSTRAINTS: usize = 24;

/// The maximum L1 norm of an inequality in a pack. Larger coefficients are usually an artefact of a
/// convex hull.
const MAX_INEQUALITY_NORM: u64 = 1 << 12;

/// The maximum number of remainder relations in a state.
const MAX_REMAINDER_RELATIONS: usize = 8;

/// Constraints that are connected through shared dimensions or packs.
struct ConstraintGroup {
    /// The sorted dimensions that occur in `constraints`.
    dims: Vec<Dim>,
    constraints: Vec<Constraint>,
}

impl AbstractState {
    /// Intersects the value of `dim` with `value`, without propagating to related dimensions.
    pub fn meet_value(&mut self, dim: Dim, value: AbstractValue) -> Feasible {
        let old = self.value(dim);
        let new = old.meet(value)?;
        if new != old {
            self.set_value(dim, new);
        }
        Ok(())
    }

    /// Intersects the state with the conjunction of `constraints`.
    pub fn assume(&mut self, constraints: &[Constraint], budget: &Budget) -> Feasible {
        let mut unentailed = Vec::new();
        for constraint in constraints.iter().filter(|constraint| constraint.expr.is_known()) {
            budget.charge(10 * constraint.expr.terms().len());
            let Interval { low, high } = self.evaluate(&constraint.expr)?.range;
            if high < 0 || low > 0 && constraint.is_equality {
                return Err(Infeasible);
            }
            if low < 0 || high > 0 && constraint.is_equality {
                unentailed.push(self.substitute_constants(constraint).normalise()?);
            }
        }
        for constraint in &unentailed {
            self.propagate_constraint(constraint)?;
        }
        unentailed.retain(|Constraint { expr, .. }| {
            expr.terms().len() > 1 || expr.dims().any(|dim| self.pack(dim).is_some())
        });
        if budget.allows_relations() {
            for group in self.group_constraints(unentailed) {
                self.add_constraint_group(&group, budget)?;
            }
        }
        self.propagate_remainder_relations()
    }

    fn substitute_constants(&self, constraint: &Constraint) -> Constraint {
        constraint.substitute(|dim| match self.value(dim).as_constant() {
            Some(constant) => constant.into(),
            None => dim.into(),
        })
    }

    /// Partitions `constraints` into connected components.
    fn group_constraints(&self, constraints: Vec<Constraint>) -> Vec<ConstraintGroup> {
        let representative = |dim| self.find_representative(dim);
        let mut groups: Vec<ConstraintGroup> = Vec::new();
        for constraint in constraints {
            let mut dims: Vec<Dim> = constraint.expr.dims().collect();
            let representatives: Vec<Dim> = dims.iter().map(|&dim| representative(dim)).collect();
            let is_connected = |group: &mut ConstraintGroup| {
                group.dims.iter().any(|&dim| representatives.contains(&representative(dim)))
            };
            let mut constraints = Vec::new();
            for group in groups.extract_if(.., is_connected) {
                dims.extend(group.dims);
                constraints.extend(group.constraints);
            }
            dims.sort_unstable();
            dims.dedup();
            constraints.push(constraint);
            groups.push(ConstraintGroup { dims, constraints });
        }
        groups
    }

    /// Adds the constraints of `group` to the packs: together if they fit, and else one at a time.
    fn add_constraint_group(&mut self, group: &ConstraintGroup, budget: &Budget) -> Feasible {
        let is_added = self.try_add_relations(&group.dims, &group.constraints, budget)?;
        if !is_added && group.constraints.len() > 1 {
            for constraint in group.constraints.iter().take(MAX_PACK_CONSTRAINTS) {
                let dims: Vec<_> = constraint.expr.dims().collect();
                self.try_add_relations(&dims, std::slice::from_ref(constraint), budget)?;
            }
        }
        Ok(())
    }

    /// Merges the packs of `dims` and adds `relations`, which use only `dims`. Returns `false` if
    /// the polyhedron would exceed a size limit.
    fn try_add_relations(
        &mut self,
        dims: &[Dim],
        relations: &[Constraint],
        budget: &Budget,
    ) -> Feasible<bool> {
        if dims.len() > MAX_DIMS {
            return Ok(false);
        }
        let dims = self.make_packs_mergeable(dims, budget)?;
        let mut constraints = self.collect_constraints(&dims);
        constraints.extend_from_slice(relations);
        let Some(polyhedron) = Polyhedron::new(dims, &constraints, budget) else {
            return Ok(false);
        };
        self.remove_packs(&polyhedron.dims);
        self.insert_polyhedron(&polyhedron, budget)?;
        Ok(true)
    }

    /// Decomposes `polyhedron` into bounds and packs, and adds them. Its dimensions must be in no
    /// pack.
    pub(super) fn insert_polyhedron(
        &mut self,
        polyhedron: &Polyhedron,
        budget: &Budget,
    ) -> Feasible {
        if polyhedron.is_empty() {
            return Err(Infeasible);
        }
        budget.charge(40 * polyhedron.dims.len());
        for &dim in &polyhedron.dims {
            let bounds = polyhedron.compute_bounds(&[(dim, 1)])?;
            self.meet_value(dim, AbstractValue::from_interval(bounds))?;
        }
        let Some(constraints) = polyhedron.compute_constraints(budget) else { return Ok(()) };
        let constraints = constraints.into_iter().map(Constraint::normalise);
        for group in self.group_constraints(constraints.collect::<Feasible<_>>()?) {
            if group.dims.len() > 1 {
                self.insert_pack(group, polyhedron, budget)?;
            }
        }
        Ok(())
    }

    /// Adds a pack for `group`, a connected component of the constraints of `source`.
    fn insert_pack(
        &mut self,
        group: ConstraintGroup,
        source: &Polyhedron,
        budget: &Budget,
    ) -> Feasible {
        let ConstraintGroup { dims, mut constraints } = group;
        budget.charge(20 * constraints.len());
        let original_count = constraints.len();
        constraints.sort_by_key(Constraint::complexity);
        constraints.retain(|c| c.is_equality || c.l1_norm() <= MAX_INEQUALITY_NORM);
        constraints.truncate(MAX_PACK_CONSTRAINTS);
        // Packs are compared by their constraints, so the generators must not be more precise.
        let polyhedron = if constraints.len() == original_count {
            Some(source.project(|dim| dims.contains(&dim)))
        } else {
            Polyhedron::new(dims.clone(), &constraints, budget)
        };
        let Some(polyhedron) = polyhedron else { return Ok(()) };
        // A polyhedron omits bounds above `MAX_COEFFICIENT`, so those are propagated as intervals.
        let has_large_bound = dims.iter().any(|&dim| {
            let Interval { low, high } = self.value(dim).range;
            [-low, high].iter().any(|bound| (MAX_COEFFICIENT..Interval::INFINITY).contains(bound))
        });
        for constraint in constraints.iter().filter(|c| c.is_equality || has_large_bound) {
            self.propagate_constraint(constraint)?;
        }
        let pack = Rc::new(Pack { constraints, polyhedron });
        for dim in dims {
            self.set_entry(dim, self.value(dim), Some(pack.clone()));
        }
        Ok(())
    }

    /// Tightens the value of each dimension of `constraint` using the values of the others.
    fn propagate_constraint(&mut self, constraint: &Constraint) -> Feasible {
        let high = if constraint.is_equality { 0 } else { Interval::INFINITY };
        self.meet_expr(&constraint.expr, AbstractValue::from_interval(Interval::new(0, high)))
    }

    /// Assumes that `expr` is in `allowed`, by backward propagation to the non-relational value of
    /// each of its dimensions.
    pub fn meet_expr(&mut self, expr: &LinearExpr, allowed: AbstractValue) -> Feasible {
        self.evaluate_non_relational(expr).meet(allowed)?;
        for &(dim, coefficient) in expr.terms() {
            let coefficient = i128::from(coefficient);
            let rest = self.evaluate_non_relational(&expr.add_scaled(-coefficient, &dim.into()));
            let term = AbstractValue::from_binary_op(Op::Sub, allowed, rest);
            let value = AbstractValue {
                range: divide_interval(term.range, coefficient)?,
                congruence: term.congruence.divide_exact(coefficient)?,
                is_nonzero: term.is_nonzero || allowed.is_nonzero && rest.as_constant() == Some(0),
                ..AbstractValue::TOP
            };
            self.meet_value(dim, value)?;
        }
        Ok(())
    }

    /// Records `remainder ≡ dividend (mod modulus)`, so that a later condition on `remainder`
    /// refines the congruence of `dividend`.
    pub fn add_remainder_relation(
        &mut self,
        remainder: Dim,
        dividend: LinearExpr,
        modulus: i128,
    ) -> Feasible {
        let congruence = self.compute_congruence(&dividend).reduce_modulo(modulus);
        if self.remainders.len() < MAX_REMAINDER_RELATIONS && !dividend.has_dim(remainder) {
            self.remainders.push(RemainderRelation { remainder, dividend, modulus });
        }
        self.meet_value(remainder, AbstractValue::from_congruence(congruence))
    }

    /// Returns the congruence of `expr`, refined by adding and subtracting each equality over its
    /// dimensions. For example, `x + y` is even if `x = y`.
    pub(super) fn compute_congruence(&self, expr: &LinearExpr) -> Congruence {
        let mut congruence = self.evaluate_non_relational(expr).congruence;
        for relation in self.collect_relations(&expr.dims().collect::<Vec<_>>()) {
            if !relation.is_equality || !relation.expr.dims().all(|dim| expr.has_dim(dim)) {
                continue;
            }
            for sign in [1, -1] {
                let equivalent =
                    self.evaluate_non_relational(&expr.add_scaled(sign, &relation.expr));
                congruence = congruence.meet(equivalent.congruence).unwrap_or(congruence);
            }
        }
        congruence
    }

    pub fn clear_remainder_relations(&mut self) {
        self.remainders.clear();
    }

    /// Refines the congruence of each recorded dividend from that of its remainder.
    fn propagate_remainder_relations(&mut self) -> Feasible {
        for RemainderRelation { remainder, dividend, modulus } in self.remainders.clone() {
            let congruence = self.value(remainder).congruence.reduce_modulo(modulus);
            self.meet_expr(&dividend, AbstractValue::from_congruence(congruence))?;
        }
        Ok(())
    }
}

/// Returns the integers `x` for which `factor × x` is in `range`. `factor` must not be zero.
fn divide_interval(range: Interval, factor: i128) -> Feasible<Interval> {
    let (low, high) = if factor < 0 { (-range.high, -range.low) } else { (range.low, range.high) };
    let divide_floor = |bound: i128| match bound {
        Interval::INFINITY => bound,
        _ => bound.div_euclid(factor.abs()),
    };
    let (low, high) = (-divide_floor(-low), divide_floor(high));
    if low <= high { Ok(Interval::new(low, high)) } else { Err(Infeasible) }
}
