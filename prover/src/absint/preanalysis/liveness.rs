//! Computes where variables die. Forgetting dead variables keeps states small and lets partitions
//! merge.
//!
//! This is liveness by path exploration, one variable at a time, so it stores no set per block.

use std::ops::ControlFlow;

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_analysis::dataflow::defined_vars;
use imp_analysis::{ExplorationOrder, LivePoint, PathExplorer};
use imp_ir::{Block, Cfg, CsrMap, Function, Inst, Op, Var};
use rustc_hash::{FxHashMap, FxHashSet};

use super::goals::ProofGoal;
use crate::absint::numeric::Dim;

/// A variable whose live range has more CFG edges than this is treated as always live.
const MAX_EDGES_PER_VAR: usize = 5_000;

/// After this many edge visits in a function, the limit drops to [`REDUCED_MAX_EDGES_PER_VAR`].
const MAX_EDGES_PER_FUNCTION: usize = 2_000_000;
const REDUCED_MAX_EDGES_PER_VAR: usize = MAX_EDGES_PER_VAR / 50;

pub struct Liveness {
    /// The variables that die at each instruction. A terminator repeats those of its whole block.
    pub dead_after: CsrMap<Inst, Var>,
    /// For each block, the variables that die on an outgoing edge, with that edge's successor.
    pub dead_on_edge: CsrMap<Block, (Block, Var)>,
    /// The instructions whose result dies within their block.
    pub block_local_defs: EntitySet<Inst>,
    /// The variables that are live-in at some block.
    pub non_local_vars: EntitySet<Var>,
}

/// The blocks in which one variable occurs.
#[derive(Clone, Default)]
struct Occurrences {
    def_blocks: Vec<Block>,
    /// The blocks with an upward-exposed use.
    use_blocks: Vec<Block>,
    /// The blocks that branch on the variable. It must stay live until their outgoing edges.
    branch_blocks: Vec<Block>,
}

impl Liveness {
    /// Computes liveness for `func`. The variables in `always_live` never die. The relevant
    /// variables of each of `goals` count as uses, so that its invariant can refer to them.
    pub fn new(func: &Function, cfg: &Cfg, goals: &[ProofGoal], always_live: &[Var]) -> Liveness {
        let extra_uses: FxHashMap<_, _> = (goals.iter())
            .filter(|goal| !goal.relevant_dims.is_empty())
            .map(|goal| (goal.inst, &goal.relevant_dims[..]))
            .collect();
        let uses = |inst: Inst| {
            let extra = extra_uses.get(&inst).copied().unwrap_or_default().iter();
            func[inst].uses().chain(extra.filter_map(Dim::as_var))
        };
        let mut solver = LivenessSolver::default();
        solver.always_live.extend(always_live.iter().copied());
        let mut explorer = PathExplorer::new(cfg, ExplorationOrder::DepthFirst);
        let mut non_local_vars = EntitySet::new();
        for (var, occurrences) in collect_occurrences(func, cfg, &uses).iter() {
            if !occurrences.use_blocks.is_empty() {
                non_local_vars.insert(var);
            }
            if !solver.always_live.contains(var) {
                solver.compute_live_range(func, &mut explorer, var, occurrences);
            }
        }
        for &block in cfg.reverse_postorder() {
            solver.scan_block(func, block, &uses);
        }
        Liveness {
            dead_after: CsrMap::new(func.inst_count(), &solver.dead_after),
            dead_on_edge: CsrMap::new(func.block_count(), &solver.dead_on_edge),
            block_local_defs: solver.block_local_defs,
            non_local_vars,
        }
    }

    /// Returns whether `dim` may carry a value from one block to another.
    pub fn is_non_local(&self, dim: Dim) -> bool {
        dim.as_var().is_none_or(|var| self.non_local_vars.contains(var))
    }
}

fn collect_occurrences<I: Iterator<Item = Var>>(
    func: &Function,
    cfg: &Cfg,
    uses: &impl Fn(Inst) -> I,
) -> SecondaryMap<Var, Occurrences> {
    let mut occurrences = SecondaryMap::<Var, Occurrences>::new();
    for &block in cfg.reverse_postorder() {
        for &inst in &func[block].insts {
            for var in uses(inst) {
                let Occurrences { def_blocks, use_blocks, branch_blocks } = &mut occurrences[var];
                if def_blocks.last() != Some(&block) {
                    use_blocks.push(block);
                }
                if matches!(func[inst].op, Op::Branch(_)) {
                    branch_blocks.push(block);
                }
            }
            for &var in defined_vars(func, inst) {
                occurrences[var].def_blocks.push(block);
            }
        }
    }
    occurrences
}

