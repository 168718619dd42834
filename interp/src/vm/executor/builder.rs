//! The bytecode builder and verifier, which is the only constructor of [`Bytecode`].
//!
//! All instructions have the same fields, and every field is valid whether or not the handler
//! uses it. Memory safety therefore depends neither on the operations nor on the compiler.

use super::dispatch::{
    Bytecode, END_SENTINEL, Handler, Instruction, NoInst, Register, Specialised, run_handler,
};
use super::superinstructions::find_superinstruction;
use super::variant::{A, I, OpcodeVariant, OperandMode, R};
use crate::vm::operations::{Opcode, Operation, OperationVisitor};
use crate::vm::word::Word;

/// Where an instruction reads an operand from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::vm) enum OperandSource {
    Register(Register),
    /// The most recently assigned register, whose value is also in an accumulator.
    Accumulator(Register),
    /// A constant. Only operand `b` can be an immediate.
    Immediate(Word),
}

impl OperandSource {
    /// A placeholder for an operand that the operation ignores.
    pub const UNUSED: OperandSource = OperandSource::Register(0);

    /// Returns the operand's mode and the contents of its instruction field.
    fn encode(self) -> (OperandMode, Word) {
        match self {
            OperandSource::Register(register) => (R, register.into()),
            OperandSource::Accumulator(register) => (A, register.into()),
            OperandSource::Immediate(word) => (I, word),
        }
    }
}

/// Bytecode under construction.
#[derive(Default)]
pub(in crate::vm) struct BytecodeBuilder {
    instructions: Vec<Instruction>,
    variants: Vec<OpcodeVariant>,
    /// For each instruction, whether its result is read only by the next instruction, through an
    /// accumulator.
    is_fusable: Vec<bool>,
    /// The highest register in any instruction.
    max_register: Register,
}

impl BytecodeBuilder {
    /// Returns the index that the next instruction will have.
    pub fn next_pc(&self) -> usize {
        self.instructions.len()
    }

    pub fn push(&mut self, opcode: Opcode, a: OperandSource, b: OperandSource, c: Register) {
        let ((mode_a, a), (mode_b, b)) = (a.encode(), b.encode());
        assert!(mode_a != I, "operand `a` must not be an immediate");
        let a = a as Register;
        let register_b = if mode_b == I { 0 } else { b as Register };
        self.max_register = self.max_register.max(a).max(register_b).max(c);
        self.is_fusable.push(false);
        self.variants.push(OpcodeVariant { opcode, a: mode_a, b: mode_b });
        self.instructions.push(Instruction { a, b, c, ..END_SENTINEL });
    }

    /// Records that the last instruction is the only reader of its predecessor's result, and reads
    /// it from an accumulator.
    pub fn mark_last_pair_fusable(&mut self) {
        self.is_fusable[self.instructions.len() - 2] = true;
    }

    /// Sets the jump target of the instruction at `pc` to `target_pc`.
    pub fn set_target(&mut self, pc: usize, target_pc: usize) {
        let offset = (target_pc as i64 - pc as i64) * size_of::<Instruction>() as i64;
        self.instructions[pc].target = offset.try_into().expect("bytecode is under 2 GiB");
    }

    pub fn set_extra(&mut self, pc: usize, extra: i32) {
        self.instructions[pc].extra = extra;
    }

    /// Selects the handlers and establishes the invariants of [`Bytecode`].
    pub fn verify(mut self) -> Bytecode {
        for (pc, &variant) in self.variants.iter().enumerate() {
            let next = self.variants.get(pc + 1);
            self.instructions[pc].handler = next
                .and_then(|&next| find_superinstruction(variant, next, self.is_fusable[pc]))
                .unwrap_or_else(|| variant.opcode.visit(variant));
        }
        self.instructions.push(END_SENTINEL);
        for (pc, instruction) in self.instructions.iter().enumerate() {
            let target_pc = pc.wrapping_add_signed(instruction.jump_distance());
            assert!(target_pc < self.instructions.len(), "a jump target must be in bounds");
        }
        Bytecode { instructions: self.instructions, window_size: self.max_register as usize + 2 }
    }
}

/// Selects the handler that executes a single instruction of this variant.
impl OperationVisitor for OpcodeVariant {
    type Output = Handler;

    fn visit<O: Operation>(self) -> Handler {
        match (self.a, self.b) {
            (R, R) => run_handler::<Specialised<O, R, R>, NoInst, false>,
            (R, A) => run_handler::<Specialised<O, R, A>, NoInst, false>,
            (R, _) => run_handler::<Specialised<O, R, I>, NoInst, false>,
            (_, I) => run_handler::<Specialised<O, A, I>, NoInst, false>,
            _ => run_handler::<Specialised<O, A, R>, NoInst, false>,
        }
    }
}
