//! Prints the syntax trees of a program, with the constructs that lowering removes.

use bumpalo::Bump;
use cranelift_entity::EntityRef;
use imp_ir::{Name, Var, VarData};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::names::{NameTable, NamingContext};
use super::{BrilInst, Printer};
use crate::bril::ast::{Body, Function, Item, ItemKind};
use crate::bril::types::BrilType;

/// The output identifier of every name in a program, whatever its namespace.
struct Identifiers<'a> {
    names: IndexSet<Name, FxBuildHasher>,
    table: NameTable<'a, Var>,
}

impl<'a> Identifiers<'a> {
    fn new(functions: &[(Function, Body)], naming: NamingContext<'a>, arena: &'a Bump) -> Self {
        let mut names = IndexSet::default();
        for (function, body) in functions {
            names.insert(function.name);
            names.extend(function.params.iter().map(|param| param.name));
            for item in &body.items {
                names.extend(item.dest.map(|dest| dest.name));
                names.extend(body.args(item));
                if let ItemKind::Label(name) | ItemKind::Set(name) = item.kind {
                    names.insert(name);
                }
            }
        }
        let table = NameTable::new(names.iter().copied(), naming, false, arena);
        Identifiers { names, table }
    }

    fn get(&self, name: Name) -> &str {
        &self.table[Var::new(self.names.get_index_of(&name).expect("every name is defined"))]
    }

    fn get_typed(&self, data: VarData) -> (&str, BrilType) {
        (self.get(data.name), BrilType::from_source(data.ty))
    }
}

/// Returns the text of `functions`, which have no errors.
pub(super) fn print_functions<P: Printer>(
    functions: &[(Function, Body)],
    naming: NamingContext,
) -> String {
    let arena = Bump::new();
    let identifiers = Identifiers::new(functions, naming, &arena);
    let mut printer = P::with_capacity(functions.iter().map(|(_, body)| body.items.len()).sum());
    for (function, body) in functions {
        let params: Vec<_> = function.params.iter().map(|&it| identifiers.get_typed(it)).collect();
        let result = function.result.map(BrilType::from_source);
        printer.begin_function(identifiers.get(function.name), &params, result);
        for item in &body.items {
            match item.kind {
                ItemKind::Label(label) => printer.print_label(identifiers.get(label)),
                _ => printer.print_instruction(&translate_item(body, item, &identifiers)),
            }
        }
        printer.end_function();
    }
    printer.finish()
}

fn translate_item<'s>(body: &Body, item: &Item, identifiers: &'s Identifiers) -> BrilInst<'s> {
    let get_all = |names: &[Name]| names.iter().map(|&name| identifiers.get(name)).collect();
    let mut inst = BrilInst {
        dest: item.dest.map(|dest| identifiers.get_typed(dest)),
        lacks_annotation: item.lacks_annotation,
        args: get_all(body.args(item)),
        labels: get_all(item.kind.targets()),
        ..BrilInst::default()
    };
    inst.opcode = match item.kind {
        ItemKind::Compute(opcode) => opcode.name,
        ItemKind::Const(literal) => {
            inst.value = Some(literal);
            "const"
        }
        ItemKind::Call(callee) => {
            inst.callee = Some(identifiers.get(callee));
            "call"
        }
        ItemKind::Set(shadow) => {
            inst.args.insert(0, identifiers.get(shadow));
            "set"
        }
        ItemKind::Phi => {
            let (args, labels) = body.split_phi_operands(item);
            (inst.args, inst.labels) = (get_all(args), get_all(labels));
            "phi"
        }
        ItemKind::Jump(_) => "jmp",
        ItemKind::Branch(_) => "br",
        ItemKind::Return => "ret",
        ItemKind::Get => "get",
        ItemKind::Speculate => "speculate",
        ItemKind::Guard(_) => "guard",
        ItemKind::Commit => "commit",
        ItemKind::Label(_) | ItemKind::UncheckedCopy | ItemKind::Unreachable => {
            unreachable!("the item is an instruction of the source language")
        }
    };
    inst
}
