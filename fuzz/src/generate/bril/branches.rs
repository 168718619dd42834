//! Conditions and acyclic control flow.

use super::BrilGenerator;
use super::scope::Invariant;
use super::syntax::{Ty, Var};
use super::values::{INT_COMPARISONS, find_opcode_class};
use crate::generate::random::RngExt;

impl BrilGenerator {
    /// Returns a branch condition, which is often correlated with an earlier one.
    pub(super) fn emit_condition(&mut self) -> Var {
        let condition = match self.rng.u8(..20) {
            0..4 => self.choose_variable_operand(Ty::Bool),
            4..6 => self.emit_pattern(Ty::Bool),
            6..10 if let Some(correlated) = self.emit_correlated_condition() => correlated,
            6..14 => {
                let value = self.choose_variable_operand(Ty::Int);
                let bound = self.rng.i64(-2..=9);
                let op = self.rng.choose_from(INT_COMPARISONS);
                let bound = self.emit_int(bound);
                self.emit_binary_op(op, [value, bound], true)
            }
            _ => {
                let ty = self.choose_scalar_type();
                let (op, operands) = self.choose_binary_op(ty, Some(Ty::Bool));
                self.emit_binary_op(op, operands, true)
            }
        };
        if self.rng.flip_coin(85) {
            self.clear_pending_print(condition);
        }
        if self.rng.flip_coin(12) {
            self.define_mutable(Ty::Bool, format_args!("not {condition}"))
        } else {
            condition
        }
    }

    /// Repeats the latest boolean operation, possibly with another opcode or an off-by-one
    /// constant. Returns `None` if there is none, or if one of its operands is out of scope.
    fn emit_correlated_condition(&mut self) -> Option<Var> {
        let (class, op, lhs, mut rhs) =
            self.function.operations.iter().rev().find_map(|&(op, lhs, rhs)| {
                let class = find_opcode_class(op).filter(|class| class.result_type == Ty::Bool)?;
                Some((class, op, lhs, rhs))
            })?;
        if !self.is_in_scope(lhs) || !self.is_in_scope(rhs) {
            return None;
        }
        if let Some(Invariant::Constant(bound @ -1000..1000)) = self.get_invariant(rhs) {
            let offset = self.rng.i64(-1..=1);
            rhs = self.emit_int(bound + offset);
        }
        let op = if self.rng.flip_coin(40) { op } else { self.rng.choose_from(class.opcodes) };
        let operands = if self.rng.flip_coin(25) { [rhs, lhs] } else { [lhs, rhs] };
        Some(self.emit_binary_op(op, operands, false))
    }

    /// Emits the code of `emit_body` so that it executes only if `condition` equals `expected`.
    /// The edge that bypasses it is critical.
    pub(super) fn emit_if(
        &mut self,
        condition: Var,
        expected: bool,
        emit_body: impl FnOnce(&mut Self),
    ) {
        let [body, merge] = self.create_labels();
        if expected {
            self.emit_branch(condition, body, merge);
        } else {
            self.emit_branch(condition, merge, body);
        }
        self.emit_label(body);
        self.with_nested_scope(emit_body);
        self.enter_block(merge);
    }

    /// Emits the code of `emit_body` under a random condition.
    pub(super) fn emit_random_if(&mut self, emit_body: impl FnOnce(&mut Self)) {
        let condition = self.emit_condition();
        let expected = self.rng.bool();
        self.emit_if(condition, expected, emit_body);
    }

    /// Emits the code of `emit_body` under a condition that implies `var != 0`.
    pub(super) fn emit_nonzero_guard(&mut self, var: Var, emit_body: impl FnOnce(&mut Self)) {
        let zero = self.emit_int(0);
        let op = self.rng.choose_from(&["eq", "eq", "gt", "lt"]);
        let condition = self.define_read_only(Ty::Bool, format_args!("{op} {var} {zero}"));
        self.emit_if(condition, op != "eq", emit_body);
    }

