//! The small-step operational semantics of the IR.
//!
//! The machine state consists of the current frame, the call stack, the globals and the heap. Each
//! step executes one instruction.

mod tagged;

use std::ops::ControlFlow::{self, Break, Continue};

use cranelift_entity::EntityRef;
use imp_ir::arith::Failure;
use imp_ir::{Block, Const, FuncId, Function, Inst, InstData, Module, Op, Operand, Var};
use smallvec::SmallVec;

use super::heap::Heap;
use super::value::{MemoryReservation, Value};
use crate::fault::Fault;
use crate::meter::Meter;
use crate::print::{Printer, format_values};
use crate::{ExitStatus, Host, Limit, Limits, Outcome, bounds};

type Values = SmallVec<[Value; 3]>;

/// An activation record. A caller's frame points at its call instruction until the callee returns.
pub(super) struct Frame {
    pub func: FuncId,
    pub block: Block,
    /// The index of the current instruction in `block`.
    pub inst_index: usize,
    pub vars: Vec<Value>,
    _reservation: MemoryReservation,
}

impl Frame {
    fn new(id: FuncId, func: &Function, args: Values, reservation: MemoryReservation) -> Frame {
        let vars = vec![Value::Unassigned; func.var_count()];
        let mut frame =
            Frame { func: id, block: func.entry(), inst_index: 0, vars, _reservation: reservation };
        frame.assign_vars(&func.params, args);
        frame
    }

    /// Returns the size in bytes of a frame for `func`.
    fn compute_size(func: &Function) -> usize {
        size_of::<Frame>() + func.var_count() * size_of::<Value>()
    }

    fn assign_vars(&mut self, vars: &[Var], values: impl IntoIterator<Item = Value>) {
        for (var, value) in vars.iter().zip(values) {
            self.vars[var.index()] = value;
        }
    }

    fn current_inst(&self, module: &Module) -> Inst {
        module.funcs[self.func][self.block].insts[self.inst_index]
    }
}

/// The state of the abstract machine.
pub(super) struct Machine<'a> {
    pub module: &'a Module,
    pub frame: Frame,
    /// The frames of the callers, outermost first.
    pub callers: Vec<Frame>,
    pub globals: Vec<Value>,
    pub heap: Heap,
    pub meter: Meter,
    pub printer: Printer<'a>,
    executed: u64,
}

