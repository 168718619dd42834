//! Lowers loop annotations and contracts to assertions, and evaluates `old(e)`.
//!
//! | Annotation | Checked |
//! |---|---|
//! | `invariant P` | Before each evaluation of the loop's condition |
//! | `decreases e` | On each back edge: `e` was non-negative when the iteration began, and is less now |
//! | `requires P` | At the function's entry. It is assumed if the program never calls the function |
//! | `ensures Q` | At the function's return point |

use imp_ir::{Diagnostic, Op, Operand, Span, Type};

use super::call::Callee;
use super::value::{ExpectedType, PendingInst, TypedOperand};
use super::variable::VariableId;
use super::{LowerResult, Lowerer};
use crate::imp::ast::{Clause, Expr, ExprKind, Function, Ident, OldExpr};
use crate::imp::types::Ty;

impl Lowerer<'_> {
    /// Whether annotations are lowered. They are not among the program's elementary blocks.
    pub(super) fn lowers_specifications(&self) -> bool {
        self.elementary_blocks.is_none()
    }

    /// Lowers each of `clauses` to `op`, which is `assert` or `assume`.
    pub(super) fn lower_clauses(&mut self, op: Op, clauses: &[Clause]) {
        if self.lowers_specifications() {
            for clause in clauses {
                _ = self.lower_assert_or_assume(op, &clause.condition, clause.span);
            }
        }
    }

    /// Evaluates the components of `ranking` at the start of an iteration.
    pub(super) fn evaluate_ranking(&mut self, ranking: &[Expr]) -> LowerResult<Vec<Operand>> {
        let evaluate = |component: &Expr| {
            let value = self.lower_int_operand(component)?;
            Ok(self.copy_if_variable(value, component.span))
        };
        ranking.iter().map(evaluate).collect()
    }

    /// Asserts that `ranking` is lexicographically less than its `old_values`, in a component that
    /// was non-negative.
    pub(super) fn check_ranking(
        &mut self,
        ranking: &[Expr],
        old_values: &[Operand],
    ) -> LowerResult<()> {
        let Some(last) = ranking.last() else { return Ok(()) };
        let span = ranking[0].span.to(last.span);
        let new_values = self.evaluate_ranking(ranking)?;
        let zero = self.intern_integer(0);
        let mut emit_test =
            |op, args: [Operand; 2]| self.emit_temporary(op, Type::Bool, &args, span);
        // Whether the components after the current one decrease.
        let mut rest_decreases = None;
        for (&old, &new) in old_values.iter().zip(&new_values).rev() {
            let tests = [emit_test(Op::Ge, [old, zero]), emit_test(Op::Lt, [new, old])];
            let mut decreases = emit_test(Op::And, tests);
            if let Some(rest_decreases) = rest_decreases {
                let is_unchanged = emit_test(Op::Eq, [new, old]);
                let decreases_later = emit_test(Op::And, [is_unchanged, rest_decreases]);
                decreases = emit_test(Op::Or, [decreases, decreases_later]);
            }
            rest_decreases = Some(decreases);
        }
        self.emit_void(Op::Assert, rest_decreases.as_slice(), span);
        Ok(())
    }

    pub(super) fn lower_preconditions(&mut self, function: &Function) {
        if !function.preconditions.is_empty() {
            let op =
                if self.program.is_called(function.name.symbol) { Op::Assert } else { Op::Assume };
            self.lower_clauses(op, function.preconditions);
        }
    }

    /// Lowers the postconditions of `function`. `result` refers to `return_value`, unless the
    /// program has a variable of that name.
    pub(super) fn lower_postconditions(
        &mut self,
        function: &Function,
        return_value: Option<VariableId>,
    ) {
        self.check_assigned_parameters(function);
        self.with_scope(|this| {
            let result = this.module.symbols.intern("result");
            if let Some(id) = return_value.filter(|_| this.lookup_variable(result).is_none()) {
                this.bind_in_block(result, id);
            }
            this.lower_clauses(Op::Assert, function.postconditions);
        });
    }

    /// Saves the value of each variable that occurs in an `old(e)` of the current function.
    pub(super) fn save_old_values(&mut self) {
        for &name in &self.current.body.summary.old_variables {
            let is_built_in = self.is_null(name) || self.find_bare_built_in(name.symbol).is_some();
            if is_built_in || self.current.old_values.contains_key(&name.symbol) {
                continue;
            }
            let Ok(value) = self.lower_name(name) else { continue };
            let value = self.materialise_typed(value);
            let value = self.copy_old_value(name, value);
            let hidden_name = format!("old_{}", self.symbol_text(name.symbol));
            let id = self.create_hidden_variable(&hidden_name, name.span);
            self.assign_operand(id, value, name.span);
            self.current.old_values.insert(name.symbol, id);
        }
    }

    /// Returns a copy of `value`, the value of `name`, that later stores do not change.
    fn copy_old_value(&mut self, name: Ident, value: TypedOperand) -> TypedOperand {
        let span = name.span;
        let representation = self.types.compute_ir_type(value.ty);
        if let Some(element @ (Type::Int | Type::Bool)) = representation.element() {
            let source = self.convert_operand(value, representation, span);
            let length = self.emit_temporary(Op::Length, Type::Int, &[source], span);
            let copy = self.emit_temporary(Op::NewArray, representation, &[length], span);
            self.emit_fill_loop(copy, length, span, |this, index| {
                this.emit_temporary(Op::Index, element, &[source, index], span)
            });
            return TypedOperand { operand: copy, ty: value.ty };
        }
        let scalar = self.types.union([Ty::INT, Ty::BOOL, Ty::NULL]);
        if !self.conforms(value.ty, scalar) && self.flag_type_error() {
            let message =
                format!("`old` cannot save a value of type `{}`", self.format_type(value.ty));
            let help = "it saves integers, booleans and arrays of those; pass the value that you need as a parameter";
            self.type_errors.push(Diagnostic::new(span, message).with_help(help));
        }
        value
    }

    /// Lowers `old(e)`, by evaluating `e` over the saved values.
    #[inline(never)]
    pub(super) fn lower_old(&mut self, old: &OldExpr, span: Span) -> LowerResult<PendingInst> {
        let calls_function = |expr: &Expr| {
            matches!(expr.kind, ExprKind::Call(call)
                if matches!(self.callees.get(&call.callee.symbol), Some(Callee::Function(_))))
        };
        if !self.globals.is_empty() && old.operand.contains(&calls_function) {
            let message = "a function that is called in `old` would see the current globals";
            let help = "apply `old` to the arguments instead: `f(old(x))`";
            return Err(self.report_error(Diagnostic::new(span, message).with_help(help)));
        }
        self.with_scope(|this| {
            for name in old.variables {
                if let Some(&id) = this.current.old_values.get(&name.symbol) {
                    this.bind_in_block(name.symbol, id);
                }
            }
            this.lower_expression(&old.operand, ExpectedType::Unconstrained)
        })
    }
}
