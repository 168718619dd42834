//! Line diffs in the unified format, computed with Myers' algorithm.

use std::ops::Range;

use anstyle::{AnsiColor, Style};
use imara_diff::{Algorithm, Diff, Hunk, InternedInput, Token};

/// The number of unchanged lines shown before and after each change.
const CONTEXT_LINES: u32 = 3;

/// Returns the unified diff from `before` to `after`, without file headers. It is coloured with
/// ANSI codes, which the output stream strips if it does not support them.
pub fn format_unified_diff(before: &str, after: &str) -> String {
    let input = InternedInput::new(before, after);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let changes: Vec<Hunk> = diff.hunks().collect();

    let mut text = String::new();
    // Changes whose contexts touch form one hunk.
    for group in changes.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT_LINES) {
        write_hunk(&mut text, &input, group);
    }
    text
}

/// Appends to `text` the hunk that consists of `changes`, which must not be empty.
fn write_hunk(text: &mut String, input: &InternedInput<&str>, changes: &[Hunk]) {
    let (first, last) = (&changes[0], &changes[changes.len() - 1]);
    let leading = first.before.start.min(CONTEXT_LINES);
    let trailing = (input.before.len() as u32 - last.before.end).min(CONTEXT_LINES);
    let before = first.before.start - leading..last.before.end + trailing;
    let after = first.after.start - leading..last.after.end + trailing;

    let style = AnsiColor::Cyan.on_default();
    *text +=
        &format!("{style}@@ -{} +{} @@{style:#}\n", format_range(&before), format_range(&after));

    let mut write_lines = |marker: char, style: Style, lines: &[Token], range: Range<u32>| {
        for &line in &lines[range.start as usize..range.end as usize] {
            *text += &format!("{style}{marker}{}{style:#}\n", input.interner[line].trim_end());
        }
    };
    let mut next_line = before.start;
    for change in changes {
        write_lines(' ', Style::new(), &input.before, next_line..change.before.start);
        write_lines('-', AnsiColor::Red.on_default(), &input.before, change.before.clone());
        write_lines('+', AnsiColor::Green.on_default(), &input.after, change.after.clone());
        next_line = change.before.end;
    }
    write_lines(' ', Style::new(), &input.before, next_line..before.end);
}

/// Formats zero-based `lines` for a hunk header. An empty range names the line before it.
fn format_range(lines: &Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.start + 1),
        count => format!("{},{count}", lines.start + 1),
    }
}

#[cfg(test)]
mod tests {
    use super::format_unified_diff;

    /// Diffs two texts that have one character on each line, and joins the result with `|`.
    fn diff_chars(before: &str, after: &str) -> String {
        let to_lines = |text: &str| text.chars().flat_map(|c| [c, '\n']).collect::<String>();
        let mut diff = format_unified_diff(&to_lines(before), &to_lines(after));
        for code in ["\x1b[31m", "\x1b[32m", "\x1b[36m", "\x1b[0m"] {
            diff = diff.replace(code, "");
        }
        diff.lines().collect::<Vec<_>>().join("|")
    }

    #[test]
    fn hunk_header_formats_short_ranges() {
        assert_eq!(diff_chars("abc", "abc"), "");
        assert_eq!(diff_chars("", "a"), "@@ -0,0 +1 @@|+a");
        assert_eq!(diff_chars("ab", ""), "@@ -1,2 +0,0 @@|-a|-b");
    }

    #[test]
    fn hunks_merge_where_their_contexts_touch() {
        let merged = "@@ -1,8 +1,8 @@|-a|+A| b| c| d| e| f| g|-h|+H";
        assert_eq!(diff_chars("abcdefgh", "AbcdefgH"), merged);
        let separate = "@@ -1,4 +1,3 @@|-a| b| c| d|@@ -6,4 +5,4 @@| f| g| h|-i|+I";
        assert_eq!(diff_chars("abcdefghi", "bcdefghI"), separate);
    }
}
