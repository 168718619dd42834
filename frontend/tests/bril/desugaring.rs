//! Programs that are not statically typed core Bril: their behaviour, warnings and round trips.

use imp_frontend::bril::{self, BrilFormat, NamingMode};
use imp_interp::ExitStatus;

use crate::{convert_program, expect_error, lower_program, run_module};

/// Asserts the output and dynamic instruction count of `source`, also after a conversion to JSON,
/// and the output of its desugared form.
#[track_caller]
fn assert_behaviour(source: &str, expected_output: &str, expected_count: u64) {
    let module = lower_program(source, BrilFormat::Text);
    let json = convert_program(source, BrilFormat::Text, BrilFormat::Json);
    let dump = imp_ir::text::parse(&module.to_string()).unwrap();
    for module in [&module, &lower_program(&json, BrilFormat::Json), &dump] {
        let (output, outcome) = run_module(module);
        assert_eq!(
            (&*output, outcome.error, outcome.executed),
            (expected_output, None, expected_count)
        );
    }
    let desugared = bril::write_module(&module, BrilFormat::Text, NamingMode::Unique).unwrap();
    assert_eq!(run_module(&lower_program(&desugared, BrilFormat::Text)).0, expected_output);
}

fn list_warnings(source: &str) -> Vec<(String, &str)> {
    let origin = lower_program(source, BrilFormat::Text).origin.unwrap_or_default();
    origin.warnings.iter().map(|it| (it.message.clone(), &source[it.span.range()])).collect()
}

#[test]
fn leftover_fields_are_ignored() {
    let json = r#"{"functions": [{"name": "main", "instrs": [
        {"op": "const", "dest": "x", "type": "int", "value": 3, "args": ["a"], "funcs": ["f"]},
        {"op": "id", "dest": "y", "type": "int", "args": ["x"], "value": 1, "labels": ["l"]},
        {"op": "jmp", "labels": ["next", "missing"], "type": "int"},
        {"label": "next"},
        {"op": "print", "args": ["y"]}]}]}"#;
    let module = lower_program(json, BrilFormat::Json);
    assert_eq!(run_module(&module).0, "3\n");
    assert!(module.origin.is_none());
}

#[test]
fn annotations_do_not_affect_values() {
    assert_behaviour("@main { x = const 1; y = add x x; z = id y; print z; }", "2\n", 4);
    assert_behaviour("@main { a: bool = const true; b: int = id a; print b; }", "true\n", 3);
    assert_behaviour("@main { a: bool = const 2; b: char = mul a a; print b; }", "4\n", 3);
    assert_behaviour(
        "@main { a = const -1.5; p: ptr<int> = const nullptr; print a p; }",
        "-2 0\n",
        3,
    );
}

#[test]
fn type_errors_that_brili_ignores_are_warnings() {
    let cases = [
        ("x = const 1", "`x` has no type annotation"),
        ("x: int = id b", "`x` is annotated `int`, but its value is `bool`"),
        ("x: bool = add n n", "`x` is annotated `bool`, but its value is `int`"),
        ("n: bool = id b", "`n` is annotated `bool` here, but `int` earlier"),
        (
            "x: int = const 1.5",
            "`x` is not annotated `float`, so its value is rounded down to an `int`",
        ),
        ("x: int = print n", "`print` returns no value, so its destination is ignored"),
        ("x: int = add n b", "`b` is `bool`, but argument 2 of `add` must be `int`"),
    ];
    for (code, message) in cases {
        let source = format!("@f(n: int, b: bool) {{ {code}; }}");
        assert_eq!(list_warnings(&source), [(format!("in `@f`, {message}"), code)]);
    }
    assert_eq!(list_warnings("@f(n: int) { x: any = id n; y: int = add x x; speculate; }"), []);
}

