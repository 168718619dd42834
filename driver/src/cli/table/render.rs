//! Formats the batch results as a text table or as JSON.

use anstyle::Style;
use imp_opt::format_count;
use serde_json::{Value, json};

use super::BatchConfig;
use super::row::{CountChange, Row, Status};
use crate::style::{BOLD, ERROR, SUCCESS, WARNING};
use crate::summary::{format_budget_messages, format_iteration_limit_warning};

const HEADINGS: [&str; 8] =
    ["file", "verdict", "instructions", "after", "ratio", "executed", "after", "ratio"];

/// The accessors for the static and the dynamic instruction counts of a row.
const METRICS: [fn(&Row) -> Option<CountChange>; 2] = [
    |row| row.static_counts,
    |row| {
        row.dynamic_counts.map(|counts| CountChange { before: counts.before, after: counts.after })
    },
];

/// Returns `after / before`, or `None` if either is zero, which a geometric mean cannot include.
fn compute_ratio(CountChange { before, after }: CountChange) -> Option<f64> {
    if before == 0 || after == 0 { None } else { Some(after as f64 / before as f64) }
}

/// Returns the geometric mean of the ratios for each of [`METRICS`], if it has any.
fn compute_geometric_means(rows: &[Row]) -> [Option<f64>; 2] {
    METRICS.map(|get_counts| {
        let logs: Vec<f64> =
            rows.iter().filter_map(get_counts).filter_map(compute_ratio).map(f64::ln).collect();
        if logs.is_empty() {
            return None;
        }
        Some((logs.iter().sum::<f64>() / logs.len() as f64).exp())
    })
}

/// Returns the number of rows that each of the geometric means covers.
fn count_averaged_rows(rows: &[Row]) -> [usize; 2] {
    METRICS.map(|get_counts| rows.iter().filter_map(get_counts).filter_map(compute_ratio).count())
}

/// Returns the name and row count of each status that occurs, the most severe first.
fn count_statuses(rows: &[Row]) -> Vec<(&'static str, usize)> {
    let mut statuses: Vec<Status> = rows.iter().map(|row| row.status).collect();
    statuses.sort();
    statuses.chunk_by(|a, b| a == b).map(|chunk| (chunk[0].into(), chunk.len())).collect()
}

pub fn build_json(rows: &[Row]) -> Value {
    let [static_mean, dynamic_mean] = compute_geometric_means(rows);
    let [static_count, dynamic_count] = count_averaged_rows(rows);
    json!({
        "files": rows,
        "verdicts": Value::from_iter(count_statuses(rows)),
        "geometric_mean": { "instructions": static_mean, "executed": dynamic_mean },
        "geometric_mean_files": { "instructions": static_count, "executed": dynamic_count },
    })
}

/// Returns the table, the totals and the diagnostics. With `-q`, returns only the diagnostics.
pub fn format_report(rows: &[Row], config: &BatchConfig) -> String {
    let diagnostics = format_diagnostics(rows, config);
    if config.quiet {
        return diagnostics;
    }
    let totals: Vec<_> =
        count_statuses(rows).iter().map(|(status, count)| format!("{count} {status}")).collect();
    let mut text = format_table(rows);
    text += &format!("\n{}: {}\n", format_count(rows.len(), "file"), totals.join(", "));
    if let Some(proof_options) = &config.options.proof
        && rows.iter().any(|row| row.proof.is_some())
    {
        let proved_count = rows.iter().filter(|row| row.is_proved()).count();
        let prover = proof_options.format_prover_suffix(proved_count == rows.len());
        let files = format_count(rows.len(), "file");
        text += &format!("{proved_count} of {files} proved for all inputs{prover}\n");
    }
    if rows.iter().any(has_summed_counts) {
        text += "* summed over generated inputs; add an ARGS comment to count on one input\n";
    }
    if !diagnostics.is_empty() {
        text += "\n";
        text += &diagnostics;
    }
    text
}

/// Returns whether the dynamic counts of `row` are sums over several generated inputs.
fn has_summed_counts(row: &Row) -> bool {
    row.completed_input_count > 1 && row.dynamic_counts.is_some_and(|counts| !counts.is_user_input)
}

fn format_ratio(ratio: Option<f64>) -> String {
    ratio.map_or(String::new(), |ratio| format!("{ratio:.3}"))
}

