//! Formats verdicts and differences, as text and as JSON.

use std::fmt;

use imp_interp::{ExitStatus, Input};
use imp_ir::{IBig, Module, format_count, sanitize_line};
use serde_json::{Value, json};

use super::behaviour::{Behaviour, MismatchKind, count_common_lines};
use super::difference::Difference;
use super::engines::EngineMismatch;
use super::interpreter::{InterpreterMismatch, InterpreterStatus};
use super::nontermination::Nontermination;
use super::{Cutoff, Validation, Verdict};

/// Maximum number of output lines that are shown for one run.
const MAX_OUTPUT_LINES: usize = 5;

/// The number of matching lines that are shown before the first differing one.
const CONTEXT_LINES: usize = 2;

impl Verdict {
    /// Returns `same`, `differs` or `inconclusive`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Verdict::Same => "same",
            Verdict::Differs(_) => "differs",
            Verdict::Inconclusive => "inconclusive",
        }
    }
}

/// The verdict and its evidence, on one line.
impl fmt::Display for Validation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let covered = format_count(self.covered_block_count, "");
        let coverage = format!("reaching {covered} of {}", format_count(self.block_count, "block"));
        match &self.verdict {
            Verdict::Differs(difference) => write!(f, "differs: {}", difference.format_mismatch()),
            Verdict::Inconclusive => {
                let reason = self.inconclusive_reason.as_deref().unwrap_or("no input was tested");
                if self.input_count == 0 {
                    return write!(f, "inconclusive: {reason}");
                }
                let inputs = format_count(self.input_count, "input");
                write!(f, "inconclusive: {reason} ({inputs}, {coverage})")
            }
            Verdict::Same => {
                write!(
                    f,
                    "same on {}, {coverage}",
                    format_count(self.completed_input_count, "input")
                )?;
                let partial_count = self.input_count - self.completed_input_count;
                if partial_count > 0 {
                    let cutoffs: Vec<_> = self.cutoffs.iter().map(Cutoff::as_str).collect();
                    write!(f, "; {partial_count} more matched up to {}", cutoffs.join(" or "))?;
                }
                if self.has_no_output {
                    write!(
                        f,
                        "; the program printed nothing, so only its exit status was compared"
                    )?;
                }
                Ok(())
            }
        }
    }
}

impl Cutoff {
    fn as_str(&self) -> &'static str {
        match self {
            Cutoff::ResourceLimit => "a resource limit",
            Cutoff::FailedAssume => "a failed `assume`",
            Cutoff::UndefinedBehaviour => "undefined behaviour",
            Cutoff::RemovedError => "a removed error",
            Cutoff::Trap => "a run-time error",
        }
    }
}

impl Validation {
    /// Returns a JSON object with the verdict and its evidence.
    pub fn to_json(&self, original: &Module) -> Value {
        let difference = match &self.verdict {
            Verdict::Differs(difference) => Some(difference.to_json(original)),
            _ => None,
        };
        json!({
            "verdict": self.verdict.as_str(),
            "message": self.to_string(),
            "inputs": self.input_count,
            "ended": self.completed_input_count,
            "blocks_reached": self.covered_block_count,
            "blocks": self.block_count,
            "silent": self.has_no_output && difference.is_none(),
            "executed": self.executed.filter(|_| difference.is_none()),
            "difference": difference,
        })
    }
}

impl Difference {
    /// Returns the input and both runs as text. `labels` name the original and the other program.
    pub fn describe(&self, original: &Module, labels: [&str; 2]) -> String {
        let runs = format_runs(
            labels,
            self.format_statuses(),
            [&self.expected.output, &self.found.output],
        );
        format!("input: {}\n{runs}", self.describe_input(original))
    }

    /// Returns the input as text. For a library, it names the function that was called.
    pub fn describe_input(&self, original: &Module) -> String {
        let input = self.input.describe(&self.link(original));
        match &self.harness {
            Some(harness) => format!("a call of `{}` with {input}", harness.function),
            None => input,
        }
    }

    /// Returns a JSON object with the keys `symptom`, `input`, `on_given`, `before` and `after`.
    /// For a library, `input` also has the key `function`.
    pub fn to_json(&self, original: &Module) -> Value {
        let [before, after] = self.format_statuses();
        let mut input = input_to_json(&self.input, &self.link(original));
        if let Some(harness) = &self.harness {
            input["function"] = harness.function.as_str().into();
        }
        json!({
            "symptom": self.kind,
            "input": input,
            "on_given": self.is_user_input,
            "before": run_to_json(&self.expected, before),
            "after": run_to_json(&self.found, after),
        })
    }

    /// Returns the exit statuses of the original and of the other program, as text.
    pub fn format_statuses(&self) -> [String; 2] {
        let infinite_status = match self.nontermination {
            Some(Nontermination::RepeatedState) => "never ends: a state repeats",
            Some(Nontermination::LoopWithoutExit) => "never ends: a loop has no exit",
            _ => return [format_status(&self.expected), format_status(&self.found)],
        };
        match self.kind {
            MismatchKind::LostInfiniteLoop => [infinite_status.into(), format_status(&self.found)],
            _ => [format_status(&self.expected), infinite_status.into()],
        }
    }

