//! The unsuccessful results of a command, and their exit codes.

use std::fmt::Display;
use std::io;

use imp_opt::ir::Diagnostic;
use imp_opt::{CommandError, SolverError, Source};

use crate::style::ERROR;

/// A result with a non-zero exit code. The string is the text for standard error, and is empty if
/// the command has already printed its report.
pub enum CliError {
    /// A miscompilation, a failing pass, a difference or a refuted property.
    Finding(String),
    /// A usage, input, I/O or run-time error.
    Fatal(String),
    /// An inconclusive comparison, or a translation or property that was neither proved nor refuted.
    Inconclusive,
}

impl From<CommandError> for CliError {
    fn from(error: CommandError) -> CliError {
        CliError::fatal(error)
    }
}

impl From<SolverError> for CliError {
    fn from(error: SolverError) -> CliError {
        CliError::fatal(error)
    }
}

impl CliError {
    /// Returns a fatal error with the one-line `message`.
    pub fn fatal(message: impl Display) -> CliError {
        CliError::Fatal(format!("{ERROR}error{ERROR:#}: {message}\n"))
    }

    /// Returns a finding with `description`, which ends in a newline.
    pub fn finding(description: impl Display) -> CliError {
        CliError::Finding(format!("{ERROR}error{ERROR:#}: {description}"))
    }

    /// Returns a fatal error for a failed write to `destination`.
    pub fn from_write_error(destination: impl Display, error: io::Error) -> CliError {
        CliError::fatal(format!("cannot write {destination}: {error}"))
    }

    /// Returns a fatal error that shows each of `diagnostics` with its excerpt of `source`.
    pub fn from_diagnostics(source: &Source, diagnostics: &[Diagnostic]) -> CliError {
        let rendered: Vec<_> = diagnostics.iter().map(|error| source.render(error)).collect();
        CliError::Fatal(rendered.join("\n"))
    }

    pub fn message(&self) -> &str {
        match self {
            CliError::Finding(message) | CliError::Fatal(message) => message,
            CliError::Inconclusive => "",
        }
    }

    pub fn exit_code(&self) -> i32 {
        match self {
            CliError::Finding(_) => 1,
            CliError::Fatal(_) => 2,
            CliError::Inconclusive => 3,
        }
    }

    /// Returns the first line of the message and its help text, if any, as one unstyled line.
    pub fn format_summary(&self) -> String {
        let text = anstream::adapter::strip_str(self.message()).to_string();
        let first_line = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
        match text.rsplit_once("= help: ") {
            Some((_, help)) => format!("{first_line}; {}", help.trim_end()),
            None => first_line.to_owned(),
        }
    }
}
