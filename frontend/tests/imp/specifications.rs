//! Loop annotations, contracts and quantifiers are checked at run time.

use crate::{
    assert_rejected, assert_same_ir, execute_module, list_inputs, lower_source, run_source,
};

/// Runs `source` on `inputs`, and returns the source text at which it fails, if it does.
fn find_failure<'a>(source: &'a str, inputs: &[i64]) -> Option<&'a str> {
    let (_, outcome) = execute_module(&lower_source(source), inputs);
    outcome.error.map(|error| &source[error.diagnostic.span.range()])
}

#[test]
fn invariant_is_checked_before_each_condition() {
    let source = "i := 0; while i < n invariant 0 <= i <= n invariant i < 5 do i++";
    assert_eq!(find_failure(source, &[4]), None);
    assert_eq!(find_failure(source, &[-1]), Some("invariant 0 <= i <= n"));
    assert_eq!(find_failure(source, &[5]), Some("invariant i < 5"));
    let range = "s := 0; for i := 1 to n\n invariant 2 * s = i * (i - 1)\n{ s += i }";
    assert_eq!(find_failure(range, &[9]), None);
}

#[test]
fn ranking_function_is_checked_on_each_back_edge() {
    let source = "while x != 0 decreases x { if step = 9 then break; x -= step }";
    assert_eq!(find_failure(source, &[2, 6]), None);
    assert_eq!(find_failure(source, &[9, -6]), None);
    assert_eq!(find_failure(source, &[0, 6]), Some("x"));
    assert_eq!(find_failure(source, &[2, 5]), Some("x"));
    assert_eq!(find_failure("while x > 0 decreases x { continue }", &[1]), Some("x"));
    let nested = |ranking| {
        format!("while i > 0 decreases {ranking} {{ if j > 0 then j-- else (i--; j := 3) }}")
    };
    assert_eq!(find_failure(&nested("i, j"), &[3, 2]), None);
    assert_eq!(find_failure(&nested("j, i"), &[3, 2]), Some("j, i"));
}

#[test]
fn contract_is_checked_at_entry_and_at_every_return() {
    let source = "fun f(n) requires n >= 0 ensures result = 2 * old(n) {
          if n = 7 then return 0;
          if n != 8 { while n > 0 { n--; r += 2 } return r }
        }
        print f(x)";
    assert_eq!(find_failure(source, &[3]), None);
    assert_eq!(find_failure(source, &[-1]), Some("requires n >= 0"));
    for input in [7, 8] {
        assert_eq!(find_failure(source, &[input]), Some("ensures result = 2 * old(n)"));
    }
    assert_eq!(run_source("fun f() ensures false { halt } x := 1; f(); x := 2"), "x = 1");
    assert_eq!(run_source("fun f() ensures result = 1 { result := 1; return 2 } print f()"), "2");
}

#[test]
fn precondition_of_the_entry_function_is_assumed() {
    assert_same_ir(&[
        "fun main(n) { assume n > 0; print n }",
        "fun main(n) requires n > 0 { print n }",
    ]);
    let source = "fun main(n) ensures result > 0 { return n }";
    assert_eq!(find_failure(source, &[1]), None);
    assert_eq!(find_failure(source, &[0]), Some("ensures result > 0"));
    let procedure = "proc p(val a res r) ensures r > a { r := a + k }";
    assert_eq!(find_failure(procedure, &[1, 1]), None);
    assert_eq!(find_failure(procedure, &[1, 0]), Some("ensures r > a"));
}

#[test]
fn old_sees_the_values_at_entry() {
    let source = "global g = 4
        fun bump(int[] a, k)
          ensures g = old(g) + 1 && forall i :: 0 <= i < len(a) ==> a[i] = old(a[i]) + 1
        { g++; for i := 0 to len(a) - k { a[i]++ } }
        bump([1, 2], k)";
    assert_eq!(find_failure(source, &[1]), None);
    assert!(find_failure(source, &[2]).is_some());
    assert_eq!(list_inputs("x := 1; assert x > old(x)"), ["x"]);
    assert_rejected("fun f(n) ensures n > 0 { n++ } f(1)", "n", "write `old(n)`");
    assert_rejected("fun f(int[][] m) ensures len(old(m)) > 0 {} skip", "m", "cannot save");
    assert_rejected(
        "global g; fun h() { return g } assert old(h()) = 0",
        "old(h())",
        "current globals",
    );
}

#[test]
fn connectives_have_their_truth_tables() {
    let source =
        "for p := 0 to 1 { for q := 0 to 1 { print p ==> q, p <==> 2 * q, p ==> q ==> false } }";
    let expected = "true true true|true false true|false false true|true true false";
    assert_eq!(run_source(source), expected);
    assert_eq!(run_source("print false ==> 1 / 0 = 0, true or true ==> false"), "true false");
    assert_rejected("print a <==> b <==> c", "<==>", "do not chain");
}

#[test]
fn bounded_quantifiers_are_executed() {
    for (condition, expected) in [
        ("forall i :: 0 <= i && i < len(a) ==> a[i] > 0", "true"),
        ("forall i :: 0 <= i && i <= 2 ==> a[i] < 5", "false"),
        ("forall i :: 2 > i && i > -1 ==> a[i] < 5", "true"),
        ("forall i :: 9 <= i < 3 ==> false", "true"),
        ("exists i :: 0 <= i && i < 3 && a[i] = 5", "true"),
        ("exists i :: 0 < i < 3 && a[i] = 1", "false"),
        ("forall i, j :: 0 <= i < j < 2 ==> a[i] < a[j]", "true"),
        ("∀ j, i :: 0 <= i && i < j && j < 4 ==> a[i] <= a[j]", "false"),
        ("forall k :: 0 <= k < 4 ==> exists i :: 0 <= i < 4 && a[i] >= a[k] + 0", "true"),
        ("not (exists i :: 0 <= i < i0 && true) and i = 9", "true"),
    ] {
        let source = format!("a := [1, 3, 5, 2]; i := 9; i0 := 0; print {condition}");
        assert_eq!(run_source(&source), expected, "{condition}");
    }
    assert_eq!(list_inputs("{ forall i :: 0 <= i < n ==> i < m } skip"), ["m", "n"]);
    assert_rejected("assert forall i :: i >= 0 ==> i < 3", "i", "no upper bound");
    assert_rejected("assert forall i :: 0 <= i && i < 3 && x > i", "i", "no lower bound");
    assert_rejected("assert exists i :: 0 <= i < 3 ==> x > i", "i", "no lower bound");
    assert_rejected("while c invariant 0 < read() < 3 do skip", "<", "do not chain");
}
