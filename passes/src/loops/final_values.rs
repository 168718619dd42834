//! Final value replacement and loop deletion. A counted loop without side effects is replaced with
//! closed-form expressions for its live-out values, if it has any. Requires SSA form.
//!
//! ```text
//! loop(i, s): if i < n goto body else done          s = if 0 < n then n * (n - 1) / 2 else 0
//! body: goto loop(i + 1, s + i)               =>    print(s)
//! done: print(s)
//! ```
//!
//! Each live-out value must be a chain of recurrences (an add recurrence, in LLVM's scalar
//! evolution). After `k` iterations, `{a, +, b, +, c, +, d}` is `a + b k + c C(k, 2) + d C(k, 3)`.
//!
//! Non-termination is preserved. For inputs on which the loop never exits, such as `i <= n` with
//! `n = i64::MAX`, the new code branches to an empty infinite loop.

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_analysis::{ExitCondition, InductionVariables, Interval, Term, Terms};
use imp_ir::{Block, Const, Function, InstData, Loop, Op, Operand, Type, Var};

use super::counted_loop::ensure_preheaders;
use super::term_expander::TermExpander;
use crate::{Change, Context};

/// The multiplicative inverse of 3 modulo 2^64. Multiplying by it is exact division by 3.
const INVERSE_OF_THREE: i64 = 0xaaaa_aaaa_aaaa_aaab_u64 as i64;

/// Maximum depth of a loop that is replaced. A nest is replaced from the inside, and each level
/// takes up to three iterations of the pipeline.
const MAX_LOOP_DEPTH: usize = 16;

/// The closed form of a longer recurrence costs more than one iteration of a typical loop, so a
/// trip count of 1 is a separate case.
const MAX_CHEAP_RECURRENCE_LENGTH: usize = 3;

/// A loop whose trip count and live-out values all have closed forms.
struct ReplaceableLoop<'a> {
    induction: InductionVariables<'a>,
    exit: ExitCondition,
    live_outs: Vec<Var>,
}

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let loops = cx.loops(func);
    let candidates: Vec<Loop> =
        loops.inner_first().filter(|&loop_id| is_candidate(func, cx, loop_id)).collect();
    if candidates.is_empty() {
        return Change::None;
    }
    let mut live_outs = collect_live_outs(func, cx);
    let mut replaceable_loops = Vec::new();
    for loop_id in candidates {
        let loop_live_outs = std::mem::take(&mut live_outs[loop_id]);
        if let Some(replaceable) = analyse_loop(func, cx, loop_id, loop_live_outs) {
            replaceable_loops.push(replaceable);
        }
    }
    let loop_ids = replaceable_loops.iter().map(|replaceable| replaceable.induction.loop_id);
    let preheaders = ensure_preheaders(func, cx, loop_ids);
    let change = Change::Cfg.when(!replaceable_loops.is_empty());
    for (replaceable, preheader) in replaceable_loops.into_iter().zip(preheaders) {
        replace_loop(func, cx, replaceable, preheader);
    }
    change
}

/// Whether the loop has a single exit edge, no inner cycle, and no side effects.
fn is_candidate(func: &Function, cx: &Context, loop_id: Loop) -> bool {
    let (cfg, loops) = (cx.cfg(func), cx.loops(func));
    let blocks = loops.own_blocks(loop_id);
    let mut insts = blocks.iter().flat_map(|&block| func.body(block));
    if !loops.children(loop_id).is_empty()
        || loops.depth(loops.header(loop_id)) > MAX_LOOP_DEPTH
        || !insts.all(|&inst| cx.effects(func, inst).is_removable_if_unused())
    {
        return false;
    }
    let mut exit_count = 0;
    for &source in blocks {
        for &target in func.successors(source) {
            if !loops.contains(loop_id, target) {
                exit_count += 1;
            } else if target != loops.header(loop_id)
                && cfg.rpo_index(target) <= cfg.rpo_index(source)
            {
                // A retreating edge of an irreducible inner cycle.
                return false;
            }
        }
    }
    exit_count == 1
}

/// Returns, for each loop, the variables that are used outside it and defined in it, excluding its
/// inner loops.
fn collect_live_outs(func: &Function, cx: &Context) -> SecondaryMap<Loop, Vec<Var>> {
    let (loops, chains) = (cx.loops(func), cx.chains(func));
    let mut live_outs = SecondaryMap::<Loop, Vec<Var>>::new();
    let mut seen = EntitySet::<Var>::new();
    for &block in cx.cfg(func).reverse_postorder() {
        for var in func[block].insts.iter().flat_map(|&inst| func[inst].uses()) {
            if let Some(loop_id) =
                loops.innermost(chains.defining_block(func, chains.value(var.into())))
                && !loops.contains(loop_id, block)
                && seen.insert(var)
            {
                live_outs[loop_id].push(var);
            }
        }
    }
    live_outs
}

