//! Liveness by path exploration (Brandner, Boissinot, Darte, Dupont de Dinechin and Rastello,
//! "Computing Liveness Sets for SSA-Form Programs", 2011).
//!
//! The live range of one variable is found by a backward traversal from its uses, which stops at
//! its definitions. The cost is proportional to the size of the live range, and no set is stored
//! per block. [`Liveness`](crate::dataflow::Liveness) is the dense textbook analysis.

use std::collections::BinaryHeap;
use std::ops::ControlFlow;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use imp_ir::{Block, Cfg, Var};

/// A point of a block at which a variable is live.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LivePoint {
    /// The start of the block. This represents an upward-exposed use.
    Entry,
    /// A use that follows any definition in the block, as in SSA form. The caller numbers the uses
    /// in program order.
    Use(u32),
    /// The end of the block: the variable is live-out.
    Exit,
}

/// The order in which a [`PathExplorer`] visits the pending points.
#[derive(Clone, Copy, Debug)]
pub enum ExplorationOrder {
    /// Last in, first out, in constant time per point.
    DepthFirst,
    /// The latest point in reverse postorder first, in logarithmic time per point. If the traversal
    /// stops early, no pending point is later than the one at which it stopped.
    LatestFirst,
}

enum Worklist {
    Stack(Vec<(Block, LivePoint)>),
    /// The first field is the block's index in reverse postorder.
    Heap(BinaryHeap<(u32, LivePoint, Block)>),
}

impl Worklist {
    #[inline]
    fn push(&mut self, cfg: &Cfg, block: Block, point: LivePoint) {
        match self {
            Worklist::Stack(stack) => stack.push((block, point)),
            Worklist::Heap(heap) => heap.push((cfg.rpo_index(block) as u32, point, block)),
        }
    }

    #[inline]
    fn pop(&mut self) -> Option<(Block, LivePoint)> {
        match self {
            Worklist::Stack(stack) => stack.pop(),
            Worklist::Heap(heap) => heap.pop().map(|(_, point, block)| (block, point)),
        }
    }

    fn clear(&mut self) {
        match self {
            Worklist::Stack(stack) => stack.clear(),
            Worklist::Heap(heap) => heap.clear(),
        }
    }
}

/// Computes the live ranges of a function's variables, one variable at a time.
pub struct PathExplorer<'a> {
    cfg: &'a Cfg,
    worklist: Worklist,
    /// The last explored variable that is defined in, and that is live-in at, each block. Marking
    /// with the variable avoids clearing these maps between variables.
    def_marks: SecondaryMap<Block, PackedOption<Var>>,
    live_in_marks: SecondaryMap<Block, PackedOption<Var>>,
}

impl<'a> PathExplorer<'a> {
    /// Creates an explorer that traverses `cfg` in `order`.
    pub fn new(cfg: &'a Cfg, order: ExplorationOrder) -> Self {
        let worklist = match order {
            ExplorationOrder::DepthFirst => Worklist::Stack(Vec::new()),
            ExplorationOrder::LatestFirst => Worklist::Heap(BinaryHeap::new()),
        };
        let mut marks = SecondaryMap::new();
        marks.resize(cfg.reverse_postorder().len());
        PathExplorer { cfg, worklist, def_marks: marks.clone(), live_in_marks: marks }
    }

