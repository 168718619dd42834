//! The tables of the control-flow analyses: dominators, post-dominators, control dependence and
//! natural loops. Each node of the flow graph must be one basic block.

use std::iter::successors;

use cranelift_entity::{EntitySet, SecondaryMap};
use imp_analysis::dataflow::{BitSet, DominatorSets, PostDominance, PostDominatorSets, Solution};
use imp_ir::{Block, Diagnostic, Dominators, Loop, Loops};

use super::context::FunctionContext;
use super::gen_kill::{GenKillTable, SetLabels};
use super::report::{Fact, FunctionReport, LoopReport};

/// Charges for a set of blocks at each block, and returns the labels of their layout indices.
fn label_blocks(cx: &FunctionContext, column_noun: &str) -> Result<SetLabels, Diagnostic> {
    let block_count = cx.func.layout.len();
    cx.budget.charge_table(&cx.formatter, (block_count, "blocks"), (block_count, column_noun))?;
    let labels = cx.func.layout.iter().zip(0..).filter_map(|(&block, layout_index)| {
        Some((cx.format_blocks([block]).pop()?, layout_index))
    });
    Ok(SetLabels(labels.collect()))
}

/// Formats the nearest proper ancestor of `block` that is not hidden, in the tree of `get_parent`.
fn format_parent(
    cx: &FunctionContext,
    block: Block,
    get_parent: impl Fn(Block) -> Option<Block>,
) -> Fact {
    let mut ancestors = successors(get_parent(block), |&ancestor| get_parent(ancestor));
    let parent = ancestors.find_map(|ancestor| cx.format_blocks([ancestor]).pop());
    parent.map_or(Fact::NO_BLOCK, Fact::Name)
}

/// Adds each block's immediate dominator, dominator set and dominance frontier to `report`.
pub(super) fn add_dominators(
    cx: &FunctionContext,
    report: &mut FunctionReport,
) -> Result<(), Diagnostic> {
    let FunctionContext { func, cfg, .. } = cx;
    let labels = label_blocks(cx, "possible dominators")?;
    let solution = GenKillTable::new(cx, "DOM", DominatorSets::new(func), &labels).solve(report)?;
    let tree = Dominators::new(func, cfg);
    let frontiers = tree.compute_frontiers(func, cfg);
    cx.set_facts(report, |[block, _]| {
        vec![
            ("idom", format_parent(cx, block, |block| tree.idom(block))),
            ("dominators", labels.format_set(solution.after(block))),
            ("frontier", Fact::Set(cx.format_blocks(frontiers[block].iter().copied()))),
        ]
    });
    Ok(())
}

fn solve_post_dominators(
    cx: &FunctionContext,
    report: &mut FunctionReport,
) -> Result<(SetLabels, Solution<BitSet>, PostDominance), Diagnostic> {
    let labels = label_blocks(cx, "possible post-dominators")?;
    let problem = PostDominatorSets::new(cx.func, &cx.cfg);
    let solution = GenKillTable::new(cx, "PDOM", problem, &labels).solve(report)?;
    let post_dominance = PostDominance::new(cx.func, &cx.cfg, &solution);
    Ok((labels, solution, post_dominance))
}

/// Formats the post-dominance frontier of `block`: the branches on which it is control-dependent.
fn format_frontier(cx: &FunctionContext, post_dominance: &PostDominance, block: Block) -> Fact {
    let edges = post_dominance.controlling_edges(block).iter();
    let mut branches = cx.format_blocks(edges.map(|edge| edge.from));
    branches.dedup();
    Fact::Set(branches)
}

