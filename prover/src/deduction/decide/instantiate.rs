//! Instantiates quantifiers and array axioms at the terms of a query.
//!
//! A quantifier whose body reads `a[k + c]` is instantiated at `i - c` for each `a[i]` in the
//! query, as in E-matching. One that reads no array is instantiated at its bounds, and at every
//! index and loop counter. Every instance is valid, so the choice affects only completeness.

use imp_ir::{Op, Type};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::deduction::arrays::{SELECT, collect_component_contents, make_select_axiom};
use crate::deduction::logic::{
    FORALL, Logic, Quantifier, SCALED_POWER_OF_TWO, collect_subterms, isolate_variable,
};
use crate::symbolic::{Operator, Sort, Term};

/// Maximum number of instances and axioms in one query.
const MAX_LEMMAS: usize = 600;

/// An element in the body of a quantifier, whose index is `sign * variable + offset`.
struct Trigger {
    matching_contents: Vec<Term>,
    sign: i8,
    offset: Term,
}

struct Hypothesis {
    atom: Term,
    quantifier: Quantifier,
    triggers: Vec<Trigger>,
    /// Whether its body has a quantifier, whose triggers may contain this one's variable.
    has_nested_quantifier: bool,
    instances: FxHashSet<Term>,
}

#[derive(Default)]
struct Instantiation {
    lemmas: Vec<Term>,
    visited: FxHashSet<Term>,
    hypotheses: Vec<Hypothesis>,
    /// The contents and the index of each element so far.
    elements: Vec<[Term; 2]>,
    /// The indices and the loop counters so far.
    indices: IndexSet<Term, FxBuildHasher>,
}

/// Returns valid formulas about the quantifiers and elements in `formulas`. With each of
/// `generation_count` generations, the elements in earlier instances trigger more instances.
pub(super) fn generate_lemmas(
    logic: &mut Logic,
    formulas: &[Term],
    generation_count: usize,
) -> Vec<Term> {
    let mut instantiation = Instantiation::default();
    for &formula in formulas.iter().rev() {
        instantiation.scan_formula(logic, formula);
    }
    for _ in 0..generation_count {
        let elements = instantiation.elements.clone();
        let indices: Vec<_> = instantiation.indices.iter().copied().collect();
        // An instance may add a nested quantifier to the list.
        let mut next = 0;
        while next < instantiation.hypotheses.len() {
            for value in instantiation.hypotheses[next].match_terms(logic, &elements, &indices) {
                instantiation.add_instance(logic, next, value);
            }
            next += 1;
        }
    }
    logic.solver.work += instantiation.visited.len();
    instantiation.lemmas
}

impl Instantiation {
    /// Records the quantifiers, elements and counters of `formula`, and adds their axioms.
    fn scan_formula(&mut self, logic: &mut Logic, formula: Term) {
        let mut worklist = vec![formula];
        while let Some(formula) = worklist.pop() {
            for term in collect_subterms(logic.terms(), formula, &mut self.visited) {
                if let Some(&[contents, index]) = logic.terms().match_apply(term, SELECT) {
                    self.elements.push([contents, index]);
                    self.indices.insert(index);
                    let axiom = make_select_axiom(logic, term);
                    if axiom != Term::TRUE && self.lemmas.len() < MAX_LEMMAS {
                        self.lemmas.push(axiom);
                        worklist.push(axiom);
                    }
                } else if let Some(&[value, factor]) =
                    logic.terms().match_apply(term, SCALED_POWER_OF_TWO)
                {
                    self.lemmas.extend(make_power_axioms(logic, term, value, factor));
                } else if logic.counters.contains(&term) {
                    self.indices.insert(term);
                } else if let Some(quantifier) = logic.expand_quantifier(term) {
                    self.hypotheses.push(Hypothesis::new(logic, term, quantifier));
                }
            }
        }
    }

