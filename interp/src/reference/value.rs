//! The value representation of the reference interpreter.
//!
//! Heap objects are reference-counted. An array in a reference cycle is therefore never freed, and
//! counts against the memory limit for the rest of the run.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use imp_ir::{Const, FuncId, Symbol, Type};

use crate::bounds::{self, Allocation};
use crate::fault::Fault;
use crate::tagged::{AggregateKind, ValueView};

/// The contents of a variable, a global or an element.
///
/// The variant identifies the type, so a tagged integer or boolean needs no box.
#[derive(Clone)]
pub(super) enum Value {
    /// An unassigned variable or uninitialised memory.
    Unassigned,
    /// The result of `undef()`.
    Undef,
    /// Any constant, including the empty array and the null pointer.
    Scalar(Const),
    /// A large integer, shared so that copying takes constant time and no memory.
    BigInt(Rc<(Const, MemoryReservation)>),
    Array(Rc<Object>),
    /// An allocation and an element offset, which may be out of bounds.
    Pointer(Rc<Object>, i64),
    /// A record, a closure or a tagged array.
    Boxed(Rc<Boxed>),
}

/// An array or an allocation.
pub(super) struct Object {
    pub elements: RefCell<Vec<Value>>,
    /// `None` for an array.
    pub allocation: Cell<Option<Allocation>>,
    pub reservation: MemoryReservation,
}

/// An immutable record, closure or tagged array.
pub(super) struct Boxed {
    pub kind: BoxedKind,
    pub children: Vec<Value>,
    pub _reservation: MemoryReservation,
}

/// Determines the meaning of [`Boxed::children`].
#[derive(Clone, PartialEq)]
pub(super) enum BoxedKind {
    /// The children are the values of these fields.
    Record(Rc<[Symbol]>),
    /// The children are the captured arguments of this function.
    Closure(FuncId),
    /// The only child is an array with this type and brand.
    Array(Type, Symbol),
}

/// An RAII guard for bytes that count against the memory limit.
pub(super) struct MemoryReservation {
    bytes: Cell<usize>,
    /// The total of all reservations of the run.
    bytes_in_use: Rc<Cell<usize>>,
}

impl MemoryReservation {
    /// Adds `bytes` to `bytes_in_use` until the result is dropped.
    pub fn new(bytes: usize, bytes_in_use: &Rc<Cell<usize>>) -> MemoryReservation {
        bytes_in_use.set(bytes_in_use.get() + bytes);
        MemoryReservation { bytes: Cell::new(bytes), bytes_in_use: bytes_in_use.clone() }
    }

    /// Releases `bytes` of the reservation early.
    pub fn release_bytes(&self, bytes: usize) {
        self.bytes.set(self.bytes.get() - bytes);
        self.bytes_in_use.set(self.bytes_in_use.get() - bytes);
    }
}

impl Drop for MemoryReservation {
    fn drop(&mut self) {
        self.release_bytes(self.bytes.get());
    }
}

impl Value {
    /// Returns the value as a constant. Panics if it is not a scalar.
    pub fn as_const(&self) -> &Const {
        match self {
            Value::Scalar(constant) => constant,
            Value::BigInt(big) => &big.0,
            _ => unreachable!("a verified operand is a scalar"),
        }
    }

    /// Returns the kind and children of a record, closure or tagged array.
    pub fn as_boxed(&self) -> Option<(&BoxedKind, &[Value])> {
        if let Value::Boxed(boxed) = self { Some((&boxed.kind, &boxed.children)) } else { None }
    }

    pub fn array_length(&self) -> usize {
        if let Value::Array(array) = self { array.elements.borrow().len() } else { 0 }
    }

    /// Bounds-checks `self[index]`, and returns the array and the element index.
    pub fn resolve_index(&self, index: &Value) -> Result<(&Object, usize), Fault> {
        let index = bounds::check_array_index(index.as_const(), self.array_length())?;
        let Value::Array(array) = self else { unreachable!("the empty array has no element") };
        Ok((array, index))
    }

