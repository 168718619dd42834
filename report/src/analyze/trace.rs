//! Converts the solver's visits to basic blocks into visits to the nodes of the flow graph.

use imp_analysis::dataflow::{Analysis, Solution, solve_recording};
use imp_ir::{Block, Diagnostic};

use super::cancellable::Cancellable;
use super::context::FunctionContext;
use super::graph::FlowGraph;
use super::report::{ExtrapolationReport, Fact, FactRow, FunctionReport, VisitReport};

/// One visit of the solver to a basic block.
pub(super) struct BlockVisit {
    /// The iteration, counted from 1.
    pub iteration: usize,
    pub block: Block,
    /// The facts at the entry and at the exit of `block`.
    pub facts: [Fact; 2],
    pub changed: bool,
    pub extrapolation: Option<ExtrapolationReport>,
}

/// Records a visit to a node whenever the solver visits its exit block.
pub(super) struct TraceBuilder<'a> {
    graph: &'a FlowGraph,
    /// For each node, the fact at the most recent visit to its entry block.
    entry_facts: Vec<Fact>,
    /// The widening or narrowing at the most recent visit to the entry block of a node.
    extrapolation: Option<ExtrapolationReport>,
    iterations: Vec<Vec<VisitReport>>,
}

impl<'a> TraceBuilder<'a> {
    pub fn new(graph: &'a FlowGraph) -> Self {
        let entry_facts = vec![Fact::UNREACHABLE; graph.nodes.len()];
        TraceBuilder { graph, entry_facts, extrapolation: None, iterations: Vec::new() }
    }

    pub fn record_visit(&mut self, visit: BlockVisit) {
        let BlockVisit { iteration, block, facts: [before, after], changed, extrapolation } = visit;
        let Some(node_index) = self.graph.get_node_index(block) else { return };
        let node = &self.graph.nodes[node_index];
        if node.blocks.first() == Some(&block) {
            self.entry_facts[node_index] = before;
            self.extrapolation = extrapolation;
        }
        if node.blocks.last() == Some(&block) {
            self.iterations.resize_with(iteration, Vec::new);
            self.iterations[iteration - 1].push(VisitReport {
                block: node.name.clone(),
                changed,
                facts: FactRow(vec![("in", self.entry_facts[node_index].clone()), ("out", after)]),
                extrapolation: self.extrapolation.take(),
            });
        }
    }

    /// Returns the iterations that visited a node.
    pub fn finish(mut self) -> Vec<Vec<VisitReport>> {
        self.iterations.retain(|visits| !visits.is_empty());
        self.iterations
    }
}

/// Solves `analysis`, which has `fact_count` facts at each block. If tracing is enabled, adds the
/// solver's visits to `report`, and fails as soon as they exceed the budget.
pub(super) fn solve_with_budget<A: Analysis>(
    cx: &FunctionContext,
    analysis: &A,
    fact_count: usize,
    format_fact: impl Fn(&A::Fact) -> Fact,
    report: &mut FunctionReport,
) -> Result<Solution<A::Fact>, Diagnostic> {
    let analysis = Cancellable::new(analysis);
    let mut trace = TraceBuilder::new(cx.graph);
    let mut error = None;
    let solution = solve_recording(cx.func, &cx.cfg, &analysis, |visit| {
        if !cx.budget.is_tracing || error.is_some() {
            return;
        }
        if let Err(diagnostic) = cx.budget.charge_visit(&cx.formatter, fact_count) {
            error = Some(diagnostic);
            analysis.cancel();
            return;
        }
        trace.record_visit(BlockVisit {
            iteration: visit.iteration,
            block: visit.block,
            facts: [visit.before, visit.after].map(&format_fact),
            changed: visit.changed,
            extrapolation: None,
        });
    });
    report.iterations = trace.finish();
    error.map_or(Ok(solution), Err)
}
