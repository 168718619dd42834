//! Relational function summaries, and the transfer of states across calls.
//!
//! The *input state* of a function constrains the entry values of its parameters and globals. Its
//! *summary* is a partitioned state over those, the result and the final values of the globals.
//! A summary relates outputs to inputs, so one summary can serve many call sites.
//!
//! Both also contain the ghost variables of the function's pointer parameters. The summary adds
//! those of its result, and the change in the number of live allocations.

use imp_analysis::dataflow::Solution;
use imp_ir::{Inst, Op};

use super::budget::Budget;
use super::memory::ALLOCATION_COUNT;
use super::memory_summary::{bind_ghost_outputs, collect_ghost_outputs, initialise_ghosts};
use super::numeric::{AbstractState, Dim, Feasible, LinearExpr, WideningHints};
use super::operand::{is_wrapping, read_operand};
use super::partition::{Partition, PartitionedState};
use super::preanalysis::{FunctionInfo, FunctionInput};

/// The maximum number of partitions in a summary.
pub(super) const MAX_SUMMARY_PARTITIONS: usize = 6;

/// Pairs the entry dimension of each input of `callee` with its actual value. `call` is an
/// instruction of `caller`, and `state` is the state before it.
pub(super) fn bind_actuals(
    caller: &FunctionInfo,
    call: Inst,
    callee: &FunctionInfo,
    state: &AbstractState,
) -> Vec<(Dim, LinearExpr)> {
    let args = &caller.func[call].args;
    let bind = |FunctionInput { entry, current }| match entry {
        Dim::Argument(index) => (entry, read_operand(caller.func, state, args[index as usize])),
        _ => (entry, current.into()),
    };
    callee.inputs_with_offsets().map(bind).collect()
}

/// Returns the state at the entry block of the function `info`, given its `input_state`.
pub(super) fn compute_entry_state(
    info: &FunctionInfo,
    input_state: &AbstractState,
    budget: &Budget,
) -> Feasible<AbstractState> {
    let mut targets: Vec<_> =
        info.inputs_with_offsets().map(|input| (input.current, input.entry.into())).collect();
    if info.has_direct_caller {
        // The summary needs a separate copy of each input that the function modifies.
        let modified =
            info.inputs_with_offsets().filter(|&input| info.entry_value_dim(input) == input.entry);
        targets.extend(modified.map(|input| (input.entry, input.entry.into())));
    }
    if !info.tracks_memory() {
        return input_state.compute_image(targets, budget);
    }
    targets.extend(input_state.collect_ghost_dims().into_iter().map(|dim| (dim, dim.into())));
    let mut state = input_state.compute_image(targets, budget)?;
    initialise_ghosts(info, &mut state, budget)?;
    Ok(state)
}

/// Returns the summary of the function `info`, from the states at its exits in `solution`.
pub(super) fn compute_summary(
    info: &FunctionInfo,
    solution: &Solution<PartitionedState>,
    budget: &Budget,
) -> PartitionedState {
    let func = info.func;
    let mut summary = PartitionedState::default();
    if !info.has_direct_caller {
        return summary;
    }
    let result = func.return_type.filter(|&ty| info.has_dimension(ty)).map(|_| Dim::Result);
    let outputs = result.into_iter().chain(info.mod_ref.modified().map(Dim::Global));
    let inputs =
        info.inputs_with_offsets().map(|input| (input.entry, info.entry_value_dim(input).into()));
    let targets: Vec<_> = outputs.map(|dim| (dim, dim.into())).chain(inputs).collect();
    for &block in info.wto.order() {
        if let Op::Return | Op::TailCall(_) | Op::TailApply = func[func.terminator(block)].op {
            for Partition { key, state, .. } in solution.after(block).iter() {
                let mut targets = targets.clone();
                targets.extend(collect_ghost_outputs(info, state));
                let Ok(state) = state.compute_image(targets, budget) else { continue };
                summary.insert(Partition { key: key.clone(), state, widening_count: 0 }, budget);
            }
            summary.limit_partitions(MAX_SUMMARY_PARTITIONS, 0, budget);
        }
    }
    summary
}

