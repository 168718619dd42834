//! The control-flow graph (CFG) of the blocks that are reachable from the entry.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::{Block, CsrMap, Function, Op};

const UNVISITED: u32 = u32::MAX;

/// Predecessor lists and depth-first orders. Unreachable blocks occur in none of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cfg {
    predecessors: CsrMap<Block, Block>,
    reverse_postorder: Vec<Block>,
    rpo_index: SecondaryMap<Block, u32>,
    is_cycle_header: SecondaryMap<Block, bool>,
    /// The depth-first spanning tree: the blocks in preorder, each with the index of its parent.
    pub(crate) preorder: Vec<(Block, u32)>,
}

impl Cfg {
    /// Computes the graph by an iterative depth-first search from the entry of `func`.
    pub fn new(func: &Function) -> Cfg {
        let block_count = func.layout.len();
        let mut rpo_index = func.new_block_map(UNVISITED);
        let mut edges = Vec::with_capacity(2 * block_count);
        let mut preorder = Vec::with_capacity(block_count);
        let mut postorder = Vec::with_capacity(block_count);

        // The search has poor locality, so the terminators are first gathered in memory order.
        let mut terminators = vec![Op::Return; func.block_count()];
        for &block in &func.layout {
            terminators[block.index()] = func[func.terminator(block)].op;
        }
        let successors_of = |block: Block| terminators[block.index()].targets();

        // Visiting the last successor first puts `then` before `else`, and a loop's body before its
        // exit, in reverse postorder.
        preorder.push((func.entry(), 0));
        // During the search, `rpo_index` only marks the visited blocks.
        rpo_index[func.entry()] = 0;
        let mut stack = Vec::with_capacity(block_count);
        stack.push((func.entry(), 0, successors_of(func.entry())));
        while let Some((block, index, successors)) = stack.last_mut() {
            let Some(&successor) = successors.split_off_last() else {
                postorder.push(*block);
                stack.pop();
                continue;
            };
            edges.push((successor, *block));
            if rpo_index[successor] == UNVISITED {
                rpo_index[successor] = 0;
                preorder.push((successor, *index));
                stack.push((successor, preorder.len() as u32 - 1, successors_of(successor)));
            }
        }

        postorder.reverse();
        for (index, &block) in postorder.iter().enumerate() {
            rpo_index[block] = index as u32;
        }
        let mut is_cycle_header = func.new_block_map(false);
        for &(to, from) in &edges {
            is_cycle_header[to] |= rpo_index[to] <= rpo_index[from];
        }
        edges.reverse();
        let predecessors = CsrMap::new(func.block_count(), &edges);
        Cfg { predecessors, reverse_postorder: postorder, rpo_index, is_cycle_header, preorder }
    }

    /// The reachable predecessors of `block`, once for each edge.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// The reachable blocks, each before its successors except along retreating edges.
    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// The index of the reachable `block` in reverse postorder.
    #[inline]
    pub fn rpo_index(&self, block: Block) -> usize {
        self.rpo_index[block] as usize
    }

    /// Whether `block` is the target of a retreating edge: a loop header, or an entry of an
    /// irreducible cycle.
    #[inline]
    pub fn is_cycle_header(&self, block: Block) -> bool {
        self.is_cycle_header[block]
    }

    /// Whether some path leads from the entry to `block`.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rpo_index[block] != UNVISITED
    }
}