#[test]
fn infinite_literals_round_trip() {
    let source = "@main {\n  x: float = const -1e999;\n  print x;\n}\n";
    let json = convert_program(source, BrilFormat::Text, BrilFormat::Json);
    assert_eq!(run_module(&lower_program(&json, BrilFormat::Json)).0, "-Infinity\n");
    assert_eq!(convert_program(&json, BrilFormat::Json, BrilFormat::Text), source);
}

#[test]
fn and_and_or_skip_their_second_operand() {
    let prefix = "@main { f: bool = const false; t: bool = const true;";
    let maybe_assigned = "br f .a .b; .a: x: bool = const true; .b: y: bool = and f x; print y; }";
    assert_behaviour(&format!("{prefix} {maybe_assigned}"), "false\n", 5);
    assert_behaviour(&format!("{prefix} y: bool = or t missing; print y; }}"), "true\n", 4);
    assert_behaviour(
        &format!("{prefix} x: bool = undef; y: bool = or t x; print y; }}"),
        "true\n",
        5,
    );
    assert_behaviour(
        &format!("{prefix} x: int = const 1; y: bool = or t x; print y; }}"),
        "true\n",
        5,
    );
}

#[test]
fn variable_may_have_different_types_on_two_paths() {
    let source = "@main { t: bool = const true; f: bool = const false; call @f t; call @f f; }
        @f(b: bool) { br b .a .b; .a: b: int = const 1; .b: c: any = id b; print b c; }";
    assert_behaviour(source, "1 1\nfalse false\n", 11);
}

#[test]
fn phis_execute_in_sequence_and_copy_unassigned_variables() {
    let source = "@main { .top: one: int = const 1; two: int = const 2;
        .loop: old: int = phi __undefined a .top .loop; a: int = phi one two .top .loop;
        b: int = phi two a .top .loop; print a b; more: bool = lt a two; br more .loop .end;
        .end: print old; }";
    assert_behaviour(source, "1 2\n2 2\n1\n", 15);
}

#[test]
fn size_is_that_of_the_source_until_instructions_are_made_explicit() {
    let source =
        "@f(c: bool) { .a: br c .b .c; .b: nop; .c: x: bool = phi c c .a .b; } @g { nop; }";
    let mut module = lower_program(source, BrilFormat::Text);
    assert_eq!(module.size(), 4);
    // The `phi` has a copy for each predecessor, and one of them jumps over the other.
    module.make_explicit();
    assert_eq!(module.size(), 6);
}

#[test]
fn failed_guard_restores_variables_but_not_memory() {
    let source = "@main { v: int = const 1; f: bool = const false; p: ptr<int> = alloc v;
        speculate; v: int = const 2; speculate; v: bool = const true; guard f .inner;
        .inner: store p v; guard f .outer; .outer: w: int = load p; print v w; free p; }";
    assert_behaviour(source, "1 2\n", 13);
}

#[test]
fn previous_label_after_a_failed_guard_is_that_of_speculate() {
    let source = "@main { a: int = const 1; b: int = const 2; f: bool = const false;
        .top: speculate; .trace: guard f .slow; commit; .slow: x: int = phi a b .top .trace; print x; }";
    assert_behaviour(source, "1\n", 7);
}

#[test]
fn any_may_be_stored_passed_and_returned() {
    let source = "@main { one: int = const 1; two: int = const 2; p: ptr<any> = alloc two;
        q: ptr<any> = ptradd p one; c: char = const 'c'; h: float = const 0.5; store p c; store q h;
        a: any = load p; b: any = load q; a: any = call @first a b; print a b; free p; }
        @first(a: any, b: any): any { ret a; }";
    assert_behaviour(source, "c 0.50000000000000000\n", 14);
}

