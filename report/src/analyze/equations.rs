//! Formats the system of equations that an analysis solves: two for each reachable node.
//!
//! ```text
//! AE_entry(3) = AE_exit(2) ∩ AE_exit(5)          in[while] = out[entry] ∩ out[do]
//! AE_exit(4) = AE_entry(4) \ {a + b}             out[do] = in[do] − {a + b}
//! ```

use std::fmt::Display;

use imp_analysis::dataflow::Direction;
use imp_ir::Block;

use super::context::FunctionContext;
use super::report::{FunctionReport, Label, View};

/// The parts of an equation system that are the same for every node.
pub(super) struct EquationSystem<'a> {
    /// The name of the analysis in the unknowns of a statement, such as `RD`.
    pub abbreviation: &'a str,
    pub direction: Direction,
    /// The confluence operator.
    pub operator: char,
    /// Whether a branch refines the fact on each of its edges.
    pub has_edge_functions: bool,
    /// Formats the extremal value for an initial or final node, given its exit block.
    pub format_boundary: &'a dyn Fn(Block) -> String,
    /// Formats the transfer function of a node, given its name, its exit block and its argument.
    pub format_transfer: &'a dyn Fn(&Label, Block, String) -> String,
}

impl EquationSystem<'_> {
    /// Returns the system of a forward analysis whose transfer functions have no closed form.
    pub fn from_lattice(abbreviation: &str, has_edge_functions: bool) -> EquationSystem<'_> {
        EquationSystem {
            abbreviation,
            direction: Direction::Forward,
            operator: '⊔',
            has_edge_functions,
            format_boundary: &|_| "ι".to_owned(),
            format_transfer: &|name, _, argument| format!("f_{name}({argument})"),
        }
    }
}

/// The edges of the flow graph between reachable nodes, by node index.
struct Flow {
    initial: Vec<usize>,
    is_final: Vec<bool>,
    successors: Vec<Vec<usize>>,
    predecessors: Vec<Vec<usize>>,
}

impl Flow {
    fn new(cx: &FunctionContext) -> Flow {
        let FunctionContext { func, graph, .. } = *cx;
        let mut flow = Flow {
            initial: graph.resolve_blocks(func, &[func.entry()]).node_indices,
            is_final: vec![false; graph.nodes.len()],
            successors: vec![Vec::new(); graph.nodes.len()],
            predecessors: vec![Vec::new(); graph.nodes.len()],
        };
        for (index, node) in graph.nodes.iter().enumerate() {
            if cx.find_reachable_bounds(node).is_some() {
                let mut successors = graph.find_successors(func, node);
                successors.node_indices.sort_unstable();
                successors.node_indices.dedup();
                successors.node_indices.iter().for_each(|&to| flow.predecessors[to].push(index));
                flow.is_final[index] = successors.includes_exit;
                flow.successors[index] = successors.node_indices;
            }
        }
        flow
    }

    /// Formats the definitions of `init`, `final` and `flow`.
    fn format_definitions(&self, cx: &FunctionContext) -> [String; 3] {
        let nodes = &cx.graph.nodes;
        let final_indices = (0..nodes.len()).filter(|&index| self.is_final[index]);
        let edges = nodes.iter().zip(&self.successors).flat_map(|(from, successors)| {
            successors.iter().map(|&to| format!("({},{})", from.name, nodes[to].name))
        });
        [
            format!("init = {}", cx.format_block(cx.func.entry())),
            format!("final = {}", format_set(cx.graph.format_nodes(final_indices))),
            format!("flow = {}", format_set(edges)),
        ]
    }
}

/// Adds the equations of `system` to `report`, if the options ask for them: those for the entries
/// of the nodes, and then those for their exits.
pub(super) fn add_equations(
    cx: &FunctionContext,
    system: &EquationSystem,
    report: &mut FunctionReport,
) {
    if !cx.options.equations {
        return;
    }
    let nodes = &cx.graph.nodes;
    let flow = Flow::new(cx);
    let is_forward = system.direction == Direction::Forward;
    let format_unknown = |index: usize, is_entry: bool| match (cx.view(), &nodes[index].name) {
        (View::Statements, name) => {
            format!("{}_{}({name})", system.abbreviation, if is_entry { "entry" } else { "exit" })
        }
        (_, name) => format!("{}[{name}]", if is_entry { "in" } else { "out" }),
    };
    let format_confluence = |index: usize, exit: Block| {
        let (is_extremal, sources) = match system.direction {
            Direction::Forward => (flow.initial.contains(&index), &flow.predecessors[index]),
            Direction::Backward => (flow.is_final[index], &flow.successors[index]),
        };
        let mut terms = Vec::from_iter(is_extremal.then(|| (system.format_boundary)(exit)));
        for &source in sources {
            let mut term = format_unknown(source, !is_forward);
            if system.has_edge_functions && flow.successors[source].len() > 1 {
                term = format!("f_{}→{}({term})", nodes[source].name, nodes[index].name);
            }
            terms.push(term);
        }
        terms.join(&format!(" {} ", system.operator))
    };

    if cx.view() == View::Statements {
        report.equations.extend(flow.format_definitions(cx));
    }
    for is_entry in [true, false] {
        for (index, node) in nodes.iter().enumerate() {
            let Some([_, exit]) = cx.find_reachable_bounds(node) else { continue };
            let value = if is_entry == is_forward {
                format_confluence(index, exit)
            } else {
                (system.format_transfer)(&node.name, exit, format_unknown(index, !is_entry))
            };
            report.equations.push(format!("{} = {value}", format_unknown(index, is_entry)));
        }
    }
}

/// Formats `(argument − killed) ∪ generated`, without the operands that are empty.
pub(super) fn format_gen_kill(
    view: View,
    argument: String,
    killed: &[Label],
    generated: &[Label],
) -> String {
    let minus = if view == View::Statements { '\\' } else { '−' };
    let (kill_set, gen_set) = (format_set(killed), format_set(generated));
    match (killed, generated) {
        ([], []) => argument,
        ([], _) => format!("{argument} ∪ {gen_set}"),
        (_, []) => format!("{argument} {minus} {kill_set}"),
        _ => format!("({argument} {minus} {kill_set}) ∪ {gen_set}"),
    }
}

pub(super) fn format_set(members: impl IntoIterator<Item = impl Display>) -> String {
    let members: Vec<_> = members.into_iter().map(|member| member.to_string()).collect();
    format!("{{{}}}", members.join(", "))
}
