//! The text of each snapshot, stored as a diff from the previous one.
//!
//! Each distinct line of IR is interned as a [`Row`], however many snapshots contain it. Entity ids
//! change between passes, so a row is identified by its function, its text and its source span.

use imara_diff::{Algorithm, Diff, Token};
use imp_ir::text::Printer;
use imp_ir::{Block, Function, Inst, Module, Name, Span, Var};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::{Serialize, Serializer};

/// The approximate size in JSON of a row, apart from its text and names.
const ROW_OVERHEAD_BYTES: usize = 30;

/// The approximate size in JSON of an index, with its separator.
pub(super) const INDEX_BYTES: usize = 6;

/// One line of a module's text, with the IR entity that it prints.
#[derive(Clone, Copy)]
pub(super) struct IrLine<'a> {
    pub text: &'a str,
    /// The enclosing function, if any.
    pub func: Option<&'a Function>,
    pub kind: LineKind,
}

#[derive(Clone, Copy)]
pub(super) enum LineKind {
    Header,
    Label(Block),
    Inst(Block, Inst),
    /// A global, a variable declaration, a closing brace or a blank line.
    Other,
}

/// Splits `text`, which must be `module.to_string()`, into lines.
pub(super) fn split_lines<'a>(module: &'a Module, text: &'a str) -> Vec<IrLine<'a>> {
    let is_header = |text: &str| text.starts_with("fun @") || text.starts_with("ssa fun @");
    let mut texts = text.lines().peekable();
    let mut lines = Vec::new();
    for func in module.funcs.values() {
        while let Some(text) = texts.next_if(|text| !is_header(text)) {
            lines.push(IrLine { text, func: None, kind: LineKind::Other });
        }
        let mut push_line = |text: Option<&'a str>, kind| {
            let text = text.expect("the text has a line for each entity");
            lines.push(IrLine { text, func: Some(func), kind });
        };
        push_line(texts.next(), LineKind::Header);
        while let Some(declaration) = texts.next_if(|text| text.starts_with(' ')) {
            push_line(Some(declaration), LineKind::Other);
        }
        for &block in &func.layout {
            push_line(texts.next(), LineKind::Label(block));
            for &inst in &func[block].insts {
                push_line(texts.next(), LineKind::Inst(block, inst));
            }
        }
        push_line(texts.next(), LineKind::Other);
    }
    lines.extend(texts.map(|text| IrLine { text, func: None, kind: LineKind::Other }));
    lines
}

impl IrLine<'_> {
    /// Returns the source span, if the line is an instruction.
    fn span(&self) -> Option<Span> {
        match (self.func, self.kind) {
            (Some(func), LineKind::Inst(_, inst)) => Some(func[inst].span),
            _ => None,
        }
    }

    /// Returns the variables that the line defines, those that it uses, and its branch targets. The
    /// only target of a header or a label is its own name.
    fn collect_names(&self) -> [Vec<Name>; 3] {
        let Some(func) = self.func else { return Default::default() };
        let get_names = |vars: &[Var]| vars.iter().map(|&var| func[var].name).collect();
        match self.kind {
            LineKind::Header => [get_names(&func.params), vec![], vec![func.name]],
            LineKind::Label(block) => {
                [get_names(&func[block].params), vec![], vec![func[block].name]]
            }
            LineKind::Inst(_, inst) => {
                let data = &func[inst];
                let uses = data.uses().map(|var| func[var].name).collect();
                let targets = data.op.targets().iter().map(|&block| func[block].name).collect();
                [get_names(data.dest.as_slice()), uses, targets]
            }
            LineKind::Other => Default::default(),
        }
    }
}

/// The identity of a row: the name id of its function, its text and its span.
type RowKey = (usize, Box<str>, Span);

/// A [`RowKey`] that borrows its text, for lookups without allocation.
#[derive(Hash)]
struct BorrowedRowKey<'a>(usize, &'a str, Span);

impl indexmap::Equivalent<RowKey> for BorrowedRowKey<'_> {
    fn equivalent(&self, (func_name_id, text, span): &RowKey) -> bool {
        (self.0, self.1, self.2) == (*func_name_id, &**text, *span)
    }
}

/// The part of a row that its key does not contain. A page can have a million rows, so the three
/// lists of names share one allocation.
struct Row {
    /// A `RowKind` of `page/data.d.ts`.
    kind: char,
    def_count: u32,
    use_count: u32,
    /// The concatenated lists of [`IrLine::collect_names`].
    name_ids: Box<[u32]>,
}

/// One hunk of a diff: the number of rows to keep, the number to remove, and the row ids to add.
#[derive(Serialize)]
pub(super) struct Edit(u32, u32, Vec<u32>);

/// The rows and names of all snapshots.
#[derive(Default, Serialize)]
pub(super) struct RowTable {
    #[serde(serialize_with = "serialize_rows")]
    rows: IndexMap<RowKey, Row, FxBuildHasher>,
    #[serde(serialize_with = "serialize_index_set")]
    names: IndexSet<Box<str>, FxBuildHasher>,
    #[serde(skip)]
    latest_row_ids: Vec<u32>,
    #[serde(skip)]
    byte_count: usize,
}

