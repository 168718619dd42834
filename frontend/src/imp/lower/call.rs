//! Lowers calls to user-defined and built-in functions.

use imp_ir::{Args, Diagnostic, Global, Op, Operand, Span, Type, find_closest_name};

use super::value::{ExpectedType, PendingInst};
use super::{ErrorReported, LowerResult, Lowerer};
use crate::imp::ast::{CallExpr, Expr, Function, Ident, Notation};
use crate::imp::types::Ty;
use crate::imp::unsupported::{UnsupportedFeature, suggest_equivalent};

/// The target of a call. Functions and variables have separate namespaces, so `len` may be both.
#[derive(Clone, Copy)]
pub(super) enum Callee {
    /// The source function with this index.
    Function(usize),
    BuiltIn(Op),
}

/// The parameter and result types of a source function.
pub(super) struct FunctionSignature {
    pub params: Vec<Ty>,
    /// The type of the return value or, in a procedure, of the first result parameter.
    pub result: Ty,
    pub result_params: Vec<Ty>,
    /// The global that passes each result parameter after the first.
    pub result_globals: Vec<Global>,
}

/// The built-in functions. A user-defined function of the same name shadows one.
pub(super) const BUILT_INS: [(&str, Op); 5] = [
    ("array", Op::NewArray),
    ("len", Op::Length),
    ("read", Op::Read),
    ("input", Op::Read),
    ("nondet", Op::Nondet),
];

