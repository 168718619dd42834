//! Injects bugs into the search, so that it proposes certificates for programs that differ.

use super::prove_fragments;
use crate::equivalence::Outcome;
use crate::equivalence::search::injection::{Bug, INJECTED_BUG, REJECTION_COUNT};

const COUNTED_LOOP: &str = "fun @main(n: int) { i = 0; goto head;
    head:; $; c = i < n; if c goto head else done;
    done:; print(i); return }";

#[test]
fn checker_rejects_the_certificates_of_a_faulty_search() {
    let straight_line = "fun @main(n: int) { $; return }";
    for (bug, template, fragments) in [
        (Bug::AcceptsMismatch, straight_line, ["print(n)", "print(0)"]),
        (Bug::AssumesCondition, straight_line, ["nop()", "c = n < 7; assert(c)"]),
        (Bug::IgnoresBackEdges, COUNTED_LOOP, ["i = i + 1", "i = i * i; i = i + 1"]),
        (
            Bug::KeepsGuesses,
            COUNTED_LOOP,
            [
                "i = i + 1; d = n > -5; print(d)",
                "i = i + 1; d = i < 2; e = n > -5; d = d & e; print(d)",
            ],
        ),
        (
            Bug::OmitsMeasure,
            straight_line,
            ["nop()", "goto head; head:; n = n - 2; c = n != 0; if c goto head else done; done:"],
        ),
        (
            Bug::DropsLeak,
            &COUNTED_LOOP.replace("$", "i = i + 1").replace("i = 0", "$; i = 0"),
            ["nop()", "p: ptr<i64> = alloc(1L)"],
        ),
    ] {
        for injected in [None, Some(bug)] {
            INJECTED_BUG.set(injected);
            REJECTION_COUNT.set(0);
            let outcome = prove_fragments(template, fragments, false);
            assert!(matches!(outcome, Outcome::Unknown { .. }), "{injected:?}");
            assert_eq!(REJECTION_COUNT.get() > 0, injected.is_some(), "{bug:?}");
        }
    }
}
