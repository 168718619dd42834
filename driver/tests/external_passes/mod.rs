//! External passes (`--pass-cmd`), with `sed` and other standard tools as the passes.
#![cfg(unix)]

use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::shell::{BINARY_PATH, Shell};

const SUM: &str = "@main(a: int, b: int) {\n  c: int = add a b;\n  print c;\n}\n";
const DEAD_DIVISION: &str = "@main(a: int) {\n  c: int = div a a;\n  print a;\n}\n";
const ADD_TO_SUB_PASS: &str = "sed s/add/sub/";

/// A pass whose child process keeps the FIFO `alive` open for as long as it runs.
const HANGING_PASS: &str = "(touch started; sleep 1000) > alive & wait";

fn create_shell_with_sum() -> Shell {
    Shell::new().with_file("p.bril", SUM)
}

/// Creates the FIFO `alive` in the directory of `shell`, and returns a process that exits when the
/// FIFO's writer does.
fn spawn_fifo_reader(shell: &Shell) -> Child {
    assert!(Command::new("mkfifo").arg("alive").current_dir(&shell.0).status().unwrap().success());
    Command::new("cat").arg("alive").current_dir(&shell.0).spawn().unwrap()
}

fn wait_until(mut condition: impl FnMut() -> bool) {
    for _ in 0..3_000 {
        if condition() {
            return;
        }
        sleep(Duration::from_millis(10));
    }
    panic!("the condition was still false after 30 s");
}

#[test]
fn identity_pass_round_trips_the_program() {
    let text = "@main {\n  z: int = const 1;\n  jmp .next;\n.next:\n  y: int = id z;\n  z: bool = const true;\n  print y z;\n}\n";
    let shell = Shell::new().with_file("p.bril", text);
    let run = shell.run(&["--pass-cmd", "tee input.json", "p.bril"]).assert_exit_code(0);
    assert_eq!(run.assert_stderr_contains("executed  5 -> 5").stdout, text);
    assert_eq!(shell.run(&["--emit", "bril", "input.json"]).stdout, text);
}

#[test]
fn bril_pass_format_sends_and_reads_text() {
    let shell = create_shell_with_sum();
    let run = shell
        .run(&["--pass-format", "bril", "--pass-cmd", "tee input", "p.bril"])
        .assert_exit_code(0);
    assert_eq!(run.stdout, SUM);
    assert_eq!(shell.read_file("input"), SUM);
    let run =
        shell.run(&["--pass-format", "bril", "--pass-cmd", "sed 's/add a b/add a a/'", "p.bril"]);
    run.assert_exit_code(1).assert_stderr_contains("+  c: int = add a a;");
}

#[test]
fn failing_command_is_blamed_and_each_runs_once() {
    let shell = create_shell_with_sum();
    let [first, second] = ["echo 1 >> log; cat", "echo 2 >> log; sed s/add/sub/"];
    let args = ["--pass-cmd", first, "--pass-cmd", second, "--pass-cmd", "false", "-O1", "p.bril"];
    let run = shell
        .run(&args)
        .assert_exit_code(1)
        .assert_stderr_contains(&format!("pass `{second}` changed"));
    assert_eq!(run.assert_stderr_contains("+  c: int = sub a b;").stdout, "");
    assert_eq!(shell.read_file("log"), "1\n2\n");
}

#[test]
fn each_failure_has_its_kind_and_message() {
    for (command, kind, message) in [
        ("echo fatal >&2; exit 3", "crash", "3)\nits standard error:\n    fatal"),
        ("kill -KILL $$", "crash", "SIGKILL"),
        ("echo", "ill-formed", "printed nothing"),
        ("echo debugging; cat", "ill-formed", "its output has:\n    debugging"),
        ("sed s/add/plus/", "ill-formed", "unknown opcode `plus`"),
        ("sed s/main/other/", "ill-formed", "no `main`"),
        (r"printf '\377'", "ill-formed", "not UTF-8"),
    ] {
        let shell = create_shell_with_sum();
        shell
            .run(&["--pass-cmd", command, "p.bril"])
            .assert_exit_code(1)
            .assert_stderr_contains(message);
        let run = shell.run(&["--json", "--pass-cmd", command, "p.bril"]).assert_exit_code(1);
        run.assert_stdout_contains(&format!("\"kind\": \"{kind}\""));
    }
}

