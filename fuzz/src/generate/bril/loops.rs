//! Cyclic control flow: counted loops, and random control-flow graphs that may be irreducible.

use super::BrilGenerator;
use super::scope::Invariant;
use super::syntax::{Label, Ty, Var};
use crate::generate::random::RngExt;

/// The iteration space of a counted loop. The loop continues while `counter op bound` evaluates to
/// `continue_if`, and adds `step` to `counter` in each iteration.
#[derive(Clone, Copy)]
struct LoopBounds {
    counter: Var,
    op: &'static str,
    bound: Var,
    continue_if: bool,
    step: i64,
    max_trip_count: usize,
    /// Whether the loop also terminates in bottom-tested (do-while) form.
    allows_bottom_test: bool,
    /// A variable that is nonzero if the exit condition admits the first iteration.
    nonzero_in_body: Option<Var>,
}

impl LoopBounds {
    fn new(counter: Var, op: &'static str, bound: Var, step: i64, max_trip_count: i64) -> Self {
        LoopBounds {
            counter,
            op,
            bound,
            continue_if: true,
            step,
            max_trip_count: max_trip_count as usize,
            allows_bottom_test: true,
            nonzero_in_body: None,
        }
    }
}

/// Returns the comparison that is equivalent to `op` with its operands swapped, if `op` is ordered.
fn swap_comparison(op: &str) -> Option<&'static str> {
    match op {
        "lt" => Some("gt"),
        "le" => Some("ge"),
        "gt" => Some("lt"),
        "ge" => Some("le"),
        _ => None,
    }
}

/// Returns the negation of the comparison `op`, if Bril has an opcode for it.
fn invert_comparison(op: &str) -> Option<&'static str> {
    match op {
        "lt" => Some("ge"),
        "le" => Some("gt"),
        "gt" => Some("le"),
        "ge" => Some("lt"),
        _ => None,
    }
}

impl BrilGenerator {
    /// Emits a counted loop with random bounds and a random body.
    pub(super) fn emit_random_loop(&mut self) {
        if !self.is_within_cost_limit(80) {
            return self.emit_random_update();
        }
        let bounds = self.emit_loop_bounds();
        let is_bottom_tested = bounds.allows_bottom_test && self.rng.flip_coin(30);
        let emit_body = |this: &mut Self| this.emit_loop_body(bounds.counter);
        self.maybe_suppress_output(30, |this| {
            this.emit_loop(bounds, is_bottom_tested, |this| match bounds.nonzero_in_body {
                Some(var) if !is_bottom_tested => {
                    this.with_invariant(var, Invariant::Nonzero, emit_body);
                }
                _ => emit_body(this),
            });
        });
        if self.rng.flip_coin(50) {
            self.print_pending_vars(0);
        }
    }

    /// Emits a loop over `0..trip_count`. `emit_body` receives the counter.
    pub(super) fn emit_constant_loop(
        &mut self,
        trip_count: i64,
        emit_body: impl FnOnce(&mut Self, Var),
    ) {
        let counter = self.define_read_only(Ty::Int, "const 0");
        let bound = self.emit_int(trip_count);
        let bounds = LoopBounds::new(counter, "lt", bound, 1, trip_count);
        let is_bottom_tested = self.rng.flip_coin(30);
        self.emit_loop(bounds, is_bottom_tested, |this| emit_body(this, counter));
    }

    /// Initialises the counter and the bound of a random iteration space.
    fn emit_loop_bounds(&mut self) -> LoopBounds {
        let step: i64 = self.rng.choose_from(&[1, 1, 1, 1, -1, -1, 2, 3, -2, -3]);
        let [strict_op, inclusive_op] = if step > 0 { ["lt", "le"] } else { ["gt", "ge"] };
        let op = self.rng.choose_from(&[strict_op, strict_op, inclusive_op]);
        let is_long = self.function.execution_count == 1 && self.rng.flip_coin(12);
        let trip_limit = if is_long { 18 } else { 5 };
        let trip_count = self.rng.i64(0..=trip_limit);
        match self.rng.u8(..20) {
            // The start and the end are constants.
            0..7 => {
                let start = self.rng.choose_from(&[0, 0, 1, -3, 10]);
                let end = start + trip_count * step - self.rng.i64(0..step.abs()) * step.signum();
                let counter = self.define_read_only(Ty::Int, format_args!("const {start}"));
                let bound = self.emit_int(end);
                LoopBounds::new(counter, op, bound, step, trip_count + 1)
            }
            // The upper limit is small, but not a constant.
            7..16 => {
                let upper = self.emit_opaque_remainder(trip_limit.max(6));
                let lower = self.rng.choose_from(&[0, 0, 0, 1, -1]);
                let start = if step > 0 { format!("const {lower}") } else { format!("id {upper}") };
                let counter = self.define_read_only(Ty::Int, start);
                let bound = if step > 0 { upper } else { self.emit_int(lower) };
                let mut bounds = LoopBounds::new(counter, op, bound, step, trip_limit + 2);
                if lower >= 0 && op == strict_op {
                    bounds.nonzero_in_body = Some(upper);
                }
                bounds
            }
            // The loop exits when the counter overflows.
            16 if self.config.boundary_values => {
                let min = self.emit_int(i64::MIN);
                let distance = self.emit_int(trip_count * step + step.signum());
                let counter = self.define_read_only(Ty::Int, format_args!("sub {min} {distance}"));
                let zero = self.emit_int(0);
                let op = if step > 0 { "gt" } else { "lt" };
                LoopBounds::new(counter, op, zero, step, trip_limit + 2)
            }
            // The start is arbitrary, so the counter may overflow in any iteration.
            _ => {
                let start = self.choose_variable_operand(Ty::Int);
                let distance = self.emit_int(trip_count * step);
                let counter = self.define_read_only(Ty::Int, format_args!("id {start}"));
                let bound = self.define_read_only(Ty::Int, format_args!("add {start} {distance}"));
                let is_ordered = step.abs() == 1 && self.rng.bool();
                let op = if is_ordered { strict_op } else { "eq" };
                let bounds = LoopBounds::new(counter, op, bound, step, trip_count);
                LoopBounds { continue_if: is_ordered, allows_bottom_test: trip_count > 0, ..bounds }
            }
        }
    }

