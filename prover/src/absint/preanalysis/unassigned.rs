//! The results of the maybe-uninitialised analysis, by instruction and by variable. Only the uses
//! that it reports need a proof obligation.

use imp_analysis::{MaybeUninitUse, Undefinedness, find_maybe_uninit_uses};
use imp_ir::{Cfg, Dominators, Function, Inst, Var};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct MaybeUnassigned {
    uses: FxHashMap<Inst, Vec<Var>>,
    /// The ways in which each variable may be undefined at one of its uses.
    pub variables: FxHashMap<Var, Undefinedness>,
}

impl MaybeUnassigned {
    pub fn new(func: &Function, cfg: &Cfg, dominators: &Dominators) -> MaybeUnassigned {
        let mut result = MaybeUnassigned::default();
        for MaybeUninitUse { inst, var, undefinedness } in
            find_maybe_uninit_uses(func, cfg, dominators)
        {
            *result.variables.entry(var).or_insert(undefinedness) |= undefinedness;
            if undefinedness.intersects(Undefinedness::invalid_for(func[inst].op)) {
                result.uses.entry(inst).or_default().push(var);
            }
        }
        for vars in result.uses.values_mut() {
            vars.sort_unstable();
            vars.dedup();
        }
        result
    }

    /// Returns the operands of `inst` whose use may be undefined behaviour.
    pub fn operands_of(&self, inst: Inst) -> &[Var] {
        self.uses.get(&inst).map_or(&[], |vars| vars)
    }
}
