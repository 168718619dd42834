//! Renders diagnostics with source snippets.
//!
//! The text is coloured with ANSI codes, which the output stream strips if it does not support them.

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use imp_frontend::bril;
use imp_interp::RuntimeError;
use imp_ir::{Diagnostic, Module, Span, format_count};

use super::Source;
use crate::language::Language;

/// The number of bytes of a long line that are shown on each side of an annotation.
const CONTEXT_BYTES: u32 = 100;

/// Maximum size, in bytes, of a JSON object that is shown whole. An instruction is far smaller.
const MAX_JSON_OBJECT_SIZE: usize = 2_000;

impl Source {
    /// Renders `diagnostic` as an error, with each of its spans annotated in its source line.
    pub fn render(&self, diagnostic: &Diagnostic) -> String {
        self.render_as(Level::ERROR, diagnostic, [])
    }

    /// Renders the run-time `error` of a run of `module`, with a stack trace.
    pub fn render_runtime_error(&self, module: &Module, error: &RuntimeError) -> String {
        if error.depth < 2 && error.diagnostic.related.is_empty() {
            return self.render(&error.diagnostic);
        }
        let mut trace = "call stack, innermost first:".to_owned();
        for frames in error.stack.chunk_by(|a, b| a == b) {
            let (func, span) = frames[0];
            let name = module.symbols.format_name(module.funcs[func].name);
            trace += &format!("\n  {name} at {}", self.format_location(span));
            if frames.len() > 1 {
                trace += &format!(" ({} times)", frames.len());
            }
        }
        if error.depth > error.stack.len() {
            trace +=
                &format!("\n  and {}", format_count(error.depth - error.stack.len(), "more call"));
        }
        self.render_as(Level::ERROR, &error.diagnostic, [("note", trace.as_str())])
    }

    /// Renders `diagnostic` at the severity `level`, followed by `notes` as (label, text) pairs.
    pub fn render_as<'a>(
        &'a self,
        level: Level<'a>,
        diagnostic: &'a Diagnostic,
        notes: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> String {
        let mut groups = Vec::new();
        let mut group = Group::with_title(level.clone().primary_title(&diagnostic.message));
        let related = diagnostic.related.iter().map(|(span, label)| (*span, Some(label.as_str())));
        for (span, label) in std::iter::once((diagnostic.span, None)).chain(related) {
            let Some((header, snippet)) = self.build_snippet(span, label) else { continue };
            if let Some(header) = header {
                // The renderer adds an empty header to a snippet without a path, unless the snippet
                // is the first element of its group.
                let previous = std::mem::replace(&mut group, Group::with_level(level.clone()));
                groups.push(previous.element(header));
            }
            group = group.element(snippet);
        }
        for (label, text) in notes {
            group = group.element(Level::NOTE.with_name(label).message(text));
        }
        if let Some(help) = &diagnostic.help {
            group = group.element(Level::HELP.message(help));
        }
        groups.push(group);
        let rendered = Renderer::styled().render(&groups);
        let mut lines: Vec<&str> = rendered.lines().collect();
        // Adjacent groups each draw an empty gutter line.
        lines.dedup_by(|line, previous| line == previous && line.contains('|'));
        lines.join("\n") + "\n"
    }

    /// Returns a snippet in which `span` is annotated with `label`, and a location header if the
    /// renderer cannot derive the location from the snippet.
    fn build_snippet<'a>(
        &'a self,
        span: Span,
        label: Option<&'a str>,
    ) -> Option<(Option<Origin<'a>>, Snippet<'a, Annotation<'a>>)> {
        let physical = self.position(span)?;
        let (file, reported) = self.locate(span)?;
        let kind = if label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
        let is_physical_location = file == self.name && reported == physical;
        let header = Origin::path(file).line(reported.line).char_column(reported.column);
        if let Some(object) = self.format_json_object(span) {
            let annotation = kind.span(0..object.len()).label(label);
            // The line number comes from the input, and the renderer's addition must not overflow.
            let line_number = reported.line.min(u32::MAX as usize);
            let snippet = Snippet::source(object).line_start(line_number).annotation(annotation);
            return Some((Some(header), snippet));
        }
        // Only the first line of the span is shown, truncated to a readable width.
        let text = self.text();
        let line = self.line_span(physical.line);
        let to_char_boundary = |offset: u32| text.floor_char_boundary(offset as usize);
        let start = to_char_boundary(span.start.saturating_sub(CONTEXT_BYTES).max(line.start));
        let end = to_char_boundary((span.start + 2 * CONTEXT_BYTES).min(line.end));
        let annotated = span.start as usize - start..(span.end as usize).min(end) - start;
        let snippet = Snippet::source(&text[start..end])
            .line_start(if self.origin(span).is_some() { physical.line } else { reported.line })
            .annotation(kind.span(annotated).label(label));
        if start == line.start as usize && is_physical_location {
            return Some((None, snippet.path(&self.name)));
        }
        // The renderer would count the column from the start of the truncated line.
        Some((Some(header), snippet))
    }

    /// Formats the JSON object at `span` on one line, because `bril2json` puts only `{` on the
    /// first line of an instruction. An instruction with a source position is shown as Bril text.
    fn format_json_object(&self, span: Span) -> Option<String> {
        let text = self.text().get(span.range())?;
        if self.language != Language::Json || text.len() > MAX_JSON_OBJECT_SIZE {
            return None;
        }
        if self.origin(span).is_some()
            && let Some(instruction) = bril::format_json_instruction(text)
        {
            return Some(instruction);
        }
        let mut object: serde_json::Map<_, _> = serde_json::from_str(text).ok()?;
        object.retain(|key, _| !matches!(key.as_str(), "pos" | "pos_end" | "src"));
        serde_json::to_string(&object).ok()
    }
}
