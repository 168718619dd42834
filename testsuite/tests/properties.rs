//! Property-based tests on seeded random programs.
//!
//! `IMP_SEEDS` sets the number of programs in each test, and `IMP_FIRST_SEED` the first seed.

mod dynamic_bril;
mod input_fuzzing;
mod proofs;
mod proving;
mod scheduling;
mod tagged;

use std::collections::BTreeSet;

use imp_opt::analysis::dataflow::{DefinitionSite, UnfactoredChains};
use imp_opt::analysis::{Chains, Value};
use imp_opt::fuzz::{FuzzConfig, fuzz};
use imp_opt::interp::{self, Engine, Executable, ExitStatus, Limits};
use imp_opt::ir::{self, Cfg, Dominators, Function};
use imp_opt::passes::{Pipeline, PipelineOptions};
use imp_opt::validate::{Behaviour, Verdict};
use imp_opt::{Input, Options, generate, optimise};
use imp_testsuite::{lower_imp, read_seed_range};

/// The default number of generated IMP programs in each test.
const PROGRAM_COUNT: u64 = 400;

/// The default number of programs in the tests that also randomise the language and the pipeline.
const FUZZED_PROGRAM_COUNT: u64 = 1200;

#[test]
fn o1_preserves_behaviour_and_is_idempotent() {
    let seeds = read_seed_range(PROGRAM_COUNT);
    let mut conclusive_count = 0;
    for seed in seeds.clone() {
        let module = lower_imp(&generate::imp(seed));
        let options = Options::new(Pipeline::textbook());
        let mut optimised = optimise(&module, &options, None)
            .unwrap_or_else(|finding| panic!("seed {seed}: {}", finding.describe(&module)));
        if optimised.validation.unwrap().verdict == Verdict::Same {
            conclusive_count += 1;
        }
        let text = optimised.module.to_string();
        assert_eq!(ir::text::parse(&text).unwrap().to_string(), text, "seed {seed}");

        let mut verified = module.clone();
        let pipeline_options = PipelineOptions { verify: true, ..PipelineOptions::default() };
        options.pipeline.run(&mut verified, pipeline_options).unwrap();
        assert_eq!(verified.to_string(), text, "seed {seed}: the schedulers disagree");

        options.pipeline.run(&mut optimised.module, PipelineOptions::default()).unwrap();
        assert_eq!(optimised.module.to_string(), text, "seed {seed}: a second run changed the IR");
    }
    assert!(conclusive_count > seeds.count() * 9 / 10, "only {conclusive_count} were conclusive");
}

/// This uses the default scheduler. `scheduling` runs the same seeds with the verifier.
#[test]
fn fuzzer_reports_no_findings_for_random_pipelines() {
    let seeds = read_seed_range(FUZZED_PROGRAM_COUNT);
    let program_count = seeds.end - seeds.start;
    let options = Options::new(Pipeline::default());
    let report =
        fuzz(&FuzzConfig { randomises_pipeline: true, seeds, ..FuzzConfig::new(options) }, &());
    if let Some(group) = report.groups.first() {
        let description = group.finding.describe(&group.test_case.module);
        panic!(
            "seed {}, {:?}: {description}{}",
            group.seed,
            group.pipeline,
            group.test_case.format_with_args()
        );
    }
    let statistics = report.statistics;
    assert_eq!(statistics.program_count, program_count);
    assert_eq!(statistics.failing_count, 0);
    assert!(statistics.inconclusive_count * 50 < program_count, "{statistics:?}");
    assert!(statistics.input_count > 4 * program_count, "{statistics:?}");
}

#[test]
fn bytecode_vm_matches_reference_interpreter() {
    let limits = Limits { steps: 100_000, work: 1_000_000, ..Limits::default() };
    let mut run_count = 0;
    let mut compared_count = 0;
    let mut finished_count = 0;
    for seed in read_seed_range(PROGRAM_COUNT) {
        let module = lower_imp(&generate::imp(seed));
        let has_parameters = !interp::list_main_parameters(&module).unwrap().is_empty();
        let executables =
            [Engine::Fast, Engine::Reference].map(|engine| Executable::new(&module, engine));
        for argument in ["0", "3", "-5", "4611686018427387904"] {
            let args: &[&str] = if has_parameters { &[argument] } else { &[] };
            let mut input = Input::parse(&module, args).unwrap();
            input.reads = (1..20).map(Into::into).collect();
            let [vm, reference] = executables
                .each_ref()
                .map(|executable| Behaviour::from_run(executable, &input, &limits));
            run_count += 1;
            // The engines may detect an exhausted resource limit at different instructions.
            if [&vm, &reference]
                .iter()
                .any(|run| matches!(run.outcome.status, ExitStatus::Limit(_)))
            {
                continue;
            }
            assert_eq!(vm, reference, "seed {seed}, argument {argument}");
            compared_count += 1;
            if vm.outcome.status == ExitStatus::Finished {
                finished_count += 1;
            }
        }
    }
    assert!(compared_count > run_count * 9 / 10, "{compared_count} of {run_count} runs compared");
    assert!(finished_count > run_count / 2, "{finished_count} of {run_count} runs finished");
}

#[test]
fn factored_use_def_chains_match_reaching_definitions() {
    let seeds = read_seed_range(PROGRAM_COUNT);
    let mut merged_use_count = 0;
    for seed in seeds.clone() {
        for func in lower_imp(&generate::imp(seed)).funcs.values() {
            let cfg = Cfg::new(func);
            let chains = Chains::new(func, &cfg, &Dominators::new(func, &cfg));
            let unfactored = UnfactoredChains::new(func, &cfg);
            for &inst in cfg.reverse_postorder().iter().flat_map(|&block| &func[block].insts) {
                for (arg, value) in func[inst].args.iter().zip(chains.args(func, inst)) {
                    let Some(var) = arg.var() else { continue };
                    let definitions = collect_definitions(func, &cfg, &chains, value);
                    assert_eq!(
                        definitions,
                        unfactored.reaching_definitions(inst, var),
                        "seed {seed}"
                    );
                    if definitions.len() > 1 {
                        merged_use_count += 1;
                    }
                }
            }
        }
    }
    assert!(merged_use_count > seeds.count(), "{merged_use_count} uses had several definitions");
}

/// Returns the sorted definitions that reach `value` through any number of phis.
fn collect_definitions(
    func: &Function,
    cfg: &Cfg,
    chains: &Chains,
    value: Value,
) -> Vec<DefinitionSite> {
    let mut visited = BTreeSet::new();
    let mut definitions = BTreeSet::new();
    let mut worklist = vec![value];
    while let Some(value) = worklist.pop() {
        if !visited.insert(value) {
            continue;
        }
        match value {
            Value::Phi(phi) => worklist.extend(chains.incoming_values(func, cfg, phi)),
            Value::Inst(inst) => {
                definitions.insert(DefinitionSite::Inst(inst));
            }
            Value::Entry(_) | Value::Const(_) => {
                definitions.insert(DefinitionSite::Entry);
            }
        }
    }
    definitions.into_iter().collect()
}
