//! The state that the pass manager keeps for each function between passes.

use std::cell::{Cell, RefCell};

use imp_analysis::{AnalysisCache, Change, FunctionSummary};
use imp_ir::{Const, Edits, Form, Function, Op};

use super::context::Remark;
use super::worklist::EditLog;

#[derive(Default)]
pub(crate) struct FunctionState {
    pub analyses: AnalysisCache,
    pub summary: FunctionSummary,
    /// By pass index, the edits since the pass last ran. A pass with no entry has not run yet.
    unseen_edits: Vec<Edits>,
    pub(super) edit_log: RefCell<EditLog>,
    /// Whether the function has changed since the last call of [`Self::compact_if_sparse`].
    may_be_sparse: bool,
    /// Whether the function changed in the last iteration of a fixpoint of the current step.
    pub(super) has_reached_iteration_limit: bool,
    /// Whether the function is known to contain no `undef`. No built-in pass adds one.
    pub(super) is_undef_free: bool,
    /// Whether `globals` has reached the limit on phis here. Each further run would add as many.
    pub has_reached_phi_limit: bool,
    /// How many more instructions passes may duplicate into the function.
    pub growth_budget: Cell<usize>,
    pub remarks: RefCell<Vec<Remark>>,
}

impl FunctionState {
    /// Returns the edits made since pass `pass_index` last ran.
    pub(super) fn get_unseen_edits(&self, pass_index: usize) -> Edits {
        self.unseen_edits.get(pass_index).copied().unwrap_or(Edits::all())
    }

    /// Records that pass `pass_index` has seen the function as it is now.
    pub(super) fn mark_edits_seen(&mut self, pass_index: usize) {
        if self.unseen_edits.len() <= pass_index {
            self.unseen_edits.resize(pass_index + 1, Edits::all());
        }
        self.unseen_edits[pass_index] = Edits::empty();
    }

    /// Makes every pass run again, because a fact outside the function has changed.
    pub fn reschedule_passes(&mut self) {
        self.unseen_edits.clear();
    }

    /// Invalidates the cached results that `change` to `func` made stale, and takes its edits.
    ///
    /// Also restores the invariant that a function in SSA form is laid out in reverse postorder,
    /// with no unreachable blocks. So passes may append blocks in any order, and the CFG contains
    /// every jump that passes block arguments.
    pub fn invalidate(&mut self, func: &mut Function, change: Change) {
        if change == Change::None {
            return;
        }
        // An edit of a public field, such as the layout, is not recorded.
        let edits = Some(func.take_edits()).filter(|edits| !edits.is_empty());
        for unseen_edits in &mut self.unseen_edits {
            *unseen_edits |= edits.unwrap_or(Edits::all());
        }
        self.analyses.invalidate(change);
        self.summary = FunctionSummary::default();
        self.may_be_sparse |= change > Change::Operands;
        if change == Change::Cfg {
            if func.form == Form::Ssa {
                let order = self.analyses.cfg(func).reverse_postorder();
                func.layout.clear();
                func.layout.extend_from_slice(order);
            }
            func.update_fallthroughs();
        }
    }

    /// Prepares `func` for a pass with `required_form`, and returns whether that changed it. A pass
    /// that requires SSA form may speculate any use, so it must not see an `undef` that a custom
    /// pass added after `ssa`.
    pub(super) fn prepare_for_pass(
        &mut self,
        func: &mut Function,
        required_form: Option<Form>,
    ) -> bool {
        if required_form != Some(Form::Ssa) || self.is_undef_free {
            return false;
        }
        self.is_undef_free = true;
        let changed = replace_undefs(func);
        if changed {
            self.reschedule_passes();
            self.invalidate(func, Change::Instructions);
        }
        changed
    }

    /// Compacts `func` if deleted code fills more than about a quarter of its arena. Side tables
    /// are as long as the arena, so deleted code slows every pass. All ids may change.
    pub(super) fn compact_if_sparse(&mut self, func: &mut Function) {
        if !std::mem::take(&mut self.may_be_sparse) {
            return;
        }
        let live_count: usize = func.layout.iter().map(|&block| func[block].insts.len()).sum();
        if func.inst_count().max(func.var_count() / 2) > live_count + live_count / 3 + 64 {
            func.compact();
            self.edit_log.take();
            self.analyses.invalidate(Change::Cfg);
            self.summary = FunctionSummary::default();
        }
    }
}

/// Replaces each `undef` of `func` with a zero, and returns whether there was any.
pub(crate) fn replace_undefs(func: &mut Function) -> bool {
    let undefs: Vec<_> = func.insts().filter(|&inst| func[inst].op == Op::Undef).collect();
    for &inst in &undefs {
        let dest = func[inst].dest.expect("`undef` has a result");
        let zero = func.constant(Const::zero(func[dest].ty));
        func[inst].replace(Op::Copy, &[zero]);
    }
    !undefs.is_empty()
}
