//! Common-subexpression elimination (CSE) from available expressions (Cocke, "Global Common
//! Subexpression Elimination", 1970). Accepts SSA and non-SSA form.
//!
//! ```text
//! x = a * b                    x = a * b
//! y = a * b                    y = x
//! yes: u = a + b         =>    yes: %1 = a + b; u = %1
//! no:  v = a + b               no:  %1 = a + b; v = %1
//! join: w = a + b              join: w = %1
//! ```
//!
//! An expression is available if every path has evaluated it, and has assigned none of its operands
//! since. An evaluation of an available expression cannot trap, and becomes a copy: of the earlier
//! result if a variable still contains it, and otherwise of a new temporary.
//!
//! Bit vectors of available expressions take quadratic space. So availability is decided on demand,
//! by a backward search from each repeated expression, and the use-def chains tell whether an
//! operand was assigned.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap, entity_impl};
use imp_analysis::{Chains, CurrentDefinitions, ExpressionTable, Value, is_repeatable};
use imp_ir::{Block, CsrMap, Form, Function, Inst, InstData, Op, Operand, Var};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::{Change, Context};

/// Maximum number of earlier evaluations of an expression that one lookup examines.
const MAX_EVALUATIONS_SCANNED: usize = 8;

/// Maximum number of blocks that one backward search passes through.
const MAX_SEARCHED_BLOCKS: usize = 16;

/// An operation applied to variables and constants, whatever their values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Expression(u32);
entity_impl!(Expression);

/// An instruction that evaluates an expression.
#[derive(Clone, Copy)]
struct Evaluation {
    inst: Inst,
    block: Block,
    /// The index of `block` in dominator-tree preorder.
    preorder_index: u32,
}

/// The values of an expression's operands at some point, in a canonical order.
type OperandValues = SmallVec<[Value; 2]>;

/// An instruction whose expression is available.
struct Redundancy {
    expression: Expression,
    /// The evaluations that reach the instruction.
    sources: SmallVec<[Inst; 2]>,
}

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let mut walk = DominatorWalk::new(func, cx);
    walk.eliminate_dominated(func);
    let change = Change::Operands.when(walk.has_eliminated);
    // In SSA form every result is still in its variable, and the joins are left to `pre`.
    if func.form == Form::Ssa || walk.repeated.is_empty() {
        return change;
    }
    let evaluations = Evaluations {
        func,
        cx,
        chains: walk.chains,
        expression_count: walk.expression_count,
        by_expression: CsrMap::new(walk.expression_count, &walk.repeated),
    };
    let redundancies = evaluations.find_redundancies();
    if redundancies.is_empty() {
        return change;
    }
    copy_from_temporaries(func, cx, &redundancies);
    Change::Instructions
}

/// Returns the values of the operands of `inst`.
fn get_operand_values(func: &Function, chains: &Chains, inst: Inst) -> OperandValues {
    match func[inst].args[..] {
        // The table equates `a + b` with `b + a`.
        [lhs, rhs] => {
            let order = if lhs > rhs { [1, 0] } else { [0, 1] };
            SmallVec::from_buf(order.map(|index| chains.arg(func, inst, index)))
        }
        _ => chains.args(func, inst).collect(),
    }
}

/// The first phase. It eliminates each evaluation whose result a dominating one has left in a
/// variable, and collects the other repeated evaluations.
struct DominatorWalk<'a> {
    cx: &'a Context<'a>,
    chains: &'a Chains,
    definitions: CurrentDefinitions,
    latest: ExpressionTable<'a>,
    /// For each evaluation in `repeated`, its expression and the evaluation before it.
    links: &'a mut [(PackedOption<Expression>, PackedOption<Inst>)],
    /// For each eliminated instruction, the result that it now copies.
    sources: &'a mut [PackedOption<Inst>],
    has_eliminated: bool,
    repeated: Vec<(Expression, Evaluation)>,
    expression_count: usize,
}

impl<'a> DominatorWalk<'a> {
    fn new(func: &Function, cx: &'a Context<'a>) -> Self {
        DominatorWalk {
            cx,
            chains: cx.chains(func),
            definitions: CurrentDefinitions::new(func),
            latest: ExpressionTable::new(func, cx.scratch),
            links: cx.scratch.alloc_slice_fill_default(func.inst_count()),
            sources: cx.scratch.alloc_slice_fill_default(func.inst_count()),
            has_eliminated: false,
            repeated: Vec::new(),
            expression_count: 0,
        }
    }

