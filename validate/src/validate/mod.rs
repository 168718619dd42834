//! Translation validation by differential testing: runs two programs on the same inputs, and
//! compares their behaviour.
//!
//! A [`Baseline`] generates inputs for the original program, guided by block coverage, and records
//! its behaviour on each. Any number of other programs can then be compared with it. If those
//! inputs show no difference, a concolic search on both programs solves for more.
//! `docs/validation.md` defines the verdicts.

mod baseline;
mod behaviour;
mod compare;
mod difference;
mod engines;
mod harness;
mod interpreter;
mod library;
mod limits;
mod magnitude;
mod minimise;
mod nontermination;
mod portable_inputs;
mod report;
mod search_settings;
mod signature;
mod solved_inputs;
mod test_case;

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use imp_interp::{Input, Limits};
use imp_ir::Module;

pub use baseline::Baseline;
pub use behaviour::{Behaviour, MismatchKind};
pub use difference::Difference;
pub use engines::EngineMismatch;
pub use interpreter::{InterpreterMismatch, InterpreterRun, InterpreterStatus};
pub use library::{compare_libraries, find_library_mismatch};
pub use limits::clamp_memory_limit;
pub use signature::find_signature_mismatch;

/// The default of [`Options::random_input_count`].
const DEFAULT_RANDOM_INPUT_COUNT: usize = 64;

/// The inputs and resource limits of a validation.
#[derive(Clone, Debug)]
pub struct Options {
    /// The user's inputs, which are tested first.
    pub user_inputs: Vec<Input>,
    /// The seed of the input generator.
    pub seed: u64,
    /// The number of random inputs to generate. Up to as many again are boundary values of the
    /// program's comparisons, and up to seven times as many are tried to cover unreached blocks.
    pub random_input_count: usize,
    /// The limits for a user input. Generated inputs run under reduced limits.
    pub limits: Limits,
    /// Whether to repeat every run on the reference interpreter, and not only mismatching runs.
    pub cross_check_engines: bool,
    /// The budget of the concolic search for inputs that sampling missed.
    pub search_effort: SearchEffort,
}

/// The budget of the concolic search for an input that distinguishes two programs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SearchEffort {
    /// No search: inputs are only sampled.
    Off,
    /// A few milliseconds of work. There is no search if [`Options::random_input_count`] is below
    /// its default, as in fuzzing and reduction.
    #[default]
    Normal,
    /// A budget proportional to [`Options::random_input_count`], by default 25 times the normal
    /// one. The search continues after every branch outcome is covered.
    Full,
}

impl Default for Options {
    fn default() -> Options {
        let limits = Limits {
            steps: limits::DEFAULT_STEPS,
            work: limits::WORK_PER_STEP * limits::DEFAULT_STEPS,
            depth: 1_000_000,
            ..Limits::default()
        };
        Options {
            user_inputs: Vec::new(),
            seed: 0,
            random_input_count: DEFAULT_RANDOM_INPUT_COUNT,
            limits,
            cross_check_engines: false,
            search_effort: SearchEffort::Normal,
        }
    }
}

/// Which changes of behaviour count as a difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComparisonMode {
    /// Every change.
    Strict,
    /// Every change except the removal of a run-time error, which textbook dead-code elimination
    /// causes. Removing a failed `assert` or a `fail` still counts.
    MayRemoveErrors,
}

/// The conclusion of comparing two programs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No mismatch: both programs ran to completion on some input, and no input distinguished
    /// them. This is evidence from testing, not a proof of equivalence.
    Same,
    /// An input distinguishes the programs, as confirmed on the reference interpreter.
    Differs(Box<Difference>),
    /// There was no input on which both ran to completion. Their partial outputs matched.
    Inconclusive,
}

/// A verdict, and the evidence for it.
#[derive(Clone, Debug)]
pub struct Validation {
    /// The verdict.
    pub verdict: Verdict,
    /// The number of inputs that were tested.
    pub input_count: usize,
    /// The number of inputs on which both programs ran to completion.
    pub completed_input_count: usize,
    /// The number of the original's blocks reached by runs that were compared to their end.
    pub covered_block_count: usize,
    /// The number of blocks in the original.
    pub block_count: usize,
    /// Whether no matching run printed anything, so that only exit statuses were compared.
    pub has_no_output: bool,
    /// The dynamic instruction counts of the two programs.
    pub executed: Option<InstructionCounts>,
    /// A run-time error that the other program removes, under [`ComparisonMode::MayRemoveErrors`].
    pub removed_error: Option<Box<Difference>>,
    /// The cause of the first partial comparison, which an inconclusive verdict reports.
    inconclusive_reason: Option<String>,
    /// The causes of all partial comparisons.
    cutoffs: BTreeSet<Cutoff>,
    /// The blocks that `covered_block_count` counts, numbered as in [`Baseline`].
    covered: FixedBitSet,
}

impl Validation {
    /// Returns the inconclusive verdict for `original` if, because of `reason`, no run was compared.
    pub(crate) fn without_runs(original: &Module, reason: String) -> Validation {
        let block_count = original.funcs.values().map(|func| func.layout.len()).sum();
        Validation { inconclusive_reason: Some(reason), ..Validation::new(0, block_count) }
    }

    /// Returns the state before the first of `input_count` runs is compared.
    fn new(input_count: usize, block_count: usize) -> Validation {
        Validation {
            verdict: Verdict::Inconclusive,
            input_count,
            completed_input_count: 0,
            covered_block_count: 0,
            block_count,
            has_no_output: true,
            executed: None,
            removed_error: None,
            inconclusive_reason: None,
            cutoffs: BTreeSet::new(),
            covered: FixedBitSet::new(),
        }
    }
}

/// What ended the comparison of two runs before both had run to completion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Cutoff {
    ResourceLimit,
    FailedAssume,
    UndefinedBehaviour,
    RemovedError,
    /// A trap, after which an external interpreter need not agree.
    Trap,
}

/// Dynamic instruction counts: on the first user input on which both programs ran to completion,
/// or else summed over all the inputs on which they did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct InstructionCounts {
    /// The count of the original.
    pub before: u64,
    /// The count of the other program.
    pub after: u64,
    /// Whether the counts are those of a user input.
    #[serde(rename = "on_given")]
    pub is_user_input: bool,
}
