//! The page's data on the validation verdict and on a finding.

use imp_ir::Module;
use imp_validate::validate::{Behaviour, Difference};
use imp_validate::{Finding, Optimised, Options, PassFailure, Source};
use serde::Serialize;

/// The number of output lines shown on each side of the first mismatch.
const CONTEXT_LINES: usize = 40;

/// Longer output lines are truncated.
const MAX_LINE_BYTES: usize = 500;

#[derive(Serialize)]
pub(super) struct VerdictData {
    label: &'static str,
    message: String,
}

impl VerdictData {
    /// Summarises `result`, which is that of optimising `source` with `options`.
    pub fn new(
        result: Result<&Optimised, &Finding>,
        options: &Options,
        source: &Source,
    ) -> VerdictData {
        let (label, mut message) = match result.map(|optimised| &optimised.validation) {
            Err(finding) => (finding.failure.kind().as_str(), finding.format_summary()),
            Ok(Some(validation)) => (validation.verdict.as_str(), validation.to_string()),
            Ok(None) if options.validation.is_none() => ("not validated", String::new()),
            Ok(None) => ("not validated", "the program has no `main` function".into()),
        };
        if let Ok(Optimised { proof: Some(proof), .. }) = result {
            message += &format!("; {}", proof.format_summary(source));
        }
        VerdictData { label, message }
    }
}

#[derive(Serialize)]
pub(super) struct FindingData {
    /// The step of the failing pass.
    step: usize,
    summary: String,
    /// For a miscompilation, the input that shows it.
    input: Option<String>,
    /// For a miscompilation, the runs before and after the pass.
    runs: Vec<RunExcerpt>,
    /// For any other finding, its description without the summary line.
    details: Option<String>,
}

/// The exit status of a run, and its output around the first mismatch.
#[derive(Serialize)]
struct RunExcerpt {
    status: String,
    /// The number of output lines before and after `lines`.
    omitted_line_counts: [usize; 2],
    lines: Vec<String>,
}

impl FindingData {
    pub fn new(finding: &Finding, step: usize, original: &Module) -> FindingData {
        let summary = finding.format_summary();
        if let PassFailure::Miscompilation(difference) = &finding.failure {
            let input = Some(difference.input.describe(original));
            return FindingData {
                step,
                summary,
                input,
                runs: extract_excerpts(difference),
                details: None,
            };
        }
        let details = finding.describe(original).split_once('\n').map(|(_, rest)| rest.to_owned());
        FindingData { step, summary, input: None, runs: Vec::new(), details }
    }
}

fn extract_excerpts(difference: &Difference) -> Vec<RunExcerpt> {
    let runs = [&difference.expected, &difference.found];
    let skipped_count = runs[0].count_common_lines(runs[1]).saturating_sub(CONTEXT_LINES);
    let extract_excerpt = |(run, status): (&Behaviour, String)| {
        let output = String::from_utf8_lossy(&run.output);
        let mut remaining = output.lines().skip(skipped_count);
        let lines = remaining.by_ref().take(2 * CONTEXT_LINES).map(truncate_line).collect();
        RunExcerpt { status, omitted_line_counts: [skipped_count, remaining.count()], lines }
    };
    runs.into_iter().zip(difference.format_statuses()).map(extract_excerpt).collect()
}

fn truncate_line(line: &str) -> String {
    let end = line.floor_char_boundary(MAX_LINE_BYTES);
    if end < line.len() { format!("{}…", &line[..end]) } else { line.to_owned() }
}
