//! Formats values for diagnostics and reports.

/// Maximum number of bytes of an untrusted line that a report shows.
const MAX_LINE_LENGTH: usize = 160;

/// Formats `count` with digit grouping and a pluralised `noun`: `1 input`, `12,000 inputs`.
pub fn format_count(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    let mut digits = count.to_string();
    for index in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(index, ',');
    }
    let plural = if count == 1 || noun.is_empty() { "" } else { "s" };
    format!("{digits} {noun}{plural}").trim_end().to_owned()
}

/// Truncates an untrusted `line`, and replaces its control characters, for display on a terminal.
pub fn sanitize_line(line: &str) -> String {
    let shown = &line[..line.floor_char_boundary(MAX_LINE_LENGTH)];
    let sanitized = shown.replace('\t', "    ").replace(char::is_control, "\u{fffd}");
    sanitized + if shown.len() < line.len() { "..." } else { "" }
}
