//! Code generation for tagging, records and closure creation.

use cranelift_entity::EntityRef;
use imp_ir::{Module, Op, Pattern, Symbol, Type};
use rustc_hash::FxHashMap;

use super::CodeGenerator;
use crate::vm::classes::{ClassKind, ClassTable};
use crate::vm::compile::select::SelectedInst;
use crate::vm::operations::Opcode;
use crate::vm::program::{Location, SlowPath};
use crate::vm::word::{Class, Word};

/// A module and its classes, with the lookup tables that code generation needs.
pub(in crate::vm::compile) struct ModuleInfo<'a> {
    pub(super) module: &'a Module,
    pub(super) observes_float_bits: bool,
    classes: &'a ClassTable,
    /// The static inline cache for each field: the first class that has the field, with the
    /// field's slot index as the payload.
    field_caches: FxHashMap<Symbol, Word>,
    /// A representative class for each array type that is tagged in the module.
    array_classes: FxHashMap<Type, Class>,
}

impl<'a> ModuleInfo<'a> {
    pub fn new(module: &'a Module, classes: &'a ClassTable) -> Self {
        let mut field_caches = FxHashMap::default();
        let mut array_classes = FxHashMap::default();
        for (class, kind) in classes.iter() {
            match kind {
                ClassKind::Record(fields) => {
                    for (index, &field) in fields.iter().enumerate() {
                        field_caches.entry(field).or_insert(class.to_word(index));
                    }
                }
                ClassKind::Array(ty, _) => {
                    array_classes.insert(*ty, class);
                }
                ClassKind::Scalar(_) | ClassKind::Closure { .. } => {}
            }
        }
        ModuleInfo {
            module,
            observes_float_bits: module.observes_float_bits(),
            classes,
            field_caches,
            array_classes,
        }
    }
}

impl CodeGenerator<'_> {
    /// Selects the instruction for `op(args)`, if `op` has a dedicated opcode for tagged values.
    pub(super) fn select_tagged(&mut self, op: Op, args: &[Location]) -> Option<SelectedInst> {
        let ModuleInfo { module, classes, field_caches, array_classes, .. } = self.module_info;
        Some(match (op, args) {
            (Op::Tag, &[value]) => self.build_unary(Opcode::TagBool, value),
            (Op::Untag(Type::Int), &[value]) => self.build_unary(Opcode::UntagInt, value),
            (Op::Untag(Type::Bool), &[value]) => self.build_unary(Opcode::UntagBool, value),
            (Op::Untag(ty), &[value]) => match array_classes.get(&ty) {
                Some(class) => {
                    let class = Location::Constant(class.to_word(0));
                    self.build_binary(Opcode::UntagArray, value, class)
                }
                None => SelectedInst::CALL_RUNTIME,
            },
            (Op::Is(Pattern::Int), &[value]) => self.build_unary(Opcode::IsInt, value),
            (Op::Field(field), &[record]) => {
                let load = match field_caches.get(&field) {
                    Some(&cache) => {
                        self.build_binary(Opcode::Field, record, Location::Constant(cache))
                    }
                    None => self.build_unary(Opcode::FieldUncached, record),
                };
                load.with_extra(field.index() as i32)
            }
            (Op::With(field), &[record, value]) => {
                self.build_binary(Opcode::With, record, value).with_extra(field.index() as i32)
            }
            (Op::Record(shape), _) => {
                let kind = ClassKind::Record(module.symbols.fields(shape).into());
                self.select_constructor(classes.get_class(&kind), args)
            }
            (Op::Closure(func), _) => {
                let kind = ClassKind::Closure { func, capture_count: args.len() };
                self.select_constructor(classes.get_class(&kind), args)
            }
            _ => return None,
        })
    }

    /// Emits the initialisation of the leading `slots`, two per instruction, and returns the
    /// instruction that writes the last slots and allocates the object of `class`.
    fn select_constructor(&mut self, class: Class, slots: &[Location]) -> SelectedInst {
        let allocate = match *slots {
            [] => return self.build_unary(Opcode::Move, Location::Constant(class.to_word(0))),
            [slot] => self.build_unary(Opcode::MakeOne, slot),
            [.., a, b] => {
                for index in (0..slots.len() - 2).step_by(2) {
                    let init = self.build_binary(Opcode::InitSlots, slots[index], slots[index + 1]);
                    self.emitter.emit(init.with_extra(index as i32), 0, SlowPath::Execute);
                }
                self.build_binary(Opcode::MakeTwo, a, b)
            }
        };
        allocate.with_extra(class.0 as i32)
    }
}
