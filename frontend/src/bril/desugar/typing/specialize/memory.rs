//! Specialises the memory operations, and moves values into and out of boxes.

use imp_ir::{Diagnostic, Name, Op, Type};

use super::{EmitResult, Specializer};
use crate::bril::ast::Item;
use crate::bril::desugar::emitter::select_opcode;
use crate::bril::desugar::typing::boxes;
use crate::bril::types::format_type;

impl Specializer<'_, '_> {
    pub(super) fn emit_alloc(&mut self, item: &Item) -> EmitResult {
        let ty = item.dest.expect("`alloc` has a destination").ty;
        let cell_count = self.convert_element_count(item, 0, ty)?;
        self.emit_assignment(item, item.kind, ty, &[cell_count]);
        Ok(())
    }

    /// Emits `op`, whose first argument is a pointer.
    pub(super) fn emit_pointer_operation(&mut self, item: &Item, op: Op) -> EmitResult {
        if self.inferred.get_arg(item, 0).types.is_empty() {
            self.emit_read_of_no_value(item, 0);
            return Ok(());
        }
        self.report_certain_mismatch(item, 0, |ty| ty.element().is_some(), || "a pointer".into())?;
        self.dispatch_on_arg(item, 0, &mut |this, ty, pointer| {
            match (op, ty.element()) {
                (_, None) => {
                    let message = this.format_mismatch(item, 0, ty, "a pointer");
                    this.emitter.emit_runtime_error(&message);
                }
                (Op::PtrAdd, _) => {
                    let offset = this.convert_element_count(item, 1, ty)?;
                    this.emit_assignment(item, item.kind, ty, &[pointer, offset]);
                }
                (Op::Load, Some(Type::Any)) => {
                    this.emitter.emit_for(item, select_opcode("nop"), None, &[]);
                    let dest = item.dest.expect("`load` has a destination");
                    let contents = boxes::load_box(pointer, this.emitter);
                    this.unpack_box(contents, dest.name, Type::Any)?;
                }
                (Op::Load, Some(element)) => {
                    this.emit_assignment(item, item.kind, element, &[pointer]);
                }
                (Op::Store, Some(Type::Any)) => {
                    this.emitter.emit_for(item, select_opcode("nop"), None, &[]);
                    this.store_arg_in_box(item, 1, pointer)?;
                }
                (Op::Store, Some(element)) => {
                    let value = this.convert_arg(item, 1, element)?;
                    this.emitter.emit_for(item, item.kind, None, &[pointer, value]);
                }
                _ => this.emitter.emit_for(item, item.kind, None, &[pointer]),
            }
            Ok(())
        })
    }

    /// Emits the failing read of argument `index` of `item`, which never has a value.
    fn emit_read_of_no_value(&mut self, item: &Item, index: usize) {
        let name = self.body.args(item)[index];
        let (ty, variant) = self.variables.get_first_variant(name, self.emitter);
        self.check_has_value(variant.name, ty);
        let message = format!("`{}` has no value", self.emitter.symbols.format_name(name));
        self.emitter.emit_runtime_error(&message);
    }

    /// Returns the number of cells for argument `index` of `item`, which is a number of elements
    /// behind a pointer of type `pointer_type`.
    fn convert_element_count(
        &mut self,
        item: &Item,
        index: usize,
        pointer_type: Type,
    ) -> Result<Name, Diagnostic> {
        let count = self.convert_arg(item, index, Type::I64)?;
        let has_boxes = pointer_type.element() == Some(Type::Any);
        Ok(if has_boxes { boxes::scale_box_count(count, self.emitter) } else { count })
    }

    /// Stores argument `index` of `item` in the box at `pointer`.
    pub(super) fn store_arg_in_box(
        &mut self,
        item: &Item,
        index: usize,
        pointer: Name,
    ) -> EmitResult {
        if self.inferred.get_arg(item, index).types.is_empty() {
            self.emit_read_of_no_value(item, index);
        }
        self.dispatch_on_arg(item, index, &mut |this, ty, value| {
            if ty.element().is_some() {
                let name = this.emitter.symbols.format_name(this.body.args(item)[index]);
                let message = format!(
                    "`{name}` is `{}`, and storing, passing or returning a pointer as `any` is not \
                     supported",
                    format_type(ty)
                );
                return Err(Diagnostic::for_limit(item.span, message));
            }
            boxes::store_box(pointer, this.variables.get_type_tag(ty), value, ty, this.emitter);
            Ok(())
        })
    }

    /// Moves the value in the box at `pointer` to `dest`, and frees the box. The value must have
    /// type `expected`.
    pub(super) fn receive_box(&mut self, pointer: Name, dest: Name, expected: Type) -> EmitResult {
        let contents = boxes::load_box(pointer, self.emitter);
        self.emitter.emit_implicit(select_opcode("free"), None, &[pointer]);
        self.unpack_box(contents, dest, expected)
    }

    fn unpack_box(
        &mut self,
        (tag, payload): (Name, Name),
        dest: Name,
        expected: Type,
    ) -> EmitResult {
        self.dispatch_on_tag(tag, &self.inferred.boxed.types, &mut |this, ty| {
            if expected != Type::Any && expected != ty {
                let [found, expected] = [ty, expected].map(format_type);
                let message = format!("the call returns `{found}`, not `{expected}`");
                this.emitter.emit_runtime_error(&message);
                return Ok(());
            }
            let value = boxes::decode_payload(payload, ty, this.emitter);
            let variant = this.get_variant(dest, ty);
            this.emitter.emit_implicit(select_opcode("id"), Some(variant), &[value]);
            this.assign_tag(dest, ty);
            Ok(())
        })
    }
}
