//! A file with no entry point is validated one function at a time.

use crate::shell::Shell;

const LIBRARY: &str = "global calls = 1
fun sum(int[] a, scale) { calls++; for i := 0 to len(a) - 1 { s += a[i] * scale } return s }
fun clear(int[][] rows) { if len(rows) > 1 { rows[1][0] := 0 } }
fun or_zero(int | null x) { if x is null { return 0 } return x * 1 }";

#[test]
fn library_is_optimised_and_every_function_is_reached() {
    let shell = Shell::new().with_file("lib.while", LIBRARY);
    for level in ["-O1", "-O"] {
        let run = shell.run(&[level, "lib.while"]).assert_exit_code(0);
        let run = run.assert_stdout_contains("fun @or_zero").assert_stderr_contains("same on");
        assert!(!run.stdout.contains("@main"), "{}", run.stdout);
        let coverage = run.stderr.split("reaching ").nth(1).unwrap();
        let counts: Vec<_> = coverage.split(' ').collect();
        assert_eq!(counts[0], counts[2], "{coverage}");
    }
    shell.run(&["run", "lib.while"]).assert_exit_code(2).assert_stderr_contains("no `main`");
}

#[test]
fn difference_in_a_result_an_argument_or_a_global_names_the_function() {
    for (correct, incorrect, function) in [
        ("len(a) - 1", "len(a) - 2", "sum"),
        ("calls++", "calls := 2", "sum"),
        ("rows[1][0]", "rows[0][0]", "clear"),
        ("return 0", "return 1", "or_zero"),
        ("x * 1", "x * x", "or_zero"),
    ] {
        let changed = LIBRARY.replace(correct, incorrect);
        let shell = Shell::new().with_file("a.imp", LIBRARY).with_file("b.imp", &changed);
        let run = shell.run(&["diff", "a.imp", "b.imp"]).assert_exit_code(1);
        run.assert_stdout_contains(&format!("input: a call of `{function}` with"));
    }
}

#[test]
fn libraries_with_other_signatures_are_not_compared() {
    let shell = Shell::new().with_file("a.imp", LIBRARY);
    let shell = shell.with_file("b.imp", &LIBRARY.replace("clear", "reset"));
    let run = shell.run(&["diff", "a.imp", "b.imp"]).assert_exit_code(2);
    run.assert_stderr_contains("it has no function `clear`");
}

#[test]
fn matching_function_does_not_hide_another() {
    let compare = |function: &str| {
        let library = format!("fun f(x) {{ return x }} {function}");
        let shell = Shell::new().with_file("a.imp", &library);
        shell.with_file("b.imp", &library.replace("[0]", "[1]")).run(&["diff", "a.imp", "b.imp"])
    };
    compare("fun g(int[] a) requires len(a) = 40 { return a[0] }")
        .assert_exit_code(3)
        .assert_stdout_contains("in `g`");
    compare("fun g(int[] a, int[] b) { if len(a) < len(b) { return b[0] } }").assert_exit_code(1);
}
