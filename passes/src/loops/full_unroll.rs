//! Full unrolling of loops with a small constant trip count. Requires SSA form.
//!
//! ```text
//! i = 0                              i = 0
//! while i < 3 { body; i++ }    =>    body; i++; body; i++; body; i++
//! ```
//!
//! Every iteration is cloned without the counted exit branch. Any other exit edge is cloned with
//! the body. The original loop remains only to execute the instructions up to its exit branch.
//!
//! The size limit applies to the code that remains after constant propagation, which the pass
//! estimates by simulating the iterations. So a large loop that branches on its counter is
//! unrolled, and so is an outer loop whose counter determines the trip counts of its inner loops.

use cranelift_entity::EntitySet;
use imp_ir::{Block, Const, Function, InstData, Op, Operand, Var, arith};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::counted_loop::{
    CountedLoop, count_insts_except_jumps, ensure_preheaders, find_counted_loops,
};
use crate::{Change, Context, ssa};

/// Maximum instruction count of a fully unrolled loop, after constant propagation.
const MAX_FOLDED_SIZE: usize = 160;

/// Maximum number of instructions cloned for one loop.
const MAX_CLONED_SIZE: usize = 1_536;

/// Maximum trip count of a loop that is fully unrolled.
const MAX_TRIP_COUNT: usize = 64;

/// At least this fraction of the cloned instructions is charged to the code-growth budget, because
/// even those that fold take compile time.
const MIN_CHARGE_DIVISOR: usize = 16;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let mut selected = Vec::new();
    let mut selected_ids = EntitySet::new();
    for counted in find_counted_loops(func, cx, MAX_CLONED_SIZE / 4, 1) {
        let children = cx.loops(func).children(counted.id());
        let Some(trip_count) = counted.trip_count else { continue };
        if trip_count > MAX_TRIP_COUNT || children.iter().any(|&id| selected_ids.contains(id)) {
            continue;
        }
        let cloned_size = trip_count * counted.inst_count;
        let Some(size) = estimate_folded_size(func, cx, &counted) else { continue };
        if cloned_size > MAX_CLONED_SIZE {
            continue;
        }
        // The inner loops of a nest fold only if a later run unrolls them, which takes `size` again.
        let inner_blocks = children.iter().map(|&child| cx.loops(func).own_blocks(child));
        let inner_size: usize =
            inner_blocks.map(|blocks| count_insts_except_jumps(func, blocks)).sum();
        let charge = size.max(trip_count * inner_size).max(cloned_size / MIN_CHARGE_DIVISOR);
        if !children.is_empty() && charge + size > cx.growth_budget() {
            cx.report_exhausted_budget(counted.span(func));
        } else if cx.try_consume_growth_budget(counted.span(func), charge) {
            selected_ids.insert(counted.id());
            selected.push((counted, trip_count));
        }
    }
    if selected.is_empty() {
        return Change::None;
    }
    let preheaders = ensure_preheaders(func, cx, selected.iter().map(|(counted, _)| counted.id()));
    for ((counted, trip_count), preheader) in selected.into_iter().zip(preheaders) {
        cx.emit_remark(counted.span(func), || {
            format!("fully unrolled this loop, with trip count {trip_count}")
        });
        let first_iteration = counted.clone_iterations(func, trip_count, counted.header());
        func.redirect_edge(preheader, counted.header(), first_iteration);
        counted.force_exit(func);
    }
    ssa::repair_ssa(func);
    Change::Cfg
}

/// The value of each parameter of a block, if all the edges taken so far pass the same constant.
type KnownArgs = SmallVec<[Option<Const>; 4]>;

/// Returns the number of instructions without a constant result that all iterations of the loop
/// can reach, or `None` if the loop exceeds a size limit.
fn estimate_folded_size(func: &Function, cx: &Context, counted: &CountedLoop) -> Option<usize> {
    let (cfg, loops, header) = (cx.cfg(func), cx.loops(func), counted.header());
    let mut simulation =
        Simulation { func, constants: FxHashMap::default(), reached: FxHashMap::default() };
    for entry in loops.entries(counted.id(), cfg) {
        simulation.take_edges(&func[func.terminator(entry)], &[header]);
    }
    let (mut cloned_size, mut folded_size) = (0, 0);
    // The next iteration starts when no other block is pending.
    while let Some(block) = simulation
        .reached
        .keys()
        .copied()
        .min_by_key(|&block| (block == header, cfg.rpo_index(block)))
    {
        cloned_size += func[block].insts.len();
        folded_size += simulation.visit_block(block);
        simulation.reached.retain(|&block, _| loops.contains(counted.id(), block));
        if folded_size > MAX_FOLDED_SIZE || cloned_size > MAX_CLONED_SIZE {
            return None;
        }
    }
    Some(folded_size)
}

/// Constant propagation through consecutive iterations of a loop.
struct Simulation<'a> {
    func: &'a Function,
    constants: FxHashMap<Var, Option<Const>>,
    /// The blocks that an edge has reached since their last visit.
    reached: FxHashMap<Block, KnownArgs>,
}

impl Simulation<'_> {
    fn get_constant(&self, operand: Operand) -> Option<&Const> {
        match operand {
            Operand::Const(id) => Some(&self.func[id]),
            Operand::Var(var) => self.constants.get(&var)?.as_ref(),
        }
    }

    /// Returns the result of `data`, if it is a constant that fits in a machine word.
    fn evaluate(&self, data: &InstData) -> Option<Const> {
        let args: Option<SmallVec<[&Const; 2]>> =
            data.args.iter().map(|&arg| self.get_constant(arg)).collect();
        let is_word = |value: &Const| !matches!(value, Const::Int(_)) || value.as_i64().is_some();
        let args = args.filter(|args| args.iter().all(|arg| is_word(arg)))?;
        arith::evaluate(data.op, &args)?.ok().filter(is_word)
    }

    fn take_edges(&mut self, terminator: &InstData, targets: &[Block]) {
        let args: KnownArgs =
            terminator.args.iter().map(|&arg| self.get_constant(arg).cloned()).collect();
        for &target in targets {
            let known_args = self.reached.entry(target).or_insert_with(|| args.clone());
            for (known, arg) in known_args.iter_mut().zip(&args) {
                known.take_if(|known| arg.as_ref() != Some(known));
            }
        }
    }

    /// Returns the number of instructions of `block` that remain in the current iteration.
    fn visit_block(&mut self, block: Block) -> usize {
        let func = self.func;
        let args = self.reached.remove(&block).expect("only a reached block is visited");
        self.constants.extend(func[block].params.iter().copied().zip(args));
        let mut size = 0;
        for data in func.body(block).iter().map(|&inst| &func[inst]) {
            let result = self.evaluate(data);
            size += usize::from(result.is_none());
            self.constants.extend(data.dest.map(|dest| (dest, result)));
        }
        let terminator = &func[func.terminator(block)];
        let mut targets = func.successors(block);
        if let Op::Branch(_) = terminator.op {
            match self.get_constant(terminator.args[0]) {
                Some(Const::Bool(true)) => targets = &targets[..1],
                Some(_) => targets = &targets[1..],
                None => size += 1,
            }
        }
        self.take_edges(terminator, targets);
        size
    }
}
