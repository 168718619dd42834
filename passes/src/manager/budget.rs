//! The limits on code growth and on iteration, which together bound compile time.

use imp_ir::Span;
use rustc_hash::FxHashSet;

/// Maximum number of iterations of a fixpoint. A function that still changes in the last one is not
/// optimised further until the outermost enclosing fixpoint ends, so nesting does not multiply
/// this.
pub(super) const MAX_ITERATIONS: usize = 100;

/// The growth that the size limit allows even for a program of a few instructions.
const MIN_SIZE_INCREASE: usize = 10;

/// Returns how many instructions passes may duplicate in a module of `inst_count` instructions.
/// The ratio falls as the module grows, since compile time matters most for large modules.
pub(super) fn compute_growth_budget(inst_count: usize) -> usize {
    (inst_count + inst_count / 2).clamp(150, 2_000) + inst_count / 16
}

/// A cap on the code-growth budget, from the pass that has it as a parameter onwards. A
/// stricter limit compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SizeLimit {
    /// The module may grow to a third more than its size at the start of the pipeline.
    Relative,
    /// No pass may duplicate code.
    NoGrowth,
}

impl SizeLimit {
    pub const ALL: [SizeLimit; 2] = [SizeLimit::Relative, SizeLimit::NoGrowth];

    /// The suffix of the pass's name, as in `unroll<size-limit>`.
    pub fn parameter(self) -> &'static str {
        match self {
            SizeLimit::Relative => "<size-limit>",
            SizeLimit::NoGrowth => "<no-growth>",
        }
    }

    /// Returns the size up to which passes may grow a module that entered the pipeline with
    /// `initial_size` instructions.
    pub(super) fn compute_max_size(self, initial_size: usize) -> usize {
        match self {
            SizeLimit::Relative => initial_size + initial_size / 3 + MIN_SIZE_INCREASE,
            SizeLimit::NoGrowth => 0,
        }
    }
}

/// The work that partial evaluation has done in this run of the pipeline.
#[derive(Default)]
pub(crate) struct EvaluationBudget {
    pub consumed_steps: usize,
    /// The starts of failed evaluations that are too expensive to retry. Unlike an instruction id,
    /// a span is stable when code is moved or cloned.
    pub failed_starts: FxHashSet<Span>,
}
