//! Sufficient conditions for the loops and the recursion of a function in SSA form to terminate.

use imp_ir::{Function, Inst, Op, Type};

use crate::cache::AnalysisContext;
use crate::induction::{ExitCondition, InductionVariables};
use crate::interval::Interval;

/// Whether every cycle of the CFG is a natural loop whose induction variable must reach its bound.
pub fn loops_terminate(func: &Function, cx: &AnalysisContext) -> bool {
    let cfg = cx.cfg(func);
    let is_reducible = |&from: &_| {
        let is_forward = |&to: &_| cfg.rpo_index(from) < cfg.rpo_index(to);
        func.successors(from)
            .iter()
            .all(|to| is_forward(to) || cx.dominators(func).dominates(*to, from))
    };
    let terminates = |loop_id| {
        let exit = InductionVariables::new(func, cx, loop_id).find_exit_condition(func, cx);
        exit.is_some_and(|exit| reaches_bound(func, cx, &exit))
    };
    cfg.reverse_postorder().iter().all(is_reducible) && cx.loops(func).inner_first().all(terminates)
}

/// Whether `exit` must eventually leave the loop. With `!=` the induction variable may skip the
/// bound, and an `i64` may wrap before it passes the bound.
fn reaches_bound(func: &Function, cx: &AnalysisContext, exit: &ExitCondition) -> bool {
    let &ExitCondition { op, step, bound, ty, .. } = exit;
    let overshoot =
        i128::from(step - if matches!(op, Op::Lt | Op::Gt) { step.signum() } else { 0 });
    let never_wraps = || {
        let Interval { low, high } = cx.ranges(func).interval(func, bound);
        Interval::from_type(ty).contains(Interval::new(low + overshoot, high + overshoot))
    };
    op != Op::Ne && (ty == Type::Int || overshoot == 0 || never_wraps())
}

/// Whether the recursive `calls` of `func` all decrease one parameter that is bounded below.
pub fn recursion_terminates(
    func: &Function,
    cx: &AnalysisContext,
    calls: impl Iterator<Item = Inst> + Clone,
) -> bool {
    let decreases = |call: Inst, index: usize| {
        let (param, arg) = (func.params[index], func[call].args[index]);
        let Some((base, step)) = cx.chains(func).match_constant_offset(func, arg) else {
            return false;
        };
        if base != param.into() || step >= 0 {
            return false;
        }
        let Interval { low, high } = cx.ranges(func).interval(func, arg);
        match func[param].ty {
            Type::Int => low > -Interval::INFINITY,
            // A difference that wrapped would exceed this bound.
            _ => high <= i128::from(i64::MAX + step),
        }
    };
    (0..func.params.len()).any(|index| calls.clone().all(|call| decreases(call, index)))
}
