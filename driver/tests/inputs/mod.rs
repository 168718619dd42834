//! Diagnostics for IMP inputs that were not given, or whose names are probably typos.

use crate::shell::Shell;

const MISSPELLED_TOTAL: &str = "total := 0; i := 1;
while i <= 10 do (total := totl + i; i := i + 1);
print total";

#[test]
fn run_names_inputs_that_default_to_zero() {
    let shell = Shell::new().with_file("p.imp", "print a + b + c");
    let cases: [(&[&str], &str); 4] = [
        (&[], "note: the inputs `a`, `b`, `c` were not given, so they are 0\n"),
        (&["b=0"], "note: the inputs `a`, `c` were not given, so they are 0\n"),
        (&["1", "a=2"], "note: the input `c` was not given, so it is 0\n"),
        (&["0", "0", "0"], ""),
    ];
    for (inputs, expected) in cases {
        assert_eq!(
            shell.run(&[&["run", "p.imp"], inputs].concat()).assert_exit_code(0).stderr,
            expected
        );
    }
}

#[test]
fn default_input_is_named_when_run_traps() {
    let shell = Shell::new().with_file("p.imp", "total := 10 % initialise\nprint total");
    shell
        .run(&["run", "p.imp"])
        .assert_exit_code(2)
        .assert_stderr_contains("`initialise` was not given")
        .assert_stderr_contains("by zero");
}

#[test]
fn every_command_warns_about_misspelled_input() {
    let shell = Shell::new().with_file("p.imp", MISSPELLED_TOTAL);
    let commands: [&[&str]; 8] = [
        &["-O1", "p.imp"],
        &["-q", "p.imp"],
        &["-q", "."],
        &["run", "p.imp"],
        &["check", "-q", "p.imp"],
        &["analyze", "liveness", "p.imp"],
        &["diff", "p.imp", "p.imp"],
        &["reduce", "-O1", "p.imp"],
    ];
    for command in commands {
        shell
            .run(command)
            .assert_stderr_contains("p.imp:2:")
            .assert_stderr_contains("`totl`")
            .assert_stderr_contains("did you mean `total`?");
    }
}

#[test]
fn related_variable_names_cause_no_warning() {
    let shell =
        Shell::new().with_file("p.imp", "y := x; x2 := x1; b := a; n' := n; print y, x2, b, n'");
    assert_eq!(shell.run(&["-q", "p.imp"]).assert_exit_code(0).stderr, "");
}

#[test]
fn summary_explains_why_a_loop_temporary_is_an_input() {
    let format_summary = |source| {
        Shell::new().with_file("p.wh", source).run(&["-O1", "p.wh"]).assert_exit_code(0).stderr
    };
    let summary = format_summary("x := 0; while x < n do (t := x; x := x + 1)");
    assert!(summary.contains("inputs  t: assigned only in a loop or branch"), "{summary}");
    for source in ["input t; t := 1", "t := t + 1", "while n > 0 do (t := n; n--); print n"] {
        assert!(!format_summary(source).contains("inputs  "), "{source}");
    }
}
