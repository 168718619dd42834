//! Extends the patterns of a module so that they can represent every IMP type.

use cranelift_entity::EntitySet;
use imp_ir::{
    CompoundPattern, Name, Pattern, PatternDefinition, PatternId, Shape, Symbol, Symbols, Type,
};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(in crate::imp::write) struct PatternStore {
    /// The element type of the arrays with each brand.
    pub element_types: FxHashMap<Symbol, Pattern>,
    /// The patterns that are written as a name, however small their definitions.
    pub named_patterns: EntitySet<PatternId>,
    /// Those of them whose names the source declared.
    pub declared_patterns: EntitySet<PatternId>,
    array_types: FxHashMap<Pattern, Pattern>,
    record_types: FxHashMap<Vec<Shape>, Pattern>,
}

impl PatternStore {
    /// Defines an anonymous pattern.
    pub fn define(body: CompoundPattern, symbols: &mut Symbols) -> Pattern {
        Pattern::Named(symbols.patterns.push(PatternDefinition { name: Name::TEMPORARY, body }))
    }

    /// Returns the type `element[]`.
    pub fn define_array(&mut self, element: Pattern, symbols: &mut Symbols) -> Pattern {
        let index = self.array_types.len();
        *self.array_types.entry(element).or_insert_with(|| {
            let brand = symbols.intern(&format!("\0array {index}"));
            self.element_types.insert(brand, element);
            Pattern::Array(brand)
        })
    }

    /// Returns the type of all records that have one of `shapes`.
    pub fn define_records(&mut self, shapes: Vec<Shape>, symbols: &mut Symbols) -> Pattern {
        *self.record_types.entry(shapes).or_insert_with_key(|shapes| {
            let records = shapes.iter().map(|&shape| {
                let fields = vec![Pattern::Any; symbols.fields(shape).len()];
                PatternStore::define(CompoundPattern::Record(shape, fields), symbols)
            });
            let body = CompoundPattern::Union(records.collect());
            PatternStore::define(body, symbols)
        })
    }

    /// Returns the innermost element type of `pattern`, if it has as many array levels as `ty`.
    pub fn find_leaf(&self, pattern: Pattern, ty: Type) -> Option<Pattern> {
        match (pattern, ty.element()) {
            (_, None) => Some(pattern),
            (Pattern::Array(brand), Some(ty)) => {
                self.find_leaf(*self.element_types.get(&brand)?, ty)
            }
            _ => None,
        }
    }
}
