//! The pass manager's output does not depend on its scheduler or on the thread count.
//!
//! By default it runs each function through a whole sequence of function passes, in parallel on a
//! large module. With the verifier or an observer, it runs the whole module one pass at a time.

use imp_opt::fuzz::FuzzConfig;
use imp_opt::generate::{self, Feature, ProgramSize};
use imp_opt::ir::Module;
use imp_opt::passes::{Pipeline, PipelineOptions};
use imp_opt::{Language, Options, Source};
use imp_testsuite::large_programs::generate_mixed_program;
use imp_testsuite::{lower_imp, lower_source, read_seed_range};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

/// The pass manager uses a single thread on a module with fewer instructions than this.
const MIN_PARALLEL_INST_COUNT: usize = 4_000;

#[test]
fn per_function_and_per_pass_schedulers_agree() {
    let config = FuzzConfig {
        randomises_pipeline: true,
        ..FuzzConfig::new(Options::new(Pipeline::default()))
    };
    read_seed_range(crate::FUZZED_PROGRAM_COUNT).into_par_iter().for_each(|seed| {
        let source = config.generate_source(seed);
        let pipeline = config.build_options(seed, &source).pipeline;
        let [per_function, per_pass] = [false, true].map(|verify| {
            let mut module = lower_source(&source);
            let result =
                pipeline.run(&mut module, PipelineOptions { verify, ..PipelineOptions::default() });
            result.unwrap_or_else(|error| panic!("seed {seed}, {pipeline}: {error}"));
            module.to_string()
        });
        assert_eq!(per_function, per_pass, "seed {seed}, {pipeline}");
    });
}

/// The first iteration of a pipeline skips no pass and no instruction, so it finds any work that the
/// record of edits hid.
#[test]
fn skipped_passes_and_instructions_have_no_work() {
    let config = FuzzConfig::new(Options::new(Pipeline::default()));
    let cleanup: Pipeline = "[cleanup]".parse().unwrap();
    let mut cases = vec![(Pipeline::textbook(), Pipeline::textbook())];
    for passes in ["cleanup", "inline, forward, ranges", "licm, thread, pre, hoist", "rotate"] {
        let pipeline = format!("[cleanup], {passes}, [cleanup]").parse().unwrap();
        cases.push((pipeline, cleanup.clone()));
    }
    read_seed_range(crate::FUZZED_PROGRAM_COUNT).into_par_iter().for_each(|seed| {
        let original = lower_source(&config.generate_source(seed));
        for (pipeline, final_fixpoint) in &cases {
            let mut module = original.clone();
            pipeline.run(&mut module, PipelineOptions::default()).unwrap();
            let statistics = final_fixpoint.run(&mut module, PipelineOptions::default()).unwrap();
            for timing in statistics.timings {
                assert_eq!(timing.change_count, 0, "seed {seed}, {pipeline}: {}", timing.pass);
            }
        }
    });
}

#[test]
fn o1_output_is_independent_of_thread_count() {
    assert_independent_of_thread_count(&generate_large_imp_module(), &Pipeline::textbook());
    assert_independent_of_thread_count(&generate_large_bril_module(), &Pipeline::textbook());
}

#[test]
fn full_pipeline_output_is_independent_of_thread_count() {
    assert_independent_of_thread_count(&generate_large_imp_module(), &Pipeline::full());
    assert_independent_of_thread_count(&generate_large_bril_module(), &Pipeline::full());
}

fn generate_large_imp_module() -> Module {
    let function_count = 12;
    let mut text = generate_mixed_program(function_count, 400);
    // A second call site keeps each function from being inlined into `main`.
    for index in 0..function_count {
        text += &format!("work{index}(m)\n");
    }
    lower_imp(&text)
}

/// Concatenates programs from the fuzzer's generator, with a distinct prefix for the function names
/// of each. The module has no `main`, so none of its functions is dead.
fn generate_large_bril_module() -> Module {
    let mut text = String::new();
    for seed in 0..160 {
        text += &generate::bril(seed, Feature::COMMON, ProgramSize::Small)
            .replace('@', &format!("@p{seed}_"));
    }
    lower_source(&Source::new("large.bril", text, Language::Bril))
}

/// Asserts that `pipeline` produces the same IR and remarks on 1, 2 and 7 threads.
fn assert_independent_of_thread_count(original: &Module, pipeline: &Pipeline) {
    let optimise_on = |thread_count| {
        let pool = ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        let mut module = original.clone();
        let statistics = pool.install(|| {
            pipeline
                .run(&mut module, PipelineOptions { remarks: true, ..PipelineOptions::default() })
                .unwrap()
        });
        (module, format!("{:#?}", statistics.remarks))
    };
    let (expected_module, expected_remarks) = optimise_on(1);
    assert_runs_in_parallel(original);
    assert_runs_in_parallel(&expected_module);
    let expected_text = expected_module.to_string();
    assert!(expected_text != original.to_string(), "the pipeline changed nothing");

    for thread_count in [2, 7] {
        let (module, remarks) = optimise_on(thread_count);
        for (expected, actual) in
            [(&expected_text, module.to_string()), (&expected_remarks, remarks)]
        {
            assert!(
                *expected == actual,
                "1 and {thread_count} threads differ:\n{}",
                imp_opt::format_unified_diff(expected, &actual)
            );
        }
    }
}

/// Asserts that `module` is large enough for the pass manager to process its functions in parallel.
#[track_caller]
fn assert_runs_in_parallel(module: &Module) {
    let function_count = module.funcs.len();
    let inst_count = module.size();
    assert!(
        function_count > 7 && inst_count > MIN_PARALLEL_INST_COUNT,
        "only {function_count} functions and {inst_count} instructions"
    );
}
