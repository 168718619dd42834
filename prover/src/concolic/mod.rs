//! Concolic search for inputs that make a program fail or loop forever, or that distinguish two
//! programs ([`DifferenceSearch`]).
//!
//! Tracing an execution yields its path condition: linear constraints on the input. Negating one
//! constraint and solving produces an input that takes a different path, which is traced in turn.
//! Random inputs cover non-linear arithmetic. The search is heuristic, so every counterexample is
//! confirmed on the reference interpreter. Work is counted, not timed, so results are
//! deterministic.
//!
//! ```
//! use imp_prover::concolic::{Target, Violation, find_counterexamples};
//!
//! let text = "fun @main(x: int) {\nentry:\n y = 2 * x\n p = y != 146842\n assert(p)\n return\n}";
//! let module = imp_ir::text::parse(text).unwrap();
//! let func = module.main().unwrap();
//! let block = module.funcs[func].entry();
//! let assertion = module.funcs[func][block].insts[2];
//! let violation = Violation { func, inst: assertion, unassigned_var: None };
//!
//! let targets = [Target::Failure { block, violation }];
//! let found = find_counterexamples(&module, &targets, &|_, _| true).counterexamples;
//! assert_eq!(found[0].as_ref().unwrap().input.to_run_args(&module), ["x=73421"]);
//! ```
//!
//! Each module depends only on those in its own or an earlier row:
//!
//! | Module | Purpose |
//! |---|---|
//! | `symbolic` | The encoding of values as symbolic expressions |
//! | `input`, `slice`, `replay` | Test inputs, and their execution on the reference interpreter |
//! | `path`, `static_info`, `tracer` | Concolic execution of one input |
//! | `distance` | The distance from each condition to the nearest target |
//! | `input_generation`, `factorisation` | New inputs from a traced path |
//! | `product` | The conjunction of the paths of two programs |
//! | `worklist`, `fitness`, `validator`, `search` | The search strategy and its main loop |
//! | `counterexample_search`, `difference_search` | Its two objectives |

mod counterexample_search;
mod difference_search;
mod distance;
mod factorisation;
mod fitness;
mod input;
mod input_generation;
mod path;
mod product;
mod replay;
mod search;
mod slice;
mod static_info;
mod symbolic;
mod tracer;
mod validator;
mod worklist;

use imp_ir::{Block, FuncId, Inst, Module, Var};

pub use difference_search::{Candidate, DifferenceSearch, TestResult};
pub use input::TestInput;
pub(crate) use input::{InputStreams, is_scalar};
pub(crate) use replay::get_current_site;
pub(crate) use symbolic::{decode_const, encode_const};
pub(crate) use validator::find_repeated_state;

/// The maximum number of executed instructions in a counterexample.
const MAX_EXECUTION_STEPS: u64 = 25_000_000;

/// A run-time error or undefined behaviour at one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Violation {
    /// The function that contains the instruction.
    pub func: FuncId,
    /// The instruction.
    pub inst: Inst,
    /// The operand that is unassigned or `undef`, or `None` if the operation itself fails.
    pub unassigned_var: Option<Var>,
}

/// A behaviour for which the search tries to find an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The execution terminates with `violation`.
    Failure {
        /// The block that contains the instruction.
        block: Block,
        /// The instruction, and how it fails.
        violation: Violation,
    },
    /// The execution repeats a state in a loop, and so never terminates.
    Nontermination {
        /// The function that contains the loop.
        func: FuncId,
        /// The loop header.
        header: Block,
    },
    /// The execution recurses indefinitely. No state repeats, so the search can only report
    /// [long executions](SearchResult::long_executions).
    InfiniteRecursion(FuncId),
}

/// An input on which the reference interpreter exhibited a [`Target`].
#[derive(Clone, Debug)]
pub struct Counterexample {
    /// The input.
    pub input: TestInput,
    /// The run-time error, or a description of the repeated state.
    pub message: String,
}

/// The result of [`find_counterexamples`].
#[derive(Clone, Debug)]
pub struct SearchResult {
    /// The counterexample for each target, in the same order.
    pub counterexamples: Vec<Option<Counterexample>>,
    /// Inputs on which tracing reached a limit, so that the execution may be infinite.
    pub long_executions: Vec<TestInput>,
}

/// Searches for a counterexample for each of `targets`.
///
/// The search does not try to enter blocks for which `is_reachable` returns `false`.
pub fn find_counterexamples(
    module: &Module,
    targets: &[Target],
    is_reachable: &dyn Fn(FuncId, Block) -> bool,
) -> SearchResult {
    match TestInput::default_for(module) {
        Some(first_input) if !targets.is_empty() => {
            counterexample_search::search_for_targets(module, targets, is_reachable, &first_input)
        }
        _ => {
            SearchResult { counterexamples: vec![None; targets.len()], long_executions: Vec::new() }
        }
    }
}
