//! Translates LIR to bytecode, and allocates frame registers to the virtual registers.
//!
//! A frame contains the parameters, then the non-local registers, then one temporary for each
//! block-local definition of the current block. A callee's frame starts directly above the register
//! that receives the call's result.

mod allocation;
mod calls;
mod tagged;

use cranelift_entity::EntityRef;
use imp_ir::{Block, Op};
use smallvec::SmallVec;

pub(super) use self::tagged::ModuleInfo;
use super::emitter::Emitter;
use super::lir::{LirFunction, LirInst, LirOp};
use super::select::{self, SelectedInst};
use crate::vm::executor::{OperandSource, Register};
use crate::vm::operations::{Bank, Opcode};
use crate::vm::program::{Location, SlowPath};
use crate::vm::word::Word;

const ZERO: Location = Location::Constant(0);

struct CodeGenerator<'a> {
    module_info: &'a ModuleInfo<'a>,
    is_nonlocal: &'a [bool],
    /// The frame register currently allocated to each virtual register.
    register_map: Vec<Register>,
    first_temporary: Register,
    /// The number of frame registers in use, which is also the next free register.
    frame_size: Register,
    emitter: &'a mut Emitter,
}

/// Emits the bytecode for `func`, whose non-local registers are given by `is_nonlocal`.
pub(super) fn generate_bytecode(
    func: &LirFunction,
    is_nonlocal: &[bool],
    module_info: &ModuleInfo,
    emitter: &mut Emitter,
) {
    let mut register_map: Vec<Register> = (0..func.register_count).collect();
    let mut frame_size = func.param_count;
    for register in func.param_count as usize..register_map.len() {
        if is_nonlocal[register] {
            register_map[register] = frame_size;
            frame_size += 1;
        }
    }
    emitter.start_body(func.param_count > 0);
    let mut generator = CodeGenerator {
        module_info,
        is_nonlocal,
        register_map,
        first_temporary: frame_size,
        frame_size,
        emitter,
    };
    // Skip the label of the entry block, which has no predecessors.
    let mut insts = &func.insts[1..];
    while let [inst, rest @ ..] = insts {
        if let Some(after_branch) = generator.try_emit_fused_branch(insts) {
            insts = after_branch;
        } else {
            generator.emit_inst(inst, find_fallthrough(rest));
            insts = rest;
        }
    }
    emitter.finish_body();
}

