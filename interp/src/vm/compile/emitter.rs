//! Emits bytecode, and tracks metadata, fuel, jump fixups and the contents of the accumulators.
//!
//! Only taken jumps, calls and returns update the fuel counter. Each program point has a static
//! *pending fuel*: the number of IR instructions executed but not yet charged. A jump charges the
//! pending fuel at its source minus the pending fuel at its target, so the exact instruction count
//! can be recovered at any program point.

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, FuncId, IBig, Inst};

use super::select::SelectedInst;
use crate::vm::classes::ClassTable;
use crate::vm::executor::{BytecodeBuilder, OperandSource, Register};
use crate::vm::heap::AllocationSite;
use crate::vm::operations::{Bank, Opcode};
use crate::vm::program::{InstMetadata, Location, Origin, Program, SlowPath};

/// Maximum pending fuel at a fall-through edge. Above it, an explicit jump charges the fuel, so
/// that a run stops soon after its step limit.
const MAX_PENDING_FUEL: u32 = 64;

/// Maximum number of bytecode instructions that one unit of fuel covers. A longer expansion of one
/// IR instruction is charged as work.
const MAX_INSTS_PER_FUEL_UNIT: u32 = 64;

/// The start of an emitted block.
#[derive(Clone, Copy, Default)]
struct Label {
    pc: usize,
    pending_fuel: u32,
}

pub(super) struct Emitter {
    builder: BytecodeBuilder,
    metadata: Vec<InstMetadata>,
    operand_pool: Vec<Location>,
    allocation_sites: Vec<AllocationSite>,
    /// The metadata for the next instruction.
    current: InstMetadata,
    /// Whether control can fall through to the next instruction.
    falls_through: bool,
    /// For each [`Bank`], the register whose value is also in the accumulator.
    accumulators: [Option<Register>; 2],
    /// The destination of the last instruction, if only the next LIR instruction reads it.
    fusable_result: Option<Register>,
    /// The number of instructions emitted since fuel was last added or work was last charged.
    uncharged_inst_count: u32,
    labels: SecondaryMap<Block, Option<Label>>,
    jump_fixups: Vec<(usize, Block)>,
    entry_pcs: SecondaryMap<FuncId, usize>,
    call_fixups: Vec<(usize, FuncId)>,
}

impl Emitter {
    pub fn new() -> Emitter {
        let origin =
            Origin { func: FuncId::from_u32(0), inst: Inst::from_u32(0), inlined_at: None };
        Emitter {
            builder: BytecodeBuilder::default(),
            metadata: Vec::new(),
            operand_pool: Vec::new(),
            allocation_sites: Vec::new(),
            current: InstMetadata {
                origin,
                slow_path: SlowPath::Execute,
                operands: 0..0,
                frame_size: 0,
                pending_fuel: 0,
            },
            falls_through: false,
            accumulators: [None; 2],
            fusable_result: None,
            uncharged_inst_count: 0,
            labels: SecondaryMap::new(),
            jump_fixups: Vec::new(),
            entry_pcs: SecondaryMap::new(),
            call_fixups: Vec::new(),
        }
    }

    /// Starts the code for `origin.func` and returns its entry pc. If `is_direct_entry`, direct
    /// calls are linked to it; otherwise it is a closure entry.
    pub fn start_function(&mut self, origin: Origin, is_direct_entry: bool) -> usize {
        if is_direct_entry {
            self.entry_pcs[origin.func] = self.builder.next_pc();
        }
        self.current.origin = origin;
        self.current.pending_fuel = 0;
        self.uncharged_inst_count = 0;
        self.builder.next_pc()
    }

    /// Emits a jump that is taken if `depth` more frames would exceed the call depth limit, and
    /// returns its pc. It must be the first instruction of a function.
    pub fn emit_depth_guard(&mut self, depth: u32) -> usize {
        let depth = OperandSource::Immediate(depth.into());
        self.emit(SelectedInst::unary(Opcode::IfNearDepthLimit, depth), 0, SlowPath::Execute)
    }

    /// Makes the guard at `guard_pc` jump to the next instruction. It has no fuel cost.
    pub fn patch_depth_guard(&mut self, guard_pc: usize) {
        self.builder.set_target(guard_pc, self.builder.next_pc());
    }

    /// Starts a function body. By the calling convention, the first argument is in the accumulator.
    pub fn start_body(&mut self, has_params: bool) {
        self.current.pending_fuel = 0;
        self.falls_through = true;
        self.accumulators = [if has_params { Some(0) } else { None }, None];
    }

    pub fn start_block(&mut self, block: Block, is_join: bool) {
        if self.falls_through && self.current.pending_fuel > MAX_PENDING_FUEL {
            self.emit_goto(block);
        }
        if !self.falls_through {
            self.current.pending_fuel = 0;
        }
        if is_join {
            self.accumulators = [None; 2];
        }
        let pending_fuel = self.current.pending_fuel;
        self.labels[block] = Some(Label { pc: self.builder.next_pc(), pending_fuel });
        self.falls_through = true;
    }

    pub fn is_emitted(&self, block: Block) -> bool {
        self.labels[block].is_some()
    }

    pub fn add_pending_fuel(&mut self, fuel_cost: u32) {
        self.current.pending_fuel += fuel_cost;
        if fuel_cost > 0 {
            self.uncharged_inst_count = 0;
        }
    }

    /// Sets the slow-path metadata for the instructions that are emitted next.
    pub fn set_metadata(&mut self, origin: Origin, operands: &[Location], frame_size: Register) {
        let start = self.operand_pool.len() as u32;
        self.operand_pool.extend_from_slice(operands);
        let operands = start..self.operand_pool.len() as u32;
        self.current = InstMetadata { origin, operands, frame_size, ..self.current };
    }