    /// Validates a dereference of this pointer, and returns the allocation and the element index.
    pub fn resolve_pointer(&self) -> Result<(&Object, usize), Fault> {
        let Value::Pointer(object, offset) = self else { return Err(Fault::NullDereference) };
        Ok((object, object.expect_allocation().check_access(*offset)?))
    }

    /// Evaluates `ptradd(self, delta)`.
    pub fn add_offset(&self, delta: i64) -> Value {
        match self {
            Value::Pointer(object, offset) => {
                Value::Pointer(object.clone(), offset.wrapping_add(delta))
            }
            null => null.clone(),
        }
    }

    /// Returns the payload of this tagged value, or `None` if its type is not `ty`.
    pub fn untag(&self, ty: Type) -> Option<Value> {
        match self.as_boxed() {
            Some((&BoxedKind::Array(actual, _), [array])) if actual == ty => Some(array.clone()),
            None if self.as_const().ty() == ty => Some(self.clone()),
            _ => None,
        }
    }

    /// Returns the payload of a tagged array, and `self` for any other value.
    fn strip_array_tag(&self) -> &Value {
        if let Some((BoxedKind::Array(..), [array])) = self.as_boxed() { array } else { self }
    }
}

impl ValueView for Value {
    fn as_scalar(&self) -> Option<Cow<'_, Const>> {
        match self {
            Value::Array(_) | Value::Boxed(_) => None,
            Value::Pointer(..) => Type::I64.pointer().map(|ty| Cow::Owned(Const::Null(ty))),
            _ => Some(Cow::Borrowed(self.as_const())),
        }
    }

    fn aggregate_kind(&self) -> Option<AggregateKind<'_>> {
        let (kind, _) = self.as_boxed()?;
        Some(match *kind {
            BoxedKind::Record(ref fields) => AggregateKind::Record(fields),
            BoxedKind::Closure(func) => AggregateKind::Closure(func),
            BoxedKind::Array(ty, brand) => AggregateKind::Array(ty, brand),
        })
    }

    fn child(&self, index: usize) -> Option<Value> {
        match self.strip_array_tag() {
            Value::Array(array) => array.elements.borrow().get(index).cloned(),
            Value::Boxed(boxed) => boxed.children.get(index).cloned(),
            _ => None,
        }
    }

    fn identity(&self) -> u64 {
        match self.strip_array_tag() {
            Value::Array(array) => Rc::as_ptr(array).addr() as u64,
            Value::Boxed(boxed) => Rc::as_ptr(boxed).addr() as u64,
            _ => 0,
        }
    }
}

impl Object {
    /// Returns the allocation metadata. Panics if the object is an array.
    pub fn expect_allocation(&self) -> Allocation {
        self.allocation.get().expect("a pointer points into an allocation")
    }

    /// Returns the element at `index`, which must be in bounds. Fails if it is uninitialised.
    pub fn load(&self, index: usize) -> Result<Value, Fault> {
        match &self.elements.borrow()[index] {
            Value::Unassigned => {
                let alloc_span = self.expect_allocation().alloc_span;
                Err(Fault::UninitialisedLoad { offset: index as i64, alloc_span })
            }
            value => Ok(value.clone()),
        }
    }

    pub fn store(&self, index: usize, value: &Value) {
        self.elements.borrow_mut()[index] = value.clone();
    }
}

impl Drop for Boxed {
    /// Drops the uniquely owned descendants iteratively, since recursion would overflow the stack
    /// on a long linked list.
    fn drop(&mut self) {
        let worklist = &mut self.children;
        while let Some(value) = worklist.pop() {
            match value {
                Value::Boxed(boxed) => {
                    if let Some(mut boxed) = Rc::into_inner(boxed) {
                        worklist.append(&mut boxed.children);
                    }
                }
                Value::Array(array) => {
                    if let Some(array) = Rc::into_inner(array) {
                        worklist.extend(array.elements.take());
                    }
                }
                _ => {}
            }
        }
    }
}
