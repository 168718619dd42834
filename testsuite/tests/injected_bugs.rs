//! The fuzzer finds every injected bug, and the reducer minimises each test case.
//!
//! `cargo test -p imp-testsuite --test injected_bugs -- --nocapture` prints the reduced test cases
//! and the time that each took.

use std::time::{Duration, Instant};

use imp_opt::fuzz::{FuzzConfig, fuzz};
use imp_opt::ir::Module;
use imp_opt::passes::{Pass, Pipeline};
use imp_opt::reduce::{Reduction, ReductionControl, TestCase, reduce};
use imp_opt::{FindingKind, Options, optimise};
use imp_testsuite::injected_bugs::{INJECTED_BUGS, InjectedBug};
use imp_testsuite::lower_source;

/// Every bug must be triggered by one of this many generated programs.
const MAX_SEEDS: u64 = 4000;

/// Maximum number of instructions in a reduced test case.
const MAX_REDUCED_SIZE: usize = 15;

/// Returns the first seed whose program triggers `bug`, and that program reduced.
fn find_and_reduce(bug: &InjectedBug) -> Option<(u64, Reduction)> {
    let options = Options::new(bug.to_pipeline());
    let config = FuzzConfig { language: Some(bug.language), ..FuzzConfig::new(options) };
    (0..MAX_SEEDS).find_map(|seed| {
        let source = config.generate_source(seed);
        let module = lower_source(&source);
        let options = config.build_options(seed, &source);
        let finding = optimise(&module, &options, None).err()?;
        Some((
            seed,
            reduce(TestCase::new(source, module), *finding, &options, ReductionControl::default()),
        ))
    })
}

#[test]
fn each_bug_is_found_blamed_and_reduced() {
    let mut failures = Vec::new();
    for bug @ InjectedBug { name, .. } in INJECTED_BUGS {
        let start = Instant::now();
        let Some((seed, Reduction { test_case, finding, test_count })) = find_and_reduce(bug)
        else {
            failures.push(format!("{name} was not found"));
            continue;
        };
        let size = test_case.module.size();
        let elapsed = start.elapsed();
        println!("== {name}: seed {seed}, {size} instructions, {test_count} tests, {elapsed:.2?}");
        println!("{}\n{}", finding.format_summary(), test_case.format_with_args());
        if finding.culprit.pass != *name || size > MAX_REDUCED_SIZE {
            failures.push(format!("{name}: {size} instructions, {}", finding.format_summary()));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

/// Returns a configuration that fuzzes `pass` with one program.
fn create_fuzz_config(pass: fn(&mut Module) -> bool) -> FuzzConfig {
    let options = Options::new(Pipeline::of([Pass::module("buggy", pass, "")]));
    FuzzConfig { seeds: 1..2, thread_count: 1, ..FuzzConfig::new(options) }
}

#[test]
fn missing_fixpoint_is_a_finding_only_where_required() {
    let config = create_fuzz_config(|_| true);
    let finding = &fuzz(&config, &()).groups[0].finding;
    assert_eq!(finding.failure.kind(), FindingKind::Timeout);
    assert!(finding.format_summary().contains("no fixpoint: buggy kept changing"));
    assert!(fuzz(&FuzzConfig { requires_fixpoint: false, ..config }, &()).groups.is_empty());
}

#[test]
fn hanging_pass_does_not_block_the_campaign() {
    let hang = |_: &mut Module| loop {
        std::thread::park();
    };
    let config =
        FuzzConfig { time_limit: Some(Duration::from_secs(2)), ..create_fuzz_config(hang) };
    assert_eq!(fuzz(&config, &()).groups[0].finding.failure.kind(), FindingKind::Timeout);
}
