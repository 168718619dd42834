//! Source text with pending span replacements.

use std::cmp::Reverse;
use std::rc::Rc;

use imp_frontend::imp::SyntaxNode;
use imp_ir::{Const, Span};

use crate::reduce::search::Candidate;

/// Span replacements that are applied atomically.
#[derive(Clone, Default)]
pub(super) struct Patch {
    replacements: Vec<(Span, String)>,
    /// The arguments for the variables that the patch turns into inputs.
    pub new_args: Vec<(String, Const)>,
}

impl Patch {
    pub fn replace_span(mut self, span: Span, text: impl Into<String>) -> Patch {
        self.replacements.push((span, text.into()));
        self
    }

    pub fn delete_range(self, start: u32, end: u32) -> Patch {
        self.replace_span(Span { start, end: end.max(start) }, "")
    }

    /// Deletes the text of `outer` around `inner`. Other patches still apply within `inner`.
    pub fn delete_around(self, outer: Span, inner: Span) -> Patch {
        self.delete_range(outer.start, inner.start).delete_range(inner.end, outer.end)
    }

    /// Deletes item `index` of `list`, together with an adjacent comma or operator.
    pub fn delete_list_item(self, list: &SyntaxNode, index: usize) -> Patch {
        let span = list.children[index].span;
        if index > 0 {
            self.delete_range(list.children[index - 1].span.end, span.end)
        } else if let Some(next) = list.children.get(1) {
            self.delete_range(span.start, next.span.start)
        } else {
            self.replace_span(span, "")
        }
    }
}

#[derive(Clone)]
pub(super) struct SourceCandidate {
    original_text: Rc<str>,
    /// The union of all applied patches.
    patch: Patch,
}

impl SourceCandidate {
    pub fn new(text: &str) -> SourceCandidate {
        SourceCandidate { original_text: text.into(), patch: Patch::default() }
    }

    pub fn apply_patch(&mut self, patch: &Patch) {
        self.patch.replacements.extend_from_slice(&patch.replacements);
        self.patch.new_args.extend_from_slice(&patch.new_args);
    }
}

impl Candidate for SourceCandidate {
    /// Ignores a replacement that is nested in another, and removes blank lines.
    fn to_text(&self) -> Option<String> {
        let mut replacements: Vec<_> = self.patch.replacements.iter().collect();
        // At one offset, insertions come first, and then the longest span.
        replacements
            .sort_by_key(|(span, _)| (span.start, span.start < span.end, Reverse(span.end)));
        let mut text = String::new();
        let mut offset = 0;
        for (span, replacement) in replacements {
            if span.start >= offset {
                text += self.original_text.get(offset as usize..span.start as usize)?;
                // `print(x)` must not become `print0`.
                let removes_parenthesis = self.original_text.get(span.range())?.starts_with('(');
                if removes_parenthesis && text.ends_with(char::is_alphanumeric) {
                    text.push(' ');
                }
                text += replacement;
            }
            offset = offset.max(span.end);
        }
        text += self.original_text.get(offset as usize..)?;
        let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty());
        Some(lines.flat_map(|line| [line, "\n"]).collect())
    }

    fn new_args(&self) -> &[(String, Const)] {
        &self.patch.new_args
    }
}
