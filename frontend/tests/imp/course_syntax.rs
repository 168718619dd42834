//! The synonyms and statement forms of semantics courses.

use crate::{assert_rejected, assert_same_ir, collect_errors, list_inputs, run_source};

#[test]
fn synonyms_lower_like_the_plain_forms() {
    assert_same_ir(&[
        "print x + 1",
        "output x + 1",
        "output(x + 1)",
        "write x + 1",
        "WRITE (x) + 1",
    ]);
    assert_same_ir(&["if (c) print -x;", "if (c) output -x;"]);
    assert_same_ir(&["print a % 2 / (b)", "print a mod 2 div (b)", "print a MOD 2 DIV (b)"]);
    assert_same_ir(&["x := nondet()", "havoc x", "havoc(x)", "x := ?", "x := *", "x = *;"]);
    assert_same_ir(&["if nondet() then x++", "if * then x++", "if (*) x++", "if ? { x++ }"]);
    assert_same_ir(&["int[] a = array(n); print a", "int a[n]; print a", "var a[n]; print a"]);
    assert_same_ir(&["var x := 1; print x", "let x := 1; print x", "let x = 1; print x."]);
    assert_same_ir(&[
        "if a then x++ else if b then y++ else z++",
        "if a then x++ elif b then y++ else z++",
        "if a then x++; elsif b then y++; else z++; end if;",
        "if (a) { x++ } elif (b) { y++ } else { z++ }",
    ]);
    assert_same_ir(&[
        "fun f(x) { y := x; return y } print f(1)",
        "function f(x) { y := x; return y } print f(1)",
        "function f(x) = y := x; return y.\nprint f(1).",
        "fun f(x) = { y := x; return y } print f(1)",
        "int f(int x); int f(int x) { y = x; return y; } print f(1)",
    ]);
}

#[test]
fn c_functions_have_their_declared_types() {
    let source = "
        bool is_empty(int a[]) { return len(a) == 0; }
        int[] make(int n) { int a[n]; return a; }
        void show(void) { print is_empty(make(0)), make(2); }
        int main() { show(); return 0; }";
    assert_eq!(run_source(source), "true [0, 0]");
}

#[test]
fn equation_body_extends_to_its_full_stop() {
    let source =
        "function f(N) = while N > 1 do N := N - 2 end.\nfunction g(R) = skip.\nprint f(5)";
    assert_eq!(run_source(source), "0");
    assert_eq!(run_source("function f(X) = R := {a: X}; return R.a. print f(4)"), "4");
    assert_rejected("function f(X) = return X", "=", "end it with `.`");
}

#[test]
fn own_names_take_precedence_over_new_words() {
    let words = [
        "write",
        "output",
        "read",
        "mod",
        "div",
        "val",
        "res",
        "result",
        "let",
        "in",
        "elif",
        "goto",
        "call",
        "havoc",
        "function",
        "procedure",
        "void",
        "old",
        "invariant",
        "forall",
        "requires",
    ];
    for word in words {
        let variable =
            format!("{word} := 2; if (1) {word}++; var y := {word} - 1\n{word} += y; print {word}");
        assert_eq!(run_source(&variable), "5", "{word}");
        let function =
            format!("fun {word}(n) {{ print n + 1 }} x := 1; if (x) {word}(x); {word}(2)");
        assert_eq!(run_source(&function), "2|3", "{word}");
        if word != "read" {
            assert_eq!(list_inputs(&format!("print {word} - 1")), [word]);
        }
    }
}

#[test]
fn declared_inputs_come_first_in_their_order() {
    assert_eq!(
        list_inputs("input z, unused\ninput b\nprint y + z + b + a"),
        ["z", "unused", "b", "a", "y"]
    );
    assert_same_ir(&["input x; assume x > 0; print x", "input x { x > 0 } print x"]);
    for source in ["x := 1; input x", "while c { input x }", "fun f() { input x }"] {
        assert_rejected(source, "input x", "write `read x`");
    }
    assert_rejected("input g; global g", "g", "cannot be an input");
}

#[test]
fn scoped_variable_ends_with_its_body() {
    for scope in [
        "var x := x + 1 in print x; x := 7 end",
        "let x := x + 1 in { print x; x := 7 }",
        "let x = x + 1 in begin print x; x := 7 end",
        "var x := x + 1 in (print x; x := 7) end",
        "var x := x + 1 in (print x); x := 7 end",
        "var x := x + 1 in if x > 0 then print x end; x := 7 end",
    ] {
        assert_eq!(run_source(&format!("x := 1; {scope}; print x")), "2|1", "{scope}");
    }
    // The `end` of a scope does not make `do` open a sequence.
    assert_eq!(run_source("var n := 2 in while n > 0 do n--; print n end"), "0");
    assert_rejected("var t := 3 in print t", "in", "close it with `end`");
}

