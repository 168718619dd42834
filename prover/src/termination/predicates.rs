//! Guesses the predicates of a region from its paths: candidate invariants, and case splits.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::paths::Path;
use super::solver::CaseSplit;
use super::transition::make_identity;
use crate::presburger::{Constraint, SymbolicExpr, substitute_variables};

/// The maximum number of expressions of each kind.
const MAX_GUARDS: usize = 16;
const MAX_DERIVATIVES: usize = 24;

/// With more variables, their sums and differences are not candidates.
const MAX_PAIRED_VARIABLES: usize = 6;

/// The largest modulus whose residues are separate cases.
const MAX_SPLIT_MODULUS: i128 = 6;

type OrderedSet<T> = IndexSet<T, FxBuildHasher>;

/// Expressions over the variables of a region. Each is [normalised](normalise).
pub(super) struct Predicates {
    variables: Vec<SymbolicExpr>,
    /// The expressions that the paths compare with zero.
    guards: Vec<SymbolicExpr>,
    /// The cases that those comparisons distinguish.
    guard_splits: Vec<CaseSplit>,
    /// The changes of guards and variables along the paths, and the changes of those.
    derivatives: Vec<SymbolicExpr>,
    /// The differences of two variables, and then their sums.
    pairs: Vec<SymbolicExpr>,
    /// The dividends and moduli of remainders.
    pub remainders: Vec<(SymbolicExpr, i128)>,
}

impl Predicates {
    pub fn new(paths: &[Path], variable_count: usize) -> Predicates {
        let variables = make_identity(variable_count);
        let is_state_expr = |expr: &SymbolicExpr| expr.variables().all(|var| var < variable_count);
        let mut guard_splits = OrderedSet::default();
        for constraint in paths.iter().flat_map(|path| &path.transition.guard) {
            if is_state_expr(constraint.expr()) && guard_splits.len() < MAX_GUARDS {
                guard_splits.extend(split_by_constraint(constraint));
            }
        }
        let guards: OrderedSet<_> =
            guard_splits.iter().filter_map(|split| normalise(split[0].expr())).collect();
        let guards = Vec::from_iter(guards);
        let mut pairs = Vec::new();
        for sign in [-1, 1].into_iter().filter(|_| variable_count <= MAX_PAIRED_VARIABLES) {
            for (first, second) in (0..variable_count).flat_map(|j| (0..j).map(move |i| (i, j))) {
                pairs.push(SymbolicExpr::from_terms(0, [(first, 1), (second, sign)]));
            }
        }
        let remainders = paths.iter().flat_map(|path| &path.remainders);
        let remainders: OrderedSet<_> =
            remainders.filter(|it| !it.0.is_constant() && is_state_expr(&it.0)).cloned().collect();
        Predicates {
            derivatives: collect_derivatives(paths, guards.iter().chain(&variables)),
            guard_splits: guard_splits.into_iter().collect(),
            remainders: remainders.into_iter().collect(),
            variables,
            guards,
            pairs,
        }
    }

    fn iter_exprs(&self) -> impl Iterator<Item = &SymbolicExpr> {
        self.variables.iter().chain(&self.guards).chain(&self.derivatives).chain(&self.pairs)
    }

    /// Returns the homogeneous part of each expression.
    pub fn list_directions(&self) -> Vec<SymbolicExpr> {
        let directions = self.iter_exprs().map(|expr| expr.clone().with_constant(0));
        directions.collect::<OrderedSet<_>>().into_iter().collect()
    }

    /// Returns the strict and non-strict comparisons of each expression with zero.
    pub fn list_sign_constraints(&self) -> Vec<Constraint> {
        let compare = |expr| {
            [Constraint::at_least(expr, 0), Constraint::at_least(expr, 1)]
                .into_iter()
                .chain([Constraint::at_most(expr, 0), Constraint::at_most(expr, -1)])
        };
        self.iter_exprs().flat_map(compare).flatten().collect()
    }

    /// Returns the splits that determine which path is taken.
    pub fn list_guard_splits(&self) -> Vec<CaseSplit> {
        let small = self.remainders.iter().filter(|it| it.1 <= MAX_SPLIT_MODULUS);
        let residue_splits = small.filter_map(|(expr, modulus)| split_by_residue(expr, *modulus));
        self.guard_splits.iter().cloned().chain(residue_splits).collect()
    }

