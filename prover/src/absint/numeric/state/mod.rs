//! The abstract state: a non-relational value for each dimension, and a polyhedron for each small
//! *pack* of related dimensions.
//!
//! Packs are computed by online decomposition (Singh, Püschel and Vechev, "Fast polyhedra abstract
//! domain", 2017): they merge when a constraint connects them and split when none does. So the cost
//! depends on the relations that hold, not on the number of variables.
//!
//! After a mutating method returns [`Infeasible`](super::Infeasible), the state must be discarded.

mod assign;
mod assume;
mod image;
mod lattice;

use std::rc::Rc;

use imp_analysis::Interval;

use super::Feasible;
use super::linear::{Constraint, Dim, LinearExpr};
use super::polyhedron::Polyhedron;
use super::trie::{Subsumption, Trie};
use super::value::AbstractValue;

pub use lattice::WideningHints;

/// The polyhedron of one pack, in both constraint and generator form.
#[derive(Debug)]
struct Pack {
    constraints: Vec<Constraint>,
    polyhedron: Polyhedron,
}

impl Pack {
    /// Returns the first dimension, which identifies the pack within a state.
    fn representative(&self) -> Dim {
        self.polyhedron.dims[0]
    }
}

impl PartialEq for Pack {
    fn eq(&self, other: &Pack) -> bool {
        std::ptr::eq(self, other) || self.constraints == other.constraints
    }
}

#[derive(Clone, Debug, PartialEq)]
struct DimEntry {
    value: AbstractValue,
    /// Shared by all the dimensions of the pack.
    pack: Option<Rc<Pack>>,
}

/// An entry without a pack subsumes those whose values it includes, and is then their join.
impl Subsumption for DimEntry {
    fn subsumes(entry: Option<&DimEntry>, other: Option<&DimEntry>) -> bool {
        let [value, other_value] =
            [entry, other].map(|entry| entry.map_or(AbstractValue::TOP, |entry| entry.value));
        entry == other
            || entry.is_none_or(|entry| entry.pack.is_none()) && value.includes(other_value)
    }
}

/// `remainder ≡ dividend (mod modulus)`
#[derive(Clone, Debug, PartialEq)]
struct RemainderRelation {
    remainder: Dim,
    dividend: LinearExpr,
    modulus: i128,
}

/// A non-empty, convex set of concrete states. The default is top.
#[derive(Clone, Debug, Default)]
pub struct AbstractState {
    entries: Trie<DimEntry>,
    /// Dimensions that are defined symbolically as an expression over other dimensions, as most
    /// temporaries and lengths of allocations are. They have no entry, so an expression that is
    /// passed to a method must be built with [`AbstractState::resolve_alias`].
    aliases: Vec<(Dim, LinearExpr)>,
    remainders: Vec<RemainderRelation>,
}

impl PartialEq for AbstractState {
    fn eq(&self, other: &AbstractState) -> bool {
        self.aliases == other.aliases
            && self.remainders == other.remainders
            && self.entries.diff_keys_up_to(&other.entries, 1).is_empty()
    }
}

impl AbstractState {
    /// Returns the definition of `dim` if it is an alias, and otherwise `dim` itself.
    pub fn resolve_alias(&self, dim: Dim) -> LinearExpr {
        let alias = self.aliases.iter().find(|(alias, _)| *alias == dim);
        alias.map_or_else(|| dim.into(), |(_, definition)| definition.clone())
    }

    /// Returns the sorted dimensions that are not top.
    pub fn constrained_dims(&self) -> Vec<Dim> {
        self.entries.diff_keys(&Trie::Empty)
    }

    /// Returns the sorted ghost variables that are constrained or occur in an alias.
    pub fn collect_ghost_dims(&self) -> Vec<Dim> {
        let mut dims = self.entries.collect_ghost_keys();
        for (alias, definition) in &self.aliases {
            dims.extend(definition.dims().chain([*alias]).filter(|dim| dim.is_ghost()));
        }
        dims.sort_unstable();
        dims.dedup();
        dims
    }

