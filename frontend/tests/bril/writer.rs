//! The writer: round trips, and the rejection of constructs that Bril cannot represent.

use imp_frontend::bril::{self, BrilFormat, NamingMode};
use serde_json::json;

use crate::{FEATURE_PROGRAM, convert_program, lower_program, run_module};

#[test]
fn program_round_trips_through_both_formats() {
    let retyped_variable = "@main {\n  x: int = const 1;\n  x: bool = eq x x;\n  print x;\n}\n";
    for source in [FEATURE_PROGRAM, retyped_variable] {
        assert_eq!(convert_program(source, BrilFormat::Text, BrilFormat::Text), source);
        let json = convert_program(source, BrilFormat::Text, BrilFormat::Json);
        assert_eq!(convert_program(&json, BrilFormat::Json, BrilFormat::Text), source);
    }
}

#[test]
fn empty_function_gets_label_in_unique_naming_mode() {
    let write = |mode| {
        bril::write_module(&lower_program("@main {}", BrilFormat::Text), BrilFormat::Text, mode)
            .unwrap()
    };
    assert_eq!(write(NamingMode::Original), "@main {\n}\n");
    assert_eq!(write(NamingMode::Unique), "@main {\n._bb:\n}\n");
}

#[test]
fn floats_round_trip_bit_exactly() {
    let mut rng = fastrand::Rng::with_seed(1);
    let random = std::iter::repeat_with(|| f64::from_bits(rng.u64(..))).filter(|x| x.is_finite());
    let floats: Vec<f64> = [-0.0, 5e-324, f64::MAX].into_iter().chain(random.take(2_000)).collect();
    let format_print_bits =
        |x| format!("x: float = const {x:e}; bits: int = float2bits x; print bits;");
    let source =
        format!("@main {{ {} }}", floats.iter().map(format_print_bits).collect::<String>());
    let expected: String = floats.iter().map(|x| format!("{}\n", x.to_bits() as i64)).collect();
    for format in [BrilFormat::Text, BrilFormat::Json] {
        assert_eq!(
            run_module(&lower_program(&convert_program(&source, BrilFormat::Text, format), format))
                .0,
            expected
        );
    }
}

#[test]
fn non_identifier_names_are_kept_in_json_and_renamed_in_text() {
    let names = ["a b", "a_b", "x'", "x", "7", "", "é\"\\\n"];
    let make_const =
        |(value, name)| json!({"op": "const", "dest": name, "type": "int", "value": value});
    let mut instrs: Vec<_> = names.iter().enumerate().map(make_const).collect();
    instrs.push(json!({"op": "print", "args": names}));
    let program = json!({"functions": [{"name": "main", "instrs": instrs}]});

    let json = convert_program(&program.to_string(), BrilFormat::Json, BrilFormat::Json);
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap(), program);
    for mode in [NamingMode::Original, NamingMode::Unique] {
        let text =
            bril::write_module(&lower_program(&json, BrilFormat::Json), BrilFormat::Text, mode)
                .unwrap();
        assert_eq!(
            run_module(&lower_program(&text, BrilFormat::Text)).0,
            "0 1 2 3 4 5 6\n",
            "{text}"
        );
    }
}

#[test]
fn unsupported_construct_is_named_in_error() {
    let cases = [
        ("fun @main(n: int) {\nentry:\n  return\n}", "unbounded integers"),
        ("fun @main(n: i64) -> i64 {\nentry:\n  return n\n}", "result for `@main`"),
    ];
    for (source, expected) in cases {
        let module = imp_ir::text::parse(source).unwrap();
        let error = bril::write_module(&module, BrilFormat::Json, NamingMode::Unique).unwrap_err();
        assert!(error.message.contains(expected), "{error:?}");
    }
}
