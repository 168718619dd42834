//! Tests of `check`: the counterexamples that it finds, and the soundness of its verdicts.

mod deduction;
mod large_programs;
mod memory;
mod termination;
mod undefined_behaviour;

use imp_opt::check::{Options, Proof, Property, Report, Verdict, check};
use imp_opt::interp::{Engine, ExitStatus};
use imp_opt::ir::Module;
use imp_opt::prover::deduction::Options as DeductionOptions;
use imp_opt::{Input, Language, Source, generate};
use imp_testsuite::{invariants, lower_imp, lower_source, resolve_project_path, run_module};

/// Parses `text` as Bril if it starts with `@`, as IR if it starts with `fun @`, and else as IMP.
fn parse_program(text: &str) -> Module {
    let language = match text {
        _ if text.starts_with('@') => Language::Bril,
        _ if text.starts_with("fun @") => Language::Ir,
        _ => Language::Imp,
    };
    lower_source(&Source::new("test", text, language))
}

/// Checks `module`, and asserts that the search finds no counterexample to a proved property.
fn check_with_cross_validation(module: &Module, checks_termination: bool, title: &str) -> Report {
    let mut options = Options { cross_check_proofs: true, ..Options::default() };
    options.analysis.termination = checks_termination;
    let report = check(module, &options).unwrap();
    for property in &report.properties {
        if let Verdict::Refuted(refutation) = &property.verdict {
            assert!(!refutation.contradicts_proof, "unsound proof in {title}: {property:?}");
        }
    }
    report
}

/// Returns the `imp-opt run` arguments of the first counterexample for the program `text`. Asserts
/// that the bytecode VM fails on that input at the same location as the reference interpreter.
fn find_counterexample_args(text: &str) -> String {
    let module = parse_program(text);
    let report = check(&module, &Options::default()).unwrap();
    let (expected_span, refutation) = report
        .properties
        .iter()
        .find_map(|Property { span, verdict, .. }| match verdict {
            Verdict::Refuted(refutation) => Some((*span, refutation)),
            _ => None,
        })
        .unwrap_or_else(|| panic!("not refuted: {text}"));
    let input = refutation.input.clone();
    let [reads, nondets] = [input.reads, input.nondets].map(|values| values.into_iter().collect());
    let outcome =
        run_module(&module, Engine::Fast, &Input { args: input.args, reads, nondets }).outcome;
    assert!(matches!(outcome.status, ExitStatus::Failed(_) | ExitStatus::Undefined(_)), "{text}");
    assert_eq!(outcome.error.unwrap().stack[0].1, expected_span, "{text}");
    refutation.input.to_run_args(&module).join(" ")
}

#[test]
fn suite_verdicts_match_labels() {
    let cases = invariants::load_cases("invariants");
    assert!(cases.len() >= 120);
    for case in cases.into_iter().chain(invariants::load_cases("deduction")) {
        if case.title == "division-with-a-weight: holds" {
            // Its proof exceeds the default work limit.
            let deduction = Some(DeductionOptions { is_full_effort: true, solver: None });
            let report =
                check(&lower_imp(&case.text), &Options { deduction, ..Options::default() });
            assert_eq!(report.unwrap().overall_verdict(), "proved");
        } else if case.is_safe() {
            let verdict = check_with_cross_validation(&lower_imp(&case.text), false, &case.title)
                .overall_verdict();
            assert_eq!(verdict, "proved", "{}", case.title);
        } else {
            let args = find_counterexample_args(&case.text);
            assert!(args.len() < 100, "{}: {args}", case.title);
        }
    }
}

#[test]
fn proofs_of_generated_programs_have_no_counterexample() {
    let mut properties = Vec::new();
    for seed in 0..12 {
        let module = lower_imp(&generate::imp(seed));
        properties.extend(check_with_cross_validation(&module, true, &seed.to_string()).properties);
    }
    for name in ["proved", "refuted"] {
        let has_verdict = properties.iter().any(|property| property.verdict.name() == name);
        assert!(has_verdict, "no property is {name}");
    }
}

#[test]
fn search_finds_unique_failing_input() {
    let recursion = "fun f(n) { if n <= 0 { return 0 }; return f(n - 1) + 2 } assert f(x) != 5000";
    let password = "p := [104, 97, 99, 107, 33, 5, 77, -9]; ok := true
        for (i := 0; i < len(p); i++) { if read() != p[i] { ok := false } }; assert not ok";
    let bounded_sum =
        "s := 0; for (1000) { int d = nondet(); assume d <= 2; s += d }; assert s < 2000";
    let wrapping = "@main(a: int) { k: int = const 3; one: int = const 1; b: int = mul a k;
        c: int = sub b one; d: int = div a c; }";
    let char_argument = "@main(a: char, f: bool) { k: int = const 955; b: int = char2int a;
        c: bool = eq b k; c: bool = and c f; br c .use .set; .set: u: int = id k; .use: print u; }";
    for (text, expected_args) in [
        ("assert 2 * x + 1 != 146843", "x=73421"),
        ("assert not (3 * x + y = 1000 and x - y = 12)", "x=253 y=241"),
        ("assert x / 1000 != 7345 or x % 1000 != 12", "x=7345012"),
        ("assume x > 0; assert x * x != 1522756", "x=1234"),
        ("s := 0; for i := 1 to n { s += i }; assert s != 50005000", "n=10000"),
        (
            "a := [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 0]; assume i >= 0 and i < 12; print 1 / a[i]",
            "i=11",
        ),
        (
            "global g; fun f(k) { g += k } while nondet() { f(3) }; assert g != 30000",
            "--nondet=1*10000,0",
        ),
        (recursion, "x=2500"),
        (password, "--read=104,97,99,107,33,5,77,-9"),
        (bounded_sum, "--nondet=2*1000"),
        (wrapping, "a=-6148914691236517205"),
        (char_argument, "a=λ f=true"),
    ] {
        assert_eq!(find_counterexample_args(text), expected_args, "{text}");
    }
}