/// Returns the loop's description if its trip count and all of `live_outs` can be computed exactly.
fn analyse_loop<'a>(
    func: &Function,
    cx: &Context<'a>,
    loop_id: Loop,
    live_outs: Vec<Var>,
) -> Option<ReplaceableLoop<'a>> {
    let induction = InductionVariables::new(func, cx, loop_id);
    let exit = induction.find_exit_condition(func, cx)?;
    let ExitCondition { ty, op, step, .. } = exit;
    let mut max_recurrence_len = 0;
    for &var in &live_outs {
        // The trip count has type `ty`, and pointer offsets have type `i64`.
        let is_compatible = func[var].ty == ty || (ty == Type::I64 && !func[var].ty.is_integer());
        if !is_compatible {
            return None;
        }
        max_recurrence_len = max_recurrence_len.max(induction.recurrence(var)?.len());
    }
    // A non-unit step may skip over the bound, and `C(k, 2)` needs `k` itself, not `k` modulo 2^64.
    let requires_no_wrap = step.abs() > 1 || max_recurrence_len > 2;
    let is_exact = match (ty, op) {
        (Type::Int, Op::Ne) => step.abs() == 1,
        (Type::Int, _) => true,
        _ => !requires_no_wrap || (op != Op::Ne && cannot_overflow(func, cx, &induction, &exit)),
    };
    is_exact.then_some(ReplaceableLoop { induction, exit, live_outs })
}

/// Whether, if the loop is entered, neither the distance from the start to the bound nor the first
/// value past the bound overflows `i64`.
fn cannot_overflow(
    func: &Function,
    cx: &Context,
    induction: &InductionVariables,
    exit: &ExitCondition,
) -> bool {
    let start = induction.terms.compute_interval(func, cx, exit.start, exit.ty);
    let bound = cx.ranges(func).interval(func, exit.bound);
    let step = i128::from(exit.step);
    let (max_distance, past_bound) = if step > 0 {
        (bound.high - start.low, bound.high + step)
    } else {
        (start.high - bound.low, bound.low + step)
    };
    let fits_i64 = |value| Interval::from_type(Type::I64).contains(Interval::singleton(value));
    // With a unit step, wrapping past an inclusive bound is the infinite case, which is checked for
    // at run time.
    let is_inclusive = matches!(exit.op, Op::Le | Op::Ge);
    let max_trip_count = max_distance + i128::from(is_inclusive && fits_i64(past_bound));
    fits_i64(max_trip_count) && (step.abs() == 1 || fits_i64(past_bound))
}

/// Makes `preheader` bypass the loop, through a block that computes the live-out values.
fn replace_loop(func: &mut Function, cx: &Context, replaceable: ReplaceableLoop, preheader: Block) {
    let ReplaceableLoop { mut induction, exit, live_outs } = replaceable;
    let span = func[func.terminator(exit.block)].span;
    cx.emit_remark(span, || {
        let reason = if live_outs.is_empty() {
            "it has no side effects and no live-out values"
        } else {
            "its final values have closed forms"
        };
        format!("deleted this loop: {reason}")
    });
    let mut expander = TermExpander::new(func, preheader);
    let start = expander.expand_term(func, &induction.terms, preheader, exit.start, exit.ty);
    // Look up the exit block again: the exit edge may now lead to another loop's new preheader.
    let successors = func.successors(exit.block);
    let exit_block = successors[usize::from(successors[0] == exit.continue_block)];
    let result_block = func.add_jump_block(exit_block, &[], span);
    for &var in &live_outs {
        let param = func.clone_var(var);
        func[result_block].params.push(param);
        let copy = func.create_copy(var, param.into(), span);
        func.insert_before_terminator(result_block, copy);
    }

    let recurrences: Vec<_> = live_outs
        .iter()
        .map(|&var| {
            let recurrence = induction.recurrence(var);
            (recurrence.expect("every live-out value is a recurrence").clone(), func[var].ty)
        })
        .collect();
    // Returns a block that passes the values after `count` iterations to `result_block`.
    let mut add_case = |func: &mut Function, count: Operand| {
        let block = func.add_jump_block(result_block, &[], span);
        let mut expander = expander.clone();
        let count = induction.terms.intern_operand(func, count);
        for (recurrence, ty) in &recurrences {
            let value = build_final_value(&mut induction.terms, recurrence, count, *ty);
            let value = expander.expand_term(func, &induction.terms, block, value, *ty);
            func.push_jump_arg(block, value);
        }
        block
    };
    let [zero, one] = [0, 1].map(|value| func.constant(Const::integer(exit.ty, value)));
    let zero_trip_block = add_case(func, zero);
    let (count_block, count) = emit_trip_count(func, &exit, start, preheader, zero_trip_block);
    let general_block = add_case(func, count);
    if recurrences.iter().any(|(recurrence, _)| recurrence.len() > MAX_CHEAP_RECURRENCE_LENGTH) {
        let single_trip_block = add_case(func, one);
        let is_single_trip = func.emit_op(count_block, Op::Eq, &[count, one]);
        func.set_branch(count_block, is_single_trip, [single_trip_block, general_block]);
    } else {
        func.set_jump(count_block, general_block);
    }
}

