//! The simplex method for bounds on linear forms, with backtracking (Dutertre and de Moura, "A Fast
//! Linear-Arithmetic Solver for DPLL(T)", 2006).
//!
//! A row defines a basic variable in terms of non-basic ones, which take integer values within their
//! bounds. Pivoting preserves the solutions of the rows, so backtracking restores only the bounds.

use num_integer::Integer;

/// The indices of a variable's two bounds.
pub(super) const LOWER: usize = 0;
pub(super) const UPPER: usize = 1;

/// The case splits that a conclusion depends on, with one bit for each level of the search.
pub(super) type Reasons = u128;

/// The sum of `coefficient * variable`, sorted by variable, with no zero coefficient.
pub(super) type Form = Vec<(usize, i128)>;

/// Why a search for a model ended without one.
pub(super) enum Failure {
    /// There is no model, under these case splits.
    Conflict(Reasons),
    /// A number overflowed, or a limit was reached.
    Incomplete,
}

/// Converts the result of checked arithmetic.
pub(super) fn check_overflow<T>(result: Option<T>) -> Result<T, Failure> {
    result.ok_or(Failure::Incomplete)
}

#[derive(Clone, Copy)]
struct Bound {
    value: i128,
    reasons: Reasons,
}

struct Variable {
    bounds: [Option<Bound>; 2],
    /// Every value is a multiple of this.
    stride: i128,
    /// The index of its row, if it is basic.
    row: Option<usize>,
    /// Its value, if it is not basic.
    value: i128,
}

/// The equation `denominator * basic = form`, with a positive denominator.
#[derive(Default)]
struct Row {
    basic: usize,
    denominator: i128,
    form: Form,
}

impl Row {
    /// Replaces the basic variable of `definition`, if it occurs, with its form.
    fn substitute(&mut self, definition: &Row) -> Option<()> {
        let Ok(index) = self.form.binary_search_by_key(&definition.basic, |entry| entry.0) else {
            return Some(());
        };
        let (_, factor) = self.form.remove(index);
        for (_, coefficient) in &mut self.form {
            *coefficient = coefficient.checked_mul(definition.denominator)?;
        }
        add_form(&mut self.form, &definition.form, factor)?;
        self.denominator = self.denominator.checked_mul(definition.denominator)?;
        if self.denominator > 1 {
            let divisor = self.form.iter().fold(self.denominator, |gcd, it| gcd.gcd(&it.1));
            self.denominator /= divisor;
            self.form.iter_mut().for_each(|(_, coefficient)| *coefficient /= divisor);
        }
        Some(())
    }
}

/// Adds `factor * other` to `form`. A coefficient is never `i128::MIN`, so it can be negated.
pub(super) fn add_form(form: &mut Form, other: &[(usize, i128)], factor: i128) -> Option<()> {
    for &(variable, coefficient) in other {
        let index = form.binary_search_by_key(&variable, |entry| entry.0).unwrap_or_else(|index| {
            form.insert(index, (variable, 0));
            index
        });
        form[index].1 = form[index].1.checked_add(coefficient.checked_mul(factor)?)?;
    }
    form.retain(|&(_, coefficient)| coefficient != 0);
    form.iter().all(|&(_, coefficient)| coefficient != i128::MIN).then_some(())
}

#[derive(Default)]
pub(super) struct Simplex {
    variables: Vec<Variable>,
    rows: Vec<Row>,
    /// The undo log: a variable, the index of one of its bounds, and that bound's earlier value.
    trail: Vec<(usize, usize, Option<Bound>)>,
    /// The number of coefficients processed so far.
    pub work: usize,
}

impl Simplex {
    pub fn variable_count(&self) -> usize {
        self.variables.len()
    }

    /// Adds a variable over the multiples of `stride`, within the permanent bounds `range`.
    pub fn add_variable(&mut self, stride: i128, range: Option<[i128; 2]>) -> usize {
        let bounds = [LOWER, UPPER].map(|side| Some(Bound { value: range?[side], reasons: 0 }));
        self.variables.push(Variable { bounds, stride, row: None, value: 0 });
        self.variables.len() - 1
    }

