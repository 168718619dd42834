//! Verdicts, resource limits and blame, through the library API.

mod checking;
mod equivalence;
mod rare_inputs;

use imp_opt::Input;
use imp_opt::interp::Limit;
use imp_opt::ir::{Module, Op};
use imp_opt::passes::{Pass, Pipeline};
use imp_opt::validate::{self, Baseline, ComparisonMode, MismatchKind, Validation, Verdict};
use imp_opt::{FindingKind, Options, PassFailure, optimise};
use imp_testsuite::{injected_bugs, lower_imp};

const FACTORIAL: &str = "y := 1; while x > 1 { y := y * x; x := x - 1 } print y";

/// Returns validation options with a step limit that keeps the tests short.
fn create_options() -> validate::Options {
    let mut options = validate::Options::default();
    options.limits.steps = 1_000_000;
    options
}

/// Compares two IMP programs as `imp-opt diff` does.
fn compare_with_options(original: &str, other: &str, options: &validate::Options) -> Validation {
    let (original, other) = (lower_imp(original), lower_imp(other));
    let mut baseline = Baseline::new(&original, options).unwrap();
    baseline.add_inputs_for(&other, options);
    baseline.compare(&other, ComparisonMode::Strict).unwrap()
}

fn compare_programs(original: &str, other: &str) -> Validation {
    compare_with_options(original, other, &create_options())
}

/// Returns the kind of mismatch between two IMP programs, and the input that triggers it.
fn find_mismatch(original: &str, other: &str) -> (MismatchKind, String) {
    match compare_programs(original, other).verdict {
        Verdict::Differs(mismatch) => {
            (mismatch.kind, mismatch.input.describe(&lower_imp(original)))
        }
        verdict => panic!("expected a mismatch for `{other}`, found {verdict:?}"),
    }
}

#[test]
fn each_mismatch_kind_is_found_on_a_minimal_input() {
    let cases = [
        ("print x", "if x == 73421 { x++ } print x", MismatchKind::Output, "x=73421"),
        ("print x", "print x; assert x != 2", MismatchKind::ExitStatus, "x=2"),
        ("print x", "print x; while x == 1 {}", MismatchKind::LostTermination, "x=1"),
        ("print x; while x == 1 {}", "print x", MismatchKind::LostInfiniteLoop, "x=1"),
        ("y := 1 / x; print x", "print x", MismatchKind::LostError, "x=0"),
        ("print x; y := 1 / x", "y := 1 / x; print x", MismatchKind::Output, "x=0"),
        ("print read() < 0", "print read() < -1", MismatchKind::Output, "(reading -1)"),
    ];
    for (original, other, kind, input) in cases {
        assert_eq!(find_mismatch(original, other), (kind, input.to_owned()), "{other}");
    }
}

#[test]
fn input_search_reaches_nested_conditions() {
    let make_program =
        |value| format!("if a == 1234 {{ if b == -777 {{ print {value} }} }} print 0");
    assert_eq!(find_mismatch(&make_program(1), &make_program(2)).1, "a=1234 b=-777");
}

#[test]
fn same_verdict_reports_inputs_and_coverage() {
    let validation = compare_programs(
        "if x < 0 { print 0 - x } else { print x }",
        "if x < 0 { x := -x } print x",
    );
    assert_eq!(validation.verdict, Verdict::Same);
    assert!(validation.completed_input_count > 20);
    assert_eq!(validation.covered_block_count, validation.block_count);
}

#[test]
fn coverage_excludes_partly_compared_runs() {
    let program = "while x > 0 { x++ } print x";
    let validation = compare_programs(program, program);
    assert_eq!(validation.verdict, Verdict::Same);
    assert_eq!(validation.covered_block_count, validation.block_count - 1);
    assert!(validation.to_string().ends_with("more matched up to a resource limit"));

    // Here the second program exceeds a limit on every run through one block of `original`.
    let original = "if n > 1000000000 { print n } else { print 0 }";
    let validation =
        compare_programs(original, "r := 0; if n > 1000000000 { while r < n { r++ } } print r");
    assert_eq!(validation.verdict, Verdict::Same);
    assert_eq!(validation.covered_block_count, validation.block_count - 1);
}

