//! End-to-end tests of imp-opt in a Bril pipeline: as a filter, and as a replacement for brili.

mod shell;

use shell::{Shell, get_example_path};

/// A use after free in a callee. The source positions refer to a file that does not exist.
const USE_AFTER_FREE: &str = r#"{"functions": [
  {"name": "main", "instrs": [
    {"op": "const", "dest": "n", "type": "int", "value": 2},
    {"op": "alloc", "dest": "p", "type": {"ptr": "int"}, "args": ["n"],
     "pos": {"row": 3, "col": 5}, "src": "missing.bril"},
    {"op": "print", "args": ["n"]},
    {"op": "free", "args": ["p"]},
    {"op": "call", "funcs": ["peek"], "args": ["p"],
     "pos": {"row": 6, "col": 5}, "src": "missing.bril"}]},
  {"name": "peek", "args": [{"name": "p", "type": {"ptr": "int"}}], "instrs": [
    {"op": "load", "dest": "x", "type": "int", "args": ["p"],
     "pos": {"row": 9, "col": 5}, "src": "missing.bril"}]}]}"#;

fn convert_squares_to_json() -> String {
    Shell::new()
        .run(&["--emit", "json", &get_example_path("squares.bril")])
        .assert_exit_code(0)
        .stdout
}

#[test]
fn output_format_defaults_to_input_format() {
    let shell = Shell::new();
    let squares = get_example_path("squares.bril");
    let text = shell
        .run(&["-O", &squares])
        .assert_exit_code(0)
        .assert_stderr_contains("on the given input")
        .stdout;
    assert!(text.starts_with("# ARGS: 10\n"), "{text}");
    shell
        .run_with_stdin(&text, &["run", "--lang", "bril", "-", "10"])
        .assert_exit_code(0)
        .assert_stdout_contains("385");

    let json = shell
        .run_with_stdin(&convert_squares_to_json(), &["-O", "-"])
        .assert_exit_code(0)
        .assert_stderr_contains("same on")
        .stdout;
    assert!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["functions"].is_array());
    shell
        .run_with_stdin(&json, &["--emit", "bril", "-"])
        .assert_exit_code(0)
        .assert_stdout_contains("@main(n: int) {");
    shell
        .run_with_stdin(&json, &["--emit", "ir", "-"])
        .assert_exit_code(0)
        .assert_stdout_contains("fun @main(n: i64)");
}

#[test]
fn empty_pipeline_preserves_names_order_and_instruction_count() {
    let shell = Shell::new();
    let squares = get_example_path("squares.bril");
    let strip_trivia = |text: &str| -> String {
        text.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect()
    };
    let emitted = shell.run(&[&squares]).assert_exit_code(0).stdout;
    assert_eq!(strip_trivia(&emitted), strip_trivia(&std::fs::read_to_string(&squares).unwrap()));
    let run = shell
        .run_with_stdin(&convert_squares_to_json(), &["run", "-p", "-", "10"])
        .assert_exit_code(0);
    assert_eq!(run.stdout, "385\n");
    assert_eq!(run.stderr, "total_dyn_inst: 136\n");
}

#[test]
fn run_instruction_count_matches_emitted_program() {
    let shell = Shell::new();
    let squares = get_example_path("squares.bril");
    for passes in [&["-O"][..], &["-O1"], &["--passes", "const-prop"]] {
        shell.run(&[passes, &[&squares, "-o", "out.bril"]].concat()).assert_exit_code(0);
        let direct =
            shell.run(&[&["run", "-p", &squares, "10"], passes].concat()).assert_exit_code(0);
        assert_eq!(
            direct.stderr,
            shell.run(&["run", "-p", "out.bril", "10"]).assert_exit_code(0).stderr
        );
    }
}

