//! The built-in solver: decides whether a path condition implies a formula.
//!
//! It covers linear arithmetic over `int` and wrapping `i64`, division, congruence, and some products.
//! It is sound and incomplete, and its work is counted, so its answers are reproducible.

mod encoding;
mod lemmas;
mod simplex;
mod tableau;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::encoding::match_comparison;
pub(crate) use self::tableau::Answer;
use self::tableau::decide_literals;
use super::facts::Facts;
use super::term::{Literal, Operator, Sort, Term, TermData, Terms};

/// Maximum number of facts in one query.
const MAX_RELEVANT_FACTS: usize = 48;

/// Maximum number of subterms that are searched for the variables of a formula.
const MAX_SCANNED_SUBTERMS: usize = 96;

/// Maximum number of pairs of subterms that a proof of equality compares.
const MAX_COMPARED_SUBTERMS: usize = 64;

/// The number of simplex coefficients that take one unit of work.
const COEFFICIENTS_PER_UNIT: usize = 12;

/// The work charged for a query of the external solver, which takes about 10 ms.
pub(crate) const EXTERNAL_QUERY_WORK: usize = 20_000;

/// Returns whether some literals are provably unsatisfiable.
pub(crate) type ExternalSolver<'a> = &'a dyn Fn(&Terms, &[Literal]) -> bool;

/// A table of terms, and the queries that have been answered about them.
pub(crate) struct Solver<'a> {
    pub terms: Terms,
    /// The work since this was last reset, in units of about one executed instruction.
    pub work: usize,
    /// Whether the built-in solver has left a query undecided that another solver might decide.
    pub has_unknown_answer: bool,
    external: Option<ExternalSolver<'a>>,
    is_unsatisfiable: FxHashMap<Vec<Literal>, bool>,
    variables: FxHashMap<Term, SmallVec<[Term; 4]>>,
}

impl<'a> Solver<'a> {
    /// Creates a solver that passes the queries which it cannot decide to `external`.
    pub fn new(external: Option<ExternalSolver<'a>>) -> Self {
        Solver {
            terms: Terms::new(),
            work: 0,
            has_unknown_answer: false,
            external,
            is_unsatisfiable: FxHashMap::default(),
            variables: FxHashMap::default(),
        }
    }

    /// Whether `formula` provably has the value `truth` wherever `facts` hold.
    pub fn implies(&mut self, facts: &Facts, formula: Term, truth: bool) -> bool {
        self.work += 1 + facts.literals().len() / 64;
        if let Some(known) = facts.look_up(&self.terms, formula) {
            return known == truth;
        }
        let mut query = self.select_relevant(facts, formula);
        query.push(self.terms.strip_negation((formula, !truth)));
        self.refute_literals(query)
    }

    /// Whether the latest of `facts` are provably contradictory.
    pub fn refutes(&mut self, facts: &Facts) -> bool {
        let interpreted = facts.literals().iter().rev().filter(|it| self.is_interpreted(it.0));
        self.refute_literals(interpreted.copied().take(MAX_RELEVANT_FACTS).collect())
    }

    /// Whether `a` and `b` are provably equal wherever `facts` hold, by arithmetic or by congruence.
    pub fn implies_equal(&mut self, facts: &Facts, a: Term, b: Term) -> bool {
        if a == b || self.terms.sort(a) != self.terms.sort(b) {
            return a == b;
        }
        let mut worklist = vec![(a, b)];
        for _ in 0..MAX_COMPARED_SUBTERMS {
            let Some((a, b)) = worklist.pop() else { return true };
            if matches!(self.terms.sort(a), Sort::INT | Sort::I64 | Sort::BOOL) {
                let equation = self.terms.make_equal(a, b);
                if self.implies(facts, equation, true) {
                    continue;
                }
            }
            if matches!(self.terms.sort(a), Sort::Value(imp_ir::Type::Ptr(_))) {
                let [(a_base, a_offset), (b_base, b_offset)] =
                    [a, b].map(|pointer| self.terms.split_pointer(pointer));
                if a_base == b_base {
                    worklist.push((a_offset, b_offset));
                    continue;
                }
            }
            let Some(pairs) = self.terms.list_differing_args(a, b) else { return false };
            worklist.extend(pairs);
        }
        false
    }

