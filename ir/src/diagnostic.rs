//! Source locations and diagnostics.

use std::ops::Range;

/// A range of bytes in the text that a module was read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The span of generated code that has no source location.
    pub const NONE: Span = Span { start: 0, end: 0 };

    /// The smallest span that covers `self` and `other`.
    pub fn to(self, other: Span) -> Span {
        Span { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// The byte range, for indexing the source text.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Offsets fit in 32 bits, because larger source files are rejected on loading.
impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Span {
        Span { start: range.start as u32, end: range.end as u32 }
    }
}

/// An error message with its source location and an optional hint.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    /// The cause, in lower case with no full stop.
    pub message: String,
    /// The primary source location, or [`Span::NONE`].
    pub span: Span,
    /// Secondary source locations, each with a label.
    pub related: Vec<(Span, String)>,
    /// A hint on how to fix the error.
    pub help: Option<String>,
    /// Whether the cause is an implementation limit, so that the program may be valid.
    pub is_limit: bool,
}

impl Diagnostic {
    /// Creates an error at `span`.
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Diagnostic {
            message: message.into(),
            span,
            related: Vec::new(),
            help: None,
            is_limit: false,
        }
    }

    /// Creates the error that an implementation limit is exceeded at `span`.
    pub fn for_limit(span: Span, message: impl Into<String>) -> Self {
        Diagnostic { is_limit: true, ..Diagnostic::new(span, message) }
    }

    /// Adds a secondary location.
    pub fn with_related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    /// Sets the hint.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

/// Formats `token` for a message: truncated if it is long, with invisible characters escaped.
pub fn escape_token(token: &str) -> String {
    const MAX_SHOWN_CHARS: usize = 60;
    let escape = |c: char| match c {
        ' '..='~' => c.to_string(),
        _ => c.escape_debug().to_string(),
    };
    let shown: String = token.chars().take(MAX_SHOWN_CHARS).map(escape).collect();
    let is_truncated = token.chars().nth(MAX_SHOWN_CHARS).is_some();
    if is_truncated { shown + "..." } else { shown }
}

/// Returns the candidate that `name` most likely misspells, by edit distance.
pub fn find_closest_name<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    const MAX_COMPARED_LENGTH: usize = 64;
    let name = name.to_lowercase();
    let length = name.chars().count();
    let max_distance = length.div_ceil(3);
    let is_comparable = |candidate: &&str| candidate.len().max(name.len()) <= MAX_COMPARED_LENGTH;
    let scored = candidates
        .into_iter()
        .filter(is_comparable)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate));
    let similar = scored.filter(|&(distance, _)| distance <= max_distance && distance < length);
    similar.min().map(|(_, candidate)| candidate)
}
