//! The inputs and results of lowering an expression.

use imp_ir::{Args, Op, Operand, Span, Type};

use crate::imp::types::Ty;

/// The final instruction of an expression, deferred until its destination is known. It must be
/// emitted before any other instruction.
pub(super) struct PendingInst {
    pub op: Op,
    pub ty: Ty,
    /// The IR type of the instruction's result.
    pub representation: Type,
    pub args: Args,
    pub span: Span,
}

impl PendingInst {
    /// Creates an instruction whose `representation` is `int` or `bool`.
    #[inline(always)]
    pub fn new(op: Op, representation: Type, args: &[Operand], span: Span) -> PendingInst {
        let ty = if representation == Type::Int { Ty::INT } else { Ty::BOOL };
        PendingInst::with_type(op, ty, representation, args, span)
    }

    #[inline(always)]
    pub fn with_type(
        op: Op,
        ty: Ty,
        representation: Type,
        args: &[Operand],
        span: Span,
    ) -> PendingInst {
        PendingInst { op, ty, representation, args: Args::from_slice(args), span }
    }
}

/// An evaluated expression and its source type. The operand may be tagged even if `ty` needs no
/// tag.
#[derive(Clone, Copy)]
pub(super) struct TypedOperand {
    pub operand: Operand,
    pub ty: Ty,
}

/// The type that an expression's context expects, as in bidirectional type checking. It determines
/// the element type of a new array.
#[derive(Clone, Copy)]
pub(super) enum ExpectedType {
    Unconstrained,
    /// A hint: the previous type of the assignment target.
    Hint(Ty),
    /// A requirement: any other type is an error.
    Required(Ty),
}

impl ExpectedType {
    /// Returns the expected type of a component, given the function that projects its type.
    pub fn map(self, project: impl FnOnce(Ty) -> Option<Ty>) -> ExpectedType {
        match self {
            ExpectedType::Unconstrained => ExpectedType::Unconstrained,
            ExpectedType::Hint(ty) => {
                project(ty).map_or(ExpectedType::Unconstrained, ExpectedType::Hint)
            }
            ExpectedType::Required(ty) => {
                project(ty).map_or(ExpectedType::Unconstrained, ExpectedType::Required)
            }
        }
    }
}

/// How an assignment obtains the value that it stores.
#[derive(Clone, Copy)]
pub(super) enum AssignmentMode {
    /// It evaluates its right-hand side.
    Plain,
    /// It applies this operation to its target and its right-hand side.
    Compound(Op),
    /// Its right-hand side has been evaluated to this.
    Evaluated(TypedOperand),
}
