//! Pairs of programs that differ in one subtle way, each beside a similar pair that must be proved.

mod certificates;
mod closures;
mod injected_bugs;
mod loops;
mod private_objects;
mod recursion;
mod step_counts;

use imp_ir::Module;

use super::{Budget, Outcome, Settings, prove_refinement};

const WORK: usize = 200_000;

/// Parses `text`, in which `;` separates lines, `$` stands for `fragment`, and each function has an
/// implicit `entry` label.
fn instantiate_template(text: &str, fragment: &str) -> Module {
    let text = text.replace('$', fragment).replace('{', "{;entry:;").replace('}', ";};");
    let text = text.replace(';', "\n");
    let module = imp_ir::text::parse(&text).unwrap_or_else(|error| panic!("{error:?}\n{text}"));
    imp_ir::verify(&module).unwrap_or_else(|error| panic!("{error:?}\n{text}"));
    module
}

fn prove_within(template: &str, fragments: [&str; 2], settings: &Settings, work: usize) -> Outcome {
    let [source, target] = fragments.map(|fragment| instantiate_template(template, fragment));
    prove_refinement(&source, &target, settings, &mut Budget::new(work))
}

fn prove_fragments(template: &str, fragments: [&str; 2], may_remove_traps: bool) -> Outcome {
    prove_within(template, fragments, &Settings { may_remove_traps, ..Settings::default() }, WORK)
}

/// Asserts that `source` may be replaced with `correct` in `template`, but with none of `wrong`,
/// given a budget that suffices for `correct`.
#[track_caller]
fn assert_only_correct_is_proved(template: &str, source: &str, correct: &str, wrong: &[&str]) {
    let is_proved = |target, work| {
        let outcome = prove_within(template, [source, target], &Settings::default(), work);
        matches!(outcome, Outcome::Proved { .. })
    };
    let work = [WORK, 4 * WORK, 16 * WORK].into_iter().find(|&work| is_proved(correct, work));
    let Some(work) = work else { panic!("`{correct}` was not proved") };
    for target in wrong {
        assert!(!is_proved(target, work), "`{target}` was proved");
    }
}

#[test]
fn renaming_is_proved_without_search() {
    let template = "fun @main(n: int) { $ }";
    let source =
        "i = 0; j = 1; goto a; a:; i = i + j; c = i < n; if c goto a else b; b:; print(i); return";
    let is_proved = |target: &str| {
        let outcome = prove_within(template, [source, target], &Settings::default(), 20);
        matches!(outcome, Outcome::Proved { .. })
    };
    // It swaps the labels `a` and `b`, and the variables `i` and `j`.
    let renamed =
        "j = 0; i = 1; goto b; b:; j = j + i; c = j < n; if c goto b else a; a:; print(j); return";
    assert!(is_proved(renamed));
    assert!(!is_proved(&renamed.replace("goto b else a", "goto a else b")));
    assert!(!is_proved(&renamed.replace("print(j)", "print(i)")));
    assert!(!is_proved(&renamed.replace("i = 1", "j = 1").replace("j + i", "j + j")));
}

#[test]
fn i64_wraps_and_int_does_not() {
    let template = "fun @main(x: int, y: i64) { $; print(c); return }";
    assert_only_correct_is_proved(
        template,
        "z = x + 1; c = x < z",
        "c: bool = true",
        &["c: bool = false"],
    );
    let source = "z: i64 = y + 1L; c = y < z";
    assert_only_correct_is_proved(
        template,
        source,
        "z: i64 = 1L + y; c = z > y",
        &["c: bool = true"],
    );
    let source = "z: i64 = y * 2L; c: i64 = z / 2L";
    assert_only_correct_is_proved(
        template,
        source,
        "z: i64 = y + y; c: i64 = z / 2L",
        &["c: i64 = y"],
    );
}

#[test]
fn floats_keep_nan_and_signed_zero() {
    let template = "fun @main(x: f64, y: f64) { $; print(c); return }";
    assert_only_correct_is_proved(
        template,
        "c = x <. y",
        "c = y >. x",
        &["d = x >=. y; c = not(d)"],
    );
    assert_only_correct_is_proved(
        template,
        "c = x ==. x",
        "d = x ==. x; c: bool = d",
        &["c: bool = true"],
    );
    assert_only_correct_is_proved(
        template,
        "c = x +. 0.0",
        "c = 0.0 +. x",
        &["c: f64 = x", "c = x +. -0.0"],
    );
}