#[test]
fn removed_error_is_a_note_unless_strict() {
    let shell = Shell::new().with_file("p.bril", DEAD_DIVISION);
    let args = ["-O1", "--pass-cmd", "sed s/div/mul/", "p.bril", "--strict"];
    shell
        .run(&args[..4])
        .assert_exit_code(0)
        .assert_stderr_contains("note: pass `sed s/div/mul/` removes")
        .assert_stderr_contains("same on");
    shell.run(&args).assert_exit_code(1).assert_stderr_contains("continues past the error");
}

#[test]
fn removed_error_does_not_hide_a_miscompilation() {
    let shell = Shell::new().with_file("p.imp", "y := 1 / x; print x < 4321");
    let pass = "sed 's|1 / x|1|; s/4321/4322/'";
    let run = shell.run(&["--pass-format", "ir", "--pass-cmd", pass, "p.imp"]).assert_exit_code(1);
    run.assert_stderr_contains("the output changed").assert_stderr_contains("x=4321");
}

#[test]
fn removed_assert_or_fail_is_a_finding() {
    // The first input, x=0, shows only the removed division, which is allowed.
    let ir_with_fail = "fun @main(x: int) {\nentry:\n y = 1 / x\n c = x == 7\n if c goto bad else good\nbad:\n fail(\"seven\")\ngood:\n print(x)\n return\n}\n";
    let shell = Shell::new()
        .with_file("p.imp", "y := 1 / x; assert x != 7; print x")
        .with_file("p.ir", ir_with_fail);
    let [remove_division, remove_check] =
        ["sed 's|1 / x|1|'", "sed '/assert/d; s/fail.*/goto good/'"];
    let remove_both = format!("{remove_division} | {remove_check}");
    for file in ["p.imp", "p.ir"] {
        let run = shell.run(&["--pass-format=ir", "--pass-cmd", &remove_both, file]);
        run.assert_exit_code(1)
            .assert_stderr_contains("continues past the error")
            .assert_stderr_contains("input: x=7");
        let args =
            ["--pass-format=ir", "--pass-cmd", remove_division, "--pass-cmd", remove_check, file];
        shell
            .run(&args)
            .assert_exit_code(1)
            .assert_stderr_contains(&format!("pass `{remove_check}` changed"));
    }
}

#[test]
fn inputs_of_a_later_pass_expose_an_earlier_one() {
    // Only the second command's constant leads to the input that the first miscompiles, because
    // the solver cannot invert a modular power.
    let program = "print x * x * x * x * x % 1000003 == 25297; if x == 5 { y := 1 }";
    let shell = Shell::new().with_file("p.imp", program);
    let [first, second] = ["sed s/25297/-1234567/; true", "sed 's/x == 5/x == 7777/'"];
    shell.run(&["--pass-format", "ir", "--pass-cmd", first, "p.imp"]).assert_exit_code(0);
    let args = ["--pass-format", "ir", "--pass-cmd", first, "--pass-cmd", second, "p.imp"];
    shell
        .run(&args)
        .assert_exit_code(1)
        .assert_stderr_contains(&format!("pass `{first}`"))
        .assert_stderr_contains("x=7777");
}

#[test]
fn solved_input_exposes_a_changed_constant() {
    Shell::new()
        .with_file("p.imp", "print x + 1000 == 8777")
        .run(&["--pass-format", "ir", "--pass-cmd", "sed s/8777/-1234567/", "p.imp"])
        .assert_exit_code(1)
        .assert_stderr_contains("x=7777");
}

#[test]
fn pass_that_loses_termination_is_blamed() {
    let factorial = "y := 1; while x > 1 { y := y * x; x := x - 1 } print y";
    let shell = Shell::new().with_file("p.imp", factorial);
    let pass = "sed 's/x - 1/x - 0/'";
    let args = ["--pass-format=ir", "--max-steps=1000", "--pass-cmd", pass, "--pass-cmd=cat"];
    let run = shell.run(&[&args[..], &["p.imp"]].concat()).assert_exit_code(1);
    run.assert_stderr_contains(&format!("pass `{pass}`"))
        .assert_stderr_contains("exceeds the work limit")
        .assert_stderr_contains("input: x=2\n");
}