    fn add_instance(&mut self, logic: &mut Logic, hypothesis_index: usize, value: Term) {
        let Hypothesis { atom, quantifier, instances, .. } = &mut self.hypotheses[hypothesis_index];
        if self.lemmas.len() >= MAX_LEMMAS || !instances.insert(value) {
            return;
        }
        let implication = logic.make_implication(quantifier.range, quantifier.body);
        let Some(instance) = logic.replace(implication, quantifier.variable, value) else { return };
        let lemma = logic.make_implication(*atom, instance);
        if lemma != Term::TRUE {
            self.lemmas.push(lemma);
            self.scan_formula(logic, lemma);
        }
    }
}

/// Returns the introduction and elimination rules of `atom`, which states that `value` is `factor`
/// times a power of two: it is `factor`, or twice such a number.
fn make_power_axioms(logic: &mut Logic, atom: Term, value: Term, factor: Term) -> [Term; 2] {
    let two = logic.make_integer(2);
    let halves = [
        logic.terms().make_operation(Op::Div, &[value, two], Type::Int),
        logic.make_symbol(None, Sort::INT),
    ];
    let [sufficient, necessary] = halves.map(|half| {
        let terms = logic.terms();
        let double = terms.make_product(two, half);
        let [is_factor, is_double] = [factor, double].map(|it| terms.make_equal(value, it));
        let has_half = terms.make_apply(SCALED_POWER_OF_TWO, &[half, factor], Sort::BOOL);
        let is_step = terms.make_and(is_double, has_half);
        terms.make_or(is_factor, is_step)
    });
    [logic.make_implication(sufficient, atom), logic.make_implication(atom, necessary)]
}

impl Hypothesis {
    fn new(logic: &mut Logic, atom: Term, quantifier: Quantifier) -> Hypothesis {
        let terms = logic.terms();
        let mut triggers = Vec::new();
        let mut has_nested_quantifier = false;
        for term in collect_subterms(terms, quantifier.body, &mut FxHashSet::default()) {
            has_nested_quantifier |= terms.match_apply(term, FORALL).is_some();
            if let Some(&[contents, index]) = terms.match_apply(term, SELECT)
                && let Some((sign, offset)) = isolate_variable(terms, index, quantifier.variable)
            {
                triggers.push(Trigger {
                    matching_contents: collect_component_contents(terms, contents),
                    sign,
                    offset,
                });
            }
        }
        Hypothesis {
            atom,
            quantifier,
            triggers,
            has_nested_quantifier,
            instances: FxHashSet::default(),
        }
    }

    /// Returns the values of the bound variable that `elements` and `indices` suggest.
    fn match_terms(
        &self,
        logic: &mut Logic,
        elements: &[[Term; 2]],
        indices: &[Term],
    ) -> Vec<Term> {
        let matches_every_index = self.has_nested_quantifier || self.triggers.is_empty();
        let mut values = if matches_every_index { indices.to_vec() } else { Vec::new() };
        let terms = logic.terms();
        let zero = terms.make_integer(0, Sort::INT);
        let Quantifier { variable, range, .. } = self.quantifier;
        let bounds = terms
            .match_apply(range, Operator::And)
            .filter(|_| self.triggers.is_empty() && !self.has_nested_quantifier);
        for bound in bounds.unwrap_or_default().to_vec() {
            // The last value that satisfies `difference < 0`, or its negation.
            let (comparison, truth) = terms.strip_negation((bound, true));
            if let Some(&[difference, _]) = terms.match_apply(comparison, Operator::Less)
                && let Some((sign, rest)) = isolate_variable(terms, difference, variable)
            {
                let gap = terms.make_integer(u8::from(truth), Sort::INT);
                let distance = terms.make_sum(rest, 1, gap);
                values.push(terms.make_sum(zero, -sign, distance));
            }
        }
        for Trigger { matching_contents, sign, offset } in &self.triggers {
            for &[_, index] in elements.iter().filter(|it| matching_contents.contains(&it[0])) {
                let distance = terms.make_sum(index, -1, *offset);
                values.push(terms.make_sum(zero, *sign, distance));
            }
        }
        values
    }
}
