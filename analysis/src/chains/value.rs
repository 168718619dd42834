//! Values: the definitions that operands refer to.

use std::ops::{Index, IndexMut};

use bumpalo::Bump;
use cranelift_entity::entity_impl;
use imp_ir::{ConstId, Inst, Var};

/// A phi function: it joins the definitions of a variable that reach the start of a block. In SSA
/// form, the phis are the block parameters.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Phi(u32);
entity_impl!(Phi, "phi");

/// The single definition that reaches a use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    /// The operand is a constant.
    Const(ConstId),
    /// The variable's value on entry: an argument, or uninitialised.
    Entry(Var),
    /// The result of an instruction.
    Inst(Inst),
    /// The result of a phi.
    Phi(Phi),
}

impl Value {
    /// Whether the value is the result of an instruction or a phi.
    #[inline]
    pub fn is_computed(self) -> bool {
        matches!(self, Value::Inst(_) | Value::Phi(_))
    }
}

/// A dense table with an entry for each [computed](Value::is_computed) value. All other values
/// read as its initial entry, and cannot be written.
pub struct ValueMap<'a, T> {
    /// The initial entry, then one for each instruction, then one for each phi.
    entries: &'a mut [T],
    /// The index of the first entry for each kind of value.
    starts: [u32; 4],
}

impl<'a, T: Clone> ValueMap<'a, T> {
    pub(super) fn new(scratch: &'a Bump, inst_count: usize, phi_count: usize, initial: T) -> Self {
        let entries = scratch.alloc_slice_fill_clone(1 + inst_count + phi_count, &initial);
        ValueMap { entries, starts: [0, 0, 1, 1 + inst_count as u32] }
    }
}

impl<T> ValueMap<'_, T> {
    /// The kind of an operand is unpredictable, so this is written to compile without a branch.
    #[inline(always)]
    fn entry_index(&self, value: Value) -> usize {
        let (kind, id) = match value {
            Value::Const(id) => (0, id.as_u32()),
            Value::Entry(var) => (1, var.as_u32()),
            Value::Inst(inst) => (2, inst.as_u32()),
            Value::Phi(phi) => (3, phi.as_u32()),
        };
        (self.starts[kind] + id * (kind as u32 / 2)) as usize
    }
}

impl<T> Index<Value> for ValueMap<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, value: Value) -> &T {
        &self.entries[self.entry_index(value)]
    }
}

impl<T> IndexMut<Value> for ValueMap<'_, T> {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut T {
        debug_assert!(value.is_computed(), "only computed values have entries of their own");
        &mut self.entries[self.entry_index(value)]
    }
}