#[test]
fn bril_lowering_passes_cannot_be_skipped() {
    let lowering = imp_opt::passes::Pipeline::bril_lowering();
    let names: Vec<_> = lowering.passes().iter().map(|pass| pass.name).collect();
    let run =
        Shell::new().run(&["-O", "--skip", &names.join(","), &get_example_path("squares.bril")]);
    run.assert_exit_code(0).assert_stdout_contains("const 1;").assert_stderr_contains("same on");
}

#[test]
fn ir_is_emitted_as_bril_only_if_its_types_allow() {
    let shell = Shell::new().with_file("p.imp", "print x + 1");
    let ir = shell
        .run(&["-O", "--emit", "ir", &get_example_path("squares.bril")])
        .assert_exit_code(0)
        .stdout;
    let json = shell
        .run_with_stdin(&ir, &["--lang", "ir", "--emit", "json", "-"])
        .assert_exit_code(0)
        .stdout;
    shell
        .run_with_stdin(&json, &["run", "-", "10"])
        .assert_exit_code(0)
        .assert_stdout_contains("385");

    shell
        .run(&["--emit", "bril", "p.imp"])
        .assert_exit_code(2)
        .assert_stderr_contains("cannot be written as Bril");
    shell.run(&["p.imp", "-o", "p.ir"]).assert_exit_code(0);
    assert_eq!(
        shell
            .run(&["--emit", "bril", "p.ir"])
            .assert_exit_code(2)
            .assert_stderr_contains("Bril")
            .stdout,
        ""
    );
}

#[test]
fn argument_parsing_matches_brili() {
    let shell =
        Shell::new().with_file("p.bril", "@main(i: int, f: float, c: char) { print i f c; }");
    let cases = [
        (["-7", "-1.5e3", "-"], "-7 -1500.00000000000000000 -\n"),
        (["1e3", "-.5", "="], "1000 -0.50000000000000000 =\n"),
        (["0xff", "-Infinity", " "], "255 -Infinity  \n"),
        (["-2.0", "-25e-2", "é"], "-2 -0.25000000000000000 é\n"),
    ];
    for ([i, f, c], expected) in cases {
        assert_eq!(
            shell.run(&["run", "p.bril", i, f, "-p", c]).assert_exit_code(0).stdout,
            expected
        );
    }
    shell
        .run(&["run", "p.bril", "-.5", "1", "c"])
        .assert_exit_code(2)
        .assert_stderr_contains("invalid value `-.5` for `i`");
    shell
        .run(&["run", "p.bril", "1", "2"])
        .assert_exit_code(2)
        .assert_stderr_contains("no argument is given for `c`");
    shell
        .run(&["run", &get_example_path("squares.bril")])
        .assert_exit_code(2)
        .assert_stderr_contains("ARGS comment has `10`");
}

#[test]
fn memory_error_reports_location_allocation_and_call_stack() {
    let run = Shell::new()
        .run_with_stdin(USE_AFTER_FREE, &["run", "-p", "-"])
        .assert_exit_code(2)
        .assert_stderr_contains("error: this memory");
    let run = run
        .assert_stderr_contains("missing.bril:9:5")
        .assert_stderr_contains("missing.bril:3:5")
        .assert_stderr_contains("allocated here");
    let run = run
        .assert_stderr_contains("main at missing.bril:6:5")
        .assert_stderr_contains("9 | x: int = load p;");
    assert!(!run.stderr.lines().any(|line| line.trim() == ":::"), "{}", run.stderr);
    assert_eq!(run.stdout, "2\n");
    assert!(!run.stderr.contains("total_dyn_inst"));

    let leak = "@main {\n  n: int = const 1;\n  p: ptr<int> = alloc n;\n}\n";
    let run = Shell::new().with_file("p.bril", leak).run(&["run", "p.bril"]).assert_exit_code(2);
    run.assert_stderr_contains("never freed").assert_stderr_contains("p.bril:3:3");
}

