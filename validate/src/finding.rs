//! A finding: a failure of a pipeline, and the pass that caused it.

use std::mem::discriminant;
use std::time::Duration;

use imp_interp::Input;
use imp_ir::{Form, Module, sanitize_line};
use imp_passes::PipelineError;
use serde_json::{Value, json};

use crate::diff::format_unified_diff;
use crate::validate::{
    Difference, EngineMismatch, InterpreterMismatch, InterpreterStatus, MismatchKind,
};

/// Maximum number of lines of the failing pass's diff in a report.
const MAX_DIFF_LINES: usize = 80;

/// Maximum number of lines of a command's standard error in a report. The last ones are shown.
const MAX_STDERR_LINES: usize = 20;

/// The number of words of an error message that identify it.
const ERROR_SIGNATURE_WORDS: usize = 4;

/// Evidence of a bug in a pipeline.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The failure.
    pub failure: PassFailure,
    /// The failing pass: the first whose output shows the failure.
    pub culprit: FailingPass,
    /// The probable cause and its fix, if an external pass failed in a well-known way.
    pub help: Option<&'static str>,
}

/// A failure of a pipeline. Each `stderr` is the tail of an external pass's standard error.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant documents its fields")]
pub enum PassFailure {
    /// A miscompilation: the program's behaviour changed.
    Miscompilation(Box<Difference>),
    /// The two engines run one program differently.
    EngineMismatch(Box<EngineMismatch>),
    /// An external interpreter disagrees with the reference interpreter.
    InterpreterMismatch(Box<InterpreterMismatch>),
    /// The pass panicked or its command failed. `cause` is the panic message or the exit status.
    Crash { cause: String, stderr: String },
    /// The command, or the pipeline, was still running after the timeout `limit`.
    Timeout { limit: Duration, stderr: String },
    /// The `passes` were still changing the program at the iteration limit.
    NoFixpoint { passes: Vec<&'static str> },
    /// The command succeeded, but printed nothing.
    EmptyOutput { stderr: String },
    /// The pass produced an invalid program. `excerpt` is the offending text, if it is known.
    IllFormed { reason: String, excerpt: String },
    /// The pass produced a valid program that is not in the `required` form, because of `reason`.
    WrongForm { required: Form, reason: String },
}

/// The kinds of finding, ordered from the most to the least severe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    /// A wrong result, from a pass or an engine.
    Differs,
    /// A panic, or a command that failed.
    Crash,
    /// A command that did not terminate, or a pipeline that reached no fixpoint.
    Timeout,
    /// Output that is empty, not a valid program, or not in the required form.
    IllFormed,
}

impl FindingKind {
    /// Returns the name that JSON output uses.
    pub fn as_str(self) -> &'static str {
        match self {
            FindingKind::Differs => "differs",
            FindingKind::Crash => "crash",
            FindingKind::Timeout => "timeout",
            FindingKind::IllFormed => "ill-formed",
        }
    }
}

impl PassFailure {
    /// Returns a [`PassFailure::Crash`] without standard error.
    pub(crate) fn crash(cause: String) -> PassFailure {
        PassFailure::Crash { cause, stderr: String::new() }
    }

    /// Returns a [`PassFailure::IllFormed`] without an excerpt.
    pub fn ill_formed(reason: impl Into<String>) -> PassFailure {
        PassFailure::IllFormed { reason: reason.into(), excerpt: String::new() }
    }

    /// The kind of this failure.
    pub fn kind(&self) -> FindingKind {
        match self {
            PassFailure::Miscompilation(_) | PassFailure::EngineMismatch(_) => FindingKind::Differs,
            PassFailure::InterpreterMismatch(mismatch) => match mismatch.found.status {
                _ if mismatch.has_wrong_output() => FindingKind::Differs,
                InterpreterStatus::Success => FindingKind::Differs,
                InterpreterStatus::Failure(_) => FindingKind::Crash,
                InterpreterStatus::Timeout(_) => FindingKind::Timeout,
            },
            PassFailure::Crash { .. } => FindingKind::Crash,
            PassFailure::Timeout { .. } | PassFailure::NoFixpoint { .. } => FindingKind::Timeout,
            PassFailure::EmptyOutput { .. }
            | PassFailure::IllFormed { .. }
            | PassFailure::WrongForm { .. } => FindingKind::IllFormed,
        }
    }

    /// A sort key under which the most severe failures come first.
    pub fn severity(&self) -> (FindingKind, Option<MismatchKind>) {
        match self {
            PassFailure::Miscompilation(difference) => {
                (FindingKind::Differs, Some(difference.kind))
            }
            _ => (self.kind(), None),
        }
    }

    /// Whether a command or the pipeline was stopped by its timeout.
    pub fn has_timed_out(&self) -> bool {
        self.kind() == FindingKind::Timeout && !matches!(self, PassFailure::NoFixpoint { .. })
    }

