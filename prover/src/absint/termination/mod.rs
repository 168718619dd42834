//! Proves termination of loops and recursion.
//!
//! Each loop or recursive component is converted to a set of *transitions*, which relate the values
//! in one iteration or call to those in the next, under the computed invariants. [`ranking`] then
//! searches for a lexicographic ranking function.

mod constraints;
mod ranking;

use cranelift_entity::EntityRef;
use imp_ir::{Block, FuncId};
use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::formatter::FactFormatter;
use super::numeric::{AbstractState, Dim, Feasible, LinearExpr, WideningHints};
use super::obligation::{ProofStatus, TerminationObligation};
use super::operand::is_numeric;
use super::partition::{Partition, PartitionedState};
use super::preanalysis::{FunctionInfo, ModuleInfo};
use super::result::Attempt;
use super::summary::bind_actuals;
use super::transfer::TransferFunction;
use ranking::{Measure, RankingComponent, Transition, find_ranking_function};

/// The maximum number of measures from which the ranking function of a loop is built.
const MAX_LOOP_MEASURES: usize = 10;

/// The maximum number of those measures that the loop modifies. Each needs two dimensions.
const MAX_MODIFIED_MEASURES: usize = 5;

/// The maximum number of measures for a recursion. Each needs two dimensions.
const MAX_RECURSION_MEASURES: u32 = 6;

/// Returns an unknown obligation for each recursive function and each loop.
pub(super) fn collect_obligations(module_info: &ModuleInfo) -> Vec<TerminationObligation> {
    let mut obligations = Vec::new();
    for info in module_info.functions() {
        let create_obligation = |header| TerminationObligation {
            func: info.id,
            header,
            status: ProofStatus::Unknown,
            invariant: String::new(),
            ranking: Vec::new(),
        };
        if module_info.call_graph.is_recursive(info.id) || may_recurse_indirectly(module_info, info)
        {
            obligations.push(create_obligation(None));
        }
        let headers = info.wto.order().iter().filter(|&&block| info.is_loop_header(block));
        obligations.extend(headers.map(|&header| create_obligation(Some(header))));
    }
    obligations
}

/// Tries to prove each unknown element of `obligations`, using the invariants of `attempt`.
pub(super) fn prove_termination(
    module_info: &ModuleInfo,
    attempt: &Attempt,
    budget: &Budget,
    obligations: &mut [TerminationObligation],
) {
    let mut ranking_by_scc = FxHashMap::default();
    let (unknown, proved): (Vec<_>, Vec<_>) =
        obligations.iter_mut().partition(|obligation| obligation.status == ProofStatus::Unknown);
    budget.increase_limit(proved.len());
    for obligation in unknown {
        budget.increase_limit(1);
        let info = module_info.function(obligation.func);
        let states =
            attempt.states_at_block(info.id, obligation.header.unwrap_or(info.func.entry()));
        if states.clone().next().is_none() {
            obligation.status = ProofStatus::Unreachable;
            continue;
        }
        let prover = TerminationProver { module_info, info, attempt, budget };
        let input_dims = || info.inputs().map(|input| input.current).collect();
        let (dims, ranking): (Vec<_>, _) = match obligation.header {
            Some(header) => {
                let measures = prover.select_loop_measures(header);
                let dims = measures.iter().map(|measure| measure.after).collect();
                (dims, prover.rank_loop(header, &measures))
            }
            None if may_recurse_indirectly(module_info, info) => (input_dims(), None),
            None => {
                let cached = ranking_by_scc.entry(module_info.call_graph.component_leader(info.id));
                (input_dims(), cached.or_insert_with(|| prover.rank_recursion()).clone())
            }
        };
        let formatter = FactFormatter { info, budget };
        obligation.invariant = formatter.format_invariant(&dims, states, false);
        if let Some(ranking) = ranking {
            obligation.status = ProofStatus::Proved;
            obligation.ranking =
                ranking.iter().map(|component| format_component(component, formatter)).collect();
        }
    }
}

/// Returns whether the function `info` may call itself through `apply`. An indirect call may target
/// any address-taken function.
fn may_recurse_indirectly(module_info: &ModuleInfo, info: &FunctionInfo) -> bool {
    module_info.call_graph.is_address_taken(info.id) && info.mod_ref.has_indirect_call
}

fn format_component(component: &RankingComponent, formatter: FactFormatter) -> String {
    let text = formatter.format_expr(&component.expr);
    if component.is_absolute { format!("|{text}|") } else { text }
}

struct TerminationProver<'a> {
    module_info: &'a ModuleInfo<'a>,
    info: &'a FunctionInfo<'a>,
    attempt: &'a Attempt,
    budget: &'a Budget,
}

