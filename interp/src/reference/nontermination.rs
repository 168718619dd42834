//! Proves non-termination of a run by cycle detection on the machine state.
//!
//! Execution is deterministic between inputs, so a state that recurs without new input recurs
//! infinitely often. Brent's algorithm ("An improved Monte Carlo factorization algorithm", 1980)
//! finds the cycle while storing a single checkpoint, which it replaces at exponentially growing
//! intervals.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use imp_ir::{Block, Const, FuncId, Module, Op, Var};
use rustc_hash::FxHashMap;

use super::machine::{Frame, Machine};
use super::trace::format_vars;
use super::value::{BoxedKind, Object, Value};
use crate::limits::count_limbs;
use crate::{Host, Limits};

/// A state that a non-terminating run visits infinitely often.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecurrentState {
    /// The current function.
    pub func: FuncId,
    /// The block that is being entered.
    pub block: Block,
    /// The assigned variables of `func`, with their values in the format of `print`.
    pub values: Vec<(Var, String)>,
}

/// Tries to prove that `main(args)` does not terminate. Returns `true` if a state recurs with no
/// new input in between, and `false` if the run terminated or reached one of `limits` first.
pub fn prove_nontermination(
    module: &Module,
    args: &[Const],
    host: &mut dyn Host,
    limits: &Limits,
) -> bool {
    detect_cycle(&mut Machine::for_main(module, args, host, limits)).is_some()
}

/// Like [`prove_nontermination`], but returns a state on the cycle as a witness.
///
/// The candidates are the entries of blocks for which `rank` returns `Some`. The result has the
/// minimum call depth and, among those, the minimum rank.
pub fn find_recurrent_state(
    module: &Module,
    args: &[Const],
    host: &mut dyn Host,
    limits: &Limits,
    rank: &dyn Fn(FuncId, Block) -> Option<usize>,
) -> Option<RecurrentState> {
    let mut machine = Machine::for_main(module, args, host, limits);
    let period = detect_cycle(&mut machine)?;
    let mut best: Option<((usize, usize), RecurrentState)> = None;
    for _ in 0..period {
        let Frame { func, block, inst_index, ref vars, .. } = machine.frame;
        if let Some(key) = rank(func, block).map(|rank| (machine.call_depth(), rank))
            && inst_index == 0
            && best.as_ref().is_none_or(|(best_key, _)| key < *best_key)
        {
            let is_assigned = |var: &Var| !matches!(vars[var.index()], Value::Unassigned);
            let assigned: Vec<_> = machine.func().vars().filter(is_assigned).collect();
            let values = format_vars(&machine, &assigned);
            best = Some((key, RecurrentState { func, block, values }));
        }
        if machine.step().is_some() {
            return None;
        }
    }
    best.map(|(_, state)| state)
}

/// Runs `machine` until a state recurs, and returns the number of steps between the occurrences.
/// Returns `None` if the run terminates or reaches a limit.
fn detect_cycle(machine: &mut Machine) -> Option<usize> {
    let mut checkpoint = Vec::new();
    let mut snapshot = Snapshot::default();
    let mut comparison_count = 0u64;
    let mut checkpoint_interval = 0;
    let mut period = 0;
    loop {
        // The sampling interval is proportional to the state size, which amortises the cost of a
        // snapshot. It depends only on the state, so the samples are periodic if the run is.
        let (step_count, consumed_input) = run_to_block_entry(machine, snapshot.size / 2)?;
        period += step_count;
        snapshot.capture(machine);
        if !consumed_input && snapshot.tokens == checkpoint {
            return Some(period);
        }
        comparison_count += 1;
        if consumed_input || comparison_count > checkpoint_interval {
            checkpoint_interval = if consumed_input { 1 } else { 2 * comparison_count };
            comparison_count = 0;
            period = 0;
            checkpoint.clone_from(&snapshot.tokens);
        }
        machine.meter.charge(snapshot.size).ok()?;
    }
}

