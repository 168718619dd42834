//! Memory locations: a base object, and an offset that is a linear expression.
//!
//! ```text
//! row = ptradd(a, i); k = j - 1; load(ptradd(row, k))        object a, offset i + j - 1
//! ```
//!
//! Two locations with the same object and variable terms must alias if their constant offsets are
//! equal, and otherwise never alias. This also holds when the arithmetic wraps.

use imp_ir::{Block, Const, Function, Global, Op, Operand, Var};
use rustc_hash::FxHashMap;

use super::AccessKind;
use crate::chains::{Chains, Value};
use crate::linear::LinearForm;

/// Maximum depth to which an offset is decomposed through its defining instructions.
const MAX_DECOMPOSITION_DEPTH: usize = 4;

/// A pointer whose offset has more terms than this is treated as a base object.
const MAX_OFFSET_TERMS: usize = 6;

/// The base of a memory location.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Object {
    /// A global variable.
    Global(Global),
    /// The target of this array or pointer. Offsets are relative to the pointer.
    Heap(Operand),
}

/// A linear form over the operands that are not decomposed further.
type Offset = LinearForm<Operand, i64, 2>;

/// One element of an object.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MemoryLocation {
    /// The base.
    pub object: Object,
    /// The offset from the base. Its constant term fits in `i64`, so that different constants also
    /// differ in wrapping arithmetic.
    offset: Offset,
}

impl MemoryLocation {
    /// The location at offset 0 of `object`.
    pub fn start_of(object: Object) -> MemoryLocation {
        MemoryLocation { object, offset: Offset::default() }
    }

    /// The variable part of the offset: sorted operands, each with its coefficient.
    pub fn offset_terms(&self) -> &[(Operand, i64)] {
        self.offset.terms()
    }

    /// The constant part of the offset.
    pub fn constant_offset(&self) -> i64 {
        i64::try_from(self.offset.constant).expect("the constant term of an offset fits in `i64`")
    }

    /// The offset, if it is a constant in `0..length`.
    pub fn constant_index(&self, length: usize) -> Option<usize> {
        let index = usize::try_from(self.offset.constant).ok();
        index.filter(|&index| self.offset.is_constant() && index < length)
    }

    /// The base array or pointer, or `None` for a global.
    pub fn base_reference(&self) -> Option<Operand> {
        match self.object {
            Object::Heap(reference) => Some(reference),
            Object::Global(_) => None,
        }
    }

    fn operands(&self) -> impl Iterator<Item = Operand> {
        self.base_reference().into_iter().chain(self.offset.variables())
    }

    /// Adds `coefficient * addend` to the offset. Returns `None` on overflow.
    fn add_scaled(&mut self, coefficient: i64, addend: &Offset) -> Option<()> {
        let sum = self.offset.checked_add_scaled(coefficient.into(), addend);
        self.offset = sum.filter(|sum| i64::try_from(sum.constant).is_ok())?;
        Some(())
    }
}

/// Resolves references to memory locations, and answers alias queries.
pub struct AliasAnalysis<'a> {
    pub(super) func: &'a Function,
    pub(super) chains: &'a Chains,
    /// The locations of the pointers that `ptradd` defines.
    pub(super) derived: &'a FxHashMap<Var, MemoryLocation>,
}

