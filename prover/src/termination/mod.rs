//! Proves termination with multiphase and piecewise ranking functions, and refutes it with recurrent
//! sets.
//!
//! Both methods work on the *paths* of a loop or recursion: the linear relations between its
//! variables at one loop header or function entry and at the next. Each method guesses a
//! certificate, and accepts it only after the integer solver has verified it on every path.
//!
//! Each module depends only on those in its own or an earlier row:
//!
//! | Module | Purpose |
//! |---|---|
//! | `solver`, `linear_program` | Integer queries; linear programming |
//! | `relevance`, `region` | The blocks, locations and variables of a goal |
//! | `transition`, `paths` | Symbolic execution between locations |
//! | `predicates` | Candidate invariants and case splits |
//! | `graph`, `refinement`, `ranking`, `proof` | Proofs of termination |
//! | `trial`, `trial_generator`, `recurrent_set`, `refutation` | Proofs of non-termination |

mod graph;
mod linear_program;
mod paths;
mod predicates;
mod proof;
mod ranking;
mod recurrent_set;
mod refinement;
mod refutation;
mod region;
mod relevance;
mod solver;
mod transition;
mod trial;
mod trial_generator;

use imp_ir::Module;

pub(crate) use region::Goal;

use crate::absint::AnalysisResult;
use crate::concolic::{Counterexample, TestInput};
use crate::presburger::Budget;
use region::{Program, Region};
use solver::Solver;

pub(crate) struct TerminationProver<'a> {
    program: Program<'a>,
}

impl<'a> TerminationProver<'a> {
    pub fn new(module: &'a Module, analysis: &'a AnalysisResult) -> Self {
        TerminationProver { program: Program::new(module, analysis) }
    }

    /// Returns the components of a ranking function for `goal`.
    pub fn prove(&self, goal: Goal, budget: &mut Budget) -> Option<Vec<String>> {
        let region = Region::new(&self.program, goal, budget)?;
        proof::prove_termination(&region, &mut Solver { budget })
    }

    /// Returns an input on which `goal` does not terminate. `long_executions` are tried first.
    pub fn refute(
        &self,
        goal: Goal,
        long_executions: &[TestInput],
        budget: &mut Budget,
    ) -> Option<Counterexample> {
        let region = Region::new(&self.program, goal, budget)?;
        refutation::refute_termination(&region, long_executions, &mut Solver { budget })
    }
}