/// Returns the text of `row` for each of [`HEADINGS`].
fn format_fields(row: &Row) -> Vec<String> {
    let mut verdict = <&str>::from(row.status).to_owned();
    if row.has_no_output && row.status == Status::Same {
        verdict += " (printed nothing)";
    }
    if row.note.is_some() {
        verdict += " (note)";
    }
    let mut fields = vec![replace_control_chars(&row.file), verdict];
    for get_counts in METRICS {
        fields.extend(match get_counts(row) {
            Some(counts) => [
                format_count(counts.before, ""),
                format_count(counts.after, ""),
                format_ratio(compute_ratio(counts)),
            ],
            None => Default::default(),
        });
    }
    fields
}

fn format_table(rows: &[Row]) -> String {
    let [static_mean, dynamic_mean] = compute_geometric_means(rows).map(format_ratio);
    let header = HEADINGS.map(str::to_owned).to_vec();
    let body: Vec<Vec<String>> = rows.iter().map(format_fields).collect();
    let [static_count, dynamic_count] = count_averaged_rows(rows)
        .map(|count| if count == rows.len() { String::new() } else { format!("of {count}") });
    let footer =
        ["geometric mean", "", "", &static_count, &static_mean, "", &dynamic_count, &dynamic_mean];
    let footer = footer.map(str::to_owned).to_vec();
    let widths: [usize; HEADINGS.len()] = std::array::from_fn(|column| {
        let lines = body.iter().chain([&header, &footer]);
        lines.map(|fields| fields[column].chars().count()).max().unwrap_or(0)
    });
    let mut text = format!("{BOLD}{}{BOLD:#}\n", align_fields(&header, &widths, Style::new()));
    for (row, fields) in rows.iter().zip(&body) {
        text += &align_fields(fields, &widths, get_status_style(row.status));
        text += if has_summed_counts(row) { " *\n" } else { "\n" };
    }
    text + &format!("{BOLD}{}{BOLD:#}\n", align_fields(&footer, &widths, Style::new()))
}

/// Pads `fields` to `widths`: the file and the verdict are left-aligned, and the numbers are
/// right-aligned. `style` applies to the verdict.
fn align_fields(fields: &[String], widths: &[usize], style: Style) -> String {
    let (file, verdict) = (&fields[0], &fields[1]);
    let mut line = format!("{file:0$}  {style}{verdict:1$}{style:#}", widths[0], widths[1]);
    for (field, &width) in fields.iter().zip(widths).skip(2) {
        line += &format!("  {field:>width$}");
    }
    line.trim_end().to_owned()
}

fn get_status_style(status: Status) -> Style {
    match status {
        Status::Finding(_) | Status::Error => ERROR,
        Status::Inconclusive | Status::NotValidated => WARNING,
        Status::Same => SUCCESS,
    }
}

/// Returns one line for each finding, error and inconclusive verdict, the most severe first,
/// followed by the notes, the limits reached and, with `requires_proof`, the incomplete proofs.
fn format_diagnostics(rows: &[Row], config: &BatchConfig) -> String {
    let mut failed_rows: Vec<&Row> =
        rows.iter().filter(|row| row.status < Status::NotValidated).collect();
    failed_rows.sort_by_key(|row| row.status);
    let mut lines = Vec::new();
    for Row { file, message, .. } in failed_rows {
        // A front-end error already starts with its source location.
        if message.starts_with(&format!("{file}:")) {
            lines.push(message.clone());
        } else {
            lines.push(format!("{file}: {message}"));
        }
    }
    for row in rows {
        if let Some(note) = &row.note {
            lines.push(format!("{}: note: {note}", row.file));
        }
        if let Some(warning) = format_iteration_limit_warning(&row.iteration_limited) {
            lines.push(format!("{}: warning: {warning}", row.file));
        }
        if !config.quiet {
            for message in format_budget_messages(&row.growth_limited, &row.phi_limited) {
                lines.push(format!("{}: {message}", row.file));
            }
        }
        if config.requires_proof
            && let Some(summary) = &row.unproved_summary
        {
            lines.push(format!("{}: {summary}", row.file));
        }
    }
    lines.iter().map(|line| replace_control_chars(line) + "\n").collect()
}

/// Replaces the control characters in `text`, which a file name may contain, with U+FFFD.
fn replace_control_chars(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
