//! End-to-end tests of λc programs under each command, and of the λc-specific options.

use crate::shell::{Shell, get_example_path};

const SQUARE: &str = "square := \\x. .mul x x;\nmain := \\n. square n (\\y. .print y .stop);";

fn create_shell() -> Shell {
    Shell::new().with_file("p.lc", SQUARE)
}

#[test]
fn compiled_ir_can_be_saved_compared_and_run() {
    let shell = create_shell();
    shell
        .run(&["-O", "p.lc", "-o", "p.ir"])
        .assert_exit_code(0)
        .assert_stderr_contains("verdict  same on");
    assert_eq!(shell.run(&["run", "p.ir", "-12"]).assert_exit_code(0).stdout, "144\n");
    shell.run(&["diff", "p.lc", "p.ir"]).assert_exit_code(0).assert_stdout_contains("same on");
    shell
        .run(&["analyze", "liveness", "p.lc"])
        .assert_exit_code(0)
        .assert_stdout_contains("square");
    shell
        .run(&["-O", "p.lc", "p.ir"])
        .assert_exit_code(0)
        .assert_stdout_contains("2 files: 2 same");
    shell
        .run(&["p.lc", "--emit", "bril"])
        .assert_exit_code(2)
        .assert_stderr_contains("cannot be written as Bril");
}

#[test]
fn main_arity_follows_command_line_arguments() {
    assert_eq!(create_shell().run(&["run", "p.lc", "n=3"]).assert_exit_code(0).stdout, "9\n");
    assert_eq!(create_shell().run(&["run", "p.lc"]).assert_exit_code(0).stdout, "");
    let file_with_args_comment = get_example_path("lambda/even-odd.lc");
    Shell::new()
        .run(&["run", &file_with_args_comment])
        .assert_exit_code(2)
        .assert_stderr_contains("no argument is given for `n`");
}

#[test]
fn eval_and_witness_print_their_result() {
    assert_eq!(
        create_shell()
            .run(&["run", "p.lc", "--eval", "square 7 (\\y. y)"])
            .assert_exit_code(0)
            .stdout,
        "49\n"
    );
    let file = get_example_path("lambda/excluded-middle.lc");
    for args in [&["proof", "decide", "12"][..], &["proof 12", "decide 12"]] {
        let run = Shell::new().run(&[&["run", &file, "--witness"], args].concat());
        assert_eq!(run.assert_exit_code(0).stdout, "12\n");
    }
    Shell::new()
        .run(&["run", &get_example_path("gcd.imp"), "--eval", "1"])
        .assert_exit_code(2)
        .assert_stderr_contains("--eval applies");
}

#[test]
fn error_location_names_the_containing_source() {
    let shell = create_shell()
        .with_file("new.lc", "square := \\x k. k x;")
        .with_file("bad.lc", "\nsquare := y;");
    assert_eq!(
        shell.run(&["run", "p.lc", "5", "--override", "new.lc"]).assert_exit_code(0).stdout,
        "5\n"
    );
    let run = shell.run(&["run", "p.lc", "--override", "bad.lc"]).assert_exit_code(2);
    run.assert_stderr_contains("bad.lc:2:11").assert_stderr_contains("2 | square := y;");
    shell
        .run(&["run", "p.lc", "--eval", "sqare"])
        .assert_exit_code(2)
        .assert_stderr_contains("<eval>:1:1")
        .assert_stderr_contains("`square`?");
}
