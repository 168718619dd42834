//! Directs the search towards its targets (Ma et al., "Directed symbolic execution", 2011).
//!
//! A large program has far more conditions than the search can negate. Those that matter are usually
//! a few instructions before a target, or guard it: their branch dominates it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use imp_ir::{Block, Cfg, Dominators, FuncId, Inst, InstData, Loops, Module, Op, Var};
use rustc_hash::FxHashSet;

use super::Target;
use super::path::{ConditionKind, EventKind, Goal, InstSite};
use super::static_info::find_adjacent_def_use_pairs;

/// The number of instructions that a call counts as.
const CALL_LENGTH: u64 = 16;

/// The remoteness of a condition is the square of its distance in units of this many instructions.
const DISTANCE_UNIT: u64 = 64;

/// The distance of every instruction that is at least this far from a target, or reaches none.
const MAX_DISTANCE: u64 = 6 * DISTANCE_UNIT;

/// The definitions of a variable that has more are not followed, since most are unrelated to a use.
const MAX_FOLLOWED_DEFINITIONS: usize = 4;

/// How relevant a goal is to the targets.
#[derive(Clone, Copy, Default)]
pub(super) struct Proximity {
    /// Zero near a target, and higher further away.
    pub remoteness: u64,
    /// Whether the goal is a guard: an `assume`, or a branch, other than a loop exit, that dominates a target or a
    /// call that leads to one.
    pub is_required: bool,
}

impl Proximity {
    pub fn is_relevant(self) -> bool {
        self.remoteness == 0 || self.is_required
    }
}

pub(super) struct TargetDistances {
    /// The length of the shortest interprocedural path from each instruction to a target.
    distances: SecondaryMap<FuncId, SecondaryMap<Inst, u64>>,
    /// The comparisons, each with a result that is required.
    required_results: FxHashSet<(InstSite, bool)>,
}

/// An instruction, as its function, its block and its index in that.
type ProgramPoint = (FuncId, Block, usize);

/// The interprocedural control-flow graph.
struct Supergraph<'a> {
    module: &'a Module,
    cfgs: PrimaryMap<FuncId, Cfg>,
    call_sites: SecondaryMap<FuncId, Vec<ProgramPoint>>,
}

impl TargetDistances {
    pub fn new(module: &Module, targets: &[Target]) -> TargetDistances {
        let graph = Supergraph::new(module);
        let to_point = |&target: &Target| match target {
            Target::Failure { block, violation } => {
                let insts = &module.funcs[violation.func][block].insts;
                let index = insts.iter().position(|&inst| inst == violation.inst);
                (violation.func, block, index.unwrap_or(0))
            }
            Target::Nontermination { func, header } => (func, header, 0),
            Target::InfiniteRecursion(func) => (func, module.funcs[func].entry(), 0),
        };
        let points: Vec<_> = targets.iter().map(to_point).collect();
        TargetDistances {
            distances: graph.compute_distances(&graph.add_definitions(&points)),
            required_results: graph.find_required_results(&points),
        }
    }

    pub fn get_proximity(&self, goal: Goal) -> Proximity {
        let (site, is_required) = match goal {
            Goal::Outcome(
                site,
                EventKind::Condition(_, ConditionKind::Comparison { negated }),
                outcome,
            ) => (site, self.required_results.contains(&(site, outcome != negated))),
            Goal::Outcome(site, ..) | Goal::RepeatState(site) => (site, false),
            _ => return Proximity::default(),
        };
        let remoteness = (self.distances[site.0][site.1] / DISTANCE_UNIT).pow(2);
        Proximity { remoteness, is_required }
    }
}

