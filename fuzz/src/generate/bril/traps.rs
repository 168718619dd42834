//! Divisions that must not be speculated or deleted, and infinite loops.
//!
//! Each trap or infinite loop is triggered by one value of a parameter, so that execution
//! continues past it on most inputs.

use super::BrilGenerator;
use super::scope::Invariant;
use super::syntax::{Ty, Var};
use crate::generate::random::RngExt;

impl BrilGenerator {
    /// Emits a division that traps only if a pass hoists it above its guard.
    pub(super) fn emit_guarded_division(&mut self) {
        let dividend = self.choose_param(Ty::Int);
        let mut divisor = self.choose_param(Ty::Int);
        if self.rng.flip_coin(15) {
            divisor = self.emit_int(0);
        }
        let emit_division = |this: &mut Self| {
            this.define_mutable(Ty::Int, format_args!("div {dividend} {divisor}"));
        };
        match self.rng.u8(..4) {
            0 if self.is_within_cost_limit(30) => self.emit_constant_loop(2, |this, _| {
                this.emit_nonzero_guard(divisor, emit_division);
            }),
            1 if self.is_within_cost_limit(30) => self.emit_nonzero_guard(divisor, |this| {
                this.emit_constant_loop(2, |this, _| emit_division(this));
            }),
            _ => self.emit_nonzero_guard(divisor, emit_division),
        }
    }

    /// Emits code that traps or loops forever on a few inputs, or a guarded division if
    /// `trap_budget` is exhausted.
    pub(super) fn emit_trap_or_infinite_loop(&mut self) {
        if self.trap_budget == 0 {
            return self.emit_guarded_division();
        }
        self.trap_budget -= 1;
        let trigger = self.emit_trigger();
        match self.rng.u8(..8) {
            0..2 => self.emit_infinite_loop(trigger),
            2 if self.is_within_cost_limit(30) => {
                self.emit_constant_loop(2, |this, _| this.emit_trapping_division(trigger));
            }
            3 => self.emit_random_if(|this| this.emit_trapping_division(trigger)),
            _ => self.emit_trapping_division(trigger),
        }
    }

    /// Returns an integer that is zero for one value of a parameter.
    fn emit_trigger(&mut self) -> Var {
        let param = self.choose_param(Ty::Int);
        let offset = self.rng.i64(1..=8);
        if self.rng.flip_coin(60) {
            return param;
        }
        let offset = self.emit_int(offset);
        self.define_read_only(Ty::Int, format_args!("sub {param} {offset}"))
    }

    /// Emits an unguarded division by `trigger`, usually between two prints so that reordering is
    /// observable. The quotient may be dead, or may appear foldable, as in `x / x` and `0 / x`.
    fn emit_trapping_division(&mut self, trigger: Var) {
        let dividend = match self.rng.u8(..5) {
            0 => trigger,
            1 => self.emit_int(0),
            _ => self.choose_param(Ty::Int),
        };
        if self.rng.flip_coin(75) {
            self.emit_print(&[dividend]);
        }
        let quotient = self.create_var(Ty::Int);
        self.emit_assignment(quotient, format_args!("div {dividend} {trigger}"));
        if self.rng.bool() {
            self.emit_path_marker();
        }
        match self.rng.u8(..8) {
            0..3 => {}
            3 => self.emit_random_if(|this| this.emit_print(&[quotient])),
            4 => {
                let zero = self.emit_int(0);
                self.define_mutable(Ty::Int, format_args!("mul {quotient} {zero}"));
            }
            _ => self.bind_var(quotient, Invariant::Mutable),
        }
    }

    /// Emits a loop without side effects that is infinite if `trigger` is zero. Its state repeats
    /// within a few iterations, which lets the validator prove non-termination.
    fn emit_infinite_loop(&mut self, trigger: Var) {
        let zero = self.emit_int(0);
        let [header, latch, exit] = self.create_labels();
        let is_triggered = self.define_read_only(Ty::Bool, format_args!("eq {trigger} {zero}"));
        let (has_exit_edge, has_latch, has_dead_code) = match self.rng.u8(..5) {
            0 => (false, false, false),
            1 => (false, true, false),
            2 => (true, false, false),
            3 => (true, true, false),
            _ => (true, true, true),
        };
        let header_successor = if has_latch { latch } else { header };
        if has_exit_edge {
            self.emit_jump(header);
            self.emit_label(header);
            self.emit_branch(is_triggered, header_successor, exit);
        } else {
            self.emit_branch(is_triggered, header, exit);
            self.emit_label(header);
            self.emit_jump(header_successor);
        }
        if has_latch {
            self.emit_label(latch);
            if has_dead_code {
                let unused = self.create_var(Ty::Int);
                self.emit_assignment(unused, format_args!("add {trigger} {zero}"));
            }
            self.emit_jump(header);
        }
        self.emit_label(exit);
        self.emit_path_marker();
    }
}
