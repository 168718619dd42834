//! Generates and decides verification conditions, by symbolic execution of the whole program.
//!
//! The blocks of a function are executed in reverse postorder, each on the states of all paths that
//! reach it. A loop is cut by induction (`loops`), and a callee is executed in place (`calls`).
//!
//! A run stops at its first failure. So every check may be assumed once it has been passed, whether
//! or not it is proved.

mod calls;
mod goals;
mod instructions;
mod loops;
mod summary;

use std::collections::BTreeMap;

use imp_ir::{Block, Const, Loop, Op};

pub(crate) use self::goals::Goal;
pub use self::goals::Role;
use self::goals::Values;
pub(super) use self::goals::{Condition, Outcome};
use super::arrays::Heap;
use super::invariant::InvariantTable;
use super::logic::Logic;
use super::state::{State, merge_states};
use super::structure::{FunctionStructure, Position, ProgramStructure};
use crate::smt::SmtSolver;
use crate::symbolic::Term;

/// Maximum number of states at one block. More are merged.
const MAX_STATES: usize = 16;

/// Maximum number of nested loops and calls, which bounds the recursion of the executor.
const MAX_NESTING_DEPTH: usize = 48;

/// The settings of one execution.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub program: &'a ProgramStructure<'a>,
    /// The invariants that abstract interpretation has proved.
    pub known_invariants: &'a InvariantTable,
    pub goals: &'a [Goal],
    /// The number of whole iterations that the induction hypothesis of a loop covers.
    pub induction_depth: usize,
    pub external_solver: Option<&'a SmtSolver>,
    /// Whether to record every condition, and not only the first failure of each goal.
    pub records_conditions: bool,
    pub work_limit: usize,
}

/// The execution exceeded its work or nesting limit, and so proves nothing.
struct LimitExceeded;

type ExecutionResult<T> = Result<T, LimitExceeded>;

/// Whether goals are checked, and how a call of a recursive function is executed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Goals are checked. A recursive callee is too, unless `is_in_recursion`.
    Check { is_in_recursion: bool },
    /// An arbitrary activation of a recursive function: only its recursive callees are checked.
    Context,
    /// Nothing is checked. A recursive callee is executed only if `may_unfold`.
    Assume { may_unfold: bool },
}

/// The states that leave a region of a function.
#[derive(Default)]
struct Outflow {
    /// Those that passed the stop position or, if there is none, took a back edge.
    arrivals: Vec<State>,
    /// Those that left the loop, with their target.
    exits: Vec<(Block, State)>,
    /// Those that returned, with the result.
    returns: Vec<(Option<Term>, State)>,
}

/// The blocks of one loop, or of the function, between two positions.
#[derive(Clone, Copy)]
struct Region {
    loop_id: Option<Loop>,
    start: Position,
    /// The last instruction to execute.
    stop: Option<Position>,
}

struct Executor<'a> {
    settings: Settings<'a>,
    logic: Logic,
    /// The inferred invariants that have not failed yet.
    candidates: &'a mut InvariantTable,
    /// Whether a candidate has failed, after it may have been assumed.
    has_failed_candidate: bool,
    conditions: Vec<Condition>,
    mode: Mode,
    /// The role of the assertions being executed, and for `Preservation` the values at the start of
    /// the iteration.
    role: Option<(Role, Values)>,
    depth: usize,
}

/// Executes the program once. Removes from `candidates` those that are not provably inductive; if
/// there are any, the outcome proves nothing.
pub(super) fn execute_program<'a>(
    settings: Settings<'a>,
    candidates: &'a mut InvariantTable,
) -> Outcome {
    let mut executor = Executor {
        settings,
        logic: Logic::new(),
        candidates,
        has_failed_candidate: false,
        conditions: Vec::new(),
        mode: Mode::Check { is_in_recursion: false },
        role: None,
        depth: 0,
    };
    let is_complete = executor.execute_roots().is_ok() && executor.logic.terms().is_well_sorted();
    let Executor { logic, conditions, has_failed_candidate, .. } = executor;
    Outcome { logic, conditions, is_complete, has_failed_candidate }
}

impl<'a> Executor<'a> {
    /// Executes `main`, and each recursive function as the context of its callees. Together they
    /// check every activation: its nearest recursive ancestor, if it has one, is arbitrary.
    fn execute_roots(&mut self) -> ExecutionResult<()> {
        let program = self.settings.program;
        for (id, function) in &program.functions {
            if Some(id) == program.module.main() {
                self.mode = Mode::Check { is_in_recursion: false };
                self.execute_root(function, true)?;
            }
            if program.summaries[id].is_recursive {
                self.mode = Mode::Context;
                self.execute_root(function, false)?;
            }
        }
        Ok(())
    }

