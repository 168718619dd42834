//! Direct-threaded dispatch: each handler executes its instruction and tail-calls the next handler.
//!
//! The hot state is passed in the handlers' arguments, and so stays in machine registers. The call
//! to the next handler is in tail position, where the compiler turns it into an indirect jump.
//!
//! This is the only module with unsafe code. Its soundness depends on the invariants of
//! [`Bytecode`], and on those of [`HotState`], which hold at the start of every instruction.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::variant::{A, OperandMode, R};
use crate::vm::operations::{Action, Bank, Operands, Operation, Storage};
use crate::vm::word::Word;

/// The index of a register, relative to the base of the current frame.
pub(in crate::vm) type Register = u32;

/// Verified bytecode.
///
/// 1. Every register in an instruction is less than `window_size`, which is at least 2.
/// 2. A handler interprets `b` as a register only if it is one.
/// 3. Every jump target is an instruction.
/// 4. The last instruction is [`END_SENTINEL`], so every other instruction has a successor.
pub(in crate::vm) struct Bytecode {
    pub(super) instructions: Vec<Instruction>,
    pub(super) window_size: usize,
}

#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub(super) struct Instruction {
    pub handler: Handler,
    /// The second operand: a register or an immediate.
    pub b: Word,
    /// The first operand.
    pub a: Register,
    /// The destination, or a third operand.
    pub c: Register,
    /// The jump target, as a byte offset from this instruction.
    pub target: i32,
    /// The fuel cost of a taken jump, or an extra immediate if the operation never jumps.
    pub extra: i32,
}

impl Instruction {
    /// Returns the offset of the jump target, in instructions.
    pub fn jump_distance(&self) -> isize {
        self.target as isize / size_of::<Instruction>() as isize
    }
}

/// A handler takes the fields of [`HotState`] as separate arguments, since a struct of that size
/// would be passed in memory.
pub(super) type Handler =
    unsafe fn(*const Instruction, *mut Word, Word, &mut DispatchContext, i64, usize, f64) -> Exit;

/// The last instruction of all bytecode. It is never executed.
pub(super) const END_SENTINEL: Instruction = Instruction {
    handler: |_, _, _, _, _, _, _| unreachable!("every function ends in a terminator"),
    a: 0,
    b: 0,
    c: 0,
    target: 0,
    extra: 0,
};

/// The most recent result in each register bank. Reading it avoids store-to-load latency.
#[derive(Clone, Copy)]
pub(super) struct Accumulators {
    pub word: Word,
    pub float: f64,
}

/// The state that handlers keep in machine registers.
///
/// 1. `ip` points to an instruction of the running [`Bytecode`].
/// 2. The register window that starts at `frame` is inside the stack: `frame <= frame_limit`.
/// 3. The word below `frame`, which no register addresses, is the frame's *link word*. It is 0 in
///    `main`. Otherwise it occupies register `c` of the call instruction. Its low half is the
///    return address, as a byte offset into the bytecode. Its high half is `!c`, the offset of the
///    caller's frame, which the garbage collector cannot confuse with a handle.
#[derive(Clone, Copy)]
pub(super) struct HotState {
    ip: *const Instruction,
    frame: *mut Word,
    fuel: i64,
    remaining_depth: usize,
    accumulators: Accumulators,
}

/// A [`HotState`] with indices instead of pointers, so that the stack can be reallocated.
#[derive(Clone, Copy)]
pub(super) struct SavedState {
    pub pc: usize,
    pub frame_base: usize,
    pub fuel: i64,
    pub remaining_depth: usize,
    pub accumulators: Accumulators,
}

/// The state that handlers access through memory.
pub(super) struct DispatchContext {
    pub storage: Storage,
    /// The hot state at the last exit from the handlers.
    pub state: SavedState,
    code_base: *const Instruction,
    code_length: usize,
    stack_base: *mut Word,
    /// The highest frame base whose register window is inside the stack.
    frame_limit: *mut Word,
}

/// The reason why a handler returned.
#[derive(PartialEq)]
pub(super) enum Exit {
    /// An instruction took the slow path, or the fuel is exhausted.
    ToRuntime,
    /// This build has no sibling calls, so each handler returns to the dispatch loop.
    ToDispatchLoop,
}

