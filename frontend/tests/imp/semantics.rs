//! The run-time behaviour of lowered programs.

use crate::{execute_module, lower_source, lower_with_observed, run_source};

#[test]
fn operators_follow_precedence_and_truncate() {
    assert_eq!(
        run_source("print 1 + 2 * 3 - 4 - 5, -7 / 2, -7 % 2, 7 % -2, -(1 + 1) * 3"),
        "-2 -3 -1 1 -6"
    );
    assert_eq!(run_source("print -9223372036854775808 - 1, 007"), "-9223372036854775809 7");
    assert_eq!(
        run_source("print not 1 = 2, not 0 and 0, 1 or 0 and 0, true = (1 < 2)"),
        "true false true true"
    );
}

#[test]
fn logic_short_circuits() {
    let program = "fun t(x) { print x; return x }";
    assert_eq!(
        run_source(&format!("{program} b := t(0) and t(1); c := t(2) or t(3); print b, c")),
        "0|2|false true"
    );
    assert_eq!(
        run_source(&format!("{program} if not (t(1) and t(0)) or t(5) then print 9")),
        "1|0|9"
    );
    assert_eq!(run_source("b := true; b := 0 or b; assert b and 1; assume 2"), "b = true");
}

#[test]
fn operands_are_evaluated_left_to_right() {
    let increment = "global g; fun f() { g += 10; return 1 }";
    assert_eq!(run_source(&format!("{increment} print g + f() + g, g, f(), g")), "11 10 1 20");
    assert_eq!(run_source(&format!("{increment} g += f()")), "g = 1");
    assert_eq!(run_source(&format!("{increment} a := [0, 0]; a[g] := f()")), "a = [1, 0]|g = 10");
    let store = "fun f(int[] a) { a[0] := 5; return 1 }";
    assert_eq!(
        run_source(&format!("{store} a := [1]; a[0] += f(a); print a[0], f(a), a")),
        "2 1 [5]"
    );
    assert_eq!(
        run_source("x := 2; x := x + x * x + x; a := [1, 2]; a := [a[1], a[0]]"),
        "a = [2, 1]|x = 8"
    );
}

#[test]
fn for_evaluates_its_bounds_once() {
    assert_eq!(run_source("b := 3; for i := 1 to b do b += 10"), "b = 33|i = 4");
    assert_eq!(run_source("i := 2; for i := 0 to i do skip"), "i = 3");
    assert_eq!(run_source("for i := 5 to 1 do skip"), "i = 5");
    assert_eq!(run_source("times := 3; for (times) times++; for (-1) times := 0"), "times = 6");
    assert_eq!(run_source("global g, i; g := 2; for i := 1 to g do g++"), "g = 4|i = 3");
}

#[test]
fn break_and_continue_target_innermost_loop() {
    assert_eq!(
        run_source("for i := 1 to 9 { if i = 2 { continue } if i = 4 { break } print i } print i"),
        "1|3|4"
    );
    assert_eq!(
        run_source("for (int i = 0; i < 3; i++) { for (5) break; if (i == 1) continue; print i }"),
        "0|2"
    );
    assert_eq!(
        run_source("i := 0; repeat i++; if i < 9 then continue; i := 0 until i = 2"),
        "i = 2"
    );
}

#[test]
fn declarations_are_local_to_their_block() {
    assert_eq!(run_source("int x = 1; { int x = x + 1, y; print x, y; x := 7 } print x"), "2 0|1");
    assert_eq!(run_source("for (2) { var t; t++; print t }"), "1|1");
    assert_eq!(run_source("{ int hidden = 1; shown := hidden }"), "shown = 1");
    assert_eq!(run_source("n := 0; repeat n++; int t = n * n until t > 5"), "n = 3");
    assert_eq!(
        run_source("global g; fun f(g) { g++; return g } int g = 4; x := f(1)"),
        "g = 4|x = 2"
    );
}

#[test]
fn variable_type_follows_first_reference() {
    assert_eq!(
        run_source("var a, b; bool c; a := [[1], []]; b := 1 < 2"),
        "a = [[1], []]|b = true|c = false"
    );
    assert_eq!(
        run_source("bool[] a = array(2); a[1] := true; int[][] m = array(2); m[0] := array(1)"),
        "a = [false, true]|m = [[0], []]"
    );
    assert_eq!(run_source("global m; fun f() { m[0]++ } m := array(1); f()"), "m = [1]");
    assert_eq!(run_source("if 0 then (a := [1]; b := true)"), "a = []|b = false");
}

#[test]
fn functions_recurse_and_default_to_zero() {
    assert_eq!(
        run_source("x := even(10); fun even(n) -> bool { return n = 0 or not even(n - 1) }"),
        "x = true"
    );
    assert_eq!(
        run_source("fun f(n) { if n then t := 5; s += t; return s } print f(1), f(0)"),
        "5 0"
    );
    assert_eq!(run_source("fun f() {} fun g() -> int[] { return } print f(), g()"), "0 []");
    assert_eq!(run_source("fun len(x) { return 7 } print len(1)"), "7");
    assert_eq!(run_source("a := [1]; b := a; b[0] := 2"), "a = [2]|b = [2]");
}