/// Adds each block's immediate post-dominator, post-dominator set and frontier to `report`.
pub(super) fn add_post_dominators(
    cx: &FunctionContext,
    report: &mut FunctionReport,
) -> Result<(), Diagnostic> {
    let (labels, solution, post_dominance) = solve_post_dominators(cx, report)?;
    cx.set_facts(report, |[block, _]| {
        vec![
            ("ipdom", format_parent(cx, block, |it| post_dominance.immediate_post_dominator(it))),
            ("postdominators", labels.format_set(solution.before(block))),
            ("frontier", format_frontier(cx, &post_dominance, block)),
        ]
    });
    Ok(())
}

/// Adds to `report` the branches and edges on which each block is control-dependent, and the blocks
/// that are control-dependent on it.
pub(super) fn add_control_dependence(
    cx: &FunctionContext,
    report: &mut FunctionReport,
) -> Result<(), Diagnostic> {
    let (_, _, post_dominance) = solve_post_dominators(cx, report)?;
    let mut dependents = SecondaryMap::<Block, Vec<Block>>::new();
    for &block in &cx.func.layout {
        for edge in post_dominance.controlling_edges(block) {
            if dependents[edge.from].last() != Some(&block) {
                dependents[edge.from].push(block);
            }
        }
    }
    cx.set_facts(report, |[block, _]| {
        let edges = post_dominance.controlling_edges(block).iter().filter_map(|edge| {
            let from = cx.format_blocks([edge.from]).pop()?;
            Some(format!("{from} → {}", cx.format_block(edge.to)).into())
        });
        vec![
            ("branches", format_frontier(cx, &post_dominance, block)),
            ("edges", Fact::Set(edges.collect())),
            ("controls", Fact::Set(cx.format_blocks(dependents[block].iter().copied()))),
        ]
    });
    Ok(())
}

/// Adds the natural loops to `report`, and the retreating edges that are not back edges.
pub(super) fn add_loops(
    cx: &FunctionContext,
    report: &mut FunctionReport,
) -> Result<(), Diagnostic> {
    let FunctionContext { func, cfg, formatter, budget, .. } = cx;
    let tree = Dominators::new(func, cfg);
    let loops = Loops::new(func, cfg, &tree);
    let max_depth = func.layout.iter().map(|&block| loops.depth(block)).max().unwrap_or(0);
    budget.charge_table(formatter, (func.layout.len(), "blocks"), (max_depth, "loop levels"))?;

    let loop_ids = func.layout.iter().filter_map(|&block| loops.loop_with_header(block));
    report.loops = Some(loop_ids.map(|loop_id| create_loop_report(cx, &loops, loop_id)).collect());

    let mut irreducible_edges = Vec::new();
    for &from in cfg.reverse_postorder() {
        for &to in func.successors(from) {
            if cfg.rpo_index(to) <= cfg.rpo_index(from) && !tree.dominates(to, from) {
                irreducible_edges.push([cx.format_block(from), cx.format_block(to)]);
            }
        }
    }
    irreducible_edges.dedup();
    report.irreducible_edges = Some(irreducible_edges);
    Ok(())
}

fn create_loop_report(cx: &FunctionContext, loops: &Loops, loop_id: Loop) -> LoopReport {
    let FunctionContext { func, cfg, formatter, .. } = cx;
    let header = loops.header(loop_id);
    let blocks = loops.blocks(loop_id, cfg);
    let is_latch = |&block: &Block| func.successors(block).contains(&header);
    let mut exits = Vec::new();
    let mut visited = EntitySet::new();
    for &successor in blocks.iter().flat_map(|&block| func.successors(block)) {
        if !loops.contains(loop_id, successor) && visited.insert(successor) {
            exits.push(cx.format_block(successor));
        }
    }
    LoopReport {
        header: cx.format_block(header),
        line: func[header].insts.iter().find_map(|&inst| formatter.find_source_line(inst)),
        depth: loops.depth(header),
        parent: loops.parent(loop_id).map(|parent| cx.format_block(loops.header(parent))),
        blocks: cx.format_blocks(blocks.iter().copied()),
        latches: cx.format_blocks(blocks.iter().copied().filter(is_latch)),
        exits,
    }
}
