//! The result of the analysis, and queries on its invariants.

use imp_ir::{Block, FuncId, Global, Inst, Var};

use super::contexts::ModuleSolution;
use super::numeric::{AbstractState, Dim};
use super::obligation::{Obligation, ProofStatus, TerminationObligation};

/// The proof obligations of a module, and the invariants that were computed to prove them.
pub struct AnalysisResult {
    /// The safety obligations, in layout order.
    pub obligations: Vec<Obligation>,
    /// An obligation for each loop and recursive function, if
    /// [`Options::termination`](super::Options::termination) is set.
    pub termination: Vec<TerminationObligation>,
    /// Whether the budget was exceeded, and so may be the reason that an obligation is unknown.
    pub over_budget: bool,
    /// Each attempt is sound independently of the others.
    pub(super) attempts: Vec<Attempt>,
}

/// One analysis of the whole module, with one partitioning strategy.
pub(super) struct Attempt {
    pub solutions: ModuleSolution,
}

impl Attempt {
    /// Returns states whose union contains every concrete state at the entry of `block`.
    pub fn states_at_block(
        &self,
        func: FuncId,
        block: Block,
    ) -> impl Iterator<Item = &AbstractState> + Clone {
        let solutions = self.solutions[func].iter();
        solutions.flat_map(move |solution| solution.block_states.before(block).states())
    }

    /// Returns states whose union contains every concrete state before `inst`, which must be a call
    /// or have a proof goal.
    pub fn states_at_inst(
        &self,
        func: FuncId,
        inst: Inst,
    ) -> impl Iterator<Item = &AbstractState> + Clone {
        let solutions = self.solutions[func].iter();
        let partitioned = solutions.filter_map(move |solution| solution.inst_states.get(&inst));
        partitioned.flat_map(|partitioned| partitioned.states())
    }
}

/// A local or global variable. Its numeric value is its integer, 0 or 1 for a boolean, the code
/// point of a character, or the length of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    /// A variable of the current function.
    Local(Var),
    /// A global variable.
    Global(Global),
}

impl AnalysisResult {
    /// Returns whether every obligation is proved or unreachable.
    pub fn is_fully_proved(&self) -> bool {
        self.obligations.iter().all(|obligation| obligation.status != ProofStatus::Unknown)
            && self.termination.iter().all(|obligation| obligation.status != ProofStatus::Unknown)
    }

    /// Returns whether a more precise attempt may prove an obligation that is still unknown.
    pub(super) fn is_refinable(&self) -> bool {
        let mut modelled =
            self.obligations.iter().filter(|obligation| obligation.kind.is_modelled());
        modelled.any(|obligation| obligation.status == ProofStatus::Unknown)
            || self.termination.iter().any(|obligation| obligation.status == ProofStatus::Unknown)
    }

    /// Returns whether some execution may reach `block` of `func`.
    pub fn is_reachable(&self, func: FuncId, block: Block) -> bool {
        self.attempts.iter().all(|attempt| attempt.states_at_block(func, block).next().is_some())
    }

    /// Returns whether the invariant at the entry of `block` is consistent with the numeric values
    /// `value_of`, which returns `None` for a variable that may have any value.
    pub fn is_consistent_with(
        &self,
        func: FuncId,
        block: Block,
        value_of: impl Fn(Variable) -> Option<i128>,
    ) -> bool {
        let point = |dim| match dim {
            Dim::Var(var) => value_of(Variable::Local(var)),
            Dim::Global(global) => value_of(Variable::Global(global)),
            _ => None,
        };
        self.attempts.iter().all(|attempt| {
            attempt.states_at_block(func, block).any(|state| state.is_consistent_with(point))
        })
    }
}
