//! Unrolls short innermost loops, keeping the exit conditions in every copy.
//!
//! Most iterations then fall through to the next. A fall-through updates no fuel, preserves the
//! accumulators, and has no data dependence on a loaded jump target, which would stall the CPU.

use cranelift_entity::EntityRef;
use imp_ir::{Block, Effects, Op};

use super::lir::{LirFunction, LirInst, LirOp};

/// Maximum number of instructions in a loop after unrolling.
const MAX_UNROLLED_SIZE: usize = 96;

/// With a higher factor, the CPU mispredicts which copy exits the loop.
const MAX_UNROLL_FACTOR: usize = 3;

pub(super) fn unroll_loops(func: &mut LirFunction) {
    let mut insts = Vec::with_capacity(func.insts.len());
    // The index in `insts` of each label seen so far.
    let mut label_indices = vec![None; func.block_count];
    // A loop that starts before this index contains another loop or an expensive instruction.
    let mut min_header_index = 0;
    for inst in std::mem::take(&mut func.insts) {
        if let LirOp::Label { block, .. } = inst.op {
            label_indices[block.index()] = Some(insts.len());
        }
        let header_index =
            inst.targets().iter().filter_map(|target| label_indices[target.index()]).max();
        let is_expensive = match inst.op {
            LirOp::Ir(op) => op.effects().intersects(Effects::IO | Effects::ALLOCATES),
            _ => false,
        };
        insts.push(inst);
        if let Some(header_index) = header_index
            && header_index >= min_header_index
        {
            let find_offset =
                |block: Block| label_indices[block.index()]?.checked_sub(header_index);
            unroll_loop(&mut insts, header_index, find_offset, &mut func.block_count);
        }
        if header_index.is_some() || is_expensive {
            min_header_index = insts.len();
        }
    }
    func.insts = insts;
}

/// Unrolls the loop `insts[header_index..]`. `find_offset` returns the offset of a block's label
/// from the header, or `None` if the block is not in the loop.
fn unroll_loop(
    insts: &mut Vec<LirInst>,
    header_index: usize,
    find_offset: impl Fn(Block) -> Option<usize>,
    block_count: &mut usize,
) {
    let loop_size = insts.len() - header_index;
    let factor = (MAX_UNROLLED_SIZE / loop_size).clamp(1, MAX_UNROLL_FACTOR);
    for _ in 1..factor {
        insts.extend_from_within(header_index..header_index + loop_size);
    }
    // The first copy keeps its labels. In the other copies, a label is numbered by its offset.
    let first_new_block = *block_count;
    *block_count += (factor - 1) * loop_size;
    let remap_block = |block: &mut Block, copy_index: usize| {
        if copy_index > 0
            && let Some(offset) = find_offset(*block)
        {
            *block = Block::new(first_new_block + (copy_index - 1) * loop_size + offset);
        }
    };
    for (copy_index, copy) in insts[header_index..].chunks_mut(loop_size).enumerate() {
        for inst in copy {
            match &mut inst.op {
                LirOp::Label { block, .. } => remap_block(block, copy_index),
                LirOp::Ir(op @ (Op::Jump(_) | Op::Branch(_))) => {
                    for target in op.targets_mut() {
                        let is_back_edge = find_offset(*target) == Some(0);
                        let next_copy = (copy_index + 1) % factor;
                        remap_block(target, if is_back_edge { next_copy } else { copy_index });
                    }
                }
                _ => {}
            }
        }
    }
}
