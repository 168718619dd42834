//! The operand and result types of operations, as patterns over one type variable `T`.

use crate::Type;

/// A pattern for the type of an operand or result.
#[derive(Clone, Copy, Debug)]
pub(crate) enum TypePattern {
    Is(Type),
    T,
    PtrToT,
    ArrayOfT,
    AnyValue,
    AnyOrText,
}

/// A constraint on the type variable `T`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum TypeClass {
    Value,
    Integer,
    Ordered,
    Equatable,
    Taggable,
}

/// The typing rule of an operation.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    operands: &'static [TypePattern],
    /// Whether the operation is variadic: its one operand pattern matches any number of operands.
    variadic: bool,
    result: Option<TypePattern>,
    class: TypeClass,
}

/// A mismatch between an instruction and its signature.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the fields")]
pub enum SignatureMismatch {
    #[error("takes {expected} operand{}, not {found}", if *expected == 1 { "" } else { "s" })]
    Count { expected: usize, found: usize },
    #[error("needs {expected} as operand {}, not `{found}`", index + 1)]
    Operand { index: usize, expected: String, found: Type },
    #[error("produces {expected}, not `{found}`")]
    Result { expected: String, found: Type },
    #[error("produces a result, so it needs a destination")]
    MissingResult,
    #[error("produces no result, so it takes no destination")]
    UnexpectedResult,
}

impl Signature {
    /// The placeholder for an operation whose types come from its callee, target or global.
    pub(crate) const CONTEXTUAL: Signature =
        Signature::without_result(&[TypePattern::AnyValue]).variadic();

    pub(crate) const fn without_result(operands: &'static [TypePattern]) -> Signature {
        Signature { operands, variadic: false, result: None, class: TypeClass::Value }
    }

    pub(crate) const fn with_result(
        operands: &'static [TypePattern],
        result: TypePattern,
    ) -> Signature {
        Signature { result: Some(result), ..Signature::without_result(operands) }
    }

    pub(crate) const fn with_class(self, class: TypeClass) -> Signature {
        Signature { class, ..self }
    }

    pub(crate) const fn variadic(self) -> Signature {
        Signature { variadic: true, ..self }
    }

    /// The result type, if it does not depend on the operand types.
    pub fn fixed_result(&self) -> Option<Type> {
        match self.result {
            Some(TypePattern::Is(ty)) => Some(ty),
            _ => None,
        }
    }

    /// Checks the types of an instruction's operands and result.
    pub fn check(&self, operands: &[Type], result: Option<Type>) -> Result<(), SignatureMismatch> {
        if !self.variadic && operands.len() != self.operands.len() {
            return Err(SignatureMismatch::Count {
                expected: self.operands.len(),
                found: operands.len(),
            });
        }
        let mut binding = None;
        for (index, (&found, &pattern)) in
            operands.iter().zip(self.operands.iter().cycle()).enumerate()
        {
            if !self.unify(pattern, found, &mut binding) {
                return Err(SignatureMismatch::Operand {
                    index,
                    expected: self.describe_expected(pattern, binding),
                    found,
                });
            }
        }
        match (self.result, result) {
            (Some(pattern), Some(found)) if !self.unify(pattern, found, &mut binding) => {
                Err(SignatureMismatch::Result {
                    expected: self.describe_expected(pattern, binding),
                    found,
                })
            }
            (Some(_), None) => Err(SignatureMismatch::MissingResult),
            (None, Some(_)) => Err(SignatureMismatch::UnexpectedResult),
            _ => Ok(()),
        }
    }

    /// Whether `found` matches `pattern`. The first pattern that mentions `T` sets `binding`.
    fn unify(&self, pattern: TypePattern, found: Type, binding: &mut Option<Type>) -> bool {
        let candidate = match (pattern, found) {
            (TypePattern::Is(ty), _) => return ty == found,
            (TypePattern::AnyValue, _) => return found != Type::Text,
            (TypePattern::AnyOrText, _) => return true,
            (TypePattern::T, _) => Some(found),
            (TypePattern::PtrToT, Type::Ptr(_)) | (TypePattern::ArrayOfT, Type::Array(_)) => {
                found.element()
            }
            _ => None,
        };
        candidate.is_some_and(|ty| self.class.contains(ty) && *binding.get_or_insert(ty) == ty)
    }

    fn describe_expected(&self, pattern: TypePattern, binding: Option<Type>) -> String {
        match (pattern, binding) {
            (TypePattern::Is(ty), _) | (TypePattern::T, Some(ty)) => format!("`{ty}`"),
            (TypePattern::PtrToT, Some(ty)) => format!("`ptr<{ty}>`"),
            (TypePattern::ArrayOfT, Some(ty)) => format!("`array<{ty}>`"),
            (TypePattern::PtrToT, None) => "a pointer".into(),
            (TypePattern::ArrayOfT, None) => "an array".into(),
            (TypePattern::T | TypePattern::AnyValue | TypePattern::AnyOrText, _) => {
                self.class.description().into()
            }
        }
    }
}

impl TypeClass {
    fn contains(self, ty: Type) -> bool {
        match self {
            TypeClass::Value => ty != Type::Text,
            TypeClass::Integer => ty.is_integer(),
            TypeClass::Ordered => ty.is_integer() || ty == Type::Char,
            TypeClass::Equatable => {
                TypeClass::Ordered.contains(ty) || matches!(ty, Type::Bool | Type::Any)
            }
            TypeClass::Taggable => matches!(ty, Type::Int | Type::Bool),
        }
    }

    fn description(self) -> &'static str {
        match self {
            TypeClass::Value => "a value",
            TypeClass::Integer => "an integer",
            TypeClass::Ordered => "an integer or a character",
            TypeClass::Equatable => "an integer, a character, a boolean or a tagged value",
            TypeClass::Taggable => "`int` or `bool` (an array needs a brand)",
        }
    }
}