    /// Emits a loop over `bounds`. A loop that is not bottom-tested has its header laid out either
    /// before or after the body.
    fn emit_loop(
        &mut self,
        bounds: LoopBounds,
        is_bottom_tested: bool,
        emit_body: impl FnOnce(&mut Self),
    ) {
        let [header, body, latch, exit] = self.create_labels();
        let counter = bounds.counter;
        let (step_op, step) =
            if self.rng.flip_coin(30) { ("sub", -bounds.step) } else { ("add", bounds.step) };
        let step = self.emit_int(step);
        let mut previous_counter = None;
        if self.rng.flip_coin(25) {
            previous_counter = Some(self.define_read_only(Ty::Int, format_args!("id {counter}")));
        }
        let is_header_last = !is_bottom_tested && self.rng.flip_coin(20);
        let outer_execution_count = self.function.execution_count;
        self.function.execution_count *= bounds.max_trip_count.max(1);
        if is_header_last {
            self.emit_jump(header);
            self.emit_label(body);
        } else if is_bottom_tested {
            self.enter_block(body);
        } else {
            self.enter_block(header);
            self.emit_exit_branch(bounds, body, exit);
            self.emit_label(body);
        }
        self.emit_body_and_latch(latch, exit, emit_body);
        // Using the previous value after the loop exposes the lost-copy problem of SSA destruction.
        if let Some(previous) = previous_counter {
            self.emit_assignment(previous, format_args!("id {counter}"));
        }
        self.emit_assignment(counter, format_args!("{step_op} {counter} {step}"));
        if is_header_last {
            self.enter_block(header);
        }
        if is_bottom_tested || is_header_last {
            self.emit_exit_branch(bounds, body, exit);
        } else {
            self.emit_jump(header);
        }
        self.emit_label(exit);
        self.function.execution_count = outer_execution_count;
        if self.rng.flip_coin(50) {
            self.clear_pending_print(counter);
        }
    }

    /// Emits a loop body that may break to `exit`. Half of the time it also starts the block
    /// `latch`, which is then the target of `continue`.
    fn emit_body_and_latch(
        &mut self,
        latch: Label,
        exit: Label,
        emit_body: impl FnOnce(&mut Self),
    ) {
        let has_latch = self.rng.flip_coin(50);
        self.function.loop_targets.push([if has_latch { latch } else { exit }, exit]);
        self.with_nested_scope(emit_body);
        self.function.loop_targets.pop();
        if has_latch {
            self.enter_block(latch);
        }
    }

    /// Branches to `body` or `exit` on the loop condition, in one of its equivalent forms.
    fn emit_exit_branch(&mut self, bounds: LoopBounds, body: Label, exit: Label) {
        let LoopBounds { counter: mut lhs, mut op, bound: mut rhs, mut continue_if, .. } = bounds;
        if let Some(swapped) = swap_comparison(op)
            && self.rng.flip_coin(25)
        {
            op = swapped;
            std::mem::swap(&mut lhs, &mut rhs);
        }
        if let Some(inverted) = invert_comparison(op)
            && self.rng.flip_coin(25)
        {
            op = inverted;
            continue_if = !continue_if;
        }
        let mut condition = self.create_var(Ty::Bool);
        self.emit_assignment(condition, format_args!("{op} {lhs} {rhs}"));
        if self.rng.flip_coin(10) {
            let negated = self.create_var(Ty::Bool);
            self.emit_assignment(negated, format_args!("not {condition}"));
            condition = negated;
            continue_if = !continue_if;
        }
        if continue_if {
            self.emit_branch(condition, body, exit);
        } else {
            self.emit_branch(condition, exit, body);
        }
    }

