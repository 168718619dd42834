//! A solver for linear integer constraints that prefers models near zero.
//!
//! This is the Omega test (Pugh, 1991), extended to return a model. Equalities are solved by
//! Euclid's algorithm, and inequalities by Fourier-Motzkin elimination. A disequality is split
//! lazily into `<` and `>` when a model violates it.

use std::collections::BTreeMap;

use self::Failure::{Incomplete, Unsatisfiable};
use super::budget::Budget;
use super::constraint::{Constraint, Model, SymbolicExpr, SymbolicVar, evaluate_expr};

/// The maximum number of splinters of a lower bound: the equalities near it that are tried when the
/// real shadow has a solution and the dark shadow has none.
const MAX_SPLINTERS: i128 = 16;

/// Why the solver returned no model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// The constraints have no integer solution.
    Unsatisfiable,
    /// A number overflowed, or a limit was reached.
    Incomplete,
}

/// Returns a model that satisfies all of `constraints`.
pub(crate) fn solve_constraints(
    constraints: Vec<Constraint>,
    budget: &mut Budget,
) -> Result<Model, Failure> {
    let (initial, disequalities) = lower_constraints(constraints, 0).ok_or(Incomplete)?;
    let mut failure = Unsatisfiable;
    let mut stack = vec![initial];
    while let Some(system) = stack.pop() {
        if !budget.try_charge(disequalities.len()) {
            return Err(Incomplete);
        }
        if disequalities.is_empty() {
            return system.solve(budget);
        }
        let Some(model) = record_failure(system.clone().solve(budget), &mut failure) else {
            continue;
        };
        let is_violated = |expr: &&SymbolicExpr| evaluate_expr(expr, &model).unwrap_or(0) == 0;
        let Some(violated) = disequalities.iter().find(is_violated) else { return Ok(model) };
        for sign in [1, -1] {
            let mut branch = system.clone();
            branch.inequalities.push(violated.checked_affine(sign, 1).ok_or(Incomplete)?);
            stack.push(branch);
        }
    }
    Err(failure)
}

/// Solves the equalities and congruences among `constraints`, and substitutes their solution in
/// `exprs`. Returns the remaining inequalities, as expressions that are at most zero, tightened on
/// the lattice of solutions. Disequalities are dropped.
pub(crate) fn eliminate_equalities(
    constraints: Vec<Constraint>,
    exprs: &mut [SymbolicExpr],
) -> Result<Vec<SymbolicExpr>, Failure> {
    let first_fresh_var = count_variables(exprs.iter());
    let (mut system, _) = lower_constraints(constraints, first_fresh_var).ok_or(Incomplete)?;
    loop {
        while let Some(equality) = system.pop_equality()? {
            let (var, replacement) = system.substitute_equality(equality).ok_or(Incomplete)?;
            substitute_all(exprs.iter_mut(), var, &replacement).ok_or(Incomplete)?;
        }
        system = normalise_inequalities(system.inequalities)?;
        if system.equalities.is_empty() {
            return Ok(system.inequalities);
        }
    }
}

/// Returns one more than the highest variable of `exprs`.
fn count_variables<'a>(exprs: impl Iterator<Item = &'a SymbolicExpr>) -> usize {
    exprs.filter_map(|expr| expr.terms().last()).map(|&(var, _)| var + 1).max().unwrap_or(0)
}

/// Returns the system and the disequalities that are equivalent to `constraints`. The quotient of a
/// congruence is a new variable, which is at least `min_fresh_var`.
fn lower_constraints(
    constraints: Vec<Constraint>,
    min_fresh_var: SymbolicVar,
) -> Option<(LinearSystem, Vec<SymbolicExpr>)> {
    let mut fresh_var =
        count_variables(constraints.iter().map(Constraint::expr)).max(min_fresh_var);
    let mut make_remainder = |mut dividend: SymbolicExpr, modulus: i128| {
        dividend.set_coefficient(fresh_var, -modulus);
        fresh_var += 1;
        dividend
    };
    let mut system = LinearSystem::default();
    let mut disequalities = Vec::new();
    for constraint in constraints {
        match constraint {
            Constraint::Zero(expr) => system.equalities.push(expr),
            Constraint::NonZero(expr) => disequalities.push(expr),
            Constraint::NonPositive(expr) => system.inequalities.push(expr),
            Constraint::Multiple(expr, modulus) => {
                system.equalities.push(make_remainder(expr, modulus));
            }
            Constraint::NonMultiple(expr, modulus) => {
                let remainder = make_remainder(expr, modulus);
                system.inequalities.push(remainder.checked_affine(-1, 1)?);
                system.inequalities.push(remainder.checked_affine(1, 1 - modulus)?);
            }
        }
    }
    Some((system, disequalities))
}

