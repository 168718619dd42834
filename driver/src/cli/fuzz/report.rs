//! Formats the results of a fuzzing campaign, as text and as JSON.

use imp_opt::fuzz::{FindingGroup, FuzzReport};
use imp_opt::{ProofOptions, format_count};
use serde_json::{Value, json};

use super::findings::FindingStore;
use crate::style::{BOLD, ERROR, SUCCESS};

/// A program with more lines than this is saved but not printed.
const MAX_PRINTED_LINES: usize = 40;

/// Returns the finding of `group`, its program and its replay command.
pub fn format_finding(group: &FindingGroup, store: &FindingStore) -> String {
    let test_case = &group.test_case;
    let path = store.get_path(group);
    let is_printed = test_case.source.text().lines().count() <= MAX_PRINTED_LINES;
    let mut finding = group.finding.clone();
    if !is_printed {
        finding.culprit.change = None;
    }
    let mut text = finding.describe(&test_case.module);
    text += &format!("the program (seed {}, ", group.seed);
    if group.is_reduced {
        text += "reduced to ";
    }
    text += &format_count(test_case.module.size(), "instruction");
    if !group.duplicate_seeds.is_empty() {
        text += &format!("; {}", format_count(group.duplicate_seeds.len(), "duplicate"));
    }
    if is_printed {
        text += "):\n";
        text.extend(test_case.source.text().lines().map(|line| format!("    {line}\n")));
    } else {
        text += &format!(") is in {}\n", path.display());
    }
    text += &format!("{BOLD}replay{BOLD:#}: {}\n", store.format_replay_command(group, &path));
    if !group.is_reduced {
        let args = store.format_replay_args(group, &path);
        text += &format!("the time limit was reached; to reduce further: imp-opt reduce {args}\n");
    }
    text
}

/// Returns the totals of a campaign that started at `first_seed`, with those of its proofs if
/// there are `proof_options`.
pub fn format_summary(
    report: &FuzzReport,
    first_seed: u64,
    proof_options: Option<&ProofOptions>,
) -> String {
    let statistics = &report.statistics;
    let mut text = match report.groups.len() {
        0 => format!("{SUCCESS}no finding{SUCCESS:#} in "),
        finding_count => format!(
            "{ERROR}{}{ERROR:#}, from {} of ",
            format_count(finding_count, "finding"),
            format_count(statistics.failing_count, "")
        ),
    };
    text += &format!(
        "{} (seeds {first_seed} to {}, {:.1} s)",
        format_count(statistics.program_count, "program"),
        report.next_seed - 1,
        report.elapsed.as_secs_f64()
    );
    if report.groups.is_empty() {
        text += &format!(", on {}", format_count(statistics.input_count, "input"));
    }
    if statistics.inconclusive_count > 0 {
        text += &format!(
            "; {} terminated on no input",
            format_count(statistics.inconclusive_count, "")
        );
    }
    if statistics.unrunnable_count > 0 {
        let programs = format_count(statistics.unrunnable_count, "program");
        text += &format!("; imp-opt cannot run the pass's output for {programs}");
    }
    if let Some(proof_options) = proof_options {
        text += &format!(
            "\n{} of {} proved for all inputs{}",
            format_count(statistics.proved_count, ""),
            format_count(statistics.program_count, "program"),
            proof_options.format_prover_suffix(report.first_unproved.is_none())
        );
    }
    if let Some((seed, summary)) = &report.first_unproved {
        text += &format!("\nseed {seed}: {summary}");
    }
    if statistics.removed_error_count > 0 {
        let programs = format_count(statistics.removed_error_count, "program");
        text += &format!(
            "\nnote: in {programs} a run-time error was removed; --strict makes that a finding"
        );
    }
    text + "\n"
}

/// Returns the `--json` object of a campaign that started at `first_seed`.
pub fn build_json(report: &FuzzReport, first_seed: u64, store: &FindingStore) -> Value {
    let build_finding = |group: &FindingGroup| {
        let path = store.get_path(group);
        let mut object = group.finding.to_json(&group.test_case.module);
        object["seed"] = json!(group.seed);
        object["alike"] = json!(group.duplicate_seeds);
        object["shrunk"] = json!(group.is_reduced);
        object["instructions"] = json!(group.test_case.module.size());
        object["program"] = json!(group.test_case.format_with_args());
        object["file"] = json!(path.to_string_lossy());
        object["replay"] = json!(store.format_replay_command(group, &path));
        object
    };
    let mut object = json!(report.statistics);
    object["seed"] = json!(first_seed);
    object["next_seed"] = json!(report.next_seed);
    object["seconds"] = json!(report.elapsed.as_secs_f64());
    object["findings"] = report.groups.iter().map(build_finding).collect();
    object
}
