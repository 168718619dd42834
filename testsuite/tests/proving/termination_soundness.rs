//! Differential test of `check --termination`. A program whose loops are all proved must not repeat
//! a state, have a recurrent set, or run for long. A refuted one must run until a limit.
//!
//! `IMP_SEEDS` sets the number of generated programs, and `IMP_FIRST_SEED` the first seed.

use std::io;

use fastrand::Rng;
use imp_opt::check::{Options, PropertyKind, Refutation, TestInput, Verdict, check};
use imp_opt::interp::reference::{Stepper, prove_nontermination};
use imp_opt::interp::{
    Engine, Executable, ExitStatus, Host, INFINITE_REPEAT_COUNT, Limit, Limits, Sequence,
    SequenceCursor,
};
use imp_opt::ir::{Const, IBig, Module};
use imp_opt::passes::{Pass, Pipeline, PipelineOptions};
use imp_opt::prover::absint::{ProofStatus, analyse};
use imp_testsuite::{lower_imp, read_seed_range};

use super::generate::{choose_from, generate_loop_program, generate_random_cfg};
use super::soundness::{generate_argument, to_integer};

/// The default number of generated programs.
const PROGRAM_COUNT: u64 = 200;
const EXECUTIONS_PER_PROGRAM: usize = 24;

/// The step limits of a run that looks for a repeated state, of a refuted run, and of a proved one.
const SHORT_STEPS: u64 = 3_000;
const REFUTED_STEPS: u64 = 300_000;
const PROVED_STEPS: u64 = 100_000_000;

/// A finite execution may be very long if a value exceeds this within `SHORT_STEPS`.
const MAX_SMALL_VALUE: u128 = 1_000_000;

const VARIABLES: [&str; 3] = ["x", "y", "z"];

#[test]
fn executions_agree_with_termination_verdicts() {
    let seeds = read_seed_range(PROGRAM_COUNT);
    let seed_count = seeds.end - seeds.start;
    let (mut refined_proof_count, mut recurrent_set_count, mut unknown_count) = (0, 0, 0);
    for seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let (module, has_small_constants) = generate_module(seed, &mut rng);
        let mut options = Options { deduction: None, ..Options::default() };
        options.analysis.termination = true;
        let obligations = analyse(&module, &options.analysis).termination;
        let is_refined = obligations.iter().any(|it| it.status == ProofStatus::Unknown);
        // Cross-checking is slow, so it covers only a sample of the simple proofs.
        options.cross_check_proofs = is_refined || seed % 7 == 0;
        let mut properties = check(&module, &options).unwrap().properties;
        properties.retain(|property| !matches!(property.kind, PropertyKind::Safety(..)));
        for property in &properties {
            unknown_count += u64::from(matches!(property.verdict, Verdict::Unknown));
            if let Verdict::Refuted(refutation) = &property.verdict {
                recurrent_set_count += u64::from(refutation.message.contains("recurrent set"));
                assert!(
                    is_replay_infinite(&module, refutation),
                    "{module}seed {seed}: {refutation:?}"
                );
            }
        }
        if properties.iter().all(|property| property.verdict.holds()) {
            refined_proof_count += u64::from(is_refined);
            for _ in 0..EXECUTIONS_PER_PROGRAM {
                let input = generate_input(&module, has_small_constants, &mut rng);
                let is_infinite = seems_infinite(&module, &input, has_small_constants);
                assert!(!is_infinite, "{module}seed {seed}: proved, but infinite on {input:?}");
            }
        }
    }
    println!(
        "{seed_count} programs, {refined_proof_count} proofs beyond abstract interpretation, \
         {recurrent_set_count} recurrent sets, {unknown_count} unknown"
    );
    assert!(refined_proof_count >= seed_count / 50 && recurrent_set_count >= seed_count / 10);
}

/// Supplies the streams of an input, each followed by zeros.
struct StreamHost {
    reads: SequenceCursor,
    nondets: SequenceCursor,
}

impl StreamHost {
    fn new(input: &TestInput) -> StreamHost {
        StreamHost {
            reads: input.reads.clone().into_iter(),
            nondets: input.nondets.clone().into_iter(),
        }
    }
}

