//! Tagged values: records, patterns, closures and tail calls.

use imp_interp::{BufferedIo, ExitStatus, Limit, Limits, UndefinedBehaviour};
use imp_ir::arith::Failure;

use crate::{run_main, run_module, run_with_input, wrap_in_main};

const PATTERNS: &str = "
    pattern @List = or(null, @Cons)
    pattern @Cons = record(head: int, rest: @List)
    pattern @Tree = or(null, @Node)
    pattern @Node = record(left: @Tree, right: @Tree)
    pattern @NoList = not(@List)
    pattern @Never = and(@List, @NoList)
    pattern @Empty = record()
";

/// `@list(n)` returns a linked list of the integers 1 to `n`.
const LIST: &str = "fun @list(n: int) -> any {; entry:; list: any = null; goto header
    header:; p = n > 0; if p goto add else done
    add:; head = tag(n); list = record(head: head, rest: list); n = n - 1; goto header
    done:; return list; }
";

#[test]
fn untag_inverts_tag() {
    run_main(
        "big = 99999999999 * 99999999999; v = tag(big); x = untag(v); w = tag(true)
         p: bool = untag(w); a: array<int> = zeros(2); u = tag(a, \"int\")
         b: array<int> = untag(u); b[0] = 7; print(v, x, w, p, u, a, null)",
    )
    .assert_prints("9999999999800000000001 9999999999800000000001 true true [7, 0] [7, 0] null\n");
}

#[test]
fn records_are_immutable_and_sort_fields() {
    run_main(
        "one = tag(1); r = record(z: one, b: null); s = with(r, b: r); t = with(s, a: one)
         u = with(t, c: null); z = field(u, z); e = record(); print(r, s, u, z, e)",
    )
    .assert_prints(
        "{b: null, z: 1} {b: {b: null, z: 1}, z: 1} {a: 1, b: {b: null, z: 1}, c: null, z: 1} 1 {}\n",
    );
}

#[test]
fn equality_is_structural_except_for_arrays() {
    let values = "one = tag(1); yes = tag(true); r = record(a: one, b: null); e = record(a: one)
        s = with(e, b: null); a: array<int> = zeros(1); b: array<int> = zeros(1)
        ta = tag(a, \"int\"); ta2 = tag(a, \"int\"); tb = tag(b, \"int\"); zero = tag(0)
        n = 99999999999 * 99999999999; m = 99999999999 * 99999999999; tn = tag(n); tm = tag(m)";
    let equal = ["r == s", "ta == ta2", "tn == tm", "null == null", "one != yes", "zero != null"];
    let unequal = ["r == e", "ta == tb", "tn == one", "r == null", "r != s"];
    for (comparisons, expected) in [(&equal[..], "true\n"), (&unequal, "false\n")] {
        for comparison in comparisons {
            run_main(&format!("{values}; p = {comparison}; print(p)")).assert_prints(expected);
        }
    }
}

#[test]
fn patterns_match_exactly_their_members() {
    let values = "one = tag(1); yes = tag(true); list = record(head: one, rest: null)
        bad = record(head: yes, rest: null); deep = record(head: one, rest: bad); e = record()
        a: array<any> = zeros(1); ta = tag(a, \"T\"); n = 99999999999 * 99999999999; big = tag(n)";
    let cases = [
        ("int", "one big"),
        ("bool", "yes"),
        ("null", "null"),
        ("function", ""),
        ("array(\"T\")", "ta"),
        ("array(\"U\")", ""),
        ("@List", "null list"),
        ("@NoList", "one big yes bad deep e ta"),
        ("@Never", ""),
        ("@Empty", "e"),
        ("any", "null one big yes list bad deep e ta"),
    ];
    for (pattern, members) in cases {
        for value in "null one big yes list bad deep e ta".split(' ') {
            let main = wrap_in_main(&format!("{values}; p = {value} is {pattern}; print(p)"));
            let is_member = members.split(' ').any(|member| member == value);
            run_module(&format!("{PATTERNS}{main}")).assert_prints(&format!("{is_member}\n"));
        }
    }
}

#[test]
fn tag_mismatch_is_undefined_behaviour() {
    let cases = [
        ("x = untag(r)", "a tagged `int`"),
        ("x: bool = untag(one)", "a tagged `bool`"),
        ("x: array<bool> = untag(ta)", "a tagged `array<bool>`"),
        ("x = field(r, b)", "a record with a field `b`"),
        ("x = field(one, a)", "a record with a field `a`"),
        ("x = with(null, a: r)", "a record"),
        ("apply(r)", "a function of 0 arguments"),
        ("apply(c, r)", "a function of 1 argument"),
    ];
    for (inst, expected) in cases {
        let main = wrap_in_main(&format!(
            "one = tag(1); r = record(a: one); a: array<int> = zeros(1); ta = tag(a, \"int\")
             c = closure @same(r); {inst}"
        ));
        run_module(&format!("fun @same(v: any) -> any {{; entry:; return v; }}; {main}"))
            .assert_error(
                ExitStatus::Undefined(UndefinedBehaviour::WrongTag),
                inst,
                &format!("type mismatch: expected {expected}"),
            );
    }
}

#[test]
fn fail_reports_its_message() {
    let inst = "fail(\"stuck at \", r)";
    run_main(&format!("r = record(a: null); {inst}; after:")).assert_error(
        ExitStatus::Failed(Failure::Raised),
        inst,
        "stuck at {a: null}",
    );
}

#[test]
fn cyclic_array_prints_with_ellipsis() {
    run_main(
        "a: array<any> = zeros(2); v = tag(a, \"T\"); r = record(f: v); a[0] = r; print(a, r)",
    )
    .assert_prints("[{f: [...]}, null] {f: [{f: [...]}, null]}\n");
}

#[test]
fn long_list_does_not_overflow_native_stack() {
    let main = wrap_in_main(
        "a: any = @list(200000); b: any = @list(200000); p = a == b; q = a is @List; print(p, q, a)",
    );
    let heads: String = (1..=200_000).map(|head| format!("{{head: {head}, rest: ")).collect();
    run_module(&format!("{PATTERNS}{LIST}{main}"))
        .assert_prints(&format!("true true {heads}null{}\n", "}".repeat(200_000)));
}

#[test]
fn shared_subtrees_are_traversed_in_linear_time() {
    let doubling = "a = record(left: a, right: a); b = record(left: b, right: b);".repeat(100);
    let body = format!("a: any = null; b: any = null; {doubling} p = a == b; q = a is @Tree");
    run_module(&format!("{PATTERNS}{}", wrap_in_main(&format!("{body}; print(p, q)"))))
        .assert_prints("true true\n");
}

#[test]
fn tail_calls_through_closures_use_constant_memory() {
    let text = "fun @even(count: any, sum: any) -> any {; entry:; n = untag(count); p = n == 0
            if p goto done else loop
            done:; return sum
            loop:; n = n - 1; count = tag(n); next = closure @odd(sum); tail apply(next, count); }
        fun @odd(sum: any, count: any) -> any {; entry:; s = untag(sum); s = s + 2; sum = tag(s)
            tail @even(count, sum); }";
    let main = wrap_in_main(
        "n = tag(100000); zero = tag(0); c = closure @even(); v = apply(c, n, zero); print(v, c)",
    );
    let limits = Limits { depth: 2, memory: 1 << 20, ..Limits::default() };
    run_with_input(&format!("{text}; {main}"), &[], &BufferedIo::default(), &limits)
        .assert_prints("200000 <function>\n");
}

/// The objects of every hundredth iteration stay reachable, through a closure, an array and records
/// of several sizes.
#[test]
fn gc_traces_tagged_values() {
    let text = "fun @get(captured: any) -> any {; entry:; return captured; }
        fun @main() {; entry:; list: any = null; i = 0; sum = 0; goto make
        make:; n = i * 9223372036854775807; big = tag(n); inner = record(big: big, rest: list)
            a: array<any> = array(inner); boxed = tag(a, \"T\"); c = closure @get(boxed)
            r = record(a: null, b: big, c: null, d: null, e: null); r = with(r, get: c)
            r = with(r, a: r); m = i % 100; p = m == 0; if p goto keep else next
        keep:; list: any = r; goto next
        next:; i = i + 1; p = i < 30000; if p goto make else walk
        walk:; p = list is null; if p goto done else add
        add:; r = field(list, a); c = field(r, get); boxed = apply(c); a: array<any> = untag(boxed)
            inner: any = a[0]; big = field(inner, big); n = untag(big); sum = sum + n
            list = field(inner, rest); goto walk
        done:; sum = sum / 9223372036854775807; print(sum); return; }";
    let limits = Limits { memory: 2 << 20, ..Limits::default() };
    run_with_input(text, &[], &BufferedIo::default(), &limits).assert_prints("4485000\n");
}

#[test]
fn growing_list_reaches_memory_limit() {
    let text = wrap_in_main("r: any = null; goto loop; loop:; r = record(a: r); goto loop; never:");
    let limits = Limits { memory: 1 << 20, ..Limits::default() };
    let status = run_with_input(&text, &[], &BufferedIo::default(), &limits).outcome.status;
    assert_eq!(status, ExitStatus::Limit(Limit::Memory));
}

#[test]
fn record_supports_1001_fields() {
    let fields: Vec<_> = (0..1001).map(|field| format!("f{field}: v")).collect();
    run_main(&format!(
        "i = 0; goto loop; loop:; v = tag(i); r = record({}); r = with(r, f7: null); i = i + 1
         p = i < 99; if p goto loop else done
         done:; a = field(r, f7); b = field(r, f999); print(a, b)",
        fields.join(", ")
    ))
    .assert_prints("null 98\n");
}

#[test]
fn tail_call_passes_arguments_in_parallel() {
    let callee =
        "fun @print_all(a: any, b: any, c: any, d: any) -> any {; entry:; print(a, b, c, d)
        return d; }";
    let calls = [
        ("tail @print_all(z, x, y, x)", "3 1 2 1\n1\n"),
        ("y = closure @print_all(z); tail apply(y, x, null, z)", "3 1 null 3\n3\n"),
        ("x = closure @print_all(z, x); tail apply(x, z, y)", "3 1 3 2\n2\n"),
    ];
    for (call, expected) in calls {
        let caller = format!("fun @forward(x: any, y: any, z: any) -> any {{; entry:; {call}; }}");
        let main = wrap_in_main(
            "x = tag(1); y = tag(2); z = tag(3); v: any = @forward(x, y, z); print(v)",
        );
        run_module(&format!("{callee}; {caller}; {main}")).assert_prints(expected);
    }
}
