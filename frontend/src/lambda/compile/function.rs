//! The per-function state of the compiler, and code generation for stack operations and closures.

use imp_ir::{
    Block, Builder, Const, FuncId, Function, Name, Op, Operand, Pattern, Span, Symbols, Type,
};
use rustc_hash::FxHashMap;

use super::{Compiler, PendingFunction, SymbolicValue};
use crate::lambda::syntax::{Binder, Term};

/// The machine's stack: a statically known prefix on top of a run-time linked list.
pub(super) struct SymbolicStack {
    /// The statically known arguments, with the top of the stack last.
    pub prefix: Vec<SymbolicValue>,
    pub list: Operand,
}

pub(super) struct FunctionCompiler<'a, 'p> {
    pub compiler: &'a mut Compiler<'p>,
    pub builder: Builder,
    /// The run-time value of each variable in scope.
    pub environment: FxHashMap<Binder, Operand>,
    pub stack: SymbolicStack,
    /// The branch targets that remain to be compiled, each with its head and its run-time stack.
    pub pending_blocks: Vec<(Block, SymbolicValue, Operand)>,
    /// The block that is branched to when an argument is popped from an empty stack.
    underflow_block: Option<Block>,
}

/// Emits a branch on `condition` to two new blocks named `labels`. Switches to the true block, and
/// returns the false block.
pub(super) fn emit_branch(
    builder: &mut Builder,
    symbols: &mut Symbols,
    condition: Operand,
    labels: [&str; 2],
) -> Block {
    let [true_block, false_block] =
        labels.map(|label| builder.func.create_fresh_block(symbols.intern_name(label)));
    builder.emit_effect(Op::Branch([true_block, false_block]), &[condition]);
    builder.start_block(true_block);
    false_block
}

/// Returns a constant operand for the string `text`.
pub(super) fn intern_text(builder: &mut Builder, symbols: &mut Symbols, text: &str) -> Operand {
    builder.constant(Const::Text(symbols.intern(text)))
}

fn add_parameter(func: &mut Function, name: Name) -> Operand {
    let var = func.add_fresh_var(name, Type::Any);
    func.params.push(var);
    var.into()
}

impl<'a, 'p> FunctionCompiler<'a, 'p> {
    /// Compiles the body of `pending`, and stores it in the module.
    pub fn compile(compiler: &'a mut Compiler<'p>, pending: PendingFunction) {
        let mut this = FunctionCompiler::new(compiler, &pending);
        this.compile_head(pending.head);
        while let Some((block, head, list)) = this.pending_blocks.pop() {
            this.builder.start_block(block);
            this.stack = SymbolicStack { prefix: Vec::new(), list };
            this.compile_head(head);
        }
        if let Some(block) = this.underflow_block {
            this.builder.start_block(block);
            this.builder.span = this.builder.func.span;
            let null = this.builder.constant(Const::NULL);
            this.builder.emit_effect(Op::Return, &[null]);
        }
        this.compiler.module.funcs[pending.func] = this.builder.finish();
    }

    /// Declares the parameters of `pending`, and builds the initial environment and stack.
    fn new(compiler: &'a mut Compiler<'p>, pending: &PendingFunction) -> Self {
        let mut builder = compiler.create_builder(pending.func);
        let func = &mut builder.func;
        func.return_type = Some(Type::Any);
        let mut environment = FxHashMap::default();
        for &binder in &pending.captures {
            environment.insert(binder, add_parameter(func, compiler.binder_names[binder]));
        }
        let mut prefix: Vec<_> =
            pending.fixpoint_group.iter().copied().map(SymbolicValue::Known).collect();
        for &name in &pending.parameters {
            prefix.push(SymbolicValue::Dynamic(add_parameter(func, name)));
        }
        prefix.reverse();
        let list = add_parameter(func, compiler.module.symbols.intern_name("stack"));
        FunctionCompiler {
            compiler,
            builder,
            environment,
            stack: SymbolicStack { prefix, list },
            pending_blocks: Vec::new(),
            underflow_block: None,
        }
    }

    pub fn intern_text(&mut self, text: &str) -> Operand {
        intern_text(&mut self.builder, &mut self.compiler.module.symbols, text)
    }

    pub fn emit_branch(&mut self, condition: Operand, labels: [&str; 2]) -> Block {
        emit_branch(&mut self.builder, &mut self.compiler.module.symbols, condition, labels)
    }

    pub fn emit_tag_test(&mut self, value: Operand, pattern: Pattern) -> Operand {
        self.builder.emit_value(Op::Is(pattern), Type::Bool, &[value])
    }

    /// Declares a function with the same name stem as the current one.
    pub fn declare_nested_function(&mut self, span: Span) -> FuncId {
        self.compiler.declare_function(self.builder.func.name.stem, span)
    }

    /// Binds `value` to a fresh variable, so that a closure can capture it.
    pub fn bind_fresh_variable(&mut self, name: &str, value: Operand) -> Binder {
        let binder =
            self.compiler.binder_names.push(self.compiler.module.symbols.intern_name(name));
        self.environment.insert(binder, value);
        binder
    }

