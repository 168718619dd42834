//! Loop rotation: `while c { body }` becomes `if c { do { body } while c }`. Requires SSA form.
//!
//! ```text
//! goto header                              if c goto body else done
//! header: if c goto body else done   =>    body: ...
//! body: ...; goto header                   if c goto body else done
//! ```
//!
//! The entry edges are redirected to a clone of the header, which becomes the loop guard, so every
//! execution runs the same instructions as before. The body of the rotated loop is guaranteed to
//! execute at least once, which lets `licm` hoist instructions that may trap.

use imp_ir::{Block, BlockData, Cfg, Function, Loop, Loops};
use rustc_hash::FxHashMap;

use super::pass_budget::PassBudget;
use crate::{Change, Context, ssa};

/// Maximum instruction count of a header that is cloned.
const MAX_HEADER_SIZE: usize = 16;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let (cfg, loops) = (cx.cfg(func), cx.loops(func));
    let mut budget = PassBudget::new(func, cx);
    let mut selected = Vec::new();
    for loop_id in loops.inner_first() {
        let BlockData { params, insts, .. } = &func[loops.header(loop_id)];
        if insts.len() > MAX_HEADER_SIZE || !is_top_tested(func, cfg, loops, loop_id) {
            continue;
        }
        // Each parameter may need a copy on the edge that bypasses the loop.
        let growth = insts.len() + params.len();
        if budget.try_consume(cx, func[insts[insts.len() - 1]].span, growth) {
            selected.push(loop_id);
        }
    }
    if selected.is_empty() {
        return Change::None;
    }
    let known_outcomes = find_known_outcomes(func, cx, &selected);
    // Redirect all entry edges before cloning any header, because one loop's header may be the
    // source of another loop's entry edge.
    let mut guards = Vec::new();
    for loop_id in selected {
        let header = loops.header(loop_id);
        let guard = func.add_block(header);
        let mut outcomes = Vec::new();
        for predecessor in loops.entries(loop_id, cfg) {
            func.redirect_edge(predecessor, header, guard);
            outcomes.push(known_outcomes.get(&(predecessor, header)).copied());
        }
        outcomes.dedup();
        guards.push((guard, header, if let [only] = outcomes[..] { only } else { None }));
    }
    for (guard, header, outcome) in guards {
        func[guard].params = func[header].params.clone();
        func.append_cloned_insts(guard, header);
        if let Some(outcome) = outcome {
            func.set_jump(guard, func.successors(guard)[usize::from(!outcome)]);
        }
    }
    ssa::repair_ssa(func);
    Change::Cfg
}

/// Returns the branch condition of a block for each edge into it that determines it, if a loop of
/// `selected` is nested. The condition of an outer loop may imply the guard of an inner loop, but
/// no longer dominates it after rotation.
fn find_known_outcomes(
    func: &Function,
    cx: &Context,
    selected: &[Loop],
) -> FxHashMap<(Block, Block), bool> {
    if selected.iter().all(|&loop_id| cx.loops(func).parent(loop_id).is_none()) {
        return FxHashMap::default();
    }
    let edges = cx.ranges(func).threadable_edges.iter();
    edges.map(|&(target, source, outcome)| ((source, target), outcome)).collect()
}

/// Whether the loop's header is an exiting block and at least one of its latches is not.
fn is_top_tested(func: &Function, cfg: &Cfg, loops: &Loops, loop_id: Loop) -> bool {
    let is_exiting =
        |block| func.successors(block).iter().any(|&successor| !loops.contains(loop_id, successor));
    // A branch cannot pass arguments, so its back edge may go through a block that contains only a
    // jump.
    let is_exiting_latch = |latch| match cfg.predecessors(latch) {
        &[predecessor] if func[latch].insts.len() == 1 && is_exiting(predecessor) => true,
        _ => is_exiting(latch),
    };
    is_exiting(loops.header(loop_id)) && !loops.latches(loop_id, cfg).all(is_exiting_latch)
}
