//! The proof rules for one pair of functions: their entry state, and when a path is finished.

use imp_ir::Var;
use imp_ir::arith::Failure;

use super::certificate::ProductState;
use super::hypothesis::{Hypothesis, Pair, SideModels};
use super::problem::{Problem, SIDES, SOURCE};
use crate::symbolic::{
    Choices, Environment, Exit, Facts, Frame, Machine, Parameter, Progress, ResultRelation, Solver,
    Sort, Term, Terms, Unsupported, Value, World,
};

/// The symbol index of the first shared argument. The lower ones are the parts of the world.
const FIRST_ARG_INDEX: u32 = 3;

/// How a finished path was justified.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Refinement {
    /// By the strict rule.
    Strict,
    /// Only because the target may remove a trap of the source.
    RemovesTrap,
}

#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub hypothesis: &'a Hypothesis<'a>,
    pub pair: &'a Pair,
}

impl Rules<'_> {
    /// Returns the state in which both functions are called with the same arbitrary arguments, in
    /// the same arbitrary world. Only at the start of the program are the globals known.
    pub fn make_entry_state(&self, terms: &mut Terms) -> ProductState {
        let problem = self.hypothesis.problem;
        let [io, heap, mut globals] =
            [0, 1, 2].map(|index| terms.make_symbol(0, index, Sort::State));
        if problem.is_program_entry(self.pair.funcs[SOURCE]) {
            globals = World::make_initial_globals(terms);
        }
        let mut facts = Facts::default();
        let machines = SIDES.map(|side| {
            let args = self.make_entry_args(terms, side, &mut facts);
            let frame = Frame::new(terms, problem.modules[side], self.pair.funcs[side], &args);
            Machine::new(frame, World { io, heap, globals })
        });
        ProductState { machines, facts }
    }

    /// Returns the arguments of `side`, and adds their bounds to `facts`. The shared ones are the
    /// same symbols on both sides.
    fn make_entry_args(&self, terms: &mut Terms, side: usize, facts: &mut Facts) -> Vec<Value> {
        let func = &self.hypothesis.problem.modules[side].funcs[self.pair.funcs[side]];
        let mut shared_indices = FIRST_ARG_INDEX..;
        let mut ignored_indices = (0..u32::MAX).rev();
        let make_arg = |(role, &param): (&Parameter, &Var)| {
            let index = match role {
                Parameter::Constant(value) => return terms.make_constant(value.clone()),
                Parameter::Shared | Parameter::AtLeast(_) => shared_indices.next(),
                Parameter::Ignored => ignored_indices.next(),
            };
            let index = index.expect("a function has few parameters");
            let symbol = terms.make_symbol(0, index, Sort::Value(func[param].ty));
            if let Parameter::AtLeast(bound) = role {
                let is_below = terms.make_less_than_constant(symbol, bound);
                facts.assume(terms, is_below, false);
            }
            symbol
        };
        self.pair.params[side]
            .iter()
            .zip(&func.params)
            .map(make_arg)
            .map(Value::from_term)
            .collect()
    }

    /// Runs `machine`, of `side`, until it stops.
    pub fn advance_machine(
        &self,
        terms: &mut Terms,
        (side, machine): (usize, &mut Machine),
        facts: &Facts,
        choices: Choices,
    ) -> Result<Progress, Unsupported> {
        let &Problem { modules, ignores_nan_bits, .. } = self.hypothesis.problem;
        let call_models = &SideModels(self.hypothesis, side);
        machine.advance(
            terms,
            Environment { module: modules[side], facts, call_models, ignores_nan_bits },
            choices,
        )
    }

    /// Returns how the target's behaviour refines the source's, if the path is complete.
    pub fn check_finish(&self, solver: &mut Solver, state: &ProductState) -> Option<Refinement> {
        let [source, target] = &state.machines;
        let source_exit = source.exit?;
        if source_exit != Exit::Undefined && self.have_same_exit(solver, state) {
            return Some(Refinement::Strict);
        }
        let refinement = match source_exit {
            Exit::Undefined => Refinement::Strict,
            Exit::Trap(Failure::Assertion | Failure::Raised) => return None,
            Exit::Trap(_) if self.hypothesis.problem.may_remove_traps => Refinement::RemovesTrap,
            _ => return None,
        };
        let is_prefix = World::extends_history(&solver.terms, target.world.io, source.world.io)
            || solver.implies_equal(&state.facts, target.world.io, source.world.io);
        is_prefix.then_some(refinement)
    }

    fn have_same_exit(&self, solver: &mut Solver, state: &ProductState) -> bool {
        let problem = self.hypothesis.problem;
        let ProductState { machines: [source, target], facts } = state;
        let has_same_status = match (source.exit, target.exit) {
            (Some(Exit::Return(Some(a))), Some(Exit::Return(Some(b)))) => {
                solver.implies_equal(facts, a, b) && self.is_promised_result(solver, facts, b)
            }
            (Some(Exit::Return(_)), Some(Exit::Return(None))) => true,
            (Some(Exit::InCall(a)), Some(Exit::InCall(b))) => solver.implies_equal(facts, a, b),
            (a, b) => a == b,
        };
        let is_return = matches!(source.exit, Some(Exit::Return(_)));
        let returns_to_caller = is_return && !problem.is_program_entry(self.pair.funcs[SOURCE]);
        let ends_normally = is_return || source.exit == Some(Exit::Halt);
        let may_end_normally =
            ends_normally || problem.may_halt && matches!(source.exit, Some(Exit::InCall(_)));
        let mut are_equal = |a, b| solver.implies_equal(facts, a, b);
        has_same_status
            && !(may_end_normally && target.has_private_leak() && !source.has_private_leak())
            && are_equal(source.world.io, target.world.io)
            && (!(returns_to_caller || problem.may_leak && ends_normally)
                || are_equal(source.world.heap, target.world.heap))
            && (!returns_to_caller || are_equal(source.world.globals, target.world.globals))
    }

    /// Whether `result` satisfies what the hypothesis lets callers assume.
    fn is_promised_result(&self, solver: &mut Solver, facts: &Facts, result: Term) -> bool {
        match &self.pair.result {
            ResultRelation::Shared | ResultRelation::Dropped => true,
            ResultRelation::AtLeast(bound) => {
                let is_below = solver.terms.make_less_than_constant(result, bound);
                solver.implies(facts, is_below, false)
            }
            ResultRelation::Argument(index) => {
                let sort = solver.terms.sort(result);
                let arg = solver.terms.make_symbol(0, FIRST_ARG_INDEX + *index as u32, sort);
                solver.implies_equal(facts, result, arg)
            }
            ResultRelation::Constant(value) => {
                let value = solver.terms.make_constant(value.clone());
                solver.implies_equal(facts, result, value)
            }
        }
    }
}
