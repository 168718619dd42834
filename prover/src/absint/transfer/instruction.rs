//! The transfer function of each instruction, applied to one partition.
//!
//! No relation links a boolean to the comparison that defined it. Instead, the comparison splits
//! the partition by outcome, and the parts stay separate while the boolean is live. So the operand
//! of a branch, an `&` or an `assert` is a constant in each partition.
//!
//! After an instruction that may trap, the state describes only the executions that did not trap.

use imp_analysis::{Interval, OrderingSet, Undefinedness};
use imp_ir::{Inst, InstData, Op, Type};
use smallvec::{SmallVec, smallvec};

use super::TransferFunction;
use crate::absint::numeric::{AbstractState, AbstractValue, Dim, Feasible, LinearExpr, Object};
use crate::absint::operand::{is_pointer, make_bounds_check, read_operand};
use crate::absint::partition::{Partition, PartitionedState};
use crate::absint::partition_key::{SplitCriterion, SplitPoint};
use crate::absint::summary::CallBindings;

impl TransferFunction<'_> {
    /// Applies `inst` to `partition`, and appends the resulting partitions to `results`. `summary`
    /// is the callee's summary, if `inst` is a call that has one.
    pub(super) fn transfer_partition(
        &self,
        inst: Inst,
        mut partition: Partition,
        summary: Option<&PartitionedState>,
        results: &mut Vec<Partition>,
    ) {
        let data = &self.info.func[inst];
        if self.assume_valid_operands(data, &mut partition.state).is_err() {
            return;
        }
        if let Some(true_orderings) = OrderingSet::accepted_by(data.op)
            && self.info.func.type_of(data.args[0]) != Type::Any
        {
            self.transfer_comparison(inst, true_orderings, &partition, results);
        } else if let Some(summary) = summary {
            self.transfer_call(inst, summary, &partition, results);
        } else {
            for mut partition in self.split_on_boolean_operands(data, partition) {
                if self.transfer_without_split(inst, &mut partition).is_ok() {
                    self.record_boolean_result(inst, &mut partition, 0);
                    results.push(partition);
                }
            }
        }
    }

    /// Assumes that each operand of `data` is defined and within the range of its type.
    fn assume_valid_operands(&self, data: &InstData, state: &mut AbstractState) -> Feasible {
        for var in data.uses() {
            let dim = Dim::Var(var);
            let ty = self.info.func[var].ty;
            let value = state.value(dim);
            if (ty != Type::Int || !value.undefinedness.is_empty()) && !state.is_alias(dim) {
                let flags = value.undefinedness - Undefinedness::invalid_for(data.op);
                let value = value.meet(AbstractValue::from_type(ty))?;
                state.set_value(dim, value.with_undefinedness(flags));
            }
        }
        Ok(())
    }

    /// Splits `partition` so that each boolean operand that `data` inspects is a constant.
    fn split_on_boolean_operands(
        &self,
        data: &InstData,
        partition: Partition,
    ) -> SmallVec<[Partition; 1]> {
        use Op::*;
        let mut partitions = smallvec![partition];
        if !matches!(data.op, Copy | Not | And | Or | Branch(_) | Assert | Assume) {
            return partitions;
        }
        for var in data.uses().filter(|&var| self.info.func[var].ty == Type::Bool) {
            let dim = Dim::Var(var);
            for partition in std::mem::take(&mut partitions) {
                if partition.state.is_constant(dim) && partition.key.has_boolean(var) {
                    partitions.push(partition);
                    continue;
                }
                for outcome in [0, 1] {
                    let mut refined = partition.clone();
                    refined.key.set_boolean(var, outcome);
                    let has_outcome = LinearExpr::from(dim).equals(i128::from(outcome));
                    if refined.state.assume(&[has_outcome], self.budget).is_ok() {
                        partitions.push(refined);
                    }
                }
            }
        }
        partitions
    }

    /// Splits `partition` by the outcome of the comparison `inst`, which is true for the operand
    /// orderings in `true_orderings`. A disequality is not convex, so it becomes `<` and `>`.
    fn transfer_comparison(
        &self,
        inst: Inst,
        true_orderings: OrderingSet,
        partition: &Partition,
        results: &mut Vec<Partition>,
    ) {
        let func = self.info.func;
        let [lhs, rhs] = [0, 1].map(|i| read_operand(func, &partition.state, func[inst].args[i]));
        let outcomes = match func[inst].op {
            Op::Lt | Op::Ge => &[OrderingSet::LESS, !OrderingSet::LESS][..],
            Op::Gt | Op::Le => &[OrderingSet::GREATER, !OrderingSet::GREATER],
            _ => &[OrderingSet::LESS, OrderingSet::EQUAL, OrderingSet::GREATER],
        };
        for &orderings in outcomes {
            let strictness = i128::from(!orderings.contains(OrderingSet::EQUAL));
            let constraint = match orderings {
                OrderingSet::EQUAL => lhs.equals(&rhs),
                _ if orderings.contains(OrderingSet::LESS) => {
                    lhs.add_constant(strictness).at_most(&rhs)
                }
                _ => lhs.at_least(rhs.add_constant(strictness)),
            };
            let mut refined = partition.clone();
            if refined.state.assume(&[constraint], self.budget).is_err() {
                continue;
            }
            for dim in lhs.dims().chain(rhs.dims()) {
                self.restrict_to_domain(&mut refined.state, dim);
            }
            let result = LinearExpr::from_integer(true_orderings.contains(orderings).into());
            if self.assign_dest(inst, &mut refined.state, &result).is_ok() {
                self.record_boolean_result(inst, &mut refined, orderings.bits());
                results.push(refined);
            }
        }
    }

    /// Applies each partition of `summary` to `partition`, the state before the direct call `inst`.
    fn transfer_call(
        &self,
        inst: Inst,
        summary: &PartitionedState,
        partition: &Partition,
        results: &mut Vec<Partition>,
    ) {
        let TransferFunction { info, budget, .. } = *self;
        let data = &info.func[inst];
        let callee = data.op.callee().expect("only a direct call has a summary");
        let callee = self.module_info.function(callee);
        let binds_witnesses = self.call_resolver.covers_witnesses();
        let bindings = CallBindings::new(info, inst, callee, &partition.state, binds_witnesses);
        for (exit_index, exit_state) in (0..).zip(summary.states()) {
            let mut after = partition.clone();
            let state = &mut after.state;
            if self.transfer_summarised_call(inst, callee, exit_state, &bindings, state).is_err() {
                continue;
            }
            if budget.strategy().by_branch {
                let point =
                    SplitPoint::new(info.insts[inst].block_index, SplitCriterion::Call(inst));
                after.key.push_decision(point, exit_index);
            }
            self.record_boolean_result(inst, &mut after, 0);
            results.push(after);
        }
    }

    /// If `inst` assigned a constant to a boolean, records it in the partition key. `discriminant`
    /// separates partitions with the same constant, such as `<` and `>` for `!=`.
    fn record_boolean_result(&self, inst: Inst, partition: &mut Partition, discriminant: u8) {
        let func = self.info.func;
        let Some(dest) = func[inst].dest.filter(|&dest| func[dest].ty == Type::Bool) else {
            return;
        };
        self.remove_boolean(partition, dest, inst);
        if let Some(value) = partition.state.value(Dim::Var(dest)).as_constant() {
            partition.key.set_boolean(dest, discriminant << 1 | u8::from(value != 0));
        }
    }

    /// Applies an instruction that maps one partition to one partition.
    fn transfer_without_split(&self, inst: Inst, partition: &mut Partition) -> Feasible {
        let TransferFunction { info, budget, .. } = *self;
        let data = &info.func[inst];
        let state = &mut partition.state;
        let dest_range = || {
            let dest = data.dest.expect("the operation has a destination");
            AbstractValue::from_type(info.func[dest].ty)
        };
        let operands: SmallVec<[LinearExpr; 2]> =
            data.args.iter().take(2).map(|&arg| read_operand(info.func, state, arg)).collect();
        let tracks_memory = info.tracks_memory();
        if tracks_memory {
            self.transfer_escapes(inst, state)?;
        }
        match (data.op, &operands[..]) {
            (Op::Alloc, [length]) if tracks_memory => self.transfer_alloc(inst, state, length),
            (Op::Free, [offset]) if tracks_memory => self.transfer_free(inst, state, offset),
            (Op::Load, [offset]) if tracks_memory => self.transfer_load(inst, state, offset),
            (Op::Store, [offset, value]) if tracks_memory => {
                self.transfer_store(inst, state, offset, value)
            }
            (Op::PtrAdd, [lhs, rhs]) if tracks_memory => {
                self.transfer_arithmetic(inst, state, lhs, rhs)
            }
            (Op::Copy | Op::Jump(_), _) => self.transfer_copy(inst, state),
            (Op::Undef, _) => {
                let undef = AbstractValue::TOP.with_undefinedness(Undefinedness::UNDEF);
                self.havoc_dest(inst, state, undef)
            }
            (Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem, [lhs, rhs]) => {
                self.transfer_arithmetic(inst, state, lhs, rhs)
            }
            (Op::Not, [operand]) => {
                self.assign_dest(inst, state, &LinearExpr::from_integer(1).subtract(operand))
            }
            (Op::And | Op::Or, [lhs, rhs]) => {
                let (lhs, rhs) = (state.evaluate(lhs)?, state.evaluate(rhs)?);
                let range = Interval::apply(data.op, lhs.range, rhs.range, Type::Bool);
                self.havoc_dest(inst, state, AbstractValue::from_interval(range))
            }
            (Op::Length | Op::CharToInt | Op::Tag | Op::TagArray(_), [operand]) => {
                self.assign_dest(inst, state, operand)
            }
            (Op::NewArray | Op::IntToChar | Op::Untag(_), [operand]) => {
                let Interval { low, high } = dest_range().range;
                state.assume(&[operand.at_least(low), operand.at_most(high)], budget)?;
                self.assign_dest(inst, state, operand)
            }
            (Op::Alloc, [size]) => {
                state.assume(&[size.at_least(1)], budget)?;
                self.havoc_dest(inst, state, AbstractValue::TOP)
            }
            (Op::ArrayOf, _) => self.assign_dest(inst, state, &(data.args.len() as i128).into()),
            (Op::Index | Op::SetIndex, [length, index]) => {
                state.assume(&make_bounds_check(length, index), budget)?;
                self.havoc_dest(inst, state, AbstractValue::TOP)
            }
            (Op::GetGlobal(global), _) => {
                state.meet_value(Dim::Global(global), dest_range())?;
                self.assign_dest(inst, state, &Dim::Global(global).into())
            }
            (Op::SetGlobal(global), [value]) => self.assign_dim(state, Dim::Global(global), value),
            (Op::Assert | Op::Assume, [condition]) => {
                state.assume(&[condition.at_least(1)], budget)
            }
            (Op::Return, operands) => self.transfer_return(inst, operands.first(), partition),
            (Op::Closure(callee), _) => {
                self.call_resolver.mark_escaped(callee);
                self.havoc_dest(inst, state, AbstractValue::TOP)
            }
            (Op::Call(_) | Op::TailCall(_) | Op::Apply | Op::TailApply, _) => {
                self.transfer_opaque_call(inst, state)
            }
            _ => self.havoc_dest(inst, state, AbstractValue::TOP),
        }
    }

    /// Assigns `value` to [`Dim::Result`]. Each `return`, and each boolean that it returns, has its
    /// own partition in the summary.
    fn transfer_return(
        &self,
        inst: Inst,
        value: Option<&LinearExpr>,
        partition: &mut Partition,
    ) -> Feasible {
        let choice = match value {
            Some(value) if self.info.func.return_type == Some(Type::Bool) => {
                partition.state.lower_bound(value) as u32
            }
            _ => 0,
        };
        let point = SplitPoint::new(self.info.insts[inst].block_index, SplitCriterion::Return);
        partition.key.push_decision(point, choice);
        let objects = &self.info.objects;
        if self.info.func.return_type.is_some_and(is_pointer) && self.info.tracks_memory() {
            let copy = (Object::RESULT, objects.of_operand(inst, 0));
            self.copy_objects(&mut partition.state, &[copy], &Vec::from_iter(objects.interface()))?;
        }
        match value {
            Some(value) => self.assign_dim(&mut partition.state, Dim::Result, value),
            None => Ok(()),
        }
    }
}
