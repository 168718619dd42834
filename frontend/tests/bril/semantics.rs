//! The output and dynamic instruction count of lowered programs.

use imp_frontend::bril::{self, BrilFormat, NamingMode};
use imp_interp::ExitStatus;

use crate::{FEATURE_PROGRAM, lower_program, run_module};

/// Asserts the output and dynamic instruction count of `source`, and of its round trip through
/// every format and naming mode.
#[track_caller]
fn assert_behaviour(source: &str, expected_output: &str, expected_count: u64) {
    let module = lower_program(source, BrilFormat::Text);
    let (output, outcome) = run_module(&module);
    assert_eq!(
        (&*output, outcome.error, outcome.executed),
        (expected_output, None, expected_count)
    );
    for format in [BrilFormat::Text, BrilFormat::Json] {
        for mode in [NamingMode::Original, NamingMode::Unique] {
            let written = bril::write_module(&module, format, mode).unwrap();
            let (output, outcome) = run_module(&lower_program(&written, format));
            assert_eq!(
                (&*output, outcome.executed),
                (expected_output, expected_count),
                "{written}"
            );
        }
    }
}

#[test]
fn every_instruction_counts_as_one() {
    assert_behaviour(FEATURE_PROGRAM, "4 -9223372036854775808 0.50000000000000000 ' false\n", 26);
}

#[test]
fn labels_and_fallthroughs_are_not_counted() {
    assert_behaviour("@main { .a: .b: nop; .c: }", "", 1);
    assert_behaviour("@main { .a: jmp .b; .b: ret; }", "", 2);
    assert_behaviour("@main { ret; nop; }", "", 1);
    assert_behaviour("@main {}", "", 0);
}

#[test]
fn leading_label_may_be_branch_target() {
    let source = "@main { n: int = const 2; call @down n; }
        @down(n: int) { .top: one: int = const 1; n: int = sub n one; print n;
                        more: bool = ge n one; br more .top .end; .end: }";
    assert_behaviour(source, "1\n0\n", 12);
}

#[test]
fn keywords_are_valid_identifiers() {
    let source = "@main { const: int = const 1; int: int = id const; true: int = add int const;
        jmp .jmp; .jmp: print true; call @call; } @call {}";
    assert_behaviour(source, "2\n", 6);
}

#[test]
fn variable_may_change_type() {
    assert_behaviour(
        "@main { x: int = const 1; print x; x: bool = eq x x; print x; }",
        "1\ntrue\n",
        4,
    );
    let on_two_paths = "@main { c: bool = const false; x: int = const 7; br c .a .b;
        .a: x: bool = const true; print x; ret; .b: print x; }";
    assert_behaviour(on_two_paths, "7\n", 4);
}

#[test]
fn unassigned_variable_fails_only_when_read() {
    let make_program = |condition| {
        format!("@main {{ c: bool = const {condition}; br c .a .b; .a: print x; .b: }}")
    };
    assert_behaviour(&make_program(false), "", 2);
    let (_, outcome) = run_module(&lower_program(&make_program(true), BrilFormat::Text));
    assert!(matches!(outcome.status, ExitStatus::Undefined(_)), "{outcome:?}");
}

#[test]
fn shadow_variables_swap_in_parallel() {
    let source = "@main { a: int = const 1; b: int = const 2; set a b; set b a;
        a: int = get; b: int = get; print a b; }";
    assert_behaviour(source, "2 1\n", 7);
}

#[test]
fn literals_are_parsed_exactly() {
    let source = "@main { a: int = const 9007199254740993; b: float = const 3; c: float = const -.5e1;
        d: float = const -0; e: float = const -0.0; f: char = const '#'; print a b c d e f; } # end";
    let zeros = "0".repeat(17);
    assert_behaviour(
        source,
        &format!("9007199254740993 3.{zeros} -5.{zeros} 0.{zeros} -0.{zeros} #\n"),
        7,
    );
}
