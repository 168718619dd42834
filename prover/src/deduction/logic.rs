//! The terms of verification conditions: named symbols, and universal quantifiers.
//!
//! A quantifier is an atom that implies each instance of its body. It occurs only as a hypothesis:
//! a goal `forall i :: P` is lowered to a loop, whose arbitrary iteration is the Skolem constant.

use imp_ir::{Name, Op, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::symbolic::{Operator, Solver, Sort, Term, TermData, Terms};

/// A value that depends on the counters of the enclosing summarised loops. Its first argument is a
/// symbol that identifies it, and the others are those counters.
pub(super) const SKOLEM: Operator = Operator::Uninterpreted("skolem");

/// The atom of a [`Quantifier`]. Its arguments are like those of [`SKOLEM`].
pub(super) const FORALL: Operator = Operator::Uninterpreted("forall");

/// Whether the first argument is the second times a power of two, which may be 1.
pub(super) const SCALED_POWER_OF_TWO: Operator = Operator::Uninterpreted("scaled-power-of-two");

/// `forall variable :: range ==> body`
#[derive(Clone)]
pub(super) struct Quantifier {
    /// The terms in `range` and `body` that stand for the arguments of the atom.
    binders: Vec<Term>,
    pub variable: Term,
    pub range: Term,
    pub body: Term,
}

/// The terms of one symbolic execution. The owner of a symbol is its index in order of creation, so
/// [`Terms::max_owner`] is the time at which the value of a term was determined.
pub(super) struct Logic {
    pub solver: Solver<'static>,
    /// The counters of the summarised loops that are being executed, outermost first.
    pub binders: Vec<Term>,
    /// The counters of all summarised loops.
    pub counters: FxHashSet<Term>,
    /// The source name of each symbol, if it has one.
    names: Vec<Option<Name>>,
    quantifiers: FxHashMap<Term, Quantifier>,
}

impl Logic {
    pub fn new() -> Logic {
        Logic {
            solver: Solver::new(None),
            binders: Vec::new(),
            counters: FxHashSet::default(),
            names: vec![None],
            quantifiers: FxHashMap::default(),
        }
    }

    pub fn terms(&mut self) -> &mut Terms {
        &mut self.solver.terms
    }

    /// Returns a new symbol, which does not depend on the binders.
    pub fn make_symbol(&mut self, name: Option<Name>, sort: Sort) -> Term {
        self.names.push(name.filter(|name| !name.is_temporary()));
        self.solver.terms.make_symbol(self.names.len() as u32 - 1, 0, sort)
    }

    /// Returns an arbitrary value of `sort`, which may differ in each iteration of the binders.
    pub fn make_unknown(&mut self, name: Option<Name>, sort: Sort) -> Term {
        if self.binders.is_empty() {
            return self.make_symbol(name, sort);
        }
        let id = self.make_symbol(name, Sort::State);
        self.apply_to_binders(SKOLEM, id, sort)
    }

    fn apply_to_binders(&mut self, operator: Operator, id: Term, sort: Sort) -> Term {
        let args = [&[id], &self.binders[..]].concat();
        self.terms().make_apply(operator, &args, sort)
    }

    pub fn get_name(&self, symbol: Term) -> Option<Name> {
        self.names[self.solver.terms.max_owner(symbol) as usize]
    }

    /// Returns an atom for `forall variable :: range ==> body`.
    pub fn make_quantifier(&mut self, variable: Term, range: Term, body: Term) -> Term {
        let id = self.make_symbol(None, Sort::State);
        self.quantifiers
            .insert(id, Quantifier { binders: self.binders.clone(), variable, range, body });
        self.apply_to_binders(FORALL, id, Sort::BOOL)
    }

    /// Returns the quantifier of `atom`, over its arguments. Returns `None` if it is too deep.
    pub fn expand_quantifier(&mut self, atom: Term) -> Option<Quantifier> {
        let args = self.solver.terms.match_apply(atom, FORALL)?.to_vec();
        let Quantifier { binders, variable, range, body } = self.quantifiers[&args[0]].clone();
        let mut bindings = binders.into_iter().zip(args[1..].iter().copied()).collect();
        let [range, body] = [range, body].map(|it| self.terms().substitute(it, 0, &mut bindings));
        Some(Quantifier { binders: Vec::new(), variable, range: range?, body: body? })
    }

    /// Returns `term` with `value` in place of `variable`, or `None` if it is too deep.
    pub fn replace(&mut self, term: Term, variable: Term, value: Term) -> Option<Term> {
        let owner = self.solver.terms.max_owner(variable);
        self.terms().substitute(term, owner, &mut FxHashMap::from_iter([(variable, value)]))
    }

    pub fn make_integer(&mut self, value: impl Into<imp_ir::IBig>) -> Term {
        self.terms().make_integer(value, Sort::INT)
    }

    pub fn compare(&mut self, left: Term, op: Op, right: Term) -> Term {
        self.terms().make_operation(op, &[left, right], Type::Bool)
    }

    /// Returns the conjunction of `formulas`, as a balanced tree.
    pub fn make_all(&mut self, formulas: &[Term]) -> Term {
        match formulas {
            [] => Term::TRUE,
            [formula] => *formula,
            _ => {
                let (left, right) = formulas.split_at(formulas.len() / 2);
                let [left, right] = [left, right].map(|half| self.make_all(half));
                self.terms().make_and(left, right)
            }
        }
    }

    pub fn make_any(&mut self, formulas: &[Term]) -> Term {
        let negations: Vec<_> = formulas.iter().map(|&it| self.terms().make_not(it)).collect();
        let none = self.make_all(&negations);
        self.terms().make_not(none)
    }

    pub fn make_implication(&mut self, premise: Term, conclusion: Term) -> Term {
        let exception = self.terms().make_not(premise);
        self.terms().make_or(exception, conclusion)
    }

    /// Returns a formula that is `if_true` where `condition` holds, and `if_false` elsewhere.
    pub fn make_cases(&mut self, condition: Term, [if_true, if_false]: [Term; 2]) -> Term {
        let cases =
            [self.make_implication(condition, if_true), self.terms().make_or(condition, if_false)];
        self.make_all(&cases)
    }
}

/// Returns the subterms of `root` that are not in `visited`, and adds them to it.
pub(super) fn collect_subterms(
    terms: &Terms,
    root: Term,
    visited: &mut FxHashSet<Term>,
) -> Vec<Term> {
    let mut subterms = Vec::new();
    let mut worklist = vec![root];
    while let Some(term) = worklist.pop() {
        if !visited.insert(term) {
            continue;
        }
        subterms.push(term);
        match terms.data(term) {
            TermData::Sum { summands, .. } => worklist.extend(summands.iter().map(|it| it.0)),
            TermData::Apply(_, args) => worklist.extend(args),
            TermData::Const(_) | TermData::Symbol { .. } => {}
        }
    }
    subterms
}

/// If the integer `term` is `sign * variable + rest`, where `sign` is 1 or -1 and `variable` does
/// not occur in `rest`, returns `sign` and `rest`.
pub(super) fn isolate_variable(
    terms: &mut Terms,
    term: Term,
    variable: Term,
) -> Option<(i8, Term)> {
    let (_, coefficient) =
        terms.to_polynomial(term).summands.into_iter().find(|it| it.0 == variable)?;
    let sign = i8::try_from(coefficient).ok().filter(|sign| sign.unsigned_abs() == 1)?;
    let rest = terms.make_sum(term, -sign, variable);
    let occurs = collect_subterms(terms, rest, &mut FxHashSet::default()).contains(&variable);
    (!occurs).then_some((sign, rest))
}
