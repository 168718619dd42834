//! Generates the code that prints the final value for `--eval` and `--witness`. Programs that start
//! at `main` contain none of it.
//!
//! A constructor field is a thunk, which is printed by running it on an empty stack. The value that
//! such a run returns encodes its final state:
//!
//! | Result | Final state |
//! |---|---|
//! | `null` | a function with too few arguments |
//! | an integer | that integer |
//! | `true` | a value that has already been printed |
//! | `false` | `.stop` |

use imp_ir::{Builder, Const, FuncId, GlobalData, Op, Operand, Pattern, Span, Type};

use super::function::{FunctionCompiler, emit_branch, intern_text};
use super::{Compiler, SymbolicValue};
use crate::lambda::syntax::{Constructor, Global};
use crate::lambda::{EntryPoint, MAX_PRINTED_FIELDS};

/// The generated functions and global that implement printing.
#[derive(Clone, Copy)]
pub(super) struct ValuePrinter {
    /// `@finish`: prints the result of a run, unless it has already been printed.
    print_result: FuncId,
    /// `@show`: runs a term and prints its value.
    print_term: FuncId,
    /// The number of fields whose printing has started.
    field_counter: imp_ir::Global,
}

impl Compiler<'_> {
    /// Adds the printer to the module. Returns `None` if the entry point prints no value.
    pub(super) fn define_printer(&mut self) -> Option<ValuePrinter> {
        if let EntryPoint::Main = self.program.entry_kind {
            return None;
        }
        let print_result = self.declare_named_function("finish", Span::NONE);
        let print_term = self.declare_named_function("show", Span::NONE);
        let name = self.module.symbols.intern_name("shown");
        let field_counter = self.module.globals.push(GlobalData { name, ty: Type::Int });
        let printer = ValuePrinter { print_result, print_term, field_counter };
        self.define_print_result(print_result);
        self.define_print_term(printer);
        Some(printer)
    }

    fn define_print_result(&mut self, func: FuncId) {
        let mut builder = self.create_builder(func);
        let symbols = &mut self.module.symbols;
        let result = builder.add_param(symbols.intern_name("ending"), Type::Any).into();
        let function_text = intern_text(&mut builder, symbols, "<function>");
        for (pattern, output) in [(Pattern::Null, function_text), (Pattern::Int, result)] {
            let is_match = builder.emit_value(Op::Is(pattern), Type::Bool, &[result]);
            let next_block = emit_branch(&mut builder, symbols, is_match, ["write", "other"]);
            builder.emit_effect(Op::Write, &[output]);
            builder.emit_effect(Op::Return, &[]);
            builder.start_block(next_block);
        }
        builder.emit_effect(Op::Return, &[]);
        self.module.funcs[func] = builder.finish();
    }

    fn define_print_term(&mut self, printer: ValuePrinter) {
        let mut builder = self.create_builder(printer.print_term);
        let symbols = &mut self.module.symbols;
        let term = builder.add_param(symbols.intern_name("term"), Type::Any);
        let count = builder.emit_value(Op::GetGlobal(printer.field_counter), Type::Int, &[]);
        let limit = builder.constant(Const::Int(MAX_PRINTED_FIELDS.into()));
        let exceeds_limit = builder.emit_value(Op::Gt, Type::Bool, &[count, limit]);
        let evaluate_block = emit_branch(&mut builder, symbols, exceeds_limit, ["long", "short"]);
        let ellipsis = intern_text(&mut builder, symbols, "...");
        builder.emit_effect(Op::Write, &[ellipsis]);
        builder.emit_effect(Op::Return, &[]);
        builder.start_block(evaluate_block);
        let is_function = builder.emit_value(Op::Is(Pattern::Function), Type::Bool, &[term.into()]);
        let print_block = emit_branch(&mut builder, symbols, is_function, ["run", "ended"]);
        let empty_stack = builder.constant(Const::NULL);
        builder.emit(Op::Apply, Some(term), &[term.into(), empty_stack]);
        builder.start_block(print_block);
        builder.emit_effect(Op::Call(printer.print_result), &[term.into()]);
        builder.emit_effect(Op::Return, &[]);
        self.module.funcs[printer.print_term] = builder.finish();
    }

    /// Emits the end of `@main`, after the entry term has returned `result`.
    pub(super) fn emit_main_epilogue(&mut self, builder: &mut Builder, result: Operand) {
        let symbols = &mut self.module.symbols;
        if let EntryPoint::Witness(..) = self.program.entry_kind {
            let message = "the program terminated with no witness: the proof must continue with \
                           `k y claim`, and `decider y yes no` with `yes` or `no refutation`";
            let message = intern_text(builder, symbols, message);
            builder.emit_effect(Op::Fail, &[message]);
            return;
        }
        if let Some(printer) = self.printer {
            let stop_result = builder.constant(Const::Bool(false));
            let stop_result = builder.emit_value(Op::Tag, Type::Any, &[stop_result]);
            let has_value = builder.emit_value(Op::Ne, Type::Bool, &[result, stop_result]);
            let exit_block = emit_branch(builder, symbols, has_value, ["value", "done"]);
            builder.emit_effect(Op::Call(printer.print_result), &[result]);
            builder.emit_effect(Op::Print, &[]);
            builder.start_block(exit_block);
        }
        builder.emit_effect(Op::Return, &[]);
    }
}