    /// Adds a variable that equals `form`, within the permanent bounds `range`.
    pub fn define_variable(&mut self, form: &Form, range: Option<[i128; 2]>) -> Option<usize> {
        let mut row = Row { basic: self.variables.len(), denominator: 1, form: form.clone() };
        for index in form.iter().filter_map(|&(variable, _)| self.variables[variable].row) {
            row.substitute(&self.rows[index])?;
        }
        self.work += row.form.len();
        let basic = self.add_variable(1, range);
        self.variables[basic].row = Some(self.rows.len());
        self.rows.push(row);
        Some(basic)
    }

    /// Tightens the bound `side` of `variable` to `value`.
    pub fn restrict(
        &mut self,
        variable: usize,
        side: usize,
        value: i128,
        reasons: Reasons,
    ) -> Result<(), Failure> {
        let bounds = &mut self.variables[variable].bounds;
        let is_tighter = |bound: &Bound| [value > bound.value, value < bound.value][side];
        if let Some(opposite) = bounds[1 - side].filter(is_tighter) {
            return Err(Failure::Conflict(reasons | opposite.reasons));
        }
        if bounds[side].as_ref().is_none_or(is_tighter) {
            self.trail.push((variable, side, bounds[side].replace(Bound { value, reasons })));
        }
        Ok(())
    }

    pub fn trail_length(&self) -> usize {
        self.trail.len()
    }

    /// Restores the bounds to what they were when the trail had `length` entries.
    pub fn backtrack(&mut self, length: usize) {
        for (variable, side, bound) in self.trail.drain(length..).rev() {
            self.variables[variable].bounds[side] = bound;
        }
    }

    /// The difference between the two bounds of `variable`, if it has both.
    pub fn measure_range(&self, variable: usize) -> Option<i128> {
        let [lower, upper] = self.variables[variable].bounds;
        upper?.value.checked_sub(lower?.value)
    }

    /// Returns the value of `variable` in the current model, rounded down and rounded up.
    pub fn evaluate(&self, variable: usize) -> Option<[i128; 2]> {
        let Variable { row, value, .. } = self.variables[variable];
        let Some(Row { denominator, form, .. }) = row.map(|index| &self.rows[index]) else {
            return Some([value; 2]);
        };
        let numerator = form.iter().try_fold(0i128, |sum, &(variable, coefficient)| {
            sum.checked_add(coefficient.checked_mul(self.variables[variable].value)?)
        })?;
        Some(match denominator {
            1 => [numerator; 2],
            _ => [numerator.div_euclid(*denominator), Integer::div_ceil(&numerator, denominator)],
        })
    }

    /// Finds a rational model of the bounds, unless `work` reaches `max_work`.
    pub fn find_model(&mut self, max_work: usize) -> Result<(), Failure> {
        for Variable { bounds: [lower, upper], value, .. } in &mut self.variables {
            *value = lower.map_or(*value, |bound| bound.value.max(*value));
            *value = upper.map_or(*value, |bound| bound.value.min(*value));
        }
        while self.work < max_work {
            let Some((basic, side, bound)) = self.find_violated_bound()? else { return Ok(()) };
            let row_index = self.variables[basic].row.expect("the others are within their bounds");
            let entering = self.select_entering(row_index, side, bound.reasons)?;
            self.variables[basic].value = bound.value;
            check_overflow(self.pivot(row_index, entering))?;
        }
        Err(Failure::Incomplete)
    }

    fn find_violated_bound(&mut self) -> Result<Option<(usize, usize, Bound)>, Failure> {
        self.work += self.variables.len();
        for (index, variable) in self.variables.iter().enumerate() {
            let (Some(row), [lower, upper]) = (variable.row, variable.bounds) else { continue };
            self.work += self.rows[row].form.len();
            let [floor, ceiling] = check_overflow(self.evaluate(index))?;
            if let Some(bound) = lower.filter(|bound| floor < bound.value) {
                return Ok(Some((index, LOWER, bound)));
            }
            if let Some(bound) = upper.filter(|bound| ceiling > bound.value) {
                return Ok(Some((index, UPPER, bound)));
            }
        }
        Ok(None)
    }

