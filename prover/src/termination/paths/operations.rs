//! The symbolic semantics of the instructions that are neither calls nor terminators.

use imp_ir::{Effects, InstData, Op, Type};

use super::arithmetic::{Case, split_arithmetic, split_comparison, split_wrapping};
use super::state::State;
use super::{Executor, Purpose};
use crate::presburger::{Constraint, SymbolicExpr, evaluate_expr};
use crate::termination::relevance::Slot;

impl Executor<'_, '_> {
    /// Executes `data`, which is neither a call nor a terminator, on `args`.
    pub(super) fn execute_operation(
        &mut self,
        mut state: State,
        data: &InstData,
        args: &[SymbolicExpr],
    ) -> Option<()> {
        let id = state.frame().func;
        for condition in list_preconditions(data.op, args)? {
            if let Some(failing) = self.restrict(&state, &[condition.negate()?]) {
                self.finish_path(failing, None)?;
            }
            let Some(passing) = self.restrict(&state, &[condition]) else { return Some(()) };
            state = passing;
        }
        let operand_type =
            data.args.first().map(|&arg| self.region.program.module.funcs[id].type_of(arg));
        let is_scalar = matches!(operand_type, Some(Type::Int | Type::I64 | Type::Bool));
        let is_relevant =
            data.dest.is_some_and(|dest| self.region.relevant.contains(&Slot::Local(id, dest)));
        let result = match data.op {
            Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem if is_relevant => {
                let cases = self.list_arithmetic_cases(&mut state, data.op, args, operand_type)?;
                return self.complete_cases(&state, cases);
            }
            op if op.negated().is_some() && is_scalar && is_relevant => {
                return self.complete_cases(&state, split_comparison(op, &args[0], &args[1])?);
            }
            Op::And | Op::Or if is_relevant => {
                let min_sum = if data.op == Op::And { 2 } else { 1 };
                let sum = args[0].checked_add_scaled(1, &args[1])?;
                return self
                    .complete_cases(&state, split_comparison(Op::Ge, &sum, &min_sum.into())?);
            }
            Op::Not => Some(args[0].checked_affine(-1, 1)?),
            Op::Copy | Op::Length | Op::NewArray => Some(args[0].clone()),
            Op::ArrayOf => Some((args.len() as i128).into()),
            Op::GetGlobal(global) => {
                Some(state.read_slot(self.region.program.module, Slot::Global(global))?)
            }
            Op::SetGlobal(global) => {
                state.write_slot(Slot::Global(global), Some(args[0].clone()));
                None
            }
            Op::Nondet => {
                state.choices.push(state.symbol_count);
                Some(state.create_temporary())
            }
            Op::Assert | Op::Assume | Op::Div | Op::Rem | Op::Index | Op::SetIndex => None,
            op if op.effects().intersects(Effects::MAY_TRAP | Effects::MAY_BE_UNDEFINED)
                && self.purpose == Purpose::Nontermination =>
            {
                return self.finish_path(state, None);
            }
            _ => None,
        };
        self.complete_inst(state, result)
    }

    fn list_arithmetic_cases(
        &mut self,
        state: &mut State,
        op: Op,
        args: &[SymbolicExpr],
        ty: Option<Type>,
    ) -> Option<Vec<Case>> {
        let mut operands = [args[0].clone(), args[1].clone()];
        let mut fresh = [SymbolicExpr::default(), SymbolicExpr::default()];
        if !matches!(op, Op::Add | Op::Sub) {
            if !args[1].is_constant() {
                operands = operands.map(|operand| self.fold_constant(state, operand));
            }
            fresh = fresh.map(|_| state.create_temporary());
        }
        let [lhs, rhs] = operands;
        if op == Op::Rem && rhs.is_constant() && rhs.constant.abs() > 1 {
            state.remainders.push((lhs.clone(), rhs.constant.abs()));
        }
        let cases = split_arithmetic(op, &lhs, &rhs, &fresh)?;
        if ty != Some(Type::I64) {
            return Some(cases);
        }
        let wrapped = state.create_temporary();
        let cases = cases.iter().map(|case| split_wrapping(op, case, &wrapped));
        Some(cases.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Returns the value of `expr` if the guard of `state` determines it, and otherwise `expr`.
    fn fold_constant(&mut self, state: &State, expr: SymbolicExpr) -> SymbolicExpr {
        if let Ok(model) = self.solver.find_model(state.guard.clone())
            && let Some(value) = evaluate_expr(&expr, &model)
            && let Some(equation) = Constraint::equals(&expr, value)
            && self.solver.implies(&state.guard, &equation)
        {
            return value.into();
        }
        expr
    }

    fn complete_cases(&mut self, state: &State, cases: Vec<Case>) -> Option<()> {
        for Case { conditions, result } in cases {
            if let Some(state) = self.restrict(state, &conditions) {
                self.complete_inst(state, Some(result))?;
            }
        }
        Some(())
    }
}

/// Returns the conditions on `args` under which `op` does not stop the execution, if it is modelled.
fn list_preconditions(op: Op, args: &[SymbolicExpr]) -> Option<Vec<Constraint>> {
    Some(match (op, args) {
        (Op::Assert | Op::Assume, [condition]) => vec![Constraint::equals(condition, 1)?],
        (Op::Div | Op::Rem, [_, divisor]) => vec![Constraint::NonZero(divisor.clone())],
        (Op::NewArray, [length]) => vec![Constraint::at_least(length, 0)?],
        (Op::Index | Op::SetIndex, [length, index, ..]) => {
            vec![
                Constraint::at_least(index, 0)?,
                Constraint::at_least(&length.checked_sub(index)?, 1)?,
            ]
        }
        _ => Vec::new(),
    })
}
