//! Differential test of soundness: every concrete state satisfies the computed invariants, and
//! every failure occurs at an obligation that is not proved.
//!
//! `IMP_SEEDS` sets the number of generated programs, and `IMP_FIRST_SEED` the first seed.

use fastrand::Rng;
use imp_opt::generate::{Feature, ProgramSize};
use imp_opt::interp::reference::{RuntimeValue, RuntimeValueKind, Stepper, prove_nontermination};
use imp_opt::interp::{BufferedIo, ExitStatus, Limits, UndefinedBehaviour};
use imp_opt::ir::{Const, FuncId, IBig, Inst, Module, Op, Type};
use imp_opt::passes::{Pass, Pipeline, PipelineOptions};
use imp_opt::prover::absint::{
    AnalysisResult, Domain, ObligationKind, Options, ProofStatus, Variable, Widening, analyse,
};
use imp_opt::{Language, Source};
use imp_testsuite::{lower_imp, lower_source, read_seed_range};

use super::generate::{generate_integer, generate_loop_program, generate_random_cfg};
use super::generate_memory::generate_memory_program;

/// The default number of generated programs.
const PROGRAM_COUNT: u64 = 200;
const EXECUTIONS_PER_PROGRAM: usize = 8;

#[test]
fn executions_satisfy_computed_invariants() {
    let seeds = read_seed_range(PROGRAM_COUNT);
    let seed_count = seeds.end - seeds.start;
    let mut state_count = 0;
    let mut proof_count = 0;
    for seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let module = generate_module(seed, &mut rng);
        let options = generate_options(&mut rng);
        let analysis = analyse(&module, &options);
        for obligation in &analysis.obligations {
            proof_count += u64::from(obligation.status == ProofStatus::Proved);
        }
        for _ in 0..EXECUTIONS_PER_PROGRAM {
            let execution =
                verify_random_execution(&module, &analysis, options.termination, &mut rng)
                    .unwrap_or_else(|error| panic!("{module}seed {seed}, {options:?}: {error}"));
            state_count += execution.state_count;
        }
    }
    println!("{seed_count} programs, {state_count} states, {proof_count} proofs");
    assert!(state_count > 100 * seed_count && proof_count > seed_count / 2);
}

#[test]
fn memory_errors_occur_only_at_unproved_checks() {
    let seeds = read_seed_range(PROGRAM_COUNT);
    let seed_count = seeds.end - seeds.start;
    let kinds =
        [ObligationKind::Load, ObligationKind::Store, ObligationKind::Free, ObligationKind::Leak];
    let (mut proof_counts, mut error_counts) = ([0; 4], [0; 4]);
    for seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let mut module = imp_opt::ir::text::parse(&generate_memory_program(&mut rng)).unwrap();
        convert_randomly_to_ssa(&mut module, &mut rng);
        let options = generate_options(&mut rng);
        let analysis = analyse(&module, &options);
        let mut failures = Vec::new();
        for _ in 0..EXECUTIONS_PER_PROGRAM {
            let execution =
                verify_random_execution(&module, &analysis, options.termination, &mut rng)
                    .unwrap_or_else(|error| panic!("{module}seed {seed}, {options:?}: {error}"));
            failures.extend(execution.failure);
        }
        for obligation in &analysis.obligations {
            if let Some(index) = kinds.iter().position(|&kind| kind == obligation.kind) {
                proof_counts[index] += u64::from(obligation.status == ProofStatus::Proved);
                error_counts[index] +=
                    u64::from(failures.contains(&(obligation.func, obligation.inst)));
            }
        }
    }
    println!("{seed_count} programs, {kinds:?}: {proof_counts:?} proofs, {error_counts:?} errors");
    assert!(proof_counts.iter().all(|&count| count >= seed_count / 5));
    assert!(error_counts.iter().all(|&count| count >= seed_count / 50));
}

fn generate_module(seed: u64, rng: &mut Rng) -> Module {
    let mut module = match seed % 10 {
        0 => lower_imp(&imp_opt::generate::imp(seed)),
        1 => {
            let text = imp_opt::generate::bril(seed, Feature::ALL, ProgramSize::Small);
            lower_source(&Source::new("test.bril", text, Language::Bril))
        }
        2 => crate::tagged::generate_module(seed),
        3..6 => lower_imp(&generate_loop_program(rng)),
        _ => imp_opt::ir::text::parse(&generate_random_cfg(rng)).unwrap(),
    };
    convert_randomly_to_ssa(&mut module, rng);
    module
}

fn convert_randomly_to_ssa(module: &mut Module, rng: &mut Rng) {
    if rng.u8(..5) == 0 {
        let to_ssa = Pipeline::of(Pass::named("ssa").cloned());
        to_ssa.run(module, PipelineOptions::default()).unwrap();
    }
}

