//! Maps spans to source locations.
//!
//! A span has a physical position, in the text itself, and a reported location. They differ in an
//! appended file, and in Bril JSON that records where each instruction came from.

use imp_frontend::bril::{SourceMap, SourcePosition};
use imp_ir::Span;

use super::Source;
use crate::language::Language;

/// A position in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line number, from 1.
    pub line: usize,
    /// The column, in characters from 1.
    pub column: usize,
}

impl Source {
    /// Returns the source position that Bril JSON records for `span`, if it records one.
    pub fn origin(&self, span: Span) -> Option<&SourcePosition> {
        if self.language != Language::Json || span == Span::NONE {
            return None;
        }
        self.origins.get_or_init(|| SourceMap::from_json(self.text())).get(span)
    }

    /// Returns the line of the origin of `span` if it has one, or else its physical line.
    pub fn find_line_number(&self, span: Span) -> Option<usize> {
        self.origin(span).map(|origin| origin.line).or_else(|| self.find_physical_line(span))
    }

    /// Returns the physical position at which `span` starts.
    pub fn position(&self, span: Span) -> Option<Position> {
        let line = self.find_physical_line(span)?;
        let prefix = self.text().get(self.line_starts()[line - 1] as usize..span.start as usize)?;
        Some(Position { line, column: prefix.chars().count() + 1 })
    }

    /// Returns the file name and position that diagnostics report for `span`. A file name from
    /// JSON is untrusted input, so it is only displayed and never opened.
    pub fn locate(&self, span: Span) -> Option<(String, Position)> {
        if let Some(SourcePosition { path, line, column }) = self.origin(span) {
            let file = path.as_deref().unwrap_or("<source>").replace(char::is_control, "\u{fffd}");
            return Some((file, Position { line: *line, column: *column }));
        }
        let physical = self.position(span)?;
        match self.appended_files.iter().rfind(|&&(start, _)| start <= span.start) {
            Some((start, name)) => {
                let preceding_lines = self.line_starts().partition_point(|line| line < start);
                Some((name.clone(), Position { line: physical.line - preceding_lines, ..physical }))
            }
            None => Some((self.name.clone(), physical)),
        }
    }

    /// Formats the location of `span` as `file:line:column`, or as `file` if it has none.
    pub fn format_location(&self, span: Span) -> String {
        match self.locate(span) {
            Some((file, Position { line, column })) => format!("{file}:{line}:{column}"),
            None => self.name.clone(),
        }
    }

    /// Returns the span of the physical line `number`, without its line ending.
    pub fn line_span(&self, number: usize) -> Span {
        let starts = self.line_starts();
        let end = starts.get(number).map_or(self.text().len() as u32, |next| next - 1);
        Span { start: starts[number - 1], end }
    }

    fn find_physical_line(&self, span: Span) -> Option<usize> {
        if span == Span::NONE {
            return None;
        }
        let line = self.line_starts().partition_point(|&start| start <= span.start);
        self.text_loss.get().is_none().then_some(line)
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let after_newlines =
                self.text().match_indices('\n').map(|(offset, _)| offset as u32 + 1);
            std::iter::once(0).chain(after_newlines).collect()
        })
    }
}
