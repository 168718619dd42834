//! Proof by concrete execution. If the input affects nothing but the output, all executions follow
//! one path. If that path terminates, a property that holds on it holds on every execution.
//!
//! This is dynamic taint analysis, with "unassigned" as the taint: every input is left unassigned,
//! and so is every value computed from one. A tainted value may be printed or used by a pure
//! instruction. Any other use could distinguish two executions, and aborts the proof.

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_interp::reference::Stepper;
use imp_interp::{Engine, Executable, ExitStatus, Limits, Outcome};
use imp_ir::{Const, FuncId, Inst, Module, Op, Var};

use super::report::{Proof, Property, PropertyKind, Verdict};
use crate::absint::ObligationKind;
use crate::concolic::{InputStreams, TestInput, get_current_site, is_scalar};

/// The maximum number of instructions to execute.
const MAX_STEPS: u64 = 5_000_000;

/// After this many instructions, the much faster bytecode VM tests whether the execution terminates
/// within the limits.
const STEPS_BEFORE_VM_CHECK: u64 = 10_000;

/// Proves the unknown `properties` that hold on the execution of `module`, if that execution is
/// independent of the input and terminates within the limits.
pub(super) fn prove_by_execution(module: &Module, properties: &mut [Property]) {
    let is_unknown = |property: &Property| matches!(property.verdict, Verdict::Unknown);
    if !properties.iter().any(is_unknown) {
        return;
    }
    let Some(execution) = Execution::run(module) else { return };
    for property in properties.iter_mut().filter(|property| is_unknown(property)) {
        let func = &module.funcs[property.func];
        let inst = match property.kind {
            PropertyKind::Safety(_, _, ObligationKind::Assigned(_))
                if execution.has_tainted_use =>
            {
                continue;
            }
            PropertyKind::Safety(_, inst, _)
                if execution.failure == Some((property.func, inst)) =>
            {
                continue;
            }
            PropertyKind::Safety(_, inst, _) => inst,
            PropertyKind::LoopTermination(header) => func[header].insts[0],
            PropertyKind::RecursionTermination => func[func.entry()].insts[0],
        };
        property.verdict = if execution.executed[property.func].contains(inst) {
            Verdict::Proved(Proof::ConcreteExecution)
        } else {
            Verdict::Unreachable
        };
    }
}

/// The record of an input-independent execution.
#[derive(Default)]
struct Execution {
    executed: SecondaryMap<FuncId, EntitySet<Inst>>,
    /// The instruction that trapped or had undefined behaviour.
    failure: Option<(FuncId, Inst)>,
    /// Whether a tainted operand was used. It may have been an unassigned variable, not an input.
    has_tainted_use: bool,
}

/// The next instruction may behave differently for different inputs.
struct InputDependent;

impl Execution {
    /// Executes `module`. Returns `None` if the execution depends on the input or reaches a limit.
    fn run(module: &Module) -> Option<Execution> {
        let limits = Limits { steps: MAX_STEPS, work: 20 * MAX_STEPS, ..Limits::default() };
        let input = TestInput::default_for(module)?;
        let streams = InputStreams::new(&input);
        let mut io = &streams;
        let mut stepper = Stepper::new(module, module.main()?, &mut io, &limits);
        let mut execution = Execution::default();
        let mut step_count = 0;
        let exit_status = loop {
            if let Some(outcome) = execution.execute_instruction(module, &mut stepper).ok()? {
                break outcome.status;
            }
            step_count += 1;
            if step_count == STEPS_BEFORE_VM_CHECK {
                let executable = Executable::new(module, Engine::Fast);
                let outcome = executable.run(&input.args, &mut &InputStreams::new(&input), &limits);
                if matches!(outcome.status, ExitStatus::Limit(_)) {
                    return None;
                }
            }
        };
        match exit_status {
            ExitStatus::Finished | ExitStatus::AssumeFailed => {}
            ExitStatus::Failed(_) | ExitStatus::Undefined(_) => {
                execution.failure = Some(get_current_site(module, &stepper));
            }
            ExitStatus::Limit(_) => return None,
        }
        Some(execution)
    }

    /// Executes one instruction and propagates taint. Returns the outcome on termination.
    fn execute_instruction(
        &mut self,
        module: &Module,
        stepper: &mut Stepper,
    ) -> Result<Option<Outcome>, InputDependent> {
        let (func_id, inst) = get_current_site(module, stepper);
        self.executed[func_id].insert(inst);
        let func = &module.funcs[func_id];
        let data = &func[inst];
        let tainted_uses: Vec<Var> =
            data.uses().filter(|&var| stepper.get_var(var).is_none()).collect();
        if tainted_uses.is_empty() && !matches!(data.op, Op::Read | Op::Nondet) {
            return Ok(stepper.step_with_outcome());
        }
        let allows_taint = func.effects(inst).is_pure()
            || matches!(data.op, Op::Print | Op::Write | Op::Read | Op::Nondet);
        let tainted_vars = || tainted_uses.iter().copied().chain(data.dest);
        if !allows_taint || !tainted_vars().all(|var| is_scalar(func[var].ty)) {
            return Err(InputDependent);
        }
        self.has_tainted_use |= !tainted_uses.is_empty();
        for &var in &tainted_uses {
            stepper.set_var(var, Some(Const::zero(func[var].ty).into()));
        }
        let outcome = stepper.step_with_outcome();
        for var in tainted_vars() {
            stepper.set_var(var, None);
        }
        Ok(outcome)
    }
}
