//! External interpreters (`--interp-cmd`). The binary's own `run` is the interpreter, with `sed` to
//! inject bugs.

use serde_json::Value;

use crate::shell::{BINARY_PATH, Shell, get_example_path};

const SUM: &str = "@main(a: int, b: int) {\n  c: int = add a b;\n  print c;\n}\n";
const QUOTIENT: &str =
    "# ARGS: 0\n@main(a: int) {\n  print a;\n  c: int = div a a;\n  print c;\n}\n";

/// Returns an interpreter that runs the program as the sed `script` edits it.
fn build_interpreter(script: &str) -> String {
    format!("sed '{script}' | '{BINARY_PATH}' run - --")
}

#[test]
fn correct_interpreter_passes_alone_and_after_passes() {
    let (shell, interpreter) = (Shell::new(), build_interpreter(""));
    let [squares, harmonic] = ["squares.bril", "harmonic.bril"].map(get_example_path);
    for level in ["-O0", "-O"] {
        let run = shell.run(&[level, "--interp-cmd", &interpreter, &squares, &harmonic]);
        let run = run.assert_exit_code(0).assert_stdout_contains("2 files: 2 same");
        assert!(!run.stdout.contains("proved"));
    }
    shell.run(&["fuzz", "--count", "2", "--interp-cmd", &interpreter]).assert_exit_code(0);
}

#[test]
fn each_failure_has_its_kind_and_input() {
    let shell = Shell::new().with_file("p.bril", SUM);
    for (command, timeout, kind, message) in [
        (build_interpreter("s/add/sub/").as_str(), "60", "differs", "printed the wrong output"),
        ("true", "60", "differs", "printed the wrong output"),
        ("echo fatal >&2; exit 3; true", "60", "crash", "crashed (exit status: 3)"),
        ("sleep 1000; true", "0.1", "timeout", "timed out"),
    ] {
        let args =
            ["--json", "--pass-timeout", timeout, "--interp-cmd", command, "p.bril", "1", "2"];
        let run = shell.run(&args).assert_exit_code(1).assert_stdout_contains(message);
        let finding = &serde_json::from_str::<Value>(&run.stdout).unwrap()["files"][0]["finding"];
        assert_eq!(finding["kind"], kind);
        assert_eq!(finding["input"]["args"][1], "b=2");
        assert_eq!(finding["on_given"], true);
        assert_eq!(finding["reference"]["output"], "3\n");
    }
}

#[test]
fn arguments_are_separate_words_that_the_shell_does_not_parse() {
    let text = "@main(a: char, b: char, c: char, n: int) {\n  print n;\n}\n";
    let script =
        format!("printf '[%s]' \"$@\" >> log; echo >> log; '{BINARY_PATH}' run - -- \"$@\"");
    let shell = Shell::new().with_file("p.bril", text).with_file("interpreter.sh", &script);
    shell
        .run(&["--interp-cmd", "sh interpreter.sh", "p.bril", ";", "*", " ", "-5"])
        .assert_exit_code(0);
    let log = shell.read_file("log");
    assert!(log.starts_with("[;][*][ ][-5]\n"), "{log}");
}

#[test]
fn generated_integers_are_exact_as_doubles() {
    let script = format!("echo \"$@\" >> log; '{BINARY_PATH}' run - -- \"$@\"");
    let shell = Shell::new().with_file("p.bril", SUM).with_file("interpreter.sh", &script);
    shell.run(&["--interp-cmd", "sh interpreter.sh", "p.bril"]).assert_exit_code(0);
    let log = shell.read_file("log");
    let magnitudes = log.split_whitespace().map(|arg| arg.parse::<i64>().unwrap().unsigned_abs());
    assert_eq!(magnitudes.max(), Some(1 << 53), "{log}");
}

#[test]
fn trap_must_be_reproduced_only_if_strict() {
    let shell = Shell::new().with_file("p.bril", QUOTIENT);
    let correct = build_interpreter("");
    let ignores_traps = format!("run() {{ {correct} \"$@\" || true; }}; run");
    shell.run(&["--interp-cmd", &correct, "--strict", "p.bril"]).assert_exit_code(0);
    shell
        .run(&["--interp-cmd", &ignores_traps, "p.bril"])
        .assert_exit_code(0)
        .assert_stderr_contains("1 more matched up to a run-time error");
    shell
        .run(&["--interp-cmd", &ignores_traps, "--strict", "p.bril"])
        .assert_exit_code(1)
        .assert_stderr_contains("succeeded on a run that has a run-time error");
}

#[test]
fn undefined_runs_are_not_compared() {
    let text = "@main {\n  n: int = const 1;\n  p: ptr<int> = alloc n;\n  print n;\n}\n";
    let shell = Shell::new().with_file("p.bril", text);
    let args = ["--interp-cmd", "echo 2", "p.bril", "--allow-leaks"];
    let run = shell.run(&args[..3]).assert_exit_code(0).assert_stderr_contains("inconclusive");
    let run = run.assert_stderr_contains("needs --allow-leaks");
    assert!(!run.stderr.contains("matched"), "{}", run.stderr);
    shell.run(&args).assert_exit_code(1);
}

#[test]
fn fuzz_and_reduce_minimise_a_program_that_the_interpreter_runs_wrongly() {
    let (shell, interpreter) = (Shell::new(), build_interpreter("s/\"mul\"/\"add\"/g"));
    let run =
        shell.run(&["reduce", "--interp-cmd", &interpreter, &get_example_path("squares.bril")]);
    let run = run.assert_exit_code(0).assert_stdout_contains("mul");
    assert!(run.stdout.matches(';').count() <= 4, "{}", run.stdout);

    let args =
        ["fuzz", "--json", "--count", "2", "--features", "core", "--interp-cmd", &interpreter];
    let report: Value = serde_json::from_str(&shell.run(&args).assert_exit_code(1).stdout).unwrap();
    let replay = report["findings"][0]["replay"].as_str().unwrap();
    shell
        .run_script(&replay.replacen("imp-opt", "imp_opt", 1))
        .assert_exit_code(1)
        .assert_stderr_contains("error: interpreter `sed");
}

#[test]
fn reduction_introduces_no_integer_that_a_double_rounds() {
    let text = "@main {\n  a: int = const 9007199254740992;\n  b: int = const 1;\n  c: int = add a b;\n  print c;\n}\n";
    let interpreter = build_interpreter("s/add/sub/; s/9007199254740993/9007199254740992/");
    let shell = Shell::new().with_file("p.bril", text);
    let run = shell.run(&["reduce", "--interp-cmd", &interpreter, "p.bril"]);
    run.assert_exit_code(0).assert_stdout_contains("add");
}

#[test]
fn unusable_interpreter_is_a_usage_error() {
    let shell = Shell::new().with_file("p.bril", SUM).with_file("p.imp", "print x");
    for (args, message) in [
        (&["./missing", "p.bril"][..], "cannot start the interpreter command `./missing`"),
        (&["", "p.bril"], "it is empty"),
        (&["true", "p.imp"], "p.imp is not one"),
        (&["true", "p.bril", "--no-validate"], "a part of validation"),
        (&["true", "p.bril", "--prove"], "remove --prove"),
        (&["true", "fuzz", "--lang", "imp"], "remove --lang imp"),
    ] {
        shell
            .run(&[&["--interp-cmd"], args].concat())
            .assert_exit_code(2)
            .assert_stderr_contains(message);
    }
}
