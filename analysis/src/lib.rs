//! The program analyses of imp-opt. None of them edits the IR, except that [`Chains`] offers
//! operand rewrites which keep it up to date.
//!
//! The analyses at the top level are sparse and take near-linear time. Passes query them through an
//! [`AnalysisContext`], which caches them. [`dataflow`] has the iterative solver and the dense
//! textbook analyses.
//!
//! ```
//! use imp_analysis::{Chains, Value};
//! use imp_ir::{Cfg, Dominators};
//!
//! let text = "fun @main() {\nentry:\n x = 1\n x = 2\n print(x)\n return\n}";
//! let module = imp_ir::text::parse(text).unwrap();
//! let func = &module.funcs[module.main().unwrap()];
//! let cfg = Cfg::new(func);
//! let chains = Chains::new(func, &cfg, &Dominators::new(func, &cfg));
//!
//! let insts: Vec<_> = func.insts().collect();
//! assert_eq!(chains.arg(func, insts[2], 0), Value::Inst(insts[1]));
//! ```
#![forbid(unsafe_code)]

mod cache;
mod call_graph;
mod chains;
mod conditional_inputs;
mod control_dependence;
mod current_definitions;
pub mod dataflow;
mod effects;
mod expression;
mod frequency;
mod induction;
mod interval;
pub mod linear;
mod maybe_uninit;
pub mod memory;
mod memory_dependence;
mod misspelled_inputs;
mod parallel_copy;
mod path_exploration;
mod phi_placement;
mod ranges;
mod summary;
mod termination;
mod undo_log;
mod union_find;

pub use cache::{AnalysisCache, AnalysisContext, Change};
pub use call_graph::{CallGraph, CallSite};
pub use chains::{Chains, Phi, Value, ValueMap};
pub use conditional_inputs::find_conditionally_assigned_inputs;
pub use control_dependence::ControlDependence;
pub use current_definitions::CurrentDefinitions;
pub use effects::CallEffects;
pub use expression::{ExpressionTable, is_repeatable, is_same_expression};
pub use frequency::estimate_block_frequencies;
pub use induction::{ExitCondition, InductionVariables, Term, TermData, Terms};
pub use interval::{Interval, OrderingSet};
pub use maybe_uninit::{MaybeUninitUse, Undefinedness, find_maybe_uninit_uses};
pub use memory_dependence::{AvailableValue, MemoryDependence};
pub use misspelled_inputs::{MisspelledInput, find_misspelled_inputs};
pub use parallel_copy::{CopySource, sequentialize_parallel_copy};
pub use path_exploration::{ExplorationOrder, LivePoint, PathExplorer};
pub use phi_placement::{PhiPlacement, PhiSelection, compute_phi_step_limit};
pub use ranges::Ranges;
pub use summary::FunctionSummary;
pub use termination::{loops_terminate, recursion_terminates};
pub use undo_log::UndoLog;
pub use union_find::UnionFind;