#[test]
fn main_runs_without_top_level_statements() {
    assert_eq!(run_source("global g; fun main() { x := 1; g := 2; return 3; g := 4 }"), "g = 2");
    assert_eq!(run_source("fun main() { print 1 } print 2"), "2");
    assert_eq!(run_source("global g = 3; fun main() { if g < 5 { g++; main() } }"), "g = 5");
    for source in ["fun main(b, a) { print a, b }", "global g = 1; fun main(b, a) { print a, b }"] {
        assert_eq!(execute_module(&lower_source(source), &[1, 2]).0, "1 2\n");
    }
}

#[test]
fn print_and_result_output_are_formatted() {
    assert_eq!(
        run_source(r#"print "a\t\"\\", 1, [2]; print("\n"); print 1, true"#),
        "a\t\"\\1[2]|1 true"
    );
    assert_eq!(
        run_source("b := 1; B := 2; a1 := 3; a := 4; _ := 5"),
        "B = 2|_ = 5|a = 4|a1 = 3|b = 1"
    );
    assert_eq!(run_source("fun never() { print 1 } x := 1"), "");
    assert_eq!(run_source(""), "");
}

#[test]
fn observe_option_selects_result_variables() {
    let run = |source, names| execute_module(&lower_with_observed(source, names), &[]).0;
    assert_eq!(run("a := 1; b := 2; c := 3", &["c", "a", "c"]), "a = 1\nc = 3\n");
    assert_eq!(run("a := 1; print 5; halt; a := 2", &["a"]), "5\na = 1\n");
    assert_eq!(run("fun main() { x := 4 }", &["x"]), "x = 4\n");
}

#[test]
fn halt_prints_the_results_from_any_depth() {
    assert_eq!(run_source("x := 1; halt; x := 2"), "x = 1");
    assert_eq!(run_source("x := 1; { int x = 5; return } x := 2"), "x = 1");
    let functions = "global halted
        fun outer(n) { inner(n); halted += 100; return n }
        fun inner(n) { halted++; if n = 2 then halt }";
    assert_eq!(
        run_source(&format!("{functions} x := outer(1); x := outer(2); x := 9")),
        "halted = 102|x = 1"
    );
    assert_eq!(
        run_source(&format!("{functions} fun main() {{ outer(2); outer(1) }}")),
        "halted = 1"
    );
    assert_eq!(run_source("fun f() { print 1; halt } f(); print 2"), "1");
}

#[test]
fn run_time_error_has_span_of_its_operation() {
    for (source, expected_snippet) in [
        ("x := 1 + 6 / (2 - 2) * 3", "6 / (2 - 2)"),
        ("z := 0; x := 6 % z", "6 % z"),
        ("x := 1; x /= 0", "x /= 0"),
        ("a := [1]; x := a[0] + a[1]", "a[1]"),
        ("a := [1]; a[-1] := 2", "a[-1]"),
        ("a := array(-1)", "array(-1)"),
        ("x := 1; assert x > 1; x := 2", "assert x > 1"),
        ("x := 1 + input", "input"),
    ] {
        let error = execute_module(&lower_source(source), &[]).1.error.expect(source);
        assert_eq!(&source[error.diagnostic.span.range()], expected_snippet);
    }
}

#[test]
fn default_arrays_are_distinct() {
    for (setup, first, second) in [
        ("int[] c; int[] d", "c", "d"),
        ("var c, d; if 0 { c := [1]; d := [1] }", "c", "d"),
        ("if 0 { c := [1]; d := [1] }", "c", "d"),
        ("global int[] c, d", "c", "d"),
        ("fun f() -> int[] {} c := f(); d := f()", "c", "d"),
        ("fun f() -> int[] { return } c := f(); d := f()", "c", "d"),
        ("int[][] m = array(2)", "m[0]", "m[1]"),
        ("type R = { int[] a }; R[] m = array(2)", "m[0]", "m[1]"),
        ("type R = { int[] a }; type P = { R x, R y }; P p", "p.x", "p.y"),
        ("int[] c, d; for (2) { int[] e; c := d; d := e }", "c", "d"),
    ] {
        let source = format!(
            "{setup}\nprint {{f: {first}}} == {{f: {second}}}, {{f: {first}}} == {{f: {first}}}"
        );
        assert_eq!(run_source(&source), "false true", "{source}");
    }
}

#[test]
fn default_array_is_not_allocated_if_identity_is_unobservable() {
    assert!(lower_source("int[] c; print {f: c}").to_string().contains("null<array<int>>"));
}
