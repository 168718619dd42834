//! A Krivine abstract machine: the reference implementation of λc, with one match arm per
//! transition rule in `docs/lambda-c.md`. It shares only the parser and linker with the compiler.
//!
//! Substitution is implemented with environments. An argument that is a variable is looked up when
//! it is pushed, so chains of indirections do not build up.

mod generator;
mod list;

use std::fmt::Write;
use std::rc::Rc;

pub use generator::generate_program;
use imp_opt::frontend::lambda::syntax::{
    Binder, Constant, Constructor, Definition, Global, Program, Term, TermId,
};
use imp_opt::frontend::lambda::{EntryPoint, MAX_PRINTED_FIELDS};
use imp_opt::ir::{IBig, Op};
use list::List;

type Environment = List<(Binder, Closure)>;
type Stack = List<Closure>;

#[derive(Clone)]
enum Closure {
    Term(TermId, Environment),
    Integer(IBig),
    Continuation(Stack),
    /// `.fix_n_i F1 ... Fn`, with a zero-based `i`.
    Fix(usize, Rc<[Closure]>),
}

/// How a program terminated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Termination {
    /// Normally: by `.stop`, or with a function that has too few arguments.
    Normal,
    /// In a stuck state. Contains the name of the head: `.type`, an axiom, an integer, or a
    /// primitive with a non-integer operand.
    Stuck(String),
    /// With a division by zero.
    DivisionByZero,
    /// It reached the step limit, or multiplied an integer with more bits than that limit.
    StepLimit,
}

/// A machine state that has no transition.
enum FinalState {
    /// A function with too few arguments.
    Function,
    Stop,
    /// A head that cannot be run. An integer on an empty stack is also a printable value.
    Stuck {
        name: String,
        is_value: bool,
    },
    /// A constructor with its fields, on an otherwise empty stack.
    Constructor(Global, Constructor, Vec<Closure>),
    /// Terminates the whole program, even while a field is being printed.
    Exit(Termination),
}

struct Machine<'a> {
    program: &'a Program,
    stack: Stack,
    output: String,
    step_count: u64,
    max_steps: u64,
    printed_field_count: usize,
}

/// Runs the linked `program` on `arguments` for at most `max_steps` transitions. Returns its output
/// and how it terminated.
pub fn run_program(program: &Program, arguments: &[IBig], max_steps: u64) -> (String, Termination) {
    let mut environment = List::EMPTY;
    for (&binder, argument) in program.arguments.iter().zip(arguments) {
        environment = environment.prepend((binder, Closure::Integer(argument.clone())));
    }
    let mut machine = Machine {
        program,
        stack: List::EMPTY,
        output: String::new(),
        step_count: 0,
        max_steps,
        printed_field_count: 0,
    };
    let entry_term = program.entry_term.expect("a linked program has an entry term");
    let final_state = machine.evaluate_closure(Closure::Term(entry_term, environment));
    let termination = match (final_state, program.entry_kind) {
        (FinalState::Exit(termination), _) => termination,
        (FinalState::Stuck { name, is_value: false }, _)
        | (FinalState::Stuck { name, .. }, EntryPoint::Main) => Termination::Stuck(name),
        (_, EntryPoint::Witness(..)) => Termination::Stuck("no witness".into()),
        (FinalState::Stop, _) | (_, EntryPoint::Main) => Termination::Normal,
        (final_state, EntryPoint::Eval(())) => machine.print_result(final_state),
    };
    (machine.output, termination)
}