    /// Returns a variable that can move the basic variable of a row towards its violated bound
    /// `side`. If each is at the bound that prevents this, those bounds are in conflict.
    fn select_entering(&self, row: usize, side: usize, reasons: Reasons) -> Result<usize, Failure> {
        let mut conflict = reasons;
        let candidates = self.rows[row].form.iter().filter_map(|&(index, coefficient)| {
            let variable = &self.variables[index];
            match variable.bounds[if coefficient > 0 { 1 - side } else { side }] {
                Some(bound) if bound.value == variable.value => {
                    conflict |= bound.reasons;
                    None
                }
                _ => Some((variable.stride, index)),
            }
        });
        // Bland's rule, except that a large stride comes last, since it would need a case split.
        candidates.min().map(|(_, index)| index).ok_or(Failure::Conflict(conflict))
    }

    /// Makes `entering` the basic variable of row `index`.
    fn pivot(&mut self, index: usize, entering: usize) -> Option<()> {
        let Row { basic, denominator, mut form } = std::mem::take(&mut self.rows[index]);
        let (_, coefficient) = form.remove(form.iter().position(|entry| entry.0 == entering)?);
        add_form(&mut form, &[(basic, denominator)], -1)?;
        form.iter_mut().for_each(|entry| entry.1 *= -coefficient.signum());
        let row = Row { basic: entering, denominator: coefficient.abs(), form };
        for other in &mut self.rows {
            other.substitute(&row)?;
            self.work += other.form.len();
        }
        self.rows[index] = row;
        self.variables[basic].row = None;
        self.variables[entering].row = Some(index);
        Some(())
    }

    /// If the model is not integral, returns a variable and two adjacent multiples of its stride:
    /// the variable is at most the first or at least the second.
    pub fn select_branch(&self) -> Result<Option<(usize, [i128; 2])>, Failure> {
        /// Fixing a variable of at most this range is tried first, since it terminates.
        const MAX_ENUMERATED_RANGE: i128 = 16;
        let mut rows: Vec<&Row> = self.rows.iter().collect();
        rows.sort_by_key(|row| (-self.variables[row.basic].stride, row.basic));
        for row in rows {
            let stride = self.variables[row.basic].stride;
            let [floor, ceiling] = check_overflow(self.evaluate(row.basic))?;
            if floor == ceiling && floor % stride == 0 {
                continue;
            }
            self.check_divisibility(row)?;
            for &(index, coefficient) in &row.form {
                let Variable { bounds: [Some(lower), _], stride: 1, .. } = self.variables[index]
                else {
                    continue;
                };
                if coefficient % row.denominator != 0
                    && matches!(self.measure_range(index), Some(1..=MAX_ENUMERATED_RANGE))
                {
                    return Ok(Some((index, [lower.value, lower.value + 1])));
                }
            }
            let below = check_overflow(floor.checked_sub(floor.rem_euclid(stride)))?;
            return Ok(Some((row.basic, [below, check_overflow(below.checked_add(stride))?])));
        }
        Ok(None)
    }

    /// The GCD test: the coefficients of the variables that are not fixed must divide the sum of the
    /// others.
    fn check_divisibility(&self, row: &Row) -> Result<(), Failure> {
        let scale = |index: usize, coefficient: i128| {
            let product = coefficient.checked_mul(self.variables[index].stride);
            product.filter(|&product| product != i128::MIN).unwrap_or(coefficient)
        };
        let (mut divisor, mut constant, mut reasons) =
            (scale(row.basic, row.denominator), 0i128, 0);
        for &(index, coefficient) in &row.form {
            match self.variables[index].bounds {
                [Some(lower), Some(upper)] if lower.value == upper.value => {
                    let summand = check_overflow(coefficient.checked_mul(lower.value))?;
                    constant = check_overflow(constant.checked_add(summand))?;
                    reasons |= lower.reasons | upper.reasons;
                }
                _ => divisor = divisor.gcd(&scale(index, coefficient)),
            }
        }
        if constant % divisor == 0 { Ok(()) } else { Err(Failure::Conflict(reasons)) }
    }
}
