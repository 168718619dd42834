//! Flow typing: the type of a variable at each program point.

use imp_frontend::imp;

use super::TREE_TYPE;
use crate::{lower_source, run_source};

/// Asserts that the variable `name` has the `expected` types at the `skip`s, in source order.
#[track_caller]
fn assert_types(source: &str, name: &str, expected: &[&str]) {
    lower_source(source);
    let functions = imp::infer_types(source).unwrap();
    let mut points: Vec<_> = functions.iter().flat_map(|function| &function.points).collect();
    points.retain(|point| source.get(point.span.range()) == Some("skip"));
    points.sort_by_key(|point| point.span);
    let actual = points.iter().map(|point| match &point.variables {
        Some(variables) => &*variables.iter().find(|(variable, _)| **variable == *name).unwrap().1,
        None => "unreachable",
    });
    assert_eq!(actual.collect::<Vec<_>>(), expected, "{source}");
}

#[test]
fn assignment_changes_type() {
    assert_types(
        "x := 1; skip; x := [1]; skip; if c { x := null } skip",
        "x",
        &["int", "int[]", "null | int[]"],
    );
    assert_types(
        "r := {a: {b: 1}}; r.a.b := null; r.c := true; skip",
        "r",
        &["{ { null b } a, bool c }"],
    );
}

#[test]
fn type_tests_narrow_variables() {
    let wrap = |body: &str| format!("fun f(int | bool | null x) {{ {body} }}");
    assert_types(&wrap("if x is int { skip } else { skip }"), "x", &["int", "bool | null"]);
    assert_types(
        &wrap("if not (x = null) and x is !bool { skip } else { skip }"),
        "x",
        &["int", "bool | null"],
    );
    assert_types(
        &wrap("if null = x or x is bool { skip; return 0 } skip"),
        "x",
        &["bool | null", "int"],
    );
    assert_types(&wrap("while x is !int { skip; x := 1 } skip"), "x", &["bool | null", "int"]);
    assert_types(
        &wrap("assert x is int; skip; if x is null { skip }"),
        "x",
        &["int", "unreachable"],
    );
    assert_types("fun f(any x) { if x is int { skip } else { skip } }", "x", &["int", "!int"]);
}

#[test]
fn field_test_narrows_record() {
    let body = "if t != null and t.left is null { skip; return 0 } skip";
    let without_left = "{ int data, null left, Tree right }";
    let remainder = "null | { int data, { int data, Tree left, Tree right } left, Tree right }";
    assert_types(
        &format!("{TREE_TYPE}fun f(Tree t) {{ {body} }}"),
        "t",
        &[without_left, remainder],
    );
    let either = "fun f({ int k, int v } | { null k, bool v } r) { if r.k is int { skip } }";
    assert_types(either, "r", &["{ int k, int v }"]);
}

#[test]
fn type_test_narrows_array_element() {
    let sum = "for i := 0 to 2 { if a[i] != null { a[i].f++; s += a[i].f } } print s";
    assert_eq!(run_source(&format!("a := [{{f: 1}}, null, {{f: 2}}]; {sum}")), "5");
    let board = "b := {rows: [[1, null]]}; if b.rows[i][0] != null { print b.rows[i][0] + 1 }";
    assert_eq!(run_source(board), "2");
}

#[test]
fn printed_types_use_declared_names() {
    let walk = "fun f(Tree t) { while t != null { t := t.left; skip } t := {all: t}; skip }";
    assert_types(&format!("{TREE_TYPE}{walk}"), "t", &["Tree", "{ null all }"]);
    let build = "t := null; for (n) { t := {data: 1, left: t, right: t} } skip";
    assert_types(&format!("{TREE_TYPE}{build}"), "t", &["Tree"]);
    assert_types(
        &format!("{TREE_TYPE}{build}; if n {{ t := 1 }} skip"),
        "t",
        &["Tree", "int | Tree"],
    );
}

const NESTED_RECORD_TYPE: &str = "X where X = { (int | X) f }";

#[test]
fn loop_infers_recursive_type() {
    let nesting_loop = "while x < y { z.f := z; x++ }";
    assert_types(&format!("z := {{f: 1}}; {nesting_loop} skip"), "z", &[NESTED_RECORD_TYPE]);
    assert_types(
        &format!("z := {{f: 1}}; {nesting_loop} {nesting_loop} skip"),
        "z",
        &[NESTED_RECORD_TYPE],
    );
    assert_types(
        &format!("z := {{f: 1}}; for (n) {{ {nesting_loop} z.f := z }} skip"),
        "z",
        &[NESTED_RECORD_TYPE],
    );
    assert_types(
        &format!("z := {{f: 1}}; {} skip", nesting_loop.repeat(200)),
        "z",
        &[NESTED_RECORD_TYPE],
    );
}

#[test]
fn long_branch_sequences_stay_within_step_budget() {
    lower_source(&format!("z := {{f: 1}}; {}", "if c { z.f := z }".repeat(1000)));
    let pushes = "if c { z := {f: z} }".repeat(1000);
    assert_types(
        &format!("z := null; while c {{ {pushes} }} skip"),
        "z",
        &["X where X = null | { X f }"],
    );
}

#[test]
fn loop_infers_mutually_recursive_types() {
    let source = "a := {f: 1}; b := {g: null}; for (n) { a.f := b; b.g := a } skip";
    assert_types(source, "a", &["{ (int | { X g }) f } where X = null | { { X g } f }"]);
}

#[test]
fn recursive_type_supports_field_reads() {
    let source = "z := {f: 1}; for (3) { z.f := z }
        while z is { any f } { z := z.f; depth++ } skip; print z + depth";
    assert_types(source, "z", &["int"]);
    assert_eq!(run_source(source), "5");
}
