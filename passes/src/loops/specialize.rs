//! Loop specialisation on a flag or state variable: the elimination of conditional branches by code
//! replication (Mueller and Whalley, "Avoiding Conditional Branches by Code Replication", 1995),
//! which LLVM calls DFA jump threading. Requires SSA form.
//!
//! ```text
//! loop(s): if s == 0 goto a else b        a: ...; goto b
//! a: ...; goto loop(1)              =>    b: ...; goto a
//! b: ...; goto loop(0)
//! ```
//!
//! The pass explores the pairs of a block and a known value of the variable that are reachable in
//! the loop. Each pair becomes a clone of the block, in which a branch that the value determines is
//! a jump. Every path executes the same instructions as before, except for those branches.
//!
//! A value is known after a jump that passes a constant, or after a branch on the variable itself.
//! Unlike `thread`, this follows it across back edges and unrelated branches, so the result may be
//! irreducible.

use cranelift_entity::SecondaryMap;
use imp_analysis::{Chains, Value};
use imp_ir::{Block, Const, Function, Loop, Op, Operand, Type, Var, arith};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::counted_loop::count_insts_except_jumps;
use crate::{Change, Context, ssa};

/// Maximum size, in instructions plus parameters, of a loop that is specialised, including its
/// inner loops.
const MAX_LOOP_SIZE: usize = 200;

/// Maximum number of variables tried for one loop.
const MAX_CANDIDATES: usize = 4;

/// Maximum average number of clones of each block of the loop.
const MAX_CLONES_PER_BLOCK: usize = 4;

/// Maximum code growth per instruction saved in an average iteration.
const MAX_GROWTH_PER_SAVED_INST: f64 = 12.0;

/// Maximum depth to which a condition is evaluated through its defining instructions.
const MAX_CONDITION_DEPTH: usize = 3;

/// A variable and the value of its latest definition.
type Fact = (Var, Const);

/// A block and what is known at its start. Without a fact, it stands for the original block.
type Node = (Block, Option<Fact>);

/// The specialised control-flow graph of one loop. Nodes are referred to by index.
#[derive(Default)]
struct Specialization {
    nodes: IndexSet<Node, FxBuildHasher>,
    /// The successors of each node. A folded branch has only one.
    successors: Vec<SmallVec<[usize; 2]>>,
    /// The source of each entry edge of the loop, with the node that it leads to.
    entries: Vec<(Block, usize)>,
}

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let loops = cx.loops(func);
    // A loop around a specialised one counts as too large until the next run.
    let mut sizes = SecondaryMap::<Loop, usize>::new();
    let mut plans = Vec::new();
    for loop_id in loops.inner_first() {
        let own_sizes = loops
            .own_blocks(loop_id)
            .iter()
            .map(|&block| func[block].insts.len() + func[block].params.len());
        sizes[loop_id] = own_sizes.chain(loops.children(loop_id).iter().map(|&id| sizes[id])).sum();
        if sizes[loop_id] <= MAX_LOOP_SIZE
            && let Some(plan) = plan_specialization(func, cx, loop_id)
        {
            plans.push(plan);
            sizes[loop_id] = MAX_LOOP_SIZE + 1;
        }
    }
    if plans.is_empty() {
        return Change::None;
    }
    for plan in &plans {
        plan.apply(func);
    }
    ssa::repair_ssa(func);
    Change::Cfg
}

/// Returns the specialisation for the first profitable variable that the loop branches on, and
/// charges it to the code-growth budget.
fn plan_specialization(func: &Function, cx: &Context, loop_id: Loop) -> Option<Specialization> {
    let (cfg, loops, chains) = (cx.cfg(func), cx.loops(func), cx.chains(func));
    let tests: Vec<(Block, Var)> = loops
        .own_blocks(loop_id)
        .iter()
        .filter_map(|&block| Some((block, get_condition(func, block)?.var()?)))
        .collect();
    let explorers = tests.iter().filter_map(|&(block, condition)| {
        let explorer = Explorer { func, cx, chains, loop_id, vars: Vec::new(), last_test: None };
        // The last of several branches on one condition is correlated with the others.
        let mut same_tests = tests.iter().filter(|&&(_, other)| other == condition);
        let is_correlated = same_tests.clone().count() > 1
            && same_tests.next_back() == Some(&(block, condition))
            && explorer.is_defined_in_loop(condition.into());
        Some((
            block,
            match explorer.collect_state_vars(condition) {
                Some(vars) => Explorer { vars, ..explorer },
                None if is_correlated => {
                    Explorer { vars: vec![condition], last_test: Some(block), ..explorer }
                }
                None => return None,
            },
        ))
    });
    explorers.take(MAX_CANDIDATES).find_map(|(block, explorer)| {
        let blocks = loops.blocks(loop_id, cfg);
        let plan = explorer.explore(MAX_CLONES_PER_BLOCK * blocks.len())?;
        let (size, savings) = explorer.estimate_size_and_savings(&plan);
        let growth = size.saturating_sub(count_insts_except_jumps(func, &blocks)).max(1);
        let span = func[func.terminator(block)].span;
        if growth as f64 > MAX_GROWTH_PER_SAVED_INST * savings
            || !cx.try_consume_growth_budget(span, growth)
        {
            return None;
        }
        cx.emit_remark(span, || "specialised the loop for each outcome of this branch".into());
        Some(plan)
    })
}

