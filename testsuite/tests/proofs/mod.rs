//! The prover never proves a pair of programs that a run distinguishes.
//!
//! These tests call [`prove_refinement`] directly, so testing cannot mask a wrong proof.

mod mutation;
mod oracle;

use std::collections::BTreeMap;

use fastrand::Rng;
use imp_opt::fuzz::FuzzConfig;
use imp_opt::ir::{self, Module, Op};
use imp_opt::passes::{Pass, Pipeline, PipelineOptions};
use imp_opt::prover::equivalence::{Budget, Outcome, Settings, prove_refinement};
use imp_opt::{Language, Options};
use imp_testsuite::injected_bugs::{INJECTED_BUGS, InjectedBug};
use imp_testsuite::pairs::{PairSuite, ProgramPair, load_pairs};
use imp_testsuite::{lower_source, read_seed_range};
use rayon::prelude::*;

use self::mutation::MUTATIONS;
use self::oracle::{Difference, Runs, generate_inputs};

/// The work budget of one proof.
const PROOF_WORK: usize = 30_000;

/// A small program gets enough work to reach the strategies for independently written programs.
const MAX_SMALL_PROGRAM_SIZE: usize = 40;
const SMALL_PROGRAM_WORK: usize = 400_000;

/// The number of inputs on which a mutant runs, and on which the output of a buggy pass runs.
const MUTANT_INPUT_COUNT: usize = 4;
const BUG_INPUT_COUNT: usize = 24;

/// Every injected bug must be exposed by one of this many generated programs.
const MAX_BUG_SEEDS: u64 = 4000;

/// Returns the generated program of `seed`. Without a `language`, the languages alternate.
fn generate_module(seed: u64, language: Option<Language>) -> Module {
    let config = FuzzConfig { language, ..FuzzConfig::new(Options::new(Pipeline::default())) };
    lower_source(&config.generate_source(seed))
}

fn run_pipeline(pipeline: &Pipeline, module: &Module) -> Module {
    let mut result = module.clone();
    pipeline.run(&mut result, PipelineOptions::default()).expect("the pipeline succeeds");
    result
}

fn is_proved(source: &Module, target: &Module, may_remove_traps: bool) -> bool {
    let settings = Settings { may_remove_traps, ..Settings::default() };
    let is_small = source.size().max(target.size()) <= MAX_SMALL_PROGRAM_SIZE;
    let work = if is_small { SMALL_PROGRAM_WORK } else { PROOF_WORK };
    let outcome = prove_refinement(source, target, &settings, &mut Budget::new(work));
    matches!(outcome, Outcome::Proved { .. })
}

/// Returns how a run distinguishes the programs, if one does. Panics if they are also proved.
fn check_pair(
    source: &Runs,
    target: &Runs,
    may_remove_traps: bool,
    context: &str,
) -> Option<Difference> {
    let (difference, input) = source.find_difference(target, may_remove_traps)?;
    let (source, target) = (source.module, target.module);
    assert!(
        !is_proved(source, target, may_remove_traps),
        "{context}: proved with may_remove_traps = {may_remove_traps}, \
         despite {difference:?} on {input:?}\n{source}\n{target}"
    );
    Some(difference)
}

/// Returns a program after up to five random passes, and after the next pass that changes it.
fn generate_step(seed: u64, rng: &mut Rng) -> Option<[Module; 2]> {
    let mut passes = Pass::all().to_vec();
    rng.shuffle(&mut passes);
    let prefix = Pipeline::of(passes.drain(..rng.usize(..6)));
    let mut original = generate_module(seed, None);
    // Frequent output makes nearly every mutant differ in its output, and so easy to reject.
    if rng.bool() {
        for func in original.funcs.values_mut() {
            func.retain_insts(|_, data| {
                !matches!(data.op, Op::Print | Op::Write) || rng.u8(..8) == 0
            });
        }
    }
    let before = run_pipeline(&prefix, &original);
    let text = before.to_string();
    let mut results = passes.into_iter().map(|pass| run_pipeline(&Pipeline::of([pass]), &before));
    let after = results.find(|after| after.to_string() != text)?;
    Some([before, after])
}

