//! The iterative dataflow solver, and the textbook analyses that use it.
//!
//! These analyses are dense: they store a fact at the entry and exit of every block, which takes
//! space proportional to blocks times variables. They work on both forms of the IR. In SSA form, a
//! jump defines the parameters of its target.
//!
//! ```
//! use imp_ir::Cfg;
//! use imp_analysis::dataflow::{GenKill, Liveness, VariableScope, solve};
//!
//! let text = "fun @main(a: int, b: int) {\nentry:\n b = a + 1\n print(b)\n return\n}";
//! let module = imp_ir::text::parse(text).unwrap();
//! let func = &module.funcs[module.main().unwrap()];
//!
//! let liveness = GenKill::new(func, Liveness::new(func, VariableScope::All));
//! let solution = solve(func, &Cfg::new(func), &liveness);
//! let live = solution.before(func.entry()).ones().map(|bit| liveness.problem.variables()[bit]);
//! assert_eq!(live.collect::<Vec<_>>(), [func.params[0]]);
//! ```

mod analysis;
mod available;
mod constants;
mod defined;
mod dominance;
mod expressions;
mod gen_kill;
mod liveness;
mod reaching;
mod solver;
#[cfg(test)]
mod tests;
mod variables;
mod very_busy;

pub use analysis::{Analysis, Direction, Edge};
pub use available::AvailableExpressions;
pub use constants::{ConstantPropagation, LatticeValue};
pub use defined::DefinedVariables;
pub use dominance::{DominatorSets, PostDominance, PostDominatorSets};
pub use expressions::{Expr, ExprData, ExprOperand, Expressions};
pub use gen_kill::{BitSet, GenKill, Paths, Problem, Transfer};
pub use liveness::Liveness;
pub use reaching::{Definition, DefinitionSite, ReachingDefinitions, UnfactoredChains};
pub use solver::{Nest, Phase, Solution, Visit, solve, solve_recording};
pub use variables::{VariableScope, defined_vars};
pub use very_busy::VeryBusyExpressions;
