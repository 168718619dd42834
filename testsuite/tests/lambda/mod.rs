//! Differential tests of the λc compiler against the reference Krivine machine, with and without
//! optimisation and on both engines.

mod semantics;

use imp_opt::frontend::lambda::{self, EntryPoint};
use imp_opt::interp::{Engine, Executable, ExitStatus, Limits};
use imp_opt::ir::arith::Failure;
use imp_opt::ir::{Const, IBig, Module};
use imp_opt::passes::Pipeline;
use imp_opt::validate::Behaviour;
use imp_opt::{Input, Language, Options, Source, optimise};
use imp_testsuite::krivine::{self, Termination};
use imp_testsuite::{list_files, lower_source, read_env_u64, resolve_project_path, run_module};

/// An upper bound on the number of IR instructions executed for one machine transition.
const MAX_INSTS_PER_STEP: u64 = 100;

/// Returns the program `text`. `entry_terms` is empty to run `main`, and otherwise contains the
/// term to evaluate, or a proof and its decider.
fn make_source(text: &str, entry_terms: &[&str]) -> Source {
    let mut source = Source::new("test.lc", text, Language::Lc);
    let mut append_term = |term| source.append(Source::new("<term>", term, Language::Lc)).unwrap();
    source.lambda.entry_point = match *entry_terms {
        [term] => EntryPoint::Eval(append_term(term)),
        [proof, decider] => EntryPoint::Witness(append_term(proof), append_term(decider)),
        _ => EntryPoint::Main,
    };
    source
}

fn read_example(file_name: &str) -> String {
    std::fs::read_to_string(resolve_project_path("examples/lambda").join(file_name)).unwrap()
}

fn optimise_module(module: &Module) -> Module {
    let options = Options { validation: None, ..Options::new(Pipeline::full()) };
    let module = optimise(module, &options, None).unwrap().module;
    imp_opt::ir::verify(&module).unwrap();
    module
}

/// Runs `source` on the reference machine for at most `max_steps`, and asserts that the compiled
/// program behaves in the same way. Returns the machine's output and termination.
fn run_differential(
    mut source: Source,
    arguments: &[i64],
    max_steps: u64,
) -> (String, Termination) {
    source.lambda.argument_count = Some(arguments.len());
    let module = lower_source(&source);
    let text = source.text();
    imp_opt::ir::verify(&module).unwrap_or_else(|error| panic!("{error:?}\n{text}"));
    let arguments: Vec<IBig> = arguments.iter().map(|&n| n.into()).collect();
    let program = lambda::link_program(text, &source.lambda).unwrap();
    let (expected, termination) = krivine::run_program(&program, &arguments, max_steps);
    let input = Input { args: arguments.into_iter().map(Const::Int).collect(), ..Input::default() };
    let steps = if termination == Termination::StepLimit {
        max_steps
    } else {
        MAX_INSTS_PER_STEP * max_steps
    };
    let limits = Limits { steps, ..Limits::default() };
    for module in [optimise_module(&module), module] {
        for engine in [Engine::Fast, Engine::Reference] {
            let behaviour = Behaviour::from_run(&Executable::new(&module, engine), &input, &limits);
            let actual = String::from_utf8(behaviour.output).unwrap();
            let message =
                behaviour.outcome.error.map(|error| error.diagnostic.message).unwrap_or_default();
            let is_match = match (&termination, behaviour.outcome.status) {
                (Termination::StepLimit, ExitStatus::Limit(_)) if expected.starts_with(&actual) => {
                    true
                }
                (Termination::StepLimit, ExitStatus::Undefined(_)) => false,
                (Termination::StepLimit, _) => actual.starts_with(&expected),
                _ if actual != expected => false,
                (Termination::Stuck(name), ExitStatus::Failed(Failure::Raised)) => {
                    message.contains(name)
                }
                (Termination::DivisionByZero, ExitStatus::Failed(Failure::DivisionByZero)) => true,
                (Termination::Normal, ExitStatus::Finished) => true,
                _ => false,
            };
            assert!(
                is_match,
                "{text}\nmachine: {expected:?} {termination:?}\n{engine:?}: {actual:?} {message}"
            );
        }
    }
    (expected, termination)
}