impl DispatchContext {
    pub fn new(storage: Storage, state: SavedState) -> DispatchContext {
        DispatchContext {
            storage,
            state,
            code_base: std::ptr::null(),
            code_length: 0,
            stack_base: std::ptr::null_mut(),
            frame_limit: std::ptr::null_mut(),
        }
    }

    /// Resumes from `self.state` and runs until a handler exits to the runtime.
    ///
    /// The parent module always passes the same `bytecode`, never changes `state.frame_base`, and
    /// never writes to `stack` below it.
    #[inline]
    pub fn run(&mut self, bytecode: &Bytecode, stack: &mut [Word]) {
        let SavedState { pc, frame_base, .. } = self.state;
        let Bytecode { instructions, window_size } = bytecode;
        assert!(pc < instructions.len() && frame_base + window_size <= stack.len());
        self.code_base = instructions.as_ptr();
        self.code_length = instructions.len();
        self.stack_base = stack.as_mut_ptr();
        self.frame_limit = self.stack_base.wrapping_add(stack.len() - window_size);
        // SAFETY: the assertion establishes invariants 1 and 2 of `HotState`, and invariant 3 held
        // at the last exit. Handlers preserve all three.
        while unsafe { self.restore_state().dispatch(self) } == Exit::ToDispatchLoop {}
    }

    #[inline(always)]
    fn restore_state(&self) -> HotState {
        let SavedState { pc, frame_base, fuel, remaining_depth, accumulators } = self.state;
        let ip = self.code_base.wrapping_add(pc);
        let frame = self.stack_base.wrapping_add(frame_base);
        HotState { ip, frame, fuel, remaining_depth, accumulators }
    }

    #[inline(always)]
    fn save_state(&mut self, state: HotState) {
        let HotState { ip, frame, fuel, remaining_depth, accumulators } = state;
        let pc = compute_index(self.code_base, ip);
        let frame_base = compute_index(self.stack_base, frame);
        self.state = SavedState { pc, frame_base, fuel, remaining_depth, accumulators };
    }
}

/// Returns the index of `element` in the array that starts at `base`.
#[inline(always)]
fn compute_index<T>(base: *const T, element: *const T) -> usize {
    (element.addr() - base.addr()) / size_of::<T>()
}

/// The control transfer made by one instruction.
#[derive(Clone, Copy)]
pub(super) enum Transfer {
    /// `ip` points to the next instruction.
    FallThrough,
    /// `ip` points to the target of a jump, call or return.
    Jump,
    /// `ip` is unchanged.
    SlowPath,
    /// Like `Jump`, but the fuel is now negative.
    OutOfFuel,
}

/// The part of a handler that executes one instruction.
pub(super) trait ExecuteInst {
    /// Executes the instruction at `state.ip`. Unless `store_result` is set, the result is written
    /// only to an accumulator.
    ///
    /// # Safety
    /// The invariants of [`HotState`] must hold, and the instruction's operand modes must be
    /// compatible with `Self`.
    unsafe fn execute(
        state: &mut HotState,
        context: &mut DispatchContext,
        store_result: bool,
    ) -> Transfer;
}

/// The operation `O`, specialised for the modes of its operands `a` and `b`.
pub(super) struct Specialised<O, const MODE_A: OperandMode, const MODE_B: OperandMode>(
    PhantomData<O>,
);

