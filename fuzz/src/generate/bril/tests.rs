//! Generated Bril programs are deterministic, valid and free of undefined behaviour, and most
//! terminate normally.

use std::collections::HashSet;

use imp_interp::{BufferedIo, Engine, Executable, ExitStatus, Limits, reference};
use imp_ir::{Const, Module, Type};

use super::{Feature, ProgramSize, bril};

fn generate_module(seed: u64, size: ProgramSize) -> Module {
    let source = bril(seed, Feature::ALL, size);
    imp_frontend::bril::read_text(&source)
        .unwrap_or_else(|errors| panic!("seed {seed}: {errors:?}\n{source}"))
}

/// Returns random arguments for the `main` function of `module`.
fn generate_args(module: &Module, seed: u64) -> Vec<Const> {
    const INTEGERS: [i64; 12] = [0, 1, -1, 2, 3, 4, 5, 7, -12, 100, i64::MAX, i64::MIN];
    let mut rng = fastrand::Rng::with_seed(seed);
    let main = &module.funcs[module.main().unwrap()];
    let mut args = Vec::new();
    for &param in &main.params {
        args.push(match main[param].ty {
            Type::I64 => Const::I64(rng.choice(INTEGERS).unwrap()),
            Type::F64 => Const::float(rng.choice([-0.0, 1.5, f64::NAN]).unwrap()),
            _ => Const::Bool(rng.bool()),
        });
    }
    args
}

#[test]
fn programs_are_deterministic_and_distinct_across_seeds() {
    let generate_program = |seed| bril(seed, Feature::ALL, ProgramSize::Small);
    assert_eq!(generate_program(1), generate_program(1));
    assert_eq!((0..500).map(generate_program).collect::<HashSet<_>>().len(), 500);
}

#[test]
fn feature_appears_in_some_programs_only_when_allowed() {
    let keywords = [
        (Feature::Float, "float"),
        (Feature::Mem, "ptr"),
        (Feature::Char, "char"),
        (Feature::Bitcast, "bits"),
        (Feature::Ssa, "set "),
    ];
    for (feature, keyword) in keywords {
        let count_matches = |allowed: &[Feature]| {
            (0..100)
                .filter(|&seed| bril(seed, allowed, ProgramSize::Packed).contains(keyword))
                .count()
        };
        let mut other_features = Feature::ALL.to_vec();
        other_features.retain(|&other| other != feature);
        assert_eq!(count_matches(&other_features), 0, "{feature:?}");
        assert!((3..70).contains(&count_matches(Feature::ALL)), "{feature:?}");
    }
}

#[test]
fn programs_have_no_undefined_behaviour_and_mostly_terminate() {
    let limits = Limits { steps: 50_000, ..Limits::default() };
    let create_io = || BufferedIo::new(Vec::new(), Vec::new());
    for (size, run_count) in [(ProgramSize::Small, 2000), (ProgramSize::Packed, 300)] {
        let mut normal_count = 0;
        let mut trap_count = 0;
        let mut infinite_count = 0;
        for seed in 0..run_count {
            let module = generate_module(seed, size);
            let args = generate_args(&module, seed);
            let executable = Executable::new(&module, Engine::Reference);
            match executable.run(&args, &mut create_io(), &limits).status {
                ExitStatus::Finished => normal_count += 1,
                ExitStatus::Failed(_) => trap_count += 1,
                _ if reference::prove_nontermination(&module, &args, &mut create_io(), &limits) => {
                    infinite_count += 1;
                }
                status => panic!("{size:?} seed {seed}: {status}"),
            }
        }
        assert!(normal_count > run_count * 7 / 10, "{size:?}: only {normal_count} normal exits");
        assert!(trap_count > run_count / 100, "{size:?}: only {trap_count} traps");
        assert!(infinite_count > run_count / 500, "{size:?}: only {infinite_count} infinite loops");
    }
}