    /// The input on which the failure occurs, if it depends on one.
    pub fn input(&self) -> Option<&Input> {
        match self {
            PassFailure::Miscompilation(difference) => Some(&difference.input),
            PassFailure::EngineMismatch(mismatch) => Some(&mismatch.input),
            PassFailure::InterpreterMismatch(mismatch) => Some(&mismatch.input),
            _ => None,
        }
    }

    /// The tail of the standard error of an interpreter, or of a command that produced no program.
    pub fn stderr(&self) -> &str {
        match self {
            PassFailure::Crash { stderr, .. }
            | PassFailure::Timeout { stderr, .. }
            | PassFailure::EmptyOutput { stderr } => stderr.trim_end(),
            PassFailure::InterpreterMismatch(mismatch) => mismatch.found.stderr.trim_end(),
            _ => "",
        }
    }

    /// Returns the first words of the error message of a crash or an invalid program. Quoted names
    /// and numbers are skipped, since they vary between instances of one bug.
    fn compute_error_signature(&self) -> impl Iterator<Item = &str> {
        let message = match self {
            PassFailure::Crash { cause, .. } => self.stderr().lines().last().unwrap_or(cause),
            PassFailure::InterpreterMismatch(_) if self.kind() == FindingKind::Crash => {
                self.stderr().lines().last().unwrap_or_default()
            }
            PassFailure::IllFormed { reason, .. } => reason,
            _ => "",
        };
        let unquoted = message.split(['`', '\'', '"']).step_by(2);
        unquoted
            .flat_map(|part| part.split([' ', ':', ',']))
            .filter(|word| word.len() > 1 && word.chars().all(char::is_alphabetic))
            .take(ERROR_SIGNATURE_WORDS)
    }
}

/// The pass that a finding is attributed to.
#[derive(Clone, Debug)]
pub struct FailingPass {
    /// The pass's name or command, or one of the associated constants.
    pub pass: String,
    /// The fixpoint iteration in which it failed.
    pub iteration: Option<usize>,
    /// The text of the program before and after it.
    pub change: Option<(String, String)>,
}

impl FailingPass {
    /// Replaces the pass name if every pass was correct, and the emitted text is wrong.
    pub const WRITER: &str = "the output writer";
    /// Replaces the pass name if the bug is in an interpreter.
    pub const ENGINES: &str = "the engines";
    /// Replaces the pass name if the failure did not reproduce when the pipeline ran again.
    pub const UNKNOWN: &str = "a nondeterministic pass";
    /// Replaces the pass name if the built-in passes do not terminate or converge.
    pub const PIPELINE: &str = "the pipeline";
}

impl From<Box<EngineMismatch>> for Box<Finding> {
    fn from(mismatch: Box<EngineMismatch>) -> Box<Finding> {
        Finding::for_pass(FailingPass::ENGINES, PassFailure::EngineMismatch(mismatch))
    }
}

impl From<PipelineError> for Box<Finding> {
    fn from(error: PipelineError) -> Box<Finding> {
        match error {
            PipelineError::IllFormed { pass, error } => {
                Finding::for_pass(pass, PassFailure::ill_formed(error.to_string()))
            }
            PipelineError::Panicked { pass, message } => {
                Finding::for_pass(pass, PassFailure::crash(message))
            }
            PipelineError::Stopped => {
                unreachable!("an observer that stops the pipeline reports its own finding")
            }
        }
    }
}

impl Finding {
    /// Returns a finding that attributes `failure` to `pass`, without an iteration or a diff.
    pub fn for_pass(pass: &str, failure: PassFailure) -> Box<Finding> {
        let culprit = FailingPass { pass: pass.into(), iteration: None, change: None };
        Box::new(Finding { failure, culprit, help: None })
    }

    pub(crate) fn with_help(mut self: Box<Finding>, help: Option<&'static str>) -> Box<Finding> {
        self.help = help;
        self
    }

    /// Returns whether `other` is probably the same bug: it has the same pass, kind of failure and
    /// error signature.
    pub fn is_duplicate_of(&self, other: &Finding) -> bool {
        self.culprit.pass == other.culprit.pass
            && discriminant(&self.failure) == discriminant(&other.failure)
            && self.failure.severity() == other.failure.severity()
            && self.failure.compute_error_signature().eq(other.failure.compute_error_signature())
    }

    fn format_culprit(&self) -> String {
        let name = self.culprit.pass.as_str();
        match name {
            _ if matches!(self.failure, PassFailure::InterpreterMismatch(_)) => {
                format!("interpreter `{name}`")
            }
            FailingPass::WRITER
            | FailingPass::ENGINES
            | FailingPass::UNKNOWN
            | FailingPass::PIPELINE => name.into(),
            _ => format!("pass `{name}`"),
        }
    }

