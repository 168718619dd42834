//! The processes of one solver command. Each starts on demand, and serves one query at a time.

use std::sync::Mutex;
use std::time::Duration;

use super::command::SolverCommand;
use super::lock;
use super::process::{Answer, SolverProcess};

#[derive(Debug)]
pub(super) struct ProcessPool {
    pub command: SolverCommand,
    idle_processes: Mutex<Vec<SolverProcess>>,
}

impl ProcessPool {
    pub fn new(command: SolverCommand) -> ProcessPool {
        ProcessPool { command, idle_processes: Mutex::default() }
    }

    /// Runs `script` on an idle process or a new one. A process that fails is killed.
    pub fn check(&self, script: &str, timeout: Duration) -> Answer {
        let idle_process = lock(&self.idle_processes).pop();
        let spawn = || SolverProcess::spawn(&self.command.program, &self.command.args);
        let mut process = match idle_process.map_or_else(spawn, Ok) {
            Ok(process) => process,
            Err(error) => return Answer::Failure(format!("could not be started: {error}")),
        };
        let answer = process.check(script, timeout);
        tracing::trace!("{} {}", self.command.name(), answer.describe());
        if answer.is_valid() {
            lock(&self.idle_processes).push(process);
        }
        answer
    }

    /// Checks that the solver decides a satisfiable and an unsatisfiable script. The error
    /// completes "the solver ...".
    pub fn check_protocol(&self, timeout: Duration) -> Result<(), String> {
        for (formula, expected) in [("true", Answer::Sat), ("false", Answer::Unsat)] {
            let script = format!("(set-logic ALL)\n(assert {formula})\n(check-sat)\n");
            let answer = self.check(&script, timeout);
            if answer.is_valid() && answer != expected {
                return Err(format!("{} to `(assert {formula})`", answer.describe()));
            } else if answer != expected {
                return Err(answer.describe().to_owned());
            }
        }
        Ok(())
    }
}
