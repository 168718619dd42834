//! Every loop form of IMP. The trip count is bounded, and is often zero or one.

use super::expressions::Expr;
use super::{EnclosingLoop, ImpGenerator, MAX_STATEMENT_COST};
use crate::generate::random::RngExt;

/// The name of a loop's counter, indexed by loop depth.
pub(super) const COUNTER_NAMES: [&str; 3] = ["i", "j", "k"];

/// Estimated number of statements that one iteration executes.
const ESTIMATED_BODY_COST: usize = 4;

/// An iteration space: `counter` advances from `start` by `stride` until it covers `distance`.
struct LoopBounds {
    counter: &'static str,
    start: Expr,
    distance: Expr,
    stride: i64,
    max_trip_count: usize,
}

/// The text that surrounds the random statements of a loop body.
#[derive(Default)]
struct LoopSyntax {
    /// The text before the opening brace.
    header: String,
    /// The first line of the body.
    prologue: Option<String>,
    /// The last line of the body. It advances the counter, so `continue` must not skip it.
    epilogue: Option<String>,
    /// The text after the closing brace.
    footer: String,
}

impl LoopSyntax {
    fn new(header: String) -> LoopSyntax {
        LoopSyntax { header, ..LoopSyntax::default() }
    }
}

impl ImpGenerator {
    /// Emits a loop. Returns `false` if no counter is free, or if the loop would exceed the
    /// nesting, size or cost limit.
    pub(super) fn try_emit_loop(&mut self) -> bool {
        let Some(&counter) = COUNTER_NAMES.get(self.function.loops.len()) else { return false };
        if !self.can_open_block() || !self.function.counters.contains(&counter) {
            return false;
        }
        let Some(bounds) = self.generate_loop_bounds(counter) else { return false };
        let LoopBounds { start, distance, max_trip_count, .. } = &bounds;
        match self.rng.u8(..7) {
            0 => self.emit_loop(LoopSyntax::new(format!("for ({distance})")), *max_trip_count),
            1 | 2 => {
                let end = start.binary("+", distance);
                let header = format!("for {counter} := {start} to {end} do");
                self.emit_loop(LoopSyntax::new(header), *max_trip_count);
            }
            _ => self.emit_explicit_counter_loop(&bounds),
        }
        true
    }

    /// Returns a random iteration space, or `None` if it would exceed the cost limit.
    fn generate_loop_bounds(&mut self, counter: &'static str) -> Option<LoopBounds> {
        let max_distance = self.rng.choose_from(&[0, 1, 2, 3, 3, 4, 5, 7, 8, 17, 33]);
        let max_trip_count = max_distance as usize + 1;
        let cost = self.function.execution_count * max_trip_count * ESTIMATED_BODY_COST;
        if cost > MAX_STATEMENT_COST {
            return None;
        }
        let distance = if self.rng.flip_coin(45) {
            self.choose_var().binary("%", &Expr::small_constant(max_distance + 1))
        } else {
            Expr::small_constant(if self.rng.flip_coin(5) { -max_distance } else { max_distance })
        };
        let start = if self.rng.flip_coin(70) {
            Expr::small_constant(self.rng.choose_from(&[0, 0, 1]))
        } else {
            self.generate_expr(0)
        };
        let stride = self.rng.choose_from(&[1, 1, 1, 2, 3]);
        Some(LoopBounds { counter, start, distance, stride, max_trip_count })
    }

