//! Constant folding of a single operation, shared by the scalar passes.

use imp_ir::{Const, ConstId, Function, Op, arith};
use smallvec::SmallVec;

/// Maximum size in bits of a folded integer. Without a limit, repeated `x = x * x` would take
/// exponential time and memory in the optimiser.
const MAX_FOLDED_BITS: usize = 4096;

/// Evaluates `op` on the constants `args` and interns the result in `func`.
///
/// Returns `None` if `op` is not arithmetic or would trap, if the result may exceed
/// [`MAX_FOLDED_BITS`], or if it is a non-canonical NaN, which has no literal.
pub(super) fn fold_constants(func: &mut Function, op: Op, args: &[ConstId]) -> Option<ConstId> {
    if let (Op::Copy, &[source]) = (op, args) {
        return Some(source);
    }
    let values: SmallVec<[&Const; 2]> = args.iter().map(|&id| &func[id]).collect();
    let is_comparison = op.negated().is_some();
    if let [Const::Int(lhs), Const::Int(rhs)] = values[..]
        && !is_comparison
        && arith::estimate_result_bits(op, lhs, rhs) > MAX_FOLDED_BITS
    {
        return None;
    }
    let result = arith::evaluate(op, &values)?.ok()?;
    if result.is_noncanonical_nan() {
        return None;
    }
    drop(values);
    Some(func.intern_constant(result))
}
