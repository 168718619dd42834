//! Executes a program on the reference interpreter, and records its visits to a region's locations.

use std::cell::RefCell;
use std::io;

use imp_interp::reference::{RuntimeValue, RuntimeValueKind, Stepper};
use imp_interp::{ExitStatus, Host, INFINITE_REPEAT_COUNT, Limits, Sequence, SequenceCursor};
use imp_ir::{IBig, Type};

use super::region::{Location, Region};
use super::relevance::Slot;
use crate::concolic::{TestInput, encode_const};
use crate::presburger::{Budget, SymbolicExpr};

/// An execution stops when a variable exceeds this magnitude, and may then be infinite.
const MAX_MAGNITUDE: u128 = 1 << 64;

/// The number of executed instructions that cost one work unit.
const STEPS_PER_UNIT: u64 = 2;

/// The maximum number of state-dependent `nondet` values in a reported input.
const MAX_LISTED_CHOICES: usize = 12;

/// An input in which the results of `nondet` are eventually periodic.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Trial {
    /// The input, with the finitely many `nondet` values that precede `cycle`.
    pub prefix: TestInput,
    /// The later `nondet` values, as expressions over the state at the most recent location. It is
    /// not empty.
    pub cycle: Vec<SymbolicExpr>,
}

/// The state at a location, after the prefix of the input was consumed.
pub(super) struct Visit {
    pub location: usize,
    /// The index in [`Trial::cycle`] of the next `nondet` value.
    pub phase: usize,
    pub state: Vec<i128>,
    /// The number of values of `read`, and of the cycle, that were consumed before.
    consumed_counts: (u64, usize),
}

/// An execution that did not terminate within its limits.
pub(super) struct Execution {
    pub visits: Vec<Visit>,
    /// The `nondet` values that the cycle supplied.
    choices: Vec<IBig>,
}

impl Trial {
    pub fn is_state_dependent(&self) -> bool {
        !self.cycle.iter().all(SymbolicExpr::is_constant)
    }

    /// Executes at most `max_steps` instructions. Returns `None` if the execution terminates.
    pub fn execute(
        &self,
        region: &Region,
        max_steps: u64,
        budget: &mut Budget,
    ) -> Option<Execution> {
        let limits = Limits {
            steps: max_steps,
            work: 1_000_000 + 100 * max_steps,
            int_bits: 1 << 14,
            ..Limits::default()
        };
        let host = TrialHost(RefCell::new(HostState {
            trial: self,
            reads: self.prefix.reads.clone().into_iter(),
            nondets: self.prefix.nondets.clone().into_iter(),
            pending_count: self.prefix.nondets.length(),
            state: vec![0; region.variables.len()],
            choices: Vec::new(),
            has_overflowed: false,
        }));
        let mut io = &host;
        let mut stepper =
            Stepper::for_main(region.program.module, &self.prefix.args, &mut io, &limits);
        let mut visits = Vec::new();
        let mut step_count = 0;
        let has_terminated = loop {
            if let (block, 0) = stepper.program_point()
                && let Some(location) = region.find_location((stepper.func(), block))
            {
                let state = read_state(region, &region.locations[location], &stepper);
                let Some(state) = state.filter(|_| !host.0.borrow().has_overflowed) else {
                    break false;
                };
                visits.extend(host.0.borrow_mut().record_visit(location, state));
            }
            step_count += 1;
            if let Some(outcome) = stepper.step_with_outcome() {
                break !matches!(outcome.status, ExitStatus::Limit(_));
            }
        };
        budget.charge(40 + visits.len() + (step_count / STEPS_PER_UNIT) as usize);
        let choices = std::mem::take(&mut host.0.borrow_mut().choices);
        (!has_terminated).then_some(Execution { visits, choices })
    }

    /// Returns the input that reproduces `execution` up to `visit` and, unless the trial is
    /// state-dependent, forever after. `is_cycle_used` is whether it may call `nondet` after `visit`.
    pub fn to_input(&self, execution: &Execution, visit: &Visit, is_cycle_used: bool) -> TestInput {
        let (read_count, choice_count) = visit.consumed_counts;
        let mut nondets: Sequence = self.prefix.nondets.clone();
        if is_cycle_used && !self.is_state_dependent() {
            let cycle: Vec<_> = self.cycle.iter().map(|value| IBig::from(value.constant)).collect();
            nondets.push(&cycle, INFINITE_REPEAT_COUNT);
        } else {
            let count = choice_count + if is_cycle_used { MAX_LISTED_CHOICES } else { 0 };
            execution
                .choices
                .iter()
                .take(count)
                .for_each(|it| nondets.push(std::slice::from_ref(it), 1));
        }
        TestInput {
            args: self.prefix.args.clone(),
            reads: self.prefix.reads.resized(read_count),
            nondets,
        }
    }
}

/// Returns the values of the variables of `region`, unless a live one is unassigned or too large.
fn read_state(region: &Region, location: &Location, stepper: &Stepper) -> Option<Vec<i128>> {
    let read_variable = |(&slot, &is_live): (&Slot, &bool)| {
        let value: RuntimeValue = match slot {
            _ if !is_live => return Some(0),
            Slot::Local(_, var) => stepper.get_var(var)?,
            Slot::Global(global) => stepper.get_global(global),
        };
        if let Type::Array(_) = slot.get_type(region.program.module) {
            return Some(value.array_length() as i128);
        }
        let RuntimeValueKind::Constant(constant) = value.kind() else { return None };
        encode_const(constant).filter(|value| value.unsigned_abs() <= MAX_MAGNITUDE)
    };
    region.variables.iter().zip(&location.is_live).map(read_variable).collect()
}

/// Supplies the input of a trial, and discards output.
struct TrialHost<'a>(RefCell<HostState<'a>>);

struct HostState<'a> {
    trial: &'a Trial,
    reads: SequenceCursor,
    nondets: SequenceCursor,
    /// The number of `nondet` values of the prefix that remain.
    pending_count: u64,
    /// The state at the most recent location.
    state: Vec<i128>,
    choices: Vec<IBig>,
    /// Whether a value of the cycle could not be computed.
    has_overflowed: bool,
}

impl HostState<'_> {
    /// Records `state`, and returns the visit if the prefix is consumed.
    fn record_visit(&mut self, location: usize, state: Vec<i128>) -> Option<Visit> {
        self.state.clone_from(&state);
        let phase = self.choices.len() % self.trial.cycle.len();
        let consumed_counts = (self.reads.consumed_count(), self.choices.len());
        (self.pending_count == 0).then_some(Visit { location, phase, state, consumed_counts })
    }
}

impl Host for &TrialHost<'_> {
    fn write(&mut self, _: &[u8]) -> io::Result<()> {
        Ok(())
    }

    fn read(&mut self) -> Option<IBig> {
        Some(self.0.borrow_mut().reads.next().unwrap_or_default())
    }

    fn nondet(&mut self) -> IBig {
        let host = &mut *self.0.borrow_mut();
        if let Some(value) = host.nondets.next() {
            host.pending_count -= 1;
            return value;
        }
        let expr = &host.trial.cycle[host.choices.len() % host.trial.cycle.len()];
        let value = expr.checked_evaluate(|var| host.state[var]);
        host.has_overflowed |= value.is_none();
        host.choices.push(value.unwrap_or(0).into());
        value.unwrap_or(0).into()
    }
}