    fn execute_root(
        &mut self,
        function: &FunctionStructure,
        is_program_start: bool,
    ) -> ExecutionResult<()> {
        let mut state = State {
            vars: BTreeMap::new(),
            dead_vars: BTreeMap::new(),
            globals: BTreeMap::new(),
            heap: Heap::new(&mut self.logic),
            facts: Vec::new(),
            relies_on_invariant: false,
        };
        for (global, data) in &self.settings.program.module.globals {
            let value = match is_program_start {
                true => self.logic.terms().make_constant(Const::zero(data.ty)),
                false => self.make_arbitrary_value(&mut state, data.name, data.ty),
            };
            state.globals.insert(global, value);
        }
        let func = function.func;
        let args: Vec<_> = (func.params.iter())
            .map(|&param| self.make_arbitrary_value(&mut state, func[param].name, func[param].ty))
            .collect();
        self.execute_function(function, &args, state).map(|_| ())
    }

    /// Executes `function` on `args`, and returns each result with its state.
    fn execute_function(
        &mut self,
        function: &FunctionStructure,
        args: &[Term],
        mut state: State,
    ) -> ExecutionResult<Vec<(Option<Term>, State)>> {
        let ghosts = (0..args.len()).map(|index| function.get_argument_ghost(index));
        state.vars = function
            .func
            .params
            .iter()
            .copied()
            .chain(ghosts)
            .zip(args.iter().chain(args).copied())
            .collect();
        let entry = function.func.entry();
        if self.mode == Mode::Context && !self.assume_known_invariants(function, entry, &mut state)
        {
            return Ok(Vec::new());
        }
        let region = Region { loop_id: None, start: (entry, 0), stop: None };
        Ok(self.execute_region(function, region, vec![state])?.returns)
    }

    /// Executes the acyclic `region` from `states`. Each inner loop is executed as one node.
    fn execute_region(
        &mut self,
        function: &FunctionStructure,
        region: Region,
        states: Vec<State>,
    ) -> ExecutionResult<Outflow> {
        let FunctionStructure { cfg, loops, live_in, .. } = function;
        if self.depth == MAX_NESTING_DEPTH {
            return Err(LimitExceeded);
        }
        self.depth += 1;
        let mut outflow = Outflow::default();
        let mut pending = BTreeMap::from([(cfg.rpo_index(region.start.0), states)]);
        while let Some((rpo_index, mut states)) = pending.pop_first() {
            let block = cfg.reverse_postorder()[rpo_index];
            if states.len() > MAX_STATES {
                states = merge_states(&mut self.logic, states, MAX_STATES);
            }
            let edges = match function.loop_structures.get(&block) {
                Some(inner) if Some(inner.id) != region.loop_id => {
                    self.execute_loop(function, inner, states)?
                }
                _ => self.execute_block(function, block, region, states, &mut outflow)?,
            };
            for (target, mut state) in edges {
                state.vars.retain(|&var, &mut value| {
                    let is_live = function.is_ghost(var) || live_in[target].contains(var);
                    if !is_live && !function.func[var].name.is_temporary() {
                        state.dead_vars.insert(var, value);
                    }
                    is_live
                });
                match region.loop_id {
                    Some(id) if loops.header(id) == target => outflow.arrivals.push(state),
                    Some(id) if !loops.contains(id, target) => outflow.exits.push((target, state)),
                    _ => pending.entry(cfg.rpo_index(target)).or_default().push(state),
                }
            }
        }
        self.depth -= 1;
        Ok(outflow)
    }

    /// Executes the part of `block` that lies in `region`, and returns the states on its outgoing
    /// edges. Adds those that stop or return to `outflow`.
    fn execute_block(
        &mut self,
        function: &FunctionStructure,
        block: Block,
        region: Region,
        mut states: Vec<State>,
        outflow: &mut Outflow,
    ) -> ExecutionResult<Vec<(Block, State)>> {
        let func = function.func;
        let first_index = if block == region.start.0 { region.start.1 } else { 0 };
        let (&terminator, insts) =
            func[block].insts.split_last().expect("a block has a terminator");
        for (index, &inst) in insts.iter().enumerate().skip(first_index) {
            let mut next_states = Vec::new();
            for state in states {
                self.charge_work(1)?;
                self.execute_inst(function, inst, state, &mut next_states)?;
            }
            states = next_states;
            // The paths through a short-circuit condition rejoin here.
            if matches!(func[inst].op, Op::Assert | Op::Assume | Op::Call(_)) {
                states = merge_states(&mut self.logic, states, MAX_STATES);
            }
            if region.stop == Some((block, index)) {
                outflow.arrivals.extend(states);
                return Ok(Vec::new());
            }
        }
        let mut edges = Vec::new();
        for state in states {
            self.charge_work(
                2 + (state.vars.len() + state.globals.len() + state.facts.len()) / 16,
            )?;
            self.execute_terminator(function, terminator, state, &mut edges, &mut outflow.returns)?;
        }
        Ok(edges)
    }

    fn charge_work(&mut self, work: usize) -> ExecutionResult<()> {
        self.logic.solver.work += work;
        if self.logic.solver.work <= self.settings.work_limit { Ok(()) } else { Err(LimitExceeded) }
    }

    /// Runs `execute` in `mode`.
    fn with_mode<T>(&mut self, mode: Mode, execute: impl FnOnce(&mut Self) -> T) -> T {
        let outer_mode = std::mem::replace(&mut self.mode, mode);
        let result = execute(self);
        self.mode = outer_mode;
        result
    }
}
