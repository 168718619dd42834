//! Path conditions.

use rustc_hash::FxHashSet;

use super::term::{Literal, Operator, Term, Terms};

/// A path condition: a conjunction of literals.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Facts(Vec<Literal>);

impl Facts {
    pub fn literals(&self) -> &[Literal] {
        &self.0
    }

    /// Adds the fact that `formula` has the value `truth`.
    pub fn assume(&mut self, terms: &Terms, formula: Term, truth: bool) {
        let mut worklist = Vec::new();
        let mut visited = FxHashSet::default();
        let mut next = Some((formula, truth));
        while let Some(literal) = next {
            let (formula, truth) = terms.strip_negation(literal);
            match terms.match_apply(formula, Operator::And) {
                Some(&[a, b]) if truth => {
                    if visited.insert(formula) {
                        worklist.extend([(a, true), (b, true)]);
                        self.0.push((formula, truth));
                    }
                }
                _ => self.0.push((formula, truth)),
            }
            next = worklist.pop();
        }
    }

    /// Keeps only the literals whose formula satisfies `keep`.
    pub fn retain(&mut self, keep: impl Fn(Term) -> bool) {
        self.0.retain(|&(formula, _)| keep(formula));
    }

    /// Keeps only the literals that `other` also has.
    pub fn intersect_with(&mut self, other: &Facts) {
        // Paths share a prefix of their conditions, which needs no search.
        let shared = self.0.iter().zip(&other.0).take_while(|(a, b)| a == b).count();
        let rest = self.0.split_off(shared);
        self.0.extend(rest.into_iter().filter(|literal| other.0[shared..].contains(literal)));
    }

    /// Returns the value of `formula`, if it is a constant or a literal of the path condition.
    pub fn look_up(&self, terms: &Terms, formula: Term) -> Option<bool> {
        if let Term::TRUE | Term::FALSE = formula {
            return Some(formula == Term::TRUE);
        }
        let (atom, polarity) = terms.strip_negation((formula, true));
        self.0.iter().rev().find(|(fact, _)| *fact == atom).map(|&(_, truth)| truth == polarity)
    }
}
