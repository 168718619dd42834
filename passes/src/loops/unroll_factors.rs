//! The cost model of `unroll`, which divides the code-growth budget among the loops of a function.
//!
//! Unrolling by `k` removes `1 - 1 / k` of a loop's exit branches, so each further clone saves less
//! than the one before. The increments of all loops are therefore ranked together, by the executed
//! instructions saved per instruction cloned, as in the greedy algorithm for the knapsack problem.

use imp_ir::{Function, Op, Operand};

use super::counted_loop::{CountedLoop, count_insts_except_jumps};
use crate::Context;

/// The factors for a loop with a remainder loop.
const RUN_TIME_FACTORS: [usize; 3] = [2, 3, 4];

/// The factors for a loop with a constant trip count.
const EXACT_FACTORS: [usize; 3] = [2, 4, 8];

/// The instructions that a clone does not need: the comparison and the exit branch.
const EXIT_TEST_SIZE: usize = 2;

/// The instructions of the guard, the limit and the latch of an unrolled loop.
const GUARD_SIZE: usize = 6;

/// Minimum estimated percentage of a function's executed instructions that is saved, per percent of
/// its size that is cloned.
const MIN_BENEFIT_RATIO: f64 = 0.002;

/// A loop up to `rows * columns` is assumed to run this many times as long as others, like a nest.
const PRODUCT_BOUND_WEIGHT: f64 = 8.0;

/// An increase of one loop's unroll factor.
struct Increment {
    loop_index: usize,
    old_factor: usize,
    new_factor: usize,
    growth: usize,
    /// The estimated number of executed instructions saved per instruction of `growth`.
    benefit: f64,
}

/// Returns the unroll factor for each of `candidates`, which is 1 to leave it unchanged, and
/// charges the code-growth budget.
pub(super) fn select_factors(
    func: &Function,
    cx: &Context,
    candidates: &[CountedLoop],
) -> Vec<usize> {
    let mut increments = Vec::new();
    for (loop_index, counted) in candidates.iter().enumerate() {
        collect_increments(func, cx, counted, loop_index, &mut increments);
    }
    if increments.is_empty() {
        return Vec::new();
    }
    increments.sort_by(|a, b| b.benefit.total_cmp(&a.benefit));
    let min_benefit = MIN_BENEFIT_RATIO * compute_mean_frequency(func, cx);
    let mut factors = vec![1; candidates.len()];
    for Increment { loop_index, old_factor, new_factor, growth, benefit } in increments {
        let span = candidates[loop_index].span(func);
        if factors[loop_index] != old_factor {
            continue;
        }
        // Only a loop that is not unrolled at all is reported.
        let is_first = old_factor == 1;
        if benefit < min_benefit {
            if is_first {
                cx.emit_remark(span, || "not unrolled: other code executes far more often".into());
            }
        } else if (is_first || growth <= cx.growth_budget())
            && cx.try_consume_growth_budget(span, growth)
        {
            factors[loop_index] = new_factor;
        }
    }
    factors
}

/// Appends the increments of one loop, in order of decreasing benefit.
fn collect_increments(
    func: &Function,
    cx: &Context,
    counted: &CountedLoop,
    loop_index: usize,
    increments: &mut Vec<Increment>,
) {
    let clone_size =
        count_insts_except_jumps(func, &counted.blocks).saturating_sub(EXIT_TEST_SIZE).max(1);
    let mut frequency = cx.frequencies(func)[counted.header()];
    if is_bound_a_product(func, cx, counted) {
        frequency *= PRODUCT_BOUND_WEIGHT;
    }
    let factors = match counted.trip_count {
        Some(trip_count) => {
            frequency = compute_entry_frequency(func, cx, counted) * trip_count as f64;
            &EXACT_FACTORS[..EXACT_FACTORS.partition_point(|&factor| 2 * factor <= trip_count)]
        }
        None if has_costly_guard(func, cx, counted) => &RUN_TIME_FACTORS[..1],
        None => &RUN_TIME_FACTORS,
    };
    let (mut old_factor, mut max_benefit) = (1, f64::INFINITY);
    for &new_factor in factors {
        let mut growth = (new_factor - old_factor) * clone_size;
        if old_factor == 1 && counted.trip_count.is_none() {
            growth += clone_size + GUARD_SIZE;
        }
        let removed_fraction = 1.0 / old_factor as f64 - 1.0 / new_factor as f64;
        let savings = frequency * removed_fraction * EXIT_TEST_SIZE as f64;
        let benefit = max_benefit.min(savings / growth as f64);
        increments.push(Increment { loop_index, old_factor, new_factor, growth, benefit });
        (old_factor, max_benefit) = (new_factor, benefit);
    }
}

/// Whether the guard for a factor above 2 would noticeably slow down a program in which the loop
/// runs once. That is so if no outer loop amortises it, and either it has to compute a limit first,
/// or the loop has no guard of its own, and so no jump that rotation saved.
fn has_costly_guard(func: &Function, cx: &Context, counted: &CountedLoop) -> bool {
    let needs_limit = counted.induction.terms.as_constant(counted.exit.start).is_none()
        && func.constant_value(counted.exit.bound).is_none();
    let is_unguarded = || {
        func.body(counted.exit.continue_block).is_empty()
            && compute_entry_frequency(func, cx, counted) >= 1.0
    };
    cx.loops(func).depth(counted.header()) == 1 && (needs_limit || is_unguarded())
}

fn is_bound_a_product(func: &Function, cx: &Context, counted: &CountedLoop) -> bool {
    let factors = cx.chains(func).match_binary(func, Op::Mul, counted.exit.bound);
    matches!(factors, Some((Operand::Var(_), Operand::Var(_))))
}

fn compute_entry_frequency(func: &Function, cx: &Context, counted: &CountedLoop) -> f64 {
    let entries = cx.loops(func).entries(counted.id(), cx.cfg(func));
    entries.map(|entry| cx.frequencies(func)[entry]).sum()
}

/// Returns the estimated execution count of the average instruction of `func`.
fn compute_mean_frequency(func: &Function, cx: &Context) -> f64 {
    let blocks = cx.cfg(func).reverse_postorder();
    let weigh_block =
        |&block: &_| cx.frequencies(func)[block] * count_insts_except_jumps(func, &[block]) as f64;
    blocks.iter().map(weigh_block).sum::<f64>() / count_insts_except_jumps(func, blocks) as f64
}
