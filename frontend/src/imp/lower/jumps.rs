//! Lowers jump labels and `goto`.
//!
//! A `goto` may target a label of its own statement sequence or of an enclosing one. The start of
//! that sequence therefore dominates the label, although the control flow within it may be
//! irreducible. A label that a later `goto` targets is typed like a loop header.

use cranelift_entity::EntitySet;
use imp_analysis::find_maybe_uninit_uses;
use imp_ir::{Cfg, Diagnostic, Dominators, Span, find_closest_name};

use super::cfg_builder::JumpTarget;
use super::inference::LoopEntry;
use super::variable::Storage;
use super::{LowerResult, Lowerer, make_unnumbered_name};
use crate::imp::ast::{Ident, Stmt, StmtKind};

impl Lowerer<'_> {
    /// Runs `lower` with the jump labels of `statements` in scope.
    pub(super) fn with_jump_labels(&mut self, statements: &[Stmt], lower: impl FnOnce(&mut Self)) {
        let names = statements.iter().filter_map(|statement| match statement.kind {
            StmtKind::Label(name) => Some(name.symbol),
            _ => None,
        });
        for symbol in names.clone() {
            let label = self.create_jump_label(make_unnumbered_name(symbol));
            self.current.jump_targets.insert(symbol, JumpTarget { label, active_loop: None });
        }
        lower(self);
        for symbol in names {
            if let Some(JumpTarget { label, active_loop: Some(active_loop) }) =
                self.current.jump_targets.remove(&symbol)
            {
                self.check_back_edges(active_loop, label.join);
            }
        }
    }

    pub(super) fn lower_jump_label(&mut self, Ident { symbol, span }: Ident) {
        let target = self.current.jump_targets.remove(&symbol).expect("the label is in scope");
        let last_goto = self.current.body.summary.last_gotos.get(&symbol);
        if last_goto.is_none_or(|goto| goto.start < span.start) {
            self.bind_label(target.label, span);
            return;
        }
        let (mut label, is_entered) = self.bind_backward_label(target.label, span);
        let entry = if is_entered { LoopEntry::Label } else { LoopEntry::UnreachedLabel };
        let active_loop = Some(self.assume_header_types(entry, span));
        // The back edges are compared with this environment.
        self.join_environment(&mut label.join);
        self.current.jump_targets.insert(symbol, JumpTarget { label, active_loop });
    }

    pub(super) fn lower_goto(&mut self, name: Ident, span: Span) -> LowerResult<()> {
        let Some(mut target) = self.current.jump_targets.remove(&name.symbol) else {
            return Err(self.report_error(self.diagnose_missing_label(name)));
        };
        self.emit_jump(&mut target.label, span);
        self.current.jump_targets.insert(name.symbol, target);
        Ok(())
    }

    fn diagnose_missing_label(&self, name: Ident) -> Diagnostic {
        let text = self.symbol_text(name.symbol);
        let labels = &self.current.body.summary.jump_labels;
        if let Some(&definition) = labels.get(&name.symbol) {
            return Diagnostic::new(name.span, "a `goto` cannot jump into a block")
                .with_related(definition, "the label is defined here")
                .with_help("move the label out, or write the enclosing statement with `goto` too");
        }
        let help = match find_closest_name(text, labels.keys().map(|&it| self.symbol_text(it))) {
            Some(other) => format!("did you mean `{other}`?"),
            None => format!("write `{text}:` before a statement of the same function"),
        };
        Diagnostic::new(name.span, format!("there is no label `{text}`")).with_help(help)
    }

    /// If the finished function has jump labels, removes its unreachable cycles, and recomputes
    /// from its control-flow graph which variables may be read before they are assigned.
    pub(super) fn analyse_jumps(&mut self) {
        if self.current.body.summary.jump_labels.is_empty() {
            return;
        }
        self.check_unused_labels();
        // After an error, the graph may be incomplete.
        if !self.errors.is_empty() || self.is_aborted() {
            return;
        }
        let func = &mut self.current.builder.func;
        func.remove_unreachable_blocks(&Cfg::new(func));
        let cfg = Cfg::new(func);
        let mut unassigned_vars = EntitySet::new();
        for found in find_maybe_uninit_uses(func, &cfg, &Dominators::new(func, &cfg)) {
            unassigned_vars.insert(found.var);
        }
        for &id in &self.current.scopes.locals {
            let variable = &mut self.variables[id];
            variable.is_read_unassigned &=
                matches!(variable.storage, Storage::Local(var) if unassigned_vars.contains(var));
        }
    }
}
