//! Builds the flow graph of an IMP function from its elementary blocks: a node for each, or for
//! each basic block of them.
//!
//! The code of one statement may have branches, as `a and b` does. The analyses of values follow
//! them. The others depend only on what a statement contains, as in the textbook, so for them
//! [`flatten_nodes`] concatenates the code of each node.

use cranelift_entity::EntitySet;
use imp_frontend::imp::ElementaryBlock;
use imp_ir::{Block, Const, Function, InstData, Module, Name, Op, Span, Type, sanitize_line};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::FlowGraph;
use super::report::{InstReport, Label};
use crate::sort::sort_by;

/// An elementary block with its label.
pub(super) type LabelledBlock = (Label, ElementaryBlock);

/// Labels `blocks`, and groups them by the name of their function in `module`. A block that has no
/// label in the source gets the next unused number after those of the earlier blocks.
pub(super) fn assign_labels(
    module: &Module,
    mut blocks: Vec<ElementaryBlock>,
) -> FxHashMap<Name, Vec<LabelledBlock>> {
    let func_ids: FxHashMap<_, _> = module.funcs.iter().map(|(id, func)| (func.name, id)).collect();
    sort_by(&mut blocks, |a, b| func_ids[&a.function].cmp(&func_ids[&b.function]));
    let parse_label = |block: &ElementaryBlock| block.label.as_ref()?.parse::<u32>().ok();
    let mut used: FxHashSet<u64> = blocks.iter().filter_map(parse_label).map(u64::from).collect();
    let mut number = 0;
    let mut groups = FxHashMap::<Name, Vec<LabelledBlock>>::default();
    for block in blocks {
        let label = block.label.clone().unwrap_or_else(|| {
            number += 1;
            while !used.insert(number) {
                number += 1;
            }
            number.to_string()
        });
        number = parse_label(&block).map_or(number, |label| number.max(label.into()));
        groups.entry(block.function).or_default().push((label.into(), block));
    }
    groups
}

/// Gives each variable that the prologue of `func` initialises from a parameter, by tagging it, the
/// name of that parameter, which becomes a temporary. In the source, the two are one variable.
pub(super) fn hide_converted_parameters(func: &mut Function) {
    for inst in func[func.entry()].insts.clone() {
        let InstData { op: Op::Tag | Op::TagArray(_), dest: Some(var), ref args, .. } = func[inst]
        else {
            continue;
        };
        if let Some(param) = args[0].var().filter(|&it| func[it].name.stem == func[var].name.stem) {
            let temporary = func.add_temporary(func[param].ty);
            func[var].name = func[param].name;
            func[param].name = func[temporary].name;
        }
    }
}

/// Returns the graph of `func` with a node for each of `statements`, its elementary blocks.
pub(super) fn build_statement_graph(
    func: &mut Function,
    statements: &[LabelledBlock],
    find_line: &dyn Fn(Span) -> Option<usize>,
) -> FlowGraph {
    let mut in_layout = EntitySet::new();
    in_layout.extend(func.layout.iter().copied());
    let mut graph = FlowGraph::default();
    for (label, statement) in statements {
        let mut blocks = statement.blocks.clone();
        blocks.retain(|&block| in_layout.contains(block));
        move_exit_last(func, &mut blocks, statement.span);
        let text = Vec::from_iter(statement.text.split_whitespace()).join(" ");
        let code = InstReport::new(find_line(statement.span), sanitize_line(&text).into());
        graph.add_node(label.clone());
        append_statement(&mut graph, func, &blocks, code);
    }
    graph
}

fn append_statement(graph: &mut FlowGraph, func: &Function, blocks: &[Block], code: InstReport) {
    blocks.iter().for_each(|&block| graph.add_block(block));
    graph.add_code(code, blocks.iter().flat_map(|&block| &func[block].insts).copied());
}

/// Makes the last of `blocks` the only one from which control leaves them or returns to the first.
fn move_exit_last(func: &mut Function, blocks: &mut Vec<Block>, span: Span) {
    let inner_blocks: FxHashSet<Block> = blocks.iter().skip(1).copied().collect();
    let is_exit = |&block: &Block| {
        func[func.terminator(block)].op == Op::Return
            || func.successors(block).iter().any(|target| !inner_blocks.contains(target))
    };
    let exits: Vec<Block> = blocks.iter().copied().filter(is_exit).collect();
    match exits[..] {
        [] => {}
        [exit] if exit != blocks[0] || blocks.len() == 1 => {
            blocks.retain(|&block| block != exit);
            blocks.push(exit);
        }
        _ => blocks.extend(merge_exits(func, &exits, &inner_blocks, span)),
    }
}

