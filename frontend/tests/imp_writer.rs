//! The text that `imp::write_module` produces. `testsuite` tests that it preserves behaviour.

use imp_frontend::imp::{self, MAX_NESTING_DEPTH, Options};

fn rewrite_imp(source: &str) -> String {
    let module = imp::lower(source, &Options::default()).unwrap();
    imp::write_module(&module, Some(source)).unwrap()
}

fn write_ir(text: &str) -> Result<String, String> {
    let module = imp_ir::text::parse(&text.replace("; ", "\n").replace(" | ", ":\n")).unwrap();
    imp::write_module(&module, None).map_err(|error| error.message)
}

/// Returns `text` on one line, with `;` between the statements of a sequence.
fn join_lines(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.join("; ").replace("{;", "{").replace("; }", " }")
}

#[track_caller]
fn assert_unchanged(sources: &[&str]) {
    for source in sources {
        assert_eq!(join_lines(&rewrite_imp(source)), *source);
    }
}

/// Asserts that the IR `text` is written as `expected`. In `text`, `;` separates lines and `|`
/// follows a label.
#[track_caller]
fn assert_written_as(text: &str, expected: &str) {
    assert_eq!(join_lines(&write_ir(text).unwrap()), expected);
}

#[test]
fn expressions_have_minimal_parentheses() {
    assert_unchanged(&[
        "print a - (b - c), a - b - c, a * (b + c) % d, a / (b * c), -a * b, -(a * b), a - -1",
        "print (a + b) * 2, -(-a)",
        "p := a < b or b < c and c < d; q := (a < b or b < c) and not p; print p == (a < b), q",
        "print [[1, 2], [n]][0][1], len(array(n)), read() - read(), nondet()",
        "print \"a\\t\\\"b\\\"\\\\\\n\", x; print()",
    ]);
}

#[test]
fn structured_statements_are_recovered() {
    assert_unchanged(&[
        "if x < 0 { s := -1 } else if x == 0 { s := 0 } else { s := 1 }",
        "while i < n and (a > 0 or b > 0) { if i == 3 { print i; break }; i := i + 1 }; print n",
        "while true { x := read(); if x == 0 { break }; print x }",
        "while x > 0 { x := x - 1; if x > 5 { print 1; if x == 7 { continue }; print 2 }; print 3 }",
        "for i := 1 to n * n { for (i) { print i } }",
        "for (i := n; i > 0; i := i / 2) { print i }",
        "assume x > 0; assert x > 1 and y > 1; if x == 2 { halt }; print x",
        "fun f(n) -> bool { while n > 0 { if n == 5 { return true }; n := n - 2 }; return false }; \
         print f(x)",
        "global g; fun p(int[] a) { a[g] := 1 }; p([1]); print g",
    ]);
    assert_eq!(rewrite_imp("do { x-- } while x > 0"), "repeat\n  x := x - 1\nuntil x <= 0\n");
}

#[test]
fn only_necessary_declarations_are_written() {
    assert_unchanged(&[
        "input z, a; print a",
        "while true { x := x + 1 }",
        "bool[] seen := array(n); flags := [true]; print seen, flags",
        "while x > y { var t := x; x := y; y := t }",
        "a := 1; { var t := x; x := y; y := t }; b := 2",
    ]);
    assert_eq!(rewrite_imp("var x := 1; input y; print x + y"), "x := 1\nprint x + y\n");
    let source = "(int | null)[] a = array(n); a[0] := null; print a";
    assert_eq!(rewrite_imp(source), "var a: (int | null)[] := array(n)\na[0] := null\nprint a\n");
}

