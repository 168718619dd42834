//! Formats the summary of an optimisation or comparison: instruction counts, verdict and proof.

use std::fmt::Display;

use anstyle::Style;
use imp_opt::ir::{Span, sanitize_line};
use imp_opt::validate::{Validation, Verdict};
use imp_opt::{Finding, PassFailure, Proof, Source, format_count};

use crate::style::{BOLD, SUCCESS, WARNING};

/// Maximum number of names in the `inputs` line.
const MAX_LISTED_INPUTS: usize = 5;

/// Returns a summary line with a right-aligned `label`.
pub fn format_line(label: &str, value: impl Display) -> String {
    format_styled_line(BOLD, label, value)
}

fn format_styled_line(style: Style, label: &str, value: impl Display) -> String {
    format!("{style}{label:>12}{style:#}  {value}\n")
}

/// Returns the change in the static instruction count, and in the dynamic count if `validation`
/// measured it.
pub fn format_instruction_counts(
    size_before: usize,
    size_after: usize,
    validation: Option<&Validation>,
) -> String {
    let mut text =
        format_line("instructions", format_change(size_before as u64, size_after as u64));
    if let Some(validation) = validation
        && let Some(executed) = validation.executed
    {
        let inputs = if executed.is_user_input {
            "the given input".into()
        } else {
            format_count(validation.completed_input_count, "input")
        };
        let change = format_change(executed.before, executed.after);
        text += &format_line("executed", format!("{change} on {inputs}"));
    }
    text
}

/// Returns text like `120 -> 90 (-25%)`, omitting a percentage that rounds to zero.
fn format_change(before: u64, after: u64) -> String {
    let mut text = format!("{} -> {}", format_count(before, ""), format_count(after, ""));
    let percent = (after as f64 / before.max(1) as f64 - 1.0) * 100.0;
    if before != after && percent.abs() > 0.5 {
        text += &format!(" ({percent:+.0}%)");
    }
    text
}

/// Returns the verdict line for a `validation` that found no mismatch.
pub fn format_verdict(validation: &Validation) -> String {
    let style = if validation.verdict == Verdict::Same { SUCCESS } else { WARNING };
    format_styled_line(style, "verdict", validation)
}

/// Like [`format_verdict`], where `None` means that the program has no entry point to validate.
pub fn format_optional_verdict(validation: Option<&Validation>) -> String {
    match validation {
        Some(validation) => format_verdict(validation),
        None => format_styled_line(WARNING, "verdict", "not validated: there is no `main` to run"),
    }
}

/// Returns the line that explains why the variables `names`, which the program assigns, are inputs.
pub fn format_conditional_inputs(names: &[String]) -> String {
    let mut list = names[..names.len().min(MAX_LISTED_INPUTS)].join(", ");
    if names.len() > MAX_LISTED_INPUTS {
        list += &format!(" and {} more", names.len() - MAX_LISTED_INPUTS);
    }
    let reason =
        "assigned only in a loop or branch that a path skips, and then read or printed as a result";
    format_line("inputs", format!("{list}: {reason}"))
}

/// Returns the verdict line for `--no-validate`.
pub fn format_skipped_verdict() -> String {
    format_styled_line(WARNING, "verdict", "not validated")
}

/// Returns the proof line, where `summary` describes `proof`.
pub fn format_proof(proof: &Proof, summary: String) -> String {
    format_styled_line(if proof.is_proved() { SUCCESS } else { WARNING }, "proof", summary)
}

/// Returns the note that a proof overrides the provisional difference that `summary` describes.
pub fn format_override_note(summary: &str) -> String {
    format!("the proof overrides a difference that rests only on a resource limit: {summary}")
}

/// Returns the note for a `finding` in which an external pass only removed a run-time error.
pub fn format_removed_error_note(finding: &Finding) -> String {
    let pass = finding.culprit.pass.replace(char::is_control, " ");
    format!("pass `{pass}` removes a run-time error; --strict makes that a finding")
}

/// Returns the note for `finding`, an external pass whose output runs but is ill typed.
pub fn format_type_note(finding: &Finding) -> String {
    let instruction = match &finding.failure {
        PassFailure::IllFormed { excerpt, .. } => format!(" (`{}`)", sanitize_line(excerpt)),
        _ => String::new(),
    };
    format!("{}{instruction}; --strict makes that a finding", finding.format_summary())
}

/// Returns one line of `--remarks`.
pub fn format_remark(source: &Source, span: Span, pass: &str, message: &str) -> String {
    format!("{}: {BOLD}{pass}{BOLD:#}: {message}\n", source.format_location(span))
}

/// Returns the warning that the `passes` reached the iteration limit, unless there are none.
pub fn format_iteration_limit_warning(passes: &[&str]) -> Option<String> {
    if passes.is_empty() {
        return None;
    }
    Some(format!(
        "no fixpoint was reached; these passes kept changing the program: {}",
        passes.join(", ")
    ))
}

/// Returns a message for each of the limits on code growth and on phis that stopped a pass.
pub fn format_budget_messages(budget_limited: &[&str], phi_limited: &[&str]) -> Vec<String> {
    [("code growth", budget_limited), ("phis", phi_limited)]
        .into_iter()
        .filter(|(_, passes)| !passes.is_empty())
        .map(|(quantity, passes)| format!("the limit on {quantity} stopped {}", passes.join(", ")))
        .collect()
}
