//! Operands, instructions and the basic blocks that contain them.

use smallvec::SmallVec;

use crate::{ConstId, Inst, Name, Op, Span, Var};

/// An operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operand {
    /// The current value of a variable.
    Var(Var),
    /// A constant.
    Const(ConstId),
}

impl Operand {
    /// The variable, if this is one.
    #[inline]
    pub fn var(self) -> Option<Var> {
        match self {
            Operand::Var(var) => Some(var),
            Operand::Const(_) => None,
        }
    }
}

impl From<Var> for Operand {
    fn from(var: Var) -> Operand {
        Operand::Var(var)
    }
}

/// The operands of an instruction.
pub type Args = SmallVec<[Operand; 2]>;

/// An instruction: one operation, its operands, and at most one result.
#[derive(Clone, Debug)]
pub struct InstData {
    /// The operation.
    pub op: Op,
    /// The destination variable.
    pub dest: Option<Var>,
    /// The operands, all read before `dest` is assigned.
    pub args: Args,
    /// The source location.
    pub span: Span,
    /// Whether the source omits this instruction: it is a fallthrough, into the next block or off
    /// the end of the function, or the front end added it. It has the usual semantics, but is not
    /// counted. Passes see no implicit instructions except fallthroughs.
    pub implicit: bool,
}

impl InstData {
    /// Creates an explicit instruction.
    #[inline]
    pub fn new(op: Op, dest: Option<Var>, args: &[Operand], span: Span) -> InstData {
        InstData { op, dest, args: Args::from_slice(args), span, implicit: false }
    }

    /// Replaces the operation and operands, and keeps the destination and span.
    pub fn replace(&mut self, op: Op, args: &[Operand]) {
        *self = InstData::new(op, self.dest, args, self.span);
    }

    /// Returns the variables among the operands.
    #[inline]
    pub fn uses(&self) -> impl DoubleEndedIterator<Item = Var> + '_ {
        self.args.iter().filter_map(|arg| arg.var())
    }
}

/// A basic block. Its last instruction, and no other, is a terminator.
#[derive(Clone, Debug)]
pub struct BlockData {
    /// The label, unique in its function.
    pub name: Name,
    /// The block parameters, which are the phi functions of SSA form. Each jump to the block
    /// assigns them in parallel.
    pub params: SmallVec<[Var; 4]>,
    /// The instructions.
    pub insts: SmallVec<[Inst; 4]>,
}
