//! The representation of `any` in memory: a box of two `int` cells, the tag of a scalar type and
//! then the value's bits. A `ptr<any>` is a `ptr<int>` into an array of boxes. A parameter or result
//! of type `any` is a pointer to a new box, which the receiver frees.

use imp_ir::{Name, Type};

use crate::bril::desugar::emitter::{Emitter, select_opcode};

const CELLS_PER_BOX: i64 = 2;

/// Returns the static type that represents values of type `ty`.
pub(super) fn erase_type(ty: Type) -> Type {
    match ty.element() {
        _ if ty == Type::Any => get_box_pointer_type(),
        Some(Type::Any) => get_box_pointer_type(),
        Some(element) => erase_type(element).pointer().expect("erasure keeps the nesting depth"),
        None => ty,
    }
}

fn get_box_pointer_type() -> Type {
    Type::I64.pointer().expect("every scalar type has a pointer type")
}

/// Returns the number of cells in `box_count` boxes. A count that is too large for any allocation
/// stays so, and does not wrap around.
pub(super) fn scale_box_count(box_count: Name, emitter: &mut Emitter) -> Name {
    let factor = emitter.emit_integer(CELLS_PER_BOX);
    let cell_count = emitter.generate_temporary(Type::I64);
    emitter.emit_implicit(select_opcode("mul"), Some(cell_count), &[box_count, factor]);
    let quotient = emitter.emit_operation("div", Type::I64, &[cell_count.name, factor]);
    let is_exact = emitter.emit_operation("eq", Type::Bool, &[quotient, box_count]);
    let overflows = emitter.emit_operation("not", Type::Bool, &[is_exact]);
    let done_label = emitter.emit_branch(overflows);
    emitter.emit_implicit(select_opcode("id"), Some(cell_count), &[box_count]);
    emitter.emit_label(done_label);
    cell_count.name
}

pub(super) fn allocate_box(emitter: &mut Emitter) -> Name {
    let cell_count = emitter.emit_integer(CELLS_PER_BOX);
    emitter.emit_operation("alloc", get_box_pointer_type(), &[cell_count])
}

fn emit_payload_address(pointer: Name, emitter: &mut Emitter) -> Name {
    let offset = emitter.emit_integer(1);
    emitter.emit_operation("ptradd", get_box_pointer_type(), &[pointer, offset])
}

/// Stores `tag`, and the bits of `value`, which has the scalar type `ty`, in the box at `pointer`.
pub(super) fn store_box(pointer: Name, tag: i64, value: Name, ty: Type, emitter: &mut Emitter) {
    let payload = match ty {
        Type::F64 => emitter.emit_operation("float2bits", Type::I64, &[value]),
        Type::Char => emitter.emit_operation("char2int", Type::I64, &[value]),
        Type::Bool => {
            let payload = emitter.emit_integer(0);
            let done_label = emitter.emit_branch(value);
            emitter.assign_integer(payload, 1);
            emitter.emit_label(done_label);
            payload
        }
        _ => value,
    };
    let tag = emitter.emit_integer(tag);
    emitter.emit_implicit(select_opcode("store"), None, &[pointer, tag]);
    let address = emit_payload_address(pointer, emitter);
    emitter.emit_implicit(select_opcode("store"), None, &[address, payload]);
}

/// Returns the tag and the payload of the box at `pointer`.
pub(super) fn load_box(pointer: Name, emitter: &mut Emitter) -> (Name, Name) {
    let tag = emitter.emit_operation("load", Type::I64, &[pointer]);
    let address = emit_payload_address(pointer, emitter);
    (tag, emitter.emit_operation("load", Type::I64, &[address]))
}

/// Returns the value of the scalar type `ty` whose bits are `payload`.
pub(super) fn decode_payload(payload: Name, ty: Type, emitter: &mut Emitter) -> Name {
    match ty {
        Type::F64 => emitter.emit_operation("bits2float", ty, &[payload]),
        Type::Char => emitter.emit_operation("int2char", ty, &[payload]),
        Type::Bool => emitter.emit_comparison("eq", payload, 1),
        _ => payload,
    }
}
