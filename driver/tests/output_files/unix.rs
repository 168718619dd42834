//! The cases that need symbolic links, redirection or an external pass.

use std::os::unix::fs::symlink;

use super::{BRIL_PROGRAM, IMP_PROGRAM, create_shell};
use crate::shell::{Shell, get_example_path};

const INCORRECT_PASS: &str = "--pass-cmd=sed s/add/sub/g";

#[test]
fn input_is_never_overwritten() {
    let program = "print read()";
    let shell = Shell::new().with_file("p.imp", program).with_file("in.txt", "1");
    symlink("p.imp", shell.resolve_path("link")).unwrap();
    shell.run(&["p.imp", "--dump-dir", "."]).assert_exit_code(0);
    let commands = [
        "p.imp --emit ir -o ./p.imp",
        "p.imp --html link",
        "p.imp --input in.txt -o in.txt",
        "p.imp -o /dev/stdout >> p.imp",
        "run p.imp --input in.txt --html in.txt",
        "run p.imp --html in.txt < in.txt",
        "check p.imp --html p.imp",
        "reduce -O p.imp -o p.imp",
        "000-lowered.ir --dump-dir .",
    ];
    for command in commands {
        shell
            .run_script(&format!("imp_opt {command}"))
            .assert_exit_code(2)
            .assert_stderr_contains("is an input");
    }
    shell
        .run(&["p.imp", "-o", "./p.imp"])
        .assert_exit_code(2)
        .assert_stderr_contains("is an input");
    assert_eq!(shell.read_file("p.imp"), program);
    assert_eq!(shell.read_file("in.txt"), "1");
}

#[test]
fn failed_write_leaves_no_partial_file() {
    for option in ["-o out", "--html out", "--dump-dir ."] {
        let shell = Shell::new().with_file("out", "previous contents");
        let script = format!("ulimit -f 1; imp_opt '{}' {option}", get_example_path("tree.imp"));
        shell.run_script(&script).assert_exit_code(2).assert_stderr_contains("cannot write");
        assert_eq!(shell.read_file("out"), "previous contents");
        assert_eq!(shell.list_directory("."), ["out"]);
    }
}

#[test]
fn redirected_descriptor_is_appended_to() {
    for output in ["/dev/stdout >> log", "/dev/stderr 2>> log", "/dev/fd/3 3>> log", "log >> log"] {
        let shell = create_shell().with_file("log", "first line\n");
        shell.run_script(&format!("imp_opt -q p.bril -o {output}")).assert_exit_code(0);
        assert_eq!(shell.read_file("log"), format!("first line\n{BRIL_PROGRAM}"), "{output}");
    }
}

#[test]
fn symbolic_link_is_followed() {
    let shell = create_shell().with_file("a.imp", IMP_PROGRAM);
    for (link, target) in [("dangling", "target"), ("cycle", "cycle"), ("a.html", "a.imp")] {
        symlink(target, shell.resolve_path(link)).unwrap();
    }
    shell
        .run(&["p.bril", "-o", "dangling", "--html", "target"])
        .assert_exit_code(2)
        .assert_stderr_contains("the same file");
    shell.run(&["p.bril", "-o", "dangling"]).assert_exit_code(0);
    assert!(shell.resolve_path("dangling").is_symlink());
    assert_eq!(shell.read_file("target"), BRIL_PROGRAM);
    shell
        .run(&["p.bril", "-o", "cycle"])
        .assert_exit_code(2)
        .assert_stderr_contains("symbolic links");
    shell
        .run(&["p.bril", "--html", "a.html"])
        .assert_exit_code(2)
        .assert_stderr_contains("would replace an IMP program");
}

#[test]
fn reduce_selects_format_by_extension() {
    let shell = create_shell();
    for name in ["small.json", "small.ir", "small.bril"] {
        shell.run(&["reduce", INCORRECT_PASS, "p.bril", "-o", name]).assert_exit_code(0);
        shell.run(&[INCORRECT_PASS, name]).assert_exit_code(1);
    }
    shell
        .run(&["reduce", INCORRECT_PASS, "p.bril", "-o", "-"])
        .assert_exit_code(0)
        .assert_stdout_contains("@main");
    shell.run(&["reduce", INCORRECT_PASS, "p.bril", "-o", "p.imp"]).assert_exit_code(2);
    assert_eq!(shell.read_file("p.imp"), IMP_PROGRAM);
}

#[test]
fn second_fuzz_run_keeps_previous_findings() {
    let shell = Shell::new();
    shell.run(&["fuzz", "--count=1", "--pass-cmd=exit 3"]).assert_exit_code(1);
    let first_finding = shell.read_file("fuzz-findings/crash-0.bril");
    let run = shell.run(&["fuzz", "--count=1", "--pass-cmd=exit 4"]).assert_exit_code(1);
    let replay_command = "replay: imp-opt --pass-cmd 'exit 4' fuzz-findings/crash-0-2.bril";
    run.assert_stderr_contains(replay_command);
    assert!(shell.read_file("fuzz-findings/crash-0-2.bril").contains(replay_command));
    assert_eq!(shell.read_file("fuzz-findings/crash-0.bril"), first_finding);
}

#[test]
fn file_of_a_pass_command_is_never_overwritten() {
    let script = "s/add/sub/g\n";
    let shell = create_shell().with_file("script", script).with_file("wrapper", "sed -f script\n");
    for pass in ["sed -f script", "sed --file=$PWD/script", "sh wrapper"] {
        for output in ["-o", "--html", "run --html", "reduce -o"] {
            let command = format!("imp_opt {output} script --pass-cmd '{pass}' p.bril 1");
            shell.run_script(&command).assert_exit_code(2).assert_stderr_contains("is an input");
        }
    }
    assert_eq!(shell.read_file("script"), script);
}
