//! The runtime, which implements the slow paths: rare or expensive operations, and termination.
//!
//! The runtime does not decode bytecode. It finds the IR instruction and its operands in the
//! instruction's metadata, so one case here serves every handler of an operation.

mod memory;
mod slow_path_inst;
mod tagged;

use std::ops::ControlFlow::{self, Break, Continue};

use imp_ir::arith::{self, Failure};
use imp_ir::{Const, IBig, Module, Op, Type, Var};

use self::slow_path_inst::SlowPathInst;
use super::executor::Executor;
use super::heap::{Heap, Object};
use super::operations::{Action, Storage};
use super::program::{InstMetadata, Origin, Program, SlowPath};
use super::word::{self, Word, init_flag};
use crate::bounds;
use crate::fault::Fault;
use crate::meter::Meter;
use crate::print::{Printer, format_values};
use crate::{ExitStatus, Host, Limit, Limits, Outcome, Profile};

/// Maximum initial fuel. No run can exhaust it, and it is far from overflowing an `i64`.
const MAX_FUEL: u64 = 1 << 62;

/// Runs `program`, compiled from `module`, on `args`, and records block counts in `profile`.
pub(crate) fn run_program(
    module: &Module,
    program: &Program,
    args: &[Const],
    host: &mut dyn Host,
    limits: &Limits,
    profile: &mut Profile,
) -> Outcome {
    let Program { bytecode, big_constants, classes, allocation_sites, entry_pc, .. } = program;
    let mut heap = Heap::new(big_constants, classes.clone(), allocation_sites.clone());
    let mut arg_words = Vec::with_capacity(args.len());
    for arg in args {
        let encoded = word::encode_const(arg);
        arg_words.push(encoded.unwrap_or_else(|big: &IBig| heap.insert_big_int(big.clone())));
    }
    let globals = module.globals.values().map(|global| word::encode_zero(global.ty)).collect();
    let storage = Storage { heap, globals, block_counts: std::mem::take(&mut profile.counts) };
    let remaining_depth = limits.depth.saturating_sub(1);
    let fuel = limits.steps.min(MAX_FUEL) as i64;
    let mut runtime = Runtime {
        module,
        program,
        executor: Executor::new(bytecode, *entry_pc, &arg_words, fuel, remaining_depth, storage),
        meter: Meter::new(limits),
        printer: Printer::new(host, &module.symbols),
    };
    let result = runtime.run();
    profile.counts = std::mem::take(&mut runtime.executor.storage_mut().block_counts);
    runtime.build_outcome(result, fuel)
}

struct Runtime<'a> {
    module: &'a Module,
    program: &'a Program,
    executor: Executor<'a>,
    meter: Meter,
    printer: Printer<'a>,
}

impl<'a> Runtime<'a> {
    fn run(&mut self) -> Result<(), Fault> {
        loop {
            self.executor.run();
            // Instructions executed past the step limit are unobservable, since all I/O and all
            // errors take the slow path.
            if self.remaining_fuel() < 0 {
                return Err(Limit::Steps.into());
            }
            if self.execute_slow_path(self.current_metadata())?.is_break() {
                return if self.meter.limits.allows_leaks {
                    Ok(())
                } else {
                    self.heap().check_leaks()
                };
            }
        }
    }