    /// The conjunctions that have been proved unsatisfiable.
    pub fn refuted_queries(&self) -> impl Iterator<Item = &[Literal]> {
        self.is_unsatisfiable.iter().filter(|entry| *entry.1).map(|entry| &entry.0[..])
    }

    /// Decides with the built-in solver alone whether all of `literals` can hold.
    pub fn decide(&mut self, literals: &[Literal]) -> Answer {
        let (answer, work) = decide_literals(&mut self.terms, literals);
        self.work += 2 * literals.len() + work / COEFFICIENTS_PER_UNIT;
        answer
    }

    fn refute_literals(&mut self, literals: Vec<Literal>) -> bool {
        if let Some(&is_unsatisfiable) = self.is_unsatisfiable.get(&literals) {
            return is_unsatisfiable;
        }
        let answer = self.decide(&literals);
        self.has_unknown_answer |= answer == Answer::Unknown;
        let is_unsatisfiable = match (answer, self.external) {
            (Answer::Unknown, Some(external)) => {
                self.work += EXTERNAL_QUERY_WORK;
                external(&self.terms, &literals)
            }
            _ => answer == Answer::Unsatisfiable,
        };
        self.is_unsatisfiable.insert(literals, is_unsatisfiable);
        is_unsatisfiable
    }

    fn is_interpreted(&self, formula: Term) -> bool {
        match_comparison(&self.terms, formula).is_some()
            || !matches!(self.terms.data(formula), TermData::Apply(operator, _) if *operator != Operator::And)
    }

    /// Returns the facts that are connected to `goal` by shared variables. Dropping a fact is
    /// always sound.
    fn select_relevant(&mut self, facts: &Facts, goal: Term) -> Vec<Literal> {
        let goal = self.terms.strip_negation((goal, true)).0;
        let mut variables: FxHashSet<Term> = self.list_variables(goal).iter().copied().collect();
        let mut relevant = Vec::new();
        let mut remaining = facts.literals().to_vec();
        // Each sweep takes the facts that share a variable with those before it, latest first.
        loop {
            self.work += remaining.len() / 8;
            let sweep_start = relevant.len();
            for index in (0..remaining.len()).rev() {
                let formula = remaining[index].0;
                let is_eligible = self.is_interpreted(formula)
                    || variables.contains(&formula)
                    || self.terms.list_differing_args(formula, goal).is_some();
                if is_eligible
                    && relevant.len() < MAX_RELEVANT_FACTS
                    && self.list_variables(formula).iter().any(|term| variables.contains(term))
                {
                    relevant.push(remaining.remove(index));
                }
            }
            if relevant.len() == sweep_start {
                return relevant;
            }
            for &(formula, _) in &relevant[sweep_start..] {
                variables.extend(self.list_variables(formula));
            }
        }
    }

    /// Returns the integer and boolean symbols and applications that `formula` is built from.
    fn list_variables(&mut self, formula: Term) -> &[Term] {
        use Operator::{And, Equal, Less, Named, Not};
        let terms = &self.terms;
        self.variables.entry(formula).or_insert_with(|| {
            let mut variables = SmallVec::new();
            let mut worklist = vec![formula];
            for _ in 0..MAX_SCANNED_SUBTERMS {
                let Some(term) = worklist.pop() else { break };
                match (terms.data(term), terms.sort(term)) {
                    (TermData::Const(_), _) => {}
                    (TermData::Sum { summands, .. }, _) => {
                        worklist.extend(summands.iter().map(|summand| summand.0));
                    }
                    (TermData::Apply(And | Not, args), _)
                    | (TermData::Apply(Named(_), args), Sort::State) => worklist.extend(args),
                    (TermData::Apply(Equal | Less, args), _)
                        if terms.sort(args[0]).is_integer() =>
                    {
                        worklist.extend(args);
                    }
                    (data, Sort::INT | Sort::I64 | Sort::BOOL) => {
                        variables.push(term);
                        if let TermData::Apply(_, args) = data {
                            worklist.extend(args);
                        }
                    }
                    _ => {}
                }
            }
            variables
        })
    }
}