#[test]
fn identity_pass_has_no_findings() {
    for (body, verdict) in [
        ("z: float = const 0; n: float = fdiv z z; print n;", "same"),
        (".top: jmp .top;", "inconclusive"),
        ("call @main;", "inconclusive"),
        ("n: int = const 1; p: ptr<int> = alloc n; print n;", "inconclusive"),
        ("print x; x: int = const 1;", "inconclusive"),
    ] {
        let shell = Shell::new().with_file("p.bril", &format!("@main {{ {body} }}"));
        for format in ["json", "bril", "ir"] {
            let pass = ["--strict", "--pass-cmd", "cat", "--pass-format", format];
            let args = [&pass[..], &["--max-steps", "100000", "p.bril"]].concat();
            shell.run(&args).assert_exit_code(0).assert_stderr_contains(verdict);
        }
    }
}

#[test]
fn javascript_reprint_of_a_constant_is_read_as_that_constant() {
    let text = "@main {\n  a: int = const 4611686018427387904;\n  b: int = const -9223372036854775808;\n  print a b;\n}\n";
    let shell = Shell::new().with_file("p.bril", text);
    let reprint = "sed 's/387904/388000/; s/775808/776000/'";
    for format in ["--pass-format=json", "--pass-format=bril"] {
        let args = [format, "--pass-cmd", reprint, "--pass-cmd", "tee second-input", "p.bril"];
        assert_eq!(shell.run(&args).assert_exit_code(0).stdout, text);
        assert!(shell.read_file("second-input").contains("4611686018427387904"));
        let run = shell.run(&[format, "--pass-cmd", "sed s/387904/388001/", "p.bril"]);
        run.assert_exit_code(1).assert_stderr_contains("the output changed");
    }
}

#[test]
fn large_input_and_stderr_do_not_deadlock() {
    let text =
        format!("@main(a: int) {{\n{}  print a;\n}}\n", "  a: int = add a a;\n".repeat(10_000));
    let shell = Shell::new().with_file("p.bril", &text);
    let run = shell
        .run(&["--no-validate", "--pass-cmd", "tee /dev/stderr", "p.bril"])
        .assert_exit_code(0);
    assert!(run.stdout == text);
    shell
        .run(&["--pass-cmd", "false", "p.bril"])
        .assert_exit_code(1)
        .assert_stderr_contains("crashed");
}

#[test]
fn external_pass_works_with_dumps_and_run() {
    let shell = create_shell_with_sum();
    let args = ["--pass-cmd", ADD_TO_SUB_PASS, "--dump-after", "pass-cmd", "--diff", "p.bril"];
    shell
        .run(&args)
        .assert_stderr_contains("// after `sed s/add/sub/`")
        .assert_stderr_contains("+    c: i64 = a - b");
    shell
        .run(&["run", "--pass-cmd", ADD_TO_SUB_PASS, "p.bril", "7", "2"])
        .assert_exit_code(0)
        .assert_stdout_contains("5");
    let shell = Shell::new().with_file("p.imp", "print x");
    shell
        .run(&["--pass-cmd", "cat", "p.imp"])
        .assert_exit_code(2)
        .assert_stderr_contains("--pass-format");
}

#[test]
fn timeout_kills_child_processes() {
    let shell = create_shell_with_sum();
    let mut reader = spawn_fifo_reader(&shell);
    let run = shell.run(&["--pass-cmd", HANGING_PASS, "--pass-timeout", "2", "p.bril"]);
    run.assert_exit_code(1).assert_stderr_contains("timed out");
    wait_until(|| reader.try_wait().unwrap().is_some());
}

#[test]
fn interrupt_kills_child_processes() {
    let shell = create_shell_with_sum();
    let mut reader = spawn_fifo_reader(&shell);
    let mut command = Command::new(BINARY_PATH);
    command.args(["--pass-cmd", HANGING_PASS, "--pass-timeout", "1000", "p.bril"]);
    let process = command.current_dir(&shell.0).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| shell.0.path().join("started").exists());
    kill_process(Pid::from_child(&process), Signal::INT).unwrap();
    let output = process.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (None, Vec::new()));
    wait_until(|| reader.try_wait().unwrap().is_some());
}

#[test]
fn command_with_shell_constructs_runs_once() {
    let shell = create_shell_with_sum();
    let pass = "echo 1 >> log; f() { cat; }; case a in *b*) ;; *) f;; esac";
    shell.run(&["--pass-cmd", pass, "p.bril"]).assert_exit_code(0);
    assert_eq!(shell.read_file("log"), "1\n");
}

#[test]
fn status_127_after_first_use_is_a_crash() {
    let pass = "if test -e used; then exit 127; fi; touch used; cat";
    Shell::new()
        .run(&["fuzz", "--count=2", "-j1", "--pass-cmd", pass])
        .assert_exit_code(1)
        .assert_stderr_contains("crashed");
}
