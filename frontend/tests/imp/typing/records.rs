//! The run-time semantics of records, unions and type tests.

use super::TREE_TYPE;
use crate::{assert_same_ir, list_inputs, lower_source, run_source};

#[test]
fn records_have_value_semantics() {
    assert_eq!(
        run_source("a := {y: 2, x: 1}; b := a; b.x := 5"),
        "a = {x: 1, y: 2}|b = {x: 5, y: 2}"
    );
    assert_eq!(run_source("fun f({int x} r) { r.x := 9 } a := {x: 1}; f(a)"), "a = {x: 1}");
    assert_eq!(
        run_source("print {}, null, {a: {b: [1]}, c: true}"),
        "{} null {a: {b: [1]}, c: true}"
    );
}

#[test]
fn fields_are_evaluated_in_source_order() {
    let source = "fun trace(n) { print n; return n } print {b: trace(1), a: trace(2)}";
    assert_eq!(run_source(source), "1|2|{a: 2, b: 1}");
}

#[test]
fn assignment_updates_nested_fields() {
    assert_eq!(
        run_source("a := {b: {c: 1}}; a.b.c += 2; a.b.d := null"),
        "a = {b: {c: 3, d: null}}"
    );
    assert_eq!(run_source("a := [{f: 1}, {f: 2}]; b := a; a[1].f++; print b"), "[{f: 1}, {f: 3}]");
    assert_eq!(run_source("r := {a: [1]}; s := r; r.a[0] := 7; print s"), "{a: [7]}");
}

#[test]
fn record_equality_is_structural() {
    assert_eq!(
        run_source("print {a: 1, b: {c: 2}} = {b: {c: 2}, a: 1}, {a: 1} = {b: 1}"),
        "true false"
    );
    assert_eq!(run_source("x := 1; print {a: 1} = x, x != null, null = null"), "false true true");
    assert_eq!(
        run_source("fun f(any a, any b) -> bool { return a = b } print f(1, true)"),
        "false"
    );
    assert_eq!(run_source("a := [1]; print {f: a} = {f: a}, {f: a} = {f: [1]}"), "true false");
}

#[test]
fn type_tests_inspect_nested_values() {
    let tests = "fun f(any v) { print v is Tree, v is int[], v is !(int | null) }";
    let calls = "f(null); f([1]); f([true]); f({data: 1, left: null, right: {data: 2}})";
    assert_eq!(
        run_source(&format!("{TREE_TYPE}{tests} {calls}")),
        "true false false|false true true|false false true|false false true"
    );
}

#[test]
fn new_arrays_take_expected_type() {
    assert_eq!(run_source(&format!("{TREE_TYPE}Tree[] a = array(2)")), "a = [null, null]");
    assert_eq!(run_source("{ int f }[] a = array(2); a[0].f := 1"), "a = [{f: 1}, {f: 0}]");
    assert_eq!(
        run_source("fun f((int | null)[] a) { a[0] := null; print a } f([1, 2])"),
        "[null, 2]"
    );
    assert_eq!(run_source("a := [1, null, true]; a[0] := false"), "a = [false, null, true]");
}

#[test]
fn globals_accept_any_type() {
    let grow = "fun grow() { root := {data: 1, left: root, right: null} } grow()";
    let expected = "root = {data: 1, left: null, right: null}";
    assert_eq!(run_source(&format!("{TREE_TYPE}global Tree root; {grow}")), expected);
    assert_eq!(run_source(&format!("global root; root := null; {grow}")), expected);
}

#[test]
fn type_keywords_are_contextual() {
    assert_eq!(
        run_source("type := 1; is := 2; any := 3; null := type + is + any; print null"),
        "6"
    );
    assert_eq!(run_source("r := {end: 1, to: 2, len: 3}; print r.end + r.to + r.len"), "6");
    assert_same_ir(&["x := null; print x is null", "x := NULL; PRINT x IS NULL"]);
}

#[test]
fn condition_accepts_int_or_bool() {
    let source = "fun f(int | bool x) -> bool { return not x } print f(0), f(2), f(false), f(true)";
    assert_eq!(run_source(source), "true false true false");
}

#[test]
fn input_variable_may_be_assigned_record() {
    assert_eq!(list_inputs("if c { x := {f: 1} }"), ["c", "x"]);
    assert_eq!(run_source("x := {f: x}"), "x = {f: 0}");
}

#[test]
fn integer_only_variable_is_untagged() {
    let module =
        lower_source("z := {f: 1}; while x < y { z.f := z; x++ } print x is int, z is null");
    let text = module.to_string();
    assert!(text.contains("x = x + 1") && text.contains("print(true, false)"), "{text}");
}
