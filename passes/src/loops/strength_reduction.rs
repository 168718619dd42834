//! Strength reduction of induction variables. Requires SSA form.
//!
//! ```text
//! loop(k):                         loop(k, q):
//!     t = k * n; u = t + j    =>       p = q
//!     p = ptradd(base, u)              goto loop(k + 1, ptradd(q, n))
//!     goto loop(k + 1)
//! ```
//!
//! A derived induction variable, whose value is `start + iteration * step`, can be replaced with a
//! new header phi that costs one addition per iteration. Derived induction variables connected by
//! def-use edges form a group, which is replaced if it needs fewer additions than it has
//! instructions, counting the increment of a header phi that only the group uses. Header phis with
//! the same start and step are merged.

use cranelift_entity::{EntityRef, entity_impl};
use imp_analysis::{InductionVariables, Term, UnionFind, Value};
use imp_ir::{Block, Function, Inst, InstData, Op, Operand, Type, Var};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::term_expander::TermExpander;
use crate::{Change, Context};

/// A group is replaced if the estimated number of instructions saved per iteration exceeds this.
const SAVINGS_THRESHOLD: f64 = 0.4;

/// An index into the list of a loop's derived induction variables.
#[derive(Clone, Copy, PartialEq, Eq)]
struct DerivedId(u32);
entity_impl!(DerivedId);

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let loops = cx.loops(func);
    func.update_use_lists();
    let mut reductions = Vec::new();
    let mut congruent_params = FxHashMap::default();
    for loop_id in loops.inner_first() {
        let induction = InductionVariables::new(func, cx, loop_id);
        collect_congruent_params(func, loops.header(loop_id), &induction, &mut congruent_params);
        let derived = find_derived_ivs(func, cx, &induction);
        if derived.len() < 2 {
            continue;
        }
        let selected = select_profitable_ivs(func, cx, &induction, &derived);
        if !selected.is_empty() {
            reductions.push((induction, selected));
        }
    }
    for (induction, selected) in &reductions {
        replace_with_phis(func, cx, induction, selected);
    }
    let mut change = Change::Cfg.when(!reductions.is_empty());
    if !congruent_params.is_empty() {
        let changed = func.replace_all_uses(|var| congruent_params.get(&var).copied());
        change |= Change::Operands.when(changed);
    }
    change
}

/// Returns the start and step of `var`, if it is an affine recurrence.
fn get_affine_recurrence(induction: &InductionVariables, var: Var) -> Option<[Term; 2]> {
    induction.recurrence(var)?[..].try_into().ok()
}

/// Returns the instructions that define derived induction variables, in program order. The
/// increments of the existing header phis are excluded.
fn find_derived_ivs(func: &Function, cx: &Context, induction: &InductionVariables) -> Vec<Inst> {
    let (cfg, loops) = (cx.cfg(func), cx.loops(func));
    let is_affine = |&var: &Var| get_affine_recurrence(induction, var).is_some();
    let mut increments = FxHashSet::default();
    for latch in loops.latches(induction.loop_id, cfg) {
        increments.extend(func[func.terminator(latch)].uses().filter(is_affine));
    }
    let mut derived = Vec::new();
    for &inst in
        loops.own_blocks(induction.loop_id).iter().flat_map(|&block| func.body(block)).rev()
    {
        match func[inst].dest.filter(is_affine) {
            Some(dest) if increments.contains(&dest) => increments.extend(func[inst].uses()),
            Some(_) => derived.push(inst),
            None => {}
        }
    }
    derived.reverse();
    derived
}

/// Returns each parameter of `header` that is an affine recurrence, with the value that the first
/// back edge passes to it.
fn find_basic_ivs(
    func: &Function,
    cx: &Context,
    induction: &InductionVariables,
    header: Block,
) -> Vec<(Value, Value)> {
    let chains = cx.chains(func);
    let mut latches = cx.loops(func).latches(induction.loop_id, cx.cfg(func));
    let latch = latches.next().expect("a loop has a back edge");
    let pairs = func[header].params.iter().zip(&func[func.terminator(latch)].args);
    pairs
        .filter(|&(&param, _)| get_affine_recurrence(induction, param).is_some())
        .map(|(&param, &arg)| (chains.value(param.into()), chains.value(arg)))
        .collect()
}

