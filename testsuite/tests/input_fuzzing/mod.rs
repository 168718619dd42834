//! Mutation-based fuzzing of the front ends. Each must either reject a mutant with a diagnostic, or
//! produce a module that the optimiser, the analyses and the checker can process.
//!
//! `IMP_SEEDS` sets the number of mutants per language, and `IMP_FIRST_SEED` the first seed.

mod mutator;

use std::fs;
use std::panic::{UnwindSafe, catch_unwind};

use clap::ValueEnum;
use fastrand::Rng;
use imp_opt::analyze::{self, Analysis};
use imp_opt::frontend::bril::{self, BrilFormat, NamingMode};
use imp_opt::generate::{self, Feature, ProgramSize};
use imp_opt::html::{Recorder, render_check_page};
use imp_opt::interp::Limits;
use imp_opt::ir::{self, Module};
use imp_opt::passes::{Pass, Pipeline, PipelineOptions};
use imp_opt::{
    CheckFormatter, Format, Language, Options, Source, check, optimise, validate, write_dot,
};
use imp_testsuite::{list_files, lower_source, read_seed_range, resolve_project_path};

/// The number of programs that each generator contributes to a seed corpus.
const GENERATED_PROGRAM_COUNT: u64 = 10;

/// The minimum number of mutants per language on which validation must compare complete runs. Many
/// mutants have undefined behaviour or loop forever, so this can take additional seeds.
const MIN_COMPARED_COUNT: usize = 2;
/// The maximum number of additional seeds that are tried to reach [`MIN_COMPARED_COUNT`].
const MAX_EXTRA_SEED_COUNT: u64 = 100;

#[test]
fn mutants_are_rejected_with_diagnostic_or_well_formed() {
    for &language in Language::value_variants() {
        let corpus = build_seed_corpus(language);
        let mut accepted_count = 0;
        let mut rejected_count = 0;
        for seed in read_seed_range(100) {
            let mutant = generate_mutant(language, &corpus, seed, 3, |_| true);
            if run_with_context(&mutant, seed, || check_front_end(&mutant)) {
                accepted_count += 1;
            } else {
                rejected_count += 1;
            }
        }
        assert!(accepted_count > 0, "{language:?}: every mutant was rejected");
        assert!(rejected_count > 0, "{language:?}: every mutant was accepted");
    }
}

#[test]
fn accepted_mutants_can_be_optimised_analysed_and_checked() {
    for &language in Language::value_variants() {
        let corpus = build_seed_corpus(language);
        let mut compared_count = 0;
        let seeds = read_seed_range(4);
        for seed in seeds.start..seeds.end + MAX_EXTRA_SEED_COUNT {
            if seed >= seeds.end && compared_count >= MIN_COMPARED_COUNT {
                break;
            }
            // Only mutations that keep the program valid accumulate: one error would mask the rest.
            let mutant =
                generate_mutant(language, &corpus, seed, 40, |source| source.lower(&[]).is_ok());
            let was_compared = run_with_context(&mutant, seed, || exercise_module(&mutant, seed));
            if was_compared && !corpus.iter().any(|original| original == mutant.text()) {
                compared_count += 1;
            }
        }
        assert!(compared_count >= MIN_COMPARED_COUNT, "{language:?}: {compared_count} compared");
    }
}

/// Runs `test`. If it panics, reports `seed` and the text of `mutant`.
fn run_with_context<T>(mutant: &Source, seed: u64, test: impl FnOnce() -> T + UnwindSafe) -> T {
    catch_unwind(test).unwrap_or_else(|_| panic!("seed {seed}:\n{}", mutant.text()))
}

/// Returns the programs to mutate: the project's own in `language`, and some generated ones.
fn build_seed_corpus(language: Language) -> Vec<String> {
    let read_files = |directory, extension| {
        let paths = list_files(&resolve_project_path(directory), extension).into_iter();
        paths.map(|path| fs::read_to_string(path).unwrap())
    };
    let lower_corpus = |language| {
        let texts = build_seed_corpus(language).into_iter();
        texts.map(move |text| lower_source(&Source::new("", text, language)))
    };
    let seeds = 0..GENERATED_PROGRAM_COUNT;
    match language {
        Language::Imp => read_files("examples", "imp").chain(seeds.map(generate::imp)).collect(),
        Language::Lc => read_files("examples", "lc").collect(),
        Language::Bril => {
            let generated =
                seeds.map(|seed| generate::bril(seed, Feature::ALL, ProgramSize::Small));
            read_files("examples", "bril").chain(generated).collect()
        }
        Language::Json => lower_corpus(Language::Bril)
            .map(|module| {
                bril::write_module(&module, BrilFormat::Json, NamingMode::Original).unwrap()
            })
            .collect(),
        Language::Ir => {
            let file_tests = read_files("testsuite/filetests", "ir")
                .map(|text| text.split("// becomes").next().unwrap().to_owned());
            let modules =
                lower_corpus(Language::Imp).chain(seeds.map(crate::tagged::generate_module));
            file_tests.chain(modules.map(format_in_ssa_form)).collect()
        }
    }
}

fn format_in_ssa_form(mut module: Module) -> String {
    let ssa_construction = Pass::named("ssa").unwrap().clone();
    Pipeline::of([ssa_construction]).run(&mut module, PipelineOptions::default()).unwrap();
    module.to_string()
}

