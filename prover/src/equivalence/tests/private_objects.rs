//! Allocations that one program has and the other has replaced with variables.

use super::assert_only_correct_is_proved;

#[test]
fn removed_allocation_keeps_its_values() {
    let template = "fun @main(x: i64) { $; print(y); return }";
    let source = "p: ptr<i64> = alloc(2L); q: ptr<i64> = ptradd(p, 1L); store(p, 1L); store(q, x);
        y: i64 = load(q); free(p)";
    assert_only_correct_is_proved(template, source, "y: i64 = x", &["y: i64 = 1L"]);
}

#[test]
fn added_allocation_has_no_undefined_behaviour() {
    let template = "fun @main(x: i64) { $; print(y); return }";
    let format_accesses =
        |accesses| format!("p: ptr<i64> = alloc(2L); q: ptr<i64> = ptradd(p, 1L); {accesses}");
    let wrong = [
        "store(q, x); y: i64 = load(q)",
        "store(q, x); y: i64 = load(q); free(q)",
        "store(q, x); y: i64 = load(q); free(p); free(p)",
        "store(q, x); free(p); y: i64 = load(q)",
        "store(q, x); z: i64 = load(p); y: i64 = load(q); free(p)",
        "q: ptr<i64> = ptradd(q, 1L); store(q, x); y: i64 = load(q); free(p)",
        "q: ptr<i64> = ptradd(q, x); store(q, x); y: i64 = load(q); free(p)",
    ]
    .map(format_accesses);
    let correct = format_accesses("store(q, x); y: i64 = load(q); free(p)");
    assert_only_correct_is_proved(
        template,
        "y: i64 = x",
        &correct,
        &wrong.each_ref().map(|it| &it[..]),
    );
}

#[test]
fn published_array_keeps_its_aliases() {
    let template = "fun @set(a: array<int>, x: int) { a[0] = x; return }
        fun @main(x: int) { a: array<int> = zeros(1); $; @set(b, x); y = a[0]; print(y); return }";
    let source = "m: array<array<int>> = array(a); b: array<int> = m[0]";
    assert_only_correct_is_proved(
        template,
        source,
        "b: array<int> = a",
        &["b: array<int> = zeros(1)"],
    );
}

#[test]
fn allocation_is_not_leaked_by_a_callee_that_halts() {
    let format_template = |exit| {
        format!(
            "fun @stop(x: int) {{ c = x < 0; if c goto a else b; a:; {exit}; b:; return }} fun @main(x: int) {{ $; return }}"
        )
    };
    let surrounded = "p: ptr<i64> = alloc(1L); @stop(x); free(p)";
    assert_only_correct_is_proved(&format_template("fail(\"\")"), "@stop(x)", surrounded, &[]);
    let before = "p: ptr<i64> = alloc(1L); free(p); @stop(x)";
    assert_only_correct_is_proved(&format_template("halt()"), "@stop(x)", before, &[surrounded]);
}

#[test]
fn overwritten_store_may_be_removed() {
    let template = "fun @f(p: ptr<i64>, q: ptr<i64>) { $; return }";
    let source = "store(p, 1L); store(q, 2L); store(p, 3L)";
    let wrong = ["store(p, 3L); store(q, 2L)", "store(p, 1L); store(q, 2L)"];
    assert_only_correct_is_proved(template, source, "store(q, 2L); store(p, 3L)", &wrong);
}

/// `m` refers to `a` twice, and `n` stays private when `m` is published.
#[test]
fn publication_of_nested_arrays_keeps_their_aliases() {
    let template =
        "fun @main(i: int) { a: array<int> = zeros(1); $; b: array<int> = m[i]; b[0] = 1;
        c: array<int> = n[0]; print(m, c); return }";
    let format_arrays = |outer, holder| {
        format!("m: array<array<int>> = array({outer}); n: array<array<int>> = array({holder})")
    };
    let source = format_arrays("a, a", "a, a, a") + "; n[1] = a; n[2] = a";
    let wrong = [("a, z", "a"), ("a, a", "z")].map(|(outer, holder)| {
        format!("z: array<int> = zeros(1); {}", format_arrays(outer, holder))
    });
    let correct = format_arrays("a, a", "a");
    assert_only_correct_is_proved(template, &source, &correct, &[&wrong[0], &wrong[1]]);
}
