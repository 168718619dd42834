//! Builds the statements of a function from its graph and the placement of its blocks.
//!
//! Recursion follows the nesting of the output, which is limited. Sequences, `else if` chains and
//! the code after an early exit are built by iteration.

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Diagnostic, Name, Op, Symbols, Var};

use super::labels::{JumpStyle, Labels, PendingJumps, Sequence};
use super::loop_syntax::Finisher;
use super::placement::Placement;
use crate::imp::MAX_NESTING_DEPTH;
use crate::imp::write::graph::{Graph, Usage};
use crate::imp::write::normalise::diagnose_inexpressible;
use crate::imp::write::tree::{Expr, LoopHeader, Stmt};

/// From this depth on, the smaller arm of a branch is written first, and as an early exit if it can
/// be. Before, the arms keep their order.
const EARLY_EXIT_DEPTH: usize = 8;

/// From this depth on, the arms of a branch follow it instead of nesting in it, and flags select
/// between them. The rest of [`MAX_NESTING_DEPTH`] remains for loops and expressions.
const MAX_BRANCH_DEPTH: usize = 250;

/// Maximum number of expression nodes that are copied to replace one jump.
const MAX_COPIED_NODES: usize = 16;

/// Returns the body of the function of `graph`, and whether it contains a `goto`. `usage` has the
/// counts of the variables before they were merged. Flags are named after `flag_name`.
pub(in crate::imp::write) fn structure_function(
    graph: &mut Graph,
    usage: &SecondaryMap<Var, Usage>,
    flag_name: Name,
    symbols: &Symbols,
) -> Result<(Vec<Stmt>, bool), Diagnostic> {
    let mut layout_indices = graph.func.new_block_map(0);
    for (index, &block) in graph.func.layout.iter().enumerate() {
        layout_indices[block] = index;
    }
    let mut flag_style = JumpStyle::BooleanFlags;
    loop {
        let placement = Placement::new(graph);
        let style = if placement.is_reducible { flag_style } else { JumpStyle::Goto };
        let entry = graph.func.entry();
        let labels = Labels::new(style, flag_name);
        let mut structurer = Structurer {
            graph,
            placement,
            labels,
            layout_indices: &layout_indices,
            depth: 0,
            is_too_deep: false,
        };
        let mut stmts = structurer.build_sequence(entry, false).stmts;
        let Structurer { labels, is_too_deep, .. } = structurer;
        if is_too_deep {
            let cause = format!("its statements would nest more than {MAX_NESTING_DEPTH} deep");
            return Err(diagnose_inexpressible(graph.func.span, cause));
        }
        if !labels.has_overflowed {
            Finisher { func: graph.func, labels: &labels, usage, symbols }.finish_body(&mut stmts);
            return Ok((stmts, style == JumpStyle::Goto));
        }
        flag_style = JumpStyle::IntegerFlag;
    }
}

struct Structurer<'a, 'f> {
    graph: &'a mut Graph<'f>,
    placement: Placement,
    labels: Labels,
    layout_indices: &'a SecondaryMap<Block, usize>,
    depth: usize,
    is_too_deep: bool,
}

impl Structurer<'_, '_> {
    /// Builds the code of `first` and of the blocks that follow it. If `is_loop_body`, the loop
    /// that `first` heads has already been entered.
    fn build_sequence(&mut self, first: Block, is_loop_body: bool) -> Sequence {
        self.is_too_deep |= self.depth > MAX_NESTING_DEPTH;
        if self.is_too_deep {
            return Sequence::default();
        }
        self.depth += 1;
        let base = self.labels.depth();
        let mut sequence = self.build_item(first, is_loop_body);
        // The length and the pending jumps of `sequence`, if it ends in a guard that can be extended.
        let mut open_guard: Option<(usize, PendingJumps)> = None;
        while self.labels.depth() > base {
            let label = self.labels.pop_label(&mut sequence);
            // Every jump to the label may have been replaced by a copy.
            if !self.labels.is_jump_target[label] && self.labels.style != JumpStyle::Goto {
                continue;
            }
            let item = self.build_item(label, false);
            let state = (sequence.stmts.len(), sequence.pending.clone());
            match sequence.stmts.last_mut() {
                _ if sequence.pending.is_empty() => sequence.stmts.extend(item.stmts),
                Some(Stmt::If(arms, _)) if open_guard == Some(state) => {
                    arms[0].1.extend(item.stmts)
                }
                _ => sequence
                    .stmts
                    .push(Stmt::new_if(self.labels.build_guard(&sequence.pending), item.stmts)),
            }
            open_guard =
                item.pending.is_empty().then(|| (sequence.stmts.len(), sequence.pending.clone()));
            sequence.falls_through = item.falls_through;
            self.labels.merge_pending(&mut sequence.pending, &item.pending);
        }
        self.depth -= 1;
        sequence
    }

