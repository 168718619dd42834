//! The ghost variables of a function's input state and of its summary.
//!
//! Each function names allocations by its own objects. A call binds the callee's parameter objects
//! to the objects of the arguments, and its result object to a new object of the caller. So every
//! call of an allocation wrapper yields a separate object, whatever the call string.

use imp_ir::Inst;

use super::budget::Budget;
use super::memory::ALLOCATION_COUNT;
use super::numeric::{
    AbstractState, AbstractValue, Dim, Feasible, Field, Ghost, LinearExpr, Object,
};
use super::preanalysis::FunctionInfo;

/// Returns the dimension of the value of `field` of `object` on function entry.
fn to_entry_dim(object: Object, field: Field) -> Dim {
    Dim::OldGhost(Ghost::Field(object, field))
}

/// Returns the parameter objects of `callee` whose argument in `call` has an object, with that one.
fn pair_objects(caller: &FunctionInfo, call: Inst, callee: &FunctionInfo) -> Vec<(Object, Object)> {
    let pair = |&(index, formal)| Some((formal, caller.objects.of_operand(call, index)?));
    callee.objects.params.iter().filter_map(pair).collect()
}

/// Returns the fields of the parameter object `formal` that the function `info` may update. Those
/// for initialisation are omitted if every element is already initialised.
fn collect_updated_fields(info: &FunctionInfo, formal: Object, is_initialised: bool) -> Vec<Field> {
    let mut fields = Vec::new();
    if info.may_initialise(formal) && !is_initialised {
        fields.extend(Field::INITIALISATION);
    }
    if info.mod_ref.memory.stores_pointers && info.objects.contains_pointers(formal) {
        fields.extend(Field::POINTEE);
    }
    fields
}

/// Pairs the ghost variables of the input state of `callee` with their values in `state`, the state
/// before `call`, an instruction of `caller`.
pub(super) fn bind_ghost_inputs(
    caller: &FunctionInfo,
    call: Inst,
    callee: &FunctionInfo,
    state: &AbstractState,
) -> Vec<(Dim, LinearExpr)> {
    let mut bindings = Vec::new();
    if !callee.tracks_memory() {
        return bindings;
    }
    let mut pairs = pair_objects(caller, call, callee);
    for &(formal, actual) in &pairs {
        let fields = callee.objects.numeric_fields(formal);
        bindings
            .extend(fields.map(|it| (formal.field(it), state.read_canonical_field(actual, it))));
    }
    pairs.push((Object::ESCAPED, Object::ESCAPED));
    for (index, &(formal, actual)) in pairs.iter().enumerate() {
        let fields = Field::FLAGS.map(|field| (formal.field(field), actual.field(field)));
        let distinct = pairs[..index].iter().map(|&(other_formal, other_actual)| {
            (formal.distinct_from(other_formal), actual.distinct_from(other_actual))
        });
        let flags = fields.into_iter().chain(distinct).filter(|&(_, flag)| state.has_flag(flag));
        bindings.extend(flags.map(|(flag, _)| (flag, 1.into())));
    }
    bindings
}

/// Completes `state`, the entry state of the function `info`: resets the allocation count, and saves
/// the entry values of the fields that the function may update.
pub(super) fn initialise_ghosts(
    info: &FunctionInfo,
    state: &mut AbstractState,
    budget: &Budget,
) -> Feasible {
    state.set_value(ALLOCATION_COUNT, AbstractValue::from_constant(0));
    state.convert_ghosts_to_aliases(|_| true, budget)?;
    for &(_, formal) in &info.objects.params {
        for field in collect_updated_fields(info, formal, state.is_fully_initialised(formal)) {
            let value = state.read_field(formal, field);
            state.assign_ghost(to_entry_dim(formal, field), &value, budget)?;
        }
    }
    Ok(())
}

/// Returns the ghost variables of the summary of the function `info`, with their values in `state`,
/// a state at one of its exits.
pub(super) fn collect_ghost_outputs(
    info: &FunctionInfo,
    state: &AbstractState,
) -> Vec<(Dim, LinearExpr)> {
    if !info.tracks_memory() {
        return Vec::new();
    }
    let dims = state.collect_ghost_dims();
    let is_output = |dim: &Dim| match *dim {
        Dim::Ghost(Ghost::Field(object, field))
            if object != Object::RESULT && Field::INITIALISATION.contains(&field) =>
        {
            dims.contains(&to_entry_dim(object, field))
        }
        _ => true,
    };
    let is_shared =
        |object| object == Object::RESULT || info.objects.interface().any(|it| it == object);
    let is_visible = |dim: &Dim| match dim {
        Dim::Ghost(ghost) => ghost.objects().all(is_shared),
        _ => true,
    };
    let outputs = dims.iter().copied().filter(is_output).filter(is_visible);
    outputs.map(|dim| (dim, state.resolve_alias(dim))).collect()
}

/// The correspondence between the numeric fields in a summary and the dimensions of the caller.
#[derive(Default)]
pub(super) struct GhostBindings {
    /// The entry values, and the fields of the result, whose object in the caller is unconstrained.
    pub direct: Vec<(Dim, LinearExpr)>,
    /// The fields that the callee may update, with the caller's fields that they are assigned to.
    pub assigned: Vec<(Dim, Dim)>,
}

/// Returns the bindings of the summary of `callee` for `call`, an instruction of `caller`, in
/// `state`. The witnesses of the arguments are bound only if `binds_witnesses` is set.
pub(super) fn bind_ghost_outputs(
    caller: &FunctionInfo,
    call: Inst,
    callee: &FunctionInfo,
    state: &AbstractState,
    binds_witnesses: bool,
) -> GhostBindings {
    let GhostBindings { mut direct, mut assigned } = GhostBindings::default();
    if let Some(result) = caller.objects.of_result(call) {
        let fields = caller.objects.numeric_fields(result);
        direct.extend(fields.map(|it| (Object::RESULT.field(it), result.field(it).into())));
    }
    for (formal, actual) in pair_objects(caller, call, callee) {
        direct.push((formal.field(Field::Length), state.read_field(actual, Field::Length)));
        if !binds_witnesses {
            continue;
        }
        if !callee.mod_ref.memory.stores_pointers && callee.objects.contains_pointers(formal) {
            direct
                .extend(Field::POINTEE.map(|it| (formal.field(it), state.read_field(actual, it))));
        }
        for field in collect_updated_fields(callee, formal, state.is_fully_initialised(actual)) {
            // If two arguments have the same object, the outputs of either parameter are valid.
            if assigned.iter().all(|&(_, dest)| dest != actual.field(field)) {
                direct
                    .push((to_entry_dim(formal, field), state.read_canonical_field(actual, field)));
                assigned.push((formal.field(field), actual.field(field)));
            }
        }
    }
    GhostBindings { direct, assigned }
}
