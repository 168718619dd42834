//! The static structure of a program: what its loops and calls modify, and where loops are cut.

use std::collections::BTreeSet;

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
use imp_analysis::dataflow::{self, GenKill, Liveness, VariableScope, defined_vars};
use imp_ir::{
    Block, Cfg, Const, Dominators, FuncId, Function, Global, Inst, InstData, Loop, Loops, Module,
    Op, Operand, Type, Var,
};
use rustc_hash::FxHashMap;

/// What a function and its transitive callees may do.
#[derive(Clone, Default)]
pub(super) struct CallSummary {
    pub is_recursive: bool,
    pub assigned_globals: BTreeSet<Global>,
    pub stores: bool,
    pub allocates: bool,
    /// Whether the result may depend on more than the arguments and their elements.
    pub reads_environment: bool,
}

/// What a loop or a call may modify, other than local variables.
#[derive(Default)]
pub(super) struct SideEffects {
    pub globals: BTreeSet<Global>,
    /// The variables whose arrays it may store to.
    pub arrays: BTreeSet<Var>,
    pub stores_to_any_array: bool,
    pub allocates: bool,
}

/// The position of an instruction: its block, and its index in that block.
pub(super) type Position = (Block, usize);

pub(super) struct LoopStructure {
    pub id: Loop,
    pub header: Block,
    pub assigned_vars: BTreeSet<Var>,
    pub side_effects: SideEffects,
    /// The last assertion that precedes every exit and back edge. The assertions up to it are the
    /// loop's invariants.
    pub cut_point: Option<Position>,
    pub has_assertion: bool,
    pub counter: Option<Counter>,
}

/// The counter of a loop that can be summarised by a quantifier over its iterations.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub var: Var,
    /// 1 or -1.
    pub step: i8,
    /// The one array that the loop stores to, and the distance of the index from the counter's
    /// value at the header.
    pub stored_array: Option<(Var, i8)>,
    /// Whether the loop stores nothing and its counter is dead after it, as for `forall`.
    pub is_bound_variable: bool,
}

pub(super) struct FunctionStructure<'a> {
    pub id: FuncId,
    pub func: &'a Function,
    pub cfg: Cfg,
    pub loops: Loops,
    pub live_in: SecondaryMap<Block, EntitySet<Var>>,
    /// The loop of each header.
    pub loop_structures: FxHashMap<Block, LoopStructure>,
    /// The loop header and the pairs of new and old components of each `decreases` assertion.
    pub rankings: FxHashMap<Inst, (Block, Vec<[Operand; 2]>)>,
}

/// A loop of a function.
#[derive(Clone, Copy)]
pub(super) struct LoopRef<'a> {
    pub function: &'a FunctionStructure<'a>,
    pub structure: &'a LoopStructure,
}

pub(super) struct ProgramStructure<'a> {
    pub module: &'a Module,
    pub summaries: PrimaryMap<FuncId, CallSummary>,
    pub functions: PrimaryMap<FuncId, FunctionStructure<'a>>,
}

