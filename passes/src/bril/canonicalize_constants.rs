//! Constant canonicalisation. Of two equivalent forms of an instruction, chooses the one whose
//! constant operand other instructions use too. In Bril, each distinct constant costs an
//! instruction. Accepts SSA and non-SSA form.
//!
//! ```text
//! c = n < 2                c = n <= 1
//! m = n - 1          =>    m = n - 1
//! d = m * 2                d = m + m
//! ```

use std::cmp::Reverse;

use imp_ir::{Const, Function, InstData, Op, Operand};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Change, Context};

pub(crate) fn run(func: &mut Function, _: &Context) -> Change {
    let use_counts = count_potential_uses(func);
    // Prefer more uses, then the smaller magnitude, then the positive sign.
    let priority = |value: i64| (use_counts[&value], Reverse(value.unsigned_abs()), value);
    let mut changed = false;
    for inst in func.insts().collect::<Vec<_>>() {
        let InstData { op, ref args, .. } = func[inst];
        let &[lhs, rhs] = &args[..] else { continue };
        if is_multiplication_by_two(func, &func[inst]) {
            func[inst].replace(if op == Op::Mul { Op::Add } else { Op::FAdd }, &[lhs, lhs]);
            changed = true;
        } else if let Some((new_op, new)) = find_equivalent_form(func, &func[inst])
            && let Some(old) = get_i64_constant(func, rhs)
            && use_counts[&new] > 1
            && priority(new) > priority(old)
        {
            let constant = func.constant(Const::I64(new));
            // `x * -1` becomes `0 - x`.
            let args = if op == Op::Mul { [constant, lhs] } else { [lhs, constant] };
            func[inst].replace(new_op, &args);
            changed = true;
        }
    }
    Change::Instructions.when(changed)
}

/// Returns, for each integer, the number of instructions that use it in either of their forms.
fn count_potential_uses(func: &Function) -> FxHashMap<i64, usize> {
    let mut use_counts = FxHashMap::with_capacity_and_hasher(2 * func.const_count(), FxBuildHasher);
    for data in func.insts().map(|inst| &func[inst]) {
        if is_multiplication_by_two(func, data) {
            continue;
        }
        let current = data.args.iter().filter_map(|&arg| get_i64_constant(func, arg));
        let alternative = find_equivalent_form(func, data).map(|(_, constant)| constant);
        for constant in current.chain(alternative) {
            *use_counts.entry(constant).or_default() += 1;
        }
    }
    use_counts
}

fn get_i64_constant(func: &Function, operand: Operand) -> Option<i64> {
    match func.constant_value(operand) {
        Some(&Const::I64(value)) => Some(value),
        _ => None,
    }
}

fn is_multiplication_by_two(func: &Function, data: &InstData) -> bool {
    let is_two = |value: &Const| *value == Const::I64(2) || *value == Const::float(2.0);
    matches!(data.op, Op::Mul | Op::FMul) && func.constant_value(data.args[1]).is_some_and(is_two)
}

/// Returns a different operation and constant operand that compute the same result as `data`.
fn find_equivalent_form(func: &Function, data: &InstData) -> Option<(Op, i64)> {
    let &[_, rhs] = &data.args[..] else { return None };
    let constant = get_i64_constant(func, rhs)?;
    Some(match data.op {
        Op::Add => (Op::Sub, constant.wrapping_neg()),
        Op::Sub => (Op::Add, constant.wrapping_neg()),
        Op::Mul if constant == -1 => (Op::Sub, 0),
        Op::Lt => (Op::Le, constant.checked_sub(1)?),
        Op::Le => (Op::Lt, constant.checked_add(1)?),
        Op::Gt => (Op::Ge, constant.checked_add(1)?),
        Op::Ge => (Op::Gt, constant.checked_sub(1)?),
        _ => return None,
    })
}
