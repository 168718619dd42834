//! Flow-insensitive chains, for the variables whose exact phis would exceed the step limit.
//!
//! ```text
//! entry:  x = phi(every definition of x)           the summary phi
//! b:      x = phi(summary phi, x on entry)         in each block with an upward-exposed use
//! ```
//!
//! Every definition then reaches every upward-exposed use, through a phi whose operands differ. So
//! a pass keeps the definitions and learns nothing about the value, without a special case.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use imp_ir::{Block, Cfg, CsrMap, Function, Var};

use super::{Chains, Incoming, Value};

impl Chains {
    /// Whether `var` has a phi wherever its definitions meet. If not, one of its values is known to
    /// be current only in the block that defines it.
    #[inline]
    pub fn is_tracked(&self, var: Var) -> bool {
        !self.untracked_vars.contains(var)
    }

    /// Appends the phis of the untracked variables to `phis`.
    pub(super) fn place_untracked_phis(
        &self,
        func: &Function,
        cfg: &Cfg,
        phis: &mut Vec<(Block, Var)>,
    ) {
        if self.untracked_vars.is_empty() {
            return;
        }
        phis.extend(self.untracked_vars.iter().map(|var| (func.entry(), var)));
        let mut last_def_blocks = SecondaryMap::<Var, PackedOption<Block>>::new();
        for &block in &cfg.reverse_postorder()[1..] {
            for data in func[block].insts.iter().map(|&inst| &func[inst]) {
                for var in data.uses().filter(|&var| !self.is_tracked(var)) {
                    if std::mem::replace(&mut last_def_blocks[var], block.into()) != block.into() {
                        phis.push((block, var));
                    }
                }
                if let Some(dest) = data.dest {
                    last_def_blocks[dest] = block.into();
                }
            }
        }
    }

    /// Sets the incoming values of the phis of the untracked variables.
    pub(super) fn link_untracked_phis(&mut self, func: &Function, cfg: &Cfg) {
        if self.untracked_vars.is_empty() {
            return;
        }
        let insts = cfg.reverse_postorder().iter().flat_map(|&block| &func[block].insts);
        let definitions: Vec<_> =
            insts.filter_map(|&inst| Some((func[inst].dest?, Value::Inst(inst)))).collect();
        let definitions = CsrMap::new(func.var_count(), &definitions);
        let mut summary_phis = SecondaryMap::<Var, Option<Value>>::new();
        // The phis of the entry block come first.
        for (phi, data) in &mut self.phis {
            if !self.untracked_vars.contains(data.var) {
                continue;
            }
            let first = self.incoming_values.len() as u32;
            match summary_phis[data.var] {
                Some(summary_phi) => self.incoming_values.push(summary_phi),
                None => {
                    summary_phis[data.var] = Some(Value::Phi(phi));
                    self.incoming_values.extend(&definitions[data.var]);
                }
            }
            self.incoming_values.push(Value::Entry(data.var));
            data.incoming = Incoming::Untracked(first, self.incoming_values.len() as u32);
        }
    }
}
