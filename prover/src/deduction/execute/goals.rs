//! Checks goals and candidate invariants, and records the verification conditions.

use imp_ir::{Block, FuncId, Inst, Name, Op, Type};

use super::{ExecutionResult, Executor, Mode};
use crate::deduction::decide::decide_formulas;
use crate::deduction::logic::Logic;
use crate::deduction::state::State;
use crate::deduction::structure::FunctionStructure;
use crate::symbolic::{Answer, Sort, Term};

/// A property to prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Goal {
    /// The instruction does not trap.
    Safety(FuncId, Inst),
    /// The `decreases` assertion compares the values that one function of the state has in
    /// consecutive iterations, so it proves termination.
    Ranking(FuncId, Inst),
}

impl Goal {
    pub fn inst(self) -> Inst {
        let (Goal::Safety(_, inst) | Goal::Ranking(_, inst)) = self;
        inst
    }
}

/// The role of a verification condition in a proof by loop invariant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The invariant holds when the loop is entered.
    Entry,
    /// An iteration preserves the invariant.
    Preservation,
    /// The invariant of an earlier or enclosing loop implies the goal.
    Sufficiency,
}

/// The values of source variables, and for an array also its contents.
pub(crate) type Values = Vec<(Name, Term, Option<Term>)>;

/// A verification condition: the goal on one path.
pub(in crate::deduction) struct Condition {
    pub goal: Goal,
    pub role: Option<Role>,
    pub hypotheses: Vec<Term>,
    pub conclusion: Term,
    pub is_valid: bool,
    /// The state in which the conclusion is needed.
    pub values: Values,
    /// For `Preservation`, the state at the start of the iteration.
    pub initial_values: Option<Values>,
}

/// The result of one execution.
pub(in crate::deduction) struct Outcome {
    pub logic: Logic,
    /// The conditions that are not provably valid, and the others if they were to be recorded.
    pub conditions: Vec<Condition>,
    /// Whether every path was executed.
    pub is_complete: bool,
    pub has_failed_candidate: bool,
}

impl Outcome {
    pub fn find_failure(&self, goal: Goal) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.goal == goal && !condition.is_valid)
    }

    pub fn proves(&self, goal: Goal) -> bool {
        self.is_complete && !self.has_failed_candidate && self.find_failure(goal).is_none()
    }
}

