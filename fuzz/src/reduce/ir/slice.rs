//! Static backward slicing over data dependences (Weiser, "Program Slicing", 1981). Every reachable
//! terminator is kept, so control dependences are not needed.
//!
//! The reducer does not use the `dce` pass, which may be the pass under test. That pass also must
//! keep every side effect and delete all dead code, whereas a slice keeps exactly the given roots
//! and their dependences.

use cranelift_entity::EntityRef;
use imp_analysis::UnionFind;
use imp_ir::{Block, FuncId, Function, Inst, InstData, Module, Op, Type, Var};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::reduce::trace::InstRef;

/// Returns roots whose slice is the whole of `module`: its side effects and its dead code.
pub(super) fn find_roots(module: &Module) -> FxHashSet<InstRef> {
    let mut roots = FxHashSet::default();
    for (func_id, func) in &module.funcs {
        let pointer_classes = PointerClasses::new(func);
        for inst in func.insts() {
            let is_root = match func[inst].op {
                Op::Store | Op::Free => pointer_classes.writes_non_local_memory(&func[inst]),
                op => !op.is_terminator() && !op.effects().is_removable_if_unused(),
            };
            if is_root {
                roots.insert(InstRef::new(func_id, inst));
            }
        }
    }
    let slice = compute_slice(module, &roots);
    for (func_id, func) in &module.funcs {
        let insts = func.insts().map(|inst| InstRef::new(func_id, inst));
        roots.extend(insts.filter(|inst_ref| !slice.contains(inst_ref)));
    }
    roots
}

/// Deletes all code outside the slice of `roots`. An unreachable block, or a function that `main`
/// does not use, is kept only if one of the roots is its terminator.
pub(in crate::reduce) fn retain_slice(module: &mut Module, roots: &FxHashSet<InstRef>) {
    let slice = compute_slice(module, roots);
    let mut live_funcs = FxHashSet::default();
    for (func_id, func) in &mut module.funcs {
        let is_live = |inst| slice.contains(&InstRef::new(func_id, inst));
        let mut layout = std::mem::take(&mut func.layout);
        layout.retain(|&block| is_live(func.terminator(block)));
        if !layout.is_empty() {
            live_funcs.insert(func_id);
        }
        func.layout = layout;
        func.retain_insts(|inst, _| is_live(inst));
    }
    module.retain_funcs(|func_id| live_funcs.contains(&func_id));
}

/// Returns the slice of `roots` in `main`, in every function that has a terminator in `roots`, and
/// in the functions that the slice references.
fn compute_slice(module: &Module, roots: &FxHashSet<InstRef>) -> FxHashSet<InstRef> {
    let is_root = |func_id, inst| roots.contains(&InstRef::new(func_id, inst));
    let mut worklist: Vec<FuncId> = module.main().into_iter().collect();
    for (func_id, func) in &module.funcs {
        if func.layout.iter().any(|&block| is_root(func_id, func.terminator(block))) {
            worklist.push(func_id);
        }
    }
    let mut slice = FxHashSet::default();
    let mut visited = FxHashSet::default();
    while let Some(func_id) = worklist.pop() {
        if !visited.insert(func_id) {
            continue;
        }
        let func = &module.funcs[func_id];
        for inst in FunctionSlicer::new(func, |inst| is_root(func_id, inst)).compute_slice() {
            slice.insert(InstRef::new(func_id, inst));
            if let Some(callee) = func[inst].op.callee() {
                worklist.push(callee);
            }
        }
    }
    slice
}

/// A use of a variable, and its reaching definition if that is earlier in the same block.
type VarUse = (Var, Option<Inst>);

/// The data dependences in the live blocks of a function: those reachable from the entry or from a
/// block whose terminator is a root.
struct FunctionSlicer<'f> {
    func: &'f Function,
    /// The roots and terminators in the live blocks.
    roots: Vec<Inst>,
    predecessors: FxHashMap<Block, Vec<Block>>,
    /// The last definition of each variable in each block.
    last_definitions: FxHashMap<(Block, Var), Inst>,
    /// The block and the uses of each instruction.
    uses: FxHashMap<Inst, (Block, Vec<VarUse>)>,
}

