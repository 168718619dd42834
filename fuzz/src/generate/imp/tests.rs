//! Generated IMP programs are deterministic and valid, terminate, and print many values.

use std::collections::HashSet;

use imp_interp::{BufferedIo, Engine, Executable, ExitStatus, Limits};
use imp_ir::arith::Failure;
use imp_ir::{Const, IBig, Module};

use super::imp;

fn generate_module(seed: u64) -> Module {
    let source = imp(seed);
    imp_frontend::imp::lower(&source, &Default::default())
        .unwrap_or_else(|errors| panic!("seed {seed}: {errors:?}\n{source}"))
}

/// Runs the program of `seed` on a random input. Returns its exit status and output line count.
fn run_program(seed: u64) -> (ExitStatus, usize) {
    const INTEGERS: [i64; 8] = [0, 1, -1, 2, 7, -12, 100, i64::MAX];
    let limits = Limits { steps: 200_000, int_bits: 4096, depth: 32, ..Limits::default() };
    let module = generate_module(seed);
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut choose_integer = || IBig::from(rng.choice(INTEGERS).unwrap());
    let params = &module.funcs[module.main().unwrap()].params;
    let args: Vec<_> = params.iter().map(|_| Const::Int(choose_integer())).collect();
    let reads = std::iter::repeat_with(&mut choose_integer).take(16).collect();
    let nondets = std::iter::repeat_with(&mut choose_integer).take(16).collect();
    let mut io = BufferedIo::new(reads, nondets);
    let status = Executable::new(&module, Engine::Reference).run(&args, &mut io, &limits).status;
    (status, io.output.iter().filter(|&&byte| byte == b'\n').count())
}

#[test]
fn programs_are_deterministic_and_distinct_across_seeds() {
    assert_eq!(imp(1), imp(1));
    assert_eq!((0..500).map(imp).collect::<HashSet<_>>().len(), 500);
}

#[test]
fn programs_verify_and_have_bounded_size() {
    for seed in 0..1500 {
        let module = generate_module(seed);
        assert_eq!(imp_ir::verify(&module), Ok(()), "seed {seed}");
        let input_count = module.funcs[module.main().unwrap()].params.len();
        assert!((1..=3).contains(&input_count), "seed {seed} has {input_count} inputs");
        assert!((20..=125).contains(&imp(seed).lines().count()), "seed {seed}");
    }
}

#[test]
fn programs_terminate_within_limits_and_mostly_exit_normally() {
    const RUN_COUNT: usize = 2500;
    let mut statuses = Vec::new();
    let mut total_line_count = 0;
    for seed in 0..RUN_COUNT as u64 {
        let (status, line_count) = run_program(seed);
        assert!(
            !matches!(status, ExitStatus::Limit(_) | ExitStatus::Undefined(_)),
            "seed {seed}: {status}"
        );
        statuses.push(status);
        total_line_count += line_count;
    }
    let count_runs = |expected| statuses.iter().filter(|&&status| status == expected).count();
    assert!(count_runs(ExitStatus::Finished) > RUN_COUNT * 85 / 100);
    assert!(total_line_count > RUN_COUNT * 15, "only {total_line_count} lines of output");
    let traps =
        [Failure::DivisionByZero, Failure::Index, Failure::Assertion].map(ExitStatus::Failed);
    for status in traps.into_iter().chain([ExitStatus::AssumeFailed]) {
        let run_count = count_runs(status);
        assert!(run_count >= 10, "only {run_count} runs have the exit status: {status}");
    }
}
