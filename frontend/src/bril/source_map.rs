//! Maps spans of a JSON program to the source positions in its `pos` and `src` fields.
//!
//! Only diagnostics and profiles need these positions, so the JSON parser skips them and this
//! module parses the text a second time, on demand.

use imp_ir::Span;
use serde::Deserialize;
use serde_json::value::RawValue;

/// A position in the source file that a JSON program was generated from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourcePosition {
    /// The path of the source file, if the program has a `src` field.
    pub path: Option<String>,
    /// The line number, from `pos.row`. `bril2json` counts from 1.
    pub line: usize,
    /// The column number, from `pos.col`. `bril2json` counts from 1.
    pub column: usize,
}

/// The source positions of the functions, labels and instructions of one JSON program.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    /// Sorted by span.
    functions: Vec<Mapping>,
    /// The labels and instructions, sorted by span.
    items: Vec<Mapping>,
}

/// The span of a JSON object, and its source position.
type Mapping = (Span, Option<SourcePosition>);

/// A program, function, label or instruction. Its children are unparsed slices of the text, whose
/// addresses determine their spans.
#[derive(Default, Deserialize)]
#[serde(default)]
struct JsonObject<'t> {
    pos: Option<JsonPosition>,
    src: Option<String>,
    #[serde(borrow)]
    functions: Vec<&'t RawValue>,
    #[serde(borrow)]
    instrs: Vec<&'t RawValue>,
}

#[derive(Deserialize)]
struct JsonPosition {
    row: usize,
    col: usize,
}

impl JsonObject<'_> {
    /// Parses `json`, inheriting `src` from `parent`. Positions are optional metadata, so a
    /// malformed object is treated as having none.
    fn parse<'t>(json: &'t str, parent: &JsonObject) -> JsonObject<'t> {
        let object: JsonObject = serde_json::from_str(json).unwrap_or_default();
        JsonObject { src: object.src.or_else(|| parent.src.clone()), ..object }
    }

    /// Returns the mapping for this object, which was parsed from `json`, a subslice of `text`.
    fn to_mapping(&self, json: &str, text: &str) -> Mapping {
        let start = json.as_ptr().addr() - text.as_ptr().addr();
        let to_position = |pos: &JsonPosition| SourcePosition {
            path: self.src.clone(),
            line: pos.row,
            column: pos.col,
        };
        ((start..start + json.len()).into(), self.pos.as_ref().map(to_position))
    }
}

impl SourceMap {
    /// Builds the source map of `text`. The map is empty if `text` is not a JSON program.
    pub fn from_json(text: &str) -> SourceMap {
        let mut map = SourceMap::default();
        let program =
            JsonObject::parse(text.trim_start_matches('\u{feff}'), &JsonObject::default());
        for json in program.functions.iter().map(|raw| raw.get()) {
            let function = JsonObject::parse(json, &program);
            map.functions.push(function.to_mapping(json, text));
            for json in function.instrs.iter().map(|raw| raw.get()) {
                map.items.push(JsonObject::parse(json, &function).to_mapping(json, text));
            }
        }
        map
    }

    /// Returns the position of the innermost instruction, label or function that contains the
    /// start of `span`.
    pub fn get(&self, span: Span) -> Option<&SourcePosition> {
        let (_, position) = [&self.items, &self.functions].into_iter().find_map(|mappings| {
            let index = mappings.partition_point(|(object, _)| object.end <= span.start);
            mappings.get(index).filter(|(object, _)| object.start <= span.start)
        })?;
        position.as_ref()
    }
}