impl Machine<'_> {
    /// Runs `head` on an empty stack until no transition applies.
    fn evaluate_closure(&mut self, mut head: Closure) -> FinalState {
        self.stack = List::EMPTY;
        while self.step_count < self.max_steps {
            self.step_count += 1;
            head = match self.execute_step(head) {
                Ok(next) => next,
                Err(final_state) => return final_state,
            };
        }
        FinalState::Exit(Termination::StepLimit)
    }

    /// Performs one transition, and returns the next head.
    fn execute_step(&mut self, head: Closure) -> Result<Closure, FinalState> {
        Ok(match head {
            Closure::Term(term, environment) => match self.program.terms[term].term {
                Term::Apply(function, argument) => {
                    self.push(self.make_closure(argument, &environment));
                    Closure::Term(function, environment)
                }
                Term::Lambda(binder, body) => {
                    Closure::Term(body, environment.prepend((binder, self.pop()?)))
                }
                Term::Variable(_) | Term::Integer(_) => self.make_closure(term, &environment),
                Term::Global(global) => self.execute_global(global)?,
                Term::Constant(constant) => self.execute_constant(constant)?,
            },
            Closure::Continuation(saved_stack) => {
                let next = self.pop()?;
                self.stack = saved_stack;
                next
            }
            Closure::Fix(index, functions) => {
                for other_index in (0..functions.len()).rev() {
                    self.push(Closure::Fix(other_index, functions.clone()));
                }
                functions[index].clone()
            }
            Closure::Integer(value) => {
                let is_value = self.stack.is_empty();
                return Err(FinalState::Stuck { name: value.to_string(), is_value });
            }
        })
    }

    fn execute_constant(&mut self, constant: Constant) -> Result<Closure, FinalState> {
        Ok(match constant {
            Constant::CallCc => {
                let next = self.pop()?;
                self.push(Closure::Continuation(self.stack.clone()));
                next
            }
            Constant::Fix { count, index } => Closure::Fix(index, self.pop_many(count)?.into()),
            Constant::Arithmetic(op) => {
                let [a, b, continuation] = [self.pop()?, self.pop()?, self.pop()?];
                let result =
                    self.compute_arithmetic(op, expect_integer(a, op)?, expect_integer(b, op)?);
                self.push(Closure::Integer(result.map_err(FinalState::Exit)?));
                continuation
            }
            Constant::Compare(op) => {
                let [a, b, if_true, if_false] =
                    [self.pop()?, self.pop()?, self.pop()?, self.pop()?];
                let [a, b] = [expect_integer(a, op)?, expect_integer(b, op)?];
                if a == b || (op == Op::Le && a < b) { if_true } else { if_false }
            }
            Constant::Print => {
                let [argument, continuation] = [self.pop()?, self.pop()?];
                _ = writeln!(self.output, "{}", expect_integer(argument, Op::Print)?);
                continuation
            }
            Constant::Stop => return Err(FinalState::Stop),
            Constant::Type => {
                return Err(FinalState::Stuck { name: ".type".into(), is_value: false });
            }
            Constant::Show => {
                let argument = self.pop()?;
                let final_state = self.evaluate_closure(argument);
                return Err(FinalState::Exit(self.print_result(final_state)));
            }
        })
    }

    fn compute_arithmetic(&self, op: Op, a: IBig, b: IBig) -> Result<IBig, Termination> {
        match op {
            Op::Add => Ok(a + b),
            Op::Sub => Ok(a - b),
            // Repeated squaring doubles the bit length at each step, so bound the operand size.
            Op::Mul if a.as_sign_words().1.len() as u64 > self.max_steps / 64 => {
                Err(Termination::StepLimit)
            }
            Op::Mul => Ok(a * b),
            _ if b == IBig::ZERO => Err(Termination::DivisionByZero),
            _ => Ok(a / b),
        }
    }

    fn execute_global(&mut self, global: Global) -> Result<Closure, FinalState> {
        let data = &self.program.globals[global];
        match data.definition.expect("a linked program defines every global") {
            Definition::Term(term) => Ok(Closure::Term(term, List::EMPTY)),
            Definition::Axiom => {
                Err(FinalState::Stuck { name: data.name.clone(), is_value: false })
            }
            Definition::Constructor(constructor) => {
                self.pop_many(constructor.parameter_count)?;
                let fields = self.pop_many(constructor.field_count)?;
                if self.stack.is_empty() {
                    return Err(FinalState::Constructor(global, constructor, fields));
                }
                let branch =
                    self.pop_many(constructor.branch_count)?.swap_remove(constructor.index);
                for field in fields.into_iter().rev() {
                    self.push(field);
                }
                Ok(branch)
            }
        }
    }

    fn make_closure(&self, term: TermId, environment: &Environment) -> Closure {
        match &self.program.terms[term].term {
            Term::Variable(variable) => {
                let binding = environment.iter().find(|(binder, _)| binder == variable);
                binding.expect("the environment binds every free variable").1.clone()
            }
            Term::Integer(value) => Closure::Integer(value.clone()),
            _ => Closure::Term(term, environment.clone()),
        }
    }

    fn push(&mut self, argument: Closure) {
        self.stack = std::mem::replace(&mut self.stack, List::EMPTY).prepend(argument);
    }

    fn pop(&mut self) -> Result<Closure, FinalState> {
        self.stack.pop().ok_or(FinalState::Function)
    }

    fn pop_many(&mut self, count: usize) -> Result<Vec<Closure>, FinalState> {
        (0..count).map(|_| self.pop()).collect()
    }

    /// Prints the value of `final_state` and a newline, and returns how the program terminates.
    fn print_result(&mut self, final_state: FinalState) -> Termination {
        if let Err(termination) = self.print_value(final_state) {
            return termination;
        }
        self.output.push('\n');
        Termination::Normal
    }

    fn print_value(&mut self, final_state: FinalState) -> Result<(), Termination> {
        let is_field = self.printed_field_count > 0;
        match final_state {
            FinalState::Function => self.output += "<function>",
            FinalState::Stop => self.output += if is_field { ".stop" } else { "" },
            FinalState::Stuck { name, is_value } => {
                let is_opaque_field = is_field && name.parse::<IBig>().is_err();
                if !is_value && !is_opaque_field {
                    return Err(Termination::Stuck(name));
                }
                self.output += &name;
            }
            FinalState::Exit(termination) => return Err(termination),
            FinalState::Constructor(_, Constructor { is_lazy_integer: true, .. }, fields) => {
                self.print_closure(&fields[0])?;
            }
            FinalState::Constructor(global, _, fields) => {
                let (open, close) =
                    if is_field && !fields.is_empty() { ("(", ")") } else { ("", "") };
                _ = write!(self.output, "{open}{}", self.program.globals[global].name);
                for field in &fields {
                    self.output += " ";
                    self.printed_field_count += 1;
                    self.print_closure(field)?;
                }
                self.output += close;
            }
        }
        Ok(())
    }

    /// Evaluates `closure` and prints its value, or prints `...` if the field limit is exceeded.
    fn print_closure(&mut self, closure: &Closure) -> Result<(), Termination> {
        if self.printed_field_count > MAX_PRINTED_FIELDS {
            self.output += "...";
            return Ok(());
        }
        let final_state = self.evaluate_closure(closure.clone());
        self.print_value(final_state)
    }
}

/// Returns the integer in `operand`, or the stuck state for a non-integer operand of `primitive`.
fn expect_integer(operand: Closure, primitive: Op) -> Result<IBig, FinalState> {
    match operand {
        Closure::Integer(value) => Ok(value),
        _ => Err(FinalState::Exit(Termination::Stuck(format!(".{}", primitive.name())))),
    }
}
