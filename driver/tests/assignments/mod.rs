//! The options for a course's assignments: SSA form, tracing and garbage collection.

use crate::shell::{BINARY_PATH, Shell, get_example_path};

const COUNTER: &str = "# ARGS: 3\n@main(n: int) {\n  i: int = const 0;\n  one: int = const 1;\n.loop:\n  i: int = add i one;\n  more: bool = lt i n;\n  br more .loop .done;\n.done:\n  print i;\n}\n";
const LEAK: &str = "@main(n: int) {\n  one: int = const 1;\n  p: ptr<int> = alloc one;\n  store p n;\n  x: int = load p;\n  y: int = add x one;\n  print y;\n}\n";

/// Returns a pass command that runs the binary with `options`.
fn build_own_pass(options: &str) -> String {
    format!("'{BINARY_PATH}' -q --no-validate {options} -")
}

#[test]
fn required_form_applies_to_the_last_commands() {
    let shell = Shell::new().with_file("p.bril", COUNTER);
    let [to_ssa, from_ssa] = ["--keep-ssa", "-O1"].map(build_own_pass);
    let run_chain = |commands: &[&str], forms: &str| {
        let mut args = vec!["p.bril", "--require-form", forms];
        args.extend(commands.iter().flat_map(|command| ["--pass-cmd", command]));
        shell.run(&args)
    };
    run_chain(&["cat"], "ssa")
        .assert_exit_code(1)
        .assert_stderr_contains("not in SSA form: `@main` assigns `i` more than once");
    run_chain(&["cat"], "non-ssa").assert_exit_code(0);
    run_chain(&[&to_ssa], "ssa").assert_exit_code(0);
    run_chain(&[&to_ssa, "cat"], "non-ssa")
        .assert_exit_code(1)
        .assert_stderr_contains("pass `cat` produced a program that is still in SSA form");
    run_chain(&[&to_ssa, &from_ssa], "ssa,non-ssa").assert_exit_code(0);
    run_chain(&["cat", &from_ssa], "ssa,non-ssa")
        .assert_exit_code(1)
        .assert_stderr_contains("pass `cat`");
    run_chain(&["cat"], "ssa,non-ssa").assert_exit_code(2);
    shell.run(&["p.bril", "--require-form", "ssa"]).assert_exit_code(2);
}

#[test]
fn required_form_is_checked_in_every_pass_format() {
    let text = "@main(n: int) {\n  n: bool = const true;\n  print n;\n}\n";
    let shell = Shell::new().with_file("p.bril", text);
    for (format, reason) in [
        ("json", "assigns its parameter `n`"),
        ("bril", "assigns its parameter `n`"),
        ("ir", "is not marked `ssa`"),
    ] {
        shell
            .run(&["p.bril", "--pass-cmd", "cat", "--pass-format", format, "--require-form", "ssa"])
            .assert_exit_code(1)
            .assert_stderr_contains(reason);
    }
}

#[test]
fn fuzz_replays_a_wrong_form() {
    let args = ["fuzz", "--count", "1", "--pass-cmd", "cat", "--require-form", "ssa"];
    Shell::new()
        .run(&args)
        .assert_exit_code(1)
        .assert_stderr_contains("replay: imp-opt --pass-cmd cat --require-form ssa");
}

