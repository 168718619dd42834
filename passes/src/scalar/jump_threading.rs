//! Jump threading. Requires SSA form.
//!
//! ```text
//! a: goto join(true)                          a: print(x); goto yes
//! b: goto join(c)                       =>    b: goto join(c)
//! join(p): print(x); if p goto yes ...        join(p): print(x); if p goto yes ...
//! ```
//!
//! If the condition of a join block's branch is known on an incoming edge, that edge is redirected
//! to a clone of the block that jumps directly to the taken successor. The clone has all the other
//! instructions, so only the branch is skipped. Loop headers are never cloned, because that could
//! give the loop a second entry and make it irreducible.

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Cfg, Function, Op};

use crate::{Change, Context, ssa};

/// Maximum size, in instructions plus parameters, of a block that is cloned to skip its branch.
const MAX_CLONED_BLOCK_SIZE: usize = 18;

/// Maximum number of consecutive join blocks threaded in one run of the pass. Each variable defined
/// between them becomes a parameter of all the later ones.
const MAX_THREADED_CHAIN_LENGTH: usize = 3;

/// Maximum parameter count of the next join block after a threaded edge. Without it, repeated runs
/// over a chain of branches could give every path an argument, and so a copy, for every variable
/// defined in the chain.
const MAX_NEXT_JOIN_PARAMS: usize = 8;

/// A run that threads any edge is also charged this fraction of the function. Threading one edge
/// can expose the next, and each run has the whole function optimised again.
const RUN_COST_DIVISOR: usize = 128;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let (cfg, dominators) = (cx.cfg(func), cx.dominators(func));
    // Each entry is a join block, a predecessor, and the branch condition on the edge between them.
    let mut known_edges = cx.ranges(func).threadable_edges.clone();
    known_edges.sort_by_key(|&(join, _, condition)| (cfg.rpo_index(join), condition));
    let mut chain_lengths = SecondaryMap::<Block, usize>::new();
    let run_cost = func.inst_count() / RUN_COST_DIVISOR;
    let mut changed = false;
    for join_edges in known_edges.chunk_by(|a, b| a.0 == b.0) {
        let (join, ..) = join_edges[0];
        let inst_count = func[join].insts.len();
        let span = func[func.terminator(join)].span;
        let chain_length = dominators.idom(join).map_or(0, |idom| chain_lengths[idom]);
        if inst_count + func[join].params.len() > MAX_CLONED_BLOCK_SIZE
            || chain_length == MAX_THREADED_CHAIN_LENGTH
            || cfg.is_cycle_header(join)
        {
            continue;
        }
        // Edges with the same condition share one clone.
        for edges in join_edges.chunk_by(|a, b| a.2 == b.2) {
            let (.., condition) = edges[0];
            let target = func.successors(join)[usize::from(!condition)];
            if count_next_join_params(func, cfg, target) > MAX_NEXT_JOIN_PARAMS
                || !cx.try_consume_growth_budget(
                    span,
                    inst_count + if changed { 0 } else { run_cost },
                )
            {
                continue;
            }
            let clone = func.clone_block(join);
            func.set_jump(clone, target);
            for &(_, predecessor, _) in edges {
                func.redirect_edge(predecessor, join, clone);
            }
            cx.emit_remark(span, || {
                format!("threaded a jump past this branch, where its condition is {condition}")
            });
            chain_lengths[join] = chain_length + 1;
            changed = true;
        }
    }
    if changed {
        ssa::repair_ssa(func);
    }
    Change::Cfg.when(changed)
}

/// Returns the parameter count of the block that `block` jumps to, or 0 if that is a loop header or
/// `block` does not end in a jump.
fn count_next_join_params(func: &Function, cfg: &Cfg, block: Block) -> usize {
    match func[func.terminator(block)].op {
        Op::Jump(join) if !cfg.is_cycle_header(join) => func[join].params.len(),
        _ => 0,
    }
}
