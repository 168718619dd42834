//! `--emit imp`, and dumps as IMP.

use crate::shell::{Shell, get_example_path};

#[test]
fn extension_selects_imp_and_the_result_runs_with_the_same_inputs() {
    let shell = Shell::new().with_file("p.imp", "y := x * 0 + 2 * 3; z := y + w");
    let run = shell.run(&["-O1", "p.imp", "-o", "out.imp"]).assert_exit_code(0);
    run.assert_stderr_contains("verdict  same on").assert_stderr_contains("proved for all inputs");
    let [original, written] =
        ["p.imp", "out.imp"].map(|name| shell.run(&["run", name, "x=4", "w=1"]).stdout);
    assert_eq!(original, "w = 1\nx = 4\ny = 6\nz = 7\n");
    assert_eq!(written, original);
    assert!(!shell.read_file("out.imp").contains("print"));
}

#[test]
fn observed_variables_are_printed_explicitly() {
    let shell = Shell::new().with_file("p.imp", "y := x + 1; z := y * 2");
    let run = shell.run(&["p.imp", "--observe", "z", "--emit", "imp"]).assert_exit_code(0);
    assert_eq!(run.stdout, "y := x + 1\nz := y * 2\nprint \"z = \", z, \"\\n\"\n");
}

#[test]
fn library_is_written_and_validated() {
    let source = "global total\n\nfun add(x) {\n  total := total + x\n  return total\n}\n";
    let shell = Shell::new().with_file("p.imp", source);
    let run = shell.run(&["p.imp", "--emit", "imp"]).assert_exit_code(0);
    assert_eq!(run.assert_stderr_contains("verdict  same on").stdout, source);
}

#[test]
fn library_keeps_the_initial_values_of_its_globals() {
    let functions = "fun get() { return k }";
    for (globals, expected) in [
        ("global k = 5", "global k := 5\n"),
        (
            "global k = 5; global bool p = k > 0 and get() > 0",
            "global bool p := k > 0 and get() > 0\n",
        ),
        ("global k; global {int x}[] a = array(2)", "global initialised := initialise()\n"),
    ] {
        let shell = Shell::new().with_file("p.imp", &format!("{globals}\n{functions}"));
        let run = shell.run(&["p.imp", "--emit", "imp"]).assert_exit_code(0);
        run.assert_stderr_contains("verdict  same on").assert_stdout_contains(expected);
    }
}

#[test]
fn diffs_show_only_the_passes_that_change_the_source() {
    let shell = Shell::new().with_file("p.imp", "k := 2\nwhile n > 0 { print n * k; n-- }");
    let args = ["p.imp", "--passes", "ssa,const-prop,dce", "--emit", "imp", "--diff"];
    let run = shell.run(&args).assert_exit_code(0);
    assert!(!run.stderr.contains("after ssa") && !run.stderr.contains("goto"), "{}", run.stderr);
    run.assert_stderr_contains("-  print n * k\n+  print n * 2\n")
        .assert_stderr_contains("-k := 2\n");
}

#[test]
fn dumps_in_a_directory_are_imp_programs() {
    let shell = Shell::new();
    let args = ["-O1", &get_example_path("gcd.imp"), "--emit", "imp", "--dump-dir", "dumps"];
    // The second run replaces the dumps of the first.
    for _ in 0..2 {
        shell.run(&args).assert_exit_code(0);
    }
    let names = shell.list_directory("dumps");
    assert!(names.len() > 2 && names.iter().all(|name| name.ends_with(".imp")), "{names:?}");
    for name in names {
        let run = shell.run(&["run", &format!("dumps/{name}"), "x=12", "y=18"]);
        assert_eq!(run.assert_exit_code(0).stdout, "6 -6\n");
    }
}

#[test]
fn inexpressible_program_is_rejected_without_an_output_file() {
    let shell = Shell::new().with_file("p.imp", "print 1");
    for (example, cause) in [("squares.bril", "wraps at 64 bits"), ("celsius.bril", "IMP")] {
        let run = shell.run(&[&get_example_path(example), "-o", "out.imp"]).assert_exit_code(2);
        run.assert_stderr_contains("cannot be written as IMP").assert_stderr_contains(cause);
    }
    let run = shell.run(&["p.imp", "--keep-ssa", "-o", "out.imp"]).assert_exit_code(2);
    run.assert_stderr_contains("IMP has no SSA form");
    assert!(!shell.resolve_path("out.imp").exists());
}
