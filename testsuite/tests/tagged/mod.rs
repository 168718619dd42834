//! Differential testing of the passes and both engines on random IR with records, closures and
//! tail calls.

mod generate;

use imp_opt::interp::{Engine, Executable, ExitStatus, Limits};
use imp_opt::ir::{self, Module};
use imp_opt::passes::{Pass, Pipeline, PipelineOptions};
use imp_opt::validate::Behaviour;
use imp_opt::{Input, Options, optimise};
use imp_testsuite::read_seed_range;

/// The default number of generated programs in each test.
const PROGRAM_COUNT: u64 = 200;

/// Returns the random module for `seed`.
pub fn generate_module(seed: u64) -> Module {
    let text = generate::generate_program_text(seed);
    ir::text::parse(&text).unwrap_or_else(|error| panic!("{error}: {}", &text[error.span.range()]))
}

#[test]
fn passes_preserve_behaviour_of_tagged_values() {
    for seed in read_seed_range(PROGRAM_COUNT) {
        let module = generate_module(seed);
        let mut rng = fastrand::Rng::with_seed(seed);
        let random_passes = (0..30).map(|_| rng.choice(Pass::all()).unwrap().clone());
        let pipelines = [(Pipeline::full(), true), (Pipeline::of(random_passes), false)];
        for (pipeline, must_converge) in pipelines {
            let options = Options { verify_each: true, ..Options::new(pipeline) };
            let optimised = optimise(&module, &options, None).unwrap_or_else(|finding| {
                panic!("{module}seed {seed}: {}", finding.describe(&module))
            });
            let oscillating = optimised.statistics.oscillating;
            assert!(!must_converge || oscillating.is_empty(), "seed {seed}: {oscillating:?}");
        }
    }
}

#[test]
fn engines_agree_on_tagged_values() {
    let limits = Limits { steps: 50_000, work: 20_000_000, ..Limits::default() };
    let seeds = read_seed_range(PROGRAM_COUNT);
    let mut finished_count = 0;
    for seed in seeds.clone() {
        let module = generate_module(seed);
        let mut optimised = module.clone();
        Pipeline::full().run(&mut optimised, PipelineOptions::default()).unwrap();
        for module in [module, optimised] {
            let input = Input::parse(&module, &[&(seed % 5).to_string()]).unwrap();
            let [vm, reference] = [Engine::Fast, Engine::Reference].map(|engine| {
                Behaviour::from_run(&Executable::new(&module, engine), &input, &limits)
            });
            let statuses = [vm.outcome.status, reference.outcome.status];
            assert!(!matches!(statuses[1], ExitStatus::Undefined(_)), "{module}seed {seed}");
            if !statuses.iter().any(|status| matches!(status, ExitStatus::Limit(_))) {
                assert_eq!(vm, reference, "{module}seed {seed}");
            }
            finished_count += u64::from(statuses[0] == ExitStatus::Finished);
        }
    }
    assert!(finished_count > seeds.end - seeds.start, "only {finished_count} runs finished");
}
