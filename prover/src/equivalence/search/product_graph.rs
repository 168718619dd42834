//! Builds the product graph of two functions, by abstract interpretation in topological order.
//!
//! A node's invariant generalises the states that arrive at it. When it changes, everything that
//! was derived from the old one is retracted and explored again, so that no stale state weakens a
//! later invariant. A loop's invariant is widened only when its body, inner loops included, is stable.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::explore::{Arrival, Context, Origin, Phase, explore_paths};
use super::injection::{Bug, is_injected};
use super::invariant::{Edge, Generaliser, History, Invariant, Snapshot, infer_invariant};
use super::strategy::Inference;
use super::structure::Rank;
use crate::equivalence::checker::{Certificate, Command, Node, ProductState, SOURCE};
use crate::equivalence::outcome::{Cause, Obstacle};
use crate::symbolic::{Exit, Machine};

/// The index of the entry node.
const ENTRY: usize = 0;

/// The ranks of the leader's frames, and then of the follower's.
type Position = [Vec<Rank>; 2];

/// What the states at one node have in common, so that their slots correspond.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    position: Position,
    phase: Phase,
    /// The exits, the lengths of the private objects, and which values refer to those.
    shape: Vec<usize>,
}

#[derive(Default)]
struct SearchNode {
    key: Key,
    is_one_sided: bool,
    edges: Vec<Edge>,
    /// `None` until it is computed from the current forward edges.
    invariant: Option<Invariant>,
    history: Option<History>,
    script: Vec<Command>,
    /// The nodes that its script jumps to, and whether along a back edge.
    successors: Vec<(usize, bool)>,
    obstacle: Option<Obstacle>,
}

pub(super) struct ProductGraph<'a, 's> {
    cx: Context<'a, 's>,
    nodes: Vec<SearchNode>,
    indices: BTreeMap<Key, usize>,
    worklist: BTreeSet<(Position, usize)>,
    owner_count: u32,
}

impl<'a, 's> ProductGraph<'a, 's> {
    pub fn new(cx: Context<'a, 's>) -> Self {
        let nodes = vec![SearchNode::default()];
        ProductGraph {
            cx,
            nodes,
            indices: BTreeMap::new(),
            worklist: BTreeSet::new(),
            owner_count: 0,
        }
    }

    /// Stops early if it finds a new escaping site, so that the caller can start again.
    pub fn find_certificate(mut self) -> Result<Certificate, Obstacle> {
        let site_count = self.cx.escaping_sites.len();
        let entry = self.cx.rules.make_entry_state(&mut self.cx.solver.terms);
        self.explore_node(ENTRY, &entry)?;
        while let Some((_, index)) = self.worklist.pop_first() {
            self.update_node(index)?;
            if self.cx.escaping_sites.len() > site_count {
                return Err(self.locate_obstacle(index, Cause::Memory));
            }
        }
        let mut reached = self.nodes.iter().filter(|node| node.invariant.is_some());
        match reached.find_map(|node| node.obstacle) {
            Some(obstacle) => Err(obstacle),
            None => self.into_certificate(),
        }
    }

    /// Recomputes the invariant of node `index`, and explores it if that changed.
    fn update_node(&mut self, index: usize) -> Result<(), Obstacle> {
        let node = &mut self.nodes[index];
        let Some(first_edge) = node.edges.first() else { return Ok(()) };
        let work = first_edge.snapshot.slots.len() * (1 + node.edges.len()) / 4;
        let current = node.invariant.take();
        self.owner_count += u32::from(current.is_none());
        let mut generaliser = Generaliser {
            solver: self.cx.solver,
            owner: current.as_ref().map_or(self.owner_count, |it| it.owner),
            inference: self.cx.strategy.inference,
            widening_count: current.as_ref().map_or(0, |it| it.widening_count),
            max_work: self.cx.budget.remaining_work(),
        };
        let invariant =
            infer_invariant(&mut generaliser, current.as_ref(), &node.edges, node.history.as_ref());
        // A closed form is found only by starting from the initial values.
        if current.is_some() && generaliser.inference < Inference::Affine {
            node.history = Some(History::new(&generaliser, &invariant, &node.edges));
        }
        let is_stable = current.is_some_and(|Invariant { snapshot, .. }| {
            snapshot.slots == invariant.snapshot.slots
                && snapshot.state.facts == invariant.snapshot.state.facts
        });
        self.cx.charge_work(work)?;
        if !is_stable {
            self.retract_successors(index);
            self.explore_node(index, &invariant.snapshot.state)?;
        }
        self.nodes[index].invariant = Some(invariant);
        Ok(())
    }