    pub fn list_sign_splits(&self) -> Vec<CaseSplit> {
        self.variables.iter().filter_map(split_by_sign).collect()
    }

    /// Returns all splits, starting with those that are most often useful.
    pub fn list_all_splits(&self) -> Vec<CaseSplit> {
        let differences = &self.pairs[..self.pairs.len() / 2];
        let signs = self.derivatives.iter().chain(differences).filter_map(split_by_sign);
        let parities = self.variables.iter().filter_map(|expr| split_by_residue(expr, 2));
        let mut splits = OrderedSet::from_iter(self.list_sign_splits());
        splits.extend(self.list_guard_splits().into_iter().chain(signs).chain(parities));
        splits.into_iter().collect()
    }
}

/// Sorts `candidates` by complexity, with the tightest of parallel bounds first, and removes
/// duplicates.
pub(super) fn sort_candidates(candidates: &mut Vec<Constraint>) {
    candidates.sort_by_cached_key(|candidate| {
        let (expr, terms) = (candidate.expr(), candidate.expr().terms());
        let norm = terms.iter().fold(0, |sum: i128, term| sum.saturating_add(term.1.abs()));
        let is_bound = matches!(candidate, Constraint::NonPositive(_));
        (!is_bound, norm, terms.to_vec(), -expr.constant)
    });
    candidates.dedup();
}

/// Returns `expr` scaled to coprime coefficients, of which the first is positive, with its constant
/// term rounded. Returns `None` if `expr` is constant.
fn normalise(expr: &SymbolicExpr) -> Option<SymbolicExpr> {
    let mut expr = expr.checked_scale(expr.terms().first()?.1.signum())?;
    let divisor = expr.coefficient_gcd();
    expr.divide_coefficients(divisor);
    expr.constant /= divisor;
    Some(expr)
}

/// Returns `e′ − λe` for each `e` in `roots`, and recursively for the results, where `e′` is `e`
/// after a path. `λ` is 1, 0 or a likely eigenvalue of the update: a coefficient on its diagonal.
fn collect_derivatives<'a>(
    paths: &[Path],
    roots: impl Iterator<Item = &'a SymbolicExpr>,
) -> Vec<SymbolicExpr> {
    let continuing = paths.iter().filter(|path| path.target.is_some());
    let updates: OrderedSet<_> = continuing.map(|path| &path.transition.update).collect();
    let mut exprs: OrderedSet<_> = roots.cloned().collect();
    let root_count = exprs.len();
    // A root is shifted by the whole update. A derivative is only differentiated again.
    let mut index = 0;
    while let Some(expr) = exprs.get_index(index).cloned()
        && index < root_count + MAX_DERIVATIVES / 3
    {
        for update in &updates {
            let Some(next) = substitute_variables(&expr, update) else { continue };
            let diagonal =
                expr.variables().chain(next.variables()).filter(|&var| var < update.len());
            let eigenvalues = diagonal.map(|var| update[var].coefficient(var)).filter(|&it| it > 1);
            for factor in
                [1].into_iter().chain(eigenvalues).chain((index < root_count).then_some(0))
            {
                let derivative =
                    next.checked_add_scaled(-factor, &expr).and_then(|it| normalise(&it));
                exprs.extend(derivative.filter(|it| it.variables().all(|var| var < update.len())));
            }
        }
        index += 1;
    }
    exprs.into_iter().skip(root_count).take(MAX_DERIVATIVES).collect()
}

fn split_by_sign(expr: &SymbolicExpr) -> Option<CaseSplit> {
    let is_zero = Constraint::Zero(expr.clone());
    Some(vec![is_zero, Constraint::at_least(expr, 1)?, Constraint::at_most(expr, -1)?])
}

fn split_by_residue(expr: &SymbolicExpr, modulus: i128) -> Option<CaseSplit> {
    (0..modulus).map(|residue| Constraint::congruent(expr, residue, modulus)).collect()
}

/// Returns the split that determines `constraint`. It is the same for its negation.
fn split_by_constraint(constraint: &Constraint) -> Option<CaseSplit> {
    let normalised = normalise(constraint.expr())?;
    match constraint {
        Constraint::NonPositive(expr) if expr.constant.unsigned_abs() < 1 << 62 => {
            let mut cases = vec![constraint.clone(), constraint.negate()?];
            cases.sort();
            Some(cases)
        }
        Constraint::Zero(_) | Constraint::NonZero(_) => split_by_sign(&normalised),
        _ => None,
    }
}
