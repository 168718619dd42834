//! Assigns a class to each tagged variable, and to the innermost elements of each array variable.
//!
//! Two variables are in one class if a value flows between them. The analysis is flow-sensitive only
//! within a block, so that a record that is built field by field has only its final shape.

use imp_ir::{
    FuncId, Function, Global, Inst, InstData, Module, Op, Operand, Symbol, Symbols, Type, Var,
};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::classes::{Class, Classes};
use super::guards::Site;
use crate::imp::write::tree::find_leaf_type;

/// What an instruction requires of a tagged operand.
#[derive(Clone, Copy)]
pub(super) enum Requirement {
    /// The operand is a tagged value of this type.
    Untag(Type),
    /// It is a record, which has the field if one is given.
    Record(Option<Symbol>),
    /// It has the type of its class, which a signature or an array declares.
    Declared,
    /// It and the other operand of `==` are not two arrays, nor scalars of different types.
    Comparable,
}

/// A tagged operand with a requirement.
pub(super) struct TaggedUse {
    pub func: FuncId,
    pub inst: Inst,
    pub arg_index: usize,
    pub class: Class,
    pub requirement: Requirement,
}

/// A variable, global or function result that has a class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::imp::write) enum Slot {
    Var(FuncId, Var),
    Global(Global),
    Result(FuncId),
}

pub(super) struct Inference {
    pub classes: Classes,
    pub slots: IndexMap<Slot, Class, FxBuildHasher>,
    /// The type of the arrays with each brand, and the class of their innermost elements.
    pub brands: IndexMap<Symbol, (Type, Class), FxBuildHasher>,
    pub uses: Vec<TaggedUse>,
    /// The allocations of arrays whose elements are the tagged 0.
    pub zero_filled: FxHashSet<Site>,
    /// The class of the last assignment in the current block to each tagged variable.
    block_values: IndexMap<Var, Class, FxBuildHasher>,
    /// The fields of each record that the current block constructs.
    block_records: FxHashMap<Class, Vec<(Symbol, Class)>>,
}

impl Inference {
    /// Analyses `module`. Shapes are interned in `symbols`, which replaces its symbol table.
    pub fn new(
        module: &Module,
        symbols: &mut Symbols,
        is_library: bool,
        zero_filled: FxHashSet<Site>,
    ) -> Inference {
        let mut inference = Inference {
            classes: Classes::new(),
            slots: IndexMap::default(),
            brands: IndexMap::default(),
            uses: Vec::new(),
            zero_filled,
            block_values: IndexMap::default(),
            block_records: FxHashMap::default(),
        };
        inference.declare_signatures(module, is_library);
        for (id, func) in &module.funcs {
            for &block in &func.layout {
                for &inst in func[block].insts.iter().filter(|&&it| is_tagged(func, &func[it])) {
                    inference.visit_inst(module, symbols, id, inst);
                }
                inference.block_records.clear();
                for (var, value) in std::mem::take(&mut inference.block_values) {
                    let class = inference.resolve_var(func, id, var);
                    inference.classes.unify(class, value);
                }
            }
        }
        inference
    }

    /// Creates the classes of the globals and parameters. Any value may be passed to a function of a
    /// library.
    fn declare_signatures(&mut self, module: &Module, is_library: bool) {
        for (id, func) in &module.funcs {
            for &param in func.params.iter().filter(|&&it| find_leaf_type(func[it].ty) == Type::Any)
            {
                let class = self.resolve_var(func, id, param);
                self.classes.get_data(class).is_open |= is_library;
            }
        }
        for (global, data) in module.globals.iter().filter(|(_, data)| data.ty == Type::Any) {
            let class = self.resolve_slot(Slot::Global(global));
            self.classes.get_data(class).scalars.insert(Type::Any);
            self.classes.get_data(class).name = Some(data.name.stem);
        }
    }

    pub fn resolve_slot(&mut self, slot: Slot) -> Class {
        *self.slots.entry(slot).or_insert_with(|| self.classes.create_class())
    }

    fn resolve_var(&mut self, func: &Function, id: FuncId, var: Var) -> Class {
        let class = self.resolve_slot(Slot::Var(id, var));
        let name = &mut self.classes.get_data(class).name;
        *name = name.or(Some(func[var].name.stem).filter(|_| !func[var].name.is_temporary()));
        class
    }

    fn create_scalar(&mut self, ty: Type) -> Class {
        let class = self.classes.create_class();
        self.classes.get_data(class).scalars.insert(ty);
        class
    }

    /// Returns the class of `operand`. That of an untagged operand is unconstrained.
    fn classify_operand(&mut self, func: &Function, id: FuncId, operand: Operand) -> Class {
        match (operand, find_leaf_type(func.type_of(operand))) {
            (Operand::Var(var), Type::Any) => match self.block_values.get(&var) {
                Some(&class) => class,
                None => self.resolve_var(func, id, var),
            },
            (Operand::Const(_), Type::Any) => self.create_scalar(Type::Any),
            _ => self.classes.create_class(),
        }
    }

