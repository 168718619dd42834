//! SSA destruction (out-of-SSA translation) with copy coalescing. Block parameters become ordinary
//! variables that are assigned before each jump.
//!
//! ```text
//! a: goto loop(0)                  a: i = 0; goto loop
//! loop(i): i.1 = i + 1       =>    loop: i = i + 1
//!          goto loop(i.1)                goto loop
//! ```
//!
//! A parameter and its argument are coalesced into one variable if their live ranges do not
//! interfere, in decreasing order of edge frequency (Boissinot, Darte, Rastello, de Dinechin and
//! Guillon, "Revisiting Out-of-SSA Translation", 2009). Only unconditional jumps have arguments, so
//! no copy lands on a critical edge, which avoids the lost-copy problem. The remaining arguments of
//! a jump form a parallel copy, whose sequentialisation solves the swap problem.

mod interval_set;
mod live_ranges;

use cranelift_entity::{EntityRef, EntitySet};
use imp_analysis::{UnionFind, sequentialize_parallel_copy};
use imp_ir::{Block, Form, Function, InstData, Op, Operand, Var};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use self::live_ranges::{LiveRanges, find_forwarded_params};
use super::renumber::renumber_vars;
use crate::{Change, Context};

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    if func.form == Form::NonSsa {
        return Change::None;
    }
    func.update_use_lists();
    let representatives = coalesce_vars(func, cx);
    let rename = |var: Var| representatives[var.index()];
    func.edit_insts(|data| {
        data.dest = data.dest.map(rename);
        for arg in &mut data.args {
            if let Operand::Var(var) = arg {
                *var = rename(*var);
            }
        }
    });
    for param in &mut func.params {
        *param = rename(*param);
    }
    for block in func.layout.clone() {
        let jump = func.terminator(block);
        let Op::Jump(target) = func[jump].op else { continue };
        let args = std::mem::take(&mut func[jump].args);
        let params = func[target].params.iter().map(|&param| rename(param));
        let copies: Vec<_> = params.zip(args).filter(|&(dest, arg)| arg != dest.into()).collect();
        if !copies.is_empty() {
            insert_parallel_copy(func, block, &copies);
        }
    }
    for block in func.layout.clone() {
        func[block].params.clear();
    }
    func.form = Form::NonSsa;
    renumber_vars(func, cx.symbols);
    Change::Cfg
}

/// Returns the representative of each variable's congruence class, indexed by variable.
fn coalesce_vars(func: &Function, cx: &Context) -> Vec<Var> {
    let affinities = collect_affinities(func, cx);
    let mut is_copy_related = func.new_var_map(false);
    for &(param, arg) in &affinities {
        (is_copy_related[param], is_copy_related[arg]) = (true, true);
    }
    let forwardings = find_forwarded_params(func, cx.cfg(func));
    let mut live_ranges = LiveRanges::new(func, cx.cfg(func), &is_copy_related, &forwardings);

    // For readable output, the leader of each class is the member with the lowest `name_rank`:
    // function parameters first, then source variables, then temporaries.
    let mut classes = UnionFind::new(func.var_count());
    let mut function_params = EntitySet::new();
    function_params.extend(func.params.iter().copied());
    let name_rank = |var: Var| {
        (!function_params.contains(var), func[var].name.is_temporary(), func[var].name.number)
    };
    // The live ranges assume that the forwarded parameters are coalesced, so those come first.
    for (param, arg) in forwardings.into_iter().chain(affinities) {
        let a = classes.find_leader(param);
        let b = classes.find_leader(arg);
        let (leader, other) = if name_rank(a) <= name_rank(b) { (a, b) } else { (b, a) };
        if a != b && live_ranges.merge_if_disjoint(leader, other) {
            classes.merge_classes(leader, other);
        }
    }
    classes.into_leaders()
}

/// Returns each pair of a block parameter and a variable passed to it, in decreasing order of the
/// estimated frequency of that copy.
fn collect_affinities(func: &Function, cx: &Context) -> Vec<(Var, Var)> {
    let frequencies = cx.frequencies(func);
    let mut weights = IndexMap::<(Var, Var), f64, FxBuildHasher>::default();
    weights.reserve(func.var_count());
    for &block in &func.layout {
        let InstData { op: Op::Jump(target), args, .. } = &func[func.terminator(block)] else {
            continue;
        };
        for (&param, arg) in func[*target].params.iter().zip(args) {
            if let Some(arg) = arg.var() {
                *weights.entry((param, arg)).or_default() += frequencies[block];
            }
        }
    }
    weights.sort_by(|_, a, _, b| b.total_cmp(a));
    weights.into_keys().collect()
}

/// Inserts `copies`, pairs of a destination and a source, before the terminator of `block`. They
/// are ordered so that every source is read before it is overwritten.
fn insert_parallel_copy(func: &mut Function, block: Block, copies: &[(Var, Operand)]) {
    let span = func[func.terminator(block)].span;
    for (dest, source) in
        sequentialize_parallel_copy(copies, |var| func.add_temporary(func[var].ty))
    {
        let copy = func.create_copy(dest, source, span);
        func.insert_before_terminator(block, copy);
    }
}
