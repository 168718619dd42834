//! The state that all analyses of one function share.

use imp_ir::{Block, Cfg, Function};

use super::Options;
use super::budget::Budget;
use super::formatter::IrFormatter;
use super::graph::{FlowGraph, Node};
use super::report::{BlockReport, Fact, FactRow, FunctionReport, Label, View};

/// The function under analysis, with its graphs, its formatter and the budget of the whole report.
pub(super) struct FunctionContext<'a> {
    pub func: &'a Function,
    pub cfg: Cfg,
    pub graph: &'a FlowGraph,
    pub formatter: IrFormatter<'a>,
    pub budget: &'a Budget,
    pub options: &'a Options,
}

impl<'a> FunctionContext<'a> {
    pub fn new(
        formatter: IrFormatter<'a>,
        graph: &'a FlowGraph,
        budget: &'a Budget,
        options: &'a Options,
    ) -> Self {
        let func = formatter.func;
        FunctionContext { func, cfg: Cfg::new(func), graph, formatter, budget, options }
    }

    pub fn view(&self) -> View {
        self.formatter.view
    }

    /// Returns a report that contains the function's code, and no facts.
    pub fn create_report(&self) -> FunctionReport {
        let FunctionContext { func, graph, formatter, .. } = *self;
        let create_block_report = |node: &Node| BlockReport {
            name: node.name.clone(),
            reachable: self.find_reachable_bounds(node).is_some(),
            successors: graph.format_nodes(graph.find_successors(func, node).node_indices),
            code: node.code.clone(),
            facts: FactRow::default(),
        };
        FunctionReport {
            name: formatter.format_function_name(),
            parameters: func.params.iter().map(|&param| formatter.format_var(param)).collect(),
            blocks: graph.nodes.iter().map(create_block_report).collect(),
            definitions: None,
            never_assigned: None,
            chains: None,
            loops: None,
            irreducible_edges: None,
            equations: Vec::new(),
            iterations: Vec::new(),
        }
    }

    /// Returns the entry block and the exit block of `node`, if it is reachable.
    pub fn find_reachable_bounds(&self, node: &Node) -> Option<[Block; 2]> {
        let bounds = [*node.blocks.first()?, *node.blocks.last()?];
        Some(bounds).filter(|&[entry, _]| self.cfg.is_reachable(entry))
    }

    /// Sets the facts of each reachable node in `report` to the result of `compute_row`, which
    /// takes its entry block and its exit block.
    pub fn set_facts(
        &self,
        report: &mut FunctionReport,
        compute_row: impl Fn([Block; 2]) -> Vec<(&'static str, Fact)>,
    ) {
        for (node, block_report) in self.graph.nodes.iter().zip(&mut report.blocks) {
            if let Some(bounds) = self.find_reachable_bounds(node) {
                block_report.facts = FactRow(compute_row(bounds));
            }
        }
    }

    /// Returns the name of the node of `block` or, if it is hidden, of the next node.
    pub fn format_block(&self, block: Block) -> Label {
        let node_indices = self.graph.resolve_blocks(self.func, &[block]).node_indices;
        let name = self.graph.format_nodes(node_indices).into_iter().next();
        name.unwrap_or_else(|| "exit".to_owned().into())
    }

    /// Returns the names of the nodes of `blocks`, except those that are hidden.
    pub fn format_blocks(&self, blocks: impl IntoIterator<Item = Block>) -> Vec<Label> {
        self.graph.format_nodes(blocks.into_iter().filter_map(|it| self.graph.get_node_index(it)))
    }
}
