//! Syntactic pre-analyses, computed once and shared by all calling contexts and attempts.
//!
//! A *block index* is the index of a block in the function's weak topological order (WTO).

mod goals;
mod liveness;
mod loop_info;
mod memory_effects;
mod mod_ref;
mod objects;
mod thresholds;
mod unassigned;

use cranelift_entity::{EntityRef, SecondaryMap};
use imp_analysis::dataflow::{Nest, defined_vars};
use imp_analysis::{CallGraph, FunctionSummary};
use imp_ir::{Block, Cfg, Dominators, FuncId, Function, Inst, Loops, Module, Op, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::numeric::{Dim, Field, Object};
use super::operand::{is_numeric, is_pointer};
pub(super) use goals::ProofGoal;
use goals::{LeakChecks, collect_goals};
use liveness::Liveness;
pub(super) use loop_info::LoopInfo;
use memory_effects::collect_ghost_definitions;
pub(super) use memory_effects::{MemoryEffects, find_escaping_operands};
use mod_ref::{ModRefSet, compute_mod_ref_sets};
use objects::Objects;
use thresholds::Thresholds;
use unassigned::MaybeUnassigned;

pub(super) struct ModuleInfo<'a> {
    pub module: &'a Module,
    pub call_graph: CallGraph,
    functions: Vec<FunctionInfo<'a>>,
}

impl<'a> ModuleInfo<'a> {
    /// Pre-analyses `module`. If `keep_source_vars`, source variables are always live, so facts
    /// about them are kept after their last use, and memory is not modelled.
    pub fn new(module: &'a Module, keep_source_vars: bool) -> ModuleInfo<'a> {
        let summaries: Vec<_> = module.funcs.keys().map(|_| FunctionSummary::default()).collect();
        let call_graph =
            CallGraph::new(module, |id| summaries[id.index()].calls(&module.funcs[id]));
        let allocates = |func: &Function| func.insts().any(|inst| func[inst].op == Op::Alloc);
        let may_leak = module.funcs.values().any(allocates);
        let outermost = find_outermost_functions(module, &call_graph);

        let mut functions = Vec::new();
        let mod_ref_sets = compute_mod_ref_sets(module, &call_graph, may_leak && !keep_source_vars);
        for id in module.funcs.keys() {
            let at_return = may_leak && outermost.contains(&id);
            let has_direct_caller = !call_graph.calls_to(id).is_empty();
            let is_called = has_direct_caller || call_graph.is_address_taken(id);
            let is_program_entry = module.main() == Some(id) && !is_called;
            let leak_checks = LeakChecks { at_halt: may_leak, at_return, is_program_entry };
            functions.push(FunctionInfo::new(
                module,
                id,
                &mod_ref_sets,
                leak_checks,
                has_direct_caller,
                keep_source_vars,
            ));
        }
        ModuleInfo { module, call_graph, functions }
    }

    pub fn function(&self, id: FuncId) -> &FunctionInfo<'a> {
        &self.functions[id.index()]
    }

    pub fn functions(&self) -> &[FunctionInfo<'a>] {
        &self.functions
    }

    pub fn inst_count(&self) -> usize {
        self.module.funcs.values().map(Function::inst_count).sum()
    }

    /// Returns whether `a` and `b` are in the same strongly connected component of the call graph.
    pub fn is_same_scc(&self, a: FuncId, b: FuncId) -> bool {
        self.call_graph.component_leader(a) == self.call_graph.component_leader(b)
    }
}

/// Returns the functions whose `return` may exit the program: `main` and its transitive tail
/// callees.
fn find_outermost_functions(module: &Module, call_graph: &CallGraph) -> FxHashSet<FuncId> {
    let mut outermost = FxHashSet::default();
    let mut worklist = Vec::from_iter(module.main());
    let mut indirect_callees = module.funcs.keys().filter(|&id| call_graph.is_address_taken(id));
    while let Some(id) = worklist.pop() {
        if !outermost.insert(id) {
            continue;
        }
        let func = &module.funcs[id];
        for &block in &func.layout {
            match func[func.terminator(block)].op {
                Op::TailCall(callee) => worklist.push(callee),
                Op::TailApply => worklist.extend(&mut indirect_callees),
                _ => {}
            }
        }
    }
    outermost
}