    /// Builds the code of `block` and of the blocks nested in it, up to the next label.
    fn build_item(&mut self, mut block: Block, mut is_loop_body: bool) -> Sequence {
        let mut stmts = Vec::new();
        let mut last = loop {
            if !std::mem::take(&mut is_loop_body) {
                stmts.push(Stmt::Label(block));
                if self.placement.is_loop_header(block) {
                    break self.build_loop(block, &mut stmts);
                }
            }
            stmts.extend_from_slice(&self.graph.nodes[block].stmts);
            self.labels.push_labels(&self.placement.followers[block], &mut stmts);
            let next = match self.graph.get_terminator(block) {
                Op::Jump(target) => target,
                Op::Branch(_) => {
                    self.limit_nesting(block, &mut stmts);
                    let (condition, first, second) = self.build_first_arm(block);
                    if first.reaches_end() {
                        break self.build_if(condition, first, second);
                    }
                    stmts.push(Stmt::new_if(condition, first.stmts));
                    second
                }
                _ => break self.build_exit(block),
            };
            if !self.placement.is_nested[next] {
                break self.build_jump(next);
            }
            block = next;
        };
        stmts.append(&mut last.stmts);
        Sequence { stmts, ..last }
    }

    /// Appends the loop at `header` to `stmts`, and returns the statements that complete it.
    fn build_loop(&mut self, header: Block, stmts: &mut Vec<Stmt>) -> Sequence {
        // The remaining jumps to the header are back edges.
        self.placement.is_nested[header] = false;
        let followers = self.placement.loop_followers[header].as_deref().unwrap_or_default();
        self.labels.push_labels(followers, stmts);
        let mut body_stmts = self.labels.enter_loop(header);
        let mut body = self.build_sequence(header, true);
        let after = self.labels.exit_loop(&mut body);
        body_stmts.append(&mut body.stmts);
        stmts.push(Stmt::Loop(LoopHeader::Natural(header), body_stmts));
        after
    }

    /// Builds the `return` or `halt` that terminates `block`.
    fn build_exit(&mut self, block: Block) -> Sequence {
        let node = &self.graph.nodes[block];
        if node.stmts.last().and_then(Stmt::as_failing_check) == Some(Op::Assert) {
            return Sequence::default();
        }
        let is_plain_return = node.exit.op() == Some(Op::Return) && node.exit.args().is_empty();
        if is_plain_return && self.labels.next_label().is_none() {
            return Sequence { falls_through: true, ..Sequence::default() };
        }
        Sequence::from_jump(Stmt::Effect(node.exit.clone()))
    }

    /// Makes the successors of `block` follow it, if they would be nested too deeply.
    fn limit_nesting(&mut self, block: Block, stmts: &mut Vec<Stmt>) {
        if self.depth >= MAX_BRANCH_DEPTH {
            let mut arms = self.graph.func.successors(block).to_vec();
            arms.retain(|&arm| std::mem::take(&mut self.placement.is_nested[arm]));
            arms.sort_by_key(|&arm| self.placement.sizes[arm]);
            self.labels.push_labels(&arms, stmts);
        }
    }