#[test]
fn examples_match_reference_machine() {
    let paths = list_files(&resolve_project_path("examples/lambda"), "lc");
    assert!(paths.len() >= 5);
    for path in paths {
        let source = Source::read(&path, None).unwrap();
        let recorded_args = source.recorded_args().unwrap_or_default();
        let arguments: Vec<i64> = recorded_args.iter().map(|arg| arg.parse().unwrap()).collect();
        let expected = std::fs::read_to_string(path.with_extension("out")).unwrap();
        assert_eq!(
            run_differential(source, &arguments, 1_000_000),
            (expected.replace('\r', ""), Termination::Normal)
        );
    }
}

/// `IMP_LAMBDA_TERMS` sets the number of programs, and `IMP_LAMBDA_SEED` the first seed.
#[test]
fn generated_terms_match_reference_machine() {
    let first_seed = read_env_u64("IMP_LAMBDA_SEED", 0);
    let term_count = read_env_u64("IMP_LAMBDA_TERMS", 200);
    let mut output_count = 0;
    let mut stuck_count = 0;
    let mut step_limit_count = 0;
    for seed in first_seed..first_seed + term_count {
        let (text, eval_term) = krivine::generate_program(seed);
        let entry_terms = if seed % 4 == 0 { vec![eval_term.as_str()] } else { vec![] };
        let source = make_source(&text, &entry_terms);
        let (output, termination) = run_differential(source, &[seed as i64 % 7], 5_000);
        output_count += u64::from(!output.is_empty());
        stuck_count += u64::from(matches!(termination, Termination::Stuck(_)));
        step_limit_count += u64::from(termination == Termination::StepLimit);
    }
    println!(
        "{term_count} terms: {output_count} produced output, {stuck_count} got stuck, \
         {step_limit_count} reached the step limit"
    );
    assert!(output_count > term_count * 3 / 4);
    assert!(stuck_count > 0);
    assert!(step_limit_count < term_count / 10);
}

#[test]
fn tail_recursion_runs_in_constant_memory() {
    let module = lower_source(&make_source(&read_example("even-odd.lc"), &[]));
    let input = Input::parse(&module, &["3000000"]).unwrap();
    let limits = Limits { memory: 8 << 20, depth: 4, ..Limits::default() };
    for module in [optimise_module(&module), module] {
        let behaviour =
            Behaviour::from_run(&Executable::new(&module, Engine::Fast), &input, &limits);
        assert_eq!(behaviour.output, b"1\n");
        assert_eq!(behaviour.outcome.status, ExitStatus::Finished);
    }
}

#[test]
fn optimisation_removes_non_escaping_closures_and_records() {
    let text = "twice := \\f x k. f x (\\y. f y k); \
                main := \\n. twice (\\x. .mul x n) n (\\x. .print x .stop);";
    let module = lower_source(&make_source(text, &[]));
    let find_heap_ops =
        |module: &Module| ["closure", "record", "apply"].map(|op| module.to_string().contains(op));
    assert_eq!(find_heap_ops(&module), [true; 3]);
    assert_eq!(find_heap_ops(&optimise_module(&module)), [false; 3]);
}

#[test]
fn compiled_module_round_trips_through_ir_text() {
    let module = optimise_module(&lower_source(&make_source(&read_example("stream.lc"), &[])));
    let reparsed = lower_source(&Source::new("stream.ir", module.to_string(), Language::Ir));
    let output =
        run_module(&reparsed, Engine::Fast, &Input::parse(&reparsed, &["n=2"]).unwrap()).output;
    assert_eq!(output, read_example("stream.out").replace('\r', "").as_bytes());
}
