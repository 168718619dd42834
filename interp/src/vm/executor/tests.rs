//! Runs every handler in a loop on a small native stack, which overflows if the handler's dispatch
//! is not compiled to a tail call.

use imp_ir::{FuncId, Module, Span, Symbol, Type};

use super::variant::{A, I, OpcodeVariant, R};
use super::*;
use crate::Limits;
use crate::meter::Meter;
use crate::vm::classes::{ClassKind, ClassTable, ClosureEntry};
use crate::vm::heap::{AllocationSite, Object};
use crate::vm::operations::Opcode;
use crate::vm::word::{self, Class};

const ITERATION_COUNT: usize = 5_000;

/// The classes that [`create_heap`] adds to the three predefined ones.
const RECORD_CLASS: Class = Class::new(3, false);
const ARRAY_CLASS: Class = Class::new(4, false);
const CLOSURE_CLASS: Class = Class::new(5, true);

/// The initial register values. The first three are valid operands for most operations.
const REGISTER_VALUES: [Word; 8] = [
    0,
    2,
    4,
    1 << 32,
    RECORD_CLASS.to_word(0),
    ARRAY_CLASS.to_word(1),
    CLOSURE_CLASS.to_word(0),
    Class::BOOL.to_word(1),
];
const ARRAY: Register = 3;
const RECORD: Register = 4;
const TAGGED_ARRAY: Register = 5;
const CLOSURE: Register = 6;
const BOOL: Register = 7;
const RESULT: Register = 8;

fn list_variants(opcode: Opcode) -> impl Iterator<Item = OpcodeVariant> {
    let modes = [(R, R), (R, A), (A, R), (R, I), (A, I)].into_iter();
    // A pointer that can be freed is never an immediate.
    let valid_modes = modes.filter(move |&(_, b)| opcode != Opcode::Free || b != I);
    valid_modes.map(move |(a, b)| OpcodeVariant { opcode, a, b })
}

/// Appends `variant` with operands that stay on the fast path. Its target is the next instruction.
fn emit_variant(builder: &mut BytecodeBuilder, variant: OpcodeVariant, [a, b]: [Register; 2]) {
    use Opcode::*;
    let (a, b, c) = match variant.opcode {
        Index | Load => (ARRAY, b, RESULT),
        Length => (a, ARRAY, RESULT),
        SetIndex | SetIndexReversed | Store | StoreReversed => (a, b, ARRAY),
        UntagBool => (a, BOOL, RESULT),
        UntagArray => (TAGGED_ARRAY, TAGGED_ARRAY, RESULT),
        Field | FieldUncached => (RECORD, RECORD, RESULT),
        With | LoadCapture => (RECORD, b, RESULT),
        Apply | TailApply => (CLOSURE, 0, RESULT),
        Free => {
            builder.push(Alloc, OperandSource::UNUSED, OperandSource::Immediate(1), RESULT);
            (a, RESULT, RESULT)
        }
        _ => (a, b, RESULT),
    };
    let to_source = |mode, register| match mode {
        R => OperandSource::Register(register),
        A => OperandSource::Accumulator(register),
        _ => OperandSource::Immediate(REGISTER_VALUES[register as usize]),
    };
    let pc = builder.next_pc();
    builder.push(variant.opcode, to_source(variant.a, a), to_source(variant.b, b), c);
    builder.set_target(pc, pc + 1);
    let extra = match variant.opcode {
        DivConst | RemConst | IntDivConst | IntRemConst => 1,
        MakeOne | MakeTwo => RECORD_CLASS.0 as i32,
        _ => 0,
    };
    builder.set_extra(pc, extra);
}

