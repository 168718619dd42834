//! Finds the definition that produces the offending value of a type error.
//!
//! The search runs backwards from the use, through joins and through the type tests that the value
//! passes, to an assignment or parameter whose type includes it. It runs after the traversal, since
//! in a loop the assignment may follow the use.

use imp_ir::{Diagnostic, Span, Symbol, Type};
use rustc_hash::FxHashSet;

use super::Lowerer;
use super::call::Callee;
use super::environment::{Origin, OriginKind};
use super::variable::{Storage, VariableId};
use crate::imp::ast::{Expr, ExprKind};
use crate::imp::types::Ty;

/// A pending search for the origin of a variable's offending value.
pub(super) struct OriginQuery {
    /// The index of the error in `type_errors`.
    error_index: usize,
    variable: VariableId,
    origin: Origin,
    /// The variable's values that cause the error.
    offending: Ty,
    /// The field of the variable that the use reads, if any.
    field: Option<Symbol>,
    /// The offending type, formatted for the message.
    type_text: String,
}

impl Lowerer<'_> {
    /// Adds to `error`, the next type error, the origin of the values of `expr` that are in
    /// `offending`. For a variable, the search is deferred to `resolve_origin_queries`.
    pub(super) fn attach_origin(&mut self, expr: &Expr, offending: Ty, error: &mut Diagnostic) {
        let type_text = format!("`{}`", self.format_type(offending));
        let (root, fields) = expr.split_field_path();
        let (name, offending) = match root.kind {
            ExprKind::Variable(name) => (name, self.build_path_type(&fields, offending)),
            ExprKind::Element(element) => match element.array.split_field_path().0.kind {
                ExprKind::Variable(name) => (name, Ty::ANY),
                _ => return,
            },
            ExprKind::Call(call) => {
                if let Some(&Callee::Function(index)) = self.callees.get(&call.callee.symbol) {
                    let span = self.program.functions[index].name.span;
                    error.related.push((span, format!("{type_text} can come from this function")));
                }
                return;
            }
            _ => return,
        };
        if let Some(variable) = self.lookup_variable(name.symbol) {
            let error_index = self.type_errors.len();
            let origin = self.flow_type(variable).origin;
            let field =
                fields.first().filter(|_| offending != Ty::ANY).map(|field| field.name.symbol);
            self.origin_queries.push(OriginQuery {
                error_index,
                variable,
                origin,
                offending,
                field,
                type_text,
            });
        }
    }

    pub(super) fn resolve_origin_queries(&mut self) {
        for query in std::mem::take(&mut self.origin_queries) {
            let (span, label) = self
                .find_reaching_origin(&query)
                .unwrap_or_else(|| self.describe_default_origin(&query));
            let error = &mut self.type_errors[query.error_index];
            if span == error.span {
                error.message += &format!(" ({label})");
            } else if error.related.iter().all(|&(other, _)| other != span) {
                error.related.push((span, label));
            }
        }
    }

    fn find_reaching_origin(&mut self, query: &OriginQuery) -> Option<(Span, String)> {
        let mut worklist = vec![query.origin];
        let mut visited = FxHashSet::default();
        while let Some(origin) = worklist.pop() {
            let Some(&origin_kind) = self.environment.origins.get(origin) else { continue };
            if !visited.insert(origin) {
                continue;
            }
            match origin_kind {
                OriginKind::Join(first, second) => worklist.extend([second, first]),
                OriginKind::Parameter(_, ty)
                | OriginKind::Assignment(_, ty)
                | OriginKind::FieldUpdate { ty, .. }
                | OriginKind::Narrowed(_, ty)
                    if !self.types.is_overlapping(ty, query.offending) => {}
                OriginKind::Narrowed(before, _) => worklist.push(before),
                OriginKind::FieldUpdate { field, before, .. }
                    if query.field.is_some_and(|used| used != field) =>
                {
                    worklist.push(before)
                }
                OriginKind::Parameter(span, _) => {
                    return Some((
                        span,
                        format!("{} can come from this parameter", query.type_text),
                    ));
                }
                OriginKind::Assignment(span, _) | OriginKind::FieldUpdate { span, .. } => {
                    return Some((
                        span,
                        format!("{} can come from this assignment", query.type_text),
                    ));
                }
            }
        }
        None
    }

    /// Returns the span and label for a value that no reaching assignment produces.
    fn describe_default_origin(&mut self, query: &OriginQuery) -> (Span, String) {
        let id = query.variable;
        let type_text = &query.type_text;
        let is_global = matches!(self.variables[id].storage, Storage::Global(_));
        let mut assignments = self.global_assignments.iter().filter(|&&(target, ..)| target == id);
        if let Some(&(_, span, _)) =
            assignments.find(|&&(_, _, ty)| self.types.is_overlapping(ty, query.offending))
        {
            return (span, format!("{type_text} can come from this assignment"));
        }
        let variable = &self.variables[id];
        let plan = self.plan.variables[id];
        let name = self.symbol_text(variable.name.symbol);
        let label = match variable.declared_type {
            Some((_, span)) => {
                return (span, format!("{type_text} can come from this declaration"));
            }
            None if plan.representation != Type::Any => format!("`{name}` is always {type_text}"),
            None if is_global => format!("`{name}` is the integer 0 until it is assigned"),
            None => format!("`{name}` is an integer on a path that does not assign it"),
        };
        (variable.name.span, label)
    }
}
