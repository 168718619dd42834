//! The semantics of private objects.
//!
//! Addresses are not observable, so an allocation may be postponed until a term needs to refer to it.
//! *Publishing* an object allocates it in the heap, and writes its elements in order.

use std::rc::Rc;

use imp_ir::arith::Failure;
use imp_ir::{Const, InstData, Op, Type};
use rustc_hash::FxHashMap;

use super::{Interruption, Step, Unsupported};
use crate::symbolic::state::{Exit, Machine, PrivateObject, Value};
use crate::symbolic::term::{Sort, Term, Terms};

/// Maximum length of a private object.
const MAX_LENGTH: usize = 1 << 15;

/// The number of elements that count as one step when created or copied, which bounds their memory.
const ELEMENTS_PER_STEP: usize = 4;

/// The number of entries that count as one step in the search for an unused object index.
const SCANNED_OBJECTS_PER_STEP: usize = 64;

impl Step<'_> {
    /// Executes `data` and returns `true`, if it creates a private object or accesses one at a
    /// constant index.
    pub(super) fn try_execute_privately(
        &mut self,
        data: &InstData,
        args: &[Value],
    ) -> Result<bool, Interruption> {
        if let Op::Alloc | Op::NewArray | Op::ArrayOf = data.op {
            return Ok(self.choices.allocates_privately && self.allocate(data, args).is_some());
        }
        let Some(&reference @ Value { object: Some(id), term: offset, .. }) = args.first() else {
            return Ok(false);
        };
        let terms = &mut *self.encoder.terms;
        let length =
            self.machine.object(id).ok_or(Unsupported::Value)?.elements.as_ref().map(Vec::len);
        let (index, violation) = match data.op {
            Op::PtrAdd => {
                let term = terms.make_sum(offset, 1, args[1].term);
                self.complete_inst(data, Some(Value { term, ..reference }));
                return Ok(true);
            }
            Op::Length => {
                let term = terms.make_integer(length.ok_or(Unsupported::Value)?, Sort::INT);
                self.complete_inst(data, Some(Value::from_term(term)));
                return Ok(true);
            }
            Op::Load | Op::Store | Op::Free => (offset, Exit::Undefined),
            Op::Index | Op::SetIndex => (args[1].term, Exit::Trap(Failure::Index)),
            _ => return Ok(false),
        };
        let Some(index) = terms.as_integer(index) else { return Ok(false) };
        let limit = length.map_or(0, |length| if data.op == Op::Free { 1 } else { length });
        let index = usize::try_from(index).ok().filter(|&index| index < limit);
        let index = index.ok_or(Interruption::Exit(violation))?;
        let object = self.machine.objects[id as usize].as_mut().expect("the object exists");
        let mut result = None;
        match data.op {
            Op::Free => *object = Rc::new(PrivateObject { elements: None, ..**object }),
            Op::Store | Op::SetIndex => {
                if Rc::strong_count(object) > 1 {
                    self.machine.step_count += limit / ELEMENTS_PER_STEP;
                }
                let elements = Rc::make_mut(object).elements.as_mut().expect("it is not freed");
                elements[index] = args[args.len() - 1];
            }
            _ => {
                let element = object.elements.as_ref().expect("it is not freed")[index];
                result = Some(self.require_defined(element)?);
            }
        }
        self.complete_inst(data, result);
        Ok(true)
    }

    /// Creates a private object, if `data` allocates a valid, constant number of elements.
    fn allocate(&mut self, data: &InstData, args: &[Value]) -> Option<()> {
        let terms = &mut *self.encoder.terms;
        let ty = self.encoder.func[data.dest?].ty;
        let elements = if data.op == Op::ArrayOf {
            args.to_vec()
        } else {
            let length = usize::try_from(terms.as_integer(args[0].term)?).ok();
            let length = length.filter(|length| (1..=MAX_LENGTH).contains(length))?;
            vec![make_initial_element(terms, ty); length]
        };
        let term = terms.make_integer(0, Sort::I64);
        let element_count = elements.len();
        let object = PrivateObject { site: self.machine.point(), ty, elements: Some(elements) };
        let objects = &mut self.machine.objects;
        let id = objects.iter().position(Option::is_none).unwrap_or(objects.len());
        objects.resize(objects.len().max(id + 1), None);
        objects[id] = Some(Rc::new(object));
        self.machine.step_count +=
            element_count / ELEMENTS_PER_STEP + id / SCANNED_OBJECTS_PER_STEP;
        self.complete_inst(data, Some(Value { object: Some(id as u32), ..Value::from_term(term) }));
        Some(())
    }
}