#[test]
fn runtime_errors_name_their_cause_and_location() {
    let cases = [
        ("", "y: int = add t t", "`t` is `bool`, but argument 1 of `add` must be `int`"),
        ("", "free t", "`t` is `bool`, but argument 1 of `free` must be a pointer"),
        ("", "commit", "`commit` is executed outside speculation"),
        ("t: bool = not t;", "guard t .end", "`guard` fails outside speculation"),
        ("speculate;", "ret", "`ret` is not allowed during speculation"),
        ("speculate;", "call @main", "`call` is not allowed during speculation"),
        ("speculate; x: bool = undef; t = not t; guard t .a; .a:", "y = id x", "`x` is unassigned"),
        ("br t .a .b; .b: x: bool = id t; .a:", "y: bool = and t x", "`x`"),
        ("x: bool = undef; y: bool = or t x; z: bool = id x;", "print z", "`z` is `undef`"),
        (".a:", "x: bool = phi t .a", "`phi` is executed with no previous label"),
        (".a: .b: x: bool = phi t .end;", "y: bool = id x", "`x` is `undef`"),
    ];
    for (prefix, code, message) in cases {
        let source = format!("@main {{ t: bool = const true; print t; {prefix} {code}; .end: }}");
        let (output, outcome) = run_module(&lower_program(&source, BrilFormat::Text));
        assert!(matches!(outcome.status, ExitStatus::Undefined(_)), "{source}: {outcome:?}");
        let error = outcome.error.unwrap().diagnostic;
        assert!(error.message.contains(message), "{source}: {error:?}");
        assert_eq!((&*output, &source[error.span.range()]), ("true\n", code));
    }
}

#[test]
fn source_is_restored_unless_the_module_was_edited() {
    let source = "@f(c: any) {\n.top:\n  x = const 1;\n.next:\n  y: bool = phi x .top;\n  \
                  set y y;\n  speculate;\n  guard c .top;\n  commit;\n  print y;\n}\n";
    let json = convert_program(source, BrilFormat::Text, BrilFormat::Json);
    assert_eq!(convert_program(&json, BrilFormat::Json, BrilFormat::Text), source);

    let mut module = lower_program(source, BrilFormat::Text);
    for func in module.funcs.values_mut() {
        func.retain_insts(|_, data| data.op != imp_ir::Op::Print);
    }
    let edited = bril::write_module(&module, BrilFormat::Text, NamingMode::Original).unwrap();
    assert!(!edited.contains("print") && !edited.contains("phi"), "{edited}");
}

#[test]
fn unsupported_constructs_are_rejected() {
    let many_types = "br c .a .b; .a: c: int = const 1; .b:";
    let cases = [
        ("@f(p: ptr<any>) { store p p; }".to_owned(), "a pointer as `any` is not supported"),
        ("@f(p: ptr<any>) { call @g p; } @g(p: ptr<int>) {}".to_owned(), "must be `ptr<int>`"),
        ("@f(c: bool) { speculate; .a: x = phi c .a; speculate; guard c .a; }".to_owned(), "`phi`"),
        ("@main(x: any) {}".to_owned(), "no parameter of type `any`"),
        (format!("@f(c: bool) {{ {many_types} print{}; }}", " c".repeat(13)), "combinations"),
    ];
    for (source, expected) in cases {
        let error = bril::read_text(&source).unwrap_err().remove(0);
        assert!(error.message.contains(expected), "{source}: {error}");
        assert_eq!(error.is_limit, !source.starts_with("@main"), "{source}");
    }
}

#[test]
fn quadratic_expansion_is_rejected() {
    let labels = (0..3_000).map(|index| format!(".l{index}: br c .join .l{index};"));
    let phis = "x: bool = phi c .l0;".repeat(1_000);
    let source = format!("@main(c: bool) {{ {} .join: {phis} }}", labels.collect::<String>());
    assert!(expect_error(&source, BrilFormat::Text).0.contains("more than the limit"));
}

