//! The result of a run: exit status, instruction count and error details.

use std::fmt;

use imp_ir::arith::Failure;
use imp_ir::{Diagnostic, FuncId, Span};

/// The result of a run, excluding its output, which is written to the [`Host`](crate::Host).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// How the run terminated.
    pub status: ExitStatus,
    /// The dynamic instruction count. It includes a trapping instruction and excludes implicit
    /// instructions.
    pub executed: u64,
    /// The error details, or `None` if the run terminated normally.
    pub error: Option<Box<RuntimeError>>,
}

/// The message, source location and stack trace of an abnormal termination.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuntimeError {
    /// The error message, at the span of the faulting instruction.
    pub diagnostic: Diagnostic,
    /// The function and current span of each active frame, innermost first, truncated to 32 frames.
    pub stack: Vec<(FuncId, Span)>,
    /// The call depth, including `main`.
    pub depth: usize,
}

/// How a run terminated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExitStatus {
    /// Normal termination: `main` returned, or `halt` was executed.
    Finished,
    /// A trap. The kind of trap is part of the program's observable behaviour.
    Failed(Failure),
    /// The condition of an `assume` was false.
    AssumeFailed,
    /// Undefined behaviour was detected.
    Undefined(UndefinedBehaviour),
    /// A resource limit was reached. This is not part of the program's behaviour.
    Limit(Limit),
}

/// A kind of undefined behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UndefinedBehaviour {
    /// A read of an unassigned variable, or a use of `undef` other than a copy.
    Unassigned,
    /// A load or store that is out of bounds or through a null pointer.
    OutOfBounds,
    /// A load of uninitialised memory.
    Uninitialised,
    /// A load or store through a dangling pointer.
    UseAfterFree,
    /// An `alloc` of fewer than one element.
    InvalidAllocSize,
    /// A `free` of a pointer that is not the base of a live allocation.
    InvalidFree,
    /// An allocation that is still live at normal termination.
    Leak,
    /// An operation on a tagged value of the wrong dynamic type.
    WrongTag,
    /// Execution of `unreachable()`.
    Unreachable,
}

/// The resource limit that aborted a run. See [`Limits`](crate::Limits).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Limit {
    /// The limit on executed instructions.
    Steps,
    /// The limit on the cost of operations that do not take constant time.
    Work,
    /// The call depth limit.
    Depth,
    /// The memory limit.
    Memory,
    /// The limit on the size of an integer.
    IntegerSize,
    /// The host returned an error for a write.
    Output,
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ExitStatus::Finished => f.write_str("finished"),
            ExitStatus::Failed(failure) => failure.fmt(f),
            ExitStatus::AssumeFailed => f.write_str("outside the assumptions"),
            ExitStatus::Undefined(undefined) => write!(f, "undefined behaviour ({undefined})"),
            ExitStatus::Limit(limit) => write!(f, "stopped at the {limit}"),
        }
    }
}

impl fmt::Display for UndefinedBehaviour {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            UndefinedBehaviour::Unassigned => "use of an unassigned variable",
            UndefinedBehaviour::OutOfBounds => "access out of bounds",
            UndefinedBehaviour::Uninitialised => "load of uninitialised memory",
            UndefinedBehaviour::UseAfterFree => "use after free",
            UndefinedBehaviour::InvalidAllocSize => "bad allocation size",
            UndefinedBehaviour::InvalidFree => "bad free",
            UndefinedBehaviour::Leak => "memory leak",
            UndefinedBehaviour::WrongTag => "type error",
            UndefinedBehaviour::Unreachable => "unreachable code reached",
        })
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Limit::Steps => "step limit",
            Limit::Work => "work limit",
            Limit::Depth => "call depth limit",
            Limit::Memory => "memory limit",
            Limit::IntegerSize => "integer size limit",
            Limit::Output => "output limit",
        })
    }
}
