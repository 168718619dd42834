//! The transition rules of the Krivine machine, executed at compile time. There is one rule per
//! kind of head. Each emits code and either returns the next head or terminates the block.

use cranelift_entity::EntityRef;
use imp_ir::{Op, Operand, Pattern, Type};

use super::function::{FunctionCompiler, SymbolicStack};
use super::{KnownFunc, SymbolicValue};
use crate::lambda::syntax::{Constant, Constructor, Definition, Global, Term, TermId};

impl FunctionCompiler<'_, '_> {
    /// Compiles the execution of `head` on the current stack, until the block is terminated.
    pub fn compile_head(&mut self, mut head: SymbolicValue) {
        while let Some(next) = self.compile_transition(head) {
            head = next;
        }
    }

    /// Compiles one transition. Returns the next head, or `None` if the block was terminated.
    fn compile_transition(&mut self, head: SymbolicValue) -> Option<SymbolicValue> {
        let program = self.compiler.program;
        if let SymbolicValue::Term(term) = head {
            self.builder.span = program.terms[term].span;
        }
        match self.resolve_atom(head) {
            SymbolicValue::Term(term) => return self.compile_term(term),
            SymbolicValue::Continuation(saved_stack) => {
                let head = self.pop_argument();
                let list = self.environment[&saved_stack];
                self.stack = SymbolicStack { prefix: Vec::new(), list };
                return Some(head);
            }
            SymbolicValue::Opaque(global) => match program.globals[global].definition {
                Some(Definition::Constructor(constructor)) => {
                    return Some(self.compile_constructor(global, constructor));
                }
                _ => self.emit_stuck_error("axiom", &program.globals[global].name),
            },
            SymbolicValue::Known(known) => self.emit_direct_call(known),
            SymbolicValue::Dynamic(callee) => self.emit_indirect_call(callee),
            SymbolicValue::Variable(_) => unreachable!("`resolve_atom` eliminates variables"),
        }
        None
    }

    fn compile_term(&mut self, term: TermId) -> Option<SymbolicValue> {
        match self.compiler.program.terms[term].term {
            Term::Apply(function, argument) => {
                self.stack.prefix.push(SymbolicValue::Term(argument));
                Some(SymbolicValue::Term(function))
            }
            Term::Lambda(binder, body) => {
                let argument = self.pop_named_argument(self.compiler.binder_names[binder]);
                match self.resolve_atom(argument) {
                    SymbolicValue::Known(known) => {
                        self.compiler.known_bindings[binder] = Some(known)
                    }
                    argument => {
                        let operand = self.materialise_value(argument);
                        self.environment.insert(binder, operand);
                    }
                }
                Some(SymbolicValue::Term(body))
            }
            Term::Constant(constant) => self.compile_constant(constant),
            _ => unreachable!("`resolve_atom` eliminates variables, globals and literals"),
        }
    }

    fn compile_constant(&mut self, constant: Constant) -> Option<SymbolicValue> {
        match constant {
            Constant::CallCc => {
                let head = self.pop_argument();
                let list = self.materialise_stack();
                let saved_stack = self.bind_fresh_variable("saved", list);
                self.stack.prefix.push(SymbolicValue::Continuation(saved_stack));
                return Some(head);
            }
            Constant::Fix { count, index } => return Some(self.compile_fixpoint(count, index)),
            Constant::Arithmetic(op) => {
                let [lhs, rhs, continuation] = std::array::from_fn(|_| self.pop_argument());
                let operands = [self.emit_untag_integer(lhs, op), self.emit_untag_integer(rhs, op)];
                let result = self.builder.emit_value(op, Type::Int, &operands);
                self.stack.prefix.push(SymbolicValue::Dynamic(result));
                return Some(continuation);
            }
            Constant::Compare(op) => {
                let [lhs, rhs, if_true, if_false] = std::array::from_fn(|_| self.pop_argument());
                let operands = [self.emit_untag_integer(lhs, op), self.emit_untag_integer(rhs, op)];
                // Both successors share this stack, and each term on it may be compiled only once.
                let list = self.materialise_stack();
                let condition = self.builder.emit_value(op, Type::Bool, &operands);
                let false_block = self.emit_branch(condition, ["yes", "no"]);
                self.pending_blocks.push((false_block, if_false, list));
                return Some(if_true);
            }
            Constant::Print => {
                let argument = self.pop_argument();
                let continuation = self.pop_argument();
                let operand = self.emit_untag_integer(argument, Op::Print);
                self.builder.emit_effect(Op::Print, &[operand]);
                return Some(continuation);
            }
            Constant::Stop => self.emit_stop(),
            Constant::Type => self.emit_stuck_error("constant", ".type"),
            Constant::Show => self.emit_print_and_halt(),
        }
        None
    }

