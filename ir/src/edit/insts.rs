//! Edits of instructions, operands and variables. None of them changes the control-flow graph.

use crate::{Block, Edits, Function, Inst, InstData, Op, Operand, Span, Var};

impl Function {
    /// Creates an instruction without inserting it into a block.
    #[inline]
    pub fn create_inst(&mut self, data: InstData) -> Inst {
        self.insts.push(data)
    }

    /// Creates the instruction `dest = source` without inserting it into a block.
    pub fn create_copy(&mut self, dest: Var, source: Operand, span: Span) -> Inst {
        self.create_inst(InstData::new(Op::Copy, Some(dest), &[source], span))
    }

    /// Creates an instruction that computes `op` into a new temporary, without inserting it into a
    /// block. Returns the instruction and its result.
    fn create_op(&mut self, op: Op, args: &[Operand], span: Span) -> (Inst, Operand) {
        let ty = op.describe().signature.fixed_result().unwrap_or(self.type_of(args[0]));
        let dest = self.add_temporary(ty);
        (self.create_inst(InstData::new(op, Some(dest), args, span)), dest.into())
    }

    /// Creates an instruction at the end of `block`, after any terminator.
    #[inline]
    pub fn append_inst(&mut self, block: Block, data: InstData) -> Inst {
        let inst = self.create_inst(data);
        self[block].insts.push(inst);
        inst
    }

    /// Appends a clone of each instruction of `source`, including the terminator, to `dest`.
    pub fn append_cloned_insts(&mut self, dest: Block, source: Block) {
        for inst_index in 0..self[source].insts.len() {
            let data = self[self[source].insts[inst_index]].clone();
            self.append_inst(dest, data);
        }
    }

    /// Inserts `inst` before the terminator of `block`.
    pub fn insert_before_terminator(&mut self, block: Block, inst: Inst) {
        let insts = &mut self[block].insts;
        insts.insert(insts.len() - 1, inst);
    }

    /// Inserts an instruction that computes `op` before the terminator of `block`. Returns its
    /// result.
    pub fn emit_op(&mut self, block: Block, op: Op, args: &[Operand]) -> Operand {
        let (inst, result) = self.create_op(op, args, self[self.terminator(block)].span);
        self.insert_before_terminator(block, inst);
        result
    }

    /// Replaces operand `index` of `inst` with `operand`, which must have the same value. Returns
    /// whether the two differ.
    #[inline]
    pub fn replace_arg(&mut self, inst: Inst, index: usize, operand: Operand) -> bool {
        let differs = std::mem::replace(&mut self.insts[inst].args[index], operand) != operand;
        if differs {
            self.edits |= classify_replacement(operand);
            self.use_lists.update_arg(inst, index, operand);
        }
        differs
    }

    /// Replaces the operation and operands of `inst`, and keeps its destination and span.
    pub fn replace_inst(&mut self, inst: Inst, op: Op, args: &[Operand]) {
        self.insts[inst].replace(op, args);
        self.edits = Edits::all();
        self.use_lists.update_inst(inst, args);
    }

    /// Replaces every use of `var` with `operand`, which must have the same value, in time
    /// proportional to their number. Returns whether there was any use. The use lists are first
    /// [updated](Function::update_use_lists), if an edit has not maintained them.
    pub fn replace_uses(&mut self, var: Var, operand: Operand) -> bool {
        if !self.use_lists.is_current() {
            self.update_use_lists();
        }
        let has_uses = operand != var.into() && self.count_uses(var) > 0;
        while has_uses && let Some((user, index)) = self.use_lists.get_first_use(var) {
            self.replace_arg(user, index, operand);
        }
        has_uses
    }

    /// Replaces every use of each variable for which `get_replacement` returns an operand, which
    /// must have the same value. Returns whether there was any such use.
    ///
    /// The replacements are simultaneous. This scans the function, and needs no use lists.
    pub fn replace_all_uses(&mut self, get_replacement: impl Fn(Var) -> Option<Operand>) -> bool {
        let mut edits = Edits::empty();
        for &inst in self.layout.iter().flat_map(|&block| &self.blocks[block].insts) {
            for arg in &mut self.insts[inst].args {
                if let Some(replacement) = arg.var().and_then(&get_replacement) {
                    *arg = replacement;
                    self.use_lists.invalidate_inst(inst);
                    edits |= classify_replacement(replacement);
                }
            }
        }
        self.edits |= edits;
        !edits.is_empty()
    }

    /// Turns `inst` into a no-op.
    pub fn replace_with_nop(&mut self, inst: Inst) {
        self[inst].replace(Op::Nop, &[]);
    }

    /// Calls `edit` on every instruction, in layout order.
    pub fn edit_insts(&mut self, mut edit: impl FnMut(&mut InstData)) {
        self.edits = Edits::all();
        self.discard_use_lists();
        for &block in &self.layout {
            for &inst in &self.blocks[block].insts {
                edit(&mut self.insts[inst]);
            }
        }
    }

    /// Removes the instructions for which `keep` returns `false`, and returns whether there were
    /// any.
    pub fn retain_insts(&mut self, mut keep: impl FnMut(Inst, &InstData) -> bool) -> bool {
        let mut removed_any = false;
        for &block in &self.layout {
            let insts = &mut self.blocks[block].insts;
            let old_length = insts.len();
            insts.retain(|inst| keep(*inst, &self.insts[*inst]));
            removed_any |= insts.len() < old_length;
        }
        if removed_any {
            self.edits |= Edits::DELETIONS;
            self.use_lists.invalidate_blocks();
        }
        removed_any
    }

    /// Appends `arg` to the arguments of the jump that terminates `block`.
    pub fn push_jump_arg(&mut self, block: Block, arg: Operand) {
        let jump = self.terminator(block);
        self[jump].args.push(arg);
    }

    /// Removes each parameter of `block` for whose index `keep` returns `false`, and the matching
    /// argument of the jump from each of `predecessors`.
    pub fn retain_params(
        &mut self,
        block: Block,
        predecessors: &[Block],
        keep: impl Fn(usize) -> bool,
    ) {
        let mut flags = (0..).map(&keep);
        self.edit_block(block, Edits::DELETIONS).params.retain(|_| flags.next() == Some(true));
        for &predecessor in predecessors {
            let jump = self.terminator(predecessor);
            let mut flags = (0..).map(&keep);
            self.edit_inst(jump, Edits::DELETIONS).args.retain(|_| flags.next() == Some(true));
        }
    }
}

/// Returns the kind of edit that replaces a use with `operand`.
#[inline]
fn classify_replacement(operand: Operand) -> Edits {
    match operand {
        Operand::Var(_) => Edits::RENAMINGS,
        Operand::Const(_) => Edits::REWRITES,
    }
}

/// Appends instructions to a block that is being rebuilt and has no terminator yet.
pub struct InstBuilder<'a> {
    /// The function that contains `block`.
    pub func: &'a mut Function,
    /// The block that receives the new instructions.
    pub block: Block,
    /// The source location of the new instructions.
    pub span: Span,
}

impl InstBuilder<'_> {
    /// Appends an instruction that computes `op`. Returns its result.
    pub fn emit(&mut self, op: Op, args: &[Operand]) -> Operand {
        let (inst, result) = self.func.create_op(op, args, self.span);
        self.func[self.block].insts.push(inst);
        result
    }
}
