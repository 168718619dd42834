//! Size limits that reject a program whose tables would take too long to compute or to print.
//!
//! A dense analysis stores every fact for every block, so its table is quadratic in the size of the
//! function. Kill sets are quadratic too: each definition kills all others of its variable.

use std::cell::Cell;

use imp_ir::{Diagnostic, Span};

use super::formatter::IrFormatter;

struct TableLimits {
    /// Maximum number of entries in all the tables of a report.
    max_entries: usize,
    /// Maximum number of instructions in one function.
    max_function_size: usize,
}

const LIMITS: TableLimits = TableLimits { max_entries: 4_000_000, max_function_size: 20_000 };

/// These are lower because a trace repeats the table for every iteration.
const TRACE_LIMITS: TableLimits = TableLimits { max_entries: 100_000, max_function_size: 2_000 };

/// Maximum product of solver visits and facts in the trace of a report. The table limit does not
/// bound it: constant propagation needs `n` iterations for a loop that shifts `n` variables.
const MAX_VISIT_ENTRIES: usize = 4_000_000;

/// Maximum size of a source file whose statements are analysed. They are lowered to several times
/// the usual number of instructions and blocks, before any other limit can be checked.
const MAX_SOURCE_MIB: usize = 4;

/// Fails if `text` is too large to analyse by statement.
pub(super) fn check_source_size(text: &str) -> Result<(), Diagnostic> {
    if text.len() <= MAX_SOURCE_MIB << 20 {
        return Ok(());
    }
    let message = format!("the source is too large to tabulate: the limit is {MAX_SOURCE_MIB} MiB");
    Err(Diagnostic::new(Span::NONE, message)
        .with_help("analyse a smaller program, or its IR with -O0"))
}

/// The number of entries charged to one report.
pub(super) struct Budget {
    /// Whether the report records the solver's visits.
    pub is_tracing: bool,
    table_entry_count: Cell<usize>,
    visit_entry_count: Cell<usize>,
    max_visit_entries: usize,
}

impl Budget {
    pub fn new(is_tracing: bool) -> Budget {
        Budget {
            is_tracing,
            table_entry_count: Cell::new(0),
            visit_entry_count: Cell::new(0),
            max_visit_entries: MAX_VISIT_ENTRIES,
        }
    }

    /// Returns a budget for a trace of at most `max_visit_entries` solver visits times facts.
    pub fn with_visit_limit(max_visit_entries: usize) -> Budget {
        Budget { max_visit_entries, ..Budget::new(true) }
    }

    /// Fails if the function has too many instructions to solve.
    pub fn check_function_size(&self, formatter: &IrFormatter) -> Result<(), Diagnostic> {
        let size = formatter.func.size();
        let limit = self.limits().max_function_size;
        if size > limit {
            let reason = format!("{size} instructions, and the limit is {limit}");
            return Err(self.create_error(formatter, &reason));
        }
        Ok(())
    }

    /// Charges for solving a function with `fact_count` facts at each block. `fact_noun` names them
    /// in the error message.
    pub fn charge_solution(
        &self,
        formatter: &IrFormatter,
        fact_count: usize,
        fact_noun: &str,
    ) -> Result<(), Diagnostic> {
        self.check_function_size(formatter)?;
        let block_count = formatter.func.layout.len();
        self.charge_table(formatter, (block_count, "blocks"), (fact_count, fact_noun))
    }

    /// Charges for `row_count` rows of `column_count` entries. The nouns are for the error message.
    pub fn charge_table(
        &self,
        formatter: &IrFormatter,
        (row_count, row_noun): (usize, &str),
        (column_count, column_noun): (usize, &str),
    ) -> Result<(), Diagnostic> {
        self.table_entry_count.update(|count| count + row_count * column_count);
        let total = self.table_entry_count.get();
        let limit = self.limits().max_entries;
        if total <= limit {
            return Ok(());
        }
        let reason = format!(
            "{row_count} {row_noun} by {column_count} {column_noun}, for a total of {total} table \
             entries, and the limit is {limit}"
        );
        Err(self.create_error(formatter, &reason))
    }

    /// Charges for recording one solver visit with `fact_count` facts.
    pub fn charge_visit(
        &self,
        formatter: &IrFormatter,
        fact_count: usize,
    ) -> Result<(), Diagnostic> {
        self.visit_entry_count.update(|count| count + fact_count);
        let limit = self.max_visit_entries;
        if self.visit_entry_count.get() <= limit {
            return Ok(());
        }
        let reason = format!(
            "{fact_count} facts, and its solver visits exceed the limit of {limit} entries"
        );
        Err(self.create_error(formatter, &reason))
    }

    fn limits(&self) -> TableLimits {
        if self.is_tracing { TRACE_LIMITS } else { LIMITS }
    }

    fn create_error(&self, formatter: &IrFormatter, reason: &str) -> Diagnostic {
        let (verb, help) = if self.is_tracing {
            ("trace", "omit `--trace`, or analyse a smaller program")
        } else {
            ("tabulate", "analyse a smaller program; the optimiser has no such limit")
        };
        let name = formatter.format_function_name();
        let message = format!("`{name}` is too large to {verb}: it has {reason}");
        Diagnostic::new(formatter.func.span, message).with_help(help)
    }
}