impl CodeGenerator<'_> {
    /// If `insts` starts with a condition, an optional `not`, and a branch that is their only user,
    /// emits them as one compare-and-branch and returns the remaining instructions.
    fn try_emit_fused_branch<'i>(&mut self, insts: &'i [LirInst]) -> Option<&'i [LirInst]> {
        let [condition, second, ..] = insts else { return None };
        let LirInst { op: LirOp::Ir(op), only_used_by_next: true, is_int, .. } = *condition else {
            return None;
        };
        let is_negated = second.op == LirOp::Ir(Op::Not) && second.only_used_by_next;
        let (fused, rest) = insts.split_at(2 + usize::from(is_negated));
        let LirOp::Ir(Op::Branch([if_true, if_false])) = fused.last()?.op else { return None };
        let unused = OperandSource::UNUSED;
        if op != Op::Not && select::select_condition(op, is_int, unused, unused, None).is_none() {
            return None;
        }
        let args = self.begin_inst(condition);
        for inst in &fused[1..] {
            self.emitter.add_pending_fuel(inst.fuel_cost);
        }
        let targets = if is_negated { [if_false, if_true] } else { [if_true, if_false] };
        let fallthrough = find_fallthrough(rest);
        match *args {
            [a, b] => self.emit_branch(op, is_int, [a, b], targets, fallthrough),
            _ => self.emit_branch(Op::Eq, false, [args[0], ZERO], targets, fallthrough),
        }
        Some(rest)
    }

    /// Records the fuel cost and slow-path metadata of `inst`, and returns its operands with
    /// virtual registers replaced by frame registers.
    fn begin_inst(&mut self, inst: &LirInst) -> SmallVec<[Location; 4]> {
        let map_operand = |&arg: &Location| match arg {
            Location::Register(register) => {
                Location::Register(self.register_map[register as usize])
            }
            constant => constant,
        };
        let args: SmallVec<_> = inst.args.iter().map(map_operand).collect();
        self.emitter.add_pending_fuel(inst.fuel_cost);
        self.emitter.set_metadata(inst.origin, &args, self.frame_size);
        args
    }

    /// Emits `inst`. `fallthrough` is the block that starts directly after it, if any.
    fn emit_inst(&mut self, inst: &LirInst, fallthrough: Option<Block>) {
        if let LirOp::Label { block, is_join } = inst.op {
            self.frame_size = self.first_temporary;
            return self.emitter.start_block(block, is_join);
        }
        let args = self.begin_inst(inst);
        match (inst.op, &args[..]) {
            (LirOp::CheckInit(var), &[flag, min_flag]) => {
                let check = self.build_binary(Opcode::CheckInitFlag, flag, min_flag);
                self.emitter.emit(check, 0, SlowPath::ReportUninitialised(var));
            }
            (LirOp::LoadCapture, &[closure, index]) => {
                let load = self.build_binary(Opcode::LoadCapture, closure, index);
                let dest = self.allocate_dest(inst.dest.expect("`LoadCapture` has a destination"));
                self.emitter.emit_assignment(load, dest);
            }
            (LirOp::CountBlock, &[counter]) => {
                let increment = self.build_unary(Opcode::CountBlock, counter);
                self.emitter.emit(increment, 0, SlowPath::Execute);
            }
            (LirOp::Ir(Op::Jump(target)), _) if Some(target) == fallthrough => {}
            (LirOp::Ir(Op::Jump(target)), _) => self.emitter.emit_goto(target),
            (LirOp::Ir(Op::Branch(targets)), &[condition]) => {
                self.emit_branch(Op::Ne, false, [condition, ZERO], targets, fallthrough);
            }
            (LirOp::Ir(Op::Return), results) => {
                let result = results.first().copied().unwrap_or(ZERO);
                self.emitter.emit_exit(self.build_unary(Opcode::Return, result));
            }
            (LirOp::Ir(Op::Call(callee)), args) => self.emit_call(callee, args, inst.dest),
            (LirOp::Ir(Op::TailCall(callee)), args) => self.emit_tail_call(callee, args),
            (LirOp::Ir(Op::Apply), args) => self.emit_apply(args, inst.dest),
            (LirOp::Ir(Op::TailApply), args) => self.emit_tail_apply(args),
            (LirOp::Ir(op), _) if op.is_terminator() => {
                self.emitter.emit_exit(SelectedInst::CALL_RUNTIME);
            }
            (LirOp::Ir(op), args) => self.emit_operation(inst, op, args),
            _ => unreachable!("a LIR instruction has the correct operand count"),
        }
    }

    /// Emits `inst`, which is `op(args)` and does not transfer control.
    fn emit_operation(&mut self, inst: &LirInst, op: Op, args: &[Location]) {
        let Some(dest) = inst.dest else {
            let (selected, c) = self.select_side_effect(op, args);
            self.emitter.emit(selected, c, SlowPath::Execute);
            return;
        };
        let selected = self
            .select_allocation(inst.origin, op, args)
            .or_else(|| self.select_tagged(op, args))
            .unwrap_or_else(|| self.select_value(op, inst.is_int, args));
        let dest = self.allocate_dest(dest);
        self.emitter.emit_assignment(selected, dest);
        // Float handlers return the hardware's NaN payload, which only `float2bits` can observe.
        if self.module_info.observes_float_bits
            && matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv)
        {
            let canonicalize = self.build_unary(Opcode::CanonicalizeNan, Location::Register(dest));
            self.emitter.emit_assignment(canonicalize, dest);
        }
        if inst.only_used_by_next {
            self.emitter.mark_result_fusable(dest);
        }
    }

    /// Selects the instruction for `op(args)`, which has a result.
    fn select_value(&mut self, op: Op, is_int: bool, args: &[Location]) -> SelectedInst {
        match (op, args) {
            (Op::Copy | Op::CharToInt | Op::BitsToFloat | Op::FloatToBits, &[a]) => {
                self.build_unary(Opcode::Move, a)
            }
            (Op::IntToChar, &[a]) => self.build_unary(Opcode::IntToChar, a),
            (Op::Length, &[a]) => self.build_unary(Opcode::Length, a),
            (Op::Not, &[a]) => self.build_binary(Opcode::Eq, a, ZERO),
            (Op::GetGlobal(global), _) => {
                self.build_unary(Opcode::GetGlobal, Location::Constant(global.index() as Word))
            }
            (Op::Load, &[pointer]) => self.build_binary(Opcode::Load, pointer, ZERO),
            (Op::Load, &[pointer, offset]) => self.build_binary(Opcode::Load, pointer, offset),
            (_, &[a, b]) => {
                let [a, b] = self.select_sources(op, [a, b]);
                match select::select_binary(op, is_int, a, b) {
                    Some(inst) => self.legalise_inst(inst),
                    None => SelectedInst::CALL_RUNTIME,
                }
            }
            _ => SelectedInst::CALL_RUNTIME,
        }
    }

    /// Selects the instruction for `op(args)`, which has no result, and its register `c`.
    fn select_side_effect(&mut self, op: Op, args: &[Location]) -> (SelectedInst, Register) {
        let (opcode, c, a, b) = match (op, args) {
            (Op::Assert | Op::Assume, &[condition]) => {
                return (self.build_unary(Opcode::Guard, condition), 0);
            }
            (Op::Free, &[pointer]) => return (self.build_unary(Opcode::Free, pointer), 0),
            (Op::SetGlobal(global), &[value]) => {
                let index = Location::Constant(global.index() as Word);
                (Opcode::SetGlobal, Location::Register(0), value, index)
            }
            (Op::SetIndex, &[array, index @ Location::Constant(_), value]) => {
                (Opcode::SetIndexReversed, array, value, index)
            }
            (Op::SetIndex, &[array, index, value]) => (Opcode::SetIndex, array, index, value),
            (Op::Store, &[pointer, value]) => (Opcode::StoreReversed, pointer, value, ZERO),
            (Op::Store, &[pointer, value, offset @ Location::Constant(_)]) => {
                (Opcode::StoreReversed, pointer, value, offset)
            }
            (Op::Store, &[pointer, value, offset]) => (Opcode::Store, pointer, offset, value),
            _ => return (SelectedInst::CALL_RUNTIME, 0),
        };
        let c = self.materialise_in_register(c);
        (self.build_binary(opcode, a, b), c)
    }

    /// Emits a branch on the condition `op(args)`. If neither target is `fallthrough`, a backward
    /// edge is predicted taken and gets the conditional jump.
    fn emit_branch(
        &mut self,
        op: Op,
        is_int: bool,
        args: [Location; 2],
        [if_true, if_false]: [Block; 2],
        fallthrough: Option<Block>,
    ) {
        let should_invert = Some(if_true) == fallthrough
            || Some(if_false) != fallthrough && self.emitter.is_emitted(if_false);
        let (taken, not_taken) =
            if should_invert { (if_false, if_true) } else { (if_true, if_false) };
        let jump_if = !should_invert;
        let [a, b] = self.select_sources(op, args);
        let inst = select::select_condition(op, is_int, a, b, Some(jump_if));
        let inst = self.legalise_inst(inst.expect("`op` is a condition"));
        self.emitter.emit_jump(inst, SlowPath::JumpIf(jump_if), taken);
        if Some(not_taken) != fallthrough {
            self.emitter.emit_goto(not_taken);
        }
    }

    fn select_sources(&self, op: Op, args: [Location; 2]) -> [OperandSource; 2] {
        let bank = select::get_operand_bank(op);
        args.map(|arg| self.emitter.select_source(arg, bank))
    }

    fn build_unary(&self, opcode: Opcode, operand: Location) -> SelectedInst {
        SelectedInst::unary(opcode, self.emitter.select_source(operand, Bank::Word))
    }

    fn build_binary(&mut self, opcode: Opcode, a: Location, b: Location) -> SelectedInst {
        let [a, b] = [a, b].map(|arg| self.emitter.select_source(arg, Bank::Word));
        self.legalise_inst(SelectedInst::new(opcode, a, b))
    }

    /// Moves an immediate operand `a` into a register. The move clobbers the word accumulator, so
    /// the source of `b` is selected again.
    fn legalise_inst(&mut self, inst: SelectedInst) -> SelectedInst {
        let OperandSource::Immediate(word) = inst.a else { return inst };
        let a = Location::Register(self.materialise_in_register(Location::Constant(word)));
        let bank = inst.opcode.operand_bank();
        let b = match inst.b {
            OperandSource::Accumulator(register) => {
                self.emitter.select_source(Location::Register(register), bank)
            }
            other => other,
        };
        SelectedInst { a: self.emitter.select_source(a, bank), b, ..inst }
    }

    /// Returns a register that contains `location`, emitting a move if it is a constant.
    fn materialise_in_register(&mut self, location: Location) -> Register {
        if let Location::Register(register) = location {
            return register;
        }
        let register = self.allocate_temporary();
        self.emitter.emit_move(register, location);
        register
    }

    /// Returns the frame register for a new definition of the virtual register `dest`.
    fn allocate_dest(&mut self, dest: Register) -> Register {
        if !self.is_nonlocal[dest as usize] {
            self.register_map[dest as usize] = self.allocate_temporary();
        }
        self.register_map[dest as usize]
    }

    fn allocate_temporary(&mut self) -> Register {
        self.frame_size += 1;
        self.frame_size - 1
    }
}

/// Returns the block that starts at the first of `insts`, if that is a label.
fn find_fallthrough(insts: &[LirInst]) -> Option<Block> {
    if let LirOp::Label { block, .. } = insts.first()?.op { Some(block) } else { None }
}
