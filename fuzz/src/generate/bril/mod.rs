//! A random generator of Bril text. Four invariants exclude undefined behaviour and bound the
//! execution time.
//!
//! - A variable has one type, and is read only where every feasible path has assigned it.
//! - Loop counters, and other variables that safety depends on, are *read-only*: no random
//!   statement assigns them. A function calls only earlier functions, or recurses on a decreasing
//!   depth parameter.
//! - The generator tracks the initialised elements that each pointer may access. They stay
//!   allocated until the function returns.
//! - Code that may trap or loop forever (see `traps`) is limited by a budget, and is triggered by
//!   few inputs.
//!
//! Nearly every value is printed before it is overwritten or leaves scope, so that a
//! miscompilation is observable.

mod boundary_tests;
mod branches;
mod calls;
mod collision_tests;
mod distribution;
mod extensions;
mod features;
mod functions;
mod loops;
mod memory;
mod names;
mod patterns;
mod scope;
mod statements;
mod syntax;
#[cfg(test)]
mod tests;
mod traps;
mod values;

use std::fmt::{self, Display, Write};

use fastrand::Rng;

use super::random::RngExt;
use calls::FunctionInfo;
use distribution::Distribution;
pub use features::Feature;
use features::SwarmConfig;
use names::{NameStyle, StyleSampler};
use scope::Binding;
use syntax::{Label, Ty, Var};

/// Maximum estimated dynamic instruction count of one loop or call, over all iterations of the
/// enclosing loops.
const MAX_STATEMENT_COST: usize = 600;

/// The size of a generated Bril program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramSize {
    /// One function and its callees: about a hundred instructions.
    Small,
    /// Up to twelve small programs in one, with boundary-value tests. This amortises the start-up
    /// cost of an external pass.
    Packed,
}

/// Generates the Bril program of `seed`, using only `features`. The program has no undefined
/// behaviour on any input. It may trap or loop forever on a few inputs.
pub fn bril(seed: u64, features: &[Feature], size: ProgramSize) -> String {
    let mut rng = Rng::with_seed(seed);
    let config = SwarmConfig::new(&mut rng, features);
    let distribution = Distribution::new(&mut rng, &config);
    let mut generator = BrilGenerator {
        rng,
        config,
        distribution,
        name_styles: StyleSampler::new(seed),
        output: String::new(),
        callees: Vec::new(),
        function_count: 0,
        trap_budget: 0,
        function: FunctionState::default(),
    };
    match size {
        ProgramSize::Small => generator.emit_small_program(),
        ProgramSize::Packed => generator.emit_packed_program(),
    }
    generator.output
}

struct BrilGenerator {
    rng: Rng,
    config: SwarmConfig,
    distribution: Distribution,
    name_styles: StyleSampler,
    output: String,
    /// The functions that the current test unit may call.
    callees: Vec<FunctionInfo>,
    /// The number of functions declared so far, excluding `main`.
    function_count: usize,
    /// The number of potential traps and infinite loops that may still be emitted.
    trap_budget: usize,
    function: FunctionState,
}

/// The state of the function being generated, at the current insertion point.
#[derive(Default)]
struct FunctionState {
    params: Vec<Var>,
    return_type: Option<Ty>,
    /// The variables that are definitely assigned.
    scope: Vec<Binding>,
    /// Variables that have left the scope, whose names may be reused.
    reusable_vars: Vec<Var>,
    /// The binary operations emitted so far, from which redundant computations are drawn.
    operations: Vec<(&'static str, Var, Var)>,
    /// The allocations that every return must free, or `None` if no allocation may stay live
    /// beyond one statement.
    allocations: Option<Vec<Var>>,
    /// The `continue` and `break` targets of each enclosing loop.
    loop_targets: Vec<[Label; 2]>,
    /// Whether `print` is suppressed, so that some loops and functions have no side effects.
    suppress_output: bool,
    /// The number of enclosing branches and loops.
    nesting_depth: usize,
    /// An upper bound on how often the insertion point executes per call.
    execution_count: usize,
    /// An upper bound on the dynamic instruction count of the code emitted so far, per call.
    cost: usize,
    var_style: NameStyle,
    label_style: NameStyle,
    var_count: u16,
    label_count: u16,
    inst_count: usize,
    /// The `inst_count` from which no further compound statement is started.
    target_inst_count: usize,
}

impl BrilGenerator {
    fn write_text(&mut self, text: fmt::Arguments) {
        self.output.write_fmt(text).expect("writing to a `String` cannot fail");
    }

    fn emit_inst(&mut self, inst: impl Display) {
        self.write_text(format_args!("  {inst};\n"));
        self.function.inst_count += 1;
        self.function.cost += self.function.execution_count;
    }

    fn create_labels<const N: usize>(&mut self) -> [Label; N] {
        std::array::from_fn(|_| {
            self.function.label_count += 1;
            Label { index: self.function.label_count, style: self.function.label_style }
        })
    }

    fn emit_label(&mut self, label: Label) {
        self.write_text(format_args!("{label}:\n"));
    }

    /// Ends the current block with a jump or a fallthrough to `label`, and starts that block.
    fn enter_block(&mut self, label: Label) {
        if !self.rng.flip_coin(self.distribution.fallthrough_percent) {
            self.emit_jump(label);
        }
        self.emit_label(label);
    }

    fn emit_jump(&mut self, target: Label) {
        self.emit_inst(format_args!("jmp {target}"));
    }

    fn emit_branch(&mut self, condition: Var, if_true: Label, if_false: Label) {
        self.emit_inst(format_args!("br {condition} {if_true} {if_false}"));
    }

    fn is_below_target_size(&self) -> bool {
        self.function.inst_count < self.function.target_inst_count
    }

    /// Returns whether code that executes `cost` instructions fits [`MAX_STATEMENT_COST`] when
    /// the enclosing loops repeat it.
    fn is_within_cost_limit(&self, cost: usize) -> bool {
        self.function.execution_count * cost <= MAX_STATEMENT_COST
    }
}
