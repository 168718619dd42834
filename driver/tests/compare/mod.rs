//! `imp-opt compare`, with `sed` scripts on Bril text as the submissions.

use serde_json::{Value, json};

use crate::shell::{RunResult, Shell, get_example_path};

/// It executes 4 instructions, of which 2 are needed. Only a generated `b` is not zero.
const SUM: &str =
    "# ARGS: 5 0\n@main(a: int, b: int) {\n  nop;\n  nop;\n  c: int = add a b;\n  print c;\n}\n";

/// It executes 4 instructions, of which 3 are needed.
const PRODUCT: &str = "@main {\n  nop;\n  a: int = const 3;\n  c: int = mul a a;\n  print c;\n}\n";

fn create_shell() -> Shell {
    Shell::new().with_file("sum.bril", SUM).with_file("product.bril", PRODUCT)
}

fn run_compare(shell: &Shell, submissions: &[&str], options: &[&str]) -> RunResult {
    let mut args = vec!["compare", "--pass-format", "bril", "sum.bril", "product.bril"];
    args.extend(submissions.iter().flat_map(|submission| ["--pass", submission]));
    shell.run(&[&args, options].concat())
}

fn parse_json(run: &RunResult) -> Value {
    serde_json::from_str(&run.stdout).unwrap()
}

#[test]
fn command_that_is_missing_for_one_program_is_graded_on_the_other() {
    for (missing, miscompiled) in [("add", "mul"), ("mul", "add")] {
        let script = format!(
            "text=$(cat)\ncase $text in *{missing}*) exit 127;; esac\n\
             echo \"$text\" | sed 's/{miscompiled}/sub/'\n"
        );
        let shell = create_shell().with_file("pass.sh", &script);
        run_compare(&shell, &["x=sh pass.sh"], &["-j1"]).assert_stdout_contains("differs");
    }
}

