//! Compares the reports for small programs with results derived from the dataflow equations.

use clap::ValueEnum;
use imp_ir::{Diagnostic, Module, Span};
use serde_json::{Value, json};

use super::{Analysis, Report, analyze};

const BRANCH_IN_LOOP: &str = "while i > 0 do
  x := a;
  y := b;
  if a > b then x := c
  else y := d fi;
  i := i - 1
od";

fn lower_imp(source: &str) -> Module {
    imp_frontend::imp::lower(source, &Default::default()).unwrap()
}

/// Analyses `source`, which is IR or IMP.
fn analyze_source(source: &str, analysis: Analysis, trace: bool) -> Result<Report, Diagnostic> {
    let is_ir = source.contains("fun @");
    let module = if is_ir { imp_ir::text::parse(source).unwrap() } else { lower_imp(source) };
    let source = imp_validate::Source::new("", source, imp_validate::Language::Imp);
    let find_line = |span: Span| source.find_line_number(span);
    analyze(&module, analysis, trace, &find_line)
}

/// Returns the traced report of the first function as JSON.
fn analyze_to_json(source: &str, analysis: Analysis) -> Value {
    serde_json::to_value(analyze_source(source, analysis, true).unwrap()).unwrap()["functions"][0]
        .take()
}

fn extract_column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn reaching_definitions_all_reach_loop_header() {
    let main = analyze_to_json(BRANCH_IN_LOOP, Analysis::ReachingDefs);
    let definitions = &main["definitions"];
    let code = json!(["x = a", "y = b", "x = c", "y = d", "i = i - 1"]);
    assert_eq!(extract_column(definitions, "text"), code);
    assert_eq!(extract_column(definitions, "line"), json!([2, 3, 4, 5, 6]));
    let kills = json!([["3", "x?"], ["4", "y?"], ["1", "x?"], ["2", "y?"], ["i?"]]);
    assert_eq!(extract_column(definitions, "kills"), kills);
    assert_eq!(main["blocks"][1]["in"], json!(["1", "2", "3", "4", "5", "i?", "x?", "y?"]));
    assert_eq!(main["never_assigned"], json!(["a", "b", "c", "d"]));
    assert_eq!(main["iterations"][0][1]["in"], json!(["i?", "x?", "y?"]));
    assert_eq!(main["iterations"][1][0]["in"], main["blocks"][1]["in"]);
}

#[test]
fn liveness_sorts_names_and_omits_temporaries() {
    let main = analyze_to_json(
        "z := (b + a) * 2; while z > 0 { z := z - c }; print a",
        Analysis::Liveness,
    );
    assert_eq!(main["blocks"][0]["in"], json!(["a", "b", "c"]));
    assert_eq!(main["blocks"][0]["out"], json!(["a", "c", "z"]));
}

#[test]
fn expressions_are_formatted_as_trees() {
    let source = "x := (a + b) * c; y := a - (b - c) - 1; c := 0; print x, y";
    let entry = &analyze_to_json(source, Analysis::VeryBusy)["blocks"][0];
    let expected = json!(["a + b", "(a + b) * c", "b - c", "a - (b - c)", "a - (b - c) - 1"]);
    assert_eq!(entry["in"], expected);
    assert_eq!(
        analyze_to_json(source, Analysis::AvailableExprs)["blocks"][0]["out"],
        json!(["a + b"])
    );
}

#[test]
fn constants_skip_non_executable_edge() {
    let source = "x := 2; if x > 5 { y := n } else { y := x * 3 }; print y";
    let in_facts = extract_column(&analyze_to_json(source, Analysis::Constants)["blocks"], "in");
    assert_eq!(in_facts[1], Value::Null);
    assert_eq!(in_facts[3], json!({ "n": "NAC", "x": "2", "y": "6" }));
}

/// Nested loops, followed by an irreducible cycle and an unreachable block.
const IRREDUCIBLE_CFG: &str = "fun @main(p: bool) {
    entry:\n goto outer
    outer:\n goto inner
    inner:\n if p goto inner else latch
    latch:\n if p goto outer else fork
    fork:\n if p goto a else b
    a:\n goto b
    b:\n goto a
    unreachable:\n goto a\n}";

#[test]
fn dominators_omit_unreachable_blocks() {
    let blocks = &analyze_to_json(IRREDUCIBLE_CFG, Analysis::Dominators)["blocks"];
    let idoms = json!([null, "entry", "outer", "inner", "latch", "fork", "fork", null]);
    assert_eq!(extract_column(blocks, "idom"), idoms);
    assert_eq!(blocks[2]["dominators"], json!(["entry", "outer", "inner"]));
    assert_eq!(blocks[2]["frontier"], json!(["outer", "inner"]));
    assert_eq!(blocks[7]["reachable"], false);
}

#[test]
fn loops_report_nesting_and_irreducible_edges() {
    let text = analyze_source(IRREDUCIBLE_CFG, Analysis::Loops, false).unwrap().to_string();
    let expected = "
  header  line  depth  within  blocks                 latches  exits
  outer   5     1      -       {outer, inner, latch}  {latch}  {fork}
  inner   7     2      outer   {inner}                {inner}  {latch}
  a -> b is a retreating edge of an irreducible cycle.\n";
    assert!(text.ends_with(expected), "{text}");
}

#[test]
fn wide_sets_wrap_at_100_columns() {
    let source: String =
        (0..40).map(|n| format!("if input{n} > 0 {{ sum{n} := (input{n} + 1) * k }}\n")).collect();
    for &analysis in
        Analysis::value_variants().iter().filter(|&&analysis| analysis != Analysis::Types)
    {
        let text = analyze_source(&source, analysis, true).unwrap().to_string();
        assert_eq!(text.lines().find(|line| line.chars().count() > 100), None, "{analysis:?}");
    }
}

#[test]
fn large_programs_are_rejected() {
    let generate_branches = |count| "if n < x { x := x + 1 }\n".repeat(count);
    let expect_error =
        |source: &str, trace| analyze_source(source, Analysis::ReachingDefs, trace).unwrap_err();
    assert!(expect_error(&generate_branches(2000), false).message.contains("the limit is 4000000"));
    assert!(expect_error(&generate_branches(300), true).help.unwrap().contains("--trace"));
    assert!(expect_error(&"x := 1\n".repeat(3000), false).message.contains("definitions of `x`"));
    assert!(expect_error(&"print 1\n".repeat(30_000), false).message.contains("instructions"));
    assert!(analyze_source(&generate_branches(300), Analysis::ReachingDefs, false).is_ok());
}

#[test]
fn trace_is_rejected_when_visits_exceed_limit() {
    // Constant propagation visits the loop once for each variable that it shifts.
    let initialisers: String = (0..=20).map(|i| format!("v{i} := 0\n")).collect();
    let shifts: String = (0..20).map(|i| format!("v{i} := v{}\n", i + 1)).collect();
    let module = lower_imp(&format!("{initialisers}while x > 0 {{ {shifts}v20 := x }}"));
    let func = &module.funcs[module.main().unwrap()];
    let trace_with_limit = |limit| super::trace_function(&module, func, Analysis::Constants, limit);
    assert!(trace_with_limit(2_000).unwrap().iterations.len() > 20);
    let error = trace_with_limit(500).unwrap_err();
    assert!(error.message.contains("exceed the limit of 500"), "{}", error.message);
}