/// Returns random options, which include the weaker domains and budgets exhausted at any stage.
fn generate_options(rng: &mut Rng) -> Options {
    let mut options = Options {
        max_call_string_length: rng.usize(..4),
        termination: rng.bool(),
        widening: if rng.u8(..4) == 0 { Widening::Standard } else { Widening::Thresholds },
        ..Options::default()
    };
    match rng.u8(..12) {
        0 => options.domain = Domain::Signs,
        1 => options.domain = Domain::Intervals,
        2 => options.domain = Domain::Congruences,
        3..8 => options.budget >>= rng.u8(..12),
        _ => {}
    }
    options
}

struct VerifiedExecution {
    /// The number of states that were compared with the invariants.
    state_count: u64,
    /// The instruction that trapped or had undefined behaviour.
    failure: Option<(FuncId, Inst)>,
}

/// Executes `module` on a random input, and compares the state at each block entry and the exit
/// status with `analysis`.
fn verify_random_execution(
    module: &Module,
    analysis: &AnalysisResult,
    includes_termination: bool,
    rng: &mut Rng,
) -> Result<VerifiedExecution, String> {
    let main = &module.funcs[module.main().unwrap()];
    let args: Vec<_> =
        main.params.iter().map(|&var| generate_argument(main[var].ty, rng)).collect();
    let mut generate_stream = || (0..40).map(|_| IBig::from(generate_integer(rng))).collect();
    let mut io = BufferedIo::new(generate_stream(), generate_stream());
    let limits = Limits { steps: 1_500, work: 100_000, ..Limits::default() };
    let is_termination_proved = includes_termination
        && analysis.termination.iter().all(|obligation| obligation.status != ProofStatus::Unknown);
    if is_termination_proved && prove_nontermination(module, &args, &mut io.clone(), &limits) {
        return Err(format!("termination is proved, but a state repeats on {args:?}"));
    }

    let mut state_count = 0;
    let mut stepper = Stepper::for_main(module, &args, &mut io, &limits);
    let exit_status = loop {
        let func = stepper.func();
        let read_variable = |variable| match variable {
            Variable::Local(var) => to_integer(&stepper.get_var(var)?, module.funcs[func][var].ty),
            Variable::Global(id) => to_integer(&stepper.get_global(id), module.globals[id].ty),
        };
        if let (block, 0) = stepper.program_point() {
            if !analysis.is_consistent_with(func, block, read_variable) {
                return Err(format!("the invariant of {func} {block} is violated on {args:?}"));
            }
            state_count += 1;
        }
        if let Some(outcome) = stepper.step_with_outcome() {
            break outcome.status;
        }
    };

    let is_unassigned_use = exit_status == ExitStatus::Undefined(UndefinedBehaviour::Unassigned);
    let is_failure = match exit_status {
        ExitStatus::Failed(_) => stepper.current_inst().op != Op::Read,
        other => matches!(other, ExitStatus::Undefined(_)),
    };
    let func = stepper.func();
    let (block, inst_index) = stepper.program_point();
    let inst = module.funcs[func][block].insts[inst_index];
    let has_unknown_obligation = analysis.obligations.iter().any(|obligation| {
        (obligation.func, obligation.inst, obligation.status) == (func, inst, ProofStatus::Unknown)
            && matches!(obligation.kind, ObligationKind::Assigned(_)) == is_unassigned_use
    });
    if is_failure && !has_unknown_obligation {
        return Err(format!("{func} {inst} is proved safe, but {args:?} causes {exit_status:?}"));
    }
    Ok(VerifiedExecution { state_count, failure: is_failure.then_some((func, inst)) })
}

pub fn generate_argument(ty: Type, rng: &mut Rng) -> Const {
    match ty {
        Type::Int | Type::I64 => Const::integer(ty, generate_integer(rng)),
        Type::Bool => Const::Bool(rng.bool()),
        _ => Const::zero(ty),
    }
}

/// Returns the integer by which the analysis models `value`, of type `ty`.
pub fn to_integer(value: &RuntimeValue, ty: Type) -> Option<i128> {
    match ty {
        Type::Array(_) => Some(value.array_length() as i128),
        Type::Int | Type::I64 | Type::Bool | Type::Char => match value.kind() {
            RuntimeValueKind::Constant(Const::Int(value)) => value.try_into().ok(),
            RuntimeValueKind::Constant(&Const::I64(value)) => Some(value.into()),
            RuntimeValueKind::Constant(&Const::Bool(value)) => Some(value.into()),
            RuntimeValueKind::Constant(&Const::Char(value)) => Some(u32::from(value).into()),
            _ => unreachable!("a scalar is a constant of its type"),
        },
        _ => None,
    }
}
