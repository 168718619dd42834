//! Merges variables that have the same stem and are never live at the same point.
//!
//! ```text
//! x.1 := x + 1;  x.2 := x.1 * 2        =>        x := x + 1;  x := x * 2
//! ```
//!
//! This is register allocation by first fit, with one set of registers for each stem. It undoes the
//! renaming of SSA form, and makes a name independent of the numbering of other variables.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_analysis::{ExplorationOrder, LivePoint, PathExplorer};
use imp_ir::{Block, Cfg, CsrMap, Function, Op, Symbol, Type, Var};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::nesting::FunctionTypes;
use crate::imp::write::graph::Graph;
use crate::imp::write::results::ResultVariable;
use crate::imp::write::typing::DeclaredType;

/// Maximum number of merged variables that one variable is tested against.
const MAX_REGISTERS_PER_STEM: usize = 32;

/// The number of blocks that liveness analysis may visit for each program point, and in addition.
/// The variables that remain after that keep names of their own.
const STEPS_PER_POINT: usize = 20;
const BASE_STEPS: usize = 100_000;

/// Renames each variable of `graph` to the first of those that it is merged with. The parameters
/// and `results` are never renamed, and `excluded` are never merged.
pub(in crate::imp::write) fn coalesce_vars(
    graph: &mut Graph,
    types: FunctionTypes,
    results: &[ResultVariable],
    excluded: &EntitySet<Var>,
) {
    let cfg = Cfg::new(graph.func);
    let mut liveness = Liveness::new(graph, &cfg);
    let func = &*graph.func;
    let mut pinned = func.params.clone();
    for result in results {
        if let &ResultVariable::Local(var) = result {
            pinned.push(var);
        }
    }
    let mut stems = SecondaryMap::<Var, Option<Symbol>>::new();
    for &block in func.layout.iter().filter(|&&it| graph.get_terminator(it) == Op::Return) {
        for (value, &result) in graph.nodes[block].exit.args().iter().zip(results) {
            // A temporary that becomes a result takes the name of that.
            if let (Some(var), ResultVariable::Local(result)) = (value.var(), result)
                && func[var].name.is_temporary()
            {
                stems[var].get_or_insert(func[result].name.stem);
            }
        }
    }

    let mut groups = IndexMap::<Symbol, Vec<Var>, FxBuildHasher>::default();
    let mut is_grouped = excluded.clone();
    let mut others = std::mem::take(&mut liveness.vars);
    others.sort_by_key(|&var| func[var].name.number != 0);
    for var in pinned.iter().copied().chain(others).filter(|&var| is_grouped.insert(var)) {
        groups.entry(stems[var].unwrap_or(func[var].name.stem)).or_default().push(var);
    }
    let mut is_pinned = EntitySet::new();
    is_pinned.extend(pinned);
    let mut leaders = SecondaryMap::<Var, Option<Var>>::new();
    for group in groups.into_values().filter(|group| group.len() > 1) {
        let mut registers: Vec<Register> = Vec::new();
        for var in group {
            let Some(intervals) = liveness.compute_intervals(var) else { continue };
            let ty = match func[var].ty {
                Type::Array(_) if !intervals.is_empty() => types.get_var_type(func, var),
                ty => DeclaredType::Plain(ty),
            };
            let accepts =
                |it: &Register| !is_pinned.contains(var) && it.accepts(func, ty, &intervals);
            let index = registers.iter().position(accepts).unwrap_or_else(|| {
                registers.truncate(MAX_REGISTERS_PER_STEM);
                registers.push(Register { leader: var, ty, intervals: BTreeMap::new() });
                registers.len() - 1
            });
            leaders[var] = Some(registers[index].leader);
            registers[index].insert(ty, intervals);
        }
    }
    let rename = |var: Var| leaders[var].unwrap_or(var);
    for &block in &graph.func.layout {
        for (dest, expr) in graph.nodes[block].list_roots() {
            dest.into_iter().for_each(|dest| *dest = rename(*dest));
            expr.rename_vars(&rename);
        }
    }
}

/// A set of merged variables.
struct Register {
    leader: Var,
    ty: DeclaredType,
    /// The end of each interval in which one of the variables is live, by its start.
    intervals: BTreeMap<u32, u32>,
}