#[test]
fn do_while_runs_its_body_first() {
    for body in
        ["{ print i; i++ }", "print i; i++;", "print i\n i++\n", "print i; while 0 do skip; i++"]
    {
        assert_eq!(run_source(&format!("i := 5; do {body} while i < 3; print 0")), "5|0");
        assert_eq!(run_source(&format!("i := 1; do {body} while (i < 3)\nprint 0")), "1|2|0");
    }
    assert_eq!(
        run_source("i := 0; do { i++; if i < 3 then continue; print i } while i < 4"),
        "3|4"
    );
    assert_eq!(list_inputs("do { x := 1; break } while true; print x"), [""; 0]);
}

#[test]
fn parallel_assignment_evaluates_all_values_first() {
    assert_eq!(run_source("x, y := 1, 2; x, y := y, x; print x, y"), "2 1");
    assert_eq!(run_source("a := [1, 2]; a[0], a[1] := a[1], a[0]; print a"), "[2, 1]");
    assert_eq!(run_source("r := {f: 1, g: true}; r.f, r.g = r.g, r.f; print r.f, r.g"), "true 1");
    assert_eq!(run_source("a := [5, 6]; i := 0; a[i], i := 9, 1; print a, i"), "[9, 6] 1");
    assert_rejected("x, y := 1", "x, y := 1", "one value for each target");
    assert_rejected("x, x := 1, 2", "x", "before or after an earlier target");
    assert_rejected("a := [0]; i, a[i] := 1, 2", "a[i]", "before or after an earlier target");
    assert_rejected("a := [0]; a[0], a[a[0]] := 1, 2", "a[a[0]]", "before or after");
}

#[test]
fn labels_of_elementary_blocks_have_no_effect() {
    assert_same_ir(&[
        "y := x; while y > 1 do (skip; y := y - 1); assert y < 2",
        "[y := x]1; while [y > 1]2 do ([skip]3; [y := y - 1]4); assert [y < 2]5",
        "[y := x]^1; while [y > 1]^2 do [skip]^3; [y := y - 1]^4 od\n[assert y < 2]^a",
        "[y := x]¹; while [y > 1]² do begin [skip]³; [y := y - 1]¹⁴ end; assert y < 2",
    ]);
    assert_eq!(
        run_source("[a := [1, 2]]1; repeat [a[0] := a[1]]2 until [a[0] > 1]3"),
        "a = [2, 2]"
    );
    assert_rejected("[x := 5]; y := 1", "[", "needs a label");
}

#[test]
fn text_with_two_readings_is_rejected() {
    for (source, snippet, message) in [
        ("% Factorial\nn := 5 % limit\nr := 1", "%", "could start a comment"),
        ("x := 1; y := 2; var a, b := y, x; print a", "a, b := y, x", "parallel assignment"),
        ("y := 0\nif x > 0 then\n  {{ x > 0 }}\n  y := 1", "{{ x > 0 }}", "the whole body"),
        ("do\n  x++\nwhile x < 3\ndo\n  y++\nwhile y < 2", "while", "could end a `do` loop"),
        ("do\n  x++\n  while (y < 2)\n    y++\nprint x", "while", "could end a `do` loop"),
        ("while (y < 2) do { x++; y++ } while (x < 5);", "while", "could end a `do` loop"),
        ("fun f(n) ensures result = n { result := n } print f(1)", "f(1)", "assigns `result`"),
    ] {
        assert_rejected(source, snippet, message);
    }
    let scope = "x := 5; var t := 1 in while x > 0 do x := x - t; y := y + 1 od";
    assert!(!collect_errors(scope).is_empty());
}

#[test]
fn annotations_and_comments_combine_with_loops() {
    for (source, expected) in [
        ("x := 2; y := 1\n{ 0 <= y <= x }\nprint y", "1"),
        ("fun f(n) requires n > 0; ensures result = n; { return n } print f(1)", "1"),
        ("while x < 2 invariant x >= 0; decreases 2 - x; { x++ } print x", "2"),
        (
            "do\n  x++\n  while y < 2\n    invariant y >= 0\n  { y++ }\nwhile x < 3\nprint x, y",
            "3 2",
        ),
        (
            "x := 0\ndo x++ while x < 3\nif x = 3 then y := 1 else if x = 4 then y := 2 fi fi",
            "x = 3|y = 1",
        ),
        ("begin % start\nskip % nothing\nend % done\nend := 7; print\n  end % 4;", "3"),
    ] {
        assert_eq!(run_source(source), expected, "{source}");
    }
}
