//! The table of Bril opcodes that map to one IR operation each, with their type signatures.
//!
//! Bril's signatures are narrower than the IR's: `eq` and `ceq` are both [`Op::Eq`]. The reader
//! type-checks against this table, and the writer selects an entry by the first operand's type.

use std::mem::discriminant;

use imp_ir::{Op, Type};

/// A pattern for the type of an operand or result, over one type variable `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TypePattern {
    Exact(Type),
    T,
    PtrToT,
}

/// A Bril opcode, its IR operation and its signature.
#[derive(Debug)]
pub(super) struct Opcode {
    pub name: &'static str,
    pub op: Op,
    /// `None` if the opcode is variadic and accepts operands of any type.
    pub operands: Option<&'static [TypePattern]>,
    pub result: Option<TypePattern>,
}

const INT: TypePattern = TypePattern::Exact(Type::I64);
const BOOL: TypePattern = TypePattern::Exact(Type::Bool);
const FLOAT: TypePattern = TypePattern::Exact(Type::F64);
const CHAR: TypePattern = TypePattern::Exact(Type::Char);

const fn make_value_op(
    name: &'static str,
    op: Op,
    operands: &'static [TypePattern],
    result: TypePattern,
) -> Opcode {
    Opcode { name, op, operands: Some(operands), result: Some(result) }
}

const fn make_effect_op(
    name: &'static str,
    op: Op,
    operands: Option<&'static [TypePattern]>,
) -> Opcode {
    Opcode { name, op, operands, result: None }
}

/// Searched linearly, so the most frequent opcodes come first.
#[rustfmt::skip]
pub(super) static OPCODES: &[Opcode] = &[
    make_value_op("id",         Op::Copy,        &[TypePattern::T], TypePattern::T),
    make_value_op("add",        Op::Add,         &[INT, INT], INT),
    make_value_op("sub",        Op::Sub,         &[INT, INT], INT),
    make_value_op("mul",        Op::Mul,         &[INT, INT], INT),
    make_value_op("div",        Op::Div,         &[INT, INT], INT),
    make_value_op("eq",         Op::Eq,          &[INT, INT], BOOL),
    make_value_op("lt",         Op::Lt,          &[INT, INT], BOOL),
    make_value_op("le",         Op::Le,          &[INT, INT], BOOL),
    make_value_op("gt",         Op::Gt,          &[INT, INT], BOOL),
    make_value_op("ge",         Op::Ge,          &[INT, INT], BOOL),
    make_value_op("not",        Op::Not,         &[BOOL], BOOL),
    make_value_op("and",        Op::And,         &[BOOL, BOOL], BOOL),
    make_value_op("or",         Op::Or,          &[BOOL, BOOL], BOOL),
    make_effect_op("print",     Op::Print,       None),
    make_effect_op("nop",       Op::Nop,         Some(&[])),

    make_value_op("ptradd",     Op::PtrAdd,      &[TypePattern::PtrToT, INT], TypePattern::PtrToT),
    make_value_op("load",       Op::Load,        &[TypePattern::PtrToT], TypePattern::T),
    make_effect_op("store",     Op::Store,       Some(&[TypePattern::PtrToT, TypePattern::T])),
    make_value_op("alloc",      Op::Alloc,       &[INT], TypePattern::PtrToT),
    make_effect_op("free",      Op::Free,        Some(&[TypePattern::PtrToT])),

    make_value_op("fadd",       Op::FAdd,        &[FLOAT, FLOAT], FLOAT),
    make_value_op("fsub",       Op::FSub,        &[FLOAT, FLOAT], FLOAT),
    make_value_op("fmul",       Op::FMul,        &[FLOAT, FLOAT], FLOAT),
    make_value_op("fdiv",       Op::FDiv,        &[FLOAT, FLOAT], FLOAT),
    make_value_op("feq",        Op::FEq,         &[FLOAT, FLOAT], BOOL),
    make_value_op("flt",        Op::FLt,         &[FLOAT, FLOAT], BOOL),
    make_value_op("fle",        Op::FLe,         &[FLOAT, FLOAT], BOOL),
    make_value_op("fgt",        Op::FGt,         &[FLOAT, FLOAT], BOOL),
    make_value_op("fge",        Op::FGe,         &[FLOAT, FLOAT], BOOL),

    make_value_op("ceq",        Op::Eq,          &[CHAR, CHAR], BOOL),
    make_value_op("clt",        Op::Lt,          &[CHAR, CHAR], BOOL),
    make_value_op("cle",        Op::Le,          &[CHAR, CHAR], BOOL),
    make_value_op("cgt",        Op::Gt,          &[CHAR, CHAR], BOOL),
    make_value_op("cge",        Op::Ge,          &[CHAR, CHAR], BOOL),
    make_value_op("char2int",   Op::CharToInt,   &[CHAR], INT),
    make_value_op("int2char",   Op::IntToChar,   &[INT], CHAR),

    make_value_op("float2bits", Op::FloatToBits, &[FLOAT], INT),
    make_value_op("bits2float", Op::BitsToFloat, &[INT], FLOAT),
    make_value_op("undef",      Op::Undef,       &[], TypePattern::T),
];

/// The opcodes that have their own kind of AST item instead of an entry in [`OPCODES`], each with
/// whether it can have a result.
#[rustfmt::skip]
pub(super) const SPECIAL_OPCODES: [(&str, bool); 11] = [
    ("const", true), ("call", true), ("get", true), ("phi", true),
    ("jmp", false), ("br", false), ("ret", false), ("set", false),
    ("speculate", false), ("guard", false), ("commit", false),
];

/// Returns whether an instruction with the opcode `name` assigns its `dest`. brili ignores that field
/// on the others.
pub fn opcode_has_result(name: &str) -> bool {
    SPECIAL_OPCODES.contains(&(name, true))
        || Opcode::find_by_name(name).is_some_and(|opcode| opcode.result.is_some())
}

impl Opcode {
    pub fn find_by_name(name: &str) -> Option<&'static Opcode> {
        // Comparing the first byte eliminates most entries without a full string comparison.
        let first_byte = name.as_bytes().first();
        OPCODES
            .iter()
            .find(|opcode| opcode.name.as_bytes().first() == first_byte && opcode.name == name)
    }

    /// Returns the opcode that implements `op` for a first operand of type `first_type`.
    pub fn find_by_op(op: Op, first_type: Option<Type>) -> Option<&'static Opcode> {
        // No operation in the table has a payload.
        let mut candidates =
            OPCODES.iter().filter(|opcode| discriminant(&opcode.op) == discriminant(&op));
        candidates.find(|opcode| match opcode.operands {
            Some(&[TypePattern::Exact(ty), ..]) => first_type == Some(ty),
            _ => true,
        })
    }
}
