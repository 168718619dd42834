//! Live ranges of SSA variables, as intervals of program points numbered in reverse postorder.
//!
//! An instruction reads its operands at an even point and writes its result at the next point, so
//! `i` and `i.1` do not interfere in `i.1 = i + 1`. A live range is computed by path exploration: a
//! backward traversal from each use to the definition, in decreasing order of program point. If the
//! traversal exceeds its step limit, the variable is conservatively live at all remaining points.
//!
//! That would cover the tree of empty blocks through which `ssa` routes a wide join, and prevent all
//! coalescing there. But a parameter that such a block only forwards can always be coalesced with
//! the parameter that receives it, which interferes with every variable that is live through the
//! block. So a forwarded parameter is live only at an extra point, outside the numbering of the
//! instructions, which it shares with the other parameters and the operands of the block.

use std::ops::ControlFlow;

use cranelift_entity::SecondaryMap;
use imp_analysis::{ExplorationOrder, LivePoint, PathExplorer};
use imp_ir::{Block, Cfg, CsrMap, Function, Var};

use super::interval_set::IntervalSet;

/// The step limit for one variable is `BASE_STEP_LIMIT + STEP_LIMIT_PER_USE * use_count`.
const BASE_STEP_LIMIT: usize = 200;
const STEP_LIMIT_PER_USE: usize = 4;

/// Returns the target of `block`, if it has parameters and contains only a forward jump.
fn get_forwarding_target(func: &Function, cfg: &Cfg, block: Block) -> Option<Block> {
    match (func.successors(block), func.body(block), &func[block].params[..]) {
        (&[target], [], [_, ..]) if !cfg.is_cycle_header(target) => Some(target),
        _ => None,
    }
}

/// Returns each pair of a block parameter and a forwarded parameter: one of an empty predecessor,
/// whose only use is to be passed to it. The use lists must be up to date.
pub(super) fn find_forwarded_params(func: &Function, cfg: &Cfg) -> Vec<(Var, Var)> {
    let mut forwardings = Vec::new();
    let mut defining_blocks = SecondaryMap::<Var, Option<Block>>::new();
    for &block in &func.layout {
        let Some(target) = get_forwarding_target(func, cfg, block) else { continue };
        for &param in &func[block].params {
            defining_blocks[param] = Some(block);
        }
        for (&param, arg) in func[target].params.iter().zip(&func[func.terminator(block)].args) {
            if let Some(arg) = arg.var()
                && defining_blocks[arg] == Some(block)
                && func.count_uses(arg) == 1
            {
                forwardings.push((param, arg));
            }
        }
    }
    forwardings
}

/// The program points at which each variable is live.
pub(super) struct LiveRanges(SecondaryMap<Var, IntervalSet>);

impl LiveRanges {
    /// Computes the live ranges of the variables that are marked in `is_tracked`. The caller
    /// must merge each pair of `forwardings` before any other.
    pub fn new(
        func: &Function,
        cfg: &Cfg,
        is_tracked: &SecondaryMap<Var, bool>,
        forwardings: &[(Var, Var)],
    ) -> LiveRanges {
        let points = ProgramPoints::new(func, cfg, is_tracked);
        let mut cycles = CycleIntervals::new(cfg);
        let mut live_ranges = func.new_var_map(IntervalSet::default());
        // The order matters only if a traversal can stop early. A block has at most two edges.
        let may_exceed_limit = 2 * cfg.reverse_postorder().len() > BASE_STEP_LIMIT;
        let order = if may_exceed_limit {
            ExplorationOrder::LatestFirst
        } else {
            ExplorationOrder::DepthFirst
        };
        let mut explorer = PathExplorer::new(cfg, order);
        let mut intervals = Vec::new();
        for &(var, defining_block, definition) in points.definitions.iter().rev() {
            if let Some(end) = points.find_local_end(var, defining_block) {
                live_ranges[var] = IntervalSet::from_sorted(&[(definition, end)]);
                continue;
            }
            let step_limit = BASE_STEP_LIMIT + STEP_LIMIT_PER_USE * points.uses[var].len();
            let mut step_count = 0;
            let uses = points.uses[var].iter().copied();
            let _ = explorer.explore_live_range(var, [defining_block], uses, |block, point| {
                let end = points.get_number(block, point);
                if step_count > step_limit {
                    let last_block = cycles.find_last_block(defining_block, block);
                    let cycle_end = last_block.map_or(0, |last| points.block_ends[last]);
                    intervals.push((definition, end.max(cycle_end)));
                    return ControlFlow::Break(());
                }
                let start =
                    if block == defining_block { definition } else { points.block_starts[block] };
                match intervals.last_mut() {
                    Some(last) if last.0 == end => last.0 = start,
                    _ => intervals.push((start, end)),
                }
                step_count += 1;
                ControlFlow::Continue(())
            });
            intervals.push((definition, definition + 1));
            merge_adjacent_intervals(&mut intervals);
            live_ranges[var] = IntervalSet::from_sorted(&intervals);
            intervals.clear();
        }
        for &(_, forwarded) in forwardings {
            live_ranges[forwarded] = IntervalSet::default();
        }
        add_forwarding_points(func, cfg, points.end, &mut live_ranges);
        LiveRanges(live_ranges)
    }

    /// Merges the live range of `other` into that of `var` and returns `true`, unless they
    /// interfere.
    pub fn merge_if_disjoint(&mut self, var: Var, other: Var) -> bool {
        let (smaller, larger) =
            if self.0[var].len() < self.0[other].len() { (var, other) } else { (other, var) };
        if self.0[larger].intersects(&self.0[smaller]) {
            return false;
        }
        let mut merged = std::mem::take(&mut self.0[larger]);
        merged.insert_all(&std::mem::take(&mut self.0[smaller]));
        self.0[var] = merged;
        true
    }
}

