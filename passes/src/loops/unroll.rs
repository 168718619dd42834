//! Partial and run-time unrolling of innermost counted loops. Requires SSA form.
//!
//! ```text
//! while i < n { body; i++ }  =>  while i < n - 3 { body; i++; body; i++; body; i++; body; i++ }
//!                                while i < n { body; i++ }
//! ```
//!
//! The unrolled loop executes several iterations without their exit branches whenever all of them
//! would stay in the loop. The original loop becomes the remainder loop. Any other exit edge is
//! cloned with the body. A constant trip count needs no remainder loop: it determines which clone
//! exits, and only that one keeps its exit branch.
//!
//! The exit branch may be anywhere in the loop. `-O` rotates loops first, so that the loop's own
//! guard precedes the guard of the unrolled loop, and a loop that never iterates costs nothing
//! more.

use imp_analysis::ExitCondition;
use imp_ir::{Block, Const, Function, Op, Operand, Type};

use super::counted_loop::{CountedLoop, ensure_preheaders, find_counted_loops};
use super::term_expander::TermExpander;
use super::unroll_factors::select_factors;
use crate::{Change, Context, ssa};

/// Maximum instruction count of a loop that is unrolled. In a larger loop, the exit branch is too
/// small a fraction of the work.
const MAX_LOOP_SIZE: usize = 32;

/// A loop with a constant trip count up to this is left to `full-unroll`.
const MAX_SMALL_TRIP_COUNT: usize = 4;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let mut candidates = find_counted_loops(func, cx, MAX_LOOP_SIZE, 0);
    candidates.retain(|counted| {
        let obstacle = find_obstacle(func, counted);
        if let Some(reason) = obstacle {
            cx.emit_remark(counted.span(func), || format!("not unrolled: {reason}"));
        }
        obstacle.is_none()
    });
    let factors = select_factors(func, cx, &candidates);
    let plans: Vec<_> = candidates.iter().zip(factors).filter(|&(_, factor)| factor > 1).collect();
    if plans.is_empty() {
        return Change::None;
    }
    let preheaders = ensure_preheaders(func, cx, plans.iter().map(|(counted, _)| counted.id()));
    for ((counted, factor), preheader) in plans.into_iter().zip(preheaders) {
        cx.emit_remark(counted.span(func), || format!("unrolled by a factor of {factor}"));
        match counted.trip_count {
            Some(trip_count) => unroll_exactly(func, counted, factor, trip_count, preheader),
            None => unroll_with_remainder(func, counted, factor, preheader),
        }
    }
    ssa::repair_ssa(func);
    Change::Cfg
}

/// Returns the reason why unrolling the loop is unprofitable, if there is one.
fn find_obstacle(func: &Function, counted: &CountedLoop) -> Option<&'static str> {
    let mut insts = counted.blocks.iter().flat_map(|&block| func.body(block));
    if insts.any(|&inst| matches!(func[inst].op, Op::Call(_))) {
        Some("the loop contains a call")
    } else if counted.trip_count.is_some_and(|count| count <= MAX_SMALL_TRIP_COUNT) {
        Some("the trip count is too small")
    } else if func[counted.header()].params.len() > MAX_LOOP_SIZE {
        Some("the loop carries too many variables")
    } else {
        None
    }
}

/// Inserts `factor - 1` clones on the back edges of a loop that exits in iteration `trip_count`,
/// counted from 0. The loop is entered at the clone that makes that iteration run the original.
fn unroll_exactly(
    func: &mut Function,
    counted: &CountedLoop,
    factor: usize,
    trip_count: usize,
    preheader: Block,
) {
    let header = counted.header();
    let entry_clone_count = trip_count % factor;
    let entry = counted.clone_iterations(func, entry_clone_count, header);
    let first_clone = counted.clone_iterations(func, factor - 1 - entry_clone_count, entry);
    for &block in &counted.blocks {
        if func.successors(block) == [header] {
            func.redirect_edge(block, header, first_clone);
        }
    }
    func.redirect_edge(preheader, header, entry);
}

