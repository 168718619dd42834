//! Online partial evaluation of a single execution path.
//!
//! A value is *static* if it is known at compile time, and *dynamic* otherwise. An instruction with
//! static operands is executed. Any other instruction is *residualised*: it is emitted as residual
//! code, and its result is dynamic. Output is always residualised.
//!
//! The trace stops at a branch on a dynamic condition, at a trap, and where memory that it
//! allocated would escape to a dynamic instruction. So the executed instructions access no state
//! that the rest of the program can observe, and executing them early preserves behaviour.
//!
//! The most profitable end point is known only afterwards, so a profitable trace is replayed up to
//! it.

use imp_analysis::memory::contains_tagged_values;
use imp_interp::reference::{RuntimeValue, RuntimeValueKind, Stepper};
use imp_interp::{BufferedIo, Limits};
use imp_ir::{
    Block, Dominators, Effects, FuncId, Function, Inst, InstData, Loops, Module, Op, Operand, Type,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::residual::{ResidualCode, ResidualOperand};

/// Maximum number of memory slots that a trace may have allocated at once.
const MAX_MEMORY_SLOTS: usize = 1 << 15;

/// A trace is abandoned once its residual code has this size and is no shorter than its step count.
const MAX_UNPROFITABLE_RESIDUAL_SIZE: usize = 48;

/// Lower bound on the size limit for residual code that replaces the whole program, however small
/// that is.
const MIN_WHOLE_PROGRAM_SIZE_LIMIT: usize = 160;

/// The instructions needed to materialise one memory slot: an address, a constant and a store.
const INSTS_PER_SLOT: usize = 3;

/// The program point at which a trace starts, and its context.
#[derive(Clone, Copy)]
pub(super) struct TraceStart<'a> {
    pub module: &'a Module,
    pub func_id: FuncId,
    pub dominators: &'a Dominators,
    pub loops: &'a Loops,
    pub block: Block,
    pub inst_index: usize,
    /// Whether this is the first instruction that the program executes, so that the globals are
    /// static.
    pub has_static_globals: bool,
    /// The function's remaining code-growth budget.
    pub growth_budget: usize,
}

pub(super) enum TraceOutcome {
    /// `residual` can replace `replaced_insts`, and execution continues at `end`.
    Evaluated {
        end: Inst,
        residual: ResidualCode,
        /// The net increase in code size.
        growth: usize,
        replaced_insts: Vec<Inst>,
    },
    /// The step limit was reached before any profitable end point.
    StepLimitExceeded,
    /// The residual code would exceed the code-growth budget.
    OverBudget,
    /// Too few values are static for the trace to be profitable.
    Unprofitable,
}

impl TraceStart<'_> {
    /// Runs a trace of at most `step_limit` steps. Returns its outcome and the number of steps to
    /// charge, which includes the cost of setting up the interpreter.
    pub fn evaluate(&self, step_limit: usize) -> (TraceOutcome, usize) {
        let slot_count = self.module.funcs[self.func_id].var_count() + self.module.globals.len();
        let setup_cost = 16 + slot_count / 16;
        if step_limit <= setup_cost {
            return (TraceOutcome::Unprofitable, 0);
        }
        let mut io = BufferedIo::default();
        let mut tracer = Tracer::new(self, &mut io, step_limit);
        let mut best_step_count = 0;
        let mut best_savings = 0;
        while tracer.step_count < step_limit && tracer.try_step() {
            if let Some(savings) = tracer.estimate_savings()
                && savings > best_savings
            {
                best_step_count = tracer.step_count;
                best_savings = savings;
            }
        }
        let cost = setup_cost + tracer.step_count;
        if best_step_count == 0 {
            let is_within_limit = tracer.step_count < step_limit;
            let outcome = if is_within_limit {
                if tracer.has_exceeded_budget {
                    TraceOutcome::OverBudget
                } else {
                    TraceOutcome::Unprofitable
                }
            } else {
                TraceOutcome::StepLimitExceeded
            };
            return (outcome, cost);
        }
        let mut tracer = Tracer::new(self, &mut io, step_limit);
        while tracer.step_count < best_step_count {
            let has_advanced = tracer.try_step();
            assert!(has_advanced, "replaying a trace is deterministic");
        }
        (tracer.finish(), cost)
    }
}

