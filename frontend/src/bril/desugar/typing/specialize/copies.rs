//! Specialises copies and `undef`, which are the instructions that accept a variable with no value.
//!
//! The IR cannot copy an unassigned variable or make one unassigned, as an unchecked copy does. So
//! `undef` stands for both, and an `id` that may read such a variable checks it explicitly. If
//! the variable may really be `undef` too, the step `unassigned` has added that check.

use imp_ir::{Name, Type};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{EmitResult, Specializer};
use crate::bril::ast::{Item, ItemKind};
use crate::bril::desugar::emitter::select_opcode;
use crate::bril::desugar::typing::boxes::erase_type;
use crate::bril::desugar::typing::variables::Variables;

impl Specializer<'_, '_> {
    /// Assigns `undef` to each variable that an unchecked copy may read before it is assigned.
    pub(super) fn initialise_unassigned_sources(&mut self) {
        let mut sources = IndexSet::<Name, FxBuildHasher>::default();
        for item in &self.body.items {
            if let ItemKind::UncheckedCopy = item.kind {
                let states = self.inferred.get_arg(item, 0);
                if states.may_be_unassigned && !states.types.is_empty() {
                    sources.insert(self.body.args(item)[0]);
                }
            }
        }
        for param in &self.function.params {
            sources.swap_remove(&param.name);
        }
        for name in sources {
            self.assign_undef(name);
        }
    }

    pub(super) fn emit_undef(&mut self, item: &Item) {
        let first_index = self.emitter.body.items.len();
        self.assign_undef(item.dest.expect("`undef` and copies have a destination").name);
        self.emitter.body.items[first_index].is_implicit = item.is_implicit;
    }

    fn assign_undef(&mut self, name: Name) {
        for variant in self.variables.list_variants(name, self.emitter) {
            self.emitter.emit_implicit(select_opcode("undef"), Some(variant), &[]);
        }
        if let Some(tag) = self.variables.get_tag(name) {
            self.emitter.assign_integer(tag, Variables::NO_TYPE_TAG);
        }
    }

    /// Emits `id`, or an unchecked copy.
    pub(super) fn emit_copy(&mut self, item: &Item) -> EmitResult {
        let source = self.body.args(item)[0];
        let states = self.inferred.get_arg(item, 0);
        let is_checked = !matches!(item.kind, ItemKind::UncheckedCopy);
        let rejects_undef = is_checked && states.may_be_unassigned && !states.may_be_undef;
        if states.types.is_empty() {
            let (ty, variant) = self.variables.get_first_variant(source, self.emitter);
            if rejects_undef {
                self.check_has_value(variant.name, ty);
            } else if is_checked && states.may_be_unassigned {
                self.emitter.emit_operation("id", variant.ty, &[variant.name]);
            }
            self.emit_undef(item);
            return Ok(());
        }
        self.dispatch_on_arg(item, 0, &mut |this, ty, variant| {
            if rejects_undef && this.has_unchecked_copies {
                this.check_has_value(variant, ty);
            }
            this.emit_assignment(item, select_opcode("id"), ty, &[variant]);
            Ok(())
        })
    }

    /// Emits an instruction whose only effect is to fail if `variant`, of type `ty`, has no value.
    pub(super) fn check_has_value(&mut self, variant: Name, ty: Type) {
        let emitter = &mut *self.emitter;
        match ty {
            Type::I64 => emitter.emit_operation("eq", Type::Bool, &[variant, variant]),
            Type::F64 => emitter.emit_operation("feq", Type::Bool, &[variant, variant]),
            Type::Char => emitter.emit_operation("ceq", Type::Bool, &[variant, variant]),
            Type::Bool => emitter.emit_operation("not", Type::Bool, &[variant]),
            _ => {
                let offset = emitter.emit_integer(0);
                emitter.emit_operation("ptradd", erase_type(ty), &[variant, offset])
            }
        };
    }
}