#[test]
fn exhausting_any_limit_on_a_small_input_is_a_mismatch() {
    let cases = [
        ("y := 0; while x == 4321 { y++ }", Limit::Steps, "x=4321"),
        ("y := 1; while x > 1 { y := y * x }", Limit::Work, "x=2"),
        ("fun f(k) { return f(k + 1) + 1 } if x == 3 { y := f(0) }", Limit::Depth, "x=3"),
        ("if x == 2 { a := array(1000000000) }", Limit::Memory, "x=2"),
        ("y := 3; while x == 100 { y := y * y }", Limit::IntegerSize, "x=100"),
    ];
    for (prefix, limit, input) in cases {
        let mut options = create_options();
        if limit == Limit::IntegerSize {
            options.limits.int_bits = 10_000;
        }
        let validation = compare_with_options("print x", &format!("{prefix} print x"), &options);
        let Verdict::Differs(mismatch) = &validation.verdict else {
            panic!("`{prefix}`: {validation}");
        };
        assert_eq!(mismatch.input.describe(&lower_imp("print x")), input);
        let expected = format!("differs: a terminating run now exceeds the {limit}");
        assert_eq!(validation.to_string(), expected);
    }
}

#[test]
fn exhausting_a_limit_on_a_user_input_is_a_mismatch() {
    let infinite = "y := 1; while x > 1 { y := y * x } print y";
    let slow = "r := 0; while r < x { r++ } print r";
    for (original, other, arg) in [(FACTORIAL, infinite, "x=5"), ("print x", slow, "x=99999999999")]
    {
        let user_inputs = vec![Input::parse(&lower_imp(original), &[arg]).unwrap()];
        let options = validate::Options { user_inputs: user_inputs.clone(), ..create_options() };
        let Verdict::Differs(mismatch) = compare_with_options(original, other, &options).verdict
        else {
            panic!("`{other}` was accepted");
        };
        assert_eq!(
            (mismatch.kind, &mismatch.input),
            (MismatchKind::LostTermination, &user_inputs[0])
        );
    }
}

#[test]
fn exhausting_a_limit_that_the_original_almost_reaches_is_not_a_mismatch() {
    let make_program = |factor| {
        format!("fun f(k) {{ if k <= 0 {{ return 0 }} return f(k - 1) * 1 }} print f({factor} * x)")
    };
    let user_inputs = vec![Input::parse(&lower_imp(&make_program(1)), &["x=900"]).unwrap()];
    let mut options = validate::Options { user_inputs, random_input_count: 0, ..create_options() };
    options.limits.depth = 1_000;
    assert_eq!(
        compare_with_options(&make_program(1), &make_program(3), &options).verdict,
        Verdict::Inconclusive
    );
}

#[test]
fn repeated_state_is_a_mismatch_on_a_huge_input() {
    let mismatch = find_mismatch("print x", "while x == 9876543210 {} print x");
    assert_eq!(mismatch, (MismatchKind::LostTermination, "x=9876543210".to_owned()));
}

#[test]
fn loop_without_exit_is_a_mismatch_on_any_input() {
    for threshold in ["6000", "9876543210"] {
        let expected_input = format!("n={threshold}");
        for prefix in ["", "for (10000) skip;", "t := true;"] {
            let condition = if prefix.starts_with('t') { "t" } else { "true" };
            let infinite =
                format!("if n == {threshold} {{ {prefix} while {condition} {{ n++ }} }} print n");
            let mismatch = find_mismatch("print n", &infinite);
            assert_eq!(mismatch, (MismatchKind::LostTermination, expected_input.clone()));
        }
        let infinite = format!("if n == {threshold} {{ while true {{ n++ }} }} print n");
        let mismatch = find_mismatch(&infinite, "print n");
        assert_eq!(mismatch, (MismatchKind::LostInfiniteLoop, expected_input));
    }
}

#[test]
fn loop_that_may_trap_is_not_proved_infinite() {
    for exit in ["assert i < n", "y := 1 / (n - i)", "check(i, n)"] {
        let other = format!(
            "fun check(a, b) {{ assert a < b }}
             if n == 9876543210 {{ i := 0; while true {{ i++; {exit} }} }} print n"
        );
        assert_eq!(compare_programs("print n", &other).verdict, Verdict::Same, "{exit}");
    }
}

