//! The transfer functions of `+ - * / %` and `ptradd`. A non-linear result is approximated by
//! linear bounds.
//!
//! The domain models unbounded integers. An `i64` result is related to its operands only if it
//! provably does not wrap; otherwise only its low bits are tracked.

use imp_analysis::Interval;
use imp_ir::{Inst, Op, Type};

use super::TransferFunction;
use crate::absint::numeric::{AbstractState, AbstractValue, Constraint, Dim, Feasible, LinearExpr};
use crate::absint::operand::is_wrapping;

/// The dimension in which a result is computed when its destination is also an operand.
const SCRATCH_RESULT: Dim = Dim::Scratch(0);

/// The maximum magnitude of an operand bound that becomes a coefficient of a product's envelope.
const MAX_ENVELOPE_BOUND: i128 = 1 << 10;

impl TransferFunction<'_> {
    /// Applies the arithmetic instruction `inst`, whose operands are `lhs` and `rhs`.
    pub(super) fn transfer_arithmetic(
        &self,
        inst: Inst,
        state: &mut AbstractState,
        lhs: &LinearExpr,
        rhs: &LinearExpr,
    ) -> Feasible {
        let func = self.info.func;
        let op = if func[inst].op == Op::PtrAdd { Op::Add } else { func[inst].op };
        let dest = func[inst].dest.expect("an arithmetic instruction has a destination");
        let may_wrap = |value: AbstractValue| {
            is_wrapping(func[dest].ty) && !Interval::from_type(Type::I64).contains(value.range)
        };
        if matches!(op, Op::Div | Op::Rem) {
            state.meet_expr(rhs, AbstractValue { is_nonzero: true, ..AbstractValue::TOP })?;
        }
        let (lhs, rhs) = (AbstractOperand::new(lhs, state)?, AbstractOperand::new(rhs, state)?);
        let value = AbstractValue::from_binary_op(op, lhs.value, rhs.value);
        let expr = LinearExpr::from_binary_op(op, &lhs.expr, &rhs.expr);
        if may_wrap(value) && may_wrap(state.evaluate(&expr)?) {
            return self.havoc_dest(inst, state, value.wrap_to_i64());
        }
        if expr.is_known() {
            return self.assign_dest(inst, state, &expr);
        }

        let dest = Dim::Var(dest);
        let is_dest_operand = lhs.expr.has_dim(dest) || rhs.expr.has_dim(dest);
        let result = if is_dest_operand { SCRATCH_RESULT } else { dest };
        state.forget(&[result], self.budget)?;
        state.set_value(result, value);
        let bounds = match op {
            Op::Mul => compute_product_bounds(&result.into(), &lhs, &rhs),
            Op::Div => compute_quotient_bounds(&result.into(), &lhs, &rhs),
            Op::Rem => compute_remainder_bounds(&result.into(), &lhs, &rhs, state),
            _ => Vec::new(),
        };
        state.assume(&bounds, self.budget)?;
        if let (Op::Rem, Some(divisor)) = (op, rhs.value.as_constant()) {
            state.add_remainder_relation(result, lhs.expr, divisor.abs())?;
        }
        if is_dest_operand {
            self.assign_parallel(state, &[(dest, result.into())])?;
        } else if !self.info.liveness.block_local_defs.contains(inst) {
            self.restrict_to_domain(state, dest);
        }
        Ok(())
    }
}

struct AbstractOperand {
    /// The operand as an expression, folded to a constant if its value is one.
    expr: LinearExpr,
    value: AbstractValue,
}

impl AbstractOperand {
    fn new(expr: &LinearExpr, state: &AbstractState) -> Feasible<AbstractOperand> {
        let value = state.evaluate(expr)?;
        let expr = value.as_constant().map_or(expr.clone(), LinearExpr::from_integer);
        Ok(AbstractOperand { expr, value })
    }

    /// Returns each `(bound, sign)` with `sign × (operand − bound) ≥ 0` and a small `bound`.
    fn small_bounds(&self) -> impl Iterator<Item = (i128, i128)> {
        let Interval { low, high } = self.value.range;
        [(low, 1), (high, -1)].into_iter().filter(|(bound, _)| bound.abs() <= MAX_ENVELOPE_BOUND)
    }

    /// Returns 1 if the operand is never negative, or −1 if it is never positive.
    fn sign(&self) -> Option<i128> {
        match self.value.range {
            Interval { low: 0.., .. } => Some(1),
            Interval { high: ..=0, .. } => Some(-1),
            _ => None,
        }
    }
}

/// Returns the McCormick envelope (1976) of `product = a × b`: `a ≥ p` and `b ≥ q` imply
/// `(a − p)(b − q) ≥ 0`, which is linear in the product. An integer square also has `a² ≥ |a|`.
fn compute_product_bounds(
    product: &LinearExpr,
    a: &AbstractOperand,
    b: &AbstractOperand,
) -> Vec<Constraint> {
    let mut bounds = Vec::new();
    for (p, a_sign) in a.small_bounds() {
        for (q, b_sign) in b.small_bounds() {
            let expanded = product.add_scaled(-q, &a.expr).add_scaled(-p, &b.expr);
            bounds.push(expanded.add_constant(p * q).scale(a_sign * b_sign).at_least(0));
        }
    }
    if a.expr == b.expr {
        bounds.extend([product.at_least(&a.expr), product.at_least(a.expr.scale(-1))]);
    }
    bounds
}

/// Returns linear bounds on `quotient = dividend / divisor`. Division truncates, so the remainder
/// has the sign of the dividend and a smaller magnitude than the divisor.
fn compute_quotient_bounds(
    quotient: &LinearExpr,
    dividend: &AbstractOperand,
    divisor: &AbstractOperand,
) -> Vec<Constraint> {
    if let Some(constant) = divisor.value.as_constant() {
        let remainder = dividend.expr.add_scaled(-constant, quotient);
        let range = AbstractValue::from_binary_op(Op::Rem, dividend.value, divisor.value).range;
        return vec![remainder.at_least(range.low), remainder.at_most(range.high)];
    }
    let min_divisor = divisor.value.range.low.min(2);
    match dividend.sign() {
        Some(sign) if min_divisor > 0 => {
            vec![dividend.expr.add_scaled(-min_divisor, quotient).scale(sign).at_least(0)]
        }
        _ => Vec::new(),
    }
}

/// Returns linear bounds on `remainder = dividend % divisor` that hold in `state`.
fn compute_remainder_bounds(
    remainder: &LinearExpr,
    dividend: &AbstractOperand,
    divisor: &AbstractOperand,
    state: &AbstractState,
) -> Vec<Constraint> {
    let mut bounds = Vec::new();
    let abs_divisor = divisor.sign().map_or(LinearExpr::UNKNOWN, |sign| divisor.expr.scale(sign));
    let max_magnitude = abs_divisor.add_constant(-1);
    for sign in [1, -1].into_iter().filter(|&sign| dividend.sign() != Some(-sign)) {
        bounds.push(remainder.scale(sign).at_most(&max_magnitude));
    }
    if let Some(sign) = dividend.sign() {
        let abs_dividend = dividend.expr.scale(sign);
        if state.entails(&abs_dividend.at_most(max_magnitude)) {
            bounds.push(remainder.equals(&dividend.expr));
        } else if divisor.value.as_constant().is_none() {
            bounds.push(remainder.scale(sign).at_most(abs_dividend));
        }
    }
    bounds
}