#[test]
fn leftover_destination_is_no_assignment() {
    let print = r#"{"op": "print", "args": ["n"], "dest": "n"}"#;
    let main = format!(
        r#"{{"name": "main", "args": [{{"name": "n", "type": "int"}}], "instrs": [{print}]}}"#
    );
    Shell::new()
        .with_file("p.bril", "@main(n: int) {\n  print n;\n}\n")
        .with_file("output.json", &format!(r#"{{"functions": [{main}]}}"#))
        .run(&["p.bril", "--pass-cmd", "cat >/dev/null; cat output.json", "--require-form", "ssa"])
        .assert_exit_code(0);
}

#[test]
fn keep_ssa_writes_set_and_get_at_every_level() {
    let shell = Shell::new();
    for example in ["harmonic.bril", "celsius.bril"].map(get_example_path) {
        for level in ["-O0", "-O1", "-Os", "-O"] {
            let run =
                shell.run(&[level, "--keep-ssa", &example, "-o", "ssa.bril"]).assert_exit_code(0);
            let text = shell.read_file("ssa.bril");
            assert!(text.contains(" = get;") && text.contains("  set "), "{text}");
            run.assert_stderr_contains(&format!(" -> {} ", text.matches(";\n").count()));
            shell
                .run(&["ssa.bril", "--pass-cmd", "cat", "--require-form", "ssa"])
                .assert_exit_code(0);
        }
    }
    shell
        .run(&["-O", "--keep-ssa", &get_example_path("gcd.imp")])
        .assert_exit_code(0)
        .assert_stdout_contains("ssa fun @main");
}

#[test]
fn keep_ssa_defines_a_variable_that_one_path_leaves_unassigned() {
    let text = "@main(c: bool) {\n  br c .a .b;\n.a:\n  x: int = const 2;\n  p: ptr<int> = alloc x;\n.b:\n  br c .c .d;\n.c:\n  free p;\n  print x;\n.d:\n}\n";
    let run = Shell::new().with_file("p.bril", text).run(&["--keep-ssa", "p.bril"]);
    run.assert_exit_code(0)
        .assert_stderr_contains("same on 2 inputs")
        .assert_stdout_contains("get;");
}

#[test]
fn pass_finds_the_arguments_in_its_environment() {
    let text = "# ARGS: -7 true 2.5\n@main(n: int, b: bool, x: float) {\n  print n b x;\n}\n";
    let shell = Shell::new().with_file("p.bril", text);
    for (args, expected) in [
        (&["p.bril"][..], "-7 true 2.5"),
        (&["p.bril", "--json"], "-7 true 2.5"),
        (&["p.bril", "--json", "--no-validate"], "-7 true 2.5"),
        (&["p.bril", "b=false", "1", "0.5"], "1 false 0.5"),
        (&["p.bril", "2", "true", "0.5", "--no-validate"], "2 true 0.5"),
        (&["run", "p.bril", "3", "true", "0.5"], "3 true 0.5"),
    ] {
        let args = [args, &["--pass-cmd", "echo \"$IMP_OPT_ARGS\" > args; cat"]].concat();
        shell.run(&args).assert_exit_code(0);
        assert_eq!(shell.read_file("args").trim_end(), expected);
    }
}

#[test]
fn pass_gets_generated_arguments_if_none_are_given() {
    let text = "@main(n: int) {\n  x: int = div n n;\n  print x;\n}\n";
    let shell = Shell::new().with_file("p.bril", text);
    shell.run(&["p.bril", "--pass-cmd", "echo $IMP_OPT_ARGS > args; cat"]).assert_exit_code(0);
    let value: i64 = shell.read_file("args").trim_end().parse().unwrap();
    assert!((1..=1 << 53).contains(&value.unsigned_abs()), "{value}");
}

#[test]
fn allow_leaks_makes_a_leak_a_normal_exit() {
    let shell = Shell::new().with_file("p.bril", LEAK);
    shell.run(&["run", "p.bril", "3"]).assert_exit_code(2).assert_stderr_contains("never freed");
    for option in ["--engine=fast", "--engine=reference", "-O"] {
        let run = shell.run(&["run", "-p", "--allow-leaks", option, "p.bril", "3"]);
        assert_eq!(run.assert_exit_code(0).assert_stderr_contains("total_dyn_inst").stdout, "4\n");
    }
    shell.run(&["-O", "p.bril"]).assert_stderr_contains("inconclusive");
    shell.run(&["-O", "--allow-leaks", "p.bril"]).assert_stderr_contains("verdict  same");
}

#[test]
fn allow_leaks_applies_to_passes_fuzzing_and_reduction() {
    let shell = Shell::new().with_file("p.bril", LEAK);
    let remove_frees = ["--pass-format", "bril", "--pass-cmd", "sed '/^  free /d'"];
    let harmonic = get_example_path("harmonic.bril");
    for args in [&[harmonic.as_str()][..], &["fuzz", "--count", "4", "--features", "core,mem"]] {
        shell.run(&[args, &remove_frees].concat()).assert_exit_code(1);
        shell.run(&[args, &remove_frees, &["--allow-leaks"]].concat()).assert_exit_code(0);
    }
    shell
        .run(&["reduce", "--allow-leaks", "--pass-cmd", "sed s/load/id/", "p.bril", "3"])
        .assert_exit_code(0)
        .assert_stdout_contains("load");
}

#[test]
fn wrong_annotation_is_a_note_and_behaviour_is_still_compared() {
    let shell = Shell::new().with_file("p.bril", COUNTER);
    let run_pass = |script: &str, options: &[&str]| {
        let command = format!("sed -e 's/more: bool/more: int/' {script}");
        shell.run(&[&["p.bril", "--pass-format", "bril", "--pass-cmd", &command], options].concat())
    };
    let message = "in `@main`, `more` is annotated `int`, but its value is `bool`";
    run_pass("", &[])
        .assert_exit_code(0)
        .assert_stderr_contains(&format!("{message} (`more: int = lt i n`); --strict"))
        .assert_stderr_contains("same on");
    run_pass("", &["--strict"]).assert_exit_code(1).assert_stderr_contains(message);
    run_pass("-e 's/= lt/= le/'", &["--strict"])
        .assert_exit_code(1)
        .assert_stderr_contains("changed the program's behaviour");
}

#[test]
fn pass_is_not_blamed_for_the_annotations_of_its_input() {
    Shell::new()
        .with_file("p.bril", "@main {\n  x = const 1;\n  y = add x x;\n  print y;\n}\n")
        .run(&["p.bril", "--strict", "--pass-cmd", "cat"])
        .assert_exit_code(0)
        .assert_stderr_contains("p.bril:2:3: in `@main`, `x` has no type annotation (and 1 more");
}

#[test]
fn trace_that_fails_to_commit_differs() {
    let shell = Shell::new().with_file("p.bril", COUNTER);
    let run_tracer = |trace_end: &str| {
        let trace =
            format!("speculate; i: int = id n; ok: bool = gt n one; guard ok .loop; {trace_end}");
        let command = format!("sed 's/^.loop:/{trace} jmp .done; .loop:/'");
        shell.run(&["p.bril", "--pass-format", "bril", "--pass-cmd", &command])
    };
    run_tracer("commit;").assert_exit_code(0).assert_stderr_contains("same on");
    run_tracer("").assert_exit_code(1).assert_stderr_contains("ends during speculation");
}

#[test]
fn output_beyond_an_implementation_limit_is_inconclusive() {
    let shell = Shell::new().with_file("p.bril", COUNTER);
    let boxed_pointer = "p: ptr<any> = alloc one; store p p; free p;".to_owned();
    let aborts = (0..9).map(|index| format!("guard more .l{index}; .l{index}:"));
    let deep_aborts = "speculate; ".repeat(9) + &aborts.collect::<String>();
    for code in [boxed_pointer, deep_aborts] {
        let command = format!("sed 's/^.done:/.done: {code}/'");
        let run_with = |args: &[&str]| shell.run(&[args, &["--pass-format", "bril"]].concat());
        let run = run_with(&["p.bril", "--pass-cmd", &command]).assert_exit_code(3);
        assert_eq!(run.assert_stderr_contains("inconclusive: imp-opt cannot run").stdout, "");
        for args in [
            &["p.bril", "--json", "--pass-cmd", &command][..],
            &["compare", "p.bril", "--pass", &format!("a={command}")],
        ] {
            run_with(args).assert_exit_code(0).assert_stdout_contains("inconclusive: imp-opt");
        }
    }
}