impl FunctionCompiler<'_, '_> {
    /// Emits the code for `.stop`.
    pub(super) fn emit_stop(&mut self) {
        self.emit_print_name_if_field(".stop");
        self.emit_return_bool(false);
    }

    /// Emits the code for `.show`.
    pub(super) fn emit_print_and_halt(&mut self) {
        let printer = self.compiler.printer.expect("only witness extraction reaches `.show`");
        let argument = self.pop_argument();
        let term = self.materialise_tagged(argument);
        self.builder.emit_effect(Op::Call(printer.print_term), &[term]);
        self.builder.emit_effect(Op::Print, &[]);
        self.builder.emit_effect(Op::Halt, &[]);
    }

    /// Emits code that returns `integer` as a final value if the run-time stack `list` is empty.
    pub(super) fn emit_return_if_final(&mut self, integer: Operand, list: Operand) {
        if self.compiler.printer.is_some() {
            let is_stack_empty = self.emit_tag_test(list, Pattern::Null);
            let else_block = self.emit_branch(is_stack_empty, ["show", "other"]);
            self.builder.emit_effect(Op::Return, &[integer]);
            self.builder.start_block(else_block);
        }
    }

    /// Emits code that prints `name` and returns if a field is being printed. This is how a field
    /// that has no value, such as an axiom, is displayed.
    pub(super) fn emit_print_name_if_field(&mut self, name: &str) {
        let Some(printer) = self.compiler.printer else { return };
        let is_field = self.emit_is_field(printer);
        let else_block = self.emit_branch(is_field, ["show", "other"]);
        self.emit_write(name);
        self.emit_return_bool(true);
        self.builder.start_block(else_block);
    }

    /// Emits code that prints the constructor `global` with its `fields` and returns, if it is a
    /// final value: that is, if the stack contains no case branch.
    pub(super) fn emit_print_if_final(
        &mut self,
        global: Global,
        constructor: Constructor,
        fields: &[SymbolicValue],
    ) {
        let Some(printer) = self.compiler.printer else { return };
        let mut operands = Vec::new();
        for &field in fields {
            operands.push(self.materialise_tagged(field));
        }
        let is_stack_empty = self.emit_tag_test(self.stack.list, Pattern::Null);
        let else_block = self.emit_branch(is_stack_empty, ["show", "other"]);
        let name = &self.compiler.program.globals[global].name;
        if constructor.is_lazy_integer {
            self.builder.emit_effect(Op::Call(printer.print_term), &operands);
        } else if operands.is_empty() {
            self.emit_write(name);
        } else {
            let needs_parentheses = self.emit_is_field(printer);
            self.emit_write_if(needs_parentheses, "(");
            self.emit_write(name);
            for operand in operands {
                self.emit_print_field(printer, operand);
            }
            self.emit_write_if(needs_parentheses, ")");
        }
        self.emit_return_bool(true);
        self.builder.start_block(else_block);
    }

    fn emit_print_field(&mut self, printer: ValuePrinter, field: Operand) {
        self.emit_write(" ");
        let count = self.builder.emit_value(Op::GetGlobal(printer.field_counter), Type::Int, &[]);
        let one = self.builder.constant(Const::Int(1.into()));
        let count = self.builder.emit_value(Op::Add, Type::Int, &[count, one]);
        self.builder.emit_effect(Op::SetGlobal(printer.field_counter), &[count]);
        self.builder.emit_effect(Op::Call(printer.print_term), &[field]);
    }

    /// Returns a condition that is true if the running term is a field of the printed value.
    fn emit_is_field(&mut self, printer: ValuePrinter) -> Operand {
        let count = self.builder.emit_value(Op::GetGlobal(printer.field_counter), Type::Int, &[]);
        let zero = self.builder.constant(Const::Int(0.into()));
        self.builder.emit_value(Op::Gt, Type::Bool, &[count, zero])
    }

    fn emit_write(&mut self, text: &str) {
        let text = self.intern_text(text);
        self.builder.emit_effect(Op::Write, &[text]);
    }

    fn emit_write_if(&mut self, condition: Operand, text: &str) {
        let join_block = self.emit_branch(condition, ["nested", "after"]);
        self.emit_write(text);
        self.builder.start_block(join_block);
    }

    fn emit_return_bool(&mut self, value: bool) {
        let value = self.builder.constant(Const::Bool(value));
        let result = self.builder.emit_value(Op::Tag, Type::Any, &[value]);
        self.builder.emit_effect(Op::Return, &[result]);
    }
}
