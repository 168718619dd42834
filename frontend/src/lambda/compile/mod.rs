//! Closure conversion. A term is compiled to a function of its free variables and of the argument
//! stack, which is a linked list of records. Every function ends in a tail call, or returns the
//! machine's final result.
//!
//! ```text
//! twice := \f x. f (f x);      fun @twice(f: any, x: any, stack: any) -> any {
//!                                  %1 = closure @twice.1(f, x)
//!                                  %2 = record(argument: %1, rest: stack)
//!                                  tail apply(f, %2)
//! ```
//!
//! `transitions` partially evaluates the Krivine machine while the head term is statically known,
//! so an argument that is pushed and popped in the same function is never stored in the list.
//! Further optimisation is left to the IR passes.

mod function;
mod printer;
mod transitions;

use std::collections::VecDeque;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use imp_ir::{Builder, FuncId, Function, Module, Name, Op, Operand, Span, Symbol, Type};
use rustc_hash::FxHashMap;

use self::function::FunctionCompiler;
use self::printer::ValuePrinter;
use super::syntax::{Binder, Definition, Global, Program, TermId};

/// Maximum number of arguments that a worker takes as parameters; the others stay on the stack.
/// This bounds code size, since each call site has code for each parameter.
const MAX_WORKER_ARITY: usize = 16;

/// A known function: a global or a member of a fixpoint, which can be called directly.
#[derive(Clone, Copy, PartialEq, Eq)]
struct KnownFunc(u32);
entity_impl!(KnownFunc);

/// The worker/wrapper pair of a known function.
struct KnownFuncData {
    /// Takes the captured variables, `arity` arguments, and the rest of the stack.
    worker: FuncId,
    captures: Vec<Binder>,
    arity: usize,
    /// Pops all arguments from the stack. Generated when the function is first used as a value.
    wrapper: Option<FuncId>,
}

/// The compile-time representation of a machine closure: the head, or an entry of the stack.
#[derive(Clone, Copy)]
enum SymbolicValue {
    /// A term that has not been compiled yet. It is compiled exactly once: inline if it reaches
    /// head position, and otherwise as a closure.
    Term(TermId),
    /// The current value of a variable, which may be compiler-generated.
    Variable(Binder),
    Known(KnownFunc),
    /// A run-time value: an `int`, or an `any` that contains an integer or a function of the stack.
    Dynamic(Operand),
    /// The continuation that restores the stack saved in this variable.
    Continuation(Binder),
    /// A global that has no defining term: a constructor or an axiom.
    Opaque(Global),
}

/// A function that is declared but whose body has not been compiled yet.
struct PendingFunction {
    func: FuncId,
    captures: Vec<Binder>,
    /// The names of the arguments that are passed as parameters.
    parameters: Vec<Name>,
    head: SymbolicValue,
    /// The functions of the enclosing fixpoint, which are pushed on top of those arguments.
    fixpoint_group: Vec<KnownFunc>,
}

struct Compiler<'a> {
    program: &'a Program,
    module: Module,
    worklist: VecDeque<PendingFunction>,
    known_funcs: PrimaryMap<KnownFunc, KnownFuncData>,
    global_funcs: SecondaryMap<Global, Option<KnownFunc>>,
    /// The variables that are bound to known functions. Each abstraction is compiled once, so a
    /// binding is valid at every use.
    known_bindings: SecondaryMap<Binder, Option<KnownFunc>>,
    /// The names of the program's binders and of compiler-generated ones.
    binder_names: PrimaryMap<Binder, Name>,
    /// The last numeric suffix used for each function name stem.
    last_suffixes: FxHashMap<Symbol, u32>,
    /// Present if the program prints its final value.
    printer: Option<ValuePrinter>,
}

/// Compiles the linked `program`.
pub(super) fn compile_program(program: &Program) -> Module {
    let mut module = Module::default();
    let binder_names =
        program.binders.values().map(|name| module.symbols.intern_name(name)).collect();
    let mut compiler = Compiler {
        program,
        module,
        worklist: VecDeque::new(),
        known_funcs: PrimaryMap::new(),
        global_funcs: SecondaryMap::new(),
        known_bindings: SecondaryMap::new(),
        binder_names,
        last_suffixes: FxHashMap::default(),
        printer: None,
    };
    compiler.define_main(program.entry_term.expect("a linked program has an entry term"));
    while let Some(pending) = compiler.worklist.pop_front() {
        FunctionCompiler::compile(&mut compiler, pending);
    }
    compiler.module
}