struct Tracer<'a> {
    start: &'a TraceStart<'a>,
    /// The function that contains `start`.
    func: &'a Function,
    /// The static state. A dynamic variable is unassigned in the interpreter.
    interpreter: Stepper<'a>,
    residual: ResidualCode,
    /// The instructions of `func` visited so far, in order of first visit.
    replaced_insts: Vec<Inst>,
    /// The same instructions, as a set.
    visited: FxHashSet<Inst>,
    step_count: usize,
    /// Whether the trace has executed a call or a loop iteration. Other passes fold straight-line
    /// code.
    has_call_or_loop: bool,
    /// The number of memory slots in use at the start.
    initial_slot_count: usize,
    /// The size limit for residual code that replaces the whole program, or 0 if this trace cannot.
    whole_program_size_limit: usize,
    /// Whether the code-growth budget has ruled out an end point that is otherwise profitable.
    has_exceeded_budget: bool,
}

impl<'a> Tracer<'a> {
    fn new(start: &'a TraceStart, io: &'a mut BufferedIo, step_limit: usize) -> Self {
        let func = &start.module.funcs[start.func_id];
        let memory = 32 * (MAX_MEMORY_SLOTS + func.var_count());
        let limits =
            Limits { work: 64 * step_limit as u64, memory, int_bits: 1 << 12, ..Limits::default() };
        let mut interpreter = Stepper::new(start.module, start.func_id, io, &limits);
        interpreter.set_program_point(start.block, start.inst_index);
        let whole_program_size_limit = if start.has_static_globals && func.params.is_empty() {
            (2 * start.module.size()).max(MIN_WHOLE_PROGRAM_SIZE_LIMIT)
        } else {
            0
        };
        Tracer {
            start,
            func,
            initial_slot_count: interpreter.slots_in_use(),
            interpreter,
            residual: ResidualCode::default(),
            replaced_insts: Vec::new(),
            visited: FxHashSet::default(),
            step_count: 0,
            has_call_or_loop: false,
            whole_program_size_limit,
            has_exceeded_budget: false,
        }
    }

    /// Executes or residualises one instruction. Returns `false` if the trace must stop at it.
    fn try_step(&mut self) -> bool {
        let data = self.interpreter.current_inst();
        let is_in_callee = self.interpreter.is_in_call();
        self.step_count += 1;
        if !is_in_callee && !self.try_visit_current_inst() {
            return false;
        }
        let effects = data.op.effects();
        let is_call = effects.contains(Effects::MAY_DIVERGE);
        if self.can_execute(data) {
            self.has_call_or_loop |= is_call;
            return self.interpreter.step();
        }
        let is_output = effects.contains(Effects::IO) && !is_call && data.dest.is_none();
        let has_static_globals =
            self.start.has_static_globals && !self.start.module.globals.is_empty();
        let is_residualized = match data.op {
            _ if is_output => self.try_residualize(data, true),
            _ if is_in_callee || (accesses_globals(effects) && has_static_globals) => false,
            Op::Jump(target) => {
                self.follow_jump(data, target);
                true
            }
            op if op.is_terminator() => false,
            _ => self.try_residualize(data, false),
        };
        is_residualized && self.check_size_limit()
    }

