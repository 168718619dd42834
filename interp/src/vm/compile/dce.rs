//! Local dead code elimination, by a backward liveness scan of each block.
//!
//! The fuel cost of a deleted instruction moves to the next remaining instruction.

use super::lir::{LirFunction, LirInst, LirOp};

/// The last use of a register's current value.
#[derive(Clone, Copy, PartialEq)]
enum LastUse {
    /// The value is dead.
    None,
    /// The instruction at this index, in the current block.
    Inst(u32),
    /// The value may be live-out.
    LiveOut,
}

/// Deletes the pure instructions whose results are dead, and sets [`LirInst::only_used_by_next`].
/// The registers in `is_nonlocal` are assumed to be live-out of every block.
pub(super) fn eliminate_dead_code(func: &mut LirFunction, is_nonlocal: &[bool]) {
    // An entry is valid only in the block whose number it contains.
    let mut last_uses = vec![(0u32, LastUse::None); is_nonlocal.len()];
    let mut block_number = 1;
    let insts = &mut func.insts;
    // The retained instructions are compacted into `insts[first_retained..]`.
    let mut first_retained = insts.len();
    for index in (0..insts.len()).rev() {
        let get_last_use = |last_uses: &[_], register: usize| match last_uses[register] {
            (number, last_use) if number == block_number => last_use,
            _ if is_nonlocal[register] => LastUse::LiveOut,
            _ => LastUse::None,
        };
        let inst = &mut insts[index];
        let last_use =
            inst.dest.map_or(LastUse::None, |dest| get_last_use(&last_uses, dest as usize));
        if last_use == LastUse::None && is_removable(inst) {
            insts[first_retained].fuel_cost += insts[index].fuel_cost;
            continue;
        }
        inst.only_used_by_next = last_use == LastUse::Inst(first_retained as u32);
        first_retained -= 1;
        if let Some(dest) = inst.dest {
            last_uses[dest as usize] = (block_number, LastUse::None);
        }
        for register in inst.uses() {
            if get_last_use(&last_uses, register) == LastUse::None {
                last_uses[register] = (block_number, LastUse::Inst(first_retained as u32));
            }
        }
        block_number += u32::from(inst.is_label());
        insts.swap(index, first_retained);
    }
    insts.drain(..first_retained);
}

/// Returns whether `inst` may be deleted if its result is dead. Arithmetic on `int` may not, since
/// it can exceed the integer-size limit.
fn is_removable(inst: &LirInst) -> bool {
    matches!(inst.op, LirOp::Ir(op) if op.effects().is_pure() && !inst.is_int)
        || inst.op == LirOp::LoadCapture
}
