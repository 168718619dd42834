//! The abstract semantics of one function, as an [`Analysis`] for the dataflow solver.

mod arithmetic;
mod assignment;
mod call;
mod havoc;
mod instruction;
mod memory;

use std::cell::RefCell;
use std::rc::Rc;

use imp_analysis::Undefinedness;
use imp_analysis::dataflow::{Analysis, Direction, Edge};
use imp_ir::{Block, FuncId, Inst, Op, Var};
use rustc_hash::FxHashMap;

use self::havoc::HavockedLoop;
use super::budget::{Budget, PrecisionLevel};
use super::numeric::{AbstractState, AbstractValue, Dim, Feasible};
use super::operand::read_operand;
use super::partition::{Partition, PartitionedState};
use super::partition_key::{SplitCriterion, SplitPoint};
use super::preanalysis::{FunctionInfo, ModuleInfo};

/// The maximum height of a loop nest that is iterated to a fixpoint. The cost is exponential in the
/// height, so outer loops beyond it are havocked.
const MAX_LOOP_NEST_HEIGHT: usize = 6;

/// The maximum number of predicates by which the state at a loop header is partitioned.
const MAX_PARTITION_PREDICATES: u8 = 3;

/// The interface from the intraprocedural analysis to the interprocedural one.
pub(super) trait CallResolver {
    /// Returns the summary of `callee` for the instruction `call` in the state `before`, or `None`
    /// if the callee is not analysed for this call.
    fn resolve_call(
        &self,
        call: Inst,
        callee: FuncId,
        before: &PartitionedState,
    ) -> Option<Rc<PartitionedState>>;

    /// Records that `func` may be called from any context, with any arguments.
    fn mark_escaped(&self, func: FuncId);

    /// Returns whether a summary is valid for the witnesses of the state before the call. One from
    /// an earlier analysis is not, since that analysis may have chosen other witnesses.
    fn covers_witnesses(&self) -> bool {
        false
    }
}

pub(super) struct TransferFunction<'a> {
    pub module_info: &'a ModuleInfo<'a>,
    pub info: &'a FunctionInfo<'a>,
    pub budget: &'a Budget,
    pub call_resolver: &'a dyn CallResolver,
    pub entry_state: AbstractState,
    /// The state, at the most recent visit, before each call and each instruction with a goal.
    pub inst_states: RefCell<FxHashMap<Inst, PartitionedState>>,
    /// The most recently havocked loop and the havocked loops around it, innermost last.
    pub havocked_loops: RefCell<Vec<HavockedLoop>>,
}

impl Analysis for TransferFunction<'_> {
    type Fact = PartitionedState;

    const DIRECTION: Direction = Direction::Forward;
    const NARROWING_ROUNDS: usize = 2;

    fn bottom(&self) -> PartitionedState {
        PartitionedState::default()
    }

    fn boundary(&self) -> PartitionedState {
        let mut state = self.entry_state.clone();
        self.mark_undefined(&mut state, Undefinedness::UNASSIGNED);
        PartitionedState::from_state(state)
    }

    fn join(&self, fact: &mut PartitionedState, other: &PartitionedState) {
        for partition in other.iter() {
            fact.insert(Partition { widening_count: 0, ..partition.clone() }, self.budget);
        }
        fact.limit_partitions(4 * self.budget.strategy().max_partitions, 0, self.budget);
    }

    fn transfer(&self, inst: Inst, fact: &mut PartitionedState) {
        let TransferFunction { info, budget, .. } = *self;
        let op = info.func[inst].op;
        if !matches!(op, Op::Branch(_) | Op::Assert | Op::Assume) {
            let max_count = budget.strategy().max_partitions;
            fact.limit_partitions(max_count, info.insts[inst].header_index, budget);
        }
        let callee = op.callee().filter(|_| !matches!(op, Op::Closure(_)));
        if info.insts[inst].has_goal || callee.is_some() {
            self.inst_states.borrow_mut().insert(inst, fact.clone());
        }
        budget.charge(1);
        if fact.is_empty() {
            return;
        }
        let summary = callee.and_then(|callee| self.call_resolver.resolve_call(inst, callee, fact));
        let mut results = Vec::with_capacity(fact.iter().len());
        for partition in fact.take_partitions() {
            budget.charge(20);
            self.transfer_partition(inst, partition, summary.as_deref(), &mut results);
        }
        if let Some(objects) = info.objects.at_inst(inst) {
            results.retain_mut(|it| it.state.forget_objects(&objects.dead, budget).is_ok());
        }
        let dead_vars = &info.liveness.dead_after[inst];
        results.retain_mut(|partition| self.forget_dead_vars(partition, dead_vars, inst).is_ok());
        *fact = PartitionedState::from_partitions(results, budget);
    }

    fn transfer_edge(&self, edge: Edge, fact: &PartitionedState) -> Option<PartitionedState> {
        let Edge { from, to, index } = edge;
        let FunctionInfo { func, wto, liveness, .. } = self.info;
        let terminator = func.terminator(from);
        let feasible = fact
            .iter()
            .filter(|partition| self.is_edge_feasible(terminator, index, &partition.state));
        let mut partitions: Vec<_> = feasible.cloned().collect();
        self.budget.charge(20 * partitions.len());
        let dead_vars = liveness.dead_on_edge[from].iter().filter(|(target, _)| *target == to);
        let dead_vars: Vec<_> = dead_vars.map(|&(_, var)| var).collect();
        partitions.retain_mut(|partition| {
            self.forget_dead_vars(partition, &dead_vars, terminator).is_ok()
        });
        if self.info.tracks_memory() {
            partitions
                .retain_mut(|it| self.transfer_objects_on_edge(from, to, &mut it.state).is_ok());
        }
        if self.info.is_loop_header(to) {
            let is_back_edge = wto.block_index(to) <= wto.block_index(from);
            partitions = self.partition_at_header(to, is_back_edge, partitions);
        }
        Some(PartitionedState::from_partitions(partitions, self.budget))
    }

    fn widen(&self, header: Block, old: &PartitionedState, new: &mut PartitionedState) {
        let hints = self.info.loop_at(header);
        *new = old.widen(new, self.max_header_partitions(), &hints, self.budget);
    }

    fn narrow(&self, _: Block, old: &PartitionedState, new: &mut PartitionedState) {
        let is_stable =
            old.states().all(|old| new.states().any(|new| new.includes(old, self.budget)));
        *new = if is_stable || self.budget.select_precision() == PrecisionLevel::Minimal {
            old.clone()
        } else {
            old.align_keys(new.iter(), self.max_header_partitions(), self.budget)
        };
    }

    fn havoc_loop(&self, header: Block, fact: &mut PartitionedState) -> bool {
        let loop_info = self.info.loop_at(header);
        if self.budget.select_precision() > PrecisionLevel::Minimal
            && self.info.wto.component_height(loop_info.header_index) <= MAX_LOOP_NEST_HEIGHT
        {
            return false;
        }
        self.budget.record_precision_loss();
        if self.info.is_reducible {
            *fact = self.havoc_modified_dims(&loop_info, fact);
        } else {
            // An irreducible loop has other entries, whose states do not reach the header first.
            let mut top = AbstractState::default();
            self.mark_undefined(&mut top, Undefinedness::all());
            *fact = PartitionedState::from_state(top);
        }
        true
    }
}

