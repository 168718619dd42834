//! Arrays: their identities, their contents, and the read-over-write axioms (McCarthy, 1962).
//!
//! Aliasing is decided syntactically. Two allocations are distinct, and an allocation is distinct
//! from every value that was determined before it. Any other two arrays of one type may be the same.

use std::collections::BTreeMap;

use imp_ir::{Const, Name, Op, Type};

use super::logic::Logic;
use crate::symbolic::{Operator, Sort, Term, TermData, Terms};

/// An allocated array: a symbol that identifies it, and its length.
pub(super) const NEW: Operator = Operator::Uninterpreted("new");
/// An element: contents, and an index.
pub(super) const SELECT: Operator = Operator::Uninterpreted("select");
/// Contents that are zero everywhere.
pub(super) const ZEROS: Operator = Operator::Uninterpreted("zeros");
/// Updated contents: the earlier contents, an index and a value.
pub(super) const STORE: Operator = Operator::Uninterpreted("store");
/// The first contents where a condition holds, and else the second: `[condition, first, second]`.
pub(super) const CHOOSE: Operator = Operator::Uninterpreted("choose");
/// The contents `inner` from `start` up to `end`, and `outer` elsewhere: `[start, end, inner, outer]`.
pub(super) const SPLICE: Operator = Operator::Uninterpreted("splice");
/// The contents of an array about which nothing is recorded: an epoch, and the array.
const CONTENTS: Operator = Operator::Uninterpreted("contents");

/// The contents of all arrays.
#[derive(Clone, PartialEq)]
pub(super) struct Heap {
    contents: BTreeMap<Term, Term>,
    /// Determines the contents of the other arrays. It is replaced at each store.
    epoch: Term,
}

impl Heap {
    pub fn new(logic: &mut Logic) -> Heap {
        Heap { contents: BTreeMap::new(), epoch: logic.make_unknown(None, Sort::State) }
    }

    pub fn get_contents(&self, terms: &mut Terms, array: Term) -> Term {
        let contents = self.contents.get(&array).copied();
        contents.unwrap_or_else(|| terms.make_apply(CONTENTS, &[self.epoch, array], Sort::State))
    }

    /// Allocates an array of type `ty` whose elements are zero.
    pub fn allocate(
        &mut self,
        logic: &mut Logic,
        name: Option<Name>,
        ty: Type,
        length: Term,
    ) -> Term {
        let id = logic.make_symbol(name, Sort::State);
        let array = logic.terms().make_apply(NEW, &[id, length], Sort::Value(ty));
        self.contents.insert(array, logic.terms().make_apply(ZEROS, &[], Sort::State));
        array
    }

    /// Records arbitrary contents for `array`, a new symbol, so that they survive stores to others.
    pub fn add_unknown_array(&mut self, logic: &mut Logic, name: Option<Name>, array: Term) {
        self.contents.insert(array, logic.make_unknown(name, Sort::State));
    }

    /// Replaces the contents of `array`, and forgets those of each array that may be the same.
    pub fn set_contents(&mut self, logic: &mut Logic, array: Term, contents: Term) {
        self.forget_where(logic, |terms, other| other != array && may_alias(terms, array, other));
        self.contents.insert(array, contents);
    }

    /// Makes the contents of `array` arbitrary, or those of all arrays if it is `None`.
    pub fn forget(&mut self, logic: &mut Logic, array: Option<Term>) {
        self.forget_where(logic, |terms, other| array.is_none_or(|it| may_alias(terms, it, other)));
    }

    fn forget_where(&mut self, logic: &mut Logic, is_affected: impl Fn(&Terms, Term) -> bool) {
        for (&array, contents) in &mut self.contents {
            if is_affected(logic.terms(), array) {
                *contents = logic.make_unknown(get_array_name(logic, array), Sort::State);
            }
        }
        self.epoch = logic.make_unknown(None, Sort::State);
    }