#[test]
fn stores_may_alias() {
    let template = "fun @f(p: ptr<i64>, q: ptr<i64>) -> i64 { store(p, 1L); $; return x }";
    let source = "store(q, 2L); x: i64 = load(p)";
    let correct = "r: ptr<i64> = ptradd(p, 0L); store(q, 2L); x: i64 = load(r)";
    let wrong = ["store(q, 2L); x: i64 = 1L", "x: i64 = load(p); store(q, 2L)"];
    assert_only_correct_is_proved(template, source, correct, &wrong);
    let template = "fun @f(a: array<int>, i: int) -> int { a[0] = 1; $; return x }";
    assert_only_correct_is_proved(template, "a[1] = 2; x = a[0]", "a[1] = 2; x = 1", &["x = 1"]);
    assert_only_correct_is_proved(
        template,
        "a[i] = 2; x = a[i]",
        "a[i] = 2; x = 2",
        &["a[i] = 2; x = a[0]"],
    );
}

#[test]
fn different_offsets_from_different_bases_may_alias() {
    let format_template = |base| {
        format!(
            "fun @f(p: ptr<i64>, q: ptr<i64>) -> i64 {{
            r: ptr<i64> = ptradd({base}, 1L); store(p, 1L); store(r, 2L); $; return x }}"
        )
    };
    let (load, constant) = ("x: i64 = load(p)", "x: i64 = 1L");
    assert_only_correct_is_proved(&format_template("p"), load, constant, &["x: i64 = 2L"]);
    assert_only_correct_is_proved(
        &format_template("q"),
        load,
        "nop(); x: i64 = load(p)",
        &[constant],
    );
}

#[test]
fn output_and_callers_observe_the_heap_and_globals() {
    let template = "fun @main() { a: array<int> = zeros(1); $; print(a); return }";
    assert_only_correct_is_proved(template, "a[0] = 1", "x = 1; a[0] = x", &["a[0] = 2"]);
    let template = "global @g: int; fun @f(a: array<int>) { $; return }";
    assert_only_correct_is_proved(template, "a[0] = 1", "x = 1; a[0] = x", &["a[0] = 2"]);
    assert_only_correct_is_proved(template, "@g = 1", "x = 1; @g = x", &["@g = 2"]);
}

#[test]
fn allocations_have_distinct_identities() {
    let template = "fun @make() -> array<int> { a: array<int> = zeros(1); return a }
        fun @main() { a: array<int> = @make(); $; b[0] = 1; x = a[0]; print(x); return }";
    let correct = "c: array<int> = @make(); b: array<int> = c";
    assert_only_correct_is_proved(
        template,
        "b: array<int> = @make()",
        correct,
        &["b: array<int> = a"],
    );
}

#[test]
fn leaks_are_not_added() {
    for exit in ["return", "halt()", "@stop(); return"] {
        let template = format!(
            "fun @stop() {{ halt() }} fun @main() {{ p: ptr<i64> = alloc(1L); $; {exit} }}"
        );
        let wrong = ["nop()", "free(p); free(p)"];
        assert_only_correct_is_proved(&template, "free(p)", "nop(); free(p)", &wrong);
    }
}

#[test]
fn undefined_behaviour_excuses_only_the_source() {
    let template =
        "fun @main(c: bool) { if c goto set else join; set:; x = 1; goto join; join:; $; return }";
    assert_only_correct_is_proved(
        template,
        "print(0); print(x)",
        "print(0); print(1)",
        &["print(x)", "y = x; print(0); print(y)"],
    );
    assert_only_correct_is_proved(
        template,
        "print(1)",
        "y = undef(); z = y; print(1)",
        &["y = x; print(1)", "y = undef(); z = y * 0; print(1)"],
    );
}

#[test]
fn traps_stay_in_order_with_output_and_input() {
    let template = "fun @main(x: int, c: bool) { $; return }";
    let wrong = ["y = 1 / x; print(1)", "print(1)", "print(1); d = x != 0; assert(d)"];
    assert_only_correct_is_proved(template, "print(1); y = 1 / x", "print(1); y = 2 % x", &wrong);
    let wrong = ["assert(c); y = 1 / x", "y = 1 / x; assume(c)"];
    assert_only_correct_is_proved(template, "y = 1 / x; assert(c)", "y = 2 / x; assert(c)", &wrong);
    let wrong = [
        "a = read(); print(a)",
        "a = read(); b = read(); print(a)",
        "a = nondet(); b = read(); print(b)",
    ];
    assert_only_correct_is_proved(
        template,
        "a = read(); b = read(); print(b)",
        "b = read(); a = read(); print(a)",
        &wrong,
    );
}

#[test]
fn only_traps_other_than_assertions_may_be_removed() {
    let template = "fun @main(x: int, c: bool) { $; return }";
    let prove = |source, target| prove_fragments(template, [source, target], true);
    assert!(matches!(prove("y = 1 / x", "nop()"), Outcome::Proved { removes_traps: true, .. }));
    for (source, target) in [
        ("assert(c)", "nop()"),
        ("assume(c)", "nop()"),
        ("nop()", "y = 1 / x"),
        ("print(1); y = 1 / x", "y = 1 / x; print(1)"),
    ] {
        assert!(matches!(prove(source, target), Outcome::Unknown { .. }), "`{target}` was proved");
    }
}

