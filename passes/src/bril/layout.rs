//! Basic-block placement (Pettis and Hansen, "Profile Guided Code Positioning", 1990) and tail
//! duplication. Orders blocks so that the most frequent jumps become fall-throughs, which execute
//! no instruction. Requires non-SSA form.
//!
//! ```text
//! a: goto header                      a: c = i < n; if c goto body else done
//! header: c = i < n; if c ...   =>    body: ...
//! body: ...; goto header              header: c = i < n; if c goto body else done
//! ```
//!
//! A conditional branch in Bril names both targets, so only unconditional jumps benefit. A jump
//! that cannot fall through is replaced with a clone of its target, if that is short. Falling off
//! the end of a function is free too, so returns without a value share one block, which is placed
//! last.

use cranelift_entity::SecondaryMap;
use imp_analysis::estimate_block_frequencies;
use imp_ir::{Block, Cfg, Dominators, Function, InstData, Loops, Op};

use crate::{Change, Context};

/// Maximum number of instructions duplicated to remove a jump inside a loop.
const MAX_TAIL_SIZE_IN_LOOP: usize = 8;

/// Maximum number of instructions duplicated to remove a jump outside all loops.
const MAX_TAIL_SIZE_OUTSIDE_LOOP: usize = 4;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let old_layout = snapshot_layout(func);
    unify_returns(func);
    let cfg = Cfg::new(func);
    let loops = Loops::new(func, &cfg, &Dominators::new(func, &cfg));
    let block_frequencies = estimate_block_frequencies(func, &cfg, &loops);
    let mut jumps: Vec<(Block, Block)> = cfg
        .reverse_postorder()
        .iter()
        .filter_map(|&block| Some((block, get_jump_target(func, block)?)))
        .collect();
    jumps.sort_by(|a, b| block_frequencies[b.0].total_cmp(&block_frequencies[a.0]));

    let mut chains = BlockChains::default();
    let mut duplication_budget = func.size() / 8 + MAX_TAIL_SIZE_IN_LOOP;
    for (source, target) in jumps {
        if !chains.try_link(source, target) && cx.allows_growth {
            let max_size = if loops.depth(source) > 0 {
                MAX_TAIL_SIZE_IN_LOOP
            } else {
                MAX_TAIL_SIZE_OUTSIDE_LOOP
            };
            duplication_budget -=
                duplicate_tail(func, source, target, max_size.min(duplication_budget));
        }
    }

    func.layout = chains.compute_layout(func, &cfg);
    for block_index in 0..func.layout.len() {
        let terminator = func.terminator(func.layout[block_index]);
        func[terminator].implicit = func.can_fall_through(block_index);
    }
    Change::Cfg.when(snapshot_layout(func) != old_layout)
}

/// Returns each block in layout order, with its terminator's operation and whether that is
/// implicit.
fn snapshot_layout(func: &Function) -> Vec<(Block, Op, bool)> {
    let snapshot_block = |&block: &Block| {
        let terminator = &func[func.terminator(block)];
        (block, terminator.op, terminator.implicit)
    };
    func.layout.iter().map(snapshot_block).collect()
}

fn get_jump_target(func: &Function, block: Block) -> Option<Block> {
    match func[func.terminator(block)].op {
        Op::Jump(target) => Some(target),
        _ => None,
    }
}

/// Whether the terminator of `block` can be omitted if it is the last block of the function.
fn can_fall_off_end(func: &Function, block: Block) -> bool {
    let InstData { op, args, .. } = &func[func.terminator(block)];
    matches!(op, Op::Return | Op::Unreachable) && args.is_empty()
}

/// If `func` has no result and several returns, makes them all jump to one new exit block.
fn unify_returns(func: &mut Function) {
    if func.return_type.is_some() {
        return;
    }
    let ends_in_return = |func: &Function, block| func[func.terminator(block)].op == Op::Return;
    let return_blocks: Vec<Block> =
        func.layout.iter().copied().filter(|&block| ends_in_return(func, block)).collect();
    let [_, .., last] = return_blocks[..] else { return };
    let exit = func.add_block(last);
    func.append_inst(exit, func[func.terminator(last)].clone());
    for block in func.layout.clone() {
        let terminator = func.terminator(block);
        for index in 0..func.successors(block).len() {
            let target = func.successors(block)[index];
            if ends_in_return(func, target) && func.body(target).is_empty() {
                func[terminator].op.targets_mut()[index] = exit;
            }
        }
    }
    for block in return_blocks {
        func.set_jump(block, exit);
    }
}

/// Replaces the jump from `source` to `target` with a clone of the code up to the next branch or
/// return, if that has at most `max_size` instructions. Returns the number of instructions cloned.
fn duplicate_tail(func: &mut Function, source: Block, target: Block, max_size: usize) -> usize {
    let tail: Vec<Block> =
        std::iter::successors(Some(target), |&block| get_jump_target(func, block))
            .take(max_size)
            .collect();
    let size = 1 + tail.iter().map(|&block| func.body(block).len()).sum::<usize>();
    let Some(&last) = tail.last().filter(|&&last| get_jump_target(func, last).is_none()) else {
        return 0;
    };
    // The clone of an implicit return is explicit, and so costs as much as the jump.
    if size > max_size || (can_fall_off_end(func, last) && size > 1) {
        return 0;
    }
    for block in tail {
        func[source].insts.pop();
        func.append_cloned_insts(source, block);
    }
    size
}

/// A partition of the blocks into chains, in which each block falls through to the next.
#[derive(Default)]
struct BlockChains {
    next: SecondaryMap<Block, Option<Block>>,
    has_previous: SecondaryMap<Block, bool>,
    /// For the head of a chain, its tail, and vice versa. `None` for a chain of one block.
    other_end: SecondaryMap<Block, Option<Block>>,
}

impl BlockChains {
    /// Makes `source` fall through to `target` and returns `true`, unless another block already
    /// does, or the chain would become a cycle.
    fn try_link(&mut self, source: Block, target: Block) -> bool {
        let head = self.get_other_end(source);
        let tail = self.get_other_end(target);
        if self.has_previous[target] || head == target {
            return false;
        }
        self.next[source] = Some(target);
        self.has_previous[target] = true;
        self.other_end[head] = Some(tail);
        self.other_end[tail] = Some(head);
        true
    }

    fn get_other_end(&self, block: Block) -> Block {
        self.other_end[block].unwrap_or(block)
    }

    /// Concatenates the chains in reverse postorder, except that those that can fall off the end go
    /// last.
    fn compute_layout(&self, func: &Function, cfg: &Cfg) -> Vec<Block> {
        let mut heads: Vec<Block> = cfg
            .reverse_postorder()
            .iter()
            .copied()
            .filter(|&block| !self.has_previous[block])
            .collect();
        // The entry block stays first, and the sort is stable. The unified exit block has the
        // greatest key.
        heads[1..].sort_by_key(|&head| {
            let tail = self.get_other_end(head);
            let is_return = func[func.terminator(tail)].op == Op::Return;
            can_fall_off_end(func, tail).then(|| (is_return, func.body(tail).is_empty()))
        });
        heads
            .into_iter()
            .flat_map(|head| std::iter::successors(Some(head), |&block| self.next[block]))
            .collect()
    }
}
