//! Formats a profile as text tables.

use anstyle::Style;
use imp_frontend::bril;
use imp_ir::text::Printer;
use imp_ir::{Block, FuncId, Inst, Module, format_count};
use imp_validate::{Language, Source};

use super::HotSpots;

/// Maximum number of hot blocks whose code is listed.
const MAX_LISTED_BLOCKS: usize = 3;

/// Maximum number of instructions in the listing of one block.
const MAX_LISTED_INSTRUCTIONS: usize = 40;

/// Longer lines of code are truncated.
const MAX_CODE_BYTES: usize = 70;

const BOLD: Style = Style::new().bold();

impl HotSpots {
    /// Returns four tables of at most `max_rows` rows each, followed by the IR of the hottest blocks.
    pub fn render(&self, source: &Source, module: &Module, max_rows: usize) -> String {
        let printer = ProfilePrinter { profile: self, source, module, max_rows };
        let mut sections = vec![
            printer.format_table("function", &self.functions, |func_id| {
                printer.describe_function(func_id)
            }),
            printer.format_table("source line", &self.lines, |(func_id, inst)| {
                printer.describe_line(func_id, inst)
            }),
            printer.format_table("operation", &self.operations, RowLabel::from_name),
            printer.format_table("block", &self.blocks, |(func_id, block)| {
                printer.describe_block(func_id, block)
            }),
        ];
        for &((func_id, block), _) in self.blocks.iter().take(max_rows.min(MAX_LISTED_BLOCKS)) {
            sections.push(printer.format_block_listing(func_id, block));
        }
        format!("profile of {}\n\n{}", format_count(self.total, "instruction"), sections.join("\n"))
    }
}

struct ProfilePrinter<'a> {
    profile: &'a HotSpots,
    source: &'a Source,
    module: &'a Module,
    max_rows: usize,
}

/// The two text columns of a table row.
struct RowLabel {
    name: String,
    detail: String,
}

impl RowLabel {
    fn from_name(name: &str) -> RowLabel {
        RowLabel { name: name.into(), detail: String::new() }
    }
}

impl ProfilePrinter<'_> {
    /// Formats the first `max_rows` of `entries`, and one row with the sum of the remainder.
    fn format_table<T: Copy>(
        &self,
        title: &str,
        entries: &[(T, u64)],
        describe_key: impl Fn(T) -> RowLabel,
    ) -> String {
        let (listed, omitted) = entries.split_at(self.max_rows.min(entries.len()));
        let mut rows: Vec<_> =
            listed.iter().map(|&(key, count)| (describe_key(key), count)).collect();
        if !omitted.is_empty() {
            let label = RowLabel::from_name(&format!("({} more)", format_count(omitted.len(), "")));
            rows.push((label, omitted.iter().map(|(_, count)| count).sum()));
        }
        let name_width =
            rows.iter().map(|(label, _)| label.name.chars().count()).max().unwrap_or(0);
        let mut text = format!("{BOLD}{:>14}{:>8}  {title}{BOLD:#}\n", "executed", "share");
        for (RowLabel { name, detail }, count) in rows {
            let percent = 100.0 * count as f64 / self.profile.total as f64;
            let padding = " ".repeat(name_width - name.chars().count());
            let row = format!(
                "{:>14}{percent:>7.1}%  {name}{padding}  {detail}",
                format_count(count, "")
            );
            text += row.trim_end();
            text.push('\n');
        }
        text
    }

    fn describe_function(&self, func_id: FuncId) -> RowLabel {
        // The entry block has no predecessors, so it is entered once per call.
        let entry_block = self.module.funcs[func_id].layout[0];
        let call_count = self.profile.block_entries.count(func_id, entry_block);
        RowLabel {
            name: self.format_function_name(func_id),
            detail: format_count(call_count, "call"),
        }
    }

    fn describe_line(&self, func_id: FuncId, inst: Inst) -> RowLabel {
        let span = self.module.funcs[func_id][inst].span;
        let Some(line) = self.source.find_line_number(span) else {
            return RowLabel::from_name("(no line)");
        };
        if self.source.language == Language::Json {
            let detail = match bril::format_json_instruction(&self.source.text()[span.range()]) {
                Some(bril_text) => truncate_code(&bril_text),
                None => self.format_inst(func_id, inst),
            };
            return RowLabel { name: self.source.format_location(span), detail };
        }
        let text = &self.source.text()[self.source.line_span(line).range()];
        RowLabel {
            name: format!("{}:{line}", self.source.name),
            detail: truncate_code(text.trim()),
        }
    }

    fn describe_block(&self, func_id: FuncId, block: Block) -> RowLabel {
        let func = &self.module.funcs[func_id];
        let size = func[block].insts.iter().filter(|&&inst| !func[inst].implicit).count();
        let entry_count = self.profile.block_entries.count(func_id, block);
        let block_name = self.module.symbols.format_name(func[block].name);
        RowLabel {
            name: format!("{}/{block_name}", self.format_function_name(func_id)),
            detail: format!(
                "{} x {}",
                format_count(entry_count, ""),
                format_count(size, "instruction")
            ),
        }
    }

    /// Lists the IR of `block`, which after optimisation may differ from its source lines.
    fn format_block_listing(&self, func_id: FuncId, block: Block) -> String {
        let func = &self.module.funcs[func_id];
        let RowLabel { name, detail } = self.describe_block(func_id, block);
        let mut text = format!("{BOLD}{name}{BOLD:#}: {detail}\n");
        let mut insts = func[block].insts.iter().filter(|&&inst| !func[inst].implicit);
        for &inst in insts.by_ref().take(MAX_LISTED_INSTRUCTIONS) {
            let line = self.source.find_line_number(func[inst].span);
            let location = line.map_or(String::new(), |line| format!("line {line}"));
            text += &format!("{location:>14}  {}\n", self.format_inst(func_id, inst));
        }
        let omitted_count = insts.count();
        if omitted_count > 0 {
            text += &format!("{:14}  ({} more)\n", "", format_count(omitted_count, ""));
        }
        text
    }

    fn format_function_name(&self, func_id: FuncId) -> String {
        format!("@{}", self.module.symbols.format_name(self.module.funcs[func_id].name))
    }

    fn format_inst(&self, func_id: FuncId, inst: Inst) -> String {
        truncate_code(
            &Printer::new(self.module).write_inst(&self.module.funcs[func_id], inst).finish(),
        )
    }
}

/// Truncates `code` to [`MAX_CODE_BYTES`], and replaces its control characters with spaces.
fn truncate_code(code: &str) -> String {
    let prefix = &code[..code.floor_char_boundary(MAX_CODE_BYTES)];
    prefix.replace(char::is_control, " ") + if prefix.len() < code.len() { "..." } else { "" }
}
