//! Every operation with undefined behaviour has a check, whether or not the analysis models it.

use imp_opt::check::{Options, PropertyKind, Report, Verdict, check};
use imp_opt::prover::absint::ObligationKind::{self, *};

use super::parse_program;

fn check_program(text: &str) -> Report {
    check(&parse_program(text), &Options::default()).unwrap()
}

/// Returns the kinds of the checks in `report` whose verdict is named `verdict`.
fn collect_kinds(report: &Report, verdict: &str) -> Vec<ObligationKind> {
    let properties = report.properties.iter().filter(|property| property.verdict.name() == verdict);
    let kinds = properties.map(|property| match property.kind {
        PropertyKind::Safety(_, _, kind) => kind,
        kind => panic!("termination was not requested, but {kind:?} is checked"),
    });
    kinds.collect()
}

/// Returns a Bril program that allocates one element at `p` and then executes `body`.
fn wrap_with_allocation(body: &str) -> String {
    format!("@main {{ n: int = const 1; p: ptr<int> = alloc n; {body} }}")
}

#[test]
fn memory_errors_are_refuted() {
    for (body, expected) in [
        ("free p; x: int = load p; print x;", Load),
        ("x: int = load p; free p;", Load),
        ("free p; store p n;", Store),
        ("q: ptr<int> = ptradd p n; store q n; free p;", Store),
        ("free p; free p;", Free),
        ("q: ptr<int> = ptradd p n; free q;", Free),
        ("free p; z: int = const 0; p: ptr<int> = alloc z; free p;", AllocSize),
        ("store p n;", Leak),
        ("ret;", Leak),
    ] {
        let report = check_program(&wrap_with_allocation(body));
        assert_eq!(collect_kinds(&report, "refuted"), [expected], "{body}");
        assert_eq!(collect_kinds(&report, "unknown"), [], "{body}");
    }
}

#[test]
fn undefined_ir_operations_are_refuted() {
    let callees = "fun @exit() {\nentry:\n halt()\n}\nfun @finish() {\nentry:\n return\n}";
    for (body, expected) in [
        ("v = tag(true)\n x: int = untag(v)\n return", Tag),
        ("v = tag(1)\n w = field(v, f)\n return", Tag),
        ("v = tag(1)\n w = with(v, f: v)\n return", Tag),
        ("v = tag(1)\n w = apply(v, v)\n return", Tag),
        ("unreachable()", Unreachable),
        ("x: i64 = load(null<ptr<i64>>)\n return", Load),
        ("p: ptr<i64> = alloc(1L)\n @exit()\n return", Leak),
        ("p: ptr<i64> = alloc(1L)\n tail @finish()", Leak),
    ] {
        let report = check_program(&format!("fun @main() {{\nentry:\n {body}\n}}\n{callees}"));
        assert_eq!(collect_kinds(&report, "refuted"), [expected], "{body}");
    }
}

#[test]
fn search_finds_input_that_triggers_undefined_behaviour() {
    let double_free =
        "@main(a: int) { n: int = const 1; p: ptr<int> = alloc n; k: int = const 7341;
        c: bool = eq a k; br c .early .end; .early: free p; .end: free p; }";
    let missing_return = "@f(a: int): int { k: int = const 7341; c: bool = eq a k;
        br c .end .some; .some: ret a; .end: } @main(a: int) { x: int = call @f a; }";
    for text in [double_free, missing_return] {
        let report = check_program(text);
        let inputs = report.properties.iter().filter_map(|property| match &property.verdict {
            Verdict::Refuted(refutation) => {
                Some(refutation.input.to_run_args(&parse_program(text)))
            }
            _ => None,
        });
        assert_eq!(inputs.collect::<Vec<_>>(), [["a=7341"]], "{text}");
    }
}

#[test]
fn concrete_execution_proves_accesses_that_depend_on_memory_contents() {
    let report = check_program(&wrap_with_allocation(
        "z: int = const 0; store p z; i: int = load p; q: ptr<int> = ptradd p i; store q n; free p;",
    ));
    assert_eq!((report.properties.len(), report.count_verdicts("proved")), (6, 6));
}

#[test]
fn checks_after_undefined_behaviour_are_unreachable() {
    let report =
        check_program(&wrap_with_allocation("q: ptr<int> = ptradd p n; store q n; free p; ret;"));
    assert_eq!(collect_kinds(&report, "unreachable"), [Free, Leak]);
}

#[test]
fn accesses_that_depend_on_memory_contents_and_input_are_unknown() {
    let report = check_program(
        "@main(a: int) { n: int = const 1; p: ptr<int> = alloc n; store p a; x: int = load p;
         i: int = sub x a; q: ptr<int> = ptradd p i; store q n; free p; ret; }",
    );
    assert_eq!(collect_kinds(&report, "proved"), [AllocSize, Store, Load, Free, Leak]);
    assert_eq!(collect_kinds(&report, "unknown"), [Store]);
    assert_eq!((report.overall_verdict(), report.over_budget), ("unknown", false));
}
