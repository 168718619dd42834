//! The output of `imp-opt analyze`: a table of dataflow facts for each basic block or statement.
//!
//! ```
//! use imp_report::analyze::{Analysis, analyze};
//!
//! let text = "fun @main(a: int) {\nentry:\n b = a + 1\n print(b)\n return\n}";
//! let module = imp_ir::text::parse(text).unwrap();
//! let report = analyze(&module, Analysis::Liveness, false, &|_| None).unwrap();
//! assert!(report.to_string().contains("entry  {a}  {b}   {a}  {}"));
//! ```

mod absint;
mod budget;
mod cancellable;
mod chains;
mod context;
mod control_flow;
mod dataflow;
mod equations;
mod formatter;
mod gen_kill;
mod graph;
mod listing;
mod preamble;
mod reaching;
mod render;
mod report;
mod source_graph;
mod table;
#[cfg(test)]
mod tests;
mod trace;
mod types;

use cranelift_entity::PrimaryMap;
use imp_frontend::imp;
use imp_ir::{Diagnostic, FuncId, Function, Module, Span};
pub use imp_prover::absint::Widening;
use imp_prover::absint::{Domain, Options as AbsintOptions, compute_invariant_table};
use imp_validate::{FunctionPrinter, Source, Syntax};

use budget::Budget;
use chains::ChainKind;
use context::FunctionContext;
use formatter::IrFormatter;
use graph::FlowGraph;
pub(crate) use report::{BlockReport, Fact, FunctionReport};
pub use report::{Report, View};
pub use types::{TypeReport, analyze_types};

/// An analysis whose results can be printed.
#[derive(clap::ValueEnum, serde::Serialize, Clone, Copy, Debug, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Analysis {
    /// Reaching definitions: the assignments whose value may reach each block
    ReachingDefs,
    /// Live variables: those that may be read before they are reassigned
    Liveness,
    /// Defined variables: those that some path has assigned
    Defined,
    /// Conditional constant propagation: the variables that have one known value
    Constants,
    /// Available expressions: those already computed on every path
    AvailableExprs,
    /// Very busy (anticipated) expressions: those that every path will compute
    VeryBusy,
    /// Use-def chains: the definitions that may reach each use of a variable
    UseDef,
    /// Def-use chains: the uses that each definition of a variable may reach
    DefUse,
    /// Dominator sets, immediate dominators and dominance frontiers
    Dominators,
    /// Post-dominator sets, immediate post-dominators and post-dominance frontiers
    PostDominators,
    /// Control dependence: the branches that decide whether each block executes
    ControlDependence,
    /// Natural loops and their nesting
    Loops,
    /// Sign analysis: whether each variable may be negative, zero or positive
    Signs,
    /// Interval analysis: the lower and upper bound of each variable
    Intervals,
    /// Congruence analysis: the residue of each variable modulo a constant, such as its parity
    Congruences,
    /// Linear relations between variables (polyhedra), with intervals and congruences
    Relations,
    /// The flow-sensitive type of each variable of an IMP program, before each statement
    Types,
}

impl Analysis {
    /// Whether the facts depend on the instructions, and not only on the control-flow graph.
    fn solves_instructions(self) -> bool {
        use Analysis::*;
        !matches!(self, Dominators | PostDominators | ControlDependence | Loops | Types)
    }

    /// Returns the abstract domain, if the analysis is an abstract interpretation.
    fn domain(self) -> Option<Domain> {
        match self {
            Analysis::Signs => Some(Domain::Signs),
            Analysis::Intervals => Some(Domain::Intervals),
            Analysis::Congruences => Some(Domain::Congruences),
            Analysis::Relations => Some(Domain::Relations),
            _ => None,
        }
    }
}

