//! Builds the chain of steps from the original program to the delivered one, and proves each.

use std::ops::ControlFlow;

use imp_ir::{Module, Span};
use imp_passes::{Pass, PassEvent, Pipeline, PipelineOptions};
use imp_prover::equivalence::{LoopInvariant, Outcome, Settings, prove_refinement};
use imp_prover::smt::SmtSolver;

use super::budget::SharedBudget;
use super::{Proof, ProofOptions, StepInvariant, UnprovedStep};
use crate::external::ExternalPasses;
use crate::finding::FailingPass;
use crate::format::Format;

/// A chain of steps under construction. Each step starts where the previous one ended.
pub(crate) struct StepProver {
    on_step: Option<fn(usize, &str)>,
    solver: Option<SmtSolver>,
    describes_invariants: bool,
    /// The number of pass runs so far, including those that changed nothing.
    run_count: usize,
    budget: SharedBudget,
    /// The last well-formed program of the chain. It is `None` if the original is ill formed, and
    /// is not maintained once the budget is exhausted.
    current: Option<Module>,
    /// The text of the last program of the chain, or `None` if the program is too large to attempt.
    current_text: Option<String>,
    /// Whether spans refer to the original source, and not to the output of an external pass.
    has_source_spans: bool,
    proof: Proof,
}

impl StepProver {
    /// Starts a chain at `original`.
    pub fn new(original: &Module, options: ProofOptions) -> StepProver {
        let budget = SharedBudget::new(options.effort, original.size());
        let is_attempted = !budget.is_exhausted() && verify_module(original).is_ok();
        StepProver {
            on_step: options.on_step,
            solver: options.solver.as_ref().map(SmtSolver::start_proof),
            describes_invariants: options.describes_invariants,
            run_count: 0,
            budget,
            current: is_attempted.then(|| original.clone()),
            current_text: is_attempted.then(|| original.to_string()),
            has_source_spans: true,
            proof: Proof { effort: options.effort, ..Proof::default() },
        }
    }

    /// Adds a step for each command of `passes`, whose results were `outputs`.
    pub fn prove_external_passes(&mut self, passes: &ExternalPasses, outputs: &[Module]) {
        for (command, output) in passes.commands.iter().zip(outputs) {
            self.record_step(command, output, !passes.strict);
            self.has_source_spans = false;
            self.run_count += 1;
        }
    }

    /// Adds a step for each pass run with which `pipeline` transformed `input` into `result`.
    ///
    /// The pipeline is run again for this, because an observer would serialise the first run. The
    /// second run only proposes intermediate programs: the chain ends at `result` in any case.
    pub fn prove_pipeline(&mut self, pipeline: &Pipeline, input: &Module, result: &Module) {
        if pipeline.is_empty() {
            return;
        }
        if self.current_text.is_none() {
            return self.prove_step(FailingPass::PIPELINE, result);
        }
        let mut observer = |PassEvent { pass, module, .. }: PassEvent| {
            if !self.is_current(module) {
                self.prove_step(pass.name, module);
            }
            self.run_count += 1;
            ControlFlow::Continue(())
        };
        let options = PipelineOptions { observer: Some(&mut observer), ..Default::default() };
        let is_complete = pipeline.run(&mut input.clone(), options).is_ok();
        // An ill-formed program may have the same text as a well-formed one.
        if verify_module(result).is_err() {
            self.prove_step(FailingPass::PIPELINE, result);
        } else if !is_complete || !self.is_current(result) {
            self.prove_step(FailingPass::UNKNOWN, result);
        }
    }

    /// Adds the step of writing the program as `text` and reading it back, if that translates it.
    pub fn prove_writer(&mut self, format: Format, text: &str) {
        if format.is_translation() && self.budget.is_exhausted() {
            self.proof.is_budget_exhausted = true;
            return self.record_unproved(FailingPass::WRITER, UnprovedStep::BUDGET_REASON.into());
        }
        match format.reparse(text) {
            Some(Ok(reparsed)) => self.prove_step(FailingPass::WRITER, &reparsed),
            Some(Err(errors)) => {
                self.record_unproved(FailingPass::WRITER, format_ill_formed(&errors[0].message));
            }
            None => {}
        }
    }

