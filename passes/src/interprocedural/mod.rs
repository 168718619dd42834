//! Interprocedural optimisations: passes that operate on the whole module.

pub(crate) mod dead_args;
pub(crate) mod dead_functions;
pub(crate) mod devirtualize;
pub(crate) mod global_opt;
pub(crate) mod infer_effects;
pub(crate) mod inline;
pub(crate) mod ipcp;
pub(crate) mod partial_eval;
pub(crate) mod record_shapes;
pub(crate) mod tail_recursion;

use imp_ir::{FuncId, Function};

use crate::manager::ModuleContext;

/// Returns `main` if no instruction refers to it. It then executes exactly once, and every global
/// is zero on entry.
fn find_non_reentrant_main(module_cx: &ModuleContext) -> Option<FuncId> {
    let main = module_cx.module.main()?;
    let refers_to_main = |(id, func): (FuncId, &Function)| {
        let calls = module_cx.function_states[id].summary.calls(func);
        calls.iter().any(|&(_, inst)| func[inst].op.callee() == Some(main))
    };
    if module_cx.module.funcs.iter().any(refers_to_main) { None } else { Some(main) }
}
