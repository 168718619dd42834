//! Natural loops and the loop nesting forest.
//!
//! An edge whose target dominates its source is a back edge. The natural loop of a header is the
//! header and every block that reaches one of its back edges without passing through it. An
//! irreducible cycle has more than one entry and no back edge, and is not a loop here.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use crate::{Block, Cfg, CsrMap, Dominators, Function};

/// A natural loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Debug, PartialEq, Eq)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    depth: u32,
    /// The loop and its descendants have the preorder numbers `start..end`.
    start: u32,
    end: u32,
}

/// The loop forest of a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, PackedOption<Loop>>,
    own_blocks: CsrMap<Loop, Block>,
    children: CsrMap<Loop, Loop>,
}

impl Loops {
    /// Finds the loops of `func`.
    pub fn new(func: &Function, cfg: &Cfg, dominators: &Dominators) -> Loops {
        let mut loops = PrimaryMap::<Loop, LoopData>::new();
        let mut innermost = func.new_block_map(PackedOption::<Loop>::default());
        // Maps each loop to an enclosing one, with path compression toward the outermost found so
        // far.
        let mut enclosing = PrimaryMap::<Loop, Loop>::new();
        let mut worklist = Vec::new();

        // Inner headers come first in postorder, so the backward walk skips each inner loop as a
        // whole.
        for &header in cfg.reverse_postorder().iter().rev() {
            let is_latch = |block: &&Block| dominators.dominates(header, **block);
            worklist.extend(cfg.predecessors(header).iter().filter(is_latch));
            if worklist.is_empty() {
                continue;
            }
            let loop_id = loops.push(LoopData { header, parent: None, depth: 1, start: 0, end: 1 });
            enclosing.push(loop_id);
            innermost[header] = loop_id.into();
            while let Some(block) = worklist.pop() {
                let Some(mut inner) = innermost[block].expand() else {
                    innermost[block] = loop_id.into();
                    worklist.extend(cfg.predecessors(block));
                    continue;
                };
                while enclosing[inner] != inner {
                    inner = std::mem::replace(&mut enclosing[inner], loop_id);
                }
                if inner != loop_id {
                    enclosing[inner] = loop_id;
                    loops[inner].parent = Some(loop_id);
                    loops[loop_id].end += loops[inner].end;
                    worklist.extend(cfg.predecessors(loops[inner].header));
                }
            }
        }
        assign_preorder_ranges(&mut loops);

        let in_loop = |&block: &Block| Some((innermost[block].expand()?, block));
        let block_pairs: Vec<_> = cfg.reverse_postorder().iter().filter_map(in_loop).collect();
        let child_pairs: Vec<_> =
            loops.iter().filter_map(|(id, data)| Some((data.parent?, id))).collect();
        let own_blocks = CsrMap::new(loops.len(), &block_pairs);
        let children = CsrMap::new(loops.len(), &child_pairs);
        Loops { loops, innermost, own_blocks, children }
    }

    /// Returns every loop, with inner loops before the loops that enclose them.
    pub fn inner_first(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    /// The header of the loop, which dominates all of its blocks.
    #[inline]
    pub fn header(&self, loop_id: Loop) -> Block {
        self.loops[loop_id].header
    }

    /// Returns the sources of the loop's entry edges, once for each edge.
    pub fn entries<'a>(&'a self, loop_id: Loop, cfg: &'a Cfg) -> impl Iterator<Item = Block> + 'a {
        cfg.predecessors(self.header(loop_id))
            .iter()
            .copied()
            .filter(move |&from| !self.contains(loop_id, from))
    }

    /// Returns the sources of the loop's back edges, once for each edge.
    pub fn latches<'a>(&'a self, loop_id: Loop, cfg: &'a Cfg) -> impl Iterator<Item = Block> + 'a {
        cfg.predecessors(self.header(loop_id))
            .iter()
            .copied()
            .filter(move |&from| self.contains(loop_id, from))
    }

    /// The loop that immediately encloses `loop_id`.
    #[inline]
    pub fn parent(&self, loop_id: Loop) -> Option<Loop> {
        self.loops[loop_id].parent
    }

    /// The loops that `loop_id` immediately encloses.
    pub fn children(&self, loop_id: Loop) -> &[Loop] {
        &self.children[loop_id]
    }

    /// The innermost loop that contains `block`.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block].expand()
    }

    /// The loop whose header is `block`.
    #[inline]
    pub fn loop_with_header(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&loop_id| self.header(loop_id) == block)
    }

    /// The loop depth of `block`: the number of loops that contain it.
    #[inline]
    pub fn depth(&self, block: Block) -> usize {
        self.innermost(block).map_or(0, |loop_id| self.loops[loop_id].depth as usize)
    }

    /// Whether `block` is in `outer`, or in a loop within it.
    #[inline]
    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        let LoopData { start, end, .. } = self.loops[outer];
        self.innermost(block).is_some_and(|inner| (start..end).contains(&self.loops[inner].start))
    }

    /// The blocks of `loop_id` that are in no inner loop, in reverse postorder.
    pub fn own_blocks(&self, loop_id: Loop) -> &[Block] {
        &self.own_blocks[loop_id]
    }

    /// Returns all blocks of `loop_id` in reverse postorder, so the header is first.
    pub fn blocks(&self, loop_id: Loop, cfg: &Cfg) -> Vec<Block> {
        let mut blocks = Vec::new();
        let mut worklist = vec![loop_id];
        while let Some(next) = worklist.pop() {
            blocks.extend(self.own_blocks(next));
            worklist.extend(self.children(next));
        }
        blocks.sort_unstable_by_key(|&block| cfg.rpo_index(block));
        blocks
    }
}

/// Replaces each loop's `end`, initially its subtree size, by a range within its parent's.
fn assign_preorder_ranges(loops: &mut PrimaryMap<Loop, LoopData>) {
    let mut next_root = 0;
    for id in loops.keys().rev() {
        let size = loops[id].end;
        let (depth, next) = match loops[id].parent {
            Some(parent) => (loops[parent].depth + 1, &mut loops[parent].end),
            None => (1, &mut next_root),
        };
        let start = std::mem::replace(next, *next + size);
        loops[id] = LoopData { depth, start, end: start + 1, ..loops[id] };
    }
}