/// Inserts the unrolled loop between `preheader` and the original header:
///
/// ```text
/// guard:     if `factor` iterations remain goto unrolled else remainder
/// unrolled:  `factor` clones of the body
///            if `factor` iterations remain goto unrolled else remainder
/// remainder: goto header
/// ```
///
/// Every clone of the header assigns the same parameter variables, so the new blocks forward them
/// unchanged until SSA form is repaired.
fn unroll_with_remainder(
    func: &mut Function,
    counted: &CountedLoop,
    factor: usize,
    preheader: Block,
) {
    let (header, span) = (counted.header(), counted.span(func));
    let params: Vec<Operand> = func[header].params.iter().map(|&param| param.into()).collect();
    let guard = func.add_jump_block(header, &params, span);
    func[guard].params = func[header].params.clone();
    let remainder = func.add_jump_block(header, &params, span);

    let is_bottom_tested = counted.is_bottom_tested(func);
    let (unrolled, latch, repeat_args, finish) = if is_bottom_tested {
        // The last clone keeps its exit branch, for when the unrolled loop is not repeated.
        let clones = func.clone_loop_body(&counted.blocks, header);
        let (latch, finish) = (clones[&counted.exit.block], func.add_block(header));
        func.append_inst(finish, func[func.terminator(latch)].clone());
        let next_args = func[func.terminator(counted.exit.continue_block)].args.to_vec();
        (counted.clone_iterations(func, factor - 1, clones[&header]), latch, next_args, finish)
    } else {
        let latch = func.add_jump_block(header, &params, span);
        func[latch].params = func[header].params.clone();
        let finish = func.add_jump_block(header, &params, span);
        (counted.clone_iterations(func, factor, latch), latch, params.clone(), finish)
    };
    let entry_edge = func.add_jump_block(unrolled, &params, span);
    let back_edge = func.add_jump_block(unrolled, &repeat_args, span);

    let ExitCondition { start, induction_var, ty, .. } = counted.exit;
    let mut expander = TermExpander::new(func, preheader);
    let start = expander.expand_term(func, &counted.induction.terms, preheader, start, ty);
    func.redirect_edge(preheader, header, guard);
    let lookahead = Lookahead {
        exit: counted.exit,
        start_value: counted.induction.terms.as_constant(counted.exit.start),
        folded_count: (factor - usize::from(is_bottom_tested)) as i64,
        lag: i64::from(is_bottom_tested || !params.contains(&induction_var.into())),
    };
    let limit = lookahead.emit_guard(func, guard, start, [entry_edge, remainder]);
    let should_repeat = func.emit_op(latch, lookahead.strict_op(), &[induction_var.into(), limit]);
    func.set_branch(latch, should_repeat, [back_edge, finish]);
}

/// The test of whether the next `folded_count` executions of an exit branch all stay in the loop.
struct Lookahead {
    exit: ExitCondition,
    /// The value that the exit branch compares first, if that is a constant.
    start_value: Option<i64>,
    folded_count: i64,
    /// The number of steps by which the induction variable in the latch is behind the value that
    /// the next exit branch compares: 0 or 1.
    lag: i64,
}

impl Lookahead {
    /// The comparison of the induction variable with the limit.
    fn strict_op(&self) -> Op {
        if self.exit.step > 0 { Op::Lt } else { Op::Gt }
    }

    /// Ends `guard` with the test for the first iteration, in which the exit branch compares
    /// `start`. Returns the limit for the latch, which has not wrapped if the test succeeds.
    fn emit_guard(
        &self,
        func: &mut Function,
        guard: Block,
        start: Operand,
        targets @ [_, remainder]: [Block; 2],
    ) -> Operand {
        let ExitCondition { op, step, bound, ty, .. } = self.exit;
        let mut emit_offset = |op, base, offset| {
            let offset = func.constant(Const::integer(ty, offset));
            func.emit_op(guard, op, &[base, offset])
        };
        let last_offset = (self.folded_count - 1) * step;
        let inclusion = if matches!(op, Op::Le | Op::Ge) { step.signum() } else { 0 };
        let limit_offset = last_offset + self.lag * step - inclusion;
        let limit = emit_offset(Op::Sub, bound, limit_offset);
        let first = emit_offset(Op::Sub, start, self.lag * step);
        let last = emit_offset(Op::Add, start, last_offset);

        let is_small = |value: i64| value.unsigned_abs() < 1 << 62;
        let has_small_start = self.start_value.is_some_and(is_small);
        if has_small_start || (self.folded_count == 1 && step.abs() == 1) {
            // `last` has not wrapped. If it is within the bound, `limit` is beyond `first`.
            let should_enter = func.emit_op(guard, self.exit.inequality(), &[last, bound]);
            func.set_branch(guard, should_enter, targets);
            return limit;
        }
        let should_enter = func.emit_op(guard, self.strict_op(), &[first, limit]);
        func.set_branch(guard, should_enter, targets);
        if ty == Type::I64 && limit_offset != 0 {
            let wrap_check =
                func.add_jump_block(targets[0], &[], func[func.terminator(guard)].span);
            let is_limit_valid = func.emit_op(wrap_check, self.strict_op(), &[limit, bound]);
            func.set_branch(wrap_check, is_limit_valid, targets);
            func.set_branch(guard, should_enter, [wrap_check, remainder]);
        }
        limit
    }
}
