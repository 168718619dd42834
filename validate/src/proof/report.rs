//! Formats the result of a proof, as text and as JSON.

use imp_ir::format_count;
use imp_prover::smt::{SmtSolver, SolverUsage};
use serde_json::{Value, json};

use super::{Proof, ProofEffort, ProofOptions, UnprovedStep};
use crate::source::Source;

impl Proof {
    /// Returns one line with the result and the first unproved step. `source` is the original's.
    pub fn format_summary(&self, source: &Source) -> String {
        let proved_count = format_count(self.proved_step_count, "");
        let counts = format!("{proved_count} of {}", format_count(self.step_count(), "pass run"));
        let mut text = match self.unproved_steps.first() {
            None if self.step_count() == 0 => {
                "proved for all inputs (no pass changed the program)".to_owned()
            }
            None => format!("proved for all inputs ({counts})"),
            Some(step) => format!("{counts} proved; unknown: {}", step.describe(source)),
        };
        if self.unproved_steps.len() > 1 {
            text += &format!(" and {} more", self.unproved_steps.len() - 1);
        }
        // A first step without a share has already given this as its reason.
        if self.is_budget_exhausted && !text.contains(UnprovedStep::BUDGET_REASON) {
            text += &format!("; {}", UnprovedStep::BUDGET_REASON);
        }
        if self.removes_errors {
            text += "; an external pass may remove a run-time error";
        }
        (text + &self.format_prover_suffix()).replace(char::is_control, " ")
    }

    /// Like [`Proof::format_summary`] for the result of [`Proof::compare`], which has no passes.
    pub fn format_comparison_summary(&self, source: &Source) -> String {
        let text = match self.unproved_steps.first() {
            None => "proved for all inputs".to_owned(),
            Some(step @ UnprovedStep { function: Some(function), .. }) => {
                format!("unknown: @{function} ({})", step.format_reason(source))
            }
            Some(step) => format!("unknown: {}", step.reason),
        };
        text + &self.format_prover_suffix()
    }

    /// Returns a JSON object with the keys `status`, `proved_steps`, `total_steps` and `unproved`.
    pub fn to_json(&self, source: &Source) -> Value {
        let step_to_json = |step: &UnprovedStep| {
            let reason = step.format_reason(source);
            json!({ "pass": step.pass, "function": step.function, "reason": reason })
        };
        json!({
            "status": if self.is_proved() { "proved" } else { "unknown" },
            "proved_steps": self.proved_step_count,
            "total_steps": self.step_count(),
            "unproved": Value::from_iter(self.unproved_steps.iter().map(step_to_json)),
        })
    }

    fn format_prover_suffix(&self) -> String {
        format_prover_suffix(self.effort, self.solver_usage.as_ref(), self.is_proved())
    }
}

impl ProofOptions {
    /// Returns the end of a summary of all proofs with these options, which names the provers.
    /// `is_proved` is whether all of them succeeded.
    pub fn format_prover_suffix(&self, is_proved: bool) -> String {
        let usage = self.solver.as_ref().and_then(SmtSolver::total_usage);
        format_prover_suffix(self.effort, usage.as_ref(), is_proved)
    }
}

/// Names the SMT solver if a proof may rely on it, or if it was tried without success.
fn format_prover_suffix(
    effort: ProofEffort,
    usage: Option<&SolverUsage>,
    is_proved: bool,
) -> String {
    const BUILT_IN: &str = "; used the built-in prover";
    let Some(SolverUsage { name, query_count, unsat_count, first_failure }) = usage else {
        return match effort {
            ProofEffort::Quick => String::new(),
            ProofEffort::Full if is_proved => BUILT_IN.to_owned(),
            ProofEffort::Full => format!("{BUILT_IN}, with no SMT solver"),
        };
    };
    match first_failure {
        Some(failure) if !is_proved => format!("{BUILT_IN} and {name}, which {failure}"),
        _ if *unsat_count > 0 || !is_proved && *query_count > 0 => format!("{BUILT_IN} and {name}"),
        _ => BUILT_IN.to_owned(),
    }
}

impl UnprovedStep {
    /// Returns the pass, the function and the reason.
    fn describe(&self, source: &Source) -> String {
        let function = self.function.as_ref().map_or(String::new(), |name| format!(" in @{name}"));
        format!("{}{function} ({})", self.pass, self.format_reason(source))
    }

    /// Returns the reason, with its line in `source` if it has one.
    fn format_reason(&self, source: &Source) -> String {
        match source.find_line_number(self.span) {
            Some(line) => format!("{}, at line {line}", self.reason),
            None => self.reason.clone(),
        }
    }
}
