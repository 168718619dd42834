//! The class table, which maps the [`Class`] of a tagged value to its layout.
//!
//! Classes are hidden classes, as in Self and V8: all records with the same fields share one.

use imp_ir::{CompoundPattern, FuncId, Module, Op, Symbol, Type};
use rustc_hash::FxHashMap;

use super::word::Class;
use crate::tagged::AggregateKind;

/// The structural description of a class, by which classes are interned.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum ClassKind {
    Scalar(Type),
    /// The type and brand of an array.
    Array(Type, Symbol),
    /// The sorted field names of a record.
    Record(Box<[Symbol]>),
    Closure {
        func: FuncId,
        capture_count: usize,
    },
}

/// The entry point through which closures of one class are called.
#[derive(Clone, Copy)]
pub(super) struct ClosureEntry {
    /// The number of parameters that are not captured.
    pub arity: usize,
    pub pc: usize,
}

/// The properties shared by all values of one class.
#[derive(Clone)]
pub(super) struct ClassLayout {
    pub kind: ClassKind,
    /// The number of fields or captured values.
    pub slot_count: usize,
    /// `None` unless this is a closure class.
    pub entry: Option<ClosureEntry>,
}

impl ClassLayout {
    /// Returns the slot index of `field`, or `None` if this is not a record class with that field.
    #[inline(always)]
    pub fn find_field(&self, field: Symbol) -> Option<usize> {
        let ClassKind::Record(fields) = &self.kind else { return None };
        fields.iter().position(|&name| name == field)
    }

    pub fn aggregate_kind(&self) -> Option<AggregateKind<'_>> {
        match self.kind {
            ClassKind::Scalar(_) => None,
            ClassKind::Array(ty, brand) => Some(AggregateKind::Array(ty, brand)),
            ClassKind::Record(ref fields) => Some(AggregateKind::Record(fields)),
            ClassKind::Closure { func, .. } => Some(AggregateKind::Closure(func)),
        }
    }
}

/// The classes that occur in a module. At run time, adding a field to a record may add a class.
#[derive(Clone)]
pub(super) struct ClassTable {
    layouts: Vec<ClassLayout>,
    by_kind: FxHashMap<ClassKind, Class>,
}

impl ClassTable {
    pub fn new(module: &Module) -> ClassTable {
        let scalar_layout =
            |ty| ClassLayout { kind: ClassKind::Scalar(ty), slot_count: 0, entry: None };
        // The layouts of `Class::BIG_INT`, `Class::NULL` and `Class::BOOL`.
        let layouts = [Type::Int, Type::Any, Type::Bool].map(scalar_layout).into();
        let mut classes = ClassTable { layouts, by_kind: FxHashMap::default() };
        let record_kind = |shape| ClassKind::Record(module.symbols.fields(shape).into());
        for func in module.funcs.values() {
            for data in func.insts().map(|inst| &func[inst]) {
                classes.intern(match data.op {
                    Op::TagArray(brand) => ClassKind::Array(func.type_of(data.args[0]), brand),
                    Op::Record(shape) => record_kind(shape),
                    Op::Closure(func) => {
                        ClassKind::Closure { func, capture_count: data.args.len() }
                    }
                    _ => continue,
                });
            }
        }
        for definition in module.symbols.patterns.values() {
            if let CompoundPattern::Record(shape, _) = definition.body {
                classes.intern(record_kind(shape));
            }
        }
        classes
    }

    /// Returns the class of `kind`, creating it if necessary.
    pub fn intern(&mut self, kind: ClassKind) -> Class {
        *self.by_kind.entry(kind).or_insert_with_key(|kind| {
            let slot_count = match kind {
                ClassKind::Record(fields) => fields.len(),
                ClassKind::Closure { capture_count, .. } => *capture_count,
                ClassKind::Scalar(_) | ClassKind::Array(..) => 0,
            };
            self.layouts.push(ClassLayout { kind: kind.clone(), slot_count, entry: None });
            Class::new(self.layouts.len() - 1, matches!(kind, ClassKind::Closure { .. }))
        })
    }

    /// Returns the class of `kind`, which must have been interned.
    pub fn get_class(&self, kind: &ClassKind) -> Class {
        self.by_kind[kind]
    }

    /// Returns the layout of `class`, or `None` if it is the low half of a small integer.
    #[inline(always)]
    pub fn get_layout(&self, class: Class) -> Option<&ClassLayout> {
        if class.0 & 1 == 1 { self.layouts.get(class.index()) } else { None }
    }

    /// Iterates over the classes in creation order.
    pub fn iter(&self) -> impl Iterator<Item = (Class, &ClassKind)> {
        self.layouts.iter().enumerate().map(|(index, ClassLayout { kind, .. })| {
            (Class::new(index, matches!(kind, ClassKind::Closure { .. })), kind)
        })
    }

    pub fn set_closure_entry(&mut self, class: Class, entry: ClosureEntry) {
        self.layouts[class.index()].entry = Some(entry);
    }
}