impl AliasAnalysis<'_> {
    /// The location that `reference` points to.
    pub fn location_of(&self, reference: Operand) -> MemoryLocation {
        let derived = reference.var().and_then(|var| self.derived.get(&var));
        derived.cloned().unwrap_or_else(|| MemoryLocation::start_of(Object::Heap(reference)))
    }

    /// The location `offset` elements after the target of `pointer`.
    pub(super) fn offset_location(
        &self,
        pointer: Operand,
        offset: Operand,
    ) -> Option<MemoryLocation> {
        let mut location = self.location_of(pointer);
        self.add_offset(&mut location, offset, 1, MAX_DECOMPOSITION_DEPTH)?;
        (location.offset_terms().len() <= MAX_OFFSET_TERMS).then_some(location)
    }

    pub(super) fn element_location(&self, array: Operand, index: Operand) -> MemoryLocation {
        let undecomposed = || {
            let base = self.location_of(array);
            MemoryLocation {
                offset: Offset::from_terms(base.offset.constant, [(index, 1)]),
                ..base
            }
        };
        self.offset_location(array, index).unwrap_or_else(undecomposed)
    }

    /// Adds `coefficient * operand` to `location`, decomposing `operand` up to `depth` levels.
    /// Returns `None` on overflow.
    fn add_offset(
        &self,
        location: &mut MemoryLocation,
        operand: Operand,
        coefficient: i64,
        depth: usize,
    ) -> Option<()> {
        let as_integer = |operand| self.func.constant_value(operand).and_then(Const::as_i64);
        if let Some(number) = as_integer(operand) {
            return location.add_scaled(coefficient, &Offset::from(i128::from(number)));
        }
        let (Value::Inst(inst), Some(depth)) = (self.chains.value(operand), depth.checked_sub(1))
        else {
            return location.add_scaled(coefficient, &Offset::from_variable(operand));
        };
        match (self.func[inst].op, &self.func[inst].args[..]) {
            (Op::Add, &[a, b]) => {
                self.add_offset(location, a, coefficient, depth)?;
                self.add_offset(location, b, coefficient, depth)
            }
            (Op::Sub, &[a, b]) => {
                self.add_offset(location, a, coefficient, depth)?;
                self.add_offset(location, b, coefficient.checked_neg()?, depth)
            }
            (Op::Mul, &[a, b]) if as_integer(b).is_some() => {
                self.add_offset(location, a, coefficient.checked_mul(as_integer(b)?)?, depth)
            }
            _ => location.add_scaled(coefficient, &Offset::from_variable(operand)),
        }
    }

    /// Whether two locations of one region may alias, when both are evaluated at the same program
    /// point.
    #[inline]
    pub fn may_alias(&self, a: &MemoryLocation, b: &MemoryLocation) -> bool {
        match (a.object, b.object) {
            (x, y) if x == y => {
                a.offset.constant == b.offset.constant || a.offset.terms() != b.offset.terms()
            }
            (Object::Heap(x), Object::Heap(y)) => !self.are_distinct_objects(x, y),
            _ => false,
        }
    }

    /// Whether `access` may modify the memory that `read` reads, in the same region.
    pub fn may_clobber(&self, access: &AccessKind, read: &AccessKind) -> bool {
        match (access, read) {
            (AccessKind::Write(a, _), AccessKind::Read(b)) => self.may_alias(a, b),
            (
                AccessKind::Write(..)
                | AccessKind::Free(_)
                | AccessKind::Escape { writes: true, .. },
                _,
            ) => true,
            _ => false,
        }
    }

    /// A fresh allocation aliases neither another allocation nor an argument.
    fn are_distinct_objects(&self, a: Operand, b: Operand) -> bool {
        let is_allocation = |inst| super::as_allocation(self.func, inst).is_some();
        match (self.chains.value(a), self.chains.value(b)) {
            (Value::Inst(a), Value::Inst(b)) => is_allocation(a) && is_allocation(b),
            (Value::Inst(inst), Value::Entry(_)) | (Value::Entry(_), Value::Inst(inst)) => {
                is_allocation(inst)
            }
            _ => false,
        }
    }

    /// Whether `block` defines an operand of `location`.
    pub fn depends_on(&self, location: &MemoryLocation, block: Block) -> bool {
        let mut values = location.operands().map(|operand| self.chains.value(operand));
        values.any(|value| {
            value.is_computed() && self.chains.defining_block(self.func, value) == block
        })
    }

    /// Phi-translates `location` from the start of `to` to the end of `from`.
    pub fn phi_translate(
        &self,
        location: &MemoryLocation,
        from: Block,
        to: Block,
    ) -> Option<MemoryLocation> {
        if !self.depends_on(location, to) {
            return Some(location.clone());
        }
        let translate = |operand| match self.chains.value(operand) {
            value @ Value::Inst(_) if self.chains.defining_block(self.func, value) == to => None,
            _ => Some(self.chains.phi_translate(self.func, operand, from, to)),
        };
        let mut translated = self.location_of(translate(location.base_reference()?)?);
        translated.add_scaled(1, &Offset::from(location.offset.constant))?;
        for &(operand, coefficient) in location.offset_terms() {
            self.add_offset(
                &mut translated,
                translate(operand)?,
                coefficient,
                MAX_DECOMPOSITION_DEPTH,
            )?;
        }
        (translated.offset_terms().len() <= MAX_OFFSET_TERMS).then_some(translated)
    }
}
