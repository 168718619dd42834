//! The Bril extensions that few external passes support: characters, bit casts and SSA.

use super::BrilGenerator;
use super::scope::Invariant;
use super::syntax::Ty;
use crate::generate::random::RngExt;

impl BrilGenerator {
    pub(super) fn emit_char_conversion(&mut self) {
        if self.rng.bool() {
            let character = self.choose_operand(Ty::Char);
            self.define_or_overwrite(Ty::Int, format_args!("char2int {character}"));
        } else if self.trap_budget > 0 && self.rng.bool() {
            // The result is dead, but the conversion traps on an invalid code point.
            self.trap_budget -= 1;
            let code_point = self.choose_param(Ty::Int);
            let character = self.create_var(Ty::Char);
            self.emit_assignment(character, format_args!("int2char {code_point}"));
        } else {
            let offset = self.emit_opaque_remainder(12);
            let base = self.emit_int('m' as i64);
            let code_point = self.define_read_only(Ty::Int, format_args!("add {base} {offset}"));
            self.define_or_overwrite(Ty::Char, format_args!("int2char {code_point}"));
        }
    }

    pub(super) fn emit_bitcast(&mut self) {
        if self.rng.bool() {
            let bits = self.choose_operand(Ty::Int);
            self.define_or_overwrite(Ty::Float, format_args!("bits2float {bits}"));
        } else {
            // Bril does not specify the bit pattern of a NaN.
            let float = self.choose_operand(Ty::Float);
            let is_not_nan = self.define_mutable(Ty::Bool, format_args!("feq {float} {float}"));
            self.emit_if(is_not_nan, true, |this| {
                this.define_or_overwrite(Ty::Int, format_args!("float2bits {float}"));
            });
        }
    }

    /// Emits two phis in Bril's `set`/`get` form, either after a diamond or in a loop that swaps
    /// them.
    pub(super) fn emit_shadow_vars(&mut self) {
        let ty = self.choose_scalar_type();
        let first = self.create_var(ty);
        let second = self.create_var(ty);
        let emit_sets = |this: &mut Self| {
            for shadow in [first, second] {
                let value = this.choose_operand(ty);
                this.emit_inst(format_args!("set {shadow} {value}"));
            }
        };
        let emit_gets = |this: &mut Self| {
            for var in [first, second] {
                this.emit_assignment(var, "get");
                this.bind_var(var, Invariant::Mutable);
            }
        };
        if self.rng.bool() && self.is_within_cost_limit(30) {
            emit_sets(self);
            self.emit_constant_loop(3, |this, _| {
                emit_gets(this);
                this.emit_inst(format_args!("set {first} {second}"));
                this.emit_inst(format_args!("set {second} {first}"));
            });
        } else {
            if self.rng.flip_coin(30) {
                let undefined = self.create_var(ty);
                self.emit_assignment(undefined, "undef");
                self.emit_inst(format_args!("set {first} {undefined}"));
            }
            let condition = self.emit_condition();
            self.emit_diamond(condition, |this, _| emit_sets(this));
            emit_gets(self);
        }
    }
}
