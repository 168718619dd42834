//! Concolic execution (Godefroid, Klarlund and Sen, "DART", 2005). The reference interpreter
//! computes the concrete values, and the tracer maintains a symbolic expression for each.
//!
//! Every comparison is recorded as a branch, so booleans need no symbolic formulas. The expression
//! of an array is that of its length. A non-linear operation is replaced by its tangent, which is
//! acceptable because counterexamples are confirmed by replay.

mod loop_summary;
mod operations;

use cranelift_entity::EntityRef;
use imp_interp::reference::{RuntimeValueKind, Stepper};
use imp_interp::{ExitStatus, Limits};
use imp_ir::{Block, Const, InstData, Module, Op, Operand, Type, Var};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Violation;
use super::input::{InputStreams, TestInput};
use super::path::{
    ConditionKind, Differences, Event, EventKind, InstSite, Path, Predicate, Stream,
};
use super::replay::{find_violation, get_current_site};
use super::static_info::StaticInfo;
use super::symbolic::{
    SymbolicExpr, SymbolicVar, encode_const, get_argument_bounds, make_offset_var,
};

/// The maximum number of terms in an expression. Newer symbolic variables are concretised.
const MAX_TERMS: usize = 32;

/// The reason that tracing stopped.
pub(super) enum TraceExit {
    /// The execution had a run-time error or undefined behaviour.
    Failed(Violation),
    /// It violated an `assume`.
    AssumeFailed,
    /// It reached the work limit of the tracer or a limit of the interpreter.
    LimitReached,
    /// It is in a loop whose iterations appear to leave the state unchanged.
    StateRepeats,
    /// It would run for longer than a counterexample may.
    TooLong,
    /// It terminated normally.
    Finished,
}

/// The limits of one trace.
#[derive(Clone, Copy)]
pub(super) struct TraceLimits {
    /// The approximate maximum of [`Trace::work`].
    pub work: usize,
    /// The interpreter's work limit, which bounds allocation and arithmetic on large integers.
    pub interpreter_work: u64,
}

/// The result of [`trace_execution`].
pub(super) struct Trace {
    pub path: Path,
    pub exit: TraceExit,
    /// The number of instructions in the execution, including those of accelerated iterations.
    pub step_count: u64,
    /// The work units that tracing consumed.
    pub work: usize,
    /// The integers that were printed, except in accelerated iterations.
    pub outputs: Vec<(InstSite, SymbolicExpr)>,
    /// The outcomes of the branches, the boolean operations and the operations that may fail.
    pub outcomes: FxHashSet<(InstSite, bool)>,
    /// The number of symbolic variables in `path`.
    pub symbolic_var_count: usize,
    /// The number of `read` values and of `nondet` values that were consumed.
    pub consumed_counts: [u64; 2],
}

impl Trace {
    /// Returns the work units for tracing and for creating the work items of the path.
    pub fn total_work(&self) -> usize {
        16 + self.work + 2 * self.path.events.len()
    }

    /// Returns whether the execution was traced to its end.
    pub fn has_terminated(&self) -> bool {
        matches!(self.exit, TraceExit::Finished | TraceExit::Failed(_) | TraceExit::AssumeFailed)
    }
}

/// The identity of an array or allocation, and an offset in it.
type MemoryLocation = (usize, i128);

/// The tracer's state for one active call.
struct Frame {
    /// The index in [`Tracer::slots`] of the function's first variable.
    first_slot: usize,
    /// The caller's variable that receives the result.
    dest: Option<Var>,
    header_visits: Vec<HeaderVisit>,
}

/// A visit to a loop header, with the tracer's counters at that time.
#[derive(Clone, Copy)]
struct HeaderVisit {
    header: Block,
    event_count: usize,
    symbolic_var_count: usize,
    step_count: u64,
}

struct Tracer<'a> {
    module: &'a Module,
    static_info: &'a StaticInfo,
    stepper: Stepper<'a>,
    streams: &'a InputStreams,
    path: Path,
    /// The events of the loop iteration that was most recently removed from the path.
    previous_iteration: Vec<Event>,
    /// The expression of each global, then of each variable of each active call. Only the terms are
    /// meaningful: the concrete value is read from the interpreter.
    slots: Vec<SymbolicExpr>,
    memory: FxHashMap<MemoryLocation, SymbolicExpr>,
    /// The array reads that have been executed.
    executed_array_reads: FxHashSet<InstSite>,
    frames: Vec<Frame>,
    /// See [`Trace::outputs`].
    outputs: Vec<(InstSite, SymbolicExpr)>,
    /// See [`Trace::outcomes`].
    outcomes: FxHashSet<(InstSite, bool)>,
    /// The instruction that is being traced.
    site: InstSite,
    symbolic_var_count: usize,
    /// See [`Trace::step_count`].
    step_count: u64,
    work: usize,
}

