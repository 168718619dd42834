//! Free-standing Hoare annotations, and how they are distinguished from blocks.

use crate::{assert_rejected, assert_same_ir, run_source};

#[test]
fn precondition_is_assumed_and_other_annotations_are_asserted() {
    assert_same_ir(&[
        "assume x = 3; y := x + 1; assert y = 5",
        "{ x = 3 }\ny := x + 1\n{ y = 5 }",
        "{ x = 3 } y := x + 1 { y = 5 }",
        "{{ x = 3 }} y ::= x + 1;; {{ y = 5 }}",
        "{ (x = 3) } y <- x + 1; { y == 5 }",
        "begin { x = 3 } y := x + 1 { y = 5 } end.",
        "{ x == 3 } y = x + 1; {{ y = 5 }}",
    ]);
    assert_same_ir(&[
        "assume x = 1 and y > 0; b := x < y; assert b; assert true",
        "{ x = 1 and y > 0 } b := x < y { b } { true }",
    ]);
    assert_same_ir(&["x := 1; assert x < -1", "x := 1 { x<-1 }"]);
}

#[test]
fn annotations_may_occur_in_bodies() {
    assert_same_ir(&[
        "while x > y do assert x = 1; x := 0; assert x = 0 od",
        "while x > y do { x = 1 } x := 0 { x = 0 } od",
        "while x > y { { x = 1 } x := 0 {{ x = 0 }} }",
    ]);
}

#[test]
fn only_the_entry_function_assumes_its_precondition() {
    assert_same_ir(&["fun main(n) { assume n > 0; print n }", "fun main(n) { { n > 0 } print n }"]);
    assert_same_ir(&[
        "global g = 1; fun main(n) { assume n > 0; print n }",
        "global g = 1; fun main(n) { { n > 0 } print n }",
    ]);
    assert_same_ir(&[
        "fun f(n) { assert n > 0; print n } f(0)",
        "fun f(n) { { n > 0 } print n } f(0)",
    ]);
}

#[test]
fn braces_with_a_statement_are_a_block() {
    assert_eq!(run_source("y = 1; { x = 3 } print x"), "3");
    assert_eq!(run_source("y := 1; { x = 3; } { x <- x + 1 } {{ x++ }} { --x } print x"), "4");
    assert_eq!(
        run_source("fun f() { print 1 } { f() } { skip } { print(2) } { print -3 }"),
        "1|2|-3"
    );
    assert_eq!(run_source("y := 1; if y { x = 3 } print x"), "3");
    assert_eq!(run_source("y := 1; if y then { x = 3 } else { x = 4 } fi; print x"), "3");
}

#[test]
fn ambiguous_braces_are_rejected() {
    let expected = "a Hoare annotation or a block with an assignment";
    assert_rejected("y := 1; z = 2; { x = 3 }", "{ x = 3 }", expected);
    assert_rejected("{ x = 3 } print x", "{ x = 3 }", expected);
    assert_rejected(
        "x := 1; { p(x) } fun p(n) -> bool { return n > 0 }",
        "{ p(x) }",
        "block with a call",
    );
    assert_rejected("{ initialise }\nx := 1", "{ initialise }", "a Hoare annotation or a comment");
}