#[test]
fn input_near_a_compared_constant_counts_as_small() {
    let original = "if n > 10000 { print 1 } else { print 0 }";
    let other = "if n > 10000 { while n > 0 { n++ } print 1 } else { print 0 }";
    assert_eq!(find_mismatch(original, other), (MismatchKind::LostTermination, "n=10001".into()));
}

#[test]
fn long_running_original_is_compared_on_several_inputs() {
    let cases = [
        ("print s, n", "print s, 2 * n", MismatchKind::Output),
        ("print s, n", "if n == 777 { n++ } print s, n", MismatchKind::Output),
        ("while n > 0 { n-- } print n", "while n > 0 {} print n", MismatchKind::LostTermination),
    ];
    for (original, other, kind) in cases {
        let [original, other] =
            [original, other].map(|rest| format!("s := 0; for (20000) s += 1; {rest}"));
        assert_eq!(find_mismatch(&original, &other).0, kind, "{other}");
    }
    // Most runs complete here, but none through the long branch.
    let make_program = |value| format!("if n > 0 {{ for (20000) n += 1; print {value} }} print 0");
    assert_eq!(find_mismatch(&make_program(1), &make_program(2)).0, MismatchKind::Output);
}

#[test]
fn infinite_loop_is_reported_without_a_final_stage() {
    let original = "s := 0; for (20000) s += 1; print s";
    let other = "s := 0; while true { s += 1 } print s";
    let Verdict::Differs(mismatch) = compare_programs(original, other).verdict else {
        panic!("`{other}` was accepted");
    };
    assert_eq!(mismatch.format_statuses()[1], "never ends: a loop has no exit");
    assert!(mismatch.found.outcome.executed < 5 * mismatch.expected.outcome.executed);
}

#[test]
fn output_mismatch_takes_priority_over_lost_termination() {
    let other = "while x == 0 {} if x > 0 { x++ } print x";
    assert_eq!(find_mismatch("print x", other), (MismatchKind::Output, "x=1".to_owned()));
}

#[test]
fn slower_algorithm_is_not_a_mismatch() {
    let cases = [
        // A closed form and a loop, where some runs trap.
        (
            "print 2 * n; print 1 / (n % 2)",
            "r := 0; i := 0; while i < n { r += 2; i++ } print r; print 1 / (n % 2)",
        ),
        // Constant time and cubic time.
        (
            "print n * n * n",
            "r := 0; for i := 1 to n { for j := 1 to n { for k := 1 to n { r++ } } } print r",
        ),
        // A linear loop and exponential recursion.
        (
            "a := 0; b := 1; while n > 0 { t := a + b; a := b; b := t; n-- } print a",
            "fun f(k) { if k < 2 { return k } return f(k - 1) + f(k - 2) } print f(n)",
        ),
        // Slow on every input.
        ("print n", "i := 0; while i < 400000 { i++ } print n"),
    ];
    for (original, other) in cases {
        let [original, other] = [original, other].map(|body| format!("assume n >= 0; {body}"));
        assert_eq!(compare_programs(&original, &other).verdict, Verdict::Same, "{other}");
    }
}

#[test]
fn slow_program_is_run_to_completion() {
    let other = "i := 0; while i < 400000 { i++ } if n > 0 { n++ } print n";
    assert_eq!(find_mismatch("print n", other).0, MismatchKind::Output);
}

#[test]
fn nonterminating_programs_are_inconclusive() {
    for program in [
        "while true { x++ }",
        "assume false",
        "fun f() { return f() } print f()",
        "x := 2; while true { x *= x }",
    ] {
        assert_eq!(compare_programs(program, program).verdict, Verdict::Inconclusive, "{program}");
    }
    let (kind, _) = find_mismatch("while true { print 1 }", "while true { print 2 }");
    assert_eq!(kind, MismatchKind::Output);
}

#[test]
fn first_failing_pass_is_blamed() {
    // The injected bug matches `a / a` only after copy propagation, in the second iteration.
    let module = lower_imp("b := a; print b / a");
    let pipeline = Pipeline::of([
        injected_bugs::find_by_name("self-division").to_pass(),
        Pass::named("copy-prop").unwrap().clone(),
    ]);
    let finding = optimise(&module, &Options::new(pipeline), None).unwrap_err();
    assert_eq!(
        (finding.culprit.pass.as_str(), finding.culprit.iteration),
        ("self-division", Some(2))
    );
    let report = finding.describe(&module);
    for expected in [
        "input: a=0",
        "before: failed (division by zero)",
        "after: finished",
        "-    %1 = a / a",
        "+    %1 = 1",
    ] {
        assert!(report.contains(expected), "no `{expected}` in:\n{report}");
    }
}

