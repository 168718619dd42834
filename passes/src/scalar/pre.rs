//! Partial-redundancy elimination (PRE). The placement is that of lazy code motion (Knoop, Rüthing
//! and Steffen, 1992), found by a backward search from each expression, with phi translation as in
//! GVN-PRE (VanDrunen and Hosking, 2004). Requires SSA form.
//!
//! ```text
//! a: s = x * y; goto c(x)            a: s = x * y; goto c(x, s)
//! b: goto c(z)                 =>    b: u = z * y; goto c(z, u)
//! c(v): t = v * y                    c(v, w): t = w
//! ```
//!
//! The search passes through the blocks in which the expression is anticipated: every path from
//! them computes it. If it is available on some edges into that region, it is inserted on the
//! others, as late as possible. So no path executes more operations than before. Nothing is
//! inserted on a back edge, and an operation that may trap does not move across an observable side
//! effect. A sum that folds on an edge, as `x + v` does where `v` is 0, counts as available.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use imp_analysis::{Chains, ExpressionTable, Value, is_repeatable};
use imp_ir::{Args, Block, Cfg, Const, Effects, Function, Inst, InstData, Op, Operand, Var, arith};
use rustc_hash::FxHashMap;

use crate::{Change, Context, ssa};

/// The search does not pass through a block with more predecessors than this.
const MAX_PREDECESSORS: usize = 4;

/// Maximum number of blocks that the search for one instruction passes through.
const MAX_SEARCHED_BLOCKS: usize = 8;

/// Maximum instruction count of a block that an operation which may trap is moved across.
const MAX_CROSSED_INSTS: usize = 32;

/// Maximum number of occurrences of one expression examined per availability query.
const MAX_OCCURRENCES_SCANNED: usize = 8;

/// The value of an expression on the edge from `source` to `target`.
struct EdgeValue {
    source: Block,
    target: Block,
    origin: Origin,
}

enum Origin {
    /// The expression is available in this operand.
    Available(Operand),
    /// The phi-translated operands fold to this constant.
    Constant(Const),
    /// The expression must be inserted on the edge, with these phi-translated operands.
    Missing(Args),
}

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let redundancies = find_redundancies(func, cx);
    if redundancies.is_empty() {
        return Change::None;
    }
    let mut edge_blocks = FxHashMap::default();
    for (inst, edge_values) in redundancies {
        let InstData { op, dest, span, .. } = func[inst];
        cx.emit_remark(span, || "eliminated a partially redundant expression".into());
        // Every edge assigns one variable. SSA repair inserts the phis.
        let var = func.clone_var(dest.expect("a redundant instruction has a result"));
        for EdgeValue { source, target, origin } in edge_values {
            let edge_block = *edge_blocks
                .entry((source, target))
                .or_insert_with(|| func.split_predecessors(&[source], target));
            let assignment = match origin {
                Origin::Available(value) => func.create_copy(var, value, span),
                Origin::Constant(value) => {
                    let value = func.constant(value);
                    func.create_copy(var, value, span)
                }
                Origin::Missing(args) => {
                    func.create_inst(InstData::new(op, Some(var), &args, span))
                }
            };
            func.insert_before_terminator(edge_block, assignment);
        }
        func[inst].replace(Op::Copy, &[var.into()]);
    }
    ssa::repair_ssa(func);
    Change::Cfg
}

