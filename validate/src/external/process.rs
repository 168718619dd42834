//! Runs a shell command as a filter, with a timeout.
//!
//! The command gets its own process group, so that its descendants can be killed with it. Each pipe
//! is served by a thread, so a full pipe cannot cause a deadlock.

use std::io::{self, Read, Write};
use std::process::{ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use imp_prover::ProcessGroups;

use crate::os;

/// Maximum number of bytes that are read from standard output.
pub(super) const MAX_STDOUT_BYTES: usize = 256 << 20;

/// Maximum number of bytes that are kept of standard error. The last ones are kept.
const MAX_STDERR_BYTES: usize = 16 << 10;

/// How long a background process may keep a pipe open after the command has exited.
const PIPE_CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

/// The environment variable in which a command finds the arguments of the program.
const ARGS_VARIABLE: &str = "IMP_OPT_ARGS";

/// The process groups of the running commands.
static PASS_GROUPS: ProcessGroups = ProcessGroups::new();

/// Kills every running external pass, with its descendants, and then calls `exit`.
///
/// The terminal's Ctrl-C does not reach their process groups, so a signal handler should call this.
/// Until `exit` returns, no pass starts and none is reported to have crashed.
pub fn kill_external_passes(exit: impl FnOnce()) {
    PASS_GROUPS.kill_all(exit);
}

/// The exit status and output of a command.
pub(super) struct ProcessOutput {
    /// `None` if the command timed out.
    pub status: Option<ExitStatus>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Runs the shell with `args`, for at most `timeout`. It has `input` on its standard input, and
/// `program_args` in its environment. No process of its group outlives this call.
pub(super) fn run_shell(
    args: &[&str],
    program_args: &[String],
    input: String,
    timeout: Duration,
) -> io::Result<ProcessOutput> {
    let mut shell = os::create_shell_command()?;
    // The environment cannot contain NUL, which is a valid `char` argument.
    shell.env(ARGS_VARIABLE, program_args.join(" ").replace('\0', ""));
    shell.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = PASS_GROUPS.spawn_leader(&mut shell)?;
    let group_id = child.id();
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else {
        unreachable!("all three streams are piped");
    };
    // A command need not read its input, so a broken pipe is not an error.
    thread::spawn(move || stdin.write_all(input.as_bytes()));
    let stdout_reader = spawn_task(|| read_head(stdout));
    let stderr_reader = spawn_task(|| read_tail(stderr));
    let exit_waiter = spawn_task(move || child.wait());

    let status = exit_waiter.recv_timeout(timeout).ok();
    let mut stdout = None;
    if status.is_some() {
        stdout = stdout_reader.recv_timeout(PIPE_CLOSE_TIMEOUT).ok();
    }
    PASS_GROUPS.kill_group(group_id);
    // The output is complete only when the pipe closes, and a daemon may still have it open.
    if status.is_some() && stdout.is_none() {
        stdout = stdout_reader.recv_timeout(timeout).ok();
    }
    Ok(ProcessOutput {
        status: if stdout.is_some() { status.transpose()? } else { None },
        stdout: stdout.transpose()?.unwrap_or_default(),
        stderr: stderr_reader.recv_timeout(PIPE_CLOSE_TIMEOUT).unwrap_or_default(),
    })
}

/// Runs `task` on a new thread, and returns a channel that receives its result.
fn spawn_task<T: Send + 'static>(task: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(task()).is_ok());
    receiver
}

/// Returns the first [`MAX_STDOUT_BYTES`] bytes of `pipe`.
fn read_head(pipe: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.take(MAX_STDOUT_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads `pipe` to its end, and returns the last [`MAX_STDERR_BYTES`] bytes.
fn read_tail(mut pipe: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Ok(1..) = pipe.by_ref().take(MAX_STDERR_BYTES as u64).read_to_end(&mut bytes) {
        bytes.drain(..bytes.len().saturating_sub(MAX_STDERR_BYTES));
    }
    bytes
}
