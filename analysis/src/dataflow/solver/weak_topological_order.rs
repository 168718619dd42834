//! An iteration strategy for forward analyses with widening: each loop is stabilised before the
//! code after it.
//!
//! This is Bourdoncle's recursive strategy ("Efficient chaotic iteration strategies with
//! widenings", 1993). A loop is widened until it is stable and then narrowed, so its successors see
//! only its final facts. An inner loop is reinitialised in each iteration of the outer one, so it
//! does not widen the outer loop's variables. That takes time exponential in the loop depth, which
//! an analysis bounds with [`Analysis::havoc_loop`].

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Cfg, Function, Loops};

use super::{FlowGraph, Phase, Solution, Visit};
use crate::dataflow::{Analysis, Direction};

/// A weak topological order of the reachable blocks: every cycle lies within a component, a
/// contiguous range that starts at its head. Components nest, in irreducible graphs too.
pub struct Nest {
    graph: FlowGraph,
    /// For the index of a head, the last index of its component.
    component_ends: Vec<Option<usize>>,
    component_heights: Vec<usize>,
}

impl Nest {
    /// Orders the blocks of `func`.
    pub fn new(func: &Function, cfg: &Cfg, loops: &Loops) -> Nest {
        let graph =
            FlowGraph::with_order(func, order_loops_contiguously(cfg, loops), Direction::Forward);
        let mut component_ends = vec![None; graph.order.len()];
        let mut component_heights = vec![0; graph.order.len()];
        let mut components: Vec<(usize, usize)> = Vec::new();
        for (start, &head) in graph.order.iter().enumerate().rev() {
            let predecessor_indices =
                graph.predecessors[head].iter().map(|&(source, _)| graph.order_index[source]);
            let Some(mut end) = predecessor_indices.max().filter(|&last| last >= start) else {
                continue;
            };
            component_heights[start] = 1;
            while let Some((inner, inner_end)) = components.pop_if(|inner| inner.0 <= end) {
                end = end.max(inner_end);
                component_heights[start] =
                    component_heights[start].max(component_heights[inner] + 1);
            }
            components.push((start, end));
            component_ends[start] = Some(end);
        }
        Nest { graph, component_ends, component_heights }
    }

    /// The blocks, in order.
    pub fn order(&self) -> &[Block] {
        &self.graph.order
    }

    /// The index of the reachable `block` in the order.
    pub fn block_index(&self, block: Block) -> usize {
        self.graph.order_index[block]
    }

    /// The last index of the component whose head is at `index`, if there is one.
    pub fn component_end(&self, index: usize) -> Option<usize> {
        self.component_ends[index]
    }

    /// The nesting height of the component whose head is at `index`: 1 if it contains no other.
    pub fn component_height(&self, index: usize) -> usize {
        self.component_heights[index]
    }

    /// Solves a forward `analysis`, and calls `record` after every step. Its transfer functions
    /// need not be monotone, but [`Analysis::widen`] must return the old fact once that includes
    /// the new one. The last visit to each block computes its final facts.
    pub fn solve<A: Analysis>(
        &self,
        func: &Function,
        analysis: &A,
        mut record: impl FnMut(Visit<A::Fact>),
    ) -> Solution<A::Fact> {
        let mut facts = Solution::bottom(analysis);
        self.solve_range(func, analysis, 0..self.order().len(), &mut facts, |step, facts| {
            let Step { phase, iteration, block, old_output, operands } = step;
            let (before, after) = (facts.before(block), facts.after(block));
            let (changed, operands) = (*after != old_output, operands.as_ref());
            record(Visit { phase, iteration, block, before, after, changed, operands });
        });
        facts
    }

    /// Like [`Nest::solve`], but passes only the block of each step to `record`. That saves a
    /// comparison of two facts in each step, which may cost far more than the transfer function.
    pub fn solve_recording_blocks<A: Analysis>(
        &self,
        func: &Function,
        analysis: &A,
        mut record: impl FnMut(Block),
    ) -> Solution<A::Fact> {
        let mut facts = Solution::bottom(analysis);
        let indices = 0..self.order().len();
        self.solve_range(func, analysis, indices, &mut facts, |step, _| record(step.block));
        facts
    }

    /// Propagates `fact` from `head` through one iteration of its component, and returns the join
    /// of the facts that reach `head` again.
    pub fn run_one_iteration<A: Analysis>(
        &self,
        func: &Function,
        analysis: &A,
        head: Block,
        mut fact: A::Fact,
    ) -> A::Fact {
        let mut facts = Solution::bottom(analysis);
        let start = self.block_index(head);
        analysis.transfer_block(func, head, &mut fact);
        facts.outputs[head] = fact;
        let end = self.component_ends[start].expect("`head` is the head of a component");
        self.solve_range(func, analysis, start + 1..end + 1, &mut facts, |_, _| {});
        self.graph.join_inputs(analysis, head, &facts)
    }