/// Returns the members of `derived` that need a new phi: those in a profitable group that have a
/// use outside `derived`. The other members of such a group become dead.
fn select_profitable_ivs(
    func: &Function,
    cx: &Context,
    induction: &InductionVariables,
    derived: &[Inst],
) -> Vec<Inst> {
    let (chains, frequencies) = (cx.chains(func), cx.frequencies(func));
    // The connected components of the use-def graph of `derived`.
    let mut components = UnionFind::new(derived.len());
    let mut external_uses: Vec<u32> =
        derived.iter().map(|&inst| chains.count_uses(func, Value::Inst(inst)) as u32).collect();
    let indices: FxHashMap<Inst, usize> = derived.iter().copied().zip(0..).collect();
    let mut derived_users = FxHashMap::<Value, SmallVec<[usize; 2]>>::default();
    for (user, &inst) in derived.iter().enumerate() {
        for arg in chains.args(func, inst) {
            derived_users.entry(arg).or_default().push(user);
            if let Value::Inst(definition) = arg
                && let Some(&definition) = indices.get(&definition)
            {
                external_uses[definition] -= 1;
                components.merge_classes(DerivedId::new(user), DerivedId::new(definition));
            }
        }
    }
    let leaders = components.into_leaders();

    let latches = cx.loops(func).latches(induction.loop_id, cx.cfg(func));
    let iteration_frequency: f64 = latches.map(|latch| frequencies[latch]).sum();
    let mut savings = vec![0.0; derived.len()];
    for (index, &inst) in derived.iter().enumerate() {
        let removed = (frequencies[chains.defining_block(func, Value::Inst(inst))]
            / iteration_frequency)
            .min(1.0);
        let added = f64::from(external_uses[index].min(1));
        savings[leaders[index].index()] += removed - added;
    }
    // A basic induction variable that only feeds one group is replaced along with it.
    let header = cx.loops(func).header(induction.loop_id);
    for (param, increment) in find_basic_ivs(func, cx, induction, header) {
        let users = derived_users.get(&param).into_iter().chain(derived_users.get(&increment));
        let groups: SmallVec<[_; 4]> = users.flatten().map(|&user| leaders[user]).collect();
        if let Some(&group) = groups.first()
            && groups.iter().all(|&other| other == group)
            && chains.count_uses(func, param) + chains.count_uses(func, increment)
                == groups.len() + 2
        {
            savings[group.index()] += 1.0;
        }
    }
    let needs_phi = |&index: &usize| {
        external_uses[index] > 0 && savings[leaders[index].index()] > SAVINGS_THRESHOLD
    };
    (0..derived.len()).filter(needs_phi).map(|index| derived[index]).collect()
}

/// Replaces each instruction of `selected` with a new header parameter, which is initialised in the
/// preheader and incremented in the latch.
fn replace_with_phis(
    func: &mut Function,
    cx: &Context,
    induction: &InductionVariables,
    selected: &[Inst],
) {
    let (cfg, loops) = (cx.cfg(func), cx.loops(func));
    let header = loops.header(induction.loop_id);
    let latches: SmallVec<[Block; 2]> = loops.latches(induction.loop_id, cfg).collect();
    let preheader = func.ensure_preheader(cfg, loops, induction.loop_id);
    let latch = func.split_predecessors(&latches, header);
    let mut expander = TermExpander::new(func, preheader);
    for &inst in selected {
        let InstData { dest: Some(dest), span, .. } = func[inst] else { continue };
        let [start, step] =
            get_affine_recurrence(induction, dest).expect("a derived induction variable is affine");
        let ty = func[dest].ty;
        let (add, step_type) =
            if ty.is_integer() { (Op::Add, ty) } else { (Op::PtrAdd, Type::I64) };
        let start = expander.expand_term(func, &induction.terms, preheader, start, ty);
        let step = expander.expand_term(func, &induction.terms, preheader, step, step_type);
        let param = func.clone_var(dest);
        let incremented = func.emit_op(latch, add, &[param.into(), step]);
        func[header].params.push(param);
        func.push_jump_arg(preheader, start);
        func.push_jump_arg(latch, incremented);
        func[inst].replace(Op::Copy, &[param.into()]);
        cx.emit_remark(span, || "strength-reduced to one addition per iteration".into());
    }
}

/// Maps each parameter of `header` that has the same recurrence and type as an earlier parameter to
/// that one, in `replacements`.
fn collect_congruent_params(
    func: &Function,
    header: Block,
    induction: &InductionVariables,
    replacements: &mut FxHashMap<Var, Operand>,
) {
    let mut leaders = FxHashMap::default();
    for &param in &func[header].params {
        let Some(recurrence) = induction.recurrence(param) else { continue };
        let leader = *leaders.entry((recurrence, func[param].ty)).or_insert(param);
        if leader != param {
            replacements.insert(param, leader.into());
        }
    }
}
