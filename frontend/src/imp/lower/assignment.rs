//! Lowers assignments and declarations.

use imp_ir::{Inst, Op, Span, Type};

use super::environment::{FlowType, OriginKind};
use super::plan::TypingPhase;
use super::value::{AssignmentMode, ExpectedType, PendingInst, TypedOperand};
use super::variable::{ReferenceState, Storage, VariableId};
use super::{ErrorReported, LowerResult, Lowerer};
use crate::imp::ast::{Declarator, Expr, ExprKind, Ident, Target};

impl Lowerer<'_> {
    pub(super) fn lower_assignment(
        &mut self,
        target: Target,
        mode: AssignmentMode,
        expr: &Expr,
        span: Span,
    ) -> LowerResult<()> {
        match (target, mode) {
            (Target::Variable(name), AssignmentMode::Plain) => {
                self.lower_variable_assignment(name, expr, span)
            }
            (Target::Variable(name), AssignmentMode::Compound(op)) => {
                self.lower_compound_assignment(name, op, expr, span)
            }
            (Target::Variable(name), AssignmentMode::Evaluated(value)) => {
                let id = self.resolve_variable(name);
                self.assign_lowered(id, Ok(self.build_copy(value, span)), expr, span)
            }
            (Target::Field(field), _) => self.lower_field_assignment(field, mode, expr, span),
            (Target::Element(element), _) => {
                self.lower_element_assignment(element, mode, expr, span)
            }
        }
    }

    /// Lowers `x, y := e, f`: evaluates all the values, and then assigns from left to right.
    #[inline(never)]
    pub(super) fn lower_parallel_assignment(
        &mut self,
        assignments: &[(Target, Expr)],
        span: Span,
    ) -> LowerResult<()> {
        let mut values = Vec::new();
        for (target, expr) in assignments {
            let variable = match target {
                Target::Variable(name) => self.lookup_variable(name.symbol),
                _ => None,
            };
            let expected = variable
                .map_or(ExpectedType::Unconstrained, |id| self.infer_expected_assigned_type(id));
            let value = self.lower_operand(expr, expected)?;
            values.push(TypedOperand {
                operand: self.copy_if_variable(value.operand, expr.span),
                ..value
            });
        }
        for ((target, expr), value) in assignments.iter().zip(values) {
            self.lower_assignment(*target, AssignmentMode::Evaluated(value), expr, span)?;
        }
        Ok(())
    }

    fn lower_variable_assignment(
        &mut self,
        name: Ident,
        expr: &Expr,
        span: Span,
    ) -> LowerResult<()> {
        let existing = self.lookup_variable(name.symbol);
        let value = self.lower_expression(
            expr,
            existing
                .map_or(ExpectedType::Unconstrained, |id| self.infer_expected_assigned_type(id)),
        );
        let id = existing.unwrap_or_else(|| self.resolve_variable(name));
        self.assign_lowered(id, value, expr, span)
    }

    /// Assigns `value`, the result of lowering `expr`, to `id`. If lowering failed and this is the
    /// first reference to `id`, poisons the variable.
    pub(super) fn assign_lowered(
        &mut self,
        id: VariableId,
        value: LowerResult<PendingInst>,
        expr: &Expr,
        span: Span,
    ) -> LowerResult<()> {
        let reference_state = &mut self.variables[id].reference_state;
        match (value, *reference_state) {
            (Err(_), ReferenceState::Unreferenced(_)) => {
                *reference_state = ReferenceState::Poisoned
            }
            (Err(_), _) | (_, ReferenceState::Poisoned) => {}
            (Ok(value), _) => {
                let origin_kind = OriginKind::Assignment(span, value.ty);
                self.assign_value(id, value, origin_kind, Some(expr), span);
                return Ok(());
            }
        }
        Err(ErrorReported)
    }

    /// Assigns `value`, which no source expression denotes, to `id`.
    pub(super) fn assign_operand(
        &mut self,
        id: VariableId,
        value: TypedOperand,
        span: Span,
    ) -> Option<Inst> {
        let origin_kind = OriginKind::Assignment(span, value.ty);
        self.assign_value(id, self.build_copy(value, span), origin_kind, None, span)
    }

    /// Checks `value` against the declared type of `id`, stores it, and updates the variable's flow
    /// type. Returns the store instruction if it is reachable.
    pub(super) fn assign_value(
        &mut self,
        id: VariableId,
        value: PendingInst,
        origin_kind: OriginKind,
        expr: Option<&Expr>,
        span: Span,
    ) -> Option<Inst> {
        let mut ty = value.ty;
        if let Some((declared_type, declaration_span)) =
            self.variables[id].declared_type.filter(|&(declared_type, _)| declared_type != ty)
        {
            let placeholder = Expr { kind: ExprKind::Int(0), span };
            self.require_type(ty, declared_type, expr.unwrap_or(&placeholder), |this, error| {
                let label = format!("it is declared as `{}`", this.format_type(declared_type));
                (
                    error.with_related(declaration_span, label),
                    "a variable that is declared with `var`, or not at all, may change its type"
                        .to_owned(),
                )
            });
            ty = self.types.narrow(ty, declared_type);
        }
        self.record_assigned_type(id, ty);
        self.variables[id].is_assigned = true;
        match (self.plan.phase, self.variables[id].storage) {
            (TypingPhase::Speculate, _) => self.plan.assignments.push(id),
            (TypingPhase::Check, Storage::Global(_)) => {
                self.global_assignments.push((id, span, ty))
            }
            _ => {}
        }
        let inst = self.write_variable(id, value, span);
        let origin = self.record_origin(origin_kind);
        self.set_flow_type(id, FlowType { ty, origin });
        self.invalidate_elements(|path| path.references(id));
        inst
    }

    /// Lowers the compound assignment `name op= expr`.
    pub(super) fn lower_compound_assignment(
        &mut self,
        name: Ident,
        op: Op,
        expr: &Expr,
        span: Span,
    ) -> LowerResult<()> {
        let id = self.resolve_variable(name);
        let old = self.read_variable(id, name.span)?;
        let old = self.materialise_typed(old);
        let target = Expr { kind: ExprKind::Variable(name), span: name.span };
        let new = self.lower_compound_operation(old, &target, op, expr, span);
        self.assign_lowered(id, new, expr, span)
    }

    /// Lowers `target op expr`, where `target` has been evaluated to `old`.
    pub(super) fn lower_compound_operation(
        &mut self,
        old: TypedOperand,
        target: &Expr,
        op: Op,
        expr: &Expr,
        span: Span,
    ) -> LowerResult<PendingInst> {
        let args = [self.convert_to_int(old, target), self.lower_int_operand(expr)?];
        Ok(PendingInst::new(op, Type::Int, &args, span))
    }

    /// Lowers one declarator. The initialiser is lowered first, so it can read a variable that the
    /// declarator shadows.
    pub(super) fn lower_local_declarator(
        &mut self,
        &Declarator { name, ty, value }: &Declarator,
    ) -> LowerResult<()> {
        let ty = ty.map(|ty| self.resolve_annotation(ty));
        let expected = ty.map_or(ExpectedType::Unconstrained, ExpectedType::Required);
        let initialiser = value.map(|expr| (self.lower_expression(expr, expected), expr));
        let id = self.declare_variable(name);
        match (ty, self.variables[id].storage) {
            (Some(ty), Storage::Global(_)) => self.record_assigned_type(id, ty),
            (Some(ty), _) => self.set_declared_type(id, ty, name.span),
            (None, _) => {}
        }
        match initialiser {
            Some((value, expr)) => self.assign_lowered(id, value, expr, name.span.to(expr.span))?,
            None => self.assign_zero(id, name.span),
        }
        Ok(())
    }

    /// Zero-initialises a declared variable. This does not count as its first reference.
    pub(super) fn assign_zero(&mut self, id: VariableId, span: Span) {
        let variable = &self.variables[id];
        let is_first = matches!(
            (variable.reference_state, variable.storage),
            (ReferenceState::Unreferenced(None), Storage::Local(_))
        );
        let zero = self.emit_zero(
            variable.declared_type.map_or(self.plan.variables[id].initial_type, |(ty, _)| ty),
            span,
        );
        let inst = self.assign_operand(id, zero, span);
        if is_first {
            self.variables[id].reference_state = ReferenceState::Unreferenced(inst);
        }
    }

    /// Lowers the initialiser of a global. `declare_globals` has already created the variable.
    pub(super) fn lower_global_declarator(
        &mut self,
        &Declarator { name, value, .. }: &Declarator,
    ) -> LowerResult<()> {
        let Some(expr) = value else { return Ok(()) };
        let id = self.globals[&name.symbol];
        let value = self.lower_expression(expr, self.infer_expected_assigned_type(id));
        self.assign_lowered(id, value, expr, name.span.to(expr.span))
    }
}
