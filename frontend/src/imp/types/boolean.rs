//! Union, intersection and complement of types in disjunctive normal form. They never inspect a
//! named type's definition or a field's type, so they also apply to undefined and open types.

use smallvec::smallvec;

use super::{Ty, TypeList, TypeNode, TypeStore, ValueClass};

impl TypeStore {
    /// Returns the clauses whose union is `ty`.
    pub(super) fn clauses(&self, ty: Ty) -> TypeList {
        match self.node(ty) {
            TypeNode::Or(clauses) => TypeList::from_slice(clauses),
            _ => smallvec![ty],
        }
    }

    /// Returns the literals whose intersection is `clause`.
    pub(super) fn literals(&self, clause: Ty) -> TypeList {
        match self.node(clause) {
            TypeNode::And(literals) => TypeList::from_slice(literals),
            _ => smallvec![clause],
        }
    }

    pub fn union(&mut self, types: impl IntoIterator<Item = Ty>) -> Ty {
        let mut clauses = TypeList::new();
        for ty in types {
            match self.node(ty) {
                TypeNode::Or(operands) => clauses.extend_from_slice(operands),
                _ => clauses.push(ty),
            }
        }
        clauses.sort_unstable();
        clauses.dedup();
        match clauses[..] {
            [single] => single,
            _ if clauses.contains(&Ty::ANY) => Ty::ANY,
            _ => self.intern_node(TypeNode::Or(clauses[..].into())),
        }
    }

    pub fn intersection(&mut self, a: Ty, b: Ty) -> Ty {
        match (a, b) {
            (Ty::ANY, other) | (other, Ty::ANY) => return other,
            _ if a == b => return a,
            _ => {}
        }
        let left = self.clauses(a);
        let right = self.clauses(b);
        if !self.charge_steps(left.len() * right.len()) {
            return Ty::BOTTOM;
        }
        let mut clauses = TypeList::new();
        for &first in &left {
            for &second in &right {
                let mut literals = self.literals(first);
                literals.extend(self.literals(second));
                clauses.push(self.intersect_literals(literals));
            }
        }
        self.union(clauses)
    }

    /// Returns the intersection of `literals`, omitting the negative literals that are redundant
    /// because their atoms are disjoint from the class of a positive one.
    pub(super) fn intersect_literals(&mut self, mut literals: TypeList) -> Ty {
        if !self.charge_steps(literals.len()) {
            return Ty::BOTTOM;
        }
        literals.sort_unstable();
        literals.dedup();
        let class = literals.iter().find_map(|&literal| self.classify_atom(literal));
        let is_disjoint =
            |atom| class.is_some_and(|class| self.is_disjoint_from_class(atom, class));
        let is_contradiction = |&literal: &Ty| match *self.node(literal) {
            TypeNode::Not(atom) => literals.binary_search(&atom).is_ok(),
            _ => is_disjoint(literal),
        };
        if literals.iter().any(is_contradiction) {
            return Ty::BOTTOM;
        }
        literals
            .retain(|literal| !matches!(*self.node(*literal), TypeNode::Not(a) if is_disjoint(a)));
        match literals[..] {
            [single] => single,
            _ => self.intern_node(TypeNode::And(literals[..].into())),
        }
    }

    /// Whether `atom` is syntactically disjoint from `class`.
    fn is_disjoint_from_class(&self, atom: Ty, class: ValueClass) -> bool {
        match (self.node(atom), class) {
            (TypeNode::HasField(field, _), ValueClass::Record(shape)) => {
                !self.field_names(shape).contains(field)
            }
            (TypeNode::HasField(..), _) => true,
            _ => self.classify_atom(atom).is_some_and(|atom_class| atom_class != class),
        }
    }

    pub fn complement(&mut self, ty: Ty) -> Ty {
        if let Some(cached) = self.info[ty].complement {
            return cached;
        }
        let result = match self.node(ty).clone() {
            TypeNode::Not(atom) => atom,
            TypeNode::And(literals) => {
                let negated: TypeList =
                    literals.iter().map(|&operand| self.complement(operand)).collect();
                self.union(negated)
            }
            TypeNode::Or(clauses) => {
                // De Morgan's law. Most clauses are single literals, whose complements are
                // intersected in one step.
                let negated: TypeList =
                    clauses.iter().map(|&operand| self.complement(operand)).collect();
                let (unions, literals): (TypeList, TypeList) = negated
                    .into_iter()
                    .partition(|&operand| matches!(self.node(operand), TypeNode::Or(_)));
                let clause = self.intersect_literals(literals);
                unions.into_iter().fold(clause, |result, union| self.intersection(result, union))
            }
            _ => self.intern_node(TypeNode::Not(ty)),
        };
        *self.info[ty].complement.insert(result)
    }

    pub fn difference(&mut self, a: Ty, b: Ty) -> Ty {
        let negated_b = self.complement(b);
        self.intersection(a, negated_b)
    }

    /// Replaces each atom of the boolean combination `ty` with `replace(self, atom)`.
    pub(super) fn map_atoms(
        &mut self,
        ty: Ty,
        replace: &mut impl FnMut(&mut Self, Ty) -> Ty,
    ) -> Ty {
        let node = self.node(ty).clone();
        if !matches!(node, TypeNode::Not(_) | TypeNode::And(_) | TypeNode::Or(_)) {
            return replace(self, ty);
        }
        let operands: TypeList =
            node.children().iter().map(|&child| self.map_atoms(child, replace)).collect();
        match node {
            _ if operands[..] == *node.children() => ty,
            TypeNode::Not(_) => self.complement(operands[0]),
            TypeNode::And(_) => operands.into_iter().fold(Ty::ANY, |a, b| self.intersection(a, b)),
            _ => self.union(operands),
        }
    }

    /// Returns a type equivalent to `ty` in which each top-level name is replaced with its
    /// definition.
    pub(super) fn unfold(&mut self, ty: Ty) -> Ty {
        if let Some(cached) = self.info[ty].unfolded {
            return cached;
        }
        let unfolded = self.map_atoms(ty, &mut |types, atom| match *types.node(atom) {
            TypeNode::Name(name) => types.definitions[name],
            _ => atom,
        });
        *self.info[ty].unfolded.insert(unfolded)
    }
}
