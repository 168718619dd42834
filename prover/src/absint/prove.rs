//! Analyses a module with increasingly fine trace partitioning, until every obligation is proved or
//! the budget is exhausted.
//!
//! Each attempt is sound independently, so an obligation is proved if any attempt proves it. Most
//! programs need only the first attempt, whose invariants are also the easiest to read.

use imp_ir::Module;

use super::budget::{Budget, PartitioningStrategy};
use super::contexts::solve_module;
use super::formatter::FactFormatter;
use super::obligation::{Obligation, ObligationKind, ProofStatus};
use super::preanalysis::{FunctionInfo, ModuleInfo, ProofGoal};
use super::result::{AnalysisResult, Attempt};
use super::{Domain, Options, termination};

const BY_BRANCH: PartitioningStrategy = PartitioningStrategy {
    max_partitions: 8,
    by_branch: true,
    unroll_count: 1,
    widening_delay: 1,
    ..PartitioningStrategy::BOOLEANS_ONLY
};

/// The strategy of each attempt, in order.
const STRATEGIES: [PartitioningStrategy; 5] = [
    PartitioningStrategy::BOOLEANS_ONLY,
    BY_BRANCH,
    PartitioningStrategy { max_partitions: 24, by_predicate: true, unroll_count: 0, ..BY_BRANCH },
    PartitioningStrategy {
        max_partitions: 24,
        by_previous_iteration: true,
        unroll_count: 2,
        ..BY_BRANCH
    },
    PartitioningStrategy { max_partitions: 32, unroll_count: 12, widening_delay: 3, ..BY_BRANCH },
];

/// The budget is reported as exceeded only if it runs out within this many attempts. Later attempts
/// are best-effort, and the budget rarely covers them all.
const REQUIRED_ATTEMPT_COUNT: usize = 2;

/// The strategy for interpreting one loop iteration in the termination analysis, where each path
/// becomes a separate transition.
const BY_PATH: PartitioningStrategy =
    PartitioningStrategy { max_partitions: 16, by_previous_iteration: true, ..BY_BRANCH };

/// Analyses every execution of `module` that starts at `main`, with any arguments.
pub fn analyse(module: &Module, options: &Options) -> AnalysisResult {
    let module_info = ModuleInfo::new(module, false);
    let mut result = create_initial_result(&module_info, options);
    let obligation_count = result.obligations.len() + result.termination.len();
    let mut remaining = options.scale_budget(module);
    let mut first_attempt_cost = None;
    let attempt_count = if options.domain == Domain::Relations { STRATEGIES.len() } else { 1 };
    for &strategy in &STRATEGIES[..attempt_count] {
        let _span = tracing::info_span!("attempt", strategy.max_partitions).entered();
        let budget = Budget::new(options.domain, strategy, remaining, module_info.inst_count())
            .with_widening(options.widening);
        let attempt = Attempt {
            solutions: solve_module(&module_info, &budget, options.max_call_string_length, 0),
        };

        let proof_budget = Budget::new(options.domain, BY_PATH, remaining / 2, obligation_count);
        let is_first = result.attempts.is_empty();
        for ((info, goal), obligation) in iter_goals(&module_info).zip(&mut result.obligations) {
            proof_budget.increase_limit(1);
            if obligation.status == ProofStatus::Unknown {
                let formatter = FactFormatter { info, budget: &proof_budget };
                update_obligation(obligation, goal, &attempt, is_first, formatter);
            }
        }
        termination::prove_termination(
            &module_info,
            &attempt,
            &proof_budget,
            &mut result.termination,
        );
        result.attempts.push(attempt);

        let cost = budget.consumed() + proof_budget.consumed();
        remaining = remaining.saturating_sub(cost);
        // A later attempt is assumed to cost at least 1.5 times as much as the first.
        let is_exhausted = remaining < *first_attempt_cost.get_or_insert(cost) * 3 / 2;
        if !result.is_refinable() {
            result.over_budget = false;
            break;
        }
        if result.attempts.len() <= REQUIRED_ATTEMPT_COUNT {
            result.over_budget |=
                is_exhausted || budget.has_lost_precision() || proof_budget.has_lost_precision();
        }
        if is_exhausted {
            break;
        }
    }
    result
}

/// Returns every proof goal with its function, in the order of [`AnalysisResult::obligations`].
fn iter_goals<'a>(
    module_info: &'a ModuleInfo,
) -> impl Iterator<Item = (&'a FunctionInfo<'a>, &'a ProofGoal)> {
    let functions = module_info.functions().iter();
    functions.flat_map(|info| info.goals.iter().map(move |goal| (info, goal)))
}

/// Returns a result in which every obligation is unknown.
fn create_initial_result(module_info: &ModuleInfo, options: &Options) -> AnalysisResult {
    let obligations = iter_goals(module_info).map(|(info, goal)| Obligation {
        func: info.id,
        block: goal.block,
        inst: goal.inst,
        kind: goal.kind,
        status: ProofStatus::Unknown,
        invariant: String::new(),
    });
    let termination = if options.termination {
        termination::collect_obligations(module_info)
    } else {
        Vec::new()
    };
    AnalysisResult {
        obligations: obligations.collect(),
        termination,
        over_budget: false,
        attempts: Vec::new(),
    }
}

/// Sets the status and the invariant of `obligation`, whose goal is `goal`, from `attempt`. An
/// obligation that stays unknown keeps the invariant of the first attempt.
fn update_obligation(
    obligation: &mut Obligation,
    goal: &ProofGoal,
    attempt: &Attempt,
    is_first_attempt: bool,
    formatter: FactFormatter,
) {
    use ObligationKind::{AllocSize, ArraySize, Free, Index, Leak, Load, Store};
    let info = formatter.info;
    let states = attempt.states_at_inst(info.id, goal.inst);
    let Some(last_state) = states.clone().last() else {
        obligation.status = ProofStatus::Unreachable;
        obligation.invariant.clear();
        return;
    };
    let is_proved = states.clone().all(|state| goal.is_satisfied(info.func, state));
    if is_proved {
        obligation.status = ProofStatus::Proved;
    } else if !is_first_attempt {
        return;
    }
    // A convex goal that holds in every partition also holds in their join, which is shorter.
    let is_convex = matches!(goal.kind, Index | ArraySize | AllocSize | Load | Store | Free | Leak);
    let local = formatter.format_invariant(&goal.relevant_dims, states, is_proved && !is_convex);

    // The local invariant often restates the goal. The preceding loop's invariant explains it.
    let loop_invariant = info.dominating_header[goal.block].map(|header| {
        let states = attempt.states_at_block(info.id, header);
        let dims = last_state.collect_related_dims(goal.relevant_dims.iter().copied());
        let mut dims =
            states.clone().last().map_or(Vec::new(), |state| state.collect_related_dims(dims));
        dims.retain(|dim| !dim.is_ghost() || goal.relevant_dims.contains(dim));
        formatter.format_invariant(&dims, states, is_proved && !is_first_attempt)
    });
    obligation.invariant = match loop_invariant.filter(|text| !text.is_empty() && *text != local) {
        Some(text) if local.is_empty() => format!("in the loop, {text}"),
        Some(text) => format!("{local}; in the loop, {text}"),
        None => local,
    };
}
