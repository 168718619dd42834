//! Builds the AST of each function from the labels and instructions that a parser recognises, and
//! passes it on to be lowered.

use std::mem;

use imp_ir::{Diagnostic, Module, Name, SizeEstimate, Span, Symbols, Type, VarData};
use rustc_hash::FxHashMap;

use super::attached_labels::insert_attached_labels;
use super::instruction::{CheckedInst, InstFields, Irregularity, check_instruction};
use crate::bril::MAX_ERRORS;
use crate::bril::ast::{Body, Function, Item, ItemKind};
use crate::bril::lower::ModuleLowerer;
use crate::bril::messages::make_warning;
use crate::bril::types::Annotation;

/// The module under construction, and the syntax errors found so far.
#[derive(Default)]
pub(in crate::bril) struct ModuleBuilder {
    lowerer: ModuleLowerer,
    errors: Vec<Diagnostic>,
    /// The warnings of the current function.
    warnings: Vec<Diagnostic>,
    /// The syntax trees of the functions, if they are collected instead of lowered.
    syntax_trees: Option<Vec<(Function, Body)>>,
    /// Whether the AST is so incomplete that lowering it would report spurious errors.
    pub(super) has_fatal_error: bool,
    /// The fields of the current instruction.
    pub(super) fields: InstFields,
    /// The body of the current function. Invalid instructions are omitted, so that the others can
    /// still be checked.
    body: Body,
    /// The `label` field of each instruction of `body` that has one, by the instruction's index.
    attached_labels: FxHashMap<usize, Name>,
    /// A lower bound on the size of the IR for the input parsed so far.
    size_estimate: SizeEstimate,
}

impl ModuleBuilder {
    /// Returns the syntax trees that `parse` finds in `text`, which is valid, and their symbols.
    pub fn collect_syntax_trees(
        parse: fn(&str, &mut ModuleBuilder),
        text: &str,
    ) -> (Vec<(Function, Body)>, Symbols) {
        let mut builder = ModuleBuilder { syntax_trees: Some(Vec::new()), ..Self::default() };
        parse(text, &mut builder);
        (builder.syntax_trees.unwrap_or_default(), builder.lowerer.symbols)
    }

    /// Returns the module for `text`, which has been parsed, or else its errors in source order.
    pub fn finish(self, text: &str) -> Result<Module, Vec<Diagnostic>> {
        self.size_estimate.check_limit().map_err(|error| vec![error])?;
        let result = if self.has_fatal_error {
            Err(self.errors)
        } else {
            self.lowerer.finish(self.errors, text)
        };
        result.map_err(|mut errors| {
            errors.sort_by_key(|error| error.span.start);
            errors.truncate(MAX_ERRORS);
            errors
        })
    }

    pub(super) fn intern_name(&mut self, text: &str) -> Name {
        self.lowerer.symbols.intern_name(text)
    }

    /// Whether the error limit or the size limit has been reached, so that parsing should stop.
    pub(super) fn is_at_limit(&self) -> bool {
        self.errors.len() >= MAX_ERRORS || self.size_estimate.exceeds_limit()
    }

    /// Reports an error that prevents lowering.
    pub(super) fn report_fatal_error(&mut self, error: Diagnostic) {
        self.errors.push(error);
        self.has_fatal_error = true;
    }

    /// Returns the type of a parameter or result. If `annotation` is invalid, reports a fatal error
    /// at `span` and returns a placeholder.
    pub(super) fn check_signature_type(&mut self, annotation: Annotation, span: Span) -> Type {
        annotation.unwrap_or_else(|error| {
            self.report_fatal_error(error.into_diagnostic(span));
            Type::I64
        })
    }

    /// Adds a function whose body is the items added since the previous function.
    pub(super) fn finish_function(
        &mut self,
        name: Name,
        span: Span,
        params: Vec<VarData>,
        result: Option<Type>,
    ) {
        if !self.attached_labels.is_empty() {
            insert_attached_labels(&mut self.body, &mem::take(&mut self.attached_labels));
        }
        self.size_estimate.add_function(params.len());
        if !matches!(self.body.items.first(), Some(Item { kind: ItemKind::Label(_), .. })) {
            self.size_estimate.add_block();
        }
        let function = Function { name, span, params, result };
        if let Some(syntax_trees) = &mut self.syntax_trees {
            return syntax_trees.push((function, mem::take(&mut self.body)));
        }
        for warning in self.warnings.drain(..) {
            self.lowerer.origin.warnings.push(make_warning(warning, name, &self.lowerer.symbols));
        }
        self.lowerer.add_function(function, &mut self.body, self.errors.is_empty());
    }

    pub(super) fn add_label(&mut self, name: Name, span: Span) {
        self.size_estimate.add_block();
        self.body.push_item(ItemKind::Label(name), None, &[], span);
        self.fields.clear();
    }

    /// Records that the next instruction has a `label` field with the value `name`.
    #[cold]
    pub(super) fn attach_label(&mut self, name: Name) {
        self.attached_labels.insert(self.body.items.len(), name);
    }

    /// Checks and adds the instruction that consists of `opcode` and `self.fields`.
    pub(super) fn finish_instruction(&mut self, opcode: &str, span: Span) {
        match check_instruction(opcode, &mut self.fields, span) {
            Ok(CheckedInst { kind, dest, irregularity }) => {
                let args = &self.fields.args;
                // An instruction after a terminator starts an unlabelled block.
                if self.body.items.last().is_some_and(|item| item.kind.is_terminator()) {
                    self.size_estimate.add_block();
                }
                self.size_estimate.add_instruction(args.len());
                self.body.push_item(kind, dest, args, span);
                if let Some(irregularity) = irregularity {
                    self.record_irregularity(irregularity, opcode, span);
                }
            }
            Err(error) => self.errors.push(*error),
        }
        self.fields.clear();
    }

    /// Records that the last instruction, which has `opcode`, is irregular.
    #[cold]
    fn record_irregularity(&mut self, irregularity: Irregularity, opcode: &str, span: Span) {
        self.body.needs_desugaring = true;
        match irregularity {
            Irregularity::MissingAnnotation => self.body.last_item_mut().lacks_annotation = true,
            Irregularity::IgnoredDestination => {
                let message = format!("`{opcode}` returns no value, so its destination is ignored");
                self.warnings.push(Diagnostic::new(span, message));
            }
            Irregularity::NeedsDesugaring => {}
        }
    }
}
