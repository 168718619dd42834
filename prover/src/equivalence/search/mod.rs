//! The search for certificates. Nothing here is trusted: a bug can only lose a proof.

mod explore;
mod failures;
pub(super) mod injection;
mod invariant;
mod pairing;
mod product_graph;
mod strategy;
mod structure;

use imp_ir::{Effects, Function, Op};

use self::explore::{Context, EscapingSites};
pub(super) use self::failures::FailureCache;
use self::failures::{AttemptKey, Failure};
pub(super) use self::invariant::COUNTER_INDEX;
pub(super) use self::pairing::Pairing;
use self::product_graph::ProductGraph;
use self::strategy::{Features, Strategy, list_strategies};
pub(super) use self::structure::ModuleStructure;
use super::budget::Budget;
use super::checker::{Certificate, Checker, Pair, Rules, SIDES, SOURCE, TARGET, list_ops};
use super::outcome::{Cause, Obstacle};
use crate::symbolic::{ExternalSolver, Solver};

/// The strategies that take exponential time are tried on functions of up to this many instructions.
const MAX_SMALL_FUNCTION_SIZE: usize = 400;

/// An attempt gets this much more work with an external solver, whose queries are expensive.
const EXTERNAL_WEIGHT_FACTOR: usize = 40;

/// The search for a certificate of one pair of functions.
pub(super) struct Search<'a, 's> {
    pub rules: Rules<'a>,
    pub structures: &'a [ModuleStructure<'a>; 2],
    pub external_solver: Option<ExternalSolver<'s>>,
}

impl<'s> Search<'_, 's> {
    /// Returns a certificate that `checker` has accepted, or the obstacle of the first attempt. A
    /// strategy is repeated with the external solver only if the built-in one left a query undecided.
    pub fn prove_pair(
        &self,
        checker: &mut Checker,
        failures: &mut FailureCache,
        budget: &mut Budget,
    ) -> Result<(Certificate, Solver<'s>), Obstacle> {
        let Pair { funcs: ids, .. } = self.rules.pair;
        let funcs = SIDES.map(|side| &self.structures[side].module.funcs[ids[side]]);
        // Dense liveness is the largest fixed cost.
        let measure_analysis =
            |func: &&Function| func.size() + func.block_count() * func.var_count() / 512;
        budget.consume(funcs.iter().map(measure_analysis).sum())?;
        let mut first_obstacle = None;
        let strategies = list_strategies(&self.compare_functions());
        for (strategy_index, mut strategy) in strategies.into_iter().enumerate() {
            for external in [None].into_iter().chain(self.external_solver.map(Some)) {
                let uses_external_solver = external.is_some();
                let key =
                    AttemptKey { source_func: ids[SOURCE], strategy_index, uses_external_solver };
                let attempt =
                    || self.try_strategy(strategy, checker, Solver::new(external), budget);
                let failure = match failures.run_attempt(key, attempt) {
                    Ok(proof) => return Ok(proof),
                    Err(failure) => failure,
                };
                first_obstacle.get_or_insert(failure.obstacle);
                if !failure.has_unknown_answer {
                    break;
                }
                strategy.weight *= EXTERNAL_WEIGHT_FACTOR;
            }
            if budget.is_exhausted() {
                break;
            }
        }
        Err(first_obstacle.expect("there is at least one strategy"))
    }

    fn try_strategy(
        &self,
        strategy: Strategy,
        checker: &mut Checker,
        mut solver: Solver<'s>,
        budget: &mut Budget,
    ) -> Result<(Certificate, Solver<'s>), Failure> {
        let (result, is_exhausted) = budget.run_attempt(strategy.weight, |budget| {
            (self.find_certificate(strategy, &mut solver, budget), budget.is_exhausted())
        });
        let id = self.rules.pair.funcs[SOURCE];
        let obstacle = match result {
            Ok(certificate) if checker.accept_certificate(id, &mut solver, &certificate) => {
                return Ok((certificate, solver));
            }
            Ok(_) => {
                #[cfg(test)]
                injection::REJECTION_COUNT.set(injection::REJECTION_COUNT.get() + 1);
                let span = self.structures[SOURCE].module.funcs[id].span;
                Obstacle { cause: Cause::UnalignedLoop, span }
            }
            Err(obstacle) => obstacle,
        };
        Err(Failure { obstacle, has_unknown_answer: solver.has_unknown_answer, is_exhausted })
    }

    fn find_certificate(
        &self,
        strategy: Strategy,
        solver: &mut Solver<'s>,
        budget: &mut Budget,
    ) -> Result<Certificate, Obstacle> {
        let Search { rules, structures, .. } = *self;
        let mut escaping_sites = EscapingSites::default();
        loop {
            let site_count = escaping_sites.len();
            let cx = Context {
                rules,
                structures,
                strategy,
                solver,
                escaping_sites: &mut escaping_sites,
                budget,
            };
            let result = ProductGraph::new(cx).find_certificate();
            if result.is_ok() || escaping_sites.len() == site_count {
                return result;
            }
        }
    }

    fn compare_functions(&self) -> Features {
        let Rules { hypothesis, pair } = self.rules;
        let funcs = SIDES.map(|side| &self.structures[side].module.funcs[pair.funcs[side]]);
        let callees = SIDES.map(|side| {
            let find_pair = |id| hypothesis.pair(side, id).map(|it| it.funcs[SOURCE]);
            let mut callees: Vec<_> =
                list_ops(funcs[side]).filter_map(Op::callee).map(find_pair).collect();
            callees.sort_unstable();
            callees
        });
        let memory_effects = Effects::ALLOCATES | Effects::READS_HEAP | Effects::WRITES_HEAP;
        let access_counts = funcs.map(|func| {
            list_ops(func).filter(|op| op.effects().intersects(memory_effects)).count()
        });
        let has_different_calls = callees[SOURCE] != callees[TARGET];
        let is_recursive = self.structures[SOURCE].is_recursive(pair.funcs[SOURCE]);
        let has_duplicated_blocks = funcs[TARGET].layout.len() > funcs[SOURCE].layout.len() + 1;
        Features {
            has_different_calls: has_different_calls || is_recursive && has_duplicated_blocks,
            has_different_memory_accesses: has_different_calls
                || access_counts[SOURCE] != access_counts[TARGET],
            has_duplicated_blocks,
            is_small: funcs.iter().all(|func| func.size() <= MAX_SMALL_FUNCTION_SIZE),
        }
    }
}
