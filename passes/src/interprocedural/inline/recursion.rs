//! Recursive inlining (recursion unrolling): inlines a self-recursive function into itself.
//! Requires SSA form.
//!
//! ```text
//! fun @f(n) {                         fun @f(n) {
//!     if n < 1 return                     if n < 1 return
//!     @f(n - 1); print(n)      =>         if n - 1 >= 1 { @f(n - 2); print(n - 1) }
//! }                                       print(n) }
//! ```
//!
//! One call then covers several levels of the recursion, and the base cases among them need no
//! call. Sibling levels may also expose identical calls to `gvn`. The transformation has no
//! fixpoint, so the pass runs once.

use imp_ir::{FuncId, Op};

use super::call_counts::estimate_call_counts;
use super::clone::{CONTINUATION_LABEL, inline_calls};
use crate::Change;
use crate::manager::ModuleContext;

/// Maximum number of recursion levels inlined. A third would remove only a twelfth of the calls of
/// a linear recursion, and saves nothing on the benchmarks.
const MAX_INLINE_DEPTH: usize = 2;

/// Maximum instruction count of a function that is inlined into itself. In a larger function, the
/// call overhead is too small a fraction of the work.
const MAX_FUNCTION_SIZE: usize = 60;

pub(crate) fn run(module_cx: &mut ModuleContext) -> bool {
    let graph = module_cx.build_call_graph();
    let mut recursive_funcs: Vec<FuncId> = graph
        .top_down()
        .filter(|&id| graph.self_calls(id).next().is_some() && !graph.makes_tail_calls(id))
        .collect();
    if recursive_funcs.is_empty() {
        return false;
    }
    let call_counts = estimate_call_counts(module_cx, &graph);
    let benefit_ratio = |id| call_counts[id] / module_cx.function_size(id) as f64;
    recursive_funcs.sort_by(|&a, &b| benefit_ratio(b).total_cmp(&benefit_ratio(a)));

    let budget = module_cx.inlining_budget();
    let mut growth = 0;
    for id in recursive_funcs {
        let size = module_cx.function_size(id);
        let self_call_count = graph.self_calls(id).count();
        // Each level needs `self_call_count` times as many clones as the previous one.
        let mut clone_count = self_call_count;
        let mut depth = 0;
        while depth < MAX_INLINE_DEPTH
            && size <= MAX_FUNCTION_SIZE
            && growth + clone_count * size <= budget
        {
            growth += clone_count * size;
            clone_count *= self_call_count;
            depth += 1;
        }
        let is_small = size <= MAX_FUNCTION_SIZE;
        module_cx.has_exhausted_budget |= is_small && depth == 0;
        module_cx.emit_remark(module_cx.module.funcs[id].span, |_| match depth {
            0 if is_small => {
                "not inlined into itself: it would exceed the code-growth budget".into()
            }
            0 => "not inlined into itself: it is too large".into(),
            _ => format!("inlined this function into itself, to depth {depth}"),
        });
        inline_self_calls(module_cx, id, depth);
    }
    module_cx.consume_inlining_budget(growth);
    growth > 0
}

/// Replaces every self-recursive call in function `id` with the function's original body, `depth`
/// times.
fn inline_self_calls(module_cx: &mut ModuleContext, id: FuncId, depth: usize) {
    let original = module_cx.module.funcs[id].clone();
    let label = module_cx.module.symbols.intern_name(CONTINUATION_LABEL);
    for _ in 0..depth {
        let func = &mut module_cx.module.funcs[id];
        let calls: Vec<_> = func.insts().filter(|&inst| func[inst].op == Op::Call(id)).collect();
        inline_calls(func, label, |inst| calls.contains(&inst).then_some(&original));
        module_cx.invalidate_function(id, Change::Cfg);
    }
}
