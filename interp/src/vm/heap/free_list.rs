//! Segregated free lists for the element buffers of small objects.
//!
//! A collection frees thousands of buffers at once, which overflows the system allocator's caches.

use crate::vm::word::Word;

/// Maximum length of a buffer that is recycled.
pub(super) const MAX_POOLED_LENGTH: usize = 8;

/// Maximum number of buffers per free list. All lists together occupy less than 4 MB, which does
/// not count against the memory limit.
const MAX_BUFFERS_PER_LIST: usize = 4096;

/// The list at index `n` contains buffers of length `n + 1`.
#[derive(Default)]
pub(super) struct FreeLists([Vec<Box<[Word]>>; MAX_POOLED_LENGTH]);

impl FreeLists {
    /// Returns a buffer of `length` copies of `fill`, recycled if possible.
    #[inline(always)]
    pub fn allocate_buffer(&mut self, length: usize, fill: Word) -> Box<[Word]> {
        match self.0.get_mut(length.wrapping_sub(1)).and_then(Vec::pop) {
            Some(mut buffer) => {
                buffer.fill(fill);
                buffer
            }
            None => vec![fill; length].into(),
        }
    }

    /// Adds `buffer` to the list for its length, or drops it if that list is absent or full.
    #[inline]
    pub fn recycle_buffer(&mut self, buffer: Box<[Word]>) {
        if let Some(list) = self.0.get_mut(buffer.len().wrapping_sub(1))
            && list.len() < MAX_BUFFERS_PER_LIST
        {
            list.push(buffer);
        }
    }
}