impl Host for StreamHost {
    fn write(&mut self, _: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn read(&mut self) -> Option<IBig> {
        self.reads.next()
    }

    fn nondet(&mut self) -> IBig {
        self.nondets.next().unwrap_or_default()
    }

    fn nondet_phase(&self) -> Option<usize> {
        self.nondets.phase()
    }
}

fn create_limits(steps: u64) -> Limits {
    Limits { steps, work: 1_000_000 + 10 * steps, int_bits: 1 << 12, ..Limits::default() }
}

/// Returns whether the input of `refutation` runs until a limit or, if it lists only the first
/// values of `nondet`, beyond those.
fn is_replay_infinite(module: &Module, refutation: &Refutation) -> bool {
    let (input, limits) = (&refutation.input, create_limits(REFUTED_STEPS));
    let mut host = StreamHost::new(input);
    let outcome = Executable::new(module, Engine::Fast).run(&input.args, &mut host, &limits);
    let is_beyond_list = refutation.message.contains("lists only the first values")
        && host.nondets.consumed_count() > input.nondets.length();
    !refutation.contradicts_proof
        && (matches!(outcome.status, ExitStatus::Limit(_)) || is_beyond_list)
}

/// Returns whether `input` repeats a state, or runs for too long although its values start small.
fn seems_infinite(module: &Module, input: &TestInput, has_small_constants: bool) -> bool {
    let limits = create_limits(SHORT_STEPS);
    if prove_nontermination(module, &input.args, &mut StreamHost::new(input), &limits) {
        return true;
    }
    let mut host = StreamHost::new(input);
    let mut stepper = Stepper::for_main(module, &input.args, &mut host, &limits);
    let status = loop {
        let func = &module.funcs[stepper.func()];
        let is_large = |var| {
            let value = stepper.get_var(var).and_then(|value| to_integer(&value, func[var].ty));
            value.is_some_and(|value| value.unsigned_abs() > MAX_SMALL_VALUE)
        };
        if !has_small_constants || stepper.current_inst().uses().any(is_large) {
            return false;
        }
        if let Some(outcome) = stepper.step_with_outcome() {
            break outcome.status;
        }
    };
    let executable = Executable::new(module, Engine::Fast);
    let run_long =
        || executable.run(&input.args, &mut StreamHost::new(input), &create_limits(PROVED_STEPS));
    matches!(status, ExitStatus::Limit(_))
        && matches!(run_long().status, ExitStatus::Limit(Limit::Steps | Limit::Depth))
}

fn generate_input(module: &Module, is_small: bool, rng: &mut Rng) -> TestInput {
    let main = &module.funcs[module.main().unwrap()];
    let magnitude = rng.i64(1..12);
    let args = main.params.iter().map(|&param| match is_small {
        true => Const::integer(main[param].ty, rng.i64(-magnitude..=magnitude)),
        false => generate_argument(main[param].ty, rng),
    });
    let args = args.collect();
    let mut nondets = Sequence::default();
    for repeat_count in [1, INFINITE_REPEAT_COUNT] {
        let values: Vec<_> =
            (0..rng.u8(1..5)).map(|_| IBig::from(rng.i64(-magnitude..=magnitude))).collect();
        nondets.push(&values, repeat_count);
    }
    TestInput { args, nondets, ..TestInput::default() }
}

/// Returns a module, and whether all its constants are small.
fn generate_module(seed: u64, rng: &mut Rng) -> (Module, bool) {
    let (mut module, has_small_constants) = match seed % 16 {
        0 => (lower_imp(&generate_loop_program(rng)), false),
        1 | 2 => (imp_opt::ir::text::parse(&generate_random_cfg(rng)).unwrap(), false),
        _ => (lower_imp(&generate_small_loop(rng)), true),
    };
    if rng.u8(..6) == 0 {
        let to_ssa = Pipeline::of(Pass::named("ssa").cloned());
        to_ssa.run(&mut module, PipelineOptions::default()).unwrap();
    }
    (module, has_small_constants)
}

/// Returns one loop or recursion over at most three variables.
fn generate_small_loop(rng: &mut Rng) -> String {
    let variables = &VARIABLES[..rng.usize(1..=3)];
    let mut generator = LoopGenerator { rng, variables };
    let precondition = generator.generate_condition();
    let mut condition = generator.generate_comparison();
    if generator.rng.u8(..3) == 0 {
        condition += &format!(" and ({})", generator.generate_condition());
    }
    let body = generator.generate_statements(2);
    let helper = "fun next(v) { if v > 3 { return v - 1 }; return v + 2 }\n";
    match rng.u8(..8) {
        0 => format!(
            "{helper}fun f(x, y, z) {{ if {condition} {{\n{body}f(x, y, z) }} }}\nf(a, b, c)"
        ),
        1 | 2 => format!("{helper}if {precondition} {{ while {condition} {{\n{body}}} }}"),
        _ => format!("{helper}while {condition} {{\n{body}}}"),
    }
}

struct LoopGenerator<'a> {
    rng: &'a mut Rng,
    variables: &'a [&'a str],
}

