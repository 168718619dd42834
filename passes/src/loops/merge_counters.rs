//! Elimination of redundant induction variables: a loop counter that always differs from another by
//! a constant is computed from it. Requires SSA form.
//!
//! ```text
//! goto loop(1, 0)                        goto loop(1)
//! loop(i, j): a[i] = a[j]          =>    loop(i): j = i - 1; a[i] = a[j]
//!     goto loop(i + 1, j + 1)                goto loop(i + 1)
//! ```
//!
//! The addition costs the same as the increment that it replaces. But alias analysis can now relate
//! the addresses that the two counters index, and `reassociate` can fold the offset into a base.

use imp_ir::{Block, Const, Function, Inst, InstData, Loop, Op, Var};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::{Change, Context};

/// A header parameter that starts at a constant, and that every iteration adds a constant to.
#[derive(Clone, Copy)]
struct Counter {
    param_index: usize,
    var: Var,
    start: i64,
    step: i64,
}

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let loops = cx.loops(func);
    let mut merges = Vec::new();
    for loop_id in loops.inner_first() {
        let (header, counters) = (loops.header(loop_id), find_counters(func, cx, loop_id));
        if counters.len() < 2 {
            continue;
        }
        // The counter that the header uses, typically in the exit condition, is the one to keep.
        let header_uses: FxHashSet<Var> =
            func.body(header).iter().flat_map(|&inst| func[inst].uses()).collect();
        let is_used_in_header = |counter: &&Counter| header_uses.contains(&counter.var);
        let Some(&kept) = counters.iter().find(is_used_in_header) else { continue };
        for &counter in &counters {
            if counter.var != kept.var
                && counter.step == kept.step
                && func[counter.var].ty == func[kept.var].ty
                && let Some(offset) = counter.start.checked_sub(kept.start)
            {
                merges.push((header, counter, kept.var, offset));
            }
        }
    }
    for loop_merges in merges.chunk_by(|a, b| a.0 == b.0) {
        let (header, ..) = loop_merges[0];
        let additions: Vec<Inst> = loop_merges
            .iter()
            .map(|&(_, counter, kept, offset)| {
                replace_counter(func, cx, header, counter, kept, offset)
            })
            .collect();
        func[header].insts.insert_many(0, additions.into_iter().rev());
    }
    Change::Cfg.when(!merges.is_empty())
}

/// Returns the counters of a loop that has one entry edge and one back edge.
fn find_counters(func: &Function, cx: &Context, loop_id: Loop) -> SmallVec<[Counter; 2]> {
    let (loops, header) = (cx.loops(func), cx.loops(func).header(loop_id));
    let &[first, second] = cx.cfg(func).predecessors(header) else { return SmallVec::new() };
    let edges = if loops.contains(loop_id, first) { [second, first] } else { [first, second] };
    let [entry_args, latch_args] = edges.map(|source| &func[func.terminator(source)].args);
    let match_counter = |(param_index, &var): (usize, &Var)| {
        let start = func.constant_value(entry_args[param_index])?.as_i64()?;
        let (base, step) = cx.chains(func).match_constant_offset(func, latch_args[param_index])?;
        (base == var.into()).then_some(Counter { param_index, var, start, step })
    };
    func[header].params.iter().enumerate().filter_map(match_counter).collect()
}

/// Returns a new instruction that defines the variable of `counter` as `kept + offset`. Its
/// parameter stays behind, unused.
fn replace_counter(
    func: &mut Function,
    cx: &Context,
    header: Block,
    counter: Counter,
    kept: Var,
    offset: i64,
) -> Inst {
    let span = func[func.terminator(header)].span;
    cx.emit_remark(span, || {
        format!("computed {} from another loop counter", cx.describe_var(func, counter.var))
    });
    func[header].params[counter.param_index] = func.clone_var(counter.var);
    let args = [kept.into(), func.constant(Const::integer(func[kept].ty, offset))];
    func.create_inst(InstData::new(Op::Add, Some(counter.var), &args, span))
}
