//! The symbolic interpreter. It follows one path, like the reference interpreter, and stops wherever
//! the path condition does not determine the next step.

mod calls;
mod objects;

use imp_ir::arith::Failure;
use imp_ir::{Block, InstData, Module, Op, Operand};
use smallvec::SmallVec;

pub(crate) use self::calls::{CallMode, CallModel, CallModels, Parameter, RETURNS, ResultRelation};
use super::facts::Facts;
use super::operations::{Encoder, Violation};
use super::state::{Exit, Frame, Machine, Value};
use super::term::{Term, Terms};

/// The number of words of new constants and coefficients that count as one more step.
const WORDS_PER_STEP: usize = 8;

/// The choices between encodings. Every choice is sound.
#[derive(Clone, Copy, Default)]
pub(crate) struct Choices {
    /// How to execute the first instruction, if it is a call.
    pub call_mode: Option<CallMode>,
    /// Whether an allocation of constant length creates a private object.
    pub allocates_privately: bool,
}

/// The reason that [`Machine::advance`] stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    EnteredBlock,
    /// A callee has returned to its caller.
    Returned,
    /// The next instruction depends on this condition, which the facts do not decide.
    NeedsCondition(Term),
    /// The next instruction is a call, which needs a [`CallMode`].
    NeedsCallMode,
    /// The next instruction needs this private object to be part of the heap.
    NeedsPublication(u32),
    Exited,
}

/// A step that the machine cannot encode.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Unsupported {
    /// A call or closure that its mode, or the model of its callee, does not allow.
    Call,
    /// A variable that is not in the frame, or a private object that cannot be published.
    Value,
}

/// Why an instruction did not complete.
enum Interruption {
    Stop(Progress),
    Exit(Exit),
    Unsupported(Unsupported),
}

impl From<Unsupported> for Interruption {
    fn from(cause: Unsupported) -> Self {
        Interruption::Unsupported(cause)
    }
}

/// What a machine reads but does not change.
#[derive(Clone, Copy)]
pub(crate) struct Environment<'a> {
    pub module: &'a Module,
    pub facts: &'a Facts,
    pub call_models: &'a dyn CallModels,
    /// Whether neither program can distinguish one NaN from another.
    pub ignores_nan_bits: bool,
}

impl Machine {
    /// Executes instructions until there is a reason to stop.
    pub fn advance(
        &mut self,
        terms: &mut Terms,
        environment: Environment,
        mut choices: Choices,
    ) -> Result<Progress, Unsupported> {
        let Environment { module, ignores_nan_bits, .. } = environment;
        while self.exit.is_none() {
            let (point, depth) = (self.point(), self.frames.len());
            let word_count = terms.integer_word_count();
            let encoder =
                Encoder { terms, module, func: &module.funcs[point.func], ignores_nan_bits };
            let mut step = Step { machine: self, encoder, environment, choices };
            match step.execute_inst(point.inst(module)) {
                Ok(()) => {
                    self.step_count +=
                        1 + (terms.integer_word_count() - word_count) / WORDS_PER_STEP;
                }
                Err(Interruption::Stop(progress)) => return Ok(progress),
                Err(Interruption::Unsupported(cause)) => return Err(cause),
                Err(Interruption::Exit(exit)) => {
                    self.exit = Some(exit);
                    break;
                }
            }
            choices.call_mode = None;
            if self.frames.len() < depth {
                return Ok(Progress::Returned);
            }
            if self.point().inst_index == 0 {
                return Ok(Progress::EnteredBlock);
            }
        }
        Ok(Progress::Exited)
    }
}

/// The execution of one instruction. It changes the machine only after its last interruption is
/// ruled out, so an instruction that stops can be restarted.
struct Step<'a> {
    machine: &'a mut Machine,
    encoder: Encoder<'a>,
    environment: Environment<'a>,
    choices: Choices,
}

