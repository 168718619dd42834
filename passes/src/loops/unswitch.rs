//! Loop unswitching (Allen and Cocke, "A Catalogue of Optimizing Transformations", 1971): moves a
//! branch on a loop-invariant condition out of an innermost loop. Requires SSA form.
//!
//! ```text
//! while i < n {                           if c { while i < n { a; i++ } }
//!     if c { a } else { b }; i++    =>    else { while i < n { b; i++ } }
//! }
//! ```
//!
//! The loop is cloned, and the branch is folded one way in each copy. The condition is computed
//! before the loop already, and testing it has no side effect.

use imp_ir::{Block, Const, Function, Loop, Op};

use super::counted_loop::ensure_preheaders;
use crate::{Change, Context, ssa};

/// Maximum size, in instructions plus header parameters, of a loop that is cloned.
const MAX_LOOP_SIZE: usize = 40;

/// Minimum estimated number of executions of the branch per entry to the loop.
const MIN_BRANCH_FREQUENCY: f64 = 3.0;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let loops = cx.loops(func);
    let mut selected = Vec::new();
    for loop_id in loops.inner_first().filter(|&loop_id| loops.children(loop_id).is_empty()) {
        let Some(block) = find_invariant_branch(func, cx, loop_id) else { continue };
        let span = func[func.terminator(block)].span;
        let inst_count: usize =
            loops.own_blocks(loop_id).iter().map(|&block| func[block].insts.len()).sum();
        if inst_count + func[loops.header(loop_id)].params.len() > MAX_LOOP_SIZE {
            cx.emit_remark(span, || "not unswitched: the loop is too large".into());
        } else if cx.try_consume_growth_budget(span, inst_count) {
            cx.emit_remark(span, || "unswitched the loop on this invariant condition".into());
            selected.push((loop_id, block));
        }
    }
    if selected.is_empty() {
        return Change::None;
    }
    let preheaders = ensure_preheaders(func, cx, selected.iter().map(|&(loop_id, _)| loop_id));
    for ((loop_id, block), preheader) in selected.into_iter().zip(preheaders) {
        unswitch_loop(func, loops.own_blocks(loop_id), preheader, block);
    }
    ssa::repair_ssa(func);
    Change::Cfg
}

/// Returns a frequently executed block of the loop that branches on a variable defined outside it.
fn find_invariant_branch(func: &Function, cx: &Context, loop_id: Loop) -> Option<Block> {
    let (cfg, loops, chains) = (cx.cfg(func), cx.loops(func), cx.chains(func));
    loops.own_blocks(loop_id).iter().copied().find(|&block| {
        let branch = &func[func.terminator(block)];
        let is_invariant = matches!(branch.op, Op::Branch(_))
            && branch.uses().any(|condition| {
                let value = chains.value(condition.into());
                !loops.contains(loop_id, chains.defining_block(func, value))
            });
        is_invariant && {
            let frequencies = cx.frequencies(func);
            let entry_frequency: f64 =
                loops.entries(loop_id, cfg).map(|entry| frequencies[entry]).sum();
            frequencies[block] >= MIN_BRANCH_FREQUENCY * entry_frequency
        }
    })
}

/// Clones the loop that consists of `blocks`, and makes `preheader` select a copy by the condition
/// of `branch_block`. That condition becomes `true` in the original and `false` in the clone.
fn unswitch_loop(func: &mut Function, blocks: &[Block], preheader: Block, branch_block: Block) {
    let header = blocks[0];
    let clones = func.clone_loop_body(blocks, header);
    for block in blocks {
        while func.successors(clones[block]).contains(&header) {
            func.redirect_edge(clones[block], header, clones[&header]);
        }
    }
    let condition = func[func.terminator(branch_block)].args[0];
    for (block, value) in [(branch_block, true), (clones[&branch_block], false)] {
        let branch = func.terminator(block);
        func[branch].args[0] = func.constant(Const::Bool(value));
    }
    let jump = func[func.terminator(preheader)].clone();
    let entries =
        [header, clones[&header]].map(|target| func.add_jump_block(target, &jump.args, jump.span));
    func.set_branch(preheader, condition, entries);
}
