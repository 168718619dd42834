//! Sparse conditional constant propagation, SCCP (Wegman and Zadeck, "Constant Propagation with
//! Conditional Branches", 1991). Accepts SSA and non-SSA form.
//!
//! ```text
//! x = 1                         x = 1
//! if false goto a else b   =>   if false goto a else b
//! a: x = 2; goto b              a: x = 2; goto b
//! b: y = x + 1                  b: y = 2
//! ```
//!
//! The analysis is optimistic: every block starts unreachable and every value unreached (top).
//! Values only descend the lattice, to `Constant` and then `Overdefined`. A phi meets its operands
//! over executable edges only. An instruction that would trap is `Overdefined` and is not folded.
//! `simplify-cfg` removes the non-executable edges afterwards.
//!
//! An instruction is evaluated only if it was edited since the previous run, or has a constant
//! operand. Any other is still `Overdefined`.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZeroU32;

use bumpalo::collections::Vec;
use cranelift_entity::SecondaryMap;
use imp_analysis::{Chains, Value, ValueMap};
use imp_ir::{Block, Cfg, ConstId, Function, Inst, Op, Operand};
use smallvec::SmallVec;

use super::constant_folding::fold_constants;
use crate::{Change, Context, Worklist};

/// The constant-propagation lattice. Its top, "unreached", needs no variant: the values of a block
/// are not read until the block is executable.
#[derive(Clone, Copy, PartialEq)]
enum LatticeValue {
    /// The same constant on every executable path found so far.
    Constant(ConstId),
    /// Not a compile-time constant.
    Overdefined,
}

impl LatticeValue {
    fn as_constant(self) -> Option<ConstId> {
        match self {
            LatticeValue::Constant(id) => Some(id),
            LatticeValue::Overdefined => None,
        }
    }
}

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let chains = cx.chains(func);
    let mut solver = SccpSolver {
        cfg: cx.cfg(func),
        chains,
        inst_worklist: cx.take_worklist(func),
        lattice: chains.new_value_map(cx.scratch, LatticeValue::Overdefined),
        first_user: chains.new_value_map(cx.scratch, None),
        user_nodes: Vec::new_in(cx.scratch),
        rewrite_candidates: Vec::new_in(cx.scratch),
        is_executable: func.new_block_map(false),
        block_worklist: BinaryHeap::new(),
        value_worklist: Vec::new_in(cx.scratch),
    };
    solver.solve(func);

    let mut changed = false;
    for &inst in &solver.rewrite_candidates {
        changed |= solver.substitute_constants(func, inst, cx);
    }
    Change::Operands.when(changed)
}

/// A one-based index into [`SccpSolver::user_nodes`], or `None` at the end of a list.
type UserLink = Option<NonZeroU32>;

struct SccpSolver<'a> {
    cfg: &'a Cfg,
    chains: &'a Chains,
    lattice: ValueMap<'a, LatticeValue>,
    /// For each value that is currently constant, the head of a linked list of the users that were
    /// evaluated on that assumption.
    first_user: ValueMap<'a, UserLink>,
    /// The nodes of those lists: a user, and the link to the next node.
    user_nodes: Vec<'a, (Value, UserLink)>,
    /// The instructions that had a constant result or operand when they were visited.
    rewrite_candidates: Vec<'a, Inst>,
    is_executable: SecondaryMap<Block, bool>,
    /// The instructions that are evaluated when their block is visited.
    inst_worklist: Worklist<'a>,
    /// Executable blocks that are still to be visited, by reverse-postorder index. That order is
    /// also close to their order in memory.
    block_worklist: BinaryHeap<Reverse<usize>>,
    /// Values that went from `Constant` to `Overdefined`, whose users are still to be revisited.
    value_worklist: Vec<'a, Value>,
}