/// The correspondence between the dimensions of a summary and those of the caller.
pub(super) struct CallBindings {
    /// Dimensions of the summary that equal an expression of the caller.
    inputs: Vec<(Dim, LinearExpr)>,
    /// Dimensions of the summary, each with the dimension of the caller that it is assigned to.
    outputs: Vec<(Dim, Dim)>,
}

impl CallBindings {
    /// Returns the bindings for `call`, a direct call from `caller` to `callee` in `state`.
    /// `binds_witnesses` is whether the callee's input state includes the witnesses of `state`.
    pub fn new(
        caller: &FunctionInfo,
        call: Inst,
        callee: &FunctionInfo,
        state: &AbstractState,
        binds_witnesses: bool,
    ) -> CallBindings {
        let data = &caller.func[call];
        let is_tail_call = data.op.without_tail().is_some();
        let dest = if is_tail_call { Some(Dim::Result) } else { data.dest.map(Dim::Var) };
        let mut inputs = bind_actuals(caller, call, callee, state);
        let globals = callee.mod_ref.modified().map(Dim::Global);
        let mut outputs: Vec<_> = globals.map(|dim| (dim, dim)).collect();
        outputs.extend(dest.map(|dest| (Dim::Result, dest)));
        if callee.tracks_memory() {
            let ghosts = bind_ghost_outputs(caller, call, callee, state, binds_witnesses);
            inputs.extend(ghosts.direct);
            outputs.extend(ghosts.assigned);
        }
        if callee.mod_ref.memory.changes_allocation_count() {
            outputs.push((ALLOCATION_COUNT, ALLOCATION_COUNT));
        }
        CallBindings { inputs, outputs }
    }
}

/// Conjoins `exit_state`, one partition of a summary, to the caller's `state`.
///
/// The outputs are bound to scratch dimensions. Returns the parallel assignment that copies those to
/// their destinations.
pub(super) fn apply_summary(
    exit_state: &AbstractState,
    CallBindings { inputs, outputs }: &CallBindings,
    state: &mut AbstractState,
    budget: &Budget,
) -> Feasible<Vec<(Dim, LinearExpr)>> {
    let scratch_dims = || (0..).map(|index| LinearExpr::from(Dim::Scratch(index)));
    let mut bindings: Vec<_> = outputs.iter().map(|&(dim, _)| dim).zip(scratch_dims()).collect();
    bindings.extend_from_slice(inputs);
    bindings.sort_by_key(|&(dim, _)| dim);
    let to_caller_expr = |dim| match bindings.binary_search_by_key(&dim, |&(dim, _)| dim) {
        Ok(index) => bindings[index].1.clone(),
        Err(_) => LinearExpr::UNKNOWN,
    };

    let dims = exit_state.constrained_dims();
    budget.charge(20 * bindings.len());
    let constraints = exit_state.collect_constraints(&dims);
    let constraints: Vec<_> = constraints.iter().map(|c| c.substitute(to_caller_expr)).collect();
    state.assume(&constraints, budget)?;
    for dim in dims {
        state.meet_expr(&to_caller_expr(dim), exit_state.value(dim))?;
    }
    Ok(outputs.iter().map(|&(_, dest)| dest).zip(scratch_dims()).collect())
}

/// The hints for widening the input state and the summary of a function.
pub(super) struct SummaryHints<'a>(pub &'a FunctionInfo<'a>);

impl WideningHints for SummaryHints<'_> {
    fn may_modify(&self, _: Dim) -> bool {
        true
    }

    fn may_wrap(&self, dim: Dim) -> bool {
        is_wrapping(self.0.type_of(dim))
    }

    fn collect_thresholds(&self, dim: Dim) -> Vec<LinearExpr> {
        let info = self.0;
        let to_entry =
            |dim| info.inputs().find(|input| input.current == dim).map_or(dim, |input| input.entry);
        let current =
            info.inputs().find(|input| input.entry == dim).map_or(dim, |input| input.current);
        let thresholds = info.thresholds.find_near(current, 0);
        thresholds.map(|expr| expr.substitute(|dim| to_entry(dim).into())).collect()
    }
}
