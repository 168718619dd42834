//! Writing a program as IMP, and reading that back, preserves its inputs and its behaviour.
//!
//! `IMP_SEEDS` sets the number of programs in each test, and `IMP_FIRST_SEED` the first seed.

use std::ops::ControlFlow;

use fastrand::Rng;
use imp_opt::frontend::imp;
use imp_opt::interp::list_main_parameters;
use imp_opt::ir::{Cfg, Dominators, Module};
use imp_opt::passes::{PassEvent, Pipeline, PipelineOptions};
use imp_opt::validate::{self, Baseline, ComparisonMode, Verdict};
use imp_opt::{generate, write_imp};
use imp_testsuite::{list_files, lower_imp, read_seed_range, resolve_project_path};
use rayon::prelude::*;

/// The default number of generated programs that are written at each level.
const PROGRAM_COUNT: u64 = 50;

fn list_levels() -> [(&'static str, Pipeline); 4] {
    [
        ("-O0", Pipeline::default()),
        ("-O1", Pipeline::textbook()),
        ("-Os", Pipeline::for_size()),
        ("-O", Pipeline::full()),
    ]
}

fn is_reducible(module: &Module) -> bool {
    module.funcs.values().all(|func| {
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(func, &cfg);
        cfg.reverse_postorder().iter().all(|&block| {
            cfg.predecessors(block).iter().all(|&source| {
                cfg.rpo_index(source) < cfg.rpo_index(block) || dominators.dominates(block, source)
            })
        })
    })
}

/// Asserts that `module`, written as IMP, behaves as `original`, which `baseline` has run. Returns
/// the text.
fn assert_round_trip(
    original: &Module,
    baseline: &Baseline,
    module: &Module,
    source: Option<&str>,
    context: &str,
) -> String {
    let text = write_imp(module, source).unwrap_or_else(|error| panic!("{context}: {error}"));
    let read_back = lower_imp(&text);
    assert_eq!(list_main_parameters(&read_back), list_main_parameters(original), "{context}");
    assert!(!text.contains("goto L") || !is_reducible(module), "{context}: needless goto\n{text}");
    let validation = baseline.compare(&read_back, ComparisonMode::Strict).unwrap();
    if let Verdict::Differs(difference) = validation.verdict {
        panic!("{context}: {}\n{text}", difference.describe(original, ["original", "written"]));
    }
    text
}

/// Asserts that `source` round-trips at each level, with its annotations if `uses_annotations`.
fn assert_round_trip_at_each_level(source: &str, uses_annotations: bool, name: &str) {
    let original = lower_imp(source);
    let options = validate::Options::default();
    let baseline = Baseline::new(&original, &options).unwrap();
    for (level, pipeline) in list_levels() {
        let mut module = original.clone();
        pipeline.run(&mut module, PipelineOptions::default()).unwrap();
        let context = format!("{name} at {level}");
        let annotations = uses_annotations.then_some(source);
        let text = assert_round_trip(&original, &baseline, &module, annotations, &context);
        let may_have_goto = level == "-O" || source.contains("goto");
        assert!(may_have_goto || !text.contains("goto L"), "{context}: goto\n{text}");
    }
}

#[test]
fn examples_round_trip_at_each_level() {
    let paths = list_files(&resolve_project_path("examples"), "imp");
    assert!(paths.len() > 10);
    for path in paths {
        let source = std::fs::read_to_string(&path).unwrap();
        for uses_annotations in [true, false] {
            assert_round_trip_at_each_level(&source, uses_annotations, &path.to_string_lossy());
        }
    }
}

/// Returns `source` with `skip` for each `print`, so that its output is its result variables.
fn remove_prints(source: &str) -> String {
    let mut parts = source.split("print(");
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        text += "skip";
        text += &part[part.find(';').expect("a generated statement ends in `;`")..];
    }
    text
}

#[test]
fn generated_programs_round_trip_at_each_level() {
    read_seed_range(PROGRAM_COUNT).into_par_iter().for_each(|seed| {
        let mut source = generate::imp(seed);
        let without_prints = remove_prints(&source);
        // Without its `print`, a variable of a function may be rejected as ambiguous.
        if seed % 3 == 0 && imp::lower(&without_prints, &imp::Options::default()).is_ok() {
            source = without_prints;
        }
        assert_round_trip_at_each_level(&source, seed % 4 != 0, &format!("seed {seed}"));
    });
}

