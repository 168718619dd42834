//! Lowers loops. All except `repeat` have the same form, without rotation or unrolling:
//!
//! ```text
//! while:  if condition goto do else done
//! do:     body
//! step:   the step of a `for`; goto while
//! done:
//! ```

use imp_ir::{Diagnostic, Name, Op, Span, Type};

use super::cfg_builder::Label;
use super::inference::LoopEntry;
use super::value::PendingInst;
use super::{LowerResult, Lowerer};
use crate::imp::ast::{Expr, ExprKind, Ident, LoopHeader, LoopSpecification, Stmt};

/// The body of a loop, and the annotations that precede it.
pub(super) struct LoopBody<'a> {
    pub statement: &'a Stmt<'a>,
    pub specification: LoopSpecification<'a>,
}

/// The targets of `continue` and `break`.
pub(super) struct LoopTargets {
    pub continue_label: Label,
    pub break_label: Label,
}

impl Lowerer<'_> {
    /// Returns the truth value of `expr` if it is a literal. A loop on a true literal has no exit
    /// branch, so a variable assigned before every `break` is definitely assigned after the loop.
    fn evaluate_literal_condition(&self, expr: &Expr) -> Option<bool> {
        match expr.kind {
            _ if self.elementary_blocks.as_ref().is_some_and(|it| it.branches_on_literals) => None,
            ExprKind::Bool(value) => Some(value),
            ExprKind::Int(value) => Some(value != 0),
            _ => None,
        }
    }

    pub(super) fn lower_pretest_loop(&mut self, header: &LoopHeader, body: &LoopBody) {
        let names = self.block_names;
        match header {
            LoopHeader::While(condition) => {
                self.lower_conditional_loop(names.while_header, condition, &[], body)
            }
            LoopHeader::CStyle { init, condition, step } => self.with_scope(|this| {
                this.lower_statements(init);
                this.lower_conditional_loop(names.for_header, condition, step, body);
            }),
            LoopHeader::Range { counter, from, to } => {
                if self.lower_range_loop(*counter, from, to, body).is_err() {
                    self.check_loop_body(body);
                }
            }
            LoopHeader::Count(count) => {
                if self.lower_count_loop(count, body).is_err() {
                    self.check_loop_body(body);
                }
            }
        }
    }

    /// Emits the common loop form. `emit_condition` branches to the body or exit label that it is
    /// passed, or falls through to the body.
    fn emit_loop(
        &mut self,
        name: Name,
        span: Span,
        emit_condition: impl FnOnce(&mut Self, &mut Label, &mut Label) -> LowerResult<()>,
        body: &LoopBody,
        emit_step: impl FnOnce(&mut Self),
    ) {
        let names = self.block_names;
        let active_loop = self.assume_header_types(LoopEntry::Structured, span);
        let mut header = self.begin_loop_header(name, span);
        let LoopSpecification { invariants, ranking } = body.specification;
        self.lower_clauses(Op::Assert, invariants);
        let [mut body_label, continue_label, mut break_label] =
            [names.body, names.step, names.done].map(|name| self.create_label(name));
        _ = emit_condition(self, &mut body_label, &mut break_label);
        self.bind_label(body_label, span);
        let old_rank = self.evaluate_ranking(ranking);
        let LoopTargets { continue_label, break_label } = self
            .with_loop_targets(LoopTargets { continue_label, break_label }, |this| {
                this.lower_body(body.statement)
            });
        self.bind_label(continue_label, span);
        emit_step(self);
        _ = old_rank.and_then(|old_rank| self.check_ranking(ranking, &old_rank));
        self.emit_jump(&mut header, span);
        self.check_back_edges(active_loop, header.join);
        self.bind_label(break_label, span);
    }

    /// Runs `lower` with `targets` as the targets of `break` and `continue`, and returns them.
    fn with_loop_targets(
        &mut self,
        targets: LoopTargets,
        lower: impl FnOnce(&mut Self),
    ) -> LoopTargets {
        let outer = self.current.innermost_loop.replace(targets);
        lower(self);
        std::mem::replace(&mut self.current.innermost_loop, outer)
            .expect("`lower` restores the targets")
    }

    /// Checks the body of a loop whose header has an error.
    fn check_loop_body(&mut self, body: &LoopBody) {
        let name = self.block_names.for_header;
        self.emit_loop(name, body.statement.span, |_, _, _| Ok(()), body, |_| {});
    }

    fn lower_conditional_loop(
        &mut self,
        name: Name,
        condition: &Expr,
        step: &[Stmt],
        body: &LoopBody,
    ) {
        let emit_condition = |this: &mut Self, if_true: &mut Label, if_false: &mut Label| {
            this.begin_elementary_condition(condition);
            match this.evaluate_literal_condition(condition) {
                Some(true) => Ok(()),
                _ => this.lower_condition(condition, if_true, if_false),
            }
        };
        self.emit_loop(name, condition.span, emit_condition, body, |this| {
            this.lower_statements(step)
        });
    }

    /// Lowers `for counter := from to to`. Both bounds are evaluated before the counter is
    /// assigned.
    fn lower_range_loop(
        &mut self,
        counter: Ident,
        from: &Expr,
        to: &Expr,
        body: &LoopBody,
    ) -> LowerResult<()> {
        let span = counter.span.to(to.span);
        let name = &self.source[counter.span.range()];
        self.begin_elementary_block(span, false, |this| this.source[span.range()].to_owned());
        let first = self.lower_int_operand(from)?;
        let last = self.lower_int_operand(to)?;
        let last = self.copy_if_variable(last, to.span);
        let id = self.resolve_variable(counter);
        let first = PendingInst::new(Op::Copy, Type::Int, &[first], from.span);
        self.assign_lowered(id, Ok(first), from, counter.span.to(from.span))?;

        let emit_condition = |this: &mut Self, if_true: &mut Label, if_false: &mut Label| {
            let format_text = |this: &Self| format!("{name} <= {}", this.format_range_bound(to));
            this.begin_elementary_block(span, true, format_text);
            let counter = Expr { kind: ExprKind::Variable(counter), span: counter.span };
            let args = [this.lower_int_operand(&counter)?, last];
            let in_range = this.emit_temporary(Op::Le, Type::Bool, &args, span);
            this.emit_branch(in_range, if_true, if_false, span);
            Ok(())
        };
        let one = Expr { kind: ExprKind::Int(1), span };
        let emit_step = |this: &mut Self| {
            this.begin_elementary_block(span, false, |_| format!("{name} := {name} + 1"));
            _ = this.lower_compound_assignment(counter, Op::Add, &one, span);
        };
        self.emit_loop(self.block_names.for_header, span, emit_condition, body, emit_step);
        Ok(())
    }

    /// Lowers `for (count)`, which counts down in a compiler-generated variable.
    fn lower_count_loop(&mut self, count: &Expr, body: &LoopBody) -> LowerResult<()> {
        let span = count.span;
        let format_text = |this: &Self| format!("times := {}", &this.source[span.range()]);
        self.begin_elementary_block(span, false, format_text);
        let count = self.lower_int_operand(count)?;
        let stem = self.module.symbols.intern("times");
        let remaining = self.create_ir_var(stem, false);
        self.emit(Op::Copy, Some(remaining), &[count], span);
        let zero = self.intern_integer(0);
        let one = self.intern_integer(1);

        let emit_condition = |this: &mut Self, if_true: &mut Label, if_false: &mut Label| {
            this.begin_elementary_block(span, true, |_| "times > 0".to_owned());
            let has_remaining =
                this.emit_temporary(Op::Gt, Type::Bool, &[remaining.into(), zero], span);
            this.emit_branch(has_remaining, if_true, if_false, span);
            Ok(())
        };
        let emit_step = |this: &mut Self| {
            this.begin_elementary_block(span, false, |_| "times := times - 1".to_owned());
            this.emit(Op::Sub, Some(remaining), &[remaining.into(), one], span);
        };
        self.emit_loop(self.block_names.for_header, span, emit_condition, body, emit_step);
        Ok(())
    }

    /// Lowers `repeat body until condition`. The body's declarations are in scope in the condition.
    pub(super) fn lower_repeat(&mut self, body: &[Stmt], until: &Expr) {
        let names = self.block_names;
        let span = until.span;
        let active_loop = self.assume_header_types(LoopEntry::Structured, span);
        let mut header = self.begin_loop_header(names.repeat_header, span);
        let targets = LoopTargets {
            continue_label: self.create_label(names.until),
            break_label: self.create_label(names.done),
        };
        self.with_scope(|this| {
            let LoopTargets { continue_label, mut break_label } =
                this.with_loop_targets(targets, |this| this.lower_statements(body));
            this.bind_label(continue_label, span);
            this.begin_elementary_condition(until);
            match this.evaluate_literal_condition(until) {
                Some(false) => this.emit_jump(&mut header, span),
                _ => {
                    _ = this.lower_condition(until, &mut break_label, &mut header);
                }
            }
            this.check_back_edges(active_loop, header.join);
            this.bind_label(break_label, span);
        });
    }

    /// Lowers the `break` or `continue` named by `keyword` to a jump to the label that
    /// `select_label` returns.
    pub(super) fn lower_break_or_continue(
        &mut self,
        keyword: &str,
        select_label: fn(&mut LoopTargets) -> &mut Label,
        span: Span,
    ) -> LowerResult<()> {
        let Some(mut targets) = self.current.innermost_loop.take() else {
            let error = Diagnostic::new(span, format!("this `{keyword}` is not in a loop"))
                .with_help("`return` exits a function, and `halt` terminates the program");
            return Err(self.report_error(error));
        };
        self.emit_jump(select_label(&mut targets), span);
        self.current.innermost_loop = Some(targets);
        Ok(())
    }
}
