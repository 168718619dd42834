//! Recursion against loops, unfolded calls and reordered calls.

use super::{WORK, assert_only_correct_is_proved, prove_within};
use crate::equivalence::{Outcome, Settings};

const RECURSIVE_FUNCTION: &str = "global @g: int;
    fun @f(n: int) -> int { c = n < 1; if c goto base else step; base:; return 1; step:; m = n - 1; $ }
    fun @main(n: int) { r = @f(n); g = @g; print(r, g); return }";

/// Returns a loop that multiplies `n`, `n - 1` and so on, and runs `effect` before each.
fn format_product_loop(effect: &str) -> String {
    format!(
        "p = 1; goto head; head:; {effect}; p = p * n; n = n - 1; c = n < 1; if c goto done else head;
        done:; return p"
    )
}

fn is_proved_within(fragments: [&str; 2], work: usize) -> bool {
    let outcome = prove_within(RECURSIVE_FUNCTION, fragments, &Settings::default(), work);
    matches!(outcome, Outcome::Proved { .. })
}

/// Asserts that `target` may replace the recursion `correct`, but none of `wrong`, for which the
/// search gets ten times the work.
#[track_caller]
fn assert_loop_replaces_only_correct(target: &str, correct: &str, wrong: &[&str]) {
    assert!(is_proved_within([correct, target], 2_000), "`{correct}` was not proved");
    for source in wrong {
        assert!(!is_proved_within([source, target], 20_000), "`{source}` was proved");
    }
}

#[test]
fn loop_may_become_recursion() {
    let source = format_product_loop("nop()");
    assert!(is_proved_within([&source, "r = @f(m); r = r * n; return r"], 4 * WORK));
}

#[test]
fn continuation_is_dropped_only_if_it_is_affine_and_pure() {
    let target = format_product_loop("nop()");
    let wrong = [
        "r = @f(m); r = r * n; r = r + 1; return r",
        "r = @f(m); r = r * r; r = r * n; return r",
        "r = @f(m); r = r * n; print(n); return r",
        "r = @f(m); r = r * n; @g = n; return r",
        "r = @f(m); q = 1 / m; r = r * n; return r",
    ];
    assert_loop_replaces_only_correct(&target, "r = @f(m); r = r * n; return r", &wrong);
}

#[test]
fn continuation_reads_globals_after_the_call() {
    let target = format_product_loop("@g = n");
    let wrong = ["@g = n; r = @f(m); k = @g; r = r * k; return r"];
    let correct = "@g = n; k = @g; r = @f(m); r = r * k; return r";
    assert_loop_replaces_only_correct(&target, correct, &wrong);
}

#[test]
fn calls_are_reordered_only_if_they_can_only_diverge() {
    let [first, second] = ["a = @f(m); b = @f(k)", "b = @f(k); a = @f(m)"];
    let format_body = |effect, calls| format!("{effect}; k = n - 2; {calls}; r = a + b; return r");
    assert_only_correct_is_proved(
        RECURSIVE_FUNCTION,
        &format_body("nop()", first),
        &format_body("nop()", second),
        &[],
    );
    let [source, wrong] = [first, second].map(|calls| format_body("print(n)", calls));
    assert_only_correct_is_proved(
        RECURSIVE_FUNCTION,
        &source,
        &format!("nop(); {source}"),
        &[&wrong],
    );
}

/// `@f(0)` diverges, and `@f(1)` reads an uninitialised variable.
#[test]
fn undefined_call_does_not_match_a_diverging_one() {
    let template = "fun @f(x: int) { goto start; never:; u = 0; goto start; start:; c = x == 0; if c goto spin else read; spin:; goto spin; read:; y = u + 1; return }
        fun @main() { $; return }";
    assert_only_correct_is_proved(
        template,
        "@f(0); @f(1)",
        "nop(); @f(0); @f(1)",
        &["@f(1); @f(0)"],
    );
}

#[test]
fn bound_on_a_result_is_proved_by_induction() {
    let source = "r = @f(m); s = @f(r); d = s < 0; if d goto negative else other; negative:; return 7; other:; return s";
    assert_only_correct_is_proved(
        RECURSIVE_FUNCTION,
        source,
        "r = @f(m); s = @f(r); return s",
        &["r = @f(m); s = @f(r); s = s - 1; return s"],
    );
}