/// Returns the model in `result`, which is that of one of several cases. If the case is undecided,
/// sets `failure`, the result for all of them, to [`Incomplete`].
fn record_failure(result: Result<Model, Failure>, failure: &mut Failure) -> Option<Model> {
    if matches!(result, Err(Incomplete)) {
        *failure = Incomplete;
    }
    result.ok()
}

fn substitute_all<'a>(
    exprs: impl Iterator<Item = &'a mut SymbolicExpr>,
    var: SymbolicVar,
    replacement: &SymbolicExpr,
) -> Option<()> {
    for expr in exprs {
        *expr = std::mem::take(expr).checked_substitute(var, replacement)?;
    }
    Some(())
}

/// The projection that Fourier-Motzkin elimination computes.
#[derive(Clone, Copy)]
enum Shadow {
    /// The condition for a real value of the eliminated variable to exist.
    Real,
    /// A stronger condition, which guarantees an integer value.
    Dark,
}

#[derive(Clone, Default)]
struct LinearSystem {
    /// Expressions that must equal zero.
    equalities: Vec<SymbolicExpr>,
    /// Expressions that must be at most zero.
    inequalities: Vec<SymbolicExpr>,
}

impl LinearSystem {
    fn solve(mut self, budget: &mut Budget) -> Result<Model, Failure> {
        let exprs = self.equalities.iter().chain(&self.inequalities);
        if !budget.try_charge(4 + exprs.map(|expr| 1 + expr.terms().len() / 2).sum::<usize>()) {
            return Err(Incomplete);
        }
        if let Some(equality) = self.pop_equality()? {
            let (var, replacement) = self.substitute_equality(equality).ok_or(Incomplete)?;
            let mut model = self.solve(budget)?;
            model.insert(var, evaluate_expr(&replacement, &model).ok_or(Incomplete)?);
            return Ok(model);
        }
        let system = normalise_inequalities(self.inequalities)?;
        if !system.equalities.is_empty() {
            return system.solve(budget);
        }
        match system.select_elimination_var() {
            Some(var) => system.eliminate_var(var, budget),
            None => Ok(Model::default()),
        }
    }

    /// Removes and returns a non-trivial equality, divided by the GCD of its coefficients.
    fn pop_equality(&mut self) -> Result<Option<SymbolicExpr>, Failure> {
        while let Some(equality) = self.equalities.pop() {
            match equality.coefficient_gcd() {
                0 if equality.constant == 0 => {}
                divisor if divisor == 0 || equality.constant % divisor != 0 => {
                    return Err(Unsatisfiable);
                }
                divisor => return Ok(Some(divide_ceil(equality, divisor))),
            }
        }
        Ok(None)
    }

    /// Substitutes for the variable of `equality` that has the smallest coefficient, and returns it
    /// with its replacement. A coefficient of ±1 eliminates the variable and the equality.
    /// Otherwise, the other coefficients are reduced modulo that one.
    fn substitute_equality(
        &mut self,
        equality: SymbolicExpr,
    ) -> Option<(SymbolicVar, SymbolicExpr)> {
        let &(var, pivot) = equality.terms().iter().min_by_key(|(_, factor)| factor.abs())?;
        let negated_quotient = |value: i128| {
            let rounds_up = value.rem_euclid(pivot) > pivot.abs() / 2;
            -(value.div_euclid(pivot) + i128::from(rounds_up) * pivot.signum())
        };
        let terms =
            equality.terms().iter().map(|&(other, factor)| (other, negated_quotient(factor)));
        let mut replacement = SymbolicExpr::from_terms(negated_quotient(equality.constant), terms);
        replacement.set_coefficient(var, i128::from(pivot.abs() > 1));
        self.equalities.push(equality);
        substitute_all(
            self.equalities.iter_mut().chain(&mut self.inequalities),
            var,
            &replacement,
        )?;
        Some((var, replacement))
    }

    /// Returns the variable whose elimination creates the fewest inequalities.
    fn select_elimination_var(&self) -> Option<SymbolicVar> {
        let mut bound_counts = BTreeMap::<SymbolicVar, [usize; 2]>::new();
        for &(var, coefficient) in self.inequalities.iter().flat_map(SymbolicExpr::terms) {
            bound_counts.entry(var).or_default()[usize::from(coefficient > 0)] += 1;
        }
        let (var, _) = bound_counts.into_iter().min_by_key(|(_, [lower, upper])| lower * upper)?;
        Some(var)
    }

