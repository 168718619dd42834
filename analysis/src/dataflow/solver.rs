//! Computes the least fixpoint of an [`Analysis`].
//!
//! This is Kildall's worklist algorithm, organised in iterations. An iteration visits the queued
//! blocks in reverse postorder (postorder for a backward analysis), so a fact crosses all acyclic
//! code in one iteration, and only a retreating edge queues work for the next. Every cycle has such
//! an edge, irreducible ones too, so their targets are the widening and narrowing points (Cousot
//! and Cousot, 1977).

mod weak_topological_order;

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Cfg, CsrMap, Function, Inst};

use super::{Analysis, Direction, Edge};
pub use weak_topological_order::Nest;

/// The facts at the entry and exit of every block. Those of an unreachable block are bottom.
#[derive(Clone, Debug)]
pub struct Solution<F: Clone> {
    direction: Direction,
    /// The input of each block's transfer function, which is at its exit in a backward analysis.
    inputs: SecondaryMap<Block, F>,
    outputs: SecondaryMap<Block, F>,
}

impl<F: Clone> Solution<F> {
    fn bottom<A: Analysis<Fact = F>>(analysis: &A) -> Solution<F> {
        let bottom = || SecondaryMap::with_default(analysis.bottom());
        Solution { direction: A::DIRECTION, inputs: bottom(), outputs: bottom() }
    }

    /// The fact before the first instruction of `block`: the textbook's *in*.
    pub fn before(&self, block: Block) -> &F {
        match self.direction {
            Direction::Forward => &self.inputs[block],
            Direction::Backward => &self.outputs[block],
        }
    }

    /// The fact after the terminator of `block`: the textbook's *out*.
    pub fn after(&self, block: Block) -> &F {
        match self.direction {
            Direction::Forward => &self.outputs[block],
            Direction::Backward => &self.inputs[block],
        }
    }

    /// Calls `visit` on each instruction of `block` with the input of its transfer function, in the
    /// direction of the analysis. In a backward analysis, that is the fact after the instruction.
    pub fn replay(
        &self,
        func: &Function,
        analysis: &impl Analysis<Fact = F>,
        block: Block,
        mut visit: impl FnMut(Inst, &F),
    ) {
        let mut fact = self.inputs[block].clone();
        for inst in self.direction.iter_insts(func, block) {
            visit(inst, &fact);
            analysis.transfer(inst, &mut fact);
        }
    }
}

/// The phase of the fixpoint computation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The ascending sequence from bottom, with widening, up to a post-fixpoint.
    Ascending,
    /// The descending sequence, with narrowing.
    Descending,
}

/// One step of the solver: it has recomputed the facts of a block.
#[derive(Debug)]
pub struct Visit<'a, F> {
    /// The phase that the step belongs to.
    pub phase: Phase,
    /// The iteration, counted from 1: within each phase by [`solve`], and overall by [`Nest`].
    pub iteration: usize,
    /// The block.
    pub block: Block,
    /// The new fact at the block's entry.
    pub before: &'a F,
    /// The new fact at the block's exit.
    pub after: &'a F,
    /// Whether the output changed, so that dependent blocks must be revisited.
    pub changed: bool,
    /// If [`Nest`] obtained `before` by widening or narrowing, as `phase` says: the previous fact at
    /// the block's entry, and the join of the incoming facts.
    pub operands: Option<&'a [F; 2]>,
}

/// Solves `analysis` over the reachable blocks of `func`.
pub fn solve<A: Analysis>(func: &Function, cfg: &Cfg, analysis: &A) -> Solution<A::Fact> {
    solve_recording(func, cfg, analysis, |_| {})
}

