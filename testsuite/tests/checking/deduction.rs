//! Deductive verification: which obligation fails, in which state, and who proves what.

use imp_opt::check::{Options, Proof, Property, PropertyKind, Verdict, check};
use imp_opt::prover::deduction::{self, Role};
use imp_opt::prover::smt::SmtSolver;
use imp_testsuite::lower_imp;

/// Returns the first property of `text` that does not hold, with its source text.
fn find_failure(text: &str) -> (Property, &str) {
    let report = check(&lower_imp(text), &Options::default()).unwrap();
    let property = report.properties.into_iter().find(|it| !it.verdict.holds()).expect(text);
    let snippet = &text[property.span.range()];
    (property, snippet)
}

/// Returns a program that computes the factorial, with the given loop `invariant`.
fn format_factorial(invariant: &str) -> String {
    format!(
        "fun f(n) {{ if n <= 0 {{ return 1 }} return n * f(n - 1) }}
        assume n >= 0; y := 1; i := 0
        while i < n invariant {invariant} {{ i++; y *= i }}
        assert y = f(n)"
    )
}

#[test]
fn refuted_invariant_names_its_obligation_and_no_inductive_state() {
    for (invariant, role) in
        [("y = f(i) + 1", Role::Entry), ("y = f(i) && y < 100", Role::Preservation)]
    {
        let text = format_factorial(invariant);
        let (property, snippet) = find_failure(&text);
        assert!(matches!(property.verdict, Verdict::Refuted(_)), "{invariant}");
        assert_eq!(snippet, format!("invariant {invariant}"));
        let failure = property.failed_condition.unwrap();
        assert_eq!((failure.role, failure.state), (Some(role), None));
    }
}

#[test]
fn counterexample_to_induction_is_not_a_refutation() {
    let program = |invariant| {
        format!(
            "assume n > 0; a := array(n); i := 0; s := 0
            while nondet() invariant {invariant} {{ i := (i + 1) % n; s += a[i]; a[i] := s + 1 }}
            assert a[0] >= 0"
        )
    };
    let weak = program("s >= 0");
    let (property, snippet) = find_failure(&weak);
    assert!(matches!(property.verdict, Verdict::Unknown));
    assert_eq!(snippet, "invariant s >= 0");
    let failure = property.failed_condition.unwrap();
    assert_eq!(failure.role, Some(Role::Preservation));
    assert_eq!(failure.state.as_deref(), Some("a = [-1], i = 0, n = 1, s = 0"));

    let insufficient = program("i >= 0");
    let (property, snippet) = find_failure(&insufficient);
    assert_eq!(snippet, "assert a[0] >= 0");
    assert_eq!(property.failed_condition.unwrap().role, Some(Role::Sufficiency));

    let strong = program("s >= 0 && forall k :: 0 <= k < n ==> a[k] >= 0");
    assert_eq!(
        check(&lower_imp(&strong), &Options::default()).unwrap().overall_verdict(),
        "proved"
    );
}

#[test]
fn decreases_clause_proves_termination_only_if_it_is_a_function_of_the_state() {
    let proves_termination = |text: &str| {
        let mut options = Options::default();
        options.analysis.termination = true;
        let report = check(&lower_imp(text), &options).unwrap();
        let is_loop = |it: &&Property| matches!(it.kind, PropertyKind::LoopTermination(_));
        report.properties.iter().filter(is_loop).all(|property| property.verdict.holds())
    };
    let program =
        |ranking| format!("a := [n]; while a[0] > 0 decreases {ranking} {{ a[0] -= step }}");
    assert!(proves_termination(&format!("assume step > 0; {}", program("a[0]"))));
    assert!(proves_termination(&format!("assume step > 0; {}", program("1, a[0]"))));
    assert!(!proves_termination(&program("a[0]")));
    let alternating = "global int[] t = [0]; fun next() { t[0] := 1 - t[0]; return t[0] }";
    assert!(!proves_termination(&format!("{alternating} {}", program("next()"))));
}

#[test]
fn external_solver_is_credited_with_what_only_it_proves() {
    let Some(solver) = SmtSolver::find_installed() else {
        return eprintln!("note: skipped, since neither z3 nor cvc5 is installed");
    };
    let module =
        lower_imp("z := x * y; assert z = x * y; assume x > 3 and y > x; assert z > x * x + 3");
    let list_provers = |solver| {
        let deduction = Some(deduction::Options { is_full_effort: true, solver });
        let report = check(&module, &Options { deduction, ..Options::default() }).unwrap();
        let find_prover = |property: Property| match property.verdict {
            Verdict::Proved(Proof::Induction(proof)) => Some(proof.solver.is_some()),
            _ => None,
        };
        report.properties.into_iter().map(find_prover).collect::<Vec<_>>()
    };
    assert_eq!(list_provers(None), [Some(false), None]);
    assert_eq!(list_provers(Some(solver)), [Some(false), Some(true)]);
}