#[test]
fn effects_of_indirect_callees_are_kept() {
    for effect in [
        "print(x)",
        "@g = x",
        "y = 1 / x",
        "a[0] = x",
        "y = read()",
        "goto spin; spin:; c = x < 0; if c goto spin else done; done:",
    ] {
        let template = format!(
            "global @g: int; fun @main(x: int) {{ a: array<int> = zeros(1); $; y = @g; print(y, a); return }}
            fun @outer(x: int, a: array<int>) {{ @inner(x, a); return }}
            fun @inner(x: int, a: array<int>) {{ {effect}; return }}"
        );
        assert_only_correct_is_proved(
            &template,
            "@outer(x, a)",
            "z = x + 0; @outer(z, a)",
            &["nop()"],
        );
    }
}

#[test]
fn globals_are_zero_only_at_program_entry() {
    let template = "global @g: int; fun @main() { $; print(x); @g = 1; return }";
    assert_only_correct_is_proved(template, "x = @g", "x = 0", &["x = 1"]);
    let template = "global @g: int; fun @main() { $; print(x); @g = 1; @main(); return }";
    assert_only_correct_is_proved(template, "x = @g", "y = @g; x = y", &["x = 0"]);
}

#[test]
fn halt_differs_from_return() {
    let template = "fun @f() { $ } fun @main() { @f(); print(1); return }";
    assert_only_correct_is_proved(
        template,
        "halt()",
        "nop(); halt()",
        &["return", "unreachable()"],
    );
}

#[test]
fn closures_depend_on_their_function_and_captures() {
    let template = "fun @f(v: any) -> any { $ }
        fun @main(x: int) { v = tag(x); c = closure @f(); r = apply(c, v); print(r); return }";
    assert_only_correct_is_proved(template, "return v", "w: any = v; return w", &["return null"]);
    let template = "fun @f(v: any) -> any { return v } fun @g(v: any) -> any { return v }
        fun @main(x: int) { v = tag(x); c = closure @f(v); $; print(e); return }";
    let wrong = ["d = closure @g(v); e = c == d", "d = closure @f(null); e = c == d"];
    assert_only_correct_is_proved(
        template,
        "d = closure @f(v); e = c == d",
        "e: bool = true",
        &wrong,
    );
}

#[test]
fn recursion_does_not_prove_itself() {
    let template = "fun @f(x: int) -> int { $ } fun @main(x: int) { y = @f(x); print(y); return }";
    let recursive = ["y = @f(x); return y", "tail @f(x)"];
    assert_only_correct_is_proved(template, "return 0", "y = x - x; return y", &recursive);
    assert_only_correct_is_proved(template, recursive[0], recursive[1], &["return 0"]);
}

#[test]
fn nontermination_is_neither_lost_nor_added() {
    let template = "fun @main(x: int) { goto head; head:; $; done:; print(1); return }";
    let looping = "x = x - 2; c = x != 0; if c goto head else done";
    let correct = "x = x + -2; c = x == 0; if c goto done else head";
    assert_only_correct_is_proved(template, looping, correct, &["goto done", "goto head"]);
    assert_only_correct_is_proved(
        template,
        "goto done",
        "nop(); goto done",
        &[looping, "goto head"],
    );
    assert_only_correct_is_proved(
        template,
        "print(x); goto head",
        "y = x; print(y); goto head",
        &["goto head", "print(0); goto head"],
    );
}

#[test]
fn changed_pattern_definitions_are_not_ignored() {
    let template =
        "pattern @p = $; fun @main(x: int) { v = tag(x); c = v is @p; print(c); return }";
    assert_only_correct_is_proved(template, "or(int, null)", "or(int, null)", &["or(bool, null)"]);
}

#[test]
fn deep_terms_do_not_overflow_the_stack() {
    for step in [
        "x = x * x; x = x + y",
        "x = x / y",
        "d = x < y; c = c == d; c = not(c); x = x + 1",
        "a[x] = y; x = a[y]",
        "print(x)",
    ] {
        let template = format!(
            "fun @f(x: int, y: int, c: bool, a: array<int>) {{ $; {}
            goto head; head:; print(x, y); y = y + 1; if c goto head else done; done:; return }}",
            format!("{step};").repeat(1000)
        );
        let outcome = prove_fragments(&template, ["nop()", "y = y + 1"], false);
        assert!(matches!(outcome, Outcome::Unknown { .. }), "{step}");
    }
}