    fn eliminate_dominated(&mut self, func: &mut Function) {
        let dominators = self.cx.dominators(func);
        for &block in dominators.preorder() {
            self.definitions.enter_block(block, dominators, self.chains);
            for inst_index in 0..func.body(block).len() {
                let inst = func[block].insts[inst_index];
                // The chains have no room for the operand of a copy in a call without arguments.
                if func[inst].dest.is_some()
                    && !func[inst].args.is_empty()
                    && is_repeatable(func, self.cx, inst)
                {
                    self.visit_evaluation(func, block, inst);
                }
                self.definitions.visit_inst(func, inst);
            }
        }
    }

    fn visit_evaluation(&mut self, func: &mut Function, block: Block, inst: Inst) {
        let chains = self.chains;
        if self.has_eliminated {
            self.forward_eliminated_operands(func, inst);
        }
        let Some(previous) = self.latest.insert(func, inst) else { return };
        let dominators = self.cx.dominators(func);
        let earlier =
            std::iter::successors(Some(previous), |other| self.links[other.index()].1.expand());
        let dominates = |&other: &Inst| {
            dominators.dominates(chains.defining_block(func, Value::Inst(other)), block)
        };
        if let Some(source) = earlier.take(MAX_EVALUATIONS_SCANNED).find(dominates)
            && self.definitions.is_available(func, chains, Value::Inst(source))
            && get_operand_values(func, chains, source) == get_operand_values(func, chains, inst)
        {
            self.latest.insert(func, previous);
            report_elimination(func, self.cx, inst);
            chains.rewrite_inst(func, inst, Op::Copy, &[Value::Inst(source)]);
            self.sources[inst.index()] = source.into();
            self.has_eliminated = true;
        } else if func[inst].uses().all(|var| chains.is_tracked(var)) {
            self.record_repetition(func, previous, inst);
        }
    }

    /// Propagates the copies that this walk has created into `inst`, so that one run eliminates a
    /// whole repeated expression tree.
    fn forward_eliminated_operands(&self, func: &mut Function, inst: Inst) {
        for index in 0..func[inst].args.len() {
            if let Value::Inst(copy) = self.chains.arg(func, inst, index)
                && let Some(source) = self.sources[copy.index()].map(Value::Inst)
                && self.definitions.is_available(func, self.chains, source)
            {
                self.chains.set_arg(func, inst, index, source);
            }
        }
    }

    /// Records that `inst` evaluates the same expression as `previous`.
    fn record_repetition(&mut self, func: &Function, previous: Inst, inst: Inst) {
        let describe = |inst| {
            let block = self.chains.defining_block(func, Value::Inst(inst));
            let preorder_index = self.cx.dominators(func).preorder_index(block) as u32;
            Evaluation { inst, block, preorder_index }
        };
        let expression = self.links[previous.index()].0.expand().unwrap_or_else(|| {
            let expression = Expression::new(self.expression_count);
            self.expression_count += 1;
            self.repeated.push((expression, describe(previous)));
            expression
        });
        self.repeated.push((expression, describe(inst)));
        self.links[inst.index()] = (expression.into(), previous.into());
    }
}

/// The second phase, which finds the evaluations that need a temporary.
struct Evaluations<'a> {
    func: &'a Function,
    cx: &'a Context<'a>,
    chains: &'a Chains,
    expression_count: usize,
    /// The evaluations of each expression, in dominator-tree preorder.
    by_expression: CsrMap<Expression, Evaluation>,
}

