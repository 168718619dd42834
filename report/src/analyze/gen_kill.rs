//! Solves a gen/kill problem, and formats its sets and its equations.

use std::sync::Arc;

use imp_analysis::dataflow::{
    Analysis, BitSet, Direction, GenKill, Paths, Problem, Solution, Transfer,
};
use imp_ir::{Block, Diagnostic};

use super::context::FunctionContext;
use super::equations::{EquationSystem, add_equations, format_gen_kill, format_set};
use super::report::{Fact, FunctionReport, Label};
use super::trace::solve_with_budget;

/// The set members that are displayed, in display order: each label with its bit index.
pub(super) struct SetLabels(pub Vec<(Label, usize)>);

impl SetLabels {
    /// Returns the labels of the members of `set`. Adjacent members that share one
    /// reference-counted label are listed once.
    fn collect_labels(&self, set: &BitSet) -> Vec<Label> {
        let members = self.0.iter().filter(|&&(_, index)| set.contains(index));
        let mut labels: Vec<_> = members.map(|(label, _)| label.clone()).collect();
        labels.dedup_by(|a, b| Arc::ptr_eq(&a.0, &b.0));
        labels
    }

    pub fn format_set(&self, set: &BitSet) -> Fact {
        Fact::Set(self.collect_labels(set))
    }
}

/// A gen/kill problem with its notation. Each node of the flow graph must be one basic block.
pub(super) struct GenKillTable<'a, P> {
    cx: &'a FunctionContext<'a>,
    /// The name of the analysis in equations.
    abbreviation: &'static str,
    analysis: GenKill<P>,
    labels: &'a SetLabels,
    /// Whether a kill set is shown with the members of the gen set.
    pub kills_generated: bool,
}

impl<'a, P: Problem> GenKillTable<'a, P> {
    pub fn new(
        cx: &'a FunctionContext<'a>,
        abbreviation: &'static str,
        problem: P,
        labels: &'a SetLabels,
    ) -> Self {
        let analysis = GenKill::new(cx.func, problem);
        GenKillTable { cx, abbreviation, analysis, labels, kills_generated: false }
    }

    /// Solves the problem, and adds the `gen`, `kill`, `in` and `out` sets of each node to `report`.
    pub fn add_facts(&self, report: &mut FunctionReport) -> Result<(), Diagnostic> {
        let solution = self.solve(report)?;
        self.cx.set_facts(report, |[block, _]| {
            let [killed, generated] = self.format_transfer(block);
            vec![
                ("gen", Fact::Set(generated)),
                ("kill", Fact::Set(killed)),
                ("in", self.labels.format_set(solution.before(block))),
                ("out", self.labels.format_set(solution.after(block))),
            ]
        });
        Ok(())
    }

    /// Solves the problem. Adds its equations and its trace to `report`, as the options ask.
    pub fn solve(&self, report: &mut FunctionReport) -> Result<Solution<BitSet>, Diagnostic> {
        let GenKillTable { cx, labels, ref analysis, .. } = *self;
        let fact_count = analysis.problem.size();
        let solution =
            solve_with_budget(cx, analysis, fact_count, |set| labels.format_set(set), report)?;
        let format_boundary = |exit: Block| {
            // The hidden epilogue may use variables, such as the results of a procedure.
            let mut successors = cx.func.successors(exit).iter();
            let set = match successors.find(|&&block| cx.graph.get_node_index(block).is_none()) {
                Some(&epilogue) if P::DIRECTION == Direction::Backward => solution.before(epilogue),
                _ => &analysis.boundary(),
            };
            format_set(labels.collect_labels(set))
        };
        let system = EquationSystem {
            abbreviation: self.abbreviation,
            direction: P::DIRECTION,
            operator: if P::PATHS == Paths::Any { '∪' } else { '∩' },
            has_edge_functions: false,
            format_boundary: &format_boundary,
            format_transfer: &|_, block, argument| {
                let [killed, generated] = self.format_transfer(block);
                format_gen_kill(cx.view(), argument, &killed, &generated)
            },
        };
        add_equations(cx, &system, report);
        Ok(solution)
    }

    /// Returns the kill set and the gen set of `block`.
    fn format_transfer(&self, block: Block) -> [Vec<Label>; 2] {
        let Transfer { generated, killed } = self.analysis.summary(block);
        let killed = if self.kills_generated { &(killed | generated) } else { killed };
        [killed, generated].map(|set| self.labels.collect_labels(set))
    }
}
