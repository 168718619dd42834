//! Caches the analyses of a function, and invalidates them when it changes.

use std::cell::OnceCell;

use cranelift_entity::SecondaryMap;
use imp_ir::{Block, Cfg, Dominators, Effects, Function, Inst, Loops};

use crate::chains::Chains;
use crate::control_dependence::ControlDependence;
use crate::effects::{CallEffects, compute_effects};
use crate::frequency::estimate_block_frequencies;
use crate::memory::MemoryAccesses;
use crate::ranges::Ranges;

/// What a pass changed in a function, which determines the analyses that are preserved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Nothing changed.
    #[default]
    None,
    /// Instructions were rewritten through [`Chains`], which is therefore still valid.
    Operands,
    /// Instructions or block parameters were added, edited, moved or deleted. The CFG is unchanged.
    Instructions,
    /// Anything may have changed, including blocks and edges.
    Cfg,
}

impl Change {
    /// Returns `self` if `condition` holds, and otherwise [`Change::None`].
    pub fn when(self, condition: bool) -> Change {
        if condition { self } else { Change::None }
    }
}

impl std::ops::BitOrAssign for Change {
    fn bitor_assign(&mut self, other: Change) {
        *self = other.max(*self);
    }
}

/// The cached analyses of one function, each computed on its first query.
#[derive(Default)]
pub struct AnalysisCache {
    cfg: OnceCell<Cfg>,
    dominators: OnceCell<Dominators>,
    loops: OnceCell<Loops>,
    control_dependence: OnceCell<ControlDependence>,
    frequencies: OnceCell<SecondaryMap<Block, f64>>,
    chains: OnceCell<Chains>,
    ranges: OnceCell<Ranges>,
    memory: OnceCell<Option<MemoryAccesses>>,
}

impl AnalysisCache {
    /// The control-flow graph.
    pub fn cfg(&self, func: &Function) -> &Cfg {
        self.cfg.get_or_init(|| Cfg::new(func))
    }

    /// The dominator tree.
    pub fn dominators(&self, func: &Function) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(func, self.cfg(func)))
    }

    /// The natural loops.
    pub fn loops(&self, func: &Function) -> &Loops {
        self.loops.get_or_init(|| Loops::new(func, self.cfg(func), self.dominators(func)))
    }

    /// The use-def chains.
    pub fn chains(&self, func: &Function) -> &Chains {
        self.chains
            .get_or_init(|| Chains::in_linear_time(func, self.cfg(func), self.dominators(func)))
    }

    /// Discards the analyses that `change` does not preserve.
    pub fn invalidate(&mut self, change: Change) {
        match change {
            Change::None => {}
            Change::Operands => {
                self.ranges.take();
                self.memory.take();
            }
            Change::Instructions => {
                self.chains.take();
                self.ranges.take();
                self.memory.take();
            }
            Change::Cfg => *self = AnalysisCache::default(),
        }
    }

    /// Whether the cached CFG still matches `func`. If not, a pass under-reported its change.
    pub fn is_cfg_current(&self, func: &Function) -> bool {
        self.cfg.get().is_none_or(|cached| {
            let recomputed = Cfg::new(func);
            let has_same_predecessors =
                |&block| cached.predecessors(block) == recomputed.predecessors(block);
            cached.reverse_postorder() == recomputed.reverse_postorder()
                && recomputed.reverse_postorder().iter().all(has_same_predecessors)
        })
    }
}

/// Computes the analyses of one function on demand.
#[derive(Clone, Copy)]
pub struct AnalysisContext<'a> {
    /// The function's cache.
    pub analyses: &'a AnalysisCache,
    /// The inferred side effects of each callee.
    pub call_effects: &'a CallEffects,
}

impl<'a> AnalysisContext<'a> {
    /// The control-flow graph.
    pub fn cfg(&self, func: &Function) -> &'a Cfg {
        self.analyses.cfg(func)
    }

    /// The dominator tree.
    pub fn dominators(&self, func: &Function) -> &'a Dominators {
        self.analyses.dominators(func)
    }

    /// The natural loops.
    pub fn loops(&self, func: &Function) -> &'a Loops {
        self.analyses.loops(func)
    }

    /// The use-def chains: the definition that reaches each use.
    pub fn chains(&self, func: &Function) -> &'a Chains {
        self.analyses.chains(func)
    }

    /// The post-dominator tree, and the branches that determine whether each block executes.
    pub fn control_dependence(&self, func: &Function) -> &'a ControlDependence {
        self.analyses
            .control_dependence
            .get_or_init(|| ControlDependence::new(func, self.cfg(func)))
    }

    /// The estimated execution count of each block, per call of the function.
    pub fn frequencies(&self, func: &Function) -> &'a SecondaryMap<Block, f64> {
        self.analyses
            .frequencies
            .get_or_init(|| estimate_block_frequencies(func, self.cfg(func), self.loops(func)))
    }

    /// The value ranges of a function in SSA form.
    pub fn ranges(&self, func: &Function) -> &'a Ranges {
        let compute =
            || Ranges::new(func, self.cfg(func), self.dominators(func), self.chains(func));
        self.analyses.ranges.get_or_init(compute)
    }

    /// The memory accesses of a function in SSA form, or `None` if it has no direct ones.
    pub fn memory(&self, func: &Function) -> Option<&'a MemoryAccesses> {
        let compute =
            || MemoryAccesses::new(func, self.cfg(func), || self.chains(func), self.call_effects);
        self.analyses.memory.get_or_init(compute).as_ref()
    }

    /// Returns the side effects of `inst`, refined by its constant operands and its callee.
    #[inline]
    pub fn effects(&self, func: &Function, inst: Inst) -> Effects {
        compute_effects(func, inst, self.call_effects)
    }
}
