//! Code sinking: moves an instruction toward its uses, into a block that executes less often (the
//! late schedule of Click, "Global Code Motion / Global Value Numbering", 1995). Requires SSA form.
//!
//! ```text
//! t = a * b                        if c goto cold else done
//! if c goto cold else done   =>    cold: t = a * b
//! cold: print(t)                         print(t)
//! ```
//!
//! Only instructions without side effects move. The new block is dominated by the old one and
//! dominates every use. A load moves only to an immediate successor, and never past a store.

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Effects, Function, Inst, Var};

use crate::{Change, Context};

/// Maximum number of blocks considered on the dominator-tree path up from an instruction's uses.
const MAX_CANDIDATE_BLOCKS: usize = 16;

/// Cost factor for sinking into an ordinary block. It exceeds 1 so that ties leave the instruction
/// where it is.
const BLOCK_COST_FACTOR: f64 = 1.01;

/// Cost factor for sinking into a block that contains only a jump. `simplify-cfg` would have
/// removed that block, so the jump is an additional cost. A preheader is exempt: it falls through.
const EMPTY_BLOCK_COST_FACTOR: f64 = 1.9;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let (cfg, dominators) = (cx.cfg(func), cx.dominators(func));
    // The nearest common dominator of each variable's uses. Postorder visits all uses of a variable
    // before its definition.
    let mut use_dominators = SecondaryMap::<Var, Option<Block>>::new();
    let mut insts_sunk_into = SecondaryMap::<Block, Vec<Inst>>::new();
    let mut is_sunk = SecondaryMap::<Inst, bool>::new();
    for &block in cfg.reverse_postorder().iter().rev() {
        let mut later_effects = Effects::empty();
        for &inst in func[block].insts.iter().rev() {
            let mut final_block = block;
            if let Some(use_dominator) = func[inst].dest.and_then(|dest| use_dominators[dest])
                && use_dominator != block
                && can_sink(cx.effects(func, inst), later_effects)
                && let Some(target) = find_sink_target(func, cx, inst, block, use_dominator)
            {
                cx.emit_remark(func[inst].span, || {
                    "sunk into a less frequently executed block".into()
                });
                insts_sunk_into[target].push(inst);
                is_sunk[inst] = true;
                final_block = target;
            }
            for var in func[inst].uses() {
                let common = use_dominators[var]
                    .map_or(final_block, |other| dominators.common_dominator(other, final_block));
                use_dominators[var] = Some(common);
            }
            later_effects |= cx.effects(func, inst);
        }
    }
    let changed = func.retain_insts(|inst, _| !is_sunk[inst]);
    for (block, insts) in insts_sunk_into.iter().filter(|(_, insts)| !insts.is_empty()) {
        func[block].insts.insert_many(0, insts.iter().rev().copied());
    }
    Change::Instructions.when(changed)
}

fn reads_memory(effects: Effects) -> bool {
    effects.intersects(Effects::READS_HEAP | Effects::READS_GLOBAL)
}

/// Whether an instruction with `effects` can move past the rest of its block, which has
/// `later_effects`.
fn can_sink(effects: Effects, later_effects: Effects) -> bool {
    let is_clobbered = reads_memory(effects)
        && later_effects.intersects(Effects::WRITES_HEAP | Effects::WRITES_GLOBAL);
    effects.is_removable_if_unused() && !effects.contains(Effects::ALLOCATES) && !is_clobbered
}

/// Returns the cheapest block for `inst` on the dominator-tree path from `use_dominator` up to
/// `defining_block`, if it is cheaper than `defining_block`.
fn find_sink_target(
    func: &Function,
    cx: &Context,
    inst: Inst,
    defining_block: Block,
    use_dominator: Block,
) -> Option<Block> {
    let (cfg, dominators, loops) = (cx.cfg(func), cx.dominators(func), cx.loops(func));
    let is_load = reads_memory(cx.effects(func, inst));
    let enters_loop = |source, target| {
        loops.loop_with_header(target).is_some_and(|loop_id| !loops.contains(loop_id, source))
    };
    let cost = |block: Block| {
        let is_empty = func.body(block).is_empty()
            && matches!(func.successors(block), &[next] if !enters_loop(block, next));
        let factor = if is_empty { EMPTY_BLOCK_COST_FACTOR } else { BLOCK_COST_FACTOR };
        cx.frequencies(func)[block] * factor
    };
    std::iter::successors(Some(use_dominator), |&block| dominators.idom(block))
        .take(MAX_CANDIDATE_BLOCKS)
        .take_while(|&block| block != defining_block)
        .filter(|&block| {
            loops.innermost(block).is_none_or(|loop_id| loops.contains(loop_id, defining_block))
        })
        .filter(|&block| !is_load || cfg.predecessors(block) == [defining_block])
        .min_by(|&a, &b| cost(a).total_cmp(&cost(b)))
        .filter(|&block| cost(block) < cx.frequencies(func)[defining_block])
}
