//! Diagnostics for invalid programs: their messages and spans.

use imp_frontend::bril::{self, BrilFormat};

use crate::{FEATURE_PROGRAM, expect_error};

/// Each case is a code fragment, which `wrap` turns into a program, a substring of the expected
/// message, and the expected text of the error's span.
#[track_caller]
fn assert_errors(wrap: impl Fn(&str) -> String, cases: &[(&str, &str, &str)]) {
    for &(code, expected_message, expected_span_text) in cases {
        let source = wrap(code);
        let (message, span_text) = expect_error(&source, BrilFormat::Text);
        assert!(message.contains(expected_message), "{code}\n{message}");
        assert_eq!(span_text, expected_span_text, "{code}\n{message}");
    }
}

fn wrap_in_main(code: &str) -> String {
    format!("@main(n: int, b: bool) {{ {code} }} @f(n: int): int {{ ret n; }} @g {{}}")
}

#[test]
fn syntax_errors_are_reported() {
    let cases = [
        ("print n x: int = id n;", "expected `;`", "n"),
        ("x: int = const one;", "expected a number", "one"),
        ("x: int = add n 1;", "found `1`", "n"),
        (".top print n;", "`:` after a label", "print"),
        ("x: ptr<int = alloc n;", "expected `>`", "="),
    ];
    assert_errors(wrap_in_main, &cases);
}

#[test]
fn invalid_instructions_are_rejected() {
    let cases = [
        ("x: int = plus n n", "unknown opcode `plus`"),
        ("x: int = add n", "takes 2 arguments, not 1"),
        ("br b .a", "takes 2 labels, not 1"),
        ("add n n", "needs a destination"),
        ("x = call @f n", "needs a `type`"),
        ("x = alloc n", "needs a `type`"),
        ("x: long = id n", "unknown type `long`"),
        ("x: int = alloc n", "returns a pointer"),
        ("x: int = const 1e999", "does not fit"),
        ("x: int = const 9223372036854775808", "does not fit"),
        ("x: int = add n b", "`b` is `bool`, but argument 2 of `add` must be `int`"),
        ("free n", "must be a pointer"),
        ("print m", "undefined variable `m`"),
        ("jmp .missing", "undefined label `.missing`"),
        ("call @h", "undefined function `@h`"),
        ("call @f n", "needs a destination"),
        ("x: int = call @f b", "argument 1 of `@f` must be `int`"),
        ("x: int = call @g", "returns no value"),
        ("call @g n", "takes 0 arguments, not 1"),
        ("ret n", "takes no argument"),
        ("speculate n", "takes 0 arguments, not 1"),
        ("guard b .missing", "undefined label `.missing`"),
        ("x: int = phi n .a .b", "takes 2 arguments, not 1"),
    ];
    assert_errors(
        |code| wrap_in_main(&format!("{code};")),
        &cases.map(|(code, message)| (code, message, code)),
    );
}

#[test]
fn invalid_declarations_are_rejected() {
    let cases = [
        ("@f {} @f {}", "defined twice", "@f"),
        ("@f { .a: .a: }", "defined twice", ".a"),
        ("@f(a: int, a: int) {}", "duplicate parameter", "@f"),
        ("@f: int {}", "has no `ret`", "@f"),
        ("@main: int { x: int = const 1; ret x; }", "no return type", "@main"),
        ("from \"a.bril\" import @f;", "imports are not supported", "from"),
    ];
    assert_errors(str::to_owned, &cases);
}

#[test]
fn errors_are_sorted_and_limited_to_20() {
    let errors =
        bril::read_text(&wrap_in_main(&"jmp .missing; x: int = plus n;".repeat(5))).unwrap_err();
    assert_eq!(errors.len(), 10);
    assert!(errors.is_sorted_by_key(|error| error.span.start));
    assert_eq!(
        bril::read_text(&wrap_in_main(&"jmp .missing;".repeat(5_000))).unwrap_err().len(),
        20
    );
}

#[test]
fn deeply_nested_type_is_rejected() {
    let source = format!("@f(p: {}int{}) {{}}", "ptr<".repeat(100_000), ">".repeat(100_000));
    assert_eq!(expect_error(&source, BrilFormat::Text).0, "type nesting exceeds 100 levels");
}

#[test]
fn mutated_program_is_rejected_or_lowers_to_valid_ir() {
    let mut rng = fastrand::Rng::with_seed(1);
    let json = crate::convert_program(FEATURE_PROGRAM, BrilFormat::Text, BrilFormat::Json);
    for (source, format) in [(FEATURE_PROGRAM, BrilFormat::Text), (&json, BrilFormat::Json)] {
        let tokens: Vec<&str> = source.split_inclusive([' ', '\n', ';', '"']).collect();
        for _ in 0..3_000 {
            let mut mutated = tokens.clone();
            for _ in 0..rng.usize(1..3) {
                mutated[rng.usize(..tokens.len())] = tokens[rng.usize(..tokens.len())];
            }
            let mutated = mutated.concat();
            match crate::read_program(&mutated, format) {
                Ok(module) => assert_eq!(imp_ir::verify(&module), Ok(()), "{mutated}"),
                Err(errors) => assert!(mutated.get(errors[0].span.range()).is_some(), "{mutated}"),
            }
        }
    }
}

#[test]
fn errors_of_all_functions_are_reported_once_in_source_order() {
    let source = "@a { call @c; jmp .x; } @b { jmp .y; } @c { jmp .z; } @b {} @d { plus; }";
    let errors = bril::read_text(source).unwrap_err();
    let messages: Vec<&str> = errors.iter().map(|error| &*error.message).collect();
    let expected = [
        "undefined label `.x`",
        "undefined label `.y`",
        "undefined label `.z`",
        "`@b` is defined twice",
        "unknown opcode `plus`",
    ];
    assert_eq!(messages, expected);
}
