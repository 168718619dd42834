//! Control-flow refinement: transformations of a transition graph that preserve its infinite
//! executions, and separate them into more nodes.
//!
//! A ranking function has a linear piece for each node, so refinement makes it piecewise: splitting
//! on the sign of `x` allows `|x|`, and on `x − y` allows `min(x, y)` and `max(x, y)`. A function
//! returns `None` if its result is too large, or a number overflows.

use super::graph::{Edge, Entry, Graph};
use super::region::Region;
use super::solver::Solver;
use super::transition::{Transition, make_identity};
use crate::presburger::Constraint;

/// The maximum number of edges, and of entries, that a refinement may create.
const MAX_EDGES: usize = 160;

impl Graph {
    /// Returns the graph with a node for each node and case of `split`. Also returns `None` if the
    /// guards already determine the case at each node.
    pub fn split_nodes(
        &self,
        split: &[Constraint],
        region: &Region,
        solver: &mut Solver,
    ) -> Option<Graph> {
        let identity = make_identity(region.variables.len());
        let always = [Constraint::Zero(0.into())];
        let get_cases = |node: usize| {
            let is_live = region.locations[self.locations[node]].can_evaluate(split[0].expr());
            if is_live { split } else { &always[..] }
        };
        let mut has_edge = vec![false; self.locations.len() * split.len()];
        let mut edges = Vec::new();
        for edge in &self.edges {
            let guard = &edge.transition.guard;
            for (case, guard) in solver.enumerate_cases(get_cases(edge.source), guard, &identity)? {
                let source = edge.source * split.len() + case;
                has_edge[source] = true;
                edges.push((source, edge.target, Transition { guard, ..edge.transition.clone() }));
            }
        }
        if has_edge.iter().filter(|&&it| it).count() <= self.locations.len() {
            return None;
        }
        let mut split_target = |node: usize, transition: &Transition| {
            let cases =
                solver.enumerate_cases(get_cases(node), &transition.guard, &transition.update)?;
            let restrict = |(case, guard)| {
                (node * split.len() + case, Transition { guard, ..transition.clone() })
            };
            Some(cases.into_iter().map(restrict).collect::<Vec<_>>())
        };
        let locations = self.locations.iter().flat_map(|&location| vec![location; split.len()]);
        let mut graph = Graph { locations: locations.collect(), ..Graph::default() };
        for (source, node, transition) in &edges {
            for (target, transition) in split_target(*node, transition)? {
                graph.add_edge(Some(*source), target, transition)?;
            }
        }
        for entry in &self.entries {
            for (target, transition) in split_target(entry.target, &entry.transition)? {
                graph.add_edge(None, target, transition)?;
            }
        }
        Some(graph)
    }

    /// Returns the line graph. Each edge becomes a node, for the states that take it next, and each
    /// step also satisfies the guard of its successor.
    pub fn add_lookahead(&self, solver: &mut Solver) -> Option<Graph> {
        let locations = self.edges.iter().map(|edge| self.locations[edge.source]).collect();
        let mut graph = Graph { locations, ..Graph::default() };
        let edges = self
            .edges
            .iter()
            .enumerate()
            .map(|(index, it)| (Some(index), it.target, &it.transition));
        let entries = self.entries.iter().map(|it| (None, it.target, &it.transition));
        for (source, node, first) in edges.chain(entries) {
            for (target, next) in self.iter_outgoing(node) {
                let both = first.compose(&next.transition)?;
                if solver.is_feasible(&both.guard) {
                    graph.add_edge(
                        source,
                        target,
                        Transition { update: first.update.clone(), ..both },
                    )?;
                }
            }
        }
        Some(graph)
    }

    /// Returns the graph whose edges are the pairs of consecutive edges. That hides every second
    /// node, so all nodes must have the same location.
    pub fn compose_pairs(&self, solver: &mut Solver) -> Option<Graph> {
        if self.locations.iter().any(|&location| location != self.locations[0]) {
            return None;
        }
        let (locations, entries) = (self.locations.clone(), self.entries.clone());
        let mut graph = Graph { locations, entries, ..Graph::default() };
        for first in &self.edges {
            for (_, second) in self.iter_outgoing(first.target) {
                let both = first.transition.compose(&second.transition)?;
                if solver.is_feasible(&both.guard) {
                    graph.add_edge(Some(first.source), second.target, both)?;
                }
            }
        }
        Some(graph)
    }

    /// Adds an edge, or an entry if `source` is `None`, unless it is a duplicate.
    pub fn add_edge(
        &mut self,
        source: Option<usize>,
        target: usize,
        mut transition: Transition,
    ) -> Option<()> {
        transition.simplify_guard();
        match source {
            Some(source) => push_unique(&mut self.edges, Edge { source, target, transition }),
            None => push_unique(&mut self.entries, Entry { target, transition }),
        }
    }
}

fn push_unique<T: PartialEq>(list: &mut Vec<T>, element: T) -> Option<()> {
    if !list.contains(&element) {
        list.push(element);
    }
    (list.len() <= MAX_EDGES).then_some(())
}
