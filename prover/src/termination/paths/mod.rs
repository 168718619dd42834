//! Enumerates the paths between the locations of a region, by symbolic execution.
//!
//! The paths over-approximate the program: a value that is not modelled is a new temporary. So a
//! property of all paths holds for all executions. A function returns `None` if a number overflows
//! or a limit is reached.

mod arithmetic;
mod operations;
mod state;

use imp_ir::{Block, FuncId, InstData, Op};

use super::region::{Goal, Region};
use super::relevance::Slot;
use super::solver::Solver;
use super::transition::Transition;
use crate::presburger::{Constraint, SymbolicExpr, SymbolicVar};
use arithmetic::make_type_bounds;
use state::{Frame, State};

/// The maximum number of paths in a region.
const MAX_PATHS: usize = 400;

/// How to treat an operation that may trap or diverge in a way that is not modelled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// It completes, so no infinite execution is lost.
    Termination,
    /// It leaves the region, so no finite execution is lost. A recursive call ends its path.
    Nontermination,
}

pub(super) struct Path {
    pub source: usize,
    /// The next location, or `None` if the execution may stop or leave the region.
    pub target: Option<usize>,
    pub transition: Transition,
    /// The temporaries that are the results of `nondet`, in order.
    pub choices: Vec<SymbolicVar>,
    /// The dividend and the modulus of each remainder by a constant.
    pub remainders: Vec<(SymbolicExpr, i128)>,
}

/// Returns the paths of `region` whose guards are consistent with `invariants`, which has the
/// constraints that hold at each location.
pub(super) fn enumerate_paths(
    region: &Region,
    invariants: &[Vec<Constraint>],
    purpose: Purpose,
    solver: &mut Solver,
) -> Option<Vec<Path>> {
    let mut executor =
        Executor { region, purpose, solver, worklist: Vec::new(), paths: Vec::new() };
    for (source, location) in region.locations.iter().enumerate() {
        let (func, block) = location.site;
        let mut state = State {
            source,
            frames: vec![Frame { func, block, inst_index: 0 }],
            guard: invariants[source].clone(),
            symbol_count: region.variables.len(),
            ..State::default()
        };
        for (var, &slot) in region.variables.iter().enumerate().filter(|it| location.is_live[it.0])
        {
            let value = SymbolicExpr::from_variable(var);
            state.guard.extend(make_type_bounds(slot.get_type(region.program.module), &value)?);
            state.values.insert(slot, value);
        }
        executor.worklist.push(state);
        while let Some(state) = executor.worklist.pop() {
            if executor.paths.len() > MAX_PATHS || !executor.solver.budget.try_charge(4) {
                return None;
            }
            executor.execute_inst(state)?;
        }
    }
    Some(executor.paths)
}

struct Executor<'a, 'b> {
    region: &'a Region<'a>,
    purpose: Purpose,
    solver: &'a mut Solver<'b>,
    worklist: Vec<State>,
    paths: Vec<Path>,
}

impl Executor<'_, '_> {
    /// Executes the next instruction of `state`, and adds its successors to the worklist.
    fn execute_inst(&mut self, mut state: State) -> Option<()> {
        let program = self.region.program;
        let Frame { func: id, block, inst_index } = *state.frame();
        let func = &program.module.funcs[id];
        let inst = func[block].insts[inst_index];
        let data = &func[inst];
        if self.purpose == Purpose::Nontermination && program.unassigned_uses.contains(&(id, inst))
        {
            return self.finish_path(state, None);
        }
        let args = data.args.iter().map(|&arg| state.read_operand(self.region.program.module, arg));
        let args: Vec<_> = args.collect::<Option<_>>()?;
        match data.op {
            Op::Jump(target) => {
                state.bind_params(id, &func[target].params, &args);
                self.enter_block(state, target)
            }
            Op::Branch(targets) => {
                for (target, value) in targets.into_iter().zip([1, 0]) {
                    if let Some(state) =
                        self.restrict(&state, &[Constraint::equals(&args[0], value)?])
                    {
                        self.enter_block(state, target)?;
                    }
                }
                Some(())
            }
            Op::Call(callee) | Op::TailCall(callee) => {
                self.execute_call(state, data, callee, &args)
            }
            Op::Return if state.frames.len() > 1 => {
                state.frames.pop();
                self.complete_inst(state, args.into_iter().next())
            }
            op if op.is_terminator() => self.finish_path(state, None),
            Op::Apply => self.skip_call(state),
            _ => self.execute_operation(state, data, &args),
        }
    }