    /// Returns one line that names the pass and the failure.
    pub fn format_summary(&self) -> String {
        let failure = match &self.failure {
            PassFailure::Miscompilation(difference) => {
                let iteration =
                    self.culprit.iteration.map_or(String::new(), |n| format!(" in iteration {n}"));
                let mismatch = difference.format_mismatch();
                format!("changed the program's behaviour{iteration}: {mismatch}")
            }
            PassFailure::EngineMismatch(_) => "disagree, which is a bug in imp-opt".into(),
            PassFailure::InterpreterMismatch(mismatch) => mismatch.format_mismatch(),
            PassFailure::Crash { cause, .. } => format!("crashed ({cause})"),
            PassFailure::Timeout { limit, .. } => format!("timed out after {limit:?}"),
            PassFailure::NoFixpoint { passes } => {
                format!("reached no fixpoint: {} kept changing the program", passes.join(", "))
            }
            PassFailure::EmptyOutput { .. } => {
                "printed nothing: it should write the program to standard output".into()
            }
            PassFailure::IllFormed { reason, .. } => {
                format!("produced an ill-formed program: {reason}")
            }
            PassFailure::WrongForm { required, reason } => match required {
                Form::Ssa => format!("produced a program that is not in SSA form: {reason}"),
                Form::NonSsa => format!("produced a program that is still in SSA form: {reason}"),
            },
        };
        format!("{} {failure}", self.format_culprit()).replace(char::is_control, " ")
    }

    /// Returns the summary line, followed by the input or by the last line of standard error, and
    /// by the help.
    pub fn format_summary_with_detail(&self, original: &Module) -> String {
        let detail = match (&self.failure, self.failure.input()) {
            (PassFailure::Miscompilation(difference), _) => {
                format!("input: {}", difference.describe_input(original))
            }
            (_, Some(input)) => format!("input: {}", input.describe(original)),
            (_, None) => self.failure.stderr().lines().last().unwrap_or_default().to_owned(),
        };
        let separator = if detail.is_empty() { "" } else { "; " };
        let help = self.help.map_or(String::new(), |help| format!("; help: {help}"));
        self.format_summary() + separator + &sanitize_line(&detail) + &help
    }

    /// Returns the full report: the pass, the input, both behaviours and the pass's diff.
    pub fn describe(&self, original: &Module) -> String {
        let mut text = self.format_summary() + "\n";
        match &self.failure {
            PassFailure::Miscompilation(difference) => {
                text += &difference.describe(original, ["before", "after"]);
            }
            PassFailure::EngineMismatch(mismatch) => text += &mismatch.describe(original),
            PassFailure::InterpreterMismatch(mismatch) => text += &mismatch.describe(original),
            PassFailure::IllFormed { excerpt, .. } if !excerpt.is_empty() => {
                text += &format!("its output has:\n    {}\n", sanitize_line(excerpt));
            }
            _ => {}
        }
        text += &format_stderr(self.failure.stderr());
        if let Some((before, after)) = &self.culprit.change {
            text += &format_diff(before, after);
        }
        if let Some(help) = self.help {
            text += &format!("help: {help}\n");
        }
        text
    }

    /// Returns a JSON object with the keys `kind`, `pass`, `round`, `message` and `help`, and the
    /// evidence.
    pub fn to_json(&self, original: &Module) -> Value {
        let mut object = match &self.failure {
            PassFailure::Miscompilation(difference) => difference.to_json(original),
            PassFailure::EngineMismatch(mismatch) => mismatch.to_json(original),
            PassFailure::InterpreterMismatch(mismatch) => mismatch.to_json(original),
            PassFailure::WrongForm { .. } => json!({}),
            PassFailure::IllFormed { excerpt, .. } => json!({ "excerpt": excerpt }),
            other => json!({ "stderr": other.stderr() }),
        };
        object["kind"] = json!(self.failure.kind());
        object["pass"] = json!(self.culprit.pass);
        object["round"] = json!(self.culprit.iteration);
        object["message"] = json!(self.format_summary());
        object["help"] = json!(self.help);
        object
    }
}

/// Formats the last lines of `stderr` as a section of a report, which is empty if `stderr` is.
fn format_stderr(stderr: &str) -> String {
    let skipped_lines = stderr.lines().count().saturating_sub(MAX_STDERR_LINES);
    let mut text = match skipped_lines {
        _ if stderr.is_empty() => return String::new(),
        0 => "its standard error:\n".to_owned(),
        _ => format!("its standard error (last {MAX_STDERR_LINES} lines):\n"),
    };
    for line in stderr.lines().skip(skipped_lines) {
        text += &format!("    {}\n", sanitize_line(line));
    }
    text
}

/// Formats the start of the diff from `before` to `after` as a section of a report.
fn format_diff(before: &str, after: &str) -> String {
    let diff = format_unified_diff(before, after);
    let mut lines = diff.split_inclusive('\n');
    let mut text = "what the pass did:\n".to_owned();
    text.extend(lines.by_ref().take(MAX_DIFF_LINES));
    if lines.next().is_some() {
        text += "(diff truncated; --dump-after all --diff shows all of it)\n";
    }
    text
}