/// Returns each partially redundant instruction, with its value on the edges into its region.
fn find_redundancies(func: &Function, cx: &Context) -> Vec<(Inst, Vec<EdgeValue>)> {
    let (cfg, dominators) = (cx.cfg(func), cx.dominators(func));
    let mut occurrences = Occurrences {
        latest: ExpressionTable::new(func, cx.scratch),
        previous: SecondaryMap::with_capacity(func.inst_count()),
    };
    let mut redundancies = Vec::new();
    let mut search_block = |occurrences: &Occurrences, block: Block| {
        let mut follows_side_effect = false;
        for &inst in func.body(block) {
            let effects = cx.effects(func, inst);
            if func[inst].dest.is_some() && is_repeatable(func, cx, inst) {
                let search = Search::new(func, cx, occurrences, inst, follows_side_effect);
                redundancies.extend(search.find_edge_values().map(|values| (inst, values)));
            }
            follows_side_effect |= effects.intersects(Effects::OBSERVABLE);
        }
    };
    for &block in dominators.preorder() {
        if cfg.predecessors(block).len() > 1 && !cfg.is_cycle_header(block) {
            search_block(&occurrences, block);
        }
        for &inst in func.body(block).iter().filter(|&&inst| is_repeatable(func, cx, inst)) {
            occurrences.previous[inst] = occurrences.latest.insert(func, inst).into();
        }
    }
    // Loop headers come last, because a back edge makes the expressions of the loop body available.
    for &block in dominators.preorder().iter().filter(|&&block| cfg.is_cycle_header(block)) {
        search_block(&occurrences, block);
    }
    redundancies
}

/// The instructions that compute each expression, as linked lists.
struct Occurrences<'a> {
    /// The head of each list: the most recently recorded occurrence.
    latest: ExpressionTable<'a>,
    /// For each occurrence, the one recorded before it.
    previous: SecondaryMap<Inst, PackedOption<Inst>>,
}

/// The backward search from one instruction.
struct Search<'a> {
    func: &'a Function,
    cx: &'a Context<'a>,
    cfg: &'a Cfg,
    chains: &'a Chains,
    occurrences: &'a Occurrences<'a>,
    inst: Inst,
    /// The block of `inst`.
    start: Block,
    is_pure: bool,
    /// Whether the expression may be computed before `start`.
    may_insert: bool,
    edge_values: Vec<EdgeValue>,
    /// The blocks at whose start `edge_values` provide the expression, with its operands there.
    covered_blocks: Vec<(Block, Args)>,
    remaining_blocks: usize,
}

impl<'a> Search<'a> {
    fn new(
        func: &'a Function,
        cx: &'a Context<'a>,
        occurrences: &'a Occurrences<'a>,
        inst: Inst,
        follows_side_effect: bool,
    ) -> Self {
        let chains = cx.chains(func);
        let is_pure = cx.effects(func, inst).is_pure();
        Search {
            func,
            cx,
            cfg: cx.cfg(func),
            chains,
            occurrences,
            inst,
            start: chains.defining_block(func, Value::Inst(inst)),
            is_pure,
            may_insert: is_pure || !follows_side_effect,
            edge_values: Vec::new(),
            covered_blocks: Vec::new(),
            remaining_blocks: MAX_SEARCHED_BLOCKS,
        }
    }

    /// Returns the value of the expression on each edge into its region, if it is partially
    /// redundant.
    fn find_edge_values(mut self) -> Option<Vec<EdgeValue>> {
        let InstData { ref args, span, .. } = self.func[self.inst];
        if !self.try_cover_block(self.start, args) {
            return None;
        }
        let is_missing = |value: &&EdgeValue| matches!(value.origin, Origin::Missing(_));
        let growth = self.edge_values.iter().filter(is_missing).count().saturating_sub(1);
        self.cx.try_consume_growth_budget(span, growth).then_some(self.edge_values)
    }

