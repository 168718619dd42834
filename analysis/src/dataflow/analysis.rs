//! The trait that describes a dataflow analysis.

use imp_ir::{Block, Function, Inst};

/// The direction of a dataflow analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// A fact describes the paths from the entry to a program point.
    Forward,
    /// A fact describes the paths from a program point to an exit.
    Backward,
}

impl Direction {
    /// Returns the instructions of `block` in the order of this direction.
    #[inline]
    pub(super) fn iter_insts(self, func: &Function, block: Block) -> impl Iterator<Item = Inst> {
        let mut insts = func[block].insts.iter().copied();
        std::iter::from_fn(move || match self {
            Direction::Forward => insts.next(),
            Direction::Backward => insts.next_back(),
        })
    }
}

/// An edge of the control-flow graph, in the direction of execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The source block.
    pub from: Block,
    /// The target block.
    pub to: Block,
    /// The index among the terminator's targets. A branch takes 0 if its condition holds.
    pub index: usize,
}

/// A monotone framework: a lattice of facts, and the transfer functions of one function's code.
///
/// The solver terminates if the transfer functions are monotone, and either the lattice has no
/// infinite ascending chain or [`Analysis::widen`] stabilises every such chain.
pub trait Analysis {
    /// An element of the lattice.
    type Fact: Clone + PartialEq;

    /// The direction of the analysis.
    const DIRECTION: Direction;

    /// Maximum number of narrowing iterations, which recover precision lost to widening.
    const NARROWING_ROUNDS: usize = 0;

    /// Returns the least element, which is the fact of an unreachable point and the identity of
    /// `join`.
    fn bottom(&self) -> Self::Fact;

    /// Returns the fact at the function's entry or, for a backward analysis, at its exits.
    fn boundary(&self) -> Self::Fact;

    /// Raises `fact` to the least upper bound of itself and `other`.
    fn join(&self, fact: &mut Self::Fact, other: &Self::Fact);

    /// Applies the transfer function of `inst` to `fact`.
    fn transfer(&self, inst: Inst, fact: &mut Self::Fact);

    /// Applies the transfer function of `block` to `fact`. An override must compute the same
    /// result.
    fn transfer_block(&self, func: &Function, block: Block, fact: &mut Self::Fact) {
        for inst in Self::DIRECTION.iter_insts(func, block) {
            self.transfer(inst, fact);
        }
    }

    /// Returns `fact` refined along an edge, such as by a branch condition, or `None` to leave it
    /// unchanged.
    fn transfer_edge(&self, _edge: Edge, _fact: &Self::Fact) -> Option<Self::Fact> {
        None
    }

    /// The widening operator: at a cycle header, raises `new` above `old` so that ascending chains
    /// are finite.
    fn widen(&self, _block: Block, _old: &Self::Fact, _new: &mut Self::Fact) {}

    /// The narrowing operator: at a cycle header, sets `new` to a fact between itself and the
    /// greater `old`. Leaving it unchanged is safe, since the iterations are bounded.
    fn narrow(&self, _block: Block, _old: &Self::Fact, _new: &mut Self::Fact) {}

    /// At a cycle header, may raise `fact` directly to a loop invariant and return `true`.
    /// [`Nest`](super::Nest) then runs only one more iteration of the cycle.
    fn havoc_loop(&self, _block: Block, _fact: &mut Self::Fact) -> bool {
        false
    }
}
