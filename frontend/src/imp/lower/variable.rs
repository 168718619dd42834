//! Source variables and the symbol table.

use cranelift_entity::entity_impl;
use imp_ir::{Global, Inst, Span, Symbol, Var};
use rustc_hash::FxHashMap;

use crate::imp::ast::Ident;
use crate::imp::types::Ty;

/// A variable of the source program.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct VariableId(u32);
entity_impl!(VariableId);

pub(super) struct Variable {
    /// The first reference to the variable.
    pub name: Ident,
    pub storage: Storage,
    pub reference_state: ReferenceState,
    /// The declared type, which bounds the variable's flow type, and the span of the declaration.
    pub declared_type: Option<(Ty, Span)>,
    /// The type in the signature, if the variable is a parameter.
    pub parameter_type: Option<Ty>,
    /// The block nesting depth of the declaration. An undeclared variable has function scope, at
    /// depth 0.
    pub depth: usize,
    /// Whether the variable has a declaration or is a parameter.
    pub is_declared: bool,
    /// Whether an assignment to the variable has been lowered.
    pub is_assigned: bool,
    /// Whether some path reads the variable before assigning it.
    pub is_read_unassigned: bool,
    /// Whether the first reference is such a read, as in `x := x + 1`.
    pub is_read_first: bool,
}

/// The storage class of a variable.
#[derive(Clone, Copy)]
pub(super) enum Storage {
    Local(Var),
    Global(Global),
    /// A pseudo-variable for a narrowed array element. It has a type but no storage.
    Element,
}

#[derive(Clone, Copy)]
pub(super) enum ReferenceState {
    /// The next reference is the first, and determines the initial type. The instruction, if any,
    /// zero-initialises the variable, and is patched if that type is not `int`.
    Unreferenced(Option<Inst>),
    Referenced,
    /// The first reference had an error, so errors in later references are suppressed.
    Poisoned,
}

/// The symbol table of the function being lowered.
#[derive(Default)]
pub(super) struct Scopes {
    pub bindings: FxHashMap<Symbol, VariableId>,
    /// All the function's variables.
    pub locals: Vec<VariableId>,
    /// For each declaration in an open block, the binding that it shadows.
    pub shadowed: Vec<(Symbol, Option<VariableId>)>,
    pub depth: usize,
    /// Variables of inner blocks that have an unnumbered IR name because they were declared first.
    pub unnumbered_vars: FxHashMap<Symbol, Var>,
}