#[test]
fn failed_program_counts_as_one_in_the_score() {
    let submissions =
        ["idle=cat", "good=sed /nop/d", "wrong=sed '/nop/d; s/mul/add/'", "crash=exit 1"];
    let report =
        parse_json(&run_compare(&create_shell(), &submissions, &["--json"]).assert_exit_code(1));
    let ranking = report["ranking"].as_array().unwrap();
    let names: Vec<_> = ranking.iter().map(|it| it["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["imp-opt -O1", "imp-opt -O", "good", "wrong", "idle", "crash"]);
    let ranks: Vec<_> = ranking.iter().map(|it| it["rank"].as_u64().unwrap()).collect();
    assert_eq!(ranks, [1, 1, 3, 4, 5, 6]);
    for (index, key, expected, program_count) in [
        (2, "score", (0.5f64 * 0.75).sqrt(), 2),
        (3, "score", 0.5f64.sqrt(), 2),
        (3, "mean_when_same", 0.5, 1),
        (5, "score", 1.0, 2),
    ] {
        let mean = &ranking[index][key];
        assert!((mean["value"].as_f64().unwrap() - expected).abs() < 1e-9, "{mean}");
        assert_eq!(mean["programs"], program_count);
    }
    assert_eq!(ranking[5]["mean_when_same"], json!({ "value": null, "programs": 0 }));
}

#[test]
fn difference_on_recorded_arguments_is_distinguished() {
    let (shell, submissions) =
        (create_shell(), ["subtle=sed s/add/sub/", "obvious=sed 's/add/mul/'"]);
    let report = parse_json(&run_compare(&shell, &submissions, &["--json"]));
    let results = &report["programs"][0]["results"];
    assert_eq!(results[0]["differs_on"], "generated");
    assert_eq!(results[1]["differs_on"], "recorded");
    run_compare(&shell, &submissions, &[])
        .assert_exit_code(1)
        .assert_stdout_contains("4  differs (generated)  differs ")
        .assert_stdout_contains("subtle: sum.bril: pass `sed s/add/sub/` changed")
        .assert_stdout_contains("1.000 of 1")
        .assert_stdout_contains("ratios of 2 programs");
}

#[test]
fn csv_keeps_names_as_text() {
    let shell = create_shell().with_file("@p.bril", PRODUCT);
    let submissions = ["=1+1=cat", "-x=cat", "Doe, \"J\"=A=1 sed /nop/d"];
    let run = run_compare(&shell, &submissions, &["--csv", "@p.bril"]).assert_exit_code(0);
    let lines: Vec<_> = run.stdout.lines().collect();
    assert!(lines[0].ends_with(",sum.bril,product.bril,'@p.bril"), "{}", lines[0]);
    assert!(lines[3].starts_with("3,\"Doe, \"\"J\"\"\",0.655"), "{}", lines[3]);
    assert_eq!(lines[4], "4,'=1+1,1.000000,3,1.000000,3,3,0,0,0,0,1.000,1.000,1.000");
    assert!(lines[5].starts_with("4,'-x,"), "{}", lines[5]);
}

#[test]
fn original_runs_once_and_the_result_is_independent_of_jobs() {
    let (shell, submissions) = (create_shell(), ["a=cat", "b=sed /nop/d", "c=sed s/add/sub/"]);
    let serial = run_compare(&shell, &submissions, &["--json", "-j1", "-v"]);
    let is_generation = |line: &&str| line.contains("generate inputs: close");
    assert_eq!(serial.stderr.lines().filter(is_generation).count(), 2, "{}", serial.stderr);
    assert_eq!(run_compare(&shell, &submissions, &["--json", "-j4"]).stdout, serial.stdout);
}

#[test]
fn one_job_runs_one_command_at_a_time() {
    let exclusive = "mkdir lock && sleep 0.1 && rmdir lock && cat";
    let submissions = ["a", "b"].map(|name| format!("{name}={exclusive}"));
    let shell = create_shell();
    run_compare(&shell, &[&submissions[0], &submissions[1]], &["-j1"]).assert_exit_code(0);
    shell.run(&["-j1", "--pass-cmd", exclusive, "."]).assert_exit_code(0);
}

#[test]
fn program_without_recorded_arguments_is_counted_on_one_generated_input() {
    let shell = create_shell().with_file("sum.bril", SUM.split_once('\n').unwrap().1);
    run_compare(&shell, &["a=sed /nop/d"], &[])
        .assert_exit_code(0)
        .assert_stdout_contains("* 4  0.500")
        .assert_stdout_contains("* on a generated input");
}

#[test]
fn missing_submission_or_invalid_file_does_not_stop_the_others() {
    let shell = create_shell().with_file("bad.bril", "@main { x }");
    run_compare(&shell, &["absent=./missing", "good=sed /nop/d"], &["bad.bril"])
        .assert_exit_code(2)
        .assert_stderr_contains("error: bad.bril:1:")
        .assert_stdout_contains("absent: cannot start the pass command `./missing`")
        .assert_stdout_contains("error  0.500");
}

#[test]
fn invalid_options_are_usage_errors() {
    for (submissions, options, message) in [
        (&["cat"][..], &[][..], "expected a name and a command"),
        (&["a=cat", "a=cat"], &[], "`a` is used twice"),
        (&["a="], &[], "it is empty"),
        (&[], &[], "--pass <NAME=COMMAND>"),
        (&["a=cat"], &["-j0"], "0 is not in"),
        (&["a=cat"], &["--csv", "--json"], "cannot be used with"),
    ] {
        run_compare(&create_shell(), submissions, options)
            .assert_exit_code(2)
            .assert_stderr_contains(message);
    }
}

#[test]
fn table_says_how_many_files_a_partial_mean_covers() {
    let run = create_shell().run(&["--pass-cmd", "sed s/add/sub/", "."]);
    run.assert_exit_code(1).assert_stdout_contains("of 1  1.000");
}

#[test]
fn identity_pass_on_ir_scores_one() {
    let args = ["compare", "--json", "--pass-format", "ir", "--pass", "idle=cat"];
    let run = Shell::new().run(&[&args[..], &[&get_example_path("squares.bril")]].concat());
    assert_eq!(parse_json(&run)["programs"][0]["results"][0]["ratio"], 1.0);
}

#[test]
fn failure_ranks_below_an_inconclusive_verdict() {
    let leak = "@main {\n  n: int = const 1;\n  p: ptr<int> = alloc n;\n}\n";
    Shell::new()
        .with_file("p.bril", leak)
        .run(&["compare", "--pass", "crash=false", "--pass", "idle=cat", "p.bril"])
        .assert_stdout_contains("   1  idle")
        .assert_stdout_contains("   4  crash")
        .assert_stdout_contains("--allow-leaks");
}
