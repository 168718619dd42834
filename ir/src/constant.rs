//! Compile-time constants.

use crate::{IBig, Symbol, Type};

/// The bits of the only NaN that arithmetic returns. Processors differ in the sign and payload of
/// the NaNs that they produce, and `float2bits` would expose that.
const CANONICAL_NAN: u64 = 0x7ff8_0000_0000_0000;

/// Returns the canonical NaN if `value` is any NaN, and `value` otherwise.
#[inline(always)]
pub fn canonicalize_nan(value: f64) -> f64 {
    if value.is_nan() { f64::from_bits(CANONICAL_NAN) } else { value }
}

/// A constant. Two are equal only if no operation distinguishes them, so `0.0` is not `-0.0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Const {
    /// An unbounded integer.
    Int(IBig),
    /// A wrapping integer.
    I64(i64),
    /// The bits of a float. A run-time value may be any NaN, but a constant in a function is never
    /// a [non-canonical](Const::is_noncanonical_nan) one, which has no literal.
    F64(u64),
    /// A boolean.
    Bool(bool),
    /// A character.
    Char(char),
    /// A string literal.
    Text(Symbol),
    /// The tagged `null`, the empty array or the null pointer, according to the type.
    Null(Type),
}

impl Const {
    /// The tagged `null`.
    pub const NULL: Const = Const::Null(Type::Any);

    /// The constant for `value`, with any NaN canonicalised.
    pub fn float(value: f64) -> Const {
        Const::F64(canonicalize_nan(value).to_bits())
    }

    /// Whether this is a NaN that only `bits2float` can produce.
    pub fn is_noncanonical_nan(&self) -> bool {
        self.as_f64().is_some_and(|value| value.is_nan() && value.to_bits() != CANONICAL_NAN)
    }

    /// `value` as an integer of type `ty`, which is `int` or `i64`.
    pub fn integer(ty: Type, value: i64) -> Const {
        debug_assert!(ty.is_integer(), "{ty} is not an integer type");
        if ty == Type::Int { Const::Int(value.into()) } else { Const::I64(value) }
    }

    /// The initial value of a global, or of an array element, of type `ty`.
    pub fn zero(ty: Type) -> Const {
        match ty {
            Type::Int | Type::I64 => Const::integer(ty, 0),
            Type::F64 => Const::float(0.0),
            Type::Bool => Const::Bool(false),
            Type::Char => Const::Char('\0'),
            Type::Any | Type::Text | Type::Ptr(_) | Type::Array(_) => Const::Null(ty),
        }
    }

    /// The constant's type.
    pub fn ty(&self) -> Type {
        match self {
            Const::Int(_) => Type::Int,
            Const::I64(_) => Type::I64,
            Const::F64(_) => Type::F64,
            Const::Bool(_) => Type::Bool,
            Const::Char(_) => Type::Char,
            Const::Text(_) => Type::Text,
            Const::Null(ty) => *ty,
        }
    }

    /// The value of an integer of either type, if it fits.
    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Const::Int(value) => value.try_into().ok(),
            Const::I64(value) => Some(*value),
            _ => None,
        }
    }

    /// The value of a float.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Const::F64(bits) => Some(f64::from_bits(*bits)),
            _ => None,
        }
    }

    /// The value of a boolean.
    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Const::Bool(value) => Some(*value),
            _ => None,
        }
    }
}
