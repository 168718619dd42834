//! The result of an analysis, with all names and facts formatted. Field names are the JSON keys.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::Analysis;

/// The facts of one analysis. It displays as tables, and serialises as one JSON object.
#[derive(Debug, Serialize)]
pub struct Report {
    pub(super) analysis: Analysis,
    pub(super) view: View,
    pub(crate) functions: Vec<FunctionReport>,
    /// Whether abstract interpretation exceeded its work budget, and lost precision.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) over_budget: bool,
}

/// What the rows of a report's tables are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum View {
    /// The basic blocks of the IR.
    IrBlocks,
    /// The basic blocks of IMP source, in the notation of Aho, Lam, Sethi and Ullman.
    SourceBlocks,
    /// The statements and conditions of IMP source, in the notation of Nielson, Nielson and Hankin.
    Statements,
}

impl View {
    /// Returns the heading of the column that names each row.
    pub(super) fn get_key_heading(self) -> &'static str {
        if self == View::Statements { "label" } else { "block" }
    }

    /// Returns the headings of the facts before and after a row's code.
    pub(super) fn get_fact_headings(self) -> [&'static str; 2] {
        if self == View::Statements { ["entry", "exit"] } else { ["in", "out"] }
    }

    /// Returns the name of the definition `number` of a basic block.
    pub(super) fn format_definition(self, number: usize) -> String {
        if self == View::SourceBlocks { format!("d{number}") } else { number.to_string() }
    }
}

/// A formatted name, fact or instruction. It is reference-counted, since many sets contain it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Label(pub Arc<str>);

impl From<String> for Label {
    fn from(text: String) -> Label {
        Label(text.into())
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Serialize for Label {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct FunctionReport {
    pub name: Label,
    pub parameters: Vec<Label>,
    /// In layout order.
    pub blocks: Vec<BlockReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definitions: Option<Vec<DefinitionReport>>,
    /// The variables that reaching definitions omits, because only the entry defines them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub never_assigned: Option<Vec<Label>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chains: Option<Vec<ChainReport>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loops: Option<Vec<LoopReport>>,
    /// The retreating edges whose target does not dominate their source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub irreducible_edges: Option<Vec<[Label; 2]>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub equations: Vec<String>,
    /// The solver's visits, grouped by iteration.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub iterations: Vec<Vec<VisitReport>>,
}

#[derive(Debug, Serialize)]
pub(crate) struct BlockReport {
    pub name: Label,
    pub reachable: bool,
    pub successors: Vec<Label>,
    pub code: Vec<InstReport>,
    #[serde(flatten)]
    pub facts: FactRow,
}

/// An instruction, a statement or a condition.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct InstReport {
    pub line: Option<usize>,
    pub text: Label,
    /// For reaching definitions, the numbers of the definitions that the instruction generates.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub definitions: Vec<usize>,
    /// For chains between the lines of basic blocks, the number of this line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<usize>,
}

impl InstReport {
    pub fn new(line: Option<usize>, text: Label) -> InstReport {
        InstReport { line, text, definitions: Vec::new(), number: None }
    }
}

/// The definitions that reach one use of a variable, or the uses that one definition reaches.
#[derive(Debug, Serialize)]
pub(crate) struct ChainReport {
    /// The label or the number of the use or definition, or `?` for the function's entry.
    pub at: Label,
    pub text: Option<Label>,
    pub variable: Label,
    /// One column: `definitions` or `uses`.
    #[serde(flatten)]
    pub facts: FactRow,
}

#[derive(Debug, Serialize)]
pub(crate) struct DefinitionReport {
    pub number: usize,
    pub variable: Label,
    pub block: Label,
    pub line: Option<usize>,
    pub text: Label,
    pub kills: Vec<Label>,
}

#[derive(Debug, Serialize)]
pub(crate) struct LoopReport {
    pub header: Label,
    pub line: Option<usize>,
    pub depth: usize,
    /// The header of the enclosing loop.
    pub parent: Option<Label>,
    pub blocks: Vec<Label>,
    pub latches: Vec<Label>,
    pub exits: Vec<Label>,
}

#[derive(Debug, Serialize)]
pub(crate) struct VisitReport {
    pub block: Label,
    /// Whether the result of the block's transfer function changed.
    pub changed: bool,
    #[serde(flatten)]
    pub facts: FactRow,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extrapolation: Option<ExtrapolationReport>,
}

/// The widening or narrowing that produced the fact at the entry of a loop header.
#[derive(Debug, Serialize)]
pub(crate) struct ExtrapolationReport {
    pub operator: ExtrapolationKind,
    /// The variables whose bounds changed.
    pub bounds: Vec<BoundsReport>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ExtrapolationKind {
    Widening,
    Narrowing,
}

/// The operands and the result of widening or narrowing the interval of one variable.
#[derive(Debug, Serialize)]
pub(crate) struct BoundsReport {
    pub variable: String,
    pub previous: String,
    pub incoming: String,
    pub result: String,
}

/// One row of a table: each fact with the heading of its column.
#[derive(Debug, Default)]
pub(crate) struct FactRow(pub Vec<(&'static str, Fact)>);

impl FactRow {
    /// Returns the fact in the column `heading`.
    pub fn get(&self, heading: &str) -> Option<&Fact> {
        self.0.iter().find(|(column, _)| *column == heading).map(|(_, fact)| fact)
    }
}

impl Serialize for FactRow {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serialize_as_map(&self.0, serializer)
    }
}

/// The value in one cell of a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fact {
    Set(Vec<Label>),
    /// Variables and their values.
    Map(Vec<(Label, Label)>),
    Name(Label),
    /// No value. It serialises as `null`, and displays as the given placeholder.
    Null(&'static str),
}

impl Fact {
    /// The bottom element, for a block that the analysis proved unreachable.
    pub const UNREACHABLE: Fact = Fact::Null("unreachable");
    /// The immediate dominator of the entry block, or post-dominator of an exit block.
    pub const NO_BLOCK: Fact = Fact::Null("-");
}

impl Serialize for Fact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Fact::Set(members) => serializer.collect_seq(members),
            Fact::Map(pairs) => serialize_as_map(pairs, serializer),
            Fact::Name(name) => name.serialize(serializer),
            Fact::Null(_) => serializer.serialize_none(),
        }
    }
}

/// Serialises the key-value `pairs` as a map.
pub(super) fn serialize_as_map<S: Serializer>(
    pairs: &[(impl Serialize, impl Serialize)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}
