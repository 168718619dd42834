//! Jumps, calls, abnormal termination and uninitialised variables.

use imp_interp::{BufferedIo, ExitStatus, Limits, UndefinedBehaviour};
use imp_ir::arith::Failure;

use crate::{run_main, run_module, run_with_input, wrap_in_main};

const UNASSIGNED: ExitStatus = ExitStatus::Undefined(UndefinedBehaviour::Unassigned);

#[test]
fn implicit_terminators_are_not_counted() {
    let text = "fun @main() {;entry:; i = 0; implicit goto header; header:; c = i < 3
        if c goto body else done; body:; nop(); i = i + 1; goto header; done:; implicit return;}";
    assert_eq!(run_module(text).assert_prints("").outcome.executed, 1 + 4 * 2 + 3 * 3);
}

#[test]
fn block_parameters_are_assigned_in_parallel() {
    run_module(
        "ssa fun @main() {;entry:; goto loop(0, 1, 2, 3)
         loop(i: int, a: int, b: int, c: int):; print(a, b, c); j = i + 1; c2 = j < 3
         if c2 goto latch else done; latch:; goto loop(j, b, c, a); done:; return;}",
    )
    .assert_prints("1 2 3\n2 3 1\n3 1 2\n");
}

#[test]
fn calls_share_globals_and_may_discard_results() {
    run_module(
        "global @g: int; global @a: array<int>
         fun @f(x: int, y: int, z: int) -> int {;entry:; g = @g; g = g + x; @g = g
         d = y - z; return d;}
         fun @exit() {;entry:; halt();}
         fun @main() {;entry:; @f(1, 0, 0); r = @f(10, 7, 2); r = @f(r, r, 1); g = @g
         a: array<int> = @a; print(r, g, a); @exit(); print(0); return;}",
    )
    .assert_prints("4 16 []\n");
}

#[test]
fn recursion_reaches_depth_one_million() {
    run_module(
        "fun @sum(n: int) -> int {;entry:; c = n == 0; if c goto base else step; base:; return 0
         step:; m = n - 1; m = @sum(m); m = m + n; return m;}
         fun @main() {;entry:; s = @sum(1000000); print(s); return;}",
    )
    .assert_prints("500000500000\n");
}

#[test]
fn stack_trace_keeps_innermost_frames() {
    let run = run_module(
        "fun @f(n: int) {;entry:; q = 1 / n; m = n - 1; @f(m); return;}
                   fun @main() {;entry:; @f(40); return;}",
    );
    let error = run.outcome.error.as_ref().unwrap();
    assert_eq!((error.depth, error.stack.len()), (42, 32));
    assert_eq!([0, 1].map(|level| run.source_text(error.stack[level].1)), ["q = 1 / n", "@f(m)"]);
}

#[test]
fn assert_assume_and_unreachable_terminate_run() {
    let status = ExitStatus::Failed(Failure::Assertion);
    run_main("assert(true); assert(false)").assert_error(
        status,
        "assert(false)",
        "assertion failed",
    );
    let message = "this assumption does not hold";
    run_main("assume(true); assume(false)").assert_error(
        ExitStatus::AssumeFailed,
        "assume(false)",
        message,
    );
    let status = ExitStatus::Undefined(UndefinedBehaviour::Unreachable);
    let message = "executed an `unreachable` instruction";
    run_main("unreachable(); after:").assert_error(status, "unreachable()", message);
}

#[test]
fn unassigned_read_is_reported_only_on_its_path() {
    let build_body =
        |taken| format!("if {taken} goto set else join; set:; x = 1; goto join; join:; y = x");
    run_main(&build_body(true)).assert_prints("");
    run_main(&build_body(false)).assert_error(
        UNASSIGNED,
        "y = x",
        "`x` is read before it is assigned",
    );
    run_main("x = x + 1").assert_error(
        UNASSIGNED,
        "x = x + 1",
        "`x` is read before it is assigned",
    );
}

#[test]
fn variables_are_unassigned_in_each_new_frame() {
    run_module(
        "fun @f(c: bool) {;entry:; if c goto set else use; set:; x = nondet(); goto use
         use:; print(x); return;}
         fun @main() {;entry:; @f(true); @f(false); return;}",
    )
    .assert_error(UNASSIGNED, "print(x)", "`x` is read before it is assigned");
}

#[test]
fn undef_may_only_be_copied() {
    let build_module = |user: &str| {
        format!(
            "global @g: int; fun @f(x: int) {{;entry:; return;}}
             ssa fun @main() {{;entry:; u = undef(); v = u; goto next(v, 1)
             next(x: int, y: int):; {user}; return;}}"
        )
    };
    run_module(&build_module("print(y)")).assert_prints("1\n");
    for user in ["print(y, x)", "z = x + 1", "@f(x)", "@g = x"] {
        run_module(&build_module(user)).assert_error(
            UNASSIGNED,
            user,
            "`x` is `undef`, and may only be copied",
        );
    }
    run_main("x = undef(); x = 2; print(x)").assert_prints("2\n");
}