impl Register {
    fn accepts(&self, func: &Function, ty: DeclaredType, intervals: &[Range<u32>]) -> bool {
        use DeclaredType::Plain;
        let is_compatible = match (self.ty, ty) {
            // A result that is not assigned yet has no element type.
            (Plain(Type::Array(_)), DeclaredType::Pattern(_)) => self.intervals.is_empty(),
            (Plain(Type::Any), Plain(Type::Int | Type::Bool))
            | (Plain(Type::Int | Type::Bool), Plain(Type::Any)) => {
                !func[self.leader].name.is_temporary()
            }
            (own, other) => own == other,
        };
        let overlaps = |interval: &Range<u32>| {
            let previous = self.intervals.range(..interval.end).next_back();
            previous.is_some_and(|(_, &end)| end > interval.start)
        };
        is_compatible && !intervals.iter().any(overlaps)
    }

    fn insert(&mut self, ty: DeclaredType, intervals: Vec<Range<u32>>) {
        if self.intervals.is_empty() {
            self.ty = ty;
        }
        self.intervals.extend(intervals.into_iter().map(|it| (it.start, it.end)));
    }
}

/// A read or an assignment. A statement reads at one point, and assigns at the next.
#[derive(Clone, Copy)]
struct Occurrence {
    block: Block,
    point: u32,
    is_definition: bool,
}

struct Liveness<'a> {
    explorer: PathExplorer<'a>,
    /// The variables, in order of first occurrence.
    vars: Vec<Var>,
    occurrences: CsrMap<Var, Occurrence>,
    block_points: SecondaryMap<Block, Range<u32>>,
    remaining_steps: usize,
}

impl<'a> Liveness<'a> {
    fn new(graph: &mut Graph, cfg: &'a Cfg) -> Self {
        let on_entry = Occurrence { block: graph.func.entry(), point: 0, is_definition: true };
        let mut occurrences: Vec<_> = graph.func.params.iter().map(|&it| (it, on_entry)).collect();
        let mut block_points = SecondaryMap::new();
        let mut point = 0;
        for &block in cfg.reverse_postorder() {
            let start = point;
            for (dest, expr) in graph.nodes[block].list_roots() {
                let read = Occurrence { block, point: point + 1, is_definition: false };
                expr.visit_vars(&mut |var| occurrences.push((var, read)));
                point += 2;
                let definition = Occurrence { block, point, is_definition: true };
                occurrences.extend(dest.map(|&mut dest| (dest, definition)));
            }
            point += 1;
            block_points[block] = start..point;
        }
        let mut seen = EntitySet::new();
        Liveness {
            explorer: PathExplorer::new(cfg, ExplorationOrder::DepthFirst),
            vars: occurrences.iter().map(|&(var, _)| var).filter(|&var| seen.insert(var)).collect(),
            occurrences: CsrMap::new(graph.func.var_count(), &occurrences),
            block_points,
            remaining_steps: BASE_STEPS + STEPS_PER_POINT * point as usize,
        }
    }

    /// Returns the disjoint intervals in which `var` is live, unless that exhausts the step budget.
    fn compute_intervals(&mut self, var: Var) -> Option<Vec<Range<u32>>> {
        let occurrences = &self.occurrences[var];
        let (mut intervals, mut exposed_uses) = (Vec::new(), Vec::new());
        for in_block in occurrences.chunk_by(|a, b| a.block == b.block) {
            let mut previous = self.block_points[in_block[0].block].start;
            for &Occurrence { point, is_definition, .. } in in_block {
                intervals.push(if is_definition { point } else { previous }..point + 1);
                previous = point;
            }
            if !in_block[0].is_definition {
                exposed_uses.push((in_block[0].block, LivePoint::Entry));
            }
        }
        let def_blocks = occurrences.iter().filter(|it| it.is_definition).map(|it| it.block);
        let result =
            self.explorer.explore_live_range(var, def_blocks, exposed_uses, |block, point| {
                if point == LivePoint::Exit {
                    let Range { start, end } = self.block_points[block];
                    let earlier = &occurrences[..occurrences.partition_point(|it| it.point < end)];
                    intervals.push(earlier.last().map_or(start, |last| last.point.max(start))..end);
                }
                self.remaining_steps = self.remaining_steps.saturating_sub(1);
                if self.remaining_steps == 0 {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
        intervals.sort_unstable_by_key(|interval| interval.start);
        intervals.dedup_by(|next, interval| {
            let is_adjacent = next.start <= interval.end;
            if is_adjacent {
                interval.end = interval.end.max(next.end);
            }
            is_adjacent
        });
        result.is_continue().then_some(intervals)
    }
}