impl TerminationProver<'_> {
    /// Returns a ranking function over `measures` for the loop at `header`.
    fn rank_loop(&self, header: Block, measures: &[Measure]) -> Option<Vec<RankingComponent>> {
        if !self.budget.allows_ranking_search() {
            return None;
        }
        let transitions = self.compute_loop_transitions(header, measures);
        let mut ranking = find_ranking_function(measures, transitions, self.budget)?;

        // A loop-invariant temporary is displayed as its definition.
        let loop_info = self.info.loop_at(header);
        let expand_temporary = |dim: Dim| match self.info.thresholds.temporary_definitions.get(&dim)
        {
            Some(expr) if !expr.dims().any(|dim| loop_info.may_modify(dim)) => expr.clone(),
            _ => dim.into(),
        };
        for component in &mut ranking {
            component.expr = component.expr.substitute(expand_temporary);
        }
        Some(ranking)
    }

    /// Interprets one iteration of the loop at `header` from each state of its invariant.
    fn compute_loop_transitions(&self, header: Block, measures: &[Measure]) -> Vec<Transition> {
        let TerminationProver { module_info, info, budget, .. } = *self;
        let mut transitions = Vec::new();
        for solution in &self.attempt.solutions[info.id] {
            let transfer = TransferFunction {
                module_info,
                info,
                budget,
                call_resolver: &**solution,
                entry_state: AbstractState::default(),
                inst_states: Default::default(),
                havocked_loops: Default::default(),
            };
            for state in solution.block_states.before(header).states() {
                budget.charge(info.func.block_count() / 10);
                let Ok(start) = save_measures(measures, state.clone(), budget) else { continue };
                let start = PartitionedState::from_state(start);
                let mut back_edge = info.wto.run_one_iteration(info.func, &transfer, header, start);
                for Partition { state, .. } in back_edge.take_partitions() {
                    transitions.push(Transition { source: 0, target: 0, state });
                }
            }
        }
        transitions
    }

    /// Selects the measures of the loop at `header`. In order of priority, they are the dimensions
    /// that it compares, those that it modifies or uses, and those related to the compared ones.
    fn select_loop_measures(&self, header: Block) -> Vec<Measure> {
        let info = self.info;
        let loop_info = info.loop_at(header);
        let predicates = loop_info.collect_predicates();
        let compared: Vec<_> = predicates.into_iter().flat_map(LinearExpr::dims).collect();
        let accessed = loop_info.collect_modified_dims().into_iter().chain(loop_info.used_dims());
        let accessed = accessed
            .filter(|&dim| info.liveness.is_non_local(dim) && is_numeric(info.type_of(dim)));
        let state = self.attempt.states_at_block(info.id, header).last();
        let mut related =
            state.map_or(Vec::new(), |state| state.collect_related_dims(compared.clone()));
        related.retain(|dim| matches!(dim, Dim::Var(_) | Dim::Global(_)));

        let mut measures = Vec::new();
        let mut modified_count = 0;
        for after in compared.into_iter().chain(accessed).chain(related) {
            let before = match after {
                Dim::Var(var) if loop_info.may_modify(after) => Dim::OldVar(var),
                Dim::Global(global) if loop_info.may_modify(after) => Dim::OldGlobal(global),
                _ => after,
            };
            let measure = Measure { before, after };
            let is_within_limits = measures.len() < MAX_LOOP_MEASURES
                && (!measure.is_modified() || modified_count < MAX_MODIFIED_MEASURES);
            if is_within_limits && !measures.contains(&measure) {
                measures.push(measure);
                modified_count += usize::from(measure.is_modified());
            }
        }
        measures
    }

    /// Returns a ranking function for the calls within the function's strongly connected component,
    /// over the inputs that all its members have.
    fn rank_recursion(&self) -> Option<Vec<RankingComponent>> {
        let TerminationProver { module_info, info, budget, .. } = *self;
        let call_graph = &module_info.call_graph;
        if !budget.allows_ranking_search() {
            return None;
        }
        let members: Vec<FuncId> =
            call_graph.top_down().filter(|&id| module_info.is_same_scc(id, info.id)).collect();
        budget.charge(module_info.module.funcs.len());
        let has_input = |id, dim| module_info.function(id).inputs().any(|input| input.entry == dim);
        let measures: Vec<_> = (info.inputs())
            .filter(|input| members.iter().all(|&id| has_input(id, input.entry)))
            .zip(0..MAX_RECURSION_MEASURES)
            .map(|(input, index)| Measure { before: input.entry, after: Dim::Scratch(index) })
            .collect();

        let mut transitions = Vec::new();
        let call_sites = members.iter().flat_map(|&id| call_graph.calls_in(id));
        for site in call_sites.filter(|site| call_graph.is_recursive_call(site)) {
            let [caller, callee] = [site.caller, site.callee].map(|id| module_info.function(id));
            for state in self.attempt.states_at_inst(site.caller, site.inst) {
                let actuals = bind_actuals(caller, site.inst, callee, state);
                let targets = bind_measures(&measures, caller, actuals);
                if let Ok(state) = state.compute_image(targets, budget) {
                    let (source, target) = (site.caller.index(), site.callee.index());
                    transitions.push(Transition { source, target, state });
                }
            }
        }
        find_ranking_function(&measures, transitions, budget)
    }
}

/// Returns `state` with the current value of each modified measure copied to its `before`
/// dimension.
fn save_measures(
    measures: &[Measure],
    mut state: AbstractState,
    budget: &Budget,
) -> Feasible<AbstractState> {
    for measure in measures.iter().filter(|measure| measure.is_modified()) {
        state.assign(measure.before, &measure.after.into(), budget)?;
    }
    Ok(state)
}

/// Binds each measure's `before` dimension to its value on entry to `caller`, and its `after`
/// dimension to its value in `actuals`, the inputs of a recursive call.
fn bind_measures(
    measures: &[Measure],
    caller: &FunctionInfo,
    actuals: Vec<(Dim, LinearExpr)>,
) -> Vec<(Dim, LinearExpr)> {
    let find_measure = |dim| measures.iter().find(|measure| measure.before == dim);
    let before = caller.inputs().filter(|input| find_measure(input.entry).is_some());
    let before = before.map(|input| (input.entry, caller.entry_value_dim(input).into()));
    let after =
        actuals.into_iter().filter_map(|(dim, expr)| Some((find_measure(dim)?.after, expr)));
    before.chain(after).collect()
}
