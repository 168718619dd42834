//! The state that persists between the typing phases, which `inference` describes.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use imp_ir::{Span, Type};
use rustc_hash::FxHashMap;

use super::variable::VariableId;
use crate::imp::types::{Ty, TypeStore};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum TypingPhase {
    #[default]
    Speculate,
    Infer,
    Check,
}

/// The typing decisions that one phase passes to the next.
#[derive(Default)]
pub(super) struct TypingPlan {
    pub phase: TypingPhase,
    /// Whether speculation failed or there is a type error to report.
    pub needs_inference: bool,
    /// Whether each default `[]` must be a distinct array. See the `zero` module.
    pub allocates_empty_arrays: bool,
    pub variables: SecondaryMap<VariableId, VariablePlan>,
    /// The target of each assignment, in source order.
    pub assignments: Vec<VariableId>,
    /// Each type assigned to each variable during `Infer`.
    pub assigned_types: Vec<(VariableId, Ty)>,
    /// The element type of each array created without a required type, by the span of its creation.
    pub element_types: FxHashMap<Span, Ty>,
    pub loops: Vec<LoopPlan>,
}

#[derive(Clone, Copy)]
pub(super) struct VariablePlan {
    /// The type of the variable's value before any assignment.
    pub initial_type: Ty,
    /// The type when the environment has no entry: `initial_type` or, for a global, the union of
    /// all its types.
    pub default_type: Ty,
    pub representation: Type,
    /// Whether the variable is assigned a type other than the speculated one.
    pub has_multiple_types: bool,
}

impl Default for VariablePlan {
    fn default() -> Self {
        VariablePlan {
            initial_type: Ty::INT,
            default_type: Ty::INT,
            representation: Type::Int,
            has_multiple_types: false,
        }
    }
}

pub(super) struct LoopPlan {
    /// The range of `TypingPlan::assignments` that lies inside the loop.
    pub assignments: Range<usize>,
    /// The type at the loop header of each variable that the loop may modify.
    pub header_types: Vec<(VariableId, Ty)>,
}

impl TypingPlan {
    /// Advances from `Speculate` to `Infer`. A variable with several types is initially the integer
    /// 0.
    pub fn begin_inference(&mut self) {
        self.phase = TypingPhase::Infer;
        for variable in self.variables.values_mut().filter(|variable| variable.has_multiple_types) {
            variable.initial_type = Ty::INT;
            variable.default_type = Ty::INT;
        }
    }

    /// Solves the constraints in `types`, and advances from `Infer` to `Check`.
    pub fn solve(&mut self, types: &mut TypeStore) {
        self.phase = TypingPhase::Check;
        types.solve_constraints();
        let header_types = self.loops.iter_mut().flat_map(|loop_plan| &mut loop_plan.header_types);
        let default_types = self.variables.values_mut().map(|variable| &mut variable.default_type);
        for ty in header_types
            .map(|(_, ty)| ty)
            .chain(default_types)
            .chain(self.element_types.values_mut())
        {
            *ty = types.apply_solution(*ty);
        }
        // A variable is untagged if it is only ever assigned one type, and that type is untagged.
        let mut joined_types = SecondaryMap::<VariableId, Option<Ty>>::new();
        for (id, ty) in std::mem::take(&mut self.assigned_types) {
            let ty = if joined_types[id] == Some(Ty::ANY) {
                Ty::BOTTOM
            } else {
                types.apply_solution(ty)
            };
            if ty != Ty::BOTTOM {
                let is_untagged = types.compute_ir_type(ty) != Type::Any;
                let is_single_type =
                    is_untagged && joined_types[id].is_none_or(|old| types.is_equivalent(old, ty));
                let joined = *joined_types[id].insert(if is_single_type { ty } else { Ty::ANY });
                self.variables[id].representation = types.compute_ir_type(joined);
            }
        }
    }
}
