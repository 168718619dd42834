//! Declared types, and the types assigned to each variable, which determine its representation.

use imp_ir::{Const, Inst, Span, Type};

use super::Lowerer;
use super::plan::TypingPhase;
use super::value::ExpectedType;
use super::variable::{ReferenceState, Storage, VariableId};
use crate::imp::ast::TypeExpr;
use crate::imp::types::Ty;

impl Lowerer<'_> {
    /// Resolves the annotation `expr`. If it contains an undefined name, reports an error and
    /// returns `any`.
    pub(super) fn resolve_annotation(&mut self, expr: &TypeExpr) -> Ty {
        match self.types.resolve_type_expr(expr, &self.module.symbols) {
            Ok(ty) => self.types.simplify(ty),
            Err(error) => {
                self.report_error(error);
                self.has_invalid_annotation = true;
                Ty::ANY
            }
        }
    }

    /// Sets the declared type of `id` to `ty`. `span` is the declaration.
    pub(super) fn set_declared_type(&mut self, id: VariableId, ty: Ty, span: Span) {
        self.variables[id].declared_type = Some((ty, span));
        self.record_assigned_type(id, ty);
    }

    /// Records that a value of type `ty` is assigned to `id`.
    #[inline]
    pub(super) fn record_assigned_type(&mut self, id: VariableId, ty: Ty) {
        let reference_state =
            std::mem::replace(&mut self.variables[id].reference_state, ReferenceState::Referenced);
        let plan = self.plan.variables[id];
        match (self.plan.phase, reference_state) {
            (TypingPhase::Speculate, _) if ty == plan.default_type || ty == Ty::BOTTOM => {}
            (TypingPhase::Speculate, ReferenceState::Unreferenced(zero_init)) => {
                self.speculate_type(id, ty, zero_init)
            }
            (TypingPhase::Speculate, _) => {
                if plan.representation != Type::Any
                    && !self.types.is_equivalent(ty, plan.default_type)
                {
                    self.plan.variables[id].has_multiple_types = true;
                    self.plan.needs_inference = true;
                }
            }
            (TypingPhase::Infer, _) => {
                self.plan.assigned_types.push((id, ty));
                if matches!(self.variables[id].storage, Storage::Global(_))
                    && self.types.is_open(plan.default_type)
                {
                    self.types.add_lower_bound(plan.default_type, ty);
                }
            }
            (TypingPhase::Check, _) => {}
        }
    }

    /// Speculates that `id` always has `ty`, the type of its first assignment. If `ty` is untagged,
    /// the variable's initial value is the zero value of `ty`, and `zero_init` is patched to it.
    fn speculate_type(&mut self, id: VariableId, ty: Ty, zero_init: Option<Inst>) {
        let representation = self.types.compute_ir_type(ty);
        let plan = &mut self.plan.variables[id];
        let variable = &self.variables[id];
        plan.representation = representation;
        let func = &mut self.current.builder.func;
        match variable.storage {
            Storage::Local(var) => func[var].ty = representation,
            Storage::Global(global) => self.module.globals[global].ty = representation,
            Storage::Element => {}
        }
        if representation == Type::Any {
            let is_global = matches!(variable.storage, Storage::Global(_));
            self.plan.needs_inference |= zero_init.is_some() || is_global;
            return;
        }
        plan.initial_type = ty;
        plan.default_type = ty;
        if let Some(inst) = zero_init {
            func[inst].args[0] = func.constant(Const::zero(representation));
        }
    }

    /// Returns the expected type of a value that is assigned to `id`.
    #[inline]
    pub(super) fn infer_expected_assigned_type(&self, id: VariableId) -> ExpectedType {
        let variable = &self.variables[id];
        match variable.declared_type {
            Some((ty, _)) => ExpectedType::Required(ty),
            None => self.make_type_hint(variable.parameter_type.unwrap_or(self.flow_type(id).ty)),
        }
    }

    /// Returns `ty` as a hint. Only `Speculate` uses hints, and it records the resulting element
    /// types in the plan, so that all phases agree on them.
    pub(super) fn make_type_hint(&self, ty: Ty) -> ExpectedType {
        if self.plan.phase == TypingPhase::Speculate {
            ExpectedType::Hint(ty)
        } else {
            ExpectedType::Unconstrained
        }
    }
}
