//! Subtyping is sound and complete with respect to set inclusion.

use fastrand::Rng;
use imp_frontend::imp::{self, Options};

use super::model::{Grammar, format_declarations};
use crate::collect_errors;

#[track_caller]
fn is_subtype(declarations: &str, a: &str, b: &str) -> bool {
    let source = format!("{declarations}\nfun cast({a} x) -> {b} {{ return x }}");
    let errors = imp::lower(&source, &Options::default()).err().unwrap_or_default();
    assert!(errors.iter().all(|error| &source[error.span.range()] == "x"), "{source}\n{errors:?}");
    errors.is_empty()
}

#[track_caller]
fn assert_equivalent(declarations: &str, a: &str, b: &str) {
    assert!(is_subtype(declarations, a, b) && is_subtype(declarations, b, a), "{a} and {b}");
}

/// Compares the type checker with the reference model on `pair_count` random pairs of types, using
/// all values of nesting depth at most `depth`.
fn compare_with_model(grammar: &Grammar, depth: usize, pair_count: u64) {
    let values = grammar.enumerate_values(depth);
    let mut subtype_count = 0;
    for seed in 0..pair_count {
        let mut rng = Rng::with_seed(seed);
        let definitions: Vec<_> =
            (0..grammar.name_count).map(|_| grammar.generate_definition(&mut rng)).collect();
        let [a, b] = [3, 4].map(|size| grammar.generate_type(&mut rng, size, 2));
        let counterexample = values
            .iter()
            .find(|value| a.contains(value, &definitions) && !b.contains(value, &definitions));
        let declarations = format_declarations(&definitions);
        let is_accepted = is_subtype(&declarations, &a.to_string(), &b.to_string());
        assert_eq!(
            is_accepted,
            counterexample.is_none(),
            "{declarations}{a}\n{b}\n{counterexample:?}"
        );
        subtype_count += u64::from(is_accepted);
    }
    assert!((pair_count / 10..pair_count / 2).contains(&subtype_count), "{subtype_count}");
}

#[test]
fn non_recursive_subtyping_matches_model() {
    compare_with_model(&Grammar { shapes: &["f", "fg", "fg"], name_count: 0 }, 2, 1000);
}

#[test]
fn recursive_subtyping_matches_model() {
    compare_with_model(&Grammar { shapes: &["f", "g"], name_count: 2 }, 6, 1000);
}

#[test]
fn unions_distribute_over_fields() {
    assert_equivalent("", "{ (int | null) f }", "{ int f } | { null f }");
    assert_equivalent("", "{ int f, bool g }", "{ bool g, int f }");
    assert_equivalent("", "{ any f } & !{ int f }", "{ !int f }");
    let product = "{ (int | null) f, (int | null) g }";
    let three_cases = "{ int f, int g } | { int f, null g } | { null f, int g }";
    assert_equivalent("", product, &format!("{three_cases} | {{ null f, null g }}"));
    assert!(!is_subtype("", product, three_cases));
    assert!(!is_subtype("", "{ int f, int g }", "{ int f }"));
}

#[test]
fn record_with_empty_field_is_empty() {
    assert_equivalent("", "{ (int & null) f, int g }", "!any");
    assert_equivalent("type Infinite = { Infinite f }", "Infinite", "!any");
    assert!(!is_subtype("", "(!any)[]", "!any"));
}

#[test]
fn recursive_types_are_compared_semantically() {
    let declarations = "type List = null | { List rest }
        type Even = null | { Odd rest }
        type Odd = { Even rest }";
    assert_equivalent(declarations, "List", "Even | Odd");
    assert_equivalent(declarations, "Even & Odd", "!any");
    assert_equivalent(declarations, "List & !Odd", "Even");
    assert_equivalent("type A = int | A[]; type B = int | (int | B[])[]", "A", "B");
}

#[test]
fn arrays_are_invariant() {
    assert!(!is_subtype("", "int[]", "(int | null)[]"));
    assert!(!is_subtype("", "(int | null)[]", "int[]"));
    assert_equivalent("", "{ (int | null) f }[]", "({ int f } | { null f })[]");
    assert_equivalent("", "int[] & any[]", "!any");
}

#[test]
fn step_budget_aborts_exponential_query() {
    // Encodes 3-SAT: each field is a boolean variable, and each clause excludes some assignments.
    let mut rng = Rng::with_seed(1);
    let mut generate_record = |fixed_count: usize| {
        let mut types = vec!["(int | null)"; 60];
        for _ in 0..fixed_count {
            types[rng.usize(..60)] = ["int", "null"][rng.usize(..2)];
        }
        let fields: Vec<_> = types.iter().enumerate().map(|(k, ty)| format!("{ty} f{k}")).collect();
        format!("{{ {} }}", fields.join(", "))
    };
    let universe = generate_record(0);
    let clauses = (0..40).map(|_| generate_record(3)).collect::<Vec<_>>().join(" | ");
    let errors = collect_errors(&format!("fun cast({universe} x) -> {clauses} {{ return x }}"));
    assert!(matches!(&errors[..], [error] if error.message.contains("budget")), "{errors:?}");
}