    /// Emits an if-then-else diamond. `emit_arm` is called for each arm, with `true` for the one
    /// that comes first in the layout.
    pub(super) fn emit_diamond(
        &mut self,
        condition: Var,
        mut emit_arm: impl FnMut(&mut Self, bool),
    ) {
        let [first, second, merge] = self.create_labels();
        let [if_true, if_false] =
            self.rng.choose_from(&[[first, second], [first, second], [second, first]]);
        self.emit_branch(condition, if_true, if_false);
        self.emit_label(first);
        self.with_nested_scope(|this| emit_arm(this, true));
        self.emit_jump(merge);
        self.emit_label(second);
        self.with_nested_scope(|this| emit_arm(this, false));
        self.enter_block(merge);
    }

    /// Emits an `if` with one or two arms, sometimes followed by a second branch on its condition.
    pub(super) fn emit_conditional(&mut self) {
        let condition = self.emit_condition();
        let last_operation = self.function.operations.last().copied();
        let emit_arm = |this: &mut Self| {
            // Use or invalidate the facts that a pass may infer from the branch condition.
            match (this.rng.u8(..8), last_operation) {
                (0, _) => this.emit_print(&[condition]),
                (1, Some((_, lhs, rhs))) if this.is_in_scope(lhs) && this.is_in_scope(rhs) => {
                    this.emit_print(&[lhs, rhs]);
                }
                (2, _) => _ = this.emit_correlated_condition(),
                (3, _) => this.clobber_var(condition),
                _ => {}
            }
            if this.rng.flip_coin(90) {
                this.emit_statements(2);
            }
        };
        let expected = self.rng.bool();
        self.maybe_suppress_output(20, |this| {
            if this.rng.bool() {
                this.emit_diamond(condition, |this, _| emit_arm(this));
            } else {
                this.emit_if(condition, expected, emit_arm);
            }
        });
        match self.rng.u8(..8) {
            0 => self.emit_diamond(condition, |this, _| this.emit_simple_statement()),
            1 | 2 => self.emit_redundant_op(),
            _ => {}
        }
    }

    /// Emits a use that two definitions reach, which needs a phi. Their values may be equal.
    pub(super) fn emit_merging_definitions(&mut self) {
        let ty = if self.rng.flip_coin(30) { Ty::Bool } else { self.choose_scalar_type() };
        let values = [self.choose_literal_or_copy(ty), self.choose_literal_or_copy(ty)];
        let condition = self.emit_condition();
        let are_equal = self.rng.flip_coin(20);
        let var = if self.rng.flip_coin(60) {
            let var = self.create_var(ty);
            self.emit_diamond(condition, |this, is_first| {
                let value = if is_first && !are_equal { &values[1] } else { &values[0] };
                this.emit_assignment(var, value);
            });
            self.bind_var(var, Invariant::Mutable);
            var
        } else {
            let param = self.choose_param(ty);
            let var =
                if self.is_mutable(param) { param } else { self.choose_or_define_mutable(ty) };
            self.emit_if(condition, true, |this| this.emit_assignment(var, &values[0]));
            var
        };
        if ty == Ty::Bool {
            // A jump-threading opportunity, often with an instruction that must be duplicated.
            if self.rng.flip_coin(60) {
                self.emit_simple_statement();
            }
            self.emit_diamond(var, |this, _| this.emit_path_marker());
        } else {
            let (op, [_, rhs]) = self.choose_binary_op(ty, None);
            self.emit_binary_op(op, [var, rhs], false);
        }
    }

    fn choose_literal_or_copy(&mut self, ty: Ty) -> String {
        if self.rng.flip_coin(70) {
            self.choose_literal(ty)
        } else {
            format!("id {}", self.choose_variable_operand(ty))
        }
    }