    /// Emits a loop that increments or decrements its counter explicitly.
    fn emit_explicit_counter_loop(&mut self, bounds: &LoopBounds) {
        let LoopBounds { counter, start, stride, .. } = bounds;
        let (step_op, comparison) = if self.rng.flip_coin(70) { ("+", "<") } else { ("-", ">") };
        let condition = self.generate_loop_condition(bounds, step_op, comparison);
        let init = format!("{counter} := {start}");
        let step = format!("{counter} {step_op}= {stride}");
        let mut max_trip_count = bounds.max_trip_count;
        let syntax = match self.rng.u8(..6) {
            0 | 1 => LoopSyntax::new(format!("for ({init}; {condition}; {step})")),
            2 => LoopSyntax {
                prologue: Some(format!("{step};")),
                ..LoopSyntax::new(format!("{init}; while {condition}"))
            },
            3 => LoopSyntax {
                epilogue: Some(format!("{step};")),
                ..LoopSyntax::new(format!("{init}; while {condition}"))
            },
            4 => LoopSyntax {
                prologue: Some(format!("{step};")),
                footer: format!(" until not ({condition});"),
                ..LoopSyntax::new(format!("{init}; repeat"))
            },
            _ => {
                max_trip_count += 1;
                let syntax = LoopSyntax::new(format!("{init}; while true"));
                let exit = Some(format!("if not ({condition}) {{ break; }} {step};"));
                if self.rng.flip_coin(50) {
                    LoopSyntax { prologue: exit, ..syntax }
                } else {
                    LoopSyntax { epilogue: exit, ..syntax }
                }
            }
        };
        self.emit_loop(syntax, max_trip_count);
    }

    /// Returns a condition that compares the counter with a loop-invariant bound. A bound that
    /// reads a variable is first saved in a temporary, because the body may assign that variable.
    fn generate_loop_condition(
        &mut self,
        bounds: &LoopBounds,
        step_op: &str,
        comparison: &str,
    ) -> String {
        let counter = bounds.counter;
        let or_equal = self.rng.choose_from(&["", "="]);
        let mut bound = bounds.start.binary(step_op, &bounds.distance).to_string();
        if bound.contains(char::is_alphabetic) {
            self.emit_line(format_args!("{counter}_end := {bound};"));
            bound = format!("{counter}_end");
        }
        let mut condition = format!("{counter} {comparison}{or_equal} {bound}");
        if self.rng.flip_coin(12) {
            // The condition executes in every iteration, so its cost counts as part of the body.
            self.function.execution_count *= bounds.max_trip_count;
            condition = format!("{condition} and {}", self.generate_condition(0));
            self.function.execution_count /= bounds.max_trip_count;
        }
        condition
    }

    fn emit_loop(&mut self, syntax: LoopSyntax, max_trip_count: usize) {
        let LoopSyntax { header, prologue, epilogue, footer } = syntax;
        self.function.execution_count *= max_trip_count;
        self.function.loops.push(EnclosingLoop { allows_continue: epilogue.is_none() });
        self.open_block(header, |this| {
            if let Some(line) = prologue {
                this.emit_line(line);
            }
            this.emit_loop_body();
            if let Some(line) = epilogue {
                this.emit_line(line);
            }
        });
        self.function.loops.pop();
        self.function.execution_count /= max_trip_count;
        self.emit_line(format_args!("}}{footer}"));
    }

    fn emit_loop_body(&mut self) {
        let var = self.choose_mutable_var();
        let counter = Expr::atom(COUNTER_NAMES[self.function.loops.len() - 1]);
        match self.rng.u8(..8) {
            // A sum with a closed form, which may be the whole body.
            0 | 1 => {
                let scaled = counter.binary("*", &Expr::small_constant(self.rng.i64(-3..=8)));
                let term = if self.rng.flip_coin(50) { scaled } else { counter };
                let term = self.maybe_add_offset(term);
                self.emit_line(format_args!("{var} += {term};"));
                if self.rng.flip_coin(50) {
                    return;
                }
            }
            // An assignment that is often loop-invariant but must not be hoisted, because the
            // first iteration prints the previous value.
            2 => {
                let value = self.generate_bounded_expr();
                self.emit_line(format_args!("print({var}); {var} := {value};"));
            }
            3 => self.emit_compound_assignment(),
            _ => {}
        }
        self.emit_statements();
    }
}
