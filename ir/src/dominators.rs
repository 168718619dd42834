//! The dominator tree: `a` dominates `b` if every path from the entry to `b` contains `a`.
//!
//! This is the simple version of Lengauer and Tarjan, "A Fast Algorithm for Finding Dominators in
//! a Flowgraph", 1979, which takes O(m log n) time. Frontiers follow Cooper, Harvey and Kennedy, "A
//! Simple, Fast Dominance Algorithm", 2001.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use crate::{Block, Cfg, CsrMap, Function};

/// A node of the tree. Its subtree is `preorder[start..end]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Node {
    parent: PackedOption<Block>,
    /// A skew-binary jump pointer, which reaches any ancestor in logarithmically many steps (Myers,
    /// "An Applicative Random-Access Stack", 1983).
    jump: PackedOption<Block>,
    depth: u32,
    start: u32,
    end: u32,
}

/// The dominator tree of the reachable blocks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dominators {
    nodes: SecondaryMap<Block, Node>,
    preorder: Vec<Block>,
}

impl Dominators {
    /// Computes the dominator tree of `func`.
    pub fn new(func: &Function, cfg: &Cfg) -> Dominators {
        let mut nodes = func.new_block_map(Node::default());
        for (&(block, _), parent) in
            cfg.preorder.iter().zip(compute_immediate_dominators(func, cfg)).skip(1)
        {
            nodes[block].parent = cfg.preorder[parent as usize].0.into();
        }

        // Reverse postorder has parents before children. A backward pass sums the subtree sizes,
        // and a forward pass assigns each subtree the next free range within its parent's.
        let order = cfg.reverse_postorder();
        let mut size = func.new_block_map(1_u32);
        for &block in order[1..].iter().rev() {
            size[nodes[block].parent.unwrap()] += size[block];
        }
        let mut preorder = order.to_vec();
        nodes[func.entry()] = Node { jump: func.entry().into(), end: 1, ..Node::default() };
        for &block in &order[1..] {
            let parent = nodes[block].parent;
            let Node { depth, end: start, jump, .. } = nodes[parent.unwrap()];
            let jump_node = nodes[jump.unwrap()];
            let are_jumps_equal =
                depth - jump_node.depth == jump_node.depth - nodes[jump_node.jump.unwrap()].depth;
            let jump = if are_jumps_equal { jump_node.jump } else { parent };
            nodes[parent.unwrap()].end += size[block];
            nodes[block] = Node { parent, jump, depth: depth + 1, start, end: start + 1 };
            preorder[start as usize] = block;
        }
        Dominators { nodes, preorder }
    }

    /// The immediate dominator of `block`. The entry has none.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent.expand()
    }

    /// The number of blocks that strictly dominate `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> usize {
        self.nodes[block].depth as usize
    }

    /// Whether `a` dominates the reachable block `b`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        (self.nodes[a].start..self.nodes[a].end).contains(&self.nodes[b].start)
    }

    /// Returns the nearest common dominator of `a` and `b`.
    pub fn common_dominator(&self, a: Block, b: Block) -> Block {
        let (mut ancestor, deeper) = if self.depth(a) < self.depth(b) { (a, b) } else { (b, a) };
        while !self.dominates(ancestor, deeper) {
            let Node { parent, jump, .. } = self.nodes[ancestor];
            let may_overshoot = self.dominates(jump.unwrap(), deeper);
            ancestor = if may_overshoot { parent } else { jump }.unwrap();
        }
        ancestor
    }

    /// The reachable blocks in a preorder of the tree. Siblings are in reverse postorder, so a
    /// block also follows its predecessors, except along retreating edges.
    #[inline]
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The index of the reachable `block` in [`Dominators::preorder`].
    #[inline]
    pub fn preorder_index(&self, block: Block) -> usize {
        self.nodes[block].start as usize
    }

    /// The blocks that `block` dominates, in preorder.
    pub fn subtree(&self, block: Block) -> &[Block] {
        &self.preorder[self.nodes[block].start as usize..self.nodes[block].end as usize]
    }

    /// Computes the dominance frontier of each block: the blocks that it does not strictly
    /// dominate, but a predecessor of which it dominates. These are where its definitions need
    /// phis.
    pub fn compute_frontiers(&self, func: &Function, cfg: &Cfg) -> CsrMap<Block, Block> {
        let mut pairs = Vec::new();
        let mut last_added = SecondaryMap::<Block, PackedOption<Block>>::new();
        for &join in &self.preorder {
            for &predecessor in cfg.predecessors(join) {
                let mut runner = predecessor;
                while Some(runner) != self.idom(join) && last_added[runner] != join.into() {
                    pairs.push((runner, join));
                    last_added[runner] = join.into();
                    runner = self.idom(runner).expect("a block's idom dominates its predecessors");
                }
            }
        }
        CsrMap::new(func.block_count(), &pairs)
    }
}