impl<'a> Supergraph<'a> {
    fn new(module: &'a Module) -> Supergraph<'a> {
        let mut call_sites = SecondaryMap::<FuncId, Vec<ProgramPoint>>::new();
        for point in list_points(module) {
            if let Some(callee) = get_inst(module, point).op.callee() {
                call_sites[callee].push(point);
            }
        }
        Supergraph { module, cfgs: module.funcs.values().map(Cfg::new).collect(), call_sites }
    }

    /// Returns `targets` and the definitions that they, or the branches into their blocks,
    /// transitively use.
    fn add_definitions(&self, targets: &[ProgramPoint]) -> Vec<ProgramPoint> {
        let mut definitions = SecondaryMap::<FuncId, SecondaryMap<Var, Vec<ProgramPoint>>>::new();
        for point @ (id, ..) in list_points(self.module) {
            if let Some(dest) = get_inst(self.module, point).dest {
                definitions[id][dest].push(point);
            }
        }
        let mut points = targets.to_vec();
        for &(id, block, _) in targets {
            let to_terminator =
                |&source: &Block| (id, source, self.module.funcs[id].body(source).len());
            points.extend(self.cfgs[id].predecessors(block).iter().map(to_terminator));
        }
        let mut next_index = 0;
        while let Some(&point @ (id, ..)) = points.get(next_index) {
            next_index += 1;
            for var in get_inst(self.module, point).uses() {
                if definitions[id][var].len() <= MAX_FOLLOWED_DEFINITIONS {
                    points.append(&mut definitions[id][var]);
                }
            }
        }
        points
    }

    /// Runs Dijkstra's algorithm backwards from `targets`.
    fn compute_distances(
        &self,
        targets: &[ProgramPoint],
    ) -> SecondaryMap<FuncId, SecondaryMap<Inst, u64>> {
        let mut distances = SecondaryMap::with_default(SecondaryMap::with_default(MAX_DISTANCE));
        let mut queue: BinaryHeap<_> = targets.iter().map(|&point| Reverse((0, point))).collect();
        let mut returned_from = EntitySet::new();
        while let Some(Reverse((distance, (id, block, index)))) = queue.pop() {
            let func = &self.module.funcs[id];
            let insts = &func[block].insts;
            if distance >= distances[id][insts[index]] {
                continue;
            }
            distances[id][insts[index]] = distance;
            let mut push = |length, point| queue.push(Reverse((distance + length, point)));
            if index == 0 {
                for &source in self.cfgs[id].predecessors(block) {
                    push(1, (id, source, func[source].insts.len() - 1));
                }
                if block == func.entry() {
                    self.call_sites[id].iter().for_each(|&point| push(1, point));
                }
            } else if let Op::Call(callee) = func[insts[index - 1]].op {
                push(CALL_LENGTH, (id, block, index - 1));
                if returned_from.insert(callee) {
                    let body = &self.module.funcs[callee];
                    for &exit in body.layout.iter().filter(|&&it| body.successors(it).is_empty()) {
                        push(1, (callee, exit, body[exit].insts.len() - 1));
                    }
                }
            } else {
                push(1, (id, block, index - 1));
            }
        }
        distances
    }

    /// Returns the results of comparisons whose branch dominates one of `targets`, or a call of a
    /// function that leads to one.
    fn find_required_results(&self, targets: &[ProgramPoint]) -> FxHashSet<(InstSite, bool)> {
        let mut blocks = SecondaryMap::<FuncId, Vec<Block>>::new();
        let mut worklist = targets.to_vec();
        while let Some((id, block, _)) = worklist.pop() {
            if blocks[id].is_empty() {
                worklist.extend(&self.call_sites[id]);
            }
            blocks[id].push(block);
        }
        let mut results = FxHashSet::default();
        for (id, blocks) in blocks.iter().filter(|(_, blocks)| !blocks.is_empty()) {
            let (func, cfg) = (&self.module.funcs[id], &self.cfgs[id]);
            let dominators = Dominators::new(func, cfg);
            let loops = Loops::new(func, cfg, &dominators);
            let mut dominating = EntitySet::new();
            for &block in blocks.iter().filter(|&&block| cfg.is_reachable(block)) {
                let mut ancestor = Some(block);
                while let Some(block) = ancestor.filter(|&block| dominating.insert(block)) {
                    ancestor = dominators.idom(block);
                }
            }
            for (comparison, user) in find_adjacent_def_use_pairs(func) {
                if func[user].op == Op::Assume {
                    results.insert(((id, comparison), true));
                }
                let Op::Branch(successors) = func[user].op else { continue };
                for (successor, result) in successors.into_iter().zip([true, false]) {
                    // A join block is also reached by the other result.
                    if let &[source] = cfg.predecessors(successor)
                        && dominating.contains(successor)
                        && loops.depth(successor) >= loops.depth(source)
                    {
                        results.insert(((id, comparison), result));
                    }
                }
            }
        }
        results
    }
}

fn list_points(module: &Module) -> impl Iterator<Item = ProgramPoint> {
    let blocks = module.funcs.iter().flat_map(|(id, func)| {
        func.layout.iter().map(move |&block| (id, block, func[block].insts.len()))
    });
    blocks.flat_map(|(id, block, inst_count)| (0..inst_count).map(move |index| (id, block, index)))
}

fn get_inst(module: &Module, (id, block, index): ProgramPoint) -> &InstData {
    let func = &module.funcs[id];
    &func[func[block].insts[index]]
}
