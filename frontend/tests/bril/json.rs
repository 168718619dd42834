//! The JSON parser: compatibility with the output of other tools, and the locations of errors.

use imp_frontend::bril::{self, BrilFormat, SourceMap, SourcePosition};

use crate::{FEATURE_PROGRAM, convert_program, expect_error, lower_program};

fn wrap_in_main(instrs: &str) -> String {
    format!(r#"{{"functions": [{{"name": "main", "instrs": [{instrs}]}}]}}"#)
}

#[test]
fn parser_ignores_field_order_whitespace_and_unknown_fields() {
    let json = convert_program(FEATURE_PROGRAM, BrilFormat::Text, BrilFormat::Json);
    let tree: serde_json::Value = serde_json::from_str(&json).unwrap();
    let variants = [
        tree.to_string(),
        format!("\u{feff}{tree:#}").replace('\n', "\r\n"),
        json.replace(r#"{"op""#, r#"{"note": {"op": ["}", 1]}, "op""#),
        json.replace(r#""nop""#, r#""nop", "args": [], "funcs": null"#),
        json.replace(
            r#""nop""#,
            r#""nop", "dest": null, "type": null, "value": null, "label": null"#,
        ),
        json.replace(r#"{"label""#, r#"{"op": null, "label""#),
        json.replace(r#"{"functions""#, r#"{"imports": [], "structs": null, "functions""#),
        json.replace("two", r"tw\u006f").replace("dest", r"d\u0065st"),
        json.replace(r#""value": 2"#, r#""value": 2.0"#),
    ];
    for variant in variants {
        assert_eq!(
            convert_program(&variant, BrilFormat::Json, BrilFormat::Text),
            FEATURE_PROGRAM,
            "{variant}"
        );
    }
}

#[test]
fn invalid_field_is_reported_with_json_path() {
    let cases = [
        (r#"{"op": 7}"#, "[1].op`: expected a string, found a number"),
        (r#"{"op": "print", "args": "x"}"#, "[1].args`: expected an array, found a string"),
        (r#"{"op": "print", "args": ["x", 1]}"#, "[1].args[1]`: expected a string"),
        (r#"{"op": "id", "type": {}}"#, "[1].type`: a type object must have exactly one field"),
        (r#"{"op": "const", "value": "ab"}"#, "[1].value`: invalid value"),
        (r#"{"dest": "x"}"#, "[1]`: missing field `op` or `label`"),
        ("3", "[1]`: expected an object"),
    ];
    for (instr, expected) in cases {
        let source = wrap_in_main(&format!(r#"{{"op": "nop"}}, {instr}"#));
        let error = bril::read_json(&source).unwrap_err().remove(0);
        assert!(error.message.contains(&format!("`functions[0].instrs{expected}")), "{error:?}");
        let start = source.find(instr).unwrap();
        assert!((start..=start + instr.len()).contains(&(error.span.start as usize)), "{error:?}");
    }
}

#[test]
fn invalid_top_level_structure_is_rejected() {
    let cases = [
        ("", "unexpected end of input"),
        ("[]", "expected an object with `functions`"),
        ("{}", "missing field `functions`"),
        (r#"{"functions": [{"instrs": []}]}"#, "`functions[0]`: missing field `name`"),
        (r#"{"functions": []} {}"#, "expected the end of the input"),
        (r#"{"functions": [], "imports": [{}]}"#, "imports are not supported"),
    ];
    for (source, expected) in cases {
        let (message, _) = expect_error(source, BrilFormat::Json);
        assert!(message.contains(expected), "{source}: {message}");
    }
}

#[test]
fn parser_rejects_malformed_json() {
    let mut rng = fastrand::Rng::with_seed(1);
    let json = convert_program(FEATURE_PROGRAM, BrilFormat::Text, BrilFormat::Json);
    let fragments =
        ["", ",", ":", "\"", "\\", "[", "]", "{", "}", " ", "\n", "\x0c", "0", "é", "null"];
    for _ in 0..5_000 {
        let mut mutated = json.clone();
        let offset = rng.usize(..json.len());
        mutated.replace_range(
            offset..offset + rng.usize(..2),
            fragments[rng.usize(..fragments.len())],
        );
        if serde_json::from_str::<serde_json::Value>(&mutated).is_err() {
            expect_error(&mutated, BrilFormat::Json);
        }
    }
}

#[test]
fn truncated_input_is_reported_at_last_character() {
    let json = convert_program(FEATURE_PROGRAM, BrilFormat::Text, BrilFormat::Json);
    for length in 1..json.trim_end().len() {
        let error = bril::read_json(&json[..length]).unwrap_err().remove(0);
        assert!(error.message.ends_with("unexpected end of input"), "{error:?}");
        assert_eq!(error.span.end as usize, json[..length].trim_end().len());
    }
}

#[test]
fn instruction_error_spans_whole_object() {
    let instr = r#"{ "labels": ["missing"], "op": "jmp" }"#;
    assert_eq!(
        expect_error(&wrap_in_main(instr), BrilFormat::Json),
        ("undefined label `.missing`".into(), instr)
    );
}

#[test]
fn deep_nesting_does_not_overflow_stack() {
    let nest = |open: &str, close: &str| open.repeat(100_000) + "\"int\"" + &close.repeat(100_000);
    let source = wrap_in_main(&format!(r#"{{"op": "id", "type": {}}}"#, nest(r#"{"ptr":"#, "}")));
    assert!(expect_error(&source, BrilFormat::Json).0.contains("recursion limit"));
    lower_program(
        &wrap_in_main(&format!(r#"{{"op": "nop", "note": {}}}"#, nest("[", "]"))),
        BrilFormat::Json,
    );
}

#[test]
fn source_map_resolves_span_to_position() {
    let source = r#"{"functions": [{"name": "main", "src": "a.bril", "instrs": [
        {"op": "jmp", "labels": ["x"], "pos": {"row": 4, "col": 2}},
        {"op": "jmp", "labels": ["y"]}]}]}"#;
    let errors = bril::read_json(source).unwrap_err();
    let source_map = SourceMap::from_json(source);
    let position = SourcePosition { path: Some("a.bril".into()), line: 4, column: 2 };
    assert_eq!(source_map.get(errors[0].span), Some(&position));
    assert_eq!(source_map.get(errors[1].span), None);
}

#[test]
fn json_instruction_converts_to_text_format() {
    let json = convert_program(FEATURE_PROGRAM, BrilFormat::Text, BrilFormat::Json);
    let objects = json.lines().filter(|line| line.contains(r#""op""#));
    let snippets =
        objects.map(|line| bril::format_json_instruction(line.trim_end_matches(',')).unwrap());
    let instructions = FEATURE_PROGRAM.lines().filter(|line| line.ends_with(';')).map(str::trim);
    assert_eq!(snippets.collect::<Vec<_>>(), instructions.collect::<Vec<_>>());
}