impl Evaluations<'_> {
    fn find_redundancies(&self) -> FxHashMap<Inst, Redundancy> {
        let mut redundancies = FxHashMap::default();
        for expression in (0..self.expression_count).map(Expression::new) {
            let evaluations = &self.by_expression[expression];
            for index in 1..evaluations.len() {
                if let Some(sources) = self.find_sources(evaluations, index)
                    && !self.has_source_in_other_loop(&sources, evaluations[index].block)
                {
                    redundancies
                        .insert(evaluations[index].inst, Redundancy { expression, sources });
                }
            }
        }
        redundancies
    }

    /// Returns the evaluations that make the expression available at `evaluations[index]`.
    fn find_sources(
        &self,
        evaluations: &[Evaluation],
        index: usize,
    ) -> Option<SmallVec<[Inst; 2]>> {
        let Evaluation { inst, block, preorder_index } = evaluations[index];
        let values = get_operand_values(self.func, self.chains, inst);
        // If an operand was assigned since the nearest dominating evaluation, it was since any
        // other.
        let dominators = self.cx.dominators(self.func);
        let mut earlier = evaluations[..index].iter().rev().take(MAX_EVALUATIONS_SCANNED);
        if let Some(nearest) = earlier.find(|other| dominators.dominates(other.block, block))
            && get_operand_values(self.func, self.chains, nearest.inst) == values
        {
            return Some(smallvec![nearest.inst]);
        }
        let distance = preorder_index - evaluations[index - 1].preorder_index;
        if distance as usize > MAX_SEARCHED_BLOCKS {
            return None;
        }
        self.search_predecessors(evaluations, block, values)
    }

    /// Whether some of `sources` is in a loop that does not contain `block`. Its copy would execute
    /// more often than the redundant instruction in `block`.
    fn has_source_in_other_loop(&self, sources: &[Inst], block: Block) -> bool {
        let loops = self.cx.loops(self.func);
        sources.iter().any(|&source| {
            let source_block = self.chains.defining_block(self.func, Value::Inst(source));
            loops.innermost(source_block).is_some_and(|loop_id| !loops.contains(loop_id, block))
        })
    }

    /// Returns `evaluations` such that every path to the start of `start` passes one of them, after
    /// which no operand is assigned. `values` are those of the operands at a point in `start`.
    fn search_predecessors(
        &self,
        evaluations: &[Evaluation],
        start: Block,
        values: OperandValues,
    ) -> Option<SmallVec<[Inst; 2]>> {
        let Evaluations { func, cx, chains, .. } = *self;
        let (cfg, dominators) = (cx.cfg(func), cx.dominators(func));
        let assigns_operand = |block: Block, values: &[Value]| {
            let is_assigned = |&value: &Value| {
                matches!(value, Value::Inst(_)) && chains.defining_block(func, value) == block
            };
            values.iter().any(is_assigned)
        };
        if assigns_operand(start, &values) {
            return None;
        }
        let mut sources = SmallVec::new();
        let mut visited: SmallVec<[Block; MAX_SEARCHED_BLOCKS]> = smallvec![start];
        let mut worklist: SmallVec<[_; 4]> = smallvec![(start, values)];
        while let Some((block, values)) = worklist.pop() {
            let is_local = |value| chains.defining_block(func, value) == block;
            let predecessors = cfg.predecessors(block);
            if !(1..=MAX_SEARCHED_BLOCKS).contains(&predecessors.len()) {
                return None;
            }
            for &predecessor in predecessors {
                let translate = |&value: &Value| match value {
                    Value::Phi(phi) if is_local(value) => {
                        chains.incoming_value(func, phi, predecessor)
                    }
                    _ => value,
                };
                let values: OperandValues = values.iter().map(translate).collect();
                let index = dominators.preorder_index(predecessor) as u32;
                let end = evaluations.partition_point(|other| other.preorder_index <= index);
                if let Some(last) = evaluations[..end].last()
                    && last.block == predecessor
                    && get_operand_values(self.func, self.chains, last.inst) == values
                {
                    sources.push(last.inst);
                } else if predecessor == start
                    || assigns_operand(predecessor, &values)
                    || visited.len() == MAX_SEARCHED_BLOCKS
                {
                    return None;
                } else if !visited.contains(&predecessor) {
                    visited.push(predecessor);
                    worklist.push((predecessor, values));
                }
            }
        }
        Some(sources)
    }
}

/// Makes the sources of each expression assign one temporary, which its redundant instructions
/// copy.
fn copy_from_temporaries(
    func: &mut Function,
    cx: &Context,
    redundancies: &FxHashMap<Inst, Redundancy>,
) {
    let mut expressions = SecondaryMap::<Inst, Option<Expression>>::new();
    for (&inst, redundancy) in redundancies {
        for &evaluation in redundancy.sources.iter().chain([&inst]) {
            expressions[evaluation] = Some(redundancy.expression);
        }
    }
    let mut temporaries = SecondaryMap::<Expression, Option<Var>>::new();
    for block in func.layout.clone() {
        for inst in std::mem::take(&mut func[block].insts) {
            func[block].insts.push(inst);
            let InstData { dest, span, .. } = func[inst];
            let (Some(expression), Some(dest)) = (expressions[inst], dest) else { continue };
            let temporary =
                *temporaries[expression].get_or_insert_with(|| func.add_temporary(func[dest].ty));
            let result = [Operand::Var(temporary)];
            if redundancies.contains_key(&inst) {
                report_elimination(func, cx, inst);
                func[inst].replace(Op::Copy, &result);
            } else {
                func[inst].dest = Some(temporary);
                func.append_inst(block, InstData::new(Op::Copy, Some(dest), &result, span));
            }
        }
    }
}

fn report_elimination(func: &Function, cx: &Context, inst: Inst) {
    cx.emit_remark(func[inst].span, || "eliminated a common subexpression".into());
}
