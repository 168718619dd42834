//! Discovery and cloning of counted loops: those with an exit condition that compares an induction
//! variable with a loop-invariant bound.

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;
use imp_analysis::{ExitCondition, InductionVariables};
use imp_ir::{Block, Function, Loop, Span};

use crate::Context;

/// A counted loop.
pub(super) struct CountedLoop<'a> {
    pub induction: InductionVariables<'a>,
    pub exit: ExitCondition,
    /// The blocks of the loop and its inner loops, in reverse postorder.
    pub blocks: Vec<Block>,
    pub inst_count: usize,
    /// The number of times that the exit branch stays in the loop, if that is a constant.
    pub trip_count: Option<usize>,
}

/// Returns the counted loops with at most `max_inst_count` instructions and at most `max_height`
/// levels of inner loops, ordered by decreasing nesting depth and then by increasing size.
pub(super) fn find_counted_loops<'a>(
    func: &Function,
    cx: &Context<'a>,
    max_inst_count: usize,
    max_height: usize,
) -> Vec<CountedLoop<'a>> {
    let loops = cx.loops(func);
    let mut sizes_and_heights = SecondaryMap::<Loop, (usize, usize)>::new();
    let mut counted_loops = Vec::new();
    for loop_id in loops.inner_first() {
        let own_blocks = loops.own_blocks(loop_id);
        let mut inst_count = own_blocks.iter().map(|&block| func[block].insts.len()).sum();
        let mut height = 0;
        for &child in loops.children(loop_id) {
            let (child_inst_count, child_height) = sizes_and_heights[child];
            inst_count += child_inst_count;
            height = height.max(child_height + 1);
        }
        sizes_and_heights[loop_id] = (inst_count, height);
        if height > max_height || inst_count > max_inst_count {
            continue;
        }
        let induction = InductionVariables::new(func, cx, loop_id);
        let Some(exit) = induction.find_exit_condition(func, cx) else { continue };
        let trip_count = induction.compute_trip_count(func, &exit);
        let blocks = loops.blocks(loop_id, cx.cfg(func));
        counted_loops.push(CountedLoop { induction, exit, blocks, inst_count, trip_count });
    }
    counted_loops
        .sort_by_key(|counted| (Reverse(loops.depth(counted.header())), counted.inst_count));
    counted_loops
}

/// Returns the number of instructions in `blocks`, except the jumps, most of which become
/// fallthroughs.
pub(super) fn count_insts_except_jumps(func: &Function, blocks: &[Block]) -> usize {
    let count_insts =
        |&block: &Block| func.body(block).len() + usize::from(func.successors(block).len() != 1);
    blocks.iter().map(count_insts).sum()
}

/// Returns a preheader for each of `loop_ids`. Call this before transforming any of the loops,
/// because one loop's exit edge may be the next loop's entry edge.
pub(super) fn ensure_preheaders(
    func: &mut Function,
    cx: &Context,
    loop_ids: impl Iterator<Item = Loop>,
) -> Vec<Block> {
    let (cfg, loops) = (cx.cfg(func), cx.loops(func));
    loop_ids.map(|loop_id| func.ensure_preheader(cfg, loops, loop_id)).collect()
}

impl CountedLoop<'_> {
    pub fn id(&self) -> Loop {
        self.induction.loop_id
    }

    pub fn header(&self) -> Block {
        self.blocks[0]
    }

    /// The source location of the exit branch.
    pub fn span(&self, func: &Function) -> Span {
        func[func.terminator(self.exit.block)].span
    }

    /// Whether the exit branch ends the iteration, as it does in a rotated loop, and compares the
    /// value that the next iteration starts with.
    pub fn is_bottom_tested(&self, func: &Function) -> bool {
        let latch = self.exit.continue_block;
        func.body(latch).is_empty()
            && func.successors(latch) == [self.header()]
            && func[func.terminator(latch)].args.contains(&self.exit.induction_var.into())
    }

    /// Clones `count` consecutive iterations, with their exit branches folded to stay in the loop.
    /// The last one continues to `next_header`. Returns the header of the first, or `next_header`
    /// if `count` is zero.
    pub fn clone_iterations(
        &self,
        func: &mut Function,
        count: usize,
        mut next_header: Block,
    ) -> Block {
        for _ in 0..count {
            let clones = func.clone_loop_body(&self.blocks, next_header);
            let exiting_block = clones[&self.exit.block];
            let in_loop_target = func.successors(exiting_block)[self.find_in_loop_successor(func)];
            func.set_jump(exiting_block, in_loop_target);
            next_header = clones[&self.header()];
        }
        next_header
    }

    /// Folds the exit branch of the original loop so that it always exits.
    pub fn force_exit(&self, func: &mut Function) {
        let exit_block = func.successors(self.exit.block)[1 - self.find_in_loop_successor(func)];
        func.set_jump(self.exit.block, exit_block);
    }

    /// Returns the index of the exit branch's successor that is inside the loop.
    fn find_in_loop_successor(&self, func: &Function) -> usize {
        usize::from(func.successors(self.exit.block)[0] != self.exit.continue_block)
    }
}
