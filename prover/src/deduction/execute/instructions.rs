//! The symbolic semantics of instructions. An operation that is not modelled has an arbitrary result.

use imp_ir::{Block, Const, Inst, Name, Op, Operand, Type};
use smallvec::SmallVec;

use super::{ExecutionResult, Executor, Goal};
use crate::deduction::arrays::{STORE, make_length, make_select};
use crate::deduction::state::State;
use crate::deduction::structure::FunctionStructure;
use crate::symbolic::{Sort, Term};

/// Whether the elements of an array of `element` are modelled.
pub(super) fn is_modelled_element(element: Type) -> bool {
    matches!(element, Type::Int | Type::Bool | Type::Array(_))
}

impl Executor<'_> {
    pub(super) fn make_arbitrary_value(&mut self, state: &mut State, name: Name, ty: Type) -> Term {
        let value = self.logic.make_unknown(Some(name), Sort::Value(ty));
        if let Type::Array(_) = ty {
            state.heap.add_unknown_array(&mut self.logic, Some(name), value);
        }
        value
    }

    pub(super) fn read_operand(
        &mut self,
        function: &FunctionStructure,
        operand: Operand,
        state: &mut State,
    ) -> Term {
        let func = function.func;
        match operand {
            Operand::Const(id) if matches!(func[id], Const::Text(_)) => {
                self.logic.make_unknown(None, Sort::State)
            }
            Operand::Const(id) => self.logic.terms().make_constant(func[id].clone()),
            Operand::Var(var) => state.vars.get(&var).copied().unwrap_or_else(|| {
                let value = self.make_arbitrary_value(state, func[var].name, func[var].ty);
                *state.vars.entry(var).or_insert(value)
            }),
        }
    }

    fn read_operands(
        &mut self,
        function: &FunctionStructure,
        inst: Inst,
        state: &mut State,
    ) -> SmallVec<[Term; 3]> {
        function.func[inst]
            .args
            .iter()
            .map(|&arg| self.read_operand(function, arg, state))
            .collect()
    }

    /// Executes `inst`, which is not a terminator, and appends the resulting states to `results`.
    pub(super) fn execute_inst(
        &mut self,
        function: &FunctionStructure,
        inst: Inst,
        mut state: State,
        results: &mut Vec<State>,
    ) -> ExecutionResult<()> {
        let data = &function.func[inst];
        if let Op::Print | Op::Write = data.op {
            results.push(state);
            return Ok(());
        }
        let args = self.read_operands(function, inst, &mut state);
        if let Op::Call(_) = data.op {
            return self.execute_call(function, data, &args, state, results);
        }
        if let Some(condition) = self.encode_precondition(data.op, &args) {
            let goal = Goal::Safety(function.id, inst);
            self.check_goal(function, goal, condition, &state)?;
            // A bounds check that is proved, or that is part of a quantifier, only adds clutter.
            let is_informative = matches!(data.op, Op::Assert | Op::Assume | Op::NewArray)
                || self.logic.binders.is_empty() && self.settings.goals.contains(&goal);
            if is_informative && !state.assume(self.logic.terms(), condition) {
                return Ok(());
            }
        }
        match (data.op, &args[..], data.dest) {
            (Op::Assert, ..) => self.check_ranking(function, inst, &mut state)?,
            (Op::SetGlobal(global), &[value], _) => _ = state.globals.insert(global, value),
            (Op::SetIndex, &[array, index, value], _) => {
                self.store_element(&mut state, array, index, value)
            }
            (op, _, Some(dest)) => {
                let (name, ty) = (function.func[dest].name, function.func[dest].ty);
                let value = self.encode_result(op, &args, name, ty, &mut state);
                let value =
                    value.unwrap_or_else(|| self.make_arbitrary_value(&mut state, name, ty));
                state.vars.insert(dest, value);
            }
            _ => {}
        }
        results.push(state);
        Ok(())
    }

    /// Returns the condition without which `op` does not complete, if it has a modelled one.
    fn encode_precondition(&mut self, op: Op, args: &[Term]) -> Option<Term> {
        let terms = self.logic.terms();
        Some(match op {
            Op::Assert | Op::Assume => args[0],
            Op::Div | Op::Rem => terms.make_sign_test(Op::Ne, args[1]),
            Op::NewArray => terms.make_sign_test(Op::Ge, args[0]),
            Op::Index | Op::SetIndex => {
                let length = make_length(terms, args[0]);
                let [above, below] =
                    [terms.make_sign_test(Op::Ge, args[1]), terms.make_less(args[1], length)];
                terms.make_and(above, below)
            }
            _ => return None,
        })
    }

    /// Returns the result, of type `ty`, that `op` assigns to the variable `name`, if it is modelled.
    fn encode_result(
        &mut self,
        op: Op,
        args: &[Term],
        name: Name,
        ty: Type,
        state: &mut State,
    ) -> Option<Term> {
        use Op::*;
        let terms = self.logic.terms();
        let is_numeric =
            |&arg: &Term| matches!(terms.sort(arg), Sort::INT | Sort::I64 | Sort::BOOL);
        Some(match op {
            Copy => args[0],
            Add | Sub | Mul | Div | Rem | Eq | Ne | Lt | Le | Gt | Ge | Not | And | Or
                if args.iter().all(is_numeric) =>
            {
                terms.make_operation(op, args, ty)
            }
            GetGlobal(global) => state.globals[&global],
            Length => make_length(terms, args[0]),
            Index if is_modelled_element(ty) => {
                let contents = state.heap.get_contents(terms, args[0]);
                make_select(terms, contents, args[1], ty)
            }
            NewArray => state.heap.allocate(&mut self.logic, Some(name), ty, args[0]),
            ArrayOf => {
                let length = self.logic.make_integer(args.len());
                let array = state.heap.allocate(&mut self.logic, Some(name), ty, length);
                for (index, &value) in args.iter().enumerate() {
                    let index = self.logic.make_integer(index);
                    self.store_element(state, array, index, value);
                }
                array
            }
            _ => return None,
        })
    }

    fn store_element(&mut self, state: &mut State, array: Term, index: Term, value: Term) {
        let terms = self.logic.terms();
        let earlier = state.heap.get_contents(terms, array);
        let contents = terms.make_apply(STORE, &[earlier, index, value], Sort::State);
        state.heap.set_contents(&mut self.logic, array, contents);
    }

    /// Executes the terminator `inst`, and appends the resulting states to `edges` or `returns`.
    pub(super) fn execute_terminator(
        &mut self,
        function: &FunctionStructure,
        inst: Inst,
        mut state: State,
        edges: &mut Vec<(Block, State)>,
        returns: &mut Vec<(Option<Term>, State)>,
    ) -> ExecutionResult<()> {
        let args = self.read_operands(function, inst, &mut state);
        match function.func[inst].op {
            Op::Jump(target) => {
                state.vars.extend(function.func[target].params.iter().copied().zip(args));
                edges.push((target, state));
            }
            Op::Branch(targets) => {
                let conditions = [args[0], self.logic.terms().make_not(args[0])];
                for ((target, condition), mut state) in
                    targets.into_iter().zip(conditions).zip([state.clone(), state])
                {
                    if state.assume(self.logic.terms(), condition) {
                        edges.push((target, state));
                    }
                }
            }
            Op::Return => returns.push((args.first().copied(), state)),
            Op::Halt | Op::Fail | Op::Unreachable => {
                self.check_goal(function, Goal::Safety(function.id, inst), Term::FALSE, &state)?
            }
            op => unreachable!("`ProgramStructure` rejects the terminator {op:?}"),
        }
        Ok(())
    }
}
