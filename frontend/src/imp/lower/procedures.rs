//! Lowers result parameters, and the return point at which they are copied out.
//!
//! An IR function has one result. The first result parameter is returned, and each of the others
//! is passed in a global, which is written just before the return and read just after the call.
//!
//! ```text
//! proc p(val a res q, r) is S         fun @p(a):  q = 0; r = 0; S; @p_r = r; return q
//! call p(e, x, y)                     x = @p(e); y = @p_r
//! ```

use imp_ir::{Diagnostic, Global, GlobalData, Op, Operand, Span};

use super::cfg_builder::ReturnPoint;
use super::value::{PendingInst, TypedOperand};
use super::{LowerResult, Lowerer};
use crate::imp::ast::{self, Expr, ExprKind, Ident};
use crate::imp::types::Ty;

impl Lowerer<'_> {
    /// Creates a global for each result parameter of `function` after the first. `types` are the
    /// types of all of them.
    pub(super) fn create_result_globals(
        &mut self,
        function: &ast::Function,
        types: &[Ty],
    ) -> Vec<Global> {
        let mut globals = Vec::new();
        for (param, &ty) in function.result_params.iter().zip(types).skip(1) {
            let [procedure, result] =
                [function.name, param.name].map(|it| self.symbol_text(it.symbol));
            let mut name = self.module.symbols.intern_name(&format!("{procedure}_{result}"));
            // The number distinguishes it from every other global.
            name.number = self.module.globals.len() as u32 + 1;
            let ty = self.types.compute_ir_type(ty);
            globals.push(self.module.globals.push(GlobalData { name, ty }));
        }
        globals
    }

    /// Declares and zero-initialises the result parameters that are not also value parameters.
    pub(super) fn declare_result_parameters(&mut self, index: usize, function: &ast::Function) {
        let types = self.signatures[index].result_params.clone();
        for (param_index, (param, ty)) in function.result_params.iter().zip(types).enumerate() {
            let name = param.name;
            let mut earlier = function.result_params[..param_index].iter();
            if let Some(first) = earlier.find(|other| other.name.symbol == name.symbol) {
                self.report_duplicate_definition("parameter", name, first.name.span);
            } else if !self.current.scopes.bindings.contains_key(&name.symbol) {
                let id = self.declare_parameter_variable(name);
                if param.ty.is_some() {
                    self.set_declared_type(id, ty, name.span);
                }
                self.assign_zero(id, name.span);
            }
        }
    }

    pub(super) fn create_return_point(&mut self, function: &ast::Function) {
        let has_postconditions =
            !function.postconditions.is_empty() && self.lowers_specifications();
        if function.result_params.is_empty() && !has_postconditions {
            return;
        }
        let has_value = function.result_params.is_empty() && self.current.result.is_some();
        let value = has_value.then(|| self.create_hidden_variable("result", function.name.span));
        let label = self.create_label(self.block_names.exit);
        self.current.return_point = Some(ReturnPoint { label, value });
    }

    /// Lowers a `return` in a function whose return point has no value.
    pub(super) fn lower_procedure_return(
        &mut self,
        value: Option<&Expr>,
        span: Span,
    ) -> LowerResult<()> {
        if let Some(value) = value {
            let message = "a procedure with result parameters cannot return a value";
            let error = Diagnostic::new(value.span, message);
            return Err(self.report_error(error.with_help("assign it to a result parameter")));
        }
        self.jump_to_return_point(span);
        Ok(())
    }

    /// Returns `value`, which has the function's result type `ty`.
    pub(super) fn emit_return_of(&mut self, value: Operand, ty: Ty, span: Span) {
        let Some(ReturnPoint { value: Some(id), .. }) = self.current.return_point else {
            self.emit_void(Op::Return, &[value], span);
            return;
        };
        self.assign_operand(id, TypedOperand { operand: value, ty }, span);
        self.jump_to_return_point(span);
    }

    fn jump_to_return_point(&mut self, span: Span) {
        let mut point = self.current.return_point.take().expect("the function has a return point");
        self.emit_jump(&mut point.label, span);
        self.current.return_point = Some(point);
    }

    /// Emits the return point of `function`, if it has one: checks its postconditions, and returns
    /// its results. The entry function continues to its epilogue instead.
    pub(super) fn lower_return_point(&mut self, index: usize, function: &ast::Function) {
        let span = function.body.end;
        if let (Some(ReturnPoint { value: Some(_), .. }), Some(ty)) =
            (&self.current.return_point, self.current.result)
        {
            self.emit_default_return(ty, span);
        }
        let Some(ReturnPoint { label, value }) = self.current.return_point.take() else { return };
        self.end_elementary_block();
        self.bind_label(label, span);
        self.lower_postconditions(function, value);
        let Some(result_type) = self.current.result else { return };
        let result = match value {
            Some(id) => self.read_variable(id, span).map(|value| self.materialise_typed(value)),
            None => self.copy_out_result_parameters(index, function),
        };
        if let Ok(result) = result {
            self.emit_return(result, result_type, span);
        }
    }

    /// Writes the result parameters after the first to their globals, and returns the first.
    fn copy_out_result_parameters(
        &mut self,
        index: usize,
        function: &ast::Function,
    ) -> LowerResult<TypedOperand> {
        let mut results = Vec::new();
        for (param, ty) in
            function.result_params.iter().zip(self.signatures[index].result_params.clone())
        {
            let expr = Expr { kind: ExprKind::Variable(param.name), span: param.name.span };
            let value = self.lower_name(param.name)?;
            let value = self.materialise_typed(value);
            self.require_type(value.ty, ty, &expr, |this, error| {
                let (found, name) =
                    (this.format_type(value.ty), this.symbol_text(param.name.symbol));
                (error, format!("to return this, write the parameter as `{found} {name}`"))
            });
            results.push(value);
        }
        for (global, &value) in
            self.signatures[index].result_globals.clone().into_iter().zip(&results[1..])
        {
            let span = function.body.end;
            let value = self.convert_operand(value, self.module.globals[global].ty, span);
            self.emit_void(Op::SetGlobal(global), &[value], span);
        }
        Ok(results[0])
    }

    /// Assigns the results of `call`, a call of the procedure at `index`, to `targets`.
    pub(super) fn assign_call_results(
        &mut self,
        index: usize,
        call: PendingInst,
        targets: &[Ident],
        span: Span,
    ) -> LowerResult<()> {
        let signature = &self.signatures[index];
        let mut values = vec![call];
        for (&global, &ty) in signature.result_globals.iter().zip(&signature.result_params[1..]) {
            let representation = self.module.globals[global].ty;
            values.push(PendingInst::with_type(
                Op::GetGlobal(global),
                ty,
                representation,
                &[],
                span,
            ));
        }
        for (&name, value) in targets.iter().zip(values) {
            let id = self.resolve_variable(name);
            let placeholder = Expr { kind: ExprKind::Choice, span: name.span };
            self.assign_lowered(id, Ok(value), &placeholder, span)?;
        }
        Ok(())
    }
}
