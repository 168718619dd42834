//! Type inference for loops and globals, in up to three phases, each of which is one traversal.
//!
//! The traversal is a forward type checker. It cannot determine a variable's type at a loop header,
//! a global's type inside a function, or whether a variable will need a tag. The `TypingPlan`
//! supplies these.
//!
//! | Phase | Assumed types | Result |
//! |---|---|---|
//! | `Speculate` | Those of the first assignment | The final code, if the assumption holds |
//! | `Infer` | Type variables | Constraints, which are then solved |
//! | `Check` | The solution | The type errors, and the final code |
//!
//! `Check` verifies the solution: it tests that each loop preserves the types at its header. A type
//! error never aborts a traversal, so all three phases number variables and loops identically.
//! `Check` runs a second time if default arrays must be distinct; see `zero`.

use imp_ir::{Diagnostic, Span};

use super::Lowerer;
use super::environment::{EnvironmentJoin, FlowType, Origin, OriginKind};
use super::plan::{LoopPlan, TypingPhase};
use super::variable::{Storage, VariableId};
use crate::imp::types::{Ty, TypeOp};

/// The edges that enter a cycle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LoopEntry {
    /// Only the current edge.
    Structured,
    /// The current edge, and any `goto` of the function.
    Label,
    /// Only later `goto`s.
    UnreachedLabel,
}

/// A loop whose body is being lowered.
pub(super) struct ActiveLoop {
    loop_index: usize,
    span: Span,
}

impl Lowerer<'_> {
    /// Sets the flow types at the header of the next loop, whose condition is at `span`.
    pub(super) fn assume_header_types(&mut self, entry: LoopEntry, span: Span) -> ActiveLoop {
        let loop_index = self.loop_count;
        self.loop_count += 1;
        self.invalidate_elements(|_| true);
        match self.plan.phase {
            TypingPhase::Speculate => {
                // A `goto` may bypass the header, and return to it with any earlier assignment.
                let start = match entry {
                    LoopEntry::Structured => self.plan.assignments.len(),
                    _ => self.current.first_assignment_index,
                };
                self.plan.loops.push(LoopPlan {
                    assignments: start..self.plan.assignments.len(),
                    header_types: Vec::new(),
                });
            }
            TypingPhase::Infer => {
                self.plan.loops[loop_index].header_types =
                    self.create_header_type_variables(loop_index, entry)
            }
            TypingPhase::Check => {}
        }
        for (id, ty) in self.plan.loops[loop_index].header_types.clone() {
            let entry = self.flow_type(id).origin;
            let origin = self.record_origin(OriginKind::Join(entry, Origin::NONE));
            self.set_flow_type(id, FlowType { ty, origin });
        }
        ActiveLoop { loop_index, span }
    }

    /// Returns a fresh type variable for each variable that the loop at `loop_index` may modify.
    /// Its lower bound is the type on the entry edge.
    fn create_header_type_variables(
        &mut self,
        loop_index: usize,
        entry: LoopEntry,
    ) -> Vec<(VariableId, Ty)> {
        let mut modified =
            self.plan.assignments[self.plan.loops[loop_index].assignments.clone()].to_vec();
        // A call may reset the flow type of a global.
        modified.extend(&self.current.refined_globals);
        if entry != LoopEntry::Structured {
            // It may also bypass a type test of a parameter.
            let locals = self.current.scopes.locals.iter();
            modified.extend(locals.filter(|&&id| self.variables[id].parameter_type.is_some()));
        }
        modified.sort_unstable();
        modified.dedup();
        // A local first referenced inside the loop does not exist yet, but already has a plan
        // entry.
        let mut header_types = Vec::with_capacity(modified.len());
        for id in modified {
            let entry_type =
                if entry == LoopEntry::UnreachedLabel { Ty::BOTTOM } else { self.flow_type(id).ty };
            header_types.push((id, self.types.create_variable(TypeOp::Identity, entry_type)));
        }
        header_types
    }

    /// Checks the types on the loop's back edges, joined in `header`, against those assumed at the
    /// header. During `Infer`, adds them as constraints instead.
    pub(super) fn check_back_edges(
        &mut self,
        ActiveLoop { loop_index, span }: ActiveLoop,
        header: EnvironmentJoin,
    ) {
        if self.plan.phase == TypingPhase::Speculate {
            self.plan.loops[loop_index].assignments.end = self.plan.assignments.len();
        }
        for (id, assumed, joined) in header.into_changes() {
            let [assumed, joined] = [assumed, joined]
                .map(|flow_type| flow_type.unwrap_or_else(|| self.default_flow_type(id)));
            let header_types = &self.plan.loops[loop_index].header_types;
            let is_inferred = header_types.binary_search_by_key(&id, |&(id, _)| id).is_ok();
            if is_inferred && self.plan.phase == TypingPhase::Infer {
                self.types.add_lower_bound(assumed.ty, joined.ty);
            } else if is_inferred {
                self.environment.add_back_edge(assumed.origin, joined.origin);
            }
            if !self.conforms(joined.ty, assumed.ty) && self.flag_type_error() {
                let name = self.symbol_text(self.variables[id].name.symbol);
                let message = format!("cannot infer the type of `{name}` in this loop");
                let help = "declare the type of each array that the loop creates";
                self.type_errors.push(Diagnostic::new(span, message).with_help(help));
            }
        }
    }

    /// Records the initial type of each variable whose initial value may be read. Called after the
    /// `Infer` traversal has found those variables.
    pub(super) fn record_initial_types(&mut self) {
        for (id, variable) in &self.variables {
            if variable.is_read_unassigned || matches!(variable.storage, Storage::Global(_)) {
                self.plan.assigned_types.push((id, self.plan.variables[id].initial_type));
            }
        }
    }
}
