//! Solved inputs: validation finds differences that sampling misses.

use imp_opt::ir::Module;
use imp_opt::validate::{self, Baseline, ComparisonMode, SearchEffort, Validation, Verdict};
use imp_testsuite::lower_imp;
use imp_testsuite::pairs::{PairSuite, load_pairs};

/// Compares two programs as the main command does, which samples inputs only for `original`.
fn compare_modules(original: &Module, other: &Module, options: &validate::Options) -> Validation {
    assert_eq!(validate::find_signature_mismatch(original, other), None);
    Baseline::new(original, options).unwrap().compare(other, ComparisonMode::Strict).unwrap()
}

fn create_options(search_effort: SearchEffort) -> validate::Options {
    validate::Options { search_effort, ..Default::default() }
}

/// Returns whether each pair whose name satisfies `is_selected` is distinguished in each order.
fn distinguish_pairs(
    search_effort: SearchEffort,
    is_selected: impl Fn(&str) -> bool,
) -> Vec<(String, [bool; 2])> {
    let options = create_options(search_effort);
    let is_found = |original: &Module, other: &Module| {
        matches!(compare_modules(original, other, &options).verdict, Verdict::Differs(_))
    };
    let mut results = Vec::new();
    for pair in load_pairs(PairSuite::RareInputs) {
        if is_selected(&pair.name) {
            let [a, b] = &pair.modules;
            results.push((pair.name, [is_found(a, b), is_found(b, a)]));
        }
    }
    results
}

#[test]
fn sampling_alone_distinguishes_no_pair() {
    for (name, results) in distinguish_pairs(SearchEffort::Off, |_| true) {
        assert_eq!(results, [false; 2], "{name}");
    }
}

#[test]
fn normal_effort_distinguishes_all_but_two_pairs() {
    let mut results = distinguish_pairs(SearchEffort::Normal, |_| true);
    results.retain(|(_, results)| *results != [true; 2]);
    let missed_names: Vec<_> = results.iter().map(|(name, _)| name).collect();
    assert_eq!(missed_names, ["very late iteration", "different divisor"]);
}

#[test]
fn full_effort_distinguishes_a_pair_that_normal_effort_misses() {
    let results = distinguish_pairs(SearchEffort::Full, |name| name == "different divisor");
    assert_eq!(results, [("different divisor".to_owned(), [true; 2])]);
}

#[test]
#[ignore = "minimising an input of 500,000 iterations is slow in a debug build"]
fn full_effort_distinguishes_every_pair() {
    for (name, results) in distinguish_pairs(SearchEffort::Full, |_| true) {
        assert_eq!(results, [true; 2], "{name}");
    }
}

#[test]
fn solved_inputs_add_coverage_unless_random_inputs_are_few() {
    let module = lower_imp("if 3 * x + 5 * y == 100003 && x - y == 801 { x++ } print x");
    let mut options = create_options(SearchEffort::Normal);
    let validation = compare_modules(&module, &module, &options);
    assert_eq!(validation.verdict, Verdict::Same);
    assert_eq!(validation.covered_block_count, validation.block_count);

    options.random_input_count = 16;
    let validation = compare_modules(&module, &module, &options);
    assert!(validation.covered_block_count < validation.block_count);
}

#[test]
fn search_continues_after_a_removed_error() {
    let original = lower_imp("t := 1 / (7 * x - 864199); print x + y");
    let other = lower_imp("if 3 * x + 5 * y == 100003 && x - y == 801 { x++ } print x + y");
    let baseline = Baseline::new(&original, &create_options(SearchEffort::Normal)).unwrap();
    let validation = baseline.compare(&other, ComparisonMode::MayRemoveErrors).unwrap();
    let Verdict::Differs(difference) = validation.verdict else { panic!("{validation}") };
    assert_eq!(difference.input.describe(&original), "x=13001 y=12200");
}

#[test]
fn reads_are_shared_between_programs_that_divide_between_them() {
    let module = lower_imp("a := read() / 3; b := read(); if a + b == 70001 { b++ } print a + b");
    let validation = compare_modules(&module, &module, &create_options(SearchEffort::Normal));
    assert_eq!(validation.verdict, Verdict::Same);
    assert_eq!(validation.covered_block_count, validation.block_count);
}
