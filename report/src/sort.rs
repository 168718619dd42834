//! A stable sort that is instantiated once.
//!
//! `slice::sort_by` is monomorphised for each element type and closure, which adds kilobytes of
//! machine code per call site. This crate's sorts are cold, so they share one sort of indices.

use std::cmp::Ordering;

/// Sorts `items` by `compare`. Equal items keep their order.
pub(crate) fn sort_by<T>(items: &mut Vec<T>, compare: impl Fn(&T, &T) -> Ordering) {
    let permutation = sort_indices(items.len(), &|a, b| compare(&items[a], &items[b]));
    let mut slots: Vec<Option<T>> = items.drain(..).map(Some).collect();
    for index in permutation {
        items.push(slots[index].take().expect("a permutation contains each index once"));
    }
}

fn sort_indices(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..count).collect();
    indices.sort_by(|&a, &b| compare(a, b));
    indices
}

#[cfg(test)]
mod tests {
    #[test]
    fn sort_is_stable() {
        let mut items = vec![(2, 'b'), (1, 'z'), (2, 'a'), (0, 'c')];
        super::sort_by(&mut items, |a, b| a.0.cmp(&b.0));
        assert_eq!(items, [(0, 'c'), (1, 'z'), (2, 'b'), (2, 'a')]);
    }
}
