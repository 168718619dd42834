//! The instruction set, and the fast path of each opcode.
//!
//! All of this code is inlined into handlers. It must not panic or let the address of a local
//! escape, either of which can prevent the tail call to the next handler.
//!
//! A unary operation takes its operand in `b`, which may be an immediate. `Int…` opcodes operate on
//! small integers and take the slow path for big ones. `If…` and `Unless…` opcodes are fused
//! compare-and-branch instructions. `…Reversed` opcodes swap the roles of `a` and `b`, since only
//! `b` can be an immediate.

use imp_ir::{Op, Symbol, arith};

use self::Action::{Assign, Jump, Next};
use super::division::{divide_by_power_of_two, divide_by_reciprocal};
use super::heap::Heap;
use super::word::{self, Class, UNINIT_SENTINEL, Word};

/// The fast path of an opcode. It is inlined into one handler per combination of operand modes.
pub(super) trait Operation {
    /// The accumulator from which operands may be read.
    const OPERAND_BANK: Bank;
    /// The accumulator that receives the result.
    const RESULT_BANK: Bank;

    /// Returns `None` to take the slow path, in which case `storage` must be unchanged.
    fn execute(operands: Operands, storage: &mut Storage) -> Option<Action>;
}

/// The operand values of an instruction. After inlining, unused operands are never loaded.
#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub a: Word,
    pub b: Word,
    pub c: Word,
    pub extra: i32,
    /// The number of frames that can be pushed before the call depth limit is reached.
    pub remaining_depth: usize,
}

/// A machine register bank, each of which has one accumulator.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bank {
    Word,
    Float,
}

/// The effect of an instruction on the registers and on control flow.
#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Writes the value to register `c` and to an accumulator, and falls through.
    Assign(Word),
    /// Falls through.
    Next,
    /// Charges the instruction's fuel cost and jumps to its target.
    Jump,
    /// Pushes a frame above register `c`, with these first two arguments, and jumps.
    Call((Word, Option<Word>)),
    /// Like `Call`, with the closure as the first argument and this pc as the target.
    Apply(Word, usize),
    /// Assigns the closure, charges the instruction's fuel cost and jumps to this pc.
    TailApply(Word, usize),
    /// Charges the instruction's fuel cost, pops the frame and assigns the value to register `c` of
    /// the call instruction.
    Return(Word),
}

/// The program state that is not in registers.
pub(super) struct Storage {
    pub heap: Heap,
    pub globals: Vec<Word>,
    /// The block execution counts. Empty if profiling is disabled.
    pub block_counts: Vec<u64>,
}

/// Maps a run-time [`Opcode`] to code that is generic over its [`Operation`] type.
pub(super) trait OperationVisitor {
    type Output;

    fn visit<O: Operation>(self) -> Self::Output;
}

