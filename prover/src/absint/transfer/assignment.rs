//! The transfer functions of assignments, copies and parallel copies.

use imp_analysis::Undefinedness;
use imp_analysis::dataflow::defined_vars;
use imp_ir::{Inst, Type};
use rustc_hash::FxHashSet;

use super::TransferFunction;
use crate::absint::Domain;
use crate::absint::numeric::{AbstractState, AbstractValue, Dim, Feasible, LinearExpr};
use crate::absint::operand::read_operand;
use crate::absint::preanalysis::FunctionInfo;

impl TransferFunction<'_> {
    /// Assigns `expr` to the destination of `inst`. A block-local destination becomes an alias of
    /// `expr`, so that `%1 = i + 1; %2 = %1 < n` costs no more than `i + 1 < n`.
    pub(super) fn assign_dest(
        &self,
        inst: Inst,
        state: &mut AbstractState,
        expr: &LinearExpr,
    ) -> Feasible {
        let FunctionInfo { func, liveness, .. } = self.info;
        let Some(dest) = func[inst].dest else { return Ok(()) };
        let dim = Dim::Var(dest);
        if !expr.is_known() {
            return self.havoc_dest(inst, state, AbstractValue::TOP);
        }
        if func[dest].ty == Type::Bool {
            return state.assign(dim, expr, self.budget);
        }
        if !liveness.block_local_defs.contains(inst) || !state.can_add_alias(dim, expr) {
            return self.assign_dim(state, dim, expr);
        }
        state.forget(&[dim], self.budget)?;
        state.add_alias(dim, expr.clone());
        Ok(())
    }

    /// Assigns an arbitrary member of `value` to the destination of `inst`, if it has one.
    pub(super) fn havoc_dest(
        &self,
        inst: Inst,
        state: &mut AbstractState,
        value: AbstractValue,
    ) -> Feasible {
        let Some(dest) = self.info.func[inst].dest else { return Ok(()) };
        state.forget(&[Dim::Var(dest)], self.budget)?;
        state.set_value(Dim::Var(dest), value);
        Ok(())
    }

    pub(super) fn assign_dim(
        &self,
        state: &mut AbstractState,
        dim: Dim,
        expr: &LinearExpr,
    ) -> Feasible {
        state.assign(dim, expr, self.budget)?;
        self.restrict_to_domain(state, dim);
        Ok(())
    }

    /// Applies `assignments` in parallel, and then forgets the scratch dimensions that they read.
    pub(super) fn assign_parallel(
        &self,
        state: &mut AbstractState,
        assignments: &[(Dim, LinearExpr)],
    ) -> Feasible {
        let mut sources = FxHashSet::default();
        for (dim, expr) in assignments {
            sources.extend(expr.dims().filter(|other| other != dim));
        }
        let mut scratch_dims: Vec<_> =
            sources.iter().copied().filter(|dim| matches!(dim, Dim::Scratch(_))).collect();
        // A destination that another assignment reads is written last, through a new scratch
        // dimension.
        let mut deferred = Vec::new();
        for (scratch_index, (dim, expr)) in (assignments.len() as u32..).zip(assignments) {
            if sources.contains(dim) {
                deferred.push((*dim, Dim::Scratch(scratch_index)));
                state.assign(Dim::Scratch(scratch_index), expr, self.budget)?;
            } else {
                self.assign_dim(state, *dim, expr)?;
            }
        }
        for (dim, scratch) in deferred {
            self.assign_dim(state, dim, &scratch.into())?;
            scratch_dims.push(scratch);
        }
        scratch_dims.sort_unstable();
        state.forget(&scratch_dims, self.budget)
    }

    /// Applies a copy, or a jump with block arguments. Only these instructions propagate `undef`.
    pub(super) fn transfer_copy(&self, inst: Inst, state: &mut AbstractState) -> Feasible {
        let func = self.info.func;
        let mut assignments = Vec::new();
        let mut undef_dims = Vec::new();
        for (&dest, &arg) in defined_vars(func, inst).iter().zip(&func[inst].args) {
            let is_modelled = self.info.has_dimension(func[dest].ty);
            let expr =
                if is_modelled { read_operand(func, state, arg) } else { LinearExpr::UNKNOWN };
            assignments.push((Dim::Var(dest), expr));
            if arg.var().is_some_and(|var| !state.value(Dim::Var(var)).undefinedness.is_empty()) {
                undef_dims.push(Dim::Var(dest));
            }
        }
        if func[inst].dest.is_some() && undef_dims.is_empty() {
            return self.assign_dest(inst, state, &assignments[0].1);
        }
        self.assign_parallel(state, &assignments)?;
        for dim in undef_dims {
            state.set_value(dim, state.value(dim).with_undefinedness(Undefinedness::UNDEF));
        }
        Ok(())
    }

    /// Weakens the value of `dim` to what the selected domain can express.
    pub(super) fn restrict_to_domain(&self, state: &mut AbstractState, dim: Dim) {
        if self.budget.domain != Domain::Relations && self.info.type_of(dim) != Type::Bool {
            state.set_value(dim, state.value(dim).restrict_to_domain(self.budget.domain));
        }
    }
}