    /// Whether the current instruction, `data`, can be executed at compile time.
    fn can_execute(&self, data: &InstData) -> bool {
        let effects = data.op.effects();
        let is_call = effects.contains(Effects::MAY_DIVERGE);
        let uses_dynamic_state = effects.contains(Effects::IO)
            || (accesses_globals(effects) && !self.start.has_static_globals);
        // The effects of a call are checked as the callee's instructions are reached.
        if uses_dynamic_state && !is_call {
            return false;
        }
        // A callee is entered only with static arguments.
        if self.interpreter.is_in_call() {
            return true;
        }
        // A tail call would replace the frame of `func`, and residual code cannot construct a
        // tagged value.
        let is_tail_call = data.op.without_tail().is_some();
        let has_tagged_result =
            data.dest.is_some_and(|dest| contains_tagged_values(self.func[dest].ty));
        !is_tail_call
            && !has_tagged_result
            && data.uses().all(|var| self.interpreter.get_var(var).is_some())
    }

    fn check_size_limit(&mut self) -> bool {
        let size = self.residual.size;
        let size_limit =
            self.whole_program_size_limit.max(self.start.growth_budget + self.replaced_insts.len());
        let may_be_profitable = size
            < MAX_UNPROFITABLE_RESIDUAL_SIZE + self.whole_program_size_limit
            || size < self.step_count;
        self.has_exceeded_budget |= size > size_limit && may_be_profitable;
        size <= size_limit && may_be_profitable
    }

    /// Records the current instruction of `func` as replaced. Returns `false` on entering a block
    /// that the start does not strictly dominate, since replaced code must become unreachable, or
    /// on exiting the loop that contains the start, since that loop must remain intact.
    fn try_visit_current_inst(&mut self) -> bool {
        let TraceStart { dominators, loops, block: start_block, .. } = *self.start;
        let (block, inst_index) = self.interpreter.program_point();
        if inst_index == 0 && self.step_count > 1 {
            let is_in_start_loop =
                loops.innermost(start_block).is_none_or(|loop_id| loops.contains(loop_id, block));
            if block == start_block
                || !is_in_start_loop
                || !dominators.dominates(start_block, block)
            {
                return false;
            }
        }
        let inst = self.func[block].insts[inst_index];
        if self.visited.insert(inst) {
            self.replaced_insts.push(inst);
        } else {
            self.has_call_or_loop = true;
        }
        true
    }

    /// Emits the current instruction, `data`, as residual code and advances past it. Returns
    /// `false` if one of its operands cannot be residualised. A static array may be an operand only
    /// if `is_output`.
    fn try_residualize(&mut self, data: &InstData, is_output: bool) -> bool {
        let func = &self.start.module.funcs[self.interpreter.func()];
        let mut args = SmallVec::<[ResidualOperand; 2]>::new();
        for &arg in &data.args {
            let ty = func.type_of(arg);
            args.push(match (arg, self.get_static_value(func, arg)) {
                (Operand::Var(var), None) if !self.interpreter.is_in_call() => {
                    ResidualOperand::Var(var)
                }
                (_, None) => return false,
                (Operand::Var(_), Some(_)) if contains_tagged_values(ty) => return false,
                (_, Some(value)) => {
                    let is_printed_array = is_output && matches!(ty, Type::Array(_));
                    if !is_printed_array && !matches!(value.kind(), RuntimeValueKind::Constant(_)) {
                        return false;
                    }
                    self.residual.materialize_snapshot(&value, ty, data.span)
                }
            });
        }
        self.residual.push(data.op, data.dest.map(ResidualOperand::Var), &args, data.span);
        if let Some(dest) = data.dest {
            self.interpreter.set_var(dest, None);
        }
        let (block, inst_index) = self.interpreter.program_point();
        self.interpreter.set_program_point(block, inst_index + 1);
        true
    }

    /// Returns the value of `operand`, an operand in `func`, or `None` if it is dynamic.
    fn get_static_value(&self, func: &Function, operand: Operand) -> Option<RuntimeValue> {
        match operand {
            Operand::Var(var) => self.interpreter.get_var(var),
            Operand::Const(id) => Some(func[id].clone().into()),
        }
    }

