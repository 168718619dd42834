//! Runs the `imp-opt` binary in a temporary working directory, and asserts on its output.
#![allow(dead_code, reason = "each test crate uses a different subset")]

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

pub const BINARY_PATH: &str = env!("CARGO_BIN_EXE_imp-opt");

/// Returns the absolute path of `name` in the `examples` directory.
pub fn get_example_path(name: &str) -> String {
    format!("{}/../examples/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// A temporary working directory in which commands are run.
pub struct Shell(pub tempfile::TempDir);

impl Shell {
    pub fn new() -> Shell {
        Shell(tempfile::tempdir().unwrap())
    }

    /// Creates the file `name` with the contents `text`.
    pub fn with_file(self, name: &str, text: &str) -> Shell {
        fs::write(self.resolve_path(name), text).unwrap();
        self
    }

    /// Returns the path of `name` in the working directory.
    pub fn resolve_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Returns the sorted file names in `directory`.
    pub fn list_directory(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.resolve_path(directory)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Returns the contents of the file `name`.
    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.resolve_path(name)).unwrap()
    }

    /// Runs the binary with `args` and an empty standard input.
    pub fn run(&self, args: &[&str]) -> RunResult {
        self.run_with_stdin("", args)
    }

    /// Runs `script` with `/bin/sh`. In it, `imp_opt` is the binary.
    #[cfg(unix)]
    pub fn run_script(&self, script: &str) -> RunResult {
        let script = format!("imp_opt() {{ \"$0\" \"$@\"; }}\n{script}");
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &script, BINARY_PATH]).current_dir(&self.0).env("NO_COLOR", "1");
        command.output().unwrap().into()
    }

    /// Returns a command that runs the binary with `args` in the working directory.
    pub fn build_command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY_PATH);
        command.args(args).current_dir(&self.0).env("NO_COLOR", "1");
        command
    }

    /// Runs the binary with `args`, writing `input` to its standard input.
    pub fn run_with_stdin(&self, input: &str, args: &[&str]) -> RunResult {
        let mut child = self
            .build_command(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // The process may exit without reading its input, which breaks the pipe.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        child.wait_with_output().unwrap().into()
    }
}

/// The exit code and output of a command. Its assertions return `self`, so that they chain.
pub struct RunResult {
    /// `None` if a signal terminated the process.
    exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for RunResult {
    fn from(output: Output) -> RunResult {
        RunResult {
            exit_code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl RunResult {
    #[track_caller]
    pub fn assert_exit_code(self, expected: i32) -> RunResult {
        assert_eq!(self.exit_code, Some(expected), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn assert_stdout_contains(self, expected: &str) -> RunResult {
        assert!(
            self.stdout.contains(expected),
            "stdout does not contain `{expected}`:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn assert_stderr_contains(self, expected: &str) -> RunResult {
        assert!(
            self.stderr.contains(expected),
            "stderr does not contain `{expected}`:\n{}",
            self.stderr
        );
        self
    }
}