/// Like [`solve`], and calls `record` after every step.
pub fn solve_recording<A: Analysis>(
    func: &Function,
    cfg: &Cfg,
    analysis: &A,
    mut record: impl FnMut(Visit<A::Fact>),
) -> Solution<A::Fact> {
    let graph = FlowGraph::new(func, cfg, A::DIRECTION);
    let mut facts = Solution::bottom(analysis);

    for (phase, max_iterations) in
        [(Phase::Ascending, usize::MAX), (Phase::Descending, A::NARROWING_ROUNDS)]
    {
        let mut worklist = Worklist::full(graph.order.len());
        while let Some((iteration, order_index)) =
            worklist.pop().filter(|&(iteration, _)| iteration <= max_iterations)
        {
            let block = graph.order[order_index];
            let mut fact = graph.join_inputs(analysis, block, &facts);
            if graph.is_cycle_header(block) {
                match phase {
                    Phase::Ascending => analysis.widen(block, &facts.inputs[block], &mut fact),
                    Phase::Descending => analysis.narrow(block, &facts.inputs[block], &mut fact),
                }
            }
            facts.inputs[block].clone_from(&fact);
            analysis.transfer_block(func, block, &mut fact);
            let changed = fact != facts.outputs[block];
            if changed {
                facts.outputs[block] = fact;
                worklist
                    .queued
                    .extend(graph.successors[block].iter().map(|&b| graph.order_index[b]));
            }
            let (before, after) = (facts.before(block), facts.after(block));
            record(Visit { phase, iteration, block, before, after, changed, operands: None });
        }
    }
    facts
}

/// The CFG, with its edges oriented in the direction of the analysis.
struct FlowGraph {
    order: Vec<Block>,
    order_index: SecondaryMap<Block, usize>,
    /// The predecessors of each block in this graph, with the CFG edge of each.
    predecessors: CsrMap<Block, (Block, Edge)>,
    /// The successors of each block in this graph.
    successors: CsrMap<Block, Block>,
}

impl FlowGraph {
    fn new(func: &Function, cfg: &Cfg, direction: Direction) -> FlowGraph {
        let mut order = cfg.reverse_postorder().to_vec();
        if direction == Direction::Backward {
            order.reverse();
        }
        FlowGraph::with_order(func, order, direction)
    }

    fn with_order(func: &Function, order: Vec<Block>, direction: Direction) -> FlowGraph {
        let mut order_index = SecondaryMap::new();
        let mut predecessors = Vec::new();
        let mut successors = Vec::new();
        for (block_index, &from) in order.iter().enumerate() {
            order_index[from] = block_index;
            for (index, &to) in func.successors(from).iter().enumerate() {
                let (source, target) = match direction {
                    Direction::Forward => (from, to),
                    Direction::Backward => (to, from),
                };
                predecessors.push((target, (source, Edge { from, to, index })));
                successors.push((source, target));
            }
        }
        let block_count = func.block_count();
        let predecessors = CsrMap::new(block_count, &predecessors);
        let successors = CsrMap::new(block_count, &successors);
        FlowGraph { order, order_index, predecessors, successors }
    }

    fn is_cycle_header(&self, block: Block) -> bool {
        self.predecessors[block]
            .iter()
            .any(|&(source, _)| self.order_index[source] >= self.order_index[block])
    }

    /// Returns the join of the facts on the incoming edges of `block`.
    fn join_inputs<A: Analysis>(
        &self,
        analysis: &A,
        block: Block,
        facts: &Solution<A::Fact>,
    ) -> A::Fact {
        // Only the entry has no predecessor, and only an exit no successor.
        if self.predecessors[block].is_empty() {
            return analysis.boundary();
        }
        let mut joined = analysis.bottom();
        for &(source, edge) in &self.predecessors[block] {
            let fact = &facts.outputs[source];
            analysis.join(&mut joined, analysis.transfer_edge(edge, fact).as_ref().unwrap_or(fact));
        }
        joined
    }
}

/// The indices of the queued blocks, removed in repeated ascending sweeps.
struct Worklist {
    queued: BTreeSet<usize>,
    cursor: usize,
    iteration: usize,
}

impl Worklist {
    fn full(block_count: usize) -> Worklist {
        Worklist { queued: (0..block_count).collect(), cursor: 0, iteration: 1 }
    }

    /// Removes the next block index, and returns `(iteration, index)`.
    fn pop(&mut self) -> Option<(usize, usize)> {
        let next_in_sweep = self.queued.range(self.cursor..).next();
        let order_index = *next_in_sweep.or(self.queued.first())?;
        if order_index < self.cursor {
            self.iteration += 1;
        }
        self.cursor = order_index + 1;
        self.queued.remove(&order_index);
        Some((self.iteration, order_index))
    }
}