/// Executes `module` concolically on `input`.
pub(super) fn trace_execution(
    module: &Module,
    static_info: &StaticInfo,
    input: &TestInput,
    trace_limits: TraceLimits,
) -> Trace {
    let limits =
        Limits { work: trace_limits.interpreter_work, int_bits: 1 << 12, ..Limits::default() };
    let streams = InputStreams::new(input);
    let mut io = &streams;
    let stepper = Stepper::for_main(module, &input.args, &mut io, &limits);
    let mut tracer = Tracer {
        site: get_current_site(module, &stepper),
        path: Path { args: input.args.clone(), ..Path::default() },
        slots: vec![SymbolicExpr::default(); module.globals.len()],
        memory: FxHashMap::default(),
        executed_array_reads: FxHashSet::default(),
        frames: Vec::new(),
        outputs: Vec::new(),
        outcomes: FxHashSet::default(),
        previous_iteration: Vec::new(),
        symbolic_var_count: input.args.len(),
        step_count: 0,
        work: 0,
        streams: &streams,
        module,
        static_info,
        stepper,
    };
    tracer.enter_main(&input.args);
    let exit = loop {
        match tracer.trace_instruction() {
            Some(exit) => break exit,
            None if tracer.work > trace_limits.work => break TraceExit::LimitReached,
            None => {}
        }
    };
    tracer.path.remove_concrete_events();
    Trace {
        path: tracer.path,
        exit,
        step_count: tracer.step_count,
        work: tracer.work,
        outputs: tracer.outputs,
        outcomes: tracer.outcomes,
        symbolic_var_count: tracer.symbolic_var_count,
        consumed_counts: streams.count_consumed_values(),
    }
}

