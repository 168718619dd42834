//! Text with two plausible readings gets the intended one, or an error that states both.

use crate::{assert_rejected, assert_same_ir, list_inputs, run_source};

#[test]
fn prefix_update_starts_a_statement() {
    assert_eq!(run_source("x := 5\ny := 1\n--x\nprint x, y"), "4 1");
    assert_eq!(run_source("x := 5\ny := 1\n++x\nprint x, y"), "6 1");
    assert_eq!(run_source("a := [5]\nr := {f: 2}\n--a[0]\n--r.f; print a, r"), "[4] {f: 1}");
    assert_eq!(run_source("total := 5\nprint total\n  --total\nprint total"), "5|4");
    assert_eq!(run_source("done := 3\n--done\n--done; ++done\nprint done"), "2");
    assert_same_ir(&["if (c) x--", "if (c) --x;", "if (c)--x", "if c\n  --x", "if c { -- x }"]);
    assert_same_ir(&["for (i = 3; i; i--) s++", "for (i = 3; i; -- i) s++"]);
}

#[test]
fn double_minus_that_could_be_a_comment_is_rejected() {
    for comment in [
        "-- discount",
        "-- total",
        "--discount",
        "--apply discount",
        "-- total := 0",
        "--total := 0",
        "-- 42",
        "-- f(total)",
        "--------",
        "--",
    ] {
        for separator in ["\n", ";\n", " ", "; "] {
            let source = format!("total := 10{separator}{comment}\nprint total");
            assert_rejected(
                &source,
                "--",
                "could start a comment, be a decrement, or be two minus signs",
            );
        }
    }
    assert_rejected("if c then -- note\n  x := 1", "--", "comment");
    assert_rejected("while x do x-- end -- while\nprint x", "--", "comment");
    assert_rejected("skip --\nprint 1", "--", "comment");
    assert_rejected("skip\n--\nprint 1", "--", "comment");
}

#[test]
fn decrement_in_an_expression_is_rejected() {
    for source in
        ["y := --x", "print --a[0]", "while (--n > 0) { s++ }", "y = x--\nz = 1", "y := x-- - 1"]
    {
        assert_rejected(source, "--", "a statement of its own");
    }
}

#[test]
fn percent_is_a_remainder_unless_it_could_start_a_comment() {
    assert_eq!(list_inputs("total := 10 % initialise\nprint total"), ["initialise"]);
    assert_eq!(run_source("x := 10 %\n  4\nprint x"), "2");
    for continuation in ["  % 5", "% (m)", "% -5", "% initialise", "%= 2", "% m +", "% 2 = 0 then"]
    {
        let source = format!("y := x\n{continuation}\nprint y");
        assert_rejected(&source, "%", "start a comment or be a remainder");
    }
    assert_rejected("done := 7; y := done\n% 2\nprint y", "%", "start a comment or be a remainder");
    for comment in ["% the total", "%", "% ----", "%====", "% total := 0", "% it's \"odd (* here"] {
        assert_eq!(run_source(&format!("total := 10\n{comment}\nprint total")), "10");
    }
    assert_eq!(run_source("% initialise\nx := 17;\n% 5\nprint x % 5"), "2");
}

#[test]
fn percent_at_the_end_of_a_line_is_a_comment_where_it_has_no_operand() {
    assert_eq!(run_source("x := 17; % 1\nif x % 2 = 1 then % 2\n  print x mod 5"), "2");
    assert_eq!(run_source("% first line\nx := 17 % set x\nprint x"), "17");
    let numbered = "i := 3; % 1\nwhile i > 0 do i := i - 1 % 2";
    assert_rejected(numbered, "%", "for a remainder, write `mod`");
    assert_rejected("x := 17 % m n", "n", "expected `;`");
}

#[test]
fn bitwise_operators_on_integers_are_rejected() {
    for (source, operator) in [
        ("n := 2; if (n & 1) print 1 else print 0", "&"),
        ("x := a | b", "|"),
        ("if n & 1 == 0 then skip", "&"),
        ("assert a < b | (n + 1)", "|"),
        ("while a < b and true & f() do skip; fun f() {}", "&"),
        ("x := true; while c { print x & true; x := 1 }", "&"),
        ("x := ~n", "~"),
    ] {
        assert_rejected(
            source,
            operator,
            "has an integer operand, so it could be bitwise or logical",
        );
    }
}

#[test]
fn single_character_operators_accept_booleans() {
    assert_eq!(
        run_source("p := true; q := 1 > 2; print p & q, p | q, ~p, p & not 0"),
        "false true false true"
    );
    assert_eq!(run_source("print 2 && true & true, 0 || false | true"), "true true");
    assert_eq!(run_source("x := null; x := 1; if x is int & x > 0 then print x"), "1");
}

#[test]
fn precedence_that_differs_from_c_is_rejected() {
    assert_rejected("if a < b && b < c | c < d then skip", "|", "more tightly than `&&`");
    assert_rejected(
        "if (!x == 1) skip",
        "!",
        "the first operand, as in C, or to the whole operation",
    );
    assert_rejected("l := !l + 1", "!", "the first operand");
    assert_eq!(
        run_source("print !2 == 0, !true == false, !2 <= 0, !(2 == 1)"),
        "true true true true"
    );
}

