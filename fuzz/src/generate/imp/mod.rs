//! A random generator of IMP source. Three invariants make every program valid and bound its
//! execution time.
//!
//! - A function, or the top level, initialises all its variables first, so any statement may read
//!   any of them.
//! - Only a loop's own control code assigns its counter. A function calls only earlier functions,
//!   or recurses on a decreasing depth parameter. Loops and calls are omitted where they would
//!   exceed the cost limit.
//! - A product of non-constant values is reduced modulo a constant before it is stored, except for
//!   a few in code that executes once. So an integer grows by at most a few bits per statement.

mod conditions;
mod distribution;
mod expressions;
mod functions;
mod loops;
mod records;
mod statements;
#[cfg(test)]
mod tests;

use std::fmt::Display;

use fastrand::Rng;

use super::random::RngExt;
use distribution::Distribution;
use expressions::Expr;
use functions::FunctionInfo;

/// Maximum estimated number of statements that one loop or call executes, over all iterations of
/// the enclosing loops.
const MAX_STATEMENT_COST: usize = 400;
/// Minimum length of every array, so that smaller indices are always in bounds.
const MIN_ARRAY_LENGTH: usize = 4;

/// Generates the IMP program of `seed`. It has one to three inputs, prints intermediate values,
/// and terminates on every input, in a few cases with a run-time error. Every third seed uses
/// records.
pub fn imp(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let distribution = Distribution::new(&mut rng, seed % 3 == 2);
    let trap_budget = if rng.u8(..4) == 0 { rng.usize(1..=3) } else { 0 };
    let globals = &["g", "h"][..rng.usize(..=2)];
    let mut generator = ImpGenerator {
        rng,
        distribution,
        output: String::new(),
        line_count: 0,
        indent_level: 0,
        globals,
        callees: Vec::new(),
        trap_budget,
        unreduced_product_budget: 2,
        side_effect_count: 0,
        function: FunctionState::default(),
    };
    generator.emit_program();
    generator.output
}

struct ImpGenerator {
    rng: Rng,
    distribution: Distribution,
    output: String,
    line_count: usize,
    indent_level: usize,
    globals: &'static [&'static str],
    /// The functions emitted so far. Function `i` is named `f<i>`.
    callees: Vec<FunctionInfo>,
    /// The number of potentially trapping operations that may still be emitted.
    trap_budget: usize,
    /// The number of products that may still be stored without modular reduction.
    unreduced_product_budget: usize,
    /// The number of calls and input reads generated so far.
    side_effect_count: usize,
    function: FunctionState,
}

/// The state of the function or top level being generated, at the current insertion point.
#[derive(Default)]
struct FunctionState {
    /// `false` for the top level.
    is_function: bool,
    /// The integer variables that any statement may assign.
    mutable_vars: Vec<&'static str>,
    /// The read-only integer variables: loop counters and the recursion depth.
    counters: Vec<&'static str>,
    bool_var: Option<&'static str>,
    arrays: Vec<&'static str>,
    /// Whether the variables that record statements use are initialised.
    has_records: bool,
    /// Earlier expressions, from which common subexpressions are drawn.
    expressions: Vec<Expr>,
    /// Earlier comparisons, from which correlated conditions are drawn.
    comparisons: Vec<(Expr, &'static str, Expr)>,
    /// The enclosing loops, outermost first.
    loops: Vec<EnclosingLoop>,
    /// An upper bound on how often the insertion point executes per call.
    execution_count: usize,
    /// An upper bound on the statements that the code emitted so far executes per call.
    cost: usize,
    /// The `line_count` from which no further compound statement is started.
    target_line_count: usize,
}

#[derive(Clone, Copy)]
struct EnclosingLoop {
    /// Whether the counter still advances if the body executes `continue`.
    allows_continue: bool,
}

impl ImpGenerator {
    fn emit_program(&mut self) {
        for global in self.globals {
            self.emit_line(format_args!("global {global};"));
        }
        if self.distribution.has_records() {
            self.emit_record_prelude();
        }
        for _ in 0..self.rng.usize(..=3) {
            self.emit_function();
        }
        self.begin_top_level();
        for callee_index in 0..self.callees.len() {
            self.emit_statement();
            self.try_emit_call_statement(callee_index);
        }
        self.fill_to_target_size();
        self.emit_final_print();
    }

