//! Calls of function values.

use super::assert_only_correct_is_proved;

#[test]
fn function_named_apply_differs_from_the_operation() {
    let template = "fun @identity(x: any) -> any { return x }
        fun @apply(f: any, x: any) -> any { print(x); y: any = apply(f, x); return y }
        fun @main(n: int) { f = closure @identity(); x = tag(n); $; print(y); return }";
    let source = "y: any = @apply(f, x)";
    let correct = "g: any = f; y: any = @apply(g, x)";
    assert_only_correct_is_proved(template, source, correct, &["y: any = apply(f, x)"]);
}
