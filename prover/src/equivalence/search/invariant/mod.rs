//! Infers invariants by anti-unification: the most specific state of which several states are all
//! instances.
//!
//! A term that is the same in every state stays. Each other tuple of terms becomes a symbol, and
//! equal tuples share one, which is how an equality between the programs is found. At a loop header
//! this is repeated until the back edges add nothing, as in optimistic value numbering.

mod affine;
mod bounds;
mod counter;
mod definitions;
mod node;
mod snapshot;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::affine::AffineHull;
pub(in crate::equivalence) use self::counter::COUNTER_INDEX;
pub(super) use self::node::{Edge, History, Invariant, infer_invariant};
pub(super) use self::snapshot::Snapshot;
use super::strategy::Inference;
use crate::equivalence::checker::{Bindings, Instantiation};
use crate::symbolic::{Solver, Term, TermData};

/// The terms of one slot in several states.
type Tuple = SmallVec<[Option<Term>; 4]>;

/// Infers the invariant of one node.
pub(super) struct Generaliser<'a, 's> {
    pub solver: &'a mut Solver<'s>,
    /// The id of the node. A term whose symbols have lower owners is *outer*: it is loop-invariant.
    pub owner: u32,
    pub inference: Inference,
    /// How often the invariant has been generalised to include back edges.
    pub widening_count: usize,
    /// Guesses are abandoned once the solver's work exceeds this.
    pub max_work: usize,
}

impl Generaliser<'_, '_> {
    pub fn is_outer(&self, term: Term) -> bool {
        self.solver.terms.max_owner(term) < self.owner
    }

    /// Returns the anti-unifier of `first` and `others`, with the outer facts that all have. With
    /// `is_loop`, `first` is the invariant so far and `others` come along back edges.
    pub fn generalise(
        &mut self,
        first: &Snapshot,
        others: &[&Snapshot],
        is_loop: bool,
    ) -> Snapshot {
        let mut columns = vec![first.slots.clone()];
        columns.extend(others.iter().map(|other| self.canonicalise_slots(first, other, is_loop)));
        let tuples: Vec<Tuple> = (0..first.slots.len())
            .map(|index| columns.iter().map(|column| column[index]).collect())
            .collect();
        let mut hull = AffineHull::default();
        if is_loop && self.inference >= Inference::Affine {
            self.add_counters(&mut hull, others.len());
        }
        let mut results = FxHashMap::<&Tuple, Term>::default();
        let mut slots = Vec::with_capacity(tuples.len());
        for index in 0..tuples.len() {
            let tuple = complete_tuple(&tuples, index);
            let mut defined = tuple.iter().flatten().copied();
            slots.push(defined.next().map(|term| {
                if self.is_outer(term) && defined.all(|other| other == term) {
                    return term;
                }
                *results.entry(tuple).or_insert_with(|| {
                    let sort = self.solver.terms.sort(term);
                    let symbol = self.solver.terms.make_symbol(self.owner, index as u32, sort);
                    self.generalise_integer(tuple, symbol, &mut hull, is_loop).unwrap_or(symbol)
                })
            }));
        }
        if self.inference >= Inference::Guards {
            self.substitute_definitions(&mut slots, &columns);
        }
        let mut result = first.replace_slots(&mut self.solver.terms, slots);
        for other in others {
            result.state.facts.intersect_with(&other.state.facts);
        }
        result.state.facts.retain(|formula| self.is_outer(formula));
        result
    }

    /// Returns a closed form for `tuple`, or a linear combination of earlier slots.
    fn generalise_integer(
        &mut self,
        tuple: &Tuple,
        symbol: Term,
        hull: &mut AffineHull,
        is_loop: bool,
    ) -> Option<Term> {
        if self.inference < Inference::Affine || !self.solver.terms.sort(symbol).is_integer() {
            return None;
        }
        let values: Vec<Term> = tuple.iter().copied().collect::<Option<_>>()?;
        self.solver.work += 16 * values.len();
        let closed_form = is_loop.then(|| self.find_closed_form(&values)).flatten();
        closed_form.or_else(|| hull.express(&mut self.solver.terms, self.owner, &values, symbol))
    }

    /// Returns the slots of `other`. A term is replaced if it provably equals what `reference`
    /// predicts for it, since anti-unification sees only syntactic equality.
    fn canonicalise_slots(
        &mut self,
        reference: &Snapshot,
        other: &Snapshot,
        is_loop: bool,
    ) -> Vec<Option<Term>> {
        let mut slots = other.slots.clone();
        if self.inference < Inference::Bounds {
            return slots;
        }
        let bindings = if is_loop { self.bind_symbols(reference, other, true) } else { Vec::new() };
        let mut instantiation = self.instantiate(other, &bindings);
        let predictions: Vec<_> =
            reference.slots.iter().map(|slot| instantiation.substitute((*slot)?)).collect();
        let mut representatives = FxHashMap::default();
        for ((slot, prediction), key) in slots.iter_mut().zip(predictions).zip(&reference.slots) {
            let (Some(term), Some(prediction)) = (slot, prediction) else { continue };
            // The first iteration is no evidence that a value is constant.
            let is_speculative = is_loop && self.widening_count == 0;
            let candidates =
                [representatives.get(key).copied(), Some(prediction).filter(|_| !is_speculative)];
            let facts = &other.state.facts;
            let mut candidates = candidates.into_iter().flatten();
            *term =
                candidates.find(|&it| self.solver.implies_equal(facts, it, *term)).unwrap_or(*term);
            representatives.entry(*key).or_insert(*term);
        }
        slots
    }

    /// Returns the values of the node's symbols for which `invariant` is `arrival`.
    pub fn bind_symbols(
        &mut self,
        invariant: &Snapshot,
        arrival: &Snapshot,
        is_back_edge: bool,
    ) -> Bindings {
        let mut bindings = FxHashMap::default();
        if self.inference >= Inference::Affine {
            bindings.extend(self.bind_counters(is_back_edge));
        }
        for (&expected, &actual) in invariant.slots.iter().zip(&arrival.slots) {
            if let (Some(symbol), Some(value)) = (expected, actual)
                && matches!(self.solver.terms.data(symbol), TermData::Symbol { owner, .. } if *owner == self.owner)
            {
                bindings.entry(symbol).or_insert(value);
            }
        }
        bindings.into_iter().collect()
    }
}

impl<'s> Generaliser<'_, 's> {
    pub fn instantiate<'b>(
        &'b mut self,
        arrival: &'b Snapshot,
        bindings: &Bindings,
    ) -> Instantiation<'b, 's> {
        Instantiation::new(self.solver, &arrival.state.facts, self.owner, bindings)
            .expect("the states at a node have the same sorts")
    }
}

/// Returns `tuples[index]`. If that is undefined in some states, prefers a later tuple that is
/// defined in all and agrees with it: SSA construction may give an uninitialised variable a value.
fn complete_tuple(tuples: &[Tuple], index: usize) -> &Tuple {
    let tuple = &tuples[index];
    if !tuple.contains(&None) || tuple.iter().all(Option::is_none) {
        return tuple;
    }
    let is_completion = |other: &&Tuple| {
        tuple
            .iter()
            .zip(*other)
            .all(|(own, other)| other.is_some() && (own.is_none() || own == other))
    };
    tuples[index..].iter().find(is_completion).unwrap_or(tuple)
}
