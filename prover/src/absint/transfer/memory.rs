//! The transfer functions of `alloc`, `load`, `store` and `free`, and of copies between objects.

use imp_ir::{Block, Inst};

use super::TransferFunction;
use crate::absint::memory::ALLOCATION_COUNT;
use crate::absint::numeric::{
    AbstractState, AbstractValue, Dim, Feasible, Field, Ghost, LinearExpr, Object, WideningHints,
};
use crate::absint::preanalysis::find_escaping_operands;

impl TransferFunction<'_> {
    /// Applies `alloc(length)`. The new allocation is distinct from every existing one.
    pub(super) fn transfer_alloc(
        &self,
        inst: Inst,
        state: &mut AbstractState,
        length: &LinearExpr,
    ) -> Feasible {
        let TransferFunction { info, budget, .. } = *self;
        state.assume_valid_length(length, budget)?;
        self.add_to_allocation_count(state, 1)?;
        if let Some(object) = info.objects.of_result(inst) {
            state.assign_ghost(object.field(Field::Length), length, budget)?;
            for field in Field::INITIALISATION {
                state.set_value(object.field(field), AbstractValue::from_constant(0));
            }
            let mut flags = self.collect_distinct_flags(inst, |_| true);
            flags.push(object.field(Field::IsLive));
            if info.objects.contains_pointers(object) {
                flags.push(object.field(Field::IsUnwritten));
            }
            state.set_flags(flags, budget);
        }
        self.assign_dest(inst, state, &0.into())
    }

    /// Applies a `free` of a pointer with `offset`. Each object that may alias it may now be freed.
    pub(super) fn transfer_free(
        &self,
        inst: Inst,
        state: &mut AbstractState,
        offset: &LinearExpr,
    ) -> Feasible {
        let TransferFunction { info, budget, .. } = *self;
        state.assume(&[offset.equals(0)], budget)?;
        self.add_to_allocation_count(state, -1)?;
        let freed = info.objects.of_operand(inst, 0);
        let is_invalidated = |ghost| match ghost {
            Ghost::Field(other, Field::IsLive) => !info.objects.are_distinct(state, other, freed),
            _ => false,
        };
        state.forget(&state.find_ghosts(is_invalidated, budget), budget)
    }

    /// Applies a `load` through a pointer with `offset`. A loaded pointer refers to an escaped
    /// allocation, and so inherits the flags of [`Object::ESCAPED`].
    pub(super) fn transfer_load(
        &self,
        inst: Inst,
        state: &mut AbstractState,
        offset: &LinearExpr,
    ) -> Feasible {
        let TransferFunction { info, budget, .. } = *self;
        let container = info.objects.of_operand(inst, 0);
        if let Some(container) = container {
            state.assume_accessible(container, offset, budget)?;
        }
        self.havoc_dest(inst, state, AbstractValue::TOP)?;
        let Some(object) = info.objects.of_result(inst) else { return Ok(()) };
        let mut flags = self.collect_distinct_flags(inst, |other| {
            state.has_flag(other.distinct_from(Object::ESCAPED))
        });
        if state.is_live(Object::ESCAPED) {
            flags.push(object.field(Field::IsLive));
        }
        state.set_flags(flags, budget);

        let Some(container) = container else { return Ok(()) };
        let [min_length, prefix_end] = Field::POINTEE.map(|it| state.read_field(container, it));
        for (field, value) in
            Field::INITIALISATION.into_iter().zip([prefix_end, 0.into(), 0.into()])
        {
            state.assign_ghost(object.field(field), &value, budget)?;
        }
        if state.entails(&min_length.at_least(1)) {
            state
                .assume(&[state.read_field(object, Field::Length).at_least(min_length)], budget)?;
            self.assign_dest(inst, state, &0.into())?;
        }
        Ok(())
    }

    /// Applies a `store` of `value` through a pointer with `offset`.
    pub(super) fn transfer_store(
        &self,
        inst: Inst,
        state: &mut AbstractState,
        offset: &LinearExpr,
        value: &LinearExpr,
    ) -> Feasible {
        let TransferFunction { info, budget, .. } = *self;
        let container = info.objects.of_operand(inst, 0);
        if let Some(container) = container {
            state.assume_accessible(container, offset, budget)?;
            state.mark_initialised(container, offset, budget)?;
        }
        if find_escaping_operands(info.func, inst).next().is_none() {
            return Ok(());
        }
        let pointee = info.objects.of_operand(inst, 1).filter(|_| state.entails(&value.equals(0)));
        let updated_dims = match container.zip(pointee) {
            Some((container, pointee)) => self.update_pointee_fields(state, container, pointee)?,
            None => Vec::new(),
        };
        let is_invalidated = |ghost| match ghost {
            Ghost::Field(other, field) if field.describes_contents() => {
                !info.objects.are_distinct(state, other, container)
                    && !updated_dims.contains(&Dim::Ghost(ghost))
            }
            _ => false,
        };
        state.forget(&state.find_ghosts(is_invalidated, budget), budget)
    }

    /// Lowers each of the [`Field::POINTEE`] bounds of `container` so that it also holds for a
    /// pointer to the start of `pointee`. Returns the dimensions for which that succeeded.
    fn update_pointee_fields(
        &self,
        state: &mut AbstractState,
        container: Object,
        pointee: Object,
    ) -> Feasible<Vec<Dim>> {
        let is_first_store = state.has_flag(container.field(Field::IsUnwritten));
        let mut updated_dims = Vec::new();
        for (bound, field) in Field::POINTEE.into_iter().zip([Field::Length, Field::PrefixEnd]) {
            let old = state.read_field(container, bound);
            let new = state.read_canonical_field(pointee, field);
            if is_first_store || !state.entails(&old.at_most(&new)) {
                if !is_first_store && !state.entails(&new.at_most(old)) {
                    continue;
                }
                state.assign_ghost(container.field(bound), &new, self.budget)?;
            }
            updated_dims.push(container.field(bound));
        }
        Ok(updated_dims)
    }

    /// Adds the allocation of each pointer that escapes at `inst` to [`Object::ESCAPED`].
    pub(super) fn transfer_escapes(&self, inst: Inst, state: &mut AbstractState) -> Feasible {
        let TransferFunction { info, budget, .. } = *self;
        for index in find_escaping_operands(info.func, inst) {
            let escaping = info.objects.of_operand(inst, index);
            let is_invalidated = |ghost| match ghost {
                Ghost::Field(Object::ESCAPED, _) => !escaping.is_some_and(|it| state.is_live(it)),
                Ghost::Distinct(Object::ESCAPED, other) => {
                    !info.objects.are_distinct(state, other, escaping)
                }
                _ => false,
            };
            state.forget(&state.find_ghosts(is_invalidated, budget), budget)?;
        }
        Ok(())
    }

    /// Applies the phis of the edge `from` → `to`, and forgets the objects that die on it.
    pub(super) fn transfer_objects_on_edge(
        &self,
        from: Block,
        to: Block,
        state: &mut AbstractState,
    ) -> Feasible {
        let TransferFunction { info, budget, .. } = *self;
        if let Some(edge) = info.objects.on_edge(from, to) {
            self.copy_objects(state, &edge.copies, &edge.in_scope)?;
            state.forget_objects(&edge.dead, budget)?;
        }
        if info.is_loop_header(to) && info.wto.block_index(from) < info.wto.block_index(to) {
            let loop_info = info.loop_at(to);
            state.convert_ghosts_to_aliases(|dim| !loop_info.may_modify(dim), budget)?;
        }
        Ok(())
    }

    /// Applies `copies`, pairs of a target and a source, in parallel. `in_scope` lists the objects
    /// from which a target may be recorded as distinct.
    pub(super) fn copy_objects(
        &self,
        state: &mut AbstractState,
        copies: &[(Object, Option<Object>)],
        in_scope: &[Object],
    ) -> Feasible {
        let TransferFunction { info, budget, .. } = *self;
        let find_source = |object| {
            copies.iter().find(|copy| copy.0 == object).map_or(Some(object), |copy| copy.1)
        };
        let (mut targets, mut assignments, mut flags) = (Vec::new(), Vec::new(), Vec::new());
        for &(target, source) in copies.iter().filter(|copy| Some(copy.0) != copy.1) {
            budget.charge(40 + in_scope.len());
            targets.push(target);
            let Some(source) = source else { continue };
            for field in info.objects.numeric_fields(target) {
                assignments.push((target.field(field), state.read_canonical_field(source, field)));
            }
            let fields = Field::FLAGS.into_iter().filter(|&it| state.has_flag(source.field(it)));
            flags.extend(fields.map(|field| target.field(field)));
            let distinct = in_scope.iter().filter(|&&other| {
                !info.objects.have_different_types(target, other)
                    && info.objects.are_distinct(state, source, find_source(other))
            });
            flags.extend(distinct.map(|&other| target.distinct_from(other)));
        }
        if targets.is_empty() {
            return Ok(());
        }
        self.assign_parallel(state, &assignments)?;
        let is_stale = |ghost: Ghost| {
            ghost.objects().any(|object| targets.contains(&object))
                && assignments.iter().all(|(dim, _)| *dim != Dim::Ghost(ghost))
        };
        state.forget(&state.find_ghosts(is_stale, budget), budget)?;
        state.set_flags(flags, budget);
        Ok(())
    }

    /// Returns the flags that the object that `inst` defines is distinct from each other object in
    /// scope that satisfies `is_distinct`.
    pub(super) fn collect_distinct_flags(
        &self,
        inst: Inst,
        is_distinct: impl Fn(Object) -> bool,
    ) -> Vec<Dim> {
        let objects = &self.info.objects;
        let Some(at_inst) = objects.at_inst(inst) else { return Vec::new() };
        let Some(result) = at_inst.result else { return Vec::new() };
        let others = at_inst.in_scope.iter().copied().filter(|&other| {
            other != result && !objects.have_different_types(result, other) && is_distinct(other)
        });
        others.map(|other| result.distinct_from(other)).collect()
    }

    fn add_to_allocation_count(&self, state: &mut AbstractState, increment: i128) -> Feasible {
        let count = state.resolve_alias(ALLOCATION_COUNT).add_constant(increment);
        state.assign(ALLOCATION_COUNT, &count, self.budget)
    }
}
