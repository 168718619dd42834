//! The variables that an analysis tracks, and those that an instruction defines.

use cranelift_entity::EntitySet;
use imp_ir::{Function, Inst, Op, Var};

/// The set of variables that an analysis tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableScope {
    /// Every variable.
    All,
    /// The variables that are not temporaries.
    Named,
}

impl VariableScope {
    /// Whether `var` is in scope.
    pub fn includes(self, func: &Function, var: Var) -> bool {
        self == VariableScope::All || !func[var].name.is_temporary()
    }

    /// The variables in scope that `func` mentions, in the order of their ids.
    pub fn collect_variables(self, func: &Function) -> Vec<Var> {
        let mut mentioned = EntitySet::new();
        mentioned.extend(func.params.iter().copied());
        for inst in func.insts() {
            mentioned.extend(func[inst].uses().chain(defined_vars(func, inst).iter().copied()));
        }
        func.vars().filter(|&var| mentioned.contains(var) && self.includes(func, var)).collect()
    }
}

/// The variables that `inst` defines: its destination or, for a jump, its target's parameters.
pub fn defined_vars(func: &Function, inst: Inst) -> &[Var] {
    match func[inst].op {
        Op::Jump(target) => &func[target].params,
        _ => func[inst].dest.as_slice(),
    }
}