    fn current_metadata(&self) -> &'a InstMetadata {
        &self.program.metadata[self.executor.pc()]
    }

    /// Returns the fuel minus the pending fuel, which includes the current instruction.
    fn remaining_fuel(&self) -> i64 {
        self.executor.fuel() - i64::from(self.current_metadata().pending_fuel)
    }

    fn build_outcome(&self, result: Result<(), Fault>, initial_fuel: i64) -> Outcome {
        let executed = (initial_fuel - self.remaining_fuel().max(0)) as u64;
        let Err(fault) = result else {
            return Outcome { status: ExitStatus::Finished, executed, error: None };
        };
        // Inlined functions contain no remaining calls, so only the innermost frames are inlined.
        let Program { metadata, inlined_calls, .. } = self.program;
        let inlined_caller = |origin: &Origin| Some(inlined_calls[origin.inlined_at? as usize]);
        let origins = std::iter::successors(Some(self.current_metadata().origin), inlined_caller)
            .chain(self.executor.walk_call_stack().map(|pc| metadata[pc].origin));
        let depth = origins.clone().count();
        let stack =
            origins.map(|Origin { func, inst, .. }| (func, self.module.funcs[func][inst].span));
        fault.into_outcome(self.module, &self.meter.limits, executed, stack, depth)
    }

    /// Executes the instruction that `metadata` describes. `Break` means normal termination.
    fn execute_slow_path(&mut self, metadata: &InstMetadata) -> Result<ControlFlow<()>, Fault> {
        let func = &self.module.funcs[metadata.origin.func];
        let data = &func[metadata.origin.inst];
        let operand_range = metadata.operands.start as usize..metadata.operands.end as usize;
        let inst =
            &SlowPathInst { func, data, operands: &self.program.operand_pool[operand_range] };
        let action = match (metadata.slow_path, data.op, data.dest) {
            (SlowPath::ReportUninitialised(var), ..) => {
                let is_undef = inst.read_word(&self.executor, 0) == init_flag::UNDEF;
                return Err(if is_undef { Fault::UndefUsed(var) } else { Fault::Unassigned(var) });
            }
            (SlowPath::ChargeWork(cost), ..) => {
                self.meter.charge(cost as usize)?;
                Action::Next
            }
            (SlowPath::JumpIf(expected), ..) => {
                if self.evaluate_comparison(inst)? == expected {
                    Action::Jump
                } else {
                    Action::Next
                }
            }
            (SlowPath::Execute, Op::Return | Op::Halt, _) => return Ok(Break(())),
            // The handler retries a call after the stack has grown.
            (SlowPath::Execute, Op::Call(_), _) => {
                self.grow_stack()?;
                return Ok(Continue(()));
            }
            (SlowPath::Execute, Op::Apply | Op::TailApply, _) => {
                self.check_callee(inst)?;
                self.grow_stack()?;
                return Ok(Continue(()));
            }
            (SlowPath::Execute, _, Some(dest)) => Action::Assign(self.evaluate_inst(inst, dest)?),
            (SlowPath::Execute, _, None) => {
                self.execute_side_effect(inst)?;
                Action::Next
            }
        };
        self.executor.complete_inst(action);
        Ok(Continue(()))
    }

    /// Evaluates `inst` and returns the value for its destination `dest`.
    fn evaluate_inst(&mut self, inst: &SlowPathInst, dest: Var) -> Result<Word, Fault> {
        let element_type =
            || inst.func[dest].ty.element().expect("the result is an array or a pointer");
        match inst.data.op {
            _ if inst.func.is_tagged_operation(inst.data) => self.evaluate_tagged(inst),
            Op::NewArray => {
                let length = bounds::check_array_length(&self.read_const(inst, 0))?;
                let array = Object::Array { element_type: element_type() };
                self.allocate_object(array, length, word::encode_zero(element_type()))
            }
            // The bytecode instructions that follow initialise the elements.
            Op::ArrayOf => {
                let array = Object::Array { element_type: element_type() };
                self.allocate_object(array, inst.operands.len(), 0)
            }
            Op::Index => Err(self.diagnose_index(inst)),
            Op::Alloc => {
                let length = inst.read_word(&self.executor, 0) as i64;
                self.execute_alloc(length, element_type(), inst.data.span)
            }
            Op::Load => self.heap().load(inst.compute_address(&self.executor, 1)),
            Op::PtrAdd => {
                let (base_handle, offset) = inst.compute_address(&self.executor, 1);
                match i32::try_from(offset) {
                    Ok(inline_offset) => Ok(word::encode_reference(base_handle, inline_offset)),
                    Err(_) => {
                        self.allocate_object(Object::FarPointer { base_handle, offset }, 0, 0)
                    }
                }
            }
            Op::Read => {
                let number = self.printer.host.read().ok_or(Fault::Trap(Failure::Input))?;
                self.encode_int(number)
            }
            Op::Nondet => {
                let number = self.printer.host.nondet();
                self.encode_int(number)
            }
            op if op.negated().is_some() => Ok(self.evaluate_comparison(inst)?.into()),
            _ if inst.func[dest].ty == Type::Int => self.evaluate_int_arithmetic(inst),
            _ => Err(self.diagnose_arithmetic(inst)),
        }
    }

    /// Executes `inst`, which has no destination.
    fn execute_side_effect(&mut self, inst: &SlowPathInst) -> Result<(), Fault> {
        match inst.data.op {
            Op::SetIndex => Err(self.diagnose_index(inst)),
            Op::Store => {
                let address = inst.compute_address(&self.executor, 2);
                let value = inst.read_word(&self.executor, 1);
                self.executor.storage_mut().heap.store(address, value)
            }
            Op::Free => {
                let pointer = inst.read_word(&self.executor, 0);
                self.executor.storage_mut().heap.free(pointer)
            }
            op @ (Op::Print | Op::Write) => {
                let values = inst.read_all_typed(&self.executor);
                Ok(self.printer.print_values(op, values, &mut self.meter)?)
            }
            Op::Assert => Err(Fault::Trap(Failure::Assertion)),
            Op::Assume => Err(Fault::AssumeFailed),
            Op::Fail => {
                let values = inst.read_all_typed(&self.executor);
                Err(Fault::Raised(format_values(values, &self.module.symbols)))
            }
            Op::Unreachable => Err(Fault::Unreachable),
            op => unreachable!("`{}` has no slow path", op.name()),
        }
    }

    fn evaluate_comparison(&mut self, inst: &SlowPathInst) -> Result<bool, Limit> {
        if inst.func.is_tagged_operation(inst.data) {
            return self.compare_tagged(inst);
        }
        let scratch = &mut [None, None];
        let (a, b) = inst.read_int_pair(&self.executor, scratch);
        self.meter.charge_arithmetic(inst.data.op, a, b)?;
        Ok(arith::compare(inst.data.op, a, b))
    }

    fn evaluate_int_arithmetic(&mut self, inst: &SlowPathInst) -> Result<Word, Fault> {
        let op = inst.data.op;
        let scratch = &mut [None, None];
        let (a, b) = inst.read_int_pair(&self.executor, scratch);
        self.meter.charge_arithmetic(op, a, b)?;
        // Specialising on an infallible constant `op` avoids a slow copy of the `Result`.
        match op {
            Op::Add => {
                self.encode_int(arith::evaluate_unbounded(Op::Add, a, b).map_err(Fault::Trap)?)
            }
            Op::Mul => {
                self.encode_int(arith::evaluate_unbounded(Op::Mul, a, b).map_err(Fault::Trap)?)
            }
            _ => self.encode_int(arith::evaluate_unbounded(op, a, b).map_err(Fault::Trap)?),
        }
    }

    /// Returns the fault of fixed-width arithmetic, which takes the slow path only if it traps.
    #[cold]
    fn diagnose_arithmetic(&mut self, inst: &SlowPathInst) -> Fault {
        let values: Vec<_> = (0..inst.operands.len()).map(|i| self.read_const(inst, i)).collect();
        let result = self.meter.evaluate(inst.data.op, &values.iter().collect::<Vec<_>>());
        result.expect_err("arithmetic that does not trap stays on the fast path")
    }

    /// Returns the fault of an array access, which takes the slow path only if it is out of bounds.
    fn diagnose_index(&self, inst: &SlowPathInst) -> Fault {
        let array = inst.read_word(&self.executor, 0);
        let length = self.heap().elements(array).map_or(0, <[Word]>::len);
        bounds::check_array_index(&self.read_const(inst, 1), length)
            .expect_err("an in-bounds access stays on the fast path")
    }

    fn heap(&self) -> &Heap {
        &self.executor.storage().heap
    }

    fn read_const(&self, inst: &SlowPathInst, index: usize) -> Const {
        inst.read_typed(&self.executor, index).to_const()
    }
}