    /// Follows `jump`, which has dynamic arguments, to `target`. They are copied through
    /// temporaries, because block parameters are assigned in parallel.
    fn follow_jump(&mut self, jump: &InstData, target: Block) {
        let mut args = Vec::new();
        for &arg in &jump.args {
            let static_value = self.get_static_value(self.func, arg);
            let temporary = match (arg, &static_value) {
                (Operand::Var(var), None) => Some(self.residual.emit(
                    Op::Copy,
                    self.func[var].ty,
                    &[ResidualOperand::Var(var)],
                    jump.span,
                )),
                _ => None,
            };
            args.push((static_value, temporary));
        }
        for (&param, (static_value, temporary)) in self.func[target].params.iter().zip(args) {
            self.interpreter.set_var(param, static_value);
            if let Some(temporary) = temporary {
                self.residual.push(
                    Op::Copy,
                    Some(ResidualOperand::Var(param)),
                    &[temporary],
                    jump.span,
                );
            }
        }
        self.interpreter.set_program_point(target, 0);
    }

    /// Whether the trace has reached the return from `main`, where its static state is dead.
    fn is_at_program_exit(&self) -> bool {
        let data = self.interpreter.current_inst();
        self.start.has_static_globals && data.op == Op::Return && data.args.is_empty()
    }

    /// Returns the number of executed instructions saved if the trace ends here, or `None` if this
    /// is not a valid end point or the code growth is too large.
    fn estimate_savings(&mut self) -> Option<usize> {
        let TraceStart { loops, block: start_block, growth_budget, .. } = *self.start;
        let (block, _) = self.interpreter.program_point();
        if !self.has_call_or_loop
            || self.interpreter.is_in_call()
            || loops.innermost(block) != loops.innermost(start_block)
        {
            return None;
        }
        if self.is_at_program_exit() {
            return Some(usize::MAX);
        }
        let allocated_slots =
            self.interpreter.slots_in_use().saturating_sub(self.initial_slot_count);
        let size = self.residual.size + INSTS_PER_SLOT * allocated_slots;
        let savings = self.step_count.checked_sub(size)?;
        let growth = size.saturating_sub(self.replaced_insts.len());
        self.has_exceeded_budget |= growth > growth_budget && growth <= savings;
        (growth <= growth_budget.min(savings)).then_some(savings)
    }

    /// Ends the trace at the current instruction.
    fn finish(mut self) -> TraceOutcome {
        if !self.is_at_program_exit() {
            self.materialize_static_state();
        }
        if !self.residual.is_representable() {
            return TraceOutcome::Unprofitable;
        }
        let (block, inst_index) = self.interpreter.program_point();
        TraceOutcome::Evaluated {
            end: self.func[block].insts[inst_index],
            growth: self.residual.size.saturating_sub(self.replaced_insts.len()),
            residual: self.residual,
            replaced_insts: self.replaced_insts,
        }
    }

    /// Appends residual code that assigns every static variable and global its current value.
    fn materialize_static_state(&mut self) {
        let func = self.func;
        for data in self.replaced_insts.iter().map(|&inst| &func[inst]) {
            let params = data.op.targets().iter().flat_map(|&target| &func[target].params);
            for var in params.copied().chain(data.dest) {
                if let Some(value) = self.interpreter.get_var(var) {
                    let source = self.residual.materialize(&value, func[var].ty, data.span);
                    self.residual.push(
                        Op::Copy,
                        Some(ResidualOperand::Var(var)),
                        &[source],
                        data.span,
                    );
                }
            }
        }
        if self.start.has_static_globals {
            let span = func[self.replaced_insts[0]].span;
            for (global, data) in &self.start.module.globals {
                let source =
                    self.residual.materialize(&self.interpreter.get_global(global), data.ty, span);
                self.residual.push(Op::SetGlobal(global), None, &[source], span);
            }
        }
    }
}

fn accesses_globals(effects: Effects) -> bool {
    effects.intersects(Effects::READS_GLOBAL | Effects::WRITES_GLOBAL)
}
