//! Collects widening thresholds from the comparisons and bounds checks of a function.
//!
//! A loop bound is nearly always one of these, so widening tries them before it drops a bound. A
//! threshold is only a candidate: an irrelevant one costs time but not soundness.

use imp_analysis::OrderingSet;
use imp_analysis::dataflow::Nest;
use imp_ir::{Function, Op, Operand, Var};
use rustc_hash::FxHashMap;

use super::liveness::Liveness;
use crate::absint::numeric::{Dim, LinearExpr};

/// The maximum number of thresholds of a dimension that a query returns from the preceding blocks.
const MAX_PRECEDING_THRESHOLDS: usize = 3;

/// The maximum number of thresholds of a dimension that a query returns from its block onward.
const MAX_FOLLOWING_THRESHOLDS: usize = 10;

/// The maximum number of terms in a definition that is substituted into a threshold.
const MAX_DEFINITION_TERMS: usize = 6;

/// A comparison, as the difference of its operands.
#[derive(Clone, PartialEq)]
pub struct Threshold {
    /// The index of its block in the weak topological order.
    pub block_index: usize,
    pub expr: LinearExpr,
}

#[derive(Default)]
pub struct Thresholds {
    /// The thresholds in which each dimension occurs, sorted by block index.
    by_dim: FxHashMap<Dim, Vec<Threshold>>,
    /// The definition of each temporary that outlives its block, such as the bound of a `for`.
    pub temporary_definitions: FxHashMap<Dim, LinearExpr>,
}

impl Thresholds {
    /// Collects the thresholds of `func`. `def_blocks` has an entry for each definition.
    pub fn new(
        func: &Function,
        wto: &Nest,
        liveness: &Liveness,
        def_blocks: &FxHashMap<Dim, Vec<usize>>,
    ) -> Thresholds {
        let mut thresholds = Thresholds::default();
        // The definitions that are substituted for their variable.
        let mut definitions = FxHashMap::<Var, LinearExpr>::default();
        for (block_index, &block) in wto.order().iter().enumerate() {
            for &inst in &func[block].insts {
                let data = &func[inst];
                let operand = |index: usize| match data.args[index] {
                    Operand::Var(var) => {
                        definitions.get(&var).cloned().unwrap_or(Dim::Var(var).into())
                    }
                    Operand::Const(id) => LinearExpr::from_const(&func[id]),
                };
                let is_bounds_check = matches!(data.op, Op::Index | Op::SetIndex);
                if is_bounds_check || OrderingSet::accepted_by(data.op).is_some() {
                    let expr = operand(0).subtract(&operand(1));
                    thresholds.insert(&Threshold { block_index, expr });
                }
                let Some(dest) = data.dest else { continue };
                let expr = match data.op {
                    Op::Copy | Op::Length => operand(0),
                    Op::GetGlobal(global) => Dim::Global(global).into(),
                    Op::Add | Op::Sub | Op::Mul => {
                        LinearExpr::from_binary_op(data.op, &operand(0), &operand(1))
                    }
                    _ => LinearExpr::UNKNOWN,
                };
                let is_constant = expr.terms().is_empty() && def_blocks[&Dim::Var(dest)].len() == 1;
                let is_small = expr.is_known() && expr.terms().len() <= MAX_DEFINITION_TERMS;
                if is_small && (is_constant || liveness.block_local_defs.contains(inst)) {
                    definitions.insert(dest, expr);
                } else {
                    definitions.remove(&dest);
                    if is_small && func[dest].name.is_temporary() {
                        thresholds.temporary_definitions.insert(Dim::Var(dest), expr);
                    }
                }
            }
        }
        thresholds
    }

    /// Adds `threshold` to the list of each of its dimensions, unless it is one of the last two.
    fn insert(&mut self, threshold: &Threshold) {
        for dim in threshold.expr.dims() {
            let list = self.by_dim.entry(dim).or_default();
            if list.iter().rev().take(2).all(|other| other != threshold) {
                list.push(threshold.clone());
            }
        }
    }

    fn get(&self, dim: Dim) -> &[Threshold] {
        self.by_dim.get(&dim).map_or(&[], |list| list)
    }

    /// Returns the first few thresholds of `dim` in the blocks `first_index..=last_index`.
    pub fn find_within(&self, dim: Dim, first_index: usize, last_index: usize) -> &[Threshold] {
        let list = self.get(dim);
        let start = list.partition_point(|threshold| threshold.block_index < first_index);
        let end = list.partition_point(|threshold| threshold.block_index <= last_index);
        &list[start..end.min(start + MAX_FOLLOWING_THRESHOLDS)]
    }

    /// Returns the thresholds of `dim` that are nearest to the block at `block_index`.
    pub fn find_near(&self, dim: Dim, block_index: usize) -> impl Iterator<Item = &LinearExpr> {
        let list = self.get(dim);
        let middle = list.partition_point(|threshold| threshold.block_index < block_index);
        let start = middle.saturating_sub(MAX_PRECEDING_THRESHOLDS);
        let end = list.len().min(middle + MAX_FOLLOWING_THRESHOLDS);
        list[start..end].iter().map(|threshold| &threshold.expr)
    }
}
