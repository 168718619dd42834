//! An undo log for scoped tables, during a preorder walk of the dominator tree.

/// The depth of dominator tree for which a log has room at first.
const TYPICAL_DEPTH: usize = 32;

/// Records how to undo the updates of each block on the path from the entry to the current block.
pub struct UndoLog<T> {
    entries: Vec<T>,
    /// For each depth, the index of the first entry of the block at that depth.
    scope_starts: Vec<usize>,
}

impl<T> Default for UndoLog<T> {
    fn default() -> Self {
        UndoLog { entries: Vec::new(), scope_starts: Vec::new() }
    }
}

impl<T> UndoLog<T> {
    /// Creates a log with room for `capacity` entries.
    pub fn with_capacity(capacity: usize) -> Self {
        UndoLog {
            entries: Vec::with_capacity(capacity),
            scope_starts: Vec::with_capacity(TYPICAL_DEPTH),
        }
    }

    /// Enters the next block in preorder, which is at `depth`. Returns the entries of the blocks
    /// that do not dominate it, latest first, for the caller to undo.
    #[inline]
    pub fn enter_scope(&mut self, depth: usize) -> impl Iterator<Item = T> + '_ {
        let start = self.scope_starts.get(depth).copied().unwrap_or(self.entries.len());
        self.scope_starts.truncate(depth);
        self.scope_starts.push(start);
        self.entries.drain(start..).rev()
    }

    /// Records an update in the current block.
    #[inline]
    pub fn push(&mut self, entry: T) {
        self.entries.push(entry);
    }
}
