//! The control-flow structure and liveness of the functions of two modules, computed on demand.

use std::cell::OnceCell;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use imp_analysis::dataflow::{
    BitSet, GenKill, Liveness, Nest, Solution, VariableScope, defined_vars, solve,
};
use imp_ir::{
    Block, Cfg, Dominators, Effects, FuncId, Function, Loops, Module, Var,
    strongly_connected_components,
};
use rustc_hash::FxHashMap;

use crate::equivalence::checker::list_call_edges;
use crate::symbolic::{Frame, Machine, ProgramPoint};

/// The position of a program point in a topological order that keeps loops contiguous.
pub(super) type Rank = (usize, usize, FuncId);

pub(super) struct FunctionStructure {
    cfg: Cfg,
    order: Nest,
    /// For each block in a cycle, the order indices of the start and end of its innermost one.
    cycles: SecondaryMap<Block, Option<[usize; 2]>>,
    cycle_depths: SecondaryMap<Block, usize>,
    body_starts: EntitySet<Block>,
    blocks_by_label: FxHashMap<String, Block>,
    live_sets: Solution<BitSet>,
    /// The variable that each element of a live set denotes.
    variables: Vec<Var>,
}

impl FunctionStructure {
    fn new(module: &Module, func: &Function) -> Self {
        let cfg = Cfg::new(func);
        let loops = Loops::new(func, &cfg, &Dominators::new(func, &cfg));
        let order = Nest::new(func, &cfg, &loops);
        let liveness = GenKill::new(func, Liveness::new(func, VariableScope::All));
        let live_sets = solve(func, &cfg, &liveness);
        let to_entry = |&block: &Block| (module.symbols.format_name(func[block].name), block);
        let mut structure = FunctionStructure {
            blocks_by_label: order.order().iter().map(to_entry).collect(),
            variables: liveness.problem.variables().to_vec(),
            cycles: SecondaryMap::new(),
            cycle_depths: SecondaryMap::new(),
            body_starts: EntitySet::new(),
            cfg,
            order,
            live_sets,
        };
        let mut open_cycles: Vec<[usize; 2]> = Vec::new();
        for (index, &block) in structure.order.order().iter().enumerate() {
            open_cycles.retain(|&[_, end]| index <= end);
            open_cycles.extend(structure.order.component_end(index).map(|end| [index, end]));
            structure.cycles[block] = open_cycles.last().copied();
            structure.cycle_depths[block] = open_cycles.len();
        }
        for &block in
            structure.order.order().iter().filter(|&&it| structure.cfg.is_cycle_header(it))
        {
            let body_start = structure.find_body_start(func, block);
            structure.body_starts.insert(body_start);
        }
        structure
    }

    /// Returns the first block after the exit tests at the top of the loop of `header`.
    fn find_body_start(&self, func: &Function, header: Block) -> Block {
        let Some([start, end]) = self.cycles[header] else { return header };
        let is_inside = |block: Block| (start..=end).contains(&self.order.block_index(block));
        let carried = self.list_vars(self.live_sets.before(header));
        let (mut block, mut body_start) = (header, header);
        loop {
            let only_tests = func.body(block).iter().all(|&inst| {
                (Effects::MAY_TRAP | Effects::READS_GLOBAL)
                    .union(Effects::READS_HEAP | Effects::MAY_BE_UNDEFINED)
                    .contains(func.effects(inst))
                    && func[inst].dest.is_none_or(|dest| !carried.contains(&dest))
            });
            let targets = func[func.terminator(block)].op.targets();
            let inside: Vec<Block> = targets.iter().copied().filter(|&it| is_inside(it)).collect();
            match inside[..] {
                [next] if only_tests && !self.cfg.is_cycle_header(next) => block = next,
                _ => return body_start,
            }
            if targets.len() > 1 {
                body_start = block;
            }
        }
    }

    fn list_vars(&self, set: &BitSet) -> Vec<Var> {
        set.ones().map(|index| self.variables[index]).collect()
    }

    fn list_live_vars(&self, func: &Function, block: Block, inst_index: usize) -> Vec<Var> {
        if inst_index == 0 {
            return self.list_vars(self.live_sets.before(block));
        }
        let mut live = self.list_vars(self.live_sets.after(block));
        for &inst in func[block].insts[inst_index..].iter().rev() {
            live.retain(|var| !defined_vars(func, inst).contains(var));
            for var in func[inst].uses() {
                if !live.contains(&var) {
                    live.push(var);
                }
            }
        }
        live
    }
}

pub(in crate::equivalence) struct ModuleStructure<'a> {
    pub module: &'a Module,
    functions: PrimaryMap<FuncId, OnceCell<FunctionStructure>>,
    recursive: EntitySet<FuncId>,
}

