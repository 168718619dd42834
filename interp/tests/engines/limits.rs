//! Enforcement of resource limits.

use std::io;

use imp_interp::{BufferedIo, Executable, ExitStatus, Host, Limit, Limits};
use imp_ir::IBig;

use crate::{
    ENGINES, TestRun, parse_module, run_main, run_with_input, wrap_in_infinite_loop, wrap_in_main,
};

const RECURSION: &str = "fun @main() {;entry:; @main(); return;}";

#[track_caller]
fn assert_reaches_limit(limit: Limit, text: &str, limits: Limits) -> TestRun {
    let run = run_with_input(text, &[], &BufferedIo::default(), &limits);
    assert_eq!(run.outcome.status, ExitStatus::Limit(limit));
    run
}

#[test]
fn step_limit_is_exact() {
    let limits = |steps| Limits { steps, ..Limits::default() };
    for steps in 0..20 {
        let run = assert_reaches_limit(
            Limit::Steps,
            &wrap_in_infinite_loop("", "print(1)"),
            limits(steps),
        );
        assert_eq!((run.outcome.executed, run.output.lines().count() as u64), (steps, steps / 2));
    }
    assert_reaches_limit(Limit::Steps, &wrap_in_infinite_loop("", ""), limits(1000));
    assert_reaches_limit(Limit::Steps, RECURSION, limits(1000));
    assert_reaches_limit(Limit::Steps, &wrap_in_main("x = 1 / 0"), limits(0));
    assert_reaches_limit(Limit::Steps, &wrap_in_main("nop()"), limits(1));
    run_with_input(&wrap_in_main("nop()"), &[], &BufferedIo::default(), &limits(2))
        .assert_prints("");
}

#[test]
fn recursion_is_bounded_by_depth_and_by_memory() {
    let run =
        assert_reaches_limit(Limit::Depth, RECURSION, Limits { depth: 1000, ..Limits::default() });
    run.assert_error(run.outcome.status, "@main()", "the run reached the call depth limit of 1000");
    assert_eq!((run.outcome.executed, run.outcome.error.unwrap().depth), (1000, 1000));
    assert_reaches_limit(Limit::Memory, RECURSION, Limits { memory: 1 << 20, ..Limits::default() });
}

#[test]
fn oversized_object_is_rejected_before_allocation() {
    for inst in [
        "a: array<int> = zeros(1000000000)",
        "a: array<int> = zeros(99999999999999999999999)",
        "p: ptr<i64> = alloc(9223372036854775807L)",
    ] {
        let message = "the run reached the memory limit of 1024 MiB";
        run_main(inst).assert_error(ExitStatus::Limit(Limit::Memory), inst, message);
    }
}

#[test]
fn live_objects_count_against_memory_limit() {
    let limits = Limits { memory: 1 << 20, ..Limits::default() };
    assert_reaches_limit(
        Limit::Memory,
        &wrap_in_infinite_loop("", "p: ptr<i64> = alloc(1L)"),
        limits,
    );
    let retain_big_ints = wrap_in_infinite_loop(
        "a: array<int> = zeros(9000); i = 0; x = 1",
        "x = x * 99; a[i] = x; i = i + 1",
    );
    assert_reaches_limit(Limit::Memory, &retain_big_ints, limits);
}

#[test]
fn repeated_squaring_reaches_integer_size_limit() {
    let limits = Limits { int_bits: 10_000, ..Limits::default() };
    let run = assert_reaches_limit(
        Limit::IntegerSize,
        &wrap_in_infinite_loop("x = 2", "x = x * x"),
        limits,
    );
    assert_eq!(run.outcome.executed, 2 + 13 * 2 + 1);
}

#[test]
fn work_limit_bounds_expensive_instructions() {
    let limits = Limits { work: 1_000_000, ..Limits::default() };
    let args = vec!["x"; 200].join(", ");
    let nested_arrays =
        "a: array<int> = zeros(9); b: array<array<int>> = array(a, a, a, a, a, a, a, a)";
    let callee = format!(
        "fun @f({}) {{;entry:; return;}};",
        (0..200).map(|i| format!("x{i}: int")).collect::<Vec<_>>().join(", ")
    );
    for (setup, body) in [
        ("x = 2", "x = x * x"),
        ("", "a: array<int> = zeros(10000)"),
        (nested_arrays, "print(b)"),
        ("x = nondet()", &format!("@f({args})")),
    ] {
        assert_reaches_limit(
            Limit::Work,
            &format!("{callee}{}", wrap_in_infinite_loop(setup, body)),
            limits,
        );
    }
}

#[test]
fn host_write_error_terminates_run() {
    struct ClosedPipe;
    impl Host for ClosedPipe {
        fn write(&mut self, _: &[u8]) -> io::Result<()> {
            Err(io::ErrorKind::BrokenPipe.into())
        }
        fn read(&mut self) -> Option<IBig> {
            None
        }
        fn nondet(&mut self) -> IBig {
            IBig::ZERO
        }
    }
    let module = parse_module(&wrap_in_infinite_loop("", "print(1)"));
    for engine in ENGINES {
        let outcome =
            Executable::new(&module, engine).run(&[], &mut ClosedPipe, &Limits::default());
        assert_eq!((outcome.status, outcome.executed), (ExitStatus::Limit(Limit::Output), 2));
    }
}
