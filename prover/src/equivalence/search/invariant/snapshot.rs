//! A product state as a list of terms, so that states at the same points can be compared.

use std::rc::Rc;

use imp_ir::{Type, Var};

use crate::equivalence::checker::ProductState;
use crate::symbolic::{Exit, Sort, Term, Terms, Value};

/// A state, with its terms listed in slot order. An undefined value is `None`, and matches any term.
#[derive(Clone)]
pub(in crate::equivalence::search) struct Snapshot {
    pub state: ProductState,
    pub slots: Vec<Option<Term>>,
    /// Whether a pointer takes two slots, for its base and its offset.
    splits_pointers: bool,
}

impl Snapshot {
    pub fn new(terms: &mut Terms, mut state: ProductState, splits_pointers: bool) -> Snapshot {
        let mut slots = Vec::new();
        let mut visitor = SlotVisitor {
            terms,
            splits_pointers,
            visit: |term: &mut Term, is_defined: bool| slots.push(is_defined.then_some(*term)),
        };
        visitor.visit_state(&mut state);
        Snapshot { state, slots, splits_pointers }
    }

    /// Returns a copy whose list of slots, but not its state, has the terms that `slots` has.
    pub fn override_slots(&self, slots: &[Option<Term>]) -> Snapshot {
        let slots = slots.iter().zip(&self.slots).map(|(new, old)| new.or(*old)).collect();
        Snapshot { slots, ..self.clone() }
    }

    /// Returns this state with the term of each slot for which `slots` has one.
    pub fn replace_slots(&self, terms: &mut Terms, slots: Vec<Option<Term>>) -> Snapshot {
        let mut state = self.state.clone();
        let mut replacements = slots.iter();
        let visit =
            |term: &mut Term, _| *term = replacements.next().and_then(|it| *it).unwrap_or(*term);
        SlotVisitor { terms, splits_pointers: self.splits_pointers, visit }.visit_state(&mut state);
        Snapshot { state, slots, splits_pointers: self.splits_pointers }
    }
}

/// Calls `visit` on each term of a state, in an order that depends only on its live variables and
/// its objects. The second argument is `false` for the placeholder of an undefined value.
struct SlotVisitor<'a, F> {
    terms: &'a mut Terms,
    splits_pointers: bool,
    visit: F,
}

impl<F: FnMut(&mut Term, bool)> SlotVisitor<'_, F> {
    fn visit_state(&mut self, state: &mut ProductState) {
        for machine in &mut state.machines {
            let world = &mut machine.world;
            for term in [&mut world.io, &mut world.heap, &mut world.globals] {
                (self.visit)(term, true);
            }
            if let Some(Exit::Return(Some(term)) | Exit::InCall(term)) = &mut machine.exit {
                (self.visit)(term, true);
            }
            for frame in &mut machine.frames {
                let mut vars: Vec<(&Var, &mut Value)> = frame.vars.iter_mut().collect();
                vars.sort_unstable_by_key(|entry| *entry.0);
                vars.into_iter().for_each(|(_, value)| self.visit_value(value));
                frame.continuation.iter_mut().flatten().for_each(|term| (self.visit)(term, true));
            }
            for object in machine.objects.iter_mut().flatten() {
                let elements = Rc::make_mut(object).elements.iter_mut().flatten();
                elements.for_each(|element| self.visit_value(element));
            }
        }
    }

    fn visit_value(&mut self, value: &mut Value) {
        let is_defined = value.is_defined != Term::FALSE;
        if self.splits_pointers && matches!(self.terms.sort(value.term), Sort::Value(Type::Ptr(_)))
        {
            let (mut base, mut offset) = self.terms.split_pointer(value.term);
            (self.visit)(&mut base, is_defined);
            (self.visit)(&mut offset, is_defined);
            value.term = self.terms.make_pointer(base, offset);
        } else {
            (self.visit)(&mut value.term, is_defined);
        }
        (self.visit)(&mut value.is_assigned, true);
        (self.visit)(&mut value.is_defined, true);
    }
}
