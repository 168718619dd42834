//! The search for a proof of termination.
//!
//! Each strongly connected component of the transition graph is proved separately. Edges that a
//! ranking function ranks are removed. If there is none, the component is refined, by iterative
//! deepening over the possible refinements.

use imp_ir::{Function, Op};

use super::graph::Graph;
use super::paths::{Path, Purpose, enumerate_paths};
use super::predicates::{Predicates, sort_candidates};
use super::ranking::{Ranking, find_ranking};
use super::region::{Goal, Location, Region};
use super::solver::{CaseSplit, Solver};
use super::transition::{Transition, make_identity};
use crate::presburger::{Constraint, SymbolicExpr, format_expr};

/// The total cost of the refinements on one branch of the search, and the cost of each kind.
const MAX_REFINEMENT_COST: usize = 9;
const LOOKAHEAD_COST: usize = 1;
const PAIRING_COST: usize = 2;
const SPLIT_COST: usize = 3;

/// The maximum depth of the search, which bounds its recursion.
const MAX_DEPTH: usize = 60;

/// The maximum number of phases, and the maximum of that times the number of edges.
const MAX_PHASES: usize = 6;
const MAX_PHASES_TIMES_EDGES: usize = 48;

/// The maximum number of components, and of pieces of one, that are displayed.
const MAX_DISPLAYED: usize = 6;

/// Returns the components of a ranking function for the goal of `region`.
pub(super) fn prove_termination(region: &Region, solver: &mut Solver) -> Option<Vec<String>> {
    // A call through a function value would be a recursive call that is in no path.
    let has_indirect_call = |func: &Function| {
        func.insts().any(|inst| matches!(func[inst].op, Op::Apply | Op::TailApply))
    };
    if matches!(region.goal, Goal::Recursion(_))
        && region.program.module.funcs.values().any(has_indirect_call)
    {
        return None;
    }
    let mut invariants = Vec::new();
    for location in &region.locations {
        let mut invariant = region.collect_invariant(location);
        sort_candidates(&mut invariant);
        invariants.push(solver.remove_redundant(&invariant));
    }
    let paths = enumerate_paths(region, &invariants, Purpose::Termination, solver)?;
    let mut graph = build_graph(region, &paths, solver)?;
    let predicates = Predicates::new(&paths, region.variables.len());
    let candidates = collect_candidates(region, &predicates, &graph);
    graph.add_invariants(&candidates, solver);
    let splits = predicates.list_all_splits();
    let mut search = ProofSearch {
        region,
        solver,
        candidates,
        splits: &splits,
        components: Vec::new(),
        depth: 0,
    };
    search.prove_graph(graph, MAX_REFINEMENT_COST).then(|| summarise(search.components))
}

/// Returns the graph with a node for each location of `region`, and convex edges for `paths`.
fn build_graph(region: &Region, paths: &[Path], solver: &mut Solver) -> Option<Graph> {
    let mut graph = Graph { locations: (0..region.locations.len()).collect(), ..Graph::default() };
    let variable_count = region.variables.len();
    for (index, location) in region.locations.iter().enumerate().filter(|it| it.1.is_goal) {
        for guard in region.collect_initial_states(location) {
            let update = make_identity(variable_count);
            graph.add_edge(
                None,
                index,
                Transition { guard, update, symbol_count: variable_count },
            )?;
        }
    }
    for path in paths {
        let Some(target) = path.target else { continue };
        let mut worklist = vec![path.transition.clone()];
        while let Some(mut transition) = worklist.pop() {
            (!solver.is_exhausted()).then_some(())?;
            transition.simplify_guard();
            let is_disequality = |it: &mut Constraint| matches!(it, Constraint::NonZero(_));
            let Some(disequality) = transition.guard.extract_if(.., is_disequality).next() else {
                graph.add_edge(Some(path.source), target, transition)?;
                continue;
            };
            for sign in [1, -1] {
                let mut case = transition.clone();
                case.guard.push(Constraint::at_least(&disequality.expr().checked_scale(sign)?, 1)?);
                if solver.is_feasible(&case.guard) {
                    worklist.push(case);
                }
            }
        }
    }
    Some(graph)
}

/// Returns the candidate invariants of each location of `region`.
fn collect_candidates(
    region: &Region,
    predicates: &Predicates,
    graph: &Graph,
) -> Vec<Vec<Constraint>> {
    let mut candidates = predicates.list_sign_constraints();
    let initial = graph.entries.iter().flat_map(|entry| &entry.transition.guard);
    candidates.extend(initial.filter(|it| !matches!(it, Constraint::NonZero(_))).cloned());
    sort_candidates(&mut candidates);
    let select_live = |location: &Location| {
        candidates.iter().filter(|it| location.can_evaluate(it.expr())).cloned().collect()
    };
    region.locations.iter().map(select_live).collect()
}

