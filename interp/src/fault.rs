//! Causes of abnormal termination and their error messages, shared by both engines.

use imp_ir::arith::Failure;
use imp_ir::{Diagnostic, FuncId, IBig, Module, Span, Symbol, Symbols, Type, Var};

use crate::limits::count_limbs;
use crate::{ExitStatus, Limit, Limits, Outcome, RuntimeError, UndefinedBehaviour};

/// Maximum number of frames in the stack trace of a [`RuntimeError`].
const MAX_STACK_TRACE_FRAMES: usize = 32;

/// A cause of abnormal termination, with the values that its error message reports.
///
/// Each `alloc_span` is the source span of the `alloc` that created the memory concerned.
#[derive(Debug)]
pub(crate) enum Fault {
    /// A trap whose message has no parameters.
    Trap(Failure),
    IndexOutOfBounds {
        index: IBig,
        length: usize,
    },
    NegativeLength(IBig),
    InvalidCodePoint(i64),
    /// A `fail` instruction, with its formatted message.
    Raised(String),
    WrongTag(ExpectedTag),
    AssumeFailed,
    Unassigned(Var),
    UndefUsed(Var),
    NullDereference,
    OffsetOutOfBounds {
        offset: i64,
        length: usize,
        alloc_span: Span,
    },
    UninitialisedLoad {
        offset: i64,
        alloc_span: Span,
    },
    UseAfterFree {
        alloc_span: Span,
    },
    InvalidAllocLength(i64),
    NullFree,
    DoubleFree {
        alloc_span: Span,
    },
    InteriorFree {
        offset: i64,
        alloc_span: Span,
    },
    Leak {
        count: usize,
        alloc_span: Span,
    },
    Unreachable,
    Limit(Limit),
}

/// The dynamic type that an operation requires of a tagged operand.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ExpectedTag {
    Type(Type),
    Record,
    RecordWithField(Symbol),
    Function { arity: usize },
}

impl ExpectedTag {
    fn describe(self, symbols: &Symbols) -> String {
        match self {
            ExpectedTag::Type(ty) => format!("a tagged `{ty}`"),
            ExpectedTag::Record => "a record".into(),
            ExpectedTag::RecordWithField(field) => {
                format!("a record with a field `{}`", symbols.text(field))
            }
            ExpectedTag::Function { arity: 1 } => "a function of 1 argument".into(),
            ExpectedTag::Function { arity } => format!("a function of {arity} arguments"),
        }
    }
}

impl From<ExpectedTag> for Fault {
    fn from(expected: ExpectedTag) -> Fault {
        Fault::WrongTag(expected)
    }
}

impl From<Limit> for Fault {
    fn from(limit: Limit) -> Fault {
        Fault::Limit(limit)
    }
}

impl Fault {
    /// Returns the outcome of a run that this fault terminated after `executed` instructions.
    ///
    /// `stack` yields the `depth` active frames, innermost first.
    pub fn into_outcome(
        self,
        module: &Module,
        limits: &Limits,
        executed: u64,
        stack: impl Iterator<Item = (FuncId, Span)>,
        depth: usize,
    ) -> Outcome {
        let stack: Vec<_> = stack.take(MAX_STACK_TRACE_FRAMES).collect();
        let (func, span) = stack[0];
        let var_name = |var: Var| module.symbols.format_name(module.funcs[func][var].name);
        let source_message = match (&self, &module.origin) {
            (Fault::Unreachable, Some(origin)) => origin.describe_runtime_error(span),
            _ => None,
        };
        let message = source_message
            .unwrap_or_else(|| self.format_message(limits, &module.symbols, var_name));
        let mut diagnostic = Diagnostic::new(span, message);
        if let Some(alloc_span) = self.alloc_span() {
            diagnostic.related.push((alloc_span, "allocated here".into()));
        }
        let error = RuntimeError { diagnostic, stack, depth };
        Outcome { status: self.exit_status(), executed, error: Some(Box::new(error)) }
    }

