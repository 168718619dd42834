//! A solver process, which reads SMT-LIB 2 scripts from standard input.
//!
//! Each script is followed by an `echo` command, whose output delimits the response. A thread
//! serves each pipe, so a solver that neither reads nor writes cannot block the caller.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use crate::process_groups::ProcessGroups;

/// The string that the solver echoes after each response. Some solvers quote it.
const END_MARKER: &str = "end-of-response";

/// Maximum size of one response. A valid one is a single word.
const MAX_RESPONSE_BYTES: u64 = 64 << 10;

/// The process groups of the running solvers.
pub(super) static SOLVER_GROUPS: ProcessGroups = ProcessGroups::new();

/// The response to one script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    Unsat,
    Sat,
    /// The solver reached its resource limit, or gave up.
    Unknown,
    /// The solver did not respond within the timeout.
    Timeout,
    /// The solver exited or printed anything else. The text completes "the solver ...".
    Failure(String),
}

impl Answer {
    /// Accepts only a response that is exactly one of the three words, so an `(error` before
    /// `unsat` is a failure: the solver may have skipped or misread a command.
    fn parse(response: &str) -> Answer {
        match response.trim() {
            "unsat" => Answer::Unsat,
            "sat" => Answer::Sat,
            "unknown" => Answer::Unknown,
            other => Answer::Failure(format!("printed {}", quote_first_line(other))),
        }
    }

    /// Whether the solver kept to the protocol, so that its process can take another script.
    pub fn is_valid(&self) -> bool {
        matches!(self, Answer::Unsat | Answer::Sat | Answer::Unknown)
    }

    /// Returns a phrase that completes "the solver ...".
    pub fn describe(&self) -> &str {
        match self {
            Answer::Unsat => "answered unsat",
            Answer::Sat => "answered sat",
            Answer::Unknown => "answered unknown",
            Answer::Timeout => "timed out",
            Answer::Failure(description) => description,
        }
    }
}

/// A running solver. Dropping it kills its process group.
#[derive(Debug)]
pub(super) struct SolverProcess {
    child: Child,
    scripts: Sender<String>,
    answers: Receiver<Answer>,
    is_used: bool,
}

impl SolverProcess {
    pub fn spawn(program: &str, args: &[String]) -> io::Result<SolverProcess> {
        let mut command = Command::new(program);
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = SOLVER_GROUPS.spawn_leader(&mut command)?;

        let mut stdin = child.stdin.take().expect("standard input is piped");
        let mut stdout = BufReader::new(child.stdout.take().expect("standard output is piped"));
        let (scripts, script_receiver) = mpsc::channel::<String>();
        let (answer_sender, answers) = mpsc::sync_channel(0);
        let process = SolverProcess { child, scripts, answers, is_used: false };
        thread::Builder::new().spawn(move || {
            script_receiver.iter().try_for_each(|script| stdin.write_all(script.as_bytes()))
        })?;
        thread::Builder::new()
            .spawn(move || while answer_sender.send(read_answer(&mut stdout)).is_ok() {})?;
        Ok(process)
    }

    /// Runs `script`, which has one `(check-sat)`, independently of all earlier scripts.
    pub fn check(&mut self, script: &str, timeout: Duration) -> Answer {
        let reset = if self.is_used { "(reset)\n" } else { "" };
        self.is_used = true;
        // If the solver has closed its input, the answer reports that.
        let _ = self.scripts.send(format!("{reset}{script}(echo \"{END_MARKER}\")\n"));
        match self.answers.recv_timeout(timeout) {
            Ok(answer) => answer,
            Err(RecvTimeoutError::Timeout) => Answer::Timeout,
            Err(RecvTimeoutError::Disconnected) => Answer::Failure("exited".to_owned()),
        }
    }
}

impl Drop for SolverProcess {
    fn drop(&mut self) {
        // The group id cannot be reused before `wait` has reaped its leader.
        SOLVER_GROUPS.kill_group(self.child.id());
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Reads one response, up to the end marker.
fn read_answer(stdout: &mut impl BufRead) -> Answer {
    let mut limited = stdout.take(MAX_RESPONSE_BYTES);
    let mut response = String::new();
    let mut bytes = Vec::new();
    while let Ok(1..) = limited.read_until(b'\n', &mut bytes) {
        let line = String::from_utf8_lossy(&bytes);
        if line.trim().trim_matches('"') == END_MARKER {
            return Answer::parse(&response);
        }
        response += &line;
        bytes.clear();
    }
    Answer::Failure(match response.trim() {
        "" => "exited with no output".to_owned(),
        text => format!("printed the incomplete response {}", quote_first_line(text)),
    })
}

/// Returns the start of the first line of `text`, quoted and escaped.
fn quote_first_line(text: &str) -> String {
    let line: String = text.chars().take_while(|&c| c != '\n').take(100).collect();
    format!("{line:?}")
}
