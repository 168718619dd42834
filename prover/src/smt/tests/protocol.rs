//! Checks the handling of solver processes and query files, with shell scripts as mock solvers.

use std::fs;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use imp_ir::Type;
use tempfile::TempDir;

use super::{parse_term, start_solver, start_solvers};
use crate::smt::command::SolverCommand;
use crate::smt::pool::ProcessPool;
use crate::smt::{MAX_TIMEOUTS_PER_PROOF, MAX_UNDECIDED_PER_STEP, SmtSolver};
use crate::symbolic::{Sort, Terms};

/// A shell script that logs its process id, and responds to each `(check-sat)` with a command.
struct MockSolver {
    directory: TempDir,
}

impl MockSolver {
    fn new(response: &str) -> MockSolver {
        let directory = tempfile::tempdir().unwrap();
        let script = format!(
            "pids=$(dirname \"$0\")/pids; echo $$ >> \"$pids\"
             while read -r line; do case $line in
                 '(check-sat)') {response} ;;
                 '(echo '*) echo end-of-response ;;
             esac; done"
        );
        fs::write(directory.path().join("solver.sh"), script).unwrap();
        MockSolver { directory }
    }

    fn format_command(&self) -> String {
        format!("sh '{}/solver.sh'", self.directory.path().display())
    }

    /// Returns the solver without checking its protocol, as for one that is found in `PATH`.
    fn create_solver(&self) -> SmtSolver {
        SmtSolver::from_pool(ProcessPool::new(
            SolverCommand::parse(&self.format_command()).unwrap(),
        ))
    }

    fn read_process_ids(&self) -> Vec<String> {
        let text = fs::read_to_string(self.directory.path().join("pids")).unwrap_or_default();
        text.lines().map(String::from).collect()
    }

    /// Waits until no logged process is running. An orphan may remain as a zombie.
    fn assert_processes_exit(&self) {
        let deadline = Instant::now() + Duration::from_secs(20);
        for pid in self.read_process_ids() {
            let is_running = || {
                let output = Command::new("ps").args(["-o", "stat=", "-p", &pid]).output().unwrap();
                !matches!(output.stdout.trim_ascii().first(), None | Some(b'Z'))
            };
            while is_running() {
                assert!(Instant::now() < deadline, "process {pid} is still running");
                thread::sleep(Duration::from_millis(10));
            }
        }
    }
}

/// Sends a query whose text is specific to `number`.
fn send_query(solver: &SmtSolver, number: usize) -> bool {
    let mut terms = Terms::new();
    let formula = parse_term(&mut terms, &format!("x x * {number} + 0 <"), Type::Int);
    solver.is_unsatisfiable(&terms, &[(formula, true)])
}

