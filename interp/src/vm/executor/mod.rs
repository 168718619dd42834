//! Bytecode construction, verification and dispatch, behind a safe interface. This module does not
//! depend on the IR.

mod builder;
mod dispatch;
mod superinstructions;
#[cfg(test)]
mod tests;
mod variant;

pub(super) use builder::{BytecodeBuilder, OperandSource};
use dispatch::{Accumulators, DispatchContext, Instruction, SavedState};
pub(super) use dispatch::{Bytecode, Register};

use super::heap::Heap;
use super::operations::{Action, Storage};
use super::word::Word;

/// The state of one run of a bytecode program.
pub(super) struct Executor<'b> {
    bytecode: &'b Bytecode,
    context: DispatchContext,
    /// The register stack. It extends at least one register window past the current frame's base.
    stack: Vec<Word>,
}

impl<'b> Executor<'b> {
    /// Creates an executor at `entry_pc`, with `args` in the first registers of its frame.
    pub fn new(
        bytecode: &'b Bytecode,
        entry_pc: usize,
        args: &[Word],
        fuel: i64,
        remaining_depth: usize,
        storage: Storage,
    ) -> Self {
        let mut stack = vec![0; 1 + bytecode.window_size.max(args.len())];
        stack[1..][..args.len()].copy_from_slice(args);
        let accumulators = Accumulators { word: stack[1], float: 0.0 };
        let state = SavedState { pc: entry_pc, frame_base: 1, fuel, remaining_depth, accumulators };
        Executor { bytecode, context: DispatchContext::new(storage, state), stack }
    }

    /// Runs until an instruction takes the slow path or a jump makes the fuel negative.
    #[inline]
    pub fn run(&mut self) {
        self.context.run(self.bytecode, &mut self.stack);
    }

    /// Completes the current instruction with `action`, as its handler would have. Only the word
    /// accumulator is updated, since float arithmetic has no slow path.
    #[inline]
    pub fn complete_inst(&mut self, action: Action) {
        let state = &mut self.context.state;
        let instruction = &self.bytecode.instructions[state.pc];
        match action {
            Action::Assign(result) => {
                self.stack[state.frame_base + instruction.c as usize] = result;
                state.accumulators.word = result;
                state.pc += 1;
            }
            Action::Next => state.pc += 1,
            Action::Jump => {
                state.fuel -= i64::from(instruction.extra);
                state.pc = state.pc.wrapping_add_signed(instruction.jump_distance());
            }
            _ => unreachable!("only handlers push and pop frames"),
        }
    }

    /// Returns the index of the instruction that executes next.
    pub fn pc(&self) -> usize {
        self.context.state.pc
    }

    pub fn fuel(&self) -> i64 {
        self.context.state.fuel
    }

    pub fn remaining_depth(&self) -> usize {
        self.context.state.remaining_depth
    }

    pub fn read_register(&self, register: Register) -> Word {
        self.stack[self.context.state.frame_base + register as usize]
    }

    pub fn storage(&self) -> &Storage {
        &self.context.storage
    }

    pub fn storage_mut(&mut self) -> &mut Storage {
        &mut self.context.storage
    }

    /// Returns the heap and the garbage collector's roots: the stack, up to `frame_size` registers
    /// of the current frame, and the globals.
    pub fn heap_and_roots(&mut self, frame_size: Register) -> (&mut Heap, [&[Word]; 2]) {
        let top = self.stack.len().min(self.context.state.frame_base + frame_size as usize);
        let Storage { heap, globals, .. } = &mut self.context.storage;
        (heap, [&self.stack[..top], globals])
    }

    /// Unwinds the stack, yielding the pc of each active call instruction, innermost first.
    pub fn walk_call_stack(&self) -> impl Iterator<Item = usize> + Clone {
        let mut frame_base = self.context.state.frame_base;
        std::iter::from_fn(move || {
            let return_offset = self.stack[frame_base - 1] as u32 as usize;
            let call_pc = (return_offset / size_of::<Instruction>()).checked_sub(1)?;
            frame_base -= self.bytecode.instructions[call_pc].c as usize + 1;
            Some(call_pc)
        })
    }

    /// Returns the number of words by which the stack must grow for the current call instruction.
    pub fn required_stack_growth(&self) -> usize {
        let SavedState { pc, frame_base, .. } = self.context.state;
        let link_index = frame_base + self.bytecode.instructions[pc].c as usize;
        (link_index + 1 + self.bytecode.window_size).saturating_sub(self.stack.len())
    }

    /// Returns the allocated size of the stack, in words.
    pub fn stack_size(&self) -> usize {
        self.stack.len()
    }

    pub fn grow_stack(&mut self, additional_words: usize) {
        self.stack.reserve_exact(additional_words);
        self.stack.resize(self.stack.len() + additional_words, 0);
    }
}