#[test]
fn search_covers_long_branch_chain() {
    let format_branch = |index| match index % 50 {
        49 => format!("if which = {index} {{ print 5 / (size - {index}000) }}\n"),
        _ => format!("if which = {index} {{ print 1 }}\n"),
    };
    let module = lower_imp(&(0..300).map(format_branch).collect::<String>());
    assert_eq!(check(&module, &Options::default()).unwrap().count_verdicts("refuted"), 6);
}

#[test]
fn bounds_checks_are_proved_and_off_by_one_errors_refuted() {
    let sort = std::fs::read_to_string(resolve_project_path("examples/arrays.imp")).unwrap();
    let binary_search = "assume n >= 0; a := array(n); low := 0; high := len(a) - 1
        while low <= high {
          middle := (low + high) / 2
          if a[middle] = key { break }
          if a[middle] < key { low := middle + 1 } else { high := middle - 1 }
        }";
    let sieve = "assume n >= 0; composite := array(n + 1)
        for (i := 2; i <= n; i++) {
          if composite[i] = 0 { for (j := i * i; j <= n; j += i) { composite[j] := 1 } }
        }";
    for (text, correct, off_by_one) in [
        (sort.as_str(), "i < len(a)", "i <= len(a)"),
        (sort.as_str(), "j > 0", "j >= 0"),
        (binary_search, "len(a) - 1", "len(a)"),
        (sieve, "array(n + 1)", "array(n)"),
        (sieve, "j <= n", "j <= n + 1"),
    ] {
        let report = check(
            &lower_imp(text),
            &Options { allow_concrete_execution: false, ..Options::default() },
        )
        .unwrap();
        assert!(
            report.properties.len() >= 3
                && report.count_verdicts("proved") == report.properties.len(),
            "{text}"
        );
        find_counterexample_args(&text.replace(correct, off_by_one));
    }
}

#[test]
fn concrete_execution_requires_input_independent_path() {
    let collatz = "n := 27; c := 0; unused := nondet() + w
        while n != 1 { if n % 2 = 0 { n /= 2 } else { n := 3 * n + 1 }; c++ }";
    let check_last_property = |suffix: &str| {
        let module = lower_imp(&format!("{collatz}; {suffix}"));
        check(&module, &Options::default()).unwrap().properties.pop().unwrap().verdict
    };
    assert!(matches!(
        check_last_property("assert c = 111"),
        Verdict::Proved(Proof::ConcreteExecution)
    ));
    assert!(matches!(check_last_property("if c = 110 { assert false }"), Verdict::Unreachable));
    // Each assertion holds on the all-zero input, and fails on an input too large for the search.
    for suffix in [
        "assert c = 111 and unused * unused * unused != 1000000000000000000000000000000000000000000 * 1000",
        "a := [w]; b := a[0]; assert b * b * b != 1000000000000000000000000000000000000000000 * 1000",
    ] {
        assert!(!check_last_property(suffix).holds(), "{suffix}");
    }
}

#[test]
fn repeated_state_refutes_termination() {
    for (text, expected_state) in [
        ("while x > 0 { if x != 4242 { x-- } }", "x = 4242"),
        ("while x != 0 { x := -x }", "x = "),
        (
            "r := a; q := 0; while b <= r { r -= b; q++ }",
            "control-relevant state repeats: a = 0, r = 0, b = 0",
        ),
        ("i := 0; while i < n { i += k }", "k = 0"),
        ("while x != 5 { x := (x + 2) % 100 }", "x = "),
        ("while x > 0 { if nondet() { x++ } else { x-- } }", "x = "),
        ("i := 0; while i < 10 { for (3) { skip }; if i != 7 { i++ } }", "i = 7"),
        ("fun f(x) { while x = 12345 { skip } } f(y + 1)", "x = 12345"),
    ] {
        // Without a budget for recurrent sets, only the concolic search can refute the loop.
        let mut options =
            Options { termination_budget: 0, cross_check_proofs: true, ..Options::default() };
        options.analysis.termination = true;
        let report = check(&lower_imp(text), &options).unwrap();
        let has_expected_state = |property: &&Property| match &property.verdict {
            Verdict::Refuted(refutation) => refutation.message.contains(expected_state),
            _ => false,
        };
        assert_eq!(
            report.properties.iter().filter(has_expected_state).count(),
            1,
            "{text}: {report:?}"
        );
    }
}
