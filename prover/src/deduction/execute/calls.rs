//! Calls. A callee is executed in place, so its contract is checked and then assumed like any
//! assertion.
//!
//! Recursion is cut by induction on the call stack. One activation is checked in the context of an
//! arbitrary caller, whose precondition it may assume. Its own recursive calls are unfolded once
//! without checks, which yields their postconditions. Deeper calls have arbitrary effects.

use imp_ir::{FuncId, InstData, Type};

use super::{ExecutionResult, Executor, Mode};
use crate::deduction::arrays::make_length;
use crate::deduction::state::State;
use crate::deduction::structure::{FunctionStructure, SideEffects, is_flat};
use crate::symbolic::{Operator, Sort, Term};

impl Executor<'_> {
    /// Executes the call `data` on `args`, and appends the states after it to `results`.
    pub(super) fn execute_call(
        &mut self,
        caller: &FunctionStructure,
        data: &InstData,
        args: &[Term],
        mut state: State,
        results: &mut Vec<State>,
    ) -> ExecutionResult<()> {
        let program = self.settings.program;
        let callee = data.op.callee().expect("the call is direct");
        let application = self.encode_application(callee, args, &state);
        let mode = match self.mode {
            mode if !program.summaries[callee].is_recursive => mode,
            Mode::Context | Mode::Check { is_in_recursion: false } => {
                Mode::Check { is_in_recursion: true }
            }
            Mode::Check { .. } | Mode::Assume { may_unfold: true } => {
                Mode::Assume { may_unfold: false }
            }
            Mode::Assume { may_unfold: false } => {
                let mut effects = SideEffects::default();
                program.add_side_effects(caller.func, data, &mut effects);
                self.forget_side_effects(&effects, &mut state);
                if let Some(dest) = data.dest {
                    let (name, ty) = (caller.func[dest].name, caller.func[dest].ty);
                    let result = application
                        .unwrap_or_else(|| self.make_arbitrary_value(&mut state, name, ty));
                    state.vars.insert(dest, result);
                }
                results.push(state);
                return Ok(());
            }
        };
        let caller_vars = std::mem::take(&mut state.vars);
        let caller_dead_vars = std::mem::take(&mut state.dead_vars);
        let returns = self.with_mode(mode, |this| {
            this.execute_function(&program.functions[callee], args, state)
        })?;
        for (mut result, mut state) in returns {
            if let (Some(application), Some(unfolded)) = (application, result) {
                let definition = self.logic.terms().make_equal(application, unfolded);
                if !state.assume(self.logic.terms(), definition) {
                    continue;
                }
                result = Some(application);
            }
            state.vars = caller_vars.clone();
            state.dead_vars = caller_dead_vars.clone();
            state.vars.extend(data.dest.zip(result));
            results.push(state);
        }
        Ok(())
    }

    /// If `callee` is recursive and its result depends only on `args` and their elements, returns
    /// that result as an uninterpreted function of them.
    fn encode_application(&mut self, callee: FuncId, args: &[Term], state: &State) -> Option<Term> {
        let program = self.settings.program;
        let (summary, func) = (&program.summaries[callee], &program.module.funcs[callee]);
        let result_type = func.return_type.filter(|ty| matches!(ty, Type::Int | Type::Bool))?;
        let is_function = summary.is_recursive
            && !summary.reads_environment
            && !summary.stores
            && func.params.iter().all(|&param| is_flat(func[param].ty));
        if !is_function {
            return None;
        }
        let terms = self.logic.terms();
        let mut operands = Vec::new();
        for &arg in args {
            match terms.sort(arg) {
                Sort::Value(Type::Array(_)) => {
                    operands.extend([state.heap.get_contents(terms, arg), make_length(terms, arg)])
                }
                _ => operands.push(arg),
            }
        }
        let label = terms.intern_label(program.module.symbols.format_name(func.name));
        Some(terms.make_apply(Operator::Named(label), &operands, Sort::Value(result_type)))
    }

    /// Gives the globals and the elements that `effects` may modify arbitrary values.
    pub(super) fn forget_side_effects(&mut self, effects: &SideEffects, state: &mut State) {
        if effects.stores_to_any_array {
            state.heap.forget(&mut self.logic, None);
        }
        for var in effects.arrays.iter().filter(|_| !effects.stores_to_any_array) {
            let array = state.vars.get(var).copied();
            state.heap.forget(&mut self.logic, array);
        }
        for &global in &effects.globals {
            let data = self.settings.program.module.globals[global];
            let value = self.make_arbitrary_value(state, data.name, data.ty);
            state.globals.insert(global, value);
        }
    }
}
