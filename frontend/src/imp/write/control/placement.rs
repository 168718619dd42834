//! Decides where the code of each block goes.
//!
//! A block with one forward edge is *nested*: its code replaces the jump to it. Any other *follows*
//! the statement of its immediate dominator, in the same sequence. The exception is a block after a
//! loop that is dominated from inside it. It follows the whole loop if it is a merge point or the
//! loop's main exit, so that the jumps to it become `break`.

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Cfg, Dominators, Loop, Loops, Op};
use smallvec::SmallVec;

use crate::imp::write::graph::Graph;

/// Maximum number of blocks in an exit path that stays inside its loop although it is most of the
/// code that the header dominates. Without a limit, consecutive loops could nest.
const MAX_NESTED_EXIT_SIZE: usize = 32;

type Blocks = SmallVec<[Block; 2]>;

pub(super) struct Placement {
    pub is_nested: SecondaryMap<Block, bool>,
    /// The blocks that follow the statement of each block, in order.
    pub followers: SecondaryMap<Block, Blocks>,
    /// For each loop header, the blocks that follow the loop.
    pub loop_followers: SecondaryMap<Block, Option<Blocks>>,
    /// The number of blocks that each block dominates.
    pub sizes: SecondaryMap<Block, usize>,
    pub is_reducible: bool,
}

impl Placement {
    pub fn new(graph: &Graph) -> Placement {
        let cfg = Cfg::new(graph.func);
        let dominators = Dominators::new(graph.func, &cfg);
        let loops = Loops::new(graph.func, &cfg, &dominators);
        let mut placement = Placement {
            is_nested: SecondaryMap::new(),
            followers: SecondaryMap::new(),
            loop_followers: SecondaryMap::new(),
            sizes: SecondaryMap::new(),
            is_reducible: true,
        };
        for &block in cfg.reverse_postorder() {
            let entries =
                cfg.predecessors(block).iter().filter(|&&it| !dominators.dominates(block, it));
            placement.is_nested[block] = entries.clone().count() == 1;
            placement.is_reducible &=
                entries.into_iter().all(|&it| cfg.rpo_index(it) < cfg.rpo_index(block));
            placement.sizes[block] = dominators.subtree(block).len();
        }
        let exits = LoopExits::new(graph, &cfg, &dominators, &loops);
        let mut follows_loop = graph.func.new_block_map(false);
        for loop_id in loops.inner_first().rev() {
            let followers = exits.select_followers(loop_id, &placement, &follows_loop);
            for &follower in &followers {
                follows_loop[follower] = true;
                placement.is_nested[follower] = false;
            }
            placement.loop_followers[loops.header(loop_id)] = Some(followers);
        }
        for &block in cfg.reverse_postorder() {
            if let Some(dominator) = dominators.idom(block)
                && !placement.is_nested[block]
                && !follows_loop[block]
            {
                placement.followers[dominator].push(block);
            }
        }
        placement
    }

    pub fn is_loop_header(&self, block: Block) -> bool {
        self.loop_followers[block].is_some()
    }
}

/// Whether `block` is only a `return` or `halt` of an atom, so that it can replace any jump to it.
fn is_bare_exit(graph: &Graph, block: Block) -> bool {
    let node = &graph.nodes[block];
    node.stmts.is_empty() && graph.func.successors(block).is_empty() && node.exit.count_nodes() <= 2
}

struct LoopExits<'a> {
    graph: &'a Graph<'a>,
    cfg: &'a Cfg,
    loops: &'a Loops,
    /// The targets of the edges that leave each loop.
    targets: SecondaryMap<Loop, Vec<Block>>,
    /// The blocks outside each loop whose immediate dominator is in it, in reverse postorder.
    candidates: SecondaryMap<Loop, Vec<Block>>,
    /// Whether an edge leaves the blocks that each block dominates, other than to a bare exit.
    has_continuation: SecondaryMap<Block, bool>,
}

