//! An incremental simplex method that finds a feasible point of a linear program.
//!
//! It computes in floating point, so a result is only a guess, which the caller must verify. Only
//! correctly rounded operations are used, so the guess is the same on every machine.

use imp_analysis::linear::gcd;

use crate::presburger::Budget;

/// A smaller magnitude is treated as zero.
const EPSILON: f64 = 1e-9;

/// The largest denominator that a solution is assumed to have.
const MAX_DENOMINATOR: i128 = 1 << 16;

/// After this many pivots, Bland's rule replaces a faster rule that may cycle.
const MAX_GREEDY_PIVOTS: usize = 200;

/// The number of processed coefficients that cost one work unit.
const COEFFICIENTS_PER_UNIT: usize = 16;

/// The sum of `coefficient × variable`.
pub(super) type Form = Vec<(usize, f64)>;

/// `constant + terms`, with the terms sorted by variable.
#[derive(Clone)]
struct Row {
    terms: Form,
    constant: f64,
}

impl Row {
    /// Replaces `var` by `definition`, and returns the number of processed coefficients.
    fn substitute(&mut self, var: usize, definition: &Row) -> usize {
        let Ok(index) = self.terms.binary_search_by_key(&var, |term| term.0) else { return 1 };
        let (_, factor) = self.terms.remove(index);
        self.constant += factor * definition.constant;
        let mut sum = Vec::with_capacity(self.terms.len() + definition.terms.len());
        let mut own_terms = self.terms.iter().copied().peekable();
        for &(var, coefficient) in &definition.terms {
            sum.extend(std::iter::from_fn(|| own_terms.next_if(|term| term.0 < var)));
            let own = own_terms.next_if(|term| term.0 == var).map_or(0.0, |term| term.1);
            let total = own + factor * coefficient;
            if total.abs() > EPSILON {
                sum.push((var, total));
            }
        }
        sum.extend(own_terms);
        self.terms = sum;
        8 + self.terms.len()
    }
}

/// A tableau. Each basic variable is defined over the non-basic ones, which are zero.
#[derive(Clone)]
pub(super) struct LinearProgram {
    /// The variables below this have any sign. The others are non-negative.
    free_count: usize,
    definitions: Vec<Option<Row>>,
    has_contradiction: bool,
    coefficient_count: usize,
}

impl LinearProgram {
    /// Creates a program with the variables `0..free_count`, which have any sign.
    pub fn new(free_count: usize) -> LinearProgram {
        let definitions = vec![None; free_count];
        LinearProgram { free_count, definitions, has_contradiction: false, coefficient_count: 0 }
    }

    pub fn add_non_negative_variable(&mut self) -> usize {
        self.definitions.push(None);
        self.definitions.len() - 1
    }

    /// Adds the constraint `form = 0`.
    pub fn require_zero(&mut self, form: &Form) {
        let row = self.substitute_basic_variables(form, 0.0);
        match self.select_greedily(row.terms.iter()) {
            Some(entering) => self.pivot(row, entering),
            None => self.has_contradiction |= row.constant.abs() > EPSILON,
        }
    }

    /// Adds the constraint `form ≥ bound`.
    pub fn require_at_least(&mut self, form: &Form, bound: f64) {
        let slack = self.substitute_basic_variables(form, -bound);
        self.definitions.push(Some(slack));
    }

    /// Returns `form + constant` over the non-basic variables.
    fn substitute_basic_variables(&mut self, form: &Form, constant: f64) -> Row {
        // A placeholder variable stands for each term in turn.
        let placeholder = usize::MAX;
        let mut row = Row { terms: Vec::new(), constant };
        for &(var, coefficient) in form {
            row.terms.push((placeholder, coefficient));
            self.coefficient_count += match &self.definitions[var] {
                Some(definition) => row.substitute(placeholder, definition),
                None => {
                    row.substitute(placeholder, &Row { terms: vec![(var, 1.0)], constant: 0.0 })
                }
            };
        }
        row
    }

