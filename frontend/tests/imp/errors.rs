//! Each invalid construct produces one error, with the correct span and a suggested fix.

use imp_frontend::imp::{self, Options};
use imp_ir::Span;

use crate::{assert_rejected, collect_errors};

#[test]
fn lexical_errors_are_reported() {
    assert_rejected("x := 1 $ 2", "$", "unexpected character `$`");
    assert_rejected("x := 1\0", "\0", "unexpected character `\\0`");
    assert_rejected("x := 1.5", "1.", "integers");
    assert_rejected("print \"abc\nx := 1", "\"", "never closed");
    assert_rejected("print 'a'", "'", "double quotes");
    assert_rejected(r#"print "é\q""#, r"\q", "the escapes are");
    assert_rejected("while x { /* y := 1 }", "/*", "end it with `*/`");
    assert_rejected("x := 1 (* y", "(*", "end it with `*)`");
}

#[test]
fn syntax_errors_are_reported() {
    assert_rejected("x := ;", ";", "expected an expression");
    assert_rejected("x := (1 + 2; y := 3", ";", "expected `)`");
    assert_rejected("x := 1 +\nprint x", "print", "expected an expression");
    assert_rejected("x == 1", "==", "assign with `:=`");
    assert_rejected("if 1 < x < 3 then skip", "<", "do not chain");
    assert_rejected("y := x++", "++", "statement of its own");
    assert_rejected("f(1) := 2", "f(1)", "cannot be assigned");
    assert_rejected("int do;", "do", "reserved");
    assert_rejected("while x { y := 1", "{", "close it with `}`");
    assert_rejected("repeat x++", "repeat", "`until`");
    assert_rejected("x := 1 }", "}", "nothing to close");
    assert_rejected("if a then x := 1; y := 2 else y := 3", "else", "enclose them");
    assert_rejected("if a then else skip", "else", "write `skip`");
    assert_rejected("while x { fun f() { return 1 } }", "fun", "top level");
    assert_rejected("fun f(string s) { print s }", "string", "the types are");
}

#[test]
fn foreign_syntax_errors_suggest_equivalent() {
    assert_rejected("whlie x > 0 do\n  x--;\n  y++\nend", "x", "did you mean `while`?");
    assert_rejected("while x > 0 then x-- end", "then", "expected `do`");
    assert_rejected("if x > 0:\n  x--", ":", "expected `then`");
    assert_rejected("for i := 9 downto 1 do print i", "downto", "i -= 1");
    assert_rejected("func f(a) {\n  return a\n}", "f", "`fun f(a, b)");
    assert_rejected("int a[3][4];", "[", "one dimension");
    assert_rejected("println x", "x", "`print a, b`");
    assert_rejected("writeln(x)", "writeln", "`print a, b`");
    assert_rejected("read(1)", "read(1)", "x := read()");
    assert_rejected("do { x-- }", "do", "`while` and a condition");
    assert_rejected("for i in a do skip", "in", "`for i := a to b do`");
    assert_rejected("x := c ? 1 : 2", "?", "no conditional operator");
    assert_rejected("x := a[i]^2", "[", "no power operator");
    assert_rejected("x: int = 3", ":", "`var x: int := e`");
    assert_rejected("x: nat := 3; print x", "x", "a jump label or declare the variable");
}

#[test]
fn unsupported_features_are_named() {
    assert_rejected("spawn { x := 1 }", "spawn", "threads");
    assert_rejected("t = spawn { x = 1; };", "spawn", "threads");
    assert_rejected("x := 1 || y := 2", "||", "threads");
    assert_rejected("try { x := 1 } catch (e) { x := 2 }", "try", "exceptions");
    assert_rejected("throw 1", "throw", "exceptions");
    for (source, expected_snippet) in
        [("*p = 1;", "*"), ("p = &x;", "&"), ("x := *p", "*"), ("int *p;", "*")]
    {
        assert_rejected(source, expected_snippet, "pointers");
    }
    assert_rejected("p := malloc(4)", "malloc", "pointers");
    assert_rejected("x := p->next", "->", "pointers");
}

#[test]
fn name_resolution_errors_are_reported() {
    assert_rejected("fun f(count) { return cuont + cuont }", "cuont", "did you mean `count`?");
    assert_rejected("a := [1]; fun f() { a[0] := 2; return a[0] }", "a", "global a;");
    assert_rejected(
        "fun square(x) { return x * x } print sqare(2)",
        "sqare",
        "did you mean `square`?",
    );
    assert_rejected("fun f(a, b) {} f(1)", "f(1)", "takes 2 arguments");
    assert_rejected("fun f() {} fun f() {}", "f", "defined twice");
    assert_rejected("fun f(a, a) {}", "a", "defined twice");
    assert_rejected("if x then break", "break", "not in a loop");
    assert_rejected("a := [1]; x := a(0)", "a", "`a[i]`");
}

#[test]
fn type_errors_are_reported() {
    assert_rejected("int x; x := [1]", "[1]", "expected `int`, found `int[]`");
    assert_rejected("x := (a < b) + 1", "(a < b)", "expected `int`, found `bool`");
    assert_rejected("a[0] := 1; a[1] := 2", "a", "declare `int[] a`");
    assert_rejected("fun f(a) { return len(a) }", "a", "declare `int[] a`");
    assert_rejected("fun f(a) {} f([1])", "[1]", "write the parameter as `int[] a`");
    assert_rejected("fun even(n) { return n % 2 = 0 }", "n % 2 = 0", "write `-> bool`");
    assert_rejected("int[] a = [1, true]", "true", "the array's type");
    assert_rejected("a := array(2); a[0] := true", "true", "`bool[] a = array(n)`");
    assert_rejected("a := [1]; if a then skip", "a", "expected a condition");
    assert_rejected("a := [1]; b := a = a", "a = a", "cannot be compared");
    assert_rejected("x := \"a\"", "\"a\"", "only be printed");
    assert_rejected("fun main(bool b) {}", "b", "integers");
    assert_rejected("halt; x := true + 1", "true", "expected `int`");
}

#[test]
fn recovery_reports_each_error_once() {
    let source = "x := 1 +;
        while x < do
          y := * 2;
          if y then z := ) else z := 2 fi
        od;
        for (i = 0 i < 3; i++) { print i, }
        w := 3";
    let get_line_number = |span: Span| source[..span.range().start].lines().count();
    let lines: Vec<_> =
        collect_errors(source).iter().map(|error| get_line_number(error.span)).collect();
    assert_eq!(lines, [1, 2, 3, 4, 6, 6]);
    assert_eq!(
        collect_errors("fun f() { return q } x := g(); for i := true to 2 do break; x := h()")
            .len(),
        4
    );
}

