//! Value-range propagation (VRP): folds comparisons and branches, and eliminates run-time checks,
//! using the results of range analysis. Requires SSA form.
//!
//! ```text
//! if i < n goto a else b              if i < n goto a else b
//! a: c = i >= n                 =>    a: c = false
//!    r = x % 8; assert(r < 8)            r = x % 8; assert(true)
//! ```
//!
//! A result whose range is a single value becomes a constant, unless its instruction may trap. A
//! division or array load that provably cannot trap is removed if its result is unused.

use imp_analysis::Ranges;
use imp_ir::{Const, Function, Inst, Op, Type};

use crate::{Change, Context};

pub(crate) fn run(func: &mut Function, cx: &Context) -> Change {
    let (cfg, ranges) = (cx.cfg(func), cx.ranges(func));
    func.update_use_lists();

    let mut changed = !ranges.constant_conditions.is_empty();
    for &(inst, condition) in &ranges.constant_conditions {
        cx.emit_remark(func[inst].span, || format!("this condition is always {condition}"));
        func[inst].args[0] = func.constant(Const::Bool(condition));
    }
    for &block in cfg.reverse_postorder() {
        for inst_index in 0..func.body(block).len() {
            let inst = func[block].insts[inst_index];
            let is_unused = |dest| func.count_uses(dest) == 0;
            let cannot_trap = ranges.non_trapping.contains(inst);
            let replacement = if cannot_trap && func[inst].dest.is_some_and(is_unused) {
                cx.emit_remark(func[inst].span, || {
                    "removed this run-time check: it cannot fail".into()
                });
                func[inst].dest.map(|dest| Const::zero(func[dest].ty))
            } else {
                find_constant_result(func, ranges, inst)
                    .filter(|_| cannot_trap || cx.effects(func, inst).is_removable_if_unused())
            };
            if let Some(constant) = replacement {
                let operand = func.constant(constant);
                func[inst].replace(Op::Copy, &[operand]);
                changed = true;
            }
        }
    }
    Change::Operands.when(changed)
}

/// Returns the result of `inst`, if its range is a single value and `inst` is not already a copy.
fn find_constant_result(func: &Function, ranges: &Ranges, inst: Inst) -> Option<Const> {
    if func[inst].op == Op::Copy {
        return None;
    }
    let dest = func[inst].dest?;
    let value = i64::try_from(ranges.interval(func, dest.into()).as_singleton()?).ok()?;
    Some(match func[dest].ty {
        Type::Bool => Const::Bool(value == 1),
        ty => Const::integer(ty, value),
    })
}