    fn explore_node(&mut self, index: usize, state: &ProductState) -> Result<(), Obstacle> {
        let node = &mut self.nodes[index];
        let is_entry = index == ENTRY;
        let origin =
            Origin { state, phase: node.key.phase, is_entry, is_one_sided: node.is_one_sided };
        let defers_obstacles = !is_entry && self.cx.strategy.inference >= Inference::Bounds;
        let exploration = explore_paths(&mut self.cx, origin, defers_obstacles)?;
        (node.script, node.obstacle) = (exploration.script, exploration.obstacle);
        exploration.arrivals.into_iter().try_for_each(|arrival| self.add_edge(index, arrival))
    }

    fn add_edge(&mut self, from: usize, arrival: Arrival) -> Result<(), Obstacle> {
        let Arrival { command_index, state, phase, is_one_sided, guard } = arrival;
        let sides = [self.cx.strategy.leader, 1 - self.cx.strategy.leader];
        let position =
            sides.map(|side| self.cx.structures[side].rank_frames(&state.machines[side]));
        let shape = state.machines.iter().flat_map(describe_shape).collect();
        let key = Key { position: position.clone(), phase, shape };
        let (to, is_back_edge) = self.find_node(from, key)?;
        self.nodes[to].is_one_sided |= is_one_sided;
        let mut priority = position;
        if is_back_edge {
            for (ranks, side) in
                priority.iter_mut().zip(sides).skip(usize::from(phase != Phase::Lead))
            {
                let cycle_end =
                    self.cx.structures[side].rank_cycle_end(state.machines[side].point());
                if let Some((rank, cycle_end)) = ranks.last_mut().zip(cycle_end) {
                    *rank = cycle_end;
                }
            }
        } else if self.nodes[to].invariant.take().is_some() {
            self.retract_successors(to);
        }
        if !(is_back_edge && is_injected(Bug::IgnoresBackEdges)) {
            self.worklist.insert((priority, to));
        }
        let splits_pointers = self.cx.strategy.inference >= Inference::Affine;
        let snapshot = Snapshot::new(&mut self.cx.solver.terms, state, splits_pointers);
        self.nodes[to].edges.push(Edge { from, command_index, is_back_edge, snapshot, guard });
        self.nodes[from].successors.push((to, is_back_edge));
        Ok(())
    }

    /// Returns the node for `key`, and whether it leads to `from` by forward edges.
    fn find_node(&mut self, from: usize, key: Key) -> Result<(usize, bool), Obstacle> {
        let new_index = self.nodes.len();
        if self.cx.strategy.is_path_sensitive {
            let find_parent = |&index: &usize| Some(self.nodes[index].edges.first()?.from);
            let ancestors: Vec<usize> = std::iter::successors(Some(from), find_parent).collect();
            self.cx.charge_work(ancestors.len())?;
            if let Some(index) = ancestors.into_iter().find(|&index| self.nodes[index].key == key) {
                return Ok((index, true));
            }
        } else if let Some(&index) = self.indices.get(&key) {
            let mut visited = FxHashSet::from_iter([index]);
            let mut worklist = vec![index];
            while let Some(node) = worklist.pop().filter(|_| !visited.contains(&from)) {
                let forward = self.nodes[node].successors.iter().filter(|successor| !successor.1);
                worklist.extend(forward.map(|it| it.0).filter(|&it| visited.insert(it)));
            }
            self.cx.charge_work(visited.len() / 4)?;
            return Ok((index, visited.contains(&from)));
        } else {
            self.indices.insert(key.clone(), new_index);
        }
        self.nodes.push(SearchNode { key, ..SearchNode::default() });
        Ok((new_index, false))
    }

