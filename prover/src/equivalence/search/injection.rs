//! Bugs that a test can inject into the search, to show that the checker rejects what it then
//! proposes. Outside tests, none is ever active.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::equivalence) enum Bug {
    /// A path whose behaviours differ is finished anyway.
    AcceptsMismatch,
    /// An undecided condition is assumed to be true.
    AssumesCondition,
    /// A loop's invariant is not widened to include its back edges.
    IgnoresBackEdges,
    /// A guessed bound is kept without a proof that it is inductive.
    KeepsGuesses,
    /// A loop that only one program executes needs no ranking function.
    OmitsMeasure,
    /// An allocation that the target has not freed is dropped from the invariant.
    DropsLeak,
}

#[cfg(test)]
thread_local! {
    pub(in crate::equivalence) static INJECTED_BUG: std::cell::Cell<Option<Bug>> = Default::default();
    /// The number of certificates that the checker has rejected.
    pub(in crate::equivalence) static REJECTION_COUNT: std::cell::Cell<usize> = Default::default();
}

#[cfg(test)]
pub(super) fn is_injected(bug: Bug) -> bool {
    INJECTED_BUG.get() == Some(bug)
}

#[cfg(not(test))]
pub(super) fn is_injected(_: Bug) -> bool {
    false
}
