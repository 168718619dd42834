//! Output options never lose existing data, and select the format by the file extension.

#[cfg(unix)]
mod unix;

use std::fs;

use crate::shell::{Shell, get_example_path};

const IMP_PROGRAM: &str = "print x + 1\n";
const BRIL_PROGRAM: &str = "@main(a: int) {\n  b: int = add a a;\n  print b;\n}\n";

fn create_shell() -> Shell {
    Shell::new().with_file("p.imp", IMP_PROGRAM).with_file("p.bril", BRIL_PROGRAM)
}

#[test]
fn existing_program_is_not_replaced_by_other_content() {
    for (name, text) in [("a.imp", IMP_PROGRAM), ("a.while", IMP_PROGRAM), ("a.bril", BRIL_PROGRAM)]
    {
        let shell = create_shell().with_file(name, text);
        let commands: [&[&str]; 7] = [
            &["--html", name, "p.imp"],
            &["run", "--html", name, "p.imp"],
            &["check", "--html", name, "p.imp"],
            &["analyze", "liveness", "--html", name, "p.imp"],
            &["--emit", "dot", "-o", name, "p.bril"],
            &["--emit", "json", "-o", name, "p.bril"],
            &["--emit", "ir", "-o", name, "p.imp"],
        ];
        for command in commands {
            shell
                .run(command)
                .assert_exit_code(2)
                .assert_stderr_contains("would replace")
                .assert_stderr_contains(name);
            assert_eq!(shell.read_file(name), text);
        }
    }
}

#[test]
fn previous_output_is_replaced() {
    let shell = create_shell().with_file("notes", "some notes");
    for _ in 0..2 {
        shell.run(&["p.bril", "-o", "out.bril", "--html", "report.html"]).assert_exit_code(0);
        shell.run(&["p.imp", "-o", "out", "--html", "notes"]).assert_exit_code(0);
    }
    shell.run(&["p.bril", "-o", "out"]).assert_exit_code(0);
    assert_eq!(shell.read_file("out"), BRIL_PROGRAM);
}

#[test]
fn extension_selects_output_format() {
    let shell = create_shell();
    for name in ["out.json", "out.ir", "out.bril", "UPPER.JSON"] {
        shell.run(&["p.bril", "-o", name]).assert_exit_code(0);
        assert_eq!(shell.run(&["run", name, "4"]).assert_exit_code(0).stdout, "8\n");
    }
    shell.run(&["p.bril", "-o", "out.dot"]).assert_exit_code(0);
    assert!(shell.read_file("out.dot").starts_with("digraph"));
    shell.run(&["p.bril", "--emit", "bril", "-o", "text.json"]).assert_exit_code(0);
    assert_eq!(shell.read_file("text.json"), BRIL_PROGRAM);
    shell.run(&["p.imp", "-o", "out.lc"]).assert_exit_code(2).assert_stderr_contains("use .ir");
    shell
        .run(&["p.imp", "-o", "imp.bril"])
        .assert_exit_code(2)
        .assert_stderr_contains("cannot be written as Bril");
}

#[test]
fn hyphen_is_standard_output() {
    let shell = create_shell();
    assert_eq!(shell.run(&["p.bril", "-o", "-"]).assert_exit_code(0).stdout, BRIL_PROGRAM);
    shell
        .run(&["check", "p.imp", "--html", "-"])
        .assert_exit_code(0)
        .assert_stdout_contains("<!doctype html>");
    shell
        .run(&["p.imp", "--dump-dir", "-"])
        .assert_exit_code(2)
        .assert_stderr_contains("requires a directory");
    shell
        .run(&["fuzz", "--count=1", "-o", "-"])
        .assert_exit_code(2)
        .assert_stderr_contains("requires a directory");
    assert_eq!(shell.list_directory("."), ["p.bril", "p.imp"]);
}