    /// Removes the edges from node `index`, and the invariants that depend on them.
    fn retract_successors(&mut self, index: usize) {
        let mut stack = vec![index];
        while let Some(from) = stack.pop() {
            for (successor, is_back_edge) in std::mem::take(&mut self.nodes[from].successors) {
                let node = &mut self.nodes[successor];
                node.edges.retain(|edge| edge.from != from);
                if !is_back_edge {
                    node.invariant = None;
                    self.worklist.insert((node.key.position.clone(), successor));
                    stack.push(successor);
                }
            }
        }
    }

    fn locate_obstacle(&self, index: usize, cause: Cause) -> Obstacle {
        let module = self.cx.structures[SOURCE].module;
        let state = self.nodes[index].edges.first().map(|edge| &edge.snapshot.state);
        let span = state.map(|state| state.machines[SOURCE].point().inst(module).span);
        Obstacle { cause, span: span.unwrap_or(imp_ir::Span::NONE) }
    }

    fn into_certificate(mut self) -> Result<Certificate, Obstacle> {
        let mut nodes = Vec::new();
        for index in 0..self.nodes.len() {
            let Some(Invariant { snapshot, owner, widening_count, .. }) =
                self.nodes[index].invariant.take()
            else {
                continue;
            };
            let unaligned = self.locate_obstacle(index, Cause::UnalignedLoop);
            let edges = std::mem::take(&mut self.nodes[index].edges);
            let inference = self.cx.strategy.inference;
            let mut generaliser = Generaliser {
                solver: self.cx.solver,
                owner,
                inference,
                widening_count,
                max_work: self.cx.budget.remaining_work(),
            };
            for edge in &edges {
                let bindings =
                    generaliser.bind_symbols(&snapshot, &edge.snapshot, edge.is_back_edge);
                self.nodes[edge.from].script[edge.command_index] = Command::Jump(owner, bindings);
            }
            let self_loops =
                edges.iter().filter(|edge| edge.from == index).map(|edge| &edge.snapshot);
            let one_sided: Vec<&Snapshot> = self_loops
                .filter(|it| it.state.machines.iter().any(|it| it.step_count == 0))
                .collect();
            let measure = match one_sided[..] {
                [] => None,
                _ if is_injected(Bug::OmitsMeasure) => None,
                _ => Some(generaliser.find_measure(&snapshot, &one_sided).ok_or(unaligned)?),
            };
            self.cx.charge_work(edges.len())?;
            nodes.push((
                index,
                owner,
                Node { invariant: snapshot.state, measure, script: Vec::new() },
            ));
        }
        let mut take_script = |index: usize| std::mem::take(&mut self.nodes[index].script);
        let entry_script = take_script(ENTRY);
        let nodes = nodes
            .into_iter()
            .map(|(index, owner, node)| (owner, Node { script: take_script(index), ..node }));
        Ok(Certificate { entry_script, nodes: nodes.collect() })
    }
}

/// Returns the part of a [`Key`] for `machine`.
fn describe_shape(machine: &Machine) -> Vec<usize> {
    let mut shape = vec![match machine.exit {
        None => 0,
        Some(Exit::Return(_)) => 1,
        Some(Exit::InCall(_)) => 2,
        Some(Exit::Undefined) => 3,
        Some(Exit::Trap(failure)) => 5 + failure as usize,
        Some(Exit::Halt | Exit::AssumeFailed | Exit::Diverge) => 4,
    }];
    for (id, object) in machine.objects.iter().enumerate() {
        let Some(object) = object else { continue };
        shape.extend([id, object.site.inst_index, object.elements.as_ref().map_or(0, Vec::len)]);
        let elements = object.elements.iter().flatten().enumerate();
        shape.extend(
            elements.filter_map(|(index, it)| Some([index, it.object? as usize])).flatten(),
        );
    }
    for frame in machine.frames.iter().filter(|_| !machine.objects.is_empty()) {
        let references = frame
            .vars
            .iter()
            .filter_map(|(var, it)| Some([var.as_u32() as usize, it.object? as usize]));
        shape.extend(BTreeSet::from_iter(references).into_iter().flatten());
    }
    shape
}
