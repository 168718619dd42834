//! Proves a translation correct for all inputs, one step at a time.
//!
//! A step is one run of one pass that changed the program, an external pass, or writing Bril and
//! reading it back. Refinement is transitive, so a chain of proved steps from the original to the
//! delivered program proves the whole translation. `docs/proofs.md` explains the method.

mod budget;
mod report;
mod step_prover;

use imp_ir::{Module, Span};
use imp_prover::smt::{SmtSolver, SolverUsage};

pub(crate) use step_prover::StepProver;

use crate::finding::Finding;
use crate::validate::{self, Difference, SearchEffort, Validation, Verdict};

/// How much work a proof may do. Work is counted, not timed, so results are reproducible.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProofEffort {
    /// A few tens of milliseconds. A large program is not attempted.
    #[default]
    Quick,
    /// The budget of `--prove`: a few seconds for each step that fails. The search for an input
    /// that distinguishes the programs gets its full budget too.
    Full,
}

/// The options of a proof.
#[derive(Clone, Debug, Default)]
pub struct ProofOptions {
    /// The size of the budget.
    pub effort: ProofEffort,
    /// The solver for what the built-in prover cannot decide, such as
    /// [`SmtSolver::find_installed`]. The default is none.
    pub solver: Option<SmtSolver>,
    /// Called before each step with its number, from 1, and the name of its pass.
    pub on_step: Option<fn(usize, &str)>,
    /// Whether to collect [`Proof::invariants`]. [`Options::remarks`](crate::Options::remarks)
    /// implies it.
    pub describes_invariants: bool,
}

impl ProofOptions {
    /// Raises the search effort of `validation` to that of the proof, unless its search is off.
    pub fn raise_search_effort(&self, validation: &mut validate::Options) {
        if self.effort == ProofEffort::Full && validation.search_effort != SearchEffort::Off {
            validation.search_effort = SearchEffort::Full;
        }
    }
}

/// The result of trying to prove each step of a translation.
#[derive(Clone, Debug, Default)]
pub struct Proof {
    /// The effort that was used.
    pub effort: ProofEffort,
    /// The queries that the SMT solver received, or `None` if there was no solver.
    pub solver_usage: Option<SolverUsage>,
    /// The number of steps that were proved.
    pub proved_step_count: usize,
    /// The other steps, in order.
    pub unproved_steps: Vec<UnprovedStep>,
    /// The loop invariants of the proved steps, in order, if they were requested.
    pub invariants: Vec<StepInvariant>,
    /// Whether a proved step relies on an external pass's permission to remove a run-time error.
    pub removes_errors: bool,
    /// Whether the budget ended the proof, so that some step did not get a share of it.
    pub is_budget_exhausted: bool,
    /// A finding of testing that rests only on a resource limit, and that this proof overrides.
    pub overridden_finding: Option<Box<Finding>>,
}

/// A loop invariant in the proof of one step.
#[derive(Clone, Debug)]
pub struct StepInvariant {
    /// The name of the pass, or its command.
    pub pass: String,
    /// The number of earlier pass runs, including those that changed nothing.
    pub run_index: usize,
    /// The loop in the original source, or [`Span::NONE`].
    pub span: Span,
    /// The text of the remark, which names the function and states the invariant.
    pub message: String,
}

/// A step that was not proved. That does not show that it is wrong.
#[derive(Clone, Debug)]
pub struct UnprovedStep {
    /// The name of the pass, or its command.
    pub pass: String,
    /// The first function that was not proved, if the prover ran.
    pub function: Option<String>,
    /// Why the step was not proved.
    pub reason: String,
    /// Where in the original source the prover stopped, or [`Span::NONE`].
    pub span: Span,
}

impl UnprovedStep {
    /// The reason for a step that got no share of the budget.
    const BUDGET_REASON: &str = "the budget ended the proof";
}

impl Proof {
    /// The pass name of the only step of [`Proof::compare`].
    const COMPARISON_STEP: &str = "diff";

    /// Tries to prove, in one step, that `other` refines `original`.
    pub fn compare(original: &Module, other: &Module, options: ProofOptions) -> Proof {
        StepProver::new(original, options).prove_single_step(Proof::COMPARISON_STEP, other)
    }

    /// Whether every step was proved, so that no input distinguishes the programs.
    pub fn is_proved(&self) -> bool {
        self.unproved_steps.is_empty()
    }

    /// The number of steps, proved or not.
    pub fn step_count(&self) -> usize {
        self.proved_step_count + self.unproved_steps.len()
    }
}

impl Validation {
    /// Replaces a provisional difference with the verdict `Same` if `proof` is complete, and
    /// returns that difference.
    pub fn override_with(&mut self, proof: &Proof) -> Option<Box<Difference>> {
        let Verdict::Differs(difference) = &self.verdict else { return None };
        if !(proof.is_proved() && difference.is_provisional()) {
            return None;
        }
        let difference = difference.clone();
        self.verdict = Verdict::Same;
        // Testing stopped at the difference, so the later inputs were not compared.
        self.input_count = self.completed_input_count;
        self.has_no_output &= self.completed_input_count > 0;
        Some(difference)
    }
}