/// Returns the initial element of an object that a reference of type `ty` refers to.
fn make_initial_element(terms: &mut Terms, ty: Type) -> Value {
    let element_type = ty.element().expect("a reference has an element type");
    match ty {
        Type::Array(_) => Value::from_term(terms.make_constant(Const::zero(element_type))),
        _ => Value::make_unassigned(terms, element_type),
    }
}

impl Machine {
    /// Moves private object `id` to the heap, after those that it refers to.
    pub fn publish_object(&mut self, terms: &mut Terms, id: u32) -> Result<(), Unsupported> {
        // The callee may have halted with this object as a leak, and its heap is already fixed.
        if matches!(self.exit, Some(Exit::InCall(_)))
            && self.object(id).is_some_and(PrivateObject::needs_free)
        {
            return Err(Unsupported::Value);
        }
        let mut bases = FxHashMap::default();
        self.copy_to_heap(terms, id, &mut bases)?;
        bases.keys().for_each(|&id| self.objects[id as usize] = None);
        let is_stale = |value: &Value| value.object.is_some_and(|id| bases.contains_key(&id));
        let holders = self.objects.iter_mut().flatten();
        let holders = holders.filter(|it| it.elements.iter().flatten().any(is_stale));
        let elements = holders.flat_map(|it| Rc::make_mut(it).elements.iter_mut().flatten());
        let vars = self.frames.iter_mut().flat_map(|frame| frame.vars.values_mut());
        for value in vars.chain(elements) {
            if let Some(&base) = value.object.and_then(|id| bases.get(&id)) {
                (value.term, value.object) = (make_reference(terms, base, value.term), None);
            }
        }
        Ok(())
    }

    /// Allocates and initialises a copy of object `id`, and adds its reference to `bases`.
    fn copy_to_heap(
        &mut self,
        terms: &mut Terms,
        id: u32,
        bases: &mut FxHashMap<u32, Term>,
    ) -> Result<(), Unsupported> {
        let PrivateObject { ty, elements, .. } = self.object(id).ok_or(Unsupported::Value)?.clone();
        let elements = elements.ok_or(Unsupported::Value)?;
        for inner in elements.iter().filter_map(|element| element.object) {
            if !bases.contains_key(&inner) {
                // The element type is smaller than `ty`, so the recursion terminates.
                if self.object(inner).map(|object| object.ty) != ty.element() {
                    return Err(Unsupported::Value);
                }
                self.copy_to_heap(terms, inner, bases)?;
            }
        }
        let index_sort = if let Type::Array(_) = ty { Sort::INT } else { Sort::I64 };
        let length = terms.make_integer(elements.len(), index_sort);
        let base = self.world.allocate(terms, Sort::Value(ty), length);
        let initial = make_initial_element(terms, ty).term;
        for (index, Value { term, is_defined, object, .. }) in elements.into_iter().enumerate() {
            let term = object.map_or(term, |inner| make_reference(terms, bases[&inner], term));
            match is_defined {
                Term::TRUE if index_sort == Sort::INT && term == initial => {}
                Term::TRUE => {
                    let index = terms.make_integer(index, index_sort);
                    self.world.write_element(terms, base, index, term);
                }
                Term::FALSE if index_sort == Sort::I64 => {}
                _ => return Err(Unsupported::Value),
            }
        }
        bases.insert(id, base);
        Ok(())
    }
}

/// Returns the reference at `offset` from the published object `base`. An array has no offset.
fn make_reference(terms: &mut Terms, base: Term, offset: Term) -> Term {
    match terms.sort(base) {
        Sort::Value(Type::Array(_)) => base,
        _ => terms.make_pointer(base, offset),
    }
}
