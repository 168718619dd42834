//! Conversion between Bril's type syntax and IR types.

use std::fmt;

use imp_ir::{Diagnostic, Span, Type};

/// Maximum nesting depth of pointer types. It is below the recursion limit of JSON parsers, which
/// is 128 in `serde_json`.
pub(super) const MAX_POINTER_DEPTH: usize = 100;

pub(super) const SCALARS: [(&str, Type); 4] =
    [("int", Type::I64), ("bool", Type::Bool), ("float", Type::F64), ("char", Type::Char)];

/// Why a type annotation is invalid.
#[derive(Debug)]
pub(super) enum AnnotationError {
    UnknownType(Box<str>),
    NestingTooDeep,
}

/// A resolved type annotation. The caller attaches a span to the error.
pub(super) type Annotation = Result<Type, AnnotationError>;

/// Resolves the scalar type `name`.
#[inline(always)]
pub(super) fn resolve_scalar(name: &str) -> Annotation {
    for (scalar_name, ty) in SCALARS {
        if scalar_name == name {
            return Ok(ty);
        }
    }
    if name == "any" { Ok(Type::Any) } else { Err(AnnotationError::UnknownType(name.into())) }
}

/// Resolves the parameterised type `constructor<argument>`.
pub(super) fn resolve_parameterised(constructor: &str, argument: Annotation) -> Annotation {
    if constructor != "ptr" {
        return Err(AnnotationError::UnknownType(format!("{constructor}<...>").into()));
    }
    let pointer = argument?.pointer();
    let is_within_limit = |&ty: &Type| BrilType::from_source(ty).pointer_depth <= MAX_POINTER_DEPTH;
    pointer.filter(is_within_limit).ok_or(AnnotationError::NestingTooDeep)
}

/// Returns the scalar under the `ptr` constructors of `ty`, and their number.
#[inline]
fn strip_pointers(mut ty: Type) -> (Type, usize) {
    let mut pointer_depth = 0;
    while let (Type::Ptr(_), Some(element)) = (ty, ty.element()) {
        ty = element;
        pointer_depth += 1;
    }
    (ty, pointer_depth)
}

/// Whether `ty` is `any`, or a pointer that leads to `any`.
#[inline]
pub(super) fn contains_any(ty: Type) -> bool {
    strip_pointers(ty).0 == Type::Any
}

/// Whether the two types are equal, where `any` matches every type.
pub(super) fn are_compatible(first: Type, second: Type) -> bool {
    match (first.element(), second.element()) {
        (Some(first), Some(second)) => are_compatible(first, second),
        _ => first == second || first == Type::Any || second == Type::Any,
    }
}

impl AnnotationError {
    pub fn into_diagnostic(self, span: Span) -> Diagnostic {
        let message = match self {
            AnnotationError::UnknownType(name) => format!("unknown type `{name}`"),
            AnnotationError::NestingTooDeep => {
                let message = format!("type nesting exceeds {MAX_POINTER_DEPTH} levels");
                return Diagnostic::for_limit(span, message);
            }
        };
        Diagnostic::new(span, message)
            .with_help("the types are `int`, `bool`, `float`, `char`, `any` and `ptr<TYPE>`")
    }
}

/// A type that Bril can represent: a scalar under zero or more `ptr` constructors. `Display` uses
/// the text format.
#[derive(Clone, Copy)]
pub(super) struct BrilType {
    pub scalar: &'static str,
    pub pointer_depth: usize,
}

impl BrilType {
    /// Returns `None` if Bril has no equivalent of `ty`.
    #[inline]
    pub fn from_ir(ty: Type) -> Option<BrilType> {
        let (ty, pointer_depth) = strip_pointers(ty);
        if pointer_depth > MAX_POINTER_DEPTH {
            return None;
        }
        let &(scalar, _) = SCALARS.iter().find(|&&(_, scalar)| scalar == ty)?;
        Some(BrilType { scalar, pointer_depth })
    }

    /// Returns the syntax of `ty`, the result of resolving an annotation. Unlike the IR's `any`,
    /// Bril's has one.
    pub fn from_source(ty: Type) -> BrilType {
        let (scalar, pointer_depth) = strip_pointers(ty);
        let entry = SCALARS.iter().find(|&&(_, candidate)| candidate == scalar);
        BrilType { scalar: entry.map_or("any", |&(name, _)| name), pointer_depth }
    }

    /// Appends the scalar to `out`, enclosed in `quote`, and in `open` and `close` once per `ptr`.
    #[inline(always)]
    pub fn write_to(self, out: &mut String, [open, quote, close]: [&str; 3]) {
        for _ in 0..self.pointer_depth {
            out.push_str(open);
        }
        out.push_str(quote);
        out.push_str(self.scalar);
        out.push_str(quote);
        for _ in 0..self.pointer_depth {
            out.push_str(close);
        }
    }
}

impl fmt::Display for BrilType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let depth = self.pointer_depth;
        write!(f, "{}{}{}", "ptr<".repeat(depth), self.scalar, ">".repeat(depth))
    }
}

/// Formats `ty` in Bril syntax, or in IR syntax if Bril has no equivalent.
pub(super) fn format_type(ty: Type) -> String {
    BrilType::from_ir(ty).map_or_else(|| ty.to_string(), |bril_type| bril_type.to_string())
}