    /// Prints a constant that identifies this program point, to make the executed path observable.
    pub(super) fn emit_path_marker(&mut self) {
        let marker = self.emit_int(self.function.inst_count as i64);
        self.emit_print(&[marker]);
    }

    /// Emits consecutive branches with shared targets, as generated for `&&`, `||` and `switch`.
    pub(super) fn emit_branch_chain(&mut self) {
        let last_condition = self.choose_variable_operand(Ty::Bool);
        let [first, second, merge] = self.create_labels();
        self.with_nested_scope(|this| {
            for _ in 0..this.rng.usize(1..=2) {
                let target = this.rng.choose_from(&[first, second, merge]);
                let [next] = this.create_labels();
                let condition = this.emit_condition();
                this.emit_branch(condition, target, next);
                this.emit_label(next);
            }
        });
        self.emit_branch(last_condition, first, second);
        self.emit_label(first);
        self.with_nested_scope(|this| this.emit_statements(1));
        if self.rng.flip_coin(70) {
            self.emit_jump(merge);
        }
        self.emit_label(second);
        self.with_nested_scope(|this| this.emit_statements(1));
        self.enter_block(merge);
    }

    /// Emits a conditional `break`, `continue` or `return`.
    pub(super) fn emit_early_exit(&mut self) {
        let loop_target = match self.rng.choice(&self.function.loop_targets) {
            Some(targets) if self.rng.flip_coin(85) => Some(self.rng.choose_from(targets)),
            _ => None,
        };
        // A return in the first half of the function would skip most of its code.
        if loop_target.is_none() && self.function.inst_count < self.function.target_inst_count / 2 {
            return self.emit_conditional();
        }
        let condition = self.emit_condition();
        let [exit, next] = self.create_labels();
        match loop_target {
            Some(target) if self.rng.flip_coin(50) => self.emit_branch(condition, target, next),
            _ => {
                self.emit_branch(condition, exit, next);
                self.emit_label(exit);
                self.with_exiting_scope(|this| match loop_target {
                    Some(target) => {
                        this.with_nested_scope(Self::emit_simple_statement);
                        this.emit_jump(target);
                    }
                    None => this.emit_return(),
                });
            }
        }
        self.emit_label(next);
    }

    /// Assigns a variable under a condition and reads it under the same condition, so that it is
    /// uninitialised only on infeasible paths.
    pub(super) fn emit_partial_definition(&mut self) {
        let ty = self.choose_scalar_type();
        let condition = self.emit_condition();
        let var = self.create_var(ty);
        let value = self.choose_operand(ty);
        self.with_invariant(condition, Invariant::ReadOnly, |this| {
            this.emit_if(condition, true, |this| {
                this.emit_assignment(var, format_args!("id {value}"));
            });
            this.emit_simple_statement();
            // The variable is printed when it leaves the scope of the `if`.
            this.emit_if(condition, true, |this| this.bind_var(var, Invariant::Mutable));
        });
    }

    /// Emits an edge case that is valid Bril, but that front ends rarely produce.
    pub(super) fn emit_degenerate_cfg(&mut self) {
        let [first, second, third] = self.create_labels();
        match self.rng.u8(..6) {
            0 => self.emit_inst("nop"),
            // A branch with identical targets.
            1 => {
                let condition = self.emit_condition();
                self.emit_branch(condition, first, first);
                self.emit_label(first);
            }
            // An empty block.
            2 => {
                self.enter_block(first);
                self.enter_block(second);
            }
            // A chain of jumps that is not in layout order.
            3 => {
                for (target, label) in [(second, first), (third, second), (first, third)] {
                    self.emit_jump(target);
                    self.emit_label(label);
                }
            }
            // An unreachable block, with or without a label.
            _ => {
                self.emit_jump(second);
                if self.rng.bool() {
                    self.emit_label(first);
                }
                self.with_nested_scope(Self::emit_random_update);
                self.enter_block(second);
            }
        }
    }
}