    fn exit_status(&self) -> ExitStatus {
        match *self {
            Fault::Trap(failure) => ExitStatus::Failed(failure),
            Fault::IndexOutOfBounds { .. } | Fault::NegativeLength(_) => {
                ExitStatus::Failed(Failure::Index)
            }
            Fault::InvalidCodePoint(_) => ExitStatus::Failed(Failure::CharCode),
            Fault::Raised(_) => ExitStatus::Failed(Failure::Raised),
            Fault::AssumeFailed => ExitStatus::AssumeFailed,
            Fault::Limit(limit) => ExitStatus::Limit(limit),
            Fault::WrongTag(_) => ExitStatus::Undefined(UndefinedBehaviour::WrongTag),
            Fault::Unassigned(_) | Fault::UndefUsed(_) => {
                ExitStatus::Undefined(UndefinedBehaviour::Unassigned)
            }
            Fault::NullDereference | Fault::OffsetOutOfBounds { .. } => {
                ExitStatus::Undefined(UndefinedBehaviour::OutOfBounds)
            }
            Fault::UninitialisedLoad { .. } => {
                ExitStatus::Undefined(UndefinedBehaviour::Uninitialised)
            }
            Fault::UseAfterFree { .. } => ExitStatus::Undefined(UndefinedBehaviour::UseAfterFree),
            Fault::InvalidAllocLength(_) => {
                ExitStatus::Undefined(UndefinedBehaviour::InvalidAllocSize)
            }
            Fault::NullFree | Fault::DoubleFree { .. } | Fault::InteriorFree { .. } => {
                ExitStatus::Undefined(UndefinedBehaviour::InvalidFree)
            }
            Fault::Leak { .. } => ExitStatus::Undefined(UndefinedBehaviour::Leak),
            Fault::Unreachable => ExitStatus::Undefined(UndefinedBehaviour::Unreachable),
        }
    }

    fn alloc_span(&self) -> Option<Span> {
        match *self {
            Fault::OffsetOutOfBounds { alloc_span, .. }
            | Fault::UninitialisedLoad { alloc_span, .. }
            | Fault::UseAfterFree { alloc_span }
            | Fault::DoubleFree { alloc_span }
            | Fault::InteriorFree { alloc_span, .. }
            | Fault::Leak { alloc_span, .. } => Some(alloc_span),
            _ => None,
        }
    }

    fn format_message(
        &self,
        limits: &Limits,
        symbols: &Symbols,
        var_name: impl Fn(Var) -> String,
    ) -> String {
        match self {
            Fault::Trap(failure) => failure.to_string(),
            Fault::IndexOutOfBounds { index, length } => {
                let index = abbreviate_integer(index);
                format!("index {index} is out of bounds for an array of length {length}")
            }
            Fault::NegativeLength(length) => {
                format!("array length {} is negative", abbreviate_integer(length))
            }
            Fault::InvalidCodePoint(code) => format!("{code} is not a Unicode scalar value"),
            Fault::Raised(message) if message.is_empty() => Failure::Raised.to_string(),
            Fault::Raised(message) => message.clone(),
            Fault::WrongTag(expected) => {
                format!("type mismatch: expected {}", expected.describe(symbols))
            }
            Fault::AssumeFailed => "this assumption does not hold".into(),
            Fault::Unassigned(var) => format!("`{}` is read before it is assigned", var_name(*var)),
            Fault::UndefUsed(var) => {
                format!("`{}` is `undef`, and may only be copied", var_name(*var))
            }
            Fault::NullDereference => "null pointer dereference".into(),
            Fault::OffsetOutOfBounds { offset, length, .. } => {
                format!("offset {offset} is out of bounds for an allocation of length {length}")
            }
            Fault::UninitialisedLoad { offset, .. } => {
                format!("load of uninitialised memory at offset {offset}")
            }
            Fault::UseAfterFree { .. } => "this memory is used after it was freed".into(),
            Fault::InvalidAllocLength(length) => {
                format!("cannot allocate {length} elements; the minimum is 1")
            }
            Fault::NullFree => "cannot free a null pointer".into(),
            Fault::DoubleFree { .. } => "this memory was already freed".into(),
            Fault::InteriorFree { offset, .. } => {
                format!("cannot free a pointer at offset {offset}; it must be at offset 0")
            }
            Fault::Leak { count: 1, .. } => "an allocation was never freed".into(),
            Fault::Leak { count, .. } => format!("{count} allocations were never freed"),
            Fault::Unreachable => "executed an `unreachable` instruction".into(),
            Fault::Limit(limit) => format_limit_message(*limit, limits),
        }
    }
}

fn format_limit_message(limit: Limit, limits: &Limits) -> String {
    const MIB: usize = 1 << 20;
    let amount = match limit {
        Limit::Output => return "the output could not be written".into(),
        Limit::Steps => limits.steps.to_string(),
        Limit::Work => limits.work.to_string(),
        Limit::Depth => limits.depth.to_string(),
        Limit::Memory if limits.memory.is_multiple_of(MIB) => {
            format!("{} MiB", limits.memory / MIB)
        }
        Limit::Memory => format!("{} bytes", limits.memory),
        Limit::IntegerSize => format!("{} bits", limits.int_bits),
    };
    format!("the run reached the {limit} of {amount}")
}

/// Formats `value` for an error message, replacing a very large magnitude with a bound.
fn abbreviate_integer(value: &IBig) -> String {
    match count_limbs(value) {
        0..=4 => value.to_string(),
        _ if *value < IBig::ZERO => "below -2^128".into(),
        _ => "above 2^128".into(),
    }
}
