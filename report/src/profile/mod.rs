//! An execution profile: dynamic instruction counts by function, source line, operation and block.
//!
//! The interpreters count only block entries. Each instruction executes as often as its block is
//! entered, so all other counts are sums of those.

mod render;

use std::hash::Hash;

use imp_interp::Profile;
use imp_ir::{Block, FuncId, Inst, InstData, Module, Op};
use imp_validate::{Language, Source};
use rustc_hash::FxHashMap;

use crate::sort::sort_by;

/// Dynamic instruction counts, aggregated in four ways. Each list is sorted by decreasing count,
/// omits zero counts, and sums to `total`.
#[derive(Clone, Debug)]
pub struct HotSpots {
    /// The dynamic instruction count. A block that was active when the run terminated is counted in
    /// full.
    pub total: u64,
    /// The self count of each function, which excludes its callees.
    pub functions: Vec<(FuncId, u64)>,
    /// The count of each source line, which is identified by its first executed instruction.
    pub lines: Vec<((FuncId, Inst), u64)>,
    /// The count of each opcode name. A copy of a constant is counted as `const`.
    pub operations: Vec<(&'static str, u64)>,
    /// The count of each block: its number of entries times its size.
    pub blocks: Vec<((FuncId, Block), u64)>,
    block_entries: Profile,
}

impl HotSpots {
    /// Aggregates `block_entries`, the profile of a run of `module`, which was lowered from `source`.
    pub fn new(source: &Source, module: &Module, block_entries: Profile) -> HotSpots {
        let mut functions = Histogram::new();
        let mut lines = Histogram::new();
        let mut operations = Histogram::new();
        let mut blocks = Histogram::new();
        let mut total = 0;
        for (func_id, func) in &module.funcs {
            for &block in &func.layout {
                let count = block_entries.count(func_id, block);
                for &inst in &func[block].insts {
                    if count == 0 || func[inst].implicit {
                        continue;
                    }
                    let operation = get_operation_name(&func[inst]);
                    total += count;
                    functions.add(func_id, func_id, count);
                    lines.add(LineKey::new(source, &func[inst]), (func_id, inst), count);
                    operations.add(operation, operation, count);
                    blocks.add((func_id, block), (func_id, block), count);
                }
            }
        }
        HotSpots {
            total,
            functions: functions.into_sorted(),
            lines: lines.into_sorted(),
            operations: operations.into_sorted(),
            blocks: blocks.into_sorted(),
            block_entries,
        }
    }
}

/// Returns the opcode name of `data`. A copy of a constant is named `const`, because different
/// passes remove constants and variable copies.
fn get_operation_name(data: &InstData) -> &'static str {
    if data.op == Op::Copy && data.args[0].var().is_none() { "const" } else { data.op.name() }
}

/// The key by which instructions are grouped into source lines.
#[derive(PartialEq, Eq, Hash)]
enum LineKey<'a> {
    /// A line number of the source text.
    Text(Option<usize>),
    /// The file and line in the source position of a Bril JSON instruction.
    SourcePosition(Option<&'a str>, usize),
    /// The byte offset of a Bril JSON instruction without a source position. Line breaks in JSON are
    /// arbitrary, so each such instruction is its own group.
    JsonOffset(u32),
}

impl<'a> LineKey<'a> {
    fn new(source: &'a Source, data: &InstData) -> LineKey<'a> {
        match source.origin(data.span) {
            Some(position) => LineKey::SourcePosition(position.path.as_deref(), position.line),
            None if source.language == Language::Json => LineKey::JsonOffset(data.span.start),
            None => LineKey::Text(source.find_line_number(data.span)),
        }
    }
}

/// Counts by key. Buckets are in insertion order, which breaks ties deterministically.
struct Histogram<K, T> {
    bucket_indices: FxHashMap<K, usize>,
    buckets: Vec<(T, u64)>,
}

impl<K: Eq + Hash, T> Histogram<K, T> {
    fn new() -> Self {
        Histogram { bucket_indices: FxHashMap::default(), buckets: Vec::new() }
    }

    /// Adds `count` to the bucket of `key`. A bucket keeps its first `representative`.
    fn add(&mut self, key: K, representative: T, count: u64) {
        let index = *self.bucket_indices.entry(key).or_insert(self.buckets.len());
        if index == self.buckets.len() {
            self.buckets.push((representative, 0));
        }
        self.buckets[index].1 += count;
    }

    /// Returns the buckets, sorted by decreasing count.
    fn into_sorted(mut self) -> Vec<(T, u64)> {
        sort_by(&mut self.buckets, |(_, a), (_, b)| b.cmp(a));
        self.buckets
    }
}
