//! Name resolution, type checking and IR construction: one IR instruction per Bril instruction.
//!
//! That applies to statically typed core Bril, which nearly all programs are. Any other function is
//! desugared into it, and lowered again.

mod function;
mod name_map;
mod short_circuit;

use std::mem;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use imp_ir::{
    Block, Diagnostic, FuncId, Function, Module, Name, Origin, Span, Symbols, Var,
    find_closest_name,
};
use tracing::info_span;

use super::MAX_ERRORS;
use super::ast::{self, Body, ItemKind};
use super::desugar::desugar_functions;
use super::types::contains_any;
use function::{lower_desugared_function, lower_function};
use name_map::NameMap;

/// Lowers a program function by function, while it is being parsed.
///
/// A function is deferred until the end of the program if it calls one that follows it, or needs
/// desugaring. It is also deferred if it has an error, since earlier errors determine which ones are
/// reported.
#[derive(Default)]
pub(super) struct ModuleLowerer {
    pub symbols: Symbols,
    declarations: PrimaryMap<FuncId, ast::Function>,
    /// The first declaration of each name.
    func_ids: NameMap<FuncId>,
    /// The lowered functions, with an empty placeholder for each deferred one.
    funcs: PrimaryMap<FuncId, Function>,
    deferred_bodies: Vec<(FuncId, Body)>,
    errors: Vec<Diagnostic>,
    pub origin: Origin,
    /// The labels, variables and shadow variables of the current function, stored here to reuse
    /// the allocations.
    labels: NameMap<Block>,
    vars: NameMap<Var>,
    shadows: NameMap<Var>,
}

impl ModuleLowerer {
    /// Adds a function, and leaves `body` empty. `is_well_formed` is whether the program has had no
    /// syntax error so far.
    pub fn add_function(&mut self, function: ast::Function, body: &mut Body, is_well_formed: bool) {
        let id = self.declarations.push(function.clone());
        if self.func_ids.get(function.name).is_none() {
            self.func_ids.insert(function.name, id);
        }
        if is_well_formed
            && self.errors.is_empty()
            && !self.has_forward_call(body)
            && let Some(func) = lower_function(&function, body, self)
        {
            self.funcs.push(func);
            body.clear();
            return;
        }
        self.funcs.push(Function::new(function.name, function.span));
        body.shrink_to_fit();
        self.deferred_bodies.push((id, mem::take(body)));
    }

    /// Lowers the deferred functions of the program `text`. Returns the module, or else
    /// `syntax_errors` and the errors of lowering.
    pub fn finish(
        mut self,
        syntax_errors: Vec<Diagnostic>,
        text: &str,
    ) -> Result<Module, Vec<Diagnostic>> {
        let _span = info_span!("lower").entered();
        // The function that had errors in `add_function` is deferred, and so is checked again.
        self.errors = syntax_errors;
        self.check_declarations();
        let (mut remaining_ids, mut remaining_functions) = (Vec::new(), Vec::new());
        for (id, body) in mem::take(&mut self.deferred_bodies) {
            let function = self.declarations[id].clone();
            if let Some(func) = lower_function(&function, &body, &mut self) {
                self.funcs[id] = func;
            } else {
                remaining_ids.push(id);
                remaining_functions.push((function, body));
            }
        }
        if !self.errors.is_empty() {
            return Err(self.errors);
        }
        let mut origin = None;
        if !remaining_ids.is_empty() {
            // The remaining functions are still empty in `self.funcs`.
            let items = remaining_functions.iter().flat_map(|(_, body)| &body.items);
            let inst_count = items.filter(|item| !matches!(item.kind, ItemKind::Label(_))).count();
            let lowered_size: usize = self.funcs.values().map(Function::size).sum();
            self.origin.inst_count = Some(lowered_size + inst_count);
            self.desugar_and_lower(&remaining_ids, remaining_functions).map_err(|it| vec![it])?;
            self.origin.warnings.sort_by_key(|warning| warning.span.start);
            self.origin.warnings.dedup_by_key(|warning| warning.span);
            origin = Some(Arc::new(Origin { text: text.to_owned(), ..self.origin }));
        }
        Ok(Module { funcs: self.funcs, symbols: self.symbols, origin, ..Module::default() })
    }

    /// Lowers `functions`, which have the given `ids`, and which need desugaring.
    fn desugar_and_lower(
        &mut self,
        ids: &[FuncId],
        mut functions: Vec<(ast::Function, Body)>,
    ) -> Result<(), Diagnostic> {
        let signatures = self.declarations.values().map(|it| (it.name, it.clone())).collect();
        desugar_functions(&mut functions, &signatures, &mut self.symbols, &mut self.origin)?;
        for (&id, (function, _)) in ids.iter().zip(&functions) {
            self.declarations[id] = function.clone();
        }
        for (&id, (function, body)) in ids.iter().zip(functions) {
            self.funcs[id] = lower_desugared_function(&function, &body, self);
        }
        Ok(())
    }

    /// Whether `body` calls a function that has not been added.
    fn has_forward_call(&self, body: &Body) -> bool {
        body.items.iter().any(|item| match item.kind {
            ItemKind::Call(callee) => self.func_ids.get(callee).is_none(),
            _ => false,
        })
    }

    fn check_declarations(&mut self) {
        for (id, function) in &self.declarations {
            if let Some(first) = self.func_ids.get(function.name).filter(|&first| first != id) {
                let message =
                    format!("`@{}` is defined twice", self.symbols.format_name(function.name));
                let error = Diagnostic::new(function.span, message);
                self.errors
                    .push(error.with_related(self.declarations[first].span, "first defined here"));
            }
            if !function.is_main(&self.symbols) {
                continue;
            }
            if function.result.is_some() {
                self.errors.push(Diagnostic::new(function.span, "`@main` takes no return type"));
            }
            if function.params.iter().any(|param| contains_any(param.ty)) {
                let message = "`@main` takes no parameter of type `any`";
                self.errors.push(Diagnostic::new(function.span, message));
            }
        }
    }

    /// Returns the error that `name` is undefined, and suggests the closest of `candidates`. `noun` and
    /// `sigil` describe the namespace, such as `("label", ".")`.
    #[cold]
    fn diagnose_undefined(
        &self,
        (noun, sigil): (&str, &str),
        name: Name,
        span: Span,
        candidates: impl Iterator<Item = Name>,
    ) -> Diagnostic {
        let name = self.symbols.format_name(name);
        let mut error = Diagnostic::new(span, format!("undefined {noun} `{sigil}{name}`"));
        // A suggestion scans every candidate, so computing one for every error would be quadratic.
        if self.errors.len() < MAX_ERRORS {
            let candidates: Vec<String> =
                candidates.map(|name| self.symbols.format_name(name)).collect();
            if let Some(closest) = find_closest_name(&name, candidates.iter().map(String::as_str)) {
                error = error.with_help(format!("did you mean `{sigil}{closest}`?"));
            }
        }
        error
    }
}