    fn visit_inst(&mut self, module: &Module, symbols: &mut Symbols, id: FuncId, inst: Inst) {
        let func = &module.funcs[id];
        let data = &func[inst];
        let args: Vec<Class> =
            data.args.iter().map(|&arg| self.classify_operand(func, id, arg)).collect();
        for (arg_index, (&arg, &class)) in data.args.iter().zip(&args).enumerate() {
            if func.type_of(arg) == Type::Any
                && let Some(requirement) = find_requirement(func, data, arg_index)
            {
                self.uses.push(TaggedUse { func: id, inst, arg_index, class, requirement });
            }
        }
        let result = self.apply_operation(module, symbols, (id, inst), &args);
        match (data.dest, result) {
            (Some(dest), Some(result)) if func[dest].ty == Type::Any => {
                self.block_values.insert(dest, result);
            }
            (Some(dest), Some(result)) if find_leaf_type(func[dest].ty) == Type::Any => {
                let class = self.resolve_var(func, id, dest);
                self.classes.unify(class, result);
            }
            _ => {}
        }
    }

    /// Applies the constraints of `inst`, whose operands have the classes `args`. Returns the class
    /// of the result.
    fn apply_operation(
        &mut self,
        module: &Module,
        symbols: &mut Symbols,
        (id, inst): Site,
        args: &[Class],
    ) -> Option<Class> {
        let func = &module.funcs[id];
        let data = &func[inst];
        Some(match data.op {
            Op::Copy | Op::Index => args[0],
            Op::Tag => self.create_scalar(func.type_of(data.args[0])),
            Op::TagArray(brand) => {
                let ty = func.type_of(data.args[0]);
                let (_, elements) = *self.brands.entry(brand).or_insert((ty, args[0]));
                let class = self.classes.create_class();
                self.classes.get_data(class).arrays.insert(ty, elements);
                self.classes.unify(elements, args[0]);
                class
            }
            Op::Untag(ty @ Type::Array(_)) => self.classes.resolve_array(args[0], ty),
            Op::NewArray if self.zero_filled.contains(&(id, inst)) => self.create_scalar(Type::Int),
            Op::NewArray if func[data.dest?].ty.element() == Some(Type::Any) => {
                self.create_scalar(Type::Any)
            }
            Op::NewArray | Op::ArrayOf => {
                let class = self.classes.create_class();
                args.iter().for_each(|&element| self.classes.unify(class, element));
                class
            }
            Op::SetIndex => self.merge_classes(args[0], args[2]),
            Op::Record(shape) => {
                let fields = symbols.fields(shape).iter().copied().zip(args.iter().copied());
                self.create_record(fields.collect(), symbols)
            }
            Op::Field(field) => self.classes.resolve_field(args[0], field),
            Op::With(field) => self.update_record(args[0], field, args[1], symbols),
            Op::GetGlobal(global) => self.resolve_slot(Slot::Global(global)),
            Op::SetGlobal(global) => self.merge_into_slot(Slot::Global(global), args[0]),
            // The operands of an exit of `main` are result variables, whose types are independent.
            Op::Return if func.return_type.is_some() => {
                self.merge_into_slot(Slot::Result(id), args[0])
            }
            Op::Call(callee) => {
                for (&param, &arg) in module.funcs[callee].params.iter().zip(args) {
                    self.merge_into_slot(Slot::Var(callee, param), arg);
                }
                self.resolve_slot(Slot::Result(callee))
            }
            _ => return None,
        })
    }

    fn merge_classes(&mut self, first: Class, second: Class) -> Class {
        self.classes.unify(first, second);
        first
    }

    fn merge_into_slot(&mut self, slot: Slot, value: Class) -> Class {
        let class = self.resolve_slot(slot);
        self.merge_classes(class, value)
    }

    fn create_record(&mut self, fields: Vec<(Symbol, Class)>, symbols: &mut Symbols) -> Class {
        let (shape, _) = symbols.intern_shape(fields.clone()).expect("the fields are distinct");
        let class = self.classes.create_class();
        self.classes.get_data(class).shapes.insert(shape);
        self.classes.get_data(class).fields.extend(fields.iter().copied());
        for &(field, value) in &fields {
            self.classes.get_data(value).name.get_or_insert(field);
        }
        self.block_records.insert(class, fields);
        class
    }

    fn update_record(
        &mut self,
        record: Class,
        field: Symbol,
        value: Class,
        symbols: &mut Symbols,
    ) -> Class {
        if let Some(fields) = self.block_records.get(&record) {
            let others = fields.iter().copied().filter(|&(other, _)| other != field);
            return self.create_record(others.chain([(field, value)]).collect(), symbols);
        }
        self.classes.get_data(record).assigned_fields.insert(field);
        let field_class = self.classes.resolve_field(record, field);
        self.classes.unify(field_class, value);
        record
    }
}

/// Whether an operand or the result of `data` is a tagged value, or an array of them.
fn is_tagged(func: &Function, data: &InstData) -> bool {
    let mut operands = data.args.iter().copied().chain(data.dest.map(Operand::Var));
    operands.any(|operand| find_leaf_type(func.type_of(operand)) == Type::Any)
}

fn find_requirement(func: &Function, data: &InstData, arg_index: usize) -> Option<Requirement> {
    Some(match data.op {
        Op::Untag(ty) => Requirement::Untag(ty),
        Op::Field(field) => Requirement::Record(Some(field)),
        Op::With(_) if arg_index == 0 => Requirement::Record(None),
        // Any value may be compared with `null`.
        Op::Eq | Op::Ne if arg_index == 0 && data.uses().count() == 2 => Requirement::Comparable,
        Op::Call(_) | Op::SetGlobal(_) | Op::SetIndex | Op::ArrayOf => Requirement::Declared,
        Op::Return if func.return_type.is_some() => Requirement::Declared,
        _ => return None,
    })
}
