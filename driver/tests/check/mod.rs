//! End-to-end tests of `imp-opt check` and its replay commands.

use serde_json::{Value, json};

use crate::shell::{RunResult, Shell};

fn run_check(program: &str, options: &[&str]) -> RunResult {
    Shell::new().with_file("p.imp", program).run(&[&["check", "p.imp"], options].concat())
}

/// Checks `program` and runs the first replay command. Returns that command and its standard error.
#[cfg(unix)]
fn run_replay_command(name: &str, program: &str, options: &[&str]) -> (String, String) {
    let shell = Shell::new().with_file(name, program);
    let report = shell.run(&[&["check", name], options].concat()).assert_exit_code(1).stdout;
    let command = report.split_once("replay: imp-opt ").unwrap().1.lines().next().unwrap();
    let run =
        shell.run_script(&format!("imp_opt {command} --max-steps 20000000")).assert_exit_code(2);
    (command.to_owned(), run.stderr)
}

#[test]
fn counterexample_shows_source_line_and_replay_command() {
    let run = run_check("y := 2 * x + 1\nassert y != 146843", &[]).assert_exit_code(1);
    run.assert_stdout_contains("refuted: the assertion can fail")
        .assert_stdout_contains("2 | assert y != 146843")
        .assert_stdout_contains("replay: imp-opt run p.imp x=73421")
        .assert_stdout_contains("1 check: 1 refuted");
}

#[test]
fn tags_are_checked_in_ir_but_guaranteed_by_imp_types() {
    let program = "r := { f: n }; if n > 0 { r := null }; if r is null { halt }; print r.f";
    run_check(program, &[]).assert_exit_code(0);
    let shell = Shell::new().with_file("p.imp", program);
    shell.run(&["p.imp", "-o", "p.ir"]).assert_exit_code(0);
    shell.run(&["check", "p.ir"]).assert_exit_code(3);
}

#[test]
fn check_exit_code_reflects_verdict() {
    let fermat = "assume x > 0 and y > 0 and z > 0; assert x * x * x + y * y * y != z * z * z";
    run_check("print x", &[]).assert_exit_code(0).assert_stdout_contains("0 checks");
    run_check("x := 1; assert x = 1", &[]).assert_exit_code(0).assert_stdout_contains("1 proved");
    run_check(fermat, &[]).assert_exit_code(3).assert_stdout_contains("1 unknown");
    run_check(&format!("{fermat}; print 1 / w"), &[])
        .assert_exit_code(1)
        .assert_stdout_contains("1 unknown, 1 refuted");
    run_check("assert (", &[]).assert_exit_code(2).assert_stderr_contains("error");
}

#[test]
fn check_prints_json_report() {
    let run = run_check("skip\nprint 7 / (read() - x - 5)", &["--json"]).assert_exit_code(1);
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((&report["verdict"], &report["totals"]["refuted"]), (&json!("refuted"), &json!(1)));
    let division = &report["checks"][0];
    assert_eq!((&division["kind"], &division["line"]), (&json!("division"), &json!(2)));
    assert!(division["counterexample"]["command"].as_str().unwrap().contains("--read="));
}

#[test]
#[cfg(unix)]
fn replay_command_is_short_and_reproduces_error() {
    let many_nondets = "h := 0; for (100000) { if nondet() { h++ } }; assert h != 31337";
    let many_reads = "c := 0; while read() != 0 { c++ }; assert c != 500";
    let overflow = "@main(a: int) { one: int = const 1; b: int = add a one; c: bool = lt b a;
                 br c .bad .end; .bad: print u; .end: u: int = const 0; }";
    for (name, program, expected_error) in [
        ("p.imp", many_nondets, "assertion failed"),
        ("it's a $name.imp", many_reads, "assertion failed"),
        ("primes.imp", "print [1, 2][x' - σ]", "index"),
        ("p.bril", overflow, "`u`"),
    ] {
        let (command, stderr) = run_replay_command(name, program, &[]);
        assert!(stderr.contains(expected_error) && command.len() < 80, "{command}\n{stderr}");
    }
}

#[test]
#[cfg(unix)]
fn replay_command_for_infinite_loop_reaches_step_limit() {
    let program = "while x > 0 { if nondet() = 7 { x++ }; x-- }";
    let (command, stderr) = run_replay_command("p.imp", program, &["--termination"]);
    assert!(command.contains("7*forever") && stderr.contains("--max-steps"), "{command}\n{stderr}");
}

#[test]
fn run_expands_repetitions_in_value_lists() {
    let shell = Shell::new().with_file("p.imp", "for (5) { print read(), nondet() }");
    let run =
        shell.run(&["run", "p.imp", "--read", "-1,(2,3)*2", "--nondet", "4*2"]).assert_exit_code(0);
    assert_eq!(run.stdout, "-1 4\n2 4\n3 0\n2 0\n3 0\n");
    shell
        .run(&["run", "p.imp", "--read", "1*"])
        .assert_exit_code(2)
        .assert_stderr_contains("is not a count");
}

#[test]
fn conditions_show_the_substitution_and_uncalled_functions_are_named() {
    let program = "fun f(n) ensures result > n { return n }
        assume n >= 0; s := 0; i := 0; while i < n invariant s = i * i + 1 { s += 2 * i + 1; i++ }";
    let shell = Shell::new().with_file("p.imp", program);
    shell
        .run(&["check", "--show-conditions", "p.imp"])
        .assert_exit_code(1)
        .assert_stdout_contains("on entry: not proved")
        .assert_stdout_contains("s := 0, i := 0")
        .assert_stdout_contains("show    false")
        .assert_stdout_contains("preserved: valid")
        .assert_stdout_contains("does not hold on entry")
        .assert_stdout_contains("`f` is never called");
}
