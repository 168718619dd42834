//! The subsets of a list of edits that are worth testing when no verdict is known in advance.

/// The numbers of chunks of which each in turn is omitted.
const OMITTED_CHUNK_COUNTS: [usize; 2] = [16, 4];

/// Returns subsets of `items`, in their order: all of them, then all but one chunk, then each half,
/// each quarter, and so on to single items. A subset may occur twice.
///
/// As edits, the early subsets leave small programs, and succeed if the code that the finding needs
/// is close together.
pub(super) fn enumerate_subsets<T: Copy>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    let count = items.len();
    let complements = OMITTED_CHUNK_COUNTS.into_iter().flat_map(move |chunk_count| {
        let size = count.div_ceil(chunk_count).max(1);
        let omit_chunk = move |start: usize| [&items[..start], &items[count.min(start + size)..]];
        (0..count).step_by(size).map(move |start| omit_chunk(start).concat())
    });
    let sizes = std::iter::successors(Some(count), |&size| (size > 1).then(|| size.div_ceil(2)));
    let chunks = sizes.skip(1).flat_map(|size| items.chunks(size).map(<[T]>::to_vec));
    std::iter::once(items.to_vec()).chain(complements).chain(chunks).filter(|set| !set.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subsets_start_with_all_items_and_include_each_single_item() {
        assert_eq!(enumerate_subsets::<u8>(&[]).count(), 0);
        for count in 1..70 {
            let items: Vec<u8> = (0..count).collect();
            let subsets: Vec<Vec<u8>> = enumerate_subsets(&items).collect();
            assert_eq!(subsets[0], items);
            assert!(subsets.iter().all(|subset| subset.is_sorted()));
            assert!(items.iter().all(|&item| subsets.contains(&vec![item])));
        }
    }
}