impl<O: Operation, const MODE_A: OperandMode, const MODE_B: OperandMode> ExecuteInst
    for Specialised<O, MODE_A, MODE_B>
{
    #[inline(always)]
    unsafe fn execute(
        state: &mut HotState,
        context: &mut DispatchContext,
        store_result: bool,
    ) -> Transfer {
        // SAFETY: `a` and `c` are inside the register window, and so is `b` unless it is an
        // immediate. The target is an instruction, and so is the successor, since this is not
        // `END_SENTINEL`. The entry pc of a closure is bounds-checked before use.
        unsafe {
            let Instruction { a, b, c, target, extra, .. } = *state.ip;
            let a = state.read_operand(MODE_A, O::OPERAND_BANK, a.into());
            let b = state.read_operand(MODE_B, O::OPERAND_BANK, b);
            let c = state.frame.add(c as usize);
            let target = state.ip.byte_offset(target as isize);
            let operands = Operands { a, b, c: *c, extra, remaining_depth: state.remaining_depth };
            match O::execute(operands, &mut context.storage) {
                Some(Action::Apply(closure, pc)) if pc < context.code_length => {
                    return state.push_frame(
                        c,
                        (closure, None),
                        context.code_base.add(pc),
                        context,
                    );
                }
                Some(Action::TailApply(closure, pc)) if pc < context.code_length => {
                    *c = closure;
                    state.accumulators.word = closure;
                    return state.jump_to(context.code_base.add(pc), extra);
                }
                None | Some(Action::Apply(..) | Action::TailApply(..)) => {
                    return Transfer::SlowPath;
                }
                Some(Action::Jump) => return state.jump_to(target, extra),
                Some(Action::Call(args)) => return state.push_frame(c, args, target, context),
                Some(Action::Return(result)) => return state.pop_frame(result, context),
                Some(Action::Next) => {}
                Some(Action::Assign(result)) => {
                    if store_result {
                        *c = result;
                    }
                    match O::RESULT_BANK {
                        Bank::Word => state.accumulators.word = result,
                        Bank::Float => state.accumulators.float = f64::from_bits(result),
                    }
                }
            }
            state.ip = state.ip.add(1);
            Transfer::FallThrough
        }
    }
}

/// The second part of a handler that is not a superinstruction.
pub(super) struct NoInst;

impl ExecuteInst for NoInst {
    #[inline(always)]
    unsafe fn execute(_: &mut HotState, _: &mut DispatchContext, _: bool) -> Transfer {
        Transfer::FallThrough
    }
}

/// The generic handler. Executes `First` and, if that falls through, `Second`.
///
/// If `FUSED` is set, the result of `First` is stored to its register only when `Second` takes the
/// slow path, where the runtime reads it.
pub(super) unsafe fn run_handler<First: ExecuteInst, Second: ExecuteInst, const FUSED: bool>(
    ip: *const Instruction,
    frame: *mut Word,
    word: Word,
    context: &mut DispatchContext,
    fuel: i64,
    remaining_depth: usize,
    float: f64,
) -> Exit {
    let accumulators = Accumulators { word, float };
    let mut state = HotState { ip, frame, fuel, remaining_depth, accumulators };
    // SAFETY: the verifier selected this handler for the variants of these instructions.
    unsafe {
        match First::execute(&mut state, context, !FUSED) {
            Transfer::FallThrough => match Second::execute(&mut state, context, true) {
                Transfer::FallThrough => state.dispatch_next(context),
                Transfer::SlowPath if FUSED => {
                    std::hint::cold_path();
                    *frame.add((*ip).c as usize) = state.accumulators.word;
                    state.dispatch_or_exit(Transfer::SlowPath, context)
                }
                transfer => state.dispatch_or_exit(transfer, context),
            },
            transfer => state.dispatch_or_exit(transfer, context),
        }
    }
}

/// Saves the hot state. It has the signature of a handler, so that handlers can tail-call it.
#[cold]
#[inline(never)]
fn exit_to_runtime(
    ip: *const Instruction,
    frame: *mut Word,
    word: Word,
    context: &mut DispatchContext,
    fuel: i64,
    remaining_depth: usize,
    float: f64,
) -> Exit {
    let accumulators = Accumulators { word, float };
    context.save_state(HotState { ip, frame, fuel, remaining_depth, accumulators });
    // Propagating a constant result into the callers would move their calls out of tail position.
    std::hint::black_box(Exit::ToRuntime)
}

/// Each unsafe method requires and preserves the invariants of [`HotState`].
impl HotState {
    #[inline(always)]
    unsafe fn call_handler(self, handler: Handler, context: &mut DispatchContext) -> Exit {
        let Accumulators { word, float } = self.accumulators;
        // SAFETY: the caller guarantees that `handler` is valid for the instruction at `ip`.
        unsafe {
            handler(self.ip, self.frame, word, context, self.fuel, self.remaining_depth, float)
        }
    }