impl<'a> LoopGenerator<'a> {
    fn choose_variables(&mut self) -> [&'a str; 3] {
        [(); 3].map(|()| choose_from(self.rng, self.variables))
    }

    fn generate_statements(&mut self, depth: u8) -> String {
        let count = self.rng.usize(1..=self.variables.len() + usize::from(depth == 2));
        (0..count).map(|_| self.generate_statement(depth) + "\n").collect()
    }

    fn generate_statement(&mut self, depth: u8) -> String {
        let ([a, b, c], constant) = (self.choose_variables(), self.rng.i8(-3..=3));
        match self.rng.u8(if depth == 0 { 7 } else { 0 }..36) {
            0..6 => {
                let [first, second] = [(); 2].map(|()| self.generate_statements(depth - 1));
                format!("if {} {{\n{first}}} else {{\n{second}}}", self.generate_condition())
            }
            6 => format!(
                "while {} {{\n{}}}",
                self.generate_comparison(),
                self.generate_statements(0)
            ),
            7..14 => format!("{a} += {constant}"),
            14..20 => format!("{a} {} {b} + {constant}", choose_from(self.rng, &["+=", "-="])),
            20..25 => format!("{a} := {} * {b} + {constant}", self.rng.i8(-3..=2)),
            25..27 => format!("{a} := {b} - {c} + {constant}"),
            27 => format!("{a}, {b}_ := {b} + {constant}, {a}; {b} := {b}_"),
            28 | 29 => format!("{a} := nondet(); assume {}", self.generate_comparison()),
            30 => format!("{a} := {b} {} {c}", choose_from(self.rng, &["*", "*", "/", "%"])),
            31 | 32 => format!("{a} := {b} {}", choose_from(self.rng, &["/ 2", "/ -3", "% 4"])),
            33 => format!("{a} := next({b})"),
            _ => {
                let keyword = choose_from(self.rng, &["assume", "assert"]);
                format!(
                    "{keyword} {a} {} {}",
                    choose_from(self.rng, &["<", ">", "!="]),
                    self.rng.i16(-900..900)
                )
            }
        }
    }

    fn generate_condition(&mut self) -> String {
        let [a, ..] = self.choose_variables();
        match self.rng.u8(..8) {
            0 | 1 => "nondet() > 0".into(),
            2 => format!("{a} % {} = {}", self.rng.u8(2..4), self.rng.i8(-1..2)),
            3 => format!("{} or {}", self.generate_comparison(), self.generate_comparison()),
            _ => self.generate_comparison(),
        }
    }

    fn generate_comparison(&mut self) -> String {
        let ([a, b, _], constant) = (self.choose_variables(), self.rng.i8(-4..=6));
        let comparison = choose_from(self.rng, &["<", "<=", ">", ">", ">=", "!="]);
        match self.rng.u8(..4) {
            0 if a != b => format!("{a} {comparison} {b} + {constant}"),
            1 if a != b => format!("{a} + {b} {comparison} {constant}"),
            _ => format!("{a} {comparison} {constant}"),
        }
    }
}