    fn emit_loop_body(&mut self, counter: Var) {
        for _ in 0..self.rng.usize(1..=3) {
            match self.rng.u8(..12) {
                0..2 => self.emit_recurrence(counter),
                2..4 => self.emit_loop_carried_var(),
                4 => self.emit_copy_cycle(),
                5 if let Some(divisor) =
                    self.choose_var(|binding| binding.invariant == Invariant::Nonzero) =>
                {
                    let dividend = self.choose_param(Ty::Int);
                    self.emit_binary_op("div", [dividend, divisor], false);
                }
                6 if self.rng.flip_coin(50) => self.emit_guarded_division(),
                _ => self.emit_statement(),
            }
        }
    }

    /// Updates an induction variable, or a reduction over `counter` that often has a closed form.
    fn emit_recurrence(&mut self, counter: Var) {
        let accumulator = self.choose_or_define_mutable(Ty::Int);
        let operand = self.choose_operand(Ty::Int);
        let term = match self.rng.u8(..5) {
            0 => counter,
            1 => operand,
            2 => self.emit_nonzero_constant(),
            _ => {
                let op = self.rng.choose_from(&["mul", "mul", "add"]);
                let constant = self.emit_nonzero_constant();
                let rhs = self.rng.choose_from(&[operand, constant, constant, counter]);
                self.emit_binary_op(op, [counter, rhs], false)
            }
        };
        let op = self.rng.choose_from(&["add", "add", "add", "sub", "mul"]);
        self.emit_assignment(accumulator, format_args!("{op} {accumulator} {term}"));
    }

    /// Reads a variable and then assigns it for the next iteration. The new value is often
    /// loop-invariant, but hoisting the assignment would change the first iteration.
    pub(super) fn emit_loop_carried_var(&mut self) {
        let ty = self.choose_scalar_type();
        let var = self.choose_or_define_mutable(ty);
        match self.rng.u8(..4) {
            0 => _ = self.define_or_overwrite(ty, format_args!("id {var}")),
            1 => {}
            _ => self.emit_print(&[var]),
        }
        if ty == Ty::Int && self.rng.bool() {
            let op = self.rng.choose_from(&["add", "sub", "mul"]);
            let lhs = self.choose_param(ty);
            let rhs = self.choose_param(ty);
            self.emit_assignment(var, format_args!("{op} {lhs} {rhs}"));
        } else {
            self.clobber_var(var);
        }
    }

    /// Emits blocks with random edges and two entries, which often form an irreducible loop. Each
    /// backward branch decrements a fuel counter, which guarantees termination.
    pub(super) fn emit_random_cfg(&mut self) {
        if !self.is_within_cost_limit(150) {
            return self.emit_random_update();
        }
        let initial_fuel = self.rng.i64(2..=6);
        let zero = self.emit_int(0);
        let one = self.emit_int(1);
        let fuel = self.define_read_only(Ty::Int, format_args!("const {initial_fuel}"));
        let labels: [Label; 5] = self.create_labels();
        let block_count = self.rng.usize(2..=4);
        // The last label is the exit.
        let labels = &labels[..=block_count];
        let mut layout: Vec<usize> = (0..block_count).collect();
        if self.rng.bool() {
            self.rng.shuffle(&mut layout);
        }
        let condition = self.emit_condition();
        let second_entry = self.rng.choose_from(&labels[1..]);
        self.emit_branch(condition, labels[0], second_entry);
        self.function.execution_count *= initial_fuel as usize;
        for index in layout {
            self.emit_label(labels[index]);
            self.emit_random_cfg_block();
            let next = labels[index + 1];
            let forward_target = self.rng.choose_from(&labels[index + 1..]);
            self.with_exiting_scope(|this| match this.rng.u8(..10) {
                choice if choice < 4 || index + 1 == block_count => {
                    this.emit_assignment(fuel, format_args!("sub {fuel} {one}"));
                    let has_fuel = this.define_mutable(Ty::Bool, format_args!("gt {fuel} {zero}"));
                    let backward_target = this.rng.choose_from(&labels[..=index]);
                    this.emit_branch(has_fuel, backward_target, next);
                }
                ..7 => this.emit_jump(next),
                _ => {
                    let condition = this.emit_condition();
                    this.emit_branch(condition, forward_target, next);
                }
            });
        }
        self.function.execution_count /= initial_fuel as usize;
        self.emit_label(labels[block_count]);
    }

    /// Emits at most one statement, as the body of a block in a random control-flow graph.
    fn emit_random_cfg_block(&mut self) {
        if !self.rng.flip_coin(85) {
            return;
        }
        self.with_nested_scope(|this| {
            if this.rng.flip_coin(30) {
                this.emit_loop_carried_var();
            } else {
                this.emit_statements(1);
            }
        });
    }
}
