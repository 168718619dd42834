//! Loops that are aligned in different ways, or that only one program has.

use super::{WORK, assert_only_correct_is_proved, instantiate_template};
use crate::equivalence::{Budget, Outcome, Settings, prove_refinement};

/// Returns a loop that runs `body` until `condition` is false, and then continues at `label`.
fn format_loop(label: &str, condition: &str, body: &str) -> String {
    format!(
        "goto {label}_head; {label}_head:; c = {condition}; if c goto {label}_body else {label};
        {label}_body:; {body}; goto {label}_head; {label}:"
    )
}

#[test]
fn loop_is_removed_only_if_it_terminates() {
    let template = "fun @main(x: int, y: i64) { $; print(1); return }";
    let loops = [
        ("x > 0", "x = x - 1"),
        ("x != 0", "x = x - 1"),
        ("x > 0", "x = x + 1"),
        ("x > 0", "nop()"),
    ];
    let [terminating, others @ ..] =
        loops.map(|(condition, body)| format_loop("a", condition, body));
    assert_only_correct_is_proved(
        template,
        "nop()",
        &terminating,
        &others.each_ref().map(|it| &it[..]),
    );
    let [by_one, by_two] =
        ["1L", "2L"].map(|step| format_loop("a", "y != 0L", &format!("y: i64 = y - {step}")));
    assert_only_correct_is_proved(template, "nop()", &by_one, &[&by_two]);
}

#[test]
fn closed_form_has_the_right_coefficients() {
    let template = "fun @main(n: int) { d = n >= 0; assume(d); s = 0; i = 0; $; print(s); return }";
    let source = format_loop("a", "i < n", "s = s + i; s = s + i; i = i + 1");
    assert_only_correct_is_proved(
        template,
        &source,
        "m = n - 1; s = n * m",
        &["s = n * n", "m = n + 1; s = n * m"],
    );
}

#[test]
fn unrolled_guard_must_not_wrap() {
    let template = "fun @main(i: i64, n: i64) { $; return }";
    let body = "print(i); i: i64 = i + 1L";
    let remainder = format_loop("b", "i < n", body);
    let unrolled = format_loop("a", "i < m", &format!("{body}; {body}"));
    let correct = format!(
        "m: i64 = n - 1L; d = m < n; if d goto fast else a; fast:; {unrolled}; {remainder}"
    );
    let wrong = format!("m: i64 = n - 1L; {unrolled}; {remainder}");
    assert_only_correct_is_proved(template, &remainder, &correct, &[&wrong]);
}

#[test]
fn invariant_is_described_in_the_names_of_both_programs() {
    let template = "fun @main(n: int) { i = 0; j = 0; $; return }";
    let bodies = ["t = 4 * i; print(t); i = i + 1", "print(j); j = j + 4; i = i + 1"];
    let [source, target] =
        bodies.map(|it| instantiate_template(template, &format_loop("a", "i < n", it)));
    let settings = Settings { describes_invariants: true, ..Settings::default() };
    let outcome = prove_refinement(&source, &target, &settings, &mut Budget::new(WORK));
    let Outcome::Proved { invariants, .. } = outcome else { panic!("{outcome:?}") };
    assert_eq!(Vec::from_iter(invariants.iter().map(|it| &it.text)), ["i' = i, j' = 4 * i"]);
}

#[test]
fn global_is_related_to_the_variable_that_replaces_it() {
    let template =
        "global @g: int; global @h: int; fun @main(n: int) { x = 0; $; print(x); return }";
    let format_body = |body| format_loop("a", "n > 0", &format!("{body}; n = n - 1"));
    let source = format_body("y = @g; y = y * y; y = y + n; @g = y; @h = n") + "; x = @g";
    let [correct, wrong] = ["x = x * x; x = x + n", "x = n"].map(format_body);
    assert_only_correct_is_proved(template, &source, &correct, &[&wrong]);
}
