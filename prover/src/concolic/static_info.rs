//! Static information that guides the search: loop headers, and branches that lead to no target.

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Cfg, FuncId, Function, Inst, Module, Op};
use rustc_hash::FxHashSet;

use super::Target;
use super::path::InstSite;

#[derive(Default)]
pub(super) struct StaticInfo {
    /// The reverse-postorder index of each target of a retreating edge.
    header_ranks: SecondaryMap<FuncId, SecondaryMap<Block, Option<usize>>>,
    /// The comparisons, each with a result after which no target is reachable.
    pruned_results: FxHashSet<(InstSite, bool)>,
}

impl StaticInfo {
    /// Analyses `module` for a search for `targets` within the blocks that satisfy `is_reachable`.
    pub fn new(
        module: &Module,
        targets: &[Target],
        is_reachable: &dyn Fn(FuncId, Block) -> bool,
    ) -> StaticInfo {
        let mut target_blocks = FxHashSet::default();
        let mut target_insts = FxHashSet::default();
        for &target in targets {
            match target {
                Target::Failure { block, violation } => {
                    target_blocks.insert((violation.func, block));
                    target_insts.insert((violation.func, violation.inst));
                }
                Target::Nontermination { func, header } => {
                    target_blocks.insert((func, header));
                }
                // Every call counts as a target.
                Target::InfiniteRecursion(_) => {}
            }
        }
        let has_calls = module.funcs.values().any(|func| func.insts().any(|i| is_call(func[i].op)));
        let mut info = StaticInfo::default();
        for (id, func) in &module.funcs {
            let cfg = Cfg::new(func);
            info.record_loop_headers(id, &cfg);
            // The analysis is intraprocedural, so any call or return to a caller may reach a
            // target.
            let leaves_function =
                |&inst: &Inst| is_call(func[inst].op) || has_calls && func[inst].op == Op::Return;
            let is_target = |block| {
                target_blocks.contains(&(id, block))
                    || func[block].insts.iter().any(leaves_function)
            };
            let useful_blocks =
                find_blocks_reaching(&cfg, is_target, |block| is_reachable(id, block));
            for (comparison, user) in find_adjacent_def_use_pairs(func) {
                for (result, successor_index) in [(true, 0), (false, 1)] {
                    let is_pruned = match func[user].op {
                        Op::Branch(successors) => {
                            !useful_blocks.contains(&successors[successor_index])
                        }
                        Op::Assert => !result && !target_insts.contains(&(id, user)),
                        // Violating an `assume` and then satisfying it again finds its boundary.
                        _ => false,
                    };
                    if is_pruned {
                        info.pruned_results.insert(((id, comparison), result));
                    }
                }
            }
        }
        info
    }

    /// Analyses `module` for a search that prunes no branch.
    pub fn without_pruning(module: &Module) -> StaticInfo {
        let mut info = StaticInfo::default();
        for (id, func) in &module.funcs {
            info.record_loop_headers(id, &Cfg::new(func));
        }
        info
    }

    fn record_loop_headers(&mut self, id: FuncId, cfg: &Cfg) {
        for &block in cfg.reverse_postorder() {
            let is_retreating = |&from: &Block| cfg.rpo_index(from) >= cfg.rpo_index(block);
            if cfg.predecessors(block).iter().any(is_retreating) {
                self.header_ranks[id][block] = Some(cfg.rpo_index(block));
            }
        }
    }

    /// If `block` is a loop header, returns a rank that is lower for enclosing loops.
    pub fn header_rank(&self, func: FuncId, block: Block) -> Option<usize> {
        self.header_ranks[func][block]
    }

    /// Returns whether no target is reachable after the comparison at `site` returns `result`.
    pub fn is_pruned(&self, site: InstSite, result: bool) -> bool {
        self.pruned_results.contains(&(site, result))
    }
}

fn is_call(op: Op) -> bool {
    matches!(op, Op::Call(_) | Op::Apply | Op::TailCall(_) | Op::TailApply)
}

/// Returns the blocks from which a path of blocks that satisfy `is_reachable` leads to a block that
/// satisfies `is_target`.
fn find_blocks_reaching(
    cfg: &Cfg,
    is_target: impl Fn(Block) -> bool,
    is_reachable: impl Fn(Block) -> bool,
) -> FxHashSet<Block> {
    let mut worklist: Vec<_> = cfg.reverse_postorder().to_vec();
    worklist.retain(|&block| is_target(block));
    let mut visited = FxHashSet::default();
    while let Some(block) = worklist.pop() {
        if is_reachable(block) && visited.insert(block) {
            worklist.extend(cfg.predecessors(block));
        }
    }
    visited
}

/// Returns the pairs of consecutive instructions in which the result of the first is the only
/// operand of the second.
pub(super) fn find_adjacent_def_use_pairs(func: &Function) -> impl Iterator<Item = (Inst, Inst)> {
    let pairs = func.layout.iter().flat_map(|&block| func[block].insts.windows(2));
    pairs.map(|pair| (pair[0], pair[1])).filter(|&(def, user)| {
        func[def].dest.is_some_and(|dest| func[user].args[..] == [dest.into()])
    })
}
