//! The reference interpreter, which defines the semantics of the IR.
//!
//! [`Engine::Reference`](crate::Engine::Reference) runs a program to completion. This module also
//! provides tracing ([`trace()`]), non-termination proofs ([`prove_nontermination`]) and
//! single-stepping ([`Stepper`]).

mod heap;
mod machine;
mod nontermination;
mod stepper;
mod trace;
mod value;

use imp_ir::{Const, Module};

use crate::{Host, Limits, Outcome, Profile};
use machine::Machine;
pub use nontermination::{RecurrentState, find_recurrent_state, prove_nontermination};
pub use stepper::{RuntimeValue, RuntimeValueKind, Stepper};
pub use trace::{TraceEvent, trace};

/// Runs the `main` function of `module` on `args`, and records block counts in `profile`.
pub(crate) fn run_module(
    module: &Module,
    args: &[Const],
    host: &mut dyn Host,
    limits: &Limits,
    profile: &mut Profile,
) -> Outcome {
    let mut machine = Machine::for_main(module, args, host, limits);
    loop {
        if machine.frame.inst_index == 0 {
            profile.record_block_entry(machine.frame.func, machine.frame.block);
        }
        if let Some(outcome) = machine.step() {
            return outcome;
        }
    }
}