impl<'a> ProgramStructure<'a> {
    /// Returns `None` if `module` has indirect calls, tail calls or irreducible control flow.
    pub fn new(module: &'a Module) -> Option<ProgramStructure<'a>> {
        let is_unsupported = |op| matches!(op, Op::Apply | Op::TailApply | Op::TailCall(_));
        if module.funcs.values().any(|func| func.insts().any(|it| is_unsupported(func[it].op))) {
            return None;
        }
        let summaries = module.funcs.keys().map(|id| summarise_calls(module, id)).collect();
        let mut program = ProgramStructure { module, summaries, functions: PrimaryMap::new() };
        for id in module.funcs.keys() {
            program.functions.push(FunctionStructure::new(&program, id)?);
        }
        Some(program)
    }

    /// Adds the side effects of the instruction `data` of `func` to `effects`.
    pub fn add_side_effects(&self, func: &Function, data: &InstData, effects: &mut SideEffects) {
        match data.op {
            Op::SetGlobal(global) => _ = effects.globals.insert(global),
            Op::SetIndex => effects.arrays.extend(data.args[0].var()),
            Op::NewArray | Op::ArrayOf => effects.allocates = true,
            Op::Call(callee) => {
                let summary = &self.summaries[callee];
                effects.globals.extend(&summary.assigned_globals);
                effects.allocates |= summary.allocates;
                if summary.stores {
                    let is_array = |&var: &Var| matches!(func[var].ty, Type::Array(_));
                    effects.arrays.extend(data.uses().filter(is_array));
                    effects.stores_to_any_array |= !data.uses().all(|var| is_flat(func[var].ty))
                        || !self.module.globals.values().all(|global| is_scalar(global.ty));
                }
            }
            _ => {}
        }
    }
}

fn is_scalar(ty: Type) -> bool {
    ty != Type::Any && ty.element().is_none()
}

/// Whether `ty` is a scalar or an array of scalars, so that no other array is reachable from it.
pub(super) fn is_flat(ty: Type) -> bool {
    is_scalar(ty) || matches!(ty, Type::Array(_)) && ty.element().is_some_and(is_scalar)
}

fn summarise_calls(module: &Module, root: FuncId) -> CallSummary {
    let mut summary = CallSummary::default();
    let mut visited = EntitySet::new();
    let mut worklist = vec![root];
    while let Some(id) = worklist.pop() {
        let func = &module.funcs[id];
        for inst in func.insts() {
            match func[inst].op {
                Op::Call(callee) if callee == root => summary.is_recursive = true,
                Op::Call(callee) if visited.insert(callee) => worklist.push(callee),
                Op::SetGlobal(global) => _ = summary.assigned_globals.insert(global),
                Op::SetIndex => summary.stores = true,
                Op::NewArray | Op::ArrayOf => summary.allocates = true,
                Op::GetGlobal(_) | Op::Read | Op::Nondet | Op::Load => {
                    summary.reads_environment = true
                }
                // This may observe the identity of an array.
                Op::Eq | Op::Ne if !is_scalar(func.type_of(func[inst].args[0])) => {
                    summary.reads_environment = true
                }
                _ => {}
            }
        }
    }
    summary
}

impl<'a> FunctionStructure<'a> {
    fn new(program: &ProgramStructure<'a>, id: FuncId) -> Option<FunctionStructure<'a>> {
        let func = &program.module.funcs[id];
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(func, &cfg);
        let is_reducible = cfg.reverse_postorder().iter().all(|&block| {
            let is_forward = |&to: &Block| cfg.rpo_index(to) > cfg.rpo_index(block);
            func.successors(block)
                .iter()
                .all(|to| is_forward(to) || dominators.dominates(*to, block))
        });
        if !is_reducible {
            return None;
        }
        let mut structure = FunctionStructure {
            id,
            func,
            loops: Loops::new(func, &cfg, &dominators),
            live_in: compute_live_variables(func, &cfg),
            cfg,
            loop_structures: FxHashMap::default(),
            rankings: FxHashMap::default(),
        };
        for loop_id in structure.loops.inner_first() {
            let analysis = LoopAnalysis::new(&structure, &dominators, loop_id);
            let (loop_structure, ranking) =
                (analysis.describe_loop(program), analysis.find_ranking());
            let header = loop_structure.header;
            structure
                .rankings
                .extend(ranking.map(|(inst, components)| (inst, (header, components))));
            structure.loop_structures.insert(header, loop_structure);
        }
        Some(structure)
    }

    /// Returns the ghost variable that keeps the entry value of the parameter at `index`.
    pub fn get_argument_ghost(&self, index: usize) -> Var {
        Var::new(self.func.var_count() + index)
    }

    /// Returns the ghost variable that keeps the latest value of one component of the ranking
    /// function of the loop at `header`.
    pub fn get_ranking_ghost(&self, header: Block, component_index: usize) -> Var {
        let index = component_index * self.func.block_count() + header.index();
        self.get_argument_ghost(self.func.params.len() + index)
    }

    pub fn is_ghost(&self, var: Var) -> bool {
        var.index() >= self.func.var_count()
    }

    /// If `var` is the ghost variable of an argument, returns the index of its parameter.
    pub fn find_argument_index(&self, var: Var) -> Option<usize> {
        var.index().checked_sub(self.func.var_count())
    }
}

/// Returns the variables that are live at the entry of each block. Printing a variable does not count
/// as a use, since no check depends on it.
fn compute_live_variables(func: &Function, cfg: &Cfg) -> SecondaryMap<Block, EntitySet<Var>> {
    let mut silent = func.clone();
    silent.edit_insts(|data| {
        if let Op::Print | Op::Write = data.op {
            data.args.clear();
        }
    });
    let func = &silent;
    let liveness = Liveness::new(func, VariableScope::All);
    let variables = liveness.variables().to_vec();
    let solution = dataflow::solve(func, cfg, &GenKill::new(func, liveness));
    let mut live_in = SecondaryMap::<Block, EntitySet<Var>>::new();
    for &block in cfg.reverse_postorder() {
        live_in[block].extend(solution.before(block).ones().map(|index| variables[index]));
    }
    live_in
}

struct LoopAnalysis<'s> {
    function: &'s FunctionStructure<'s>,
    dominators: &'s Dominators,
    id: Loop,
    /// The instructions of the loop, in reverse postorder.
    insts: Vec<(Position, Inst)>,
    latches: Vec<Block>,
    exit_edges: Vec<[Block; 2]>,
}

impl<'s> LoopAnalysis<'s> {
    fn new(function: &'s FunctionStructure, dominators: &'s Dominators, id: Loop) -> Self {
        let FunctionStructure { func, cfg, loops, .. } = function;
        let mut blocks = loops.blocks(id, cfg);
        blocks.sort_by_key(|&block| cfg.rpo_index(block));
        let (mut insts, mut exit_edges) = (Vec::new(), Vec::new());
        for block in blocks {
            insts.extend(
                func[block].insts.iter().enumerate().map(|(index, &it)| ((block, index), it)),
            );
            let exits = func.successors(block).iter().filter(|&&to| !loops.contains(id, to));
            exit_edges.extend(exits.map(|&to| [block, to]));
        }
        LoopAnalysis {
            function,
            dominators,
            id,
            insts,
            latches: loops.latches(id, cfg).collect(),
            exit_edges,
        }
    }

