//! Records the type of each variable before each statement, for `analyze types`.

use std::sync::Arc;

use imp_ir::{Diagnostic, Span, Symbol};
use rustc_hash::FxHashMap;

use super::Lowerer;
use crate::imp::types::Ty;

/// Maximum number of (variable, type) entries in a listing.
const MAX_LISTING_ENTRIES: usize = 5_000_000;

/// The types in one function, or at the top level.
#[derive(Debug)]
pub struct FunctionTypes {
    /// The function's name, or `None` for the top level.
    pub name: Option<String>,
    /// One program point before each statement, in source order, and one at the end of the body.
    pub points: Vec<ProgramPoint>,
}

/// The types at one program point.
#[derive(Debug)]
pub struct ProgramPoint {
    /// The span of the next statement, or [`Span::NONE`] at the end of the body.
    pub span: Span,
    /// The name and type of each variable that is in scope and has been referenced, sorted by name,
    /// or `None` if the point is unreachable.
    pub variables: Option<Vec<(Arc<str>, Arc<str>)>>,
}

#[derive(Default)]
pub(super) struct TypeRecorder {
    pub functions: Vec<FunctionTypes>,
    type_names: FxHashMap<Ty, Arc<str>>,
    entry_count: usize,
}

impl Lowerer<'_> {
    /// Records the types at the current point, which precedes the statement at `span`.
    pub(super) fn record_program_point(&mut self, span: Span) {
        let Some(mut type_recorder) = self.type_recorder.take() else { return };
        let mut visible = self.globals.clone();
        visible.extend(&self.current.scopes.bindings);
        type_recorder.entry_count += visible.len();
        if type_recorder.entry_count > MAX_LISTING_ENTRIES {
            let message = format!("there are more than {MAX_LISTING_ENTRIES} types to list");
            self.report_error(
                Diagnostic::new(span, message).with_help("analyze a part of the program"),
            );
            return;
        }
        let mut variables = Vec::new();
        for (name, id) in visible {
            let ty = self.flow_type(id).ty;
            let type_name =
                type_recorder.type_names.entry(ty).or_insert_with(|| self.format_type(ty).into());
            variables.push((self.symbol_text(name).into(), type_name.clone()));
        }
        variables.sort();
        let variables = if self.is_reachable() { Some(variables) } else { None };
        self.current.program_points.push(ProgramPoint { span, variables });
        self.type_recorder = Some(type_recorder);
    }

    /// Completes the listing of the current function. `name` is `None` for the top level.
    pub(super) fn finish_function_listing(&mut self, name: Option<Symbol>) {
        self.record_program_point(Span::NONE);
        if let Some(type_recorder) = &mut self.type_recorder {
            let name = name.map(|name| self.module.symbols.text(name).to_owned());
            let mut points = std::mem::take(&mut self.current.program_points);
            points.sort_by_key(|point| (point.span == Span::NONE, point.span.start));
            type_recorder.functions.push(FunctionTypes { name, points });
        }
    }
}