    /// Makes this heap equal to itself where `condition` holds, and to `other` elsewhere.
    pub fn merge(&mut self, logic: &mut Logic, condition: Term, other: &Heap) {
        let arrays: Vec<Term> =
            self.contents.keys().chain(other.contents.keys()).copied().collect();
        let terms = logic.terms();
        let merge_contents = |array| {
            let [first, second] = [&*self, other].map(|heap| heap.get_contents(terms, array));
            let choice = [condition, first, second];
            (
                array,
                if first == second {
                    first
                } else {
                    terms.make_apply(CHOOSE, &choice, Sort::State)
                },
            )
        };
        self.contents = arrays.into_iter().map(merge_contents).collect();
        if self.epoch != other.epoch {
            self.epoch = logic.make_unknown(None, Sort::State);
        }
    }
}

fn may_alias(terms: &Terms, a: Term, b: Term) -> bool {
    let is_allocation = |array| terms.match_apply(array, NEW).is_some();
    let is_newer = |new, old| is_allocation(new) && terms.max_owner(old) < terms.max_owner(new);
    terms.sort(a) == terms.sort(b) && !is_newer(a, b) && !is_newer(b, a)
}

/// Returns the name of the variable that first held `array`.
pub(super) fn get_array_name(logic: &Logic, array: Term) -> Option<Name> {
    match logic.solver.terms.data(array) {
        TermData::Symbol { .. } | TermData::Apply(NEW, _) => logic.get_name(array),
        _ => None,
    }
}

pub(super) fn make_length(terms: &mut Terms, array: Term) -> Term {
    match terms.data(array) {
        TermData::Apply(NEW, args) => args[1],
        TermData::Const(_) => terms.make_integer(0, Sort::INT),
        _ => terms.make_operation(Op::Length, &[array], Type::Int),
    }
}

/// Returns the element, of type `ty`, of `contents` at `index`.
pub(super) fn make_select(terms: &mut Terms, mut contents: Term, index: Term, ty: Type) -> Term {
    while let Some(&[earlier, stored_index, value]) = terms.match_apply(contents, STORE) {
        match terms.make_equal(stored_index, index) {
            Term::TRUE => return value,
            Term::FALSE => contents = earlier,
            _ => break,
        }
    }
    match terms.match_apply(contents, ZEROS) {
        Some(_) => terms.make_constant(Const::zero(ty)),
        None => terms.make_apply(SELECT, &[contents, index], Sort::Value(ty)),
    }
}

/// Returns what the operator of its contents implies about the element `select`.
pub(super) fn make_select_axiom(logic: &mut Logic, select: Term) -> Term {
    let terms = logic.terms();
    let (Some(&[contents, index]), Sort::Value(ty)) =
        (terms.match_apply(select, SELECT), terms.sort(select))
    else {
        unreachable!("the term is an element");
    };
    let TermData::Apply(operator, args) = terms.data(contents).clone() else { return Term::TRUE };
    let mut read = |contents| make_select(terms, contents, index, ty);
    let (condition, values) = match (operator, &args[..]) {
        (ZEROS, _) => (Term::TRUE, [read(contents); 2]),
        (STORE, &[earlier, stored_index, value]) => {
            let values = [value, read(earlier)];
            (terms.make_equal(stored_index, index), values)
        }
        (CHOOSE, &[condition, first, second]) => (condition, [read(first), read(second)]),
        (SPLICE, &[start, end, inner, outer]) => {
            let values = [read(inner), read(outer)];
            let bounds = [logic.compare(start, Op::Le, index), logic.compare(index, Op::Lt, end)];
            (logic.make_all(&bounds), values)
        }
        _ => return Term::TRUE,
    };
    let equations = values.map(|value| logic.terms().make_equal(select, value));
    logic.make_cases(condition, equations)
}

/// Returns `contents`, and all the contents from which they are built.
pub(super) fn collect_component_contents(terms: &Terms, contents: Term) -> Vec<Term> {
    let mut visited = vec![contents];
    let mut next = 0;
    while let Some(&contents) = visited.get(next) {
        next += 1;
        let parts = match terms.data(contents) {
            TermData::Apply(STORE, args) => &args[..1],
            TermData::Apply(CHOOSE | SPLICE, args) => &args[args.len() - 2..],
            _ => &[],
        };
        for part in parts {
            if !visited.contains(part) {
                visited.push(*part);
            }
        }
    }
    visited
}
