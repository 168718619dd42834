//! The types of a module's signatures and arrays, and the guard of each tagged operand.

use imp_ir::{
    CompoundPattern, Diagnostic, FuncId, Module, Name, Pattern, PatternDefinition, PatternId,
    Shape, Symbols, Type,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::annotations::read_annotations;
use super::brands::{find_tested_brands, separate_brands};
use super::classes::Class;
use super::guards::{Check, Guard, Site};
use super::inference::{Inference, Requirement, Slot, TaggedUse};
use super::patterns::PatternStore;
use crate::imp::write::tree::find_leaf_type;

pub(in crate::imp::write) struct TypeTable {
    pub store: PatternStore,
    /// The type of each slot that is tagged or an array.
    slot_types: FxHashMap<Slot, Pattern>,
    /// The slots whose innermost values may be integers, so that their zero value is not `null`.
    integer_slots: FxHashSet<Slot>,
    pub guards: Vec<Guard>,
    /// The allocations of arrays whose elements are the tagged 0.
    pub zero_filled: FxHashSet<Site>,
    /// Whether a type test distinguishes arrays by their element type.
    pub tests_array_types: bool,
    /// Whether every array of the module is an `int[]`.
    pub has_only_int_arrays: bool,
    /// Whether some type is that of an annotation in the source.
    pub uses_annotations: bool,
}

impl TypeTable {
    /// Infers the types of `module`, and defines them among its patterns. The annotations of
    /// `source`, from which `module` was lowered, replace the inferred types of signatures. The
    /// arrays that the `zero_filled` instructions allocate contain the tagged 0 instead of `null`.
    pub fn new(
        module: &mut Module,
        source: Option<&str>,
        zero_filled: &FxHashSet<Site>,
    ) -> Result<TypeTable, Diagnostic> {
        let is_library = module.main().is_none();
        let tested_brands = find_tested_brands(module);
        let mut symbols = std::mem::take(&mut module.symbols);
        let mut inference = Inference::new(module, &mut symbols, is_library, zero_filled.clone());
        inference.classes.saturate(&mut symbols);
        separate_brands(&mut inference, &tested_brands, is_library, &mut symbols)?;
        module.symbols = symbols;

        let mut store = PatternStore::default();
        let source = source.filter(|_| !inference.slots.is_empty());
        let annotations = source.map(|text| read_annotations(text, module, &mut store));
        let mut builder = TypeBuilder {
            inference,
            symbols: std::mem::take(&mut module.symbols),
            store,
            class_types: FxHashMap::default(),
            pending_classes: Vec::new(),
        };
        let table =
            builder.build_table(module, annotations.unwrap_or_default(), !tested_brands.is_empty());
        module.symbols = builder.symbols;
        Ok(table)
    }

    /// Returns the IMP type of `slot`, whose IR type is `ty`.
    pub fn get_type(&self, slot: Slot, ty: Type) -> DeclaredType {
        match self.slot_types.get(&slot) {
            Some(&pattern) => DeclaredType::Pattern(pattern),
            None => DeclaredType::Plain(ty),
        }
    }

    pub fn may_contain_integer(&self, slot: Slot) -> bool {
        self.integer_slots.contains(&slot)
    }
}

/// A type in a signature or a declaration.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::imp::write) enum DeclaredType {
    /// The type that corresponds exactly to this IR type.
    Plain(Type),
    Pattern(Pattern),
}

struct TypeBuilder {
    inference: Inference,
    symbols: Symbols,
    store: PatternStore,
    class_types: FxHashMap<Class, Pattern>,
    /// The classes whose patterns are declared but not yet defined.
    pending_classes: Vec<(Class, PatternId)>,
}

impl TypeBuilder {
    fn build_table(
        &mut self,
        module: &Module,
        annotations: Vec<(Slot, Pattern)>,
        tests_array_types: bool,
    ) -> TypeTable {
        let mut slot_types = self.apply_annotations(module, annotations, tests_array_types);
        let uses_annotations = !slot_types.is_empty();
        let mut integer_slots = FxHashSet::default();
        for (slot, class) in self.inference.slots.clone() {
            let ty = get_slot_type(module, slot);
            // An annotated slot has the zero value that it had in the source.
            if find_leaf_type(ty) != Type::Any || slot_types.contains_key(&slot) {
                continue;
            }
            slot_types.insert(slot, self.build_type(ty, class));
            let data = self.inference.classes.get_data(class);
            if data.is_open || data.scalars.contains(&Type::Int) {
                integer_slots.insert(slot);
            }
        }
        for (brand, (ty, class)) in self.inference.brands.clone() {
            let element = self.build_type(ty.element().expect("only an array has a brand"), class);
            self.store.element_types.insert(brand, element);
        }
        let uses = std::mem::take(&mut self.inference.uses);
        let guards = uses.iter().filter_map(|it| self.build_guard(it, uses_annotations)).collect();
        while let Some((class, id)) = self.pending_classes.pop() {
            self.symbols.patterns[id].body = CompoundPattern::Union(self.list_cases(class));
        }
        let store = std::mem::take(&mut self.store);
        let has_only_int_arrays = module.funcs.values().all(|func| {
            func.vars().all(|var| func[var].ty.element().is_none_or(|element| element == Type::Int))
        });
        TypeTable {
            store,
            slot_types,
            integer_slots,
            guards,
            zero_filled: std::mem::take(&mut self.inference.zero_filled),
            has_only_int_arrays,
            tests_array_types,
            uses_annotations,
        }
    }