#[test]
fn speculation_expands_linearly() {
    let count = 200;
    let repeat = |format: fn(usize) -> String| (0..count).map(format).collect::<String>();
    let definitions = repeat(|index| format!("x{index}: int = const 1;"));
    let trace = repeat(|index| format!("x{index}: int = const 2; guard t .l{index};"));
    let regions = repeat(|index| {
        format!("speculate; x{index}: int = const 2; guard f .m{index}; commit; .m{index}:")
    });
    let exits = repeat(|index| format!(".l{index}: print x{index};"));
    for (code, executed) in
        [(format!("speculate; {trace} guard f .l0;"), 2 * count + 2), (regions, 3 * count)]
    {
        let source = format!(
            "@main {{ t: bool = const true; f: bool = const false; {definitions} {code} {exits} }}"
        );
        assert_behaviour(&source, &"1\n".repeat(count), (2 + 2 * count + executed) as u64);
        let line_count = lower_program(&source, BrilFormat::Text).to_string().lines().count();
        assert!(line_count < 50 * count, "{line_count}");
    }
}

#[test]
fn innermost_levels_of_deep_speculation_can_be_aborted() {
    let build_source = |abort_count: usize| {
        let aborts = (0..abort_count).map(|index| format!("guard more .l{index}; .l{index}:"));
        format!(
            "@main {{ i: int = const 0; one: int = const 1; n: int = const 100;
            .loop: speculate; i: int = add i one; more: bool = lt i n; br more .loop .done;
            .done: {} commit; print i; }}",
            aborts.map(|abort| format!("more: bool = const false; {abort}")).collect::<String>()
        )
    };
    assert_behaviour(&build_source(0), "100\n", 405);
    assert_behaviour(&build_source(8), "92\n", 421);
    let (_, outcome) = run_module(&lower_program(&build_source(9), BrilFormat::Text));
    assert!(outcome.error.unwrap().diagnostic.message.contains("more than the limit of 8"));
}

#[test]
fn result_that_contradicts_the_signature_fails_after_the_callee_has_run() {
    for (annotation, result, message) in [
        ("int", "", "`@f` returns `int`, so `ret` takes 1 argument, not 0"),
        ("bool", "x", "`@f` returns `int`, not `bool`"),
    ] {
        let source = format!(
            "@main {{ y: {annotation} = call @f; }} \
             @f: int {{ x: int = const 4; print x; ret {result}; }}"
        );
        let (output, outcome) = run_module(&lower_program(&source, BrilFormat::Text));
        assert_eq!((&*output, &*outcome.error.unwrap().diagnostic.message), ("4\n", message));
        assert_eq!(list_warnings(&source).len(), 1);
    }
    let unreachable = "@main { y: int = call @f; print y; } @f: int { x = const 4; ret x; ret; }";
    assert_behaviour(unreachable, "4\n", 4);
}

#[test]
fn label_field_of_an_instruction_is_a_jump_target_if_it_comes_first() {
    let json = r#"{"functions": [{"name": "main", "instrs": [
        {"op": "const", "dest": "x", "type": "int", "value": 3, "label": "unused"},
        {"op": "jmp", "labels": ["a"], "label": "unused"},
        {"op": "print", "args": ["x", "x"]},
        {"op": "print", "args": ["x"], "label": "a"},
        {"label": "a"},
        {"op": "jmp", "labels": ["b"], "label": "a"},
        {"label": "b"},
        {"op": "print", "args": ["x"], "label": "b"}]}]}"#;
    let (output, outcome) = run_module(&lower_program(json, BrilFormat::Json));
    assert_eq!((&*output, outcome.executed), ("3\n3\n", 5));
}

#[test]
fn types_of_many_live_variables_are_approximated_soundly() {
    let count = 1_000;
    let repeat = |format: fn(usize) -> String| (0..count).map(format).collect::<String>();
    let source = format!(
        "@main {{ {} {} {} }}",
        repeat(|index| format!("x{index} = const true; x{index} = const {index};")),
        repeat(|index| format!(".l{index}:")),
        repeat(|index| format!("print x{index};")),
    );
    assert_behaviour(&source, &repeat(|index| format!("{index}\n")), 3 * count as u64);
}

#[test]
fn undef_may_be_copied_where_it_might_have_been_unassigned() {
    let source = "@main { t: bool = const true; speculate; x: int = undef; guard t .end; commit;
        .end: y: int = id x; print t; }";
    assert_behaviour(source, "true\n", 7);
}