/// Executes more than `min_steps` steps and stops at a block entry. Returns the step count and
/// whether any step consumed non-periodic input, or `None` if the run terminated.
fn run_to_block_entry(machine: &mut Machine, min_steps: usize) -> Option<(usize, bool)> {
    let mut step_count = 0;
    let mut consumed_input = false;
    while step_count <= min_steps || machine.frame.inst_index > 0 {
        consumed_input |= match machine.current_inst().op {
            Op::Nondet => machine.printer.host.nondet_phase().is_none(),
            op => op == Op::Read,
        };
        if machine.step().is_some() {
            return None;
        }
        step_count += 1;
    }
    Some((step_count, consumed_input))
}

/// A canonical serialisation of the machine state. Objects are numbered in traversal order, so
/// states that differ only in addresses compare equal.
#[derive(Default)]
struct Snapshot {
    tokens: Vec<StateToken>,
    /// The number of tokens, plus the extra limbs of big integers.
    size: usize,
    object_ids: FxHashMap<*const (), usize>,
    /// The children of visited objects that have not been serialised yet.
    worklist: Vec<Value>,
}

#[derive(Clone, PartialEq)]
enum StateToken {
    /// The offset of `nondet` in its period.
    NondetPhase(usize),
    /// The start of a frame, with its program point.
    Frame(FuncId, Block, usize),
    Unassigned,
    Undef,
    Scalar(Const),
    /// A reference to a heap object, whose contents are serialised only once.
    Reference {
        object_id: usize,
        offset: i64,
    },
    /// The header of an array or allocation, with its length. A freed allocation has length 0.
    ObjectHeader(usize),
    /// The header of a record, closure or tagged array, with its child count.
    BoxedHeader(BoxedKind, usize),
}

impl Snapshot {
    /// Overwrites the snapshot with the state of `machine`.
    fn capture(&mut self, machine: &Machine) {
        self.tokens.clear();
        self.object_ids.clear();
        self.size = 0;
        if let Some(phase) = machine.printer.host.nondet_phase() {
            self.tokens.push(StateToken::NondetPhase(phase));
        }
        for frame in machine.callers.iter().chain([&machine.frame]) {
            self.tokens.push(StateToken::Frame(frame.func, frame.block, frame.inst_index));
            for value in &frame.vars {
                self.add_value(value);
            }
        }
        for value in &machine.globals {
            self.add_value(value);
        }
        for object in machine.heap.live_allocations.values() {
            self.add_object(object, 0);
        }
        while let Some(value) = self.worklist.pop() {
            self.add_value(&value);
        }
        self.size += self.tokens.len();
    }

    fn add_value(&mut self, value: &Value) {
        match value {
            Value::Unassigned => self.tokens.push(StateToken::Unassigned),
            Value::Undef => self.tokens.push(StateToken::Undef),
            Value::Scalar(constant) => self.add_scalar(constant),
            Value::BigInt(big) => {
                if self.add_reference(Rc::as_ptr(big).cast(), 0) {
                    self.add_scalar(&big.0);
                }
            }
            Value::Array(object) => self.add_object(object, 0),
            Value::Pointer(object, offset) => self.add_object(object, *offset),
            Value::Boxed(boxed) => {
                if self.add_reference(Rc::as_ptr(boxed).cast(), 0) {
                    let header = StateToken::BoxedHeader(boxed.kind.clone(), boxed.children.len());
                    self.tokens.push(header);
                    self.worklist.extend_from_slice(&boxed.children);
                }
            }
        }
    }

    fn add_scalar(&mut self, constant: &Const) {
        if let Const::Int(number) = constant {
            self.size += count_limbs(number).saturating_sub(1);
        }
        self.tokens.push(StateToken::Scalar(constant.clone()));
    }

    fn add_object(&mut self, object: &Rc<Object>, offset: i64) {
        if self.add_reference(Rc::as_ptr(object).cast(), offset) {
            let elements = object.elements.borrow();
            self.tokens.push(StateToken::ObjectHeader(elements.len()));
            self.worklist.extend_from_slice(&elements);
        }
    }

    /// Serialises a reference to the object at `address`. Returns whether this is the first one.
    fn add_reference(&mut self, address: *const (), offset: i64) -> bool {
        let next_id = self.object_ids.len();
        let object_id = *self.object_ids.entry(address).or_insert(next_id);
        self.tokens.push(StateToken::Reference { object_id, offset });
        object_id == next_id
    }
}