#[test]
fn chained_assignment_is_rejected() {
    assert_rejected("a = b = 0", "=", "a chained assignment or a comparison");
    assert_rejected("var a = b[0] = 0", "=", "a chained assignment or a comparison");
    assert_rejected("a <- b <- 0", "<", "a chained assignment or a comparison");
    assert_eq!(run_source("bool a = b = 0; c = b + 1 = 0; print a, c"), "true false");
}

#[test]
fn octal_literal_is_rejected() {
    assert_rejected("x := 010", "010", "octal or decimal");
    assert_eq!(run_source("print 0, 00, 07, 09, 100"), "0 0 7 9 100");
}

#[test]
fn bare_read_and_nondet_are_built_ins() {
    assert_same_ir(&["x := read()", "x := read", "x := READ", "read x", "read(x)", "READ x;"]);
    assert_same_ir(&["a := [0]; if c { a[0] := read() }", "a := [0]; if c read a[0]"]);
    assert_same_ir(&["fun f() { return nondet() + read() }", "fun f() { return nondet + read }"]);
    assert_eq!(list_inputs("width := read;\nheight := read;\nprint width * height"), [""; 0]);
    assert_same_ir(&["x, y := read(), read()", "read x, y", "read(x, y)"]);
}

#[test]
fn user_definitions_of_read_take_precedence() {
    assert_eq!(run_source("read := 6; nondet := 7; print read * nondet"), "42");
    assert_eq!(run_source("x := 3; read(x); fun read(n) { print n }"), "3");
    assert_rejected(
        "fun read() { return 1 } x := read",
        "read",
        "a call of the function or the built-in",
    );
}

#[test]
fn truth_value_names_as_values_are_rejected() {
    assert_rejected("b := tt; if b then print 1", "tt", "the truth value or an input variable");
    assert_rejected("if b = ff then print 1", "ff", "write `false`");
}

#[test]
fn pascal_function_conventions_are_rejected() {
    assert_rejected("fun answer() { return 42 } print answer", "answer", "or an input variable");
    assert_rejected(
        "fun sq(x) begin sq := x * x end; print sq(3)",
        "sq(3)",
        "its result or a local",
    );
    assert_eq!(run_source("fun sum(n) { sum := n + 1; print sum } sum(1)"), "2");
}

#[test]
fn implicit_use_of_a_top_level_variable_is_rejected() {
    for [function, top_level] in [
        ["fun f() { count++ }", "int count; f(); print count"],
        ["fun f() { count := count + 1 }", "count := 10; f(); print count"],
        ["fun f(n) { if n > 0 { count := count / 2 + n } return n }", "print f(1), count"],
    ] {
        for source in [format!("{function}\n{top_level}"), format!("{top_level}\n{function}")] {
            assert_rejected(&source, "count", "top-level variable or a local");
        }
    }
}

#[test]
fn used_local_with_a_top_level_name_starts_at_zero() {
    for [function, top_level, expected] in [
        [
            "fun f(x) { if x < 0 then r := -x; if x >= 0 then r := x; return r }",
            "r := 0; print f(-3)",
            "3",
        ],
        [
            "fun f(n) { for i := 1 to n { s += i } return s }",
            "for i := 1 to 2 { s := f(i); print s }",
            "1|3",
        ],
        ["fun f() { s := g(s) } fun g(n) { print n }", "s := 5; f()", "0"],
        ["fun f() { s++; t := s * 2; print t }", "s := 5; f()", "2"],
        ["fun f(n) { if n > 0 { s := 1 } t := s }", "s := 5; f(0); print s", "5"],
        ["fun unused() { s++ }", "s := 5; print s", "5"],
    ] {
        assert_eq!(run_source(&format!("{function}\n{top_level}")), expected);
        assert_eq!(run_source(&format!("{top_level}\n{function}")), expected);
    }
    assert_eq!(run_source("x := 5; fun f() { x := 1; return x } print f(), x"), "1 5");
    assert_eq!(run_source("fun f(n) { s += n; return s } s := f(2); print s"), "2");
}

#[test]
fn uncalled_main_after_initialisers_is_rejected() {
    assert_rejected(
        "int n = 5; fun main() { print 1 }",
        "main",
        "after the top-level statements or not",
    );
    assert_eq!(run_source("int n = 5; fun main() { print 1 } main()"), "1");
}

#[test]
fn misleading_indentation_without_do_is_rejected() {
    assert_rejected("while x > 0\n  x--;\n  y++", "y", "indented as if it were part of");
    assert_rejected("while (x > 0)\n  x--\n  y++", "y", "indented as if it were part of");
}

#[test]
fn dangling_else_aligned_with_the_outer_if_is_rejected() {
    let expected = "the nearest `if` or to the one it is aligned with";
    assert_rejected("if a then\n  if b then x := 1\nelse x := 2", "else", expected);
    assert_rejected("if (a)\n  if (b) x = 1;\nelse\n  x = 2;", "else", expected);
    assert_same_ir(&[
        "if a { if b { x := 1 } else { x := 2 } }",
        "if a then\n  if b then x := 1\n  else x := 2",
        "if a {\n  if b then x := 1\nelse x := 2 }",
    ]);
}

#[test]
fn ambiguous_line_break_after_a_keyword_is_rejected() {
    assert_rejected("fun f(n) {\n  return\n    f(n)\n}", "f", "the `return` or the next statement");
    assert_rejected("print\nx = 1", "x", "the `print` or the next statement");
    assert_eq!(run_source("print\n  x = 0"), "true");
}
