//! The interface between the pass manager and a function pass.

use std::cell::{Cell, RefCell};
use std::ops::Deref;

use bumpalo::Bump;
use imp_analysis::{AnalysisContext, Change};
use imp_ir::{Form, Function, Span, Symbols, Var};

use super::worklist::{EditLog, Worklist};

/// The entry point of a function pass.
pub(crate) type FunctionTransform = fn(&mut Function, &Context) -> Change;

/// An optimisation remark: what a pass did, or why it did not, at a source location.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    /// The source location.
    pub span: Span,
    /// The name of the pass.
    pub pass: &'static str,
    /// The text shown by `--remarks`.
    pub message: String,
}

/// The analyses, budget and scratch memory of a function pass.
///
/// It dereferences to [`AnalysisContext`]. An analysis describes the function as it was when first
/// queried, so a pass analyses first and edits afterwards.
pub struct Context<'a> {
    /// An arena for the pass's temporary tables, reset before the next pass.
    pub scratch: &'a Bump,
    /// The module's symbol table.
    pub symbols: &'a Symbols,
    /// Whether the module contains `float2bits`, the only operation that distinguishes NaNs.
    pub observes_float_bits: bool,
    /// `false` under `<no-growth>`, when even duplication that is not charged to the budget is off.
    pub(crate) allows_growth: bool,
    pub(super) analysis_context: AnalysisContext<'a>,
    /// The function's log and the index of the pass, unless another pass has called this one.
    pub(super) edit_log: Option<(&'a RefCell<EditLog>, usize)>,
    pub(super) growth_budget: &'a Cell<usize>,
    pub(super) has_exhausted_budget: Cell<bool>,
    pub(super) has_reached_phi_limit: Cell<bool>,
    pub(super) pass_name: &'static str,
    /// `None` if remarks are disabled.
    pub(super) remarks: Option<&'a RefCell<Vec<Remark>>>,
}

impl<'a> Deref for Context<'a> {
    type Target = AnalysisContext<'a>;

    fn deref(&self) -> &AnalysisContext<'a> {
        &self.analysis_context
    }
}

impl<'a> Context<'a> {
    /// Returns the instructions that were added, edited or moved since this pass last called this
    /// method on `func`, or that became the only user of a variable, and the copies that they read.
    ///
    /// The worklist contains every instruction in the first run, and in non-SSA form, where
    /// deleting any assignment can make a value available at a distant use.
    pub fn take_worklist(&self, func: &mut Function) -> Worklist<'a> {
        if let Some((log, pass_index)) = self.edit_log
            && func.form == Form::Ssa
            && let Some(edited_insts) = log.borrow_mut().take_unseen(func, pass_index)
            && edited_insts.len() <= func.inst_count() / 2
        {
            return Worklist::from_edits(func, self.chains(func), edited_insts, self.scratch);
        }
        Worklist::new_complete()
    }

    /// Subtracts `inst_count` from the function's code-growth budget and returns `true`. If
    /// `inst_count` exceeds the budget, reports that at `span` and returns `false`. Passes call
    /// this before duplicating code, which bounds code size and the number of fixpoint iterations.
    pub fn try_consume_growth_budget(&self, span: Span, inst_count: usize) -> bool {
        let Some(remaining) = self.growth_budget().checked_sub(inst_count) else {
            self.report_exhausted_budget(span);
            return false;
        };
        self.growth_budget.set(remaining);
        true
    }

    /// The number of instructions that passes may still duplicate into the function.
    pub fn growth_budget(&self) -> usize {
        self.growth_budget.get()
    }

    /// Reports that the pass omitted a transformation at `span` because of the code-growth budget.
    pub fn report_exhausted_budget(&self, span: Span) {
        self.has_exhausted_budget.set(true);
        self.emit_remark(span, || "not applied: it would exceed the code-growth budget".into());
    }

    /// Reports that the pass omitted a transformation at `span` because of the limit on phis.
    pub(crate) fn report_phi_limit(&self, span: Span) {
        self.has_reached_phi_limit.set(true);
        self.emit_remark(span, || "not applied: it would exceed the limit on phis".into());
    }

    /// Whether remarks are being collected.
    pub fn remarks_enabled(&self) -> bool {
        self.remarks.is_some()
    }

    /// Records a remark at `span`. `message` is called only if remarks are enabled.
    #[inline]
    pub fn emit_remark(&self, span: Span, message: impl FnOnce() -> String) {
        if let Some(remarks) = self.remarks {
            remarks.borrow_mut().push(Remark { span, pass: self.pass_name, message: message() });
        }
    }

    /// Returns the source name of `var` for a remark, or "this value" for a temporary.
    pub fn describe_var(&self, func: &Function, var: Var) -> String {
        let name = func[var].name;
        if name.is_temporary() {
            "this value".into()
        } else {
            format!("`{}`", self.symbols.text(name.stem))
        }
    }
}
