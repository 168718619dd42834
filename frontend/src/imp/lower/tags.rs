//! The run-time representation of types: tags, array brands, and the patterns that `is` tests.

use imp_ir::{
    CompoundPattern, Const, Name, Op, Operand, Pattern, PatternDefinition, Span, Symbol, Type,
};
use rustc_hash::FxHashMap;

use super::Lowerer;
use super::value::{PendingInst, TypedOperand};
use crate::imp::types::{Ty, TypeNode};

#[derive(Default)]
pub(super) struct TagTables {
    /// One brand for each equivalence class of element types. A brand is the symbol in a tagged
    /// array that identifies its element type at run time.
    brands: Vec<(Ty, Symbol)>,
    patterns: FxHashMap<Ty, Pattern>,
}

impl TagTables {
    /// Whether any array has been tagged or tested for.
    pub fn has_brands(&self) -> bool {
        !self.brands.is_empty()
    }
}

impl Lowerer<'_> {
    /// Returns `typed` as an operand of the IR type `representation`, tagging or untagging it if
    /// necessary.
    #[inline(always)]
    pub(super) fn convert_operand(
        &mut self,
        typed: TypedOperand,
        representation: Type,
        span: Span,
    ) -> Operand {
        if self.current.builder.func.type_of(typed.operand) == representation {
            return typed.operand;
        }
        self.emit_conversion(typed, representation, span)
    }

    #[cold]
    fn emit_conversion(
        &mut self,
        typed: TypedOperand,
        representation: Type,
        span: Span,
    ) -> Operand {
        let value = self.build_conversion(typed, representation, span);
        self.materialise(value)
    }

    /// Returns the instruction that converts `typed` to `representation`, which differs from its
    /// current IR type.
    pub(super) fn build_conversion(
        &mut self,
        typed: TypedOperand,
        representation: Type,
        span: Span,
    ) -> PendingInst {
        let TypedOperand { mut operand, ty } = typed;
        let op = match (
            self.current.builder.func.type_of(operand),
            self.types.find_unique_element_type(ty),
        ) {
            (Type::Any, _) if ty != Ty::BOTTOM => Op::Untag(representation),
            (Type::Int | Type::Bool, _) if representation == Type::Any => Op::Tag,
            (_, Some(element)) if representation == Type::Any => {
                Op::TagArray(self.intern_brand(element))
            }
            // The code is unreachable, or has a type error.
            _ => {
                operand = self.intern_constant(Const::zero(representation));
                Op::Copy
            }
        };
        PendingInst::with_type(op, ty, representation, &[operand], span)
    }

    fn intern_brand(&mut self, element: Ty) -> Symbol {
        let element = if self.types.is_open(element) { Ty::BOTTOM } else { element };
        let brands = &mut self.tags.brands;
        if let Some(&(_, brand)) =
            brands.iter().find(|&&(ty, _)| self.types.is_equivalent(ty, element))
        {
            return brand;
        }
        let mut text = self.types.format_type(element, &self.module.symbols);
        // Long types are abbreviated when printed, so distinct types may have the same text.
        if text.contains("...") || text.contains("any") && element != Ty::ANY {
            text = format!("{text} #{}", brands.len());
        }
        let brand = self.module.symbols.intern(&text);
        brands.push((element, brand));
        brand
    }

    /// Returns the instruction for `subject is ty`.
    pub(super) fn build_type_test(
        &mut self,
        subject: TypedOperand,
        ty: Ty,
        span: Span,
    ) -> PendingInst {
        let pattern = if self.types.is_open(subject.ty) {
            Pattern::Any
        } else {
            let test_type = self.types.minimise_type_test(subject.ty, ty);
            self.define_pattern(test_type)
        };
        PendingInst::new(
            Op::Is(pattern),
            Type::Bool,
            &[self.convert_operand(subject, Type::Any, span)],
            span,
        )
    }

    /// Returns the pattern that matches the values of `ty`, defining any named patterns that it
    /// refers to.
    fn define_pattern(&mut self, ty: Ty) -> Pattern {
        let mut worklist = Vec::new();
        let pattern = self.declare_pattern(ty, &mut worklist);
        while let Some(ty) = worklist.pop() {
            let node = self.types.node(ty).clone();
            let children: Vec<_> = node
                .children()
                .iter()
                .map(|&child| self.declare_pattern(child, &mut worklist))
                .collect();
            let body = match node {
                TypeNode::Record(shape, _) => {
                    let fields =
                        self.types.field_names(shape).iter().copied().zip(children).collect();
                    let Ok((shape, children)) = self.module.symbols.intern_shape(fields) else {
                        unreachable!("the fields of a shape are distinct")
                    };
                    CompoundPattern::Record(shape, children)
                }
                TypeNode::Or(_) if children.is_empty() => CompoundPattern::Not(Pattern::Any),
                TypeNode::Or(_) => CompoundPattern::Union(children),
                TypeNode::And(_) => CompoundPattern::Intersection(children),
                TypeNode::Not(_) => CompoundPattern::Not(children[0]),
                _ => unreachable!("a type annotation has no other compound type"),
            };
            if let Pattern::Named(id) = self.tags.patterns[&ty] {
                self.module.symbols.patterns[id].body = body;
            }
        }
        pattern
    }

    fn declare_pattern(&mut self, ty: Ty, worklist: &mut Vec<Ty>) -> Pattern {
        match *self.types.node(ty) {
            _ if ty == Ty::ANY => Pattern::Any,
            TypeNode::Int => Pattern::Int,
            TypeNode::Bool => Pattern::Bool,
            TypeNode::Null => Pattern::Null,
            TypeNode::Array(element) => Pattern::Array(self.intern_brand(element)),
            TypeNode::Name(name) => self.declare_pattern(self.types.definition(name), worklist),
            _ => *self.tags.patterns.entry(ty).or_insert_with(|| {
                worklist.push(ty);
                let symbols = &mut self.module.symbols;
                let name =
                    Name { stem: symbols.intern("type"), number: symbols.patterns.len() as u32 };
                Pattern::Named(
                    symbols
                        .patterns
                        .push(PatternDefinition { name, body: CompoundPattern::Not(Pattern::Any) }),
                )
            }),
        }
    }
}
