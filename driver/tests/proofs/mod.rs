//! The proof line and `--prove`, on each command and in the library.

mod library;
mod solver_options;

use serde_json::{Value, json};

use crate::shell::{RunResult, Shell, get_example_path};

/// Two equivalent programs. Their proof needs nonlinear arithmetic that only an SMT solver has.
const POWER_COMPARISON: &str = "y := x * x\nif y * y >= y { print 1 } else { print 0 }";
const CONSTANT_OUTPUT: &str = "print 1 + 0 * x";

/// Two equivalent programs, of which only the second exceeds the depth limit of [`DEPTH_ARGS`].
const SHALLOW_PROGRAM: &str = "@main(a: int) { print a; }";
const DEEP_PROGRAM: &str = "@main(a: int) { call @f a; }
@f(a: int) { call @g a; } @g(a: int) { call @h a; } @h(a: int) { call @i a; }
@i(a: int) { call @j a; } @j(a: int) { print a; }";
const DEPTH_ARGS: [&str; 3] = ["--max-depth", "2", "1"];

fn run_diff(original: &str, other: &str, options: &[&str]) -> RunResult {
    let shell = Shell::new().with_file("a.imp", original).with_file("b.imp", other);
    shell.run(&[&["diff", "a.imp", "b.imp", "--max-steps", "1000"], options].concat())
}

fn parse_json(run: &RunResult) -> Value {
    serde_json::from_str(&run.stdout).unwrap()
}

#[test]
fn main_command_proves_by_default() {
    let shell = Shell::new();
    let gcd = get_example_path("gcd.imp");
    let run = shell.run(&["-O1", &gcd]).assert_exit_code(0);
    assert!(
        !run.assert_stderr_contains("proof  proved for all inputs (").stderr.contains("built-in")
    );
    shell.run(&[&gcd]).assert_stderr_contains("(no pass changed the program)");
    shell
        .run(&["-O1", "--prove", &gcd])
        .assert_exit_code(0)
        .assert_stderr_contains("pass runs); used the built-in prover");
    assert_eq!(shell.run(&["-qO1", "--prove", &gcd]).assert_exit_code(0).stderr, "");
    assert!(!shell.run(&["-O1", "--no-validate", &gcd]).stderr.contains("proof"));
    shell.run(&["--prove", "--no-validate", &gcd]).assert_exit_code(2);
}

#[test]
fn writing_bril_is_a_step() {
    let shell = Shell::new().with_file("p.bril", SHALLOW_PROGRAM);
    shell.run(&["p.bril"]).assert_stderr_contains("proved for all inputs (1 of 1 pass run)");
    let expected =
        json!({ "status": "proved", "proved_steps": 1, "total_steps": 1, "unproved": [] });
    assert_eq!(parse_json(&shell.run(&["--json", "p.bril"]))["files"][0]["proof"], expected);
}

#[test]
fn large_program_needs_the_full_budget() {
    let shell = Shell::new().with_file("p.imp", &format!("y := 1; {}", "print x;".repeat(1_001)));
    let args = ["--passes", "dce", "--max-steps", "100", "p.imp"];
    shell.run(&args).assert_exit_code(0).assert_stderr_contains("the budget ended the proof");
    shell.run(&[&args[..], &["--prove"]].concat()).assert_exit_code(0);
}

#[test]
fn diff_has_an_exit_code_for_each_proof_result() {
    run_diff("print x + x", "print 2 * x", &["--prove"])
        .assert_exit_code(0)
        .assert_stdout_contains("proof  proved for all inputs; used the built-in prover");
    let run = run_diff("print x", "print x + 1", &["--prove", "--json"]).assert_exit_code(1);
    assert_eq!(parse_json(&run)["proof"], Value::Null);
    run_diff(POWER_COMPARISON, CONSTANT_OUTPUT, &[])
        .assert_exit_code(0)
        .assert_stdout_contains("proof  unknown: @main (");

    let report = parse_json(
        &run_diff(POWER_COMPARISON, CONSTANT_OUTPUT, &["--prove", "--solver=none", "--json"])
            .assert_exit_code(3),
    );
    assert_eq!(report["verdict"], "same");
    assert_eq!(report["proof"]["status"], "unknown");
    assert_eq!(report["proof"]["total_steps"], 1);
    assert_eq!(report["proof"]["unproved"][0]["function"], "main");
    assert!(report["proof"]["unproved"][0]["reason"].as_str().unwrap().contains("at line 2"));
}

