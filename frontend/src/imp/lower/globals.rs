//! Declares, initialises and types global variables.
//!
//! Between calls, a global is flow-typed like a local. At a function's entry, and after a call that
//! may assign it, it has its *default type*: the declared type, or else the union of all types
//! assigned to it, including that of its initial value if a function can read that.

use imp_ir::{GlobalData, Op, Type};

use super::environment::{FlowType, Origin};
use super::plan::TypingPhase;
use super::variable::{Storage, VariableId};
use super::{Lowerer, make_unnumbered_name};
use crate::imp::ast::Declarator;
use crate::imp::types::{Ty, TypeOp};

impl Lowerer<'_> {
    pub(super) fn declare_globals(&mut self) {
        for &Declarator { name, ty, .. } in &self.program.globals {
            let id = self.globals.get(&name.symbol).copied().unwrap_or_else(|| {
                let ty = self.plan.variables[self.variables.next_key()].representation;
                let global = self
                    .module
                    .globals
                    .push(GlobalData { name: make_unnumbered_name(name.symbol), ty });
                self.add_variable(name, Storage::Global(global), 0)
            });
            self.globals.insert(name.symbol, id);
            if let Some(ty) = ty {
                let ty = self.resolve_annotation(ty);
                self.set_declared_type(id, ty, name.span);
                self.plan.variables[id].default_type = ty;
            }
        }
        for id in self.variables.keys() {
            if self.plan.phase == TypingPhase::Infer && self.variables[id].declared_type.is_none() {
                self.plan.variables[id].default_type =
                    self.types.create_variable(TypeOp::Identity, Ty::BOTTOM);
                self.unread_initial_values.push(id);
            }
        }
    }

    /// Emits the initialisation of the globals whose zero value differs from the IR's, such as a
    /// tagged global, which would otherwise be `null`.
    pub(super) fn initialise_globals(&mut self) {
        for id in self.variables.keys() {
            let variable = &self.variables[id];
            let Storage::Global(global) = variable.storage else { continue };
            let span = variable.name.span;
            let plan = self.plan.variables[id];
            let ty = variable.declared_type.map_or(plan.initial_type, |(ty, _)| ty);
            if plan.representation != Type::Any {
                if self.is_zero_allocated(plan.representation) {
                    let array = self.emit_ir_zero(plan.representation, span);
                    self.emit_void(Op::SetGlobal(global), &[array], span);
                }
                self.set_flow_type(id, FlowType { ty, origin: Origin::NONE });
                continue;
            }
            let zero = self.emit_zero(ty, span);
            let tagged = self.convert_operand(zero, Type::Any, span);
            if zero.ty != Ty::NULL {
                self.emit_void(Op::SetGlobal(global), &[tagged], span);
            }
            self.set_flow_type(id, FlowType { ty: zero.ty, origin: Origin::NONE });
        }
    }

    /// Updates the environment for the globals and elements that a call of the function at `index`
    /// may read or modify.
    pub(super) fn apply_call_effects(&mut self, index: usize) {
        self.invalidate_elements(|_| true);
        if self.current.result.is_none() {
            for id in self.unread_initial_values.extract_if(.., |id| !self.assigned.contains(*id)) {
                let plan = self.plan.variables[id];
                self.types.add_lower_bound(plan.default_type, plan.initial_type);
            }
        }
        for global_index in 0..self.current.refined_globals.len() {
            let id = self.current.refined_globals[global_index];
            if self.environment.get(id).is_some() && self.may_assign(index, id) {
                self.environment.set(id, None);
            }
        }
    }

    /// Whether a call of the function at `index` may assign `global`, directly or in a callee.
    fn may_assign(&mut self, index: usize, global: VariableId) -> bool {
        if !self.global_writers.contains_key(&global) {
            let symbol = self.variables[global].name.symbol;
            let functions = self.program.functions.iter();
            let assigns = functions
                .map(|function| function.body.summary.assigned.contains(&symbol))
                .collect();
            self.global_writers.insert(global, self.mark_transitive_callers(assigns));
        }
        self.global_writers[&global][index]
    }
}
