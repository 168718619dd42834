//! Union-find over dense ids, in which the caller chooses the leader of each class.

use std::marker::PhantomData;

use cranelift_entity::EntityRef;
use ena::unify::{InPlaceUnificationTable, NoError, UnifyKey, UnifyValue};

/// A partition of the ids `0..len` into disjoint classes.
pub struct UnionFind<K> {
    table: InPlaceUnificationTable<Element>,
    key: PhantomData<K>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Element(u32);

/// The leader of a class. It is stored as the class's value, since union by rank picks the root.
#[derive(Clone, Debug)]
struct Leader(u32);

impl UnifyKey for Element {
    type Value = Leader;

    fn index(&self) -> u32 {
        self.0
    }

    fn from_index(index: u32) -> Element {
        Element(index)
    }

    fn tag() -> &'static str {
        "Element"
    }
}

impl UnifyValue for Leader {
    type Error = NoError;

    fn unify_values(first: &Leader, _: &Leader) -> Result<Leader, NoError> {
        Ok(first.clone())
    }
}

impl<K: EntityRef> UnionFind<K> {
    /// Creates `len` singleton classes.
    pub fn new(len: usize) -> Self {
        let mut classes = UnionFind { table: InPlaceUnificationTable::new(), key: PhantomData };
        classes.table.reserve(len);
        for _ in 0..len {
            classes.add_singleton();
        }
        classes
    }

    /// Adds the next id as a singleton class, and returns it.
    pub fn add_singleton(&mut self) -> K {
        let index = self.table.len();
        self.table.new_key(Leader(index as u32));
        K::new(index)
    }

    /// Returns the leader of the class of `id`.
    pub fn find_leader(&mut self, id: K) -> K {
        K::new(self.table.probe_value(Element(id.index() as u32)).0 as usize)
    }

    /// Merges the class of `other` into that of `id`, which keeps its leader.
    pub fn merge_classes(&mut self, id: K, other: K) {
        self.table.union(Element(id.index() as u32), Element(other.index() as u32));
    }

    /// Returns the leader of each id, in order of id.
    pub fn into_leaders(mut self) -> Vec<K> {
        (0..self.table.len()).map(|index| self.find_leader(K::new(index))).collect()
    }
}

#[cfg(test)]
mod tests {
    use imp_ir::Var;

    use super::*;

    #[test]
    fn first_class_keeps_its_leader_whatever_its_rank() {
        let mut classes = UnionFind::new(4);
        let [a, b, c, d] = [0, 1, 2, 3].map(Var::new);
        classes.merge_classes(a, b);
        classes.merge_classes(c, b);
        assert_eq!(classes.into_leaders(), [c, c, c, d]);
    }
}
