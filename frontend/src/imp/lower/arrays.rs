//! Lowers array creation, loads and stores. An array's element type is fixed at creation.

use imp_ir::{Args, Op, Operand, Span, Type};

use super::environment::{FlowType, OriginKind};
use super::plan::TypingPhase;
use super::value::{AssignmentMode, ExpectedType, PendingInst, TypedOperand};
use super::variable::VariableId;
use super::{LowerResult, Lowerer};
use crate::imp::ast::{Expr, ExprKind, IndexExpr};
use crate::imp::types::{Ty, TypeOp};

/// An untagged array operand.
#[derive(Clone, Copy)]
pub(super) struct ArrayOperand {
    pub operand: Operand,
    ty: Ty,
    element: Ty,
}

/// The element access `a[i]`, after `a` and `i` have been evaluated.
pub(super) struct ElementAccess {
    array: ArrayOperand,
    index: Operand,
    /// The pseudo-variable that tracks the narrowed type of the element, if there is one.
    tracked_variable: Option<VariableId>,
    array_span: Span,
    span: Span,
}

impl Lowerer<'_> {
    /// Lowers an expression that must be an array.
    pub(super) fn lower_array_operand(&mut self, expr: &Expr) -> LowerResult<ArrayOperand> {
        let typed = self.lower_operand(expr, ExpectedType::Unconstrained)?;
        let (element, representation) = match self.types.find_unique_element_type(typed.ty) {
            Some(element) if !self.types.is_open(element) => {
                (self.types.simplify(element), self.types.compute_array_ir_type(element))
            }
            _ => (
                self.types.apply_op(TypeOp::GetElement, typed.ty),
                self.require_arrays(typed.ty, expr),
            ),
        };
        Ok(ArrayOperand {
            operand: self.convert_operand(typed, representation, expr.span),
            ty: typed.ty,
            element,
        })
    }

    #[inline(never)]
    pub(super) fn lower_element_access(
        &mut self,
        element: &IndexExpr,
    ) -> LowerResult<ElementAccess> {
        let array = self.lower_array_operand(&element.array)?;
        let index = self.lower_int_operand(&element.index)?;
        let tracked_variable = self.find_tracked_element(element);
        Ok(ElementAccess {
            array,
            index,
            tracked_variable,
            array_span: element.array.span,
            span: element.span,
        })
    }

    fn element_representation(&self, array: Operand) -> Type {
        self.current
            .builder
            .func
            .type_of(array)
            .element()
            .expect("an array type has an element type")
    }

    pub(super) fn build_element_load(&mut self, access: &ElementAccess) -> PendingInst {
        let narrowed =
            access.tracked_variable.map(|id| self.flow_type(id).ty).filter(|&ty| ty != Ty::ANY);
        let ty = narrowed.filter(|_| self.is_reachable()).unwrap_or(access.array.element);
        let representation = self.element_representation(access.array.operand);
        PendingInst::with_type(
            Op::Index,
            ty,
            representation,
            &[access.array.operand, access.index],
            access.span,
        )
    }

    pub(super) fn infer_expected_element_type(&self, access: &ElementAccess) -> ExpectedType {
        let element = access.array.element;
        if self.types.is_open(element) {
            ExpectedType::Unconstrained
        } else {
            ExpectedType::Required(element)
        }
    }

    /// Type-checks and emits the store of `new`, the value of `expr`.
    pub(super) fn emit_element_store(
        &mut self,
        access: &ElementAccess,
        new: TypedOperand,
        expr: &Expr,
    ) {
        self.check_element_store(access, new.ty, expr);
        let array = access.array.operand;
        let value = self.convert_operand(new, self.element_representation(array), expr.span);
        self.emit_void(Op::SetIndex, &[array, access.index, value], access.span);
        self.invalidate_elements(|_| true);
        // A call in `expr` may have changed a global that names the array or the index.
        if let Some(id) = access.tracked_variable.filter(|&id| self.is_local_element(id)) {
            let origin =
                self.record_origin(OriginKind::Assignment(access.span.to(expr.span), new.ty));
            self.set_flow_type(id, FlowType { ty: new.ty, origin });
        }
    }

    /// Checks that `found`, the type of `expr`, conforms to the element type of every array type
    /// that the accessed array may have.
    fn check_element_store(&mut self, access: &ElementAccess, found: Ty, expr: &Expr) {
        let ArrayOperand { ty, element, .. } = access.array;
        if self.plan.phase == TypingPhase::Infer {
            return;
        }
        // Fast path: an integer stored to an `int[]`.
        if element == Ty::INT
            && found == Ty::INT
            && self.types.find_unique_element_type(ty).is_some()
        {
            return;
        }
        for case in self.types.compute_cases(ty) {
            let element = self.types.element_type(case).unwrap_or(Ty::ANY);
            self.require_type(found, element, expr, |this, error| {
                let widened =
                    if element == Ty::INT { found } else { this.types.join(element, found) };
                let suggested = this.types.make_array(widened);
                let suggested = this.format_type(suggested);
                let help =
                    format!("to store this value, declare the array as `{suggested} a = array(n)`");
                let label = format!("this is `{}`", this.format_type(case));
                (error.with_related(access.array_span, label), help)
            });
        }
    }

    pub(super) fn lower_element_assignment(
        &mut self,
        element: &IndexExpr,
        mode: AssignmentMode,
        expr: &Expr,
        span: Span,
    ) -> LowerResult<()> {
        let access = self.lower_element_access(element)?;
        let new = if let AssignmentMode::Compound(op) = mode {
            let target = Expr { kind: ExprKind::Element(element), span: element.span };
            let old = self.build_element_load(&access);
            let old = self.materialise_typed(old);
            let new = self.lower_compound_operation(old, &target, op, expr, span)?;
            self.materialise_typed(new)
        } else if let AssignmentMode::Evaluated(value) = mode {
            value
        } else {
            self.lower_operand(expr, self.infer_expected_element_type(&access))?
        };
        self.emit_element_store(&access, new, expr);
        Ok(())
    }

    /// Returns the expected element type, if `expected` contains exactly one array type.
    fn project_expected_element(&mut self, expected: ExpectedType) -> ExpectedType {
        expected.map(|ty| {
            let cases = self.types.compute_cases(ty);
            let mut elements = cases.iter().filter_map(|&case| self.types.element_type(case));
            match (elements.next(), elements.next()) {
                (Some(element), None) => Some(self.types.simplify(element)),
                _ => None,
            }
        })
    }

    /// Returns the element type of the array that is created at `span` from `values`.
    fn choose_element_type(
        &mut self,
        expected: ExpectedType,
        values: &[TypedOperand],
        span: Span,
    ) -> Ty {
        let planned = self.plan.element_types.get(&span).copied();
        let joined_type =
            values.iter().fold(Ty::BOTTOM, |joined, value| self.types.join(joined, value.ty));
        let chosen = match (expected, planned) {
            (ExpectedType::Required(element), _) | (_, Some(element)) => return element,
            (ExpectedType::Hint(element), _) if values.is_empty() => element,
            (ExpectedType::Hint(element), _)
                if self.types.compute_ir_type(element) == Type::Any
                    && self.types.is_subtype(joined_type, element) =>
            {
                element
            }
            _ if values.is_empty() => return Ty::INT,
            _ if self.plan.phase == TypingPhase::Infer => joined_type,
            _ => return joined_type,
        };
        self.plan.element_types.insert(span, chosen);
        chosen
    }

    #[inline(never)]
    pub(super) fn lower_array_literal(
        &mut self,
        elements: &[Expr],
        expected: ExpectedType,
        span: Span,
    ) -> LowerResult<PendingInst> {
        let expected = self.project_expected_element(expected);
        let mut values: Vec<TypedOperand> = Vec::with_capacity(elements.len());
        for element in elements {
            let expected = match (expected, values.first()) {
                (ExpectedType::Unconstrained | ExpectedType::Hint(_), Some(first)) => {
                    self.make_type_hint(first.ty)
                }
                _ => expected,
            };
            values.push(self.lower_operand(element, expected)?);
        }
        let element = self.choose_element_type(expected, &values, span);
        let representation = self.types.compute_array_ir_type(element);
        let element_representation =
            representation.element().expect("an array type has an element type");
        let mut args = Args::with_capacity(values.len());
        for (value, expr) in values.into_iter().zip(elements) {
            self.require_type(value.ty, element, expr, |_, error| {
                (error, "every element must have the array's type".to_owned())
            });
            args.push(self.convert_operand(value, element_representation, expr.span));
        }
        Ok(PendingInst {
            op: Op::ArrayOf,
            ty: self.types.make_array(element),
            representation,
            args,
            span,
        })
    }

    /// Lowers `array(length)`.
    pub(super) fn lower_new_array(
        &mut self,
        length: Operand,
        expected: ExpectedType,
        span: Span,
    ) -> PendingInst {
        let expected = self.project_expected_element(expected);
        let element = self.choose_element_type(expected, &[], span);
        let ty = self.types.make_array(element);
        let representation = self.types.compute_array_ir_type(element);
        let array = PendingInst::with_type(Op::NewArray, ty, representation, &[length], span);
        let element_representation =
            representation.element().expect("an array type has an element type");
        if self.plan.allocates_empty_arrays && self.find_scalar_zero(element).is_none() {
            // The zero value may contain arrays, which the elements must not share.
            let array = self.materialise_typed(array);
            self.emit_fill_loop(array.operand, length, span, |this, _| {
                let zero = this.emit_zero(element, span);
                this.convert_operand(zero, element_representation, span)
            });
            return self.build_copy(array, span);
        }
        if element_representation != Type::Any {
            return array;
        }
        let zero = self.emit_zero(element, span);
        if zero.ty == Ty::NULL {
            return array;
        }
        let array = self.materialise_typed(array);
        let zero = self.convert_operand(zero, Type::Any, span);
        self.emit_fill_loop(array.operand, length, span, |_, _| zero);
        self.build_copy(array, span)
    }

    /// Emits a loop that sets each of the `length` elements of `array` to the result of
    /// `emit_value` for its index.
    pub(super) fn emit_fill_loop(
        &mut self,
        array: Operand,
        length: Operand,
        span: Span,
        emit_value: impl FnOnce(&mut Self, Operand) -> Operand,
    ) {
        let names = self.block_names;
        let zero = self.intern_integer(0);
        let one = self.intern_integer(1);
        let remaining = self.emit_temporary(Op::Copy, Type::Int, &[length], span);
        let mut header = self.begin_loop_header(names.for_header, span);
        let [mut body, mut done] = [names.body, names.done].map(|name| self.create_label(name));
        let has_remaining = self.emit_temporary(Op::Gt, Type::Bool, &[remaining, zero], span);
        self.emit_branch(has_remaining, &mut body, &mut done, span);
        self.bind_label(body, span);
        self.emit(Op::Sub, remaining.var(), &[remaining, one], span);
        let value = emit_value(self, remaining);
        self.emit_void(Op::SetIndex, &[array, remaining, value], span);
        self.emit_jump(&mut header, span);
        self.bind_label(done, span);
    }
}
