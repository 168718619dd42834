//! Whole-program abstract interpretation, which computes invariants that hold on every execution.
//!
//! ```
//! use imp_prover::absint::{Options, ProofStatus, analyse};
//!
//! let text = "fun @main(x: int) {\nentry:\n y = 2 * x\n y = y + 1\n q = 7 / y\n return\n}";
//! let result = analyse(&imp_ir::text::parse(text).unwrap(), &Options::default());
//! assert_eq!(result.obligations[0].status, ProofStatus::Proved);
//! assert_eq!(result.obligations[0].invariant, "y ≡ 1 (mod 2)");
//! ```
//!
//! Each module depends only on those in its own or an earlier row:
//!
//! | Module | Purpose |
//! |---|---|
//! | `budget`, `obligation` | The work budget; the properties to prove |
//! | `numeric`, `operand` | The numeric domain, and IR operands as its expressions |
//! | `memory` | Bounds, initialisation and liveness of allocations, as ghost variables |
//! | `partition_key`, `partition` | Trace partitioning: bounded disjunctions of abstract states |
//! | `preanalysis` | Liveness, widening thresholds, mod/ref sets, pointer origins and proof goals |
//! | `memory_summary`, `summary`, `transfer` | Function summaries; the transfer functions |
//! | `contexts` | The context-sensitive interprocedural fixpoint |
//! | `result`, `formatter`, `export` | The computed invariants, as text and as constraints |
//! | `termination` | Ranking functions for loops and recursion |
//! | `prove`, `table` | The entry points [`analyse`] and [`compute_invariant_table`] |

mod budget;
mod contexts;
mod export;
mod formatter;
mod memory;
mod memory_summary;
mod numeric;
mod obligation;
mod operand;
mod partition;
mod partition_key;
mod preanalysis;
mod prove;
mod result;
mod summary;
mod table;
mod termination;
mod transfer;

use imp_ir::Module;

pub(crate) use export::{LinearInvariant, Relation};
pub use obligation::{Obligation, ObligationKind, ProofStatus, TerminationObligation};
pub use prove::analyse;
pub use result::{AnalysisResult, Variable};
pub use table::{BlockFacts, BlockVisit, Extrapolation, InvariantTable, compute_invariant_table};

/// A numeric abstract domain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Domain {
    /// Whether each variable may be negative, zero or positive.
    Signs,
    /// A lower and an upper bound for each variable.
    Intervals,
    /// The residue of each variable modulo a constant.
    Congruences,
    /// The reduced product of the other domains and convex polyhedra, with trace partitioning.
    #[default]
    Relations,
}

/// How far widening relaxes a bound that is not stable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Widening {
    /// To the next of −1, 0, 1 and the comparisons in the function, and then to infinity.
    #[default]
    Thresholds,
    /// Directly to infinity (Cousot and Cousot, 1977).
    Standard,
}

/// The precision and cost settings of the analysis.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The abstract domain.
    pub domain: Domain,
    /// The widening operator.
    pub widening: Widening,
    /// The maximum call-string length: how many of the most recent call sites distinguish the
    /// calling contexts of a function.
    pub max_call_string_length: usize,
    /// The number of work units after which the analysis reduces its precision.
    pub budget: u64,
    /// Whether to search for ranking functions.
    pub termination: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            domain: Domain::default(),
            widening: Widening::default(),
            max_call_string_length: 2,
            budget: 40_000_000,
            termination: false,
        }
    }
}

impl Options {
    /// Returns the budget scaled to the size of `module`, so that a small program finishes quickly.
    fn scale_budget(&self, module: &Module) -> u64 {
        self.budget.min(self.budget / 100 + self.budget / 5_000 * module.size() as u64)
    }
}
