//! The symbol table: which variables may be read or assigned at the insertion point, and which
//! contain values that have not been printed yet.

use std::fmt::Display;

use super::BrilGenerator;
use super::syntax::{Ty, Var, format_operands};
use crate::generate::random::RngExt;

/// Maximum number of operands of one `print`.
const MAX_PRINT_OPERANDS: usize = 6;

/// What the generator guarantees about a variable. Every variant but `Mutable` implies read-only.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Invariant {
    /// Any statement may assign the variable. If it is a pointer, its pointee is initialised.
    Mutable,
    ReadOnly,
    Nonzero,
    Constant(i64),
    /// The variable points to element `index` of `length` initialised elements.
    InBounds {
        index: i64,
        length: i64,
    },
}

/// A variable in scope.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub var: Var,
    pub invariant: Invariant,
    /// Whether the current value has yet to be printed.
    needs_print: bool,
    /// The function's `inst_count` at the last assignment.
    assigned_at: usize,
}

impl Binding {
    /// Returns whether a random statement may assign a value of type `ty` to the variable.
    pub fn is_assignable(&self, ty: Ty) -> bool {
        self.var.ty == ty && self.invariant == Invariant::Mutable
    }
}

impl BrilGenerator {
    /// Returns a variable with a fresh name. It is not in scope until it is bound.
    pub(super) fn create_var(&mut self, ty: Ty) -> Var {
        let index = self.function.var_count;
        self.function.var_count += 1;
        Var { index, ty, style: self.function.var_style }
    }

    /// Brings `var`, which must be definitely assigned, into scope.
    pub(super) fn bind_var(&mut self, var: Var, invariant: Invariant) {
        let needs_print = invariant == Invariant::Mutable && !var.ty.is_pointer();
        let assigned_at = self.function.inst_count;
        self.function.scope.push(Binding { var, invariant, needs_print, assigned_at });
    }

    /// Assigns `value` to a variable that is not in scope, and binds it with `invariant`.
    pub(super) fn define_var(&mut self, invariant: Invariant, ty: Ty, value: impl Display) -> Var {
        let reusable_index = self.function.reusable_vars.iter().rposition(|var| var.ty == ty);
        let var = match reusable_index {
            Some(index) if self.rng.flip_coin(self.distribution.overwrite_percent) => {
                self.function.reusable_vars.swap_remove(index)
            }
            _ => self.create_var(ty),
        };
        self.emit_inst(format_args!("{var}: {ty} = {value}"));
        self.bind_var(var, invariant);
        var
    }

    pub(super) fn define_mutable(&mut self, ty: Ty, value: impl Display) -> Var {
        self.define_var(Invariant::Mutable, ty, value)
    }

    pub(super) fn define_read_only(&mut self, ty: Ty, value: impl Display) -> Var {
        self.define_var(Invariant::ReadOnly, ty, value)
    }

    pub(super) fn emit_assignment(&mut self, var: Var, value: impl Display) {
        self.emit_inst(format_args!("{var}: {} = {value}", var.ty));
        let inst_count = self.function.inst_count;
        if let Some(binding) = self.binding_mut(var) {
            binding.needs_print = !var.ty.is_pointer();
            binding.assigned_at = inst_count;
        }
    }

    /// Assigns `value` to either a new variable or a mutable one in scope, and returns it.
    pub(super) fn define_or_overwrite(&mut self, ty: Ty, value: impl Display) -> Var {
        if !self.rng.flip_coin(self.distribution.overwrite_percent) {
            return self.define_mutable(ty, value);
        }
        let Some(var) = self.choose_mutable_var(ty) else { return self.define_mutable(ty, value) };
        if self.binding(var).is_some_and(|binding| binding.needs_print) && self.rng.flip_coin(60) {
            self.emit_print(&[var]);
        }
        self.emit_assignment(var, value);
        var
    }

    fn binding(&self, var: Var) -> Option<&Binding> {
        self.function.scope.iter().rfind(|binding| binding.var.index == var.index)
    }

    fn binding_mut(&mut self, var: Var) -> Option<&mut Binding> {
        self.function.scope.iter_mut().rfind(|binding| binding.var.index == var.index)
    }

    /// Returns the invariant of `var`, or `None` if it is out of scope.
    pub(super) fn get_invariant(&self, var: Var) -> Option<Invariant> {
        self.binding(var).map(|binding| binding.invariant)
    }

    pub(super) fn is_in_scope(&self, var: Var) -> bool {
        self.binding(var).is_some()
    }

    pub(super) fn is_mutable(&self, var: Var) -> bool {
        self.get_invariant(var) == Some(Invariant::Mutable)
    }

    /// Runs `emit_body` with `invariant` on `var`, and then restores the previous invariant.
    pub(super) fn with_invariant(
        &mut self,
        var: Var,
        invariant: Invariant,
        emit_body: impl FnOnce(&mut Self),
    ) {
        let previous = self.replace_invariant(var, invariant);
        emit_body(self);
        self.replace_invariant(var, previous);
    }

    fn replace_invariant(&mut self, var: Var, invariant: Invariant) -> Invariant {
        let binding = self.binding_mut(var).expect("`var` is in scope");
        std::mem::replace(&mut binding.invariant, invariant)
    }

