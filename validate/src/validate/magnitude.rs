//! Distinguishes small inputs, on which exhausting a limit is a difference, from huge ones.

use imp_interp::Input;
use imp_ir::{Const, IBig, Module, Op, Operand};
use rustc_hash::FxHashSet;

/// Numbers up to this magnitude are small for every program. A quadratic loop of that length still
/// fits in the default limits.
const MIN_SMALL_BOUND: u64 = 5_000;

/// The largest constant that counts as small because a program compares with it. A linear loop of
/// that length still fits in the default limits.
const MAX_SMALL_CONSTANT: u64 = 1_000_000;

/// Returns the largest magnitude of a small input of `module`. It includes the boundary values of
/// the comparisons with constants up to [`MAX_SMALL_CONSTANT`].
pub(super) fn compute_small_bound(module: &Module) -> u64 {
    let mut bound = MIN_SMALL_BOUND;
    for func in module.funcs.values() {
        let insts = || func.insts().map(|inst| &func[inst]);
        let comparisons = insts().filter(|data| data.op.negated().is_some());
        let compared_operands: FxHashSet<Operand> =
            comparisons.flat_map(|data| data.args.iter().copied()).collect();
        // Bril has no constant operands, and copies each constant to a variable first.
        let copy_sources = insts()
            .filter(|data| data.op == Op::Copy)
            .filter(|data| data.dest.is_some_and(|dest| compared_operands.contains(&dest.into())))
            .map(|data| data.args[0]);
        for operand in compared_operands.iter().copied().chain(copy_sources) {
            if let Some(constant) = func.constant_value(operand).and_then(Const::as_i64)
                && constant.unsigned_abs() <= MAX_SMALL_CONSTANT
            {
                bound = bound.max(constant.unsigned_abs() + 1);
            }
        }
    }
    bound
}

/// Returns the largest absolute value in `input`, saturated at `u64::MAX`.
pub(super) fn compute_magnitude(input: &Input) -> u64 {
    let integer_magnitude = |value: &IBig| i64::try_from(value).map_or(u64::MAX, i64::unsigned_abs);
    let arg_magnitude = |arg: &Const| match arg {
        Const::Int(value) => integer_magnitude(value),
        Const::I64(value) => value.unsigned_abs(),
        Const::Char(value) => u64::from(*value),
        Const::F64(bits) => match f64::from_bits(*bits).abs() {
            0.0 => 0,
            value if value.is_nan() => u64::MAX,
            // As a loop's step, a tiny number has the effect of a huge bound.
            value => value.max(value.recip()) as u64,
        },
        _ => 0,
    };
    let stream_magnitudes = input.reads.iter().chain(&input.nondets).map(integer_magnitude);
    input.args.iter().map(arg_magnitude).chain(stream_magnitudes).max().unwrap_or(0)
}
