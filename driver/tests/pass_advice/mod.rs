//! The advice for common errors in writing an external pass.

use crate::shell::{BINARY_PATH, RunResult, Shell};

const SUM: &str = "@main(a: int, b: int) {\n  c: int = add a b;\n  print c;\n}\n";

fn run_pass(command: &str, format: &str) -> RunResult {
    Shell::new().with_file("p.bril", SUM).run(&[
        "--pass-cmd",
        command,
        "--pass-format",
        format,
        "p.bril",
    ])
}

#[test]
fn debugging_output_is_recognised_in_every_format() {
    for format in ["json", "bril", "ir"] {
        for command in ["echo 'blocks: {1, 2}'; cat", "cat; echo done"] {
            run_pass(command, format)
                .assert_exit_code(1)
                .assert_stderr_contains("to standard error");
        }
    }
    for command in ["echo '{\"op\": \"add\"}'; cat", "printf 'round 1'; cat", "tee copy; cat copy"]
    {
        run_pass(command, "json").assert_exit_code(1).assert_stderr_contains("to standard error");
    }
}

#[test]
fn wrong_format_is_recognised() {
    let [to_text, to_json] =
        ["--emit bril", "--lang bril --emit json"].map(|it| format!("'{BINARY_PATH}' -q {it} -"));
    for (command, format, expected) in [
        (to_text.as_str(), "json", "prints Bril text, but JSON is expected"),
        (&to_json, "bril", "prints JSON, but --pass-format"),
        ("echo \"{'functions': []}\"", "json", "json.dump"),
        (
            "echo 'json.decoder.JSONDecodeError' >&2; exit 1",
            "bril",
            "reads JSON, but --pass-format",
        ),
    ] {
        run_pass(command, format).assert_exit_code(1).assert_stderr_contains(expected);
    }
    let shell = Shell::new().with_file("p.json", SUM);
    shell.run(&["p.json"]).assert_exit_code(2).assert_stderr_contains("use --lang bril");
    shell.run(&["--json", "p.json"]).assert_exit_code(2).assert_stdout_contains("use --lang bril");
}

#[test]
fn script_that_expects_a_file_name_is_recognised_and_the_fix_works() {
    let script = "test $# = 1 || { echo \"Usage: $0 FILE\"; exit 1; }; cat \"$1\"";
    let shell = Shell::new().with_file("p.bril", SUM).with_file("pass.sh", script);
    shell
        .run(&["--pass-cmd", "sh pass.sh", "p.bril"])
        .assert_exit_code(1)
        .assert_stderr_contains("append `/dev/stdin`");
    shell.run(&["--pass-cmd", "sh pass.sh /dev/stdin", "p.bril"]).assert_exit_code(0);
    run_pass("printf 'open(sys.argv[1])\\nIndexError' >&2; exit 1", "json")
        .assert_stderr_contains("expect a file name");
}

#[test]
fn failed_stage_of_a_pipe_is_named_with_its_own_error() {
    let shell = Shell::new()
        .with_file("p.bril", SUM)
        .with_file("first.sh", "cat > /dev/null; echo KeyError >&2; exit 3")
        .with_file("second.sh", "cat > /dev/null; echo JSONDecodeError >&2; exit 1");
    for (command, stage) in [
        ("sh first.sh | cat", 1),
        ("sh first.sh | sort -r - p.bril", 1),
        ("cat | sh first.sh | sh second.sh", 2),
    ] {
        let run = shell
            .run(&["--pass-cmd", command, "p.bril"])
            .assert_exit_code(1)
            .assert_stderr_contains(&format!(
                "stage {stage} of the pipe, `sh first.sh`, exited with status 3"
            ))
            .assert_stderr_contains("its standard error:\n    KeyError\nhelp: the later stages");
        assert!(!run.stderr.contains("imp-opt-failed-stage"));
    }
    shell
        .run(&["--pass-cmd", "cat | sh first.sh", "p.bril"])
        .assert_stderr_contains("crashed (exit status: 3)");
    shell.run(&["--pass-cmd", "cat | cat | cat", "p.bril"]).assert_exit_code(0);
}

#[test]
fn other_failures_get_no_advice() {
    for command in ["sed s/add/plus/", "echo KeyError >&2; exit 1", "echo hello", "head -c 30"] {
        let run = run_pass(command, "json").assert_exit_code(1);
        assert!(!run.stderr.contains("help:"), "{}", run.stderr);
    }
}