/// Returns a program of `corpus` after up to `max_mutation_count` mutations. A mutation whose
/// result does not satisfy `predicate` is discarded.
fn generate_mutant(
    language: Language,
    corpus: &[String],
    seed: u64,
    max_mutation_count: usize,
    predicate: fn(&Source) -> bool,
) -> Source {
    let mut rng = Rng::with_seed(seed);
    let mut mutant = Source::new("mutant", rng.choice(corpus).unwrap(), language);
    for _ in 0..rng.usize(1..=max_mutation_count) {
        let donor = rng.choice(corpus).unwrap();
        let text = mutator::mutate_text(&mut rng, mutant.text(), donor);
        let candidate = Source::new("mutant", text, language);
        if predicate(&candidate) {
            mutant = candidate;
        }
    }
    mutant
}

/// Returns whether the front end accepts `source`. Asserts that an accepted program verifies and
/// round-trips through the text format, and that a rejected one has diagnostics.
fn check_front_end(source: &Source) -> bool {
    match source.lower(&[]) {
        Ok(module) => {
            ir::verify(&module).unwrap();
            let text = module.to_string();
            assert_eq!(ir::text::parse(&text).unwrap().to_string(), text);
            true
        }
        Err(errors) => {
            assert!(!errors.is_empty(), "rejected without a diagnostic");
            for error in &errors {
                assert!(!error.message.is_empty() && source.render(error).contains("error"));
            }
            false
        }
    }
}

/// Optimises, analyses and, for a quarter of the seeds, checks the valid program `source`. Returns
/// whether validation compared any runs.
fn exercise_module(source: &Source, seed: u64) -> bool {
    let mut rng = Rng::with_seed(seed);
    let module = lower_source(source);
    assert!(write_dot(&module).starts_with("digraph"));
    let was_compared = optimise_and_validate(source, &module, &mut rng);
    run_random_analysis(source, &module, &mut rng);
    if source.language == Language::Imp {
        analyze::analyze_types(source).unwrap();
    }
    if rng.u8(..4) == 0 {
        assert_proofs_are_sound(source, &module, rng.bool());
    }
    was_compared
}

fn run_random_analysis(source: &Source, module: &Module, rng: &mut Rng) {
    // The type analysis takes a source file, not a module.
    let mut analyses = Analysis::value_variants().to_vec();
    analyses.retain(|&analysis| analysis != Analysis::Types);
    let analysis = rng.choice(analyses).unwrap();
    // An error means that the table exceeds the size limit.
    if let Ok(report) =
        analyze::analyze(module, analysis, rng.bool(), &|span| source.find_line_number(span))
    {
        assert!(module.funcs.is_empty() || !report.to_string().is_empty());
    }
}

/// Runs a random pipeline, emits the result in a random format, and validates it on both engines.
/// Returns whether validation compared any runs.
fn optimise_and_validate(source: &Source, module: &Module, rng: &mut Rng) -> bool {
    let pipeline = match rng.u8(..6) {
        0 => Pipeline::default(),
        1 => Pipeline::textbook(),
        2 => Pipeline::of((0..12).map(|_| rng.choice(Pass::all()).unwrap().clone())),
        _ => Pipeline::full(),
    };
    let limits = Limits { steps: 20_000, work: 200_000, ..Limits::default() };
    let validation = validate::Options {
        random_input_count: 4,
        cross_check_engines: true,
        limits,
        ..Default::default()
    };
    let format = match source.language {
        Language::Ir => rng.choice([Format::Ir, Format::Ir, Format::Bril, Format::Json]).unwrap(),
        language => Format::from_language(language),
    };
    let options = Options {
        validation: Some(validation),
        verify_each: true,
        remarks: true,
        ..Options::new(pipeline).with_output_format(source, format)
    };
    let mut recorder = None;
    if rng.u8(..16) == 0 {
        recorder = Some(Recorder::new(source, module, &options).unwrap());
    }
    let result = optimise(
        module,
        &options,
        Some(&mut |snapshot| {
            if let Some(recorder) = &mut recorder {
                recorder.record_pass(snapshot);
            }
        }),
    );
    let optimised = result.unwrap_or_else(|finding| panic!("{}", finding.describe(module)));
    if let Some(recorder) = recorder {
        assert!(recorder.render_page(Ok(&optimised)).contains("</html>"));
    }
    match optimised.output.unwrap() {
        Ok(text) if format == Format::Ir => {
            ir::text::parse(&text).unwrap();
        }
        Ok(_) => {}
        // Only a program in another language may be inexpressible in Bril.
        Err(error) => assert!(!source.language.is_bril(), "{}", source.render(&error)),
    }
    optimised.validation.is_some_and(|validation| validation.verdict == validate::Verdict::Same)
}

/// Asserts that the concolic search finds no counterexample to a property that `check` proves.
fn assert_proofs_are_sound(source: &Source, module: &Module, checks_termination: bool) {
    let mut options = check::Options { cross_check_proofs: true, ..Default::default() };
    options.analysis.termination = checks_termination;
    options.analysis.budget = 4_000_000;
    let Ok(report) = check::check(module, &options) else {
        assert_eq!(module.main(), None);
        return;
    };
    let formatter = CheckFormatter { source, module, program_args: Vec::new() };
    let text = formatter.format_text(&report, false);
    for property in &report.properties {
        if let check::Verdict::Refuted(refutation) = &property.verdict {
            assert!(!refutation.contradicts_proof, "{text}");
        }
    }
    assert!(render_check_page(&formatter, &report).contains("</html>"));
}