impl Tracer<'_> {
    /// Creates a symbolic variable for each of `args`, and the frame of `main`.
    fn enter_main(&mut self, args: &[Const]) {
        let mut exprs = Vec::new();
        for (var, arg) in args.iter().enumerate() {
            let value = encode_const(arg);
            let expr = value.map(|value| make_offset_var(var, value));
            if let (Some(value), Some(bounds)) = (value, get_argument_bounds(arg.ty())) {
                self.path.bounds.insert(var, bounds.map(|bound| bound - value));
            }
            if arg.ty() == Type::Bool {
                self.record_condition(Predicate::IsZero, ConditionKind::EdgeCase, expr.clone());
            }
            exprs.push(expr);
        }
        self.push_frame(None, exprs);
    }

    /// Executes one instruction. Returns the reason to stop tracing, if there is one.
    fn trace_instruction(&mut self) -> Option<TraceExit> {
        self.site = get_current_site(self.module, &self.stepper);
        if let (block, 0) = self.stepper.program_point()
            && self.static_info.header_rank(self.site.0, block).is_some()
            && !self.visit_loop_header(block)
        {
            let iteration = &self.path.events[self.path.loop_summaries.last()?.events.clone()];
            let is_unchanged = iteration.iter().all(|event| event.differences.is_zero());
            return Some(if is_unchanged { TraceExit::StateRepeats } else { TraceExit::TooLong });
        }
        let data = self.stepper.current_inst();
        let args: Vec<_> = data.args.iter().map(|&arg| self.read_operand(arg)).collect();
        let location = self.find_accessed_location(data, &args);
        self.record_failure_conditions(data.op, &args);
        if let (Op::Branch(_) | Op::Assert | Op::Assume, [Some(condition), ..]) =
            (data.op, &args[..])
        {
            self.outcomes.insert((self.site, condition.constant != 0));
        }
        self.step_count += 1;
        self.work += 1 + args.len() / 4;
        if let Some(outcome) = self.stepper.step_with_outcome() {
            return Some(match find_violation(self.module, &self.stepper, outcome.status) {
                Some(violation) => {
                    self.outcomes.insert((self.site, !matches!(data.op, Op::Assert)));
                    TraceExit::Failed(violation)
                }
                None if outcome.status == ExitStatus::AssumeFailed => TraceExit::AssumeFailed,
                None if matches!(outcome.status, ExitStatus::Limit(_)) => TraceExit::LimitReached,
                None => TraceExit::Finished,
            });
        }
        self.update_symbolic_state(data, args, location);
        None
    }

    /// Applies the instruction `data`, which the interpreter has just executed, to the symbolic
    /// state. `args` and `location` were computed before it executed.
    fn update_symbolic_state(
        &mut self,
        data: &InstData,
        mut args: Vec<Option<SymbolicExpr>>,
        location: Option<MemoryLocation>,
    ) {
        let result = match data.op {
            Op::Call(_) | Op::Apply => return self.push_frame(data.dest, args),
            Op::TailCall(_) | Op::TailApply => {
                let dest = self.pop_frame();
                return self.push_frame(dest, args);
            }
            Op::Return => {
                let dest = self.pop_frame();
                return self.assign_var(dest, args.pop().flatten());
            }
            Op::Jump(target) => {
                for (&param, arg) in self.module.funcs[self.site.0][target].params.iter().zip(args)
                {
                    self.assign_var(Some(param), arg);
                }
                return;
            }
            Op::GetGlobal(global) => Some(self.slots[global.index()].clone()),
            Op::SetGlobal(global) => {
                let ty = self.module.globals[global].ty;
                return self.assign_slot(global.index(), ty, args.pop().flatten());
            }
            Op::Index | Op::Load => {
                self.record_opaque_event();
                location.and_then(|location| self.memory.get(&location).cloned())
            }
            Op::SetIndex | Op::Store => {
                self.record_opaque_event();
                if let (Some(location), Some(value)) = (location, args.pop().flatten()) {
                    self.memory.insert(location, value);
                }
                None
            }
            Op::NewArray | Op::Alloc => {
                let length = args.pop().flatten();
                self.work += length.as_ref().map_or(0, |length| length.constant as usize / 16);
                length
            }
            Op::ArrayOf => {
                self.initialise_array(data.dest, args);
                None
            }
            Op::Print | Op::Write => {
                self.outputs.extend(args.into_iter().flatten().map(|value| (self.site, value)));
                None
            }
            Op::Read => self.record_input(Stream::Read, data.dest),
            Op::Nondet => self.record_input(Stream::Nondet, data.dest),
            Op::Copy | Op::Length | Op::CharToInt | Op::IntToChar | Op::Tag | Op::Untag(_) => {
                args.pop().flatten()
            }
            _ => match &args[..] {
                [Some(lhs), Some(rhs)] => self.trace_binary_op(data, lhs, rhs),
                _ => None,
            },
        };
        if (matches!(data.op, Op::And | Op::Or) || data.op.negated().is_some())
            && let Some(value) = data.dest.and_then(|dest| self.get_concrete_value(dest))
        {
            self.outcomes.insert((self.site, value != 0));
        }
        self.assign_var(data.dest, result);
    }

    /// Pushes a frame for the function that the interpreter has just entered.
    fn push_frame(&mut self, dest: Option<Var>, args: Vec<Option<SymbolicExpr>>) {
        let func = &self.module.funcs[self.stepper.func()];
        let first_slot = self.slots.len();
        self.slots.resize_with(first_slot + func.var_count(), SymbolicExpr::default);
        self.work += func.var_count() / 8;
        for (param, arg) in func.params.iter().zip(args) {
            self.slots[first_slot + param.index()] = arg.unwrap_or_default();
        }
        self.frames.push(Frame { first_slot, dest, header_visits: Vec::new() });
    }

    /// Pops the current frame, and returns the caller's variable for its result.
    fn pop_frame(&mut self) -> Option<Var> {
        let frame = self.frames.pop()?;
        self.slots.truncate(frame.first_slot);
        frame.dest
    }

    fn frame(&self) -> &Frame {
        self.frames.last().expect("an execution has an active call")
    }

    fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("an execution has an active call")
    }

    /// Returns the concrete value of `var` as an integer. For an array, this is its length.
    fn get_concrete_value(&self, var: Var) -> Option<i128> {
        let value = self.stepper.get_var(var)?;
        match self.module.funcs[self.stepper.func()][var].ty {
            Type::Array(_) => Some(value.array_length() as i128),
            Type::Any => Some(0),
            _ => match value.kind() {
                RuntimeValueKind::Constant(constant) => encode_const(constant),
                _ => None,
            },
        }
    }

    fn read_operand(&self, operand: Operand) -> Option<SymbolicExpr> {
        match operand {
            Operand::Const(id) => encode_const(&self.module.funcs[self.site.0][id]).map(Into::into),
            Operand::Var(var) => {
                let value = self.get_concrete_value(var)?;
                Some(self.slots[self.frame().first_slot + var.index()].clone().with_constant(value))
            }
        }
    }

    /// Returns the location that the array or pointer `var` refers to.
    fn get_referenced_location(&self, var: Var) -> Option<MemoryLocation> {
        match self.stepper.get_var(var)?.kind() {
            RuntimeValueKind::Reference { identity, offset } => Some((identity, offset.into())),
            _ => None,
        }
    }

    /// Returns the location that the instruction `data` is about to read or write.
    fn find_accessed_location(
        &self,
        data: &InstData,
        args: &[Option<SymbolicExpr>],
    ) -> Option<MemoryLocation> {
        let index = match data.op {
            Op::Index | Op::SetIndex => args[1].as_ref()?.constant,
            Op::Load | Op::Store => 0,
            _ => return None,
        };
        let (object, offset) = self.get_referenced_location(data.args[0].var()?)?;
        Some((object, offset + index))
    }

    fn initialise_array(&mut self, array: Option<Var>, elements: Vec<Option<SymbolicExpr>>) {
        if let Some((object, _)) = array.and_then(|var| self.get_referenced_location(var)) {
            for (index, element) in (0..).zip(elements) {
                self.memory.insert((object, index), element.unwrap_or_default());
            }
        }
    }

    /// Assigns the terms of `expr` to `dest`. The constant term is taken from the interpreter.
    fn assign_var(&mut self, dest: Option<Var>, expr: Option<SymbolicExpr>) {
        let Some(var) = dest else { return };
        let expr =
            self.get_concrete_value(var).map(|value| expr.unwrap_or_default().with_constant(value));
        let ty = self.module.funcs[self.stepper.func()][var].ty;
        self.assign_slot(self.frame().first_slot + var.index(), ty, expr);
    }

    fn assign_slot(&mut self, slot: usize, ty: Type, expr: Option<SymbolicExpr>) {
        let kind = match ty {
            Type::Int | Type::I64 if expr.is_some() => EventKind::Assignment(slot),
            // Two iterations match only if they assign the same booleans.
            Type::Bool => EventKind::Condition(Predicate::IsZero, ConditionKind::Definition),
            _ => EventKind::Opaque,
        };
        let mut expr = expr.unwrap_or_default();
        expr.truncate_terms(if ty == Type::Bool { 0 } else { MAX_TERMS });
        self.work += expr.terms().len() / 4;
        self.slots[slot].clone_from(&expr);
        self.record_event(kind, expr);
    }

    /// Creates a symbolic variable for the value that `dest` received from `stream`, and returns
    /// its expression.
    fn record_input(&mut self, stream: Stream, dest: Option<Var>) -> Option<SymbolicExpr> {
        let value = self.get_concrete_value(dest?)?;
        let expr = make_offset_var(self.create_symbolic_var(), value);
        self.record_event(EventKind::Input(stream), expr.clone());
        Some(expr)
    }

    fn create_symbolic_var(&mut self) -> SymbolicVar {
        self.symbolic_var_count += 1;
        self.symbolic_var_count - 1
    }

    fn record_event(&mut self, kind: EventKind, value: SymbolicExpr) {
        let differences = Differences::default();
        self.path.events.push(Event { site: self.site, kind, value, differences });
    }

    fn record_opaque_event(&mut self) {
        self.record_event(EventKind::Opaque, SymbolicExpr::default());
    }

    /// Records a condition on `value`, or an opaque event if `value` is `None`.
    fn record_condition(
        &mut self,
        predicate: Predicate,
        kind: ConditionKind,
        value: Option<SymbolicExpr>,
    ) {
        let Some(value) = value else { return self.record_opaque_event() };
        // A failure that occurs is recorded when the execution stops.
        if kind == ConditionKind::Failure && !value.is_constant() {
            self.outcomes.insert((self.site, false));
        }
        self.record_event(EventKind::Condition(predicate, kind), value);
    }
}