/// What a report contains, and how its facts are computed.
#[derive(Clone, Debug)]
pub struct Options {
    /// Whether the report contains every iteration of the solver.
    pub trace: bool,
    /// Whether the report contains the equations of each block.
    pub equations: bool,
    /// The syntax of the code, the block names and the expressions of the IR.
    pub syntax: Syntax,
    /// The widening operator of abstract interpretation.
    pub widening: Widening,
    /// The number of work units after which abstract interpretation reduces its precision.
    pub work_budget: u64,
    /// For [`analyze_source`], the variables that are live at the end of the program.
    pub observe: Vec<String>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            trace: false,
            equations: false,
            syntax: Syntax::Ir,
            widening: Widening::default(),
            work_budget: AbsintOptions::default().budget,
            observe: Vec::new(),
        }
    }
}

/// Runs `analysis` on each function of `module`. With `trace`, the report also contains every
/// iteration of the solver. `find_line` returns the source line on which a span starts.
///
/// # Errors
/// If the tables would exceed their size limit, or if `analysis` is [`Analysis::Types`], which
/// needs the source.
pub fn analyze(
    module: &Module,
    analysis: Analysis,
    trace: bool,
    find_line: &dyn Fn(Span) -> Option<usize>,
) -> Result<Report, Diagnostic> {
    analyze_module(module, analysis, &Options { trace, ..Options::default() }, find_line)
}

/// Like [`analyze`], with all the `options`.
pub fn analyze_module(
    module: &Module,
    analysis: Analysis,
    options: &Options,
    find_line: &dyn Fn(Span) -> Option<usize>,
) -> Result<Report, Diagnostic> {
    build_report(module, View::IrBlocks, analysis, options, find_line, |_, formatter| {
        FlowGraph::from_basic_blocks(formatter)
    })
}

/// Runs `analysis` on `source`, which must be an IMP program, with a row for each statement if
/// `is_per_statement`, and otherwise for each basic block of statements.
///
/// # Errors
/// The program's syntax and type errors, and those of [`analyze`].
pub fn analyze_source(
    source: &Source,
    analysis: Analysis,
    is_per_statement: bool,
    options: &Options,
) -> Result<Report, Vec<Diagnostic>> {
    budget::check_source_size(source.text()).map_err(|error| vec![error])?;
    let find_line = |span| source.find_line_number(span);
    let (mut module, blocks) = imp::lower_elementary_blocks(source.text())?;
    let mut statements_by_function = source_graph::assign_labels(&module, blocks);
    let mut graphs = PrimaryMap::<FuncId, FlowGraph>::new();
    let mut parameter_lists = Vec::new();
    for func in module.funcs.values_mut() {
        let names = func.params.iter().map(|&param| module.symbols.format_name(func[param].name));
        parameter_lists.push(names.map(Into::into).collect());
        source_graph::hide_converted_parameters(func);
        let statements = statements_by_function.remove(&func.name).unwrap_or_default();
        let mut graph = source_graph::build_statement_graph(func, &statements, &find_line);
        if !is_per_statement {
            graph = source_graph::partition_into_basic_blocks(func, &graph, &statements);
        }
        if analysis != Analysis::Constants && analysis.domain().is_none() {
            source_graph::flatten_nodes(func, &mut graph);
        }
        graphs.push(graph);
    }
    let view = if is_per_statement { View::Statements } else { View::SourceBlocks };
    let take_graph = |func_id, _: &IrFormatter| std::mem::take(&mut graphs[func_id]);
    let mut report = build_report(&module, view, analysis, options, &find_line, take_graph)
        .map_err(|error| vec![error])?;
    for (function, parameters) in report.functions.iter_mut().zip(parameter_lists) {
        function.parameters = parameters;
    }
    report.functions.retain(|function| !function.blocks.is_empty());
    Ok(report)
}

