//! Lowers expressions that are evaluated for their value.

use imp_ir::{Const, Diagnostic, IBig, Op, Operand, Span, Type};

use super::value::{ExpectedType, PendingInst, TypedOperand};
use super::variable::Storage;
use super::{LowerResult, Lowerer};
use crate::imp::ast::{Expr, ExprKind, Operator, OperatorChain};
use crate::imp::types::Ty;

impl Lowerer<'_> {
    /// Emits `value` into a temporary, unless it is already a variable or a constant.
    #[inline(always)]
    pub(super) fn materialise(&mut self, value: PendingInst) -> Operand {
        match value.op {
            Op::Copy => value.args[0],
            op => self.emit_temporary(op, value.representation, &value.args, value.span),
        }
    }

    #[inline(always)]
    pub(super) fn materialise_typed(&mut self, value: PendingInst) -> TypedOperand {
        TypedOperand { ty: value.ty, operand: self.materialise(value) }
    }

    /// Returns `operand`, or a temporary copy of it if it is a variable that may be assigned later.
    pub(super) fn copy_if_variable(&mut self, operand: Operand, span: Span) -> Operand {
        let func = &self.current.builder.func;
        match operand.var() {
            Some(var) if !func[var].name.is_temporary() => {
                self.emit_temporary(Op::Copy, func[var].ty, &[operand], span)
            }
            _ => operand,
        }
    }

    pub(super) fn build_copy(
        &self,
        TypedOperand { operand, ty }: TypedOperand,
        span: Span,
    ) -> PendingInst {
        PendingInst::with_type(
            Op::Copy,
            ty,
            self.current.builder.func.type_of(operand),
            &[operand],
            span,
        )
    }

    /// Lowers `expr` to an operand. Literals and locals, which need no instruction, take a fast
    /// path.
    #[inline(always)]
    pub(super) fn lower_operand(
        &mut self,
        expr: &Expr,
        expected: ExpectedType,
    ) -> LowerResult<TypedOperand> {
        match expr.kind {
            ExprKind::Int(value) => {
                return Ok(TypedOperand { operand: self.intern_integer(value), ty: Ty::INT });
            }
            ExprKind::Variable(name) => {
                if let Some(id) = self.lookup_variable(name.symbol)
                    && let Storage::Local(var) = self.variables[id].storage
                {
                    return self.record_read(id).map(|ty| TypedOperand { operand: var.into(), ty });
                }
            }
            _ => {}
        }
        let value = self.lower_expression(expr, expected)?;
        Ok(self.materialise_typed(value))
    }

    /// Lowers an expression that must be an integer.
    pub(super) fn lower_int_operand(&mut self, expr: &Expr) -> LowerResult<Operand> {
        let typed = self.lower_operand(expr, ExpectedType::Unconstrained)?;
        Ok(self.convert_to_int(typed, expr))
    }

    /// Checks that `typed`, the value of `expr`, is an integer, and untags it if necessary.
    #[inline]
    pub(super) fn convert_to_int(&mut self, typed: TypedOperand, expr: &Expr) -> Operand {
        if typed.ty != Ty::INT {
            self.require_int(typed.ty, expr);
        }
        self.convert_operand(typed, Type::Int, expr.span)
    }

    pub(super) fn build_constant(&mut self, constant: Const, span: Span) -> PendingInst {
        let ty = constant.ty();
        PendingInst::new(Op::Copy, ty, &[self.intern_constant(constant)], span)
    }

    /// Lowers `expr`, and returns its final instruction without emitting it. Nested expressions
    /// recurse through this function, so the less common cases are `#[inline(never)]` to keep its
    /// stack frame small.
    pub(super) fn lower_expression(
        &mut self,
        expr: &Expr,
        expected: ExpectedType,
    ) -> LowerResult<PendingInst> {
        let span = expr.span;
        if let Some(test) = self.as_type_test(expr) {
            return self.lower_type_test_value(test, span);
        }
        match expr.kind {
            ExprKind::Int(value) => Ok(self.build_constant(Const::Int(value.into()), span)),
            ExprKind::BigInt { negative, digits } => {
                Ok(self.lower_big_literal(negative, digits, span))
            }
            ExprKind::Bool(value) => Ok(self.build_constant(Const::Bool(value), span)),
            ExprKind::String(_) => Err(self.report_error(diagnose_misplaced_string(span))),
            ExprKind::Variable(name) => self.lower_name(name),
            ExprKind::Negate(operand) => {
                let args = [self.intern_integer(0), self.lower_int_operand(operand)?];
                Ok(PendingInst::new(Op::Sub, Type::Int, &args, span))
            }
            ExprKind::Not(operand) => self.lower_not(operand, span),
            ExprKind::Binary(operator, operands) => self.lower_binary(operator, operands),
            ExprKind::Chain(chain) => self.lower_operator_chain(chain),
            ExprKind::And(_) | ExprKind::Or(_) | ExprKind::Quantifier(_) => {
                self.lower_short_circuit_value(expr)
            }
            ExprKind::Call(call) => {
                self.check_result_assignment(call.callee, span)?;
                self.check_value_call(call, span)?;
                self.lower_call(call, expected, span)
            }
            ExprKind::Array(elements) => self.lower_array_literal(elements, expected, span),
            ExprKind::Element(element) => {
                self.lower_element_access(element).map(|access| self.build_element_load(&access))
            }
            ExprKind::Record(record) => self.lower_record_literal(record, expected, span),
            ExprKind::Field(field) => self
                .lower_operand(&field.record, ExpectedType::Unconstrained)
                .map(|record| self.build_field_read(record, field)),
            ExprKind::Choice => Ok(PendingInst::new(Op::Nondet, Type::Int, &[], span)),
            ExprKind::NewArray(length) => self
                .lower_int_operand(length)
                .map(|length| self.lower_new_array(length, expected, span)),
            ExprKind::Old(old) => self.lower_old(old, span),
            ExprKind::Is(_) => unreachable!("`as_type_test` matches every `is` expression"),
        }
    }

    #[inline(never)]
    fn lower_big_literal(&mut self, negative: bool, digits: &str, span: Span) -> PendingInst {
        let magnitude: IBig = digits.parse().expect("a number token is all digits");
        self.build_constant(Const::Int(if negative { -magnitude } else { magnitude }), span)
    }

    fn lower_binary(
        &mut self,
        operator: Operator,
        [left, right]: &[Expr; 2],
    ) -> LowerResult<PendingInst> {
        let (op, result_type) = select_operation(operator);
        let span = left.span.to(right.span);
        let args = match operator {
            Operator::Eq | Operator::Ne => self.lower_equality_operands(left, right)?,
            _ => [self.lower_int_operand(left)?, self.lower_int_operand(right)?],
        };
        Ok(PendingInst::new(op, result_type, &args, span))
    }

    /// Lowers the operands of `=` or `!=` to a common representation. Two untagged operands must
    /// have the same type.
    #[inline(never)]
    fn lower_equality_operands(&mut self, left: &Expr, right: &Expr) -> LowerResult<[Operand; 2]> {
        let operands = [
            self.lower_operand(left, ExpectedType::Unconstrained)?,
            self.lower_operand(right, ExpectedType::Unconstrained)?,
        ];
        self.check_integer_ambiguity(left, operands[0].ty);
        let span = left.span.to(right.span);
        let common_type = match operands.map(|operand| self.types.compute_ir_type(operand.ty)) {
            [Type::Any, _] | [_, Type::Any] => Type::Any,
            [Type::Array(_), _] => {
                if self.flag_type_error() {
                    let error = Diagnostic::new(span, "arrays cannot be compared");
                    self.type_errors
                        .push(error.with_help("compare their elements, or their lengths"));
                }
                Type::Any
            }
            [first, _] => {
                let help = "the two sides can never be equal";
                self.require_type(operands[1].ty, operands[0].ty, right, |_, error| {
                    (error, help.to_owned())
                });
                first
            }
        };
        self.compares_tagged_values |= common_type == Type::Any;
        Ok(operands.map(|operand| self.convert_operand(operand, common_type, span)))
    }

    fn lower_operator_chain(
        &mut self,
        OperatorChain { first, rest }: &OperatorChain,
    ) -> LowerResult<PendingInst> {
        let left = self.lower_int_operand(first)?;
        let mut value = PendingInst::new(Op::Copy, Type::Int, &[left], first.span);
        for (operator, right) in *rest {
            let (op, ty) = select_operation(*operator);
            let args = [self.materialise(value), self.lower_int_operand(right)?];
            value = PendingInst::new(op, ty, &args, first.span.to(right.span));
        }
        Ok(value)
    }
}

/// Returns the IR operation for `operator`, and its result type.
pub(super) fn select_operation(operator: Operator) -> (Op, Type) {
    match operator {
        Operator::Add => (Op::Add, Type::Int),
        Operator::Sub => (Op::Sub, Type::Int),
        Operator::Mul => (Op::Mul, Type::Int),
        Operator::Div => (Op::Div, Type::Int),
        Operator::Rem => (Op::Rem, Type::Int),
        Operator::Eq => (Op::Eq, Type::Bool),
        Operator::Ne => (Op::Ne, Type::Bool),
        Operator::Lt => (Op::Lt, Type::Bool),
        Operator::Le => (Op::Le, Type::Bool),
        Operator::Gt => (Op::Gt, Type::Bool),
        Operator::Ge => (Op::Ge, Type::Bool),
    }
}

fn diagnose_misplaced_string(span: Span) -> Diagnostic {
    Diagnostic::new(span, "a string can only be printed")
        .with_help("pass it directly to `print`, as in `print \"x = \", x`")
}
