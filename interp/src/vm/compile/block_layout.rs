//! Block placement and tail duplication, to reduce the taken jumps on the hot path of a loop.
//!
//! A block in a loop is *cold* if it exits the loop or performs I/O, and moves to the end of the
//! function. A jump to a short block, such as a loop's exit condition, is replaced with a copy of
//! that block. A loop is approximated by the blocks between a backward jump and its target; an
//! inaccurate result affects only performance.

use std::ops::Range;

use cranelift_entity::EntityRef;
use imp_ir::{Block, Effects, Op};

use super::lir::{LirFunction, LirInst, LirOp};

/// Maximum number of instructions that are duplicated to replace one jump.
const MAX_DUPLICATED_INSTS: usize = 10;

/// Maximum operand count of a duplicated instruction, so that duplication takes constant time.
const MAX_DUPLICATED_OPERANDS: usize = 3;

#[derive(Clone)]
struct BlockInfo {
    /// The block's instructions, from its label to its terminator.
    insts: Range<usize>,
    /// The index of the last block of the innermost enclosing loop.
    loop_end: Option<usize>,
}

/// The blocks of a function in their original order.
struct OriginalLayout<'f> {
    insts: &'f [LirInst],
    blocks: Vec<BlockInfo>,
    /// Maps a [`Block`] to its index in `blocks`.
    block_indices: Vec<usize>,
}

pub(super) fn lay_out_blocks(func: &mut LirFunction) {
    let layout = OriginalLayout::new(func);
    if layout.blocks.iter().all(|block| block.loop_end.is_none()) {
        return;
    }
    let (mut order, cold_blocks): (Vec<_>, Vec<_>) =
        (0..layout.blocks.len()).partition(|&index| !layout.is_cold(index));
    order.extend(cold_blocks);
    let mut insts = Vec::with_capacity(func.insts.len() + 2 * MAX_DUPLICATED_INSTS);
    for (new_index, &old_index) in order.iter().enumerate() {
        let block = &layout.blocks[old_index];
        insts.extend_from_slice(&func.insts[block.insts.clone()]);
        if block.loop_end.is_some() {
            layout.duplicate_tails(&mut insts, order.get(new_index + 1).copied());
        }
    }
    func.insts = insts;
}

impl<'f> OriginalLayout<'f> {
    fn new(func: &'f LirFunction) -> Self {
        let mut layout = OriginalLayout {
            insts: &func.insts,
            blocks: Vec::with_capacity(func.block_count),
            block_indices: vec![0; func.block_count],
        };
        for (index, inst) in func.insts.iter().enumerate() {
            if let LirOp::Label { block, .. } = inst.op {
                layout.block_indices[block.index()] = layout.blocks.len();
                layout.blocks.push(BlockInfo { insts: index..index, loop_end: None });
            }
            layout.blocks.last_mut().expect("a function starts with a label").insts.end += 1;
        }
        layout.find_loops();
        layout
    }

    /// Computes `loop_end` for every block, in one backward scan.
    fn find_loops(&mut self) {
        // The first and last block index of each enclosing loop, outermost first.
        let mut loop_stack: Vec<(usize, usize)> = Vec::new();
        for index in (0..self.blocks.len()).rev() {
            while loop_stack.pop_if(|&mut (header, _)| header > index).is_some() {}
            // A second back edge to the same header, as from `continue`, starts no new loop.
            if let Some(header) = self.successors(index).min()
                && header <= index
                && loop_stack.last().is_none_or(|&(enclosing, _)| enclosing != header)
            {
                loop_stack.push((header, index));
            }
            self.blocks[index].loop_end = loop_stack.last().map(|&(_, end)| end);
        }
    }

    fn block_index(&self, block: Block) -> usize {
        self.block_indices[block.index()]
    }

    fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        let terminator = &self.insts[self.blocks[index].insts.end - 1];
        terminator.targets().iter().map(|&block| self.block_index(block))
    }

    fn is_cold(&self, index: usize) -> bool {
        let BlockInfo { insts, loop_end: Some(end) } = &self.blocks[index] else { return false };
        let performs_io = |inst: &LirInst| match inst.op {
            LirOp::Ir(Op::Call(_) | Op::Apply) => false,
            LirOp::Ir(op) => op.effects().contains(Effects::IO),
            _ => false,
        };
        self.successors(index).all(|successor| successor > *end)
            || self.insts[insts.clone()].iter().any(performs_io)
    }

    /// While `insts` ends in a jump to a short block other than `fallthrough`, replaces the jump
    /// with a copy of that block.
    fn duplicate_tails(&self, insts: &mut Vec<LirInst>, fallthrough: Option<usize>) {
        let mut budget = MAX_DUPLICATED_INSTS;
        while let Some(jump) = insts.last_mut()
            && let LirOp::Ir(Op::Jump(target)) = jump.op
        {
            let index = self.block_index(target);
            let tail = &self.insts[self.blocks[index].insts.clone()][1..];
            let is_short = tail.len() <= budget
                && tail.iter().all(|inst| inst.args.len() <= MAX_DUPLICATED_OPERANDS);
            if Some(index) == fallthrough || !is_short {
                return;
            }
            budget -= tail.len();
            jump.replace_with_nop();
            insts.extend_from_slice(tail);
        }
    }
}
