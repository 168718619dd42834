//! Solves `k × u × v = c` for two inputs `u` and `v`, by trial division.
//!
//! The tracer replaces a product by its tangent, and Newton's method rarely finds an integer point
//! on a hyperbola. The product is recognised from that tangent, `k × v × Δu + k × u × Δv`.

use super::input::TestInput;
use super::path::{ConditionKind, EventKind, Path, Predicate};
use super::symbolic::{SymbolicVar, encode_const, make_offset_var};
use crate::presburger::Budget;
use crate::presburger::Constraint;

/// The number of factorisations that are tried for one equation.
pub(super) const MAX_FACTORISATIONS: u8 = 6;

/// The largest trial divisor.
const MAX_DIVISOR: u64 = 1 << 14;

/// The number of trial divisions that are charged as one work unit.
const DIVISIONS_PER_UNIT: usize = 16;

/// The equation `u × v = product`.
pub(super) struct ProductEquation {
    /// The variables of `u` and `v`, each with its concrete value.
    factors: [(SymbolicVar, i128); 2],
    pub product: i128,
}

impl Path {
    /// Returns the equation of the event at `index`, if it compares a product of two inputs.
    pub fn match_product_equation(&self, index: usize) -> Option<ProductEquation> {
        let event = &self.events[index];
        let EventKind::Condition(Predicate::IsZero, kind) = event.kind else { return None };
        let &[(u_var, u_slope), (v_var, v_slope)] = event.value.terms() else { return None };
        if !self.is_approximate || kind == ConditionKind::EqualOutput || event.value.constant == 0 {
            return None;
        }
        let (u, v) = (self.get_input_value(u_var)?, self.get_input_value(v_var)?);
        let scale = u_slope.checked_div(v).filter(|&scale| scale != 0)?;
        if scale * v != u_slope || scale.checked_mul(u)? != v_slope {
            return None;
        }
        let product = u.checked_mul(v)?.checked_sub(event.value.constant.checked_div(scale)?)?;
        Some(ProductEquation { factors: [(u_var, u), (v_var, v)], product })
    }

    /// Returns an input that follows this path up to the product equation at `index`, and satisfies
    /// it. The factorisations are numbered by `rank`, from the most balanced one.
    pub fn solve_product_equation(
        &self,
        index: usize,
        rank: u8,
        budget: &mut Budget,
    ) -> Option<TestInput> {
        let ProductEquation { factors, product } = self.match_product_equation(index)?;
        let magnitude = u64::try_from(product.unsigned_abs()).ok()?;
        let max_divisor = magnitude.isqrt().min(MAX_DIVISOR);
        budget.charge(max_divisor as usize / DIVISIONS_PER_UNIT);
        let mut divisors = (1..=max_divisor).rev().filter(|divisor| magnitude % divisor == 0);
        let divisor = i128::from(divisors.nth(usize::from(rank / 2))?);
        let mut values = [divisor, product / divisor];
        values.rotate_left(usize::from(rank % 2));

        let mut constraints = Vec::new();
        for ((var, traced), value) in factors.into_iter().zip(values) {
            constraints.push(Constraint::Zero(make_offset_var(var, traced.checked_sub(value)?)));
        }
        self.solve_for_input(index, constraints, budget)
    }

    /// Returns the concrete value of the argument or stream value whose delta is `var`.
    fn get_input_value(&self, var: SymbolicVar) -> Option<i128> {
        if let Some(arg) = self.args.get(var) {
            return encode_const(arg);
        }
        let mut inputs = self.events.iter().filter(|event| event.is_input());
        inputs.find(|input| input.value.coefficient(var) == 1).map(|input| input.value.constant)
    }
}
