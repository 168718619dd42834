//! Numeric invariants of a block: those of abstract interpretation, and inferred candidates.

use imp_ir::{Block, FuncId, IBig, Op, Type};
use rustc_hash::FxHashMap;

use super::arrays::make_length;
use super::logic::{Logic, SCALED_POWER_OF_TWO};
use super::polynomial::{Monomial, Polynomial};
use super::state::State;
use crate::absint::{self, LinearInvariant, Variable};
use crate::symbolic::{Sort, Term};

/// The invariants at the entry of each block that has any.
pub(super) type InvariantTable = FxHashMap<(FuncId, Block), Vec<Invariant>>;

/// What an invariant states of its polynomial.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Relation {
    Zero,
    NonNegative,
    MultipleOf(i128),
    /// It is this polynomial times a power of two, which may be 1.
    PowerOfTwoTimes(Polynomial),
}

/// A statement about a polynomial.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Invariant {
    /// The meaning of each variable of `polynomial`. An array stands for its length.
    pub variables: Vec<Variable>,
    pub polynomial: Polynomial,
    pub relation: Relation,
}

impl From<LinearInvariant> for Invariant {
    fn from(LinearInvariant { summands, constant, relation }: LinearInvariant) -> Invariant {
        let mut polynomial = Polynomial::from_constant(constant);
        for (index, &(_, coefficient)) in (0..).zip(&summands) {
            polynomial.add_summand(Monomial::from_variables([index]), coefficient.into());
        }
        let relation = match relation {
            absint::Relation::Zero => Relation::Zero,
            absint::Relation::NonNegative => Relation::NonNegative,
            absint::Relation::MultipleOf(modulus) => Relation::MultipleOf(modulus),
        };
        Invariant { variables: summands.into_iter().map(|it| it.0).collect(), polynomial, relation }
    }
}

impl State {
    /// Assumes each of `invariants` whose variables have values. Returns `false` if that makes the
    /// path infeasible.
    pub fn assume_invariants(&mut self, logic: &mut Logic, invariants: &[Invariant]) -> bool {
        invariants.iter().all(|invariant| {
            let formula = invariant.encode(logic, self, true);
            formula.is_none_or(|formula| self.assume(logic.terms(), formula))
        })
    }
}

impl Invariant {
    /// Returns `polynomial` over `get_value`, or `None` if one of its variables has no value.
    pub fn evaluate(
        &self,
        polynomial: &Polynomial,
        logic: &mut Logic,
        get_value: impl Fn(Variable) -> Option<Term>,
    ) -> Option<Term> {
        let terms = logic.terms();
        let mut sum = terms.make_integer(0, Sort::INT);
        for (monomial, coefficient) in polynomial.summands() {
            let mut product = terms.make_integer(1, Sort::INT);
            for &index in monomial.variables() {
                let value = get_value(self.variables[index as usize])?;
                let factor = match terms.sort(value) {
                    Sort::INT => value,
                    Sort::Value(Type::Array(_)) => make_length(terms, value),
                    _ => return None,
                };
                product = terms.make_product(product, factor);
            }
            sum = terms.make_sum(sum, coefficient.clone(), product);
        }
        Some(sum)
    }

    /// Returns the formula that the invariant holds in `state`. As a hypothesis, a congruence has a
    /// new symbol for its quotient, which the solver can substitute.
    pub fn encode(&self, logic: &mut Logic, state: &State, is_hypothesis: bool) -> Option<Term> {
        let get_value = |variable| match variable {
            Variable::Local(var) => state.vars.get(&var).copied(),
            Variable::Global(global) => state.globals.get(&global).copied(),
        };
        let value = self.evaluate(&self.polynomial, logic, get_value)?;
        let (value, op) = match self.relation {
            Relation::PowerOfTwoTimes(ref factor) => {
                let args = [value, self.evaluate(factor, logic, get_value)?];
                return Some(logic.terms().make_apply(SCALED_POWER_OF_TWO, &args, Sort::BOOL));
            }
            Relation::Zero => (value, Op::Eq),
            Relation::NonNegative => (value, Op::Ge),
            Relation::MultipleOf(modulus) if is_hypothesis => {
                let quotient = logic.make_unknown(None, Sort::INT);
                (logic.terms().make_sum(value, -IBig::from(modulus), quotient), Op::Eq)
            }
            Relation::MultipleOf(modulus) => {
                let modulus = logic.make_integer(modulus);
                (logic.terms().make_operation(Op::Rem, &[value, modulus], Type::Int), Op::Eq)
            }
        };
        Some(logic.terms().make_sign_test(op, value))
    }
}