/// Serialises each row as an array of its kind, text, span, definitions, uses and targets.
fn serialize_rows<S: Serializer>(
    rows: &IndexMap<RowKey, Row, FxBuildHasher>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rows.iter().map(|((_, text, span), row)| {
        let (defs, rest) = row.name_ids.split_at(row.def_count as usize);
        let (uses, targets) = rest.split_at(row.use_count as usize);
        (row.kind, text.trim_start(), [span.start, span.end], defs, uses, targets)
    }))
}

/// Serialises `set` as an array, in index order.
pub(super) fn serialize_index_set<S: Serializer>(
    set: &IndexSet<impl Serialize, FxBuildHasher>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(set)
}

impl RowTable {
    /// Interns the `lines` of `module`, and returns their diff from the previous snapshot.
    /// `to_page_span` converts a span of `module` to one in the displayed source.
    pub fn add_snapshot(
        &mut self,
        module: &Module,
        lines: &[IrLine],
        to_page_span: impl Fn(Span) -> Span,
    ) -> Vec<Edit> {
        let mut row_ids = Vec::with_capacity(lines.len());
        let mut func_name_id = 0;
        for line in lines {
            if let (LineKind::Header, Some(func)) = (line.kind, line.func) {
                func_name_id = self.intern_name(module, func.name);
            }
            let span = line.span().map_or(Span::NONE, &to_page_span);
            let row_id = self.rows.get_index_of(&BorrowedRowKey(func_name_id, line.text, span));
            let row_id =
                row_id.unwrap_or_else(|| self.insert_row(module, line, func_name_id, span));
            row_ids.push(row_id as u32);
        }
        let edits = compute_edits(&self.latest_row_ids, &row_ids, self.rows.len() as u32);
        for Edit(_, _, added) in &edits {
            self.byte_count += INDEX_BYTES * (2 + added.len());
        }
        self.latest_row_ids = row_ids;
        edits
    }

    /// Returns the row id of each line of the latest snapshot.
    pub fn latest_row_ids(&self) -> &[u32] {
        &self.latest_row_ids
    }

    /// Returns the approximate size in JSON of all rows and edits.
    pub fn byte_count(&self) -> usize {
        self.byte_count
    }

    fn intern_name(&mut self, module: &Module, name: Name) -> usize {
        self.names.insert_full(Printer::new(module).write_name(name).finish().into()).0
    }

    /// Adds a row for `line`, and returns its id.
    fn insert_row(
        &mut self,
        module: &Module,
        line: &IrLine,
        func_name_id: usize,
        span: Span,
    ) -> usize {
        let kind = match line.kind {
            LineKind::Header => 'f',
            LineKind::Label(_) => 'b',
            LineKind::Inst(..) => 'i',
            LineKind::Other => 'o',
        };
        let [defs, uses, targets] = line.collect_names();
        let names = defs.iter().chain(&uses).chain(&targets);
        let name_ids: Box<[u32]> =
            names.map(|&name| self.intern_name(module, name) as u32).collect();
        self.byte_count += ROW_OVERHEAD_BYTES + line.text.len() + INDEX_BYTES * name_ids.len();
        let row =
            Row { kind, def_count: defs.len() as u32, use_count: uses.len() as u32, name_ids };
        self.rows.insert_full((func_name_id, line.text.into(), span), row).0
    }
}

/// Returns the diff between two sequences of row ids, which are less than `row_count`.
fn compute_edits(before: &[u32], after: &[u32], row_count: u32) -> Vec<Edit> {
    let to_tokens = |row_ids: &[u32]| row_ids.iter().copied().map(Token).collect::<Vec<_>>();
    // This implementation of Myers' algorithm first discards the tokens that occur on one side only,
    // so it is fast even if a pass renames every variable.
    let mut diff = Diff::default();
    diff.compute_with(Algorithm::Myers, &to_tokens(before), &to_tokens(after), row_count);
    let mut edits = Vec::new();
    let mut previous_end = 0;
    for hunk in diff.hunks() {
        let added = after[hunk.after.start as usize..hunk.after.end as usize].to_vec();
        edits.push(Edit(hunk.before.start - previous_end, hunk.before.len() as u32, added));
        previous_end = hunk.before.end;
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::{Edit, compute_edits};

    #[test]
    fn edits_reconstruct_the_new_sequence() {
        let sequences: [&[u32]; 6] =
            [&[], &[0], &[0, 1, 2, 3], &[3, 1, 1, 4, 0], &[0, 4, 2, 3, 3], &[3, 2, 1, 0]];
        for before in sequences {
            for after in sequences {
                let mut remaining = before;
                let mut actual = Vec::new();
                for Edit(keep_count, remove_count, added) in compute_edits(before, after, 5) {
                    actual.extend(&remaining[..keep_count as usize]);
                    actual.extend(added);
                    remaining = &remaining[(keep_count + remove_count) as usize..];
                }
                actual.extend(remaining);
                assert_eq!(actual, after, "from {before:?}");
            }
        }
    }
}