/// Runs `analysis` on each function of `module`, whose flow graph `build_graph` returns.
fn build_report(
    module: &Module,
    view: View,
    analysis: Analysis,
    options: &Options,
    find_line: &dyn Fn(Span) -> Option<usize>,
    mut build_graph: impl FnMut(FuncId, &IrFormatter) -> FlowGraph,
) -> Result<Report, Diagnostic> {
    let _span = tracing::info_span!("analyze", ?analysis).entered();
    let budget = Budget::new(options.trace);
    let mut report = Report { analysis, view, functions: Vec::new(), over_budget: false };
    let mut graphs = Vec::new();
    for (func_id, func) in &module.funcs {
        let printer = &FunctionPrinter::new(module, func, options.syntax);
        let formatter = IrFormatter { module, func, printer, view, find_line };
        if analysis.solves_instructions() {
            // Reject the function before its code is formatted.
            budget.check_function_size(&formatter)?;
        }
        let graph = build_graph(func_id, &formatter);
        let cx = FunctionContext::new(formatter, &graph, &budget, options);
        report.functions.push(analyze_function(&cx, analysis)?);
        graphs.push(graph);
    }
    let Some(domain) = analysis.domain() else { return Ok(report) };

    let Options { widening, work_budget, .. } = *options;
    let settings = AbsintOptions { domain, widening, budget: work_budget, ..Default::default() };
    let table = compute_invariant_table(module, &settings, options.trace);
    report.over_budget = table.over_budget;
    let functions = module.funcs.iter().zip(&graphs).zip(&mut report.functions);
    for (((func_id, func), graph), function_report) in functions {
        let printer = &FunctionPrinter::new(module, func, options.syntax);
        let formatter = IrFormatter { module, func, printer, view, find_line };
        let cx = FunctionContext::new(formatter, graph, &budget, options);
        absint::add_facts(&cx, &table, func_id, function_report);
    }
    Ok(report)
}

/// Runs the intraprocedural `analysis` on `func`, and records every iteration. Fails if the number
/// of solver visits times the number of facts exceeds `max_visit_entries`.
pub(crate) fn trace_function(
    module: &Module,
    func: &Function,
    analysis: Analysis,
    max_visit_entries: usize,
) -> Result<FunctionReport, Diagnostic> {
    let printer = &FunctionPrinter::new(module, func, Syntax::Ir);
    let formatter =
        IrFormatter { module, func, printer, view: View::IrBlocks, find_line: &|_| None };
    let graph = FlowGraph::from_basic_blocks(&formatter);
    let budget = Budget::with_visit_limit(max_visit_entries);
    let options = Options { trace: true, ..Options::default() };
    analyze_function(&FunctionContext::new(formatter, &graph, &budget, &options), analysis)
}

fn analyze_function(
    cx: &FunctionContext,
    analysis: Analysis,
) -> Result<FunctionReport, Diagnostic> {
    let mut report = cx.create_report();
    match analysis {
        Analysis::ReachingDefs => reaching::add_reaching_definitions(cx, &mut report)?,
        Analysis::Liveness => dataflow::add_liveness(cx, &mut report)?,
        Analysis::Defined => dataflow::add_defined_variables(cx, &mut report)?,
        Analysis::Constants => dataflow::add_constants(cx, &mut report)?,
        Analysis::AvailableExprs => dataflow::add_available_expressions(cx, &mut report)?,
        Analysis::VeryBusy => dataflow::add_very_busy_expressions(cx, &mut report)?,
        Analysis::UseDef => chains::add_chains(cx, ChainKind::UseDef, &mut report)?,
        Analysis::DefUse => chains::add_chains(cx, ChainKind::DefUse, &mut report)?,
        Analysis::Dominators => control_flow::add_dominators(cx, &mut report)?,
        Analysis::PostDominators => control_flow::add_post_dominators(cx, &mut report)?,
        Analysis::ControlDependence => control_flow::add_control_dependence(cx, &mut report)?,
        Analysis::Loops => control_flow::add_loops(cx, &mut report)?,
        Analysis::Signs | Analysis::Intervals | Analysis::Congruences | Analysis::Relations => {
            absint::charge_function(cx)?;
        }
        Analysis::Types => return Err(types::create_missing_source_error()),
    }
    Ok(report)
}
