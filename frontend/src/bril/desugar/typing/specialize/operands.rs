//! Branches on the run-time type of an argument, and checks it.

use imp_ir::{Diagnostic, Name, Type};

use super::{EmitResult, Specializer};
use crate::bril::ast::{Item, ItemKind};
use crate::bril::desugar::typing::boxes;
use crate::bril::messages::make_warning;
use crate::bril::types::format_type;

impl Specializer<'_, '_> {
    /// Emits a case for each of `types`, and the branches on `tag` that select one. The last case is
    /// the default.
    pub(super) fn dispatch_on_tag(
        &mut self,
        tag: Name,
        types: &[Type],
        emit_case: &mut dyn FnMut(&mut Self, Type) -> EmitResult,
    ) -> EmitResult {
        let Some((&last_type, other_types)) = types.split_last() else { return Ok(()) };
        let done_label = self.emitter.generate_name("_done");
        for &ty in other_types {
            let matches = self.emitter.emit_comparison("eq", tag, self.variables.get_type_tag(ty));
            let next_label = self.emitter.emit_branch(matches);
            emit_case(self, ty)?;
            self.emitter.emit_jump(done_label);
            self.emitter.emit_label(next_label);
        }
        emit_case(self, last_type)?;
        self.emitter.emit_label(done_label);
        self.emitter.check_budget()
    }

    /// Emits a case for each type that argument `index` of `item` may have. `emit_case` receives the
    /// type and its variant.
    pub(super) fn dispatch_on_arg(
        &mut self,
        item: &Item,
        index: usize,
        emit_case: &mut dyn FnMut(&mut Self, Type, Name) -> EmitResult,
    ) -> EmitResult {
        let name = self.body.args(item)[index];
        let mut emit_variant_case = |this: &mut Self, ty| {
            let variant = this.get_variant(name, ty).name;
            emit_case(this, ty, variant)
        };
        match (&self.inferred.get_arg(item, index).types[..], self.variables.get_tag(name)) {
            (&[ty], _) => emit_variant_case(self, ty),
            (types, Some(tag)) => self.dispatch_on_tag(tag, types, &mut emit_variant_case),
            (_, None) => Ok(()),
        }
    }

    /// Checks that argument `index` of `item` has type `expected`, and returns the variable that
    /// contains its value. For `any`, that is a pointer to a new box.
    pub(super) fn convert_arg(
        &mut self,
        item: &Item,
        index: usize,
        expected: Type,
    ) -> Result<Name, Diagnostic> {
        if expected == Type::Any {
            let pointer = boxes::allocate_box(self.emitter);
            self.store_arg_in_box(item, index, pointer)?;
            return Ok(pointer);
        }
        let description = || format!("`{}`", format_type(expected));
        self.report_certain_mismatch(item, index, |ty| ty == expected, description)?;
        self.dispatch_on_arg(item, index, &mut |this, ty, _| {
            if ty == expected {
                return Ok(());
            }
            let message = this.format_mismatch(item, index, ty, &description());
            if ty.element().is_some() && expected.element().is_some() {
                // brili accepts any pointer here, so a run-time error would be wrong.
                let error = Diagnostic::for_limit(item.span, message);
                return Err(error.with_help("conversions between pointer types are not supported"));
            }
            this.emitter.emit_runtime_error(&message);
            Ok(())
        })?;
        Ok(self.get_variant(self.body.args(item)[index], expected).name)
    }

    /// Reports argument `index` of `item` if no type that it may have satisfies `is_valid`. That is
    /// an error if every run executes `item`, and otherwise a warning.
    pub(super) fn report_certain_mismatch(
        &mut self,
        item: &Item,
        index: usize,
        is_valid: impl Fn(Type) -> bool,
        describe_expected: impl Fn() -> String,
    ) -> EmitResult {
        let types = &self.inferred.get_arg(item, index).types;
        if types.is_empty() || types.iter().copied().any(is_valid) {
            return Ok(());
        }
        let message = self.format_mismatch(item, index, types[0], &describe_expected());
        let error = Diagnostic::new(item.span, message);
        if self.is_at_program_start {
            return Err(error);
        }
        let warning = make_warning(error, self.function.name, self.emitter.symbols);
        self.emitter.origin.warnings.push(warning);
        Ok(())
    }

    pub(super) fn format_mismatch(
        &self,
        item: &Item,
        index: usize,
        found: Type,
        expected: &str,
    ) -> String {
        let format_name = |name| self.emitter.symbols.format_name(name);
        let operand = match item.kind {
            ItemKind::Compute(opcode) => format!("argument {} of `{}`", index + 1, opcode.name),
            ItemKind::Call(callee) => {
                format!("argument {} of `@{}`", index + 1, format_name(callee))
            }
            ItemKind::Return => format!("the result of `@{}`", format_name(self.function.name)),
            _ => "the condition".to_owned(),
        };
        let name = format_name(self.body.args(item)[index]);
        format!("`{name}` is `{}`, but {operand} must be {expected}", format_type(found))
    }
}
