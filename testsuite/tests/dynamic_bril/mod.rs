//! Desugared Bril has the output, errors and instruction count of a direct interpreter, and
//! optimisation preserves its output.

mod generate;
mod model;

use fastrand::Rng;
use imp_opt::interp::{Engine, ExitStatus};
use imp_opt::ir::{Module, verify};
use imp_opt::passes::Pipeline;
use imp_opt::{Format, Language, Options, Source, optimise};
use imp_testsuite::{lower_source, read_seed_range, run_module};
use model::{Model, Value};

const PROGRAM_COUNT: u64 = 600;

/// One program in this many is also optimised.
const OPTIMISATION_INTERVAL: u64 = 5;

/// Compares `module` with the model of `items` on four inputs, and returns the number on which it
/// terminates normally. Optimised code has another count, and need not report errors.
fn compare_with_model(items: &[String], module: &Module, is_optimised: bool) -> u64 {
    let mut finished_count = 0;
    for (c, d) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut model = Model::default();
        let args = [("n", Value::Int(5)), ("c", Value::Bool(c)), ("d", Value::Bool(d))];
        let has_finished = model.run(items, args.into()).is_some();
        finished_count += u64::from(has_finished);
        if is_optimised && !has_finished {
            continue;
        }
        let input = Language::Bril.parse_input(module, &["5".into(), c.to_string(), d.to_string()]);
        for engine in [Engine::Reference, Engine::Fast] {
            let behaviour = run_module(module, engine, input.as_ref().unwrap());
            let context = || format!("c={c} d={d}\n{}{module}", generate::format_program(items));
            assert_eq!(String::from_utf8_lossy(&behaviour.output), model.output, "{}", context());
            let outcome = behaviour.outcome;
            assert_eq!(outcome.status == ExitStatus::Finished, has_finished, "{}", context());
            if has_finished && !is_optimised {
                assert_eq!(outcome.executed, model.executed, "{}", context());
            }
        }
    }
    finished_count
}

/// Returns the module for the Bril text that `pipeline` emits for `source`.
fn optimise_and_reparse(source: &Source, module: &Module, pipeline: Pipeline) -> Module {
    let options = Options { verify_each: true, ..Options::new(pipeline) };
    let optimised = optimise(module, &options.with_output_format(source, Format::Bril), None)
        .unwrap_or_else(|finding| panic!("{}{}", source.text(), finding.describe(module)));
    lower_source(&Source::new("emitted", optimised.output.unwrap().unwrap(), Language::Bril))
}

#[test]
fn dynamic_bril_matches_direct_interpreter() {
    let seeds = read_seed_range(PROGRAM_COUNT);
    let mut finished_count = 0;
    for seed in seeds.clone() {
        let items = generate::generate_items(&mut Rng::with_seed(seed));
        let source = Source::new("generated", generate::format_program(&items), Language::Bril);
        let module = match source.lower(&[]) {
            Ok(module) => module,
            Err(errors) => {
                // Only a program that fails on every input may be rejected.
                let mut model = Model::default();
                let args =
                    [("n", Value::Int(5)), ("c", Value::Bool(true)), ("d", Value::Bool(true))];
                assert_eq!(model.run(&items, args.into()), None, "{}{errors:?}", source.text());
                continue;
            }
        };
        assert_eq!(verify(&module), Ok(()), "{}", source.text());
        finished_count += compare_with_model(&items, &module, false);
        if seed % OPTIMISATION_INTERVAL == 0 {
            for pipeline in [Pipeline::default(), Pipeline::textbook(), Pipeline::full()] {
                let is_optimised = !pipeline.is_empty();
                let emitted = optimise_and_reparse(&source, &module, pipeline);
                compare_with_model(&items, &emitted, is_optimised);
            }
        }
    }
    assert!(
        finished_count > (seeds.end - seeds.start) / 2,
        "only {finished_count} runs terminated normally"
    );
}
