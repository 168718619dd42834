//! Constructs whose meaning differs between dialects.

use crate::{assert_rejected, assert_same_ir, list_inputs, run_source};

#[test]
fn closing_keywords_determine_body_extent() {
    assert_same_ir(&[
        "while x do x--; y++",
        "while x { x-- } y++",
        "begin while x do x--; y++ end",
    ]);
    assert_same_ir(&["while x do x--; y++ end", "while x { x--; y++ }"]);
    assert_same_ir(&["repeat while x do x--; y++ until y", "repeat while x { x-- } y++ until y"]);
    assert_same_ir(&["while x do if (y) x--; y++ end", "while x { if y { x-- } y++ }"]);
}

#[test]
fn missing_closing_keyword_is_rejected() {
    assert_rejected("while x do x-- end; if y then y--", "if", "every `do` and `then` needs one");
    assert_rejected("while x do if y then y--; x-- od", "if", "never closed");
    assert_rejected("x := 1 end", "end", "nothing to close");
}

#[test]
fn closing_keywords_are_valid_identifiers() {
    assert_eq!(run_source("done := 0; while done < 3 do done++; x := done"), "done = 3|x = 3");
    assert_eq!(run_source("done = 0; while done < 3 do done++; x := done done"), "done = 3|x = 3");
    assert_eq!(run_source("int fi, od; fi = od + 1; print fi"), "1");
    assert_eq!(run_source("done := [1]; done[0] := 2"), "done = [2]");
    assert_eq!(run_source("fun f(begin, end) { return end } print f(1, 2)"), "2");
    assert_eq!(run_source("fun f() do if 1 then return end end print f()"), "0");
    assert_eq!(
        list_inputs("for i := begin to end do s += (begin + end); print s"),
        ["begin", "end", "s"]
    );
}

#[test]
fn misleading_indentation_is_rejected() {
    let expected = "indented as if it were part of";
    assert_rejected("while x do\n  x--;\n  y++", "y", expected);
    assert_rejected("z := 1; while x do\n  x--;\n  y++", "y", expected);
    assert_rejected("if x then\n\tx--\n\ty++", "y", expected);
    assert_rejected("if x then x-- else\n  x++;\n  y++", "y", expected);
    assert_rejected("while x do\n  if z then x--;\n  y++", "y", expected);
    assert_rejected("\u{feff}while x do\r  x--;\r y++", "y", expected);
}

#[test]
fn unambiguous_indentation_is_accepted() {
    assert_same_ir(&[
        "while x do x--; y++",
        "while x do\nx--;\ny++",
        "  while x do\n    x--;\ny++",
        "while x do\n  x--; y++",
        "while x do (x--);\n  y++",
        "while (x)\n  x--;\n  y++",
        "begin while x do x--;\n      y++ end",
        "(while x do\n   x--;\n y++)",
        "    while x do x--;\n\ty++",
        "while x do x--;\n/* then */ y++",
    ]);
}

#[test]
fn expression_extends_past_leading_parentheses() {
    assert_same_ir(&["while (a + 1) * b <= c do a++", "while ((a + 1) * b <= c) a++"]);
    assert_eq!(
        run_source("print (1 + 2) * 2; print (1) + 1, 5; print(1, 2); print()"),
        "6|2 5|1 2"
    );
}

#[test]
fn two_token_operators_require_a_target() {
    assert_same_ir(&["if x<-1 then y<-1", "if x < (-1) then y := 1"]);
    assert_eq!(run_source("x := 5--1; y := - -x; x--; print x, y; print x--y, --1"), "5 6|11 1");
}

#[test]
fn expression_continues_across_lines() {
    assert_same_ir(&["x := a - b", "x := a\n  - b", "x := a -\n b", "x :=\n(a\n- b\n)"]);
    assert_same_ir(&["x := a; y := b", "x := a\ny := b", "x := a\n(y := b)", "x = a\ny = b"]);
    assert_same_ir(&["fun f() { return; f() }", "fun f() { return\nf() }"]);
    assert_rejected("x := a\n[0] := 1", "[", "pointers");
    assert_rejected("x := 1 y := 2", "y", "put `;` between two statements");
}

#[test]
fn assigned_keyword_is_a_variable() {
    let words = "input output halt var read len to type print skip for until int global array fun";
    for word in words.split(' ') {
        let source =
            format!("{word} := 1; {word}++\n{word} = {word} * 2; if {word} = 4 then z := 1");
        assert_eq!(list_inputs(&source), ["z"], "{source}");
    }
    assert_eq!(
        run_source("to := 2; var len; for i := to to to do len := len([to]); print len, i"),
        "1 3"
    );
}
