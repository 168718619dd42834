//! Builds the module's entry function.
//!
//! | The file has | The entry function |
//! |---|---|
//! | Top-level statements | Runs them |
//! | None, and `fun main` | Runs `main` |
//! | None, and one procedure with value or result parameters | Runs that procedure |
//! | None, and other functions | Does not exist: the file is a library |

use std::mem;

use imp_ir::{Diagnostic, Function, Op, Operand, Span, Var};

use super::Lowerer;
use super::function::FunctionRole;
use crate::imp::LIBRARY_INITIALISER;
use crate::imp::ast::{self, StmtKind};
use crate::imp::types::Ty;

impl<'a> Lowerer<'a> {
    fn has_top_level_statement(&self) -> bool {
        let mut statements = self.program.top_level.statements.iter();
        statements.any(|stmt| !matches!(stmt.kind, StmtKind::Global(_)))
    }

    /// Returns the index of the function that the program runs in place of top-level statements.
    pub(super) fn find_implicit_main(&self) -> Option<usize> {
        let is_main = |function: &ast::Function| self.symbol_text(function.name.symbol) == "main";
        let index = match &self.program.functions[..] {
            [procedure] if procedure.notation.is_procedure() => 0,
            functions => functions.iter().position(is_main)?,
        };
        if self.has_top_level_statement() { None } else { Some(index) }
    }

    /// Whether the file only defines functions, and runs none of them.
    pub(super) fn detect_library(&self) -> bool {
        !self.program.functions.is_empty()
            && !self.has_top_level_statement()
            && self.find_implicit_main().is_none()
            && self.options.observe.is_empty()
    }

    /// Whether the function at index `main` can be the entry function itself. The entry initialises
    /// the globals and prints the results exactly once, so no initialiser may precede `main` and
    /// nothing may call it. It has no return value for a postcondition to refer to.
    pub(super) fn can_be_entry(&self, main: usize) -> bool {
        let function = &self.program.functions[main];
        self.program.globals.iter().all(|global| global.value.is_none())
            && !self.program.is_called(function.name.symbol)
            && (function.postconditions.is_empty() || !function.body.summary.returns_value)
    }

    /// Lowers the entry function up to its epilogue. Returns the number of inputs whose order the
    /// program declares.
    pub(super) fn lower_entry_body(&mut self) -> usize {
        self.current.exit = Some(self.create_label(self.block_names.exit));
        self.initialise_globals();
        let Some(index) = self.find_implicit_main() else {
            self.declare_inputs();
            self.save_old_values();
            self.lower_statements(self.program.top_level.statements);
            return self.program.inputs.len();
        };
        let main = &self.program.functions[index];
        self.current.builder.func.span = main.name.span;
        self.check_main_parameters(index, main);
        let has_free_inputs = self.entry_function.is_some() && main.notation.is_procedure();
        if !has_free_inputs {
            self.current.role = FunctionRole::Function;
        }
        if self.entry_function.is_some() {
            self.current.body = &main.body;
            self.lower_function_body(index, main);
        } else {
            self.emit_main_call(index, main);
        }
        if main.notation.is_procedure() { main.params.len() } else { 0 }
    }

    fn declare_inputs(&mut self) {
        for &name in &self.program.inputs {
            if self.globals.contains_key(&name.symbol) {
                let error = Diagnostic::new(name.span, "a global variable cannot be an input");
                self.report_error(error.with_help("assign it from an input with another name"));
            } else {
                self.declare_parameter(name, Ty::INT);
            }
        }
    }

    fn check_main_parameters(&mut self, index: usize, main: &ast::Function) {
        for (param, ty) in main.params.iter().zip(self.signatures[index].params.clone()) {
            if ty != Ty::INT {
                let message =
                    format!("an input of the program cannot be `{}`", self.format_type(ty));
                let error = Diagnostic::new(param.name.span, message);
                self.report_error(error.with_help("the parameters of `main` are integers"));
            }
        }
    }

    /// Initialises the globals and calls `main`, the function at `index`, with the inputs.
    fn emit_main_call(&mut self, index: usize, main: &ast::Function) {
        let inputs: Vec<Var> =
            main.params.iter().map(|param| self.create_ir_var(param.name.symbol, true)).collect();
        let args: Vec<Operand> = inputs.iter().map(|&input| input.into()).collect();
        self.current.builder.func.params = inputs;
        self.lower_statements(self.program.top_level.statements);
        let span = main.name.span;
        if main.result_params.is_empty() {
            self.apply_call_effects(index);
            // The results are printed next, whether `main` returns or halts.
            self.emit_void(Op::Call(self.func_ids[index]), &args, span);
            return;
        }
        let call = self.build_call(index, &args, span);
        let targets: Vec<_> = main.result_params.iter().map(|param| param.name).collect();
        _ = self.assign_call_results(index, call, &targets, span);
    }

    /// Emits the epilogue of the entry function, and adds it to the module. Its inputs after the
    /// first `declared_input_count` are sorted by name.
    pub(super) fn finish_entry(&mut self, declared_input_count: usize) {
        self.begin_epilogue();
        self.finish_function_listing(
            self.entry_function.map(|main| self.program.functions[main].name.symbol),
        );
        self.emit_result_printing();
        self.emit_void(Op::Return, &[], self.current.body.end);
        self.initialise_variables();
        let placeholder = Function::new(self.current.builder.func.name, Span::NONE);
        let mut entry = mem::replace(&mut self.current.builder.func, placeholder);
        let mut inputs = mem::take(&mut entry.params);
        if let Some(undeclared) = inputs.get_mut(declared_input_count..) {
            undeclared.sort_by_key(|&input| self.module.symbols.text(entry[input].name.stem));
        }
        entry.params = inputs;
        if self.is_library {
            if !entry.insts().any(|inst| matches!(entry[inst].op, Op::SetGlobal(_))) {
                return;
            }
            entry.name = self.module.symbols.intern_name(LIBRARY_INITIALISER);
            entry.name.number = u32::from(self.callees.contains_key(&entry.name.stem));
        }
        self.add_function(entry);
    }
}
