//! Decides the termination properties that abstract interpretation leaves unknown.

use std::cell::OnceCell;

use imp_ir::Module;

use super::report::{Proof, Property, PropertyKind, Refutation, Verdict};
use crate::absint::AnalysisResult;
use crate::concolic::{Counterexample, TestInput, find_repeated_state};
use crate::presburger::Budget;
use crate::termination::{Goal, TerminationProver};

/// For each round, the work limits of one refutation and of one proof. The first rounds are short,
/// so that a failing method does not delay the other.
const ROUND_LIMITS: [[usize; 2]; 4] =
    [[50_000, 150_000], [100_000, 400_000], [1_000_000, 3_000_000], [4_000_000, 16_000_000]];

/// The budget is increased by this fraction for each termination property but the first, up to
/// `MAX_EXTRA_GOALS` times.
const EXTRA_BUDGET_DIVISOR: usize = 4;
const MAX_EXTRA_GOALS: usize = 4;

pub(super) struct TerminationCheck<'a> {
    module: &'a Module,
    analysis: &'a AnalysisResult,
    prover: OnceCell<TerminationProver<'a>>,
    budget: Budget,
}

impl<'a> TerminationCheck<'a> {
    pub fn new(module: &'a Module, analysis: &'a AnalysisResult, units: usize) -> Self {
        let extra_count = analysis.termination.len().saturating_sub(1).min(MAX_EXTRA_GOALS);
        let budget = Budget::new(units.saturating_add(units / EXTRA_BUDGET_DIVISOR * extra_count));
        TerminationCheck { module, analysis, prover: OnceCell::new(), budget }
    }

    pub fn run_first_round(&mut self, properties: &mut [Property]) {
        self.run_round(ROUND_LIMITS[0], &[], properties);
    }

    /// Spends the rest of the budget. `long_executions` are inputs that may not terminate.
    pub fn run_later_rounds(&mut self, long_executions: &[TestInput], properties: &mut [Property]) {
        for &limits in &ROUND_LIMITS[1..] {
            self.run_round(limits, long_executions, properties);
        }
    }

    fn run_round(
        &mut self,
        [refutation_limit, proof_limit]: [usize; 2],
        long_executions: &[TestInput],
        properties: &mut [Property],
    ) {
        let _span = tracing::info_span!("termination").entered();
        for (goal, verdict) in properties.iter_mut().filter_map(to_goal) {
            if !matches!(verdict, Verdict::Unknown) || self.budget.remaining() == 0 {
                continue;
            }
            let prover =
                self.prover.get_or_init(|| TerminationProver::new(self.module, self.analysis));
            let refute = |budget: &mut Budget| prover.refute(goal, long_executions, budget);
            let prove = |budget: &mut Budget| prover.prove(goal, budget);
            if let Some(counterexample) = self.budget.run_with_limit(refutation_limit, refute) {
                // A repeated state is the simpler explanation.
                let repeated = match goal {
                    Goal::Loop(func, header) => {
                        find_repeated_state(self.module, (func, header), &counterexample.input)
                    }
                    Goal::Recursion(_) => None,
                };
                *verdict = to_verdict(repeated.unwrap_or(counterexample), false);
            } else if let Some(ranking) = self.budget.run_with_limit(proof_limit, prove) {
                *verdict = Verdict::Proved(Proof::Ranking(ranking));
            }
        }
    }

    /// Searches for a recurrent set if every termination property holds. One proof alone cannot be
    /// contradicted, since a loop with finitely many iterations may contain an infinite one.
    pub fn cross_check_proofs(&self, properties: &mut [Property]) {
        let goals: Vec<_> = properties.iter_mut().filter_map(to_goal).collect();
        if goals.is_empty() || !goals.iter().all(|(_, verdict)| verdict.holds()) {
            return;
        }
        let prover = self.prover.get_or_init(|| TerminationProver::new(self.module, self.analysis));
        for (goal, verdict) in goals {
            if let Some(counterexample) =
                prover.refute(goal, &[], &mut Budget::new(ROUND_LIMITS[0][0]))
            {
                *verdict = to_verdict(counterexample, true);
            }
        }
    }
}

fn to_goal(property: &mut Property) -> Option<(Goal, &mut Verdict)> {
    let goal = match property.kind {
        PropertyKind::LoopTermination(header) => Goal::Loop(property.func, header),
        PropertyKind::RecursionTermination => Goal::Recursion(property.func),
        _ => return None,
    };
    Some((goal, &mut property.verdict))
}

fn to_verdict(
    Counterexample { input, message }: Counterexample,
    contradicts_proof: bool,
) -> Verdict {
    Verdict::Refuted(Box::new(Refutation { input, message, contradicts_proof }))
}
