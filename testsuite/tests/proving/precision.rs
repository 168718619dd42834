//! Properties that abstract interpretation proves without concolic search or concrete execution.

use imp_opt::ir::Module;
use imp_opt::prover::absint::{
    AnalysisResult, Domain, Options, ProofStatus, analyse, compute_invariant_table,
};
use imp_opt::{Language, Source};
use imp_testsuite::{invariants, lower_imp, lower_source};

fn is_proved(module: &Module, options: &Options) -> bool {
    analyse(module, options).is_fully_proved()
}

/// Returns the facts that `domain` computes at the exit of the IMP program `text`.
fn compute_exit_facts(text: &str, domain: Domain) -> Vec<String> {
    let module = lower_imp(text);
    let main = module.main().unwrap();
    let table = compute_invariant_table(&module, &Options { domain, ..Options::default() }, false);
    table.block_facts[main][*module.funcs[main].layout.last().unwrap()][1].clone().unwrap()
}

fn analyse_termination(text: &str) -> AnalysisResult {
    analyse(&lower_imp(text), &Options { termination: true, ..Options::default() })
}

#[test]
fn safe_suite_cases_are_proved() {
    let safe_cases = invariants::load_cases("invariants").into_iter().filter(|case| case.is_safe());
    let unproved =
        safe_cases.filter(|case| !is_proved(&lower_imp(&case.text), &Options::default()));
    assert_eq!(
        unproved.map(|case| case.title.replace(": holds", "")).collect::<Vec<_>>(),
        ["same-parity", "gap-of-threes"]
    );
}

#[test]
fn each_domain_computes_expected_facts() {
    let text = "x := 0; y := 100; z := x + y; while x <= 10 { x++; y-- }";
    assert_eq!(compute_exit_facts(text, Domain::Signs), ["x > 0", "z > 0"]);
    assert_eq!(compute_exit_facts(text, Domain::Intervals), ["x = 11", "y <= 100", "z = 100"]);
    assert_eq!(compute_exit_facts(text, Domain::Relations), ["x = 11", "y = 89", "z = 100"]);

    let text = "x := 0; y := 0; while x <= 1000 { y := x; x++ }";
    assert_eq!(compute_exit_facts(text, Domain::Intervals), ["x = 1001", "0 <= y <= 1000"]);
    assert_eq!(
        compute_exit_facts("x := 1; while x < n { x += 4 }", Domain::Congruences),
        ["x ≡ 1 (mod 4)"]
    );
}

/// Returns the status of each obligation of the IMP program `text`, and asserts that the analysis
/// stays within its budget.
fn list_statuses(text: &str) -> Vec<ProofStatus> {
    let result =
        analyse(&lower_imp(text), &Options { domain: Domain::Intervals, ..Options::default() });
    assert!(!result.over_budget);
    result.obligations.iter().map(|obligation| obligation.status).collect()
}

#[test]
fn joins_of_many_differing_variables_keep_their_bounds() {
    let mut text: String = (0..500).map(|i| format!("y{i} := 0\n")).collect();
    text.extend((0..500).map(|i| format!("if x == {i} {{ y{i} := 1 }} else\n")));
    text += "skip\nassert y3 <= 1; assert y250 >= 0; assert y250 == 0; assert y499 == 0";
    let [proved, unknown] = [ProofStatus::Proved, ProofStatus::Unknown];
    assert_eq!(list_statuses(&text), [proved, proved, unknown, unknown]);
}

#[test]
fn long_copy_chain_converges_within_budget() {
    let mut text: String = (0..=600).map(|i| format!("v{i} := 0\n")).collect();
    text += "while x > 0 { x--\n";
    text.extend((0..600).map(|i| format!("v{i} := v{}\n", i + 1)));
    text += "v600 := x }\nassert v0 >= 0; assert v0 == 0";
    assert_eq!(list_statuses(&text), [ProofStatus::Proved, ProofStatus::Unknown]);
}

#[test]
fn havocked_inner_loop_forgets_assignments_of_outer_loop() {
    // The nest is too high to iterate, so its outer loops are havocked.
    let nest = "while nondet() { ".repeat(9) + "b++ " + &"}".repeat(9);
    let text = format!("while nondet() {{ a := 1; b := 2; {nest}\nassert a == 1; assert b == 2 }}");
    let result = analyse(&lower_imp(&text), &Options::default());
    let statuses: Vec<_> = result.obligations.iter().map(|obligation| obligation.status).collect();
    assert_eq!(statuses, [ProofStatus::Proved, ProofStatus::Unknown]);
}

