//! Records whether each command could be started when it was first used.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::preflight::{CommandError, CommandRole, find_start_failure};
use super::process::ProcessOutput;

/// The result of the first run of each command. Clones share one log, so it covers all the programs
/// of a batch, a reduction or a fuzzing campaign.
#[derive(Clone, Debug, Default)]
pub struct StartLog(Arc<Mutex<StartLogState>>);

#[derive(Debug, Default)]
struct StartLogState {
    used_commands: Vec<String>,
    first_error: Option<CommandError>,
}

impl StartLog {
    /// Fails if the first run of some command showed that it cannot be started. The finding that
    /// this run produced is then a usage error, and should be discarded.
    pub fn check_started(&self) -> Result<(), CommandError> {
        self.lock_state().first_error.clone().map_or(Ok(()), Err)
    }

    /// Records a run of `command` that produced `output`, unless it has run before.
    pub(super) fn record_run(&self, role: CommandRole, command: &str, output: &ProcessOutput) {
        let mut state = self.lock_state();
        if state.first_error.is_some() || state.used_commands.iter().any(|used| used == command) {
            return;
        }
        state.used_commands.push(command.to_owned());
        state.first_error = find_start_failure(command, output).map(|reason| CommandError {
            role,
            command: command.to_owned(),
            reason,
        });
    }

    fn lock_state(&self) -> MutexGuard<'_, StartLogState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
