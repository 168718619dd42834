//! Arrays, pointers and garbage collection.

use imp_interp::{BufferedIo, ExitStatus, Limits, UndefinedBehaviour};
use imp_ir::arith::Failure;

use crate::{TestRun, run_main, run_with_input, wrap_in_main};

const ALLOC: &str = "p: ptr<i64> = alloc(2L)";

#[test]
fn arrays_have_reference_semantics_and_nest() {
    run_main(
        "a: array<int> = array(1, 2); b: array<int> = a; b[1] = 99999999999999999999; x = a[1]
         m: array<array<int>> = zeros(2); m[0] = a; e: array<int> = m[1]; n = len(e); l = len(m)
         f: array<bool> = zeros(1); z: array<int> = array(); print(x, m, n, l, f, z)",
    )
    .assert_prints("99999999999999999999 [[1, 99999999999999999999], []] 0 2 [false] []\n");
}

#[test]
fn array_indices_are_bounds_checked() {
    let status = ExitStatus::Failed(Failure::Index);
    for index in ["3", "-1", "4294967296", "-4611686018427387904", "18446744073709551616"] {
        for access in [format!("x = a[{index}]"), format!("a[{index}] = 1")] {
            let message = format!("index {index} is out of bounds for an array of length 3");
            run_main(&format!("a: array<int> = zeros(3); {access}"))
                .assert_error(status, &access, &message);
        }
    }
    let null = "x = null<array<int>>[0]";
    run_main(null).assert_error(status, null, "index 0 is out of bounds for an array of length 0");
    let negative = "a: array<int> = zeros(-1)";
    run_main(negative).assert_error(status, negative, "array length -1 is negative");
}

#[test]
fn pointer_arithmetic_may_go_out_of_bounds() {
    for offset in [-1, 1 << 31, 1 << 32, i64::MAX, i64::MIN] {
        let negated = offset.wrapping_neg();
        run_main(&format!(
            "{ALLOC}; q: ptr<i64> = ptradd(p, {offset}L); q: ptr<i64> = ptradd(q, 1L)
             h: ptr<ptr<i64>> = alloc(1L); store(h, q); q: ptr<i64> = load(h); free(h)
             q: ptr<i64> = ptradd(q, {negated}L); store(q, 5L); r: ptr<i64> = ptradd(p, 1L)
             x: i64 = load(r); print(x, q); q: ptr<i64> = ptradd(q, -1L); free(q)"
        ))
        .assert_prints("5 [object Object]\n");
    }
}

#[test]
fn uninit_sentinel_can_be_stored_and_loaded() {
    // The value of `UNINIT_SENTINEL` in `vm/word.rs`.
    let sentinel = -0x6b1a_9c5d_i64;
    run_main(&format!("{ALLOC}; store(p, {sentinel}L); x: i64 = load(p); print(x); free(p)"))
        .assert_prints(&format!("{sentinel}\n"));
}

/// Runs `ALLOC` and `body`. Asserts that the last instruction has undefined behaviour of `kind`,
/// and that the diagnostic has `message` and points to the allocation.
#[track_caller]
fn assert_memory_error(body: &str, kind: UndefinedBehaviour, message: &str) {
    let run = run_main(&format!("{ALLOC}; {body}"));
    run.assert_error(ExitStatus::Undefined(kind), body.rsplit("; ").next().unwrap(), message);
    assert_eq!(list_related_spans(&run), [ALLOC]);
}

fn list_related_spans(run: &TestRun) -> Vec<&str> {
    let related = &run.outcome.error.as_ref().unwrap().diagnostic.related;
    related.iter().map(|(span, _)| run.source_text(*span)).collect()
}

#[test]
fn memory_errors_report_allocation_site() {
    for access in ["x: i64 = load(p)", "store(p, 1L)"] {
        for offset in [2, -1, 1 << 32, i64::MIN] {
            let message = format!("offset {offset} is out of bounds for an allocation of length 2");
            let body = format!("p: ptr<i64> = ptradd(p, {offset}L); {access}");
            assert_memory_error(&body, UndefinedBehaviour::OutOfBounds, &message);
        }
        let body = format!("free(p); q: ptr<i64> = alloc(2L); {access}");
        assert_memory_error(
            &body,
            UndefinedBehaviour::UseAfterFree,
            "this memory is used after it was freed",
        );
    }
    let message = "load of uninitialised memory at offset 0";
    assert_memory_error("x: i64 = load(p)", UndefinedBehaviour::Uninitialised, message);
    assert_memory_error(
        "free(p); free(p)",
        UndefinedBehaviour::InvalidFree,
        "this memory was already freed",
    );
    let message = "cannot free a pointer at offset 1; it must be at offset 0";
    assert_memory_error(
        "p: ptr<i64> = ptradd(p, 1L); free(p)",
        UndefinedBehaviour::InvalidFree,
        message,
    );
    let message = "2 allocations were never freed";
    let run = run_main(&format!("{ALLOC}; p: ptr<i64> = alloc(1L)"));
    assert_eq!(
        list_related_spans(run.assert_error(
            ExitStatus::Undefined(UndefinedBehaviour::Leak),
            "return",
            message
        )),
        [ALLOC]
    );
}

