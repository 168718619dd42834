//! Reduces the graph by recognising the jumping code of conditions.
//!
//! | Graph | Becomes |
//! |---|---|
//! | `if p goto b else f;  b: if q goto t else f` | `if p and q goto t else f` |
//! | `if p goto t else b;  b: if q goto t else f` | `if p or q goto t else f` |
//! | `if p goto t else f;  t: x = true; goto j;  f: x = false; goto j` | `x := p; goto j` |
//! | `if p goto j else f;  f: assert(false); halt()` | `assert p; goto j` |
//!
//! In each rule, the blocks that disappear have no other predecessor.

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Cfg, Const, Effects, Op, Var};

use crate::imp::write::graph::Graph;
use crate::imp::write::tree::{Expr, Operation, Stmt};

/// Maximum number of nodes in each of two conditions that are combined.
const MAX_CONDITION_NODES: usize = 400;

/// Bypasses empty blocks, and appends each block to its predecessor if that is its only one and ends
/// in a jump.
pub(in crate::imp::write) fn merge_blocks(graph: &mut Graph) {
    let cfg = Cfg::new(graph.func);
    let mut forwarding = SecondaryMap::<Block, Option<Block>>::new();
    for &block in cfg.reverse_postorder().iter().rev() {
        let mut terminator = graph.get_terminator(block);
        for target in terminator.targets_mut() {
            *target = forwarding[*target].unwrap_or(*target);
        }
        graph.set_terminator(block, terminator);
        if let Op::Jump(target) = terminator
            && graph.nodes[block].stmts.is_empty()
            && !cfg.is_cycle_header(block)
        {
            forwarding[block] = Some(target);
        }
    }
    let cfg = Cfg::new(graph.func);
    let mut is_merged = graph.func.new_block_map(false);
    for &block in cfg.reverse_postorder() {
        while !is_merged[block]
            && let Op::Jump(target) = graph.get_terminator(block)
            && cfg.predecessors(target).len() == 1
        {
            is_merged[target] = true;
            let successor = std::mem::take(&mut graph.nodes[target]);
            graph.nodes[block].stmts.extend(successor.stmts);
            graph.nodes[block].exit = successor.exit;
            graph.set_terminator(block, graph.get_terminator(target));
        }
    }
    graph.func.layout.retain(|&block| cfg.is_reachable(block) && !is_merged[block]);
}

/// Applies the rules from the last block to the first. Returns whether any applied.
pub(in crate::imp::write) fn reduce_branches(graph: &mut Graph) -> bool {
    let cfg = Cfg::new(graph.func);
    let mut predecessor_counts = graph.func.new_block_map(0);
    for &block in cfg.reverse_postorder() {
        predecessor_counts[block] = cfg.predecessors(block).len();
    }
    let mut reducer = BranchReducer { graph, predecessor_counts };
    let mut has_changed = false;
    for &block in cfg.reverse_postorder().iter().rev() {
        while let Op::Branch(targets) = reducer.graph.get_terminator(block)
            && (reducer.try_reduce_value(block, targets)
                || (0..2).any(|index| reducer.try_reduce_chain(block, targets, index))
                || (0..2).any(|index| reducer.try_reduce_check(block, targets, index)))
        {
            has_changed = true;
        }
    }
    has_changed
}

struct BranchReducer<'a, 'f> {
    graph: &'a mut Graph<'f>,
    predecessor_counts: SecondaryMap<Block, usize>,
}

impl BranchReducer<'_, '_> {
    /// Removes the condition of `block`, and returns it, negated unless `is_positive`.
    fn take_condition(&mut self, block: Block, is_positive: bool) -> Expr {
        let condition = self.graph.nodes[block].condition_mut().take();
        if is_positive { condition } else { condition.negate() }
    }

    /// Replaces the branch of `block` with `stmt` and a jump to `target`.
    fn replace_branch(&mut self, block: Block, stmt: Stmt, target: Block) {
        self.graph.nodes[block].stmts.push(stmt);
        self.graph.nodes[block].exit = Expr::new(Op::Jump(target), Vec::new());
        self.graph.set_terminator(block, Op::Jump(target));
    }

    /// Combines the condition of `block` with that of its target at `index`.
    fn try_reduce_chain(&mut self, block: Block, mut targets: [Block; 2], index: usize) -> bool {
        let (inner, shared) = (targets[index], targets[1 - index]);
        let Op::Branch(inner_targets) = self.graph.get_terminator(inner) else { return false };
        let Some(shared_index) = inner_targets.iter().position(|&it| it == shared) else {
            return false;
        };
        let is_small =
            |block: Block| self.graph.nodes[block].exit.count_nodes() <= MAX_CONDITION_NODES;
        if self.predecessor_counts[inner] != 1
            || !self.graph.nodes[inner].stmts.is_empty()
            || !(is_small(block) && is_small(inner))
        {
            return false;
        }
        let left = self.take_condition(block, true);
        let right = self.take_condition(inner, shared_index != index);
        *self.graph.nodes[block].condition_mut() = left.chain([Op::And, Op::Or][index], right);
        targets[index] = inner_targets[1 - shared_index];
        self.graph.set_terminator(block, Op::Branch(targets));
        self.predecessor_counts[shared] -= 1;
        true
    }

    /// Returns `(x, value, j)`, if `block` is `x = value; goto j` and has one predecessor.
    fn match_boolean_arm(&self, block: Block) -> Option<(Var, bool, Block)> {
        match (&self.graph.nodes[block].stmts[..], self.graph.get_terminator(block)) {
            (&[Stmt::Assign(Expr::Var(var), Expr::Const(Const::Bool(value)))], Op::Jump(join)) => {
                (self.predecessor_counts[block] == 1).then_some((var, value, join))
            }
            _ => None,
        }
    }

    fn try_reduce_value(&mut self, block: Block, [if_true, if_false]: [Block; 2]) -> bool {
        let Some((var, value, join)) = self.match_boolean_arm(if_true) else { return false };
        if self.match_boolean_arm(if_false) != Some((var, !value, join)) {
            return false;
        }
        let condition = self.take_condition(block, value);
        self.replace_branch(block, Stmt::assign(var, condition), join);
        self.predecessor_counts[join] -= 1;
        true
    }

    /// Replaces the branch of `block` with a check, if its target at `index` only fails that check.
    fn try_reduce_check(&mut self, block: Block, targets: [Block; 2], index: usize) -> bool {
        let failure = targets[index];
        let [stmt] = &self.graph.nodes[failure].stmts[..] else { return false };
        let Some(op) = stmt.as_failing_check() else { return false };
        if self.predecessor_counts[failure] != 1 || self.graph.get_terminator(failure) != Op::Halt {
            return false;
        }
        let args = vec![self.take_condition(block, index == 1)];
        let check = Operation { op, args, inst: None, effects: Effects::MAY_TRAP };
        self.replace_branch(block, Stmt::Effect(Expr::Op(Box::new(check))), targets[1 - index]);
        true
    }
}
