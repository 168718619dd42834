//! Statement dispatch, and the lowering of branches, `print` and `return`.

use imp_ir::{Args, Const, Diagnostic, Op, Span, Type};

use super::cfg_builder::ReturnPoint;
use super::expression::select_operation;
use super::loops::LoopBody;
use super::value::{AssignmentMode, ExpectedType, TypedOperand};
use super::{LowerResult, Lowerer};
use crate::imp::ast::{Expr, ExprKind, IfArm, Stmt, StmtKind};
use crate::imp::types::Ty;

impl Lowerer<'_> {
    /// Lowers `statements` in order. An error aborts only the statement that contains it.
    pub(super) fn lower_statements(&mut self, statements: &[Stmt]) {
        let lower_each = |this: &mut Self| {
            for statement in statements {
                if !this.is_aborted() {
                    _ = this.lower_statement(statement);
                }
            }
        };
        if self.current.body.summary.jump_labels.is_empty() {
            lower_each(self);
        } else {
            self.with_jump_labels(statements, lower_each);
        }
    }

    /// Lowers the body of a branch or loop, which has its own scope even without brackets.
    pub(super) fn lower_body(&mut self, body: &Stmt) {
        match body.kind {
            StmtKind::Block(statements) => {
                self.with_scope(|this| this.lower_statements(statements))
            }
            _ => self.with_scope(|this| _ = this.lower_statement(body)),
        }
    }

    fn lower_statement(&mut self, statement: &Stmt) -> LowerResult<()> {
        let span = statement.span;
        if !self.types.is_budget_exhausted() {
            self.last_statement_span = span;
        }
        if self.type_recorder.is_some() {
            self.record_program_point(span);
        }
        self.current.is_at_program_start &= match statement.kind {
            StmtKind::Annotation(_)
            | StmtKind::Input
            | StmtKind::Global(_)
            | StmtKind::Block(_) => true,
            StmtKind::Declare(declarators) => declarators.iter().all(|it| it.value.is_none()),
            _ => false,
        };
        self.begin_elementary_statement(statement);
        match statement.kind {
            StmtKind::Skip | StmtKind::Input => {}
            StmtKind::Assign { target, op, value } => {
                let to_mode = |op| AssignmentMode::Compound(select_operation(op).0);
                self.lower_assignment(
                    target,
                    op.map_or(AssignmentMode::Plain, to_mode),
                    value,
                    span,
                )?
            }
            StmtKind::ParallelAssign(assignments) => {
                self.lower_parallel_assignment(assignments, span)?
            }
            StmtKind::Declare(declarators) => {
                for declarator in declarators {
                    _ = self.lower_local_declarator(declarator);
                }
            }
            StmtKind::Global(declarators) => {
                for declarator in declarators {
                    _ = self.lower_global_declarator(declarator);
                }
            }
            StmtKind::Call(call) => self.lower_call_statement(call, span)?,
            StmtKind::Block(_) => self.lower_body(statement),
            StmtKind::If { arms, else_branch } => self.lower_if(arms, else_branch),
            StmtKind::Loop(header, statement, specification) => {
                let specification = specification
                    .filter(|_| self.lowers_specifications())
                    .copied()
                    .unwrap_or_default();
                self.lower_pretest_loop(header, &LoopBody { statement, specification })
            }
            StmtKind::Repeat { body, until } => self.lower_repeat(body, until),
            StmtKind::Label(name) => self.lower_jump_label(name),
            StmtKind::Goto(name) => self.lower_goto(name, span)?,
            StmtKind::Break => {
                self.lower_break_or_continue("break", |targets| &mut targets.break_label, span)?
            }
            StmtKind::Continue => self.lower_break_or_continue(
                "continue",
                |targets| &mut targets.continue_label,
                span,
            )?,
            StmtKind::Return(value) => self.lower_return(value, span)?,
            StmtKind::Halt => self.lower_halt(span),
            StmtKind::Print(args) => self.lower_print(args, span)?,
            StmtKind::Assert(condition) => {
                self.lower_assert_or_assume(Op::Assert, condition, span)?
            }
            StmtKind::Assume(condition) => {
                self.lower_assert_or_assume(Op::Assume, condition, span)?
            }
            StmtKind::Annotation(condition) => {
                let op = if self.current.is_at_program_start { Op::Assume } else { Op::Assert };
                self.lower_assert_or_assume(op, condition, span)?
            }
        }
        self.end_elementary_statement(statement);
        Ok(())
    }

    fn lower_if(&mut self, arms: &[IfArm], else_branch: Option<&Stmt>) {
        let names = self.block_names;
        let mut join = self.create_label(names.endif);
        let mut span = Span::NONE;
        for (index, IfArm { condition, body }) in arms.iter().enumerate() {
            span = condition.span;
            let mut then = self.create_label(names.then);
            let mut next = self.create_label(names.else_branch);
            let is_last = index + 1 == arms.len() && else_branch.is_none();
            self.begin_elementary_condition(condition);
            _ = self.lower_condition(
                condition,
                &mut then,
                if is_last { &mut join } else { &mut next },
            );
            self.bind_label(then, span);
            self.lower_body(body);
            self.emit_jump(&mut join, span);
            self.bind_label(next, span);
        }
        if let Some(else_branch) = else_branch {
            self.lower_body(else_branch);
        }
        self.bind_label(join, span);
    }

    fn lower_print(&mut self, args: &[Expr], span: Span) -> LowerResult<()> {
        let mut op = Op::Print;
        let mut operands = Args::new();
        for arg in args {
            operands.push(match arg.kind {
                ExprKind::String(text) => {
                    op = Op::Write;
                    let text = self.module.symbols.intern(text);
                    self.intern_constant(Const::Text(text))
                }
                _ => self.lower_operand(arg, ExpectedType::Unconstrained)?.operand,
            });
        }
        self.emit_void(op, &operands, span);
        Ok(())
    }

    fn lower_return(&mut self, value: Option<&Expr>, span: Span) -> LowerResult<()> {
        if let Some(ReturnPoint { value: None, .. }) = self.current.return_point {
            return self.lower_procedure_return(value, span);
        }
        let Some(ty) = self.current.result else {
            // The entry function has no result, so the value is evaluated only for its side
            // effects.
            if let Some(value) = value {
                self.lower_operand(value, ExpectedType::Unconstrained)?;
            }
            self.emit_jump_to_exit(span);
            return Ok(());
        };
        let Some(expr) = value else {
            self.emit_default_return(ty, span);
            return Ok(());
        };
        let result = self.lower_operand(expr, ExpectedType::Required(ty))?;
        self.require_type(result.ty, ty, expr, |this, error| {
            let help = format!(
                "to return this, write `-> {}` after the parameters",
                this.format_type(result.ty)
            );
            let label = format!("this returns `{}`", this.format_type(ty));
            (error.with_related(this.current.builder.func.span, label), help)
        });
        self.emit_return(result, ty, span);
        Ok(())
    }

    pub(super) fn emit_return(&mut self, result: TypedOperand, ty: Ty, span: Span) {
        let representation = self.types.compute_ir_type(ty);
        let result = self.convert_operand(result, representation, span);
        self.emit_return_of(result, ty, span);
    }

    /// Emits a `return` without a value for the result type `ty`: it returns the zero value of an
    /// untagged type, and otherwise the integer 0.
    pub(super) fn emit_default_return(&mut self, ty: Ty, span: Span) {
        let is_tagged = self.types.compute_ir_type(ty) == Type::Any;
        if is_tagged && self.is_reachable() && !self.conforms(Ty::INT, ty) && self.flag_type_error()
        {
            let message = format!(
                "expected `{}`, but the function can end here and return 0",
                self.format_type(ty)
            );
            let error = Diagnostic::new(span, message).with_help("return a value on every path");
            self.type_errors.push(
                error.with_related(self.current.builder.func.span, "its result is declared here"),
            );
        }
        let zero = self.emit_zero(if is_tagged { Ty::INT } else { ty }, span);
        self.emit_return(zero, ty, span);
    }
}
