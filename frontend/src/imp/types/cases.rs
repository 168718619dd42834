//! Decomposes a type into a union of *cases*. A case is one of:
//!
//! - `int`, `bool` or `null`;
//! - a single record atom. Intersections and differences of records are distributed over the
//!   fields: `{ A f, B g } & !{ C f, D g }` is `{ (A & !C) f, B g } | { (A & C) f, (B & !D) g }`;
//! - a clause of array literals, at least one of them positive;
//! - a clause of negative literals only. It is never empty, since there are infinitely many shapes.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{ShapeId, Ty, TypeList, TypeNode, TypeStore, ValueClass};

/// A reduced union of cases, grouped by class: no case subsumes another, and no two records differ
/// in exactly one field.
#[derive(Default)]
pub(super) struct CaseSet(BTreeMap<Option<ValueClass>, Vec<Ty>>);

impl CaseSet {
    pub fn to_list(&self) -> TypeList {
        self.0.values().flatten().copied().collect()
    }
}

impl TypeStore {
    /// Returns the class of the values of `case`, or `None` if it has only negative literals.
    pub fn classify_case(&self, case: Ty) -> Option<ValueClass> {
        self.literals(case).into_iter().find_map(|literal| self.classify_atom(literal))
    }

    /// Returns the cases of `ty`, some of which may be empty.
    pub(super) fn split_into_cases(&mut self, ty: Ty) -> Rc<[Ty]> {
        if let Some(cached) = &self.info[ty].cases {
            return cached.clone();
        }
        let unfolded = self.unfold(ty);
        let mut cases = Vec::new();
        for clause in self.clauses(unfolded) {
            match (self.node(clause), self.classify_case(clause)) {
                (TypeNode::And(_), Some(ValueClass::Record(shape))) => {
                    for field_types in self.split_record_clause(clause, shape) {
                        cases.push(self.intern_product(shape, &field_types));
                    }
                }
                _ => cases.push(clause),
            }
        }
        self.info[ty].cases.insert(cases.into()).clone()
    }

    /// Returns the field types of each case of `clause`, whose values are records of `shape`.
    fn split_record_clause(&mut self, clause: Ty, shape: ShapeId) -> Vec<TypeList> {
        let mut positive = TypeList::from_elem(Ty::ANY, self.field_names(shape).len());
        let mut negatives = Vec::new();
        for literal in self.literals(clause) {
            if let TypeNode::Not(atom) = *self.node(literal) {
                negatives.push(self.project_fields(atom, shape));
                continue;
            }
            for (field, other) in positive.iter_mut().zip(self.project_fields(literal, shape)) {
                *field = self.intersection(*field, other);
            }
        }
        let is_empty = positive.iter().any(|&field| self.is_trivially_empty(field));
        let mut products = if is_empty { Vec::new() } else { vec![positive] };
        for other in negatives {
            for product in std::mem::take(&mut products) {
                self.subtract_product(product, &other, &mut products);
            }
        }
        products
    }

    /// Returns the type that `atom` requires of each field of `shape`.
    fn project_fields(&self, atom: Ty, shape: ShapeId) -> TypeList {
        match *self.node(atom) {
            TypeNode::HasField(field, ty) => {
                let field_type = |&name| if name == field { ty } else { Ty::ANY };
                self.field_names(shape).iter().map(field_type).collect()
            }
            ref record => TypeList::from_slice(record.children()),
        }
    }

    /// Appends the difference `product & !other` to `results` as disjoint products, one for each
    /// field that can be the first to lie outside `other`.
    fn subtract_product(
        &mut self,
        mut product: TypeList,
        other: &[Ty],
        results: &mut Vec<TypeList>,
    ) {
        let mut common = TypeList::new();
        for (&field, &other) in product.iter().zip(other) {
            common.push(self.intersection(field, other));
        }
        if !self.charge_steps(product.len()) {
            return;
        }
        if common.iter().any(|&field| self.is_trivially_empty(field)) {
            results.push(product);
            return;
        }
        for index in 0..product.len() {
            let difference = self.difference(product[index], other[index]);
            if !self.is_trivially_empty(difference) && self.charge_steps(product.len()) {
                product[index] = difference;
                results.push(product.clone());
                product[index] = common[index];
            }
        }
    }

