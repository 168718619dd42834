//! The symbolic semantics of arithmetic and comparisons, and the failure conditions of operations.

use imp_ir::{InstData, Op, Type};

use super::Tracer;
use crate::concolic::path::ConditionKind::{Comparison, Definition, EdgeCase, Failure, NextIndex};
use crate::concolic::path::Predicate::{IsNonPositive, IsZero};
use crate::concolic::symbolic::SymbolicExpr;

/// The smallest code point that is not a Unicode scalar value.
const FIRST_SURROGATE: i128 = 0xd800;

impl Tracer<'_> {
    /// Records the conditions on `args` under which `op` fails.
    pub(super) fn record_failure_conditions(&mut self, op: Op, args: &[Option<SymbolicExpr>]) {
        let mut record_failure = |predicate, expr| self.record_condition(predicate, Failure, expr);
        match (op, args) {
            (Op::Div | Op::Rem, [_, divisor]) => record_failure(IsZero, divisor.clone()),
            (Op::Index | Op::SetIndex, [Some(length), Some(index), ..]) => {
                record_failure(IsNonPositive, index.checked_affine(1, 1));
                record_failure(IsNonPositive, length.checked_sub(index));
                // An element is not a linear function of its index, so indices are enumerated.
                if let Ok(next) = u8::try_from(index.constant.saturating_add(1))
                    && op == Op::Index
                    && self.executed_array_reads.insert(self.site)
                    && !index.is_constant()
                {
                    let distance = index.checked_affine(1, -i128::from(next));
                    self.record_condition(IsZero, NextIndex(next), distance);
                }
            }
            (Op::NewArray, [Some(length)]) => {
                record_failure(IsNonPositive, length.checked_affine(1, 1))
            }
            (Op::Alloc, [Some(length)]) => record_failure(IsNonPositive, Some(length.clone())),
            (Op::IntToChar, [Some(code)]) => {
                record_failure(IsNonPositive, code.checked_affine(1, 1));
                record_failure(IsNonPositive, code.checked_affine(-1, FIRST_SURROGATE));
            }
            _ => {}
        }
    }

    /// Records the conditions of the binary instruction `data`, and returns the expression of its
    /// result if that is an integer.
    pub(super) fn trace_binary_op(
        &mut self,
        data: &InstData,
        lhs: &SymbolicExpr,
        rhs: &SymbolicExpr,
    ) -> Option<SymbolicExpr> {
        let unwrapped = match data.op {
            Op::Add => lhs.checked_add_scaled(1, rhs)?,
            Op::Sub => lhs.checked_sub(rhs)?,
            Op::Mul => {
                self.path.is_approximate |= !lhs.is_constant() && !rhs.is_constant();
                let rhs_delta = rhs.clone().with_constant(0);
                lhs.checked_scale(rhs.constant)?.checked_add_scaled(lhs.constant, &rhs_delta)?
            }
            Op::Div | Op::Rem => {
                self.path.is_approximate |= !rhs.is_constant();
                let (quotient, remainder) = self.trace_division(lhs, rhs.constant)?;
                return Some(if data.op == Op::Div { quotient } else { remainder });
            }
            op => {
                self.trace_comparison(op, lhs, rhs);
                return None;
            }
        };
        // Wrapping adds a constant to the result, so its terms are the same on either side.
        if self.module.funcs[self.site.0].type_of(data.args[0]) == Type::I64 {
            let above_max = unwrapped.checked_affine(1, -i128::from(i64::MAX));
            self.record_condition(IsNonPositive, EdgeCase, above_max);
            let below_min = unwrapped.checked_affine(-1, i64::MIN.into());
            self.record_condition(IsNonPositive, EdgeCase, below_min);
        }
        Some(unwrapped)
    }

    /// Records the condition `lhs op rhs`, if `op` is an integer comparison.
    fn trace_comparison(&mut self, op: Op, lhs: &SymbolicExpr, rhs: &SymbolicExpr) {
        let (predicate, offset) = match op {
            Op::Eq | Op::Ne => (IsZero, 0),
            Op::Le | Op::Gt => (IsNonPositive, 0),
            Op::Lt | Op::Ge => (IsNonPositive, 1),
            _ => return,
        };
        let negated = matches!(op, Op::Ne | Op::Gt | Op::Ge);
        let difference = lhs.checked_affine(1, offset).and_then(|lhs| lhs.checked_sub(rhs));
        self.record_condition(predicate, Comparison { negated }, difference);
    }

    /// Returns the quotient and the remainder. The quotient is a new symbolic variable, which the
    /// bounds on the remainder relate to `dividend`.
    fn trace_division(
        &mut self,
        dividend: &SymbolicExpr,
        divisor: i128,
    ) -> Option<(SymbolicExpr, SymbolicExpr)> {
        let mut quotient = SymbolicExpr::from(dividend.constant.checked_div(divisor)?);
        if !dividend.is_constant() {
            quotient.set_coefficient(self.create_symbolic_var(), 1);
        }
        let remainder = dividend.checked_add_scaled(-divisor, &quotient)?;
        let sign = if dividend.constant < 0 { -1 } else { 1 };
        self.record_condition(IsNonPositive, EdgeCase, dividend.checked_scale(-1));
        // 0 ≤ sign × remainder < |divisor|
        self.record_condition(IsNonPositive, Definition, remainder.checked_scale(-sign));
        let upper_bound = remainder.checked_affine(sign, 1 - divisor.abs());
        self.record_condition(IsNonPositive, Definition, upper_bound);
        Some((quotient, remainder))
    }
}