#[test]
fn pass_that_loses_termination_is_blamed() {
    let cases = [
        ("dropped-decrement", FACTORIAL),
        ("dropped-decrement", "while x > 0 { a := array(100); x := x - 1 } print x"),
        ("dropped-decrement", "fun f(k) { if k <= 0 { return 0 } return f(k - 1) + 1 } print f(x)"),
        ("dropped-base-case", "fun f(k) { if k <= 0 { return 0 } return f(k - 1) + 1 } print f(x)"),
    ];
    for (bug, program) in cases {
        let pipeline = injected_bugs::find_by_name(bug).to_pipeline().then(Pipeline::textbook());
        let options = Options { validation: Some(create_options()), ..Options::new(pipeline) };
        let finding = optimise(&lower_imp(program), &options, None).unwrap_err();
        assert_eq!(finding.culprit.pass, bug, "{program}");
        assert_eq!(finding.failure.severity().1, Some(MismatchKind::LostTermination), "{program}");
    }
}

#[test]
fn pass_that_produces_invalid_ir_is_blamed() {
    let remove_returns = |module: &mut Module| {
        module.funcs.values_mut().any(|func| func.retain_insts(|_, data| data.op != Op::Return))
    };
    let pipeline = Pipeline::of([Pass::module("truncate", remove_returns, "removes returns")]);
    let finding = optimise(&lower_imp("print 1"), &Options::new(pipeline), None).unwrap_err();
    assert!(matches!(finding.failure, PassFailure::IllFormed { .. }));
    assert_eq!(finding.culprit.pass, "truncate");
}

#[test]
fn oscillating_passes_are_reported() {
    let pipeline = Pipeline::of([Pass::module("oscillate", |_| true, "always reports a change")]);
    let optimised = optimise(&lower_imp("print 1"), &Options::new(pipeline), None).unwrap();
    assert_eq!(optimised.statistics.oscillating, ["oscillate"]);
}

#[test]
fn panic_is_reported_as_a_crash_of_the_pass() {
    let passes = [
        Pass::module("module-pass", |_| panic!("error {}", 7), "panics"),
        Pass::function("function-pass", |_, _| panic!("error 7"), "panics"),
    ];
    for pass in passes {
        let name = pass.name;
        let options = Options::new(Pipeline::textbook().then(Pipeline::of([pass])));
        let finding = optimise(&lower_imp("print 1"), &options, None).unwrap_err();
        assert_eq!(
            (finding.failure.kind(), finding.culprit.pass.as_str()),
            (FindingKind::Crash, name)
        );
        let summary = finding.format_summary();
        assert!(summary.contains("validation.rs:") && summary.contains("error 7"), "{summary}");
    }
}

#[cfg(unix)]
#[test]
fn built_in_passes_stay_strict_after_an_external_pass_removes_an_error() {
    let mut options =
        Options::new(Pipeline::of([injected_bugs::find_by_name("self-division").to_pass()]));
    options.external_passes.commands = vec!["sed 's|1 / x|1|'".into()];
    options.external_passes.format = imp_opt::PassFormat::Ir;
    let finding = optimise(&lower_imp("z := 1 / x; print y / y"), &options, None).unwrap_err();
    assert_eq!(finding.culprit.pass, "self-division");
    assert_eq!(finding.failure.severity(), (FindingKind::Differs, Some(MismatchKind::LostError)));
}

#[test]
fn mismatch_is_confirmed_when_the_reference_interpreter_needs_more_memory() {
    let make_program =
        |value| lower_imp(&format!("a := array(100000); a[7] := {value}; print a[7]"));
    let mut options = validate::Options { cross_check_engines: true, ..Default::default() };
    options.limits.memory = 1 << 20;
    let original = make_program(1);
    let baseline = Baseline::new(&original, &options).unwrap();
    let compute_verdict =
        |other| baseline.compare(&other, ComparisonMode::Strict).unwrap().verdict.as_str();
    assert_eq!(
        [compute_verdict(make_program(1)), compute_verdict(make_program(2))],
        ["same", "differs"]
    );
}