    fn solve_range<A: Analysis>(
        &self,
        func: &Function,
        analysis: &A,
        indices: Range<usize>,
        facts: &mut Solution<A::Fact>,
        mut record: impl FnMut(Step<A::Fact>, &Solution<A::Fact>),
    ) {
        // The head index and stage of each component that is being iterated, innermost last.
        let mut active: Vec<(usize, Stage)> = Vec::new();
        let mut index = indices.start;
        let mut iteration = 1;
        loop {
            let mut fact;
            let mut operands = None;
            if let Some((head, stage)) =
                active.pop_if(|top| self.component_ends[top.0] < Some(index))
            {
                let Some(next) = self.start_next_iteration(analysis, head, stage, facts) else {
                    continue;
                };
                active.push((head, next.stage));
                index = head;
                iteration += 1;
                fact = next.input;
                operands = (next.incoming)
                    .map(|incoming| [facts.inputs[self.order()[head]].clone(), incoming]);
            } else if index < indices.end {
                let (stage, input) = self.enter_block(analysis, index, facts);
                fact = input;
                if let Some(stage) = stage {
                    active.push((index, stage));
                }
            } else {
                return;
            }
            let block = self.order()[index];
            facts.inputs[block].clone_from(&fact);
            analysis.transfer_block(func, block, &mut fact);
            let old_output = std::mem::replace(&mut facts.outputs[block], fact);
            let is_narrowing = active.last().is_some_and(|top| top.1 != Stage::Widening);
            let phase = if is_narrowing { Phase::Descending } else { Phase::Ascending };
            record(Step { phase, iteration, block, old_output, operands }, facts);
            index += 1;
        }
    }

    /// Returns the fact that reaches `index` from earlier blocks. At a head, also resets the
    /// retreating edges and returns the component's initial stage.
    fn enter_block<A: Analysis>(
        &self,
        analysis: &A,
        index: usize,
        facts: &mut Solution<A::Fact>,
    ) -> (Option<Stage>, A::Fact) {
        let block = self.order()[index];
        for &(source, _) in &self.graph.predecessors[block] {
            if self.block_index(source) >= index {
                facts.outputs[source] = analysis.bottom();
            }
        }
        let mut fact = self.graph.join_inputs(analysis, block, facts);
        if self.component_ends[index].is_none() {
            return (None, fact);
        }
        let stage =
            if analysis.havoc_loop(block, &mut fact) { Stage::LAST } else { Stage::Widening };
        (Some(stage), fact)
    }

    /// Returns the next iteration of the component at `head`, or `None` if it is stable.
    fn start_next_iteration<A: Analysis>(
        &self,
        analysis: &A,
        head: usize,
        stage: Stage,
        facts: &Solution<A::Fact>,
    ) -> Option<Iteration<A::Fact>> {
        if stage == Stage::LAST {
            return None;
        }
        let block = self.order()[head];
        let old = &facts.inputs[block];
        let mut fact = self.graph.join_inputs(analysis, block, facts);
        let remaining = match stage {
            Stage::Narrowing { remaining } => remaining,
            Stage::Widening if analysis.havoc_loop(block, &mut fact) => {
                return Some(Iteration { stage: Stage::LAST, input: fact, incoming: None });
            }
            Stage::Widening => {
                let mut widened = fact.clone();
                analysis.widen(block, old, &mut widened);
                if widened != *old {
                    return Some(Iteration { stage, input: widened, incoming: Some(fact) });
                }
                A::NARROWING_ROUNDS
            }
        };
        let remaining = remaining.checked_sub(1)?;
        let mut narrowed = fact.clone();
        analysis.narrow(block, old, &mut narrowed);
        let stage = Stage::Narrowing { remaining };
        (narrowed != *old).then_some(Iteration { stage, input: narrowed, incoming: Some(fact) })
    }
}

/// One recomputation of the facts of a block.
struct Step<F> {
    phase: Phase,
    iteration: usize,
    block: Block,
    /// The fact at the exit of `block` before this step.
    old_output: F,
    /// See [`Visit::operands`].
    operands: Option<[F; 2]>,
}

/// The start of an iteration of a component, other than its first.
struct Iteration<F> {
    stage: Stage,
    /// The fact at the entry of the head.
    input: F,
    /// The join of the incoming facts, if it was widened or narrowed to obtain `input`.
    incoming: Option<F>,
}

/// The progress of one component.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Widening,
    Narrowing { remaining: usize },
}

impl Stage {
    /// The final iteration, after which the component is not tested for stability.
    const LAST: Stage = Stage::Narrowing { remaining: 0 };
}

/// Returns reverse postorder, adjusted so that the blocks of each loop are contiguous.
fn order_loops_contiguously(cfg: &Cfg, loops: &Loops) -> Vec<Block> {
    let mut members = SecondaryMap::<Block, Vec<Block>>::new();
    let mut stack = Vec::new();
    for &block in cfg.reverse_postorder().iter().rev() {
        match loops
            .loop_with_header(block)
            .map_or(loops.innermost(block), |loop_id| loops.parent(loop_id))
        {
            Some(loop_id) => members[loops.header(loop_id)].push(block),
            None => stack.push(block),
        }
    }
    let mut order = Vec::new();
    while let Some(block) = stack.pop() {
        order.push(block);
        stack.append(&mut members[block]);
    }
    order
}
