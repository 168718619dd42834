//! A persistent radix trie keyed by dimension.
//!
//! Cloning is O(1), and comparison skips shared subtrees. So a function with thousands of variables
//! can store an abstract state at every block.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;
use std::rc::{Rc, Weak};

use super::linear::{Dim, GHOST_KEY_TAG};

const BITS_PER_LEVEL: u32 = 3;
const FANOUT: usize = 1 << BITS_PER_LEVEL;

#[derive(Clone, Debug, Default)]
pub(super) enum Trie<V> {
    #[default]
    Empty,
    Leaf(Rc<(Dim, V)>),
    Branch(Rc<Branch<V>>),
}

/// An inner node, with the memoised results of [`Trie::merge`].
#[derive(Clone, Debug)]
pub(super) struct Branch<V> {
    children: [Trie<V>; FANOUT],
    /// The last branch that this one was found to subsume at every key. [`Rc::make_mut`] moves a
    /// branch that has a weak reference, so the reference never points to a modified branch.
    subsumed_branch: RefCell<Weak<Branch<V>>>,
    /// Whether the empty trie was found to subsume this branch at every key.
    is_subsumed_by_empty: Cell<bool>,
}

/// A partial order on the values of a key, in which `None` stands for an absent key.
pub(super) trait Subsumption: Sized {
    /// Returns whether `value` can replace `other`.
    fn subsumes(value: Option<&Self>, other: Option<&Self>) -> bool;
}

/// Returns the index of the child that contains `dim`, in a branch at depth `level`.
fn compute_child_index(dim: Dim, level: u32) -> usize {
    (dim.to_key() >> (BITS_PER_LEVEL * level)) as usize % FANOUT
}

impl<V: Clone + PartialEq> Trie<V> {
    fn from_children(children: [Trie<V>; FANOUT]) -> Trie<V> {
        Trie::Branch(Rc::new(Branch {
            children,
            subsumed_branch: RefCell::default(),
            is_subsumed_by_empty: Cell::new(false),
        }))
    }

    pub fn get(&self, dim: Dim) -> Option<&V> {
        let mut node = self;
        let mut level = 0;
        loop {
            match node {
                Trie::Leaf(leaf) if leaf.0 == dim => return Some(&leaf.1),
                Trie::Leaf(_) | Trie::Empty => return None,
                Trie::Branch(branch) => node = &branch.children[compute_child_index(dim, level)],
            }
            level += 1;
        }
    }

    /// Returns the keys that are ghost variables. They form one subtree of the root.
    pub fn collect_ghost_keys(&self) -> Vec<Dim> {
        let mut keys = Vec::new();
        let mut worklist = vec![self.child(0, GHOST_KEY_TAG as usize)];
        while let Some(node) = worklist.pop() {
            match node {
                Trie::Empty => {}
                Trie::Leaf(leaf) => keys.push(leaf.0),
                Trie::Branch(branch) => worklist.extend(&branch.children),
            }
        }
        keys
    }

    /// Maps `dim` to `value`, or removes it if `value` is `None`.
    pub fn set(&mut self, dim: Dim, value: Option<V>) {
        if self.get(dim) != value.as_ref() {
            let node = value.map_or(Trie::Empty, |value| Trie::Leaf(Rc::new((dim, value))));
            self.replace_leaf(0, dim, node);
        }
    }

    fn replace_leaf(&mut self, level: u32, dim: Dim, node: Trie<V>) {
        match self {
            Trie::Branch(branch) => {
                let branch = Rc::make_mut(branch);
                branch.subsumed_branch.take();
                branch.is_subsumed_by_empty.set(false);
                branch.children[compute_child_index(dim, level)].replace_leaf(level + 1, dim, node);
                if branch.children.iter().all(|child| matches!(child, Trie::Empty)) {
                    *self = Trie::Empty;
                }
            }
            Trie::Leaf(leaf) if leaf.0 != dim => {
                let children = std::array::from_fn(|index| self.child(level, index).clone());
                *self = Trie::from_children(children);
                self.replace_leaf(level, dim, node);
            }
            _ => *self = node,
        }
    }

