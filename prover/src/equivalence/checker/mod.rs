//! The proof checker. With [`crate::symbolic`], it is the trusted base: it assumes nothing about
//! how a certificate was found.
//!
//! A certificate is valid if every script is, starting from its node's invariant. Each path of a
//! script either finishes with matching behaviours, or reaches an instance of some invariant. By
//! induction, this relates every finite execution. An infinite one stays in the cycles of the product
//! graph. It cannot stay in a self-loop that decreases a ranking function, and in any other cycle both
//! programs advance and have printed the same output. So non-termination is preserved in both
//! directions.

mod certificate;
mod hypothesis;
mod instance;
mod problem;
mod rules;

use cranelift_entity::{EntityRef, entity_impl};
use imp_ir::{FuncId, strongly_connected_components};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

pub(crate) use self::certificate::{Bindings, Certificate, Command, Node, ProductState};
pub(crate) use self::hypothesis::{Hypothesis, Pair};
pub(crate) use self::instance::Instantiation;
pub(crate) use self::problem::{Problem, SIDES, SOURCE, TARGET, list_call_edges, list_ops};
pub(crate) use self::rules::{Refinement, Rules};
use crate::symbolic::Solver;

/// Records which pairs of a hypothesis have been proved.
pub(crate) struct Checker<'a> {
    hypothesis: &'a Hypothesis<'a>,
    /// The source function of each proved pair.
    proved: FxHashSet<FuncId>,
    refinement: Refinement,
}

impl<'a> Checker<'a> {
    pub fn new(hypothesis: &'a Hypothesis<'a>) -> Self {
        Checker { hypothesis, proved: FxHashSet::default(), refinement: Refinement::Strict }
    }

    pub fn hypothesis(&self) -> &'a Hypothesis<'a> {
        self.hypothesis
    }

    /// Records the pair of source function `id` as proved and returns `true`, if it is unchanged.
    pub fn accept_unchanged(&mut self, id: FuncId) -> bool {
        let pair = self.hypothesis.pair(SOURCE, id);
        pair.is_some_and(|pair| self.hypothesis.is_unchanged(pair)) && self.proved.insert(id)
    }

    /// Records the pair of source function `id` as proved and returns `true`, if `certificate` is
    /// valid for it.
    pub fn accept_certificate(
        &mut self,
        id: FuncId,
        solver: &mut Solver,
        certificate: &Certificate,
    ) -> bool {
        let Some(pair) = self.hypothesis.pair(SOURCE, id) else { return false };
        let replay = Replay {
            rules: Rules { hypothesis: self.hypothesis, pair },
            solver,
            certificate,
            reached: IndexSet::default(),
            edges: Vec::new(),
            refinement: self.refinement,
        };
        let Some(refinement) = replay.check_certificate() else { return false };
        self.refinement = refinement;
        self.proved.insert(id);
        true
    }

    /// Returns how the target module refines the source, if that has been proved.
    pub fn conclude(&self) -> Option<Refinement> {
        let Hypothesis { problem, .. } = self.hypothesis;
        let mut roots = problem.modules[SOURCE].funcs.keys().filter(|&id| problem.is_root(id));
        let is_proved = problem.have_same_patterns()
            && roots.all(|id| self.hypothesis.is_interchangeable(SOURCE, id))
            && self.hypothesis.pairs().all(|pair| self.proved.contains(&pair.funcs[SOURCE]));
        is_proved.then_some(self.refinement)
    }
}

/// The index of a node in [`Replay::reached`].
#[derive(Clone, Copy, PartialEq, Eq)]
struct NodeIndex(u32);
entity_impl!(NodeIndex);

/// An edge of the product graph.
struct Edge {
    ends: (NodeIndex, NodeIndex),
    /// Whether the source advances, the target advances, and their outputs are then equal. Every
    /// cycle needs an edge with each of these properties.
    properties: [bool; 3],
}

/// The check of one certificate.
struct Replay<'a, 's> {
    rules: Rules<'a>,
    solver: &'a mut Solver<'s>,
    certificate: &'a Certificate,
    /// The ids of the nodes that a checked jump leads to. Only such a jump shows that a node's
    /// program points exist, so other nodes are skipped.
    reached: IndexSet<u32>,
    edges: Vec<Edge>,
    refinement: Refinement,
}