    /// Builds one arm of the branch that terminates `block`. Returns the condition under which it
    /// runs, the arm, and the other target.
    fn build_first_arm(&mut self, block: Block) -> (Expr, Sequence, Block) {
        let mut condition = self.graph.nodes[block].exit.args()[0].clone();
        let Op::Branch([mut first, mut second]) = self.graph.get_terminator(block) else {
            unreachable!("`block` ends in a branch")
        };
        let is_deep = self.depth >= EARLY_EXIT_DEPTH;
        let rank = |target: Block| match self.placement.is_nested[target] {
            true if is_deep => (2, self.placement.sizes[target]),
            true => (2, self.layout_indices[target]),
            false if self.labels.next_label() != Some(target) => (0, 0),
            false => (if is_deep { 1 } else { 3 }, 0),
        };
        if rank(second) < rank(first) {
            (condition, first, second) = (condition.negate(), second, first);
        }
        let mut arm = self.build_arm(first);
        if is_deep
            && self.placement.is_nested[second]
            && arm.falls_through
            && arm.pending.is_empty()
        {
            let jump = match self.labels.next_label() {
                Some(label) => self.labels.try_loop_jump(label),
                None => Some(Stmt::Effect(Expr::new(Op::Return, Vec::new()))),
            };
            arm.falls_through = jump.is_none();
            arm.stmts.extend(jump);
        }
        (condition, arm, second)
    }

    fn build_arm(&mut self, target: Block) -> Sequence {
        if self.placement.is_nested[target] {
            self.build_sequence(target, false)
        } else {
            self.build_jump(target)
        }
    }

    /// Whether `block` is only a branch, so that it can continue an `else if` chain.
    fn is_bare_branch(&self, block: Block) -> bool {
        matches!(self.graph.get_terminator(block), Op::Branch(_))
            && self.graph.nodes[block].stmts.is_empty()
            && self.placement.is_nested[block]
            && self.placement.followers[block].is_empty()
            && !self.placement.is_loop_header(block)
    }

    /// Builds the `if` whose first arm is `first`, and whose `else` leads to the block `rest`.
    fn build_if(&mut self, condition: Expr, first: Sequence, mut rest: Block) -> Sequence {
        let mut result = Sequence { stmts: Vec::new(), ..first };
        let mut arms = vec![(condition, first.stmts)];
        while self.is_bare_branch(rest) && self.depth < MAX_BRANCH_DEPTH {
            let (condition, arm, next) = self.build_first_arm(rest);
            result.falls_through |= arm.falls_through;
            self.labels.merge_pending(&mut result.pending, &arm.pending);
            arms.push((condition, arm.stmts));
            rest = next;
        }
        let otherwise = self.build_arm(rest);
        result.falls_through |= otherwise.falls_through;
        self.labels.merge_pending(&mut result.pending, &otherwise.pending);
        if arms.len() == 1 && !otherwise.reaches_end() {
            let (condition, first_stmts) = arms.remove(0);
            result.stmts.push(Stmt::new_if(condition.negate(), otherwise.stmts));
            result.stmts.extend(first_stmts);
        } else {
            result.stmts.push(Stmt::If(arms, otherwise.stmts));
        }
        result
    }

    /// Translates a jump to `target`, which is not nested.
    fn build_jump(&mut self, target: Block) -> Sequence {
        self.try_copy_tail(target)
            .unwrap_or_else(|| self.labels.build_unstructured_jump(target, self.graph.func))
    }

    /// Returns a copy of the code from `block` up to a structured jump or an exit, if it is small.
    /// The copy is empty if the jump to `block` is itself structured.
    fn try_copy_tail(&mut self, mut block: Block) -> Option<Sequence> {
        let (mut stmts, mut budget) = (Vec::new(), MAX_COPIED_NODES);
        let mut last = loop {
            if let Some(jump) = self.labels.try_structured_jump(block) {
                break jump;
            }
            let node = &self.graph.nodes[block];
            if self.placement.is_loop_header(block) || self.placement.is_nested[block] {
                return None;
            }
            for stmt in &node.stmts {
                let size = match stmt {
                    Stmt::Assign(target, value) => target.count_nodes() + value.count_nodes(),
                    Stmt::Effect(effect) => effect.count_nodes(),
                    _ => return None,
                };
                budget = budget.checked_sub(size)?;
                stmts.push(stmt.clone());
            }
            budget = budget.checked_sub(node.exit.count_nodes())?;
            match self.graph.get_terminator(block) {
                Op::Jump(target) => block = target,
                Op::Branch(_) => return None,
                _ => break self.build_exit(block),
            }
        };
        stmts.append(&mut last.stmts);
        Some(Sequence { stmts, ..last })
    }
}
