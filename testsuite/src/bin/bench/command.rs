//! Locates executables, runs them as child processes, and measures their time and memory.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use crate::Result;
use crate::cpu_time::{MIN_RUN_COUNT, UsageScope, read_cpu_seconds};

/// A fast command is repeated until its runs total this much wall-clock time.
const MIN_TOTAL_DURATION: Duration = Duration::from_millis(500);

/// An executable and its arguments. Unlike a [`Command`], it can be cloned and extended.
#[derive(Clone)]
pub struct CommandLine {
    executable: PathBuf,
    args: Vec<OsString>,
    /// The non-zero exit codes that count as success.
    allowed_exit_codes: &'static [i32],
}

/// The running time and the output of a command.
pub struct Measurement {
    /// User plus system time, summed over threads. Unlike wall-clock time, it is nearly independent
    /// of the load on the machine.
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    pub stdout: Vec<u8>,
}

impl CommandLine {
    pub fn new(executable: impl Into<PathBuf>) -> CommandLine {
        CommandLine { executable: executable.into(), args: Vec::new(), allowed_exit_codes: &[] }
    }

    /// Returns the `imp-opt` in the directory of this executable. `PATH` is not searched, since an
    /// installed copy may be another version.
    pub fn find_imp_opt() -> Result<CommandLine> {
        let file_name = format!("imp-opt{}", env::consts::EXE_SUFFIX);
        let path = env::current_exe()?.with_file_name(file_name);
        if !path.is_file() {
            let help = "run `cargo build --release --workspace`";
            return Err(format!("{} does not exist; {help}", path.display()).into());
        }
        Ok(CommandLine::new(path))
    }

    /// Searches `PATH` for `name`. If it is not found, prints a note and returns `None`.
    pub fn find_on_path(name: &str) -> Option<CommandLine> {
        let Ok(path) = which::which(name) else {
            eprintln!("note: skipped the measurements that need `{name}`, which is not on PATH");
            return None;
        };
        Some(CommandLine::new(path))
    }

    /// Returns GNU `time`. Other implementations of `time` do not accept its options.
    pub fn find_gnu_time() -> Option<CommandLine> {
        CommandLine::find_on_path("time").filter(|time| time.with_arg("--version").run().is_ok())
    }

    /// Returns the Python interpreter itself: `python3` is often a version manager's shim, whose
    /// start-up time would distort the measurements.
    pub fn find_python() -> Result<Option<CommandLine>> {
        let Some(launcher) = CommandLine::find_on_path("python3") else { return Ok(None) };
        let path = launcher.with_args(["-c", "import sys; print(sys.executable)"]).run()?.stdout;
        Ok(Some(CommandLine::new(String::from_utf8(path)?.trim_end())))
    }

    /// Returns a copy with `arg` appended.
    pub fn with_arg(&self, arg: impl AsRef<OsStr>) -> CommandLine {
        self.with_args([arg])
    }

    /// Returns a copy with `args` appended.
    pub fn with_args(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> CommandLine {
        let mut command = self.clone();
        command.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        command
    }

    /// Treats `allowed_exit_codes` as success, in addition to 0.
    pub fn with_allowed_exit_codes(self, allowed_exit_codes: &'static [i32]) -> CommandLine {
        CommandLine { allowed_exit_codes, ..self }
    }

    /// Runs the command once. A failed run is an error, since its timing would be meaningless.
    pub fn run(&self) -> Result<Output> {
        let output = Command::new(&self.executable).args(&self.args).stdin(Stdio::null()).output();
        let output = output.map_err(|error| format!("cannot start `{self}`: {error}"))?;
        let is_allowed = |code| code == 0 || self.allowed_exit_codes.contains(&code);
        if !output.status.code().is_some_and(is_allowed) {
            let stderr = String::from_utf8_lossy(&output.stderr);
            return Err(format!("`{self}` failed ({})\n{stderr}", output.status).into());
        }
        Ok(output)
    }

    /// Runs the command repeatedly, and returns the minimum times and the first run's output.
    pub fn measure(&self) -> Result<Measurement> {
        let start = Instant::now();
        let mut best = self.measure_once()?;
        let mut run_count = 1;
        while run_count < MIN_RUN_COUNT || start.elapsed() < MIN_TOTAL_DURATION {
            let sample = self.measure_once()?;
            best.cpu_seconds = best.cpu_seconds.min(sample.cpu_seconds);
            best.wall_seconds = best.wall_seconds.min(sample.wall_seconds);
            run_count += 1;
        }
        Ok(best)
    }

    /// Measures a single run, for a command so slow that noise is negligible.
    pub fn measure_once(&self) -> Result<Measurement> {
        let wall_start = Instant::now();
        let cpu_start = read_cpu_seconds(UsageScope::TerminatedChildren)?;
        let stdout = self.run()?.stdout;
        Ok(Measurement {
            cpu_seconds: read_cpu_seconds(UsageScope::TerminatedChildren)? - cpu_start,
            wall_seconds: wall_start.elapsed().as_secs_f64(),
            stdout,
        })
    }

    /// Returns the peak resident set size (RSS) of one run in megabytes, as `gnu_time` reports it.
    ///
    /// On Linux a child inherits its parent's peak RSS, so the parent must be a small process,
    /// which the benchmark is not.
    pub fn measure_peak_megabytes(&self, gnu_time: &CommandLine) -> Result<f64> {
        let timed =
            gnu_time.with_args(["-f", "%M"]).with_arg(&self.executable).with_args(&self.args);
        let timed = timed.with_allowed_exit_codes(self.allowed_exit_codes);
        let stderr = String::from_utf8(timed.run()?.stderr)?;
        let kibibytes: f64 = stderr.lines().last().unwrap_or_default().parse()?;
        Ok(kibibytes * 1024.0 / 1e6)
    }
}

impl Measurement {
    /// Returns an error that names `program_name` unless the command printed `expected`.
    pub fn check_stdout(&self, expected: &[u8], program_name: &str) -> Result<()> {
        if self.stdout != expected {
            return Err(format!("the output of `{program_name}` differs between runs").into());
        }
        Ok(())
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.executable.display())?;
        for arg in &self.args {
            write!(f, " {}", arg.display())?;
        }
        Ok(())
    }
}