fn get_condition(func: &Function, block: Block) -> Option<Operand> {
    let terminator = &func[func.terminator(block)];
    matches!(terminator.op, Op::Branch(_)).then(|| terminator.args[0])
}

/// The exploration of one loop for one source-level variable.
struct Explorer<'a> {
    func: &'a Function,
    cx: &'a Context<'a>,
    chains: &'a Chains,
    loop_id: Loop,
    /// The SSA variables that facts are about.
    vars: Vec<Var>,
    /// For a condition that each iteration computes anew, the last block that branches on it.
    last_test: Option<Block>,
}

impl Explorer<'_> {
    fn contains(&self, block: Block) -> bool {
        self.cx.loops(self.func).contains(self.loop_id, block)
    }

    fn get_defining_block(&self, operand: Operand) -> Block {
        self.chains.defining_block(self.func, self.chains.value(operand))
    }

    fn is_defined_in_loop(&self, operand: Operand) -> bool {
        self.contains(self.get_defining_block(operand))
    }

    /// Returns the block parameters of the loop that `condition` depends on, if it tests a state
    /// variable: one that is loop-carried, and that the loop negates or sets to a constant.
    fn collect_state_vars(&self, condition: Var) -> Option<Vec<Var>> {
        let Explorer { func, cx, chains, .. } = *self;
        let tested = match chains.value(condition.into()) {
            Value::Inst(inst) if let [lhs, Operand::Const(_)] = func[inst].args[..] => lhs,
            _ => condition.into(),
        };
        let (mut vars, mut has_known_update) = (Vec::new(), false);
        let mut worklist = SmallVec::<[Operand; 8]>::from_slice(&[tested]);
        while let Some(operand) = worklist.pop() {
            let Some(var) = operand.var() else { continue };
            if vars.contains(&var) || !self.is_defined_in_loop(operand) {
                continue;
            }
            if let Value::Inst(inst) = chains.value(operand) {
                if func[inst].op == Op::Not {
                    has_known_update = true;
                    worklist.push(func[inst].args[0]);
                }
                continue;
            }
            vars.push(var);
            let block = self.get_defining_block(operand);
            for &source in cx.cfg(func).predecessors(block) {
                let arg = chains.phi_translate(func, operand, source, block);
                has_known_update |= arg.var().is_none() && self.contains(source);
                worklist.push(arg);
            }
        }
        let header = cx.loops(func).header(self.loop_id);
        let is_loop_carried = vars.iter().any(|&var| self.get_defining_block(var.into()) == header);
        (has_known_update && is_loop_carried).then_some(vars)
    }

    /// Returns the value of `operand`, if `fact` determines it. In SSA form, an instruction that is
    /// computed from the fact's variable and dominates this use has seen its latest definition.
    fn evaluate(&self, operand: Operand, fact: Option<&Fact>, depth: usize) -> Option<Const> {
        let Explorer { func, chains, .. } = *self;
        match (chains.value(operand), fact) {
            (Value::Const(id), _) => Some(func[id].clone()),
            (_, Some((var, value))) if operand == (*var).into() => Some(value.clone()),
            (Value::Inst(inst), Some(_)) if depth > 0 && func.type_of(operand) == Type::Bool => {
                let args = func[inst].args.iter().map(|&arg| self.evaluate(arg, fact, depth - 1));
                let args: SmallVec<[Const; 2]> = args.collect::<Option<_>>()?;
                arith::evaluate(func[inst].op, &args.iter().collect::<Vec<_>>())?.ok()
            }
            _ => None,
        }
    }

    /// Returns the node at the end of the edge from `source` to `target`, on which `fact` holds.
    fn follow_edge(&self, source: Block, target: Block, fact: Option<&Fact>) -> Node {
        let Explorer { func, cx, chains, .. } = *self;
        let cfg = cx.cfg(func);
        let is_past_last_test = |last| {
            cfg.rpo_index(target) > cfg.rpo_index(last)
                || cfg.rpo_index(target)
                    <= cfg.rpo_index(self.get_defining_block(self.vars[0].into()))
        };
        if !self.contains(target) || self.last_test.is_some_and(is_past_last_test) {
            return (target, None);
        }
        let Some(&param) = func[target].params.iter().find(|param| self.vars.contains(param))
        else {
            return (target, fact.cloned());
        };
        let arg = chains.phi_translate(func, param.into(), source, target);
        (target, self.evaluate(arg, fact, MAX_CONDITION_DEPTH).map(|value| (param, value)))
    }

    fn find_successors(&self, (block, fact): &Node) -> SmallVec<[Node; 2]> {
        let (targets, fact) = (self.func.successors(*block), fact.as_ref());
        let condition = get_condition(self.func, *block);
        if let Some(Const::Bool(outcome)) =
            condition.and_then(|condition| self.evaluate(condition, fact, MAX_CONDITION_DEPTH))
        {
            let taken = targets[usize::from(!outcome)];
            return SmallVec::from_elem(self.follow_edge(*block, taken, fact), 1);
        }
        let tested_var = condition.and_then(Operand::var).filter(|var| self.vars.contains(var));
        let follow = |(&target, outcome)| {
            let learned = tested_var.map(|var| (var, Const::Bool(outcome)));
            self.follow_edge(*block, target, learned.as_ref().or(fact))
        };
        targets.iter().zip([true, false]).map(follow).collect()
    }

    /// Returns the nodes that are reachable from the loop's entry edges, unless there are more than
    /// `max_node_count`. The nodes outside the loop are not expanded.
    fn explore(&self, max_node_count: usize) -> Option<Specialization> {
        let (cfg, loops) = (self.cx.cfg(self.func), self.cx.loops(self.func));
        let mut plan = Specialization::default();
        for source in loops.entries(self.loop_id, cfg) {
            let node = self.follow_edge(source, loops.header(self.loop_id), None);
            plan.entries.push((source, plan.nodes.insert_full(node).0));
        }
        while let Some(node) = plan.nodes.get_index(plan.successors.len()) {
            if plan.nodes.len() > max_node_count {
                return None;
            }
            let nodes =
                if self.contains(node.0) { self.find_successors(node) } else { SmallVec::new() };
            let indices = nodes.into_iter().map(|node| plan.nodes.insert_full(node).0).collect();
            plan.successors.push(indices);
        }
        Some(plan)
    }

    /// Returns the instruction count of the specialised loop, and the number of instructions that
    /// it saves in an average iteration. The clones of a block are assumed to be equally frequent.
    fn estimate_size_and_savings(&self, plan: &Specialization) -> (usize, f64) {
        let Explorer { func, cx, .. } = *self;
        let frequencies = cx.frequencies(func);
        let mut clone_counts = FxHashMap::<Block, f64>::default();
        for &(block, _) in &plan.nodes {
            *clone_counts.entry(block).or_default() += 1.0;
        }
        let (mut size, mut savings) = (0, 0.0);
        for (&(block, _), successors) in plan.nodes.iter().zip(&plan.successors) {
            if !self.contains(block) {
                continue;
            }
            size += count_insts_except_jumps(func, &[block]);
            if let (Some(Operand::Var(condition)), [_]) =
                (get_condition(func, block), &successors[..])
            {
                // The branch is removed, and so is a comparison that feeds it.
                let removed_count = 1 + usize::from(!self.vars.contains(&condition));
                size = size.saturating_sub(removed_count);
                savings += removed_count as f64 * frequencies[block] / clone_counts[&block];
            }
        }
        (size, savings / frequencies[cx.loops(func).header(self.loop_id)])
    }
}

impl Specialization {
    /// Creates the clones and connects them. The caller repairs SSA form.
    fn apply(&self, func: &mut Function) {
        let create_block =
            |(block, fact): &Node| if fact.is_some() { func.clone_block(*block) } else { *block };
        let blocks: Vec<Block> = self.nodes.iter().map(create_block).collect();
        for (&block, successors) in blocks.iter().zip(&self.successors) {
            match (get_condition(func, block), &successors[..]) {
                (Some(condition), &[then_index, else_index]) => {
                    func.set_branch(block, condition, [blocks[then_index], blocks[else_index]]);
                }
                (Some(_), &[taken]) => func.set_jump(block, blocks[taken]),
                (None, &[next]) if self.nodes[next].1.is_some() => {
                    func.redirect_edge(block, self.nodes[next].0, blocks[next]);
                }
                _ => {}
            }
        }
        for &(source, index) in
            self.entries.iter().filter(|&&(_, index)| self.nodes[index].1.is_some())
        {
            func.redirect_edge(source, self.nodes[index].0, blocks[index]);
        }
    }
}
