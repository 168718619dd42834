//! Replays a candidate input on the reference interpreter, to confirm a counterexample.

use imp_interp::reference::{self, Stepper};
use imp_interp::{ExitStatus, INFINITE_REPEAT_COUNT, Limits, Outcome, UndefinedBehaviour};
use imp_ir::{Block, FuncId, IBig, Inst, Module, sanitize_line};

use super::input::{InputStreams, TestInput};
use super::slice::Slice;
use super::{Counterexample, Violation};

/// The maximum number of variables in the description of a repeated state.
const MAX_DISPLAYED_VARS: usize = 12;

/// Returns the instruction that `stepper` executes next, or at which it stopped.
pub(crate) fn get_current_site(module: &Module, stepper: &Stepper) -> (FuncId, Inst) {
    let (block, inst_index) = stepper.program_point();
    (stepper.func(), module.funcs[stepper.func()][block].insts[inst_index])
}

/// Returns the violation at which `stepper` stopped, if `exit_status` is a run-time error or
/// undefined behaviour.
pub(super) fn find_violation(
    module: &Module,
    stepper: &Stepper,
    exit_status: ExitStatus,
) -> Option<Violation> {
    let (func, inst) = get_current_site(module, stepper);
    let unassigned_var = match exit_status {
        ExitStatus::Undefined(UndefinedBehaviour::Unassigned) => {
            Some(stepper.current_inst().uses().find(|&var| stepper.get_var(var).is_none())?)
        }
        ExitStatus::Failed(_) | ExitStatus::Undefined(_) => None,
        ExitStatus::Finished | ExitStatus::AssumeFailed | ExitStatus::Limit(_) => return None,
    };
    Some(Violation { func, inst, unassigned_var })
}

/// The result of [`replay_input`].
pub(super) struct Replay {
    pub outcome: Outcome,
    pub violation: Option<Violation>,
    /// The part of the input that the execution consumed.
    pub consumed_input: TestInput,
}

/// Executes `module` on `input` until it terminates or reaches one of `limits`.
pub(super) fn replay_input(module: &Module, input: &TestInput, limits: &Limits) -> Replay {
    let streams = InputStreams::new(input);
    let mut io = &streams;
    let mut stepper = Stepper::for_main(module, &input.args, &mut io, limits);
    loop {
        if let Some(outcome) = stepper.step_with_outcome() {
            let violation = find_violation(module, &stepper, outcome.status);
            return Replay {
                outcome,
                violation,
                consumed_input: streams.get_consumed_input(input),
            };
        }
    }
}

/// A non-terminating execution: a finite prefix followed by a cycle of states.
pub(super) struct Lasso {
    /// The header of the outermost loop in the cycle, or the entry of a tail-recursive function.
    pub header: (FuncId, Block),
    pub counterexample: Counterexample,
}

/// Executes `slice`, the slice of `module`, on `input` until a state repeats. `header_rank` orders
/// the loop headers, outermost first.
pub(super) fn find_lasso(
    module: &Module,
    slice: &Slice,
    input: &TestInput,
    limits: &Limits,
    header_rank: &dyn Fn(FuncId, Block) -> Option<usize>,
) -> Option<Lasso> {
    // A cycle through the entry of its outermost function is tail recursion, and each loop that it
    // passes through may terminate. The entry has the lowest rank, so it is then the header.
    let rank = |func: FuncId, block| {
        if block == module.funcs[func].entry() { Some(0) } else { header_rank(func, block) }
    };
    let streams = InputStreams::new(input);
    let cycle =
        reference::find_recurrent_state(&slice.module, &input.args, &mut &streams, limits, &rank)?;
    // The instructions outside the slice cannot trap, but using `undef` in one is undefined.
    if !matches!(replay_input(module, input, limits).outcome.status, ExitStatus::Limit(_)) {
        return None;
    }

    let func = &module.funcs[cycle.func];
    let source_vars = cycle.values.iter().filter(|(var, _)| !func[*var].name.is_temporary());
    let (relevant, irrelevant): (Vec<_>, Vec<_>) =
        source_vars.partition(|(var, _)| slice.relevant_vars[cycle.func].contains(var));
    let mut bindings: Vec<_> = (relevant.into_iter())
        .map(|(var, value)| format!("{} = {value}", module.symbols.format_name(func[*var].name)))
        .collect();
    if bindings.len() > MAX_DISPLAYED_VARS {
        bindings.splice(MAX_DISPLAYED_VARS.., ["...".to_owned()]);
    }
    let state = if irrelevant.is_empty() { "state" } else { "control-relevant state" };
    let separator = if bindings.is_empty() { "" } else { ": " };
    let message = format!("the {state} repeats{separator}{}", sanitize_line(&bindings.join(", ")));

    let mut consumed = streams.get_consumed_input(input);
    if !consumed.nondets.is_empty() {
        // The cycle may consume `nondet` values forever.
        consumed.nondets = input.nondets.clone();
        if consumed.nondets.length() < INFINITE_REPEAT_COUNT {
            consumed.nondets.push(&[IBig::ZERO], INFINITE_REPEAT_COUNT);
        }
    }
    let counterexample = Counterexample { input: consumed, message };
    Some(Lasso { header: (cycle.func, cycle.block), counterexample })
}
