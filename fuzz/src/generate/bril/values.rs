//! Constants, operands and binary operations.

use super::BrilGenerator;
use super::scope::Invariant;
use super::syntax::{Ty, Var};
use crate::generate::random::RngExt;

/// Each is exactly representable as an `f64`, because brili parses constants as doubles.
#[rustfmt::skip]
const BOUNDARY_INTS: [i64; 12] = [
    i64::MIN, i64::MIN, 1 << 62, 1 << 62, -(1 << 62), 3 << 61, 1 << 53, (1 << 53) - 1,
    1 << 32, (1 << 31) - 1, -(1 << 31), 3_037_000_500,
];
const SMALL_FLOATS: [f64; 14] = [0., 0., -0., 1., 1., -1., 2., 0.5, 0.1, 0.2, 0.3, 3., -2.5, 10.];
const BOUNDARY_FLOATS: [f64; 7] = [1e16, -1e16, 1e308, -1e308, 1e-308, 5e-324, 1e-7];

pub(super) const INT_ARITHMETIC: &[&str] = &["add", "sub", "mul", "div"];
pub(super) const INT_COMPARISONS: &[&str] = &["lt", "le", "gt", "ge", "eq"];
pub(super) const LOGICAL_OPS: &[&str] = &["and", "or"];
pub(super) const FLOAT_ARITHMETIC: &[&str] = &["fadd", "fsub", "fmul", "fdiv"];
pub(super) const FLOAT_COMPARISONS: &[&str] = &["flt", "fle", "fgt", "fge", "feq"];
const CHAR_COMPARISONS: &[&str] = &["clt", "cle", "cgt", "cge", "ceq"];

/// The binary opcodes that share an operand type and a result type.
pub(super) struct OpcodeClass {
    pub opcodes: &'static [&'static str],
    operand_type: Ty,
    pub result_type: Ty,
}

const OPCODE_CLASSES: &[OpcodeClass] = &[
    OpcodeClass { opcodes: INT_ARITHMETIC, operand_type: Ty::Int, result_type: Ty::Int },
    OpcodeClass { opcodes: INT_COMPARISONS, operand_type: Ty::Int, result_type: Ty::Bool },
    OpcodeClass { opcodes: LOGICAL_OPS, operand_type: Ty::Bool, result_type: Ty::Bool },
    OpcodeClass { opcodes: FLOAT_ARITHMETIC, operand_type: Ty::Float, result_type: Ty::Float },
    OpcodeClass { opcodes: FLOAT_COMPARISONS, operand_type: Ty::Float, result_type: Ty::Bool },
    OpcodeClass { opcodes: CHAR_COMPARISONS, operand_type: Ty::Char, result_type: Ty::Bool },
];

/// Returns the class of `op`, or `None` if `op` is not a binary opcode.
pub(super) fn find_opcode_class(op: &str) -> Option<&'static OpcodeClass> {
    OPCODE_CLASSES.iter().find(|class| class.opcodes.contains(&op))
}

impl BrilGenerator {
    pub(super) fn choose_scalar_type(&mut self) -> Ty {
        self.rng.choose_from(&self.config.scalar_types)
    }

    /// Returns a read-only variable equal to `value`, usually reusing one that is in scope.
    pub(super) fn emit_int(&mut self, value: i64) -> Var {
        let invariant = Invariant::Constant(value);
        match self.choose_var(|binding| binding.invariant == invariant) {
            Some(var) if self.rng.flip_coin(75) => var,
            _ => self.define_var(invariant, Ty::Int, format_args!("const {value}")),
        }
    }

    fn choose_int_value(&mut self) -> i64 {
        match self.rng.u8(..20) {
            0..3 if self.config.boundary_values => self.rng.choose_from(&BOUNDARY_INTS),
            0..9 => self.rng.choose_from(&[0, 0, 1, 1, 2, 2, -1, -2]),
            9..16 => self.rng.i64(-9..=12),
            16..18 => self.rng.choose_from(&[4, 8, 16, 64, 256, 1024, -4, -8]),
            _ => self.rng.i64(-300..=1000),
        }
    }

