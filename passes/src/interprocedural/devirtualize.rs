//! Devirtualisation: turns an indirect call of a known closure into a direct call. Requires SSA
//! form.
//!
//! ```text
//! c = closure @add(x)              c = closure @add(x)
//! r = apply(c, y)            =>    r = @add(x, y)
//! ```
//!
//! The call can then be inlined, and `dce` removes the closure if it has no other use. This is a
//! module pass because it must check the argument count against the callee's signature.

use imp_ir::{Args, FuncId, Inst, Op};

use crate::Change;
use crate::manager::ModuleContext;
use crate::scalar::tagged::find_definition;

pub(crate) fn run(module_cx: &mut ModuleContext) -> bool {
    let mut changed = false;
    for id in module_cx.module.funcs.keys() {
        let direct_calls = find_direct_calls(module_cx, id);
        for (inst, op, args) in &direct_calls {
            let data = &mut module_cx.module.funcs[id][*inst];
            data.replace(*op, args);
            let span = data.span;
            module_cx.emit_remark(span, |_| "devirtualised this call: its callee is known".into());
        }
        module_cx.invalidate_function(id, Change::Instructions.when(!direct_calls.is_empty()));
        changed |= !direct_calls.is_empty();
    }
    changed
}

/// Returns each indirect call in function `id` whose callee is known, with the operation and
/// arguments of the equivalent direct call.
fn find_direct_calls(module_cx: &ModuleContext, id: FuncId) -> Vec<(Inst, Op, Args)> {
    let funcs = &module_cx.module.funcs;
    let func = &funcs[id];
    let state = &module_cx.function_states[id];
    let creates_closure =
        state.summary.calls(func).iter().any(|&(_, inst)| matches!(func[inst].op, Op::Closure(_)));
    if !creates_closure {
        return Vec::new();
    }
    let to_direct_call = |inst: Inst| {
        let direct_op = match func[inst].op {
            Op::Apply => Op::Call,
            Op::TailApply => Op::TailCall,
            _ => return None,
        };
        let closure = find_definition(func, state.analyses.chains(func), func[inst].args[0])?;
        let Op::Closure(callee) = closure.op else { return None };
        let args: Args = closure.args.iter().chain(&func[inst].args[1..]).copied().collect();
        (args.len() == funcs[callee].params.len()).then_some((inst, direct_op(callee), args))
    };
    func.insts().filter_map(to_direct_call).collect()
}
