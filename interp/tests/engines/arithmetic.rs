//! Scalar arithmetic, comparisons and output formatting.

use imp_interp::{BufferedIo, ExitStatus, Limits};
use imp_ir::arith::Failure;
use imp_ir::{Const, IBig};

use crate::{run_main, run_with_input, wrap_in_main};

/// Returns the values around the points at which a small integer, or a product of two, overflows.
fn list_boundary_values() -> Vec<i128> {
    let magnitudes = [0, 2, 1 << 31, 1 << 32, 1 << 61, 1 << 62, 1 << 63].map(|n| [n - 1, n, n + 1]);
    magnitudes.into_iter().flatten().flat_map(|n| [n, -n]).collect()
}

#[test]
fn int_arithmetic_is_exact_at_representation_boundaries() {
    for (a, b) in list_boundary_values()
        .into_iter()
        .flat_map(|a| list_boundary_values().into_iter().map(move |b| (a, b)))
    {
        let mut cases = vec![("+", a + b), ("-", a - b), ("*", a * b)];
        if b != 0 {
            cases.extend([("/", a / b), ("%", a % b)]);
        }
        let mut body = String::new();
        let mut expected = String::new();
        for (op, result) in cases {
            // The comparison is false if the result's representation is not canonical.
            body += &format!("x = a {op} b; y = a {op} {b}; z = {a} {op} b; c = x == {result};");
            body += "print(x, y, z, c);";
            expected += &format!("{result} {result} {result} true\n");
        }
        let text = format!("fun @main(a: int, b: int) {{;entry:;{body}return;}}");
        let args = [a, b].map(|n| Const::Int(n.into()));
        run_with_input(&text, &args, &BufferedIo::default(), &Limits::default())
            .assert_prints(&expected);
    }
}

#[test]
fn comparisons_work_as_values_and_branch_conditions() {
    let numbers = [-(1i128 << 70), -(1 << 62), -1, 0, (1 << 62) - 1, 1 << 62];
    for (a, b) in numbers.into_iter().flat_map(|a| numbers.map(|b| (a, b))) {
        let ops = ["==", "!=", "<", "<=", ">", ">="];
        for (op, expected) in ops.into_iter().zip([a == b, a != b, a < b, a <= b, a > b, a >= b]) {
            let body = format!(
                "b = 0; b = {b}; v = {a} {op} b; print(v); c = {a} {op} b; if c goto yes else no
                 yes:; print(true); return; no:; print(false)"
            );
            run_main(&body).assert_prints(&format!("{expected}\n{expected}\n"));
        }
    }
}

#[test]
fn i64_arithmetic_wraps() {
    run_main(
        "a: i64 = 9223372036854775807L + 1L; b: i64 = a / -1L; c: i64 = a % -1L; d: i64 = a * 2L
         e: i64 = a - 1L; f: i64 = -7L / 2L; g = a < e; print(a, b, c, d, e, f, g)",
    )
    .assert_prints("-9223372036854775808 -9223372036854775808 0 0 9223372036854775807 -3 true\n");
}

#[test]
fn division_by_zero_traps_and_is_counted() {
    for division in ["x = 1 / 0", "x = 99999999999999999999 % 0", "x: i64 = 1L / 0L"] {
        let run = run_main(&format!("print(1); {division}; print(2)"));
        run.assert_error(ExitStatus::Failed(Failure::DivisionByZero), division, "division by zero");
        assert_eq!((&*run.output, run.outcome.executed), ("1\n", 2));
    }
}

#[test]
fn bool_and_char_operations_evaluate_or_trap() {
    run_main(
        "a = not(false); b = a & false; c = a | b; d = a != b; n = char2int('λ'); m: i64 = n + 1L
         e = int2char(m); f = 'λ' < e; print(a, b, c, d, n, e, f)",
    )
    .assert_prints("true false true true 955 μ true\n");
    for code in [-1i64, 0xd800, 0x11_0000, (1 << 32) + 65] {
        let inst = format!("c = int2char({code}L)");
        let message = format!("{code} is not a Unicode scalar value");
        run_main(&inst).assert_error(ExitStatus::Failed(Failure::CharCode), &inst, &message);
    }
}

#[test]
fn floats_follow_ieee_754() {
    run_main(
        "a = 1.5 +. 2.0; b = a -. 0.5; c = b *. -0.0; d = 1.0 /. c; n = d -. d
         e = n ==. n; f = n <. a; g = n >=. a; h = c <=. 0.0; i = a >. b
         x = bits2float(-1L); y = float2bits(x); z = float2bits(c)
         print(c, d, n, e, f, g, h, i, y, z)",
    )
    .assert_prints(
        "-0.00000000000000000 -Infinity NaN false false false true true \
         -1 -9223372036854775808\n",
    );
    let branch = "c = NaN <. 1.0; if c goto yes else no; yes:; print(1); return; no:; print(2)";
    run_main(branch).assert_prints("2\n");
}

#[test]
fn nan_payload_survives_copies_and_memory_but_not_arithmetic() {
    run_main(
        "x = bits2float(-2L); p: ptr<f64> = alloc(1L); store(p, x); y: f64 = load(p); free(p)
         z: f64 = y; copied = float2bits(z); product = z *. 1.0; canonical = float2bits(product)
         zero: f64 = 0.0; quotient = zero /. zero; produced = float2bits(quotient)
         print(copied, canonical, produced)",
    )
    .assert_prints("-2 9221120237041090560 9221120237041090560\n");
}

#[test]
fn floats_print_as_in_javascript() {
    for (value, expected) in [
        ("0.1", "0.10000000000000001"),
        ("0.000003814697265625", "0.00000381469726563"),
        ("-0.000011444091796875", "-0.00001144409179688"),
        ("9999999999.0", "9999999999.00000000000000000"),
        ("1e10", "1.00000000000000000e+10"),
        ("10000000000.00390625", "1.00000000000039063e+10"),
        ("1e-10", "1.00000000000000004e-10"),
        ("5e-324", "4.94065645841246544e-324"),
        ("inf", "Infinity"),
    ] {
        run_main(&format!("print({value})")).assert_prints(&format!("{expected}\n"));
    }
}

#[test]
fn write_adds_no_separator_or_newline() {
    run_main(r#"write("x = ", 1, true, "\n"); print(); write()"#).assert_prints("x = 1true\n\n");
}

#[test]
fn read_and_nondet_use_host_input() {
    let text = wrap_in_main("a = read(); b = nondet(); c = nondet(); print(a, b, c); d = read()");
    let io = BufferedIo::new(vec![IBig::ONE << 64], vec![(-3).into()]);
    let run = run_with_input(&text, &[], &io, &Limits::default());
    run.assert_error(
        ExitStatus::Failed(Failure::Input),
        "d = read()",
        "missing or malformed input",
    );
    assert_eq!(run.output, "18446744073709551616 -3 0\n");
}
