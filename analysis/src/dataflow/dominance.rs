//! Dominators and post-dominators as iterative problems, and control dependence as Ferrante,
//! Ottenstein and Warren define it ("The Program Dependence Graph and Its Use in Optimization",
//! 1987).
//!
//! ```text
//! dom[b]  = {b} ∪ ∩ dom[p] over the predecessors p
//! pdom[b] = {b} ∪ ∩ pdom[s] over the successors s
//! ```
//!
//! Unlike the dominator tree and [`ControlDependence`](crate::ControlDependence), which passes use,
//! these take quadratic space and have iterations to trace. Their sets contain layout indices.

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_ir::{Block, Cfg, Function, Inst};

use super::{BitSet, Direction, Edge, Paths, Problem, Solution, Transfer};

/// The dominator problem. The dominators of a block are the set at its exit.
#[derive(Debug)]
pub struct DominatorSets {
    block_count: usize,
    /// Maps each terminator to the layout index of its block.
    block_indices: SecondaryMap<Inst, Option<usize>>,
}

impl DominatorSets {
    /// Creates the problem for `func`.
    pub fn new(func: &Function) -> DominatorSets {
        let mut block_indices = SecondaryMap::new();
        for (block_index, &block) in func.layout.iter().enumerate() {
            block_indices[func.terminator(block)] = Some(block_index);
        }
        DominatorSets { block_count: func.layout.len(), block_indices }
    }
}

impl Problem for DominatorSets {
    const DIRECTION: Direction = Direction::Forward;
    const PATHS: Paths = Paths::All;

    fn size(&self) -> usize {
        self.block_count
    }

    fn effect(&self, inst: Inst, transfer: &mut Transfer) {
        if let Some(block_index) = self.block_indices[inst] {
            transfer.generate(block_index);
        }
    }
}

/// The post-dominator problem. The post-dominators of a block are the set at its entry.
///
/// Every block would post-dominate a cycle that has no path to an exit, so the last block of such a
/// cycle counts as an exit.
#[derive(Debug)]
pub struct PostDominatorSets {
    dominators: DominatorSets,
    /// The terminators of the blocks that count as exits although they have successors.
    virtual_exits: EntitySet<Inst>,
}

impl PostDominatorSets {
    /// Creates the problem for `func`.
    pub fn new(func: &Function, cfg: &Cfg) -> PostDominatorSets {
        let postorder = cfg.reverse_postorder().iter().rev();
        let exits = postorder.clone().filter(|&&block| func.successors(block).is_empty());
        let mut reaches_exit = EntitySet::new();
        let mut virtual_exits = EntitySet::new();
        for &root in exits.chain(postorder) {
            if !reaches_exit.contains(root) && !func.successors(root).is_empty() {
                virtual_exits.insert(func.terminator(root));
            }
            let mut stack = vec![root];
            while let Some(block) = stack.pop() {
                if reaches_exit.insert(block) {
                    stack.extend(cfg.predecessors(block));
                }
            }
        }
        PostDominatorSets { dominators: DominatorSets::new(func), virtual_exits }
    }
}

impl Problem for PostDominatorSets {
    const DIRECTION: Direction = Direction::Backward;
    const PATHS: Paths = Paths::All;

    fn size(&self) -> usize {
        self.dominators.size()
    }

    fn effect(&self, inst: Inst, transfer: &mut Transfer) {
        if self.virtual_exits.contains(inst) {
            (0..self.size()).for_each(|block_index| transfer.kill(block_index));
        }
        self.dominators.effect(inst, transfer);
    }
}

/// The post-dominator tree and the control dependences of the reachable blocks.
#[derive(Debug)]
pub struct PostDominance {
    parents: SecondaryMap<Block, Option<Block>>,
    controlling_edges: SecondaryMap<Block, Vec<Edge>>,
}

impl PostDominance {
    /// Derives both from `solution`, the solution of [`PostDominatorSets`] for `func`.
    pub fn new(func: &Function, cfg: &Cfg, solution: &Solution<BitSet>) -> PostDominance {
        let depths: Vec<_> =
            func.layout.iter().map(|&block| solution.before(block).count_ones(..)).collect();
        let mut parents = SecondaryMap::new();
        let mut controlling_edges = SecondaryMap::<Block, Vec<Edge>>::new();
        for (block_index, &from) in func.layout.iter().enumerate() {
            if !cfg.is_reachable(from) {
                continue;
            }
            let mut strict = solution.before(from).clone();
            strict.remove(block_index);
            let nearest = strict.ones().max_by_key(|&member| depths[member]);
            parents[from] = nearest.map(|member| func.layout[member]);

            let successors = func.successors(from);
            if successors.first() == successors.last() {
                continue;
            }
            for (index, &to) in successors.iter().enumerate() {
                for member in solution.before(to).difference(&strict) {
                    controlling_edges[func.layout[member]].push(Edge { from, to, index });
                }
            }
        }
        PostDominance { parents, controlling_edges }
    }

    /// The immediate post-dominator of `block`, unless that is the function's exit.
    pub fn immediate_post_dominator(&self, block: Block) -> Option<Block> {
        self.parents[block]
    }

    /// The branch edges on which `block` is control-dependent, in layout order: `block`
    /// post-dominates the target of each, and does not strictly post-dominate its source.
    pub fn controlling_edges(&self, block: Block) -> &[Edge] {
        &self.controlling_edges[block]
    }
}
