//! Builds the control-flow graph. Emits instructions and edges, while maintaining reachability,
//! definite assignment and the type environment.

use imp_ir::{Block, Const, Inst, InstData, Name, Op, Operand, Span, Symbols, Type, Var};

use super::Lowerer;
use super::definite_assignment::AssignedMeet;
use super::environment::EnvironmentJoin;
use super::inference::ActiveLoop;
use super::variable::VariableId;

/// The base names of the generated blocks.
#[derive(Clone, Copy)]
pub(super) struct BlockNames {
    pub entry: Name,
    pub then: Name,
    pub else_branch: Name,
    pub endif: Name,
    pub while_header: Name,
    pub for_header: Name,
    pub repeat_header: Name,
    pub body: Name,
    pub step: Name,
    pub until: Name,
    pub done: Name,
    pub and: Name,
    pub or: Name,
    pub resume: Name,
    pub exit: Name,
}

impl BlockNames {
    pub fn new(symbols: &mut Symbols) -> BlockNames {
        BlockNames {
            entry: symbols.intern_name("entry"),
            then: symbols.intern_name("then"),
            else_branch: symbols.intern_name("else"),
            endif: symbols.intern_name("endif"),
            while_header: symbols.intern_name("while"),
            for_header: symbols.intern_name("for"),
            repeat_header: symbols.intern_name("repeat"),
            body: symbols.intern_name("do"),
            step: symbols.intern_name("step"),
            until: symbols.intern_name("until"),
            done: symbols.intern_name("done"),
            and: symbols.intern_name("and"),
            or: symbols.intern_name("or"),
            resume: symbols.intern_name("resume"),
            exit: symbols.intern_name("exit"),
        }
    }
}

/// A jump target. Its block is created when the first edge to it is emitted.
pub(super) struct Label {
    name: Name,
    block: Option<Block>,
    meet: AssignedMeet,
    pub join: EnvironmentJoin,
}

/// A jump label of the source.
pub(super) struct JumpTarget {
    pub label: Label,
    /// The loop that the label heads, once it is bound, if a later `goto` jumps to it.
    pub active_loop: Option<ActiveLoop>,
}

/// The point that every `return` jumps to, in a function that has postconditions or result
/// parameters.
pub(super) struct ReturnPoint {
    pub label: Label,
    /// The variable that holds the return value, if there is one.
    pub value: Option<VariableId>,
}

impl Lowerer<'_> {
    /// Whether the current insertion point is reachable.
    pub(super) fn is_reachable(&self) -> bool {
        !self.current.builder.is_terminated()
    }

    /// Appends an instruction and returns it, or returns `None` if the insertion point is
    /// unreachable.
    pub(super) fn emit(
        &mut self,
        op: Op,
        dest: Option<Var>,
        args: &[Operand],
        span: Span,
    ) -> Option<Inst> {
        if !self.is_reachable() {
            return None;
        }
        let block = self.current.builder.current_block();
        Some(self.current.builder.func.append_inst(block, InstData::new(op, dest, args, span)))
    }

    pub(super) fn emit_void(&mut self, op: Op, args: &[Operand], span: Span) {
        self.emit(op, None, args, span);
    }

    /// Emits an instruction into a new temporary of type `ty`, and returns the temporary.
    pub(super) fn emit_temporary(
        &mut self,
        op: Op,
        ty: Type,
        args: &[Operand],
        span: Span,
    ) -> Operand {
        let dest = self.current.builder.func.add_temporary(ty);
        self.emit(op, Some(dest), args, span);
        dest.into()
    }

    pub(super) fn intern_constant(&mut self, value: Const) -> Operand {
        self.current.builder.constant(value)
    }

    pub(super) fn intern_integer(&mut self, value: i64) -> Operand {
        self.intern_constant(Const::Int(value.into()))
    }

    /// Creates a label for a block that the current point will dominate.
    pub(super) fn create_label(&self, name: Name) -> Label {
        Label {
            name,
            block: None,
            meet: self.assigned.create_meet(),
            join: EnvironmentJoin::default(),
        }
    }

    /// Creates a label for `goto`. No variable is assumed to be assigned at it, beyond those that
    /// are assigned at the current point.
    pub(super) fn create_jump_label(&self, name: Name) -> Label {
        Label { meet: self.assigned.create_closed_meet(), ..self.create_label(name) }
    }

    /// Starts the block of `label` even if no edge leads to it yet. Returns a label for the edges
    /// that follow, and whether there was an earlier one.
    pub(super) fn bind_backward_label(&mut self, mut label: Label, span: Span) -> (Label, bool) {
        let is_entered = self.is_reachable() || label.block.is_some();
        let name = label.name;
        let func = &mut self.current.builder.func;
        let block = Some(*label.block.get_or_insert_with(|| func.create_fresh_block(name)));
        self.bind_label(label, span);
        (Label { block, ..self.create_jump_label(name) }, is_entered)
    }

    /// Records an edge from the current point to `label`, and returns the label's block.
    pub(super) fn add_edge_to(&mut self, label: &mut Label) -> Block {
        self.assigned.add_edge(&mut label.meet);
        self.join_environment(&mut label.join);
        *label.block.get_or_insert_with(|| self.current.builder.func.create_fresh_block(label.name))
    }

    pub(super) fn emit_jump(&mut self, label: &mut Label, span: Span) {
        if self.is_reachable() {
            let target = self.add_edge_to(label);
            self.emit_void(Op::Jump(target), &[], span);
        }
    }

    pub(super) fn emit_branch(
        &mut self,
        condition: Operand,
        if_true: &mut Label,
        if_false: &mut Label,
        span: Span,
    ) {
        if self.is_reachable() {
            let targets = [self.add_edge_to(if_true), self.add_edge_to(if_false)];
            self.emit_void(Op::Branch(targets), &[condition], span);
        }
    }

    /// Moves the insertion point to `label`, with a fall-through jump attributed to `span`. If
    /// there is no other edge to `label`, the current block continues.
    pub(super) fn bind_label(&mut self, mut label: Label, span: Span) {
        if let Some(block) = label.block {
            self.emit_jump(&mut label, span);
            self.current.builder.start_block(block);
            self.assigned.enter_block(label.meet);
            self.restore_environment(label.join);
        }
    }

    /// Starts a loop's header block, and returns the label for its back edges.
    pub(super) fn begin_loop_header(&mut self, name: Name, span: Span) -> Label {
        let mut header = self.create_label(name);
        self.emit_jump(&mut header, span);
        if let Some(block) = header.block {
            self.current.builder.start_block(block);
        }
        header
    }
}
