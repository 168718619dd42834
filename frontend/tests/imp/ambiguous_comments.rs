//! A comment that is code in another language is rejected, and any other comment is ignored.

use crate::{assert_rejected, run_source};

#[test]
fn preprocessor_directives_are_rejected() {
    for (directive, arguments) in [
        ("#define", " N 10"),
        ("#DEFINE", " N 10"),
        ("# define", " N 10"),
        ("#  define", " N (2 * M) // size"),
        ("#undef", " N"),
        ("#include", "<stdio.h>"),
        ("# include", " \"lib.imp\""),
        ("#if", " 0"),
        ("# if", " 0"),
        ("#ifdef", " DEBUG"),
        ("#define", " DEBUG"),
        ("#define", " size 10"),
        ("#define", " N s + 1"),
        ("#define", " SQUARE(x) ((x) * (x))"),
        ("#if", " N > 2"),
        ("#if", " defined(DEBUG)"),
        ("#endif", ""),
    ] {
        let source = format!("s := 0\n  {directive}{arguments}\nprint s + N");
        assert_rejected(&source, directive, "a preprocessor directive or a comment");
    }
}

#[test]
fn specification_directives_are_rejected() {
    assert_rejected(
        "k := 1;\n#assert(k == 2)",
        "#assert",
        "`#assert` could be a specification or a comment",
    );
    assert_rejected("k := 1; #assert k == 2", "#assert", "write `assert b`");
    assert_rejected("#assume n > 0\nprint n", "#assume", "or a comment");
    assert_rejected("while n > 0 {\n#invariant n >= 0\nn-- }", "#invariant", "or a comment");
    for condition in
        ["x > 0", "0 <= i < n", "ok", "not ok;", "f(ok, 1)", "ok is bool", "x > 0 // why"]
    {
        assert_rejected(&format!("ok := f(1, 2)\n#assert {condition}"), "#assert", "or a comment");
    }
}

#[test]
fn prose_and_commented_out_code_are_ignored() {
    for comment in [
        "# define the bounds",
        "# define N as the size",
        "# if x is 0 then stop",
        "# include the last element",
        "# assert(x == 2)",
        "# assume that x is positive",
        "#if n is even, halve it",
        "#if x is even",
        "#if x > 0 then stop",
        "# if x > 0",
        "#else",
        "#else branch",
        "#include the last element",
        "#error case",
        "#define the counter",
        "#define the x",
        "#define x here",
        "#assume x is positive",
        "#assume not empty",
        "#assert that x > 0",
        "#invariant: s is the sum so far",
        "#requires sorting",
        "#Define the bounds",
        "#defined above",
        "#assertion",
        "#print x",
        "#!/usr/bin/env imp-opt",
        "####",
        "#",
        "// #define N 10",
    ] {
        assert_eq!(run_source(&format!("{comment}\nx := 1 {comment}\nprint x")), "1", "{comment}");
    }
    assert_eq!(run_source("x := 1 #if positive\nprint \"#define\", x"), "#define1");
}

#[test]
fn hash_as_inequality_is_rejected() {
    assert_rejected("while a # b do\n  a++\nend; print b", "#", "\"not equal\" or start a comment");
    assert_eq!(run_source("if 1 # nothing to do\n  print 2"), "2");
}

#[test]
fn slashes_as_division_are_rejected() {
    for source in [
        "n = 9\nn = n // 2\nprint n",
        "n = 10\n// halve it\nn = n // 2\nprint n",
        "n := 10 / 1\nn := n // 2",
        "fun f(a, b) {\n  return (a + 1) // b\n}",
        "lo = 0; hi = 9\nmid = (lo + hi) // 2\nprint mid // show it",
        "mid := (lo + hi) // 2",
        "n = 10\n# halve\nh = n // 2  # half\nprint h",
        "# halve\nh := n // 2",
        "n = 10\nprint n // 2",
        "h = n // 2; print h",
        "h = 7 // 2",
        "while n // 10 > 0 do\n  n := n - 1",
    ] {
        assert_rejected(source, "//", "an integer division or start a comment");
    }
}

#[test]
fn slashes_before_a_value_are_a_comment() {
    assert_eq!(run_source("x := 2 + 3 // 5\nprint x"), "5");
    assert_eq!(run_source("x = 2 + 3 // 5\nprint(x) // 5"), "5");
    assert_eq!(run_source("x := 2\ny := x + 3 // 5\nprint y // 5"), "5");
    assert_eq!(run_source("fun sq(n) { return n * n }\nr := sq(3) // 9"), "r = 9");
    assert_eq!(run_source("a = 7\nb = a % 3 // 1\nc = a / 2 // 3"), "a = 7|b = 1|c = 3");
    assert_eq!(run_source("// an example\nx = 2\nprint x + 1 // 3"), "3");
    assert_eq!(run_source("x = 2\ny = x // x > 0\nprint y"), "2");
    assert_eq!(run_source("x := 6 // six\nx := x + 1 // 7\nprint x"), "7");
    assert_eq!(
        run_source("x := 1 // y\ny := 5 // 5\nx := y // x\nx := y + 1; // 6\nprint x // 6"),
        "6"
    );
}

#[test]
fn parenthesised_star_opens_a_comment_except_as_a_condition() {
    crate::assert_same_ir(&[
        "if (nondet()) x = 1; while (nondet()) y = 2;",
        "if (*) x = 1; while (*) y = 2;",
    ]);
    assert_eq!(run_source("(*) a comment *) if (* another *) 1 then print 2"), "2");
}
