//! Finds the failing stage of a shell pipe such as `a | b`.
//!
//! A pipe has the exit status of its last stage. If `a` crashes, the shell reports only that `b`
//! failed on empty input, or nothing at all. So each earlier stage is wrapped to write its status
//! to standard error. That does not change the status or the output of the pipe.

use memchr::memmem;

use super::preflight::split_simple_commands;
use super::process::ProcessOutput;

/// The start of the line with which a wrapper reports a failure. The stage's index and exit status
/// follow.
const MARKER: &str = "imp-opt-failed-stage:";

/// The exit status with which the shell reports `SIGPIPE`.
const BROKEN_PIPE_STATUS: u8 = 141;

/// How Python, Rust and Node.js report a write to a closed pipe.
const BROKEN_PIPE_PHRASES: &[&str] = &["Broken pipe", "EPIPE"];

/// A command, as the stages of a pipe. Any other shell syntax makes the whole command one stage.
pub(super) struct Pipe<'a> {
    stages: Vec<&'a str>,
}

/// The first stage of a pipe that failed, unless that is the last stage.
pub(super) struct StageFailure {
    /// The stage and its exit status.
    pub cause: String,
    /// The standard error of the pipe up to the failure, which excludes the errors that it caused.
    pub stderr: String,
}

impl<'a> Pipe<'a> {
    pub fn parse(command: &'a str) -> Pipe<'a> {
        let stages = split_simple_commands(command);
        // These start constructs within which a `|` or a line break may have another meaning.
        let has_other_syntax = command.contains(['`', '{', '!']) || command.contains("<<");
        let is_pipe = !has_other_syntax
            && stages.join("|") == command
            && stages.iter().all(|stage| !stage.trim().is_empty() && !stage.ends_with('>'));
        Pipe { stages: if is_pipe { stages } else { vec![command] } }
    }

    /// Returns the script that runs the command, and reports the stages that fail.
    pub fn build_script(&self) -> String {
        let (last, earlier) = self.stages.split_last().expect("a pipe has a stage");
        let wrap_stage =
            |(index, stage)| format!("{{ ( {stage} ) || echo \"{MARKER}{index} $?\" >&2; }} |");
        earlier.iter().enumerate().map(wrap_stage).collect::<String>() + last
    }

    /// Removes the reports of the wrappers from `output`, and returns the first one. A stage that
    /// failed only because a later one closed the pipe does not count.
    pub fn take_failure(&self, output: &mut ProcessOutput) -> Option<StageFailure> {
        let mut failure = None;
        while let Some(start) = memmem::find(&output.stderr, MARKER.as_bytes()) {
            let line_length = memchr::memchr(b'\n', &output.stderr[start..]);
            let end = line_length.map_or(output.stderr.len(), |length| start + length + 1);
            let report: Vec<u8> = output.stderr.drain(start..end).skip(MARKER.len()).collect();
            failure = failure.or_else(|| self.parse_report(&report, &output.stderr[..start]));
        }
        failure
    }

    fn parse_report(&self, report: &[u8], stderr: &[u8]) -> Option<StageFailure> {
        let (index, status) = str::from_utf8(report).ok()?.trim_end().split_once(' ')?;
        let (index, status): (usize, u8) = (index.parse().ok()?, status.parse().ok()?);
        let stderr = String::from_utf8_lossy(stderr).into_owned();
        if status == BROKEN_PIPE_STATUS || BROKEN_PIPE_PHRASES.iter().any(|it| stderr.contains(it))
        {
            return None;
        }
        let stage = self.stages.get(index)?.trim();
        let cause =
            format!("stage {} of the pipe, `{stage}`, exited with status {status}", index + 1);
        Some(StageFailure { cause, stderr })
    }
}

#[cfg(test)]
mod tests {
    use super::Pipe;

    #[test]
    fn only_a_plain_pipe_is_split() {
        assert_eq!(Pipe::parse("a 'x|y' 2>&1 | b|c").stages, ["a 'x|y' 2>&1 ", " b", "c"]);
        for command in [
            "a",
            "a || b",
            "a; b | c",
            "a $(b | c)",
            "a `b | c`",
            "a ${x:-b|c}",
            "! a | b",
            "a >| b",
            "a # b | c",
        ] {
            assert_eq!(Pipe::parse(command).build_script(), command);
        }
    }
}
