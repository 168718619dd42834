//! Profiling, tracing and non-termination proofs.

use imp_interp::reference::{prove_nontermination, trace};
use imp_interp::{BufferedIo, Executable, ExitStatus, Limits};
use imp_ir::Const;

use crate::{ENGINES, parse_module, wrap_in_infinite_loop};

#[test]
fn profile_counts_block_entries_on_any_thread() {
    let module = parse_module(
        "fun @f() {;entry:; return;}
         fun @main(n: int) {;entry:; goto header; header:; c = n > 0; if c goto body else done
         body:; @f(); n = n - 1; goto header; done:; return; dead:; return;}",
    );
    for engine in ENGINES {
        let executable = Executable::with_profiling(&module, engine);
        let check_counts = |n: u64| {
            let args = [Const::Int(n.into())];
            let (_, profile) =
                executable.profile(&args, &mut BufferedIo::default(), &Limits::default());
            let blocks =
                module.funcs.iter().flat_map(|(id, f)| f.layout.iter().map(move |&b| (id, b)));
            let counts: Vec<_> = blocks.map(|(func, block)| profile.count(func, block)).collect();
            assert_eq!(counts, [n, 1, n + 1, n, 1, 0]);
        };
        std::thread::scope(|scope| {
            scope.spawn(|| check_counts(0));
            scope.spawn(|| check_counts(5));
        });
    }
}

#[test]
fn trace_reports_assigned_values() {
    let module = parse_module(
        "fun @f(n: int) -> int {;entry:; m = n + 1; return m;}
         ssa fun @main() {;entry:; x = @f(1); a: array<int> = array(x); u = undef(); goto end(x, u)
         end(y: int, v: int):; return;}",
    );
    let mut lines = Vec::new();
    let outcome =
        trace(&module, &[], &mut BufferedIo::default(), &Limits::default(), &mut |event| {
            let func = &module.funcs[event.func];
            let mut line = format!("{} {}", event.depth, func[event.inst].op.name());
            for (var, value) in event.assigned {
                line += &format!(" {}={value}", module.symbols.format_name(func[var].name));
            }
            lines.push(line);
        });
    assert_eq!(outcome.status, ExitStatus::Finished);
    assert_eq!(
        lines.join("; "),
        "1 call; 2 add m=2; 2 return; 1 call x=2; 1 array a=[2]; 1 undef u=undef; \
         1 goto y=2 v=undef; 1 return"
    );
}

fn is_proved_infinite(setup: &str, body: &str) -> bool {
    let main = wrap_in_infinite_loop(setup, body);
    let limits = Limits { steps: 100_000, ..Limits::default() };
    prove_nontermination(
        &parse_module(&format!("global @g: int; {main}")),
        &[],
        &mut BufferedIo::default(),
        &limits,
    )
}

#[test]
fn recurrent_state_proves_nontermination() {
    assert!(is_proved_infinite("", ""));
    assert!(is_proved_infinite("x = nondet()", "x = x + 1; x = x % 100; print(x)"));
    assert!(is_proved_infinite("a: array<int> = zeros(500)", "x = a[7]; x = 1 - x; a[7] = x"));
    assert!(is_proved_infinite("", "a: array<int> = zeros(2); p: ptr<i64> = alloc(1L); free(p)"));
}

#[test]
fn nontermination_is_not_proved_without_recurrent_state() {
    assert!(!is_proved_infinite("x = 0", "x = x + 1"));
    assert!(!is_proved_infinite("", "x = nondet()"));
    assert!(!is_proved_infinite("", "x = @g; x = x + 1; @g = x; x = 0"));
    assert!(!is_proved_infinite(
        "a: array<int> = zeros(1)",
        "x = a[0]; x = x + 1; a[0] = x; x = 0"
    ));
    assert!(!is_proved_infinite("p: ptr<i64> = alloc(1L)", "p: ptr<i64> = ptradd(p, 1L)"));
    assert!(!is_proved_infinite("", "assert(false)"));
}