    /// Pops the top of the stack. If the stack is empty at run time, the function returns `null`.
    pub fn pop_argument(&mut self) -> SymbolicValue {
        self.pop_named_argument(Name::TEMPORARY)
    }

    pub fn pop_arguments(&mut self, count: usize) -> Vec<SymbolicValue> {
        let mut arguments = Vec::with_capacity(count);
        for _ in 0..count {
            arguments.push(self.pop_argument());
        }
        arguments
    }

    /// Like [`Self::pop_argument`]. A value loaded from the list is assigned to a variable `name`.
    pub fn pop_named_argument(&mut self, name: Name) -> SymbolicValue {
        if let Some(value) = self.stack.prefix.pop() {
            return value;
        }
        let list = self.stack.list;
        let symbols = &mut self.compiler.module.symbols;
        let stack_name = symbols.intern_name("stack");
        let argument_field = symbols.intern("argument");
        let rest_field = symbols.intern("rest");
        let func = &mut self.builder.func;
        let underflow_block = *self
            .underflow_block
            .get_or_insert_with(|| func.create_fresh_block(symbols.intern_name("done")));
        let pop_block = func.create_fresh_block(symbols.intern_name("pop"));
        let is_empty = self.emit_tag_test(list, Pattern::Null);
        self.builder.emit_effect(Op::Branch([underflow_block, pop_block]), &[is_empty]);
        self.builder.start_block(pop_block);
        let mut load_field = |field, name| {
            let var = self.builder.func.add_fresh_var(name, Type::Any);
            self.builder.emit(Op::Field(field), Some(var), &[list]);
            Operand::from(var)
        };
        let argument = load_field(argument_field, name);
        self.stack.list = load_field(rest_field, stack_name);
        SymbolicValue::Dynamic(argument)
    }

    /// Pushes the static prefix onto the run-time list, and returns the list.
    pub fn materialise_stack(&mut self) -> Operand {
        for value in std::mem::take(&mut self.stack.prefix) {
            let argument = self.materialise_tagged(value);
            let symbols = &mut self.compiler.module.symbols;
            let fields = [("argument", argument), ("rest", self.stack.list)];
            let fields = fields.map(|(field, value)| (symbols.intern(field), value));
            let (shape, operands) =
                symbols.intern_shape(fields.into()).expect("the field names are distinct");
            self.stack.list = self.builder.emit_value(Op::Record(shape), Type::Any, &operands);
        }
        self.stack.list
    }

    /// Replaces a variable, global or literal with its value, so that passing it as an argument
    /// allocates no closure. Returns any other `value` unchanged.
    pub fn resolve_atom(&mut self, value: SymbolicValue) -> SymbolicValue {
        match value {
            SymbolicValue::Variable(binder) => SymbolicValue::Dynamic(self.environment[&binder]),
            SymbolicValue::Term(term) => match &self.compiler.program.terms[term].term {
                &Term::Variable(binder) => match self.compiler.known_bindings[binder] {
                    Some(known) => SymbolicValue::Known(known),
                    None => SymbolicValue::Dynamic(self.environment[&binder]),
                },
                &Term::Global(global) => SymbolicValue::Known(self.compiler.resolve_global(global)),
                Term::Integer(integer) => {
                    SymbolicValue::Dynamic(self.builder.constant(Const::Int(integer.clone())))
                }
                _ => value,
            },
            _ => value,
        }
    }

    /// Returns `value` as an operand of type `int` or `any`, allocating a closure if necessary.
    pub fn materialise_value(&mut self, value: SymbolicValue) -> Operand {
        let value = self.resolve_atom(value);
        let (existing_func, span) = match value {
            SymbolicValue::Dynamic(operand) => return operand,
            SymbolicValue::Known(known) => {
                let data = &self.compiler.known_funcs[known];
                let span = self.compiler.module.funcs[data.worker].span;
                (if data.arity == 0 { Some(data.worker) } else { data.wrapper }, span)
            }
            SymbolicValue::Term(term) => (None, self.compiler.program.terms[term].span),
            _ => (None, self.builder.span),
        };
        let captures = self.compiler.compute_captures(&[value]);
        let captured_values = self.materialise_captures(&captures);
        let func = existing_func.unwrap_or_else(|| {
            let func = self.declare_nested_function(span);
            self.compiler.enqueue_function(func, captures, value);
            if let SymbolicValue::Known(known) = value {
                self.compiler.known_funcs[known].wrapper = Some(func);
            }
            func
        });
        self.builder.emit_value(Op::Closure(func), Type::Any, &captured_values)
    }

    /// Returns `value` as an operand of type `any`.
    pub fn materialise_tagged(&mut self, value: SymbolicValue) -> Operand {
        let operand = self.materialise_value(value);
        match self.builder.func.type_of(operand) {
            Type::Any => operand,
            _ => self.builder.emit_value(Op::Tag, Type::Any, &[operand]),
        }
    }

    /// Returns the values of `captures` as operands of type `any`.
    pub fn materialise_captures(&mut self, captures: &[Binder]) -> Vec<Operand> {
        let mut operands = Vec::with_capacity(captures.len());
        for &binder in captures {
            operands.push(self.materialise_tagged(SymbolicValue::Variable(binder)));
        }
        operands
    }
}
