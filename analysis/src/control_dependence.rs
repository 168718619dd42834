//! Control dependence: which branches determine whether a block executes (Ferrante, Ottenstein and
//! Warren, "The Program Dependence Graph and Its Use in Optimization", 1987).
//!
//! A retreating edge is treated as a function exit, since the cycle may not terminate. So a branch
//! that controls termination is never considered dead, and the graph is acyclic, so that
//! post-dominators take one pass. A branch whose paths do not reconverge within
//! `MAX_DEPENDENT_BLOCKS` is treated as an exit too, which keeps the relation linear in size.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use imp_ir::{Block, Cfg, CsrMap, Function};

/// Maximum number of blocks recorded as control-dependent on one branch.
const MAX_DEPENDENT_BLOCKS: usize = 64;

/// The post-dominator tree and control dependences of a function.
pub struct ControlDependence {
    /// The immediate post-dominator of each block, or `None` if it is the exit.
    postdominator: SecondaryMap<Block, PackedOption<Block>>,
    control_dependences: CsrMap<Block, Block>,
}

impl ControlDependence {
    /// Computes the relation for the reachable blocks of `func`.
    pub fn new(func: &Function, cfg: &Cfg) -> ControlDependence {
        let mut postdominator = func.new_block_map(PackedOption::<Block>::default());
        let mut dependences = Vec::with_capacity(2 * func.layout.len());
        for &block in cfg.reverse_postorder().iter().rev() {
            let forward_successor = |&next: &Block| {
                Some(next).filter(|&next| cfg.rpo_index(next) > cfg.rpo_index(block))
            };
            let successors = func.successors(block);
            let mut a = successors.first().and_then(forward_successor);
            let mut b = successors.last().and_then(forward_successor);
            // Climb the post-dominator tree from both successors until they meet. The blocks
            // visited are control-dependent on `block`.
            let limit = dependences.len() + MAX_DEPENDENT_BLOCKS;
            while a != b && dependences.len() < limit {
                let rpo_index =
                    |runner: Option<Block>| runner.map_or(usize::MAX, |block| cfg.rpo_index(block));
                let earlier = if rpo_index(a) < rpo_index(b) { &mut a } else { &mut b };
                let dependent = earlier.expect("the exit has the highest index");
                dependences.push((dependent, block));
                *earlier = postdominator[dependent].expand();
            }
            postdominator[block] = a.filter(|_| a == b).into();
        }
        ControlDependence {
            postdominator,
            control_dependences: CsrMap::new(func.block_count(), &dependences),
        }
    }

    /// The immediate post-dominator of `block`, where its two outgoing paths reconverge.
    pub fn postdominator(&self, block: Block) -> Option<Block> {
        self.postdominator[block].expand()
    }

    /// Returns `block` and the blocks that post-dominate it, nearest first. Every path from `block`
    /// reaches them all, in this order, without taking a retreating edge.
    pub fn postdominators(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(Some(block), |&block| self.postdominator(block))
    }

    /// The blocks whose branch `block` is control-dependent on.
    pub fn control_dependences(&self, block: Block) -> &[Block] {
        &self.control_dependences[block]
    }
}
