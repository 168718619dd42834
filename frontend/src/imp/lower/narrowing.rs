//! Type narrowing by `e is T` and by comparison with `null`.
//!
//! On each outgoing edge of the test, the flow type of the root variable of `e` is intersected with
//! the values that take that edge. An edge that no value takes is not emitted.

use imp_ir::{Const, Op, Span, Type};

use super::cfg_builder::Label;
use super::environment::{FlowType, OriginKind};
use super::value::{ExpectedType, PendingInst, TypedOperand};
use super::variable::VariableId;
use super::{LowerResult, Lowerer};
use crate::imp::ast::{Expr, ExprKind, FieldExpr, Ident, Operator, TypeExpr};
use crate::imp::types::Ty;

/// `subject is ty`, or its negation.
#[derive(Clone, Copy)]
pub(super) struct TypeTest<'e> {
    subject: &'e Expr<'e>,
    ty: &'e TypeExpr<'e>,
    is_negated: bool,
}

impl Lowerer<'_> {
    #[inline]
    pub(super) fn as_type_test<'e>(&self, expr: &'e Expr<'e>) -> Option<TypeTest<'e>> {
        let is_null =
            |expr: &Expr| matches!(expr.kind, ExprKind::Variable(name) if self.is_null(name));
        match expr.kind {
            ExprKind::Is(test) => {
                Some(TypeTest { subject: &test.subject, ty: &test.ty, is_negated: false })
            }
            ExprKind::Binary(operator @ (Operator::Eq | Operator::Ne), [left, right]) => {
                let subject = if is_null(right) {
                    left
                } else if is_null(left) {
                    right
                } else {
                    return None;
                };
                Some(TypeTest {
                    subject,
                    ty: &TypeExpr::Null,
                    is_negated: operator == Operator::Ne,
                })
            }
            _ => None,
        }
    }

    pub(super) fn is_null(&self, name: Ident) -> bool {
        self.null_symbols.contains(&name.symbol)
    }

    /// Whether the condition `expr` can narrow a type.
    pub(super) fn can_narrow(&self, expr: &Expr) -> bool {
        match expr.kind {
            ExprKind::Not(operand) => self.can_narrow(operand),
            ExprKind::And(operands) | ExprKind::Or(operands) => {
                operands.iter().any(|operand| self.can_narrow(operand))
            }
            _ => self.as_type_test(expr).is_some(),
        }
    }

    /// Lowers the subject of `test`. Returns it with the tested type and that type's complement.
    fn lower_test_subject(&mut self, test: TypeTest) -> LowerResult<(TypedOperand, [Ty; 2])> {
        self.has_tested_types = true;
        let subject = self.lower_operand(test.subject, ExpectedType::Unconstrained)?;
        let ty = self.resolve_annotation(test.ty);
        Ok((subject, [ty, self.types.complement(ty)]))
    }

    /// Returns the result of the test, if the type `subject` is disjoint from the tested type or
    /// from its complement.
    fn fold_type_test(&mut self, subject: Ty, [tested, complement]: [Ty; 2]) -> Option<bool> {
        let mut is_disjoint =
            |ty| !self.types.is_open(subject) && !self.types.is_overlapping(subject, ty);
        if is_disjoint(tested) {
            Some(false)
        } else if is_disjoint(complement) {
            Some(true)
        } else {
            None
        }
    }

    #[inline(never)]
    pub(super) fn lower_type_test_value(
        &mut self,
        test: TypeTest,
        span: Span,
    ) -> LowerResult<PendingInst> {
        let (subject, edge_types) = self.lower_test_subject(test)?;
        if let Some(outcome) = self.fold_type_test(subject.ty, edge_types) {
            return Ok(self.build_constant(Const::Bool(outcome != test.is_negated), span));
        }
        let test_inst = self.build_type_test(subject, edge_types[0], span);
        if test.is_negated {
            return Ok(PendingInst::new(Op::Not, Type::Bool, &[self.materialise(test_inst)], span));
        }
        Ok(test_inst)
    }

    #[inline(never)]
    pub(super) fn lower_type_test_branch(
        &mut self,
        test: TypeTest,
        mut edges: [&mut Label; 2],
        span: Span,
    ) -> LowerResult<()> {
        let (subject, edge_types) = self.lower_test_subject(test)?;
        let (root, fields) = test.subject.split_field_path();
        let variable = self.find_tested_variable(&root);
        if test.is_negated {
            edges.reverse();
        }
        if let Some(outcome) = self.fold_type_test(subject.ty, edge_types) {
            self.emit_jump(edges[usize::from(!outcome)], span);
            return Ok(());
        }
        let test_inst = self.build_type_test(subject, edge_types[0], span);
        let predicate = self.materialise(test_inst);
        if !self.is_reachable() {
            return Ok(());
        }
        let mut add_narrowed_edge = |edge_index: usize| {
            if let Some((id, before)) = variable {
                let accepted = self.build_path_type(&fields, edge_types[edge_index]);
                self.narrow_variable(id, before, accepted);
            }
            self.add_edge_to(edges[edge_index])
        };
        let targets = [add_narrowed_edge(0), add_narrowed_edge(1)];
        self.emit_void(Op::Branch(targets), &[predicate], span);
        Ok(())
    }

    /// Sets the flow type of `id` to the intersection of `before` and `accepted`.
    pub(super) fn narrow_variable(&mut self, id: VariableId, before: FlowType, accepted: Ty) {
        let ty = self.types.narrow(before.ty, accepted);
        let origin = self.record_origin(OriginKind::Narrowed(before.origin, ty));
        self.set_flow_type(id, FlowType { ty, origin });
    }

    /// Returns the variable that a test of `root` or of its fields narrows, and its flow type.
    fn find_tested_variable(&mut self, root: &Expr) -> Option<(VariableId, FlowType)> {
        match root.kind {
            ExprKind::Variable(name) => {
                self.lookup_variable(name.symbol).map(|id| (id, self.flow_type(id)))
            }
            ExprKind::Element(element) => self.track_element(element),
            _ => None,
        }
    }

    /// Returns the type of the records whose value at the path `fields` is in `ty`.
    pub(super) fn build_path_type(&mut self, fields: &[&FieldExpr], ty: Ty) -> Ty {
        fields.iter().rev().fold(ty, |ty, field| self.types.make_has_field(field.name.symbol, ty))
    }
}
