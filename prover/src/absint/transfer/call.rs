//! The transfer functions of calls.
//!
//! A callee reaches the caller's allocations only through its pointer arguments and through escaped
//! pointers. So a flag of one of the caller's objects is preserved if each of those either is
//! distinct from the object, or has the corresponding flag in the callee's summary.

use imp_ir::Inst;

use super::TransferFunction;
use crate::absint::memory::ALLOCATION_COUNT;
use crate::absint::numeric::{AbstractState, AbstractValue, Dim, Feasible, Field, Ghost, Object};
use crate::absint::operand::is_pointer;
use crate::absint::preanalysis::{FunctionInfo, MemoryEffects};
use crate::absint::summary::{CallBindings, apply_summary};

/// The effect of a call on the caller's flags and on the contents of its allocations.
#[derive(Default)]
struct FlagChanges {
    invalidated: Vec<Dim>,
    established: Vec<Dim>,
}

/// An object through which a callee can reach the caller's allocations.
struct SharedObject {
    formal: Option<Object>,
    actual: Option<Object>,
}

impl TransferFunction<'_> {
    /// Applies `exit_state`, one partition of the summary of `callee`, to `state`, the state before
    /// the direct call `inst`.
    pub(super) fn transfer_summarised_call(
        &self,
        inst: Inst,
        callee: &FunctionInfo,
        exit_state: &AbstractState,
        bindings: &CallBindings,
        state: &mut AbstractState,
    ) -> Feasible {
        let mut changes = self.compute_flag_changes(inst, callee, exit_state, state);
        let mut assignments = apply_summary(exit_state, bindings, state, self.budget)?;
        if !callee.tracks_memory() {
            return self.assign_parallel(state, &assignments);
        }
        for (dim, expr) in &mut assignments {
            changes.invalidated.retain(|other| other != dim);
            if *dim == ALLOCATION_COUNT {
                *expr = expr.add_scaled(1, &state.resolve_alias(ALLOCATION_COUNT));
            }
        }
        self.assign_parallel(state, &assignments)?;
        state.forget(&changes.invalidated, self.budget)?;
        state.set_flags(changes.established, self.budget);
        state.convert_ghosts_to_aliases(|_| true, self.budget)
    }

    /// Applies a call that has no summary: havocs its result and everything that it may modify.
    pub(super) fn transfer_opaque_call(&self, inst: Inst, state: &mut AbstractState) -> Feasible {
        // The mod/ref set of a function with an indirect call contains every global and effect.
        let callee = self.info.func[inst].op.callee();
        let callee = callee.map_or(self.info, |id| self.module_info.function(id));
        let mut dims: Vec<_> = callee.mod_ref.modified().map(Dim::Global).collect();
        dims.extend(
            self.compute_flag_changes(inst, callee, &AbstractState::default(), state).invalidated,
        );
        if callee.mod_ref.memory.changes_allocation_count() {
            dims.push(ALLOCATION_COUNT);
        }
        state.forget(&dims, self.budget)?;
        self.havoc_dest(inst, state, AbstractValue::TOP)
    }

    /// Returns the effect of the call `inst` on the flags of `state`, if `callee` returns in
    /// `exit_state`.
    fn compute_flag_changes(
        &self,
        inst: Inst,
        callee: &FunctionInfo,
        exit_state: &AbstractState,
        state: &AbstractState,
    ) -> FlagChanges {
        if !callee.tracks_memory() {
            return FlagChanges::default();
        }
        let objects = &self.info.objects;
        let shared_objects = self.collect_shared_objects(inst, callee);
        let holds_for_aliases = |object, predicate: &dyn Fn(Object) -> bool| {
            self.budget.charge(shared_objects.len());
            shared_objects.iter().all(|&SharedObject { formal, actual }| {
                formal.is_some_and(predicate) || objects.are_distinct(state, object, actual)
            })
        };
        let is_distinct_from =
            |other| move |formal| callee.objects.are_distinct(exit_state, formal, Some(other));
        let MemoryEffects { frees, stores_pointers, .. } = callee.mod_ref.memory;
        let is_invalidated = |ghost| match ghost {
            Ghost::Field(Object::ESCAPED, _) => frees || stores_pointers,
            Ghost::Field(object, Field::IsLive) => {
                frees && !holds_for_aliases(object, &|formal| exit_state.is_live(formal))
            }
            Ghost::Field(object, field) if field.describes_contents() => {
                stores_pointers && !holds_for_aliases(object, &|_| false)
            }
            Ghost::Distinct(Object::ESCAPED, object) => {
                stores_pointers && !holds_for_aliases(object, &is_distinct_from(Object::ESCAPED))
            }
            _ => false,
        };

        let mut established = self.collect_distinct_flags(inst, |other| match other {
            Object::ESCAPED => is_distinct_from(Object::RESULT)(Object::ESCAPED),
            _ => holds_for_aliases(other, &is_distinct_from(Object::RESULT)),
        });
        let pairs = shared_objects.iter().filter_map(|shared| shared.formal.zip(shared.actual));
        let result = objects.of_result(inst).map(|object| (Object::RESULT, object));
        for (formal, actual) in pairs.chain(result) {
            let fields =
                Field::FLAGS.into_iter().filter(|&it| exit_state.has_flag(formal.field(it)));
            established.extend(fields.map(|field| actual.field(field)));
        }
        FlagChanges { invalidated: state.find_ghosts(is_invalidated, self.budget), established }
    }

    /// Returns the objects of the pointer arguments of the call `inst`, and [`Object::ESCAPED`].
    fn collect_shared_objects(&self, inst: Inst, callee: &FunctionInfo) -> Vec<SharedObject> {
        let FunctionInfo { func, objects, .. } = self.info;
        let escaped = Some(Object::ESCAPED);
        let mut shared_objects = vec![SharedObject { formal: escaped, actual: escaped }];
        // The pointer arguments of an indirect call have escaped.
        let args = func[inst].args.iter().enumerate().filter(|_| func[inst].op.callee().is_some());
        for (index, _) in args.filter(|&(_, &arg)| is_pointer(func.type_of(arg))) {
            let formal = callee.objects.params.iter().find(|param| param.0 == index).map(|it| it.1);
            shared_objects.push(SharedObject { formal, actual: objects.of_operand(inst, index) });
        }
        shared_objects
    }
}
