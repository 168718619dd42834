//! Differential test of deductive verification: no execution fails at a property that it proves.
//!
//! A program is a case of the deduction suite with a few random edits, or is generated. Most edits
//! break an invariant, so an unsound rule soon proves something false. `IMP_SEEDS` sets the number
//! of programs, and `IMP_FIRST_SEED` the first seed.

use fastrand::Rng;
use imp_opt::check::{Options, Proof, Property, PropertyKind, Report, Verdict, check};
use imp_opt::interp::reference::{Stepper, prove_nontermination};
use imp_opt::interp::{BufferedIo, ExitStatus, Limits};
use imp_opt::ir::{Const, IBig, Module};
use imp_opt::prover::absint::Domain;
use imp_opt::{Language, Source};
use imp_testsuite::{invariants, read_seed_range};

const PROGRAM_COUNT: u64 = 100;
const EXECUTIONS_PER_PROGRAM: usize = 60;

/// Each token of a group may be replaced by another.
const TOKEN_GROUPS: [&[&str]; 7] = [
    &["<", "<=", ">", ">=", "!=", "="],
    &["+", "-", "*"],
    &["+=", "-=", "*=", ":="],
    &["0", "1", "2", "3", "-1"],
    &["&&", "||", "==>"],
    &["and", "or"],
    &["forall", "exists"],
];

#[test]
fn executions_satisfy_deduced_properties() {
    let cases = invariants::load_cases("deduction");
    let seeds = read_seed_range(PROGRAM_COUNT);
    let seed_count = seeds.end - seeds.start;
    let (mut proof_count, mut failure_count) = (0, 0);
    for seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let (text, module) = loop {
            let text = match seed % 3 {
                0 => generate_array_program(&mut rng),
                _ => mutate_program(&cases[rng.usize(..cases.len())].text, &mut rng),
            };
            if let Ok(module) = Source::new("test", &text, Language::Imp).lower(&[])
                && module.main().is_some()
            {
                break (text, module);
            }
        };
        let mut options = Options {
            allow_concrete_execution: false,
            cross_check_proofs: seed % 4 == 0,
            ..Options::default()
        };
        options.analysis.termination = text.contains("decreases");
        // Weak invariants leave more to deduction.
        if rng.bool() {
            options.analysis.domain = Domain::Signs;
        }
        let report = check(&module, &options).unwrap();
        let is_contradicted =
            |it: &Property| matches!(&it.verdict, Verdict::Refuted(it) if it.contradicts_proof);
        assert!(!report.properties.iter().any(is_contradicted), "{text}\nseed {seed}: {report:?}");
        let verdicts = report.properties.iter().map(|property| &property.verdict);
        proof_count +=
            verdicts.filter(|it| matches!(it, Verdict::Proved(Proof::Induction(_)))).count() as u64;
        let mut has_failure = false;
        for _ in 0..EXECUTIONS_PER_PROGRAM {
            has_failure |= verify_execution(&module, &report, &mut rng)
                .unwrap_or_else(|error| panic!("{text}\nseed {seed}: {error}"));
        }
        failure_count += u64::from(has_failure);
    }
    println!("{seed_count} programs, {failure_count} that fail, {proof_count} deduced properties");
    assert!(proof_count > seed_count / 2 && failure_count > seed_count / 4);
}

/// Runs `module` on a random input. Returns whether the run fails, or an error if it contradicts
/// `report`.
fn verify_execution(module: &Module, report: &Report, rng: &mut Rng) -> Result<bool, String> {
    let range = [-2..=3, 0..=2, 0..=6, -9..=9, 0..=50][rng.usize(..5)].clone();
    let param_count = module.funcs[module.main().unwrap()].params.len();
    let mut generate =
        |count| -> Vec<IBig> { (0..count).map(|_| rng.i64(range.clone()).into()).collect() };
    let args: Vec<_> = generate(param_count).into_iter().map(Const::Int).collect();
    let (reads, nondets) = (generate(50), generate(12));
    let input = format!("{args:?}, reading {reads:?}, with choices {nondets:?}");
    let mut io = BufferedIo::new(reads, nondets);
    let limits = Limits { steps: 2_000, work: 100_000, ..Limits::default() };
    let mut termination = report
        .properties
        .iter()
        .filter(|it| !matches!(it.kind, PropertyKind::Safety(..)))
        .peekable();
    if termination.peek().is_some()
        && termination.all(|property| property.verdict.holds())
        && prove_nontermination(module, &args, &mut io.clone(), &limits)
    {
        return Err(format!("termination is proved, but a state repeats on {input}"));
    }
    let mut stepper = Stepper::for_main(module, &args, &mut io, &limits);
    let outcome = std::iter::repeat_with(|| stepper.step_with_outcome()).flatten().next().unwrap();
    if !matches!(outcome.status, ExitStatus::Failed(_)) {
        return Ok(false);
    }
    let (func, (block, index)) = (stepper.func(), stepper.program_point());
    let inst = module.funcs[func][block].insts[index];
    let mut proved = report.properties.iter().filter(|it| it.func == func && it.verdict.holds());
    match proved.find(|it| matches!(it.kind, PropertyKind::Safety(_, own, _) if own == inst)) {
        Some(property) => Err(format!("{property:?} fails on {input}")),
        None => Ok(true),
    }
}

