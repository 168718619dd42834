//! Translates jumps. The *labels* are the blocks that follow the current statement and its
//! enclosing ones, on a stack. Its top is where control falls through to.
//!
//! A jump to a deeper label sets a flag, and the statements up to that label are conditional on it:
//!
//! ```text
//! skipped := false
//! if p { a(); if q { skipped := true } }
//! if not skipped { b() }
//! ```
//!
//! Each label has a boolean flag of its own, unless too many would be tested at once. Then one
//! integer contains the number of the label, or 0, which keeps the output linear in size.

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Const, Function, Name, Op, Type, Var};
use smallvec::SmallVec;

use crate::imp::write::tree::{Expr, Stmt};

/// Maximum number of boolean flags that may be set at one point.
const MAX_PENDING_FLAGS: usize = 4;

/// How a jump is written if no structured statement has its effect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum JumpStyle {
    BooleanFlags,
    IntegerFlag,
    Goto,
}

/// The sorted stack indices of the labels whose flags may be set. With an integer flag, only the
/// first matters.
pub(super) type PendingJumps = SmallVec<[usize; MAX_PENDING_FLAGS]>;

/// Statements, and the ways in which control reaches their end.
#[derive(Default)]
pub(super) struct Sequence {
    pub stmts: Vec<Stmt>,
    /// Whether control may continue with the next label.
    pub falls_through: bool,
    pub pending: PendingJumps,
}

impl Sequence {
    /// Creates a sequence that ends with `jump`.
    pub fn from_jump(jump: Stmt) -> Sequence {
        Sequence { stmts: vec![jump], ..Sequence::default() }
    }

    pub fn reaches_end(&self) -> bool {
        self.falls_through || !self.pending.is_empty()
    }
}

/// A loop that is being written.
struct ActiveLoop {
    /// The stack index of the header, which is the label at the end of the body.
    header_index: usize,
    has_plain_break: bool,
    /// The labels outside the loop whose flags may be set when it exits.
    pending: PendingJumps,
}

pub(super) struct Labels {
    pub style: JumpStyle,
    /// Whether more than [`MAX_PENDING_FLAGS`] were needed, which makes the result invalid.
    pub has_overflowed: bool,
    pub is_jump_target: SecondaryMap<Block, bool>,
    pub is_goto_target: SecondaryMap<Block, bool>,
    /// The flag of each label that has been pushed. A loop header is pushed twice.
    pub flags: Vec<Option<Var>>,
    pub integer_flag: Option<Var>,
    flag_name: Name,
    stack: Vec<Block>,
    /// The index in `flags` of each label on the stack.
    flag_indices: Vec<usize>,
    stack_indices: SecondaryMap<Block, usize>,
    loops: Vec<ActiveLoop>,
}

impl Labels {
    pub fn new(style: JumpStyle, flag_name: Name) -> Labels {
        Labels {
            style,
            has_overflowed: false,
            is_jump_target: SecondaryMap::new(),
            is_goto_target: SecondaryMap::new(),
            flags: Vec::new(),
            integer_flag: None,
            flag_name,
            stack: Vec::new(),
            flag_indices: Vec::new(),
            stack_indices: SecondaryMap::new(),
            loops: Vec::new(),
        }
    }

    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    /// The block that control falls through to, or `None` at the end of the function.
    pub fn next_label(&self) -> Option<Block> {
        self.stack.last().copied()
    }

    /// Pushes `blocks`, so that the first is next. Their flags are reset at the end of `stmts`.
    pub fn push_labels(&mut self, blocks: &[Block], stmts: &mut Vec<Stmt>) {
        for &block in blocks.iter().rev() {
            self.stack_indices[block] = self.stack.len();
            self.stack.push(block);
            stmts.push(Stmt::ResetFlag(self.flags.len()));
            self.flag_indices.push(self.flags.len());
            self.flags.push(None);
        }
    }

    /// Pops the next label, at the end of `sequence`.
    pub fn pop_label(&mut self, sequence: &mut Sequence) -> Block {
        let label = self.stack.pop().expect("there is a next label");
        let index = self.stack.len();
        let flag = self.flag_indices.pop().and_then(|flag_index| self.flags[flag_index]);
        sequence.pending.retain(|other| *other != index);
        if let Some(flag) = flag.filter(|_| self.style == JumpStyle::IntegerFlag) {
            let has_arrived =
                Expr::new(Op::Eq, vec![Expr::Var(flag), Expr::from_integer(index + 1)]);
            let reset = Stmt::assign(flag, Expr::from_integer(0));
            sequence.stmts.push(Stmt::new_if(has_arrived, vec![reset]));
        }
        label
    }

    pub fn merge_pending(&mut self, pending: &mut PendingJumps, other: &[usize]) {
        pending.extend_from_slice(other);
        pending.sort_unstable();
        pending.dedup();
        let is_boolean = self.style == JumpStyle::BooleanFlags;
        self.has_overflowed |= is_boolean && pending.len() > MAX_PENDING_FLAGS;
        pending.truncate(if is_boolean { MAX_PENDING_FLAGS } else { 1 });
    }

