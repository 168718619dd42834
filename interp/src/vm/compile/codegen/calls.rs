//! The calling convention, for direct calls, closure calls and tail calls.
//!
//! Arguments are passed in the first registers of the callee's frame, and the first argument is
//! also in the word accumulator. The first argument of a closure entry is the closure.

use imp_analysis::sequentialize_parallel_copy;
use imp_ir::FuncId;

use super::CodeGenerator;
use crate::vm::compile::select::SelectedInst;
use crate::vm::executor::{OperandSource, Register};
use crate::vm::operations::{Bank, Opcode};
use crate::vm::program::Location;
use crate::vm::word::Word;

impl CodeGenerator<'_> {
    /// Emits a direct call. The call instruction itself passes the first two of `args`.
    pub(super) fn emit_call(&mut self, callee: FuncId, args: &[Location], dest: Option<Register>) {
        let first = args.first().map_or(0, |&first| self.materialise_in_register(first));
        let result = self.allocate_temporary();
        for (&arg, param) in args.iter().zip(result + 1..).skip(2) {
            self.emitter.emit_move(param, arg);
        }
        let first = self.emitter.select_source(Location::Register(first), Bank::Word);
        let inst = match args.get(1) {
            Some(&second) => {
                let second = self.emitter.select_source(second, Bank::Word);
                SelectedInst::new(Opcode::CallTwo, first, second)
            }
            None => SelectedInst::new(Opcode::Call, first, OperandSource::UNUSED),
        };
        self.emitter.emit_direct_call(inst, callee, result);
        self.bind_call_result(result, dest);
    }

    /// Emits a call to the closure `args[0]`, which the call instruction itself passes.
    pub(super) fn emit_apply(&mut self, args: &[Location], dest: Option<Register>) {
        let closure = self.materialise_in_register(args[0]);
        let result = self.allocate_temporary();
        for (&arg, param) in args.iter().zip(result + 1..).skip(1) {
            self.emitter.emit_move(param, arg);
        }
        self.emitter.emit_call(self.build_apply(Opcode::Apply, closure, args), result);
        self.bind_call_result(result, dest);
    }

    pub(super) fn emit_tail_call(&mut self, callee: FuncId, args: &[Location]) {
        self.frame_size = self.frame_size.max(args.len() as Register);
        self.move_tail_call_args(args, 0);
        // A self-move loads the first argument into the accumulator if it is not already there.
        let first = Location::Register(0);
        if !args.is_empty()
            && self.emitter.select_source(first, Bank::Word) == OperandSource::Register(0)
        {
            self.emitter.emit_move(0, first);
        }
        self.emitter.emit_tail_call(callee);
    }

    pub(super) fn emit_tail_apply(&mut self, args: &[Location]) {
        self.frame_size = self.frame_size.max(args.len() as Register);
        let mut closure = self.materialise_in_register(args[0]);
        // `TailApply` moves the closure to register 0. If an argument would clobber it first, it
        // must be part of the parallel copy instead.
        if (1..args.len()).contains(&(closure as usize)) {
            self.move_tail_call_args(args, 0);
            closure = 0;
        } else {
            self.move_tail_call_args(args, 1);
        }
        self.emitter.emit_exit(self.build_apply(Opcode::TailApply, closure, args));
    }

    /// Binds the virtual register `dest` to the call result in frame register `result`.
    fn bind_call_result(&mut self, result: Register, dest: Option<Register>) {
        let Some(dest) = dest.map(|dest| dest as usize) else { return };
        if self.is_nonlocal[dest] {
            self.emitter.emit_move(self.register_map[dest], Location::Register(result));
        } else {
            self.register_map[dest] = result;
        }
    }

    fn build_apply(&self, opcode: Opcode, closure: Register, args: &[Location]) -> SelectedInst {
        let closure = self.emitter.select_source(Location::Register(closure), Bank::Word);
        SelectedInst::new(opcode, closure, OperandSource::Immediate(args.len() as Word - 1))
    }

    /// Emits a parallel copy of `args[i]` to register `i`, for each `i` from `start_index`.
    fn move_tail_call_args(&mut self, args: &[Location], start_index: usize) {
        let moves: Vec<_> =
            (start_index..args.len()).rev().map(|index| (index as Register, args[index])).collect();
        let scratch = self.allocate_temporary();
        for (dest, source) in sequentialize_parallel_copy(&moves, |_| scratch) {
            self.emitter.emit_move(dest, source);
        }
    }
}
