//! Dominance frontiers in near-linear space.
//!
//! As lists they take quadratic space: in a `switch` whose cases fall through, each condition has
//! all later cases in its frontier. But a block's frontier is its successors and the frontiers of
//! its children, minus the blocks that it strictly dominates. So each frontier is a persistent
//! leftist heap (Okasaki, "Purely Functional Data Structures", 1998) that shares nodes with those
//! of the children. The deepest block is at the root, since it is the first to be removed.

use std::ops::ControlFlow;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use imp_ir::{Block, Cfg, Dominators, Function, Var};

/// A max-heap, identified by its root node.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Heap(u32);
entity_impl!(Heap);

#[derive(Clone, Copy)]
struct Node {
    /// The join block's depth in the dominator tree, and the block.
    key: (u32, Block),
    /// The left and right child. The rank of the right one is not greater.
    children: [PackedOption<Heap>; 2],
    /// The length of the right spine.
    rank: u32,
    /// The last variable for which the node was visited.
    visited_for: PackedOption<Var>,
}

/// The dominance frontier of each reachable block.
#[derive(Default)]
pub(super) struct Frontiers {
    nodes: PrimaryMap<Heap, Node>,
    heaps: SecondaryMap<Block, PackedOption<Heap>>,
    stack: Vec<Heap>,
}

impl Frontiers {
    pub fn new(func: &Function, cfg: &Cfg, dominators: &Dominators) -> Frontiers {
        let mut frontiers = Frontiers::default();
        frontiers.heaps.resize(func.block_count());
        frontiers.nodes.reserve(2 * func.layout.len());
        for &block in cfg.reverse_postorder().iter().rev() {
            let depth = dominators.depth(block) as u32;
            let mut heap = frontiers.heaps[block].expand();
            while let Some(node) =
                heap.map(|heap| frontiers.nodes[heap]).filter(|node| node.key.0 > depth)
            {
                heap = frontiers.merge_heaps(node.children[0].expand(), node.children[1].expand());
            }
            for &successor in func.successors(block) {
                if dominators.idom(successor) != Some(block) {
                    let singleton = frontiers.create_node(
                        (dominators.depth(successor) as u32, successor),
                        None,
                        None,
                    );
                    heap = frontiers.merge_heaps(heap, singleton);
                }
            }
            frontiers.heaps[block] = heap.into();
            if let Some(parent) = dominators.idom(block) {
                frontiers.heaps[parent] =
                    frontiers.merge_heaps(frontiers.heaps[parent].expand(), heap).into();
            }
        }
        frontiers
    }

    /// Calls `visit` on each block in the frontier of `block` whose depth in the dominator tree is
    /// at least `min_depth`, until it returns `Break`. It may repeat a block, and may omit one that
    /// an earlier call visited for the same `var`.
    #[inline]
    pub fn visit_frontier(
        &mut self,
        block: Block,
        var: Var,
        min_depth: usize,
        mut visit: impl FnMut(Block) -> ControlFlow<()>,
    ) {
        self.stack.clear();
        let mut next = self.heaps[block].expand();
        while let Some(heap) = next.take().or_else(|| self.stack.pop()) {
            let node = &mut self.nodes[heap];
            if node.visited_for != var.into() && node.key.0 as usize >= min_depth {
                node.visited_for = var.into();
                if visit(node.key.1).is_break() {
                    return;
                }
                next = node.children[0].expand();
                self.stack.extend(node.children[1].expand());
            }
        }
    }

    /// Merges two heaps. The recursion follows the right spines, whose lengths are logarithmic.
    fn merge_heaps(&mut self, a: Option<Heap>, b: Option<Heap>) -> Option<Heap> {
        let (Some(a), Some(b)) = (a, b) else { return a.or(b) };
        let (root, other) = if self.nodes[a].key < self.nodes[b].key { (b, a) } else { (a, b) };
        let Node { key, children: [left, right], .. } = self.nodes[root];
        // Many edges often lead to one join, which is stored only once.
        if self.nodes[other].key == key && self.nodes[other].children[0].is_none() {
            return Some(root);
        } else if self.nodes[other].key == key && left.is_none() {
            return Some(other);
        }
        let merged = self.merge_heaps(right.expand(), Some(other));
        self.create_node(key, left.expand(), merged)
    }

    fn create_node(&mut self, key: (u32, Block), a: Option<Heap>, b: Option<Heap>) -> Option<Heap> {
        let get_rank = |heap: Option<Heap>| heap.map_or(0, |heap| self.nodes[heap].rank);
        let children = if get_rank(a) < get_rank(b) { [b, a] } else { [a, b] };
        let rank = get_rank(children[1]) + 1;
        let children = children.map(Into::into);
        Some(self.nodes.push(Node { key, children, rank, visited_for: None.into() }))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use imp_ir::testing::CfgGenerator;

    use super::*;

    #[test]
    fn shared_frontiers_match_explicit_lists() {
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let generator = CfgGenerator {
                block_count: rng.usize(2..60),
                max_distance: rng.usize(2..30),
                terminators: &[(1, "if p goto $next else $random")],
            };
            let module = generator.generate_module(&mut rng, "", |_| String::new());
            let func = &module.funcs[module.main().unwrap()];
            let cfg = Cfg::new(func);
            let dominators = Dominators::new(func, &cfg);
            let lists = dominators.compute_frontiers(func, &cfg);
            let mut shared = Frontiers::new(func, &cfg, &dominators);
            for (&block, var_index) in cfg.reverse_postorder().iter().zip(0..) {
                let mut visited = BTreeSet::new();
                shared.visit_frontier(block, Var::from_u32(var_index), 0, |join| {
                    visited.insert(join);
                    ControlFlow::Continue(())
                });
                assert_eq!(visited, lists[block].iter().copied().collect(), "seed {seed}");
            }
        }
    }
}
