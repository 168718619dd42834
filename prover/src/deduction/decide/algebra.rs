//! Equational reasoning about integer literals, which leaves the rest to linear arithmetic.

use cranelift_entity::EntityRef;
use imp_ir::{IBig, Op, Type};
use rustc_hash::FxHashSet;

use super::groebner::Basis;
use crate::deduction::logic::{Logic, collect_subterms, isolate_variable};
use crate::deduction::polynomial::{Monomial, Polynomial};
use crate::symbolic::{Answer, Facts, Literal, Operator, Sort, Term, TermData, Terms};

/// Maximum number of equations that are tested for being implied by inequalities.
const MAX_TESTED_EQUATIONS: usize = 24;

/// The remainder of a division by a constant up to this is tested for having a fixed value.
const MAX_TESTED_DIVISOR: u8 = 4;

/// If `formula` is `p = 0` or `p < 0` for an `int` polynomial `p`, returns its operator and `p`.
fn match_sign_test(terms: &Terms, formula: Term) -> Option<(Operator, Term)> {
    match terms.data(formula) {
        TermData::Apply(operator @ (Operator::Equal | Operator::Less), args)
            if terms.sort(args[0]) == Sort::INT
                && terms.as_integer(args[1]) == Some(IBig::ZERO) =>
        {
            Some((*operator, args[0]))
        }
        _ => None,
    }
}

/// Splits the conjunctions among `formulas` into literals.
pub(super) fn list_literals(
    terms: &Terms,
    formulas: impl IntoIterator<Item = Literal>,
) -> Vec<Literal> {
    let mut facts = Facts::default();
    formulas.into_iter().for_each(|(formula, truth)| facts.assume(terms, formula, truth));
    let mut seen = FxHashSet::from_iter([(Term::TRUE, true), (Term::FALSE, false)]);
    let is_conjunction =
        |&(formula, truth): &Literal| truth && terms.match_apply(formula, Operator::And).is_some();
    facts.literals().iter().copied().filter(|it| !is_conjunction(it) && seen.insert(*it)).collect()
}

/// Returns equisatisfiable literals, without the symbols that a linear equation or a monomial defines.
pub(super) fn eliminate_symbols(logic: &mut Logic, mut literals: Vec<Literal>) -> Vec<Literal> {
    let terms = &mut logic.solver.terms;
    while let Some((symbol, value)) = literals.iter().find_map(|&it| find_definition(terms, it)) {
        logic.solver.work += 2 * literals.len();
        let mut bindings = [(symbol, value)].into_iter().collect();
        let owner = terms.max_owner(symbol);
        // A literal that is too deep is dropped, which is sound.
        let substituted: Vec<_> = (literals.iter())
            .filter_map(|&(formula, truth)| {
                Some((terms.substitute(formula, owner, &mut bindings)?, truth))
            })
            .collect();
        literals = list_literals(terms, substituted);
    }
    literals
}

fn find_definition(terms: &mut Terms, (formula, truth): Literal) -> Option<(Term, Term)> {
    let Some((Operator::Equal, difference)) = match_sign_test(terms, formula).filter(|_| truth)
    else {
        return None;
    };
    let summands = terms.to_polynomial(difference).summands;
    // Substituting a sum of products could exceed the size up to which products are expanded.
    if summands.len() > 2
        && summands.iter().any(|it| terms.match_apply(it.0, Operator::Product).is_some())
    {
        return None;
    }
    summands.into_iter().rev().find_map(|(symbol, _)| {
        if !matches!(terms.data(symbol), TermData::Symbol { .. }) {
            return None;
        }
        let (sign, rest) = isolate_variable(terms, difference, symbol)?;
        let zero = terms.make_integer(0, Sort::INT);
        Some((symbol, terms.make_sum(zero, -sign, rest)))
    })
}

/// Whether an `int` product occurs in `literals`.
pub(super) fn has_product(terms: &Terms, literals: &[Literal]) -> bool {
    let mut visited = FxHashSet::default();
    let mut subterms = literals.iter().flat_map(|it| collect_subterms(terms, it.0, &mut visited));
    subterms
        .any(|it| terms.sort(it) == Sort::INT && terms.match_apply(it, Operator::Product).is_some())
}