impl Replay<'_, '_> {
    fn check_certificate(mut self) -> Option<Refinement> {
        let entry = self.rules.make_entry_state(&mut self.solver.terms);
        self.check_script(None, entry, &self.certificate.entry_script)?;
        let mut index = 0;
        while let Some(id) = self.reached.get_index(index) {
            let node = &self.certificate.nodes[id];
            let mut start = node.invariant.clone();
            start.machines.iter_mut().for_each(|machine| machine.step_count = 0);
            self.check_script(Some(NodeIndex::new(index)), start, &node.script)?;
            index += 1;
        }
        let is_valid = (0..3).all(|property| self.is_on_every_cycle(property));
        (is_valid && self.solver.terms.is_well_sorted()).then_some(self.refinement)
    }

    /// Checks that `script` closes every path from `start`, the invariant of `origin`.
    fn check_script(
        &mut self,
        origin: Option<NodeIndex>,
        start: ProductState,
        script: &[Command],
    ) -> Option<()> {
        let mut open_paths = vec![start];
        for command in script {
            let ProductState { machines, facts } = open_paths.last_mut()?;
            let terms = &mut self.solver.terms;
            match *command {
                Command::Advance(side, choices) => {
                    let machine = (side, machines.get_mut(side)?);
                    self.rules.advance_machine(terms, machine, facts, choices).ok()?;
                }
                Command::Publish(side, id) => {
                    machines.get_mut(side)?.publish_object(terms, id).ok()?
                }
                Command::Split(formula) => {
                    let mut first =
                        ProductState { machines: machines.clone(), facts: facts.clone() };
                    first.facts.assume(terms, formula, true);
                    facts.assume(terms, formula, false);
                    open_paths.push(first);
                }
                Command::Assume(formula, truth) if self.solver.implies(facts, formula, truth) => {
                    facts.assume(&self.solver.terms, formula, truth);
                }
                Command::Refute if self.solver.refutes(facts) => _ = open_paths.pop(),
                Command::Assume(..) | Command::Refute => return None,
                Command::Finish => {
                    let refinement = self.rules.check_finish(self.solver, &open_paths.pop()?)?;
                    self.refinement = self.refinement.max(refinement);
                }
                Command::Jump(id, ref bindings) => {
                    self.check_jump(origin, &open_paths.pop()?, id, bindings)?;
                }
            }
        }
        open_paths.is_empty().then_some(())
    }

    fn check_jump(
        &mut self,
        origin: Option<NodeIndex>,
        state: &ProductState,
        id: u32,
        bindings: &Bindings,
    ) -> Option<()> {
        // The symbols of owner 0 keep their values: a promised result refers to them.
        let node = self.certificate.nodes.get(&id).filter(|_| id != 0)?;
        let mut instantiation = Instantiation::new(self.solver, &state.facts, id, bindings)?;
        if !instantiation.matches_state(&node.invariant, &state.machines) {
            return None;
        }
        let destination = NodeIndex::new(self.reached.insert_full(id).0);
        let [source, target] = &state.machines;
        let is_ranked = origin == Some(destination)
            && node.measure.is_some_and(|measure| instantiation.decreases(measure));
        if let Some(origin) = origin.filter(|_| !is_ranked) {
            let has_same_output =
                self.solver.implies_equal(&state.facts, source.world.io, target.world.io);
            let properties = [source.step_count > 0, target.step_count > 0, has_same_output];
            self.edges.push(Edge { ends: (origin, destination), properties });
        }
        Some(())
    }

    /// Whether the edges that lack the property with index `property` form no cycle.
    fn is_on_every_cycle(&self, property: usize) -> bool {
        let lacking = self.edges.iter().filter(|edge| !edge.properties[property]);
        let edges: Vec<_> = lacking.map(|edge| edge.ends).collect();
        edges.iter().all(|(from, to)| from != to)
            && strongly_connected_components(self.reached.len(), &edges).len() == self.reached.len()
    }
}