    /// Returns the text `const <value>` for a random value of the scalar type `ty`.
    pub(super) fn choose_literal(&mut self, ty: Ty) -> String {
        match ty {
            Ty::Int => format!("const {}", self.choose_int_value()),
            Ty::Bool => format!("const {}", self.rng.bool()),
            Ty::Float if self.config.boundary_values && self.rng.flip_coin(30) => {
                format!("const {:?}", self.rng.choose_from(&BOUNDARY_FLOATS))
            }
            Ty::Float => format!("const {:?}", self.rng.choose_from(&SMALL_FLOATS)),
            Ty::Char => {
                format!("const '{}'", self.rng.choose_from(&['a', 'b', 'Z', '0', '1', 'é']))
            }
            Ty::Ptr(_) => unreachable!("pointers have no literals"),
        }
    }

    /// Defines a mutable variable whose value is a random compile-time constant.
    pub(super) fn emit_constant(&mut self, ty: Ty) -> Var {
        let allows_boundary = self.config.boundary_values;
        let var = match ty {
            // `i64::MAX`, the infinities and NaN have no literal that brili can parse.
            Ty::Int if allows_boundary && self.rng.flip_coin(6) => self.emit_near_max_int(),
            Ty::Float if allows_boundary && self.rng.flip_coin(12) => self.emit_non_finite_float(),
            _ => {
                let literal = self.choose_literal(ty);
                self.define_mutable(ty, literal)
            }
        };
        if self.rng.flip_coin(80) {
            self.clear_pending_print(var);
        }
        var
    }

    /// Computes `i64::MAX` or `i64::MAX - 1`.
    pub(super) fn emit_near_max_int(&mut self) -> Var {
        let half = self.emit_int(1 << 62);
        let offset = self.rng.choose_from(&[1, 1, 1, 2]);
        let offset = self.emit_int(offset);
        let below_half = self.define_read_only(Ty::Int, format_args!("sub {half} {offset}"));
        self.define_mutable(Ty::Int, format_args!("add {half} {below_half}"))
    }

    /// Computes an infinity or NaN.
    pub(super) fn emit_non_finite_float(&mut self) -> Var {
        let constant = self.emit_constant(Ty::Float);
        let zero = self.define_mutable(Ty::Float, "const 0.0");
        let dividend = self.rng.choose_from(&[constant, zero]);
        self.define_mutable(Ty::Float, format_args!("fdiv {dividend} {zero}"))
    }

    /// Returns a new constant or an existing variable of the scalar type `ty`.
    pub(super) fn choose_operand(&mut self, ty: Ty) -> Var {
        if self.rng.flip_coin(self.distribution.constant_percent) {
            self.emit_constant(ty)
        } else {
            self.choose_variable_operand(ty)
        }
    }

    /// Returns a variable of type `ty` that is in scope, or a new constant if there is none.
    /// Parameters are favoured, because they are opaque to constant propagation.
    pub(super) fn choose_variable_operand(&mut self, ty: Ty) -> Var {
        if self.rng.flip_coin(35) {
            return self.choose_param(ty);
        }
        let var = self.choose_var(|binding| {
            binding.var.ty == ty && !matches!(binding.invariant, Invariant::Constant(_))
        });
        var.unwrap_or_else(|| self.emit_constant(ty))
    }

    /// Returns a parameter of type `ty`, or a mutable variable if there is none.
    pub(super) fn choose_param(&mut self, ty: Ty) -> Var {
        let mut candidates = self.function.params.iter().copied().filter(|param| param.ty == ty);
        let index = self.rng.usize(..candidates.clone().count().max(1));
        candidates.nth(index).unwrap_or_else(|| self.choose_or_define_mutable(ty))
    }

