//! The bytecode VM: a register machine with threaded-code dispatch.
//!
//! [`compile`] translates a module to bytecode, and [`executor`] dispatches it. The handler of each
//! instruction, defined in [`operations`], implements only the fast path. Everything else (big
//! integers, garbage collection, I/O and all errors) takes the slow path through the [`runtime`],
//! which looks up the instruction's [metadata](program::InstMetadata) and executes the original IR
//! instruction.

mod classes;
mod compile;
mod division;
mod executor;
mod heap;
mod operations;
mod program;
mod runtime;
mod word;

pub(crate) use compile::compile_module;
pub(crate) use program::Program;
pub(crate) use runtime::run_program;