/// Redirects the edges from `exits` that leave `inner_blocks` through one new block, which branches
/// on a flag that records their target. Returns the new blocks, with that one last.
fn merge_exits(
    func: &mut Function,
    exits: &[Block],
    inner_blocks: &FxHashSet<Block>,
    span: Span,
) -> Vec<Block> {
    let flag = func.add_temporary(Type::Bool);
    let join = func.add_block(exits[0]);
    // Each target, with the block that sets `flag` for it.
    let mut targets: Vec<(Block, Block)> = Vec::new();
    for &exit in exits {
        let terminator = func.terminator(exit);
        let mut op = func[terminator].op;
        for target in op.targets_mut().iter_mut().filter(|it| !inner_blocks.contains(it)) {
            let existing = targets.iter().find(|(other, _)| other == target).map(|pair| pair.1);
            *target = existing.unwrap_or_else(|| {
                let setter = func.add_block(exit);
                let value = func.constant(Const::Bool(targets.is_empty()));
                func.append_inst(setter, InstData::new(Op::Copy, Some(flag), &[value], span));
                func.append_inst(setter, InstData::new(Op::Jump(join), None, &[], span));
                targets.push((*target, setter));
                setter
            });
        }
        func[terminator].op = op;
    }
    let terminator = match targets[..] {
        [] => InstData::new(Op::Unreachable, None, &[], span),
        [(target, _)] => InstData::new(Op::Jump(target), None, &[], span),
        [(first, _), (second, _)] => {
            InstData::new(Op::Branch([first, second]), None, &[flag.into()], span)
        }
        _ => unreachable!("an elementary block has at most two successors"),
    };
    func.append_inst(join, terminator);
    targets.into_iter().map(|(_, setter)| setter).chain([join]).collect()
}

/// Merges the nodes of `graph`, one for each of `statements`, into the basic blocks `B1`, `B2` and
/// so on. A block starts at each leader: the first statement, the target of a jump, and the
/// statement after a jump (Aho, Lam, Sethi and Ullman, "Compilers", algorithm 8.5).
pub(super) fn partition_into_basic_blocks(
    func: &Function,
    graph: &FlowGraph,
    statements: &[LabelledBlock],
) -> FlowGraph {
    let mut is_leader = vec![false; graph.nodes.len() + 1];
    is_leader[0] = true;
    for (index, (node, (_, statement))) in graph.nodes.iter().zip(statements).enumerate() {
        let successors = graph.find_successors(func, node);
        let falls_through = !statement.is_jump
            && !successors.includes_exit
            && match successors.node_indices[..] {
                [] => graph.nodes.get(index + 1).is_none_or(|next| next.blocks.is_empty()),
                [successor] => successor == index + 1,
                _ => false,
            };
        if !falls_through {
            is_leader[index + 1] = true;
            successors.node_indices.iter().for_each(|&target| is_leader[target] = true);
        }
    }
    let mut merged = FlowGraph::default();
    for (node, is_leader) in graph.nodes.iter().zip(is_leader) {
        if is_leader {
            merged.add_node(format!("B{}", merged.nodes.len() + 1).into());
        }
        append_statement(&mut merged, func, &node.blocks, node.code[0].clone());
    }
    merged
}

/// Concatenates the blocks of each node of `graph`, and deletes the hidden code before the last
/// node, such as the zero-initialisation of variables. The result does not compute the same values.
pub(super) fn flatten_nodes(func: &mut Function, graph: &mut FlowGraph) {
    let last_entry = graph.nodes.iter().rev().find_map(|node| node.blocks.first().copied());
    let layout = std::mem::take(&mut func.layout);
    for &block in layout.iter().take_while(|&&block| Some(block) != last_entry) {
        if graph.get_node_index(block).is_none() {
            let terminator = func.terminator(block);
            func[block].insts.retain(|inst| *inst == terminator);
        }
    }
    let is_retained = |&block: &Block| {
        graph.get_node_index(block).is_none_or(|index| graph.nodes[index].blocks[0] == block)
    };
    func.layout = layout.into_iter().filter(is_retained).collect();

    for node in &mut graph.nodes {
        let Some((&exit, inner_blocks)) = node.blocks.split_last() else { continue };
        let mut insts = Vec::new();
        for &block in inner_blocks {
            insts.extend(func.body(block));
            // The operands of a branch or a return remain as uses.
            let terminator = func.terminator(block);
            if !func[terminator].args.is_empty() {
                func[terminator].op = Op::Print;
                insts.push(terminator);
            }
        }
        insts.extend(&func[exit].insts);
        node.blocks.truncate(1);
        func[node.blocks[0]].insts = insts.into();
    }
}