/// Removes duplicates from `texts`, and abbreviates a long list.
fn summarise(texts: Vec<String>) -> Vec<String> {
    let mut distinct =
        Vec::from_iter(indexmap::IndexSet::<_, rustc_hash::FxBuildHasher>::from_iter(texts));
    if distinct.len() > MAX_DISPLAYED {
        distinct.splice(MAX_DISPLAYED.., ["...".to_owned()]);
    }
    distinct
}

struct ProofSearch<'a, 'b> {
    region: &'a Region<'a>,
    solver: &'a mut Solver<'b>,
    candidates: Vec<Vec<Constraint>>,
    splits: &'a [CaseSplit],
    /// The text of the ranking functions of the current branch.
    components: Vec<String>,
    depth: usize,
}

impl ProofSearch<'_, '_> {
    /// Returns whether `graph` terminates, using refinements of a total cost of at most `max_cost`.
    fn prove_graph(&mut self, graph: Graph, max_cost: usize) -> bool {
        self.prove_components(graph.into_components(self.region), max_cost)
    }

    fn prove_components(&mut self, components: Vec<Graph>, max_cost: usize) -> bool {
        let old_count = self.components.len();
        self.depth += 1;
        let is_proved = components.into_iter().all(|graph| self.prove_component(graph, max_cost));
        self.depth -= 1;
        if !is_proved {
            self.components.truncate(old_count);
        }
        is_proved
    }

    fn prove_component(&mut self, mut graph: Graph, max_cost: usize) -> bool {
        if self.depth > MAX_DEPTH || !self.solver.budget.try_charge(20 * graph.edges.len()) {
            return false;
        }
        let max_phases = (MAX_PHASES_TIMES_EDGES / graph.edges.len())
            .min(MAX_PHASES)
            .min(self.region.variables.len() + 1);
        for phase_count in 1..=max_phases.max(1) {
            if let Some(ranking) = find_ranking(&graph, phase_count, self.solver) {
                self.components.extend(self.format_ranking(&graph, &ranking));
                graph.remove_edges(&ranking.is_ranked);
                return self.prove_graph(graph, max_cost);
            }
            if !graph.has_invariants {
                graph.add_invariants(&self.candidates, self.solver);
                return self.prove_graph(graph, max_cost);
            }
        }
        self.prove_by_refinement(&graph, max_cost)
    }

    fn prove_by_refinement(&mut self, graph: &Graph, max_cost: usize) -> bool {
        let region = self.region;
        let lookahead = (max_cost >= LOOKAHEAD_COST).then(|| graph.add_lookahead(self.solver));
        let pairs = (max_cost >= PAIRING_COST).then(|| graph.compose_pairs(self.solver));
        let mut refinements = Vec::new();
        for (cost, refined) in [(LOOKAHEAD_COST, lookahead), (PAIRING_COST, pairs)] {
            refinements
                .extend(refined.flatten().map(|graph| (cost, graph.into_components(region))));
        }
        for split in self.splits {
            if self.solver.is_exhausted() {
                return false;
            }
            let Some(refined) = graph.split_nodes(split, region, self.solver) else { continue };
            let components = refined.into_components(region);
            // A split into phases leaves no component larger, so it is never undone.
            if components.iter().all(|it| {
                it.edges.len() <= graph.edges.len() && it.locations.len() <= graph.locations.len()
            }) {
                return self.prove_components(components, max_cost);
            }
            refinements.push((SPLIT_COST, components));
        }
        (1..=max_cost).any(|limit| {
            let mut affordable = refinements.iter().filter(|(cost, _)| *cost <= limit);
            affordable.any(|(cost, components)| {
                !self.solver.is_exhausted()
                    && self.prove_components(components.clone(), limit - cost)
            })
        })
    }

    /// Formats `ranking` at the goal locations of `graph`, unless it is constant there.
    fn format_ranking(&self, graph: &Graph, ranking: &Ranking) -> Option<String> {
        let names = self.region.format_names();
        let is_goal = |&node: &usize| self.region.locations[graph.locations[node]].is_goal;
        let nodes: Vec<_> = (0..graph.locations.len()).filter(is_goal).collect();
        let format_list = |constructor, mut texts: Vec<String>| match texts.len() {
            1 => texts.remove(0),
            _ => format!("{constructor}({})", texts.join(", ")),
        };
        let format_phase = |pieces: &Vec<SymbolicExpr>| {
            let texts = nodes.iter().map(|&node| format_expr(&pieces[node], &names));
            format_list("piecewise", summarise(texts.collect()))
        };
        let is_constant =
            |pieces: &Vec<SymbolicExpr>| nodes.iter().all(|&it| pieces[it].is_constant());
        let text = format_list("multiphase", ranking.phases.iter().map(format_phase).collect());
        (!ranking.phases.iter().all(is_constant)).then_some(text)
    }
}
