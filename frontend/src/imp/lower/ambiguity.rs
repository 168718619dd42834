//! Rejects ambiguous constructs that only name resolution or type checking can detect.

use std::cell::LazyCell;

use imp_ir::{Diagnostic, Function, Op, Span, Symbol, Var};
use rustc_hash::{FxHashMap, FxHashSet};

use super::call::Callee;
use super::function::{FunctionRole, FunctionState};
use super::variable::{Storage, Variable};
use super::{LowerResult, Lowerer};
use crate::imp::ast::{
    self, Expr, Ident, IntegerAmbiguity, IntegerAmbiguityKind, Notation, StmtKind,
};
use crate::imp::types::Ty;

impl Lowerer<'_> {
    /// Reports the ambiguity that the parser recorded for `operand`, if its type `ty` overlaps
    /// `int`.
    pub(super) fn check_integer_ambiguity(&mut self, operand: &Expr, ty: Ty) {
        let Some(&IntegerAmbiguity { kind, span }) =
            self.program.integer_ambiguities.get(&operand.span)
        else {
            return;
        };
        let non_integer = self.types.complement(Ty::INT);
        if self.conforms(ty, non_integer)
            || !self.flag_type_error()
            || self.type_errors.iter().any(|error| error.span == span)
        {
            return;
        }
        let lexeme = &self.source[span.range()];
        let (message, help) = match kind {
            IntegerAmbiguityKind::BitwiseOperator => (
                format!("`{lexeme}` has an integer operand, so it could be bitwise or logical"),
                "for the logical operator, write `and`, `or` or `not`; there are no bitwise \
                 operators, but `n % 2` tests the lowest bit",
            ),
            IntegerAmbiguityKind::NotPrecedence => (
                "`!` could apply to the first operand, as in C, or to the whole operation".into(),
                "add parentheses, as in `!(x == y)`, or write `not`",
            ),
            IntegerAmbiguityKind::Annotation => (
                "these braces contain an integer, so they could be a Hoare annotation or a comment"
                    .into(),
                "for an annotation, write a comparison; for a comment, write `(* ... *)`",
            ),
        };
        self.type_errors.push(Diagnostic::new(span, message).with_help(help));
    }

    /// Rejects `name`, which is unbound and would otherwise be an input or a built-in, if it could
    /// also be a call without parentheses.
    pub(super) fn check_bare_function_name(&mut self, name: Ident) -> LowerResult<()> {
        let Some(&Callee::Function(index)) = self.callees.get(&name.symbol) else { return Ok(()) };
        let function = &self.program.functions[index];
        let other_reading = if self.find_bare_built_in(name.symbol).is_some() {
            "the built-in"
        } else if function.params.is_empty()
            && self.current.role == FunctionRole::TopLevel
            && !self.current.body.summary.assigned.contains(&name.symbol)
        {
            "an input variable"
        } else {
            return Ok(());
        };
        let text = self.symbol_text(name.symbol);
        let message = format!("`{text}` could be a call of the function or {other_reading}");
        let error = Diagnostic::new(name.span, message)
            .with_related(function.name.span, "the function is defined here")
            .with_help(format!("to call the function, write `{text}(...)`; otherwise rename it"));
        Err(self.report_error(error))
    }

    /// Rejects the call at `span`, whose value is used, if `callee` returns no value but assigns
    /// its own name or `result`, which is how a Pascal function sets its result.
    pub(super) fn check_result_assignment(&mut self, callee: Ident, span: Span) -> LowerResult<()> {
        let Some(&Callee::Function(index)) = self.callees.get(&callee.symbol) else {
            return Ok(());
        };
        let function = &self.program.functions[index];
        let summary = &function.body.summary;
        // A contract would check the variable `result`, and not the returned 0.
        let contract_result =
            self.module.symbols.find("result").filter(|_| !function.postconditions.is_empty());
        let is_local = |symbol: &Symbol| {
            summary.assigned.contains(symbol)
                && !self.globals.contains_key(symbol)
                && function.params.iter().all(|param| param.name.symbol != *symbol)
        };
        let variable = [callee.symbol].into_iter().chain(contract_result).find(is_local);
        let Some(variable) = variable.filter(|_| !summary.returns_value) else { return Ok(()) };
        let name = self.symbol_text(variable);
        let target = if variable == callee.symbol { "its own name" } else { "`result`" };
        let message = format!(
            "`{}` assigns {target}, which could set its result or a local variable",
            self.symbol_text(callee.symbol)
        );
        let error = Diagnostic::new(span, message)
            .with_related(function.name.span, "this function has no `return` with a value")
            .with_help(format!("end the function with `return {name}`, or rename the variable"));
        Err(self.report_error(error))
    }

    /// Rejects each local of `function` that has the name of a top-level variable, is read
    /// before any assignment, and is faint, as `count` is in `fun bump() { count++ }`. The update
    /// has an effect only if it refers to the top-level variable. A function that uses the value
    /// relies on the zero-initialisation of locals, and is accepted.
    ///
    /// `self.current` must be the entry function.
    pub(super) fn check_implicit_shadowing(&mut self, function: &FunctionState) {
        let func = &function.builder.func;
        // After an error, the instruction that uses a variable may be missing.
        let has_errors = !self.errors.is_empty() || !self.type_errors.is_empty();
        if has_errors || self.current.role != FunctionRole::TopLevel {
            return;
        }
        let used_vars = LazyCell::new(|| collect_used_vars(func));
        for &id in &function.scopes.locals {
            let Variable { name, storage: Storage::Local(var), is_read_first: true, .. } =
                self.variables[id]
            else {
                continue;
            };
            let Some(&outer) = self.current.scopes.bindings.get(&name.symbol) else { continue };
            if used_vars.contains(&var) || !self.program.is_called(func.name.stem) {
                continue;
            }
            let outer_span = self.variables[outer].name.span;
            let text = self.symbol_text(name.symbol);
            let message =
                format!("`{text}` could be the top-level variable or a local that starts at zero");
            let help = format!("to share it, declare `global {text}`; for a local, `var {text}`");
            let error = Diagnostic::new(name.span, message).with_help(help);
            self.report_error(error.with_related(outer_span, "this is the top-level variable"));
        }
    }

    /// Rejects each undeclared variable of `function`, which was lowered to `lowered`, that its
    /// notation suggests is shared with the top level.
    ///
    /// `self.current` must be the entry function.
    pub(super) fn check_free_variables(
        &mut self,
        function: &ast::Function,
        lowered: &FunctionState,
    ) {
        if !matches!(function.notation, Notation::C | Notation::ValueResult) {
            return;
        }
        for &id in &lowered.scopes.locals {
            let Variable { name, is_declared: false, is_read_unassigned, .. } = self.variables[id]
            else {
                continue;
            };
            let is_top_level = self.program.top_level.summary.assigned.contains(&name.symbol)
                || (self.entry_function.is_none()
                    && self.current.scopes.bindings.contains_key(&name.symbol));
            if is_top_level || is_read_unassigned {
                let text = self.symbol_text(name.symbol);
                let message =
                    format!("`{text}` could be shared with the rest of the program, or local");
                let help =
                    format!("to share it, declare `global {text}`; for a local, `var {text}`");
                self.report_error(Diagnostic::new(name.span, message).with_help(help));
            }
        }
    }

    /// Rejects each value parameter in a postcondition of `function` that its body has assigned.
    pub(super) fn check_assigned_parameters(&mut self, function: &ast::Function) {
        let mut names = Vec::new();
        for clause in function.postconditions {
            clause.condition.collect_free_variables(&mut Vec::new(), &mut names);
        }
        for name in names {
            let is_result = function.result_params.iter().any(|it| it.name.symbol == name.symbol);
            let variable = self.lookup_variable(name.symbol).map(|id| &self.variables[id]);
            if !is_result
                && variable.is_some_and(|it| it.parameter_type.is_some() && it.is_assigned)
            {
                let text = self.symbol_text(name.symbol);
                let message = format!(
                    "the function assigns `{text}`, so this could be its initial or its final value"
                );
                let help = format!(
                    "for the initial value, write `old({text})`; otherwise assign a local copy"
                );
                self.report_error(Diagnostic::new(name.span, message).with_help(help));
            }
        }
    }

    /// Rejects each jump label that no `goto` targets and that is also the name of a variable, as in
    /// `x: nat := 3`, which is a declaration in other languages.
    pub(super) fn check_unused_labels(&mut self) {
        let summary = &self.current.body.summary;
        for (&symbol, &span) in &summary.jump_labels {
            if !summary.last_gotos.contains_key(&symbol) && self.lookup_variable(symbol).is_some() {
                let text = self.symbol_text(symbol);
                let message = format!("`{text}:` could be a jump label or declare the variable");
                let help = format!(
                    "for a declaration, write `var {text}: int`; otherwise rename the label"
                );
                self.report_error(Diagnostic::new(span, message).with_help(help));
            }
        }
    }

    /// Rejects a `main` that is never called if the top level only initialises variables: C would
    /// run `main` afterwards, and a script would not.
    pub(super) fn check_uncalled_main(&mut self) {
        let program = self.program;
        let Some(main) =
            program.functions.iter().find(|f| self.symbol_text(f.name.symbol) == "main")
        else {
            return;
        };
        let statements = program.top_level.statements;
        let Some(first) = statements.iter().find(|s| !matches!(s.kind, StmtKind::Global(_))) else {
            return;
        };
        let only_initialises = statements.iter().all(|statement| {
            use StmtKind::*;
            matches!(statement.kind, Global(_) | Declare(_) | Input | Assign { .. } | Annotation(_))
        });
        if only_initialises && !program.is_called(main.name.symbol) {
            let message = "`main` could run after the top-level statements or not at all";
            let error = Diagnostic::new(main.name.span, message)
                .with_related(first.span, "this is a top-level statement")
                .with_help(
                    "call `main()`, or declare the variables with `global`; or rename `main`",
                );
            self.report_error(error);
        }
    }
}

/// Returns the variables of `func` whose values may flow into a call or into an instruction with no
/// result, such as a branch, a store or a return. The others are faint. This is flow-insensitive.
fn collect_used_vars(func: &Function) -> FxHashSet<Var> {
    let mut sources = FxHashMap::<Var, Vec<Var>>::default();
    let mut worklist = Vec::new();
    for inst in func.insts() {
        let data = &func[inst];
        let args = data.args.iter().filter_map(|arg| arg.var());
        match data.dest {
            Some(dest) if !matches!(data.op, Op::Call(_)) => {
                sources.entry(dest).or_default().extend(args);
            }
            _ => worklist.extend(args),
        }
    }
    let mut used_vars = FxHashSet::default();
    while let Some(var) = worklist.pop() {
        used_vars.insert(var);
        worklist.extend(sources.remove(&var).unwrap_or_default());
    }
    used_vars
}
