//! Dominator-based global value numbering, GVN (Briggs, Cooper and Simpson, "Value Numbering",
//! 1997), which performs common-subexpression elimination (CSE). Requires SSA form.
//!
//! ```text
//! a = x + y                  a = x + y
//! b = y + x            =>    p = ptradd(base, i)
//! p = ptradd(base, i)        j = i + 1
//! j = i + 1                  q = ptradd(p, 1)
//! q = ptradd(base, j)        print(a)
//! print(b)
//! ```
//!
//! An instruction is deleted if a dominating instruction computes the same expression. A block
//! parameter (phi) is replaced by an earlier one that receives the same argument on every edge.
//!
//! The pass also does straight-line strength reduction: `a op (x + step)` is computed from an
//! available `a op x`, which may leave `x + step` dead.

use std::hash::{Hash, Hasher};

use cranelift_entity::EntitySet;
use imp_analysis::{Chains, ExpressionTable, Value, is_repeatable};
use imp_ir::{Block, Cfg, Dominators, Function, Inst, Op, Operand};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};
use smallvec::SmallVec;

use super::constant_folding::fold_constants;
use crate::{Change, Context};

/// The initial capacity of the table of one block's parameters.
const PARAM_CAPACITY: usize = 28;

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let (cfg, dominators) = (cx.cfg(func), cx.dominators(func));
    let mut numbering = ValueNumbering {
        dominators,
        chains: cx.chains(func),
        expressions: ExpressionTable::new(func, cx.scratch),
        redundant_insts: EntitySet::new(),
        reductions: Vec::new(),
        param_by_hash: FxHashMap::with_capacity_and_hasher(PARAM_CAPACITY, FxBuildHasher),
        change: Change::None,
    };
    for &block in dominators.preorder() {
        if func[block].params.len() > 1 {
            numbering.number_params(func, cfg, block);
        }
        for inst_index in 0..func.body(block).len() {
            numbering.number_inst(func, cx, block, func[block].insts[inst_index]);
        }
    }
    for (inst, op, args) in numbering.reductions {
        func.replace_inst(inst, op, &args);
        numbering.change |= Change::Operands;
    }
    if !numbering.redundant_insts.is_empty() {
        func.retain_insts(|inst, _| !numbering.redundant_insts.contains(inst));
        numbering.change |= Change::Instructions;
    }
    numbering.change
}

struct ValueNumbering<'a> {
    dominators: &'a Dominators,
    chains: &'a Chains,
    /// The most recent instruction that computes each expression. One is enough: in dominator-tree
    /// preorder, a block that does not dominate the current block dominates no later block either.
    expressions: ExpressionTable<'a>,
    redundant_insts: EntitySet<Inst>,
    /// The strength reductions. They are applied last, since each original may be a basis too.
    reductions: Vec<(Inst, Op, [Operand; 2])>,
    /// For the hash of each list of incoming arguments, the index of the first parameter of the
    /// current block to receive it.
    param_by_hash: FxHashMap<u64, usize>,
    change: Change,
}

impl ValueNumbering<'_> {
    /// Looks up the expression of `inst`. If a dominating instruction computes it, that replaces
    /// `inst` in all of its users.
    #[inline]
    fn number_inst(&mut self, func: &mut Function, cx: &Context, block: Block, inst: Inst) {
        if !is_repeatable(func, cx, inst) {
            return;
        }
        if let Some(earlier) = self.expressions.insert(func, inst)
            && self.dominates(func, earlier, block)
        {
            self.expressions.insert(func, earlier);
            if let Some(dest) = func[inst].dest {
                let Some(leader) = func[earlier].dest else { return };
                func.replace_uses(dest, leader.into());
            }
            cx.emit_remark(func[inst].span, || "eliminated a common subexpression".into());
            self.redundant_insts.insert(inst);
        } else if let Some((op, args)) = self.reduce_strength(func, block, inst) {
            self.reductions.push((inst, op, args));
        }
    }

    #[inline]
    fn dominates(&self, func: &Function, inst: Inst, block: Block) -> bool {
        self.dominators.dominates(self.chains.defining_block(func, Value::Inst(inst)), block)
    }

    /// Replaces each parameter of `block` with an earlier one that receives the same argument on
    /// every edge.
    fn number_params(&mut self, func: &mut Function, cfg: &Cfg, block: Block) {
        let jumps: SmallVec<[Inst; 4]> =
            cfg.predecessors(block).iter().map(|&source| func.terminator(source)).collect();
        self.param_by_hash.clear();
        for index in 0..func[block].params.len() {
            let mut hasher = FxHasher::default();
            for &jump in &jumps {
                func[jump].args[index].hash(&mut hasher);
            }
            let first = *self.param_by_hash.entry(hasher.finish()).or_insert(index);
            let has_equal_args = |&jump: &Inst| func[jump].args[first] == func[jump].args[index];
            if first != index && jumps.iter().all(has_equal_args) {
                let params = &func[block].params;
                let has_uses = func.replace_uses(params[index], params[first].into());
                self.change |= Change::Operands.when(has_uses);
            }
        }
    }

    /// Returns the result of an instruction that computes `op` on `args` and dominates `block`.
    fn find_available(
        &self,
        func: &Function,
        block: Block,
        op: Op,
        args: [Operand; 2],
    ) -> Option<Operand> {
        let inst = self.expressions.get(func, op, &args)?;
        if !self.dominates(func, inst, block) {
            return None;
        }
        func[inst].dest.map(Operand::from)
    }

    /// Returns an operation and operands that compute `inst` from an available result.
    fn reduce_strength(
        &self,
        func: &mut Function,
        block: Block,
        inst: Inst,
    ) -> Option<(Op, [Operand; 2])> {
        let op = func[inst].op;
        let &[lhs, rhs] = &func[inst].args[..] else { return None };
        match op {
            Op::PtrAdd => self.derive_from_basis(func, block, op, lhs, rhs),
            Op::Add | Op::Mul => self
                .derive_from_basis(func, block, op, lhs, rhs)
                .or_else(|| self.derive_from_basis(func, block, op, rhs, lhs)),
            _ => None,
        }
    }

    /// Where `sum` is `x + step`, rewrites `lhs op sum` in terms of the basis `lhs op x`, if that
    /// is available in `block`.
    fn derive_from_basis(
        &self,
        func: &mut Function,
        block: Block,
        op: Op,
        lhs: Operand,
        sum: Operand,
    ) -> Option<(Op, [Operand; 2])> {
        let (x, step) = self.chains.match_binary(func, Op::Add, sum)?;
        let is_unit_step = func.constant_value(step).is_some_and(|step| step.as_i64() == Some(1));
        let find_basis = |func: &Function| self.find_available(func, block, op, [lhs, x]);
        match (op, lhs, step) {
            (Op::PtrAdd, ..) | (Op::Add, Operand::Var(_), Operand::Const(_)) => {
                Some((op, [find_basis(func)?, step]))
            }
            (Op::Mul, ..) if is_unit_step => Some((Op::Add, [find_basis(func)?, lhs])),
            (Op::Mul, Operand::Const(factor), Operand::Const(step)) => {
                let basis = find_basis(func)?;
                let increment = fold_constants(func, op, &[factor, step])?;
                Some((Op::Add, [basis, Operand::Const(increment)]))
            }
            _ => None,
        }
    }
}
