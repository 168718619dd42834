//! End-to-end tests of `imp-opt fuzz`. Most use external passes, which require Unix.
#![cfg(unix)]

use serde_json::Value;

use crate::shell::{BINARY_PATH, RunResult, Shell};

/// An external pass that miscompiles `or`.
const OR_TO_AND_PASS: &str = r#"sed 's/"or"/"and"/g'"#;

/// The renaming step of local value numbering: a variable that its block overwrites gets a fresh
/// name such as `x_1`. It is checked against the destinations, but not against the parameters.
const COLLIDING_RENAMER: &str = r#"
import itertools, json, sys
program = json.load(sys.stdin)
for func in program["functions"]:
    instrs = func["instrs"]
    used_names = {instr.get("dest") for instr in instrs}
    current_names = {}
    for index, instr in enumerate(instrs):
        if "args" in instr:
            instr["args"] = [current_names.get(arg, arg) for arg in instr["args"]]
        dest = instr.get("dest")
        current_names.pop(dest, None)
        is_in_block = lambda other: other.get("op") not in (None, "jmp", "br", "ret")
        later_instrs = itertools.takewhile(is_in_block, instrs[index + 1:])
        if dest and any(other.get("dest") == dest for other in later_instrs):
            names = (f"{dest}_{number}" for number in itertools.count(1))
            instr["dest"] = current_names[dest] = next(n for n in names if n not in used_names)
            used_names.add(instr["dest"])
json.dump(program, sys.stdout)
"#;

fn parse_findings(run: &RunResult) -> Vec<Value> {
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    report["findings"].as_array().unwrap().clone()
}

#[test]
fn correct_passes_produce_no_findings_and_no_files() {
    let shell = Shell::new();
    let run = shell.run(&["fuzz", "--count", "40", "--seed", "7"]).assert_exit_code(0);
    run.assert_stderr_contains("no finding in 40 programs (seeds 7 to 46");
    let all_features = "float,mem,char,bitcast,ssa";
    let run = shell.run(&["fuzz", "--count=15", "--pass-cmd=cat", "--features", all_features]);
    run.assert_exit_code(0).assert_stderr_contains("no finding in 15 programs");
    assert!(shell.list_directory(".").is_empty());
}

#[test]
fn miscompilation_is_reduced_and_saved_with_replay_command() {
    let shell = Shell::new();
    let args = ["fuzz", "--count=6", "--features=core", "--json", "--pass-cmd", OR_TO_AND_PASS];
    let finding = &parse_findings(&shell.run(&args).assert_exit_code(1))[0];
    assert_eq!(finding["kind"], "differs");
    assert!(finding["instructions"].as_u64().unwrap() <= 15, "{finding}");

    let replay = finding["replay"].as_str().unwrap();
    let saved = shell.read_file(finding["file"].as_str().unwrap());
    assert!(saved.contains("= or ") && saved.contains(replay), "{saved}");
    let argv = shlex::split(replay).unwrap();
    let replay_args: Vec<_> = argv[1..].iter().map(String::as_str).collect();
    shell
        .run(&replay_args)
        .assert_exit_code(1)
        .assert_stderr_contains("changed the program's behaviour");
}

#[test]
fn fresh_name_that_collides_with_a_parameter_is_found() {
    let shell = Shell::new().with_file("rename.py", COLLIDING_RENAMER);
    let args = ["fuzz", "--seed=2", "--count=8", "--json", "--pass-cmd", "python3 rename.py"];
    let finding = &parse_findings(&shell.run(&args).assert_exit_code(1))[0];
    assert!(finding["program"].as_str().unwrap().contains("_1: "), "{finding}");
    assert!(finding["instructions"].as_u64().unwrap() <= 15, "{finding}");
}

#[test]
fn frequent_bug_does_not_hide_another_with_the_same_symptom() {
    let pass = r#"sed 's/"fmul"/"fadd"/g; s/"or"/"and"/g'"#;
    let args = ["fuzz", "--count=24", "--json", "--pass-cmd", pass];
    let findings = parse_findings(&Shell::new().run(&args).assert_exit_code(1));
    for opcode in ["= fmul ", "= or "] {
        let has_opcode = |finding: &Value| finding["program"].as_str().unwrap().contains(opcode);
        assert!(findings.iter().any(has_opcode), "{opcode}: {findings:?}");
    }
}

#[test]
fn crashes_are_listed_after_miscompilations() {
    let pass = format!(
        r#"p=$(cat); case $p in *alloc*) echo no memory >&2; exit 1;; esac; echo "$p" | {OR_TO_AND_PASS}"#
    );
    let args = ["fuzz", "--count=12", "--features=mem", "--json", "--pass-cmd", &pass];
    let findings = parse_findings(&Shell::new().run(&args).assert_exit_code(1));
    let kinds: Vec<_> = findings.iter().map(|finding| finding["kind"].as_str().unwrap()).collect();
    let (last, others) = kinds.split_last().unwrap();
    assert!(*last == "crash" && !others.is_empty(), "{kinds:?}");
    assert!(others.iter().all(|&kind| kind == "differs"), "{kinds:?}");
}

#[test]
fn hanging_pass_is_reported_within_time_limit() {
    let args = ["fuzz", "--seconds=2", "--json", "--pass-cmd", "sleep 600"];
    assert_eq!(parse_findings(&Shell::new().run(&args).assert_exit_code(1))[0]["kind"], "timeout");
}

#[test]
fn built_in_passes_validate_as_external_pass() {
    let pass = format!("'{BINARY_PATH}' -q -O1 --no-validate -");
    Shell::new().run(&["fuzz", "--count=8", "--strict", "--pass-cmd", &pass]).assert_exit_code(0);
}

#[test]
fn seed_generates_same_program_with_explicit_language() {
    let show_program =
        |args: &[&str]| Shell::new().run(&[&["fuzz", "--show"], args].concat()).assert_exit_code(0);
    assert_eq!(
        show_program(&["--seed=4"]).assert_stdout_contains("@main").stdout,
        show_program(&["--seed=4", "--lang=bril"]).stdout
    );
    assert_eq!(
        show_program(&["--seed=5"]).assert_stdout_contains(":=").stdout,
        show_program(&["--seed=5", "--lang=imp"]).stdout
    );
}

#[test]
fn shown_program_has_its_arguments() {
    let programs = (0..6).map(|seed| {
        Shell::new().run(&["fuzz", "--show", "--lang=bril", &format!("--seed={seed}")]).stdout
    });
    let mut parameterised_count = 0;
    for program in programs.filter(|program| program.contains("@main(")) {
        let args = program.lines().next().unwrap().strip_prefix("# ARGS: ").unwrap();
        let signature = program.lines().find(|line| line.starts_with("@main(")).unwrap();
        assert_eq!(args.split(' ').count(), signature.matches(':').count(), "{signature}");
        parameterised_count += 1;
    }
    assert!(parameterised_count > 0);
}

#[test]
fn invalid_option_combinations_are_rejected() {
    let run_rejected =
        |args: &[&str]| Shell::new().run(&[&["fuzz"], args].concat()).assert_exit_code(2);
    run_rejected(&["--features", "floats"]).assert_stderr_contains("core, float, mem");
    run_rejected(&["--lang=imp", "--features=core"]).assert_stderr_contains("Bril extensions");
    run_rejected(&["--lang=imp", "--pass-cmd=cat"]).assert_stderr_contains("--pass-format ir");
    run_rejected(&["--count=0"]).assert_stderr_contains("--count");
}
