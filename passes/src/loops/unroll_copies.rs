//! Unrolling by two to eliminate the copies of rotating loop-carried variables (compare modulo
//! variable expansion in software pipelining). Requires SSA form.
//!
//! ```text
//! loop(a, b): r = a % b; ...           loop(a, b): r = a % b; ...
//!             goto loop(b, r)    =>                s = b % r; ...
//!                                                  goto loop(r, s)
//! ```
//!
//! On the left, SSA destruction inserts two copies per iteration, because the old `b` interferes
//! with its next value. On the right, `r` coalesces with `a`, and `s` with `b`. Every exit branch
//! is kept.

use imp_ir::{Block, Function, Loop, Var};

use super::counted_loop::count_insts_except_jumps;
use super::pass_budget::PassBudget;
use crate::{Change, Context, ssa};

/// Maximum number of instructions cloned per copy eliminated.
const MAX_CLONED_INSTS_PER_COPY: usize = 14;

/// Maximum instruction count of a loop that is unrolled.
const MAX_LOOP_SIZE: usize = 4 * MAX_CLONED_INSTS_PER_COPY;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let (cfg, loops) = (cx.cfg(func), cx.loops(func));
    let mut budget = PassBudget::new(func, cx);
    let mut selected = Vec::new();
    for loop_id in loops.inner_first().filter(|&loop_id| loops.children(loop_id).is_empty()) {
        let size = count_insts_except_jumps(func, loops.own_blocks(loop_id));
        if size.max(func[loops.header(loop_id)].params.len()) <= MAX_LOOP_SIZE
            && size <= MAX_CLONED_INSTS_PER_COPY * count_back_edge_copies(func, cx, loop_id)
            && budget.try_consume(cx, func[func.terminator(loops.header(loop_id))].span, size)
        {
            selected.push(loop_id);
        }
    }
    if selected.is_empty() {
        return Change::None;
    }
    for loop_id in selected {
        let header = loops.header(loop_id);
        let cloned_header = func.clone_loop_body(loops.own_blocks(loop_id), header)[&header];
        for latch in loops.latches(loop_id, cfg) {
            func.redirect_edge(latch, header, cloned_header);
        }
    }
    ssa::repair_ssa(func);
    Change::Cfg
}

/// Returns the number of header parameters that are still live when their next value is defined,
/// and so need a copy. With several latches, returns the maximum.
fn count_back_edge_copies(func: &Function, cx: &Context, loop_id: Loop) -> usize {
    let (cfg, loops, dominators) = (cx.cfg(func), cx.loops(func), cx.dominators(func));
    let blocks = loops.own_blocks(loop_id);
    let params = &func[loops.header(loop_id)].params;
    let interferes = |param: Var, next_value: Var, latch: Block| {
        let path = blocks.iter().filter(|&&block| dominators.dominates(block, latch));
        let mut insts = path.flat_map(|&block| &func[block].insts).map(|&inst| &func[inst]);
        // Advance `insts` past the definition of `next_value`, and then look for a use of `param`.
        let is_defined =
            params.contains(&next_value) || insts.any(|data| data.dest == Some(next_value));
        param != next_value && is_defined && insts.any(|data| data.uses().any(|var| var == param))
    };
    let count_copies = |latch: Block| {
        let copies = params.iter().zip(&func[func.terminator(latch)].args);
        copies
            .filter(|&(&param, arg)| arg.var().is_some_and(|arg| interferes(param, arg, latch)))
            .count()
    };
    loops.latches(loop_id, cfg).map(count_copies).max().unwrap_or(0)
}
