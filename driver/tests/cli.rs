//! End-to-end tests of the command line.

mod analyze;
mod arguments;
#[cfg(unix)]
mod assignments;
mod bril_syntax;
mod check;
mod closed_pipes;
#[cfg(unix)]
mod compare;
mod diff;
mod emit_imp;
#[cfg(unix)]
mod external_passes;
mod files;
mod fuzzing;
mod inputs;
#[cfg(unix)]
mod interpreters;
mod lambda;
mod libraries;
mod output_files;
#[cfg(unix)]
mod pass_advice;
mod proofs;
mod shell;

use shell::{Shell, get_example_path};

#[test]
fn main_command_prints_program_summary_and_verdict() {
    let run = Shell::new().run(&["-O1", &get_example_path("gcd.imp")]).assert_exit_code(0);
    run.assert_stdout_contains("x - y")
        .assert_stderr_contains("iterations  ")
        .assert_stderr_contains("instructions  20 -> 12")
        .assert_stderr_contains("on the given input")
        .assert_stderr_contains("verdict  same on");
}

#[test]
fn program_arguments_are_named_or_positional_and_may_be_negative() {
    let shell = Shell::new().with_file("p.imp", "print a - b");
    for [first, second] in [["-3", "b=4"], ["b=4", "a=-3"], ["-3", "4"]] {
        let run = shell.run(&["run", "p.imp", first, "-p", second]).assert_exit_code(0);
        assert_eq!(run.assert_stderr_contains("total_dyn_inst: 3").stdout, "-7\n");
    }
    shell
        .run(&["run", "p.imp", "c=1"])
        .assert_exit_code(2)
        .assert_stderr_contains("2 parameters: a, b");
    shell
        .run(&["run", "p.imp", "a=x"])
        .assert_exit_code(2)
        .assert_stderr_contains("expected an integer");
}

#[test]
fn dumps_are_valid_input() {
    let shell = Shell::new();
    shell.run(&["-O1", "--dump-dir", "dumps", &get_example_path("gcd.imp")]).assert_exit_code(0);
    for dump in ["dumps/000-lowered.ir", "dumps/001-const-prop.ir"] {
        shell.run(&["run", dump, "12", "18"]).assert_exit_code(0).assert_stdout_contains("6 -6");
    }
    let run = shell.run(&["-O1", "--dump-after", "dce", "--diff", &get_example_path("gcd.imp")]);
    let run = run
        .assert_stderr_contains("// after dce (iteration 1)")
        .assert_stderr_contains("-    verbose = 0");
    assert!(!run.stderr.contains("after const-prop"));
}

#[test]
fn passes_can_be_listed_selected_skipped_timed_and_logged() {
    let shell = Shell::new();
    let gcd = get_example_path("gcd.imp");
    shell
        .run(&["passes"])
        .assert_exit_code(0)
        .assert_stdout_contains("copy-prop")
        .assert_stdout_contains("-O1  [const-prop");
    shell
        .run(&["--passes", "simplify", &gcd])
        .assert_stdout_contains("x - y")
        .assert_stdout_contains("verbose = 0");
    shell.run(&["-O1", "--skip", "simplify", &gcd]).assert_stdout_contains("x + 1");
    shell
        .run(&["-O1", "--time-passes", "-v", &gcd])
        .assert_stderr_contains("share")
        .assert_stderr_contains("pass{name=\"dce\"");
    shell
        .run(&["-O1", "--remarks", &gcd])
        .assert_stderr_contains("gcd.imp:9:")
        .assert_stderr_contains("`steps` is never needed");
}

#[test]
fn unknown_pass_names_suggest_the_intended_pass() {
    let gcd = get_example_path("gcd.imp");
    for option in ["--passes", "--skip", "--dump-after"] {
        for (name, expected) in [("dec", "`dce`"), ("lvn", "`gvn`"), ("flatten", "`full-unroll`")] {
            Shell::new()
                .run(&[option, name, &gcd])
                .assert_exit_code(2)
                .assert_stderr_contains(&format!("did you mean {expected}"));
        }
    }
}

#[test]
fn listed_pipeline_is_accepted_by_passes_option() {
    let shell = Shell::new();
    let listing = shell.run(&["passes"]).stdout;
    let pipeline = listing.split_once("  -O   ").unwrap().1.split_once("\n\n").unwrap().0;
    for name in ["gcd.imp", "harmonic.bril"] {
        let expected = shell.run(&["-O", &get_example_path(name)]).assert_exit_code(0).stdout;
        assert_eq!(
            shell.run(&["--passes", pipeline, &get_example_path(name)]).assert_exit_code(0).stdout,
            expected
        );
    }
}

#[test]
fn skipping_a_required_conversion_warns_and_keeps_it() {
    let shell = Shell::new();
    let gcd = get_example_path("gcd.imp");
    let run = shell
        .run(&["-O", "--skip", "ssa", &gcd])
        .assert_exit_code(0)
        .assert_stderr_contains("`ssa` is not skipped");
    assert_eq!(run.stdout, shell.run(&["-O", &gcd]).stdout);
}