    /// Selects a free variable, which never leaves the basis, or else the largest coefficient.
    fn select_greedily<'a>(&self, terms: impl Iterator<Item = &'a (usize, f64)>) -> Option<usize> {
        let rank = |&(var, factor): &(usize, f64)| (var < self.free_count, factor.abs().to_bits());
        terms.max_by_key(|term| rank(term)).map(|term| term.0)
    }

    /// Solves `equation = 0` for `entering`, which becomes basic.
    fn pivot(&mut self, mut equation: Row, entering: usize) {
        let index = equation.terms.partition_point(|term| term.0 < entering);
        let (_, coefficient) = equation.terms.remove(index);
        equation.constant /= -coefficient;
        equation.terms.iter_mut().for_each(|term| term.1 /= -coefficient);
        for definition in self.definitions.iter_mut().flatten() {
            self.coefficient_count += definition.substitute(entering, &equation);
        }
        self.definitions[entering] = Some(equation);
    }

    /// Pivots until the basic solution is feasible. Returns whether that succeeded.
    pub fn solve(&mut self, budget: &mut Budget) -> bool {
        self.coefficient_count += 16 * self.definitions.len();
        for pivot_count in 0.. {
            let work = std::mem::take(&mut self.coefficient_count) / COEFFICIENTS_PER_UNIT;
            if self.has_contradiction || !budget.try_charge(1 + work) {
                break;
            }
            let is_violated = |&var: &usize| self.get_value(var) < -EPSILON;
            let Some(leaving) = (self.free_count..self.definitions.len()).find(is_violated) else {
                return true;
            };
            let mut row = self.definitions[leaving].take().expect("a nonzero variable is basic");
            let mut increasing =
                row.terms.iter().filter(|&&(var, factor)| factor > 0.0 || var < self.free_count);
            let entering = match pivot_count {
                ..MAX_GREEDY_PIVOTS => self.select_greedily(increasing),
                _ => increasing.next().map(|term| term.0),
            };
            let Some(entering) = entering else { break };
            row.terms.insert(row.terms.partition_point(|term| term.0 < leaving), (leaving, -1.0));
            self.pivot(row, entering);
        }
        self.has_contradiction = true;
        false
    }

    fn get_value(&self, var: usize) -> f64 {
        self.definitions[var].as_ref().map_or(0.0, |row| row.constant)
    }

    /// Returns the values of the free variables, multiplied by their common denominator.
    pub fn compute_integer_solution(&self) -> Option<Vec<i128>> {
        let values: Vec<_> = (0..self.free_count).map(|var| self.get_value(var)).collect();
        let mut scale = 1;
        for &value in &values {
            let denominator = find_denominator(value)?;
            scale *= denominator / gcd(scale, denominator);
            if scale > MAX_DENOMINATOR {
                return None;
            }
        }
        Some(values.iter().map(|value| ((value * scale as f64).round() as i64).into()).collect())
    }
}

/// Returns the denominator of the first convergent of `value` that equals it, up to rounding errors.
fn find_denominator(value: f64) -> Option<i128> {
    let (mut previous, mut denominator, mut remainder) = (0.0, 1.0, value);
    while denominator <= MAX_DENOMINATOR as f64 {
        let numerator = value * denominator;
        if (numerator - numerator.round()).abs() < 1e-6 {
            return Some(denominator as i128);
        }
        remainder = 1.0 / (remainder - remainder.floor());
        (previous, denominator) = (denominator, remainder.floor() * denominator + previous);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn solution_is_scaled_to_integers_and_contradiction_is_detected() {
        let budget = &mut Budget::new(1_000);
        let mut program = LinearProgram::new(2);
        program.require_zero(&vec![(0, 3.0), (1, 7.0)]);
        program.require_at_least(&vec![(0, 1.0)], 1.0);
        assert!(program.solve(budget));
        assert_eq!(program.compute_integer_solution(), Some(vec![7, -3]));
        program.require_at_least(&vec![(1, 1.0)], 0.0);
        assert!(!program.solve(budget));
    }
}