impl<'a> LoopExits<'a> {
    fn new(graph: &'a Graph, cfg: &'a Cfg, dominators: &Dominators, loops: &'a Loops) -> Self {
        let list_exited_loops = |from: Block, to: Block| {
            std::iter::successors(loops.innermost(from), |&it| loops.parent(it))
                .take_while(move |&it| !loops.contains(it, to))
        };
        let mut targets = SecondaryMap::<Loop, Vec<Block>>::new();
        let mut candidates = targets.clone();
        for &block in cfg.reverse_postorder() {
            for &target in graph.func.successors(block) {
                list_exited_loops(block, target).for_each(|it| targets[it].push(target));
            }
            if let Some(dominator) = dominators.idom(block) {
                list_exited_loops(dominator, block).for_each(|it| candidates[it].push(block));
            }
        }
        // The least depth of a block whose subtree contains both ends of an edge from each subtree.
        let mut min_depths = graph.func.new_block_map(usize::MAX);
        let mut has_continuation = graph.func.new_block_map(false);
        for &block in cfg.reverse_postorder().iter().rev() {
            for &target in
                graph.func.successors(block).iter().filter(|&&it| !is_bare_exit(graph, it))
            {
                let depth =
                    dominators.depth(target) - usize::from(!dominators.dominates(target, block));
                min_depths[block] = min_depths[block].min(depth);
            }
            has_continuation[block] = min_depths[block] < dominators.depth(block);
            if let Some(dominator) = dominators.idom(block) {
                min_depths[dominator] = min_depths[dominator].min(min_depths[block]);
            }
        }
        LoopExits { graph, cfg, loops, targets, candidates, has_continuation }
    }

    /// Returns the blocks that follow `loop_id`, other than those that follow an enclosing loop.
    fn select_followers(
        &self,
        loop_id: Loop,
        placement: &Placement,
        follows_loop: &SecondaryMap<Block, bool>,
    ) -> Blocks {
        let candidates = self.candidates[loop_id].iter().copied().filter(|&it| !follows_loop[it]);
        let header_size = placement.sizes[self.loops.header(loop_id)];
        let is_large = |block| placement.sizes[block] > MAX_NESTED_EXIT_SIZE.max(header_size / 2);
        let mut followers: Blocks =
            candidates.clone().filter(|&it| !placement.is_nested[it] || is_large(it)).collect();
        let mut main_exit = None;
        if followers.iter().all(|&it| is_bare_exit(self.graph, it)) {
            main_exit = self.select_main_exit(loop_id, |it| placement.is_nested[it]);
            followers
                .extend(candidates.filter(|&it| Some(it) == main_exit && placement.is_nested[it]));
        }
        // `break` leads to the first follower, and a bare exit needs no `break`.
        followers.sort_by_key(|&it| Some(it) != main_exit && is_bare_exit(self.graph, it));
        followers
    }

    /// Returns the exit of `loop_id` that best follows it. There is none if several exits continue
    /// elsewhere, since each can then end in a `break`.
    fn select_main_exit(&self, loop_id: Loop, is_nested: impl Fn(Block) -> bool) -> Option<Block> {
        let targets = &self.targets[loop_id];
        let header = self.loops.header(loop_id);
        let is_outer_header = |it| self.cfg.rpo_index(it) < self.cfg.rpo_index(header);
        let continues = |&it: &Block| {
            !is_bare_exit(self.graph, it)
                && (self.has_continuation[it] || !is_nested(it) || is_outer_header(it))
        };
        // An exit that also leaves the enclosing loop cannot be a `break` in any case.
        let parent = self.loops.parent(loop_id);
        let is_in_parent =
            |&it: &Block| parent.is_none_or(|parent| self.loops.contains(parent, it));
        let mut continuing = targets.iter().copied().filter(is_in_parent).filter(continues);
        if let Some(first) = continuing.next() {
            return continuing.next().is_none().then_some(first);
        }
        let tests = [header].into_iter().chain(self.loops.latches(loop_id, self.cfg));
        let is_exit = |&it: &Block| !self.loops.contains(loop_id, it);
        let find_exit = |test: Block| match self.graph.get_terminator(test) {
            Op::Branch(successors) => successors.into_iter().find(is_exit),
            _ => None,
        };
        // A header with statements is not the condition of a `while`.
        let is_condition =
            |&test: &Block| self.graph.nodes[test].stmts.is_empty() || test != header;
        tests.filter(is_condition).find_map(find_exit).or(targets.last().copied())
    }
}
