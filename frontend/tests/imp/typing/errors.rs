//! Type errors report an offending value, its origin, and a type test that would exclude it.

use super::TREE_TYPE;
use crate::{assert_rejected, collect_errors};

/// Asserts that `source` has exactly one error, with a primary span of `span_text`, a related span
/// of `origin`, and text that contains `message` and `help`.
#[track_caller]
fn assert_explained_error(source: &str, [span_text, message, origin, help]: [&str; 4]) {
    assert_rejected(source, span_text, message);
    assert_rejected(source, span_text, help);
    let related = &collect_errors(source)[0].related;
    assert!(related.iter().any(|(span, _)| source[span.range()] == *origin), "{related:?}");
}

#[test]
fn type_error_reports_value_origin_and_type_test() {
    assert_explained_error(
        "x := 1; if c { x := null } print x + x",
        ["x", "may be `null`", "x := null", "`if x != null`"],
    );
    assert_explained_error(
        &format!("{TREE_TYPE}fun f(Tree t) {{ if t = null {{ return 0 }} return t.left.data }}"),
        ["t.left", "may be `null`", "t", "`if t.left != null`"],
    );
    assert_explained_error(
        "x := 0; while c { print x + 1; x := {f: 1} }",
        ["x", "such as `{f: 0}`", "x := {f: 1}", "`if x is int`"],
    );
    assert_explained_error(
        "fun f() -> int | null { return null } print f() + 1",
        ["f()", "may be `null`", "f", "assign it to a variable"],
    );
    assert_explained_error(
        "r := {f: 1, g: 1}; if c { r.f := null } r.g := 2; print -r.f",
        ["r.f", "may be `null`", "r.f := null", "`if r.f != null`"],
    );
}

#[test]
fn narrowing_is_invalidated_by_calls_stores_and_index_changes() {
    let clear = "global g; g := 1; fun clear() { g := null }";
    assert_rejected(
        &format!("{clear} clear(); if g != null {{ clear(); print -g }}"),
        "g",
        "`null`",
    );
    let alias = "a := [1, null]; b := a; if a[0] != null";
    assert_rejected(&format!("{alias} {{ b[0] := null; print -a[0] }}"), "a[0]", "`null`");
    assert_rejected("a := [1, null]; if a[i] != null { i++; print -a[i] }", "a[i]", "`null`");
}

#[test]
fn record_errors_are_reported() {
    assert_rejected("r := {left: 1}; print r.lfet", "r", "did you mean `left`?");
    assert_rejected("fun f(r) { return r.x }", "r", "with no type is `int`");
    assert_rejected("fun f() { return {x: 1} }", "{x: 1}", "`-> { int x }`");
    assert_rejected("r := {x: 1, x: 2}", "x", "duplicate field name");
    assert_rejected("a := array(2); a[0] := {x: 1}", "{x: 1}", "`{ int x }[] a = array(n)`");
    assert_rejected("int x; x := null", "null", "expected `int`, found `null`");
    assert_rejected("fun f(n) -> null { if n { return null } }", "}", "can end here");
}

#[test]
fn type_declaration_errors_are_reported() {
    assert_rejected("type T = T | int", "T", "in terms of itself");
    assert_rejected("type A = !B; type B = A", "A", "in terms of itself");
    assert_rejected("type T = int; type T = bool", "T", "defined twice");
    assert_rejected(
        &format!("{TREE_TYPE}fun f(Tre t) {{ return t.data }}"),
        "Tre",
        "did you mean `Tree`?",
    );
    assert_rejected("fun f(any x) { if x is int | null { skip } }", "null", "parentheses");
}
