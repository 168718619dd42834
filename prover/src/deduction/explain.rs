//! Describes verification conditions, their failures and inferred invariants, for the report.

use imp_ir::{Op, Operand, Span, sanitize_line};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::decide::decide_formulas;
use super::execute::{Condition, Goal, Role};
use super::format::TermFormatter;
use super::invariant::{Invariant, InvariantTable, Relation};
use super::logic::{Logic, SCALED_POWER_OF_TWO};
use super::structure::FunctionStructure;
use super::witness::find_falsifying_state;
use super::{FULL_WORK, Verifier};
use crate::absint::Variable;
use crate::smt::SmtSolver;
use crate::symbolic::{Answer, Operator, Sort, Term};

/// A formula whose validity implies that a check holds on one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerificationCondition {
    /// The source span of the check.
    pub span: Span,
    /// Its role in a proof by loop invariant, if it has one.
    pub role: Option<Role>,
    /// Each integer or boolean variable that the path has assigned, and its value at the check.
    /// Substituting these in the check yields the conclusion.
    pub substitution: Vec<(String, String)>,
    /// Formulas that hold on the path, over source variables. Those that are not needed are omitted.
    pub hypotheses: Vec<String>,
    /// The formula that must follow from them.
    pub conclusion: String,
    /// Whether it was proved.
    pub is_valid: bool,
}

/// The first verification condition of a check that could not be proved.
#[derive(Clone, Debug)]
pub struct FailedCondition {
    /// Its role in a proof by loop invariant, if it has one.
    pub role: Option<Role>,
    /// A state that satisfies its hypotheses and not its conclusion, if one was found. No execution
    /// need reach it. For [`Role::Preservation`], it is the state at the start of the iteration.
    pub state: Option<String>,
}

