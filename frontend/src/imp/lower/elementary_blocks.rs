//! Records the elementary blocks of a program, for `analyze --per-statement`: its simple statements
//! and its conditions (Nielson, Nielson and Hankin, "Principles of Program Analysis", section 2.1).
//!
//! While they are recorded, each starts a basic block with a `nop`, so that even `skip` has one, and
//! no other code shares its basic blocks. The result variables are not printed.
//!
//! ```text
//! skip; x := 1      =>      b1: nop(); goto b2
//!                           b2: nop(); x = 1; goto b3
//! ```

use imp_ir::{Block, Diagnostic, Name, Op, Span};
use rustc_hash::FxHashMap;

use super::Lowerer;
use crate::imp::ast::{BlockLabel, Expr, ExprKind, Stmt, StmtKind};

/// A statement that contains no other, the condition of a branch or loop, or `if c goto L`.
#[derive(Debug)]
pub struct ElementaryBlock {
    /// The name of the IR function that contains it.
    pub function: Name,
    /// Its source span.
    pub span: Span,
    /// Its source text with any jump labels, or the equivalent of an implicit part of a `for` loop.
    pub text: String,
    /// Its label in the source, such as the `1` of `[x := 5]1`.
    pub label: Option<String>,
    /// Whether it is a `goto`, `break` or `continue`, or a condition.
    pub is_jump: bool,
    /// The basic blocks that were created for it, starting with its entry. Those that contained
    /// only a jump are no longer in the layout. There are none if it is unreachable.
    pub blocks: Vec<Block>,
}

pub(super) struct ElementaryBlockRecorder {
    /// Whether a loop on a literal, such as `while true`, has an exit edge like any other loop.
    pub branches_on_literals: bool,
    /// The elementary blocks of each function, in the order of lowering.
    pub blocks: Vec<ElementaryBlock>,
    /// While the last of `blocks` is being lowered, the layout index of its entry.
    open_layout_index: Option<usize>,
    /// The function and the span of each jump label since the last of `blocks`.
    pending_jump_labels: Vec<(Name, Span)>,
}

impl ElementaryBlockRecorder {
    pub fn new(branches_on_literals: bool) -> Self {
        Self {
            branches_on_literals,
            blocks: Vec::new(),
            open_layout_index: None,
            pending_jump_labels: Vec::new(),
        }
    }

    /// Whether `span` is a proper part of the elementary block that is being lowered.
    fn is_within_open_block(&self, span: Span) -> bool {
        let open_block = self.open_layout_index.and(self.blocks.last());
        open_block.is_some_and(|block| block.span != span && block.span.to(span) == block.span)
    }
}

/// Gives each of `blocks` the one of `labels`, which are in source order, that it contains.
pub(super) fn attach_labels(
    blocks: &mut [ElementaryBlock],
    labels: &[BlockLabel],
) -> Result<(), Diagnostic> {
    let mut label_spans = FxHashMap::default();
    for label in labels {
        if let Some(first) = label_spans.insert(label.text, label.span) {
            let message = format!("the label `{}` is used twice", label.text);
            let error =
                Diagnostic::new(label.span, message).with_related(first, "it is first used here");
            return Err(error.with_help("each row of a table needs its own label; rename one"));
        }
    }
    for block in blocks {
        let index = labels.partition_point(|label| label.span.start < block.span.start);
        let label = labels.get(index).filter(|label| label.span.end <= block.span.end);
        block.label = label.map(|label| label.text.to_owned());
    }
    Ok(())
}

fn is_goto(statement: &Stmt) -> bool {
    matches!(statement.kind, StmtKind::Goto(_))
}

