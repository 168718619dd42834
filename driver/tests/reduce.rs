//! End-to-end tests of `imp-opt reduce`, with `sed` commands as incorrect external passes.
#![cfg(unix)]

mod shell;

use shell::{BINARY_PATH, Shell, get_example_path};

const REM_TO_ADD_PASS: [&str; 4] = ["--pass-format", "ir", "--pass-cmd", "sed 's/ % / + /'"];
const MUL_TO_ADD_PASS: [&str; 2] = ["--pass-cmd", "sed 's/\"mul\"/\"add\"/g'"];

fn build_reduce_args<'a>(pass_args: &[&'a str], other_args: &[&'a str]) -> Vec<&'a str> {
    [&["reduce"], pass_args, other_args].concat()
}

#[test]
fn imp_is_reduced_as_source_in_any_dialect() {
    let programs = [
        "// Digits.\nfun last(n, base) {\n  if n < 0 { n := -n } else { calls := 1 }\n  \
         return n % base\n}\nfor i := 1 to 3 { print i, last(x + i, 10) }\nprint x\n",
        "(* Euclid *)\nWHILE b <> 0 DO\n  t ::= b;;\n  b ::= a % b;;\n  a ::= t\nEND;;\nprint a\n",
        "s := 0; while 0 < n do (if n < 9 then s := s + n % 7 else skip; n := n - 1); print s",
    ];
    for program in programs {
        let shell = Shell::new().with_file("big.imp", program);
        shell
            .run(&build_reduce_args(&REM_TO_ADD_PASS, &["big.imp", "-o", "small.imp"]))
            .assert_exit_code(0);
        let small = shell.read_file("small.imp");
        let code: Vec<&str> = small.lines().filter(|line| !line.starts_with("// ARGS:")).collect();
        assert!(matches!(code[..], [line] if line.contains('%') && line.len() < 20), "{small}");
        shell
            .run(&[&REM_TO_ADD_PASS[..], &["small.imp"]].concat())
            .assert_exit_code(1)
            .assert_stderr_contains("output changed");
    }
}

#[test]
fn output_format_matches_input_format() {
    let shell = Shell::new();
    let squares = get_example_path("squares.bril");
    shell.run(&["-q", &squares, "--emit", "json", "-o", "big.json"]).assert_exit_code(0);
    shell.run(&["-q", &squares, "--emit", "bril", "-o", "big.bril"]).assert_exit_code(0);
    shell
        .run(&["-q", &squares, "--passes", "ssa", "--emit", "ir", "-o", "big.ir"])
        .assert_exit_code(0);
    for (big, small) in [("big.json", "s.json"), ("big.bril", "s.bril"), ("big.ir", "s.ir")] {
        let run = shell
            .run(&build_reduce_args(&MUL_TO_ADD_PASS, &[big, "-o", small]))
            .assert_exit_code(0);
        assert!((2..=4).any(|n| run.stderr.contains(&format!("to {n} instr"))), "{}", run.stderr);
        shell
            .run(&[&MUL_TO_ADD_PASS[..], &[small]].concat())
            .assert_exit_code(1)
            .assert_stderr_contains("output changed");
    }
}

#[test]
fn crash_is_reduced_to_triggering_instruction() {
    let pass = ["--pass-cmd", "p=$(cat); case $p in *mul*) exit 3;; esac; echo \"$p\""];
    let run = Shell::new()
        .run(&build_reduce_args(&pass, &[&get_example_path("squares.bril")]))
        .assert_exit_code(0);
    let run = run.assert_stderr_contains("crashed").assert_stdout_contains("= mul");
    assert!(run.stdout.matches(';').count() <= 2, "{}", run.stdout);
}

#[test]
fn interrupt_writes_smallest_case_so_far() {
    // The pass sends SIGINT to imp-opt, its parent, once it has miscompiled a program without `br`.
    let pass = "[ -e done ] && kill -INT $PPID && sleep 60; \
                p=$(cat); case $p in *'\"br\"'*) ;; *) : > done;; esac; \
                echo \"$p\" | sed 's/\"mul\"/\"add\"/g'";
    let big = "@main(n: int) {\n  unused: int = const 7;\n  b: bool = le n n;\n  br b .a .a;\n\
               .a:\n  m: int = mul n n;\n  print m;\n}\n";
    let shell = Shell::new().with_file("big.bril", big);
    shell
        .run(&["reduce", "--pass-cmd", pass, "big.bril", "-o", "s.bril"])
        .assert_stderr_contains("interrupted at 3");
    shell
        .run(&[&MUL_TO_ADD_PASS[..], &["s.bril"]].concat())
        .assert_exit_code(1)
        .assert_stderr_contains("output changed");
}

/// Returns a shell that has a generated program of several hundred instructions in `big.bril`.
fn create_shell_with_generated_program() -> Shell {
    let args = ["fuzz", "--show", "--seed=3", "--features=core", "--pass-cmd=cat"];
    Shell::new().with_file("big.bril", &Shell::new().run(&args).assert_exit_code(0).stdout)
}

#[test]
fn one_process_start_tests_many_candidates() {
    let pass = format!("echo >> starts; {}", MUL_TO_ADD_PASS[1]);
    let interpreter = format!("{pass} | '{BINARY_PATH}' run -");
    for (option, command) in [("--pass-cmd", &pass), ("--interp-cmd", &interpreter)] {
        let shell = create_shell_with_generated_program();
        let run = shell.run(&["reduce", option, command, "big.bril"]).assert_exit_code(0);
        assert!(run.stdout.contains("= mul") && run.stdout.matches(';').count() <= 4);
        let summary = run.stderr.split_once(" tests").unwrap().0;
        let test_count: usize = summary.rsplit(' ').next().unwrap().parse().unwrap();
        let start_count = shell.read_file("starts").lines().count();
        assert!(3 * start_count < test_count, "{option}: {start_count} starts, {summary}");
    }
}

#[test]
fn result_fails_alone_if_the_pass_treats_packed_candidates_differently() {
    // On a pack, the pass is correct, has another bug, removes the candidates, or crashes.
    let actions = ["cat", r#"sed 's/"print"/"nop"/g'"#, "sed 's/_main/_other/g'", "false"];
    for action in actions {
        let pass = format!(
            r#"p=$(cat); case $p in *p0_main*) echo "$p" | {action};; *) echo "$p" | {};; esac"#,
            MUL_TO_ADD_PASS[1]
        );
        let shell = Shell::new();
        let squares = get_example_path("squares.bril");
        shell.run(&["reduce", "--pass-cmd", &pass, &squares, "-o", "s.bril"]).assert_exit_code(0);
        let small = shell.read_file("s.bril");
        assert!(small.matches(';').count() <= 4, "{action}: {small}");
        shell.run(&["--pass-cmd", &pass, "s.bril"]).assert_exit_code(1);
    }
}

#[test]
fn minimal_program_keeps_one_args_comment() {
    let minimal = "# ARGS: 7\n@main(a: int) {\n  a: int = mul a a;\n  print a;\n}\n";
    let shell = Shell::new().with_file("minimal.bril", minimal);
    let args = build_reduce_args(&MUL_TO_ADD_PASS, &["--seconds=0.000001", "minimal.bril"]);
    let run = shell.run(&args).assert_exit_code(0);
    assert_eq!(run.stdout, minimal.replace('7', "1"));
}

#[test]
fn phi_and_speculation_survive_reduction() {
    let unrelated = "  x: int = const 5;\n  y: int = mul x n;\n  call @show y;\n";
    let phi = ".top:\n  c: bool = lt n y;\n  br c .l .r;\n.l:\n  u: int = add n x;\n  jmp .m;\n\
               .r:\n  v: int = sub n x;\n.m:\n  w: int = phi u v .l .r;\n  print w;\n";
    let speculation = "  speculate;\n  c: bool = eq n x;\n  guard c .slow;\n  commit;\n  \
                       print x;\n.slow:\n  z: int = add n y;\n  print z;\n";
    let crash_on_phi = r#"p=$(cat); case $p in *phi*) exit 3;; esac; echo "$p""#;
    let delete_guards = r#"sed 's/"guard"/"nop"/'"#;
    for (body, pass, keyword, max_size) in
        [(phi, crash_on_phi, "= phi ", 4), (speculation, delete_guards, "guard ", 6)]
    {
        let big = format!("@main(n: int) {{\n{unrelated}{body}}}\n@show(a: int) {{ print a; }}\n");
        let shell = Shell::new().with_file("big.bril", &big);
        shell.run(&["-q", "big.bril", "--emit", "json", "-o", "big.json"]).assert_exit_code(0);
        for file in ["big.bril", "big.json"] {
            shell.run(&["reduce", "--pass-cmd", pass, file, "-o", "s.bril"]).assert_exit_code(0);
            let small = shell.read_file("s.bril");
            assert!(small.contains(keyword) && small.matches(';').count() <= max_size, "{small}");
            shell.run(&["--pass-cmd", pass, "s.bril"]).assert_exit_code(1);
        }
    }
}

#[test]
fn program_without_a_bril_form_suggests_the_ir_format() {
    let args = ["reduce", "--pass-cmd", "cat", &get_example_path("gcd.imp")];
    Shell::new().run(&args).assert_exit_code(2).assert_stderr_contains("--pass-format ir");
}

#[test]
fn reduce_requires_passes_and_a_finding() {
    let shell = Shell::new();
    let gcd = get_example_path("gcd.imp");
    shell.run(&["reduce", &gcd]).assert_exit_code(2).assert_stderr_contains("--pass-cmd");
    shell.run(&["reduce", "-O1", &gcd]).assert_exit_code(2).assert_stderr_contains("no finding");
}