/// Returns `text` with one or two tokens replaced, or a line deleted or repeated.
fn mutate_program(text: &str, rng: &mut Rng) -> String {
    let spaced = text.replace('[', "[ ").replace(']', " ]").replace(')', " )").replace(';', " ;");
    let mut lines: Vec<Vec<&str>> =
        spaced.lines().map(|line| line.split_whitespace().collect()).collect();
    let is_variable = |word: &&str| word.len() == 1 && word.starts_with(char::is_alphabetic);
    let variables: Vec<_> = spaced.split_whitespace().filter(is_variable).collect();
    let mut edit_count = rng.usize(1..=2);
    while edit_count > 0 {
        let line_index = rng.usize(..lines.len());
        let line = &mut lines[line_index];
        let Some(word) = rng.choice(line.iter_mut()) else { continue };
        let group =
            TOKEN_GROUPS.into_iter().chain([&variables[..]]).find(|group| group.contains(word));
        match (rng.u8(..12), group) {
            (0, _) => line.clear(),
            (1, _) => lines.insert(line_index, lines[line_index].clone()),
            (_, Some(group)) => *word = rng.choice(group).unwrap(),
            (_, None) => continue,
        }
        edit_count -= 1;
    }
    let lines: Vec<_> = lines.iter().map(|words| words.join(" ")).collect();
    lines.join("\n").replace("[ ", "[")
}

/// Returns a program that stores to arrays that may alias, in loops, branches and recursive calls,
/// and asserts random properties of their elements.
fn generate_array_program(rng: &mut Rng) -> String {
    let mut text = "global g\nglobal int[] shared\n".to_owned();
    let recursion =
        ["", "if n > 0 { g += f(b, a, n - 1, x) }", "if n > 0 { x := f(a, a, n - 1, x + 1) }"];
    text += &format!(
        "fun f(int[] a, int[] b, n, x) requires len(a) = 4 && len(b) = 4 {{\n{}\n",
        generate_statement(rng, 1, "1")
    );
    text += &format!(
        "{}\n{}\nreturn {} }}\n",
        rng.choice(recursion).unwrap(),
        generate_statement(rng, 0, "2"),
        generate_value(rng, "0")
    );
    text += "assume 0 <= n and n < 4\na := array(4); b := [1, x, 2, 3]; shared := array(4); rows := [a, b]\n";
    let aliasing = [
        "",
        "",
        "b := a",
        "if x > 0 { b := a }",
        "shared := a",
        "b := rows[n % 2]",
        "x := f(a, b, n, x)",
        "g := f(b, b, n, x)",
    ];
    for _ in 0..rng.usize(2..6) {
        text +=
            &format!("{}\n{}\n", rng.choice(aliasing).unwrap(), generate_statement(rng, 2, "n"));
    }
    text
}

fn generate_value(rng: &mut Rng, index: &str) -> String {
    let array = rng.choice(["a", "a", "b", "shared"]).unwrap();
    match rng.u8(..8) {
        0..3 => format!("{array}[{}]", rng.choice([index, index, "n", "0", "3 - n"]).unwrap()),
        3 => format!("{array}[{index}] + 1"),
        _ => rng.choice([index, "0", "0", "1", "x", "g", "nondet()"]).unwrap().to_owned(),
    }
}

/// Returns a statement nested at most `depth` deep, in which `index` is a valid index.
fn generate_statement(rng: &mut Rng, depth: usize, index: &str) -> String {
    let generate_comparison = |rng: &mut Rng, index: &str| {
        let operator = rng.choice(["=", "<=", ">=", ">=", "!="]).unwrap();
        format!("{} {operator} {}", generate_value(rng, index), generate_value(rng, index))
    };
    let generate_condition = |rng: &mut Rng| match rng.u8(..4) {
        0 => format!("forall k :: 0 <= k < {index} ==> {}", generate_comparison(rng, "k")),
        1 => format!("exists k :: 0 <= k <= {index} && {}", generate_comparison(rng, "k")),
        _ => generate_comparison(rng, index),
    };
    let counter = format!("i{depth}");
    let generate_body = |rng: &mut Rng, index: &str| {
        let statements: Vec<_> =
            (0..rng.usize(1..3)).map(|_| generate_statement(rng, depth - 1, index)).collect();
        statements.join("; ")
    };
    match rng.u8(..if depth == 0 { 7 } else { 12 }) {
        0..3 => format!(
            "{}[{index}] := {}",
            rng.choice(["a", "a", "b", "shared"]).unwrap(),
            generate_value(rng, index)
        ),
        3 => format!("{} := {}", rng.choice(["x", "g"]).unwrap(), generate_value(rng, index)),
        4 | 5 => format!("assert {}", generate_condition(rng)),
        6 => format!("assume {}", generate_condition(rng)),
        7 => format!(
            "if {} {{ {} }} else {{ {} }}",
            generate_condition(rng),
            generate_body(rng, index),
            generate_body(rng, index)
        ),
        8 => format!(
            "for (var {counter} := 3; {counter} >= n; {counter}--) {{ {} }}",
            generate_body(rng, &counter)
        ),
        9 => format!(
            "{counter} := -1; while {counter} < n {{ {counter}++; {}; if {} {{ break }} }}",
            generate_body(rng, &counter),
            generate_comparison(rng, &counter)
        ),
        _ => format!(
            "for {counter} := 0 to {} {{ {} }}",
            rng.choice(["n", "3"]).unwrap(),
            generate_body(rng, &counter)
        ),
    }
}
