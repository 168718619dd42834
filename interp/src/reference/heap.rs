//! Allocation and memory accounting for the reference interpreter.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use imp_ir::{Const, Span};

use super::value::{Boxed, BoxedKind, MemoryReservation, Object, Value};
use crate::bounds::Allocation;
use crate::fault::Fault;
use crate::limits::count_limbs;
use crate::meter::Meter;
use crate::{Limit, Limits};

/// Creates heap objects and enforces the memory limit.
#[derive(Default)]
pub(super) struct Heap {
    pub bytes_in_use: Rc<Cell<usize>>,
    /// The allocations that have not been freed, keyed by serial number.
    pub live_allocations: BTreeMap<u64, Rc<Object>>,
    next_serial: u64,
}

impl Heap {
    /// Reserves `bytes` and charges the cost to `meter`. Fails if the memory limit is exceeded.
    pub fn reserve(&self, bytes: usize, meter: &mut Meter) -> Result<MemoryReservation, Limit> {
        if self.bytes_in_use.get().saturating_add(bytes) > meter.limits.memory {
            return Err(Limit::Memory);
        }
        meter.charge_allocation(bytes)?;
        Ok(MemoryReservation::new(bytes, &self.bytes_in_use))
    }

    /// Converts `constant` to a value. An integer of more than two limbs is heap-allocated.
    pub fn create_scalar(&self, constant: Const, meter: &mut Meter) -> Result<Value, Limit> {
        match &constant {
            Const::Int(number) if count_limbs(number) > 2 => {
                let bytes = size_of::<Object>() + 8 * count_limbs(number);
                Ok(Value::BigInt(Rc::new((constant, self.reserve(bytes, meter)?))))
            }
            _ => Ok(Value::Scalar(constant)),
        }
    }

    /// Creates an object from `elements`, which is consumed only if it fits in the memory limit.
    pub fn create_object(
        &self,
        elements: impl ExactSizeIterator<Item = Value>,
        meter: &mut Meter,
    ) -> Result<Rc<Object>, Limit> {
        let bytes = size_of::<Object>() + elements.len() * size_of::<Value>();
        let reservation = self.reserve(bytes, meter)?;
        let elements = RefCell::new(elements.collect());
        Ok(Rc::new(Object { elements, allocation: Cell::new(None), reservation }))
    }

    pub fn create_boxed(
        &self,
        kind: BoxedKind,
        children: Vec<Value>,
        meter: &mut Meter,
    ) -> Result<Value, Fault> {
        let reservation = self.reserve(size_of::<Boxed>() + size_of_val(&*children), meter)?;
        Ok(Value::Boxed(Rc::new(Boxed { kind, children, _reservation: reservation })))
    }

    /// Executes `alloc(length)` at `span` and returns the pointer.
    pub fn alloc(&mut self, length: i64, span: Span, meter: &mut Meter) -> Result<Value, Fault> {
        let allocation = Allocation::new(length, span, self.next_serial)?;
        let elements = std::iter::repeat_n(Value::Unassigned, allocation.length);
        let object = self.create_object(elements, meter)?;
        object.allocation.set(Some(allocation));
        self.live_allocations.insert(allocation.serial, object.clone());
        self.next_serial += 1;
        Ok(Value::Pointer(object, 0))
    }

    /// Executes `free(pointer)`.
    pub fn free(&mut self, pointer: &Value) -> Result<(), Fault> {
        let Value::Pointer(object, offset) = pointer else { return Err(Fault::NullFree) };
        let mut allocation = object.expect_allocation();
        allocation.free(*offset)?;
        object.allocation.set(Some(allocation));
        object.reservation.release_bytes(object.elements.take().len() * size_of::<Value>());
        self.live_allocations.remove(&allocation.serial);
        Ok(())
    }

    /// Fails if any allocation has not been freed, unless `limits` allow that.
    pub fn check_leaks(&self, limits: &Limits) -> Result<(), Fault> {
        if limits.allows_leaks {
            return Ok(());
        }
        let Some(first) = self.live_allocations.values().next() else { return Ok(()) };
        let alloc_span = first.expect_allocation().alloc_span;
        Err(Fault::Leak { count: self.live_allocations.len(), alloc_span })
    }
}
