//! The flow graph that a report shows. Each node is one row of a table, and stands for one or more
//! basic blocks of the IR. A basic block of no node, such as a function's prologue, is hidden.

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Function, Inst};
use rustc_hash::FxHashSet;

use super::formatter::IrFormatter;
use super::report::{InstReport, Label};

/// A region of the CFG with one entry block and one exit block.
pub(super) struct Node {
    pub name: Label,
    /// The entry is first and the exit is last. Source code that was not lowered, because it is
    /// unreachable, has none.
    pub blocks: Vec<Block>,
    pub code: Vec<InstReport>,
}

/// One line of a function's listing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Site {
    pub node_index: usize,
    /// The index in [`Node::code`].
    pub code_index: usize,
}

/// The nodes to which control may pass from a program point.
#[derive(Default)]
pub(super) struct Successors {
    pub node_indices: Vec<usize>,
    /// Whether control may also leave the function.
    pub includes_exit: bool,
}

/// The nodes of one function, in the order of its listing.
#[derive(Default)]
pub(super) struct FlowGraph {
    pub nodes: Vec<Node>,
    node_indices: SecondaryMap<Block, Option<usize>>,
    sites: SecondaryMap<Inst, Option<Site>>,
}

impl FlowGraph {
    /// Returns the graph with a node for each basic block, and a line for each instruction.
    pub fn from_basic_blocks(formatter: &IrFormatter) -> FlowGraph {
        let func = formatter.func;
        let mut graph = FlowGraph::default();
        for &block in &func.layout {
            graph.add_node(formatter.format_block(block));
            graph.add_block(block);
            for &inst in &func[block].insts {
                let line = formatter.find_source_line(inst);
                graph.add_code(InstReport::new(line, formatter.format_inst(inst)), [inst]);
            }
        }
        graph
    }

    /// Appends an empty node.
    pub fn add_node(&mut self, name: Label) {
        self.nodes.push(Node { name, blocks: Vec::new(), code: Vec::new() });
    }

    /// Appends `block` to the last node.
    pub fn add_block(&mut self, block: Block) {
        let node_index = self.nodes.len() - 1;
        self.node_indices[block] = Some(node_index);
        self.nodes[node_index].blocks.push(block);
    }

    /// Appends the line `code`, which stands for `insts`, to the last node.
    pub fn add_code(&mut self, code: InstReport, insts: impl IntoIterator<Item = Inst>) {
        let node_index = self.nodes.len() - 1;
        let code_index = self.nodes[node_index].code.len();
        self.nodes[node_index].code.push(code);
        for inst in insts {
            self.sites[inst] = Some(Site { node_index, code_index });
        }
    }

    /// Returns the index of the node of `block`, unless `block` is hidden.
    pub fn get_node_index(&self, block: Block) -> Option<usize> {
        self.node_indices[block]
    }

    /// Returns the line that shows `inst`, unless `inst` is hidden.
    pub fn get_site(&self, inst: Inst) -> Option<Site> {
        self.sites[inst]
    }

    /// Returns the successors of `node`, one for each outgoing edge.
    pub fn find_successors(&self, func: &Function, node: &Node) -> Successors {
        let Some(&exit) = node.blocks.last() else { return Successors::default() };
        let mut successors = self.resolve_blocks(func, func.successors(exit));
        successors.includes_exit |= func.successors(exit).is_empty();
        successors
    }

    /// Returns the nodes of `blocks`. A hidden block stands for its successors.
    pub fn resolve_blocks(&self, func: &Function, blocks: &[Block]) -> Successors {
        let mut result = Successors::default();
        let mut visited = FxHashSet::default();
        let mut stack: Vec<Block> = blocks.iter().rev().copied().collect();
        while let Some(block) = stack.pop() {
            if let Some(node_index) = self.node_indices[block] {
                result.node_indices.push(node_index);
            } else if visited.insert(block) {
                result.includes_exit |= func.successors(block).is_empty();
                stack.extend(func.successors(block).iter().rev());
            }
        }
        result
    }

    /// Returns the names of the nodes at `node_indices`.
    pub fn format_nodes(&self, node_indices: impl IntoIterator<Item = usize>) -> Vec<Label> {
        node_indices.into_iter().map(|index| self.nodes[index].name.clone()).collect()
    }
}
