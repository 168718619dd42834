//! Executes both programs from one node, along every path, up to the next nodes and the exits.
//!
//! One program *leads*: it runs to its next cut point, and splits the path at each undecided
//! condition. The other *follows*: its conditions are then mostly decided, and it runs to the
//! corresponding point.

mod arrival;
mod follow;
mod step;

use imp_ir::{Op, Span};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use self::step::Stop;
use super::injection::{Bug, is_injected};
use super::strategy::{Calls, CutPoints, Strategy};
use super::structure::ModuleStructure;
use crate::equivalence::budget::Budget;
use crate::equivalence::checker::{Command, ProductState, Rules, SOURCE};
use crate::equivalence::outcome::{Cause, Obstacle};
use crate::symbolic::{CallMode, Exit, Machine, ProgramPoint, Solver, Term};

/// Which program runs next, and for the follower, what the leader is waiting at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    #[default]
    Lead,
    FollowToCutPoint,
    FollowToCall,
    FollowToExit,
}

/// A loop header that one path has passed.
#[derive(Clone)]
struct Visit {
    side: usize,
    point: ProgramPoint,
    /// The number of iterations that needed a case split.
    iteration_count: usize,
    /// The number of splits on the path at the latest visit.
    split_count: usize,
}

#[derive(Clone)]
struct Path {
    state: ProductState,
    phase: Phase,
    /// For each side that is at a call, the mode that has been chosen for it.
    call_modes: [Option<CallMode>; 2],
    split_count: usize,
    visits: SmallVec<[Visit; 2]>,
    /// The comparison of the leader's latest branch.
    guard: Option<Guard>,
}

/// A comparison that decided a branch: `op(args)` was true.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    pub op: Op,
    pub args: [Term; 2],
}

/// A state in which a path reaches a node.
pub(super) struct Arrival {
    /// The index of the placeholder for the jump in the script.
    pub command_index: usize,
    pub state: ProductState,
    pub phase: Phase,
    /// Whether the node is in a loop that only one program executes.
    pub is_one_sided: bool,
    pub guard: Option<Guard>,
}

/// The script of a node, in which each jump is still a placeholder.
#[derive(Default)]
pub(super) struct Exploration {
    pub script: Vec<Command>,
    pub arrivals: Vec<Arrival>,
    /// Why the first path that could not be closed failed.
    pub obstacle: Option<Obstacle>,
}

/// The allocation sites, with their sides, whose objects are published before a path reaches a node.
pub(super) type EscapingSites = FxHashSet<(usize, ProgramPoint)>;

/// What all explorations of one attempt share.
pub(super) struct Context<'a, 's> {
    pub rules: Rules<'a>,
    pub structures: &'a [ModuleStructure<'a>; 2],
    pub strategy: Strategy,
    pub solver: &'a mut Solver<'s>,
    pub escaping_sites: &'a mut EscapingSites,
    pub budget: &'a mut Budget,
}

impl Context<'_, '_> {
    /// Deducts `work`, and that of the solver, from the budget.
    pub fn charge_work(&mut self, work: usize) -> Result<(), Obstacle> {
        self.budget.consume(work + std::mem::take(&mut self.solver.work))
    }
}

/// The node that an exploration starts from.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub state: &'a ProductState,
    pub phase: Phase,
    pub is_entry: bool,
    pub is_one_sided: bool,
}

struct Explorer<'c, 'a, 's> {
    cx: &'c mut Context<'a, 's>,
    origin: Origin<'c>,
    leader: usize,
    follower: usize,
    open_paths: Vec<Path>,
    result: Exploration,
}

/// Whether a path needs more commands.
#[derive(PartialEq)]
enum Status {
    Open,
    Closed,
}