impl Lowerer<'_> {
    pub(super) fn lower_call(
        &mut self,
        call: &CallExpr,
        expected: ExpectedType,
        span: Span,
    ) -> LowerResult<PendingInst> {
        let name = call.callee;
        match self.callees.get(&name.symbol) {
            Some(&Callee::Function(index)) => self.lower_function_call(index, call, span),
            Some(&Callee::BuiltIn(op)) if call.results.is_empty() => {
                self.lower_built_in_call(name, op, call.args, expected, span)
            }
            Some(_) => {
                let error = Diagnostic::new(span, "a built-in function has no result parameters");
                Err(self.report_error(error.with_help("assign its value, as in `n := len(a)`")))
            }
            None => Err(self.report_error(self.diagnose_unknown_function(name))),
        }
    }

    /// Rejects `call`, whose value is used, if its callee has result parameters.
    pub(super) fn check_value_call(&mut self, call: &CallExpr, span: Span) -> LowerResult<()> {
        match self.callees.get(&call.callee.symbol) {
            Some(&Callee::Function(index)) if !self.signatures[index].result_params.is_empty() => {
                let message = "a procedure with result parameters has no value";
                Err(self.report_invalid_call(index, Diagnostic::new(span, message)))
            }
            _ => Ok(()),
        }
    }

    /// Lowers a call whose value is unused.
    pub(super) fn lower_call_statement(&mut self, call: &CallExpr, span: Span) -> LowerResult<()> {
        let value = self.lower_call(call, ExpectedType::Unconstrained, span)?;
        match (value.op, self.callees[&call.callee.symbol]) {
            (_, Callee::Function(index)) if !call.results.is_empty() => {
                self.assign_call_results(index, value, call.results, span)?
            }
            (Op::Call(_), _) => self.emit_void(value.op, &value.args, span),
            _ => {
                self.materialise(value);
            }
        }
        Ok(())
    }

    /// Reports `error`, which concerns a call of the function at `index`, with its correct form.
    fn report_invalid_call(&mut self, index: usize, error: Diagnostic) -> ErrorReported {
        let Function { name, params, result_params, notation, .. } = self.program.functions[index];
        let lists = [params, result_params].map(|params| {
            let names = params.iter().map(|param| self.symbol_text(param.name.symbol));
            names.collect::<Vec<_>>().join(", ")
        });
        let separator = match notation {
            Notation::Semicolon => "; ",
            _ if params.is_empty() || result_params.is_empty() => "",
            _ => ", ",
        };
        let help =
            format!("call it as `{}({})`", self.symbol_text(name.symbol), lists.join(separator));
        self.report_error(error.with_related(name.span, "it is defined here").with_help(help))
    }

    fn lower_function_call(
        &mut self,
        index: usize,
        &CallExpr { args, results, .. }: &CallExpr,
        span: Span,
    ) -> LowerResult<PendingInst> {
        let function = &self.program.functions[index];
        if (args.len(), results.len()) != (function.params.len(), function.result_params.len()) {
            let name = self.symbol_text(function.name.symbol);
            let expected = function.params.len() + function.result_params.len();
            let error = match args.len() + results.len() {
                found if found != expected => diagnose_argument_count(name, expected, found, span),
                _ => Diagnostic::new(
                    span,
                    format!("the results of `{name}` must follow a `;`, and only those"),
                ),
            };
            return Err(self.report_invalid_call(index, error));
        }
        let mut operands = Args::new();
        for (param_index, (arg, param)) in args.iter().zip(function.params).enumerate() {
            let ty = self.signatures[index].params[param_index];
            let value = self.lower_operand(arg, ExpectedType::Required(ty))?;
            self.require_type(value.ty, ty, arg, |this, error| {
                let ty = this.format_type(ty);
                let found = this.format_type(value.ty);
                let name = this.symbol_text(param.name.symbol);
                let help = format!("to pass this, write the parameter as `{found} {name}`");
                (error.with_related(param.name.span, format!("this parameter is `{ty}`")), help)
            });
            let representation = self.types.compute_ir_type(ty);
            operands.push(self.convert_operand(value, representation, arg.span));
        }
        Ok(self.build_call(index, &operands, span))
    }

    /// Returns the call of the function at `index`, with `args` that match its signature.
    pub(super) fn build_call(&mut self, index: usize, args: &[Operand], span: Span) -> PendingInst {
        self.apply_call_effects(index);
        let op = Op::Call(self.func_ids[index]);
        let ty = self.signatures[index].result;
        let representation = self.types.compute_ir_type(ty);
        self.emit_halt_check(index, PendingInst::with_type(op, ty, representation, args, span))
    }

    #[inline(never)]
    fn lower_built_in_call(
        &mut self,
        name: Ident,
        op: Op,
        args: &[Expr],
        expected: ExpectedType,
        span: Span,
    ) -> LowerResult<PendingInst> {
        let (param_count, help) = match (op, args) {
            (Op::NewArray, [length]) => {
                let length = self.lower_int_operand(length)?;
                return Ok(self.lower_new_array(length, expected, span));
            }
            (Op::Length, [array]) => {
                let array = self.lower_array_operand(array)?;
                return Ok(PendingInst::new(op, Type::Int, &[array.operand], span));
            }
            (Op::Read | Op::Nondet, []) => return Ok(PendingInst::new(op, Type::Int, &[], span)),
            (Op::NewArray, _) => {
                (1, "write `array(n)` for n zero values, or a literal such as `[1, 2]`")
            }
            (Op::Length, _) => (1, "write `len(a)`"),
            (Op::Read, _) => (0, "write `x := read()`"),
            _ => (0, "write `x := nondet()`"),
        };
        Err(self.report_error(
            diagnose_argument_count(self.symbol_text(name.symbol), param_count, args.len(), span)
                .with_help(help),
        ))
    }

    #[inline(never)]
    fn diagnose_unknown_function(&self, name: Ident) -> Diagnostic {
        let text = self.symbol_text(name.symbol);
        if let Some(feature) = UnsupportedFeature::from_word(text) {
            return feature.to_error(name.span);
        }
        let defined =
            self.program.functions.iter().map(|function| self.symbol_text(function.name.symbol));
        let candidates = defined.chain(BUILT_INS.map(|(name, _)| name)).chain(["print", "assert"]);
        let is_array = |id| self.plan.variables[id].representation.element().is_some();
        let help = if self.lookup_variable(name.symbol).is_some_and(is_array) {
            format!("an element of the array is `{text}[i]`")
        } else if let Some(help) = suggest_equivalent(text) {
            help.to_owned()
        } else if let Some(other) = find_closest_name(text, candidates) {
            format!("did you mean `{other}`?")
        } else {
            format!("define it with `fun {text}(...) {{ ... }}`")
        };
        Diagnostic::new(name.span, format!("there is no function `{text}`")).with_help(help)
    }
}

fn diagnose_argument_count(name: &str, expected: usize, found: usize, span: Span) -> Diagnostic {
    let plural = if expected == 1 { "" } else { "s" };
    Diagnostic::new(
        span,
        format!("`{name}` takes {expected} argument{plural}, but the call passes {found}"),
    )
}
