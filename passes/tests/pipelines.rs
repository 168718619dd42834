//! Building, printing and parsing pipelines.

use imp_ir::Form;
use imp_passes::{Change, Pass, Pipeline};

fn parse_pipeline(text: &str) -> Pipeline {
    text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
}

#[test]
fn built_in_pipelines_parse_as_printed() {
    let full = Pipeline::full;
    for pipeline in [
        Pipeline::textbook(),
        Pipeline::for_size(),
        full(),
        full().with_bril_lowering(),
        full().without("gvn"),
    ] {
        assert_eq!(parse_pipeline(&pipeline.to_string()).steps(), pipeline.steps());
    }
}

#[test]
fn parser_inserts_fixpoints_and_form_conversions() {
    for (text, expected) in [
        ("dce", "[dce]"),
        ("dce,gvn", "ssa, [dce, gvn]"),
        ("gvn, rotate, dce, layout", "ssa, [gvn], rotate, [dce], out-of-ssa, layout"),
        ("memory", "ssa, [promote, forward, dead-stores, sink-stores]"),
        ("simplify, [dce], gvn", "simplify, [dce], ssa, gvn"),
        (" ssa ,\n[ [cleanup], licm ] ", "ssa, [[cleanup], licm]"),
        (
            "[gvn], out-of-ssa, unroll<size-limit>",
            "ssa, [gvn], out-of-ssa, ssa, unroll<size-limit>",
        ),
    ] {
        assert_eq!(parse_pipeline(text).to_string(), expected);
    }
}

#[test]
fn parse_errors_name_the_cause() {
    for (text, expected) in [
        ("lvn", "there is no pass `lvn`; did you mean `gvn`?"),
        ("DCE", "there is no pass `DCE`; did you mean `dce`?"),
        ("dce,const-porp", "there is no pass `const-porp`; did you mean `const-prop`?"),
        ("vectorize", "there is no pass `vectorize`; `imp-opt passes` lists them"),
        ("", "expected a pass name at column 1"),
        ("dce,,gvn", "expected a pass name at column 5"),
        ("[dce", "expected `,` or `]` at column 5"),
        ("dce]", "expected `,` at column 4"),
        ("[sink]", "`sink` is a run-once pass, so it cannot be inside brackets"),
        (&"[".repeat(100_000), "brackets nest more than 8 deep"),
    ] {
        assert_eq!(text.parse::<Pipeline>().unwrap_err().to_string(), expected);
    }
}

#[test]
fn passes_with_different_required_forms_get_separate_fixpoints() {
    let non_ssa = Pass::function("non-ssa", |_, _| Change::None, "").needs(Form::NonSsa);
    let pipeline = Pipeline::of([non_ssa, Pass::named("gvn").unwrap().clone()]);
    assert_eq!(pipeline.to_string(), "out-of-ssa, [non-ssa], ssa, [gvn]");
}

#[test]
fn skipping_a_pass_expands_its_group_and_drops_empty_fixpoints() {
    let pipeline = parse_pipeline("[dce], [memory]").without("dce").without("forward");
    assert_eq!(pipeline.to_string(), "ssa, [promote, dead-stores, sink-stores]");
}

#[test]
fn skipping_keeps_only_the_conversions_that_remaining_passes_require() {
    assert_eq!(Pipeline::full().without("ssa").steps(), Pipeline::full().steps());
    assert_eq!(parse_pipeline("ssa, dce").without("ssa").to_string(), "[dce]");
    assert_eq!(parse_pipeline("gvn, out-of-ssa").without("out-of-ssa").to_string(), "ssa, [gvn]");
}

#[test]
fn bril_lowering_keeps_required_passes_when_all_are_skipped() {
    let skip_pass = |pipeline: Pipeline, pass: &Pass| pipeline.without(pass.name);
    let pipeline = Pass::all().iter().fold(Pipeline::textbook(), skip_pass).with_bril_lowering();
    assert_eq!(pipeline.to_string(), "legalize, place-constants, out-of-ssa");
}

#[test]
fn skipping_a_pass_keeps_its_size_limit() {
    assert_eq!(Pipeline::for_size().without("ssa").steps(), Pipeline::for_size().steps());
    assert!(Pipeline::full().without("unroll").to_string().contains("alternate<size-limit>"));
    for (text, skipped, expected) in [
        ("ssa<no-growth>, [dce, cse]", "ssa", "[dce<no-growth>, cse]"),
        ("[dce<no-growth>], cse<size-limit>", "dce", "cse<no-growth>"),
        ("[dce<size-limit>], cse<no-growth>", "dce", "cse<no-growth>"),
    ] {
        assert_eq!(parse_pipeline(text).without(skipped).to_string(), expected);
    }
}