pub(super) struct FunctionInfo<'a> {
    pub module: &'a Module,
    pub id: FuncId,
    pub func: &'a Function,
    pub wto: Nest,
    pub mod_ref: ModRefSet,
    pub maybe_unassigned: MaybeUnassigned,
    pub goals: Vec<ProofGoal>,
    pub liveness: Liveness,
    pub thresholds: Thresholds,
    pub objects: Objects,
    /// Whether the function is the callee of a direct call, and so needs a summary.
    pub has_direct_caller: bool,
    /// Whether every cycle of the CFG is entered only through its header.
    pub is_reducible: bool,
    /// The nearest loop header that dominates each block.
    pub dominating_header: SecondaryMap<Block, Option<Block>>,
    pub insts: SecondaryMap<Inst, InstInfo>,
    /// The block index of each definition of each variable and ghost variable, sorted.
    def_blocks: FxHashMap<Dim, Vec<usize>>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct InstInfo {
    pub block_index: usize,
    /// The block index of the header of the innermost enclosing loop, or 0 if there is none.
    pub header_index: usize,
    pub has_goal: bool,
}

/// A parameter of a function, or a global that it may access.
#[derive(Clone, Copy)]
pub(super) struct FunctionInput {
    /// The dimension of its value on function entry.
    pub entry: Dim,
    /// The dimension of its current value.
    pub current: Dim,
}

impl<'a> FunctionInfo<'a> {
    fn new(
        module: &'a Module,
        id: FuncId,
        mod_ref_sets: &[ModRefSet],
        leak_checks: LeakChecks,
        has_direct_caller: bool,
        keep_source_vars: bool,
    ) -> FunctionInfo<'a> {
        let func = &module.funcs[id];
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(func, &cfg);
        let loops = Loops::new(func, &cfg, &dominators);
        let wto = Nest::new(func, &cfg, &loops);
        let maybe_unassigned = MaybeUnassigned::new(func, &cfg, &dominators);
        let goals = collect_goals(func, &maybe_unassigned, leak_checks);
        let def_blocks = collect_def_blocks(func, &wto);

