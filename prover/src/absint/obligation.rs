//! Proof obligations: the properties that must hold for a program to be safe and to terminate.

use imp_ir::{Block, FuncId, Inst, Var};

/// A property that must hold whenever an instruction executes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObligationKind {
    /// The condition of an `assert` is true.
    Assertion,
    /// The divisor of `/` or `%` is not zero.
    Division,
    /// The array index is within bounds.
    Index,
    /// The length of a new array is not negative.
    ArraySize,
    /// The operand of `int2char` is a Unicode scalar value.
    CharCode,
    /// This `fail` is never executed.
    Fail,
    /// This operand, which is unassigned or `undef` on some CFG path, has a defined value.
    Assigned(Var),
    /// The size operand of an `alloc` is positive.
    AllocSize,
    /// A `load` reads an initialised element of a live allocation.
    Load,
    /// A `store` writes an element of a live allocation.
    Store,
    /// The operand of a `free` points to the start of a live allocation.
    Free,
    /// No allocation is live when this `return` or `halt` exits the program.
    Leak,
    /// The tagged operand of `untag`, `field`, `with` or `apply` has the required type.
    Tag,
    /// This `unreachable` is never executed.
    Unreachable,
}

impl ObligationKind {
    /// Returns whether the abstract domain models this property. If it does not, abstract
    /// interpretation can only show that the instruction is unreachable.
    pub fn is_modelled(self) -> bool {
        self != Self::Tag
    }
}

/// The result of trying to prove an obligation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProofStatus {
    /// No execution reaches it.
    Unreachable,
    /// It holds on every execution.
    Proved,
    /// The invariants do not exclude a violation.
    Unknown,
}

/// One safety property of one instruction, and its proof status.
#[derive(Clone, Debug)]
pub struct Obligation {
    /// The function that contains the instruction.
    pub func: FuncId,
    /// The block that contains the instruction.
    pub block: Block,
    /// The instruction.
    pub inst: Inst,
    /// The property.
    pub kind: ObligationKind,
    /// Whether the property is proved.
    pub status: ProofStatus,
    /// The relevant part of the invariant at the instruction, over source variables. May be empty.
    pub invariant: String,
}

/// The property that a loop or a recursive function terminates, and its proof status.
#[derive(Clone, Debug)]
pub struct TerminationObligation {
    /// The function that contains the loop, or the recursive function.
    pub func: FuncId,
    /// The loop header, or `None` for recursion.
    pub header: Option<Block>,
    /// Whether termination is proved.
    pub status: ProofStatus,
    /// The invariant at the start of each iteration or call.
    pub invariant: String,
    /// The components of the lexicographic ranking function, such as `["n - i"]`.
    pub ranking: Vec<String>,
}