    /// Spends the whole budget on the one step in which `pass` produced `next`.
    pub fn prove_single_step(mut self, pass: &str, next: &Module) -> Proof {
        self.budget.merge_shares();
        self.prove_step(pass, next);
        self.finish()
    }

    /// Adds the step in which `pass` produced `next`. It must preserve every run-time error.
    fn prove_step(&mut self, pass: &str, next: &Module) {
        self.record_step(pass, next, false);
    }

    /// Returns the result for the steps that were added.
    pub fn finish(self) -> Proof {
        Proof { solver_usage: self.solver.and_then(|solver| solver.proof_usage()), ..self.proof }
    }

    /// Whether `module` has the same text as the last program of the chain.
    fn is_current(&self, module: &Module) -> bool {
        self.current_text == format_module(module)
    }

    fn record_step(&mut self, pass: &str, next: &Module, may_remove_traps: bool) {
        if let Some(on_step) = self.on_step {
            on_step(self.proof.step_count() + 1, pass);
        }
        if let Some(solver) = &self.solver {
            solver.start_step(pass);
        }
        match self.run_prover(next, may_remove_traps) {
            Ok(Outcome::Proved { removes_traps, invariants }) => {
                for LoopInvariant { function, span, text } in invariants {
                    self.proof.invariants.push(StepInvariant {
                        pass: pass.into(),
                        run_index: self.run_count,
                        span: if self.has_source_spans { span } else { Span::NONE },
                        message: format!("proved in @{function} with the loop invariant {text}"),
                    });
                }
                self.proof.proved_step_count += 1;
                self.proof.removes_errors |= removes_traps;
            }
            Ok(Outcome::Unknown { function, obstacle }) => {
                self.proof.unproved_steps.push(UnprovedStep {
                    pass: pass.into(),
                    function: Some(function),
                    reason: obstacle.cause.to_string(),
                    span: if self.has_source_spans { obstacle.span } else { Span::NONE },
                });
            }
            Err(reason) => self.record_unproved(pass, reason),
        }
        if self.current_text.is_some() {
            self.current_text = Some(format_module(next).unwrap_or_default());
        }
    }

    /// Tries to prove that `next` refines the current program, and makes it the current one. The
    /// error is the reason why the prover gave no outcome.
    fn run_prover(&mut self, next: &Module, may_remove_traps: bool) -> Result<Outcome, String> {
        let _span = tracing::info_span!("prove").entered();
        if !self.budget.is_exhausted() {
            verify_module(next)?;
            let previous = self.current.replace(next.clone());
            let previous = previous.ok_or("the original program is ill formed")?;
            let settings = Settings {
                may_remove_traps,
                solver: self.solver.as_ref(),
                describes_invariants: self.describes_invariants,
            };
            let outcome = Pass::catch_panic(|| {
                self.budget.run_step(|budget| prove_refinement(&previous, next, &settings, budget))
            });
            if let Some(outcome) = outcome.map_err(|panic| format!("the prover {panic}"))? {
                return Ok(outcome);
            }
        }
        self.proof.is_budget_exhausted = true;
        Err(UnprovedStep::BUDGET_REASON.into())
    }

    fn record_unproved(&mut self, pass: &str, reason: String) {
        let step = UnprovedStep { pass: pass.into(), function: None, reason, span: Span::NONE };
        self.proof.unproved_steps.push(step);
    }
}

/// Returns the text of `module`, or `None` if it is too ill formed to print.
fn format_module(module: &Module) -> Option<String> {
    Pass::catch_panic(|| module.to_string()).ok()
}

/// Checks that `module` is well formed. The error is the reason for an unproved step.
fn verify_module(module: &Module) -> Result<(), String> {
    Pass::catch_panic(|| imp_ir::verify(module).map_err(|error| error.message))
        .flatten()
        .map_err(|message| format_ill_formed(&message))
}

fn format_ill_formed(message: &str) -> String {
    format!("its result is ill formed: {message}")
}