    /// Returns the sorted dimensions for which `self` may have information that `other` lacks, or
    /// `None` if the states differ at more than `max_count` dimensions.
    pub fn try_diff_dims(&self, other: &AbstractState, max_count: usize) -> Option<Vec<Dim>> {
        let mut dims = self.entries.diff_keys_up_to(&other.entries, max_count + 1);
        if dims.len() > max_count {
            return None;
        }
        let aliases = self.aliases.iter().map(|(alias, definition)| (*alias, definition));
        let remainders = self.remainders.iter().map(|it| (it.remainder, &it.dividend));
        for (dim, expr) in aliases.chain(remainders) {
            dims.push(dim);
            dims.extend(expr.dims());
        }
        dims.sort_unstable();
        dims.dedup();
        Some(dims)
    }

    /// Returns whether `dim` is constrained, or occurs in an alias definition or remainder
    /// relation.
    pub fn is_tracked(&self, dim: Dim) -> bool {
        self.entries.get(dim).is_some()
            || self.has_symbolic_use(dim)
            || self.remainders.iter().any(|relation| relation.remainder == dim)
    }

    pub fn value(&self, dim: Dim) -> AbstractValue {
        self.entries.get(dim).map_or(AbstractValue::TOP, |entry| entry.value)
    }

    pub fn is_constant(&self, dim: Dim) -> bool {
        self.value(dim).as_constant().is_some()
    }

    fn pack(&self, dim: Dim) -> Option<&Rc<Pack>> {
        self.entries.get(dim)?.pack.as_ref()
    }

    /// Returns the representative of the pack of `dim`, or `dim` if it is in no pack.
    fn find_representative(&self, dim: Dim) -> Dim {
        self.pack(dim).map_or(dim, |pack| pack.representative())
    }

    /// Returns the distinct packs that contain any of `dims`.
    fn collect_packs(&self, dims: &[Dim]) -> Vec<Rc<Pack>> {
        let mut packs: Vec<_> = dims.iter().filter_map(|&dim| self.pack(dim).cloned()).collect();
        packs.sort_by_key(|pack| pack.representative());
        packs.dedup_by_key(|pack| pack.representative());
        packs
    }

    /// Returns the constraints of the packs that contain any of `dims`.
    pub fn collect_relations(&self, dims: &[Dim]) -> Vec<Constraint> {
        let packs = self.collect_packs(dims);
        packs.iter().flat_map(|pack| pack.constraints.iter().cloned()).collect()
    }

    /// Returns `dims` and the dimensions that share a pack with any of them, sorted.
    pub fn collect_related_dims(&self, dims: impl IntoIterator<Item = Dim>) -> Vec<Dim> {
        let mut related: Vec<Dim> = dims.into_iter().collect();
        for pack in self.collect_packs(&related) {
            related.extend(&pack.polyhedron.dims);
        }
        related.sort_unstable();
        related.dedup();
        related
    }

    fn set_entry(&mut self, dim: Dim, value: AbstractValue, pack: Option<Rc<Pack>>) {
        let is_top = value == AbstractValue::TOP && pack.is_none();
        self.entries.set(dim, if is_top { None } else { Some(DimEntry { value, pack }) });
    }

    /// Replaces the non-relational value of `dim`, and keeps its relations.
    pub fn set_value(&mut self, dim: Dim, value: AbstractValue) {
        self.set_entry(dim, value, self.pack(dim).cloned());
    }

    /// Removes the packs that contain any of `dims`, and keeps the non-relational values.
    fn remove_packs(&mut self, dims: &[Dim]) {
        for dim in self.collect_related_dims(dims.iter().copied()) {
            self.set_entry(dim, self.value(dim), None);
        }
    }

    /// Returns the values of `expr`, ignoring the relations between its dimensions.
    fn evaluate_non_relational(&self, expr: &LinearExpr) -> AbstractValue {
        let Some(constant) = expr.constant() else { return AbstractValue::TOP };
        let terms = expr.terms().iter().map(|&(dim, coefficient)| (coefficient, self.value(dim)));
        AbstractValue::from_linear_combination(constant, terms)
    }