/// Definite-assignment analysis exhausts its budget here, so some variables get run-time checks.
#[test]
fn function_with_70000_variables_runs() {
    const VAR_COUNT: usize = 70_000;
    let mut body = String::from("goto first; first:; x0 = nondet();");
    for i in 1..=VAR_COUNT {
        body += &format!("goto b{i}; b{i}:; x{i} = x{} + 1;", i - 1);
    }
    run_main(&format!("{body} print(x{VAR_COUNT})")).assert_prints(&format!("{VAR_COUNT}\n"));
}

/// The VM inlines these calls, which must not be observable.
const NESTED_CALLS: &str = "fun @inner(n: int) -> int {;entry:; q = 6 / n; return q;}
    fun @outer(n: int) -> int {;entry:; n = n - 1; q = @inner(n); return q;}
    fun @main() {;entry:; i = 3; goto loop; loop:; q = @outer(i); print(q, i); i = i - 1; goto loop;}";

#[test]
fn inlined_call_is_counted_and_in_stack_trace() {
    let run = run_module(NESTED_CALLS);
    let error = run.outcome.error.as_ref().unwrap();
    let trace: Vec<_> = error.stack.iter().map(|&(_, span)| run.source_text(span)).collect();
    assert_eq!(trace, ["q = 6 / n", "q = @inner(n)", "q = @outer(i)"]);
    assert_eq!((&*run.output, run.outcome.executed, error.depth), ("3 3\n6 2\n", 24, 3));
}

#[test]
fn inlined_call_respects_depth_limit() {
    for (depth, inst) in [(1, "q = @outer(i)"), (2, "q = @inner(n)"), (3, "q = 6 / n")] {
        let limits = Limits { depth, ..Limits::default() };
        let run = run_with_input(NESTED_CALLS, &[], &BufferedIo::default(), &limits);
        assert_eq!(run.source_text(run.outcome.error.as_ref().unwrap().diagnostic.span), inst);
    }
}

#[test]
fn parameter_with_differing_constants_is_passed() {
    // `step` is always 2. `scale` is 3 in the call from `main`, and 5 in the recursive calls.
    let text =
        "fun @down(step: int, n: int, scale: int) -> int {;entry:; c = n < 0
        if c goto end else body; body:; print(scale); n = n - step; tail @back(n, step);end:; return step;}
        fun @back(n: int, step: int) -> int {;entry:; r = @down(step, n, 5); return r;}
        fun @main() {;entry:; two = 2; r = @down(two, 3, 3); print(r); return;}";
    run_module(text).assert_prints("3\n5\n2\n");
}

/// Covers register and accumulator operands as well as the immediates of the arithmetic tests.
#[test]
fn engines_agree_on_all_operand_modes() {
    let comparisons = "== != < <= > >=";
    let ints = "0 -7 8 1000000007 4611686018427387903 -4611686018427387904 99999999999999999999";
    let i64s = "0L -7L 1L 8L 4294967295L 9223372036854775807L -9223372036854775808L";
    for (ty, values, arithmetic, conditions) in [
        ("int", ints, "+ - * / %", comparisons),
        ("i64", i64s, "+ - * / %", comparisons),
        ("f64", "0.0 -1.5 inf NaN", "+. -. *. /.", "==. <. <=. >. >=."),
        ("bool", "true false", "", "& | == !="),
    ] {
        for (x, y) in values.split(' ').flat_map(|x| values.split(' ').map(move |y| (x, y))) {
            let mut body = format!("@g = {x}; x: {ty} = @g; @g = {y}; y: {ty} = @g;");
            let operands = [("x", "y"), ("acc", "y"), ("y", "acc"), ("x", y), ("acc", y), (x, "y")];
            for (a, b) in operands {
                let setup = format!("@g = {x}; acc: {ty} = @g");
                let divides_by_zero =
                    |op: &str| "/%".contains(op) && [x, y].iter().any(|v| ["0", "0L"].contains(v));
                for op in arithmetic.split_whitespace().filter(|op| !divides_by_zero(op)) {
                    body += &format!("{setup}; r: {ty} = {a} {op} {b}; print(r);");
                }
                for op in conditions.split(' ') {
                    let compare = format!("{setup}; c = {a} {op} {b}");
                    let n = body.len();
                    body += &format!(
                        "{compare}; print(c); {compare}; if c goto a{n} else b{n}; a{n}:; print(1); goto b{n}
                         b{n}:; {compare}; if c goto d{n} else c{n}; c{n}:; print(2); goto d{n}; d{n}:;"
                    );
                }
            }
            let run = run_module(&format!("global @g: {ty}; {}", wrap_in_main(&body)));
            assert_eq!(run.outcome.status, ExitStatus::Finished);
        }
    }
}