#[test]
fn dot_output_escapes_string_literals() {
    let shell = Shell::new().with_file("p.imp", r#"print "a\"]; &lt;""#);
    shell
        .run(&["--emit", "dot", "p.imp"])
        .assert_exit_code(0)
        .assert_stdout_contains(r#"write(\"a\\\"]; &amp;lt;\")"#);
}

#[test]
fn run_reads_stdin_traces_and_reports_call_stack() {
    let shell =
        Shell::new().with_file("p.imp", "fun f(x) {\n  return 10 / x\n}\nprint f(read())\n");
    shell
        .run_with_stdin("5", &["run", "--trace", "p.imp"])
        .assert_exit_code(0)
        .assert_stdout_contains("2")
        .assert_stderr_contains("%1 = 2");
    let run = shell
        .run_with_stdin("0", &["run", "p.imp"])
        .assert_exit_code(2)
        .assert_stderr_contains("error: division by zero");
    run.assert_stderr_contains("return 10 / x").assert_stderr_contains("main at p.imp:4:7");
    shell.run_with_stdin("", &["run", "p.imp"]).assert_exit_code(2).assert_stderr_contains("input");
}

#[test]
fn invalid_source_is_reported_and_output_file_is_unchanged() {
    let deeply_nested = format!("x := {}1", "(".repeat(1_000_000));
    let shell = Shell::new()
        .with_file("out.ir", "previous contents")
        .with_file("bad.imp", "x := ;\ny := 1 +;\n")
        .with_file("deep.imp", &deeply_nested);
    let run = shell.run(&["-O", "bad.imp", "-o", "out.ir"]).assert_exit_code(2);
    run.assert_stderr_contains("bad.imp:1:").assert_stderr_contains("bad.imp:2:");
    assert_eq!(shell.read_file("out.ir"), "previous contents");
    assert!(
        shell.run(&["deep.imp"]).assert_exit_code(2).assert_stderr_contains("nest").stderr.len()
            < 2_000
    );
    shell
        .run(&["missing.imp"])
        .assert_exit_code(2)
        .assert_stderr_contains("cannot read missing.imp");
}

#[test]
fn programs_that_exceed_a_limit_are_still_optimised() {
    let cases = [
        ("fun f(n) { return f(n + 1) + 1 } print f(0)", "depth"),
        ("a := array(1000000000000); print a[0]", "memory"),
        ("x := 3; while true { x := x * x }", "bits"),
    ];
    for (program, expected_message) in cases {
        let shell = Shell::new().with_file("p.imp", program);
        shell
            .run(&["run", "--max-int-bits", "100000", "p.imp"])
            .assert_exit_code(2)
            .assert_stderr_contains(expected_message);
        shell
            .run(&["-O1", "--max-steps", "1000000", "p.imp"])
            .assert_exit_code(0)
            .assert_stderr_contains("inconclusive");
    }
    let deep_recursion = "fun f(n) { if n = 0 { return 0 } return 1 + f(n - 1) } print f(1000000)";
    Shell::new()
        .with_file("p.imp", deep_recursion)
        .run(&["run", "p.imp"])
        .assert_exit_code(0)
        .assert_stdout_contains("1000000");
}

#[test]
fn analyze_prints_tables_and_json() {
    let shell = Shell::new();
    let reaching = get_example_path("reaching.imp");
    shell
        .run(&["analyze", "reaching-defs", "--trace", &reaching])
        .assert_exit_code(0)
        .assert_stdout_contains("kill");
    let json = shell.run(&["analyze", "liveness", "--json", &reaching]).assert_exit_code(0).stdout;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["analysis"], "liveness");
}

#[test]
fn analyze_suggests_name_for_standard_term() {
    for (term, expected_name) in [
        ("live-variables", "liveness"),
        ("reaching-definitions", "reaching-defs"),
        ("available-expressions", "available-exprs"),
        ("constant-propagation", "constants"),
        ("very-busy-expressions", "very-busy"),
        ("anticipated-expressions", "very-busy"),
        ("Range_Analysis", "intervals"),
    ] {
        let run =
            Shell::new().run(&["analyze", term, &get_example_path("gcd.imp")]).assert_exit_code(2);
        run.assert_stderr_contains(&format!("a similar value exists: '{expected_name}'"));
    }
}

#[test]
#[cfg(unix)]
fn ignored_hangup_signal_stays_ignored() {
    let shell = Shell::new().with_file("p.bril", "@main {}");
    let script = "trap '' HUP; imp_opt --pass-cmd 'kill -HUP $PPID; sleep 0.2; cat' p.bril";
    shell.run_script(script).assert_exit_code(0);
}

#[test]
fn table_and_json_report_the_limits_reached() {
    // Each branch is folded only in the iteration after the one before it.
    let branches = "if y != x { y := y * y }\n".repeat(400);
    let loops = "for (i := 0; i < 40; i++) { print i }\n".repeat(8);
    let shell = Shell::new()
        .with_file("branches.imp", &format!("y := x\n{branches}print y"))
        .with_file("loops.imp", &loops);
    let args = ["--passes", "cleanup,full-unroll", "--no-validate", "branches.imp", "loops.imp"];
    shell
        .run(&args)
        .assert_exit_code(0)
        .assert_stdout_contains("branches.imp: warning: no fixpoint was reached")
        .assert_stdout_contains("loops.imp: the limit on code growth stopped full-unroll");
    let run = shell.run(&[&args[..], &["--json"]].concat());
    let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    let files = &report["files"];
    assert!(files[0]["iteration_limited"].as_array().unwrap().contains(&"simplify".into()));
    assert_eq!(files[1]["growth_limited"], serde_json::json!(["full-unroll"]));
    assert_eq!(files[1]["phi_limited"], serde_json::json!([]));
}