impl TransferFunction<'_> {
    fn max_header_partitions(&self) -> usize {
        self.budget.strategy().max_partitions * 2 / 3 + 2
    }

    /// Returns `partitions` with their keys updated for an edge into the loop header `header`. An
    /// entry edge keeps only a few partitions, so that the loop can create its own.
    fn partition_at_header(
        &self,
        header: Block,
        is_back_edge: bool,
        mut partitions: Vec<Partition>,
    ) -> Vec<Partition> {
        let budget = self.budget;
        let loop_info = self.info.loop_at(header);
        let strategy = budget.strategy();
        if !is_back_edge {
            let mut entry = PartitionedState::from_partitions(partitions, budget);
            entry.limit_partitions(strategy.max_partitions / 4, 0, budget);
            partitions = entry.take_partitions();
        }
        for partition in &mut partitions {
            partition.key.begin_iteration(loop_info.header_index, is_back_edge, strategy);
            partition.state.clear_remainder_relations();
        }
        if strategy.by_predicate {
            budget.charge(loop_info.blocks().len());
            let predicates = loop_info.collect_predicates();
            for (index, predicate) in (0..MAX_PARTITION_PREDICATES).zip(predicates) {
                let point =
                    SplitPoint::new(loop_info.header_index, SplitCriterion::Predicate(index));
                let split =
                    |partition: Partition| partition.split_by_sign(predicate, point, budget);
                partitions = partitions.into_iter().flat_map(split).collect();
            }
        }
        partitions
    }

    /// Sets each variable that may be undefined in one of the ways in `mask` to top with those
    /// flags.
    fn mark_undefined(&self, state: &mut AbstractState, mask: Undefinedness) {
        for (&var, &flags) in &self.info.maybe_unassigned.variables {
            if flags.intersects(mask) {
                state.set_value(Dim::Var(var), AbstractValue::TOP.with_undefinedness(flags & mask));
            }
        }
    }

    /// Returns whether `terminator` may branch to its target `target_index` in `state`.
    fn is_edge_feasible(
        &self,
        terminator: Inst,
        target_index: usize,
        state: &AbstractState,
    ) -> bool {
        let func = self.info.func;
        let Op::Branch(_) = func[terminator].op else { return true };
        let condition = state.evaluate(&read_operand(func, state, func[terminator].args[0]));
        let required = AbstractValue::from_constant((target_index == 0).into());
        condition.and_then(|condition| condition.meet(required)).is_ok()
    }

    /// Forgets `vars`, which die at `inst`. A variable that an alias still uses is kept until the
    /// terminator.
    fn forget_dead_vars(&self, partition: &mut Partition, vars: &[Var], inst: Inst) -> Feasible {
        if vars.is_empty() {
            return Ok(());
        }
        for &var in vars {
            self.remove_boolean(partition, var, inst);
            partition.state.remove_alias(Dim::Var(var));
        }
        let state = &mut partition.state;
        let is_terminator = self.info.func[inst].op.is_terminator();
        let mut dims: Vec<_> = vars.iter().map(|&var| Dim::Var(var)).collect();
        dims.retain(|&dim| {
            state.is_tracked(dim) && (is_terminator || !state.has_symbolic_use(dim))
        });
        state.forget(&dims, self.budget)
    }

    /// Removes `var`, which dies or is reassigned at `inst`, from the booleans of the partition
    /// key.
    fn remove_boolean(&self, partition: &mut Partition, var: Var, inst: Inst) {
        partition.key.remove_boolean(
            var,
            self.info.insts[inst].block_index,
            self.budget.strategy(),
        );
    }
}
