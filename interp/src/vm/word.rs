//! The 64-bit value representation. Types are static, so only `int` and `any` need a tag.
//!
//! | Type | Representation |
//! |---|---|
//! | `i64`, `f64`, `bool`, `char` | the raw bits |
//! | *small* `int` (at most 63 bits) | the value shifted left by one |
//! | *big* `int` | a handle in the high half, and 1 in the low half |
//! | array | a handle in the high half |
//! | pointer | a handle in the high half, and a signed offset in the low half |
//!
//! Handle 0 is the empty array and the null pointer, so the word 0 is the zero value of every type
//! except `any`.
//!
//! A value of type `any` stores its [`Class`] in the word, so a type test needs no memory access:
//!
//! | Tagged value | High half | Low half |
//! |---|---|---|
//! | `int` | as for an untagged `int` | even, or [`Class::BIG_INT`] |
//! | `null`, `bool` | 0, or 1 for `true` | [`Class::NULL`], [`Class::BOOL`] |
//! | array | its handle | the class of its type and brand |
//! | record | the index of its first [slot](super::heap::records) | the class of its shape |
//! | closure | the index of its first slot | the class of its function and capture count |

use cranelift_entity::EntityRef;
use imp_ir::{Const, IBig, Type};

pub(super) type Word = u64;

/// The sentinel that marks uninitialised memory.
///
/// A program can also store this unlikely value, so the heap records the elements where it did.
/// The sentinel fits in a sign-extended 32-bit machine immediate.
pub(super) const UNINIT_SENTINEL: Word = -0x6b1a_9c5d_i64 as Word;

/// The tagged `null`.
pub(super) const NULL: Word = Class::NULL.to_word(0);

/// The dynamic type of a tagged value, stored in the low half of its word.
///
/// Bit 0 is set, bit 1 is set for closures, and the remaining bits index the
/// [class table](super::classes).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Class(pub u32);

impl Class {
    pub const BIG_INT: Class = Class::new(0, false);
    pub const NULL: Class = Class::new(1, false);
    pub const BOOL: Class = Class::new(2, false);
    /// A tagged word is a closure if and only if both of these bits are set.
    pub const CLOSURE_MASK: Word = 0b11;

    pub const fn new(index: usize, is_closure: bool) -> Class {
        Class((index as u32) << 2 | (is_closure as u32) << 1 | 1)
    }

    /// Returns the low half of `word`. For a small integer it is even, and so equals no class.
    #[inline(always)]
    pub fn from_word(word: Word) -> Class {
        Class(word as u32)
    }

    /// Returns the tagged word of this class with `payload` in its high half.
    #[inline(always)]
    pub const fn to_word(self, payload: usize) -> Word {
        (payload as Word) << 32 | self.0 as Word
    }

    /// Returns the index of this class in the class table.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize >> 2
    }
}

/// Returns the initial value of a global or an array element of type `ty`.
pub(super) fn encode_zero(ty: Type) -> Word {
    if ty == Type::Any { NULL } else { 0 }
}

/// Returns whether the tagged word `value` is an integer.
#[inline(always)]
pub(super) fn is_int(value: Word) -> bool {
    !is_big_int(value) || Class::from_word(value) == Class::BIG_INT
}

#[inline(always)]
pub(super) fn is_big_int(int: Word) -> bool {
    int & 1 == 1
}

/// Returns `None` if `value` does not fit in 63 bits.
#[inline(always)]
pub(super) fn encode_small_int(value: i64) -> Option<Word> {
    value.checked_mul(2).map(|shifted| shifted as Word)
}

#[inline(always)]
pub(super) fn decode_small_int(int: Word) -> i64 {
    int as i64 >> 1
}

pub(super) fn encode_big_int(handle: usize) -> Word {
    encode_reference(handle, 1)
}

#[inline(always)]
pub(super) fn encode_reference(handle: usize, offset: i32) -> Word {
    (handle as Word) << 32 | Word::from(offset as u32)
}

/// Returns the high half of `word`: a heap handle, or the payload of a tagged value.
#[inline(always)]
pub(super) fn extract_payload(word: Word) -> usize {
    (word >> 32) as usize
}

#[inline(always)]
pub(super) fn extract_offset(pointer: Word) -> i32 {
    pointer as i32
}

/// Encodes `number` as a small integer, or returns `None` if it must be heap-allocated.
#[inline(always)]
pub(super) fn try_encode_int(number: &IBig) -> Option<Word> {
    match number.as_sign_words() {
        (_, [_, _, _, ..]) => None,
        _ => encode_small_int(number.try_into().ok()?),
    }
}

/// Encodes `value`. If it is an integer that must be heap-allocated, returns it as the error.
#[inline]
pub(super) fn encode_const(value: &Const) -> Result<Word, &IBig> {
    Ok(match *value {
        Const::Int(ref number) => try_encode_int(number).ok_or(number)?,
        Const::I64(value) => value as Word,
        Const::F64(bits) => bits,
        Const::Bool(value) => value.into(),
        Const::Char(value) => value.into(),
        Const::Text(symbol) => symbol.index() as Word,
        Const::Null(ty) => encode_zero(ty),
    })
}

/// The states of the initialisation flag of a maybe-uninitialised variable. They are ordered, so
/// that each check is one comparison.
pub(super) mod init_flag {
    use super::Word;

    pub const UNASSIGNED: Word = 0;
    pub const UNDEF: Word = 1;
    pub const ASSIGNED: Word = 2;
}
