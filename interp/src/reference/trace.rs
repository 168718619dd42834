//! Instruction-level execution tracing.

use cranelift_entity::EntityRef;
use imp_ir::{Block, Const, FuncId, Inst, Module, Op, Var};

use super::machine::Machine;
use super::value::Value;
use crate::print::format_values;
use crate::{ExitStatus, Host, Limit, Limits, Outcome};

/// The trace record of one executed instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceEvent {
    /// The function that contains `inst`.
    pub func: FuncId,
    /// The block that contains `inst`.
    pub block: Block,
    /// The executed instruction.
    pub inst: Inst,
    /// The call depth, which is 1 in `main`.
    pub depth: usize,
    /// The variables of `func` that `inst` assigned, with their values in the format of `print`.
    pub assigned: Vec<(Var, String)>,
}

/// Runs `main(args)` and calls `on_event` after each instruction, including implicit ones
/// and a faulting instruction.
///
/// A call is reported when it starts. A call with a destination is reported again, with its result,
/// after the callee's `return`.
pub fn trace(
    module: &Module,
    args: &[Const],
    host: &mut dyn Host,
    limits: &Limits,
    on_event: &mut dyn FnMut(TraceEvent),
) -> Outcome {
    let mut machine = Machine::for_main(module, args, host, limits);
    loop {
        let data = machine.current_inst();
        let event = create_event(&machine, machine.frame.inst_index);
        if let Some(outcome) = machine.step() {
            if outcome.status != ExitStatus::Limit(Limit::Steps) {
                on_event(event);
            }
            return outcome;
        }
        let func = machine.func();
        let assigned = match data.op {
            Op::Jump(target) => &func[target].params,
            Op::Call(_) | Op::Apply => &[][..],
            _ => data.dest.as_slice(),
        };
        on_event(TraceEvent { assigned: format_vars(&machine, assigned), ..event });
        if data.op == Op::Return {
            let call_event = create_event(&machine, machine.frame.inst_index - 1);
            if let Some(dest) = func[call_event.inst].dest {
                on_event(TraceEvent { assigned: format_vars(&machine, &[dest]), ..call_event });
            }
        }
    }
}

/// Returns an event, with no assignments, for instruction `inst_index` of the current block.
fn create_event(machine: &Machine, inst_index: usize) -> TraceEvent {
    let (func, block) = (machine.frame.func, machine.frame.block);
    let inst = machine.func()[block].insts[inst_index];
    TraceEvent { func, block, inst, depth: machine.call_depth(), assigned: Vec::new() }
}

/// Returns each of `vars` with its formatted value in the current frame.
pub(super) fn format_vars(machine: &Machine, vars: &[Var]) -> Vec<(Var, String)> {
    let format_var = |var: Var| match &machine.frame.vars[var.index()] {
        Value::Undef => "undef".into(),
        value => format_values([value.clone()], &machine.module.symbols),
    };
    vars.iter().map(|&var| (var, format_var(var))).collect()
}
