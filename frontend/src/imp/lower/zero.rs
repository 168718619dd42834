//! Zero values: the default value of a type is the first of `0`, `null`, `false`, `[]` and a record
//! of zeros that it contains.
//!
//! An array equals only itself, so each default `[]` is a distinct array. That is observable only
//! by comparing tagged values that contain arrays. In a program that cannot do so, every default
//! `[]` is the IR's constant empty array, which needs no allocation.

use imp_ir::{Const, Diagnostic, Op, Operand, Span, Type};
use rustc_hash::FxHashMap;

use super::Lowerer;
use super::value::TypedOperand;
use crate::imp::types::{Ty, ValueClass};

/// Maximum nesting depth of the records in a zero value.
const MAX_ZERO_DEPTH: usize = 100;

/// Maximum number of distinct arrays in a zero value. Records that contain them cannot be shared,
/// so their number can be exponential in the size of the type.
const MAX_ZERO_ARRAYS: usize = 10_000;

/// The state of the construction of one zero value.
#[derive(Default)]
struct ZeroBuilder {
    /// The records built so far that contain no distinct array, and so can be reused.
    shared_records: FxHashMap<Ty, TypedOperand>,
    distinct_array_count: usize,
}

impl Lowerer<'_> {
    /// Whether the code lowered in this phase may compare two arrays by identity.
    pub(super) fn observes_array_identity(&self) -> bool {
        self.compares_tagged_values && self.tags.has_brands()
    }

    /// Emits the zero value of `ty`, or reports at `span` that it has none.
    pub(super) fn emit_zero(&mut self, ty: Ty, span: Span) -> TypedOperand {
        if let Some(zero) = self.try_emit_zero(ty, span, 0, &mut ZeroBuilder::default()) {
            return zero;
        }
        if self.flag_type_error() {
            let message =
                format!("`{}` has no zero value to initialise with", self.format_type(ty));
            self.type_errors
                .push(Diagnostic::new(span, message).with_help("add `null` to the type"));
        }
        TypedOperand { operand: self.intern_constant(Const::NULL), ty: Ty::BOTTOM }
    }

    /// Emits the zero value of the IR type `representation`.
    pub(super) fn emit_ir_zero(&mut self, representation: Type, span: Span) -> Operand {
        if self.is_zero_allocated(representation) {
            return self.emit_temporary(Op::ArrayOf, representation, &[], span);
        }
        self.intern_constant(Const::zero(representation))
    }

    /// Whether each zero value of the IR type `representation` is a new array.
    pub(super) fn is_zero_allocated(&self, representation: Type) -> bool {
        self.plan.allocates_empty_arrays && matches!(representation, Type::Array(_))
    }

    /// Returns the zero value of `ty` if it is `0`, `null` or `false`.
    pub(super) fn find_scalar_zero(&mut self, ty: Ty) -> Option<TypedOperand> {
        let scalars = [(Ty::INT, Type::Int), (Ty::NULL, Type::Any), (Ty::BOOL, Type::Bool)];
        let (ty, representation) =
            scalars.into_iter().find(|&(scalar, _)| self.types.is_subtype(scalar, ty))?;
        Some(TypedOperand { operand: self.intern_constant(Const::zero(representation)), ty })
    }

    fn try_emit_zero(
        &mut self,
        ty: Ty,
        span: Span,
        depth: usize,
        builder: &mut ZeroBuilder,
    ) -> Option<TypedOperand> {
        if let Some(zero) = self.find_scalar_zero(ty) {
            return Some(zero);
        }
        let cases = self.types.compute_cases(ty);
        if let Some(&ty) =
            cases.iter().find(|&&case| self.types.classify_case(case) == Some(ValueClass::Array))
        {
            let representation = self.types.compute_array_ir_type(self.types.element_type(ty)?);
            builder.distinct_array_count += usize::from(self.is_zero_allocated(representation));
            return Some(TypedOperand { operand: self.emit_ir_zero(representation, span), ty });
        }
        if let Some(&record) = builder.shared_records.get(&ty) {
            return Some(record);
        }
        let initial_array_count = builder.distinct_array_count;
        if depth == MAX_ZERO_DEPTH || initial_array_count > MAX_ZERO_ARRAYS {
            return None;
        }
        let case = self.types.find_inhabited_case(ty)?;
        let mut fields = Vec::new();
        for (name, field_type) in self.types.record_fields(case)? {
            fields.push((name, self.try_emit_zero(field_type, span, depth + 1, builder)?));
        }
        let record = self.build_record(fields, span);
        let zero = self.materialise_typed(record);
        if builder.distinct_array_count == initial_array_count {
            builder.shared_records.insert(ty, zero);
        }
        Some(zero)
    }
}