#[test]
fn records_keep_their_declared_types() {
    assert_unchanged(&[
        "type List = null | { int head, List rest }; fun sum(List l) { if l == null { return 0 }; \
         return l.head + sum(l.rest) }; print sum({ head: x, rest: null })",
        "r := { a: { b: 1 } }; r.a.b := x; r.c := true; print r",
        "type Slot = null | { int x }; Slot[] slots := array(n); print slots",
        "fun f(any d) { if d is int[] { return len(d) }; return 0 }",
    ]);
    let text = rewrite_imp("cells := [{ x: 0 }]; cells[i].x := read(); print cells");
    assert!(text.contains("\ncells[i].x := read()\n"), "{text}");
}

#[test]
fn types_are_inferred_without_a_source() {
    let source = "type L = null | { int n, L rest }; fun push(L list) -> L { \
                  return { n: 1, rest: list } }; print push(push(null))";
    let module = imp::lower(source, &Options::default()).unwrap();
    let text = imp::write_module(&module, None).unwrap();
    assert!(text.starts_with("type List = null | { int n, List rest }\n"), "{text}");
    assert!(text.contains("fun push(List list) -> List {"), "{text}");
}

#[test]
fn reused_type_test_gets_a_guard() {
    assert_written_as(
        "fun @main(n: int) {; entry | v: any = null; %1 = n > 0; if %1 goto set else test; \
         set | v = tag(n); goto test; test | p = v is int; print(p); if p goto use else end; \
         use | %2 = untag(v); %3 = %2 + 1; print(%3); goto end; end | return; }",
        "v := null; if n > 0 { v := n }; p := v is int; print p; \
         if p { assert v is int; print v + 1 }",
    );
}

#[test]
fn comparison_of_tagged_values_is_guarded_on_both_sides() {
    assert_written_as(
        "fun @main(n: int) {; entry | %1 = n > 0; v = tag(%1); w = tag(n); %2 = v == w; print(%2); \
         return; }",
        "v := n > 0; w := n; print { value: v } == { value: w }",
    );
}

#[test]
fn side_effects_keep_their_order() {
    let write_body = |body: &str| {
        join_lines(&write_ir(&format!("fun @main(x: int) {{; entry | {body}; return; }}")).unwrap())
    };
    for (body, expected) in [
        (
            "%1 = read(); %2 = read(); %3 = %2 - %1; print(%3, x)",
            "t1 := read(); print read() - t1, x",
        ),
        ("%1 = 1 / x; print(0); print(%1)", "t1 := 1 / x; print 0; print t1"),
        ("%1 = 1 + x; print(0); print(%1)", "print 0; print 1 + x"),
        ("%1 = 1 + x; x = 0; print(%1, x)", "t1 := 1 + x; x := 0; print t1, x"),
        (
            "%1 = x > 0; %2 = 1 / x; %3 = %2 > 0; %4 = %1 & %3; print(%4)",
            "t1 := 1 / x > 0; print x > 0 and t1",
        ),
    ] {
        assert_eq!(write_body(body), expected);
    }
}

#[test]
fn versions_of_a_variable_share_its_name_unless_they_interfere() {
    assert_written_as(
        "fun @main(x: int, x1: int) {; entry | x.1 = x + x1; x.2 = x.1 * 2; print(x.1, x.2); \
         `if` = 1; `a-b` = 2; print(`if`, `a-b`); return; }",
        "x := x + x1; x2 := x * 2; print x, x2; if1 := 1; a_b := 2; print if1, a_b",
    );
}

#[test]
fn results_are_assigned_instead_of_printed() {
    let write_results = |values: [&str; 2]| {
        let [x, y] = values;
        let text = format!(
            "fun @main(x: int, y: int) {{; entry | %1 = x + y; write(\"x = \", {x}, \"\\n\"); \
             write(\"y = \", {y}, \"\\n\"); return; }}"
        );
        join_lines(&write_ir(&text).unwrap())
    };
    assert_eq!(write_results(["%1", "x"]), "x, y := x + y, x");
    assert_eq!(write_results(["0", "%1"]), "y := x + y; x := 0");
    assert!(write_ir("fun @main(x: int) {; entry | return; }").unwrap().contains("print \"\""));
}