/// The liveness of a variable's current value during the backward scan of a block.
#[derive(Clone, Copy)]
struct ValueLiveness {
    is_live: bool,
    /// Whether the value is live at the exit of the block.
    reaches_exit: bool,
}

#[derive(Default)]
struct LivenessSolver {
    always_live: EntitySet<Var>,
    /// For each block, the variables that occur in it and are live-out.
    live_out: FxHashSet<(Block, Var)>,
    dead_after: Vec<(Inst, Var)>,
    dead_on_edge: Vec<(Block, (Block, Var))>,
    block_local_defs: EntitySet<Inst>,
    /// The most recently processed variable that is live-out at each block. Marking with the
    /// variable avoids clearing the map between variables.
    live_out_marks: SecondaryMap<Block, Option<Var>>,
    visited_edge_count: usize,
}

impl LivenessSolver {
    /// Records the blocks at which `var` is live-out, and the edges on which it dies.
    fn compute_live_range(
        &mut self,
        func: &Function,
        explorer: &mut PathExplorer,
        var: Var,
        occurrences: &Occurrences,
    ) {
        let max_edges = match self.visited_edge_count {
            ..MAX_EDGES_PER_FUNCTION => MAX_EDGES_PER_VAR,
            _ => REDUCED_MAX_EDGES_PER_VAR,
        };
        let edge_limit = self.visited_edge_count + max_edges;
        let mark = Some(var);
        let mut live_out_blocks = occurrences.branch_blocks.clone();
        let def_blocks = occurrences.def_blocks.iter().copied();
        let uses = occurrences.use_blocks.iter().map(|&block| (block, LivePoint::Entry));
        let exploration = explorer.explore_live_range(var, def_blocks, uses, |block, point| {
            if point == LivePoint::Exit {
                self.visited_edge_count += 1;
                if self.live_out_marks[block].replace(var) != mark {
                    live_out_blocks.push(block);
                }
            }
            if self.visited_edge_count > edge_limit {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        });
        if exploration.is_break() {
            self.always_live.insert(var);
            return;
        }
        for block in live_out_blocks {
            self.live_out_marks[block] = mark;
            for &successor in func.successors(block) {
                if !explorer.is_live_in(var, successor) {
                    self.dead_on_edge.push((block, (successor, var)));
                }
            }
        }
        for &block in occurrences.def_blocks.iter().chain(&occurrences.use_blocks) {
            if self.live_out_marks[block] == mark {
                self.live_out.insert((block, var));
            }
        }
    }

    /// Scans `block` backward, and records last uses, dead definitions and block-local definitions.
    fn scan_block<I: Iterator<Item = Var>>(
        &mut self,
        func: &Function,
        block: Block,
        uses: &impl Fn(Inst) -> I,
    ) {
        let is_live_out =
            |var| self.always_live.contains(var) || self.live_out.contains(&(block, var));
        let mut liveness = FxHashMap::<Var, ValueLiveness>::default();
        for &inst in func[block].insts.iter().rev() {
            let defs = defined_vars(func, inst);
            let operands =
                defs.iter().map(|&var| (var, false)).chain(uses(inst).map(|v| (v, true)));
            for (var, is_use) in operands {
                let at_exit =
                    ValueLiveness { is_live: is_live_out(var), reaches_exit: is_live_out(var) };
                let current = liveness.entry(var).or_insert(at_exit);
                let ValueLiveness { is_live, reaches_exit } = *current;
                let dies = !is_live && (!is_use || !defs.contains(&var));
                if dies && !self.always_live.contains(var) {
                    self.dead_after.push((inst, var));
                }
                if !is_use && !reaches_exit && !self.always_live.contains(var) {
                    self.block_local_defs.insert(inst);
                }
                *current = ValueLiveness { is_live: is_use, reaches_exit: is_use && reaches_exit };
            }
        }
        let dead = liveness.keys().filter(|&&var| !is_live_out(var));
        self.dead_after.extend(dead.map(|&var| (func.terminator(block), var)));
    }
}
