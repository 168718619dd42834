//! Properties of the source views of generated programs.

use std::collections::BTreeSet;

use clap::ValueEnum;
use imp_opt::analyze::{Analysis, Options, analyze_source};
use imp_opt::{Language, Source, generate};
use serde_json::Value;

const PROGRAM_COUNT: u64 = 40;

fn collect_set(array: &Value) -> BTreeSet<&str> {
    array.as_array().unwrap().iter().map(|member| member.as_str().unwrap()).collect()
}

/// Returns the reachable rows of each function in the report of `analysis`.
fn compute_rows(source: &Source, analysis: Analysis, is_per_statement: bool) -> Vec<Vec<Value>> {
    let options = Options { equations: true, ..Options::default() };
    let report = analyze_source(source, analysis, is_per_statement, &options).unwrap();
    let json = serde_json::to_value(report).unwrap();
    let collect_rows = |function: &Value| {
        let rows = function["blocks"].as_array().unwrap().iter();
        rows.filter(|row| row["reachable"] == true).cloned().collect()
    };
    json["functions"].as_array().unwrap().iter().map(collect_rows).collect()
}

#[test]
fn reaching_definitions_satisfy_their_equations() {
    for seed in 0..PROGRAM_COUNT {
        let source = Source::new("p.imp", generate::imp(seed), Language::Imp);
        for rows in compute_rows(&source, Analysis::ReachingDefs, seed % 2 == 0) {
            for (index, row) in rows.iter().enumerate() {
                let [generated, killed, before, after] =
                    ["gen", "kill", "in", "out"].map(|key| collect_set(&row[key]));
                assert_eq!(after, &(&before - &killed) | &generated, "seed {seed}");
                let name = row["name"].as_str().unwrap();
                let predecessors =
                    rows.iter().filter(|other| collect_set(&other["successors"]).contains(name));
                let incoming: BTreeSet<_> =
                    predecessors.flat_map(|other| collect_set(&other["out"])).collect();
                assert!(index == 0 || before == incoming, "seed {seed}, row {name}");
            }
        }
    }
}

#[test]
fn all_analyses_have_same_flow_graph() {
    let mut analyses = Analysis::value_variants().to_vec();
    analyses.retain(|&analysis| analysis != Analysis::Types);
    for (seed, &analysis) in (0..PROGRAM_COUNT).zip(analyses.iter().cycle()) {
        let source = Source::new("p.imp", generate::imp(seed), Language::Imp);
        let [actual, expected] = [analysis, Analysis::Liveness].map(|analysis| {
            let rows = compute_rows(&source, analysis, seed % 2 == 0).into_iter().flatten();
            Vec::from_iter(rows.map(|row| [row["name"].clone(), row["successors"].clone()]))
        });
        assert_eq!(actual, expected, "seed {seed}, {analysis:?}");
    }
}
