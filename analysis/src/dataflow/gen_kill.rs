//! Gen/kill (bit-vector) analyses: facts are sets, and an instruction removes and adds elements.
//!
//! Transfer functions of the form `gen ∪ (x − kill)` are closed under composition. So each block is
//! summarised once as two sets, and the solver never revisits its instructions.

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Function, Inst};

use super::{Analysis, Direction};

/// A set of indices. Each [`Problem`] defines what they denote.
pub type BitSet = fixedbitset::FixedBitSet;

/// The confluence operator: whether a fact must hold on some path or on all paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paths {
    /// A *may* analysis: sets start empty, and meet by union.
    Any,
    /// A *must* analysis: sets start full, and meet by intersection.
    All,
}

/// A gen/kill analysis.
pub trait Problem {
    /// The direction of the analysis.
    const DIRECTION: Direction;
    /// The confluence operator.
    const PATHS: Paths;

    /// The size of the universe that the sets are drawn from.
    fn size(&self) -> usize;

    /// Returns the set at the function's entry or, for a backward analysis, at its exits.
    fn boundary(&self) -> BitSet {
        BitSet::with_capacity(self.size())
    }

    /// Composes `transfer` with the kills and gens of `inst`, in the direction of the analysis.
    fn effect(&self, inst: Inst, transfer: &mut Transfer);
}

/// The transfer function `gen ∪ (x − kill)`.
#[derive(Clone, Debug, Default)]
pub struct Transfer {
    /// The gen set.
    pub generated: BitSet,
    /// The kill set. An element of both sets is generated.
    pub killed: BitSet,
}

impl Transfer {
    fn identity(size: usize) -> Transfer {
        Transfer { generated: BitSet::with_capacity(size), killed: BitSet::with_capacity(size) }
    }

    /// Composes the function with adding `element`.
    pub fn generate(&mut self, element: usize) {
        self.generated.insert(element);
    }

    /// Composes the function with removing `element`.
    pub fn kill(&mut self, element: usize) {
        self.generated.remove(element);
        self.killed.insert(element);
    }

    fn apply(&self, set: &mut BitSet) {
        set.difference_with(&self.killed);
        set.union_with(&self.generated);
    }
}

/// The [`Analysis`] that solves a [`Problem`].
#[derive(Debug)]
pub struct GenKill<P> {
    /// The problem, which maps set elements to what they denote.
    pub problem: P,
    blocks: SecondaryMap<Block, Transfer>,
}

impl<P: Problem> GenKill<P> {
    /// Computes the gen and kill sets of each block of `func`.
    pub fn new(func: &Function, problem: P) -> Self {
        let mut blocks = SecondaryMap::new();
        for &block in &func.layout {
            let mut transfer = Transfer::identity(problem.size());
            for inst in P::DIRECTION.iter_insts(func, block) {
                problem.effect(inst, &mut transfer);
            }
            blocks[block] = transfer;
        }
        GenKill { problem, blocks }
    }

    /// The gen and kill sets of `block`.
    pub fn summary(&self, block: Block) -> &Transfer {
        &self.blocks[block]
    }
}

impl<P: Problem> Analysis for GenKill<P> {
    type Fact = BitSet;

    const DIRECTION: Direction = P::DIRECTION;

    fn bottom(&self) -> BitSet {
        let mut set = BitSet::with_capacity(self.problem.size());
        set.set_range(.., P::PATHS == Paths::All);
        set
    }

    fn boundary(&self) -> BitSet {
        self.problem.boundary()
    }

    fn join(&self, set: &mut BitSet, other: &BitSet) {
        match P::PATHS {
            Paths::Any => set.union_with(other),
            Paths::All => set.intersect_with(other),
        }
    }

    fn transfer(&self, inst: Inst, set: &mut BitSet) {
        let mut transfer = Transfer::identity(self.problem.size());
        self.problem.effect(inst, &mut transfer);
        transfer.apply(set);
    }

    fn transfer_block(&self, _: &Function, block: Block, set: &mut BitSet) {
        self.blocks[block].apply(set);
    }
}