#[test]
fn null_pointer_use_and_empty_alloc_are_undefined() {
    let null = "p: ptr<i64> = ptradd(null<ptr<i64>>, 8589934592L); print(p)";
    run_main(null).assert_prints("[object Object]\n");
    for (inst, kind, message) in [
        ("store(p, 1L)", UndefinedBehaviour::OutOfBounds, "null pointer dereference"),
        ("x: i64 = load(p)", UndefinedBehaviour::OutOfBounds, "null pointer dereference"),
        ("free(p)", UndefinedBehaviour::InvalidFree, "cannot free a null pointer"),
        (
            "p: ptr<i64> = alloc(0L)",
            UndefinedBehaviour::InvalidAllocSize,
            "cannot allocate 0 elements; the minimum is 1",
        ),
    ] {
        run_main(&format!("{null}; {inst}")).assert_error(
            ExitStatus::Undefined(kind),
            inst,
            message,
        );
    }
}

/// Runs `setup`, 20,000 iterations of `body`, and `epilogue`, with a memory limit of 64 KiB.
fn run_with_gc_pressure(setup: &str, body: &str, epilogue: &str) -> TestRun {
    let main = wrap_in_main(&format!(
        "{setup}; i = 0; goto loop; loop:; {body}; i = i + 1; c = i < 20000
         if c goto loop else done; done:; {epilogue}"
    ));
    let callee =
        "fun @make_garbage(n: int) {;entry:; a: array<int> = zeros(50); x = n * n; return;}";
    let limits = Limits { memory: 64 << 10, ..Limits::default() };
    run_with_input(
        &format!("global @g: int; {callee}; {main}"),
        &[],
        &BufferedIo::default(),
        &limits,
    )
}

#[test]
fn gc_preserves_reachable_objects() {
    run_with_gc_pressure(
        "x = 100000000000000000000 + 1; y = x + 1; @g = y; y = y + 1; a: array<int> = array(y)
         m: array<array<int>> = array(a); a: array<int> = zeros(0); y = y + 1
         p: ptr<int> = alloc(1L); store(p, y); y = 0",
        "@make_garbage(x); x = x + 1",
        "g = @g; y = load(p); free(p); print(x, g, m, y, 100000000000000000000)",
    )
    .assert_prints(
        "100000000000000020001 100000000000000000002 [[100000000000000000003]] \
         100000000000000000004 100000000000000000000\n",
    );
}

#[test]
fn use_after_free_is_detected_after_memory_reuse() {
    let run = run_with_gc_pressure(
        &format!("{ALLOC}; free(p); p: ptr<i64> = ptradd(p, 4294967296L)"),
        "q: ptr<i64> = alloc(9L); r: ptr<i64> = ptradd(q, 4294967296L); free(q)",
        "q: ptr<i64> = alloc(9L); p: ptr<i64> = ptradd(p, -4294967296L); store(p, 1L)",
    );
    let message = "this memory is used after it was freed";
    run.assert_error(
        ExitStatus::Undefined(UndefinedBehaviour::UseAfterFree),
        "store(p, 1L)",
        message,
    );
    assert_eq!(list_related_spans(&run), [ALLOC]);
}

#[test]
fn allowed_leak_is_a_normal_exit() {
    let limits = Limits { allows_leaks: true, ..Limits::default() };
    for exit in ["nop()", "halt(); end:"] {
        let text = wrap_in_main(&format!("{ALLOC}; {exit}"));
        let run = run_with_input(&text, &[], &BufferedIo::default(), &limits);
        assert_eq!(run.outcome.status, ExitStatus::Finished);
    }
}

#[test]
fn unreachable_allocation_is_reported_as_leak() {
    let run = run_with_gc_pressure(
        &format!("{ALLOC}; p: ptr<i64> = null<ptr<i64>>"),
        "@make_garbage(i)",
        "halt(); end:",
    );
    run.assert_error(
        ExitStatus::Undefined(UndefinedBehaviour::Leak),
        "halt()",
        "an allocation was never freed",
    );
}