/// Returns a heap with the objects that [`REGISTER_VALUES`] refers to, and enough free space for
/// two allocations per iteration.
fn create_heap(closure_pc: usize) -> Heap {
    let mut classes = ClassTable::new(&Module::default());
    let field = Symbol::from_u32(0);
    classes.intern(ClassKind::Record([field, Symbol::from_u32(1)].into()));
    classes.intern(ClassKind::Array(Type::Int, field));
    classes.intern(ClassKind::Closure { func: FuncId::from_u32(0), capture_count: 0 });
    classes.set_closure_entry(CLOSURE_CLASS, ClosureEntry { arity: 0, pc: closure_pc });
    let sites = [AllocationSite { element_type: Type::Int, span: Span::default() }];
    let mut heap = Heap::new(&[], classes, sites.into());
    let meter = &mut Meter::new(&Limits::default());
    let free_bytes = 200 * ITERATION_COUNT;
    heap.reserve_bytes(free_bytes, usize::MAX / 2, [&[], &[]], meter).unwrap();
    // The first record becomes garbage, which leaves a large hole for bump allocation.
    for slot_count in [4 * ITERATION_COUNT, 2] {
        let slots = vec![0; slot_count];
        heap.allocate_record(RECORD_CLASS, &slots, free_bytes, [&[], &[]], meter).unwrap();
    }
    let handle = heap.insert(Object::Array { element_type: Type::Int }, 16, 2);
    assert_eq!(handle, word::extract_payload(REGISTER_VALUES[ARRAY as usize]));
    heap
}

/// Calls a function consisting of `variants` in a loop. Returns whether the loop ran out of fuel,
/// which means that no instruction took the slow path.
fn run_variants(
    variants: &[OpcodeVariant],
    is_fused: bool,
    operands: [Register; 2],
    accumulator: Word,
) -> bool {
    const UNUSED: OperandSource = OperandSource::UNUSED;
    let mut builder = BytecodeBuilder::default();
    builder.push(Opcode::Call, UNUSED, UNUSED, 0);
    builder.push(Opcode::Goto, UNUSED, UNUSED, 0);
    builder.set_target(0, 2);
    builder.set_target(1, 0);
    builder.set_extra(1, 1);
    for (register, value) in (0..).zip(REGISTER_VALUES.into_iter().chain([accumulator])) {
        builder.push(Opcode::Move, UNUSED, OperandSource::Immediate(value), register);
    }
    // `CountBlock` is in no superinstruction, so the first variant starts a handler.
    builder.push(Opcode::CountBlock, UNUSED, UNUSED, 0);
    for &variant in variants {
        emit_variant(&mut builder, variant, operands);
    }
    if is_fused {
        builder.mark_last_pair_fusable();
    }
    // The epilogue is also the callee of any call in `variants`.
    let epilogue_pc = builder.next_pc();
    builder.push(Opcode::CountBlock, UNUSED, UNUSED, 0);
    builder.push(Opcode::Return, UNUSED, UNUSED, 0);

    let bytecode = builder.verify();
    let heap = create_heap(epilogue_pc);
    let storage = Storage { heap, globals: vec![0; 5], block_counts: Vec::new() };
    let mut executor = Executor::new(&bytecode, 0, &[], ITERATION_COUNT as i64, 9, storage);
    executor.grow_stack(64);
    executor.run();
    executor.fuel() < 0
}

/// Runs `variants` on operands that make each comparison both true and false, and asserts that at
/// least one run stays on the fast path.
fn check_variants(variants: &[OpcodeVariant], is_fused: bool) {
    let integer_cases = [([1, 2], 2), ([2, 1], 4), ([1, 1], 2), ([0, 0], 0)];
    let results = integer_cases
        .map(|(operands, accumulator)| run_variants(variants, is_fused, operands, accumulator));
    let mut references = REGISTER_VALUES[ARRAY as usize..].iter();
    assert!(
        results.contains(&true)
            || references.any(|&reference| run_variants(variants, is_fused, [1, 1], reference)),
        "{variants:?} always took the slow path"
    );
}

fn check_all_handlers() {
    for &opcode in Opcode::ALL.iter().filter(|&&opcode| opcode != Opcode::CallRuntime) {
        for variant in list_variants(opcode) {
            check_variants(&[variant], false);
        }
    }
    for table in superinstructions::TABLES {
        for &first in table.rows.variants {
            for &second in table.columns.variants {
                check_variants(&[first, second], table.is_fused);
            }
        }
    }
}

#[test]
fn handlers_run_in_constant_stack_space() {
    let thread = std::thread::Builder::new().stack_size(32 << 10);
    thread.spawn(check_all_handlers).unwrap().join().unwrap();
}
