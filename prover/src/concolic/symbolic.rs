//! Symbolic expressions, and the encoding of integers, characters and booleans as their values.

use imp_ir::{Const, Type, arith};

pub(super) use crate::presburger::{Model, SymbolicExpr, SymbolicVar, evaluate_expr};

/// Returns `var + offset`.
pub(super) fn make_offset_var(var: SymbolicVar, offset: i128) -> SymbolicExpr {
    SymbolicExpr::from_variable(var).with_constant(offset)
}

/// Returns the integer that encodes `constant`, if it has a supported type and magnitude.
pub(crate) fn encode_const(constant: &Const) -> Option<i128> {
    match constant {
        Const::Int(value) => i128::try_from(value).ok().filter(|&value| value != i128::MIN),
        Const::I64(value) => Some((*value).into()),
        Const::Char(value) => Some(u32::from(*value).into()),
        Const::Bool(value) => Some((*value).into()),
        _ => None,
    }
}

/// Returns the constant of type `ty` that `value` encodes, if there is one.
pub(crate) fn decode_const(ty: Type, value: i128) -> Option<Const> {
    match ty {
        Type::Int => Some(Const::Int(value.into())),
        Type::I64 => value.try_into().ok().map(Const::I64),
        Type::Char => arith::int_to_char(value.try_into().ok()?).ok().map(Const::Char),
        Type::Bool => Some(Const::Bool(value != 0)),
        _ => None,
    }
}

/// Returns the minimum and maximum encoding of an argument of type `ty`, if it is bounded.
pub(super) fn get_argument_bounds(ty: Type) -> Option<[i128; 2]> {
    match ty {
        Type::I64 => Some([i64::MIN.into(), i64::MAX.into()]),
        // A command-line argument cannot contain NUL.
        Type::Char => Some([1, u32::from(char::MAX).into()]),
        Type::Bool => Some([0, 1]),
        _ => None,
    }
}