    /// Traverses the live range of `var`, backward from `uses` to `def_blocks`. Each variable may
    /// be explored only once.
    ///
    /// `visit` is called for each of `uses`, and with [`LivePoint::Exit`] for the source of each
    /// edge into a block at which `var` is live-in. The traversal stops as soon as `visit` returns
    /// `Break`, and then returns `Break` too.
    pub fn explore_live_range(
        &mut self,
        var: Var,
        def_blocks: impl IntoIterator<Item = Block>,
        uses: impl IntoIterator<Item = (Block, LivePoint)>,
        mut visit: impl FnMut(Block, LivePoint) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        for block in def_blocks {
            self.def_marks[block] = var.into();
        }
        self.worklist.clear();
        for (block, point) in uses {
            self.worklist.push(self.cfg, block, point);
        }
        while let Some((block, point)) = self.worklist.pop() {
            visit(block, point)?;
            let reaches_entry = point == LivePoint::Entry || self.def_marks[block] != var.into();
            if reaches_entry && !self.is_live_in(var, block) {
                self.live_in_marks[block] = var.into();
                for &predecessor in self.cfg.predecessors(block) {
                    self.worklist.push(self.cfg, predecessor, LivePoint::Exit);
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// Whether `var`, the most recently explored variable, is live at the start of `block`.
    #[inline]
    pub fn is_live_in(&self, var: Var, block: Block) -> bool {
        self.live_in_marks[block] == var.into()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use imp_ir::Function;
    use imp_ir::testing::CfgGenerator;

    use super::*;

    type Blocks = BTreeSet<Block>;

    /// Solves the liveness equations of one variable by round-robin iteration.
    fn solve_live_in(func: &Function, cfg: &Cfg, defs: &Blocks, uses: &Blocks) -> Blocks {
        let mut live_in = uses.clone();
        for _ in cfg.reverse_postorder() {
            for &block in cfg.reverse_postorder() {
                let is_live_out = func.successors(block).iter().any(|to| live_in.contains(to));
                if is_live_out && !defs.contains(&block) {
                    live_in.insert(block);
                }
            }
        }
        live_in
    }

    #[test]
    fn exploration_matches_dataflow_equations() {
        let generator = CfgGenerator { block_count: 12, ..CfgGenerator::default() };
        for seed in 0..200 {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let module = generator.generate_module(rng, "", |_| String::new());
            let func = &module.funcs[module.main().unwrap()];
            let cfg = Cfg::new(func);
            let blocks = || cfg.reverse_postorder().iter().copied();
            let order = [ExplorationOrder::DepthFirst, ExplorationOrder::LatestFirst];
            let mut explorer = PathExplorer::new(&cfg, order[rng.usize(..2)]);
            for var in (0..4).map(Var::from_u32) {
                let defs: Blocks = blocks().filter(|_| rng.u8(..4) == 0).collect();
                let uses: Blocks = blocks().filter(|_| rng.u8(..4) == 0).collect();
                let points = uses.iter().map(|&block| (block, LivePoint::Entry));
                let mut live_out = Blocks::new();
                let _ = explorer.explore_live_range(var, defs.clone(), points, |block, point| {
                    if point == LivePoint::Exit {
                        live_out.insert(block);
                    }
                    ControlFlow::Continue(())
                });

                let expected = solve_live_in(func, &cfg, &defs, &uses);
                for block in blocks() {
                    let is_live_in = expected.contains(&block);
                    let is_live_out = func.successors(block).iter().any(|to| expected.contains(to));
                    assert_eq!(explorer.is_live_in(var, block), is_live_in, "seed {seed}");
                    assert_eq!(live_out.contains(&block), is_live_out, "seed {seed}");
                }
            }
        }
    }

    #[test]
    fn latest_first_order_descends_and_break_discards_pending_points() {
        let text = "fun @main() {\na:\n goto b\nb:\n goto c\nc:\n return\n}";
        let module = imp_ir::text::parse(text).unwrap();
        let cfg = Cfg::new(&module.funcs[module.main().unwrap()]);
        let &[a, b, c] = cfg.reverse_postorder() else { panic!("expected three blocks") };
        let uses = [(c, LivePoint::Use(2)), (b, LivePoint::Use(1))];
        let mut explorer = PathExplorer::new(&cfg, ExplorationOrder::LatestFirst);

        let break_immediately = |_, _| ControlFlow::Break(());
        assert!(
            explorer.explore_live_range(Var::from_u32(0), [a], uses, break_immediately).is_break()
        );

        let mut visited = Vec::new();
        let result = explorer.explore_live_range(Var::from_u32(1), [a], uses, |block, point| {
            visited.push((block, point));
            ControlFlow::Continue(())
        });
        assert!(result.is_continue());
        assert_eq!(visited, [uses[0], (b, LivePoint::Exit), uses[1], (a, LivePoint::Exit)]);
    }
}
