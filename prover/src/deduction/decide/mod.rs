//! Decides whether the formulas of a verification condition can all hold.
//!
//! 1. Quantifiers and array axioms are instantiated, which leaves a quantifier-free query.
//! 2. Symbols that linear equations define are substituted.
//! 3. The built-in solver decides linear arithmetic.
//! 4. If there are products, comparisons are reduced modulo the equations, in each case of the
//!    disjunctions.
//! 5. An external solver, if there is one, gets what remains.

mod algebra;
mod groebner;
mod instantiate;

use self::algebra::{
    eliminate_symbols, find_implied_equations, has_product, list_literals, reduce_comparisons,
};
use self::instantiate::generate_lemmas;
use super::logic::Logic;
use crate::smt::SmtSolver;
use crate::symbolic::{Answer, EXTERNAL_QUERY_WORK, Literal, Operator, Term};

/// Maximum number of generations of quantifier instances.
const MAX_GENERATIONS: usize = 3;

/// Maximum number of nested case splits for equational reasoning. A query with lemmas has many
/// disjunctions, and is split only once.
const MAX_SPLIT_DEPTH: usize = 4;

/// Decides whether `formulas` can all hold. Only `Unsatisfiable` is certain.
pub(super) fn decide_formulas(
    logic: &mut Logic,
    formulas: &[Term],
    external: Option<&SmtSolver>,
) -> Answer {
    let mut answer = Answer::Unknown;
    let mut previous_lemma_count = None;
    for generation_count in 1..=MAX_GENERATIONS {
        let lemmas = generate_lemmas(logic, formulas, generation_count);
        if previous_lemma_count.replace(lemmas.len()) == Some(lemmas.len()) {
            break;
        }
        let literals =
            list_literals(logic.terms(), lemmas.iter().chain(formulas).map(|&it| (it, true)));
        let literals = eliminate_symbols(logic, literals);
        let split_depth = if lemmas.is_empty() { MAX_SPLIT_DEPTH } else { 1 };
        answer = decide_literals(logic, &literals, split_depth);
        // The built-in solver limits its congruence lemmas, so it may miss a conflict in many elements.
        let is_undecided =
            answer == Answer::Unknown || answer == Answer::Satisfiable && !lemmas.is_empty();
        if let Some(solver) = external.filter(|_| is_undecided) {
            logic.solver.work += EXTERNAL_QUERY_WORK;
            if solver.is_unsatisfiable(logic.terms(), &literals) {
                answer = Answer::Unsatisfiable;
            }
        }
        if answer == Answer::Unsatisfiable || lemmas.is_empty() {
            break;
        }
    }
    answer
}

fn decide_literals(logic: &mut Logic, literals: &[Literal], split_depth: usize) -> Answer {
    if !has_product(logic.terms(), literals) {
        return logic.solver.decide(literals);
    }
    let mut is_refuted = |literals: &[Literal]| {
        let reduced = reduce_comparisons(logic, literals);
        logic.solver.decide(&[&reduced, literals].concat()) == Answer::Unsatisfiable
    };
    if is_refuted(literals) {
        return Answer::Unsatisfiable;
    }
    let equations = find_implied_equations(logic, literals);
    if !equations.is_empty() {
        let literals = eliminate_symbols(logic, [literals, &equations].concat());
        let reduced = reduce_comparisons(logic, &literals);
        if logic.solver.decide(&[reduced, literals].concat()) == Answer::Unsatisfiable {
            return Answer::Unsatisfiable;
        }
    }
    let find_disjuncts = |(index, &(formula, truth)): (usize, &Literal)| {
        let conjuncts =
            logic.solver.terms.match_apply(formula, Operator::And).filter(|_| !truth)?;
        Some((index, [conjuncts[0], conjuncts[1]]))
    };
    let disjunction = literals.iter().enumerate().rev().find_map(find_disjuncts);
    let Some((index, conjuncts)) = disjunction.filter(|_| split_depth > 0) else {
        return Answer::Unknown;
    };
    let is_case_refuted = |conjunct| {
        let mut case = literals.to_vec();
        case[index] = (conjunct, false);
        let case = list_literals(logic.terms(), case);
        let case = eliminate_symbols(logic, case);
        decide_literals(logic, &case, split_depth - 1) == Answer::Unsatisfiable
    };
    if conjuncts.into_iter().all(is_case_refuted) { Answer::Unsatisfiable } else { Answer::Unknown }
}