    fn execute_call(
        &mut self,
        state: State,
        data: &InstData,
        callee: FuncId,
        args: &[SymbolicExpr],
    ) -> Option<()> {
        let func = &self.region.program.module.funcs[callee];
        let is_inlined = !data.op.is_terminator() && self.region.inlined_callees.contains(&callee);
        let recursive_entry = (self.region.find_location((callee, func.entry())))
            .filter(|_| matches!(self.region.goal, Goal::Recursion(_)));
        if is_inlined || recursive_entry.is_some() {
            let mut entered = state.clone();
            entered
                .values
                .retain(|slot, _| !matches!(*slot, Slot::Local(owner, _) if owner == callee));
            entered.bind_params(callee, &func.params, args);
            if is_inlined {
                entered.frames.push(Frame { func: callee, block: func.entry(), inst_index: 0 });
                self.worklist.push(entered);
                return Some(());
            }
            self.finish_path(entered, recursive_entry)?;
            if self.purpose == Purpose::Nontermination {
                return Some(());
            }
        }
        if data.op.is_terminator() { self.finish_path(state, None) } else { self.skip_call(state) }
    }

    /// Continues after a call that is not executed, with an arbitrary result and globals.
    fn skip_call(&mut self, mut state: State) -> Option<()> {
        if self.purpose == Purpose::Nontermination {
            return self.finish_path(state, None);
        }
        state.values.retain(|slot, _| matches!(slot, Slot::Local(..)));
        self.complete_inst(state, None)
    }

    /// Returns `state` with `conditions` added to its guard, or `None` if that is infeasible.
    fn restrict(&mut self, state: &State, conditions: &[Constraint]) -> Option<State> {
        let mut guard = state.guard.clone();
        for condition in conditions {
            match condition.evaluate(|_| 0).filter(|_| condition.expr().is_constant()) {
                Some(true) => {}
                Some(false) => return None,
                None => guard.push(condition.clone()),
            }
        }
        self.solver.budget.charge(guard.len() + state.values.len());
        let is_feasible = guard.len() == state.guard.len() || self.solver.is_feasible(&guard);
        is_feasible.then(|| State { guard, ..state.clone() })
    }

    /// Assigns `result`, or an arbitrary value, to the destination of the current instruction.
    fn complete_inst(&mut self, mut state: State, result: Option<SymbolicExpr>) -> Option<()> {
        let Frame { func: id, block, inst_index } = *state.frame();
        let func = &self.region.program.module.funcs[id];
        if let Some(dest) = func[func[block].insts[inst_index]].dest {
            state.write_slot(Slot::Local(id, dest), result);
        }
        state.frame().inst_index += 1;
        self.worklist.push(state);
        Some(())
    }

    fn enter_block(&mut self, mut state: State, block: Block) -> Option<()> {
        let func = state.frame().func;
        let location = self.region.find_location((func, block));
        if location.is_some() || !self.region.blocks.contains(&(func, block)) {
            return self.finish_path(state, location);
        }
        *state.frame() = Frame { func, block, inst_index: 0 };
        self.worklist.push(state);
        Some(())
    }

    fn finish_path(&mut self, mut state: State, target: Option<usize>) -> Option<()> {
        let mut update = Vec::new();
        for (var, &slot) in self.region.variables.iter().enumerate() {
            let is_live = target.is_some_and(|target| self.region.locations[target].is_live[var]);
            update.push(if is_live {
                state.read_slot(self.region.program.module, slot)?
            } else {
                0.into()
            });
        }
        let State { source, guard, symbol_count, choices, remainders, .. } = state;
        let transition = Transition { guard, update, symbol_count };
        self.paths.push(Path { source, target, transition, choices, remainders });
        Some(())
    }
}