    /// Returns a clause that describes the mismatch.
    pub(crate) fn format_mismatch(&self) -> String {
        match (self.kind, self.nontermination, self.found.exhausted_limit()) {
            (MismatchKind::Output, ..) => "the output changed".into(),
            (MismatchKind::ExitStatus, ..) => "the exit status changed".into(),
            (MismatchKind::LostTermination, Some(Nontermination::ExhaustedLimit), Some(limit)) => {
                format!("a terminating run now exceeds the {limit}")
            }
            (MismatchKind::LostTermination, ..) => "a terminating run is now infinite".into(),
            (MismatchKind::LostInfiniteLoop, ..) => "an infinite run now terminates".into(),
            (MismatchKind::LostError, ..) => {
                "a run continues past the error that stopped it".into()
            }
        }
    }
}

impl EngineMismatch {
    /// Returns the input and both runs as text.
    pub fn describe(&self, original: &Module) -> String {
        let runs = [&self.reference, &self.fast];
        let statuses =
            runs.map(|run| format!("{} ({} executed)", format_status(run), run.outcome.executed));
        format!(
            "program: {}\ninput: {}\n{}",
            if self.on_original { "original" } else { "transformed" },
            self.input.describe(original),
            format_runs(["reference", "fast"], statuses, runs.map(|run| &run.output[..]))
        )
    }

    /// Returns a JSON object with the keys `on_original`, `input`, `reference` and `fast`.
    pub fn to_json(&self, original: &Module) -> Value {
        json!({
            "on_original": self.on_original,
            "input": input_to_json(&self.input, original),
            "reference": run_to_json(&self.reference, format_status(&self.reference)),
            "fast": run_to_json(&self.fast, format_status(&self.fast)),
        })
    }
}

impl InterpreterMismatch {
    /// Returns the input and both runs as text.
    pub fn describe(&self, original: &Module) -> String {
        let statuses = [format_status(&self.expected), self.format_found_status()];
        let outputs = [&self.expected.output[..], &self.found.output];
        let runs = format_runs(["reference", "interpreter"], statuses, outputs);
        format!("input: {}\n{runs}", self.input.describe(original))
    }

    /// Returns a JSON object with the keys `input`, `on_given`, `reference`, `interpreter` and
    /// `stderr`.
    pub fn to_json(&self, original: &Module) -> Value {
        let output = String::from_utf8_lossy(&self.found.output);
        json!({
            "input": input_to_json(&self.input, original),
            "on_given": self.is_user_input,
            "reference": run_to_json(&self.expected, format_status(&self.expected)),
            "interpreter": { "ending": self.format_found_status(), "output": output },
            "stderr": self.found.stderr.trim_end(),
        })
    }

    /// Returns a verb phrase that describes what the interpreter did.
    pub(crate) fn format_mismatch(&self) -> String {
        match &self.found.status {
            _ if self.has_wrong_output() => "printed the wrong output".into(),
            InterpreterStatus::Success => "succeeded on a run that has a run-time error".into(),
            InterpreterStatus::Failure(cause) => format!("crashed ({cause})"),
            InterpreterStatus::Timeout(limit) => format!("timed out after {limit:?}"),
        }
    }

    fn format_found_status(&self) -> String {
        match &self.found.status {
            InterpreterStatus::Success => "finished".into(),
            InterpreterStatus::Failure(cause) => format!("failed ({cause})"),
            InterpreterStatus::Timeout(limit) => format!("still running after {limit:?}"),
        }
    }
}

/// Returns `input` as a JSON object. Its values are strings, because a JSON number cannot
/// represent every integer.
fn input_to_json(input: &Input, module: &Module) -> Value {
    let to_strings = |values: &[IBig]| values.iter().map(IBig::to_string).collect::<Vec<_>>();
    json!({
        "args": input.format_arguments(module),
        "reads": to_strings(&input.reads),
        "nondets": to_strings(&input.nondets),
    })
}

fn run_to_json(run: &Behaviour, status: String) -> Value {
    let output = String::from_utf8_lossy(&run.output);
    json!({ "ending": status, "output": output, "executed": run.outcome.executed })
}

/// Formats two runs, each with its output from just before the first differing line.
fn format_runs(labels: [&str; 2], statuses: [String; 2], outputs: [&[u8]; 2]) -> String {
    let skipped_lines = count_common_lines(outputs[0], outputs[1]).saturating_sub(CONTEXT_LINES);
    let format_run = |side: usize| {
        let output = format_output(outputs[side], skipped_lines);
        format!("{}: {}{output}", labels[side], statuses[side])
    };
    format_run(0) + &format_run(1)
}

fn format_status(run: &Behaviour) -> String {
    let message = run.outcome.error.as_ref().map_or("", |error| &error.diagnostic.message);
    match run.outcome.status {
        ExitStatus::Failed(_) => format!("failed ({message})"),
        ExitStatus::Undefined(_) => format!("undefined ({message})"),
        ExitStatus::Limit(limit) => {
            let instructions = format_count(run.outcome.executed, "instruction");
            format!("still running after {instructions} ({limit})")
        }
        status => status.to_string(),
    }
}

fn format_output(output: &[u8], skipped_lines: usize) -> String {
    if output.is_empty() {
        return ", printing nothing\n".into();
    }
    let output = String::from_utf8_lossy(output);
    let mut text = ", printing\n".to_owned();
    if skipped_lines > 0 {
        text += &format!("    ({} that both print)\n", format_count(skipped_lines, "line"));
    }
    let mut lines = output.lines().skip(skipped_lines);
    for line in lines.by_ref().take(MAX_OUTPUT_LINES) {
        text += &format!("    {}\n", sanitize_line(line));
    }
    let remaining_lines = lines.count();
    if remaining_lines > 0 {
        text += &format!("    ({})\n", format_count(remaining_lines, "more line"));
    }
    text
}
