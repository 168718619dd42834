//! Lowers conditions to jumping code: `and`, `or` and `not` become control-flow edges and compute
//! no value.
//!
//! ```text
//! if a < b and c then ...     =>          %1 = a < b;  if %1 goto and else endif
//!                                   and:  %2 = c != 0; if %2 goto then else endif
//! ```

use imp_ir::{Const, Op, Operand, Span, Type};

use super::cfg_builder::Label;
use super::value::{ExpectedType, PendingInst, TypedOperand};
use super::{LowerResult, Lowerer};
use crate::imp::ast::{Expr, ExprKind};
use crate::imp::types::Ty;

impl Lowerer<'_> {
    /// Emits a branch to `if_true` if `expr` holds, and to `if_false` otherwise.
    pub(super) fn lower_condition(
        &mut self,
        expr: &Expr,
        if_true: &mut Label,
        if_false: &mut Label,
    ) -> LowerResult<()> {
        match expr.kind {
            ExprKind::Not(operand) => self.lower_condition(operand, if_false, if_true),
            ExprKind::Quantifier(quantifier) => {
                self.lower_quantifier(quantifier, if_true, if_false)
            }
            ExprKind::And([leading @ .., last]) => {
                for operand in leading {
                    let mut next = self.create_label(self.block_names.and);
                    self.lower_condition(operand, &mut next, if_false)?;
                    self.bind_label(next, operand.span);
                }
                self.lower_condition(last, if_true, if_false)
            }
            ExprKind::Or([leading @ .., last]) => {
                for operand in leading {
                    let mut next = self.create_label(self.block_names.or);
                    self.lower_condition(operand, if_true, &mut next)?;
                    self.bind_label(next, operand.span);
                }
                self.lower_condition(last, if_true, if_false)
            }
            _ => {
                if let Some(test) = self.as_type_test(expr) {
                    return self.lower_type_test_branch(test, [if_true, if_false], expr.span);
                }
                let predicate = self.lower_to_bool(expr)?;
                self.emit_branch(predicate, if_true, if_false, expr.span);
                Ok(())
            }
        }
    }

    /// Lowers `expr` to a boolean operand. An integer is true if it is nonzero.
    pub(super) fn lower_to_bool(&mut self, expr: &Expr) -> LowerResult<Operand> {
        let operand = self.lower_bool_or_int(expr)?;
        if self.current.builder.func.type_of(operand) == Type::Bool {
            return Ok(operand);
        }
        let zero = self.intern_integer(0);
        Ok(self.emit_temporary(Op::Ne, Type::Bool, &[operand, zero], expr.span))
    }

    /// Lowers `not operand` to a value.
    #[inline(never)]
    pub(super) fn lower_not(&mut self, operand: &Expr, span: Span) -> LowerResult<PendingInst> {
        let operand = self.lower_bool_or_int(operand)?;
        Ok(match self.current.builder.func.type_of(operand) {
            Type::Bool => PendingInst::new(Op::Not, Type::Bool, &[operand], span),
            _ => PendingInst::new(Op::Eq, Type::Bool, &[operand, self.intern_integer(0)], span),
        })
    }

    /// Lowers an expression that must be a boolean or an integer.
    fn lower_bool_or_int(&mut self, expr: &Expr) -> LowerResult<Operand> {
        let typed = self.lower_operand(expr, ExpectedType::Unconstrained)?;
        self.check_integer_ambiguity(expr, typed.ty);
        match typed.ty {
            Ty::INT => return Ok(self.convert_operand(typed, Type::Int, expr.span)),
            Ty::BOOL => return Ok(self.convert_operand(typed, Type::Bool, expr.span)),
            _ => {}
        }
        let allowed = self.types.union([Ty::INT, Ty::BOOL]);
        if !self.conforms(typed.ty, allowed) && self.flag_type_error() {
            let help = match expr.kind {
                ExprKind::Variable(name) if self.is_null(name) => {
                    "after `is`, a union needs parentheses: `x is (int | null)`"
                }
                _ => "a condition is a boolean or an integer, such as `len(a) > 0` or `t != null`",
            };
            let error =
                self.diagnose_type_mismatch(expr, "a condition", typed.ty, allowed).with_help(help);
            self.report_mismatch(error, expr, typed.ty, allowed);
        }
        Ok(self.emit_tagged_truth_test(typed, expr.span))
    }

    /// Emits a test that `typed`, a tagged integer or boolean, is neither `0` nor `false`.
    fn emit_tagged_truth_test(&mut self, typed: TypedOperand, span: Span) -> Operand {
        let value = self.convert_operand(typed, Type::Any, span);
        let nonzero_tests = [Type::Int, Type::Bool].map(|ty| {
            let zero = self.intern_constant(Const::zero(ty));
            let zero = self.emit_temporary(Op::Tag, Type::Any, &[zero], span);
            self.emit_temporary(Op::Ne, Type::Bool, &[value, zero], span)
        });
        self.emit_temporary(Op::And, Type::Bool, &nonzero_tests, span)
    }

    /// Lowers `assert` or `assume`, as `op` selects. Type tests in `condition` narrow types in the
    /// code that follows.
    pub(super) fn lower_assert_or_assume(
        &mut self,
        op: Op,
        condition: &Expr,
        span: Span,
    ) -> LowerResult<()> {
        if !self.can_narrow(condition) {
            let predicate = self.lower_to_bool(condition)?;
            self.emit_void(op, &[predicate], span);
            // A function whose result type has no zero value may end in `assert false`.
            let is_tagged = self.current.builder.func.return_type == Some(Type::Any);
            if is_tagged && matches!(condition.kind, ExprKind::Bool(false)) {
                self.emit_void(Op::Halt, &[], span);
            }
            return Ok(());
        }
        let names = self.block_names;
        let [mut success, mut failure] =
            [names.resume, names.else_branch].map(|name| self.create_label(name));
        self.lower_condition(condition, &mut success, &mut failure)?;
        self.bind_label(failure, span);
        let false_literal = self.intern_constant(Const::Bool(false));
        self.emit_void(op, &[false_literal], span);
        self.emit_void(Op::Halt, &[], span);
        self.bind_label(success, span);
        Ok(())
    }

    /// Lowers an `and`, `or` or quantifier to a value: a temporary that is assigned on both outgoing edges.
    #[inline(never)]
    pub(super) fn lower_short_circuit_value(&mut self, expr: &Expr) -> LowerResult<PendingInst> {
        let names = self.block_names;
        let [mut if_true, mut if_false, mut join] =
            [names.then, names.else_branch, names.endif].map(|name| self.create_label(name));
        self.lower_condition(expr, &mut if_true, &mut if_false)?;
        let result = self.current.builder.func.add_temporary(Type::Bool);
        for (label, outcome) in [(if_true, true), (if_false, false)] {
            self.bind_label(label, expr.span);
            let outcome = self.intern_constant(Const::Bool(outcome));
            self.emit(Op::Copy, Some(result), &[outcome], expr.span);
            self.emit_jump(&mut join, expr.span);
        }
        self.bind_label(join, expr.span);
        Ok(PendingInst::new(Op::Copy, Type::Bool, &[result.into()], expr.span))
    }
}
