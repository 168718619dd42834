//! Instruction selection for arithmetic and comparisons.
//!
//! Operations and operand order are canonicalised, since each opcode variant costs a row of
//! superinstruction handlers.

use imp_ir::Op;

use crate::vm::division::compute_reciprocal;
use crate::vm::executor::OperandSource::{self, Accumulator, Immediate};
use crate::vm::operations::Bank;
use crate::vm::operations::Opcode::{self, *};
use crate::vm::word::{self, Word};

/// A bytecode instruction without its register `c`. If `a` is an immediate, the instruction must be
/// legalised before it is emitted.
#[derive(Clone, Copy)]
pub(super) struct SelectedInst {
    pub opcode: Opcode,
    pub a: OperandSource,
    pub b: OperandSource,
    pub extra: i32,
}

impl SelectedInst {
    pub const CALL_RUNTIME: Self = Self::unary(CallRuntime, OperandSource::UNUSED);
    pub const GOTO: Self = Self::unary(Goto, OperandSource::UNUSED);

    pub const fn new(opcode: Opcode, a: OperandSource, b: OperandSource) -> Self {
        SelectedInst { opcode, a, b, extra: 0 }
    }

    pub const fn unary(opcode: Opcode, b: OperandSource) -> Self {
        Self::new(opcode, OperandSource::UNUSED, b)
    }

    pub fn with_extra(self, extra: i32) -> Self {
        SelectedInst { extra, ..self }
    }

    /// Orders the operands of a commutative `opcode`: an immediate second, an accumulator first.
    fn commutative(opcode: Opcode, a: OperandSource, b: OperandSource) -> Self {
        match (a, b) {
            (Immediate(_), _) | (_, Accumulator(_)) => Self::new(opcode, b, a),
            _ => Self::new(opcode, a, b),
        }
    }

    /// Uses `opcode`, or `reversed` with swapped operands if `a` is an immediate.
    fn reversible(opcode: Opcode, reversed: Opcode, a: OperandSource, b: OperandSource) -> Self {
        if let Immediate(_) = a { Self::new(reversed, b, a) } else { Self::new(opcode, a, b) }
    }
}

/// Returns the bank from whose accumulator `op` can read its operands.
pub(super) fn get_operand_bank(op: Op) -> Bank {
    use Op::*;
    match op {
        FAdd | FSub | FMul | FDiv | FEq | FLt | FLe | FGt | FGe => Bank::Float,
        _ => Bank::Word,
    }
}

/// Selects the instruction that computes `a op b`, where `is_int` is whether `a` has type `int`.
/// Returns `None` if `op` has no fast path.
pub(super) fn select_binary(
    op: Op,
    is_int: bool,
    a: OperandSource,
    b: OperandSource,
) -> Option<SelectedInst> {
    let by_type = |i64_opcode, int_opcode| if is_int { int_opcode } else { i64_opcode };
    Some(match op {
        Op::Add => SelectedInst::commutative(by_type(Add, IntAdd), a, b),
        Op::Sub => match map_immediate(b, is_int, i64::checked_neg) {
            Some(negated) => SelectedInst::new(by_type(Add, IntAdd), a, negated),
            None if is_int => SelectedInst::reversible(IntSub, IntSubReversed, a, b),
            None => SelectedInst::reversible(Sub, SubReversed, a, b),
        },
        Op::Mul => SelectedInst::commutative(by_type(Mul, IntMul), a, b),
        Op::Div if is_int => select_division([IntDiv, IntDivConst, IntDivPow2], is_int, a, b),
        Op::Rem if is_int => select_division([IntRem, IntRemConst, IntRemPow2], is_int, a, b),
        Op::Div => select_division([Div, DivConst, DivPow2], is_int, a, b),
        Op::Rem => select_division([Rem, RemConst, RemPow2], is_int, a, b),
        Op::FAdd => SelectedInst::commutative(FAdd, a, b),
        Op::FSub => SelectedInst::reversible(FSub, FSubReversed, a, b),
        Op::FMul => SelectedInst::commutative(FMul, a, b),
        Op::FDiv => SelectedInst::reversible(FDiv, FDivReversed, a, b),
        Op::Index => SelectedInst::new(Index, a, b),
        Op::PtrAdd => SelectedInst::new(PtrAdd, a, b),
        _ => return select_condition(op, is_int, a, b, None),
    })
}