/// Returns the immediate dominator of each block. Blocks are identified by depth-first preorder
/// number.
fn compute_immediate_dominators(func: &Function, cfg: &Cfg) -> Vec<u32> {
    let mut preorder_numbers = func.new_block_map(0_u32);
    for (index, &(block, _)) in cfg.preorder.iter().enumerate() {
        preorder_numbers[block] = index as u32;
    }
    let mut forest = LinkEvalForest::new(cfg);
    let mut idoms = vec![0; cfg.preorder.len()];
    // The blocks with each semidominator, as linked lists that end at the entry.
    let mut bucket_heads = vec![0; idoms.len()];
    let mut next_in_bucket = vec![0; idoms.len()];
    for w in (0..idoms.len()).rev() {
        // `w` is the immediate dominator of the blocks in its bucket, unless a block on the tree
        // path between them has a lower semidominator. They then share that block's.
        let mut v = bucket_heads[w] as usize;
        while v != 0 {
            let u = forest.eval(v, w);
            idoms[v] = if forest.nodes[u].semi < forest.nodes[v].semi { u } else { w } as u32;
            v = next_in_bucket[v] as usize;
        }
        if let [_] = cfg.predecessors(cfg.preorder[w].0) {
            let parent = cfg.preorder[w].1;
            (forest.nodes[w].semi, idoms[w]) = (parent, parent);
            continue;
        }
        // The semidominator of `w` is the lowest-numbered block with a path to `w` whose
        // intermediate blocks are all numbered higher than `w`.
        for &predecessor in cfg.predecessors(cfg.preorder[w].0) {
            let u = forest.eval(preorder_numbers[predecessor] as usize, w);
            forest.nodes[w].semi = forest.nodes[w].semi.min(forest.nodes[u].semi);
        }
        let semi = forest.nodes[w].semi as usize;
        next_in_bucket[w] = std::mem::replace(&mut bucket_heads[semi], w as u32);
    }
    for w in 1..idoms.len() {
        if idoms[w] != forest.nodes[w].semi {
            idoms[w] = idoms[idoms[w] as usize];
        }
    }
    idoms
}

/// The link-eval forest of Lengauer and Tarjan, with path compression. A block is linked to its
/// spanning-tree parent once it has been processed.
struct LinkEvalForest {
    nodes: Vec<ForestNode>,
    path: Vec<usize>,
}

#[derive(Clone, Copy)]
struct ForestNode {
    semi: u32,
    ancestor: u32,
    /// The block with the lowest semidominator on the path from here up to, excluding, `ancestor`.
    label: u32,
}

impl LinkEvalForest {
    fn new(cfg: &Cfg) -> LinkEvalForest {
        let create_node =
            |(&(_, parent), number)| ForestNode { semi: number, ancestor: parent, label: number };
        let nodes = cfg.preorder.iter().zip(0..).map(create_node).collect();
        LinkEvalForest { nodes, path: Vec::new() }
    }

    /// Returns the block with the lowest semidominator among `block` and its ancestors that are
    /// numbered above `bound`.
    #[inline(always)]
    fn eval(&mut self, block: usize, bound: usize) -> usize {
        let nodes = &mut self.nodes;
        let mut top = block;
        while nodes[top].ancestor as usize > bound {
            self.path.push(top);
            top = nodes[top].ancestor as usize;
        }
        while let Some(descendant) = self.path.pop() {
            let ForestNode { ancestor, label, .. } = nodes[top];
            if nodes[label as usize].semi < nodes[nodes[descendant].label as usize].semi {
                nodes[descendant].label = label;
            }
            nodes[descendant].ancestor = ancestor;
            top = descendant;
        }
        nodes[block].label as usize
    }
}