    /// Returns child `index`, treating a leaf as a branch at depth `level` with one child.
    fn child(&self, level: u32, index: usize) -> &Trie<V> {
        match self {
            Trie::Branch(branch) => &branch.children[index],
            Trie::Leaf(leaf) if compute_child_index(leaf.0, level) == index => self,
            _ => &Trie::Empty,
        }
    }

    /// Returns whether `self` and `other` share their root node.
    fn is_same_node(&self, other: &Trie<V>) -> bool {
        match (self, other) {
            (Trie::Empty, Trie::Empty) => true,
            (Trie::Leaf(a), Trie::Leaf(b)) => Rc::ptr_eq(a, b),
            (Trie::Branch(a), Trie::Branch(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// If `self` and `other` contain exactly one key in total, returns it with its value in each.
    fn match_single_key<'a>(&'a self, other: &'a Trie<V>) -> Option<(Dim, [Option<&'a V>; 2])> {
        match (self, other) {
            (Trie::Leaf(a), Trie::Leaf(b)) if a.0 == b.0 => Some((a.0, [Some(&a.1), Some(&b.1)])),
            (Trie::Leaf(leaf), Trie::Empty) => Some((leaf.0, [Some(&leaf.1), None])),
            (Trie::Empty, Trie::Leaf(leaf)) => Some((leaf.0, [None, Some(&leaf.1)])),
            _ => None,
        }
    }

    /// Returns the sorted keys at which `self` and `other` differ.
    pub fn diff_keys(&self, other: &Trie<V>) -> Vec<Dim> {
        self.diff_keys_up_to(other, usize::MAX)
    }

    /// Like [`Trie::diff_keys`], but stops as soon as it has found `max_count` keys.
    pub fn diff_keys_up_to(&self, other: &Trie<V>, max_count: usize) -> Vec<Dim> {
        let mut keys = Vec::new();
        let _ = self.collect_differing_keys(other, 0, max_count, &mut keys);
        keys.sort_unstable();
        keys
    }

    fn collect_differing_keys(
        &self,
        other: &Trie<V>,
        level: u32,
        max_count: usize,
        keys: &mut Vec<Dim>,
    ) -> ControlFlow<()> {
        if let Some((dim, [value, other_value])) = self.match_single_key(other) {
            if value != other_value {
                keys.push(dim);
            }
        } else {
            for index in 0..FANOUT {
                let (child, other_child) = (self.child(level, index), other.child(level, index));
                if !child.is_same_node(other_child) {
                    child.collect_differing_keys(other_child, level + 1, max_count, keys)?;
                }
            }
        }
        if keys.len() >= max_count { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl<V: Clone + PartialEq + Subsumption> Trie<V> {
    /// Returns the trie that has, at each key, whichever of the values in `self` and `other`
    /// subsumes the other one. The keys at which neither does are returned too, in sorted order.
    /// They keep their values in `self`.
    ///
    /// Subsumption of whole subtrees is memoised. So when the result is merged again, with a trie
    /// that is nearly the same as before, the cost depends only on the keys that changed in between.
    pub fn merge(&self, other: &Trie<V>) -> (Trie<V>, Vec<Dim>) {
        let mut conflicts = Vec::new();
        let merged = self.merge_at_level(other, 0, &mut conflicts);
        conflicts.sort_unstable();
        (merged, conflicts)
    }

    fn merge_at_level(&self, other: &Trie<V>, level: u32, conflicts: &mut Vec<Dim>) -> Trie<V> {
        if self.is_same_node(other) || self.is_known_to_subsume(other) {
            return self.clone();
        }
        if other.is_known_to_subsume(self) {
            return other.clone();
        }
        if let Some((dim, [value, other_value])) = self.match_single_key(other) {
            if V::subsumes(value, other_value) {
                return self.clone();
            }
            if V::subsumes(other_value, value) {
                return other.clone();
            }
            conflicts.push(dim);
            return self.clone();
        }
        let old_conflict_count = conflicts.len();
        let children: [Trie<V>; FANOUT] = std::array::from_fn(|index| {
            self.child(level, index).merge_at_level(other.child(level, index), level + 1, conflicts)
        });
        for (reused, subsumed) in [(self, other), (other, self)] {
            if (0..FANOUT).all(|index| children[index].is_same_node(reused.child(level, index))) {
                if conflicts.len() == old_conflict_count {
                    reused.record_subsumption(subsumed);
                }
                return reused.clone();
            }
        }
        Trie::from_children(children)
    }

    fn is_known_to_subsume(&self, other: &Trie<V>) -> bool {
        match (self, other) {
            (Trie::Branch(a), Trie::Branch(b)) => {
                a.subsumed_branch.borrow().as_ptr() == Rc::as_ptr(b)
            }
            (Trie::Empty, Trie::Branch(branch)) => branch.is_subsumed_by_empty.get(),
            _ => false,
        }
    }

    fn record_subsumption(&self, other: &Trie<V>) {
        match (self, other) {
            (Trie::Branch(a), Trie::Branch(b)) => {
                *a.subsumed_branch.borrow_mut() = Rc::downgrade(b)
            }
            (Trie::Empty, Trie::Branch(branch)) => branch.is_subsumed_by_empty.set(true),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    const KEY_COUNT: u32 = 100;

    /// A set of bits. An absent key stands for the set `0b0111`, so it is not the greatest value.
    impl Subsumption for u8 {
        fn subsumes(value: Option<&u8>, other: Option<&u8>) -> bool {
            let [value, other] = [value, other].map(|bits| bits.copied().unwrap_or(0b0111));
            other & !value == 0
        }
    }

    fn to_map(trie: &Trie<u8>) -> BTreeMap<Dim, u8> {
        trie.diff_keys(&Trie::Empty).into_iter().map(|dim| (dim, *trie.get(dim).unwrap())).collect()
    }

    fn list_keys() -> impl Iterator<Item = Dim> {
        (0..KEY_COUNT).map(Dim::Argument)
    }

    /// The tries share nodes and are modified in place, so a stale memoised result would show.
    #[test]
    fn merge_matches_pointwise_merge() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut tries: [Trie<u8>; 4] = Default::default();
        for _ in 0..5_000 {
            let [a, b, dest] = [(); 3].map(|()| rng.usize(..tries.len()));
            let value = rng.choice([None, Some(0b0001), Some(0b0010), Some(0b0011), Some(0b1000)]);
            tries[a].set(Dim::Argument(rng.u32(..KEY_COUNT)), value.unwrap());

            let (merged, conflicts) = tries[a].merge(&tries[b]);
            let mut expected = (BTreeMap::new(), Vec::new());
            for dim in list_keys() {
                let (lhs, rhs) = (tries[a].get(dim), tries[b].get(dim));
                let value = if u8::subsumes(rhs, lhs) { rhs } else { lhs };
                expected.0.extend(value.map(|&bits| (dim, bits)));
                if !u8::subsumes(value, rhs) {
                    expected.1.push(dim);
                }
            }
            assert_eq!((to_map(&merged), conflicts), expected);
            if rng.u8(..20) == 0 {
                tries[dest] = merged;
            }
        }
    }

    thread_local! {
        static COMPARISON_COUNT: Cell<u32> = const { Cell::new(0) };
    }

    /// `true` subsumes `false`, and the comparisons are counted.
    impl Subsumption for bool {
        fn subsumes(value: Option<&bool>, other: Option<&bool>) -> bool {
            COMPARISON_COUNT.set(COMPARISON_COUNT.get() + 1);
            value >= other
        }
    }

    #[test]
    fn repeated_merge_compares_only_keys_near_changes() {
        const FLAG_COUNT: u32 = 4_000;
        let mut base = Trie::Empty;
        for index in 0..FLAG_COUNT {
            base.set(Dim::Argument(index), Some(false));
        }
        let mut merged = base.clone();
        for index in 0..FLAG_COUNT {
            let mut arm = base.clone();
            arm.set(Dim::Argument(index), Some(true));
            (merged, _) = merged.merge(&arm);
        }
        assert_eq!(merged.diff_keys(&base).len(), FLAG_COUNT as usize);
        assert!(COMPARISON_COUNT.get() < 20 * FLAG_COUNT, "{} comparisons", COMPARISON_COUNT.get());
    }
}
