//! Edits of basic blocks and of the edges between them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Block, Cfg, Edits, Function, Inst, InstData, Loop, Loops, Op, Operand, Span};

impl Function {
    /// Adds an empty block whose label is derived from that of `named_after`.
    pub fn add_block(&mut self, named_after: Block) -> Block {
        let block = self.create_fresh_block(self[named_after].name);
        self.layout.push(block);
        block
    }

    /// Adds a block that contains only a jump to `target` with `args`.
    pub fn add_jump_block(&mut self, target: Block, args: &[Operand], span: Span) -> Block {
        let block = self.add_block(target);
        self.append_inst(block, InstData::new(Op::Jump(target), None, args, span));
        block
    }

    /// Removes the blocks that are unreachable in `cfg`. Returns whether there were any.
    pub fn remove_unreachable_blocks(&mut self, cfg: &Cfg) -> bool {
        let has_unreachable = cfg.reverse_postorder().len() < self.layout.len();
        if has_unreachable {
            self.layout.retain(|&block| cfg.is_reachable(block));
            self.edits |= Edits::DELETIONS;
        }
        has_unreachable
    }

    /// Replaces the terminator of `block` with a branch on `condition`. The true target comes
    /// first.
    pub fn set_branch(&mut self, block: Block, condition: Operand, targets: [Block; 2]) {
        let terminator = self.terminator(block);
        self[terminator].replace(Op::Branch(targets), &[condition]);
    }

    /// Replaces the terminator of `block` with a jump to `target` that passes no arguments.
    pub fn set_jump(&mut self, block: Block, target: Block) {
        let terminator = self.terminator(block);
        self[terminator].replace(Op::Jump(target), &[]);
    }

    /// If `block` ends in a branch on a constant, replaces that with a jump to the target that it
    /// takes, and returns the constant.
    #[inline]
    pub fn fold_constant_branch(&mut self, block: Block) -> Option<bool> {
        let branch = self.terminator(block);
        let Op::Branch(targets) = self[branch].op else { return None };
        let condition = self.constant_value(self[branch].args[0])?.as_bool()?;
        let jump = Op::Jump(targets[usize::from(!condition)]);
        self.edit_inst(branch, Edits::DEAD_EDGES).replace(jump, &[]);
        Some(condition)
    }

    /// Retargets the first edge from `source` to `old_target`, so that it leads to `new_target`.
    pub fn redirect_edge(&mut self, source: Block, old_target: Block, new_target: Block) {
        let terminator = self.terminator(source);
        let targets = self[terminator].op.targets_mut();
        let target = targets.iter_mut().find(|target| **target == old_target);
        *target.expect("`source` has an edge to `old_target`") = new_target;
    }

    /// Makes `source` bypass its successor at `successor_index`, which must have no parameters and
    /// contain only a jump. If that jump has arguments, `source` must end in a jump too.
    pub fn bypass_successor(&mut self, source: Block, successor_index: usize) {
        let bypassed = self.successors(source)[successor_index];
        let InstData { op, args, .. } = self[self.terminator(bypassed)].clone();
        let terminator = self.edit_inst(self.terminator(source), Edits::JUMPS);
        match &mut terminator.op {
            Op::Branch(targets) => targets[successor_index] = op.targets()[0],
            _ => terminator.replace(op, &args),
        }
    }

    /// Replaces the jump that ends `block` with the instructions of its target, which must have no
    /// other predecessor. The caller removes the target from the layout, and replaces the uses of
    /// its parameters with the arguments of the jump.
    pub fn merge_successor(&mut self, block: Block) {
        let successor = self.successors(block)[0];
        let moved = std::mem::take(&mut self.blocks[successor].insts);
        let insts = &mut self.edit_block(block, Edits::JUMPS).insts;
        insts.pop();
        insts.extend_from_slice(&moved);
    }

    /// Returns a jump that executes exactly when the edge from `source` to `target` is taken. The
    /// edge is split with a new block unless `source` already ends in an unconditional jump.
    pub fn split_edge(&mut self, source: Block, target: Block) -> Inst {
        let terminator = self.terminator(source);
        if let Op::Jump(_) = self[terminator].op {
            return terminator;
        }
        let edge_block = self.add_jump_block(target, &[], self[terminator].span);
        self.redirect_edge(source, target, edge_block);
        self.terminator(edge_block)
    }

    /// Redirects the edges from `predecessors` to `target` through one new block, which forwards
    /// its parameters to `target`, and returns that block. If `predecessors` is a single block that
    /// ends in an unconditional jump to `target`, returns it and changes nothing.
    pub fn split_predecessors(&mut self, predecessors: &[Block], target: Block) -> Block {
        if let &[predecessor] = predecessors
            && self[self.terminator(predecessor)].op == Op::Jump(target)
        {
            return predecessor;
        }
        let params: SmallVec<[_; 4]> =
            self[target].params.clone().into_iter().map(|param| self.clone_var(param)).collect();
        let args: SmallVec<[Operand; 4]> = params.iter().map(|&param| param.into()).collect();
        let span = self[self.terminator(predecessors[0])].span;
        let forwarder = self.add_jump_block(target, &args, span);
        self[forwarder].params = params;
        for &predecessor in predecessors {
            self.redirect_edge(predecessor, target, forwarder);
        }
        forwarder
    }

    /// Returns the preheader of `loop_id`: the block that executes once per entry to the loop and
    /// jumps to its header. Creating one leaves `cfg` out of date, so call this at most once per
    /// loop.
    pub fn ensure_preheader(&mut self, cfg: &Cfg, loops: &Loops, loop_id: Loop) -> Block {
        let entries: SmallVec<[Block; 2]> = loops.entries(loop_id, cfg).collect();
        self.split_predecessors(&entries, loops.header(loop_id))
    }

    /// Adds a clone of `block` with the same parameters and successors.
    pub fn clone_block(&mut self, block: Block) -> Block {
        let clone = self.add_block(block);
        self[clone].params = self[block].params.clone();
        self.append_cloned_insts(clone, block);
        clone
    }

    /// Clones one iteration of the loop that consists of `blocks`, header first. The cloned back
    /// edges lead to `next_header`. Returns a map from each block to its clone.
    pub fn clone_loop_body(
        &mut self,
        blocks: &[Block],
        next_header: Block,
    ) -> FxHashMap<Block, Block> {
        let header = blocks[0];
        let clones: FxHashMap<_, _> =
            blocks.iter().map(|&block| (block, self.clone_block(block))).collect();
        for block in blocks {
            let terminator = self.terminator(clones[block]);
            for target in self[terminator].op.targets_mut() {
                if *target == header {
                    *target = next_header;
                } else if let Some(&clone) = clones.get(target) {
                    *target = clone;
                }
            }
        }
        clones
    }

    /// Makes explicit every instruction that is not a fallthrough.
    pub(crate) fn make_explicit(&mut self) {
        for data in self.insts.values_mut().filter(|data| data.implicit) {
            data.implicit = data.op.is_terminator();
        }
        self.update_fallthroughs();
    }

    /// Makes explicit each fallthrough that an edit has moved or redirected.
    pub fn update_fallthroughs(&mut self) {
        for block_index in 0..self.layout.len() {
            let Some(&last) = self[self.layout[block_index]].insts.last() else { continue };
            self.insts[last].implicit = self[last].implicit && self.can_fall_through(block_index);
        }
    }
}
