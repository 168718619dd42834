//! Finds a state that satisfies the hypotheses of a verification condition and violates its
//! conclusion, by fixing one value at a time while the formulas stay satisfiable.

use imp_ir::{Module, Op, Type, sanitize_line};

use super::arrays::{make_length, make_select};
use super::decide::decide_formulas;
use super::execute::Condition;
use super::logic::Logic;
use crate::symbolic::{Answer, Sort, Term};

/// The values that are tried first, in order.
const SMALL_VALUES: [i64; 9] = [0, 1, 2, 3, -1, 4, 5, -2, -3];

/// The magnitude up to which a value is otherwise searched for, by bisection.
const MAX_MAGNITUDE: i64 = 1 << 32;

/// Maximum length of an array whose elements are shown.
const MAX_SHOWN_LENGTH: i64 = 8;

/// Maximum work for one state.
const MAX_WORK: usize = 300_000;

struct Search<'a> {
    logic: &'a mut Logic,
    formulas: Vec<Term>,
    work_limit: usize,
}

/// Returns a state that falsifies `condition`, such as `i = 0, a = [1, 0]`, if one is found.
pub(super) fn find_falsifying_state(
    logic: &mut Logic,
    module: &Module,
    condition: &Condition,
) -> Option<String> {
    let mut formulas = condition.hypotheses.clone();
    formulas.push(logic.terms().make_not(condition.conclusion));
    let work_limit = logic.solver.work + MAX_WORK;
    let mut search = Search { logic, formulas, work_limit };
    let mut values = condition.initial_values.as_ref().unwrap_or(&condition.values).clone();
    values.sort_by_cached_key(|value| module.symbols.format_name(value.0));
    // Lengths come first, so that arrays are short.
    for &(_, array, _) in values.iter().filter(|value| value.2.is_some()) {
        let length = make_length(search.logic.terms(), array);
        search.fix_integer(length)?;
    }
    let mut parts = Vec::new();
    for (name, value, contents) in values {
        let name = module.symbols.format_name(name);
        let name = sanitize_line(&name);
        match (search.logic.terms().sort(value), contents) {
            (Sort::INT | Sort::I64 | Sort::BOOL, _) => {
                parts.push(format!("{name} = {}", search.fix_scalar(value)?))
            }
            (Sort::Value(ty), Some(contents)) => {
                parts.push(search.fix_array(&name, value, contents, ty)?)
            }
            _ => {}
        }
    }
    let is_confirmed = decide_formulas(search.logic, &search.formulas, None) == Answer::Satisfiable;
    (is_confirmed && !parts.is_empty()).then(|| parts.join(", "))
}

impl Search<'_> {
    /// Adds `formula` and returns `true`, unless the result is provably unsatisfiable. Returns `None`
    /// at the work limit.
    fn try_assume(&mut self, formula: Term) -> Option<bool> {
        if self.logic.solver.work > self.work_limit {
            return None;
        }
        self.formulas.push(formula);
        let is_consistent =
            decide_formulas(self.logic, &self.formulas, None) != Answer::Unsatisfiable;
        if !is_consistent {
            self.formulas.pop();
        }
        Some(is_consistent)
    }

    fn try_compare(&mut self, term: Term, op: Op, value: i64) -> Option<bool> {
        let sort = self.logic.terms().sort(term);
        let value = self.logic.terms().make_integer(value, sort);
        let comparison = self.logic.compare(term, op, value);
        self.try_assume(comparison)
    }

    fn fix_integer(&mut self, term: Term) -> Option<i64> {
        for value in SMALL_VALUES {
            if self.try_compare(term, Op::Eq, value)? {
                return Some(value);
            }
        }
        // Bisect for the least magnitude.
        let (sign, within) =
            if self.try_compare(term, Op::Ge, 0)? { (1, Op::Le) } else { (-1, Op::Ge) };
        let (mut low, mut high) = (0, MAX_MAGNITUDE);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.try_compare(term, within, sign * middle)? {
                (low, middle)
            } else {
                (middle + 1, high)
            };
        }
        self.try_compare(term, Op::Eq, sign * low)?.then_some(sign * low)
    }

    fn fix_scalar(&mut self, term: Term) -> Option<String> {
        if self.logic.terms().sort(term) != Sort::BOOL {
            return Some(self.fix_integer(term)?.to_string());
        }
        let negation = self.logic.terms().make_not(term);
        Some((!self.try_assume(negation)?).to_string())
    }

    fn fix_array(&mut self, name: &str, array: Term, contents: Term, ty: Type) -> Option<String> {
        let length = make_length(self.logic.terms(), array);
        let length = self.fix_integer(length)?;
        let Some(element @ (Type::Int | Type::Bool)) =
            ty.element().filter(|_| length <= MAX_SHOWN_LENGTH)
        else {
            return Some(format!("len({name}) = {length}"));
        };
        let fix_element = |index| {
            let index = self.logic.make_integer(index);
            let value = make_select(self.logic.terms(), contents, index, element);
            self.fix_scalar(value)
        };
        let elements: Vec<_> = (0..length).map(fix_element).collect::<Option<_>>()?;
        Some(format!("{name} = [{}]", elements.join(", ")))
    }
}