    /// Registers `site` and returns the index by which bytecode refers to it.
    pub fn add_allocation_site(&mut self, site: AllocationSite) -> i32 {
        self.allocation_sites.push(site);
        self.allocation_sites.len() as i32 - 1
    }

    /// Emits `inst` with register `c` and returns its pc. Does not update the accumulator state.
    pub fn emit(&mut self, inst: SelectedInst, c: Register, slow_path: SlowPath) -> usize {
        if self.uncharged_inst_count == MAX_INSTS_PER_FUEL_UNIT {
            self.uncharged_inst_count = 0;
            let charge_work = SlowPath::ChargeWork(MAX_INSTS_PER_FUEL_UNIT);
            self.emit(SelectedInst::CALL_RUNTIME, 0, charge_work);
        }
        self.uncharged_inst_count += 1;
        let pc = self.builder.next_pc();
        self.metadata.push(InstMetadata { slow_path, ..self.current.clone() });
        self.builder.push(inst.opcode, inst.a, inst.b, c);
        self.builder.set_extra(pc, inst.extra);
        if let Some(result) = self.fusable_result.take() {
            let accumulator = OperandSource::Accumulator(result);
            let reads_result_once = (inst.a == accumulator) != (inst.b == accumulator);
            // A `Move` may be only the first of several instructions for one LIR instruction.
            if reads_result_once && result != c && inst.opcode != Opcode::Move {
                self.builder.mark_last_pair_fusable();
            }
        }
        pc
    }

    /// Emits `inst`, which writes its result to `dest` and to an accumulator.
    pub fn emit_assignment(&mut self, inst: SelectedInst, dest: Register) {
        self.emit(inst, dest, SlowPath::Execute);
        self.accumulators = self.accumulators.map(|cached| cached.filter(|&cached| cached != dest));
        self.accumulators[inst.opcode.result_bank() as usize] = Some(dest);
    }

    /// Records that only the next LIR instruction reads `register`, which was just assigned.
    pub fn mark_result_fusable(&mut self, register: Register) {
        self.fusable_result = Some(register);
    }

    pub fn emit_move(&mut self, dest: Register, source: Location) {
        let source = self.select_source(source, Bank::Word);
        self.emit_assignment(SelectedInst::unary(Opcode::Move, source), dest);
    }

    /// Returns the cheapest way for the next instruction to read `location`.
    pub fn select_source(&self, location: Location, bank: Bank) -> OperandSource {
        match location {
            Location::Register(register) if self.accumulators[bank as usize] == Some(register) => {
                OperandSource::Accumulator(register)
            }
            Location::Register(register) => OperandSource::Register(register),
            Location::Constant(word) => OperandSource::Immediate(word),
        }
    }

    /// Emits `inst`, which may jump to `target`.
    pub fn emit_jump(&mut self, inst: SelectedInst, slow_path: SlowPath, target: Block) {
        let pc = self.emit(inst, 0, slow_path);
        self.jump_fixups.push((pc, target));
    }

    pub fn emit_goto(&mut self, target: Block) {
        self.emit_jump(SelectedInst::GOTO, SlowPath::Execute, target);
        self.falls_through = false;
    }

    pub fn emit_direct_call(&mut self, inst: SelectedInst, callee: FuncId, dest: Register) {
        let pc = self.emit_call(inst, dest);
        self.call_fixups.push((pc, callee));
    }

    /// Emits the call instruction `inst`, without a static target, and returns its pc.
    pub fn emit_call(&mut self, inst: SelectedInst, dest: Register) -> usize {
        let pc = self.emit_and_charge_fuel(inst, dest);
        self.accumulators = [Some(dest), None];
        pc
    }

    /// Emits a jump to the entry of `callee`, which reuses the current frame.
    pub fn emit_tail_call(&mut self, callee: FuncId) {
        self.emit_direct_call(SelectedInst::GOTO, callee, 0);
        self.falls_through = false;
    }

    /// Emits `inst`, which leaves the function or terminates the run.
    pub fn emit_exit(&mut self, inst: SelectedInst) {
        self.emit_and_charge_fuel(inst, 0);
        self.falls_through = false;
    }

    /// Emits `inst` with all pending fuel as its cost, and returns its pc.
    fn emit_and_charge_fuel(&mut self, inst: SelectedInst, c: Register) -> usize {
        let pc = self.emit(inst.with_extra(self.current.pending_fuel as i32), c, SlowPath::Execute);
        self.current.pending_fuel = 0;
        pc
    }

    /// Patches the target and fuel cost of each jump in the current function body.
    pub fn finish_body(&mut self) {
        for (pc, target) in self.jump_fixups.drain(..) {
            let label = self.labels[target].expect("a jump targets a block of the same function");
            let fuel_cost = self.metadata[pc].pending_fuel as i32 - label.pending_fuel as i32;
            self.builder.set_target(pc, label.pc);
            self.builder.set_extra(pc, fuel_cost);
        }
        self.labels.clear();
    }

    /// Links the direct calls, verifies the bytecode and returns the program.
    pub fn finish(
        mut self,
        main: FuncId,
        inlined_calls: Vec<Origin>,
        big_constants: Vec<IBig>,
        classes: ClassTable,
    ) -> Program {
        for (pc, callee) in self.call_fixups {
            self.builder.set_target(pc, self.entry_pcs[callee]);
        }
        Program {
            bytecode: self.builder.verify(),
            metadata: self.metadata,
            operand_pool: self.operand_pool,
            inlined_calls,
            big_constants,
            classes,
            allocation_sites: self.allocation_sites.into(),
            entry_pc: self.entry_pcs[main],
        }
    }
}
