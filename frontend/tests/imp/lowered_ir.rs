//! The lowered IR is conventional three-address code.

use crate::{lower_source, lower_with_observed};

/// Returns the instructions and labels of the lowered `source`, on one line.
fn format_ir_line(source: &str) -> String {
    let text = lower_source(source).to_string();
    let lines = text.lines().map(str::trim).filter(|line| !matches!(*line, "" | "}" | "entry:"));
    let lines: Vec<_> = lines.filter(|line| !line.starts_with("fun ")).collect();
    lines.join("; ").replace(":;", ":")
}

#[test]
fn loop_with_branch_lowers_to_expected_ir() {
    let source = "while i > 0 do x := a; if a > b then x := c else y := d fi; i := i - 1 od";
    let expected = "\
fun @main(a: int, b: int, c: int, d: int, i: int) {
entry:
    goto while
while:
    %1 = i > 0
    if %1 goto do else done
do:
    x = a
    %2 = a > b
    if %2 goto then else else
then:
    x = c
    goto endif
else:
    y = d
    goto endif
endif:
    i = i - 1
    goto while
done:
    write(\"i = \", i, \"\\n\")
    return
}
";
    assert_eq!(lower_with_observed(source, &["i"]).to_string(), expected);
}

#[test]
fn assignment_needs_no_temporary() {
    assert_eq!(
        format_ir_line("x := a + b; y := -x; print -1"),
        "x = a + b; y = 0 - x; print(-1); return"
    );
}

#[test]
fn conditions_lower_to_branches() {
    assert_eq!(
        format_ir_line("if not (a < b or c) then print 1"),
        "%1 = a < b; if %1 goto endif else or; or: %2 = c != 0; if %2 goto endif else then; \
         then: print(1); goto endif; endif: return"
    );
}

#[test]
fn forwarding_blocks_are_removed() {
    assert_eq!(
        format_ir_line("while true { if a { break } else if b { print 1 } }"),
        "goto while; while: %1 = a != 0; if %1 goto done else else; \
         else: %2 = b != 0; if %2 goto then else while; then: print(1); goto while; done: return"
    );
    assert_eq!(format_ir_line("while true do skip"), "goto while; while: goto while");
}

#[test]
fn outermost_variable_has_unnumbered_name() {
    assert_eq!(
        format_ir_line("{ int x = 1; print x } print x"),
        "x.1 = 1; print(x.1); print(x); return"
    );
}

#[test]
fn only_maybe_uninitialised_variables_are_zeroed() {
    assert_eq!(
        format_ir_line("fun main() { a := 1; b += a; print b }"),
        "b = 0; a = 1; b = b + a; print(b); return"
    );
}

#[test]
fn non_entry_main_is_renamed() {
    assert_eq!(
        format_ir_line("fun main() { print 1 } main()"),
        "print(1); return 0; @main.1(); return"
    );
}
