//! Basic-block execution counts.

use cranelift_entity::EntityRef;
use imp_ir::{Block, FuncId, Module};

/// The number of times that a run entered each basic block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// For each function, the index in `counts` of its first block.
    counter_offsets: Vec<usize>,
    /// One counter per block, grouped by function. Empty if profiling is disabled.
    pub(crate) counts: Vec<u64>,
}

impl Profile {
    pub(crate) fn new(module: &Module) -> Profile {
        let counter_offsets = Profile::compute_counter_offsets(module);
        Profile { counts: vec![0; counter_offsets[module.funcs.len()]], counter_offsets }
    }

    /// Returns the index of each function's first counter, followed by the total counter count.
    pub(crate) fn compute_counter_offsets(module: &Module) -> Vec<usize> {
        let mut offsets = vec![0];
        for (id, func) in &module.funcs {
            offsets.push(offsets[id.index()] + func.block_count());
        }
        offsets
    }

    /// Returns the execution count of `block` in `func`.
    pub fn count(&self, func: FuncId, block: Block) -> u64 {
        self.counts[self.counter_offsets[func.index()] + block.index()]
    }

    /// Increments the counter of `block` in `func`, if profiling is enabled.
    pub(crate) fn record_block_entry(&mut self, func: FuncId, block: Block) {
        if let Some(offset) = self.counter_offsets.get(func.index()) {
            self.counts[offset + block.index()] += 1;
        }
    }
}