    /// Whether `ty` unfolds to the bottom type. This test does not inspect field types.
    fn is_trivially_empty(&mut self, ty: Ty) -> bool {
        self.unfold(ty) == Ty::BOTTOM
    }

    /// Adds `case` to `set`. Returns `false` if it was subsumed, so that `set` is unchanged.
    pub(super) fn insert_case(&mut self, set: &mut CaseSet, mut case: Ty) -> bool {
        let same_class = set.0.entry(self.classify_case(case)).or_default();
        if !self.charge_steps(same_class.len() + 1)
            || same_class.iter().any(|&existing| self.is_subsumed(case, existing))
        {
            return false;
        }
        loop {
            same_class.retain(|&existing| !self.is_subsumed(existing, case));
            let merged = (0..same_class.len())
                .find_map(|index| Some((index, self.merge_records(case, same_class[index])?)));
            let Some((index, merged)) = merged else { break };
            same_class.remove(index);
            case = merged;
        }
        same_class.push(case);
        true
    }

    /// A sound but incomplete subtype test for two cases of the same class.
    fn is_subsumed(&mut self, sub: Ty, sup: Ty) -> bool {
        match (self.node(sub).clone(), self.node(sup).clone()) {
            (TypeNode::Record(_, sub), TypeNode::Record(_, sup)) => {
                self.charge_steps(sub.len());
                sub.iter().zip(&*sup).all(|(&a, &b)| self.is_definite_subtype(a, b))
            }
            _ => self.is_definite_subtype(sub, sup),
        }
    }

    /// Returns the union of `a` and `b` as one case, if they are records that differ in exactly one
    /// field: `{ A f, C g } | { B f, C g }` is `{ (A | B) f, C g }`.
    fn merge_records(&mut self, a: Ty, b: Ty) -> Option<Ty> {
        let (TypeNode::Record(shape, a_fields), TypeNode::Record(_, b_fields)) =
            (self.node(a).clone(), self.node(b).clone())
        else {
            return None;
        };
        let mut differing = (0..a_fields.len()).filter(|&index| {
            !self.is_definite_subtype(a_fields[index], b_fields[index])
                || !self.is_definite_subtype(b_fields[index], a_fields[index])
        });
        let (Some(index), None) = (differing.next(), differing.next()) else { return None };
        let mut fields = TypeList::from_slice(&a_fields);
        fields[index] = self.reduce_union(a_fields[index], b_fields[index]);
        Some(self.intern_product(shape, &fields))
    }

    /// Returns `a | b`, omitting the clauses of each operand that the other subsumes.
    fn reduce_union(&mut self, a: Ty, b: Ty) -> Ty {
        let remove_subsumed = |types: &mut Self, ty, other| {
            let mut clauses = types.clauses(ty);
            clauses.retain(|clause| !types.is_definite_subtype(*clause, other));
            types.union(clauses)
        };
        let b = remove_subsumed(self, b, a);
        let a = remove_subsumed(self, a, b);
        self.union([a, b])
    }

    /// Whether `a` is a subtype of `b` under every assignment of their type variables. Sound, but
    /// incomplete for open types.
    fn is_definite_subtype(&mut self, a: Ty, b: Ty) -> bool {
        if a == b || (!self.is_open(a) && !self.is_open(b)) {
            return self.is_subtype(a, b);
        }
        let (open, closed): (TypeList, TypeList) =
            self.clauses(b).into_iter().partition(|&clause| self.is_open(clause));
        let closed = self.union(closed);
        self.clauses(a).into_iter().all(|clause| {
            if !self.is_open(clause) {
                return self.is_subtype(clause, closed);
            }
            let literals = self.literals(clause);
            self.charge_steps(open.len());
            let is_implied =
                |&other: &Ty| self.literals(other).iter().all(|literal| literals.contains(literal));
            closed == Ty::ANY || open.iter().any(is_implied)
        })
    }
}