/// Returns a random sequence of statements that may jump to `enclosing_labels` and to its own.
fn generate_jumps(
    rng: &mut Rng,
    enclosing_labels: &[usize],
    label_count: &mut usize,
    depth: usize,
    jumps_backward: bool,
) -> String {
    let own_labels = *label_count..*label_count + rng.usize(1..=12 >> depth);
    *label_count = own_labels.end;
    let mut text = String::new();
    for label in own_labels.clone() {
        let first_target = if jumps_backward { own_labels.start } else { label + 1 };
        let targets: Vec<usize> =
            enclosing_labels.iter().copied().chain(first_target..own_labels.end).collect();
        let jump =
            rng.choice(&targets).map_or("halt".to_owned(), |target| format!("goto L{target}"));
        let statement = match rng.u8(..if depth < 3 { 8 } else { 4 }) {
            0 => format!("x := x * 3 % 101 + {label}; print x, x - 1, x - 2, x - 3, x - 4, x - 5"),
            1 => format!("x := x + {label}; if x % 2 == 0 {{ {jump} }}"),
            2 => format!("if nondet() % 3 == 0 {{ {jump} }}"),
            3 => format!("if nondet() % 3 == 0 {{ print {label}; {jump} }}"),
            kind => {
                let mut generate_body =
                    || generate_jumps(rng, &targets, label_count, depth + 1, jumps_backward);
                let body = generate_body();
                match kind {
                    4 => format!("if nondet() > 0 {{\n{body}}}"),
                    5 => format!("if nondet() > 0 {{\n{body}}} else {{\n{}}}", generate_body()),
                    6 => format!("while nondet() > 0 {{\n{body}}}"),
                    _ => format!("repeat\n{body}until nondet() <= 0"),
                }
            }
        };
        text += &format!("L{label}: {statement}\n");
    }
    text
}

/// Forward jumps leave several loops at once and need flags. Backward ones may be irreducible.
#[test]
fn unstructured_programs_round_trip() {
    let options = validate::Options::default();
    let texts: Vec<String> = (read_seed_range(PROGRAM_COUNT).into_par_iter())
        .map(|seed| {
            let source = generate_jumps(&mut Rng::with_seed(seed), &[], &mut 0, 0, seed % 4 == 0);
            let source = source + "print x";
            if seed % 9 == 0 {
                assert_round_trip_at_each_level(&source, false, &format!("seed {seed}"));
            }
            let original = lower_imp(&source);
            let baseline = Baseline::new(&original, &options).unwrap();
            assert_round_trip(&original, &baseline, &original, None, &format!("seed {seed}"))
        })
        .collect();
    if texts.len() >= PROGRAM_COUNT as usize {
        for jump in ["goto L", "skipping := true", "if skipping == 0"] {
            assert!(texts.iter().any(|text| text.contains(jump)), "no program has `{jump}`");
        }
    }
}

/// Dumps write the program after each pass, most often in SSA form.
#[test]
fn snapshots_of_generated_programs_round_trip() {
    let seeds = read_seed_range(PROGRAM_COUNT).step_by(25);
    seeds.par_bridge().for_each(|seed| {
        let source = generate::imp(seed);
        let original = lower_imp(&source);
        let options = validate::Options::default();
        let baseline = Baseline::new(&original, &options).unwrap();
        let mut snapshot_count = 0;
        let mut observer = |event: PassEvent| {
            if event.changed {
                let context = format!("seed {seed} after {}", event.pass.name);
                assert_round_trip(&original, &baseline, event.module, Some(&source), &context);
                snapshot_count += 1;
            }
            ControlFlow::Continue(())
        };
        let pipeline_options =
            PipelineOptions { observer: Some(&mut observer), ..PipelineOptions::default() };
        Pipeline::full().run(&mut original.clone(), pipeline_options).unwrap();
        assert!(snapshot_count > 0, "seed {seed}");
    });
}