impl Compiler<'_> {
    /// Defines `@main`, which tags its integer arguments and runs `entry_term` on the empty stack.
    fn define_main(&mut self, entry_term: TermId) {
        let span = self.program.terms[entry_term].span;
        let main = self.declare_named_function("main", span);
        let start = self.declare_named_function("start", span);
        self.printer = self.define_printer();
        self.enqueue_function(
            start,
            self.program.arguments.clone(),
            SymbolicValue::Term(entry_term),
        );
        let mut builder = self.create_builder(main);
        let mut args = Vec::new();
        for &binder in &self.program.arguments {
            let param = builder.func.add_fresh_var(self.binder_names[binder], Type::Int);
            builder.func.params.push(param);
            args.push(builder.emit_value(Op::Tag, Type::Any, &[param.into()]));
        }
        args.push(builder.constant(imp_ir::Const::NULL));
        let result = builder.emit_value(Op::Call(start), Type::Any, &args);
        self.emit_main_epilogue(&mut builder, result);
        self.module.funcs[main] = builder.finish();
    }

    /// Adds an empty function, named `stem` with a unique numeric suffix.
    fn declare_function(&mut self, stem: Symbol, span: Span) -> FuncId {
        let number = *self.last_suffixes.entry(stem).and_modify(|suffix| *suffix += 1).or_default();
        self.module.funcs.push(Function::new(Name { stem, number }, span))
    }

    fn declare_named_function(&mut self, name: &str, span: Span) -> FuncId {
        let stem = self.module.symbols.intern(name);
        self.declare_function(stem, span)
    }

    fn create_builder(&mut self, func: FuncId) -> Builder {
        Builder::new(self.module.funcs[func].clone(), self.module.symbols.intern_name("entry"))
    }

    /// Enqueues `func` as a function that takes `captures` and a stack, and runs `head` on it.
    fn enqueue_function(&mut self, func: FuncId, captures: Vec<Binder>, head: SymbolicValue) {
        self.worklist.push_back(PendingFunction {
            func,
            captures,
            parameters: Vec::new(),
            head,
            fixpoint_group: Vec::new(),
        });
    }

    /// Enqueues `func` as the worker of a new known function. Its parameters are the arguments that
    /// `head` is statically known to pop after the functions of `fixpoint_group`.
    fn enqueue_worker(
        &mut self,
        func: FuncId,
        captures: Vec<Binder>,
        head: SymbolicValue,
        fixpoint_group: Vec<KnownFunc>,
    ) -> KnownFunc {
        let mut parameters: Vec<Name> = match head {
            SymbolicValue::Term(term) => {
                let binders = self.program.leading_binders(term).skip(fixpoint_group.len());
                binders.map(|binder| self.binder_names[binder]).collect()
            }
            SymbolicValue::Opaque(global) => match self.program.globals[global].definition {
                Some(Definition::Constructor(constructor)) => {
                    let arity = constructor.parameter_count + constructor.field_count;
                    vec![self.module.symbols.intern_name("part"); arity]
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        parameters.truncate(MAX_WORKER_ARITY);
        let arity = parameters.len();
        let data = KnownFuncData { worker: func, captures: captures.clone(), arity, wrapper: None };
        self.worklist.push_back(PendingFunction {
            func,
            captures,
            parameters,
            head,
            fixpoint_group,
        });
        self.known_funcs.push(data)
    }

    /// Returns the known function for `global`, enqueueing it on first use. Unreachable globals are
    /// therefore never compiled.
    fn resolve_global(&mut self, global: Global) -> KnownFunc {
        if let Some(known) = self.global_funcs[global] {
            return known;
        }
        let data = &self.program.globals[global];
        let head = match data.definition {
            Some(Definition::Term(body)) => SymbolicValue::Term(body),
            _ => SymbolicValue::Opaque(global),
        };
        let func = self.declare_named_function(&data.name, data.span);
        let known = self.enqueue_worker(func, Vec::new(), head, Vec::new());
        self.global_funcs[global] = Some(known);
        known
    }

    /// Returns the variables that a closure for `values` must capture, sorted and deduplicated.
    fn compute_captures(&self, values: &[SymbolicValue]) -> Vec<Binder> {
        let mut captures = Vec::new();
        for value in values {
            match *value {
                SymbolicValue::Term(term) => {
                    for &binder in &self.program.terms[term].free_vars {
                        match self.known_bindings[binder] {
                            Some(known) => captures.extend(&self.known_funcs[known].captures),
                            None => captures.push(binder),
                        }
                    }
                }
                SymbolicValue::Known(known) => captures.extend(&self.known_funcs[known].captures),
                SymbolicValue::Variable(binder) | SymbolicValue::Continuation(binder) => {
                    captures.push(binder);
                }
                SymbolicValue::Opaque(_) => {}
                SymbolicValue::Dynamic(_) => {
                    unreachable!("a run-time value is bound to a variable before it is captured")
                }
            }
        }
        captures.sort();
        captures.dedup();
        captures
    }
}
