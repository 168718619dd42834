//! Lowers a bounded quantifier to a loop that stops at the first value that decides it.
//!
//! ```text
//! forall i :: lo <= i && i < hi ==> P         i = lo
//!                                     for:    if i < hi goto do else if_true
//!                                     do:     if the body holds goto step else if_false
//!                                     step:   i = i + 1; goto for
//! ```

use imp_ir::{Op, Type};

use super::cfg_builder::Label;
use super::inference::LoopEntry;
use super::value::TypedOperand;
use super::{LowerResult, Lowerer};
use crate::imp::ast::{Expr, ExprKind, Quantifier};
use crate::imp::types::Ty;

impl Lowerer<'_> {
    /// Emits a branch to `if_true` if `quantifier` holds, and to `if_false` otherwise.
    #[inline(never)]
    pub(super) fn lower_quantifier(
        &mut self,
        &Quantifier { is_universal, variable, lower, upper, ref body }: &Quantifier,
        if_true: &mut Label,
        if_false: &mut Label,
    ) -> LowerResult<()> {
        let span = variable.span;
        let names = self.block_names;
        let mut first = self.lower_int_operand(&lower.value)?;
        if lower.is_strict {
            let one = self.intern_integer(1);
            first = self.emit_temporary(Op::Add, Type::Int, &[first, one], span);
        }
        let limit = self.lower_int_operand(&upper.value)?;
        self.with_scope(|this| {
            let id = this.declare_variable(variable);
            this.assign_operand(id, TypedOperand { operand: first, ty: Ty::INT }, span);
            let active_loop = this.assume_header_types(LoopEntry::Structured, span);
            let mut header = this.begin_loop_header(names.for_header, span);
            let [mut body_label, mut step] =
                [names.body, names.step].map(|name| this.create_label(name));
            let (exhausted, decided) =
                if is_universal { (if_true, if_false) } else { (if_false, if_true) };

            let counter =
                this.lower_int_operand(&Expr { kind: ExprKind::Variable(variable), span })?;
            let comparison = if upper.is_strict { Op::Lt } else { Op::Le };
            let in_range = this.emit_temporary(comparison, Type::Bool, &[counter, limit], span);
            this.emit_branch(in_range, &mut body_label, exhausted, span);
            this.bind_label(body_label, span);
            if is_universal {
                this.lower_condition(body, &mut step, decided)?;
            } else {
                this.lower_condition(body, decided, &mut step)?;
            }
            this.bind_label(step, span);
            this.lower_compound_assignment(
                variable,
                Op::Add,
                &Expr { kind: ExprKind::Int(1), span },
                span,
            )?;
            this.emit_jump(&mut header, span);
            this.check_back_edges(active_loop, header.join);
            Ok(())
        })
    }
}