    /// Returns a random variable in scope that satisfies `predicate`, favouring recent ones.
    pub(super) fn choose_var(&mut self, predicate: impl Fn(&Binding) -> bool) -> Option<Var> {
        let mut matches = self.function.scope.iter().rev().filter(|binding| predicate(binding));
        let match_count = matches.clone().count();
        let window = if self.rng.bool() { match_count } else { match_count.min(3) };
        matches.nth(self.rng.usize(..window.max(1))).map(|binding| binding.var)
    }

    pub(super) fn choose_mutable_var(&mut self, ty: Ty) -> Option<Var> {
        self.choose_var(|binding| binding.is_assignable(ty))
    }

    /// Returns the mutable variable of type `ty` that was assigned most recently.
    pub(super) fn find_last_assigned(&self, ty: Ty) -> Option<Var> {
        let candidates = self.function.scope.iter().filter(|binding| binding.is_assignable(ty));
        candidates.max_by_key(|binding| binding.assigned_at).map(|binding| binding.var)
    }

    /// Records that the current value of `var` need not be printed.
    pub(super) fn clear_pending_print(&mut self, var: Var) {
        if let Some(binding) = self.binding_mut(var) {
            binding.needs_print = false;
        }
    }

    /// Prints `vars`, unless output is suppressed.
    pub(super) fn emit_print(&mut self, vars: &[Var]) {
        if self.function.suppress_output || vars.is_empty() {
            return;
        }
        self.emit_inst(format_args!("print{}", format_operands(vars)));
        for &var in vars {
            self.clear_pending_print(var);
        }
    }

    /// Returns the variables from index `scope_start` of the scope that have yet to be printed.
    fn collect_pending_vars(&self, scope_start: usize) -> Vec<Var> {
        let bindings = self.function.scope[scope_start..].iter();
        bindings.filter(|binding| binding.needs_print).map(|binding| binding.var).collect()
    }

    /// Prints the pending variables from index `scope_start` of the scope. A few are omitted, to
    /// leave some dead code.
    pub(super) fn print_pending_vars(&mut self, scope_start: usize) {
        let mut pending = self.collect_pending_vars(scope_start);
        pending.retain(|_| self.rng.flip_coin(93));
        for vars in pending.chunks(MAX_PRINT_OPERANDS) {
            self.emit_print(vars);
        }
    }

    /// Accumulates the last pending variables from index `scope_start` of the scope into variables
    /// before that index. This keeps their values live where output is suppressed.
    pub(super) fn accumulate_pending_vars(&mut self, scope_start: usize) {
        for var in self.collect_pending_vars(scope_start).into_iter().rev().take(2) {
            let op = match var.ty {
                Ty::Int => "add",
                Ty::Float => "fadd",
                Ty::Bool => "or",
                _ => continue,
            };
            let outer_scope = &self.function.scope[..scope_start];
            let outer = outer_scope.iter().rfind(|binding| binding.is_assignable(var.ty));
            if let Some(&Binding { var: accumulator, .. }) = outer {
                self.emit_assignment(accumulator, format_args!("{op} {accumulator} {var}"));
            }
        }
    }

    /// Runs `emit_body` to generate conditionally executed code. The variables that it defines
    /// leave the scope afterwards.
    pub(super) fn with_nested_scope(&mut self, emit_body: impl FnOnce(&mut Self)) {
        let scope_start = self.function.scope.len();
        let start_inst_count = self.function.inst_count;
        let pending_before = self.collect_pending_vars(0);
        self.function.nesting_depth += 1;
        emit_body(self);
        if self.function.suppress_output {
            self.accumulate_pending_vars(scope_start);
        } else {
            self.print_pending_vars(scope_start);
        }
        self.function.nesting_depth -= 1;
        let inner_vars = self.function.scope.drain(scope_start..).map(|binding| binding.var);
        self.function.reusable_vars.extend(inner_vars);
        // A `print` in the nested code does not cover the paths that bypass it.
        for binding in &mut self.function.scope {
            let was_assigned =
                binding.assigned_at > start_inst_count && !binding.var.ty.is_pointer();
            binding.needs_print |= was_assigned || pending_before.contains(&binding.var);
        }
    }

    /// Runs `emit_body` to generate code that ends in a jump or a return. That code does not fall
    /// through, so the scope is restored afterwards.
    pub(super) fn with_exiting_scope(&mut self, emit_body: impl FnOnce(&mut Self)) {
        let saved_scope = self.function.scope.clone();
        self.function.nesting_depth += 1;
        emit_body(self);
        self.function.nesting_depth -= 1;
        self.function.scope = saved_scope;
    }

    /// Runs `emit_body`, with output suppressed with a probability of `percent` in 100.
    pub(super) fn maybe_suppress_output(&mut self, percent: u8, emit_body: impl FnOnce(&mut Self)) {
        let was_suppressed = self.function.suppress_output;
        self.function.suppress_output |= self.rng.flip_coin(percent);
        emit_body(self);
        self.function.suppress_output = was_suppressed;
    }
}