impl Step<'_> {
    fn execute_inst(&mut self, data: &InstData) -> Result<(), Interruption> {
        let mut values = SmallVec::<[Value; 3]>::new();
        for &arg in &data.args {
            values.push(self.read_operand(data.op, arg)?);
        }
        match data.op {
            Op::Jump(target) => self.jump_to(target, &values),
            Op::Branch([if_true, if_false]) => {
                let is_taken = self.decide_condition(values[0].term)?;
                self.jump_to(if is_taken { if_true } else { if_false }, &[]);
            }
            Op::Return => self.return_value(values.first().copied())?,
            Op::Halt => return Err(Interruption::Exit(Exit::Halt)),
            Op::Fail => return Err(Interruption::Exit(Exit::Trap(Failure::Raised))),
            Op::Unreachable => return Err(Interruption::Exit(Exit::Undefined)),
            Op::Call(_) | Op::TailCall(_) | Op::Apply | Op::TailApply => {
                self.execute_call(data, &values)?
            }
            Op::Copy => self.complete_inst(data, Some(values[0])),
            Op::Undef => {
                let ty = self.encoder.func[data.dest.expect("`undef` has a result")].ty;
                let value = Value::make_unassigned(self.encoder.terms, ty);
                self.complete_inst(data, Some(Value { is_assigned: Term::TRUE, ..value }));
            }
            Op::Closure(callee) if !self.environment.call_models.allows_closure(callee) => {
                return Err(Unsupported::Call.into());
            }
            _ => {
                if !self.try_execute_privately(data, &values)? {
                    self.execute_operation(data, &require_public(&values)?)?;
                }
            }
        }
        Ok(())
    }

    fn execute_operation(&mut self, data: &InstData, args: &[Term]) -> Result<(), Interruption> {
        let transition = self.encoder.encode_inst(data, args, self.machine.world);
        if let Some((condition, violation)) = transition.precondition {
            let exit = match violation {
                Violation::Trap(failure) => Exit::Trap(failure),
                Violation::AssumeFailed => Exit::AssumeFailed,
                Violation::Undefined => Exit::Undefined,
            };
            self.require_condition(condition, exit)?;
        }
        self.machine.world = transition.world;
        self.complete_inst(data, transition.result.map(Value::from_term));
        Ok(())
    }

    fn frame(&mut self) -> &mut Frame {
        self.machine.frames.last_mut().expect("a running machine has a frame")
    }

    fn decide_condition(&self, condition: Term) -> Result<bool, Interruption> {
        let truth = self.environment.facts.look_up(self.encoder.terms, condition);
        truth.ok_or(Interruption::Stop(Progress::NeedsCondition(condition)))
    }

    /// Ends the run with `exit` unless `condition` holds.
    fn require_condition(&self, condition: Term, exit: Exit) -> Result<(), Interruption> {
        if self.decide_condition(condition)? { Ok(()) } else { Err(Interruption::Exit(exit)) }
    }

    /// Returns `value`, and ends the run as undefined unless it is defined.
    fn require_defined(&self, value: Value) -> Result<Value, Interruption> {
        self.require_condition(value.is_defined, Exit::Undefined)?;
        Ok(Value { object: value.object, ..Value::from_term(value.term) })
    }

    fn read_operand(&mut self, op: Op, operand: Operand) -> Result<Value, Interruption> {
        let var = match operand {
            Operand::Var(var) => var,
            Operand::Const(id) => {
                let func = self.encoder.func;
                return Ok(Value::from_term(self.encoder.encode_constant(&func[id])));
            }
        };
        let value = *self.frame().vars.get(&var).ok_or(Unsupported::Value)?;
        if let Op::Copy | Op::Jump(_) = op {
            self.require_condition(value.is_assigned, Exit::Undefined)?;
            return Ok(Value { is_assigned: Term::TRUE, ..value });
        }
        self.require_defined(value)
    }

    fn complete_inst(&mut self, data: &InstData, result: Option<Value>) {
        let frame = self.frame();
        if let (Some(dest), Some(result)) = (data.dest, result) {
            frame.vars.insert(dest, result);
        }
        frame.point.inst_index += 1;
    }

    fn jump_to(&mut self, target: Block, args: &[Value]) {
        let params = &self.encoder.func[target].params;
        let frame = self.frame();
        frame.vars.extend(params.iter().copied().zip(args.iter().copied()));
        frame.point.block = target;
        frame.point.inst_index = 0;
    }
}

/// Returns the terms of `values`, unless one refers to a private object.
fn require_public(values: &[Value]) -> Result<SmallVec<[Term; 3]>, Interruption> {
    match values.iter().find_map(|value| value.object) {
        Some(object) => Err(Interruption::Stop(Progress::NeedsPublication(object))),
        None => Ok(values.iter().map(|value| value.term).collect()),
    }
}
