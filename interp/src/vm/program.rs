//! A compiled module: its bytecode, and the side tables that map the bytecode back to the IR.

use std::ops::Range;
use std::sync::Arc;

use imp_analysis::CopySource;
use imp_ir::{FuncId, IBig, Inst, Var};

use super::classes::ClassTable;
use super::executor::{Bytecode, Register};
use super::heap::AllocationSite;
use super::word::Word;

/// A compiled module.
pub(crate) struct Program {
    pub(super) bytecode: Bytecode,
    /// One entry for each instruction of `bytecode`.
    pub(super) metadata: Vec<InstMetadata>,
    /// The pool that [`InstMetadata::operands`] indexes.
    pub(super) operand_pool: Vec<Location>,
    /// The call instructions that were inlined.
    pub(super) inlined_calls: Vec<Origin>,
    /// The big-integer constants. They are assigned heap handles from 1, in this order.
    pub(super) big_constants: Vec<IBig>,
    pub(super) classes: ClassTable,
    pub(super) allocation_sites: Arc<[AllocationSite]>,
    /// The index in `bytecode` of the first instruction of `main`.
    pub(super) entry_pc: usize,
}

/// The location of a value: a register or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Location {
    Register(Register),
    Constant(Word),
}

impl CopySource for Location {
    type Dest = Register;

    fn from_dest(dest: Register) -> Location {
        Location::Register(dest)
    }

    fn as_dest(self) -> Option<Register> {
        match self {
            Location::Register(register) => Some(register),
            Location::Constant(_) => None,
        }
    }
}

/// The IR instruction from which a bytecode instruction was compiled.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub func: FuncId,
    pub inst: Inst,
    /// If `func` was inlined, the index of the call in [`Program::inlined_calls`].
    pub inlined_at: Option<u32>,
}

/// The information that the runtime needs to execute a bytecode instruction on the slow path.
#[derive(Clone)]
pub(super) struct InstMetadata {
    pub origin: Origin,
    pub slow_path: SlowPath,
    /// The operands of the IR instruction, in IR order. A load or store may have an offset as an
    /// extra last operand.
    pub operands: Range<u32>,
    /// The number of registers in use, which the garbage collector scans as roots.
    pub frame_size: Register,
    /// The number of IR instructions, up to and including this one, that have been executed but
    /// not yet charged to the fuel counter.
    pub pending_fuel: u32,
}

/// What the runtime does when a bytecode instruction leaves the fast path.
#[derive(Clone, Copy)]
pub(super) enum SlowPath {
    /// Executes the IR instruction. Also used for instructions that never leave the fast path.
    Execute,
    /// Evaluates the IR comparison, and jumps if its result equals this value.
    JumpIf(bool),
    /// Reports that this variable is unassigned or `undef`.
    ReportUninitialised(Var),
    /// Charges this much work, for bytecode instructions that fuel does not account for.
    ChargeWork(u32),
}
