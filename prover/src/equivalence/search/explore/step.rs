//! Runs one program of a path, and makes the choices that its machine stops for.

use imp_ir::{Op, Operand};

use super::{Explorer, Guard, Path, Phase, measure_state};
use crate::equivalence::checker::Command;
use crate::equivalence::outcome::{Cause, Obstacle};
use crate::equivalence::search::injection::{Bug, is_injected};
use crate::equivalence::search::strategy::{CutPoints, Inference};
use crate::symbolic::{
    CallMode, Choices, Facts, Machine, Operator, ProgramPoint, Progress, RETURNS, Term, TermData,
    Unsupported,
};

/// Maximum depth of the call stack.
const MAX_CALL_DEPTH: usize = 2_000;

/// Maximum number of times that the follower stops, on its way to a check that the leader is at.
const MAX_SYNCHRONISATION_STEPS: usize = 8;

/// Why one program of a path stopped.
pub(super) enum Stop {
    /// It entered a block, or returned from a callee.
    Moved,
    /// The solver cannot decide this condition.
    Undecided(Term),
    /// The leader is at a call that the follower should make too, or the follower is at that call.
    AtCall,
    Exited,
}

impl Explorer<'_, '_, '_> {
    pub(super) fn step_side(&mut self, path: &mut Path, side: usize) -> Result<Stop, Obstacle> {
        loop {
            let start = path.state.machines[side].point();
            match self.advance_side(path, side)? {
                Progress::EnteredBlock
                    if side == self.leader && self.cx.strategy.inference >= Inference::Guards =>
                {
                    path.guard = self.find_guard(start, &path.state.machines[side]).or(path.guard);
                    return Ok(Stop::Moved);
                }
                Progress::EnteredBlock | Progress::Returned => return Ok(Stop::Moved),
                Progress::Exited => return Ok(Stop::Exited),
                Progress::NeedsPublication(id) => self.publish_object(path, side, id)?,
                Progress::NeedsCondition(formula) => {
                    if !self.decide_condition(path, side, formula) {
                        return Ok(Stop::Undecided(formula));
                    }
                }
                Progress::NeedsCallMode => match self.select_call_mode(path, side) {
                    Some(mode) => path.call_modes[side] = Some(mode),
                    None => return Ok(Stop::AtCall),
                },
            }
        }
    }

    fn advance_side(&mut self, path: &mut Path, side: usize) -> Result<Progress, Obstacle> {
        let choices = self.make_choices(path.call_modes[side]);
        let machine = &mut path.state.machines[side];
        let earlier_steps = machine.step_count;
        let progress = self.run_machine(side, machine, &path.state.facts, choices);
        let step_count = machine.step_count - earlier_steps;
        if step_count > 0 {
            path.call_modes[side] = None;
        }
        let mut work = 1 + step_count;
        if choices.call_mode.is_some() {
            work += machine.frames[machine.frames.len() - 1].vars.len() / 2;
        }
        self.cx.charge_work(work)?;
        match progress {
            // The arguments are outside the range that the callee was proved for.
            Err(Unsupported::Call)
                if step_count == 0 && choices.call_mode == Some(CallMode::Abstract) =>
            {
                path.call_modes[side] = Some(self.select_entry_mode(path, side));
                self.advance_side(path, side)
            }
            Ok(_) if machine.frames.len() > MAX_CALL_DEPTH => {
                Err(self.locate_obstacle(path, Cause::UnmatchedCall))
            }
            Ok(progress) => {
                self.result.script.push(Command::Advance(side, choices));
                Ok(progress)
            }
            Err(Unsupported::Call) => Err(self.locate_obstacle(path, Cause::UnmatchedCall)),
            Err(Unsupported::Value) => Err(self.locate_obstacle(path, Cause::Memory)),
        }
    }

    /// Returns the comparison by which the leader's `machine` has just left the block of `start`.
    fn find_guard(&mut self, start: ProgramPoint, machine: &Machine) -> Option<Guard> {
        let frame = machine.frames.last().filter(|frame| frame.point.func == start.func)?;
        let func = &self.cx.structures[self.leader].module.funcs[start.func];
        let branch = &func[func.terminator(start.block)];
        let Op::Branch([if_true, _]) = branch.op else { return None };
        let mut insts = func.body(start.block).iter().map(|&inst| &func[inst]);
        let comparison = insts.rfind(|data| data.dest == branch.args[0].var())?;
        let (op @ (Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Eq | Op::Ne), &[left, right]) =
            (comparison.op, &comparison.args[..])
        else {
            return None;
        };
        let [left, right] = [left, right].map(|operand| match operand {
            Operand::Var(var) => frame.vars.get(&var).map(|value| value.term),
            Operand::Const(id) => Some(self.cx.solver.terms.make_constant(func[id].clone())),
        });
        let op = if frame.point.block == if_true { op } else { op.negated()? };
        Some(Guard { op, args: [left?, right?] })
    }

    fn make_choices(&self, call_mode: Option<CallMode>) -> Choices {
        Choices { call_mode, allocates_privately: self.cx.strategy.allocates_privately }
    }

    fn run_machine(
        &mut self,
        side: usize,
        machine: &mut Machine,
        facts: &Facts,
        choices: Choices,
    ) -> Result<Progress, Unsupported> {
        self.cx.rules.advance_machine(&mut self.cx.solver.terms, (side, machine), facts, choices)
    }

    /// Publishes an object. If it was private at the origin, later attempts publish it earlier.
    pub(super) fn publish_object(
        &mut self,
        path: &mut Path,
        side: usize,
        id: u32,
    ) -> Result<(), Obstacle> {
        let machine = &mut path.state.machines[side];
        let site = machine.object(id).map(|object| object.site);
        if let Some(site) = site.filter(|&site| {
            self.origin.state.machines[side].object(id).is_some_and(|it| it.site == site)
        }) {
            self.cx.escaping_sites.insert((side, site));
        }
        self.cx.charge_work(machine.values().count())?;
        self.result.script.push(Command::Publish(side, id));
        let result = machine.publish_object(&mut self.cx.solver.terms, id);
        result.map_err(|_| self.locate_obstacle(path, Cause::Memory))
    }

    /// Adds the value of `formula` to the facts and returns `true`, if the solver finds it.
    fn decide_condition(&mut self, path: &mut Path, side: usize, formula: Term) -> bool {
        // The follower takes the same infeasible paths as the leader, which usually does no harm.
        let asks_solver = side == self.follower
            || path.state.machines[self.follower].exit.is_some()
            || self.cx.strategy.inference >= Inference::Bounds && !self.is_uninterpreted(formula);
        let facts = &mut path.state.facts;
        let mut values = [true, false].into_iter().filter(|_| asks_solver);
        let truth = values.find(|&truth| self.cx.solver.implies(facts, formula, truth));
        if let Some(truth) = truth.or(is_injected(Bug::AssumesCondition).then_some(true)) {
            facts.assume(&self.cx.solver.terms, formula, truth);
            self.result.script.push(Command::Assume(formula, truth));
            return true;
        }
        let module = self.cx.structures[side].module;
        let is_check = path.state.machines[side].point().inst(module).op.targets().is_empty();
        if is_check && side == self.leader {
            self.synchronise_follower(path, formula);
        }
        false
    }

    fn is_uninterpreted(&self, formula: Term) -> bool {
        let terms = &self.cx.solver.terms;
        let atom = terms.strip_negation((formula, true)).0;
        matches!(
            terms.data(atom),
            TermData::Apply(Operator::Uninterpreted(_) | Operator::Named(_), _)
        )
    }

    /// Moves the follower to the check of `formula`, if that is next. Otherwise it would run from
    /// its position once for each check that the leader passes, in the case where that check fails.
    fn synchronise_follower(&mut self, path: &mut Path, formula: Term) {
        let side = self.follower;
        let mut machine = path.state.machines[side].clone();
        let mut commands = Vec::new();
        let mut call_mode = path.call_modes[side];
        for _ in 0..MAX_SYNCHRONISATION_STEPS {
            let choices = self.make_choices(call_mode);
            let earlier_steps = machine.step_count;
            let progress = self.run_machine(side, &mut machine, &path.state.facts, choices);
            self.cx.solver.work += 1 + machine.step_count - earlier_steps;
            commands.push(Command::Advance(side, choices));
            call_mode = call_mode.filter(|_| machine.step_count == earlier_steps);
            match progress {
                Ok(Progress::NeedsCondition(own)) if own == formula => {
                    self.result.script.append(&mut commands);
                    (path.state.machines[side], path.call_modes[side]) = (machine, call_mode);
                    return;
                }
                Ok(Progress::NeedsCallMode) if !self.matches_calls() => {
                    call_mode = Some(CallMode::Abstract);
                }
                Ok(Progress::EnteredBlock)
                    if !self.cx.structures[side].is_join(machine.point()) => {}
                _ => return,
            }
        }
    }

    /// Whether the leader is at a loop header whose exit test is decided, as after setting a flag.
    /// That state would only weaken the loop's invariant.
    pub(super) fn is_leaving_loop(&mut self, path: &Path) -> bool {
        if self.cx.strategy.cut_points != CutPoints::Headers {
            return false;
        }
        self.cx.solver.work += measure_state(&path.state);
        let structure = &self.cx.structures[self.leader];
        let mut machine = path.state.machines[self.leader].clone();
        let depth = structure.count_enclosing_loops(&machine);
        let progress =
            self.run_machine(self.leader, &mut machine, &path.state.facts, Choices::default());
        matches!(progress, Ok(Progress::EnteredBlock))
            && structure.count_enclosing_loops(&machine) < depth
    }

    /// Returns the mode for the call that `side` is at, or `None` if the programs should meet there.
    fn select_call_mode(&mut self, path: &Path, side: usize) -> Option<CallMode> {
        let machine = &path.state.machines[side];
        let callee = machine.point().inst(self.cx.structures[side].module).op.callee()?;
        if self.cx.rules.hypothesis.pair(side, callee).is_none() {
            return Some(self.select_entry_mode(path, side));
        }
        if !self.matches_calls() {
            return Some(CallMode::Abstract);
        }
        let is_call_of_leader = |this: &mut Self, call| {
            let leader_call = this.probe_call(path, this.leader);
            leader_call.is_some_and(|it| this.cx.solver.implies_equal(&path.state.facts, it, call))
        };
        match self.probe_call(path, side) {
            Some(call) if self.is_call_known(&path.state.facts, call) => Some(CallMode::Abstract),
            Some(_) if side == self.leader && path.state.machines[self.follower].exit.is_none() => {
                None
            }
            Some(call) if path.phase == Phase::FollowToCall && is_call_of_leader(self, call) => {
                None
            }
            _ => Some(self.select_entry_mode(path, side)),
        }
    }

    /// Returns the term for the outcome of the call that `side` is at, if it were uninterpreted.
    fn probe_call(&mut self, path: &Path, side: usize) -> Option<Term> {
        self.cx.solver.work += measure_state(&path.state);
        let mut machine = path.state.machines[side].clone();
        machine.frames.drain(..machine.frames.len() - 1);
        let mut facts = Facts::default();
        loop {
            let choices = self.make_choices(Some(CallMode::Abstract));
            let progress = self.run_machine(side, &mut machine, &facts, choices).ok()?;
            let terms = &mut self.cx.solver.terms;
            match progress {
                Progress::NeedsPublication(id) => machine.publish_object(terms, id).ok()?,
                Progress::NeedsCondition(formula) => {
                    if let Some(&[call]) = terms.match_apply(formula, RETURNS) {
                        return Some(call);
                    }
                    let holds = self.cx.solver.implies(&path.state.facts, formula, true);
                    facts.assume(&self.cx.solver.terms, formula, holds);
                }
                _ => return None,
            }
        }
    }

    /// Whether the path has already made the uninterpreted `call`.
    fn is_call_known(&mut self, facts: &Facts, call: Term) -> bool {
        self.cx.solver.work += facts.literals().len() / 16;
        facts.literals().iter().rev().any(|&(formula, _)| {
            let known = self.cx.solver.terms.match_apply(formula, RETURNS).map(|args| args[0]);
            known.is_some_and(|known| self.cx.solver.implies_equal(facts, known, call))
        })
    }

    /// Returns how to execute the callee of `side`. Recursion runs as a loop where it can.
    pub(super) fn select_entry_mode(&mut self, path: &Path, side: usize) -> CallMode {
        let (structure, machine) = (&self.cx.structures[side], &path.state.machines[side]);
        let point = machine.point();
        let callee = point.inst(structure.module).op.callee();
        if !structure.is_recursive(point.func)
            || !callee.is_some_and(|it| structure.is_recursive(it))
        {
            return CallMode::Enter;
        }
        let mut probe =
            Machine::new(machine.frames[machine.frames.len() - 1].clone(), machine.world);
        self.cx.solver.work += 16 + probe.frames[0].vars.len();
        let choices = self.make_choices(Some(CallMode::EnterAsTail));
        let result = self.run_machine(side, &mut probe, &path.state.facts, choices);
        result.map_or(CallMode::Enter, |_| CallMode::EnterAsTail)
    }
}