#[test]
fn invariants_use_source_names() {
    let compute_invariant =
        |text| analyse(&lower_imp(text), &Options::default()).obligations.pop().unwrap().invariant;
    let text = "assume n >= 0; i := 0; x := 0; y := 0
        while i < n { i++; if nondet() { x += 1; y += 2 } else { x += 2; y += 1 } }
        assert x + y = 3 * n";
    assert!(compute_invariant(text).contains("x + y = 3 * i"), "{}", compute_invariant(text));
    let text = "a := array(n); for (i := 0; i < len(a); i++) { a[i] := 1 }";
    assert!(
        compute_invariant(text).starts_with("i >= 0, i < len(a)"),
        "{}",
        compute_invariant(text)
    );
}

#[test]
fn call_strings_distinguish_contexts_up_to_depth() {
    let module = lower_imp(
        "fun next(x) { return x + 1 } fun outer(x) { return next(x) }
        assert outer(1) = 2; assert outer(10) = 11",
    );
    let is_proved_with = |domain, depth| {
        is_proved(&module, &Options { domain, max_call_string_length: depth, ..Options::default() })
    };
    assert_eq!(
        [0, 1, 2].map(|depth| is_proved_with(Domain::Intervals, depth)),
        [false, false, true]
    );
    assert!(is_proved_with(Domain::Relations, 0));
}

#[test]
fn i64_increment_requires_overflow_guard() {
    let is_proved_with = |guard: &str| {
        let text = format!(
            "fun @main(x: i64) {{\nentry:\n p = x >= 0L\n q = x {guard}\n p = p & q\n assume(p)\n \
             x: i64 = x + 1L\n p = x > 0L\n assert(p)\n return\n}}"
        );
        is_proved(&imp_opt::ir::text::parse(&text).unwrap(), &Options::default())
    };
    assert!(is_proved_with("< 9223372036854775807L") && !is_proved_with("<= 9223372036854775807L"));
}

#[test]
fn correlated_branches_prove_variable_assigned() {
    let is_proved_with = |use_guard: &str| {
        let text = format!(
            "@main(c: bool, d: bool) {{ br c .set .join; .set: x: int = const 1;
             .join: br {use_guard} .use .end; .use: print x; .end: }}"
        );
        is_proved(
            &lower_source(&Source::new("test.bril", text, Language::Bril)),
            &Options::default(),
        )
    };
    assert!(is_proved_with("c") && !is_proved_with("d"));
}

#[test]
fn ranking_functions_prove_termination() {
    let terminating: [(&str, &[&str]); 10] = [
        ("while b != 0 { t := b; b := a % b; a := t }", &["|b|"]),
        ("for k := 2 to n { print k }", &["n - k"]),
        ("while i < n { i++ }", &["n - i"]),
        ("while x + y > 0 { if nondet() { x-- } else { y-- } }", &["x + y"]),
        ("while x > 0 and y > 0 { if nondet() { x--; y := nondet() } else { y-- } }", &["x", "y"]),
        ("while x > 0 { x += y; y-- }", &["y", "x"]),
        ("assume b >= 0; assume a >= 0; while b != 0 { t := b; b := a % b; a := t }", &["b"]),
        ("while x > 1 { x := x / 2 }", &["x"]),
        ("fun next(x) { return x + 2 } while i < n { i := next(i) }", &["n - i"]),
        (
            "fun ack(m, n) { if m <= 0 { return n + 1 }; if n <= 0 { return ack(m - 1, 1) }
                return ack(m - 1, ack(m, n - 1)) } print ack(a, b)",
            &["m", "n"],
        ),
    ];
    for (text, expected_ranking) in terminating {
        assert_eq!(analyse_termination(text).termination[0].ranking, expected_ranking, "{text}");
    }
    for text in [
        "while i != n { i++ }",
        "while x > 0 { x += y }",
        "while x > 0 and y > 0 { if nondet() { x--; y++ } else { x++; y-- } }",
        "fun f(n) { if n = 0 { return 0 }; return f(n - 1) } print f(a)",
    ] {
        assert_eq!(analyse_termination(text).termination[0].status, ProofStatus::Unknown, "{text}");
    }
}

#[test]
fn exhausted_budget_is_reported() {
    let module = lower_imp("x := 0; y := 0; while x < 100 { x++; y++ }; assert y = 100");
    let [sufficient, exhausted] = [Options::default().budget, 0]
        .map(|budget| analyse(&module, &Options { budget, ..Options::default() }));
    assert_eq!(
        (sufficient.obligations[0].status, sufficient.over_budget),
        (ProofStatus::Proved, false)
    );
    assert_eq!(
        (exhausted.obligations[0].status, exhausted.over_budget),
        (ProofStatus::Unknown, true)
    );
}
