//! The crate's operating-system calls: the shell and resource limits.
//!
//! They need Unix. On other targets no shell can be started, and the address space has no limit.

use std::io;
use std::process::Command;

/// Returns a command that runs `/bin/sh`.
pub(crate) fn create_shell_command() -> io::Result<Command> {
    if cfg!(unix) {
        return Ok(Command::new("/bin/sh"));
    }
    let message = "external passes need a Unix system; on Windows, run imp-opt under WSL";
    Err(io::Error::new(io::ErrorKind::Unsupported, message))
}

/// Returns the limit on this process's address space (`ulimit -v`) in bytes, if it has one.
#[cfg(unix)]
pub(crate) fn get_address_space_limit() -> Option<usize> {
    use rustix::process::{Resource, getrlimit};
    getrlimit(Resource::As).current?.try_into().ok()
}

#[cfg(not(unix))]
pub(crate) fn get_address_space_limit() -> Option<usize> {
    None
}
