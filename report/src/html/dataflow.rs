//! Records the dataflow solver's visits for each function of each snapshot, within a size budget.
//!
//! The visits come from the reports of [`analyze`]. A function that a pass did not change shares
//! its traces with the previous snapshot, and facts are interned.

use clap::ValueEnum;
use imp_analysis::dataflow::VariableScope;
use imp_ir::{Function, Module};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;
use serde_json::{Value, json};

use super::listing::{IrLine, LineKind, serialize_index_set};
use crate::analyze::{self, Analysis, BlockReport, Fact, FunctionReport};

const INTRAPROCEDURAL_ANALYSES: [Analysis; 6] = [
    Analysis::ReachingDefs,
    Analysis::Liveness,
    Analysis::Constants,
    Analysis::AvailableExprs,
    Analysis::VeryBusy,
    Analysis::Dominators,
];

/// These are traced only for the program as lowered.
const INTERPROCEDURAL_ANALYSES: [Analysis; 3] =
    [Analysis::Signs, Analysis::Intervals, Analysis::Congruences];

/// Maximum number of blocks in a traced function.
const MAX_TRACED_BLOCKS: usize = 100;

/// Maximum number of lines in a traced function, and of instructions in a program whose
/// interprocedural analyses are traced.
const MAX_TRACED_LINES: usize = 600;

/// Maximum product of solver visits and facts in one intraprocedural trace. The line limit does not
/// bound it, since one line can declare thousands of block parameters.
const MAX_VISIT_ENTRIES: usize = 250_000;

/// Maximum product of work units and variables in one interprocedural trace. Each solver visit
/// costs tens of units and lists every variable, so this bounds the trace as
/// [`MAX_VISIT_ENTRIES`] does.
const MAX_ABSINT_WORK_ENTRIES: u64 = 20_000_000;

/// The estimated size of traces after which no further function is traced. The program as lowered,
/// all intermediate snapshots together, and the result each have this budget.
const TRACE_BUDGET_BYTES: usize = 1_500_000;

/// Maximum estimated size of one trace, which bounds the amount by which the budget is exceeded.
const MAX_TRACE_BYTES: usize = 2 * TRACE_BUDGET_BYTES;

/// The charge for each instruction of an analysed function. It bounds the time spent on functions
/// that have few facts.
const BYTES_PER_INSTRUCTION: usize = 40;

/// The traces of all snapshots.
#[derive(Default, Serialize)]
pub(super) struct TraceTable {
    /// Indexed by function version, and then by analysis.
    traces: Vec<Vec<Option<Trace>>>,
    #[serde(serialize_with = "serialize_index_set")]
    facts: IndexSet<Fact, FxBuildHasher>,
    /// Maps the row ids of a function version to its index in `traces`.
    #[serde(skip)]
    version_indices: FxHashMap<Vec<u32>, usize>,
    #[serde(skip)]
    charged_bytes: usize,
}

/// One analysis of one function. Blocks are layout indices, and facts are indices into
/// [`TraceTable::facts`].
#[derive(Serialize)]
struct Trace {
    /// The iteration, the block, whether its result changed, and its `in` and `out` facts.
    visits: Vec<(usize, usize, bool, usize, usize)>,
    /// The `gen` and `kill` sets of each block, for a gen/kill analysis.
    gen_kill_sets: Vec<Option<[usize; 2]>>,
    /// For reaching definitions, the definition numbers of each instruction of each block.
    definition_numbers: Vec<Vec<Vec<usize>>>,
}

/// Returns the name and description of each analysis, in the order of a function's traces.
pub(super) fn describe_analyses() -> Value {
    let describe = |analysis: &Analysis| {
        let value = analysis.to_possible_value().expect("no analysis is hidden");
        json!({
            "name": value.get_name(),
            "summary": value.get_help().map(ToString::to_string),
            "is_interprocedural": INTERPROCEDURAL_ANALYSES.contains(analysis),
        })
    };
    INTRAPROCEDURAL_ANALYSES.iter().chain(&INTERPROCEDURAL_ANALYSES).map(describe).collect()
}

impl TraceTable {
    /// Resets the remaining budget to [`TRACE_BUDGET_BYTES`].
    pub fn reset_budget(&mut self) {
        self.charged_bytes = 0;
    }

    /// Traces the functions of `module`, and returns the version index of each that has traces.
    /// `lines` is the text of `module`, and `row_ids` has the row of each line.
    pub fn record_module(
        &mut self,
        module: &Module,
        lines: &[IrLine],
        row_ids: &[u32],
    ) -> Vec<Option<usize>> {
        let mut version_indices = Vec::new();
        for (start, line) in lines.iter().enumerate() {
            if let (LineKind::Header, Some(func)) = (line.kind, line.func) {
                let length = lines[start..].iter().take_while(|line| line.func.is_some()).count();
                let func_row_ids = &row_ids[start..start + length];
                version_indices.push(self.record_function(module, func, func_row_ids));
            }
        }
        version_indices
    }

