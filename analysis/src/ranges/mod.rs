//! Value-range analysis of a function in SSA form, by dominator-tree walks that refine intervals at
//! each branch.
//!
//! A walk reaches a loop header before its back edges. The first walk assumes nothing about them.
//! Later walks use its results, and optimistically assume that an induction variable is monotonic.
//! An assumption that the back edges do not confirm, as when an `i64` may wrap, is retracted. So a
//! function takes two or three walks, whatever its loop depth.

mod environment;

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use imp_ir::{Block, Cfg, Dominators, Function, Inst, Op, Operand, Type, Var};
use rustc_hash::FxHashMap;

use self::environment::Environment;
use crate::chains::Chains;
use crate::interval::{Interval, OrderingSet};

/// From the walk with this index on, a refuted assumption retracts all assumptions.
const RETRACT_ALL_WALK_INDEX: usize = 2;

/// The value ranges of a function, and the facts that follow from them.
#[derive(Default)]
pub struct Ranges {
    /// The interval of each variable at its definition.
    intervals: Vec<Interval>,
    /// The branches, `assert`s and `assume`s whose condition is constant, with its value.
    pub constant_conditions: Vec<(Inst, bool)>,
    /// The divisions and array reads that cannot trap.
    pub non_trapping: EntitySet<Inst>,
    /// The edges that determine the branch at the end of their target, as (target, source,
    /// condition value).
    pub threadable_edges: Vec<(Block, Block, bool)>,
}

impl Ranges {
    /// Analyses `func`, which is in SSA form.
    pub fn new(func: &Function, cfg: &Cfg, dominators: &Dominators, chains: &Chains) -> Ranges {
        let mut assumptions = LoopAssumptions::new(func, cfg, chains);
        for walk_index in 0.. {
            let mut walk = RangeWalk {
                func,
                cfg,
                environment: Environment::new(func, chains),
                result: Ranges::default(),
                is_reached: func.new_block_map(false),
                lengths: FxHashMap::default(),
                assumptions: &mut assumptions,
            };
            for &block in dominators.preorder() {
                walk.visit_block(block, dominators.depth(block));
            }
            let result = Ranges { intervals: walk.environment.into_intervals(), ..walk.result };
            if assumptions.is_first_walk {
                assumptions.is_first_walk = false;
            } else if !assumptions.retract_refuted(walk_index >= RETRACT_ALL_WALK_INDEX) {
                return result;
            }
        }
        unreachable!("with no assumptions left, none can be refuted")
    }

    /// The interval of `operand` at its definition.
    pub fn interval(&self, func: &Function, operand: Operand) -> Interval {
        match operand {
            Operand::Var(var) => self.intervals[var.index()],
            Operand::Const(id) => Interval::from_constant(&func[id]),
        }
    }
}

/// The facts and assumptions about the block parameters that receive values along retreating edges.
#[derive(Default)]
struct LoopAssumptions {
    /// The intervals that retreating edges carried in the first walk, which are sound bounds.
    back_edge_intervals: FxHashMap<Var, Interval>,
    /// The assumed orderings of each parameter relative to its value on loop entry, and the
    /// interval that follows from them in the current walk.
    monotonicity: FxHashMap<Var, (OrderingSet, Interval)>,
    /// Whether this is the first walk of a function that has a cycle.
    is_first_walk: bool,
    refuted: Vec<Var>,
}

impl LoopAssumptions {
    fn new(func: &Function, cfg: &Cfg, chains: &Chains) -> LoopAssumptions {
        let mut assumptions = LoopAssumptions::default();
        let mut loop_param_count = 0;
        for &from in cfg.reverse_postorder() {
            let jump = &func[func.terminator(from)];
            let Op::Jump(to) = jump.op else { continue };
            if cfg.rpo_index(from) < cfg.rpo_index(to) {
                continue;
            }
            assumptions.is_first_walk = true;
            loop_param_count += jump.args.len();
            for (&param, &arg) in func[to].params.iter().zip(&jump.args) {
                if let Some((base, step)) = chains.match_constant_offset(func, arg)
                    && base == param.into()
                {
                    let excluded = if step > 0 { OrderingSet::LESS } else { OrderingSet::GREATER };
                    assumptions.monotonicity.insert(param, (!excluded, Interval::ALL));
                }
            }
        }
        assumptions.back_edge_intervals.reserve(loop_param_count);
        assumptions
    }

    /// Retracts the refuted assumptions, or all of them if `retract_all`. Returns whether any was
    /// refuted.
    fn retract_refuted(&mut self, retract_all: bool) -> bool {
        let was_refuted = !self.refuted.is_empty();
        for param in self.refuted.drain(..) {
            self.monotonicity.remove(&param);
        }
        if retract_all {
            self.monotonicity.clear();
        }
        was_refuted
    }

    /// Returns the assumed interval of `param`, whose interval on loop entry is `on_entry`.
    fn assume_interval(&mut self, param: Var, ty: Type, on_entry: Interval) -> Interval {
        if self.is_first_walk {
            return Interval::from_type(ty);
        }
        let proved = self
            .back_edge_intervals
            .get(&param)
            .map_or(on_entry, |&on_back_edges| on_entry.join(on_back_edges));
        let Some((orderings, assumed)) = self.monotonicity.get_mut(&param) else { return proved };
        *assumed = proved.restrict(*orderings, on_entry).unwrap_or(proved);
        *assumed
    }

