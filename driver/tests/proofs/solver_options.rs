//! `--solver` and `--dump-smt`.

use super::{CONSTANT_OUTPUT, POWER_COMPARISON, run_diff};
use crate::shell::{RunResult, Shell};

/// A command line for each command that has `--prove`.
const COMMANDS: [&[&str]; 4] = [
    &["-O1", "a.imp"],
    &["a.imp", "a.imp"],
    &["diff", "a.imp", "a.imp"],
    &["fuzz", "--count", "1"],
];

fn run_each_command(options: &[&str]) -> [RunResult; 4] {
    let shell = Shell::new().with_file("a.imp", "print x + 0");
    COMMANDS.map(|command| shell.run(&[command, options].concat()))
}

#[test]
fn solver_options_require_prove() {
    for option in ["--solver=none", "--dump-smt=queries"] {
        for run in run_each_command(&[option]) {
            run.assert_exit_code(2).assert_stderr_contains("--prove");
        }
    }
}

#[test]
fn unusable_solver_or_directory_is_an_error() {
    for (option, expected) in [
        ("--solver=./missing", "`./missing` is not a usable SMT-LIB 2 solver: it could not be"),
        #[cfg(unix)]
        ("--solver=echo hello", "it printed the incomplete response \"hello\""),
        ("--dump-smt=a.imp", "cannot write SMT queries to a.imp: it is not a directory"),
    ] {
        for run in run_each_command(&["--prove", option]) {
            assert_eq!(run.assert_exit_code(2).assert_stderr_contains(expected).stdout, "");
        }
    }
}

#[test]
fn unknown_result_reports_a_missing_solver() {
    let expected = "; used the built-in prover, with no SMT solver";
    run_diff(POWER_COMPARISON, CONSTANT_OUTPUT, &["--prove", "--solver", "none"])
        .assert_exit_code(3)
        .assert_stdout_contains(expected);
    let shell =
        Shell::new().with_file("a.imp", POWER_COMPARISON).with_file("b.imp", CONSTANT_OUTPUT);
    let mut command =
        shell.build_command(&["diff", "a.imp", "b.imp", "--max-steps=1000", "--prove"]);
    let run = RunResult::from(command.env("PATH", shell.resolve_path("")).output().unwrap());
    // Standard error is not a terminal, so it has no progress line.
    assert_eq!(run.assert_exit_code(3).assert_stdout_contains(expected).stderr, "");
}

#[test]
fn installed_solver_proves_what_the_built_in_one_cannot() {
    let installed = ["z3", "cvc5"].into_iter().filter(|name| which::which(name).is_ok());
    let solvers: Vec<_> = installed.collect();
    if solvers.is_empty() {
        return eprintln!("note: skipped, since neither z3 nor cvc5 is installed");
    }
    let shell =
        Shell::new().with_file("a.imp", POWER_COMPARISON).with_file("b.imp", CONSTANT_OUTPUT);
    for name in solvers {
        shell
            .run(&["diff", "a.imp", "b.imp", "--prove", "--solver", name, "--dump-smt", name])
            .assert_exit_code(0)
            .assert_stdout_contains(name);
        assert!(shell.resolve_path(name).read_dir().unwrap().next().is_some(), "{name}");
    }
}

#[test]
fn dump_includes_the_refutations_of_the_built_in_solver() {
    let shell = Shell::new()
        .with_file("a.imp", "if x > 1 { print x > 0 }")
        .with_file("b.imp", "if x > 1 { print true }");
    shell
        .run(&["diff", "a.imp", "b.imp", "--prove", "--solver=none", "--dump-smt=q"])
        .assert_exit_code(0);
    let query = shell.read_file("q/query-0001.smt2");
    assert!(
        query.contains("the built-in solver answered unsat") && query.ends_with("(check-sat)\n"),
        "{query}"
    );
}