    /// Whether `block` executes exactly once in each iteration that reaches a back edge.
    fn is_unconditional(&self, block: Block) -> bool {
        self.function.loops.innermost(block) == Some(self.id)
            && self.latches.iter().all(|&latch| self.dominators.dominates(block, latch))
    }

    fn list_positions(&self, op: Op) -> impl DoubleEndedIterator<Item = (Position, Inst)> {
        self.insts.iter().copied().filter(move |&(_, inst)| self.function.func[inst].op == op)
    }

    fn describe_loop(&self, program: &ProgramStructure) -> LoopStructure {
        let func = self.function.func;
        let mut assigned_vars = BTreeSet::new();
        let mut side_effects = SideEffects::default();
        for &(_, inst) in &self.insts {
            assigned_vars.extend(defined_vars(func, inst));
            program.add_side_effects(func, &func[inst], &mut side_effects);
        }
        side_effects.stores_to_any_array |= !side_effects.arrays.is_disjoint(&assigned_vars);
        let precedes_exits =
            |block| self.exit_edges.iter().all(|it| self.dominators.dominates(block, it[0]));
        let mut assertions = self.list_positions(Op::Assert).map(|(position, _)| position);
        let mut structure = LoopStructure {
            id: self.id,
            header: self.function.loops.header(self.id),
            assigned_vars,
            side_effects,
            cut_point: assertions
                .rfind(|&(block, _)| self.is_unconditional(block) && precedes_exits(block)),
            has_assertion: self.list_positions(Op::Assert).next().is_some(),
            counter: None,
        };
        structure.counter = self.find_counter(program, &structure);
        structure
    }