#[test]
fn only_a_clean_unsat_is_a_proof() {
    for (response, expected_failure) in [
        ("echo sat", None),
        ("echo unknown", None),
        (r#"echo '(error "line 3")'; echo unsat"#, Some("printed \"(error")),
        (r#"echo unsat; echo '(error "line 9")'"#, Some("printed")),
        ("echo unsat; echo unsat", Some("printed")),
        ("echo unsatisfied", Some("printed")),
        (r"printf 'unsat\377\033\n'", Some(r"\u{1b}")),
        (":", Some("printed \"\"")),
        ("exit 0", Some("exited")),
        ("echo unsat; kill -KILL $$", Some("incomplete")),
        ("yes unsat", Some("incomplete")),
        (r"yes | tr -d '\n'", Some("incomplete")),
    ] {
        let mock = MockSolver::new(response);
        let solver = mock.create_solver();
        assert!(!send_query(&solver, 1) && !send_query(&solver, 2), "{response}");
        let usage = solver.proof_usage().unwrap();
        assert_eq!((usage.query_count, usage.unsat_count), (2, 0), "{response}");
        match (usage.first_failure, expected_failure) {
            (Some(actual), Some(expected)) => assert!(actual.contains(expected), "{actual}"),
            (actual, expected) => assert_eq!(actual.as_deref(), expected),
        }
        // A process that has broken the protocol is not used again.
        assert_eq!(mock.read_process_ids().len(), 1 + usize::from(expected_failure.is_some()));
    }
}

#[test]
fn one_process_starts_lazily_and_answers_are_cached() {
    let mock = MockSolver::new("echo unsat");
    let shared = mock.create_solver();
    let solver = shared.start_proof();
    assert!(mock.read_process_ids().is_empty());
    assert!([1, 2, 1, 2].iter().all(|&number| send_query(&solver, number)));
    assert!(send_query(&shared.start_proof(), 1));
    assert_eq!(solver.proof_usage().unwrap().unsat_count, 2);
    assert_eq!(shared.total_usage().unwrap().unsat_count, 3);
    assert_eq!(mock.read_process_ids().len(), 1);
    drop((shared, solver));
    mock.assert_processes_exit();
}

#[test]
fn hanging_solver_is_killed_with_its_descendants() {
    let mock = MockSolver::new(r#"sleep 600 & echo $! >> "$pids"; wait; echo unsat"#);
    let solver = mock.create_solver().with_timeout(Duration::from_millis(500));
    assert!((0..10).all(|number| !send_query(&solver, number)));
    let usage = solver.proof_usage().unwrap();
    assert_eq!(usage.query_count, MAX_TIMEOUTS_PER_PROOF);
    assert_eq!(usage.first_failure.unwrap(), "timed out");
    mock.assert_processes_exit();
}

#[test]
fn solver_that_does_not_read_a_large_query_times_out() {
    let pool = ProcessPool::new(SolverCommand::parse("sleep 600").unwrap());
    let solver = SmtSolver::from_pool(pool).with_timeout(Duration::from_millis(100));
    let mut terms = Terms::new();
    let symbol = terms.make_symbol(1, 0, Sort::BOOL);
    let formula =
        (0..50_000).fold(symbol, |arg, _| terms.make_uninterpreted("f", &[arg], Sort::BOOL));
    assert!(!solver.is_unsatisfiable(&terms, &[(formula, true)]));
    assert_eq!(solver.proof_usage().unwrap().first_failure.unwrap(), "timed out");
}

#[test]
fn undecided_queries_are_limited_in_each_step() {
    let mock = MockSolver::new("echo unknown");
    let solver = mock.create_solver();
    for step in 1..=2 {
        solver.start_step("pass");
        assert!((0..100).all(|number| !send_query(&solver, 100 * step + number)));
        assert_eq!(solver.proof_usage().unwrap().query_count, step * MAX_UNDECIDED_PER_STEP);
    }
}

#[test]
fn start_rejects_a_command_that_is_not_a_solver() {
    let mocks = ["echo unsat", "echo sat", "echo hello"].map(MockSolver::new);
    for (command, expected) in [
        (mocks[0].format_command(), "answered unsat to `(assert true)`"),
        (mocks[1].format_command(), "answered sat to `(assert false)`"),
        (mocks[2].format_command(), "printed \"hello\""),
        ("true".into(), "exited"),
        ("./no-such-solver".into(), "could not be started"),
        ("z3 'a".into(), "unterminated"),
        (" ".into(), "is empty"),
    ] {
        let message = SmtSolver::start(&command).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn concurrent_queries_receive_their_own_answers() {
    for solver in start_solvers() {
        let check_bounds = |start: i64| {
            for bound in start..start + 10 {
                let mut terms = Terms::new();
                let text = format!("x 2 * {bound} ==");
                let formula = parse_term(&mut terms, &text, Type::Int);
                assert_eq!(solver.is_unsatisfiable(&terms, &[(formula, true)]), bound % 2 == 1);
            }
        };
        thread::scope(|scope| {
            _ = [0, 10, 20].map(|start| scope.spawn(move || check_bounds(start)))
        });
    }
}

#[test]
fn hard_queries_end_at_the_default_resource_limit() {
    for solver in ["z3", "cvc5"].into_iter().filter_map(|program| start_solver(program, "")) {
        let solver = solver.with_timeout(Duration::from_secs(60));
        for ty in [Type::Int, Type::I64] {
            let mut terms = Terms::new();
            let formula = parse_term(&mut terms, "x x * x * y y * y * + z z * z * + 33 ==", ty);
            assert!(!solver.is_unsatisfiable(&terms, &[(formula, true)]));
        }
        assert_eq!(solver.proof_usage().unwrap().first_failure, None);
    }
}

#[test]
fn saved_queries_are_standalone_and_replace_no_file() {
    let directory = tempfile::tempdir().unwrap();
    let get_path = |number| directory.path().join(format!("query-000{number}.smt2"));
    fs::write(get_path(1), "unrelated").unwrap();
    let solver = SmtSolver::default().with_dump_directory(directory.path()).unwrap();
    solver.start_step("a\n(exit)\r\u{2028}");
    solver.set_function("main");
    assert!(!send_query(&solver, 1) && !send_query(&solver, 1));
    solver.check_dump().unwrap();

    assert_eq!(fs::read_dir(&directory).unwrap().count(), 2);
    assert_eq!(fs::read_to_string(get_path(1)).unwrap(), "unrelated");
    let header = "; pass: a?(exit)??\n; function: @main\n; result: not sent to a solver\n(";
    assert!(fs::read_to_string(get_path(2)).unwrap().starts_with(header));
    for solver in start_solvers() {
        let program = solver.total_usage().unwrap().name;
        let output = Command::new(program).arg(get_path(2)).output().unwrap();
        assert_eq!(output.stdout, b"unsat\n");
    }
}

#[test]
fn dump_errors_are_reported() {
    let parent = tempfile::tempdir().unwrap();
    let path = parent.path().join("queries");
    let solver = SmtSolver::default().with_dump_directory(&path).unwrap();
    fs::remove_dir(&path).unwrap();
    send_query(&solver, 1);
    assert!(solver.check_dump().is_err());

    fs::write(&path, "").unwrap();
    let error = SmtSolver::default().with_dump_directory(&path).unwrap_err();
    assert!(error.to_string().ends_with("it is not a directory"), "{error}");
}