    /// Appends the interprocedural analyses to the traces of `module`. `version_indices` is the
    /// result of [`TraceTable::record_module`].
    pub fn record_interprocedural(&mut self, module: &Module, version_indices: &[Option<usize>]) {
        if module.size() > MAX_TRACED_LINES {
            return;
        }
        let var_counts =
            module.funcs.values().map(|func| VariableScope::Named.collect_variables(func).len());
        let max_var_count = var_counts.max().unwrap_or(0) + module.globals.len();
        let work_budget = MAX_ABSINT_WORK_ENTRIES / max_var_count.max(1) as u64;
        let options = analyze::Options { trace: true, work_budget, ..Default::default() };
        for analysis in INTERPROCEDURAL_ANALYSES {
            let report = analyze::analyze_module(module, analysis, &options, &|_| None);
            // An analysis that exceeded `work_budget` is less precise than `imp-opt analyze`.
            let report = report.ok().filter(|report| !report.over_budget);
            for (func_index, &version_index) in version_indices.iter().enumerate() {
                let Some(version_index) = version_index else { continue };
                let function = report.as_ref().map(|report| &report.functions[func_index]);
                let trace = function.and_then(|function| self.build_trace(function));
                self.traces[version_index].push(trace);
            }
        }
    }

    fn record_function(
        &mut self,
        module: &Module,
        func: &Function,
        row_ids: &[u32],
    ) -> Option<usize> {
        if func.layout.len() > MAX_TRACED_BLOCKS || row_ids.len() > MAX_TRACED_LINES {
            return None;
        }
        if !self.version_indices.contains_key(row_ids) && self.charged_bytes < TRACE_BUDGET_BYTES {
            let mut traces = Vec::new();
            for analysis in INTRAPROCEDURAL_ANALYSES {
                self.charged_bytes += BYTES_PER_INSTRUCTION * func.size();
                match analyze::trace_function(module, func, analysis, MAX_VISIT_ENTRIES) {
                    Ok(report) => traces.push(self.build_trace(&report)),
                    Err(_) => {
                        // Charge for the time that the cancelled solver took.
                        self.charged_bytes += MAX_VISIT_ENTRIES;
                        traces.push(None);
                    }
                }
            }
            self.version_indices.insert(row_ids.to_vec(), self.traces.len());
            self.traces.push(traces);
        }
        self.version_indices.get(row_ids).copied()
    }

    /// Converts `report` to a trace. Returns `None` if it has no visits, or exceeds
    /// [`MAX_TRACE_BYTES`].
    fn build_trace(&mut self, report: &FunctionReport) -> Option<Trace> {
        let byte_count = estimate_trace_bytes(report);
        self.charged_bytes += byte_count;
        if report.iterations.is_empty() || byte_count > MAX_TRACE_BYTES {
            return None;
        }
        let mut visits = Vec::new();
        for (iteration, visit_reports) in (1..).zip(&report.iterations) {
            for visit in visit_reports {
                let block = report.blocks.iter().position(|block| block.name == visit.block)?;
                let in_fact = self.intern_fact(visit.facts.get("in")?);
                let out_fact = self.intern_fact(visit.facts.get("out")?);
                visits.push((iteration, block, visit.changed, in_fact, out_fact));
            }
        }
        let gen_kill_sets = report.blocks.iter().map(|block| self.intern_gen_kill(block)).collect();
        let mut definition_numbers = Vec::new();
        if report.definitions.is_some() {
            for block in &report.blocks {
                definition_numbers
                    .push(block.code.iter().map(|inst| inst.definitions.clone()).collect());
            }
        }
        Some(Trace { visits, gen_kill_sets, definition_numbers })
    }

    fn intern_gen_kill(&mut self, block: &BlockReport) -> Option<[usize; 2]> {
        let sets = [block.facts.get("gen")?, block.facts.get("kill")?];
        Some(sets.map(|set| self.intern_fact(set)))
    }

    fn intern_fact(&mut self, fact: &Fact) -> usize {
        self.facts.get_index_of(fact).unwrap_or_else(|| self.facts.insert_full(fact.clone()).0)
    }
}

/// Returns the approximate size in JSON of the facts in the trace of `report`, before interning.
fn estimate_trace_bytes(report: &FunctionReport) -> usize {
    let visits = report.iterations.iter().flatten();
    let visit_facts = visits.flat_map(|visit| &visit.facts.0).map(|(_, fact)| fact);
    let blocks = report.blocks.iter();
    let gen_kill_sets = blocks.flat_map(|block| [block.facts.get("gen"), block.facts.get("kill")]);
    visit_facts.chain(gen_kill_sets.flatten()).map(estimate_fact_bytes).sum()
}

fn estimate_fact_bytes(fact: &Fact) -> usize {
    /// The quotes and the separator of a string.
    const STRING_OVERHEAD: usize = 3;
    /// The brackets, and the fact's share of the visit that refers to it.
    const FACT_OVERHEAD: usize = 20;
    let content_bytes = match fact {
        Fact::Set(members) => members.iter().map(|member| member.0.len() + STRING_OVERHEAD).sum(),
        Fact::Map(pairs) => {
            pairs.iter().map(|(var, value)| var.0.len() + value.0.len() + 2 * STRING_OVERHEAD).sum()
        }
        Fact::Name(_) | Fact::Null(_) => 0,
    };
    content_bytes + FACT_OVERHEAD
}
