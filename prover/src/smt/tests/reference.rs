//! A direct SMT-LIB semantics of the IR's arithmetic, which shares no code with the encoder.
//!
//! A pointer is its offset. Floats are IEEE 754 with 4 exponent bits and 5 significand bits, because
//! solvers cannot decide even commutativity on doubles in seconds.

use imp_ir::{Const, IBig, Op, Type};

use crate::smt::encoding::I64Encoding;

pub const FLOAT_SORT: &str = "(_ FloatingPoint 4 5)";

pub fn format_constant(constant: &Const, encoding: I64Encoding) -> String {
    match constant {
        Const::I64(value) if encoding == I64Encoding::BitVector => format!("#x{value:016x}"),
        Const::I64(value) => format_constant(&Const::Int((*value).into()), encoding),
        Const::Int(value) if *value < IBig::ZERO => format!("(- 0 {})", -value),
        Const::Int(value) => value.to_string(),
        Const::Bool(value) => value.to_string(),
        Const::Char(value) => (*value as u32).to_string(),
        Const::F64(bits) => format!("((_ to_fp 4 5) RNE ((_ to_fp 11 53) #x{bits:016x}))"),
        _ => panic!("{constant:?} has no arithmetic"),
    }
}

/// Returns `op` on `operands`, the first of which has type `ty`.
pub fn format_operation(op: Op, operands: &[String], ty: Type, encoding: I64Encoding) -> String {
    let is_word = matches!(ty, Type::I64 | Type::Ptr(_));
    let is_bit_vector = is_word && encoding == I64Encoding::BitVector;
    let select = |integer, bit_vector| if is_bit_vector { bit_vector } else { integer };
    let body = match op {
        Op::Add | Op::PtrAdd => select("(+ a b)", "(bvadd a b)"),
        Op::Sub => select("(- a b)", "(bvsub a b)"),
        Op::Mul => select("(* a b)", "(bvmul a b)"),
        Op::Div => select("(ite (< a 0) (- (div (- a) b)) (div a b))", "(bvsdiv a b)"),
        Op::Rem => select("(ite (< a 0) (- (mod (- a) b)) (mod a b))", "(bvsrem a b)"),
        Op::Eq => "(= a b)",
        Op::Ne => "(distinct a b)",
        Op::Lt => select("(< a b)", "(bvslt a b)"),
        Op::Le => select("(<= a b)", "(bvsle a b)"),
        Op::Gt => select("(> a b)", "(bvsgt a b)"),
        Op::Ge => select("(>= a b)", "(bvsge a b)"),
        Op::Not => "(not a)",
        Op::And => "(and a b)",
        Op::Or => "(or a b)",
        Op::FAdd => "(fp.add RNE a b)",
        Op::FSub => "(fp.sub RNE a b)",
        Op::FMul => "(fp.mul RNE a b)",
        Op::FDiv => "(fp.div RNE a b)",
        Op::FEq => "(fp.eq a b)",
        Op::FLt => "(fp.lt a b)",
        Op::FLe => "(fp.leq a b)",
        Op::FGt => "(fp.gt a b)",
        Op::FGe => "(fp.geq a b)",
        _ => panic!("{op:?} has no reference semantics"),
    };
    let bindings: String =
        ["a", "b"].iter().zip(operands).map(|(x, e)| format!("({x} {e})")).collect();
    let value = format!("(let ({bindings}) {body})");
    if is_word && !is_bit_vector && matches!(op, Op::Add | Op::PtrAdd | Op::Sub | Op::Mul | Op::Div)
    {
        return format!("(- (mod (+ {value} {0}) {1}) {0})", 1u128 << 63, 1u128 << 64);
    }
    value
}
