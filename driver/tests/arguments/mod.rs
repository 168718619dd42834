//! Command-line parsing, and the replay commands that must parse back to the same file.

use crate::shell::Shell;

/// The optimiser removes both additions.
const PROGRAM: &str = "print (x + 1) - (y + 1)";

fn create_shell() -> Shell {
    Shell::new().with_file("p.imp", PROGRAM)
}

#[test]
fn level_option_ends_a_cluster_of_short_options() {
    let shell = create_shell();
    for args in [["-qO", "p.imp"], ["p.imp", "-qO"], ["-qO1", "p.imp"]] {
        assert_eq!(shell.run(&args).assert_exit_code(0).assert_stdout_contains("x - y").stderr, "");
    }
    shell
        .run(&["run", "-pO", "p.imp", "2", "1"])
        .assert_exit_code(0)
        .assert_stderr_contains("total_dyn_inst: 3");
    shell.run(&["-O", "-O0", "p.imp"]).assert_exit_code(0).assert_stdout_contains("x + 1");
    shell.run(&["-O3", "p.imp"]).assert_exit_code(2).assert_stderr_contains("invalid value '3'");
}

#[test]
fn options_may_precede_the_subcommand() {
    let shell = create_shell();
    shell
        .run(&["-v", "run", "p.imp", "5", "3"])
        .assert_exit_code(0)
        .assert_stdout_contains("2")
        .assert_stderr_contains("lower");
    shell
        .run(&["-pO", "--engine", "fast", "run", "p.imp"])
        .assert_exit_code(0)
        .assert_stderr_contains("total_dyn_inst: 3");
    shell
        .run(&["-q", "--call-depth", "1", "check", "p.imp"])
        .assert_exit_code(0)
        .assert_stdout_contains("0 checks");
    shell
        .run(&["--count", "2", "fuzz"])
        .assert_exit_code(0)
        .assert_stderr_contains("in 2 programs");
    shell
        .run(&["--no-validate", "check", "p.imp"])
        .assert_exit_code(2)
        .assert_stderr_contains("unexpected argument");
    shell.run(&["help", "run"]).assert_exit_code(0).assert_stdout_contains("imp-opt run");
}

#[test]
fn option_values_are_not_modified() {
    let shell = create_shell();
    shell.run(&["p.imp", "-o", "-1.5", "--html", "run", "--dump-dir", "-2.5"]).assert_exit_code(0);
    shell.run(&["p.imp", "-oO"]).assert_exit_code(0);
    assert_eq!(shell.list_directory("."), ["-1.5", "-2.5", "O", "p.imp", "run"]);
    shell.run(&["run", "p.imp", "--read", "-O"]).assert_exit_code(2).assert_stderr_contains("'-O'");
    shell
        .run(&["run", "p.imp", "-1", "--eval"])
        .assert_exit_code(2)
        .assert_stderr_contains("a value is required");
}

#[test]
fn arguments_after_separator_are_not_modified() {
    for name in ["-O", "-qO", "-1.5", "--json", "run", "--"] {
        let shell = Shell::new().with_file(name, PROGRAM);
        shell
            .run(&["--lang", "imp", "--", name])
            .assert_exit_code(0)
            .assert_stdout_contains("x + 1");
        assert_eq!(
            shell.run(&["run", "--lang=imp", "--", name, "-4"]).assert_exit_code(0).stdout,
            "-4\n"
        );
    }
}

#[test]
#[cfg(unix)]
fn unstartable_pass_command_is_usage_error() {
    let shell = Shell::new().with_file("p.bril", "@main {}");
    let commands: [&[&str]; 6] = [
        &["p.bril"],
        &["."],
        &["run", "p.bril"],
        &["analyze", "liveness", "p.bril"],
        &["reduce", "p.bril"],
        &["fuzz"],
    ];
    for command in commands {
        for pass in ["pyhton3 pass.py", "", "$IMP_OPT_UNSET", "nohup pyhton3", "exit 126"] {
            let run = shell.run(&[command, &["--pass-cmd", pass]].concat()).assert_exit_code(2);
            assert_eq!(run.assert_stderr_contains("cannot start the pass command").stdout, "");
        }
    }
    assert_eq!(shell.list_directory("."), ["p.bril"]);
}

#[test]
#[cfg(unix)]
fn replay_command_runs_for_any_file_name() {
    let extract_command = |text: &str| {
        let (_, rest) = text.split_once("replay: imp-opt ").unwrap();
        format!("imp_opt {}", rest.lines().next().unwrap())
    };
    for name in ["-n.imp", "--html=a b.imp", "x=1.imp", "~.imp", "#'*.imp"] {
        let shell = Shell::new().with_file(name, "print 1 / x");
        let report = shell.run(&["check", "--", name]).assert_exit_code(1).stdout;
        shell
            .run_script(&extract_command(&report))
            .assert_exit_code(2)
            .assert_stderr_contains("division by zero");
    }
    let shell = Shell::new();
    let report = shell
        .run(&["fuzz", "--count=1", "--pass-cmd=false", "--out=-n"])
        .assert_exit_code(1)
        .stderr;
    shell
        .run_script(&extract_command(&report))
        .assert_exit_code(1)
        .assert_stderr_contains("crashed");
}