/// Defines each `Name = body` as an [`Opcode`] variant and as a type that implements [`Operation`]
/// with that body. Each group starts with its operand bank and its result bank.
macro_rules! operations {
    (|$a:ident, $b:ident, $c:ident, $extra:ident, $remaining_depth:ident, $storage:ident| $(
        $operand_bank:ident -> $result_bank:ident { $($(#[$doc:meta])* $name:ident = $body:expr;)* }
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Opcode { $($($name,)*)* }

        impl Opcode {
            pub const ALL: &[Opcode] = &[$($(Opcode::$name,)*)*];

            pub fn operand_bank(self) -> Bank {
                match self { $($(Opcode::$name => Bank::$operand_bank,)*)* }
            }

            pub fn result_bank(self) -> Bank {
                match self { $($(Opcode::$name => Bank::$result_bank,)*)* }
            }

            pub fn visit<V: OperationVisitor>(self, visitor: V) -> V::Output {
                match self { $($(Opcode::$name => visitor.visit::<$name>(),)*)* }
            }
        }

        $($(
            $(#[$doc])*
            pub(super) struct $name;

            impl Operation for $name {
                const OPERAND_BANK: Bank = Bank::$operand_bank;
                const RESULT_BANK: Bank = Bank::$result_bank;

                #[inline(always)]
                #[allow(unused_variables, reason = "no operation uses every operand")]
                fn execute(operands: Operands, $storage: &mut Storage) -> Option<Action> {
                    let Operands {
                        a: $a, b: $b, c: $c, extra: $extra, remaining_depth: $remaining_depth
                    } = operands;
                    $body
                }
            }
        )*)*
    };
}

operations! {
    |a, b, c, extra, remaining_depth, storage|

    Word -> Word {
        Move = Some(Assign(b));
        Goto = Some(Jump);
        /// Always takes the slow path.
        CallRuntime = None;
        Call = Some(Action::Call((a, None)));
        /// A call with two or more arguments.
        CallTwo = Some(Action::Call((a, Some(b))));
        Return = Some(Action::Return(b));
        /// Jumps if pushing `b` more frames would exceed the call depth limit.
        IfNearDepthLimit = jump_if((remaining_depth as Word) < b);
        /// `assert(b)` or `assume(b)`.
        Guard = continue_if(b != 0);
        /// Checks that the initialisation flag `a` is at least `b`.
        CheckInitFlag = continue_if(a >= b);
        /// Increments block counter `b`, if profiling is enabled.
        CountBlock = {
            if let Some(count) = storage.block_counts.get_mut(b as usize) {
                *count += 1;
            }
            Some(Next)
        };
        /// Reads the global with index `b`.
        GetGlobal = Some(Assign(*storage.globals.get(b as usize)?));
        /// Writes `a` to the global with index `b`.
        SetGlobal = {
            *storage.globals.get_mut(b as usize)? = a;
            Some(Next)
        };

        Add = evaluate_i64(Op::Add, a, b);
        Sub = evaluate_i64(Op::Sub, a, b);
        SubReversed = evaluate_i64(Op::Sub, b, a);
        Mul = evaluate_i64(Op::Mul, a, b);
        Div = evaluate_i64(Op::Div, a, b);
        Rem = evaluate_i64(Op::Rem, a, b);
        /// Divides `a` by the constant `extra`, whose reciprocal is `b`.
        DivConst = assign_i64(divide_by_reciprocal(Op::Div, a as i64, extra as u32, b)?);
        RemConst = assign_i64(divide_by_reciprocal(Op::Rem, a as i64, extra as u32, b)?);
        /// Divides `a` by `1 << extra`, which is `b + 1`.
        DivPow2 = assign_i64(divide_by_power_of_two(Op::Div, a as i64, extra as u32, b));
        RemPow2 = assign_i64(divide_by_power_of_two(Op::Rem, a as i64, extra as u32, b));

        IntAdd = evaluate_int(Op::Add, a, b);
        IntSub = evaluate_int(Op::Sub, a, b);
        IntSubReversed = evaluate_int(Op::Sub, b, a);
        IntMul = evaluate_int(Op::Mul, a, b);
        IntDiv = evaluate_int(Op::Div, a, b);
        IntRem = evaluate_int(Op::Rem, a, b);
        IntDivConst = assign_int(divide_by_reciprocal(Op::Div, decode_int(a)?, extra as u32, b)?);
        IntRemConst = assign_int(divide_by_reciprocal(Op::Rem, decode_int(a)?, extra as u32, b)?);
        IntDivPow2 = assign_int(divide_by_power_of_two(Op::Div, decode_int(a)?, extra as u32, b));
        IntRemPow2 = assign_int(divide_by_power_of_two(Op::Rem, decode_int(a)?, extra as u32, b));

        Eq = assign_bool(compare_words(Op::Eq, a, b));
        Ne = assign_bool(compare_words(Op::Ne, a, b));
        Lt = assign_bool(compare_words(Op::Lt, a, b));
        Ge = assign_bool(compare_words(Op::Ge, a, b));
        IfEq = jump_if(compare_words(Op::Eq, a, b));
        IfNe = jump_if(compare_words(Op::Ne, a, b));
        IfLt = jump_if(compare_words(Op::Lt, a, b));
        IfGe = jump_if(compare_words(Op::Ge, a, b));
        IntEq = assign_bool(compare_ints(Op::Eq, a, b)?);
        IntNe = assign_bool(compare_ints(Op::Ne, a, b)?);
        IntLt = assign_bool(compare_ints(Op::Lt, a, b)?);
        IntGe = assign_bool(compare_ints(Op::Ge, a, b)?);
        IntIfEq = jump_if(compare_ints(Op::Eq, a, b)?);
        IntIfNe = jump_if(compare_ints(Op::Ne, a, b)?);
        IntIfLt = jump_if(compare_ints(Op::Lt, a, b)?);
        IntIfGe = jump_if(compare_ints(Op::Ge, a, b)?);

        And = Some(Assign(a & b));
        Or = Some(Assign(a | b));
        IfBoth = jump_if(a & b != 0);
        IfEither = jump_if(a | b != 0);
        UnlessBoth = jump_if(a & b == 0);
        UnlessEither = jump_if(a | b == 0);

        IntToChar = Some(Assign(arith::int_to_char(b as i64).ok()?.into()));

        CanonicalizeNan = Some(Assign(arith::canonicalize_nan(f64::from_bits(b)).to_bits()));

        /// Creates an array of length `b` at allocation site `extra`.
        NewArray = Some(Assign(storage.heap.try_new_array(extra as usize, decode_index(b))?));
        Length = assign_int(storage.heap.elements(b)?.len() as i64);
        Index = Some(Assign(*storage.heap.elements(a)?.get(decode_index(b))?));
        /// `c[a] = b`
        SetIndex = set_element(storage, c, a, b);
        /// `c[b] = a`
        SetIndexReversed = set_element(storage, c, b, a);

        /// Allocates `b` elements at allocation site `extra`.
        Alloc = Some(Assign(storage.heap.try_alloc(extra as usize, b as i64)?));
        Free = continue_if(storage.heap.try_free(b));
        /// Loads from pointer `a` plus offset `b`. A freed allocation has length 0, so the bounds
        /// check also detects a use after free.
        Load = {
            let value = *storage.heap.elements(a)?.get(compute_element_index(a, b)?)?;
            (value != UNINIT_SENTINEL).then_some(Assign(value))
        };
        /// Stores `b` at pointer `c` plus offset `a`.
        Store = store_element(storage, c, a, b);
        /// Stores `a` at pointer `c` plus offset `b`.
        StoreReversed = store_element(storage, c, b, a);
        PtrAdd = {
            let offset = i64::from(word::extract_offset(a)).wrapping_add(b as i64).try_into().ok()?;
            Some(Assign(word::encode_reference(word::extract_payload(a), offset)))
        };
    }

    Word -> Word {
        TagBool = Some(Assign(Class::BOOL.to_word(b as usize)));
        IsInt = assign_bool(word::is_int(b));
        UntagInt = word::is_int(b).then_some(Assign(b));
        UntagBool = {
            (Class::from_word(b) == Class::BOOL).then_some(Assign(word::extract_payload(b) as Word))
        };
        /// Untags `a`, which must have the same array type as class `b`.
        UntagArray = Some(Assign(storage.heap.records.untag_array(a, Class::from_word(b))?));
        /// Reads field `extra` of `a`. `b` is a static inline cache: the predicted class, with the
        /// field's slot index as its payload.
        Field = Some(Assign(if Class::from_word(a) == Class::from_word(b) {
            storage.heap.records.load_slot(a, word::extract_payload(b))?
        } else {
            storage.heap.records.load_field(a, decode_field(extra))?
        }));
        /// Reads field `extra` of `b`, with no predicted class.
        FieldUncached = Some(Assign(storage.heap.records.load_field(b, decode_field(extra))?));
        /// Copies record `a` with field `extra` set to `b`.
        With = Some(Assign(storage.heap.records.try_update(a, decode_field(extra), b)?));
        /// Initialises slots `extra` and `extra + 1` of the next object. If they do not fit, the
        /// `MakeTwo` that follows also fails, and the runtime creates the whole object.
        InitSlots = {
            storage.heap.records.init_slots(extra as u32 as usize, [a, b]);
            Some(Next)
        };
        /// Allocates an object of class `extra` whose last two slots are `a` and `b`.
        MakeTwo = Some(Assign(storage.heap.records.try_allocate(Class(extra as u32), [a, b])?));
        /// Allocates an object of class `extra` whose only slot is `b`.
        MakeOne = Some(Assign(storage.heap.records.try_allocate(Class(extra as u32), [b])?));
        /// Reads captured value `b` of closure `a`.
        LoadCapture = Some(Assign(storage.heap.records.load_slot(a, b as u32 as usize)?));
        /// Calls closure `a`, whose `b` arguments are already in the callee's registers.
        Apply = Some(Action::Apply(a, storage.heap.records.find_entry_pc(a, b as usize)?));
        TailApply = Some(Action::TailApply(a, storage.heap.records.find_entry_pc(a, b as usize)?));
    }

    Float -> Float {
        FAdd = evaluate_float(Op::FAdd, a, b);
        FSub = evaluate_float(Op::FSub, a, b);
        FSubReversed = evaluate_float(Op::FSub, b, a);
        FMul = evaluate_float(Op::FMul, a, b);
        FDiv = evaluate_float(Op::FDiv, a, b);
        FDivReversed = evaluate_float(Op::FDiv, b, a);
    }

    Float -> Word {
        FEq = assign_bool(compare_floats(Op::FEq, a, b));
        FLt = assign_bool(compare_floats(Op::FLt, a, b));
        FLe = assign_bool(compare_floats(Op::FLe, a, b));
        FGt = assign_bool(compare_floats(Op::FGt, a, b));
        FGe = assign_bool(compare_floats(Op::FGe, a, b));
        IfFEq = jump_if(compare_floats(Op::FEq, a, b));
        IfFLt = jump_if(compare_floats(Op::FLt, a, b));
        IfFLe = jump_if(compare_floats(Op::FLe, a, b));
        IfFGt = jump_if(compare_floats(Op::FGt, a, b));
        IfFGe = jump_if(compare_floats(Op::FGe, a, b));
        UnlessFEq = jump_if(!compare_floats(Op::FEq, a, b));
        UnlessFLt = jump_if(!compare_floats(Op::FLt, a, b));
        UnlessFLe = jump_if(!compare_floats(Op::FLe, a, b));
        UnlessFGt = jump_if(!compare_floats(Op::FGt, a, b));
        UnlessFGe = jump_if(!compare_floats(Op::FGe, a, b));
    }
}

#[inline(always)]
fn assign_bool(value: bool) -> Option<Action> {
    Some(Assign(value.into()))
}

#[inline(always)]
fn assign_i64(value: i64) -> Option<Action> {
    Some(Assign(value as Word))
}

/// Assigns `value` as a small integer. It must fit in 63 bits.
#[inline(always)]
fn assign_int(value: i64) -> Option<Action> {
    Some(Assign((value << 1) as Word))
}

#[inline(always)]
fn jump_if(condition: bool) -> Option<Action> {
    Some(if condition { Jump } else { Next })
}

/// Falls through if `condition` is true, and otherwise takes the slow path.
#[inline(always)]
fn continue_if(condition: bool) -> Option<Action> {
    condition.then_some(Next)
}

#[inline(always)]
fn evaluate_i64(op: Op, a: Word, b: Word) -> Option<Action> {
    assign_i64(arith::evaluate_wrapping(op, a as i64, b as i64).ok()?)
}

#[inline(always)]
fn evaluate_float(op: Op, a: Word, b: Word) -> Option<Action> {
    Some(Assign(arith::evaluate_float(op, f64::from_bits(a), f64::from_bits(b)).to_bits()))
}

/// Evaluates `a op b` directly on the small-integer encoding. Returns `None` for a big operand, on
/// overflow, and on division by zero.
#[inline(always)]
fn evaluate_int(op: Op, a: Word, b: Word) -> Option<Action> {
    if word::is_big_int(a | b) {
        return None;
    }
    let (shifted_a, shifted_b) = (a as i64, b as i64);
    let result = match op {
        Op::Add => shifted_a.checked_add(shifted_b)?,
        Op::Sub => shifted_a.checked_sub(shifted_b)?,
        Op::Mul => shifted_a.checked_mul(word::decode_small_int(b))?,
        // The factor of two cancels in a quotient and is preserved in a remainder.
        Op::Div => arith::evaluate_wrapping(op, shifted_a, shifted_b).ok()?.checked_mul(2)?,
        _ => arith::evaluate_wrapping(op, shifted_a, shifted_b).ok()?,
    };
    Some(Assign(result as Word))
}

/// Compares two `i64`s, characters or booleans.
#[inline(always)]
fn compare_words(op: Op, a: Word, b: Word) -> bool {
    arith::compare(op, a as i64, b as i64)
}

/// Compares two small integers without decoding them, since the encoding preserves order. Returns
/// `None` if either is big.
#[inline(always)]
fn compare_ints(op: Op, a: Word, b: Word) -> Option<bool> {
    if word::is_big_int(a | b) { None } else { Some(compare_words(op, a, b)) }
}

#[inline(always)]
fn compare_floats(op: Op, a: Word, b: Word) -> bool {
    arith::compare(op, f64::from_bits(a), f64::from_bits(b))
}

/// Returns the value of `int`, or `None` if it is big.
#[inline(always)]
fn decode_int(int: Word) -> Option<i64> {
    if word::is_big_int(int) { None } else { Some(word::decode_small_int(int)) }
}

/// Decodes an array index. The rotation maps a big or negative index to a value that fails every
/// bounds check.
#[inline(always)]
fn decode_index(index: Word) -> usize {
    usize::try_from(index.rotate_right(1)).unwrap_or(usize::MAX)
}

#[inline(always)]
fn decode_field(extra: i32) -> Symbol {
    Symbol::from_bits(extra as u32)
}

#[inline(always)]
fn set_element(storage: &mut Storage, array: Word, index: Word, value: Word) -> Option<Action> {
    *storage.heap.elements_mut(array)?.get_mut(decode_index(index))? = value;
    Some(Next)
}

/// Adds `offset` to the offset of `pointer`. A negative sum wraps to an index that fails every
/// bounds check.
#[inline(always)]
fn compute_element_index(pointer: Word, offset: Word) -> Option<usize> {
    offset.wrapping_add_signed(word::extract_offset(pointer).into()).try_into().ok()
}

#[inline(always)]
fn store_element(
    storage: &mut Storage,
    pointer: Word,
    offset: Word,
    value: Word,
) -> Option<Action> {
    let elements = storage.heap.elements_mut(pointer)?;
    let element = elements.get_mut(compute_element_index(pointer, offset)?)?;
    if value == UNINIT_SENTINEL {
        return None;
    }
    *element = value;
    Some(Next)
}