#[test]
fn run_time_errors_use_bril_terminology() {
    let run_program =
        |text| Shell::new().with_file("p.bril", text).run(&["run", "p.bril"]).assert_exit_code(2);
    run_program("@main { x: int = get; }").assert_stderr_contains("no `set` has run");
    run_program("@main { x: int = call @f; } @f: int { jmp .end; ret x; .end: }")
        .assert_stderr_contains("without `ret`");
}

#[test]
fn misused_speculation_is_reported_with_its_cause() {
    Shell::new()
        .run_with_stdin("@main { speculate; ret; }", &["run", "--lang", "bril", "-"])
        .assert_exit_code(2)
        .assert_stderr_contains("error: `ret` is not allowed during speculation");
}

#[test]
fn json_error_reports_source_location() {
    let shell = Shell::new();
    shell
        .run_with_stdin(&USE_AFTER_FREE[..100], &["-O", "-"])
        .assert_exit_code(2)
        .assert_stderr_contains("<stdin>:3:");
    shell
        .run_with_stdin(&USE_AFTER_FREE.replace(r#"["n"]"#, "7"), &["-"])
        .assert_exit_code(2)
        .assert_stderr_contains("args");
    shell.run_with_stdin("@main {}", &["-"]).assert_exit_code(2).assert_stderr_contains("--lang");
}

#[test]
fn profile_attributes_instruction_counts() {
    let normalise_spaces = |text: &str| -> String {
        text.lines()
            .map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ") + "\n")
            .collect()
    };
    let shell = Shell::new().with_file("p.imp", "while n > 0 {\n  n := n - 1\n}\nprint n\n");
    for engine in ["fast", "reference"] {
        let run = shell.run(&[
            "run",
            "--profile",
            "--engine",
            engine,
            &get_example_path("squares.bril"),
            "10",
        ]);
        let report =
            normalise_spaces(&run.assert_exit_code(0).assert_stdout_contains("385").stderr);
        for expected_row in [
            "profile of 136 instructions",
            "40 29.4% @square 10 calls",
            "squares.bril:8 limit: int = id n;",
            "41 30.1% copy",
            "12 8.8% const",
            "60 44.1% @main/body 10 x 6 instructions",
        ] {
            assert!(report.contains(expected_row), "`{expected_row}` is missing from:\n{report}");
        }
    }
    shell
        .run(&["run", "--profile=1", "p.imp", "5"])
        .assert_exit_code(0)
        .assert_stderr_contains("p.imp:1")
        .assert_stderr_contains("more)");
    let run = shell.run_with_stdin(USE_AFTER_FREE, &["run", "--profile", "-"]).assert_exit_code(2);
    run.assert_stderr_contains("missing.bril:3:5  p: ptr<int> = alloc n;")
        .assert_stderr_contains("<stdin>:3:5");
}

#[test]
fn possibly_unassigned_operand_of_and_is_optimised_without_a_branch() {
    let count_executed = |text: &str, level: &str| -> u64 {
        let args = ["run", "-p", level, "--lang", "bril", "-", "true", "50"];
        let run = Shell::new().run_with_stdin(text, &args).assert_exit_code(0);
        run.stderr.trim().strip_prefix("total_dyn_inst: ").unwrap().parse().unwrap()
    };
    let constant = "@main(c: bool, n: int) { br c .a .b; .a: x: bool = const true;
        .b: y: bool = and c x; print y; }";
    let in_loop = "@main(c: bool, n: int) { one: int = const 1;
        .loop: br c .a .b; .a: x: bool = lt one n; print x;
        .b: n: int = sub n one; more: bool = and c x; br more .loop .end; .end: }";
    // A variable that is not constant must be initialised, once.
    for (text, overhead) in [(constant, 0), (in_loop, 1)] {
        for level in ["-O1", "-O"] {
            assert!(
                count_executed(text, level) <= count_executed(text, "-O0") + overhead,
                "{text}"
            );
        }
    }
}