impl<'a> Machine<'a> {
    /// Creates a machine at the entry of `main`.
    pub fn for_main(
        module: &'a Module,
        args: &[Const],
        host: &'a mut dyn Host,
        limits: &Limits,
    ) -> Machine<'a> {
        let main = module.main().expect("an executable module has a `main` function");
        Machine::new(module, main, args, host, limits)
    }

    /// Creates a machine at the entry of function `id`, with `args` as its leading arguments.
    pub fn new(
        module: &'a Module,
        id: FuncId,
        args: &[Const],
        host: &'a mut dyn Host,
        limits: &Limits,
    ) -> Machine<'a> {
        let func = &module.funcs[id];
        let heap = Heap::default();
        let args = args.iter().cloned().map(Value::Scalar).collect();
        // The first frame is not checked against the memory limit.
        let reservation = MemoryReservation::new(Frame::compute_size(func), &heap.bytes_in_use);
        Machine {
            module,
            frame: Frame::new(id, func, args, reservation),
            callers: Vec::new(),
            globals: module
                .globals
                .values()
                .map(|global| Value::Scalar(Const::zero(global.ty)))
                .collect(),
            heap,
            meter: Meter::new(limits),
            printer: Printer::new(host, &module.symbols),
            executed: 0,
        }
    }

    /// Executes one instruction. Returns the outcome if the run terminated.
    pub fn step(&mut self) -> Option<Outcome> {
        match self.execute_inst() {
            Ok(Continue(())) => None,
            Ok(Break(())) => {
                Some(Outcome { status: ExitStatus::Finished, executed: self.executed, error: None })
            }
            Err(fault) => {
                let module = self.module;
                let limits = &self.meter.limits;
                let frames = std::iter::once(&self.frame).chain(self.callers.iter().rev());
                let stack = frames.map(|frame| {
                    (frame.func, module.funcs[frame.func][frame.current_inst(module)].span)
                });
                Some(fault.into_outcome(module, limits, self.executed, stack, self.call_depth()))
            }
        }
    }

    pub fn call_depth(&self) -> usize {
        self.callers.len() + 1
    }

    /// Returns the function of the current frame.
    pub fn func(&self) -> &'a Function {
        &self.module.funcs[self.frame.func]
    }

    /// Returns the instruction that executes next.
    pub fn current_inst(&self) -> &'a InstData {
        &self.func()[self.frame.current_inst(self.module)]
    }

    /// Executes the current instruction. `Break` means normal termination.
    fn execute_inst(&mut self) -> Result<ControlFlow<()>, Fault> {
        let data = self.current_inst();
        self.charge_inst(data)?;
        let mut args = Values::new();
        for &arg in &data.args {
            args.push(self.read_operand(data.op, arg)?);
        }
        match data.op {
            Op::Jump(target) => self.jump_to(target, args),
            Op::Branch([if_true, _]) if is_true(&args[0]) => self.jump_to(if_true, Values::new()),
            Op::Branch([_, if_false]) => self.jump_to(if_false, Values::new()),
            Op::Call(callee) => self.execute_call(callee, args)?,
            Op::TailCall(callee) => self.execute_tail_call(callee, args)?,
            Op::Apply => {
                let (callee, args) = self.resolve_closure_call(&args)?;
                self.execute_call(callee, args)?;
            }
            Op::TailApply => {
                let (callee, args) = self.resolve_closure_call(&args)?;
                self.execute_tail_call(callee, args)?;
            }
            Op::Fail => return Err(Fault::Raised(format_values(args, &self.module.symbols))),
            Op::Return => match self.callers.pop() {
                Some(caller) => {
                    self.frame = caller;
                    self.complete_inst(args.pop());
                }
                None => return self.heap.check_leaks(&self.meter.limits).map(Break),
            },
            Op::Halt => return self.heap.check_leaks(&self.meter.limits).map(Break),
            Op::Unreachable => return Err(Fault::Unreachable),
            _ => match data.dest {
                Some(dest) => {
                    let result = self.evaluate_inst(data, dest, &args)?;
                    self.complete_inst(Some(result));
                }
                None => {
                    self.execute_side_effect(data.op, &args)?;
                    self.complete_inst(None);
                }
            },
        }
        Ok(Continue(()))
    }

    /// Charges `data` against the step and work limits.
    fn charge_inst(&mut self, data: &InstData) -> Result<(), Limit> {
        const COST_PER_OPERAND: usize = 8;
        /// The number of operands whose cost one step covers.
        const OPERANDS_PER_STEP: usize = 3;
        if data.implicit {
            return self.meter.charge(COST_PER_OPERAND);
        }
        if self.executed == self.meter.limits.steps {
            return Err(Limit::Steps);
        }
        self.executed += 1;
        self.meter.charge(COST_PER_OPERAND * data.args.len().saturating_sub(OPERANDS_PER_STEP))
    }

    fn read_operand(&mut self, op: Op, operand: Operand) -> Result<Value, Fault> {
        match operand {
            Operand::Const(id) => {
                Ok(self.heap.create_scalar(self.func()[id].clone(), &mut self.meter)?)
            }
            Operand::Var(var) => match &self.frame.vars[var.index()] {
                Value::Unassigned => Err(Fault::Unassigned(var)),
                Value::Undef if !matches!(op, Op::Copy | Op::Jump(_)) => Err(Fault::UndefUsed(var)),
                value => Ok(value.clone()),
            },
        }
    }

    /// Assigns `result` to the current instruction's destination and advances to the next
    /// instruction.
    fn complete_inst(&mut self, result: Option<Value>) {
        self.frame.assign_vars(self.current_inst().dest.as_slice(), result);
        self.frame.inst_index += 1;
    }

    fn jump_to(&mut self, target: Block, args: Values) {
        self.frame.assign_vars(&self.func()[target].params, args);
        self.frame.block = target;
        self.frame.inst_index = 0;
    }

    fn execute_call(&mut self, callee: FuncId, args: Values) -> Result<(), Limit> {
        if self.call_depth() >= self.meter.limits.depth {
            return Err(Limit::Depth);
        }
        let frame = self.create_frame(callee, args)?;
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        Ok(())
    }

    fn execute_tail_call(&mut self, callee: FuncId, args: Values) -> Result<(), Limit> {
        self.frame = self.create_frame(callee, args)?;
        Ok(())
    }

    fn create_frame(&mut self, callee: FuncId, args: Values) -> Result<Frame, Limit> {
        let func = &self.module.funcs[callee];
        let reservation = self.heap.reserve(Frame::compute_size(func), &mut self.meter)?;
        Ok(Frame::new(callee, func, args, reservation))
    }

    /// Evaluates `data` on `args` and returns the value for its destination `dest`.
    fn evaluate_inst(
        &mut self,
        data: &InstData,
        dest: Var,
        args: &[Value],
    ) -> Result<Value, Fault> {
        if self.func().is_tagged_operation(data) {
            return self.evaluate_tagged(data.op, args);
        }
        let element_type = self.func()[dest].ty.element();
        let Machine { heap, meter, printer, .. } = self;
        Ok(match (data.op, args) {
            (Op::Copy, [value]) => value.clone(),
            (Op::Undef, []) => Value::Undef,
            (Op::GetGlobal(global), []) => self.globals[global.index()].clone(),
            (Op::NewArray, [length]) => {
                let length = bounds::check_array_length(length.as_const())?;
                let zero = Const::zero(element_type.expect("an array type has an element type"));
                let elements = std::iter::repeat_n(Value::Scalar(zero), length);
                Value::Array(heap.create_object(elements, meter)?)
            }
            (Op::ArrayOf, elements) => {
                Value::Array(heap.create_object(elements.iter().cloned(), meter)?)
            }
            (Op::Length, [array]) => Value::Scalar(Const::Int(array.array_length().into())),
            (Op::Index, [array, index]) => {
                let (array, index) = array.resolve_index(index)?;
                array.load(index)?
            }
            (Op::Alloc, [length]) => heap.alloc(expect_i64(length), data.span, meter)?,
            (Op::Load, [pointer]) => {
                let (allocation, index) = pointer.resolve_pointer()?;
                allocation.load(index)?
            }
            (Op::PtrAdd, [pointer, offset]) => pointer.add_offset(expect_i64(offset)),
            (Op::Read, []) => {
                let number = printer.host.read().ok_or(Fault::Trap(Failure::Input))?;
                heap.create_scalar(Const::Int(number), meter)?
            }
            (Op::Nondet, []) => heap.create_scalar(Const::Int(printer.host.nondet()), meter)?,
            (arithmetic_op, _) => {
                let operands: SmallVec<[&Const; 2]> = args.iter().map(Value::as_const).collect();
                heap.create_scalar(meter.evaluate(arithmetic_op, &operands)?, meter)?
            }
        })
    }

    /// Executes `op(args)`, which has no destination.
    fn execute_side_effect(&mut self, op: Op, args: &[Value]) -> Result<(), Fault> {
        match (op, args) {
            (Op::SetGlobal(global), [value]) => self.globals[global.index()] = value.clone(),
            (Op::SetIndex, [array, index, value]) => {
                let (array, index) = array.resolve_index(index)?;
                array.store(index, value);
            }
            (Op::Store, [pointer, value]) => {
                let (allocation, index) = pointer.resolve_pointer()?;
                allocation.store(index, value);
            }
            (Op::Free, [pointer]) => self.heap.free(pointer)?,
            (Op::Print | Op::Write, values) => {
                self.printer.print_values(op, values.iter().cloned(), &mut self.meter)?;
            }
            (Op::Assert, [condition]) if !is_true(condition) => {
                return Err(Fault::Trap(Failure::Assertion));
            }
            (Op::Assume, [condition]) if !is_true(condition) => return Err(Fault::AssumeFailed),
            (Op::Assert | Op::Assume | Op::Nop, _) => {}
            _ => unreachable!("a verified `{}` has a destination", op.name()),
        }
        Ok(())
    }
}

fn is_true(value: &Value) -> bool {
    *value.as_const() == Const::Bool(true)
}

fn expect_i64(value: &Value) -> i64 {
    value.as_const().as_i64().expect("a verified operand is an `i64`")
}
