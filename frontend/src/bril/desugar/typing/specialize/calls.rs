//! Specialises calls and returns. As in brili, a result that contradicts the signature is an error
//! only once the callee has run.

use imp_ir::{Diagnostic, Name, Type};

use super::{EmitResult, Specializer};
use crate::bril::ast::Item;
use crate::bril::desugar::typing::boxes::erase_type;
use crate::bril::messages::{format_return_arity_error, make_warning};
use crate::bril::types::{are_compatible, format_type};

impl Specializer<'_, '_> {
    pub(super) fn emit_call(&mut self, item: &Item, callee: Name) -> EmitResult {
        let signature = &self.signatures[&callee];
        let mut args = Vec::new();
        for (index, param) in signature.params.iter().enumerate() {
            args.push(self.convert_arg(item, index, param.ty)?);
        }
        match (signature.result, item.dest) {
            (Some(Type::Any), Some(dest)) => {
                let pointer = self.emitter.generate_temporary(erase_type(Type::Any));
                self.emitter.emit_for(item, item.kind, Some(pointer), &args);
                self.receive_box(pointer.name, dest.name, dest.ty)?;
            }
            (Some(ty), Some(dest)) => {
                self.emit_assignment(item, item.kind, ty, &args);
                if !are_compatible(ty, dest.ty) {
                    let callee = self.emitter.symbols.format_name(callee);
                    let [found, expected] = [ty, dest.ty].map(format_type);
                    let message = format!("`@{callee}` returns `{found}`, not `{expected}`");
                    self.emitter.emit_runtime_error(&message);
                }
            }
            _ => self.emitter.emit_for(item, item.kind, None, &args),
        }
        Ok(())
    }

    /// Emits `ret` in a function whose result has type `ty`.
    pub(super) fn emit_return(&mut self, item: &Item, ty: Type) -> EmitResult {
        if self.body.args(item).is_empty() {
            let name = self.function.name;
            let message =
                format_return_arity_error(&self.emitter.symbols.format_name(name), Some(ty), 0);
            self.emitter.emit_runtime_error(&message);
            let reason = format!("`ret` has no argument, but the result is `{}`", format_type(ty));
            let warning = Diagnostic::new(item.span, reason);
            self.emitter.origin.warnings.push(make_warning(warning, name, self.emitter.symbols));
            return Ok(());
        }
        let result = self.convert_arg(item, 0, ty)?;
        self.emitter.emit_for(item, item.kind, None, &[result]);
        Ok(())
    }
}