impl<'f> FunctionSlicer<'f> {
    fn new(func: &'f Function, is_root: impl Fn(Inst) -> bool) -> FunctionSlicer<'f> {
        let mut roots = Vec::new();
        let mut predecessors: FxHashMap<Block, Vec<Block>> = FxHashMap::default();
        let mut last_definitions = FxHashMap::default();
        let mut uses = FxHashMap::default();
        let mut worklist = vec![func.entry()];
        worklist.extend(func.layout.iter().filter(|&&block| is_root(func.terminator(block))));
        while let Some(block) = worklist.pop() {
            let is_visited = uses.contains_key(&func.terminator(block));
            if is_visited {
                continue;
            }
            for &inst in &func[block].insts {
                let data = &func[inst];
                let inst_uses =
                    data.uses().map(|var| (var, last_definitions.get(&(block, var)).copied()));
                uses.insert(inst, (block, inst_uses.collect()));
                if let Some(dest) = data.dest {
                    last_definitions.insert((block, dest), inst);
                }
                if is_root(inst) || data.op.is_terminator() {
                    roots.push(inst);
                }
            }
            for &successor in func.successors(block) {
                predecessors.entry(successor).or_default().push(block);
                worklist.push(successor);
            }
        }
        FunctionSlicer { func, roots, predecessors, last_definitions, uses }
    }

    /// Returns the roots and their transitive dependences, through variables and through memory.
    fn compute_slice(mut self) -> FxHashSet<Inst> {
        let mut pointer_classes = PointerClasses::new(self.func);
        let mut worklist = std::mem::take(&mut self.roots);
        let mut slice = FxHashSet::default();
        let mut live_in = FxHashSet::default();
        while let Some(inst) = worklist.pop() {
            let Some((block, uses)) = self.uses.get(&inst) else { continue };
            if !slice.insert(inst) {
                continue;
            }
            for &(var, local_definition) in uses {
                worklist.extend(pointer_classes.take_writes(var));
                match local_definition {
                    Some(definition) => worklist.push(definition),
                    None => {
                        self.find_reaching_definitions(*block, var, &mut live_in, &mut worklist)
                    }
                }
            }
        }
        slice
    }

    /// Appends to `definitions` the definitions of `var` that reach the start of `block`. `live_in`
    /// records the pairs of block and variable already searched, which are skipped.
    fn find_reaching_definitions(
        &self,
        block: Block,
        var: Var,
        live_in: &mut FxHashSet<(Block, Var)>,
        definitions: &mut Vec<Inst>,
    ) {
        let mut worklist = vec![block];
        while let Some(block) = worklist.pop() {
            if !live_in.insert((block, var)) {
                continue;
            }
            for &predecessor in self.predecessors.get(&block).into_iter().flatten() {
                match self.last_definitions.get(&(predecessor, var)) {
                    Some(&definition) => definitions.push(definition),
                    None => worklist.push(predecessor),
                }
            }
        }
    }
}

/// A flow-insensitive partition of a function's pointers: two are in one class if one is derived
/// from the other. A slice that uses a pointer includes every `store` and `free` of its class, so
/// an allocation is kept or deleted as a whole and never leaks.
#[derive(Default)]
struct PointerClasses {
    /// The leader of each variable's class, indexed by variable.
    leaders: Vec<Var>,
    /// The `store` and `free` instructions of each class, by leader.
    writes: FxHashMap<Var, Vec<Inst>>,
    /// The leaders of the classes with a pointer that does not come from a local `alloc`.
    non_local_leaders: FxHashSet<Var>,
}

impl PointerClasses {
    fn new(func: &Function) -> PointerClasses {
        let mut union_find = UnionFind::new(func.var_count());
        let mut non_local_vars = func.params.clone();
        for inst in func.insts() {
            let data = &func[inst];
            let Some(dest) = data.dest.filter(|&dest| matches!(func[dest].ty, Type::Ptr(_))) else {
                continue;
            };
            match (data.op, data.uses().next()) {
                (Op::Copy | Op::PtrAdd, Some(source)) => union_find.merge_classes(source, dest),
                (Op::Alloc, _) => {}
                _ => non_local_vars.push(dest),
            }
        }
        let mut classes =
            PointerClasses { leaders: union_find.into_leaders(), ..PointerClasses::default() };
        classes.non_local_leaders =
            non_local_vars.into_iter().map(|var| classes.find_leader(var)).collect();
        for inst in func.insts().filter(|&inst| matches!(func[inst].op, Op::Store | Op::Free)) {
            if let Some(pointer) = func[inst].args[0].var() {
                classes.writes.entry(classes.find_leader(pointer)).or_default().push(inst);
            }
        }
        classes
    }

    fn find_leader(&self, var: Var) -> Var {
        self.leaders[var.index()]
    }

    /// Returns whether `write`, a `store` or `free`, may access memory from another function.
    fn writes_non_local_memory(&self, write: &InstData) -> bool {
        let pointer = write.args[0].var();
        pointer.is_none_or(|pointer| self.non_local_leaders.contains(&self.find_leader(pointer)))
    }

    /// Removes and returns the `store` and `free` instructions of the class of `pointer`.
    fn take_writes(&mut self, pointer: Var) -> Vec<Inst> {
        self.writes.remove(&self.find_leader(pointer)).unwrap_or_default()
    }
}
