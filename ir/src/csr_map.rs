//! A multimap in compressed sparse row (CSR) format, for predecessors, children and users.

use std::marker::PhantomData;
use std::ops::Index;

use cranelift_entity::EntityRef;

/// An immutable map from ids to lists, stored in one allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CsrMap<K, V> {
    /// The list of key `k` is `values[starts[k]..starts[k + 1]]`.
    starts: Vec<u32>,
    values: Vec<V>,
    key: PhantomData<K>,
}

impl<K: EntityRef, V: Copy> CsrMap<K, V> {
    /// Groups `pairs` by their keys, which are below `key_count`, with a stable counting sort.
    pub fn new(key_count: usize, pairs: &[(K, V)]) -> Self {
        let mut starts = vec![0; key_count + 1];
        for (key, _) in pairs {
            starts[key.index()] += 1;
        }
        let mut end = 0;
        for start in &mut starts {
            end += *start;
            *start = end;
        }
        // Each entry is now the end of its list. Filling backwards moves it to the start.
        let mut values: Vec<V> = pairs.iter().map(|&(_, value)| value).collect();
        for &(key, value) in pairs.iter().rev() {
            starts[key.index()] -= 1;
            values[starts[key.index()] as usize] = value;
        }
        CsrMap { starts, values, key: PhantomData }
    }
}

impl<K, V> Default for CsrMap<K, V> {
    fn default() -> Self {
        CsrMap { starts: Vec::new(), values: Vec::new(), key: PhantomData }
    }
}

/// An id created after the map has an empty list.
impl<K: EntityRef, V> Index<K> for CsrMap<K, V> {
    type Output = [V];

    #[inline]
    fn index(&self, key: K) -> &[V] {
        match self.starts.get(key.index()..key.index() + 2) {
            Some(&[start, end]) => &self.values[start as usize..end as usize],
            _ => &[],
        }
    }
}
