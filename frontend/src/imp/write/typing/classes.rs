//! Classes of tagged values, which are merged by unification (Steensgaard, "Points-to Analysis in
//! Almost Linear Time"). A class describes a superset of the values that its variables contain.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use cranelift_entity::{PrimaryMap, entity_impl};
use imp_analysis::UnionFind;
use imp_ir::{Shape, Symbol, Symbols, Type};

/// Maximum number of record shapes in one class. Assignments that add fields in any order produce
/// exponentially many.
const MAX_SHAPES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Class(u32);
entity_impl!(Class);

#[derive(Clone, Default)]
pub(super) struct ClassData {
    /// Which of `int`, `bool` and `null` the class contains. `Type::Any` stands for `null`.
    pub scalars: BTreeSet<Type>,
    /// The array types, each with the class of its innermost elements.
    pub arrays: BTreeMap<Type, Class>,
    pub shapes: BTreeSet<Shape>,
    /// The class of each field, in whichever shape it occurs.
    pub fields: BTreeMap<Symbol, Class>,
    /// The fields that may be added to any of the shapes.
    pub assigned_fields: BTreeSet<Symbol>,
    /// Whether the class may contain any value at all.
    pub is_open: bool,
    /// The name of a variable or field, from which the name of the type is derived.
    pub name: Option<Symbol>,
}

pub(super) struct Classes {
    partition: UnionFind<Class>,
    /// The data of each leader.
    data: PrimaryMap<Class, ClassData>,
}

impl Classes {
    pub fn new() -> Classes {
        Classes { partition: UnionFind::new(0), data: PrimaryMap::new() }
    }

    pub fn create_class(&mut self) -> Class {
        self.data.push(ClassData::default());
        self.partition.add_singleton()
    }

    pub fn find_leader(&mut self, class: Class) -> Class {
        self.partition.find_leader(class)
    }

    pub fn get_data(&mut self, class: Class) -> &mut ClassData {
        &mut self.data[self.partition.find_leader(class)]
    }

    /// Returns the class of `field` in the records of `class`.
    pub fn resolve_field(&mut self, class: Class, field: Symbol) -> Class {
        let fresh = self.create_class();
        self.data[fresh].name = Some(field);
        *self.get_data(class).fields.entry(field).or_insert(fresh)
    }

    /// Returns the class of the innermost elements of the arrays of type `ty` in `class`.
    pub fn resolve_array(&mut self, class: Class, ty: Type) -> Class {
        let fresh = self.create_class();
        *self.get_data(class).arrays.entry(ty).or_insert(fresh)
    }

    /// Merges two classes, and then those of their common fields and array types.
    pub fn unify(&mut self, first: Class, second: Class) {
        let mut worklist = vec![(first, second)];
        while let Some((first, second)) = worklist.pop() {
            let (mut leader, mut other) = (self.find_leader(first), self.find_leader(second));
            if leader == other {
                continue;
            }
            let oldest_name = self.data[leader.min(other)].name;
            if self.data[leader].fields.len() < self.data[other].fields.len() {
                mem::swap(&mut leader, &mut other);
            }
            self.partition.merge_classes(leader, other);
            let other = mem::take(&mut self.data[other]);
            let data = &mut self.data[leader];
            data.scalars.extend(other.scalars);
            data.shapes.extend(other.shapes);
            data.assigned_fields.extend(other.assigned_fields);
            data.is_open |= other.is_open;
            data.name = oldest_name.or(data.name).or(other.name);
            for (field, class) in other.fields {
                worklist.push((*data.fields.entry(field).or_insert(class), class));
            }
            for (ty, class) in other.arrays {
                worklist.push((*data.arrays.entry(ty).or_insert(class), class));
            }
        }
    }

    /// Adds the shapes that field assignments produce, and opens the components of open classes.
    pub fn saturate(&mut self, symbols: &mut Symbols) {
        self.data.values_mut().for_each(|data| data.add_extended_shapes(symbols));
        let mut worklist: Vec<Class> =
            self.data.keys().filter(|&it| self.data[it].is_open).collect();
        while let Some(class) = worklist.pop() {
            let data = self.get_data(class);
            let components: Vec<Class> =
                data.fields.values().chain(data.arrays.values()).copied().collect();
            for component in components {
                if !mem::replace(&mut self.get_data(component).is_open, true) {
                    worklist.push(component);
                }
            }
        }
    }
}

impl ClassData {
    fn add_extended_shapes(&mut self, symbols: &mut Symbols) {
        for &field in &self.assigned_fields {
            for shape in self.shapes.clone() {
                let fields = symbols.fields(shape).iter().chain([&field]);
                // The field is a duplicate if the shape already has it.
                let extended = symbols.intern_shape(fields.map(|&it| (it, ())).collect());
                self.shapes.extend(extended.ok().map(|(shape, _)| shape));
            }
            if self.shapes.len() > MAX_SHAPES {
                self.is_open = true;
                return;
            }
        }
    }
}