#[test]
fn two_outputs_cannot_share_a_file() {
    let shell = create_shell();
    shell
        .run(&["p.imp", "-o", "out", "--html", "./out"])
        .assert_exit_code(2)
        .assert_stderr_contains("name the same file");
    assert_eq!(shell.list_directory("."), ["p.bril", "p.imp"]);
    let args = ["p.imp", "-o", "dumps/000-lowered.ir", "--dump-dir", "./dumps"];
    shell.run(&args).assert_exit_code(2).assert_stderr_contains("name the same file");
    shell.run(&["p.imp", "-o", "new/result.ir", "--dump-dir", "new"]).assert_exit_code(0);
}

#[test]
fn read_only_file_is_not_overwritten() {
    let shell = create_shell().with_file("out", "previous contents");
    let mut permissions = fs::metadata(shell.resolve_path("out")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(shell.resolve_path("out"), permissions).unwrap();
    let commands: [&[&str]; 4] = [
        &["p.imp", "-o", "out"],
        &["p.imp", "--html", "out"],
        &["check", "p.imp", "--html", "out"],
        &["reduce", "-O1", "p.imp", "-o", "out"],
    ];
    for command in commands {
        shell.run(command).assert_exit_code(2).assert_stderr_contains("read-only");
    }
    assert_eq!(shell.read_file("out"), "previous contents");
}

#[test]
fn reused_dump_directory_contains_only_latest_dumps() {
    let shell = create_shell().with_file("123-notes.ir", "not a dump");
    shell.run(&["-O1", "--dump-dir", ".", &get_example_path("gcd.imp")]).assert_exit_code(0);
    shell.run(&["--dump-dir", ".", "p.imp"]).assert_exit_code(0);
    assert_eq!(shell.list_directory("."), ["000-lowered.ir", "123-notes.ir", "p.bril", "p.imp"]);
    assert!(shell.read_file("000-lowered.ir").contains("x + 1"));
}

#[test]
fn dump_does_not_overwrite_other_file() {
    let shell = create_shell().with_file("000-lowered.ir", "not a dump");
    shell
        .run(&["--dump-dir", ".", "p.imp"])
        .assert_exit_code(2)
        .assert_stderr_contains("cannot write");
    assert_eq!(shell.read_file("000-lowered.ir"), "not a dump");
}

#[test]
fn edited_or_renamed_dump_is_kept() {
    let shell = create_shell();
    let args = ["--dump-dir", ".", "p.imp"];
    shell.run(&args).assert_exit_code(0);
    let dump = shell.read_file("000-lowered.ir");
    let edited = dump.replace("x + 1", "x + 2");
    let shell = shell.with_file("001-copy.ir", &dump).with_file("2024-edit.ir", &edited);
    shell.run(&args).assert_exit_code(0);
    assert_eq!(shell.read_file("001-copy.ir"), dump);
    assert_eq!(shell.read_file("2024-edit.ir"), edited);
    let shell = shell.with_file("000-lowered.ir", &edited);
    shell.run(&args).assert_exit_code(2).assert_stderr_contains("not an unedited dump");
    assert_eq!(shell.read_file("000-lowered.ir"), edited);
}

#[test]
fn previous_output_with_another_extension_is_replaced() {
    let shell = create_shell();
    for _ in 0..2 {
        for (format, name) in [("ir", "a.json"), ("json", "b.bril"), ("dot", "c.ir")] {
            shell
                .run(&["p.bril", "--emit", format, "-o", name, "--html", "d.json"])
                .assert_exit_code(0);
        }
    }
}

#[test]
fn two_outputs_cannot_share_standard_output() {
    let shell = create_shell();
    let commands: [&[&str]; 5] =
        [&[], &["-o", "-"], &["run"], &["analyze", "liveness"], &["check", "--json"]];
    for command in commands {
        let run = shell.run(&[command, &["p.imp", "--html", "-"]].concat()).assert_exit_code(2);
        assert_eq!(run.assert_stderr_contains("both write to standard output").stdout, "");
    }
    let commands: [&[&str]; 2] = [&["-o", "out"], &["check"]];
    for command in commands {
        let run = shell.run(&[command, &["p.imp", "--html", "-"]].concat()).assert_exit_code(0);
        assert!(run.stdout.trim_end().ends_with("</html>"), "{command:?}");
    }
}