    /// Pops `count` functions and compiles them as workers that capture the same variables and call
    /// each other directly. Returns the one at `index`.
    fn compile_fixpoint(&mut self, count: usize, index: usize) -> SymbolicValue {
        let mut functions = self.pop_arguments(count);
        for function in &mut functions {
            if let SymbolicValue::Dynamic(operand) = *function {
                *function = SymbolicValue::Variable(self.bind_fresh_variable("function", operand));
            }
        }
        let captures = self.compiler.compute_captures(&functions);
        let first_id = self.compiler.known_funcs.len();
        let group: Vec<KnownFunc> = (first_id..first_id + count).map(KnownFunc::new).collect();
        for function in functions {
            let worker = self.declare_nested_function(self.builder.span);
            self.compiler.enqueue_worker(worker, captures.clone(), function, group.clone());
        }
        SymbolicValue::Known(group[index])
    }

    /// Pops the type parameters, fields and case branches, pushes the fields back, and returns the
    /// branch for `constructor`.
    fn compile_constructor(&mut self, global: Global, constructor: Constructor) -> SymbolicValue {
        self.pop_arguments(constructor.parameter_count);
        let fields = self.pop_arguments(constructor.field_count);
        self.emit_print_if_final(global, constructor, &fields);
        let branches = self.pop_arguments(constructor.branch_count);
        self.stack.prefix.extend(fields.into_iter().rev());
        branches[constructor.index]
    }

    fn emit_direct_call(&mut self, known: KnownFunc) {
        let data = &self.compiler.known_funcs[known];
        let worker = data.worker;
        let arity = data.arity;
        let mut args = self.materialise_captures(&data.captures.clone());
        for _ in 0..arity {
            let argument = self.pop_argument();
            args.push(self.materialise_tagged(argument));
        }
        args.push(self.materialise_stack());
        self.builder.emit_effect(Op::TailCall(worker), &args);
    }

    /// Emits a tail call of `callee`, with a run-time check that it is not an integer.
    fn emit_indirect_call(&mut self, callee: Operand) {
        let callee = self.materialise_tagged(SymbolicValue::Dynamic(callee));
        let list = self.stack.list;
        let has_static_arguments = !self.stack.prefix.is_empty();
        let is_function = self.emit_tag_test(callee, Pattern::Function);
        let stuck_block = self.emit_branch(is_function, ["call", "stuck"]);
        let stack = self.materialise_stack();
        self.builder.emit_effect(Op::TailApply, &[callee, stack]);
        self.builder.start_block(stuck_block);
        if !has_static_arguments {
            self.emit_return_if_final(callee, list);
        }
        let message =
            [self.intern_text("stuck: the integer "), callee, self.intern_text(" cannot be run")];
        self.builder.emit_effect(Op::Fail, &message);
    }

    /// Emits the run-time error for a head that has no transition: the `noun` called `name`.
    fn emit_stuck_error(&mut self, noun: &str, name: &str) {
        self.emit_print_name_if_field(name);
        let message = self.intern_text(&format!("stuck: the {noun} `{name}` cannot be run"));
        self.builder.emit_effect(Op::Fail, &[message]);
    }

    /// Returns `value` as an `int` operand of the primitive `op`, with a run-time check that it is
    /// an integer.
    fn emit_untag_integer(&mut self, value: SymbolicValue, op: Op) -> Operand {
        let operand = self.materialise_value(value);
        if self.builder.func.type_of(operand) == Type::Int {
            return operand;
        }
        let is_function = self.emit_tag_test(operand, Pattern::Function);
        let integer_block = self.emit_branch(is_function, ["stuck", "integer"]);
        let primitive_span = self.builder.span;
        if let SymbolicValue::Term(term) = value {
            self.builder.span = self.compiler.program.terms[term].span;
        }
        let message = format!("stuck: `.{}` was given a term that is not an integer", op.name());
        let message = self.intern_text(&message);
        self.builder.emit_effect(Op::Fail, &[message]);
        self.builder.span = primitive_span;
        self.builder.start_block(integer_block);
        self.builder.emit_value(Op::Untag(Type::Int), Type::Int, &[operand])
    }
}
