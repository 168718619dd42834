//! Conditions that are constant, correlated with an earlier comparison, or independent.

use super::ImpGenerator;
use super::expressions::Expr;
use crate::generate::random::RngExt;

const COMPARISON_OPS: [&str; 6] = ["<", "<=", "==", "!=", ">", ">="];

impl ImpGenerator {
    /// Returns a boolean expression whose logical operators nest at most `depth` deep.
    pub(super) fn generate_condition(&mut self, depth: usize) -> String {
        match self.rng.u8(..16) {
            0..=2 if depth > 0 => {
                let lhs = self.generate_condition(depth - 1);
                let op = self.rng.choose_from(&["and", "or"]);
                let rhs = self.generate_condition(depth - 1);
                format!("({lhs} {op} {rhs})")
            }
            3 if depth > 0 => format!("not ({})", self.generate_condition(depth - 1)),
            // A division that only short-circuit evaluation keeps from trapping.
            4 if depth > 0 => {
                let divisor = self.choose_var();
                let dividend = self.choose_var();
                let op = self.rng.choose_from(&COMPARISON_OPS);
                format!("({divisor} != 0 and {dividend} / {divisor} {op} 1)")
            }
            5 if self.rng.flip_coin(50) => self.rng.choose_from(&["true", "false"]).into(),
            6 | 7 if let Some(var) = self.function.bool_var => var.into(),
            8..=10 if !self.function.comparisons.is_empty() => {
                self.generate_correlated_comparison()
            }
            _ => self.generate_comparison(),
        }
    }

    /// Returns the condition of an `if`, which may also be an integer expression.
    pub(super) fn generate_branch_condition(&mut self) -> String {
        if self.rng.flip_coin(8) {
            self.generate_expr(1).to_string()
        } else {
            self.generate_condition(1)
        }
    }

    /// Returns a new comparison, and records it for reuse if it has no side effects.
    fn generate_comparison(&mut self) -> String {
        let var = self.choose_var();
        let op = self.rng.choose_from(&COMPARISON_OPS);
        let side_effects_before = self.side_effect_count;
        let (lhs, rhs) = match self.rng.u8(..10) {
            0 => (self.generate_constant(), self.generate_constant()),
            1 => (self.maybe_add_offset(var.clone()), self.maybe_add_offset(var)),
            2 => {
                let modulus = Expr::small_constant(self.rng.choose_from(&[2, 3]));
                let residue = Expr::small_constant(self.rng.choose_from(&[0, 1]));
                (var.binary("%", &modulus), residue)
            }
            3 => (self.maybe_add_offset(var), self.generate_constant()),
            4 | 5 => (var, self.generate_constant()),
            6 | 7 => (var, self.choose_var()),
            _ => (self.generate_expr(1), self.generate_expr(1)),
        };
        let text = format!("{lhs} {op} {rhs}");
        if self.side_effect_count == side_effects_before {
            self.function.comparisons.push((lhs, op, rhs));
        }
        text
    }

    /// Returns a recent comparison, possibly with swapped operands or another operator.
    fn generate_correlated_comparison(&mut self) -> String {
        let recent = self.rng.choice(self.function.comparisons.iter().rev().take(3));
        let (lhs, op, rhs) = recent.expect("`comparisons` is not empty");
        let op = if self.rng.flip_coin(50) { op } else { self.rng.choose_from(&COMPARISON_OPS) };
        if self.rng.flip_coin(25) {
            format!("{rhs} {op} {lhs}")
        } else {
            format!("{lhs} {op} {rhs}")
        }
    }
}