#[test]
fn error_count_is_capped() {
    assert_eq!(collect_errors(&"x := ;\n".repeat(1000)).len(), 20);
    assert_eq!(collect_errors(&"x := f();\n".repeat(1000)).len(), 20);
}

#[test]
fn unknown_observed_variable_error_lists_variables() {
    let options = Options { observe: vec!["totl".to_owned()] };
    let errors = imp::lower("global g; total := n; { int t }", &options).unwrap_err();
    assert_eq!((errors.len(), errors[0].span), (1, Span::NONE));
    assert_eq!(
        errors[0].help.as_deref(),
        Some("did you mean `total`? the variables are: g, n, total")
    );
}

#[test]
fn random_token_sequences_are_lowered_or_rejected() {
    let tokens: Vec<_> =
        "x y a f done input 0 1 true \"s\" := = += + - * / < == not and or ( ) ( ) \
        [ ] { } , ; ; \n : . if then else while do end fi begin for to repeat until break continue \
        return halt print assert int bool var global fun main len array type T is null any | & output let in elif mod goto L L: ]1 ? ==> forall :: old invariant decreases ensures val res call procedure % r.f {f:1} é $ (* *) x:=1; a:=[1]; f()"
            .split(' ')
            .collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut accepted_count = 0;
    for _ in 0..200_000 {
        let lexemes = (0..rng.usize(1..12)).map(|_| tokens[rng.usize(..tokens.len())]);
        let source = lexemes.collect::<Vec<_>>().join(" ");
        match imp::lower(&source, &Options::default()) {
            Ok(module) => {
                assert_eq!(imp_ir::verify(&module), Ok(()), "{source}");
                accepted_count += 1;
            }
            Err(errors) => {
                let is_valid_span =
                    |span: Span| source.get(span.range()).is_some_and(|s| !s.is_empty());
                assert!(
                    errors.iter().all(|error| is_valid_span(error.span)),
                    "{source}\n{errors:?}"
                );
            }
        }
    }
    assert!(accepted_count > 1000, "{accepted_count}");
}
