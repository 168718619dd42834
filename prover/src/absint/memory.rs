//! The abstraction of manually allocated memory: queries and updates of the
//! [ghost variables](super::numeric::Ghost) of a state.
//!
//! The dimension of a pointer variable is its offset. Its allocation is an [`Object`], which the
//! pre-analysis determines. An object has a length, a liveness flag, and two ranges of initialised
//! elements: a prefix, and one more segment. A store at the edge of a range extends it:
//!
//! ```text
//! a = alloc(n)                     Length(a) = n, PrefixEnd(a) = 0
//! for i in 0..n { store(a + i) }   PrefixEnd(a) = i
//! load(a + j)                      safe if 0 ≤ j < PrefixEnd(a) = Length(a)
//! ```

use imp_analysis::Interval;

use super::budget::Budget;
use super::numeric::{
    AbstractState, AbstractValue, Dim, Feasible, Field, Ghost, LinearExpr, Object,
};
use super::operand::make_bounds_check;

/// The maximum length of an allocation. A longer one exhausts a 64-bit address space, so the
/// execution does not continue. The sum of two indices therefore does not wrap.
const MAX_LENGTH: i128 = 1 << 60;

pub(super) const ALLOCATION_COUNT: Dim = Dim::Ghost(Ghost::AllocationCount);

impl Object {
    pub(super) fn field(self, field: Field) -> Dim {
        Dim::Ghost(Ghost::Field(self, field))
    }

    /// Returns the flag that `self` and `other` are different allocations.
    pub(super) fn distinct_from(self, other: Object) -> Dim {
        Dim::Ghost(Ghost::Distinct(self.min(other), self.max(other)))
    }
}

impl AbstractState {
    pub(super) fn read_field(&self, object: Object, field: Field) -> LinearExpr {
        self.resolve_alias(object.field(field))
    }

    /// Returns the value of the numeric `field` for a copy of `object`. If every element is
    /// initialised, the copy's prefix is the whole allocation and its segment is empty.
    pub(super) fn read_canonical_field(&self, object: Object, field: Field) -> LinearExpr {
        let is_full = Field::INITIALISATION.contains(&field) && self.is_fully_initialised(object);
        match field {
            Field::PrefixEnd if is_full => self.read_field(object, Field::Length),
            _ if is_full => 0.into(),
            _ => self.read_field(object, field),
        }
    }

    pub(super) fn has_flag(&self, flag: Dim) -> bool {
        self.value(flag).range.low >= 1
    }

    pub(super) fn set_flags(&mut self, flags: impl IntoIterator<Item = Dim>, budget: &Budget) {
        for flag in flags {
            budget.charge(2);
            self.set_value(flag, AbstractValue::from_constant(1));
        }
    }

    pub(super) fn is_live(&self, object: Object) -> bool {
        self.has_flag(object.field(Field::IsLive))
    }

    /// Returns the ghost variables that occur in the state and satisfy `predicate`.
    pub(super) fn find_ghosts(
        &self,
        predicate: impl Fn(Ghost) -> bool,
        budget: &Budget,
    ) -> Vec<Dim> {
        let mut dims = self.collect_ghost_dims();
        budget.charge(dims.len());
        dims.retain(|&dim| matches!(dim, Dim::Ghost(ghost) if predicate(ghost)));
        dims
    }

    /// Forgets every ghost variable of `objects`.
    pub(super) fn forget_objects(&mut self, objects: &[Object], budget: &Budget) -> Feasible {
        if objects.is_empty() {
            return Ok(());
        }
        let is_forgotten = |ghost: Ghost| ghost.objects().any(|object| objects.contains(&object));
        self.forget(&self.find_ghosts(is_forgotten, budget), budget)
    }

    /// Assigns `expr` to the ghost variable `dim`, as an alias if possible.
    pub(super) fn assign_ghost(
        &mut self,
        dim: Dim,
        expr: &LinearExpr,
        budget: &Budget,
    ) -> Feasible {
        let is_variable = expr.is_known() && self.evaluate(expr)?.as_constant().is_none();
        if !is_variable || !self.can_add_ghost_alias(dim, expr, budget) {
            return self.assign(dim, expr, budget);
        }
        self.forget(&[dim], budget)?;
        self.add_alias(dim, expr.clone());
        Ok(())
    }

    /// Assumes that `length` is the length of an allocation.
    pub(super) fn assume_valid_length(&mut self, length: &LinearExpr, budget: &Budget) -> Feasible {
        self.meet_expr(length, AbstractValue::from_interval(Interval::new(1, MAX_LENGTH)))?;
        self.assume(&[length.at_least(1)], budget)
    }

