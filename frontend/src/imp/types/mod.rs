//! Set-theoretic types with semantic subtyping (Frisch, Castagna and Benzaken, "Semantic
//! Subtyping"): a type denotes a set of values, and subtyping is set inclusion.
//!
//! | Module | Purpose |
//! |---|---|
//! | `boolean` | Union, intersection and complement, in disjunctive normal form |
//! | `cases` | Decomposes a type into cases, each with one class of value |
//! | `subtype` | Decides emptiness, and hence subtyping |
//! | `operations` | The typing rules for joins, narrowing, and field and element access |
//! | `solve` | Computes the least solution of set constraints, which may be a recursive type |
//! | `declared` | Translates type expressions and `type` declarations |
//! | `format` | Pretty-prints types and example values |
//!
//! All of these algorithms terminate for the same reason: a type is a boolean combination of atoms,
//! the fields of a case are again combinations of the same atoms, and there are finitely many such
//! combinations. There may be exponentially many, so work is also charged to a step budget.

mod boolean;
mod cases;
mod declared;
mod format;
mod operations;
mod solve;
mod subtype;

use std::rc::Rc;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use imp_ir::Symbol;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use self::solve::Constraint;
use self::subtype::Inhabitation;

/// A hash-consed type. Equal ids denote equal sets, but equal sets may have different ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Ty(u32);
entity_impl!(Ty);

impl Ty {
    /// The bottom type, which is empty: the type of unreachable code and of ill-typed expressions.
    pub const BOTTOM: Ty = Ty(0);
    /// The top type.
    pub const ANY: Ty = Ty(1);
    pub const INT: Ty = Ty(2);
    pub const BOOL: Ty = Ty(3);
    pub const NULL: Ty = Ty(4);
}

type TypeList = SmallVec<[Ty; 4]>;

/// An interned record shape: a list of field names, sorted by symbol.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct ShapeId(u32);
entity_impl!(ShapeId);

/// A named type, declared or inferred. It can be referenced before it is defined, which is how
/// recursive types are represented.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct NameId(u32);
entity_impl!(NameId);

/// A type variable of the constraint system.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct TypeVar(u32);
entity_impl!(TypeVar);

/// The structure of a type. All variants except `Not`, `And` and `Or` are *atoms*.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum TypeNode {
    Int,
    Bool,
    Null,
    /// The arrays allocated with exactly this element type. Array types are invariant.
    Array(Ty),
    Record(ShapeId, Rc<[Ty]>),
    /// The records of any shape that have this field, with a value of this type. It has no source
    /// syntax: it arises when a type test on a field narrows the record.
    HasField(Symbol, Ty),
    Name(NameId),
    Variable(TypeVar),
    /// The complement of an atom. An atom or its complement is a *literal*.
    Not(Ty),
    /// A *clause*: the intersection of sorted literals.
    And(Rc<[Ty]>),
    /// The union of sorted clauses.
    Or(Rc<[Ty]>),
}

impl TypeNode {
    /// Returns the types that this node directly references.
    pub fn children(&self) -> &[Ty] {
        match self {
            TypeNode::Array(ty) | TypeNode::HasField(_, ty) | TypeNode::Not(ty) => {
                std::slice::from_ref(ty)
            }
            TypeNode::Record(_, types) | TypeNode::And(types) | TypeNode::Or(types) => types,
            TypeNode::Int
            | TypeNode::Bool
            | TypeNode::Null
            | TypeNode::Name(_)
            | TypeNode::Variable(_) => &[],
        }
    }
}

/// The outermost constructor of a value. Distinct classes are disjoint.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum ValueClass {
    Int,
    Bool,
    Null,
    Array,
    Record(ShapeId),
}

/// An operation on values, lifted to types case by case. A case that does not support the operation
/// contributes no values to the result; the type checker reports that error separately.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum TypeOp {
    /// The value itself.
    Identity,
    /// `r.f`
    GetField(Symbol),
    /// `r` after `r.f := v`, where `v` has this type.
    SetField(Symbol, Ty),
    /// `a[i]`
    GetElement,
}

/// The memoised properties of one type.
#[derive(Clone, Default)]
struct TypeInfo {
    /// Whether the type contains a type variable. Subtyping is defined only on closed types.
    is_open: bool,
    unfolded: Option<Ty>,
    complement: Option<Ty>,
    simplified: Option<Ty>,
    cases: Option<Rc<[Ty]>>,
    inhabitation: Option<Inhabitation>,
}