    /// Returns the types of the annotated slots. Array types are invariant, so the element type of
    /// an annotated array also becomes the type of its class, unless two annotations conflict. Then
    /// a brand may have no single type, so if the module `tests_array_types`, none is applied.
    fn apply_annotations(
        &mut self,
        module: &Module,
        annotations: Vec<(Slot, Pattern)>,
        tests_array_types: bool,
    ) -> FxHashMap<Slot, Pattern> {
        let mut conflicts = FxHashSet::default();
        for &(slot, pattern) in &annotations {
            let leaf = self.store.find_leaf(pattern, get_slot_type(module, slot));
            let Some(leaf) = leaf.filter(|&leaf| leaf != pattern) else { continue };
            let class = self.inference.resolve_slot(slot);
            let class = self.inference.classes.find_leader(class);
            if *self.class_types.entry(class).or_insert(leaf) != leaf {
                conflicts.insert(class);
            }
        }
        if tests_array_types && !conflicts.is_empty() {
            self.class_types.clear();
            return FxHashMap::default();
        }
        self.class_types.retain(|class, _| !conflicts.contains(class));
        annotations.into_iter().collect()
    }

    /// Returns the type that has the IR type `ty`, and innermost values of `class`.
    fn build_type(&mut self, ty: Type, class: Class) -> Pattern {
        match (ty, ty.element()) {
            (_, Some(element)) => {
                let element = self.build_type(element, class);
                self.store.define_array(element, &mut self.symbols)
            }
            (Type::Int, _) => Pattern::Int,
            (Type::Bool, _) => Pattern::Bool,
            _ => self.declare_class(class),
        }
    }

    fn declare_class(&mut self, class: Class) -> Pattern {
        let class = self.inference.classes.find_leader(class);
        let data = self.inference.classes.get_data(class);
        *self.class_types.entry(class).or_insert_with(|| {
            if data.is_open {
                return Pattern::Any;
            }
            let name = Name { stem: data.name.unwrap_or(Name::TEMPORARY.stem), number: 0 };
            let body = CompoundPattern::Union(Vec::new());
            let id = self.symbols.patterns.push(PatternDefinition { name, body });
            if !data.shapes.is_empty() {
                self.store.named_patterns.insert(id);
            }
            self.pending_classes.push((class, id));
            Pattern::Named(id)
        })
    }

    fn list_cases(&mut self, class: Class) -> Vec<Pattern> {
        let data = self.inference.classes.get_data(class).clone();
        let mut cases = Vec::new();
        for &ty in &data.scalars {
            cases.push(if ty == Type::Any { Pattern::Null } else { self.build_type(ty, class) });
        }
        for (&ty, &elements) in &data.arrays {
            cases.push(self.build_type(ty, elements));
        }
        for &shape in &data.shapes {
            let fields = self.symbols.fields(shape).to_vec().into_iter().map(|field| {
                data.fields.get(&field).map_or(Pattern::Null, |&class| self.declare_class(class))
            });
            let body = CompoundPattern::Record(shape, fields.collect());
            cases.push(PatternStore::define(body, &mut self.symbols));
        }
        // An empty type would have no zero value.
        if cases.is_empty() { vec![Pattern::Null] } else { cases }
    }

    /// Returns the guard of `operand`, unless no type that is known to contain it would help.
    fn build_guard(&mut self, operand: &TaggedUse, uses_annotations: bool) -> Option<Guard> {
        let &TaggedUse { func, inst, arg_index, class, requirement } = operand;
        let data = self.inference.classes.get_data(class);
        let case_count = data.scalars.len() + data.arrays.len() + data.shapes.len();
        let is_open = data.is_open;
        let (check, may_be_needed) = match requirement {
            Requirement::Comparable => (Check::CompareAsFields, true),
            Requirement::Declared if uses_annotations => return None,
            Requirement::Declared => (Check::Is(self.declare_class(class)), false),
            Requirement::Record(_) | Requirement::Untag(Type::Array(_))
                if is_open && !is_exact(requirement) =>
            {
                return None;
            }
            Requirement::Untag(ty) => {
                let elements = data.arrays.get(&ty).copied().unwrap_or(class);
                (Check::Is(self.build_type(ty, elements)), case_count > 1 || is_open)
            }
            Requirement::Record(field) => {
                let symbols = &self.symbols;
                let has_field =
                    |&shape: &Shape| field.is_none_or(|it| symbols.fields(shape).contains(&it));
                let shapes: Vec<Shape> = data.shapes.iter().copied().filter(has_field).collect();
                let may_be_needed = shapes.len() < case_count;
                (Check::Is(self.store.define_records(shapes, &mut self.symbols)), may_be_needed)
            }
        };
        Some(Guard { site: (func, inst), arg_index, check, may_be_needed })
    }
}

/// Whether `requirement` determines a type without reference to a class.
fn is_exact(requirement: Requirement) -> bool {
    matches!(requirement, Requirement::Untag(ty) if find_leaf_type(ty) != Type::Any)
}

fn get_slot_type(module: &Module, slot: Slot) -> Type {
    let get_result_type = |id: FuncId| module.funcs[id].return_type.unwrap_or(Type::Int);
    match slot {
        Slot::Var(id, var) => module.funcs[id][var].ty,
        Slot::Global(global) => module.globals[global].ty,
        Slot::Result(id) => get_result_type(id),
    }
}
