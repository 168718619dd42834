//! The low-level IR (LIR): a linear instruction list over unlimited virtual registers.
//!
//! LIR has no block parameters and no uninitialised variables, and each instruction carries an
//! explicit fuel cost. Instructions can therefore be deleted, merged and duplicated while the
//! dynamic count of IR instructions stays exact.

use imp_ir::{Block, Op, Type, Var};
use smallvec::SmallVec;

use crate::vm::executor::Register;
use crate::vm::program::{Location, Origin};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LirOp {
    /// Starts `block`. If `is_join` is false, its only predecessor is the preceding block.
    Label { block: Block, is_join: bool },
    /// An IR operation. A `load` or `store` may have an extra operand, an offset that is added to
    /// the pointer.
    Ir(Op),
    /// Checks that the first operand, the initialisation flag of this variable, is at least the
    /// second operand.
    CheckInit(Var),
    /// Reads a captured value. The operands are the closure and the slot index.
    LoadCapture,
    /// Increments the block counter whose index is the operand.
    CountBlock,
}

#[derive(Clone)]
pub(super) struct LirInst {
    pub op: LirOp,
    pub dest: Option<Register>,
    pub args: SmallVec<[Location; 2]>,
    /// Whether the first operand has type `int`.
    pub is_int: bool,
    /// Whether only the next instruction reads `dest`. Computed by dead code elimination.
    pub only_used_by_next: bool,
    /// The number of IR instructions that are counted when this instruction starts.
    pub fuel_cost: u32,
    pub origin: Origin,
}

impl LirInst {
    pub fn new(op: LirOp, dest: Option<Register>, args: &[Location], origin: Origin) -> LirInst {
        let args = SmallVec::from_slice(args);
        LirInst { op, dest, args, is_int: false, only_used_by_next: false, fuel_cost: 0, origin }
    }

    /// Records `ty` as the type of the first operand.
    pub fn with_operand_type(self, ty: Option<Type>) -> LirInst {
        LirInst { is_int: ty == Some(Type::Int), ..self }
    }

    /// Turns the instruction into a `nop` with the same fuel cost.
    pub fn replace_with_nop(&mut self) {
        self.op = LirOp::Ir(Op::Nop);
        self.dest = None;
        self.args.clear();
    }

    pub fn is_label(&self) -> bool {
        matches!(self.op, LirOp::Label { .. })
    }

    pub fn targets(&self) -> &[Block] {
        if let LirOp::Ir(op) = &self.op { op.targets() } else { &[] }
    }

    /// Returns the indices of the registers that the instruction reads.
    pub fn uses(&self) -> impl Iterator<Item = usize> {
        self.args.iter().filter_map(|&arg| match arg {
            Location::Register(register) => Some(register as usize),
            Location::Constant(_) => None,
        })
    }
}

#[derive(Default)]
pub(super) struct LirFunction {
    /// The blocks, each from a label to a terminator. The first is the entry block.
    pub insts: Vec<LirInst>,
    /// The parameters occupy the first `param_count` registers.
    pub param_count: Register,
    pub register_count: Register,
    pub block_count: usize,
    /// The maximum nesting depth of the calls that were inlined into this function.
    pub inline_depth: u32,
}

impl LirFunction {
    /// Returns, for each register, whether it is *non-local*: whether it has an upward-exposed use
    /// in some block. No other register is live across a block boundary.
    pub fn find_nonlocal_registers(&self) -> Vec<bool> {
        let mut is_nonlocal = vec![false; self.register_count as usize];
        let mut last_defining_block = vec![0u32; self.register_count as usize];
        let mut block_number = 0;
        for inst in &self.insts {
            block_number += u32::from(inst.is_label());
            for register in inst.uses() {
                is_nonlocal[register] |= last_defining_block[register] != block_number;
            }
            if let Some(dest) = inst.dest {
                last_defining_block[dest as usize] = block_number;
            }
        }
        is_nonlocal
    }
}