        let mut always_live = Vec::new();
        if keep_source_vars {
            always_live.extend(func.vars().filter(|&var| !func[var].name.is_temporary()));
        }
        if has_direct_caller {
            // A parameter that is never reassigned provides its entry value to the summary.
            let params = func.params.iter();
            always_live.extend(params.filter(|&&var| !def_blocks.contains_key(&Dim::Var(var))));
        }
        let liveness = Liveness::new(func, &cfg, &goals, &always_live);
        let mut info = FunctionInfo {
            thresholds: Thresholds::new(func, &wto, &liveness, &def_blocks),
            is_reducible: is_reducible(func, &wto, &dominators),
            dominating_header: find_dominating_headers(&wto, &dominators),
            insts: collect_inst_info(func, &wto, &loops, &goals),
            module,
            id,
            func,
            wto,
            mod_ref: mod_ref_sets[id.index()].clone(),
            objects: Objects::default(),
            maybe_unassigned,
            goals,
            liveness,
            has_direct_caller,
            def_blocks,
        };
        if info.tracks_memory() {
            info.analyse_pointers(mod_ref_sets);
        }
        info
    }

    /// Computes the objects, the definitions of their ghost variables, and those of each goal.
    fn analyse_pointers(&mut self, mod_ref_sets: &[ModRefSet]) {
        let func = self.func;
        self.objects = Objects::new(func, &self.wto, &self.liveness);
        let get_effects = |inst: Inst| match func[inst].op {
            Op::Call(callee) | Op::TailCall(callee) => mod_ref_sets[callee.index()].memory,
            Op::Apply | Op::TailApply => MemoryEffects::ALL,
            _ => MemoryEffects::from_inst(func, inst),
        };
        for (dim, index) in collect_ghost_definitions(func, &self.wto, &self.objects, get_effects) {
            self.def_blocks.entry(dim).or_default().push(index);
        }
        for goal in &mut self.goals {
            goal.set_object(self.objects.of_operand(goal.inst, 0));
        }
    }

    /// Returns whether pointers and allocations are modelled in this function.
    pub fn tracks_memory(&self) -> bool {
        self.mod_ref.memory.is_tracked
    }

    /// Returns whether values of `ty` have a dimension in this function.
    pub fn has_dimension(&self, ty: Type) -> bool {
        is_numeric(ty) || is_pointer(ty) && self.tracks_memory()
    }

    /// Returns whether the function or a callee may initialise an element through `object`.
    pub fn may_initialise(&self, object: Object) -> bool {
        self.def_blocks.contains_key(&object.field(Field::PrefixEnd))
    }

    /// Returns the numeric inputs.
    pub fn inputs(&self) -> impl Iterator<Item = FunctionInput> + '_ {
        self.inputs_with_offsets().filter(|input| is_numeric(self.type_of(input.current)))
    }

    /// Returns the numeric inputs, and the pointer inputs, whose dimensions are their offsets.
    pub fn inputs_with_offsets(&self) -> impl Iterator<Item = FunctionInput> + '_ {
        let params = (0..).zip(&self.func.params).map(|(index, &var)| FunctionInput {
            entry: Dim::Argument(index),
            current: Dim::Var(var),
        });
        let globals = self.mod_ref.accessed().map(|global| FunctionInput {
            entry: Dim::OldGlobal(global),
            current: Dim::Global(global),
        });
        params.chain(globals).filter(|input| self.has_dimension(self.type_of(input.current)))
    }

    /// Returns the dimension that has the entry value of `input` throughout the function. This is
    /// `input.current` if the function never modifies it.
    pub fn entry_value_dim(&self, input: FunctionInput) -> Dim {
        let is_modified = match input.current {
            Dim::Global(global) => self.mod_ref.may_modify(global),
            dim => self.def_blocks.contains_key(&dim),
        };
        if is_modified { input.entry } else { input.current }
    }

    pub fn type_of(&self, dim: Dim) -> Type {
        match dim {
            Dim::Var(var) | Dim::OldVar(var) => self.func[var].ty,
            Dim::Global(global) | Dim::OldGlobal(global) => self.module.globals[global].ty,
            Dim::Argument(index) => self.func[self.func.params[index as usize]].ty,
            Dim::Result | Dim::Scratch(_) => Type::Int,
            Dim::Ghost(_) | Dim::OldGhost(_) => Type::I64,
        }
    }

    /// Returns whether `block` is the head of a WTO component.
    pub fn is_loop_header(&self, block: Block) -> bool {
        self.wto.component_end(self.wto.block_index(block)).is_some()
    }

    /// Returns the loop whose header is `header`.
    pub fn loop_at(&self, header: Block) -> LoopInfo<'_> {
        let header_index = self.wto.block_index(header);
        let last_index = self.wto.component_end(header_index).expect("`header` is a loop header");
        LoopInfo { info: self, header_index, last_index }
    }
}

fn collect_def_blocks(func: &Function, wto: &Nest) -> FxHashMap<Dim, Vec<usize>> {
    let mut def_blocks = FxHashMap::<Dim, Vec<usize>>::default();
    for (block_index, &block) in wto.order().iter().enumerate() {
        for &var in func[block].insts.iter().flat_map(|&inst| defined_vars(func, inst)) {
            def_blocks.entry(Dim::Var(var)).or_default().push(block_index);
        }
    }
    def_blocks
}

fn collect_inst_info(
    func: &Function,
    wto: &Nest,
    loops: &Loops,
    goals: &[ProofGoal],
) -> SecondaryMap<Inst, InstInfo> {
    let mut insts = SecondaryMap::<Inst, InstInfo>::new();
    for (block_index, &block) in wto.order().iter().enumerate() {
        let header_index = loops.innermost(block).map_or(0, |id| wto.block_index(loops.header(id)));
        for &inst in &func[block].insts {
            insts[inst] = InstInfo { block_index, header_index, has_goal: false };
        }
    }
    for goal in goals {
        insts[goal.inst].has_goal = true;
    }
    insts
}

fn find_dominating_headers(
    wto: &Nest,
    dominators: &Dominators,
) -> SecondaryMap<Block, Option<Block>> {
    let mut headers = SecondaryMap::new();
    for (block_index, &block) in wto.order().iter().enumerate() {
        headers[block] = match wto.component_end(block_index) {
            Some(_) => Some(block),
            None => dominators.idom(block).and_then(|parent| headers[parent]),
        };
    }
    headers
}

/// Returns whether the target of every retreating edge dominates its source.
fn is_reducible(func: &Function, wto: &Nest, dominators: &Dominators) -> bool {
    wto.order().iter().enumerate().all(|(block_index, &block)| {
        let mut successors = func.successors(block).iter();
        successors.all(|&to| wto.block_index(to) > block_index || dominators.dominates(to, block))
    })
}
