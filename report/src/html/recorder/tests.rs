//! Checks that the size of a page is bounded for programs that make it grow superlinearly.

use imp_passes::Pipeline;
use imp_validate::{Language, Options, Source, optimise};
use serde_json::Value;

use super::{Recorder, SNAPSHOT_LIMITS, SnapshotLimits};

/// Runs `pipeline` on the IMP program `text` without validation, and returns the page's data.
fn record_page_data(text: &str, pipeline: Pipeline, limits: SnapshotLimits) -> Value {
    let source = Source::new("test.imp", text, Language::Imp);
    let module = source.lower(&[]).unwrap();
    let options = Options { validation: None, ..Options::new(pipeline) };
    let mut recorder = Recorder { limits, ..Recorder::new(&source, &module, &options).unwrap() };
    let result = optimise(&module, &options, Some(&mut |snapshot| recorder.record_pass(snapshot)));
    let page = recorder.render_page(result.as_ref().map_err(Box::as_ref));
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

/// Returns the changes in `data`, starting with the program as lowered.
fn list_changes(data: &Value) -> Vec<&Value> {
    let changes = data["steps"].as_array().unwrap().iter().map(|step| &step["change"]);
    changes.filter(|change| !change.is_null()).collect()
}

/// Returns a loop that shifts `length` variables. Constant propagation takes `length` iterations
/// on it, and in SSA form it has few lines.
fn generate_shift_register(length: usize) -> String {
    let initialisers: String = (0..=length).map(|i| format!("v{i} := 0\n")).collect();
    let shifts: String = (0..length).map(|i| format!("v{i} := v{}\n", i + 1)).collect();
    format!("{initialisers}while x > 0 {{ x--\n{shifts}v{length} := x }}\nprint v0")
}

#[test]
fn traces_are_bounded_for_many_solver_iterations() {
    // Unbounded, the facts take 4 MB, and grow with the square of the length.
    let data = record_page_data(&generate_shift_register(500), Pipeline::full(), SNAPSHOT_LIMITS);
    let fact_bytes = data["facts"].to_string().len();
    assert!((1..500_000).contains(&fact_bytes), "{fact_bytes}");
}

#[test]
fn traces_are_bounded_for_long_names() {
    let text = generate_shift_register(40).replace('v', &"v".repeat(2_000));
    let data = record_page_data(&text, Pipeline::default(), SNAPSHOT_LIMITS);
    let fact_bytes = data["facts"].to_string().len();
    assert!((1..3_000_000).contains(&fact_bytes), "{fact_bytes}");
}

#[test]
fn oversized_snapshots_are_omitted() {
    // Unrolling and SSA destruction grow this program from 49 instructions to over 100.
    let limits = SnapshotLimits { max_size: 100, ..SNAPSHOT_LIMITS };
    let data = record_page_data(&generate_shift_register(20), Pipeline::full(), limits);
    let changes = list_changes(&data);
    assert_eq!(changes[1]["is_omitted"], false);
    let oversized: Vec<_> =
        changes.iter().filter(|change| change["size"].as_u64() > Some(100)).collect();
    assert!(!oversized.is_empty());
    for change in oversized {
        assert_eq!(change["is_omitted"], true);
        assert_eq!(change["edits"], Value::Array(Vec::new()));
    }
}

#[test]
fn exhausted_budget_keeps_only_input_and_result() {
    let limits = SnapshotLimits { budget_bytes: 0, ..SNAPSHOT_LIMITS };
    let data = record_page_data(&generate_shift_register(20), Pipeline::full(), limits);
    let changes = list_changes(&data);
    let [input, intermediate @ .., result] = &changes[..] else { panic!("too few changes") };
    assert!(intermediate.len() > 3);
    assert!(intermediate.iter().all(|change| change["is_omitted"] == true));
    assert!(input["is_omitted"] == false && result["is_omitted"] == false);
    // Headers, labels and implicit jumps are rows, but not instructions.
    let instruction_count = input["size"].as_u64().unwrap() + result["size"].as_u64().unwrap();
    assert!(data["rows"].as_array().unwrap().len() as u64 <= instruction_count + 40);
}