/// Explores every path from `origin`. With `defers_obstacles`, a path that fails does not end the
/// exploration, since a stronger invariant may exclude it.
pub(super) fn explore_paths(
    cx: &mut Context,
    origin: Origin,
    defers_obstacles: bool,
) -> Result<Exploration, Obstacle> {
    let mut state = origin.state.clone();
    state.machines.iter_mut().for_each(|machine| machine.step_count = 0);
    let path = Path {
        state,
        phase: origin.phase,
        call_modes: [None; 2],
        split_count: 0,
        visits: SmallVec::new(),
        guard: None,
    };
    let leader = cx.strategy.leader;
    let result = Exploration::default();
    let mut explorer =
        Explorer { cx, origin, leader, follower: 1 - leader, open_paths: vec![path], result };
    while let Some(mut path) = explorer.open_paths.pop() {
        let Err(obstacle) = explorer.close_path(&mut path) else { continue };
        explorer.cx.charge_work(0)?;
        if explorer.cx.solver.refutes(&path.state.facts) {
            explorer.result.script.push(Command::Refute);
        } else if defers_obstacles {
            explorer.result.obstacle.get_or_insert(obstacle);
        } else {
            return Err(obstacle);
        }
    }
    Ok(explorer.result)
}

impl Explorer<'_, '_, '_> {
    fn close_path(&mut self, path: &mut Path) -> Result<(), Obstacle> {
        loop {
            let exits = path.state.machines.each_ref().map(|machine| machine.exit);
            let have_both_exited = !exits.contains(&None);
            if have_both_exited || matches!(exits[SOURCE], Some(Exit::Undefined | Exit::Trap(_))) {
                if self.cx.rules.check_finish(self.cx.solver, &path.state).is_some()
                    || have_both_exited && is_injected(Bug::AcceptsMismatch)
                {
                    self.result.script.push(Command::Finish);
                    return Ok(());
                }
                if have_both_exited {
                    return Err(self.describe_mismatch(path));
                }
            }
            let status = match path.phase {
                Phase::Lead => self.lead(path)?,
                _ if exits[self.follower].is_some() => {
                    // The follower has not made the call that the leader may be waiting at.
                    if path.phase == Phase::FollowToCall {
                        path.call_modes[self.leader] =
                            Some(self.select_entry_mode(path, self.leader));
                    }
                    path.phase = Phase::Lead;
                    Status::Open
                }
                Phase::FollowToCutPoint => self.follow_to_cut_point(path)?,
                Phase::FollowToCall | Phase::FollowToExit => self.follow(path)?,
            };
            if status == Status::Closed {
                return Ok(());
            }
        }
    }

    /// Runs the leader until it stops, and decides what happens there.
    fn lead(&mut self, path: &mut Path) -> Result<Status, Obstacle> {
        let is_alone = path.state.machines[self.follower].exit.is_some();
        match self.step_side(path, self.leader)? {
            Stop::Exited => path.phase = Phase::FollowToExit,
            Stop::Undecided(formula) => self.split_path(path, formula)?,
            Stop::AtCall => path.phase = Phase::FollowToCall,
            Stop::Moved
                if !is_alone
                    && self.is_cut_point(self.leader, &path.state.machines[self.leader])
                    && !self.is_leaving_loop(path) =>
            {
                path.phase = Phase::FollowToCutPoint;
            }
            Stop::Moved if self.needs_loop_invariant(path, self.leader) => {
                return self.arrive_at_node(path, true);
            }
            Stop::Moved => {}
        }
        Ok(Status::Open)
    }

    /// Runs the follower towards the leader's call or exit.
    fn follow(&mut self, path: &mut Path) -> Result<Status, Obstacle> {
        match self.step_side(path, self.follower)? {
            Stop::Undecided(formula) => self.split_path(path, formula)?,
            Stop::AtCall => {
                path.call_modes[self.leader] = Some(CallMode::Abstract);
                path.phase = Phase::Lead;
            }
            Stop::Moved if self.needs_loop_invariant(path, self.follower) => {
                return self.arrive_at_node(path, true);
            }
            Stop::Moved | Stop::Exited => {}
        }
        Ok(Status::Open)
    }

    /// Continues with the case where `formula` is false. That is where a check fails, which closes
    /// quickly, so few paths are open at a time.
    fn split_path(&mut self, path: &mut Path, formula: Term) -> Result<(), Obstacle> {
        self.cx.charge_work(measure_state(&path.state))?;
        path.split_count += 1;
        let terms = &mut self.cx.solver.terms;
        let negation = terms.make_not(formula);
        let mut other = path.clone();
        other.state.facts.assume(terms, negation, false);
        path.state.facts.assume(terms, negation, true);
        self.open_paths.push(other);
        self.result.script.push(Command::Split(negation));
        Ok(())
    }

    fn is_cut_point(&self, side: usize, machine: &Machine) -> bool {
        let (structure, point) = (&self.cx.structures[side], machine.point());
        match self.cx.strategy.cut_points {
            CutPoints::Labels => {
                structure.is_header(point)
                    || self.find_partner(side, machine).is_some_and(|partner| {
                        structure.is_join(point) || self.cx.structures[1 - side].is_join(partner)
                    })
            }
            CutPoints::Joins => structure.is_join(point),
            CutPoints::Headers => structure.is_header(point),
            CutPoints::Bodies => structure.is_body_start(point),
            CutPoints::None => false,
        }
    }

    /// Returns the start of the block of the other function that has the label where `machine` is.
    fn find_partner(&self, side: usize, machine: &Machine) -> Option<ProgramPoint> {
        let (point, funcs) = (machine.point(), self.cx.rules.pair.funcs);
        if machine.frames.len() > 1 || point.func != funcs[side] || point.inst_index > 0 {
            return None;
        }
        let label = self.cx.structures[side].format_label(point);
        self.cx.structures[1 - side].find_label(funcs[1 - side], &label)
    }

    /// Records a visit if `side` is at a loop header, and returns whether to stop unrolling there.
    fn needs_loop_invariant(&self, path: &mut Path, side: usize) -> bool {
        let point = path.state.machines[side].point();
        if !self.cx.structures[side].is_header(point) {
            return false;
        }
        if self.origin.is_one_sided
            && path.phase == self.origin.phase
            && self.origin.state.machines[side].point() == point
        {
            return true;
        }
        let split_count = path.split_count;
        let Some(visit) = path.visits.iter_mut().find(|it| (it.side, it.point) == (side, point))
        else {
            path.visits.push(Visit { side, point, iteration_count: 0, split_count });
            return false;
        };
        visit.iteration_count += usize::from(visit.split_count < split_count);
        visit.split_count = split_count;
        visit.iteration_count >= self.cx.strategy.max_unrolling
    }

    fn matches_calls(&self) -> bool {
        self.cx.strategy.calls == Calls::Matched
    }

    fn describe_mismatch(&self, path: &Path) -> Obstacle {
        let [source, target] = &path.state.machines;
        let is_call = |exit| matches!(exit, Some(Exit::InCall(_) | Exit::Diverge));
        let cause = match (source.exit, target.exit) {
            (a, b) if a != b && (is_call(a) || is_call(b)) => Cause::UnmatchedCall,
            (Some(Exit::Return(a)), Some(Exit::Return(b))) if a != b => Cause::ReturnValue,
            (a, b) if a != b => Cause::ExitStatus,
            _ if source.world.io != target.world.io => Cause::Output,
            _ => Cause::Memory,
        };
        self.locate_obstacle(path, cause)
    }

    fn locate_obstacle(&self, path: &Path, cause: Cause) -> Obstacle {
        let point = path.state.machines[SOURCE].point();
        let span: Span = point.inst(self.cx.structures[SOURCE].module).span;
        Obstacle { cause, span }
    }
}

/// Returns the work charged for copying `state`.
pub(super) fn measure_state(state: &ProductState) -> usize {
    let frames = state.machines.iter().flat_map(|machine| &machine.frames);
    let var_count: usize = frames.map(|frame| 8 + frame.vars.len()).sum();
    let object_count: usize = state.machines.iter().map(|machine| machine.objects.len()).sum();
    2 + (var_count + object_count + state.facts.literals().len()) / 24
}