    /// Returns the values of `expr`.
    pub fn evaluate(&self, expr: &LinearExpr) -> Feasible<AbstractValue> {
        let non_relational = self.evaluate_non_relational(expr);
        let (Some(constant), [_, _, ..]) = (expr.constant(), expr.terms()) else {
            return Ok(non_relational);
        };
        let mut sum = Interval::singleton(constant);
        for (index, &(dim, coefficient)) in expr.terms().iter().enumerate() {
            // All the terms of a pack are bounded together, at the first of them.
            let is_counted = |pack: &Pack| {
                expr.dims().take(index).any(|earlier| pack.polyhedron.dims.contains(&earlier))
            };
            sum = match self.pack(dim) {
                Some(pack) if is_counted(pack) => sum,
                Some(pack) => sum.add_scaled(1, pack.polyhedron.compute_bounds(expr.terms())?),
                None => sum.add_scaled(coefficient, self.value(dim).range),
            };
        }
        non_relational.meet(AbstractValue::from_interval(sum))
    }

    /// Returns a lower bound of `expr`, which is +∞ if the state is found to be empty.
    pub fn lower_bound(&self, expr: &LinearExpr) -> i128 {
        self.evaluate(expr).map_or(Interval::INFINITY, |value| value.range.low)
    }

    /// Returns whether every value of `expr` provably satisfies `predicate`.
    pub fn proves(&self, expr: &LinearExpr, predicate: impl Fn(AbstractValue) -> bool) -> bool {
        self.evaluate(expr).ok().is_none_or(predicate)
    }

    /// Returns whether `constraint` provably holds in every concrete state.
    pub fn entails(&self, constraint: &Constraint) -> bool {
        self.proves(&constraint.expr, |AbstractValue { range, .. }| {
            range.low >= 0 && (range.high <= 0 || !constraint.is_equality)
        })
    }

    /// Returns whether the partial assignment `point` violates no value and no relation.
    pub fn is_consistent_with(&self, point: impl Fn(Dim) -> Option<i128>) -> bool {
        let dims = self.constrained_dims();
        let is_in_range = |dim| point(dim).is_none_or(|value| self.value(dim).contains(value));
        let to_expr = |dim| point(dim).map_or(LinearExpr::UNKNOWN, LinearExpr::from_integer);
        let is_satisfied = |relation: &Constraint| relation.substitute(to_expr).normalise().is_ok();
        dims.iter().all(|&dim| is_in_range(dim))
            && self.collect_relations(&dims).iter().all(is_satisfied)
    }

    /// Returns, for the lower and the upper bound of `dim`, whether it is irredundant: not implied
    /// by the relations between `dim` and other dimensions.
    pub fn find_irredundant_bounds(&self, dim: Dim) -> (bool, bool) {
        let Some(pack) = self.pack(dim) else { return (true, true) };
        let range = self.value(dim).range;
        let implied = pack.polyhedron.compute_bounds(&[(dim, 1)]).unwrap_or(Interval::ALL);
        let is_facet = |sign| pack.constraints.iter().any(|c| c.expr.terms() == [(dim, sign)]);
        (is_facet(1) || range.low > implied.low, is_facet(-1) || range.high < implied.high)
    }

    /// Returns the relations and bounds of `dims`, which must be a union of whole packs.
    pub fn collect_constraints(&self, dims: &[Dim]) -> Vec<Constraint> {
        let mut constraints = self.collect_relations(dims);
        for &dim in dims {
            let Interval { low, high } = self.value(dim).range;
            let expr = LinearExpr::from(dim);
            if low == high {
                constraints.push(expr.equals(low));
                continue;
            }
            if low != -Interval::INFINITY {
                constraints.push(expr.at_least(low));
            }
            if high != Interval::INFINITY {
                constraints.push(expr.at_most(high));
            }
        }
        constraints
    }
}