    /// Returns a mutable variable of type `ty`, defining one if none is in scope.
    pub(super) fn choose_or_define_mutable(&mut self, ty: Ty) -> Var {
        self.choose_mutable_var(ty).unwrap_or_else(|| self.emit_constant(ty))
    }

    pub(super) fn emit_nonzero_constant(&mut self) -> Var {
        let value = self.choose_int_value();
        self.emit_int(if value == 0 { 2 } else { value })
    }

    /// Returns a non-constant divisor that cannot be zero. A new one is `2 * x + 1`, which is odd
    /// even after overflow.
    pub(super) fn emit_opaque_nonzero(&mut self) -> Var {
        if let Some(var) = self.choose_var(|binding| binding.invariant == Invariant::Nonzero)
            && self.rng.flip_coin(60)
        {
            return var;
        }
        let value = self.choose_variable_operand(Ty::Int);
        let one = self.emit_int(1);
        let even = self.define_read_only(Ty::Int, format_args!("add {value} {value}"));
        self.define_var(Invariant::Nonzero, Ty::Int, format_args!("add {even} {one}"))
    }

    /// Computes a parameter modulo `modulus`: a read-only, non-constant value strictly between
    /// `-modulus` and `modulus`.
    pub(super) fn emit_opaque_remainder(&mut self, modulus: i64) -> Var {
        let dividend = self.choose_param(Ty::Int);
        let modulus = self.emit_int(modulus);
        let quotient = self.define_read_only(Ty::Int, format_args!("div {dividend} {modulus}"));
        let product = self.define_read_only(Ty::Int, format_args!("mul {quotient} {modulus}"));
        self.define_read_only(Ty::Int, format_args!("sub {dividend} {product}"))
    }

    /// Emits `op lhs rhs` and returns its destination. A division is guarded if `rhs` may be zero.
    /// With `may_overwrite`, the destination may be an existing variable.
    pub(super) fn emit_binary_op(
        &mut self,
        op: &'static str,
        [lhs, rhs]: [Var; 2],
        may_overwrite: bool,
    ) -> Var {
        let ty = find_opcode_class(op).expect("`op` is a binary opcode").result_type;
        self.function.operations.push((op, lhs, rhs));
        let value = format_args!("{op} {lhs} {rhs}");
        if op == "div" && !self.is_known_nonzero(rhs) {
            let quotient = self.choose_or_define_mutable(ty);
            self.emit_nonzero_guard(rhs, |this| this.emit_assignment(quotient, value));
            quotient
        } else if may_overwrite {
            self.define_or_overwrite(ty, value)
        } else {
            self.define_mutable(ty, value)
        }
    }

    fn is_known_nonzero(&self, var: Var) -> bool {
        match self.get_invariant(var) {
            Some(Invariant::Nonzero) => true,
            Some(Invariant::Constant(value)) => value != 0,
            _ => false,
        }
    }

    /// Returns a random binary opcode and two operands of `operand_type`. The opcode has
    /// `result_type`, if that is specified.
    pub(super) fn choose_binary_op(
        &mut self,
        operand_type: Ty,
        result_type: Option<Ty>,
    ) -> (&'static str, [Var; 2]) {
        let mut classes = OPCODE_CLASSES.iter().filter(|class| {
            class.operand_type == operand_type
                && result_type.is_none_or(|ty| ty == class.result_type)
        });
        let mut class = classes.next().expect("every scalar type has a binary opcode");
        if let Some(comparisons) = classes.next()
            && self.rng.flip_coin(30)
        {
            class = comparisons;
        }
        let op = self.rng.choose_from(class.opcodes);
        let lhs = self.choose_operand(operand_type);
        let rhs = match op {
            "div" if self.rng.flip_coin(55) => self.emit_nonzero_constant(),
            "div" if self.rng.flip_coin(50) => self.emit_opaque_nonzero(),
            _ => self.choose_operand(operand_type),
        };
        (op, [lhs, rhs])
    }
}