/// Returns the equations that `literals` imply by linear arithmetic: that an inequality is
/// tight, or that a remainder has one value.
pub(super) fn find_implied_equations(logic: &mut Logic, literals: &[Literal]) -> Vec<Literal> {
    let terms = logic.terms();
    let is_linear = |it: &Literal| !has_product(terms, &[*it]);
    let linear: Vec<_> = literals.iter().copied().filter(is_linear).collect();
    // Each is an integer, a value that it may have, and the literals that may imply that.
    let mut candidates = Vec::new();
    let mut visited = FxHashSet::default();
    for &(formula, truth) in literals.iter().rev() {
        for term in collect_subterms(terms, formula, &mut visited) {
            if let (Some(&[dividend, divisor]), Sort::INT) =
                (terms.match_apply(term, Operator::Quotient), terms.sort(term))
                && let Some(Ok(count @ 2..=MAX_TESTED_DIVISOR)) =
                    terms.as_integer(divisor).map(u8::try_from)
            {
                let remainder = terms.make_operation(Op::Rem, &[dividend, divisor], Type::Int);
                candidates.extend((0..count).map(|value| (remainder, i32::from(value), literals)));
            }
            // One case of a disjunction may be the only possible one.
            if let Some((Operator::Equal, difference)) = match_sign_test(terms, term)
                && term != formula
                && linear.contains(&(formula, truth))
            {
                candidates.insert(0, (difference, 0, &linear[..]));
            }
        }
        if let Some((Operator::Less, difference)) = match_sign_test(terms, formula)
            && linear.contains(&(formula, truth))
        {
            candidates.push((difference, -i32::from(truth), &linear[..]));
        }
    }
    let mut equations = Vec::new();
    for (term, value, premises) in candidates.into_iter().take(MAX_TESTED_EQUATIONS) {
        let value = logic.make_integer(value);
        let equation = logic.terms().make_equal(term, value);
        let query = [premises, &[(equation, false)]].concat();
        if logic.solver.decide(&query) == Answer::Unsatisfiable {
            equations.push((equation, true));
        }
    }
    equations
}

/// Returns the comparisons among `literals`, reduced modulo the equations among them. They are
/// consequences of `literals`.
pub(super) fn reduce_comparisons(logic: &mut Logic, literals: &[Literal]) -> Vec<Literal> {
    let terms = &mut logic.solver.terms;
    let mut equations = Vec::new();
    let mut comparisons = Vec::new();
    for &(formula, truth) in literals {
        match match_sign_test(terms, formula) {
            Some((Operator::Equal, term)) if truth => equations.push(to_polynomial(terms, term)),
            Some((operator, term)) => {
                comparisons.push((operator, truth, to_polynomial(terms, term)))
            }
            None => {}
        }
    }
    let mut basis = Basis::default();
    equations.sort_by_key(Polynomial::degree);
    equations.into_iter().for_each(|equation| basis.add_equation(equation));
    let is_contradictory = |basis: &mut Basis, comparisons: &mut [(Operator, bool, Polynomial)]| {
        comparisons.iter_mut().filter(|it| it.0 == Operator::Equal).any(|(_, _, polynomial)| {
            *polynomial = basis.reduce(std::mem::take(polynomial));
            polynomial.leading_summand().is_none()
        })
    };
    while !is_contradictory(&mut basis, &mut comparisons) && basis.add_next_consequence() {}

    let reduce = |(operator, truth, polynomial)| {
        let term = to_term(terms, &basis.reduce(polynomial));
        (
            terms.make_sign_test(if operator == Operator::Equal { Op::Eq } else { Op::Lt }, term),
            truth,
        )
    };
    let reduced: Vec<_> = comparisons.into_iter().map(reduce).collect();
    logic.solver.work += basis.work / 2;
    list_literals(terms, reduced)
}

/// Converts the integer `term`, with the index of each factor as its variable.
fn to_polynomial(terms: &Terms, term: Term) -> Polynomial {
    let sum = terms.to_polynomial(term);
    let to_monomial = |product| {
        Monomial::from_variables(terms.list_factors(product).iter().map(|it| it.index() as u32))
    };
    let summands =
        sum.summands.into_iter().map(|(product, coefficient)| (to_monomial(product), coefficient));
    summands.chain([(Monomial::default(), sum.constant)]).collect()
}

fn to_term(terms: &mut Terms, polynomial: &Polynomial) -> Term {
    let [zero, one] = [0, 1].map(|value| terms.make_integer(value, Sort::INT));
    polynomial.summands().fold(zero, |sum, (monomial, coefficient)| {
        let factors = monomial.variables().iter().map(|&index| Term::new(index as usize));
        let product = factors.fold(one, |product, factor| terms.make_product(product, factor));
        terms.make_sum(sum, coefficient.clone(), product)
    })
}