fn select_division(
    [general, by_constant, by_power_of_two]: [Opcode; 3],
    is_int: bool,
    a: OperandSource,
    b: OperandSource,
) -> SelectedInst {
    let (opcode, b, extra) = match decode_immediate(b, is_int) {
        Some(divisor @ 1..) if divisor.count_ones() == 1 => {
            (by_power_of_two, Immediate(divisor as Word - 1), divisor.trailing_zeros())
        }
        Some(divisor @ 1..=0xffff_ffff) => {
            (by_constant, Immediate(compute_reciprocal(divisor as u32)), divisor as u32)
        }
        _ => (general, b, 0),
    };
    SelectedInst { opcode, a, b, extra: extra as i32 }
}

/// Selects the instruction for `a op b`, or returns `None` if `op` is not a comparison, `&` or `|`.
///
/// If `jump_if` is `Some`, the instruction jumps when the result equals that value, instead of
/// assigning the result.
pub(super) fn select_condition(
    op: Op,
    is_int: bool,
    a: OperandSource,
    b: OperandSource,
    jump_if: Option<bool>,
) -> Option<SelectedInst> {
    let by_use = |assign, jump_if_true, jump_if_false| match jump_if {
        None => assign,
        Some(true) => jump_if_true,
        Some(false) => jump_if_false,
    };
    let (lt, le) = (by_use(FLt, IfFLt, UnlessFLt), by_use(FLe, IfFLe, UnlessFLe));
    let (gt, ge) = (by_use(FGt, IfFGt, UnlessFGt), by_use(FGe, IfFGe, UnlessFGe));
    Some(match op {
        Op::And => SelectedInst::commutative(by_use(And, IfBoth, UnlessBoth), a, b),
        Op::Or => SelectedInst::commutative(by_use(Or, IfEither, UnlessEither), a, b),
        Op::FEq => SelectedInst::commutative(by_use(FEq, IfFEq, UnlessFEq), a, b),
        Op::FLt => SelectedInst::reversible(lt, gt, a, b),
        Op::FGt => SelectedInst::reversible(lt, gt, b, a),
        Op::FLe => SelectedInst::reversible(le, ge, a, b),
        Op::FGe => SelectedInst::reversible(le, ge, b, a),
        _ => {
            let negated = op.negated()?;
            let op = if jump_if == Some(false) { negated } else { op };
            select_comparison(op, is_int, a, b, jump_if.is_some())
        }
    })
}

/// Selects a comparison of non-float operands, canonicalised to `==`, `!=`, `<` or `>=`.
fn select_comparison(
    op: Op,
    is_int: bool,
    a: OperandSource,
    b: OperandSource,
    is_branch: bool,
) -> SelectedInst {
    let swap = |op: Op| op.swapped().expect("every comparison has a swapped predicate");
    let (op, a, b) = if let Immediate(_) = a { (swap(op), b, a) } else { (op, a, b) };
    let (op, a, b) = match (op, map_immediate(b, is_int, |b| b.checked_add(1))) {
        (Op::Le, Some(incremented)) => (Op::Lt, a, incremented),
        (Op::Gt, Some(incremented)) => (Op::Ge, a, incremented),
        (Op::Le | Op::Gt, None) => (swap(op), b, a),
        _ => (op, a, b),
    };
    let is_equality = matches!(op, Op::Eq | Op::Ne);
    // Equality with a small constant needs no tag check, since no big integer has the same word.
    let needs_tag_check = is_int && !(is_equality && decode_immediate(b, is_int).is_some());
    let opcodes = match op {
        Op::Eq => [[Eq, IfEq], [IntEq, IntIfEq]],
        Op::Ne => [[Ne, IfNe], [IntNe, IntIfNe]],
        Op::Lt => [[Lt, IfLt], [IntLt, IntIfLt]],
        _ => [[Ge, IfGe], [IntGe, IntIfGe]],
    };
    let opcode = opcodes[usize::from(needs_tag_check)][usize::from(is_branch)];
    if is_equality {
        SelectedInst::commutative(opcode, a, b)
    } else {
        SelectedInst::new(opcode, a, b)
    }
}

/// Returns the value of `source` if it is an `i64` or small-integer immediate.
fn decode_immediate(source: OperandSource, is_int: bool) -> Option<i64> {
    match source {
        Immediate(word) if !is_int => Some(word as i64),
        Immediate(word) if !word::is_big_int(word) => Some(word::decode_small_int(word)),
        _ => None,
    }
}

/// Applies `function` to the value of `source`, if both it and the result are immediates that
/// [`decode_immediate`] accepts.
fn map_immediate(
    source: OperandSource,
    is_int: bool,
    function: impl FnOnce(i64) -> Option<i64>,
) -> Option<OperandSource> {
    let value = function(decode_immediate(source, is_int)?)?;
    Some(Immediate(if is_int { word::encode_small_int(value)? } else { value as Word }))
}