impl Verifier<'_> {
    /// Returns why `goal` was not proved, with a state if `needs_state`.
    pub fn explain_failure(&mut self, goal: Goal, needs_state: bool) -> Option<FailedCondition> {
        let outcome = self.base_outcomes.iter_mut().rfind(|it| it.find_failure(goal).is_some())?;
        let condition = outcome.conditions.iter().find(|it| it.goal == goal && !it.is_valid)?;
        let state = needs_state
            .then(|| find_falsifying_state(&mut outcome.logic, self.program.module, condition));
        Some(FailedCondition { role: condition.role, state: state.flatten() })
    }

    /// Returns the verification conditions of `goals` by Hoare's rule, or `None` if there are too many.
    pub fn list_conditions(&mut self, goals: &[Goal]) -> Option<Vec<VerificationCondition>> {
        self.remaining_work = FULL_WORK;
        let solver = self.options.solver.as_ref().map(SmtSolver::start_proof);
        let mut outcome =
            self.run_once(goals, 0, &mut InvariantTable::default(), solver.as_ref(), true);
        // The path on which a short-circuit condition is true has a trivial condition.
        let mut described: FxHashSet<_> = (outcome.conditions.iter())
            .filter(|it| it.conclusion != Term::TRUE)
            .map(|it| (it.goal, it.role))
            .collect();
        outcome
            .conditions
            .retain(|it| it.conclusion != Term::TRUE || described.insert((it.goal, it.role)));
        let describe =
            |condition: &Condition| self.describe_condition(&mut outcome.logic, condition);
        let mut conditions: Vec<_> =
            outcome.is_complete.then(|| outcome.conditions.iter().map(describe).collect())?;
        conditions.dedup();
        Some(conditions)
    }

    fn describe_condition(
        &self,
        logic: &mut Logic,
        condition: &Condition,
    ) -> VerificationCondition {
        let (Goal::Safety(func, inst) | Goal::Ranking(func, inst)) = condition.goal;
        let function = &self.program.module.funcs[func];
        let operand = function[inst].args.first().copied();
        let is_short_circuit = !function.insts().any(|it| {
            function[it].args.len() == 2 && function[it].dest.map(Operand::from) == operand
        });
        let (hypotheses, conclusion) = match condition.hypotheses.split_last() {
            // The path through a false operand of `&&` or a quantifier must be infeasible.
            Some((&last, earlier)) if condition.conclusion == Term::FALSE && is_short_circuit => {
                (earlier, logic.terms().make_not(last))
            }
            _ => (&condition.hypotheses[..], condition.conclusion),
        };
        let hypotheses = minimise_hypotheses(logic, hypotheses, conclusion);
        let module = self.program.module;
        let mut formatter = TermFormatter::new(logic, module);
        let hypotheses = hypotheses.iter().map(|&it| formatter.format_term(it)).collect();
        let conclusion = formatter.format_term(conclusion);
        let scalars = condition.values.iter().filter(|(_, _, contents)| contents.is_none());
        let substitution = scalars
            .map(|&(name, value, _)| {
                (sanitize_line(module.symbols.text(name.stem)), formatter.format_term(value))
            })
            .filter(|(name, value)| name != value)
            .collect();
        VerificationCondition {
            span: function[inst].span,
            role: condition.role,
            substitution,
            hypotheses,
            conclusion,
            is_valid: condition.is_valid,
        }
    }

    /// Returns the non-linear invariants and the congruences that were inferred, in program order.
    pub(super) fn format_inferred_invariants(&self) -> Vec<String> {
        let functions = &self.program.functions;
        let mut loops: Vec<_> = self.inferred_invariants.iter().collect();
        loops.sort_by_key(|&(&(func, header), _)| (func, functions[func].cfg.rpo_index(header)));
        let mut texts = IndexSet::<String, FxBuildHasher>::default();
        for (&(func, _), invariants) in loops {
            let is_linear = |it: &&Invariant| {
                it.polynomial.degree() < 2
                    && matches!(it.relation, Relation::Zero | Relation::NonNegative)
            };
            let shown = invariants.iter().filter(|it| !is_linear(it));
            texts.extend(shown.filter_map(|it| self.format_invariant(&functions[func], it)));
        }
        texts.into_iter().collect()
    }

    fn format_invariant(
        &self,
        function: &FunctionStructure,
        invariant: &Invariant,
    ) -> Option<String> {
        let module = self.program.module;
        let mut logic = Logic::new();
        let old = Operator::Named(logic.terms().intern_label("old".into()));
        let mut symbols = FxHashMap::default();
        let mut create_value = |variable| {
            let argument_index = match variable {
                Variable::Local(var) => function.find_argument_index(var),
                Variable::Global(_) => None,
            };
            let variable = argument_index
                .map_or(variable, |index| Variable::Local(function.func.params[index]));
            let (name, ty) = match variable {
                Variable::Local(var) => (function.func[var].name, function.func[var].ty),
                Variable::Global(global) => {
                    (module.globals[global].name, module.globals[global].ty)
                }
            };
            let symbol = *symbols
                .entry(variable)
                .or_insert_with(|| logic.make_symbol(Some(name), Sort::Value(ty)));
            argument_index.map_or(symbol, |_| logic.terms().make_apply(old, &[symbol], Sort::INT))
        };
        let values: FxHashMap<_, _> =
            invariant.variables.iter().map(|&it| (it, create_value(it))).collect();
        let get_value = |variable| values.get(&variable).copied();
        let value = invariant.evaluate(&invariant.polynomial, &mut logic, get_value)?;
        let term = match invariant.relation {
            Relation::Zero => logic.terms().make_sign_test(Op::Eq, value),
            Relation::NonNegative => logic.terms().make_sign_test(Op::Ge, value),
            Relation::MultipleOf(_) => value,
            Relation::PowerOfTwoTimes(ref factor) => {
                let args = [value, invariant.evaluate(factor, &mut logic, get_value)?];
                logic.terms().make_apply(SCALED_POWER_OF_TWO, &args, Sort::BOOL)
            }
        };
        let text = TermFormatter::new(&mut logic, module).format_term(term);
        Some(match invariant.relation {
            Relation::MultipleOf(modulus) => format!("{text} ≡ 0 (mod {modulus})"),
            _ => text,
        })
    }
}

/// Returns those of `hypotheses` that the built-in prover needs for `conclusion`. If it cannot prove
/// that, returns those that do not follow from the others.
fn minimise_hypotheses(logic: &mut Logic, hypotheses: &[Term], conclusion: Term) -> Vec<Term> {
    let mut implies = |hypotheses: &[Term], conclusion| {
        let formulas = [hypotheses, &[logic.terms().make_not(conclusion)]].concat();
        logic.solver.work < 2 * FULL_WORK
            && decide_formulas(logic, &formulas, None) == Answer::Unsatisfiable
    };
    let is_valid = implies(hypotheses, conclusion);
    let mut kept = hypotheses.to_vec();
    let mut index = 0;
    while index < kept.len() {
        let removed = kept.remove(index);
        if !implies(&kept, if is_valid { conclusion } else { removed }) {
            kept.insert(index, removed);
            index += 1;
        }
    }
    kept
}
