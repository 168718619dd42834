//! The crate's operating-system calls: searching `PATH`, and process groups.
//!
//! Only Unix has process groups. Elsewhere the descendants of a child process are not killed with it.

use std::process::Command;

/// Whether a directory of `PATH` contains the executable `program`.
pub(crate) fn is_installed(program: &str) -> bool {
    cfg_select! {
        any(unix, windows) => which::which(program).is_ok(),
        _ => {
            let _ = program;
            false
        }
    }
}

/// Makes `command` lead a new process group, whose id is its process id.
#[cfg(unix)]
pub(crate) fn set_process_group(command: &mut Command) {
    std::os::unix::process::CommandExt::process_group(command, 0);
}

/// Sends `SIGKILL` to the process group `group_id`.
#[cfg(unix)]
pub(crate) fn kill_process_group(group_id: u32) {
    use rustix::process::{self, Pid, Signal};
    if let Some(group) = i32::try_from(group_id).ok().and_then(Pid::from_raw) {
        // This fails only if every process of the group has exited.
        let _ = process::kill_process_group(group, Signal::KILL);
    }
}

#[cfg(not(unix))]
pub(crate) fn set_process_group(_command: &mut Command) {}

#[cfg(not(unix))]
pub(crate) fn kill_process_group(_group_id: u32) {}
