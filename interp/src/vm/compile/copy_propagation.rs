//! Copy propagation and address-mode folding over extended basic blocks.
//!
//! ```text
//! v = i; q = ptradd(p, v); x = load(q)    becomes    v = i; q = ptradd(p, i); x = load(p, i)
//! t = i + 1; i = t                        becomes    i = i + 1; t = i
//! ```
//!
//! Dead code elimination then removes the unused copies and `ptradd`s. All facts are invalidated at
//! a join point. A block whose only predecessor is a jump directly before it is merged into that
//! predecessor.

use cranelift_entity::EntityRef;
use imp_ir::Op;

use super::lir::{LirFunction, LirInst, LirOp};
use crate::vm::program::Location;

/// The most recent definition of a register.
#[derive(Clone, Copy)]
enum Definition {
    Unknown,
    Copy(Location),
    PtrAdd { pointer: Location, offset: Location },
}

/// The definitions that are available at the current instruction. Each has a timestamp, and is
/// killed when one of its operands gets a definition with a later timestamp.
struct AvailableDefinitions {
    /// The timestamp and definition of each register.
    definitions: Vec<(u32, Definition)>,
    timestamp: u32,
    last_join_timestamp: u32,
}

pub(super) fn propagate_copies(func: &mut LirFunction) {
    merge_blocks(func);
    let is_nonlocal = func.find_nonlocal_registers();
    let definitions = vec![(0, Definition::Unknown); func.register_count as usize];
    let mut available = AvailableDefinitions { definitions, timestamp: 0, last_join_timestamp: 0 };
    let mut previous: Option<&mut LirInst> = None;
    for inst in &mut func.insts {
        available.simplify_inst(inst);
        // Reverse a copy from a temporary, so that the copy becomes dead.
        if let (LirOp::Ir(Op::Copy), Some(dest), Some(previous)) =
            (inst.op, inst.dest, &mut previous)
            && let Some(temporary) = previous.dest
            && inst.args[0] == Location::Register(temporary)
            && is_nonlocal[dest as usize]
            && !is_nonlocal[temporary as usize]
        {
            previous.dest = Some(dest);
            inst.dest = Some(temporary);
            inst.args[0] = Location::Register(dest);
            available.record_definition(previous);
        }
        available.record_definition(inst);
        if inst.op != LirOp::Ir(Op::Nop) {
            previous = Some(inst);
        }
    }
}

/// Computes `is_join` for each label, and removes each jump to a following non-join block.
fn merge_blocks(func: &mut LirFunction) {
    let mut predecessor_counts = vec![0u32; func.block_count];
    for target in func.insts.iter().flat_map(LirInst::targets) {
        predecessor_counts[target.index()] += 1;
    }
    for index in 1..func.insts.len() {
        let [terminator, label] = &mut func.insts[index - 1..=index] else {
            unreachable!("the slice has two elements")
        };
        let LirOp::Label { block, is_join } = &mut label.op else { continue };
        *is_join = predecessor_counts[block.index()] != 1 || !terminator.targets().contains(block);
        if !*is_join && matches!(terminator.op, LirOp::Ir(Op::Jump(_))) {
            terminator.replace_with_nop();
            label.replace_with_nop();
        }
    }
}

impl AvailableDefinitions {
    /// Returns the definition of `location`, or `Unknown` if it has been killed.
    fn get_definition(&self, location: Location) -> Definition {
        let Location::Register(register) = location else { return Definition::Unknown };
        let (timestamp, definition) = self.definitions[register as usize];
        let is_unchanged = |operand| match operand {
            Location::Register(register) => self.definitions[register as usize].0 < timestamp,
            Location::Constant(_) => true,
        };
        let is_valid = match definition {
            Definition::Unknown => false,
            Definition::Copy(source) => is_unchanged(source),
            Definition::PtrAdd { pointer, offset } => is_unchanged(pointer) && is_unchanged(offset),
        };
        if is_valid && timestamp > self.last_join_timestamp {
            definition
        } else {
            Definition::Unknown
        }
    }

    /// Propagates copies into the operands of `inst`, then folds offsets and constant conditions.
    fn simplify_inst(&mut self, inst: &mut LirInst) {
        use Location::{Constant, Register};
        for arg in &mut inst.args {
            if let Definition::Copy(source) = self.get_definition(*arg) {
                *arg = source;
            }
        }
        match (inst.op, &inst.args[..]) {
            (LirOp::Label { is_join: true, .. }, _) => self.last_join_timestamp = self.timestamp,
            (LirOp::Ir(Op::Load | Op::Store), &[address, ..]) => {
                if let Definition::PtrAdd { pointer, offset } = self.get_definition(address) {
                    inst.args[0] = pointer;
                    inst.args.push(offset);
                }
            }
            (LirOp::Ir(Op::PtrAdd), &[address, Constant(outer_offset)]) => {
                if let Definition::PtrAdd { pointer, offset: Constant(inner_offset) } =
                    self.get_definition(address)
                {
                    let offset = Constant(inner_offset.wrapping_add(outer_offset));
                    inst.args.copy_from_slice(&[pointer, offset]);
                }
            }
            (LirOp::Ir(Op::Branch([if_true, if_false])), &[Constant(condition)]) => {
                inst.replace_with_nop();
                inst.op = LirOp::Ir(Op::Jump(if condition != 0 { if_true } else { if_false }));
            }
            (LirOp::Ir(Op::Copy), &[Register(source)]) if inst.dest == Some(source) => {
                inst.replace_with_nop();
            }
            (LirOp::CheckInit(_), &[Constant(flag), Constant(min_flag)]) if flag >= min_flag => {
                inst.replace_with_nop();
            }
            _ => {}
        }
    }

    fn record_definition(&mut self, inst: &LirInst) {
        let Some(dest) = inst.dest else { return };
        let definition = match (inst.op, &inst.args[..]) {
            (LirOp::Ir(Op::Copy), &[source]) => Definition::Copy(source),
            (LirOp::Ir(Op::PtrAdd), &[pointer, offset]) => Definition::PtrAdd { pointer, offset },
            _ => Definition::Unknown,
        };
        self.timestamp += 1;
        self.definitions[dest as usize] = (self.timestamp, definition);
    }
}
