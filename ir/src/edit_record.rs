//! The kinds of edit that a function records, from which the pass manager schedules passes.

bitflags::bitflags! {
    /// The kinds of edit made to a function.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Edits: u8 {
        /// Instructions or block parameters were deleted.
        const DELETIONS = 1;
        /// Jumps were removed, by merging blocks or by bypassing empty ones. Every path through the
        /// function still exists.
        const JUMPS = 1 << 1;
        /// Edges that no execution takes were removed.
        const DEAD_EDGES = 1 << 2;
        /// Uses of variables were replaced with other variables that have the same values.
        const RENAMINGS = 1 << 3;
        /// Anything else: instructions were added, moved or rewritten, or edges were redirected.
        const REWRITES = 1 << 4;
    }
}