#[test]
fn multi_level_exit_copies_a_small_tail_or_sets_a_flag() {
    let rewrite = |tail: &str| {
        let source = format!(
            "while a > 0 {{ while b > 0 {{ b--; if b == a {{ goto out }} }} a-- }} print 1; out: {tail}"
        );
        join_lines(&rewrite_imp(&source))
    };
    let copied = rewrite("print a");
    assert!(copied.contains("if b == a { print a; return }"), "{copied}");
    let flagged = rewrite("while a > 0 { a-- }");
    assert!(flagged.contains("if b == a { skipping := true; break }"), "{flagged}");
    assert!(flagged.contains("if skipping { break }"), "{flagged}");
}

#[test]
fn only_irreducible_flow_has_a_goto() {
    let text = rewrite_imp("if x > 0 goto b; a: print 1; b: print 2; x--; if x > 0 goto a");
    assert!(text.contains("goto L1") && text.contains("L1: "), "{text}");
    let text = rewrite_imp("a: print x; x--; if x > 0 goto a");
    assert_eq!(text, "repeat\n  print x\n  x := x - 1\nuntil x <= 0\n");
}

#[test]
fn inexpressible_constructs_are_named() {
    for (signature, body, cause) in [
        ("", "w: i64 = 1L", "`i64` wraps at 64 bits"),
        ("", "print(1.5)", "no floating-point numbers"),
        ("", "print('a')", "no characters"),
        ("", "p: ptr<int> = null<ptr<int>>", "no pointers"),
        ("", "p = null is function", "no function values"),
        ("", "fail(\"no\"); dead | nop()", "as `fail` has"),
        ("p: bool", "nop()", "inputs of an IMP program are integers"),
        ("x.1: int", "nop()", "`x.1` is not an IMP identifier"),
    ] {
        let message = write_ir(&format!("fun @main({signature}) {{; entry | {body}; return; }}"));
        assert!(message.as_ref().unwrap_err().contains(cause), "{message:?}");
    }
}

/// Asserts that `source` is written without a `goto`, in a size that is proportional to its own.
fn assert_linear_size(source: String, max_ratio: usize) {
    let test = move || {
        let text = rewrite_imp(&source);
        assert!(!text.contains("goto"), "{}", &source[..80]);
        assert!(text.len() < max_ratio * source.len(), "{}: {}", &source[..80], text.len());
    };
    std::thread::Builder::new().stack_size(8 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn long_programs_stay_flat() {
    let repeat = |part: &dyn Fn(usize) -> String| (0..3000).map(part).collect::<String>();
    for source in [
        repeat(&|k| format!("if x == {k} {{ print {k} }} else ")) + "skip",
        repeat(&|k| format!("if x == {k} {{ y := {k}; halt }}\n")),
        format!(
            "while x > 0 {{ x--; {} }}",
            repeat(&|k| format!("print {k}; if x == {k} {{ continue }}\n"))
        ),
        repeat(&|k| format!("while x > {k} {{ x--; if x == y {{ halt }} }}\n")),
        format!("if {} false {{ print 1 }}", repeat(&|k| format!("x == {k} or "))),
        format!("print {} 0", repeat(&|k| format!("x * {k} + "))),
        repeat(&|k| format!("v{k} := x > {k} and y > {k}\n")),
    ] {
        assert_linear_size(source, 4);
    }
    // Each jump crosses the labels of all the others.
    let jumps = repeat(&|k| format!("print {k}; if x == {k} goto L{k}\n"));
    assert_linear_size(jumps + &repeat(&|k| format!("L{k}: print {k}\n")), 20);
}

#[test]
fn deep_programs_stay_within_the_nesting_limit() {
    let depth = MAX_NESTING_DEPTH - 10;
    for header in ["if x > 0", "while x > 0"] {
        let opening = format!("{header} {{ x := x - 1; ").repeat(depth);
        assert_linear_size(format!("{opening}{}", "print x }\n".repeat(depth)), 30);
    }
}
