//! The static types of variables.

use std::fmt;

/// The type of a variable or constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    /// An arbitrary-precision integer.
    Int,
    /// A 64-bit integer that wraps.
    I64,
    /// An IEEE 754 double.
    F64,
    /// `true` or `false`.
    Bool,
    /// A Unicode scalar value.
    Char,
    /// A tagged value: `null`, an `int`, a `bool`, an array, a record or a function value.
    Any,
    /// A string literal. Only the constant operands of `write` and `fail` have it.
    Text,
    /// A pointer into manually allocated memory.
    Ptr(ElementType),
    /// A reference to a bounds-checked, garbage-collected array.
    Array(ElementType),
}

/// The element type of a pointer or array: a scalar inside `levels` more levels of the same
/// container. This keeps a type three bytes long, with no interning table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ElementType {
    scalar: u8,
    levels: u8,
}

impl Type {
    /// The types that are not containers of another.
    pub const SCALARS: [Type; 6] =
        [Type::Int, Type::I64, Type::F64, Type::Bool, Type::Char, Type::Any];

    /// The type of pointers to `self`. Pointers nest up to 256 deep, and do not point to arrays.
    pub fn pointer(self) -> Option<Type> {
        match self {
            Type::Ptr(element) => element.add_level().map(Type::Ptr),
            _ => ElementType::from_scalar(self).map(Type::Ptr),
        }
    }

    /// The type of arrays of `self`. Arrays nest up to 256 deep, and do not contain pointers.
    pub fn array(self) -> Option<Type> {
        match self {
            Type::Array(element) => element.add_level().map(Type::Array),
            _ => ElementType::from_scalar(self).map(Type::Array),
        }
    }

    /// The element type of a pointer or array.
    pub fn element(self) -> Option<Type> {
        match self {
            Type::Ptr(element) => Some(element.to_type(Type::Ptr)),
            Type::Array(element) => Some(element.to_type(Type::Array)),
            _ => None,
        }
    }

    /// Whether this is `int` or `i64`.
    pub fn is_integer(self) -> bool {
        matches!(self, Type::Int | Type::I64)
    }
}

impl ElementType {
    fn from_scalar(scalar: Type) -> Option<ElementType> {
        let scalar = Type::SCALARS.iter().position(|&ty| ty == scalar)?;
        Some(ElementType { scalar: scalar as u8, levels: 0 })
    }

    fn add_level(self) -> Option<ElementType> {
        Some(ElementType { levels: self.levels.checked_add(1)?, ..self })
    }

    fn to_type(self, container: fn(ElementType) -> Type) -> Type {
        match self.levels.checked_sub(1) {
            Some(levels) => container(ElementType { levels, ..self }),
            None => Type::SCALARS[usize::from(self.scalar)],
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Int => f.write_str("int"),
            Type::I64 => f.write_str("i64"),
            Type::F64 => f.write_str("f64"),
            Type::Bool => f.write_str("bool"),
            Type::Char => f.write_str("char"),
            Type::Any => f.write_str("any"),
            Type::Text => f.write_str("text"),
            Type::Ptr(element) => write!(f, "ptr<{}>", element.to_type(Type::Ptr)),
            Type::Array(element) => write!(f, "array<{}>", element.to_type(Type::Array)),
        }
    }
}
