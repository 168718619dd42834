//! Live variables: those that some path uses before it redefines them.
//!
//! ```text
//! out[b] = ∪ in[s] over the successors s      in[b] = gen[b] ∪ (out[b] − kill[b])
//! ```

use cranelift_entity::SecondaryMap;
use imp_ir::{Function, Inst, Var};

use super::{BitSet, Direction, Paths, Problem, Transfer, VariableScope, defined_vars};

/// The liveness problem. Its sets contain indices into [`Liveness::variables`].
#[derive(Debug)]
pub struct Liveness<'a> {
    func: &'a Function,
    variables: Vec<Var>,
    var_indices: SecondaryMap<Var, Option<usize>>,
    live_at_exit: BitSet,
}

impl<'a> Liveness<'a> {
    /// Creates the problem for the variables of `func` that are in `scope`.
    pub fn new(func: &'a Function, scope: VariableScope) -> Self {
        let variables = scope.collect_variables(func);
        let mut var_indices = SecondaryMap::new();
        for (index, &var) in variables.iter().enumerate() {
            var_indices[var] = Some(index);
        }
        let live_at_exit = BitSet::with_capacity(variables.len());
        Liveness { func, variables, var_indices, live_at_exit }
    }

    /// Makes `var` live at the function's exits, where no variable is by default.
    pub fn set_live_at_exit(&mut self, var: Var) {
        self.live_at_exit.extend(self.var_indices[var]);
    }

    /// The variable that each set element denotes.
    pub fn variables(&self) -> &[Var] {
        &self.variables
    }
}

impl Problem for Liveness<'_> {
    const DIRECTION: Direction = Direction::Backward;
    const PATHS: Paths = Paths::Any;

    fn size(&self) -> usize {
        self.variables.len()
    }

    fn boundary(&self) -> BitSet {
        self.live_at_exit.clone()
    }

    fn effect(&self, inst: Inst, transfer: &mut Transfer) {
        for index in defined_vars(self.func, inst).iter().filter_map(|&var| self.var_indices[var]) {
            transfer.kill(index);
        }
        for index in self.func[inst].uses().filter_map(|var| self.var_indices[var]) {
            transfer.generate(index);
        }
    }
}