    /// Assumes that `offset` is the index of an element of `object`, and that `object` is live.
    pub(super) fn assume_accessible(
        &mut self,
        object: Object,
        offset: &LinearExpr,
        budget: &Budget,
    ) -> Feasible {
        let length = self.read_field(object, Field::Length);
        self.assume(&make_bounds_check(&length, offset), budget)?;
        self.assume_valid_length(&length, budget)?;
        self.meet_expr(offset, AbstractValue::from_interval(Interval::new(0, MAX_LENGTH - 1)))?;
        self.set_flags([object.field(Field::IsLive)], budget);
        Ok(())
    }

    /// Returns whether `offset` is provably the index of an element of `object`, which is live.
    pub(super) fn is_accessible(&self, object: Object, offset: &LinearExpr) -> bool {
        let bounds = make_bounds_check(&self.read_field(object, Field::Length), offset);
        self.is_live(object) && bounds.iter().all(|bound| self.entails(bound))
    }

    /// Returns whether the element of `object` at `offset` is provably initialised, if it exists.
    pub(super) fn is_initialised(&self, object: Object, offset: &LinearExpr) -> bool {
        self.is_range_initialised(object, offset, &offset.add_constant(1))
    }

    pub(super) fn is_fully_initialised(&self, object: Object) -> bool {
        self.is_range_initialised(object, &0.into(), &self.read_field(object, Field::Length))
    }

    fn is_range_initialised(&self, object: Object, start: &LinearExpr, end: &LinearExpr) -> bool {
        let [prefix_end, segment_start, segment_end] = self.read_initialisation(object);
        self.entails(&end.at_most(&prefix_end))
            || self.entails(&end.at_most(segment_end))
                && [start, &prefix_end].iter().any(|it| self.entails(&it.at_least(&segment_start)))
    }

    fn read_initialisation(&self, object: Object) -> [LinearExpr; 3] {
        Field::INITIALISATION.map(|field| self.read_field(object, field))
    }

    /// Records that the element of `object` at `offset` is initialised, if one of its two ranges can
    /// be extended to contain it.
    pub(super) fn mark_initialised(
        &mut self,
        object: Object,
        offset: &LinearExpr,
        budget: &Budget,
    ) -> Feasible {
        budget.charge(40);
        let [prefix_end, start, end] = self.read_initialisation(object);
        let [prefix_dim, start_dim, end_dim] = Field::INITIALISATION.map(|it| object.field(it));
        if self.is_initialised(object, offset) {
            Ok(())
        } else if self.entails(&offset.at_most(&prefix_end)) {
            self.extend_range(prefix_dim, offset, budget)?;
            self.merge_segment_into_prefix(object, budget)
        } else if !self.entails(&offset.at_least(prefix_end)) {
            // This is probably an update at an arbitrary index, which no range can describe.
            Ok(())
        } else if self.entails(&end.at_most(&start)) {
            self.assign(start_dim, offset, budget)?;
            self.assign(end_dim, &offset.add_constant(1), budget)
        } else if self.entails(&offset.at_least(&start)) && self.entails(&offset.at_most(end)) {
            self.extend_range(end_dim, offset, budget)
        } else if self.entails(&offset.add_constant(1).equals(start)) {
            self.assign(start_dim, offset, budget)
        } else {
            Ok(())
        }
    }

    /// Applies `end := max(end, offset + 1)`. The state must entail `offset ≤ end`.
    fn extend_range(&mut self, end: Dim, offset: &LinearExpr, budget: &Budget) -> Feasible {
        let old_end = self.resolve_alias(end);
        let mut inside = self.clone();
        let inside_result = inside.assume(&[offset.add_constant(1).at_most(&old_end)], budget);
        let edge_result = (self.assume(&[offset.equals(old_end)], budget))
            .and_then(|()| self.assign(end, &offset.add_constant(1), budget));
        match (inside_result, edge_result) {
            (Ok(()), Ok(())) => *self = self.join(&inside, budget),
            (Ok(()), Err(_)) => *self = inside,
            (Err(_), _) => return edge_result,
        }
        Ok(())
    }

    /// If the prefix of `object` ends within its segment, extends the prefix over the segment, which
    /// becomes available for another range.
    fn merge_segment_into_prefix(&mut self, object: Object, budget: &Budget) -> Feasible {
        let [prefix_end, start, end] = self.read_initialisation(object);
        if self.entails(&prefix_end.at_least(start)) && self.entails(&prefix_end.at_most(&end)) {
            for (field, value) in Field::INITIALISATION.into_iter().zip([end, 0.into(), 0.into()]) {
                self.assign(object.field(field), &value, budget)?;
            }
        }
        Ok(())
    }
}
