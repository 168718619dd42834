//! Transition graphs, their strongly connected components, and their invariants.

use cranelift_entity::{EntityRef, entity_impl};
use imp_ir::strongly_connected_components;

use super::region::Region;
use super::solver::Solver;
use super::transition::Transition;
use crate::presburger::Constraint;

#[derive(Clone, PartialEq)]
pub(super) struct Edge {
    pub source: usize,
    pub target: usize,
    pub transition: Transition,
}

/// A step into the graph from elsewhere.
#[derive(Clone, PartialEq)]
pub(super) struct Entry {
    pub target: usize,
    pub transition: Transition,
}

/// A set of executions: those that take an entry and then only edges. Every transformation preserves
/// a suffix of each such execution that visits goal locations infinitely often.
#[derive(Clone, Default)]
pub(super) struct Graph {
    /// The location of each node.
    pub locations: Vec<usize>,
    pub edges: Vec<Edge>,
    pub entries: Vec<Entry>,
    /// Whether the guards include the invariants of the nodes.
    pub has_invariants: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct NodeId(u32);
entity_impl!(NodeId);

impl Graph {
    /// Removes the edges for which `is_removed` is set, which occur only finitely often. The last
    /// of them starts the suffix that remains, so they become entries.
    pub fn remove_edges(&mut self, is_removed: &[bool]) {
        for (edge, &is_removed) in std::mem::take(&mut self.edges).into_iter().zip(is_removed) {
            if is_removed {
                self.entries.push(Entry { target: edge.target, transition: edge.transition });
            } else {
                self.edges.push(edge);
            }
        }
    }

    /// Returns the reachable strongly connected components that have a cycle through a goal
    /// location, in topological order.
    pub fn into_components(mut self, region: &Region) -> Vec<Graph> {
        self.remove_unreachable_edges();
        let to_pair = |edge: &Edge| (NodeId::new(edge.source), NodeId::new(edge.target));
        let pairs: Vec<_> = self.edges.iter().map(to_pair).collect();
        let mut graphs = Vec::new();
        // The index of each node's component, and its index within that.
        let mut indices = vec![(0, 0); self.locations.len()];
        for nodes in strongly_connected_components(self.locations.len(), &pairs).iter().rev() {
            for (index, node) in nodes.iter().enumerate() {
                indices[node.index()] = (graphs.len(), index);
            }
            let locations = nodes.iter().map(|node| self.locations[node.index()]).collect();
            graphs.push(Graph {
                locations,
                has_invariants: self.has_invariants,
                ..Graph::default()
            });
        }
        for Edge { source, target, transition } in self.edges {
            let ((source_component, source), (component, target)) =
                (indices[source], indices[target]);
            if source_component == component {
                graphs[component].edges.push(Edge { source, target, transition });
            } else {
                graphs[component].entries.push(Entry { target, transition });
            }
        }
        for Entry { target, transition } in self.entries {
            let (component, target) = indices[target];
            graphs[component].entries.push(Entry { target, transition });
        }
        let is_goal = |&location: &usize| region.locations[location].is_goal;
        graphs.retain(|graph| !graph.edges.is_empty() && graph.locations.iter().any(is_goal));
        graphs
    }

    fn remove_unreachable_edges(&mut self) {
        let mut is_reachable = vec![false; self.locations.len()];
        let mut worklist: Vec<_> = self.entries.iter().map(|entry| entry.target).collect();
        while let Some(node) = worklist.pop() {
            if !std::mem::replace(&mut is_reachable[node], true) {
                worklist.extend(self.iter_outgoing(node).map(|(_, edge)| edge.target));
            }
        }
        self.edges.retain(|edge| is_reachable[edge.source]);
    }

    /// Returns the edges from `node`, with their indices.
    pub fn iter_outgoing(&self, node: usize) -> impl Iterator<Item = (usize, &Edge)> {
        self.edges.iter().enumerate().filter(move |(_, edge)| edge.source == node)
    }

    /// Adds to each guard the strongest inductive conjunction of `candidates` at its source, and
    /// removes the edges that become infeasible. `candidates` has a list for each location.
    pub fn add_invariants(&mut self, candidates: &[Vec<Constraint>], solver: &mut Solver) {
        let invariants = self.compute_invariants(candidates, solver);
        self.has_invariants = true;
        self.edges.retain_mut(|Edge { source, transition, .. }| {
            let Some(invariant) = &invariants[*source] else { return false };
            for constraint in invariant {
                if !solver.implies(&transition.guard, constraint) {
                    transition.guard.push(constraint.clone());
                }
            }
            let is_feasible = solver.is_feasible(&transition.guard);
            transition.simplify_guard();
            is_feasible
        });
    }

    /// Returns the invariant of each node, or `None` if it is unreachable. This is the Houdini
    /// algorithm (Flanagan and Leino, 2001).
    fn compute_invariants(
        &self,
        candidates: &[Vec<Constraint>],
        solver: &mut Solver,
    ) -> Vec<Option<Vec<Constraint>>> {
        let mut remaining: Vec<Option<Vec<Constraint>>> = vec![None; self.locations.len()];
        let mut invariants = remaining.clone();
        let mut steps: Vec<_> =
            self.entries.iter().map(|it| (it.target, it.transition.clone())).collect();
        let mut worklist = std::collections::VecDeque::new();
        loop {
            for (target, Transition { guard, update, .. }) in steps.drain(..) {
                if !solver.is_feasible(&guard) {
                    continue;
                }
                let old_count = remaining[target].as_ref().map(Vec::len);
                let facts = remaining[target]
                    .get_or_insert_with(|| candidates[self.locations[target]].clone());
                solver.retain_implied(facts, &guard, &update);
                if old_count != Some(facts.len()) && !worklist.contains(&target) {
                    worklist.push_back(target);
                }
            }
            let Some(node) = worklist.pop_front() else { return invariants };
            let facts = remaining[node].as_ref().expect("a node in the worklist is reachable");
            let invariant = solver.remove_redundant(facts);
            for (_, edge) in self.iter_outgoing(node) {
                let mut transition = edge.transition.clone();
                transition.guard.extend_from_slice(&invariant);
                steps.push((edge.target, transition));
            }
            invariants[node] = Some(invariant);
        }
    }
}
