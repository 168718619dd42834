//! Interprocedural mod/ref analysis of globals and memory. A call preserves the caller's facts about
//! everything that the callee does not modify.

use cranelift_entity::EntityRef;
use fixedbitset::FixedBitSet;
use imp_analysis::CallGraph;
use imp_ir::{Global, Module, Op};

use super::memory_effects::MemoryEffects;
use crate::absint::operand::is_pointer;

/// The globals that a function or its transitive callees may access.
#[derive(Clone)]
pub struct ModRefSet {
    accessed: FixedBitSet,
    modified: FixedBitSet,
    /// Whether the function or a transitive callee contains an `apply`.
    pub has_indirect_call: bool,
    pub memory: MemoryEffects,
}

impl ModRefSet {
    /// Returns the globals that may be read or written.
    pub fn accessed(&self) -> impl Iterator<Item = Global> + '_ {
        self.accessed.ones().map(Global::new)
    }

    /// Returns the globals that may be written.
    pub fn modified(&self) -> impl Iterator<Item = Global> + '_ {
        self.modified.ones().map(Global::new)
    }

    pub fn may_modify(&self, global: Global) -> bool {
        self.modified.contains(global.index())
    }
}

/// Returns the mod/ref set of each function of `module`, indexed by function id. Memory effects
/// are omitted unless `tracks_memory` is set.
pub(super) fn compute_mod_ref_sets(
    module: &Module,
    call_graph: &CallGraph,
    tracks_memory: bool,
) -> Vec<ModRefSet> {
    let no_globals = FixedBitSet::with_capacity(module.globals.len());
    let empty = ModRefSet {
        accessed: no_globals.clone(),
        modified: no_globals,
        has_indirect_call: false,
        memory: MemoryEffects::default(),
    };
    let mut sets = vec![empty.clone(); module.funcs.len()];
    // Callees are visited first, and the functions of a strongly connected component share one set.
    for component in call_graph.components() {
        let mut set = empty.clone();
        for func in component.iter().map(|&id| &module.funcs[id]) {
            set.memory.is_tracked |=
                tracks_memory && func.params.iter().any(|&var| is_pointer(func[var].ty));
            for inst in func.insts() {
                if tracks_memory {
                    set.memory = set.memory.union(MemoryEffects::from_inst(func, inst));
                }
                match func[inst].op {
                    Op::GetGlobal(global) => set.accessed.insert(global.index()),
                    Op::SetGlobal(global) => set.modified.insert(global.index()),
                    Op::Apply | Op::TailApply => set.has_indirect_call = true,
                    Op::Call(callee) | Op::TailCall(callee) => {
                        let callee_set = &sets[callee.index()];
                        set.accessed.union_with(&callee_set.accessed);
                        set.modified.union_with(&callee_set.modified);
                        set.has_indirect_call |= callee_set.has_indirect_call;
                        set.memory = set.memory.union(callee_set.memory);
                    }
                    _ => {}
                }
            }
        }
        if set.has_indirect_call {
            set.modified.insert_range(..);
            if tracks_memory {
                set.memory = MemoryEffects::ALL;
            }
        }
        // The leak checks of `main` need the allocation count, even if it is always 0.
        set.memory.is_tracked |=
            tracks_memory && module.main().is_some_and(|main| component.contains(&main));
        set.accessed.union_with(&set.modified);
        for id in component {
            sets[id.index()] = set.clone();
        }
    }
    sets
}
