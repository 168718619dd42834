//! The `diff` command, and the results table for several files.

use serde_json::{Value, json};

use crate::shell::{RunResult, Shell};

fn run_diff(original: &str, other: &str, options: &[&str]) -> RunResult {
    let shell = Shell::new().with_file("a.imp", original).with_file("b.imp", other);
    shell.run(&[&["diff", "a.imp", "b.imp", "--max-steps", "100000"], options].concat())
}

#[test]
fn diff_has_an_exit_code_for_each_verdict() {
    run_diff("print x + x", "print 2 * x", &[])
        .assert_exit_code(0)
        .assert_stdout_contains("same on");
    run_diff("assert x != 1", "assert x != 1", &["--observe", "x"]).assert_exit_code(0);
    run_diff("print x", "if x == 90210 { x++ } print x", &[])
        .assert_exit_code(1)
        .assert_stdout_contains("input: x=90210");
    run_diff("y := 1 / x; print x", "print x", &[])
        .assert_exit_code(1)
        .assert_stdout_contains("a.imp: failed");
    run_diff("while true { x++ }", "while true { x++ }", &[])
        .assert_exit_code(3)
        .assert_stdout_contains("inconclusive");
    run_diff("print x", "print y", &[])
        .assert_exit_code(2)
        .assert_stderr_contains("its inputs are (y)");
}

#[test]
fn diff_distinguishes_an_infinite_loop_from_a_slow_one() {
    let factorial = "y := 1; while x > 1 { y := y * x; x := x - 1 } print y";
    let run = run_diff(factorial, "y := 1; while x > 1 { y := y * x } print y", &["x=5"]);
    run.assert_exit_code(1)
        .assert_stdout_contains("exceeds the work limit")
        .assert_stdout_contains("input: x=5");

    let slow = "assume n >= 0; r := 0; while n > 0 { r += 2; n-- } print r";
    run_diff("assume n >= 0; print 2 * n", slow, &[])
        .assert_exit_code(0)
        .assert_stdout_contains("same on");
}

#[test]
fn diff_tests_the_user_input_and_reports_json() {
    let run = run_diff("print x * x == 1522756", "print x == x + 1", &["--json", "-1234"])
        .assert_exit_code(1);
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(report["verdict"], "differs");
    assert_eq!(report["difference"]["input"]["args"], json!(["x=-1234"]));
    assert_ne!(report["difference"]["before"]["output"], report["difference"]["after"]["output"]);
}

#[test]
fn diff_requires_equal_parameter_types() {
    let shell = Shell::new()
        .with_file("a.bril", "@main(x: int) {}")
        .with_file("b.bril", "@main(x: bool) {}");
    shell
        .run(&["diff", "a.bril", "b.bril"])
        .assert_exit_code(2)
        .assert_stderr_contains("takes (x: bool)");
    shell
        .run(&["diff", "a.bril", "a.bril"])
        .assert_exit_code(0)
        .assert_stdout_contains("printed nothing");
}

fn create_program_directory() -> Shell {
    let dead_code =
        "# ARGS: 3\n@main(a: int) { b: int = add a a; c: int = id b; d: int = id b; print a; }";
    Shell::new()
        .with_file("dead.bril", dead_code)
        .with_file("silent.bril", "@main(a: int) { b: int = div a a; }")
        .with_file("notes.txt", "not a program")
}

#[test]
fn table_lists_a_directory_with_geometric_means() {
    let run = create_program_directory()
        .run(&["-O1", "."])
        .assert_exit_code(0)
        .assert_stdout_contains("2 files: 2 same");
    let rows: Vec<Vec<&str>> =
        run.stdout.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(rows[1], ["./dead.bril", "same", "4", "1", "0.250", "4", "1", "0.250"]);
    assert_eq!(rows[2][..4], ["./silent.bril", "same", "(printed", "nothing)"]);
    assert_eq!(rows[3], ["geometric", "mean", "0.500", "0.500"]);
}

#[test]
fn table_reports_invalid_files_and_findings_take_precedence() {
    let shell = create_program_directory().with_file("bad.bril", "@main {\n print x; }");
    shell
        .run(&["-O1", "."])
        .assert_exit_code(2)
        .assert_stdout_contains("1 error, 2 same")
        .assert_stdout_contains("bad.bril:2:2: undefined");

    let files = ["bad.bril", "dead.bril", "silent.bril"];
    let run =
        shell.run(&[&["--json", "--strict", "--pass-cmd", "sed s/div/mul/"], &files[..]].concat());
    let report: Value = serde_json::from_str(&run.assert_exit_code(1).stdout).unwrap();
    assert_eq!(report["verdicts"], json!({ "differs": 1, "error": 1, "same": 1 }));
    assert_eq!(report["files"][2]["finding"]["symptom"], "lost-error");
    assert_eq!(report["geometric_mean"]["executed"], 1.0);
}

#[test]
fn table_rejects_single_program_options() {
    create_program_directory()
        .run(&["-O1", ".", "-o", "out"])
        .assert_exit_code(2)
        .assert_stderr_contains("-o is for one program");
    create_program_directory()
        .run(&["dead.bril", "silent.bril", "7"])
        .assert_exit_code(2)
        .assert_stderr_contains("ARGS");
    Shell::new().run(&["-O1", "."]).assert_exit_code(2).assert_stderr_contains("contains no");
}