impl SccpSolver<'_> {
    /// Computes the fixpoint. Each block is visited once; after that, the only possible transition
    /// for its values is to `Overdefined`.
    fn solve(&mut self, func: &mut Function) {
        self.is_executable[func.entry()] = true;
        self.block_worklist.push(Reverse(0));
        while let Some(Reverse(rpo_index)) = self.block_worklist.pop() {
            let block = self.cfg.reverse_postorder()[rpo_index];
            self.visit_block(func, block);
            self.visit_terminator(func, block);
            while let Some(value) = self.value_worklist.pop() {
                self.visit_users(func, value);
            }
        }
    }

    fn visit_block(&mut self, func: &mut Function, block: Block) {
        for phi in self.chains.phis(block) {
            if let LatticeValue::Constant(_) = self.lattice[Value::Phi(phi)] {
                self.inst_worklist.insert_users(func, self.chains.phi_var(phi));
            }
        }
        if !self.inst_worklist.intersects_block(block) {
            return;
        }
        for inst_index in 0..func[block].insts.len() {
            let inst = func[block].insts[inst_index];
            if self.inst_worklist.contains(inst)
                && let Some(id) = self.evaluate_inst(func, inst)
            {
                self.lattice[Value::Inst(inst)] = LatticeValue::Constant(id);
                let dest = func[inst].dest.expect("a folded instruction has a result");
                self.inst_worklist.insert_users(func, dest);
            }
        }
    }

    /// Returns the lattice value of `value`, whose definition has been reached.
    #[inline]
    fn get_lattice_value(&self, value: Value) -> LatticeValue {
        match value {
            Value::Const(id) => LatticeValue::Constant(id),
            _ => self.lattice[value],
        }
    }

    /// The transfer function: returns the result of `inst`, if it is constant.
    fn evaluate_inst(&mut self, func: &mut Function, inst: Inst) -> Option<ConstId> {
        let mut all_constant = true;
        let mut uses_constant_var = false;
        for arg in self.chains.args(func, inst) {
            let is_constant_var = matches!(self.lattice[arg], LatticeValue::Constant(_));
            all_constant &= is_constant_var | matches!(arg, Value::Const(_));
            uses_constant_var |= is_constant_var;
        }
        if uses_constant_var || (all_constant && func[inst].dest.is_some()) {
            self.rewrite_candidates.push(inst);
        }
        if !all_constant || func[inst].dest.is_none() {
            return None;
        }
        let args = self.chains.args(func, inst);
        let constants: SmallVec<[ConstId; 2]> =
            args.filter_map(|arg| self.get_lattice_value(arg).as_constant()).collect();
        let result = fold_constants(func, func[inst].op, &constants)?;
        for arg in self.chains.args(func, inst) {
            self.add_user(arg, Value::Inst(inst));
        }
        Some(result)
    }

    /// Visits the outgoing edges of `block` that its terminator can take.
    fn visit_terminator(&mut self, func: &Function, block: Block) {
        let terminator = func.terminator(block);
        if let Op::Branch([then_block, else_block]) = func[terminator].op {
            let condition = self.chains.arg(func, terminator, 0);
            if let LatticeValue::Constant(id) = self.get_lattice_value(condition) {
                self.add_user(condition, Value::Inst(terminator));
                let taken = if func[id].as_bool() == Some(true) { then_block } else { else_block };
                self.visit_edge(func, block, taken);
                return;
            }
        }
        for &successor in func.successors(block) {
            self.visit_edge(func, block, successor);
        }
    }

    /// Meets each phi of `target` with its operand on the edge from `source`, and marks `target`
    /// executable.
    fn visit_edge(&mut self, func: &Function, source: Block, target: Block) {
        let is_first_edge = !std::mem::replace(&mut self.is_executable[target], true);
        for phi in self.chains.phis(target) {
            let result = Value::Phi(phi);
            let current = self.lattice[result];
            if !is_first_edge && current == LatticeValue::Overdefined {
                continue;
            }
            let input = self.chains.incoming_value(func, phi, source);
            let incoming = self.get_lattice_value(input);
            if !is_first_edge && incoming != current {
                self.mark_overdefined(result);
            } else if incoming != LatticeValue::Overdefined {
                self.lattice[result] = incoming;
                self.add_user(input, result);
            }
        }
        if is_first_edge {
            self.block_worklist.push(Reverse(self.cfg.rpo_index(target)));
        }
    }

    /// Records that `user` must be revisited if `value` becomes overdefined.
    fn add_user(&mut self, value: Value, user: Value) {
        if !matches!(value, Value::Const(_)) {
            self.user_nodes.push((user, self.first_user[value]));
            self.first_user[value] = NonZeroU32::new(self.user_nodes.len() as u32);
        }
    }

    fn mark_overdefined(&mut self, value: Value) {
        if let LatticeValue::Constant(_) = self.lattice[value] {
            self.value_worklist.push(value);
        }
        self.lattice[value] = LatticeValue::Overdefined;
    }

    /// Propagates to the users of `value` that it has become overdefined.
    fn visit_users(&mut self, func: &Function, value: Value) {
        let mut link = self.first_user[value].take();
        while let Some(index) = link {
            let (user, next) = self.user_nodes[index.get() as usize - 1];
            match user {
                Value::Inst(inst) if func[inst].op.is_terminator() => {
                    self.visit_terminator(func, self.chains.defining_block(func, user));
                }
                _ => self.mark_overdefined(user),
            }
            link = next;
        }
    }

    /// Replaces `inst` with its constant result, or else replaces its constant operands. Returns
    /// whether `inst` changed.
    fn substitute_constants(&self, func: &mut Function, inst: Inst, cx: &Context) -> bool {
        if let LatticeValue::Constant(id) = self.lattice[Value::Inst(inst)] {
            if func[inst].op == Op::Copy && func[inst].args[0] == Operand::Const(id) {
                return false;
            }
            let dest = func[inst].dest.expect("a folded instruction has a result");
            cx.emit_remark(func[inst].span, || {
                format!("{} is a constant", cx.describe_var(func, dest))
            });
            self.chains.rewrite_inst(func, inst, Op::Copy, &[Value::Const(id)]);
            return true;
        }
        let mut changed = false;
        for arg_index in 0..func[inst].args.len() {
            let arg = self.chains.arg(func, inst, arg_index);
            if let (Value::Inst(_) | Value::Phi(_), LatticeValue::Constant(id)) =
                (arg, self.get_lattice_value(arg))
            {
                self.chains.set_arg(func, inst, arg_index, Value::Const(id));
                changed = true;
            }
        }
        changed
    }
}
