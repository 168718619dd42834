//! The short identifiers of a reduced program.

/// Returns the name at `index` in a sequence that runs from `first_letter` to `z`, and continues
/// with `first_letter` followed by the index.
pub(super) fn format_short_name(first_letter: char, index: usize) -> String {
    match (first_letter..='z').nth(index) {
        Some(letter) => letter.to_string(),
        None => format!("{first_letter}{index}"),
    }
}
