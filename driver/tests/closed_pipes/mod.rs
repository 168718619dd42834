//! Exit codes when standard output or standard error is a pipe with no reader.

use std::io::{self, PipeWriter};

use crate::shell::{RunResult, Shell};

fn create_closed_pipe() -> PipeWriter {
    let (_reader, writer) = io::pipe().unwrap();
    writer
}

/// Asserts that `args` exits with `expected_code` when stdout, stderr or both are closed.
#[track_caller]
fn assert_exit_code_is_preserved(shell: &Shell, args: &[&str], expected_code: i32) {
    for (close_stdout, close_stderr) in [(true, false), (false, true), (true, true)] {
        let mut command = shell.build_command(args);
        if close_stdout {
            command.stdout(create_closed_pipe());
        }
        if close_stderr {
            command.stderr(create_closed_pipe());
        }
        let run = RunResult::from(command.output().unwrap()).assert_exit_code(expected_code);
        assert!(!run.stderr.contains("cannot write"), "{args:?}: {}", run.stderr);
    }
}

#[test]
fn closed_pipe_preserves_exit_code() {
    let shell = Shell::new()
        .with_file("division.imp", "print 1; print 1 / x")
        .with_file("copy.imp", "print 1; print x")
        .with_file("infinite.imp", "while true { x++ }")
        .with_file("malformed.imp", "x := ;");
    let cases: [(&[&str], i32); 8] = [
        (&["check", "division.imp"], 1),
        (&["check", "--json", "division.imp"], 1),
        (&["diff", "division.imp", "copy.imp"], 1),
        (&["diff", "--json", "division.imp", "copy.imp"], 1),
        (&["diff", "--max-steps=1000", "infinite.imp", "infinite.imp"], 3),
        (&["copy.imp", "malformed.imp"], 2),
        (&["run", "division.imp"], 2),
        (&["-O1", "copy.imp"], 0),
    ];
    for (args, expected_code) in cases {
        assert_exit_code_is_preserved(&shell, args, expected_code);
    }
}

#[test]
#[cfg(unix)]
fn closed_pipe_preserves_exit_code_with_external_pass() {
    const INCORRECT_PASS: &str = "--pass-cmd=sed s/add/sub/g";
    let shell = Shell::new().with_file("p.bril", "@main(a: int) { b: int = add a a; print b; }");
    let cases: [(&[&str], i32); 6] = [
        (&[INCORRECT_PASS, "p.bril"], 1),
        (&[INCORRECT_PASS, "--html", "/dev/stdout", "-o", "out", "p.bril"], 1),
        (&[INCORRECT_PASS, "."], 1),
        (&[INCORRECT_PASS, "--json", "p.bril"], 1),
        (&["reduce", INCORRECT_PASS, "p.bril"], 0),
        (&["fuzz", "--pass-cmd=false", "--count=1", "--json"], 1),
    ];
    for (args, expected_code) in cases {
        assert_exit_code_is_preserved(&shell, args, expected_code);
    }
}

#[test]
fn closed_stdout_stops_infinite_run_silently() {
    let shell = Shell::new().with_file("p.imp", "while true { print 1 }");
    for engine in ["fast", "reference"] {
        let mut command = shell.build_command(&["run", "-p", "--engine", engine, "p.imp"]);
        let run = RunResult::from(command.stdout(create_closed_pipe()).output().unwrap());
        assert_eq!(run.assert_exit_code(0).stderr, "");
    }
}

#[test]
fn closed_stderr_stops_infinite_trace() {
    let shell = Shell::new().with_file("p.imp", "while true { x := x + 1 }");
    let mut command = shell.build_command(&["run", "-v", "--trace", "--max-steps=100000", "p.imp"]);
    RunResult::from(command.stderr(create_closed_pipe()).output().unwrap()).assert_exit_code(0);
}