#[test]
fn proof_decides_an_inconclusive_diff_only_with_prove() {
    let infinite_loop = "while true { x++ }";
    run_diff(infinite_loop, infinite_loop, &[]).assert_exit_code(3);
    run_diff(infinite_loop, infinite_loop, &["--prove"]).assert_exit_code(0);
}

#[test]
fn proof_overrides_a_difference_that_rests_on_a_limit() {
    let shell = Shell::new().with_file("a.bril", SHALLOW_PROGRAM).with_file("b.bril", DEEP_PROGRAM);
    shell
        .run(&[&["diff", "a.bril", "b.bril"], &DEPTH_ARGS[..]].concat())
        .assert_exit_code(0)
        .assert_stdout_contains("proved for all inputs")
        .assert_stderr_contains("note: the proof overrides a difference");
    #[cfg(unix)]
    shell
        .run(
            &[&["--pass-format=bril", "--pass-cmd=cat b.bril", "a.bril"], &DEPTH_ARGS[..]].concat(),
        )
        .assert_exit_code(0)
        .assert_stdout_contains("call @j")
        .assert_stderr_contains("note: the proof overrides a difference");
}

#[cfg(unix)]
#[test]
fn unproved_external_pass_exits_with_3_and_writes_the_result() {
    let shell =
        Shell::new().with_file("a.imp", POWER_COMPARISON).with_file("b.imp", CONSTANT_OUTPUT);
    shell.run(&["b.imp", "-o", "b.ir"]).assert_exit_code(0);
    let args = ["--pass-format=ir", "--pass-cmd=cat b.ir", "--max-steps=1000", "a.imp"];
    let run_with = |options: &[&str]| shell.run(&[&args[..], options].concat());
    run_with(&[]).assert_exit_code(0).assert_stderr_contains("0 of 1 pass run proved");
    run_with(&["--prove", "--solver=none", "-q", "-o", "result.ir"])
        .assert_exit_code(3)
        .assert_stderr_contains("unknown: cat b.ir in @main (")
        .assert_stderr_contains("at line 2)");
    assert_eq!(shell.read_file("result.ir"), shell.read_file("b.ir"));

    run_with(&["b.imp"]).assert_exit_code(0).assert_stdout_contains("1 of 2 files proved");
    run_with(&["b.imp", "--prove", "--solver=none"])
        .assert_exit_code(3)
        .assert_stdout_contains("a.imp: 0 of 1 pass run proved");
}

#[cfg(unix)]
#[test]
fn proof_line_reports_a_removed_error() {
    let dead_division = "@main(a: int) {\n  c: int = div a a;\n  print a;\n}\n";
    let shell = Shell::new().with_file("p.bril", dead_division);
    let args = ["--prove", "--pass-format=bril", "--pass-cmd=sed /div/d", "p.bril"];
    shell
        .run(&args)
        .assert_exit_code(0)
        .assert_stderr_contains("(2 of 2 pass runs); an external pass may remove a run-time error");
    shell.run(&[&args[..], &["--strict"]].concat()).assert_exit_code(1);
}

#[test]
fn fuzz_proves_only_with_prove() {
    let args = ["fuzz", "--passes", "dce", "--lang", "imp", "--count", "2", "--json"];
    assert_eq!(parse_json(&Shell::new().run(&args).assert_exit_code(0))["proved"], 0);
    let run = Shell::new().run(&[&args[..], &["--prove"]].concat()).assert_exit_code(0);
    assert_eq!(parse_json(&run)["proved"], 2);
    run.assert_stderr_contains("2 of 2 programs proved");
}

#[test]
fn remarks_and_report_show_loop_invariants() {
    let original = "i := 0\nwhile i < n { print 4 * i; i++ }";
    let other = "k := 0; j := 0\nwhile k < n { print j; j += 4; k++ }";
    run_diff(original, other, &["--prove", "--remarks"])
        .assert_exit_code(0)
        .assert_stderr_contains(
            "a.imp:2:7: diff: proved in @main with the loop invariant k' = i, j' = 4 * i\n",
        );
    let shell = Shell::new().with_file("a.imp", original);
    let expected = "proved in @main with the loop invariant i' = i";
    shell
        .run(&["--passes=ssa", "--remarks", "--html=a.html", "a.imp"])
        .assert_stderr_contains(expected);
    let page = shell.read_file("a.html");
    assert!(page.contains(expected) && page.contains("; proved for all inputs"));
}