    /// Resets the function state for the top level, and initialises its variables.
    fn begin_top_level(&mut self) {
        let inputs = &["a", "b", "c"][..self.rng.usize(1..=3)];
        self.function = FunctionState {
            mutable_vars: inputs.to_vec(),
            execution_count: 1,
            target_line_count: self.line_count + self.rng.usize(20..=36),
            ..FunctionState::default()
        };
        // In IMP, a variable is an input if it is read before it is assigned.
        for (input, var) in inputs.iter().zip(["x", "y", "z"]) {
            let value = self.maybe_add_offset(Expr::atom(input));
            self.emit_line(format_args!("{var} := {value};"));
            self.function.mutable_vars.push(var);
        }
        let local_count = self.rng.usize(1..=3);
        self.declare_locals(&["u", "v", "w"][..local_count], 3);
        if self.distribution.has_arrays {
            self.declare_arrays();
        }
        if self.distribution.has_records() {
            self.declare_records();
        }
    }

    /// Prints most top-level variables. The others are unobserved, which leaves some dead code.
    fn emit_final_print(&mut self) {
        let mut printed = [&self.function.mutable_vars[..], &self.function.arrays[..]].concat();
        if self.function.has_records {
            printed.extend(["p", "l", "d"]);
        }
        self.rng.shuffle(&mut printed);
        printed.truncate(printed.len() - self.rng.usize(..=2));
        self.emit_line(format_args!("print({});", printed.join(", ")));
    }

    /// Initialises `locals`, counters for up to `max_loop_depth` nested loops, and sometimes a
    /// boolean variable. Also brings the globals into scope.
    fn declare_locals(&mut self, locals: &[&'static str], max_loop_depth: usize) {
        for &local in locals {
            let value = if self.rng.flip_coin(60) {
                self.generate_constant()
            } else {
                self.generate_bounded_expr()
            };
            self.emit_line(format_args!("{local} := {value};"));
            self.function.mutable_vars.push(local);
        }
        self.function.mutable_vars.extend(self.globals);
        let counters = &loops::COUNTER_NAMES[..self.rng.usize(1..=max_loop_depth)];
        self.emit_line(format_args!("{} := 0;", counters.join(" := 0; ")));
        self.function.counters.extend(counters);
        if self.rng.flip_coin(30) {
            let condition = self.generate_condition(0);
            self.emit_line(format_args!("flag := {condition};"));
            self.function.bool_var = Some("flag");
        }
    }

    /// Initialises two array variables, which may alias.
    fn declare_arrays(&mut self) {
        let first = self.generate_array();
        let second = if self.rng.flip_coin(40) { "s".into() } else { self.generate_array() };
        self.emit_line(format_args!("s := {first}; t := {second};"));
        self.function.arrays = vec!["s", "t"];
    }

    fn fill_to_target_size(&mut self) {
        while self.is_below_target_size() {
            let start_line = self.line_count;
            self.emit_statement();
            // Miscompilations show most often in the values that are live after a loop or branch.
            if self.line_count > start_line + 2 && self.rng.flip_coin(70) {
                let [x, y, z] = std::array::from_fn(|_| self.choose_var());
                self.emit_line(format_args!("print({x}, {y}, {z});"));
            }
        }
    }

    fn is_below_target_size(&self) -> bool {
        self.line_count < self.function.target_line_count
    }

    /// Returns whether the insertion point is at the top level and outside every loop.
    fn is_outside_loops_and_functions(&self) -> bool {
        !self.function.is_function && self.function.loops.is_empty()
    }

    fn emit_line(&mut self, line: impl Display) {
        self.output += &format!("{:width$}{line}\n", "", width = 2 * self.indent_level);
        self.line_count += 1;
        self.function.cost += self.function.execution_count;
    }

    /// Emits `header {` and the indented code of `emit_body`. The caller emits the closing brace.
    fn open_block(&mut self, header: impl Display, emit_body: impl FnOnce(&mut Self)) {
        self.emit_line(format_args!("{header} {{"));
        self.indent_level += 1;
        emit_body(self);
        self.indent_level -= 1;
    }

    /// If `trap_budget` is positive, decrements it with a probability of `percent` in 100. Returns
    /// whether it did, in which case the caller may emit an operation that traps.
    fn try_consume_trap_budget(&mut self, percent: u8) -> bool {
        let is_consumed = self.trap_budget > 0 && self.rng.flip_coin(percent);
        if is_consumed {
            self.trap_budget -= 1;
        }
        is_consumed
    }

    fn choose_mutable_var(&mut self) -> &'static str {
        self.rng.choose_from(&self.function.mutable_vars)
    }

    fn choose_array(&mut self) -> Option<&'static str> {
        self.rng.choice(&self.function.arrays).copied()
    }
}