impl Lowerer<'_> {
    /// Starts an elementary block for `statement`, unless it is compound or executes nothing.
    #[inline]
    pub(super) fn begin_elementary_statement(&mut self, statement: &Stmt) {
        let Some(recorder) = &mut self.elementary_blocks else { return };
        let is_jump = match statement.kind {
            StmtKind::Label(name) => {
                recorder.pending_jump_labels.push((self.current.builder.func.name, name.span));
                return;
            }
            StmtKind::If { arms: [arm], else_branch }
                if is_goto(&arm.body) && else_branch.is_none_or(is_goto) =>
            {
                true
            }
            StmtKind::Block(_)
            | StmtKind::Input
            | StmtKind::If { .. }
            | StmtKind::Loop(..)
            | StmtKind::Repeat { .. } => return,
            StmtKind::Global(globals) if globals.iter().all(|it| it.value.is_none()) => return,
            StmtKind::Goto(_) | StmtKind::Break | StmtKind::Continue => true,
            _ => false,
        };
        let span = statement.span;
        self.begin_elementary_block(span, is_jump, |this| this.source[span.range()].to_owned());
    }

    /// Ends the current elementary block after `statement`, unless that is only a part of it.
    #[inline]
    pub(super) fn end_elementary_statement(&mut self, statement: &Stmt) {
        if self
            .elementary_blocks
            .as_ref()
            .is_some_and(|it| !it.is_within_open_block(statement.span))
        {
            self.end_elementary_block();
        }
    }

    /// Starts an elementary block for the condition of a branch or loop.
    #[inline]
    pub(super) fn begin_elementary_condition(&mut self, condition: &Expr) {
        let span = condition.span;
        self.begin_elementary_block(span, true, |this| this.source[span.range()].to_owned());
    }

    /// If elementary blocks are recorded, ends the current one and starts another at `span`,
    /// unless `span` is a part of the current one.
    #[inline]
    pub(super) fn begin_elementary_block(
        &mut self,
        span: Span,
        is_jump: bool,
        format_text: impl FnOnce(&Self) -> String,
    ) {
        if self.elementary_blocks.as_ref().is_some_and(|it| !it.is_within_open_block(span)) {
            let function = self.current.builder.func.name;
            let text = format_text(self);
            self.open_block(ElementaryBlock {
                function,
                span,
                text,
                label: None,
                is_jump,
                blocks: Vec::new(),
            });
        }
    }

    #[cold]
    fn open_block(&mut self, mut block: ElementaryBlock) {
        self.end_elementary_block();
        let layout_index = self.current.builder.func.layout.len();
        self.split_current_block();
        self.emit_void(Op::Nop, &[], block.span);
        let recorder = self.elementary_blocks.as_mut().expect("the caller checked the recorder");
        // A jump label at the end of another function labels no statement.
        let labels = recorder.pending_jump_labels.drain(..).filter(|it| it.0 == block.function);
        let prefix: String =
            labels.map(|(_, span)| self.source[span.range()].to_owned() + ": ").collect();
        block.text.insert_str(0, &prefix);
        recorder.blocks.push(block);
        recorder.open_layout_index = Some(layout_index);
    }

    /// Ends the current elementary block, if there is one.
    #[inline]
    pub(super) fn end_elementary_block(&mut self) {
        if let Some(recorder) = &mut self.elementary_blocks
            && let Some(layout_index) = recorder.open_layout_index.take()
            && let Some(block) = recorder.blocks.last_mut()
        {
            block.blocks = self.current.builder.func.layout[layout_index..].to_vec();
            self.split_current_block();
        }
    }

    /// Continues in a new basic block, if the insertion point is reachable.
    fn split_current_block(&mut self) {
        if self.is_reachable() {
            let block = self.current.builder.func.create_fresh_block(self.block_names.resume);
            self.current.builder.start_block(block);
        }
    }

    /// Formats the upper `bound` of a range loop as its condition reads it: with the value that it
    /// had before the loop.
    pub(super) fn format_range_bound(&self, bound: &Expr) -> String {
        let text = &self.source[bound.span.range()];
        match bound.kind {
            ExprKind::Int(_) | ExprKind::BigInt { .. } => text.to_owned(),
            _ => format!("old({text})"),
        }
    }
}
