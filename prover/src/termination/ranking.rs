//! Synthesises nested ranking functions (Leike and Heizmann, "Ranking templates for linear loops",
//! 2014), with a linear piece for each node of a graph.
//!
//! A function has the phases `f₁, …, fₖ`. An edge *decreases* it if `f₁′ < f₁` and
//! `fᵢ′ < fᵢ + fᵢ₋₁`. Every other edge must increase no phase. If decreasing edges occur infinitely
//! often, each phase in turn tends to −∞. So a decreasing edge on which `fₖ` is bounded below occurs
//! only finitely often. With one phase, this is a linear ranking function.
//!
//! Farkas' lemma turns these implications into a linear program over the coefficients. Its solution
//! is then verified over the integers.

use std::collections::BTreeMap;

use super::graph::{Edge, Graph};
use super::linear_program::{Form, LinearProgram};
use super::solver::Solver;
use super::transition::make_identity;
use crate::presburger::{Constraint, SymbolicExpr, eliminate_equalities, substitute_variables};

/// A function that is at least this counts as bounded below.
const LOWER_BOUND: i128 = -1 << 80;

/// A constraint with a larger constant term, such as a bound of `i64`, would lose precision in
/// floating point. It is used only to show that a function is bounded.
const MAX_CONSTANT: u128 = 1 << 40;

/// With more edges, a function of several phases must decrease on all of them.
const MAX_EDGES_FOR_PARTIAL_DECREASE: usize = 8;

pub(super) struct Ranking {
    /// For each phase, its piece at each node.
    pub phases: Vec<Vec<SymbolicExpr>>,
    /// Whether each edge occurs only finitely often.
    pub is_ranked: Vec<bool>,
}

/// Returns a function with `phase_count` phases that ranks at least one edge of `graph`.
pub(super) fn find_ranking(
    graph: &Graph,
    phase_count: usize,
    solver: &mut Solver,
) -> Option<Ranking> {
    let variable_count = graph.edges[0].transition.update.len();
    let template = Template { phase_count, node_count: graph.locations.len(), variable_count };
    let relations: Vec<_> = graph.edges.iter().map(Relation::new).collect::<Option<_>>()?;
    solver.budget.charge(relations.iter().map(|it| 20 + 8 * it.inequalities.len()).sum());
    let solution = if phase_count == 1 {
        template.solve_linear(&relations, solver)?
    } else {
        template.solve_nested(&relations, solver)?
    };
    verify_ranking(graph, template.instantiate(&solution.compute_integer_solution()?), solver)
}

/// Returns the edges of `graph` that `phases` rank, if no edge is invalid and some edge is ranked.
fn verify_ranking(
    graph: &Graph,
    phases: Vec<Vec<SymbolicExpr>>,
    solver: &mut Solver,
) -> Option<Ranking> {
    let mut is_ranked = Vec::new();
    for Edge { source, target, transition } in &graph.edges {
        let mut is_at_least = |expr: &SymbolicExpr, bound| {
            Constraint::at_least(expr, bound)
                .is_some_and(|goal| solver.implies(&transition.guard, &goal))
        };
        let (mut decreases, mut is_non_increasing) = (true, true);
        let mut previous = &SymbolicExpr::default();
        for pieces in &phases {
            let after = substitute_variables(&pieces[*target], &transition.update)?;
            let decrease = pieces[*source].checked_sub(&after)?;
            decreases = decreases && is_at_least(&decrease.checked_add_scaled(1, previous)?, 1);
            is_non_increasing = is_non_increasing && is_at_least(&decrease, 0);
            previous = &pieces[*source];
        }
        if !decreases && !is_non_increasing {
            return None;
        }
        is_ranked.push(decreases && is_at_least(previous, LOWER_BOUND));
    }
    is_ranked.contains(&true).then_some(Ranking { phases, is_ranked })
}

/// An edge with its equalities solved, so that its inequalities are tight on the integers.
struct Relation {
    source: usize,
    target: usize,
    /// Expressions over parameters that are at most zero.
    inequalities: Vec<SymbolicExpr>,
    /// The variables before and after the edge, over the parameters.
    before: Vec<SymbolicExpr>,
    after: Vec<SymbolicExpr>,
}

/// The sum of `unknown × expression`, where the unknowns are variables of the linear program.
type Combination = Vec<(usize, SymbolicExpr)>;

impl Relation {
    fn new(&Edge { source, target, ref transition }: &Edge) -> Option<Relation> {
        let mut before = [&make_identity(transition.update.len())[..], &transition.update].concat();
        let inequalities = eliminate_equalities(transition.guard.clone(), &mut before).ok()?;
        let after = before.split_off(transition.update.len());
        Some(Relation { source, target, inequalities, before, after })
    }

