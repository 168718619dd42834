//! Decides subtyping by reduction to emptiness: `A` is a subtype of `B` if and only if `A & !B` is
//! empty.
//!
//! Values are finite, so the inhabited types are the least set closed under two rules: a type is
//! inhabited if one of its cases is, and a record is inhabited if all of its fields are. These are
//! Horn clauses, which are solved by unit propagation with a worklist and one counter per clause.
//! Hence `type T = { T f }` is empty, and deeply nested types cannot overflow the stack.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{Ty, TypeList, TypeNode, TypeStore};

/// Maximum number of nested equality queries on array element types. These queries are recursive,
/// so this bounds the stack depth. Exceeding it exhausts the step budget.
const MAX_EQUALITY_DEPTH: usize = 100;

/// The result of an emptiness query.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Inhabitation {
    Empty,
    /// Contains an inhabited case, all of whose fields were proved inhabited before it.
    Inhabited(Ty),
}

/// The Horn clause "`conclusion` is inhabited if all the premises of `case` are".
struct HornClause {
    conclusion: Ty,
    case: Ty,
    unproved_premise_count: usize,
}

/// The state of one emptiness query.
#[derive(Default)]
struct HornSolver {
    clauses: Vec<HornClause>,
    /// For each discovered type, the indices of the clauses that have it as an unproved premise.
    dependents: FxHashMap<Ty, Vec<usize>>,
    /// The discovered types whose clauses have not been generated yet.
    worklist: VecDeque<Ty>,
}

impl TypeStore {
    /// Whether `a` is a subtype of `b`.
    pub fn is_subtype(&mut self, a: Ty, b: Ty) -> bool {
        if a == b || a == Ty::BOTTOM || b == Ty::ANY {
            return true;
        }
        if let Some(&cached) = self.subtype_cache.get(&(a, b)) {
            return cached;
        }
        let difference = self.difference(a, b);
        let is_subtype = self.is_empty(difference);
        self.subtype_cache.insert((a, b), is_subtype);
        is_subtype
    }

    pub fn is_equivalent(&mut self, a: Ty, b: Ty) -> bool {
        self.is_subtype(a, b) && self.is_subtype(b, a)
    }

    /// Whether the intersection of `a` and `b` is non-empty.
    pub fn is_overlapping(&mut self, a: Ty, b: Ty) -> bool {
        let intersection = self.intersection(a, b);
        !self.is_empty(intersection)
    }

    pub fn is_empty(&mut self, ty: Ty) -> bool {
        self.find_inhabited_case(ty).is_none()
    }

    /// Returns an inhabited case of the closed type `ty`, or `None` if `ty` is empty. The choice is
    /// well-founded: recursing on the fields of the result terminates.
    pub fn find_inhabited_case(&mut self, ty: Ty) -> Option<Ty> {
        debug_assert!(!self.is_open(ty), "emptiness is defined only for closed types");
        if self.info[ty].inhabitation.is_none() {
            self.decide_inhabitation(ty);
        }
        match self.info[ty].inhabitation {
            Some(Inhabitation::Inhabited(case)) => Some(case),
            _ => None,
        }
    }

    /// Computes and memoises the inhabitation of `root`.
    fn decide_inhabitation(&mut self, root: Ty) {
        let mut solver = HornSolver::default();
        solver.dependents.insert(root, Vec::new());
        solver.worklist.push_back(root);
        while let Some(ty) = solver.worklist.pop_front() {
            for &case in self.split_into_cases(ty).iter() {
                if self.info[ty].inhabitation.is_none() && self.charge_steps(1) {
                    self.add_horn_clause(&mut solver, ty, case);
                }
            }
            // A nested equality query may have decided `ty` without notifying this solver.
            if let Some(Inhabitation::Inhabited(case)) = self.info[ty].inhabitation {
                self.propagate_inhabited(&mut solver, ty, case);
            }
            if self.info[root].inhabitation.is_some() {
                return;
            }
        }
        // The least fixpoint has been reached, so every type that is still undecided is empty.
        for ty in solver.dependents.into_keys() {
            self.info[ty].inhabitation.get_or_insert(Inhabitation::Empty);
        }
    }

    fn add_horn_clause(&mut self, solver: &mut HornSolver, conclusion: Ty, case: Ty) {
        let Some(mut premises) = self.compute_premises(case) else { return };
        if premises.iter().any(|&ty| self.info[ty].inhabitation == Some(Inhabitation::Empty)) {
            return;
        }
        premises.retain(|ty| self.info[*ty].inhabitation.is_none());
        if premises.is_empty() {
            self.propagate_inhabited(solver, conclusion, case);
            return;
        }
        for &premise in &premises {
            let dependents = solver.dependents.entry(premise).or_insert_with(|| {
                solver.worklist.push_back(premise);
                Vec::new()
            });
            dependents.push(solver.clauses.len());
        }
        solver.clauses.push(HornClause {
            conclusion,
            case,
            unproved_premise_count: premises.len(),
        });
    }

    /// Records that `case` of `ty` is inhabited, and propagates this through the dependent clauses.
    fn propagate_inhabited(&mut self, solver: &mut HornSolver, ty: Ty, case: Ty) {
        let mut proved = vec![(ty, case)];
        while let Some((ty, case)) = proved.pop() {
            self.info[ty].inhabitation.get_or_insert(Inhabitation::Inhabited(case));
            for index in solver.dependents.get_mut(&ty).map(std::mem::take).unwrap_or_default() {
                let clause = &mut solver.clauses[index];
                clause.unproved_premise_count -= 1;
                if clause.unproved_premise_count == 0 {
                    proved.push((clause.conclusion, clause.case));
                }
            }
        }
    }

    /// Returns the types that must all be inhabited for `case` to be, or `None` if `case` is empty.
    ///
    /// An array belongs to exactly one array type, and every array type contains an empty array. So
    /// a clause of array literals is inhabited if its positive element types are all equal, and
    /// their symmetric difference with each negative element type is inhabited.
    fn compute_premises(&mut self, case: Ty) -> Option<TypeList> {
        let Some(element) = self.element_type(case) else {
            let is_record = matches!(self.node(case), TypeNode::Record(..));
            return Some(if is_record {
                self.node(case).children().into()
            } else {
                TypeList::new()
            });
        };
        let mut premises = TypeList::new();
        for literal in self.literals(case) {
            match self.node(literal).clone() {
                TypeNode::Not(array) => {
                    let other = self.node(array).children()[0];
                    let differences =
                        [self.difference(element, other), self.difference(other, element)];
                    premises.push(self.union(differences));
                }
                TypeNode::Array(other) if !self.are_equal_elements(element, other) => return None,
                _ => {}
            }
        }
        Some(premises)
    }

    /// Decides the equivalence of the element types `a` and `b` coinductively: a recursive query on
    /// the same pair is assumed to hold.
    fn are_equal_elements(&mut self, a: Ty, b: Ty) -> bool {
        if a == b || self.assumed_equal.contains(&(a, b)) {
            return true;
        }
        if self.assumed_equal.len() == MAX_EQUALITY_DEPTH {
            self.remaining_steps = 0;
            return false;
        }
        self.assumed_equal.push((a, b));
        let are_equal = self.is_equivalent(a, b);
        self.assumed_equal.pop();
        are_equal
    }

    /// Returns the element type of `case`, if its values are arrays.
    pub fn element_type(&self, case: Ty) -> Option<Ty> {
        self.literals(case).into_iter().find_map(|literal| match *self.node(literal) {
            TypeNode::Array(element) => Some(element),
            _ => None,
        })
    }
}