impl<'a> ModuleStructure<'a> {
    pub fn new(module: &'a Module) -> Self {
        let calls = list_call_edges(module);
        let components = strongly_connected_components(module.funcs.len(), &calls);
        let mutual = components.into_iter().filter(|members| members.len() > 1).flatten();
        let mut recursive = EntitySet::new();
        for id in mutual.chain(calls.iter().filter(|call| call.0 == call.1).map(|call| call.0)) {
            recursive.insert(id);
        }
        let functions = module.funcs.keys().map(|_| OnceCell::new()).collect();
        ModuleStructure { module, functions, recursive }
    }

    fn function(&self, id: FuncId) -> &FunctionStructure {
        let analyse = || FunctionStructure::new(self.module, &self.module.funcs[id]);
        self.functions[id].get_or_init(analyse)
    }

    pub fn is_recursive(&self, id: FuncId) -> bool {
        self.recursive.contains(id)
    }

    fn is_recursive_entry(&self, point: ProgramPoint) -> bool {
        self.is_recursive(point.func) && point.block == self.module.funcs[point.func].entry()
    }

    /// Whether `point` starts a loop header or a recursive function.
    pub fn is_header(&self, point: ProgramPoint) -> bool {
        point.inst_index == 0
            && (self.function(point.func).cfg.is_cycle_header(point.block)
                || self.is_recursive_entry(point))
    }

    /// Whether `point` starts a loop body or a recursive function.
    pub fn is_body_start(&self, point: ProgramPoint) -> bool {
        point.inst_index == 0
            && (self.function(point.func).body_starts.contains(point.block)
                || self.is_recursive_entry(point))
    }

    pub fn is_join(&self, point: ProgramPoint) -> bool {
        point.inst_index == 0 && self.function(point.func).cfg.predecessors(point.block).len() > 1
            || self.is_header(point)
    }

    /// Returns the number of loops that the frames of `machine` are in.
    pub fn count_enclosing_loops(&self, machine: &Machine) -> usize {
        let points = machine.frames.iter().map(|frame| frame.point);
        points.map(|point| self.function(point.func).cycle_depths[point.block]).sum()
    }

    pub fn format_label(&self, point: ProgramPoint) -> String {
        self.module.symbols.format_name(self.module.funcs[point.func][point.block].name)
    }

    /// The label at `point`, without the number that distinguishes copies of a block.
    pub fn label_stem(&self, point: ProgramPoint) -> &'a str {
        self.module.symbols.text(self.module.funcs[point.func][point.block].name.stem)
    }

    /// Returns the start of the reachable block of function `func` that has `label`.
    pub fn find_label(&self, func: FuncId, label: &str) -> Option<ProgramPoint> {
        let block = *self.function(func).blocks_by_label.get(label)?;
        Some(ProgramPoint { func, block, inst_index: 0 })
    }

    /// Returns the rank of each frame of `machine`.
    pub fn rank_frames(&self, machine: &Machine) -> Vec<Rank> {
        let rank = |&Frame { point, .. }: &Frame| {
            (self.function(point.func).order.block_index(point.block), point.inst_index, point.func)
        };
        machine.frames.iter().map(rank).collect()
    }

    /// Returns a rank that follows the innermost cycle around `point`, and precedes that for any
    /// enclosing cycle.
    pub fn rank_cycle_end(&self, point: ProgramPoint) -> Option<Rank> {
        let [start, end] = match self.function(point.func).cycles[point.block] {
            _ if self.is_recursive_entry(point) => [0, usize::MAX],
            cycle => cycle?,
        };
        Some((end, usize::MAX - start, point.func))
    }

    /// Returns the variables of frame `depth` of `machine` that a later instruction may read.
    pub fn list_live_vars(&self, machine: &Machine, depth: usize) -> Vec<Var> {
        let point = machine.frames[depth].point;
        let (structure, func) = (self.function(point.func), &self.module.funcs[point.func]);
        if machine.exit.is_some() {
            return Vec::new();
        }
        if depth + 1 == machine.frames.len() {
            return structure.list_live_vars(func, point.block, point.inst_index);
        }
        let mut live = structure.list_live_vars(func, point.block, point.inst_index + 1);
        live.retain(|&var| Some(var) != point.inst(self.module).dest);
        live
    }

    /// Drops the dead variables of `machine`.
    pub fn remove_dead_vars(&self, machine: &mut Machine) {
        for depth in 0..machine.frames.len() {
            let live = self.list_live_vars(machine, depth);
            let vars = &mut machine.frames[depth].vars;
            *vars = live.into_iter().filter_map(|var| Some((var, *vars.get(&var)?))).collect();
        }
    }
}
