//! Table layout for a terminal of 100 columns.
//!
//! A table that fits is written with one line per row. A wider one is written vertically, with one
//! line per cell, and sets are wrapped between their members.

use std::fmt::{self, Display, Formatter};

const MAX_LINE_WIDTH: usize = 100;
const COLUMN_GAP: usize = 2;
/// Maximum indentation of a continuation line, however long the prefix of the first line is.
const MAX_INDENT: usize = 40;

/// The text of a table cell, as space-separated segments. A segment is wrapped only if it does not
/// fit on a line of its own.
pub(super) struct Cell(Vec<String>);

impl Cell {
    pub fn new(text: impl Display) -> Cell {
        Cell(vec![text.to_string()])
    }

    pub fn from_option(text: Option<impl Display>) -> Cell {
        text.map_or(Cell::new("-"), Cell::new)
    }

    pub fn from_set(members: impl IntoIterator<Item = impl Display>) -> Cell {
        Cell::from_list("{", members, "}")
    }

    /// Returns a comma-separated list of `items` between the delimiters `open` and `close`.
    pub fn from_list(
        open: &str,
        items: impl IntoIterator<Item = impl Display>,
        close: &str,
    ) -> Cell {
        let mut segments: Vec<_> = items.into_iter().map(|item| format!("{item},")).collect();
        let mut last = segments.pop().unwrap_or_default();
        last.pop();
        segments.push(last + close);
        segments[0].insert_str(0, open);
        Cell(segments)
    }

    fn width(&self) -> usize {
        self.0.iter().map(|segment| count_chars(segment) + 1).sum::<usize>() - 1
    }

    /// Writes `prefix` and then the cell, wrapped at [`MAX_LINE_WIDTH`].
    pub fn write_wrapped(&self, f: &mut Formatter, prefix: &str) -> fmt::Result {
        let mut column = count_chars(prefix);
        let indent = (column + 1).min(MAX_INDENT);
        f.write_str(prefix)?;
        let chunks = self.0.iter().flat_map(|segment| {
            let is_too_long = indent + count_chars(segment) > MAX_LINE_WIDTH;
            segment.split(move |c| c == ' ' && is_too_long)
        });
        for (index, chunk) in chunks.enumerate() {
            if index > 0 && column + 1 + count_chars(chunk) > MAX_LINE_WIDTH {
                write!(f, "\n{:indent$}", "")?;
                column = indent;
            } else if index > 0 {
                f.write_str(" ")?;
                column += 1;
            }
            f.write_str(chunk)?;
            column += count_chars(chunk);
        }
        writeln!(f)
    }
}

/// Rows of cells under headings. The first cell of a row is its key.
pub(super) struct Table<'a> {
    pub headings: Vec<&'a str>,
    pub rows: Vec<Vec<Cell>>,
}

impl Display for Table<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let widths: Vec<_> =
            (0..self.headings.len()).map(|column| self.compute_column_width(column)).collect();
        if widths.iter().sum::<usize>() > MAX_LINE_WIDTH {
            return self.write_vertically(f);
        }
        write_row(f, &widths, self.headings.iter().map(|heading| heading.to_string()))?;
        for row in &self.rows {
            write_row(f, &widths, row.iter().map(|cell| cell.0.join(" ")))?;
        }
        Ok(())
    }
}

impl Table<'_> {
    /// Returns the width of `column`, including the gap after it.
    fn compute_column_width(&self, column: usize) -> usize {
        let cell_widths = self.rows.iter().map(|row| row[column].width());
        cell_widths.fold(count_chars(self.headings[column]), usize::max) + COLUMN_GAP
    }

    fn write_vertically(&self, f: &mut Formatter) -> fmt::Result {
        let heading_width =
            self.headings[1..].iter().map(|heading| count_chars(heading)).max().unwrap_or(0);
        for row in &self.rows {
            row[0].write_wrapped(f, &format!("  {} ", self.headings[0]))?;
            for (heading, cell) in self.headings.iter().zip(row).skip(1) {
                cell.write_wrapped(f, &format!("    {heading:heading_width$}  "))?;
            }
        }
        Ok(())
    }
}

fn write_row(
    f: &mut Formatter,
    widths: &[usize],
    cells: impl Iterator<Item = String>,
) -> fmt::Result {
    let padded: String = cells.zip(widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
    writeln!(f, "  {}", padded.trim_end())
}

fn count_chars(text: &str) -> usize {
    text.chars().count()
}