/// Emits the following control flow. Returns the block `count`, whose terminator the caller
/// replaces, and the trip count.
///
/// ```text
/// preheader:  if start op bound goto check else zero_trip
/// check:      if the loop terminates goto count else infinite
/// count:      compute the trip count
/// infinite:   goto infinite
/// ```
fn emit_trip_count(
    func: &mut Function,
    exit: &ExitCondition,
    start: Operand,
    preheader: Block,
    zero_trip_block: Block,
) -> (Block, Operand) {
    let &ExitCondition { op, step, bound, ty, .. } = exit;
    let span = func[func.terminator(preheader)].span;
    let [one, stride] = [1, step.abs()].map(|value| func.constant(Const::integer(ty, value)));
    let (low, high) = if step > 0 { (start, bound) } else { (bound, start) };

    let count_block = func.add_jump_block(zero_trip_block, &[], span);
    let mut count = func.emit_op(count_block, Op::Sub, &[high, low]);
    if matches!(op, Op::Lt | Op::Gt) {
        count = func.emit_op(count_block, Op::Sub, &[count, one]);
    }
    if op != Op::Ne {
        count = func.emit_op(count_block, Op::Div, &[count, stride]);
        count = func.emit_op(count_block, Op::Add, &[count, one]);
    }

    let infinite_loop = func.add_block(zero_trip_block);
    func.append_inst(infinite_loop, InstData::new(Op::Jump(infinite_loop), None, &[], span));
    let check_block = func.add_jump_block(count_block, &[], span);
    let terminates = match (op, ty) {
        (Op::Ne, Type::Int) => Some(func.emit_op(check_block, Op::Le, &[low, high])),
        (Op::Le | Op::Ge, Type::I64) => {
            let (step_op, compare_op) =
                if step > 0 { (Op::Add, Op::Gt) } else { (Op::Sub, Op::Lt) };
            let past_bound = func.emit_op(check_block, step_op, &[bound, one]);
            Some(func.emit_op(check_block, compare_op, &[past_bound, bound]))
        }
        _ => None,
    };
    if let Some(terminates) = terminates {
        func.set_branch(check_block, terminates, [count_block, infinite_loop]);
    }

    let is_entered = if op == Op::Ne {
        func.constant(Const::Bool(true))
    } else {
        func.emit_op(preheader, op, &[start, bound])
    };
    func.set_branch(preheader, is_entered, [check_block, zero_trip_block]);
    (count_block, count)
}

/// Returns the value of `recurrence`, which has type `ty`, after `k` iterations.
fn build_final_value(terms: &mut Terms, recurrence: &[Term], k: Term, ty: Type) -> Term {
    let binomials = build_binomials(terms, k, ty);
    let mut products: Vec<(Term, Term)> =
        binomials.into_iter().zip(recurrence[1..].iter().copied()).collect();
    if let [(_, linear), (_, quadratic)] = products[..]
        && linear == quadratic
    {
        products = vec![(build_triangular_number(terms, k), linear)];
    }
    let add = if ty.is_integer() { Op::Add } else { Op::PtrAdd };
    products.into_iter().fold(recurrence[0], |sum, (binomial, coefficient)| {
        let product = terms.intern_binary(Op::Mul, binomial, coefficient);
        terms.intern_binary(add, sum, product)
    })
}

/// Returns `C(k, 1) + C(k, 2)`, which is `k * (k + 1) / 2`, exactly modulo 2^64 for `k >= 0`.
fn build_triangular_number(terms: &mut Terms, k: Term) -> Term {
    let [one, two] = [1, 2].map(|value| terms.intern_constant(value));
    let floor_half = terms.intern_binary(Op::Div, k, two);
    let ceil_half = terms.intern_binary(Op::Sub, k, floor_half);
    let doubled = terms.intern_binary(Op::Mul, floor_half, two);
    let odd_factor = terms.intern_binary(Op::Add, doubled, one);
    terms.intern_binary(Op::Mul, ceil_half, odd_factor)
}

/// Returns the binomial coefficients `C(k, 1)`, `C(k, 2)` and `C(k, 3)` for `k >= 0`. They are
/// exact modulo 2^64, because no product that may have wrapped is divided.
fn build_binomials(terms: &mut Terms, k: Term, ty: Type) -> [Term; 3] {
    let [one, two, three, inverse] =
        [1, 2, 3, INVERSE_OF_THREE].map(|value| terms.intern_constant(value));
    // Of `k` and `k - 1`, the even one is `2 * floor_half` and the odd one is `2 * ceil_half - 1`.
    let floor_half = terms.intern_binary(Op::Div, k, two);
    let ceil_half = terms.intern_binary(Op::Sub, k, floor_half);
    let doubled = terms.intern_binary(Op::Mul, ceil_half, two);
    let odd_factor = terms.intern_binary(Op::Sub, doubled, one);
    let choose_two = terms.intern_binary(Op::Mul, floor_half, odd_factor);
    let k_minus_two = terms.intern_binary(Op::Sub, k, two);
    let numerator = terms.intern_binary(Op::Mul, choose_two, k_minus_two);
    let choose_three = if ty == Type::Int {
        terms.intern_binary(Op::Div, numerator, three)
    } else {
        terms.intern_binary(Op::Mul, numerator, inverse)
    };
    [k, choose_two, choose_three]
}