/// The interner for the types of one program, with their constraints and memo tables.
pub(super) struct TypeStore {
    nodes: IndexSet<TypeNode, FxBuildHasher>,
    info: SecondaryMap<Ty, TypeInfo>,
    shapes: IndexSet<Rc<[Symbol]>, FxBuildHasher>,
    /// The definition of each named type. Definitions are contractive: names occur in them only
    /// under a record or array constructor.
    definitions: PrimaryMap<NameId, Ty>,
    /// The named types that the program declares.
    declared: FxHashMap<Symbol, Ty>,
    /// `declared`, indexed by the greatest class of each type, in declaration order. Built lazily.
    declared_by_class: Option<FxHashMap<ValueClass, Vec<(Symbol, Ty)>>>,
    constraints: PrimaryMap<TypeVar, Constraint>,
    subtype_cache: FxHashMap<(Ty, Ty), bool>,
    /// The coinductive hypotheses: pairs of element types whose equality is being decided.
    assumed_equal: Vec<(Ty, Ty)>,
    remaining_steps: usize,
}

impl TypeStore {
    /// Returns an empty store whose operations may take `step_budget` steps in total.
    pub fn new(step_budget: usize) -> TypeStore {
        // In the order of the constants of `Ty`.
        let predefined = [
            TypeNode::Or([].into()),
            TypeNode::And([].into()),
            TypeNode::Int,
            TypeNode::Bool,
            TypeNode::Null,
        ];
        TypeStore {
            nodes: predefined.into_iter().collect(),
            info: SecondaryMap::new(),
            shapes: IndexSet::default(),
            definitions: PrimaryMap::new(),
            declared: FxHashMap::default(),
            declared_by_class: None,
            constraints: PrimaryMap::new(),
            subtype_cache: FxHashMap::default(),
            assumed_equal: Vec::new(),
            remaining_steps: step_budget,
        }
    }

    /// Whether the step budget is exhausted. After that, queries return early with arbitrary
    /// results.
    pub fn is_budget_exhausted(&self) -> bool {
        self.remaining_steps == 0
    }

    /// Subtracts `step_count` from the budget, and returns whether any budget remains.
    fn charge_steps(&mut self, step_count: usize) -> bool {
        self.remaining_steps = self.remaining_steps.saturating_sub(step_count);
        !self.is_budget_exhausted()
    }

    pub fn node(&self, ty: Ty) -> &TypeNode {
        &self.nodes[ty.index()]
    }

    fn intern_node(&mut self, node: TypeNode) -> Ty {
        self.charge_steps(1 + node.children().len());
        let is_open = matches!(node, TypeNode::Variable(_))
            || node.children().iter().any(|&child| self.is_open(child));
        let ty = Ty::new(self.nodes.insert_full(node).0);
        self.info[ty].is_open = is_open;
        ty
    }

    /// Whether `ty` contains a type variable.
    pub fn is_open(&self, ty: Ty) -> bool {
        self.info[ty].is_open
    }

    /// Returns the field names of `shape`, sorted by symbol.
    pub fn field_names(&self, shape: ShapeId) -> &Rc<[Symbol]> {
        &self.shapes[shape.index()]
    }

    /// Returns the record type with exactly `fields`, whose names must be distinct.
    fn intern_record(&mut self, mut fields: Vec<(Symbol, Ty)>) -> Ty {
        fields.sort_unstable();
        let names = fields.iter().map(|&(name, _)| name).collect();
        let shape = ShapeId::new(self.shapes.insert_full(names).0);
        self.intern_product(shape, &fields.iter().map(|&(_, ty)| ty).collect::<Vec<_>>())
    }

    /// Returns the record type of `shape` with `field_types`, or the bottom type if a field has it.
    fn intern_product(&mut self, shape: ShapeId, field_types: &[Ty]) -> Ty {
        if field_types.contains(&Ty::BOTTOM) {
            return Ty::BOTTOM;
        }
        self.intern_node(TypeNode::Record(shape, field_types.into()))
    }

    /// Returns the type of the records of any shape whose `field` has type `ty`.
    pub fn make_has_field(&mut self, field: Symbol, ty: Ty) -> Ty {
        self.intern_node(TypeNode::HasField(field, ty))
    }

    /// Returns the field names and types of `case`, if it is a record type.
    pub fn record_fields(&self, case: Ty) -> Option<Vec<(Symbol, Ty)>> {
        let TypeNode::Record(shape, types) = self.node(case) else { return None };
        Some(self.field_names(*shape).iter().copied().zip(types.iter().copied()).collect())
    }

    /// Creates a named type. The caller must set its definition before any query on it.
    fn create_named_type(&mut self) -> (NameId, Ty) {
        let id = self.definitions.push(Ty::BOTTOM);
        (id, self.intern_node(TypeNode::Name(id)))
    }

    pub fn definition(&self, name: NameId) -> Ty {
        self.definitions[name]
    }

    /// Returns the class of the values of `atom`, if it is syntactically evident.
    fn classify_atom(&self, atom: Ty) -> Option<ValueClass> {
        match *self.node(atom) {
            TypeNode::Int => Some(ValueClass::Int),
            TypeNode::Bool => Some(ValueClass::Bool),
            TypeNode::Null => Some(ValueClass::Null),
            TypeNode::Array(_) => Some(ValueClass::Array),
            TypeNode::Record(shape, _) => Some(ValueClass::Record(shape)),
            _ => None,
        }
    }
}
