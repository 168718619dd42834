//! A summary of the definitions and uses of each variable of a function.

use std::ops::Index;

use cranelift_entity::{EntityRef, EntitySet};
use imp_analysis::find_maybe_uninit_uses;
use imp_ir::{Block, Cfg, ConstId, Dominators, Form, Function, Op, Operand, Var};

/// The summary of one variable.
#[derive(Clone, Copy, Default)]
pub(super) struct VarUsage {
    /// The last scanned block that defines the variable.
    last_defining_block: Option<Block>,
    pub has_multiple_defs: bool,
    /// Whether the variable is a parameter or is defined in the entry block.
    is_defined_in_entry: bool,
    /// Whether some use follows neither a definition in its own block nor one in the entry block.
    has_exposed_use: bool,
    /// The constant that every definition copies, if there is one.
    pub constant: Option<ConstId>,
}

/// The summaries of all variables of a function, indexed by [`Var`].
pub(super) struct FunctionUsage {
    vars: Vec<VarUsage>,
    /// The variables that may be unassigned or `undef` at one of their uses. Only these get an
    /// initialisation flag and run-time checks, so an over-approximation affects only performance.
    pub maybe_uninit_vars: EntitySet<Var>,
}

impl FunctionUsage {
    pub fn new(func: &Function) -> FunctionUsage {
        let mut vars = vec![VarUsage::default(); func.var_count()];
        let mut has_undef = false;
        for &block in &func.layout {
            let is_entry = block == func.entry();
            let params = if is_entry { &func.params[..] } else { &func[block].params };
            for &param in params {
                vars[param.index()].record_def(block, is_entry, None);
            }
            for data in func[block].insts.iter().map(|&inst| &func[inst]) {
                for var in data.uses() {
                    vars[var.index()].record_use(block);
                }
                let Some(dest) = data.dest else { continue };
                let constant = match (data.op, &data.args[..]) {
                    (Op::Copy, &[Operand::Const(id)]) => Some(id),
                    _ => None,
                };
                vars[dest.index()].record_def(block, is_entry, constant);
                has_undef |= data.op == Op::Undef;
            }
        }
        // In SSA form, a definition dominates all of its uses.
        let is_candidate = |var: &Var| {
            has_undef || (func.form == Form::NonSsa && vars[var.index()].has_exposed_use)
        };
        let mut candidates = EntitySet::new();
        candidates.extend(func.vars().filter(is_candidate));
        FunctionUsage { maybe_uninit_vars: find_maybe_uninit_vars(func, candidates), vars }
    }
}

impl VarUsage {
    fn record_use(&mut self, block: Block) {
        self.has_exposed_use |=
            !self.is_defined_in_entry && self.last_defining_block != Some(block);
    }

    fn record_def(&mut self, block: Block, is_entry: bool, constant: Option<ConstId>) {
        self.has_multiple_defs = self.last_defining_block.replace(block).is_some();
        self.constant = constant.filter(|&id| !self.has_multiple_defs || self.constant == Some(id));
        self.is_defined_in_entry |= is_entry;
    }
}

/// Returns the variables of `func` that may be unassigned or `undef` at one of their uses. There are
/// none if `candidates`, a superset of them, is empty.
fn find_maybe_uninit_vars(func: &Function, candidates: EntitySet<Var>) -> EntitySet<Var> {
    if candidates.is_empty() {
        return candidates;
    }
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(func, &cfg);
    let mut vars = EntitySet::new();
    vars.extend(find_maybe_uninit_uses(func, &cfg, &dominators).iter().map(|operand| operand.var));
    vars
}

impl Index<Var> for FunctionUsage {
    type Output = VarUsage;

    fn index(&self, var: Var) -> &VarUsage {
        &self.vars[var.index()]
    }
}