    /// Solves the inequalities with `var` projected out, and then assigns `var` within its bounds.
    fn eliminate_var(self, var: SymbolicVar, budget: &mut Budget) -> Result<Model, Failure> {
        let real_shadow = self.compute_shadow(var, Shadow::Real, budget).ok_or(Incomplete)?;
        if let Some(model) = self.extend_model(real_shadow.solve(budget)?, var) {
            return Ok(model);
        }
        let mut failure = Unsatisfiable;
        let dark_shadow = self.compute_shadow(var, Shadow::Dark, budget).ok_or(Incomplete)?;
        if let Some(model) = record_failure(dark_shadow.solve(budget), &mut failure) {
            return self.extend_model(model, var).ok_or(Incomplete);
        }
        for lower in self.inequalities.iter().filter(|expr| expr.coefficient(var) < 0) {
            let splinter_count = -lower.coefficient(var);
            if splinter_count > MAX_SPLINTERS {
                failure = Incomplete;
            }
            for slack in 0..MAX_SPLINTERS.min(splinter_count) {
                let equalities = vec![lower.checked_affine(1, slack).ok_or(Incomplete)?];
                let splinter = LinearSystem { equalities, ..self.clone() };
                if let Some(model) = record_failure(splinter.solve(budget), &mut failure) {
                    return Ok(model);
                }
            }
        }
        Err(failure)
    }

    /// Projects `var` out of the inequalities by combining each lower bound with each upper bound.
    fn compute_shadow(
        &self,
        var: SymbolicVar,
        shadow: Shadow,
        budget: &mut Budget,
    ) -> Option<LinearSystem> {
        let with_sign = |sign| {
            self.inequalities.iter().filter(move |expr| expr.coefficient(var).signum() == sign)
        };
        let mut inequalities: Vec<_> = with_sign(0).cloned().collect();
        let upper_bounds: Vec<_> = with_sign(1).collect();
        for lower in with_sign(-1) {
            if !budget.try_charge(upper_bounds.len()) {
                return None;
            }
            for upper in &upper_bounds {
                let (a, b) = (-lower.coefficient(var), upper.coefficient(var));
                let margin = match shadow {
                    Shadow::Real => 0,
                    Shadow::Dark => (a - 1).checked_mul(b - 1)?,
                };
                inequalities.push(lower.checked_affine(b, margin)?.checked_add_scaled(a, upper)?);
            }
        }
        Some(LinearSystem { equalities: Vec::new(), inequalities })
    }

    /// Returns `model` with `var` assigned the feasible value that is nearest to zero.
    fn extend_model(&self, mut model: Model, var: SymbolicVar) -> Option<Model> {
        let (mut low, mut high) = (i128::MIN, i128::MAX);
        for expr in &self.inequalities {
            match expr.coefficient(var) {
                0 => {}
                factor @ 1.. => high = high.min((-evaluate_expr(expr, &model)?).div_euclid(factor)),
                factor => low = low.max(-(-evaluate_expr(expr, &model)?).div_euclid(-factor)),
            }
        }
        if low > high {
            return None;
        }
        model.insert(var, 0.clamp(low, high));
        Some(model)
    }
}

/// Divides each of `inequalities` by the GCD of its coefficients, keeps the tightest of parallel
/// ones, and converts opposite ones with the same bound to equalities.
fn normalise_inequalities(inequalities: Vec<SymbolicExpr>) -> Result<LinearSystem, Failure> {
    // The largest constant term for each homogeneous part.
    let mut tightest = BTreeMap::<SymbolicExpr, i128>::new();
    for expr in inequalities {
        match expr.coefficient_gcd() {
            0 if expr.constant > 0 => return Err(Unsatisfiable),
            0 => {}
            divisor => {
                let expr = divide_ceil(expr, divisor);
                let constant = expr.constant;
                let largest = tightest.entry(expr.with_constant(0)).or_insert(constant);
                *largest = constant.max(*largest);
            }
        }
    }
    let mut system = LinearSystem::default();
    for (homogeneous, &constant) in &tightest {
        let expr = homogeneous.clone().with_constant(constant);
        let opposite = tightest.get(&homogeneous.checked_scale(-1).ok_or(Incomplete)?);
        match opposite.map(|opposite| opposite.saturating_add(constant)) {
            Some(1..) => return Err(Unsatisfiable),
            Some(0) => system.equalities.push(expr),
            _ => system.inequalities.push(expr),
        }
    }
    Ok(system)
}

/// Returns `expr / divisor` with the constant term rounded up. `divisor` divides every coefficient.
fn divide_ceil(mut expr: SymbolicExpr, divisor: i128) -> SymbolicExpr {
    if divisor > 1 {
        expr.divide_coefficients(divisor);
        expr.constant = -(-expr.constant).div_euclid(divisor);
    }
    expr
}
