//! Markdown tables, and number formatting for their cells.

use std::fmt;

/// A table whose columns are created on first use, so that a column with no measurement is omitted.
#[derive(Default)]
pub struct Table {
    headings: Vec<String>,
    /// The cells of each row, as pairs of column index and text.
    rows: Vec<Vec<(usize, String)>>,
}

impl Table {
    /// Appends an empty row, which becomes the current row.
    pub fn add_row(&mut self) -> &mut Table {
        self.rows.push(Vec::new());
        self
    }

    /// Returns whether the table has no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Sets the current row's cell in the column `heading`.
    pub fn set_cell(&mut self, heading: &str, text: impl ToString) -> &mut Table {
        let column_index = self.intern_column(heading);
        let row = self.rows.last_mut().expect("`add_row` is called before `set_cell`");
        row.push((column_index, text.to_string()));
        self
    }

    /// Returns the index of the column `heading`, and appends that column if it is new.
    fn intern_column(&mut self, heading: &str) -> usize {
        if let Some(index) = self.headings.iter().position(|existing| existing == heading) {
            return index;
        }
        self.headings.push(heading.to_owned());
        self.headings.len() - 1
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "| {} |", self.headings.join(" | "))?;
        writeln!(f, "|{}", "---|".repeat(self.headings.len()))?;
        for row in &self.rows {
            let mut cells = vec![""; self.headings.len()];
            for (column_index, text) in row {
                cells[*column_index] = text;
            }
            writeln!(f, "| {} |", cells.join(" | "))?;
        }
        Ok(())
    }
}

/// Formats `seconds` in milliseconds, with one decimal digit below 20 ms.
pub fn format_milliseconds(seconds: f64) -> String {
    let precision = if seconds < 0.02 { 1 } else { 0 };
    format!("{:.precision$} ms", seconds * 1e3)
}

/// Formats `megabytes` as in `57 MB`.
pub fn format_megabytes(megabytes: f64) -> String {
    format!("{megabytes:.0} MB")
}

/// Formats `ratio` as in `2.5×`.
pub fn format_ratio(ratio: f64) -> String {
    format!("{ratio:.1}×")
}

/// Formats `part` and `total` as in `3 of 4 (75.0%)`.
pub fn format_share(part: usize, total: usize) -> String {
    format!("{part} of {total} ({:.1}%)", 100.0 * part as f64 / total as f64)
}

/// Returns the geometric mean of `ratios`.
pub fn compute_geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unset_cell_prints_as_empty() {
        let mut table = Table::default();
        table.add_row().set_cell("a", 1);
        table.add_row().set_cell("b", format_ratio(compute_geometric_mean(&[2.0, 8.0])));
        table.set_cell("a", format_milliseconds(0.25));
        assert_eq!(table.to_string(), "| a | b |\n|---|---|\n| 1 |  |\n| 250 ms | 4.0× |\n");
    }
}
