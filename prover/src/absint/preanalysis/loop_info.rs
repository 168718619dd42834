//! What a loop uses, modifies and compares.

use imp_analysis::dataflow::defined_vars;
use imp_ir::{Block, Inst};

use super::FunctionInfo;
use super::memory_effects::to_definition_key;
use crate::absint::numeric::{Dim, Field, Ghost, LinearExpr, WideningHints};
use crate::absint::operand::is_wrapping;

/// The maximum number of comparisons that are considered as predicates of one loop.
const MAX_LOOP_PREDICATES: usize = 16;

/// A WTO component: the blocks with indices `header_index..=last_index`.
pub(in crate::absint) struct LoopInfo<'a> {
    pub(super) info: &'a FunctionInfo<'a>,
    pub header_index: usize,
    pub last_index: usize,
}

impl LoopInfo<'_> {
    pub fn blocks(&self) -> &[Block] {
        &self.info.wto.order()[self.header_index..=self.last_index]
    }

    fn insts(&self) -> impl Iterator<Item = Inst> + '_ {
        self.blocks().iter().flat_map(|&block| &self.info.func[block].insts).copied()
    }

    /// Returns the comparisons that influence the loop's control flow: first those inside the loop
    /// on dimensions that it modifies, then nearby ones on loop-invariant dimensions that it uses.
    pub fn collect_predicates(&self) -> Vec<&LinearExpr> {
        let FunctionInfo { thresholds, liveness, .. } = self.info;
        let mut inside = Vec::new();
        for dim in self.collect_modified_dims() {
            inside.extend(thresholds.find_within(dim, self.header_index, self.last_index));
        }
        inside.sort_by_key(|threshold| threshold.block_index);
        let invariant_dims = self.used_dims().filter(|&dim| !self.may_modify(dim));
        let nearby = invariant_dims.flat_map(|dim| thresholds.find_near(dim, self.header_index));
        let candidates = inside.into_iter().map(|threshold| &threshold.expr).chain(nearby);
        let candidates =
            candidates.filter(|expr| expr.dims().all(|dim| liveness.is_non_local(dim)));
        let mut predicates = Vec::new();
        for expr in candidates.take(MAX_LOOP_PREDICATES) {
            if !predicates.contains(&expr) {
                predicates.push(expr);
            }
        }
        predicates
    }

    /// Returns the variable of each use in the loop, with duplicates.
    pub fn used_dims(&self) -> impl Iterator<Item = Dim> + '_ {
        self.insts().flat_map(|inst| self.info.func[inst].uses()).map(Dim::Var)
    }

    /// Returns the sorted dimensions that the loop may assign.
    pub fn collect_modified_dims(&self) -> Vec<Dim> {
        let FunctionInfo { func, mod_ref, .. } = self.info;
        let mut dims: Vec<_> = mod_ref.modified().map(Dim::Global).collect();
        let defs = self.insts().flat_map(|inst| defined_vars(func, inst));
        dims.extend(defs.map(|&var| Dim::Var(var)));
        dims.sort_unstable();
        dims.dedup();
        dims
    }

    /// Returns whether the loop may define one of the objects of `ghost`.
    pub fn may_redefine(&self, ghost: Ghost) -> bool {
        ghost.objects().any(|object| self.has_definition(object.field(Field::Length)))
    }

    fn has_definition(&self, dim: Dim) -> bool {
        self.info.def_blocks.get(&dim).is_some_and(|indices| {
            let first = indices.partition_point(|&index| index < self.header_index);
            indices.get(first).is_some_and(|&index| index <= self.last_index)
        })
    }
}

impl WideningHints for LoopInfo<'_> {
    fn may_modify(&self, dim: Dim) -> bool {
        match dim {
            Dim::Global(global) => self.info.mod_ref.may_modify(global),
            Dim::Ghost(ghost) => {
                self.may_redefine(ghost) || self.has_definition(to_definition_key(ghost))
            }
            _ => self.has_definition(dim),
        }
    }

    fn may_wrap(&self, dim: Dim) -> bool {
        is_wrapping(self.info.type_of(dim))
    }

    fn collect_thresholds(&self, dim: Dim) -> Vec<LinearExpr> {
        self.info.thresholds.find_near(dim, self.header_index).cloned().collect()
    }
}
