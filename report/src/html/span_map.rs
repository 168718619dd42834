//! Maps the spans of a module to the source text that the page displays.
//!
//! Built-in passes preserve spans. An external pass prints a new program, whose spans refer to that
//! output, so its instructions are matched heuristically with those of its input.

use std::collections::VecDeque;

use imp_frontend::bril::{self, BrilFormat, NamingMode};
use imp_ir::{Module, Span};
use imp_validate::{Language, Source};
use rustc_hash::FxHashMap;

use super::listing::{LineKind, split_lines};
use crate::sort::sort_by;

/// The displayed source, and the mapping into it from the spans of the latest module.
pub(super) struct SpanMap {
    pub text: String,
    /// The offset of each byte of `text`, and of its end, in the UTF-16 code units by which
    /// JavaScript indexes strings.
    utf16_offsets: Vec<u32>,
    /// Maps spans of the latest module to byte spans of `text`. `None` is the identity.
    source_spans: Option<FxHashMap<Span, Span>>,
}

impl SpanMap {
    /// Creates the map for `module`, as lowered from `source`. Bril JSON is displayed as Bril text.
    pub fn new(source: &Source, module: &Module) -> SpanMap {
        if source.language == Language::Json
            && let Ok(text) = bril::write_module(module, BrilFormat::Text, NamingMode::Original)
            && let Ok(displayed_module) = bril::read_text(&text)
        {
            let mut span_map = SpanMap::from_text(text);
            span_map.transfer_spans(&displayed_module, module);
            return span_map;
        }
        SpanMap::from_text(source.text().into())
    }

    fn from_text(text: String) -> SpanMap {
        let mut utf16_offsets = Vec::with_capacity(text.len() + 1);
        let mut offset = 0;
        for c in text.chars() {
            utf16_offsets.extend(std::iter::repeat_n(offset, c.len_utf8()));
            offset += c.len_utf16() as u32;
        }
        utf16_offsets.push(offset);
        SpanMap { text, utf16_offsets, source_spans: None }
    }

    /// Converts a `span` of the latest module to UTF-16 offsets in the displayed source. Returns
    /// [`Span::NONE`] if it has no counterpart there.
    pub fn to_page_span(&self, span: Span) -> Span {
        let span = self.to_source_span(span);
        let get_offset = |byte_offset: u32| self.utf16_offsets.get(byte_offset as usize);
        match (get_offset(span.start), get_offset(span.end)) {
            (Some(&start), Some(&end)) => Span { start, end },
            _ => Span::NONE,
        }
    }

    fn to_source_span(&self, span: Span) -> Span {
        match &self.source_spans {
            Some(source_spans) => source_spans.get(&span).copied().unwrap_or(Span::NONE),
            None => span,
        }
    }

    /// Maps every span to [`Span::NONE`] from now on.
    pub fn clear_mapping(&mut self) {
        self.source_spans = Some(FxHashMap::default());
    }

    /// Replaces the latest module, `before`, with `after`, which was parsed from another text. Each
    /// instruction of `after` takes the source span of the matching instruction of `before`.
    pub fn transfer_spans(&mut self, before: &Module, after: &Module) {
        let mut unmatched_before = collect_signatures(before);
        let mut unmatched_after = collect_signatures(after);
        let mut source_spans = FxHashMap::default();
        for rule in
            [MatchRule::TextInBlock, MatchRule::FirstTokenInBlock, MatchRule::TextInFunction]
        {
            let mut candidates = FxHashMap::<_, VecDeque<_>>::default();
            for inst in unmatched_before {
                candidates.entry(inst.to_key(rule)).or_default().push_back(inst);
            }
            for inst in std::mem::take(&mut unmatched_after) {
                match candidates.get_mut(&inst.to_key(rule)).and_then(VecDeque::pop_front) {
                    Some(matched) => {
                        source_spans.entry(inst.span).or_insert(self.to_source_span(matched.span));
                    }
                    None => unmatched_after.push(inst),
                }
            }
            unmatched_before = candidates.into_values().flatten().collect();
            sort_by(&mut unmatched_before, Ord::cmp);
        }
        self.source_spans = Some(source_spans);
    }
}

/// What two instructions of one function must have in common to match.
#[derive(Clone, Copy)]
enum MatchRule {
    TextInBlock,
    /// The first token is the destination variable, or else the opcode.
    FirstTokenInBlock,
    TextInFunction,
}

/// The properties by which an instruction is matched. Signatures are ordered by span first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct InstSignature {
    span: Span,
    func_name: String,
    block_name: String,
    text: String,
}

impl InstSignature {
    /// Returns a key that is equal for the instructions that match under `rule`.
    fn to_key(&self, rule: MatchRule) -> [String; 3] {
        let first_token = self.text.trim_start().split([' ', ':', '(']).next().unwrap_or_default();
        let (block_name, text) = match rule {
            MatchRule::TextInBlock => (&*self.block_name, &*self.text),
            MatchRule::FirstTokenInBlock => (&*self.block_name, first_token),
            MatchRule::TextInFunction => ("", &*self.text),
        };
        [self.func_name.clone(), block_name.into(), text.into()]
    }
}

fn collect_signatures(module: &Module) -> Vec<InstSignature> {
    let text = module.to_string();
    let mut signatures = Vec::new();
    for line in split_lines(module, &text) {
        if let (Some(func), LineKind::Inst(block, inst)) = (line.func, line.kind) {
            signatures.push(InstSignature {
                span: func[inst].span,
                func_name: module.symbols.format_name(func.name),
                block_name: module.symbols.format_name(func[block].name),
                text: line.text.into(),
            });
        }
    }
    signatures
}
