//! Writes to standard output and standard error.

use std::fmt::Display;
use std::io::{self, Write};

use crate::error::CliError;
use crate::style::WARNING;

/// Converts the `result` of a write to `destination`. A broken pipe is not an error: the output is
/// discarded and the command continues, so that its exit code still reports any finding.
pub fn check_write(destination: impl Display, result: io::Result<()>) -> Result<(), CliError> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(CliError::from_write_error(destination, error))
        }
        _ => Ok(()),
    }
}

/// Writes `text` to standard output unmodified.
pub fn write_stdout(text: &str) -> Result<(), CliError> {
    let mut stdout = io::stdout().lock();
    let result = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    check_write("standard output", result)
}

/// Writes `text` to standard output, stripping its ANSI styles if colour is disabled.
pub fn write_styled_stdout(text: &str) -> Result<(), CliError> {
    check_write("standard output", anstream::stdout().write_all(text.as_bytes()))
}

/// Writes `value` to standard output as JSON.
pub fn write_json(value: &impl serde::Serialize) -> Result<(), CliError> {
    let json = serde_json::to_string_pretty(value).expect("reports have only string keys");
    write_stdout(&(json + "\n"))
}

/// Writes `text` to standard error, stripping its ANSI styles if colour is disabled. Write errors
/// are ignored, since they could not be reported.
pub fn write_stderr(text: impl AsRef<str>) {
    let _ = anstream::stderr().write_all(text.as_ref().as_bytes());
}

/// Writes `warning: message` to standard error.
pub fn write_warning(message: impl Display) {
    write_stderr(format!("{WARNING}warning{WARNING:#}: {message}\n"));
}

/// Writes `note: message` to standard error.
pub fn write_note(message: impl Display) {
    write_stderr(format!("{WARNING}note{WARNING:#}: {message}\n"));
}

/// Writes part of an execution trace to standard error. Exits the process on a broken pipe,
/// because the traced program may never terminate.
pub fn write_trace(text: &str) {
    let result = anstream::stderr().write_all(text.as_bytes());
    if result.is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        std::process::exit(0);
    }
}