    fn get_flag(&self, index: usize) -> Expr {
        Expr::Var(self.flags[self.flag_indices[index]].expect("a pending label has a flag"))
    }

    /// Returns the condition that none of the non-empty `pending` jumps is in progress.
    pub fn build_guard(&self, pending: &[usize]) -> Expr {
        if let Some(flag) = self.integer_flag {
            return Expr::new(Op::Eq, vec![Expr::Var(flag), Expr::from_integer(0)]);
        }
        let tests = pending.iter().map(|&index| self.get_flag(index).negate());
        tests.reduce(|left, right| left.chain(Op::And, right)).expect("a jump is pending")
    }

    /// Returns the `break` or `continue` that jumps to `target`, if there is one.
    pub fn try_loop_jump(&mut self, target: Block) -> Option<Stmt> {
        let active = self.loops.last_mut()?;
        if self.stack[active.header_index] == target {
            return Some(Stmt::Continue);
        }
        if self.stack[..active.header_index].last() != Some(&target) {
            return None;
        }
        active.has_plain_break = true;
        self.is_jump_target[target] = true;
        Some(Stmt::Break)
    }

    /// Translates a jump to `target`, if it is a fallthrough, a `break` or a `continue`.
    pub fn try_structured_jump(&mut self, target: Block) -> Option<Sequence> {
        if self.next_label() == Some(target) {
            self.is_jump_target[target] = true;
            return Some(Sequence { falls_through: true, ..Sequence::default() });
        }
        self.try_loop_jump(target).map(Sequence::from_jump)
    }

    /// Translates any other jump to `target`. A new flag is added to `func`.
    pub fn build_unstructured_jump(&mut self, target: Block, func: &mut Function) -> Sequence {
        self.is_jump_target[target] = true;
        let (index, name) = (self.stack_indices[target], self.flag_name);
        let (flag, value) = match self.style {
            JumpStyle::Goto => {
                self.is_goto_target[target] = true;
                return Sequence::from_jump(Stmt::Goto(target));
            }
            JumpStyle::BooleanFlags => {
                let flag = self.flags[self.flag_indices[index]]
                    .unwrap_or_else(|| func.add_fresh_var(name, Type::Bool));
                (flag, Expr::Const(Const::Bool(true)))
            }
            JumpStyle::IntegerFlag => {
                let flag =
                    self.integer_flag.get_or_insert_with(|| func.add_fresh_var(name, Type::Int));
                (*flag, Expr::from_integer(index + 1))
            }
        };
        self.flags[self.flag_indices[index]] = Some(flag);
        let mut sequence = Sequence::from_jump(Stmt::assign(flag, value));
        if self.loops.last().is_some_and(|active| index < active.header_index) {
            self.add_loop_exit(&[index]);
            sequence.stmts.push(Stmt::Break);
        } else {
            sequence.pending.push(index);
        }
        sequence
    }

    /// Records that the innermost loop may exit while the jumps in `pending` are in progress.
    fn add_loop_exit(&mut self, pending: &[usize]) {
        let mut active = self.loops.pop().expect("there is an active loop");
        self.merge_pending(&mut active.pending, pending);
        self.loops.push(active);
    }

    /// Starts the loop at `header`, and returns the first statements of its body.
    pub fn enter_loop(&mut self, header: Block) -> Vec<Stmt> {
        let header_index = self.stack.len();
        self.loops.push(ActiveLoop {
            header_index,
            has_plain_break: false,
            pending: SmallVec::new(),
        });
        let mut stmts = Vec::new();
        self.push_labels(&[header], &mut stmts);
        stmts
    }

    /// Ends the innermost loop and its `body`. Returns the statements that must follow the loop.
    pub fn exit_loop(&mut self, body: &mut Sequence) -> Sequence {
        self.pop_label(body);
        if !body.pending.is_empty() {
            body.stmts
                .push(Stmt::new_if(self.build_guard(&body.pending).negate(), vec![Stmt::Break]));
            self.add_loop_exit(&body.pending);
        }
        let active = self.loops.pop().expect("there is an active loop");
        let mut after = Sequence { falls_through: active.has_plain_break, ..Sequence::default() };
        for index in active.pending {
            let leaves_outer_body =
                self.loops.last().is_some_and(|outer| index <= outer.header_index);
            if !leaves_outer_body || self.style != JumpStyle::BooleanFlags {
                after.pending.push(index);
                continue;
            }
            let jump = self.try_loop_jump(self.stack[index]).unwrap_or_else(|| {
                self.add_loop_exit(&[index]);
                Stmt::Break
            });
            after.stmts.push(Stmt::new_if(self.get_flag(index), vec![jump]));
        }
        after
    }
}