    /// Returns the counter, if the loop has no other state than it and the elements at it.
    fn find_counter(
        &self,
        program: &ProgramStructure,
        structure: &LoopStructure,
    ) -> Option<Counter> {
        let FunctionStructure { func, live_in, .. } = self.function;
        let effects = &structure.side_effects;
        let mut carried =
            structure.assigned_vars.iter().filter(|&&it| live_in[structure.header].contains(it));
        let (&var, None) = (carried.next()?, carried.next()) else { return None };
        let is_storing_call = |&(_, inst): &(Position, Inst)| matches!(func[inst].op, Op::Call(callee) if program.summaries[callee].stores);
        let has_other_effects =
            !effects.globals.is_empty() || effects.stores_to_any_array || effects.allocates;
        if has_other_effects || effects.arrays.len() > 1 || self.insts.iter().any(is_storing_call) {
            return None;
        }
        let mut updates = self.insts.iter().filter(|it| defined_vars(func, it.1).contains(&var));
        let (&(update_position, update), None) = (updates.next()?, updates.next()) else {
            return None;
        };
        let step = match (func[update].op, &func[update].args[..]) {
            (op @ (Op::Add | Op::Sub), &[left, Operand::Const(right)])
                if left.var() == Some(var) && func[right] == Const::Int(1.into()) =>
            {
                if op == Op::Add { 1 } else { -1 }
            }
            _ => return None,
        };
        let stored_array = match effects.arrays.first() {
            Some(&array) => Some((array, self.find_store_offset(var, update_position, step)?)),
            None => None,
        };
        let is_dead_after = self.exit_edges.iter().all(|edge| !live_in[edge[1]].contains(var));
        let is_bound_variable = is_dead_after && stored_array.is_none() && !structure.has_assertion;
        self.is_unconditional(update_position.0).then_some(Counter {
            var,
            step,
            stored_array,
            is_bound_variable,
        })
    }

    /// Returns 0 if every store is at `counter` before its `update`, and `step` if every store is at
    /// `counter` after it.
    fn find_store_offset(&self, counter: Var, update: Position, step: i8) -> Option<i8> {
        let mut offsets = self.list_positions(Op::SetIndex).map(|((block, index), inst)| {
            let is_after = if block == update.0 {
                index > update.1
            } else {
                self.dominators.dominates(update.0, block)
            };
            let is_at_counter = self.function.func[inst].args[1].var() == Some(counter);
            is_at_counter.then_some(if is_after { step } else { 0 })
        });
        let first = offsets.next()?;
        if offsets.all(|offset| offset == first) { first } else { None }
    }

    /// Returns the assertion that ends each iteration, and the operands of the `<` comparisons
    /// before it, if it has the form of a `decreases` clause. The prover checks their meaning.
    fn find_ranking(&self) -> Option<(Inst, Vec<[Operand; 2]>)> {
        let func = self.function.func;
        let ((block, index), assertion) = self.list_positions(Op::Assert).next_back()?;
        let mut insts = func[block].insts[..index].iter().rev().map(|&inst| &func[inst]).peekable();
        insts.peek().filter(|last| matches!(last.op, Op::And | Op::Or))?;
        let tests =
            insts.take_while(|it| matches!(it.op, Op::And | Op::Or | Op::Eq | Op::Lt | Op::Ge));
        let comparisons =
            tests.filter(|it| it.op == Op::Lt && func.type_of(it.args[0]) == Type::Int);
        let components: Vec<_> = comparisons.map(|it| [it.args[0], it.args[1]]).collect();
        (self.is_unconditional(block) && !components.is_empty()).then_some((assertion, components))
    }
}