    fn record_back_edge(&mut self, param: Var, incoming: Interval) {
        if self.is_first_walk {
            let known = self.back_edge_intervals.entry(param).or_insert(incoming);
            *known = known.join(incoming);
        } else if let Some((_, assumed)) = self.monotonicity.get(&param)
            && !assumed.contains(incoming)
        {
            self.refuted.push(param);
        }
    }
}

struct RangeWalk<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    environment: Environment<'a>,
    result: Ranges,
    /// Whether a jump to each block has been visited. Until the block itself is, the environment
    /// has the join of the arguments so far for each of its parameters.
    is_reached: SecondaryMap<Block, bool>,
    /// For each array, the latest operand that equals its length.
    lengths: FxHashMap<Operand, Operand>,
    assumptions: &'a mut LoopAssumptions,
}

impl RangeWalk<'_> {
    fn visit_block(&mut self, block: Block, depth: usize) {
        let RangeWalk { func, cfg, .. } = *self;
        self.environment.enter_scope(depth);
        if let &[only] = cfg.predecessors(block) {
            self.environment.assume_edge(only, block);
        }
        if cfg.is_cycle_header(block) {
            for &param in &func[block].params {
                let on_entry = self.environment.interval(param.into());
                let interval = self.assumptions.assume_interval(param, func[param].ty, on_entry);
                self.environment.define_var(param, interval);
            }
        }
        for &inst in &func[block].insts {
            self.visit_inst(inst);
        }
        for &next in func.successors(block) {
            self.propagate_block_args(block, next);
            if !self.assumptions.is_first_walk {
                self.find_threadable_edge(block, next, depth);
            }
        }
    }

    #[inline]
    fn visit_inst(&mut self, inst: Inst) {
        let (data, environment) = (&self.func[inst], &mut self.environment);
        if let Some(dest) = data.dest
            && let ty @ (Type::Int | Type::I64 | Type::Bool) = self.func[dest].ty
        {
            environment.define_var(
                dest,
                environment.evaluate(inst, ty, |arg| (arg, environment.interval(arg))),
            );
        }
        match (data.op, &data.args[..], data.dest) {
            (Op::Branch(_) | Op::Assert | Op::Assume, &[condition @ Operand::Var(_)], _) => {
                if let Some(value) = environment.interval(condition).as_singleton() {
                    self.result.constant_conditions.push((inst, value == 1));
                }
                if !data.op.is_terminator() {
                    environment.assume(condition, true);
                }
            }
            (Op::Div | Op::Rem, &[_, divisor @ Operand::Var(_)], _)
                if !environment.interval(divisor).contains(Interval::singleton(0)) =>
            {
                self.result.non_trapping.insert(inst);
            }
            (Op::NewArray, &[size], Some(array)) => {
                self.lengths.insert(array.into(), size);
            }
            (Op::Length, &[array], Some(length)) => {
                self.lengths.insert(array, length.into());
            }
            (Op::Index, &[array, index], _) if self.is_in_bounds(array, index) => {
                self.result.non_trapping.insert(inst);
            }
            _ => {}
        }
    }

    /// Whether `0 <= index < len(array)` is proved. The recorded length may be defined in a block
    /// that does not dominate this one. That is sound: no comparison with it is then in scope.
    fn is_in_bounds(&self, array: Operand, index: Operand) -> bool {
        let Some(&length) = self.lengths.get(&array) else { return false };
        let interval = self.environment.interval(index);
        let orderings = self.environment.orderings(index, length)
            & interval.orderings(self.environment.interval(length));
        interval.low >= 0 && orderings == OrderingSet::LESS
    }

    fn propagate_block_args(&mut self, from: Block, to: Block) {
        let RangeWalk { func, cfg, .. } = *self;
        let is_retreating = cfg.rpo_index(to) <= cfg.rpo_index(from);
        let is_first_edge = !std::mem::replace(&mut self.is_reached[to], true);
        for (&param, &arg) in func[to].params.iter().zip(&func[func.terminator(from)].args) {
            let incoming = self.environment.interval(arg);
            if is_retreating {
                self.assumptions.record_back_edge(param, incoming);
            } else if is_first_edge {
                self.environment.define_var(param, incoming);
            } else {
                let known = self.environment.interval(param.into());
                self.environment.define_var(param, known.join(incoming));
            }
        }
    }

    fn find_threadable_edge(&mut self, from: Block, to: Block, depth: usize) {
        let branch = &self.func[self.func.terminator(to)];
        let is_join = self.cfg.predecessors(to).len() > 1;
        if is_join
            && matches!(branch.op, Op::Branch(_))
            && self.cfg.rpo_index(from) < self.cfg.rpo_index(to)
        {
            self.environment.enter_scope(depth + 1);
            self.environment.assume_edge(from, to);
            if let Some(value) =
                self.environment.interval_on_edge(branch.args[0], from, to).as_singleton()
            {
                self.result.threadable_edges.push((to, from, value == 1));
            }
        }
    }
}