/// Makes the parameters and operands of each forwarding block live at its extra point. Those points
/// are numbered from `first_point`.
fn add_forwarding_points(
    func: &Function,
    cfg: &Cfg,
    first_point: u32,
    live_ranges: &mut SecondaryMap<Var, IntervalSet>,
) {
    for (&block, point) in func.layout.iter().zip(first_point..) {
        if get_forwarding_target(func, cfg, block).is_some() {
            let extra_point = IntervalSet::from_sorted(&[(point, point + 1)]);
            for var in func[func.terminator(block)].uses().chain(func[block].params.iter().copied())
            {
                if !live_ranges[var].intersects(&extra_point) {
                    live_ranges[var].insert_all(&extra_point);
                }
            }
        }
    }
}

/// Sorts `intervals` and merges those that overlap or are adjacent.
fn merge_adjacent_intervals(intervals: &mut Vec<(u32, u32)>) {
    // The traversal goes backward, so they are nearly in descending order.
    intervals.reverse();
    intervals.sort_unstable_by_key(|&(start, _)| start);
    intervals.dedup_by(|&mut (next_start, next_end), (_, end)| {
        let is_adjacent = next_start <= *end;
        if is_adjacent {
            *end = next_end.max(*end);
        }
        is_adjacent
    });
}

/// The cycles that start after a given block, as intervals of reverse-postorder indices from the
/// target of a retreating edge to its source. Overlapping intervals are merged.
///
/// A variable is live only after its definition, so no other cycle extends its live range.
struct CycleIntervals<'a> {
    cfg: &'a Cfg,
    /// The first and last index of each interval, latest interval first.
    intervals: Vec<(usize, usize)>,
    /// The cycles that start at this index or later have been added.
    first_added_index: usize,
}

impl<'a> CycleIntervals<'a> {
    fn new(cfg: &'a Cfg) -> Self {
        let first_added_index = cfg.reverse_postorder().len();
        CycleIntervals { cfg, intervals: Vec::new(), first_added_index }
    }

    /// Returns a block such that no later one reaches `block` without passing through
    /// `defining_block` or an earlier block, or `None` if no cycle after `defining_block` spans
    /// `block`. Successive calls must not have a later `defining_block`.
    fn find_last_block(&mut self, defining_block: Block, block: Block) -> Option<Block> {
        let (cfg, order) = (self.cfg, self.cfg.reverse_postorder());
        while self.first_added_index > cfg.rpo_index(defining_block) + 1 {
            self.first_added_index -= 1;
            let first = self.first_added_index;
            let sources =
                cfg.predecessors(order[first]).iter().map(|&source| cfg.rpo_index(source));
            let Some(mut last) = sources.max().filter(|&last| last >= first) else { continue };
            while let Some((_, inner_last)) = self.intervals.pop_if(|inner| inner.0 <= last) {
                last = last.max(inner_last);
            }
            self.intervals.push((first, last));
        }
        let index = cfg.rpo_index(block);
        let later_count = self.intervals.partition_point(|&(first, _)| first > index);
        let &(_, last) = self.intervals.get(later_count)?;
        (index <= last).then(|| order[last])
    }
}

/// The program points of the blocks, definitions and uses of a function.
struct ProgramPoints {
    block_starts: SecondaryMap<Block, u32>,
    block_ends: SecondaryMap<Block, u32>,
    /// The point after the last block.
    end: u32,
    /// Each variable with its defining block and point, in increasing order of that point.
    definitions: Vec<(Var, Block, u32)>,
    /// For each use of a variable, its block and the point just after it.
    uses: CsrMap<Var, (Block, LivePoint)>,
}

impl ProgramPoints {
    /// Numbers the instructions of `func`. Only the variables in `is_tracked` are recorded.
    fn new(func: &Function, cfg: &Cfg, is_tracked: &SecondaryMap<Var, bool>) -> ProgramPoints {
        let mut block_starts = func.new_block_map(0);
        let mut block_ends = func.new_block_map(0);
        let mut definitions = Vec::with_capacity(func.var_count());
        let mut uses = Vec::with_capacity(2 * func.var_count());
        let mut point = 0;
        for &block in cfg.reverse_postorder() {
            block_starts[block] = point;
            let params = if block == func.entry() { &func.params[..] } else { &func[block].params };
            for &param in params.iter().filter(|&&param| is_tracked[param]) {
                definitions.push((param, block, point));
            }
            for &inst in &func[block].insts {
                point += 2;
                for var in func[inst].uses().filter(|&var| is_tracked[var]) {
                    uses.push((var, (block, LivePoint::Use(point + 1))));
                }
                if let Some(dest) = func[inst].dest.filter(|&dest| is_tracked[dest]) {
                    definitions.push((dest, block, point + 1));
                }
            }
            point += 2;
            block_ends[block] = point;
        }
        ProgramPoints {
            block_starts,
            block_ends,
            end: point,
            definitions,
            uses: CsrMap::new(func.var_count(), &uses),
        }
    }

    /// Returns the point after the last use of `var`, if it has uses and all are in `block`.
    fn find_local_end(&self, var: Var, block: Block) -> Option<u32> {
        let &(_, last_use) = self.uses[var].last()?;
        let is_local = self.uses[var].iter().all(|&(use_block, _)| use_block == block);
        is_local.then(|| self.get_number(block, last_use))
    }

    fn get_number(&self, block: Block, point: LivePoint) -> u32 {
        match point {
            LivePoint::Entry => self.block_starts[block],
            LivePoint::Use(number) => number,
            LivePoint::Exit => self.block_ends[block],
        }
    }
}