    #[inline(always)]
    unsafe fn dispatch(self, context: &mut DispatchContext) -> Exit {
        // SAFETY: `ip` points to an instruction, and the verifier selected its handler.
        unsafe { self.call_handler((*self.ip).handler, context) }
    }

    /// Continues at `ip`, by a tail call or through the dispatch loop.
    #[inline(always)]
    unsafe fn dispatch_next(self, context: &mut DispatchContext) -> Exit {
        if cfg!(sibling_calls) {
            // SAFETY: the caller guarantees the invariants.
            return unsafe { self.dispatch(context) };
        }
        context.save_state(self);
        Exit::ToDispatchLoop
    }

    #[inline(always)]
    unsafe fn dispatch_or_exit(self, transfer: Transfer, context: &mut DispatchContext) -> Exit {
        // SAFETY: the caller guarantees the invariants, and `exit_to_runtime` is valid for every
        // instruction.
        match transfer {
            Transfer::SlowPath | Transfer::OutOfFuel => unsafe {
                self.call_handler(exit_to_runtime, context)
            },
            _ => unsafe { self.dispatch_next(context) },
        }
    }

    /// Returns an operand's value. In mode `R`, `field` must be inside the register window.
    #[inline(always)]
    unsafe fn read_operand(self, mode: OperandMode, bank: Bank, field: Word) -> Word {
        match (mode, bank) {
            // SAFETY: the register window is inside the stack.
            (R, _) => unsafe { *self.frame.add(field as usize) },
            (A, Bank::Word) => self.accumulators.word,
            (A, Bank::Float) => self.accumulators.float.to_bits(),
            _ => field,
        }
    }

    /// Jumps to `target`, which must point to an instruction, and charges `fuel_cost`.
    #[inline(always)]
    unsafe fn jump_to(&mut self, target: *const Instruction, fuel_cost: i32) -> Transfer {
        self.ip = target;
        self.fuel = self.fuel.wrapping_sub(fuel_cost.into());
        if self.fuel < 0 { Transfer::OutOfFuel } else { Transfer::Jump }
    }

    /// Pushes a frame just above `link`, the call's register `c`, and jumps to `target`.
    ///
    /// Arguments after the first two must already be in the callee's registers. Takes the slow path
    /// if the stack is full or the call depth limit is reached.
    #[inline(always)]
    unsafe fn push_frame(
        &mut self,
        link: *mut Word,
        (first_arg, second_arg): (Word, Option<Word>),
        target: *const Instruction,
        context: &mut DispatchContext,
    ) -> Transfer {
        if link >= context.frame_limit || self.remaining_depth == 0 {
            return Transfer::SlowPath;
        }
        self.remaining_depth -= 1;
        // SAFETY: the new frame is at most `frame_limit`, so it has at least two registers.
        unsafe {
            let Instruction { c, extra: fuel_cost, .. } = *self.ip;
            let return_offset = self.ip.add(1).addr() - context.code_base.addr();
            *link = Word::from(!c) << 32 | return_offset as Word;
            self.frame = link.add(1);
            *self.frame = first_arg;
            self.accumulators.word = first_arg;
            if let Some(second_arg) = second_arg {
                *self.frame.add(1) = second_arg;
            }
            self.jump_to(target, fuel_cost)
        }
    }

    /// Overwrites the link word with `result` and returns to the caller. In `main`, takes the slow
    /// path instead.
    #[inline(always)]
    unsafe fn pop_frame(&mut self, result: Word, context: &mut DispatchContext) -> Transfer {
        // SAFETY: by invariant 3, a non-zero link word encodes a valid return address and the
        // caller's frame.
        unsafe {
            let link_slot = self.frame.sub(1);
            let fuel_cost = (*self.ip).extra;
            let link = *link_slot;
            if link == 0 {
                return Transfer::SlowPath;
            }
            let return_address = context.code_base.byte_add(link as u32 as usize);
            self.remaining_depth += 1;
            *link_slot = result;
            self.accumulators.word = result;
            self.frame = self.frame.offset((link as i64 >> 32) as isize);
            self.jump_to(return_address, fuel_cost)
        }
    }
}