    /// Provides the expression with the operands `args` at the start of `block`, and returns
    /// `true`, if it is available on some path there. Otherwise leaves `edge_values` unchanged.
    fn try_cover_block(&mut self, block: Block, args: &[Operand]) -> bool {
        let Search { func, cfg, chains, .. } = *self;
        if let Some((_, covered_args)) =
            self.covered_blocks.iter().find(|(other, _)| *other == block)
        {
            return covered_args[..] == *args;
        }
        let is_computed_in_block = |&arg: &Operand| {
            let value = chains.value(arg);
            matches!(value, Value::Inst(_)) && chains.defining_block(func, value) == block
        };
        let has_parallel_edges = |&source: &Block| func.successors(source) == [block, block];
        if self.remaining_blocks == 0
            || cfg.predecessors(block).len() > MAX_PREDECESSORS
            || cfg.predecessors(block).iter().any(has_parallel_edges)
            || args.iter().any(is_computed_in_block)
        {
            return false;
        }
        self.remaining_blocks -= 1;
        let (old_value_count, old_block_count) =
            (self.edge_values.len(), self.covered_blocks.len());
        let mut is_partially_available = false;
        let mut is_insertable = true;
        for &source in cfg.predecessors(block) {
            let args: Args =
                args.iter().map(|&arg| chains.phi_translate(func, arg, source, block)).collect();
            let is_forward_edge = cfg.rpo_index(source) < cfg.rpo_index(block);
            let available = self.find_available(&args, source).map(Operand::Var);
            let folded = || self.fold_operands(&args).filter(|_| !cfg.is_cycle_header(block));
            if let Some(origin) = available.map(Origin::Available).or_else(folded) {
                self.edge_values.push(EdgeValue { source, target: block, origin });
                is_partially_available = true;
            } else if is_forward_edge
                && self.is_anticipated(source, &args)
                && self.try_cover_block(source, &args)
            {
                is_partially_available = true;
            } else {
                self.edge_values.push(EdgeValue {
                    source,
                    target: block,
                    origin: Origin::Missing(args),
                });
                is_insertable &= is_forward_edge && self.may_insert;
            }
        }
        if is_partially_available && is_insertable {
            self.covered_blocks.push((block, args.into()));
            return true;
        }
        self.edge_values.truncate(old_value_count);
        self.covered_blocks.truncate(old_block_count);
        false
    }

    /// Whether every path from the start of `block` computes the expression, whose operands at the
    /// end of `block` are `args`, before any side effect that it must not be moved across.
    fn is_anticipated(&self, block: Block, args: &[Operand]) -> bool {
        let Search { func, cx, cfg, start, .. } = *self;
        if cfg.is_cycle_header(block) || cfg.is_cycle_header(start) {
            return false;
        }
        if func.successors(block).len() == 1 {
            let is_observable =
                |&inst: &Inst| cx.effects(func, inst).intersects(Effects::OBSERVABLE);
            return self.is_pure
                || (func.body(block).len() <= MAX_CROSSED_INSTS
                    && !func.body(block).iter().any(is_observable));
        }
        // If a phi had translated an operand, the other arm would need a different value.
        let mut postdominators =
            cx.control_dependence(func).postdominators(block).take(MAX_SEARCHED_BLOCKS);
        self.is_pure
            && func[self.inst].args[..] == *args
            && postdominators.any(|other| other == start)
    }

    /// Returns the value of the expression with the operands `args`, if it is a sum or difference
    /// and its constant operands make the operation unnecessary.
    fn fold_operands(&self, args: &[Operand]) -> Option<Origin> {
        let (op @ (Op::Add | Op::Sub), &[lhs, rhs]) = (self.func[self.inst].op, args) else {
            return None;
        };
        let get_word = |arg| self.func.constant_value(arg).filter(|value| value.as_i64().is_some());
        if let (Some(lhs), Some(rhs)) = (get_word(lhs), get_word(rhs)) {
            return arith::evaluate(op, &[lhs, rhs])?.ok().map(Origin::Constant);
        }
        let [lhs_value, rhs_value] = [lhs, rhs].map(|arg| get_word(arg)?.as_i64());
        Some(Origin::Available(match (op, lhs_value, rhs_value) {
            (_, _, Some(0)) => lhs,
            (Op::Add, Some(0), _) => rhs,
            _ => return None,
        }))
    }

    /// Returns a variable that contains the expression with the operands `args` at the end of
    /// `block`.
    fn find_available(&self, args: &[Operand], block: Block) -> Option<Var> {
        let Search { func, cx, chains, occurrences, .. } = *self;
        let latest = occurrences.latest.get(func, func[self.inst].op, args);
        let is_available = |&other: &Inst| {
            let defining_block = chains.defining_block(func, Value::Inst(other));
            other != self.inst && cx.dominators(func).dominates(defining_block, block)
        };
        let list = std::iter::successors(latest, |&other| occurrences.previous[other].expand());
        func[list.take(MAX_OCCURRENCES_SCANNED).find(is_available)?].dest
    }
}
