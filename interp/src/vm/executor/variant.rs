//! Operand modes, and the opcode variants that handlers are specialised for.

use crate::vm::operations::Opcode;

/// The addressing mode of an operand. It is an integer so that it can be a const generic argument.
pub(super) type OperandMode = u8;
/// The operand is in a register.
pub(super) const R: OperandMode = 0;
/// The operand is in an accumulator, and also in a register.
pub(super) const A: OperandMode = 1;
/// The operand is an immediate.
pub(super) const I: OperandMode = 2;

/// An opcode with the modes of its operands `a` and `b`, which together determine a handler.
#[derive(Clone, Copy, Debug)]
pub(super) struct OpcodeVariant {
    pub opcode: Opcode,
    pub a: OperandMode,
    pub b: OperandMode,
}

impl OpcodeVariant {
    /// `a` has two modes, since it is never an immediate, and `b` has three.
    const PER_OPCODE: usize = 2 * 3;
    pub const COUNT: usize = Opcode::ALL.len() * Self::PER_OPCODE;

    /// Returns a unique index below [`Self::COUNT`].
    pub const fn index(self) -> usize {
        self.opcode as usize * Self::PER_OPCODE + (self.a * 3 + self.b) as usize
    }
}
