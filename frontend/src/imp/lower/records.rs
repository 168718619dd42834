//! Lowers record literals, field reads and field assignments.
//!
//! ```text
//! r.a.b := 1     =>     %1 = field(r, a);  %2 = tag(1);  %3 = with(%1, b: %2);  r = with(r, a: %3)
//! ```

use imp_ir::{Op, Span, Symbol, Type};

use super::environment::OriginKind;
use super::value::{AssignmentMode, ExpectedType, PendingInst, TypedOperand};
use super::{LowerResult, Lowerer};
use crate::imp::ast::{Expr, ExprKind, FieldExpr, RecordLiteral};
use crate::imp::types::{Ty, TypeOp};

impl Lowerer<'_> {
    #[inline(never)]
    pub(super) fn lower_record_literal(
        &mut self,
        record: &RecordLiteral,
        expected: ExpectedType,
        span: Span,
    ) -> LowerResult<PendingInst> {
        let names = || record.names.iter().map(|name| name.symbol);
        let expected = expected.map(|ty| {
            let shape = self.types.make_record(names().map(|name| (name, Ty::ANY)).collect());
            Some(self.types.narrow(ty, shape))
        });
        let mut fields = Vec::new();
        for (name, value) in names().zip(record.values) {
            let expected = expected.map(|ty| Some(self.types.apply_op(TypeOp::GetField(name), ty)));
            fields.push((name, self.lower_operand(value, expected)?));
        }
        Ok(self.build_record(fields, span))
    }

    pub(super) fn build_record(
        &mut self,
        fields: Vec<(Symbol, TypedOperand)>,
        span: Span,
    ) -> PendingInst {
        let ty =
            self.types.make_record(fields.iter().map(|&(name, value)| (name, value.ty)).collect());
        let Ok((shape, values)) = self.module.symbols.intern_shape(fields) else {
            unreachable!("the parser rejects duplicate fields")
        };
        let args: Vec<_> =
            values.iter().map(|&value| self.convert_operand(value, Type::Any, span)).collect();
        PendingInst::with_type(Op::Record(shape), ty, Type::Any, &args, span)
    }

    /// Returns the instruction that reads `field` from the evaluated `record`.
    #[inline(never)]
    pub(super) fn build_field_read(
        &mut self,
        record: TypedOperand,
        field: &FieldExpr,
    ) -> PendingInst {
        self.require_record(record.ty, field, true);
        let ty = self.types.apply_op(TypeOp::GetField(field.name.symbol), record.ty);
        let record = self.convert_operand(record, Type::Any, field.span);
        PendingInst::with_type(Op::Field(field.name.symbol), ty, Type::Any, &[record], field.span)
    }

    /// Emits reads along the path `fields`, and returns the value of `root` followed by that of
    /// each field.
    fn emit_path_reads(&mut self, root: PendingInst, fields: &[&FieldExpr]) -> Vec<TypedOperand> {
        let mut values = vec![self.materialise_typed(root)];
        for (index, field) in fields.iter().enumerate() {
            let value = self.build_field_read(values[index], field);
            values.push(self.materialise_typed(value));
        }
        values
    }

    /// Lowers `root.f.g := expr`. The root is read after `expr`, which may have changed its other
    /// fields.
    pub(super) fn lower_field_assignment(
        &mut self,
        target: &FieldExpr,
        mode: AssignmentMode,
        expr: &Expr,
        span: Span,
    ) -> LowerResult<()> {
        let target = Expr { kind: ExprKind::Field(target), span: target.span };
        let (root, fields) = target.split_field_path();
        let (variable, access) = match root.kind {
            ExprKind::Variable(name) => (Some(self.resolve_variable(name)), None),
            ExprKind::Element(element) => (None, Some(self.lower_element_access(element)?)),
            _ => unreachable!("the parser accepts no other target"),
        };
        let read_root = |this: &mut Self| match (variable, &access) {
            (_, Some(access)) => Ok(this.build_element_load(access)),
            (id, None) => {
                this.read_variable(id.expect("a root is a variable or an element"), root.span)
            }
        };
        let new = if let AssignmentMode::Compound(op) = mode {
            let base = read_root(self)?;
            let old = self.emit_path_reads(base, &fields)[fields.len()];
            let new = self.lower_compound_operation(old, &target, op, expr, span)?;
            self.materialise_typed(new)
        } else if let AssignmentMode::Evaluated(value) = mode {
            value
        } else {
            let expected = match (variable, &access) {
                (Some(id), _) => self.infer_expected_assigned_type(id),
                (_, access) => access.as_ref().map_or(ExpectedType::Unconstrained, |access| {
                    self.infer_expected_element_type(access)
                }),
            };
            let project = |ty, field: &&FieldExpr| {
                self.types.apply_op(TypeOp::GetField(field.name.symbol), ty)
            };
            let expected = expected.map(|ty| Some(fields.iter().fold(ty, project)));
            self.lower_operand(expr, expected)?
        };
        let base = read_root(self)?;
        let updated = self.build_path_update(base, &fields, new, span);
        if let Some(id) = variable {
            let origin_kind = OriginKind::FieldUpdate {
                span,
                ty: updated.ty,
                field: fields[0].name.symbol,
                before: self.flow_type(id).origin,
            };
            self.assign_value(id, updated, origin_kind, None, span);
        } else if let Some(access) = access {
            let updated = self.materialise_typed(updated);
            self.emit_element_store(&access, updated, &Expr { kind: ExprKind::Int(0), span });
        }
        Ok(())
    }

    /// Returns a copy of the record `base` with the field at the path `fields` set to `new`.
    fn build_path_update(
        &mut self,
        base: PendingInst,
        fields: &[&FieldExpr],
        new: TypedOperand,
        span: Span,
    ) -> PendingInst {
        let (last, leading) = fields.split_last().expect("a field assignment has a non-empty path");
        let records = self.emit_path_reads(base, leading);
        self.require_record(records[leading.len()].ty, last, false);
        let mut value = self.build_copy(new, span);
        for (&record, field) in records.iter().zip(fields).rev() {
            let field_value = self.materialise_typed(value);
            let name = field.name.symbol;
            let ty = self.types.apply_op(TypeOp::SetField(name, field_value.ty), record.ty);
            let args =
                [record, field_value].map(|operand| self.convert_operand(operand, Type::Any, span));
            value = PendingInst::with_type(Op::With(name), ty, Type::Any, &args, span);
        }
        value
    }
}
