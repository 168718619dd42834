//! The result of a proof attempt.

use imp_ir::Span;

/// Why the prover stopped. None of these shows that the programs differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages document the variants")]
pub enum Cause {
    #[error("the budget was exhausted")]
    Budget,
    #[error("no invariant relates the loop to one in the other program")]
    UnalignedLoop,
    #[error("a call could not be matched with one in the other program")]
    UnmatchedCall,
    #[error("the output could not be proved equal")]
    Output,
    #[error("the return values could not be proved equal")]
    ReturnValue,
    #[error("the exit statuses could not be proved equal")]
    ExitStatus,
    #[error("the heaps or globals could not be proved equal")]
    Memory,
    #[error("its signature, or a pattern definition, changed")]
    Interface,
}

/// A cause, with the location in the original program where the prover stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Obstacle {
    /// The cause.
    pub cause: Cause,
    /// The location, or [`Span::NONE`].
    pub span: Span,
}

/// What a proof has shown to hold at the start of each iteration of a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopInvariant {
    /// The name of the function of the original program that contains the loop.
    pub function: String,
    /// The location of the loop in the original program, or [`Span::NONE`].
    pub span: Span,
    /// Equations and bounds, separated by commas. A primed variable belongs to the transformed
    /// program, and `#k` counts the iterations.
    pub text: String,
}

/// The result of [`prove_refinement`](super::prove_refinement).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// No input distinguishes the programs.
    Proved {
        /// Whether the proof relies on the permission to remove traps.
        removes_traps: bool,
        /// The invariants of the proof, if the settings request them.
        invariants: Vec<LoopInvariant>,
    },
    /// Nothing was shown.
    Unknown {
        /// The name of the first function that was not proved.
        function: String,
        /// The reason.
        obstacle: Obstacle,
    },
}
