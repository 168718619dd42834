//! Tests that the search refutes one off-by-one error among many correct loops.

use imp_opt::check::{Options, check};
use imp_testsuite::lower_imp;

/// The number of loops in a program.
const LOOP_COUNT: usize = 400;

/// Loops over the array `a` of length `n`. `#` is the loop's number, and `@` is `<` if it is correct.
const LOOPS: [&str; 4] = [
    "i := 0; while i @ len(a) { print a[i]; i++ }",
    "for (i := 0; i < n; i++) { for (j := 0; j @ n - i; j++) { a[j] += 1 } }",
    "if n > 20 { for (i := 0; i @ n; i++) { a[i] := 0 } }",
    "if mode = # { for (i := 0; i @ n; i++) { a[i] := mode } }",
];

#[test]
fn guarded_off_by_one_error_is_refuted_among_many_loops() {
    for (has_functions, faulty_index) in
        [(false, LOOP_COUNT - 1), (true, LOOP_COUNT - 2), (true, LOOP_COUNT - 5)]
    {
        let mut text = String::from("assume n >= 0; a := array(n)\n");
        for index in 0..LOOP_COUNT {
            let comparison = if index == faulty_index { "<=" } else { "<" };
            let code = LOOPS[index % LOOPS.len()]
                .replace('#', &index.to_string())
                .replace('@', comparison);
            text += &if has_functions {
                format!(
                    "fun f{index}(n, mode) {{ if n < 0 {{ return }}; a := array(n); {code} }}\nf{index}(read(), mode)\n"
                )
            } else {
                code + "\n"
            };
        }
        let report = check(&lower_imp(&text), &Options::default()).unwrap();
        let counts = ["refuted", "unknown"].map(|name| report.count_verdicts(name));
        assert_eq!(counts, [1, 0], "loop {faulty_index}");
    }
}

#[test]
fn earlier_loops_do_not_fix_the_input_of_a_later_error() {
    let format_loop = |index: usize| {
        LOOPS[index % LOOPS.len()].replace('#', &index.to_string()).replace('@', "<") + "\n"
    };
    let correct_loops: String = (0..LOOP_COUNT / 2).map(format_loop).collect();
    for (prologue, faulty_code) in [
        ("", "b := array(64); for (k := 0; k < n and k <= 64; k++) { b[k] := 1 }"),
        ("", "if u > 40 and n > 3 { if v = 2 * n + 91 { for k := 0 to n { a[k] := 1 } } }"),
        ("", "if n > 100 { for k := 0 to n { a[k] := 1 } }"),
        ("limit := n; if flag = 77 { limit++ }", "for (k := 0; k < limit; k++) { a[k] := 1 }"),
    ] {
        let text =
            format!("assume n >= 0; a := array(n); {prologue}\n{correct_loops}{faulty_code}");
        let report = check(&lower_imp(&text), &Options::default()).unwrap();
        assert_eq!(report.count_verdicts("refuted"), 1, "{faulty_code}");
    }
}
