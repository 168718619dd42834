//! Tests of `check --termination`: the labelled suite, and the text of its certificates.

use imp_opt::check::{Options, Proof, PropertyKind, THOROUGH_TERMINATION_BUDGET, Verdict, check};
use imp_testsuite::invariants::load_cases;

use super::{check_with_cross_validation, parse_program};

/// The cases of the suite that stay unknown.
const UNDECIDED_CASES: [&str; 7] = [
    "tripling-overtakes-doubling",
    "meeting-counters",
    "irrational-eigenvalue",
    "same-residue",
    "quadratic-guard",
    "gap-of-two",
    "digit-sum",
];

/// Returns the verdicts of the loops and recursions of the program `text`, in source order.
fn check_termination(text: &str, termination_budget: usize) -> Vec<Verdict> {
    let mut options = Options { termination_budget, ..Options::default() };
    options.analysis.termination = true;
    let mut properties = check(&parse_program(text), &options).unwrap().properties;
    properties.retain(|property| !matches!(property.kind, PropertyKind::Safety(..)));
    properties.into_iter().map(|property| property.verdict).collect()
}

/// Returns the ranking function or the refutation of the first loop or recursion of `text`.
fn describe_verdict(text: &str) -> String {
    match check_termination(text, Options::default().termination_budget).remove(0) {
        Verdict::Proved(Proof::Ranking(components)) => components.join(", then "),
        Verdict::Refuted(refutation) => {
            let args = refutation.input.to_run_args(&parse_program(text));
            format!("{}: {}", args.join(" "), refutation.message)
        }
        verdict => verdict.name().into(),
    }
}

#[test]
fn termination_suite_verdicts_match_labels() {
    let cases = load_cases("termination");
    assert!(cases.len() >= 200);
    for case in cases {
        let (name, label) = case.title.rsplit_once(": ").unwrap();
        let is_undecided = UNDECIDED_CASES.contains(&name);
        let budget = if is_undecided {
            Options::default().termination_budget
        } else {
            THOROUGH_TERMINATION_BUDGET
        };
        let verdicts = check_termination(&case.text, budget);
        let actual = match () {
            () if verdicts.iter().any(|it| matches!(it, Verdict::Refuted(_))) => "diverges",
            () if verdicts.iter().all(Verdict::holds) => "terminates",
            () => "unknown",
        };
        assert_eq!(actual, if is_undecided { "unknown" } else { label }, "{name}");
    }
}

#[test]
fn recurrent_set_is_reported_with_its_input() {
    for (text, expected_start) in [
        (
            "while x > 0 { x++ }",
            "x=1: never leaves the recurrent set `x > 0`, which it enters with x = 1",
        ),
        (
            "while nondet() = 7 { x++; assume x > 0 }",
            "x=0 --nondet=7*forever: never leaves the recurrent set `x >= 0`",
        ),
        ("while x > 0 { if x != 4242 { x-- } }", "x=4242: the state repeats: x = 4242"),
        (
            "fun f(n) { if n = 0 { return 0 }; return f(n - 1) } print f(a)",
            "a=-1: never leaves the recurrent set `n < 0`",
        ),
    ] {
        let actual = describe_verdict(text);
        assert!(actual.starts_with(expected_start), "{text}: {actual}");
    }
    let actual = describe_verdict("i := 0; while nondet() = i { i++ }");
    assert!(actual.contains("if `nondet()` keeps returning `i`"), "{actual}");
}

#[test]
fn ranking_functions_have_phases_and_pieces() {
    let oscillating = "while x > 0 { x += y; y := -2 * y - 1 }";
    assert_eq!(describe_verdict(oscillating), "multiphase(3 * x + y, x)");
    let minimum = "while x > 0 and y > 0 { if x < y { x--; havoc y } else { y--; havoc x } }";
    assert_eq!(describe_verdict(minimum), "piecewise(x, y)");
}

#[test]
fn long_but_finite_execution_is_not_refuted() {
    let wrapping = "@main(x: int) { zero: int = const 0; one: int = const 1;
        .loop: x: int = add x one; c: bool = gt x zero; br c .loop .end; .end: }";
    for text in [
        wrapping,
        "while x > 0 { x++; assume x != 1000000000000 or y > 0; y := 0; assume x < 2000000000000 }",
        "while x > 0 { x++; assert x * x < 100000000000000000000 }",
        "while x < 0 { x++; print 1 / (x + 1000000000) }",
        "a := array(1000000); i := 0; while true { a[i] := 1; i++ }",
        "fun f(x) { if x > 1000000000000 { halt } } while true { x++; f(x) }",
        "global g; fun f() { for (2) { g++ } } while g < 1000000000000 { f(); g-- }",
        "fun f(x) { assume x < 1000000000000; f(x + 1) } f(a)",
        // The input of `read` is finite.
        "while read() != 0 { skip }",
    ] {
        let verdicts = check_termination(text, Options::default().termination_budget);
        assert!(
            !verdicts.iter().any(|it| matches!(it, Verdict::Refuted(_))),
            "{text}: {verdicts:?}"
        );
    }
}

#[test]
fn infinite_tail_recursion_is_not_attributed_to_a_loop() {
    let text = "fun @main(n: int) {\nentry:\n i = 3\n goto head\nhead:\n i = i - 1\n p = i > 0
        if p goto head else done\ndone:\n tail @main(n)\n}";
    let report = check_with_cross_validation(&parse_program(text), true, text);
    let verdicts: Vec<_> =
        report.properties.iter().map(|property| property.verdict.name()).collect();
    assert_eq!(verdicts, ["refuted", "proved"]);
}
