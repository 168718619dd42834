//! A peephole optimisation for the remainder idiom of Bril, which has no remainder operation.
//!
//! ```text
//! q = a / b; p = q * b; r = a - p     becomes    r = a % b
//! q = a / b; p = q * b; c = a == p    becomes    p = a % b; c = p == 0
//! ```
//!
//! An `i64` remainder takes the slow path only if `b` is 0, where it traps like the division, so it
//! can keep the division's metadata. The fuel cost of the deleted instructions moves to the
//! instruction after the remainder.

use imp_ir::Op;

use super::lir::{LirFunction, LirInst, LirOp};
use crate::vm::program::Location;

/// Rewrites each occurrence of the idiom. Requires and preserves [`LirInst::only_used_by_next`].
pub(super) fn combine_remainders(func: &mut LirFunction) {
    let insts = &mut func.insts;
    let mut read_index = 0;
    let mut write_index = 0;
    while read_index < insts.len() {
        let deleted_count = match &mut insts[read_index..] {
            [div, mul, user, next, ..] if is_div_mul_pair(div, mul) => {
                try_combine(div, mul, user, next)
            }
            _ => 0,
        };
        insts.swap(write_index, read_index);
        read_index += 1 + deleted_count;
        write_index += 1;
    }
    insts.truncate(write_index);
}

/// Returns whether `div` and `mul` compute `a / b * b` on `i64`, do not overwrite `a`, and have
/// results that only the next instruction uses.
fn is_div_mul_pair(div: &LirInst, mul: &LirInst) -> bool {
    let is_candidate =
        |inst: &LirInst, op| inst.op == LirOp::Ir(op) && !inst.is_int && inst.only_used_by_next;
    if !(is_candidate(div, Op::Div) && is_candidate(mul, Op::Mul)) {
        return false;
    }
    let (Some(quotient), Some(product), &[a, b]) = (div.dest, mul.dest, &div.args[..]) else {
        return false;
    };
    let (quotient, product) = (Location::Register(quotient), Location::Register(product));
    has_operands(mul, quotient, b) && quotient != a && quotient != b && product != a
}

/// Turns `div` into a remainder if `user` completes the idiom. Returns the number of instructions
/// after `div` that the caller must delete.
fn try_combine(div: &mut LirInst, mul: &LirInst, user: &mut LirInst, next: &mut LirInst) -> usize {
    let dividend = div.args[0];
    let product = Location::Register(mul.dest.expect("the multiplication has a destination"));
    let deleted_count = match user.op {
        LirOp::Ir(Op::Sub) if user.args[..] == [dividend, product] => {
            div.dest = user.dest;
            div.only_used_by_next = user.only_used_by_next;
            next.fuel_cost += mul.fuel_cost + user.fuel_cost;
            2
        }
        LirOp::Ir(Op::Eq | Op::Ne) if has_operands(user, dividend, product) => {
            div.dest = mul.dest;
            user.args.copy_from_slice(&[product, Location::Constant(0)]);
            user.fuel_cost += mul.fuel_cost;
            1
        }
        _ => return 0,
    };
    div.op = LirOp::Ir(Op::Rem);
    deleted_count
}

/// Returns whether the operands of `inst` are `a` and `b`, in either order.
fn has_operands(inst: &LirInst, a: Location, b: Location) -> bool {
    inst.args[..] == [a, b] || inst.args[..] == [b, a]
}