    /// Requires that `combination` plus a non-negative combination of the inequalities is constant,
    /// and returns that constant, which is a lower bound. If not `is_bound_used`, it may be imprecise.
    fn require_bounded(
        &self,
        program: &mut LinearProgram,
        combination: &Combination,
        is_bound_used: bool,
    ) -> Form {
        let usable = (self.inequalities.iter())
            .filter(|expr| !is_bound_used || expr.constant.unsigned_abs() <= MAX_CONSTANT);
        let multiples: Vec<_> =
            usable.map(|expr| (program.add_non_negative_variable(), expr)).collect();
        let mut coefficients = BTreeMap::<_, Form>::new();
        let mut constant = Form::new();
        for (unknown, expr) in
            combination.iter().map(|(unknown, expr)| (*unknown, expr)).chain(multiples)
        {
            for &(parameter, factor) in expr.terms() {
                coefficients.entry(parameter).or_default().push((unknown, factor as f64));
            }
            if expr.constant != 0 {
                constant.push((unknown, expr.constant as f64));
            }
        }
        coefficients.values().for_each(|form| program.require_zero(form));
        constant
    }
}

/// A function with unknown coefficients. Each piece has one for each variable, and a constant term.
struct Template {
    phase_count: usize,
    node_count: usize,
    variable_count: usize,
}

impl Template {
    fn create_program(&self) -> LinearProgram {
        LinearProgram::new(self.phase_count * self.node_count * (self.variable_count + 1))
    }

    fn instantiate(&self, coefficients: &[i128]) -> Vec<Vec<SymbolicExpr>> {
        let to_piece = |piece: &[i128]| {
            let (variables, constant) = piece.split_at(self.variable_count);
            SymbolicExpr::from_terms(constant[0], variables.iter().copied().enumerate())
        };
        let pieces: Vec<_> = coefficients.chunks(self.variable_count + 1).map(to_piece).collect();
        pieces.chunks(self.node_count).map(<[_]>::to_vec).collect()
    }

    /// Returns `sign` times the piece of `phase` at `node`, applied to `values`.
    fn apply_piece(
        &self,
        sign: i128,
        phase: usize,
        node: usize,
        values: &[SymbolicExpr],
    ) -> Combination {
        let first_unknown = (phase * self.node_count + node) * (self.variable_count + 1);
        let scale =
            |value: &SymbolicExpr| value.checked_scale(sign).expect("negation cannot overflow");
        (first_unknown..).zip(values.iter().map(scale).chain([sign.into()])).collect()
    }

    /// Requires that `relation` decreases the function, or only that it increases no phase. Returns
    /// a lower bound on the decrease of the last phase.
    fn require_monotone(
        &self,
        program: &mut LinearProgram,
        relation: &Relation,
        decreases: bool,
    ) -> Form {
        let Relation { source, target, before, after, .. } = relation;
        let mut bound = Form::new();
        for phase in 0..self.phase_count {
            let mut decrease = self.apply_piece(1, phase, *source, before);
            decrease.extend(self.apply_piece(-1, phase, *target, after));
            if decreases && phase > 0 {
                decrease.extend(self.apply_piece(1, phase - 1, *source, before));
            }
            bound = relation.require_bounded(program, &decrease, true);
            program.require_at_least(&bound, f64::from(decreases));
        }
        bound
    }

    /// Returns a solved copy of `program` in which the last phase is bounded on `relation`.
    fn try_bound(
        &self,
        mut program: LinearProgram,
        relation: &Relation,
        solver: &mut Solver,
    ) -> Option<LinearProgram> {
        program.solve(solver.budget).then_some(())?;
        let last_phase =
            self.apply_piece(1, self.phase_count - 1, relation.source, &relation.before);
        relation.require_bounded(&mut program, &last_phase, false);
        program.solve(solver.budget).then_some(program)
    }

    /// Solves for a function of one phase that ranks a maximal set of `relations`.
    fn solve_linear(&self, relations: &[Relation], solver: &mut Solver) -> Option<LinearProgram> {
        let mut program = self.create_program();
        let decreases: Vec<_> = relations
            .iter()
            .map(|relation| self.require_monotone(&mut program, relation, false))
            .collect();
        let mut has_ranked = false;
        for (relation, decrease) in relations.iter().zip(&decreases) {
            let mut strict = program.clone();
            strict.require_at_least(decrease, 1.0);
            if let Some(solved) = self.try_bound(strict, relation, solver) {
                (program, has_ranked) = (solved, true);
            }
        }
        has_ranked.then_some(program)
    }

    /// Solves for a function that all `relations` decrease, or else only one of them.
    fn solve_nested(&self, relations: &[Relation], solver: &mut Solver) -> Option<LinearProgram> {
        let allows_partial = (2..=MAX_EDGES_FOR_PARTIAL_DECREASE).contains(&relations.len());
        let partial = (0..relations.len()).filter(|_| allows_partial).map(|index| index..index + 1);
        std::iter::once(0..relations.len()).chain(partial).find_map(|decreasing| {
            let mut program = self.create_program();
            for (index, relation) in relations.iter().enumerate() {
                self.require_monotone(&mut program, relation, decreasing.contains(&index));
            }
            program.solve(solver.budget).then_some(())?;
            relations[decreasing].iter().find_map(|it| self.try_bound(program.clone(), it, solver))
        })
    }
}