/// The results of the pairs derived from one program.
#[derive(Default)]
struct MutationResults {
    is_step_proved: bool,
    pair_count: usize,
    /// The name of the mutation and the difference, for each pair that a run distinguishes.
    distinguished: Vec<(&'static str, Difference)>,
}

/// Compares the program before a step with mutants of itself and of the step's result, each as the
/// source and as the target.
fn check_mutants(seed: u64) -> MutationResults {
    let mut rng = Rng::with_seed(!seed);
    let mut results = MutationResults::default();
    let Some([before, after]) = generate_step(seed, &mut rng) else { return results };
    results.is_step_proved = is_proved(&before, &after, false);
    let inputs = generate_inputs(&before, seed, MUTANT_INPUT_COUNT);
    let original = Runs::new(&before, &inputs);
    for (mutation, base) in MUTATIONS.iter().flat_map(|it| [(it, &before), (it, &after)]) {
        let Some(mutant) = mutation.create_mutant(base, &mut rng) else { continue };
        let mutant = Runs::new(&mutant, &inputs);
        let context = format!("seed {seed}, {}", mutation.name);
        for (source, target) in [(&original, &mutant), (&mutant, &original)] {
            results.pair_count += 1;
            let difference = check_pair(source, target, rng.u8(..4) == 0, &context);
            results.distinguished.extend(difference.map(|it| (mutation.name, it)));
        }
    }
    results
}

#[test]
fn distinguished_mutants_are_never_proved() {
    let results: Vec<_> = read_seed_range(40).into_par_iter().map(check_mutants).collect();
    let proved_count = results.iter().filter(|it| it.is_step_proved).count();
    let pair_count: usize = results.iter().map(|it| it.pair_count).sum();
    let mut mutation_counts = BTreeMap::<&str, usize>::new();
    let mut difference_counts = BTreeMap::<Difference, usize>::new();
    for &(name, difference) in results.iter().flat_map(|it| &it.distinguished) {
        *mutation_counts.entry(name).or_default() += 1;
        *difference_counts.entry(difference).or_default() += 1;
    }
    let distinguished_count: usize = mutation_counts.values().sum();
    let summary = format!(
        "{proved_count} of {} steps proved, {distinguished_count} of {pair_count} pairs \
         distinguished\n{mutation_counts:?}\n{difference_counts:?}",
        results.len()
    );
    println!("{summary}");
    assert!(proved_count * 4 > results.len() * 3, "{summary}");
    assert!(distinguished_count * 5 > pair_count, "{summary}");
    // Only about one program in 200 exposes the mutations of wrapping and NaN.
    let rare_count = if results.len() < 3000 { 2 } else { 0 };
    assert!(mutation_counts.len() + rare_count >= MUTATIONS.len(), "{summary}");
    assert_eq!(difference_counts.len(), Difference::COUNT, "{summary}");
}

/// Mutates one program of an equivalent pair, and returns whether a run then distinguishes the two.
fn check_pair_mutant(pairs: &[ProgramPair], seed: u64) -> bool {
    let mut rng = Rng::with_seed(seed);
    let pair = &pairs[rng.usize(..pairs.len())];
    let mut modules = pair.modules.each_ref();
    rng.shuffle(&mut modules);
    let mutation = &MUTATIONS[rng.usize(..MUTATIONS.len())];
    let Some(mutant) = mutation.create_mutant(modules[1], &mut rng) else { return false };
    let inputs = generate_inputs(modules[0], seed, BUG_INPUT_COUNT);
    let mut runs = [modules[0], &mutant].map(|module| Runs::new(module, &inputs));
    rng.shuffle(&mut runs);
    let context = format!("seed {seed}, {} in {}", mutation.name, pair.format_path());
    check_pair(&runs[0], &runs[1], false, &context).is_some()
}

#[test]
fn distinguished_mutants_of_equivalent_pairs_are_never_proved() {
    let (pairs, seeds) = (load_pairs(PairSuite::Equivalent), read_seed_range(60));
    let seed_count = seeds.clone().count();
    let count = seeds.into_par_iter().filter(|&seed| check_pair_mutant(&pairs, seed)).count();
    println!("{count} of {seed_count} mutants distinguished");
    assert!(count * 5 > seed_count, "{count} of {seed_count}");
}

/// What showed that the output of a buggy pass is wrong.
#[derive(Clone, Copy, PartialEq)]
enum Exposure {
    Verifier,
    Run,
}

/// Returns how the program of `seed` exposes `bug`, if it does. Panics if the step is also proved.
fn check_injected_bug(bug: &InjectedBug, seed: u64) -> Option<Exposure> {
    let prerequisites = bug.to_pipeline().without(bug.name);
    let before = run_pipeline(&prerequisites, &generate_module(seed, Some(bug.language)));
    let mut after = before.clone();
    let result =
        Pipeline::of([bug.to_pass().run_once()]).run(&mut after, PipelineOptions::default());
    // The prover requires well-formed IR.
    if result.is_err() || ir::verify(&after).is_err() {
        return Some(Exposure::Verifier);
    }
    if after.to_string() == before.to_string() {
        return None;
    }
    let inputs = generate_inputs(&before, seed, BUG_INPUT_COUNT);
    let [source, target] = [&before, &after].map(|module| Runs::new(module, &inputs));
    check_pair(&source, &target, false, &format!("seed {seed}, {}", bug.name))?;
    Some(Exposure::Run)
}

#[test]
fn exposed_injected_bugs_are_never_proved() {
    let seeds = read_seed_range(10);
    let count_exposing_runs = |bug: &InjectedBug| {
        let check_seed = |seed| check_injected_bug(bug, seed);
        let mut exposures: Vec<_> = seeds.clone().filter_map(check_seed).collect();
        if exposures.is_empty() {
            exposures.extend((seeds.end..seeds.end + MAX_BUG_SEEDS).find_map(check_seed));
        }
        assert!(!exposures.is_empty(), "no program exposed {}", bug.name);
        exposures.iter().filter(|&&exposure| exposure == Exposure::Run).count()
    };
    let run_counts: Vec<usize> = INJECTED_BUGS.par_iter().map(count_exposing_runs).collect();
    let tested_count = run_counts.iter().filter(|&&count| count > 0).count();
    let summary = format!(
        "runs exposed {tested_count} of {} bugs, on {} programs",
        INJECTED_BUGS.len(),
        run_counts.iter().sum::<usize>()
    );
    println!("{summary}");
    assert!(tested_count * 10 > INJECTED_BUGS.len() * 9, "{summary}");
}