impl Executor<'_> {
    /// Checks that `conclusion` holds in `state`, if `goal` is to be proved and has not failed.
    pub(super) fn check_goal(
        &mut self,
        function: &FunctionStructure,
        goal: Goal,
        conclusion: Term,
        state: &State,
    ) -> ExecutionResult<()> {
        let records_conditions = self.settings.records_conditions;
        let has_failed = !records_conditions && self.conditions.iter().any(|it| it.goal == goal);
        if !self.is_checking()
            || !self.settings.goals.contains(&goal)
            || has_failed
            || self.has_failed_candidate
        {
            return Ok(());
        }
        let is_valid = self.is_provable(conclusion, state)?;
        if !is_valid || records_conditions {
            let sufficiency = state.relies_on_invariant.then_some(Role::Sufficiency);
            let preservation = self.role.as_ref().filter(|it| it.0 == Role::Preservation);
            let condition = Condition {
                goal,
                role: self.role.as_ref().map(|it| it.0).or(sufficiency),
                hypotheses: state.facts.clone(),
                conclusion,
                is_valid,
                initial_values: preservation.map(|it| it.1.clone()),
                values: self.list_values(function, state),
            };
            self.conditions.push(condition);
        }
        Ok(())
    }

    fn is_checking(&self) -> bool {
        matches!(self.mode, Mode::Check { .. })
    }

    fn is_provable(&mut self, conclusion: Term, state: &State) -> ExecutionResult<bool> {
        if conclusion == Term::TRUE || state.facts.contains(&conclusion) {
            return Ok(true);
        }
        let formulas = [&state.facts[..], &[self.logic.terms().make_not(conclusion)]].concat();
        let answer = decide_formulas(&mut self.logic, &formulas, self.settings.external_solver);
        self.charge_work(formulas.len())?;
        Ok(answer == Answer::Unsatisfiable)
    }

    /// Removes the candidate invariants of `header` that do not provably hold in `state`.
    pub(super) fn check_candidates(
        &mut self,
        function: &FunctionStructure,
        header: Block,
        state: &State,
    ) -> ExecutionResult<()> {
        let key = (function.id, header);
        let Some(candidates) = self.candidates.get(&key).filter(|_| self.is_checking()).cloned()
        else {
            return Ok(());
        };
        let mut kept = Vec::new();
        for candidate in candidates {
            match candidate.encode(&mut self.logic, state, false) {
                Some(formula) if self.is_provable(formula, state)? => kept.push(candidate),
                _ => self.has_failed_candidate = true,
            }
        }
        self.candidates.insert(key, kept);
        Ok(())
    }

    /// Assumes the candidate invariants of `header`. Returns `false` if they exclude `state`.
    pub(super) fn assume_candidates(
        &mut self,
        function: &FunctionStructure,
        header: Block,
        state: &mut State,
    ) -> bool {
        let candidates = self.candidates.get(&(function.id, header));
        candidates.is_none_or(|candidates| state.assume_invariants(&mut self.logic, candidates))
    }

    /// Assumes what abstract interpretation has proved of `block`. Returns `false` if that excludes
    /// `state`.
    pub(super) fn assume_known_invariants(
        &mut self,
        function: &FunctionStructure,
        block: Block,
        state: &mut State,
    ) -> bool {
        let invariants = self.settings.known_invariants.get(&(function.id, block));
        invariants.is_none_or(|invariants| state.assume_invariants(&mut self.logic, invariants))
    }

    /// Checks the goal `Ranking` at the assertion `inst`, which `state` has passed: its old
    /// components were the new ones of the previous iteration, and they decrease lexicographically.
    pub(super) fn check_ranking(
        &mut self,
        function: &FunctionStructure,
        inst: Inst,
        state: &mut State,
    ) -> ExecutionResult<()> {
        let goal = Goal::Ranking(function.id, inst);
        let Some((header, components)) =
            function.rankings.get(&inst).filter(|_| self.settings.goals.contains(&goal))
        else {
            return Ok(());
        };
        let zero = self.logic.make_integer(0);
        let (mut requirements, mut decreases) = (Vec::new(), Term::FALSE);
        for (index, operands) in components.iter().enumerate().rev() {
            let [new, old] = operands.map(|operand| self.read_operand(function, operand, state));
            if let Some(previous) =
                state.vars.insert(function.get_ranking_ghost(*header, index), new)
            {
                requirements.push(self.logic.compare(previous, Op::Eq, old));
            }
            let cases = [
                [self.logic.compare(old, Op::Ge, zero), self.logic.compare(new, Op::Lt, old)],
                [self.logic.compare(new, Op::Eq, old), decreases],
            ];
            let cases = cases.map(|case| self.logic.make_all(&case));
            decreases = self.logic.make_any(&cases);
        }
        // Without a previous iteration in the hypothesis, consecutive ones are never compared.
        requirements.push(if self.settings.induction_depth == 0 { Term::FALSE } else { decreases });
        let conclusion = self.logic.make_all(&requirements);
        self.check_goal(function, goal, conclusion, state)
    }

    /// Returns the values of the named variables and the globals in `state`.
    pub(super) fn list_values(&mut self, function: &FunctionStructure, state: &State) -> Values {
        let dead_vars = state.dead_vars.iter().filter(|it| !state.vars.contains_key(it.0));
        let vars = state.vars.iter().chain(dead_vars).filter(|it| !function.is_ghost(*it.0));
        let globals = &self.settings.program.module.globals;
        let named = (vars.map(|(&var, &value)| (function.func[var].name, value)))
            .chain(state.globals.iter().map(|(&global, &value)| (globals[global].name, value)));
        let terms = self.logic.terms();
        let add_contents = |(name, value)| {
            let is_array = matches!(terms.sort(value), Sort::Value(Type::Array(_)));
            (name, value, is_array.then(|| state.heap.get_contents(terms, value)))
        };
        named.filter(|it| !it.0.is_temporary()).map(add_contents).collect()
    }
}
